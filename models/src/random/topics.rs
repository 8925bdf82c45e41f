//! The statements that random scenarios are made of.

/// The statements of one part of the language. A scenario mixes a few, so that its threads meet.
#[derive(Debug)]
pub(super) struct Topic {
    pub simple: &'static [&'static str],
    pub around: &'static [(&'static str, &'static str)],
}

pub(super) const CARRIERS: Topic = Topic {
    simple: &[
        "sleep()",
        "sleep(id)",
        "yield()",
        "socketIo()",
        "fileIo()",
        "systemIo()",
    ],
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
            "synchronized (m) { m.wait(id) }",
            "synchronized (m) { m.wait(2000) }",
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
            ("if (l.tryLock(2000)) {", "l.unlock() }"),
            ("l.lock() try {", "} finally { l.unlock() }"),
        ],
    },
    Topic {
        simple: &[
            "l.lock() c.await() l.unlock()",
            "l.lock() c.await(5) l.unlock()",
            "l.lock() if (!c.await(2000)) { x = 1 } l.unlock()",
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
            ("if (s.tryAcquire(2000)) {", "s.release() }"),
        ],
    },
    Topic {
        simple: &["go.await()", "go.countDown()", "go.countDown()"],
        around: &[("if (!go.await(5)) {", "}")],
    },
    Topic {
        simple: &["reply.join()", "reply.complete()", "reply.complete()"],
        around: &[("if (!reply.get(5)) {", "}")],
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
            "y++",
            "--y",
            "y.addAndGet(x)",
            "assert (y.incrementAndGet() > x)",
            "y.decrementAndGet()",
            "assert (y < 2)",
            "slot[id] = x",
            "assert (slot[id] == 0)",
            "z = z + 1; assert (z == 1); z -= 1",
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
    // Rings, in which threads take two things in either order.
    Topic {
        simple: &[
            "synchronized (own[id % 2]) { sleep() synchronized (own[1 - id % 2]) { } }",
            "l.lock() synchronized (m) { } l.unlock()",
            "synchronized (m) { l.lock() l.unlock() }",
            "r.readLock() r.writeLock() r.writeUnlock() r.readUnlock()",
            "while (x == 0) { sleep() }",
        ],
        around: &[("l.lock()", "l.unlock()"), ("synchronized (m) {", "}")],
    },
    // An element of an array of each kind.
    Topic {
        simple: &[
            "turn[id % N].acquire(); turn[(id + 1) % N].release()",
            "ready[id % N].countDown(); ready[0].await()",
            "box[id % N].put()",
            "box[0].take()",
            "mine[0].lock(); d.await(N); mine[0].unlock()",
            "mine[0].lock(); d.signal(); mine[0].unlock()",
        ],
        around: &[("turn[0].acquire()", "turn[0].release()")],
    },
    // Pinned threads that wait for one that is not pinned.
    Topic {
        simple: &[
            "l.lock() sleep() l.unlock()",
            "l.lock() socketIo() l.unlock()",
            "synchronized (own[id]) { l.lock() l.unlock() }",
            "native { l.lock() l.unlock() }",
            "native { if (l.tryLock(2000)) { l.unlock() } }",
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
            ("if (id == 1) { return } else if (carriers > 1) {", "}"),
        ],
    },
    // Service loops, and daemons that wait for work.
    Topic {
        simple: &[
            "q.put()",
            "while (true) { q.take() }",
            "while (true) { l.lock() sleep() l.unlock() }",
            "while (true) { synchronized (m) { socketIo() } }",
            "while (!l.tryLock()) { sleep() } l.unlock()",
        ],
        around: &[("while (true) {", "sleep() }"), ("l.lock()", "l.unlock()")],
    },
    // Parameters, results and locals, and what is chosen only as a thread runs.
    Topic {
        simple: &[
            "x = 1 - x",
            "if (true) { int seen = x; sleep(); assert (seen == x) }",
            "y = swap(x)",
            "assert (swap(id) != 1 || maybe())",
            "mine[x].lock() mine[x].unlock()",
            "synchronized (own[x + id]) { sleep(x) }",
            "slot[x] += slot[y % 3]",
            "for (int i = x; i < 2; i++) { if (maybe()) { continue } turn[i].acquire() turn[i].release() }",
            "select()",
            "loadClass { if (x == 1 && s.tryAcquire()) { return } }",
        ],
        around: &[(
            "repeat (x + 1) { try {",
            "if (y) { break } } finally { y = 0 } }",
        )],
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

/// Statements with `E` in place of a random expression.
pub(super) const COMPUTATIONS: &[&str] = &[
    "y = (E) % 3",
    "y -= (E) % 2",
    "assert ((E) != 1)",
    "if (E) { sleep() }",
    "if (x.compareAndSet(E, 1)) { }",
];

pub(super) const OPERANDS: &[&str] = &[
    "x", "y", "slot[id]", "id", "1", "2", "-3", "N", "carriers", "true", "false",
];

pub(super) const OPERATORS: &[&str] = &[
    "+", "-", "*", "/", "%", "<", "<=", ">", ">=", "==", "!=", "&&", "||",
];

/// Each name that a statement can use, and its declaration, before any that it uses in turn.
/// `FAIR`, `PERMITS` and `SIZE` stand for what a scenario draws.
pub(super) const OBJECTS: &[(&str, &str)] = &[
    (
        "swap",
        "synchronized fn swap(next) { int last = z; z = next; return last }",
    ),
    ("m", "monitor m"),
    ("n", "monitor n"),
    ("own", "monitor own[3]"),
    ("c", "condition c on l"),
    ("d", "condition d on mine[0]"),
    ("l", "FAIR lock l"),
    ("k", "lock k"),
    ("mine", "lock mine[3]"),
    ("r", "FAIR rwlock r"),
    ("reply", "future reply"),
    ("s", "FAIR semaphore s = PERMITS"),
    ("pong", "semaphore pong = 0"),
    ("turn", "FAIR semaphore turn[N] = 1"),
    ("go", "latch go = SIZE"),
    ("ready", "latch ready[N] = SIZE - 1"),
    ("q", "queue q = SIZE"),
    ("box", "queue box[N] = 1"),
    ("x", "int x = 0"),
    ("y", "int y = SIZE - 1"),
    ("z", "int z = 0"),
    ("slot", "int slot[3] = 0"),
    ("N", "const N = 2"),
];
