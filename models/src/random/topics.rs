//! The statements that random scenarios are made of.

/// The statements of one part of the language. A scenario mixes a few, so that its threads meet.
#[derive(Debug)]
pub(super) struct Topic {
    pub simple: &'static [&'static str],
    pub around: &'static [(&'static str, &'static str)],
}

pub(super) const CARRIERS: Topic = Topic {
    simple: &["sleep()", "sleep(id)", "yield()", "socketIo()", "fileIo()"],
    around: &[("native {", "}"), ("synchronized (own[id]) {", "}")],
};

pub(super) const TOPICS: &[Topic] = &[
    Topic {
        simple: &["synchronized (m) { }", "synchronized (n) { }"],
        around: &[("synchronized (m) {", "}"), ("synchronized (n) {", "}")],
    },
    Topic {
        simple: &[
            "synchronized (m) { m.wait() }",
            "synchronized (m) { m.wait(5) }",
            "synchronized (m) { while (x == 0) { m.wait() } }",
            "synchronized (m) { m.notify() }",
            "synchronized (m) { x = 1 m.notifyAll() }",
            "synchronized (own[id]) { own[id].wait(5) }",
        ],
        around: &[
            ("synchronized (m) {", "}"),
            ("synchronized (m) {", "m.notify() }"),
        ],
    },
    Topic {
        simple: &["l.lock() l.unlock()", "l.lock() y += 1 l.unlock()"],
        around: &[
            ("l.lock()", "l.unlock()"),
            ("k.lock()", "k.unlock()"),
            ("mine[id].lock()", "mine[id].unlock()"),
            ("if (l.tryLock()) {", "l.unlock() }"),
            ("if (l.tryLock(5)) {", "l.unlock() }"),
        ],
    },
    Topic {
        simple: &[
            "l.lock() c.await() l.unlock()",
            "l.lock() c.await(5) l.unlock()",
            "l.lock() while (x == 0) { c.await() } l.unlock()",
            "l.lock() c.signal() l.unlock()",
            "l.lock() x = 1 c.signalAll() l.unlock()",
        ],
        around: &[("l.lock()", "l.unlock()")],
    },
    Topic {
        simple: &[
            "r.readLock() r.readUnlock()",
            "r.writeLock() r.writeUnlock()",
        ],
        around: &[
            ("r.readLock()", "r.readUnlock()"),
            ("r.writeLock()", "r.writeUnlock()"),
        ],
    },
    Topic {
        simple: &["s.acquire()", "s.release()", "s.release()"],
        around: &[
            ("s.acquire()", "s.release()"),
            ("if (s.tryAcquire()) {", "s.release() }"),
            ("if (s.tryAcquire(5)) {", "s.release() }"),
        ],
    },
    Topic {
        simple: &["go.await()", "go.countDown()", "go.countDown()"],
        around: &[("if (!go.await(5)) {", "}")],
    },
    Topic {
        simple: &[
            "q.put()",
            "q.take()",
            "if (q.offer()) { }",
            "if (q.poll(5)) { }",
        ],
        around: &[("if (q.offer(5)) {", "}"), ("if (!q.poll()) {", "}")],
    },
    Topic {
        simple: &[
            "x = 1",
            "x = 1 - x",
            "y += 1",
            "y -= 1",
            "assert (y < 2)",
            "slot[id] = x",
            "assert (slot[id] == 0)",
        ],
        around: &[
            ("if (x == 0) {", "}"),
            ("if (x && !y || slot[id]) { } else {", "}"),
            ("if (x.compareAndSet(0, 1)) {", "x = 0 }"),
            ("synchronized (m) { z = z + 1", "assert (z == 1) z -= 1 }"),
        ],
    },
    Topic {
        simple: &["x = 1", "x = 1", "while (x == 0) { }"],
        around: &[
            ("while (x == 0) {", "}"),
            ("while (true) {", "}"),
            ("while (maybe()) {", "}"),
            ("while (true) {", "if (x) { break } }"),
            ("while (!x.compareAndSet(0, 1)) {", "} x = 0"),
        ],
    },
    // Pinned threads that wait for one that is not pinned.
    Topic {
        simple: &[
            "l.lock() sleep() l.unlock()",
            "l.lock() socketIo() l.unlock()",
            "synchronized (own[id]) { l.lock() l.unlock() }",
            "native { l.lock() l.unlock() }",
        ],
        around: &[("synchronized (m) {", "}"), ("native {", "}")],
    },
    // Threads that wake each other, and can starve the rest.
    Topic {
        simple: &[
            "s.acquire() pong.release()",
            "pong.acquire() s.release()",
            "x = 1 s.release() pong.release()",
        ],
        around: &[
            ("while (x == 0) { s.acquire()", "pong.release() }"),
            ("while (x == 0) { pong.acquire()", "s.release() }"),
        ],
    },
    Topic {
        simple: &["f()", "init(C)", "init(C)", "if (maybe()) { return }"],
        around: &[
            ("repeat (2) {", "}"),
            ("repeat (id + 1) {", "if (maybe()) { break } }"),
            ("if (id == 0) {", "}"),
        ],
    },
    // What may go wrong.
    Topic {
        simple: &[
            "l.lock()",
            "l.unlock()",
            "r.readUnlock()",
            "m.notify()",
            "c.signal()",
            "y = 1 / x",
            "slot[id + 2] = 1",
            "y += 100",
        ],
        around: &[("if (maybe()) {", "}")],
    },
];

/// Each object that a topic names, and its declaration.
pub(super) const OBJECTS: &[(&str, &str)] = &[
    ("m", "monitor m"),
    ("n", "monitor n"),
    ("own", "monitor own[3]"),
    ("k", "lock k"),
    ("mine", "lock mine[3]"),
    ("c", "condition c on l"),
    ("r", "rwlock r"),
    ("pong", "semaphore pong = 0"),
    ("go", "latch go = 1"),
    ("q", "queue q = 1"),
    ("x", "int x = 0"),
    ("y", "int y = 0"),
    ("z", "int z = 0"),
    ("slot", "int slot[3] = 0"),
];
