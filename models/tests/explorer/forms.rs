//! Each declaration, statement and expression of the language page changes some verdict.

use pinproof_models::report::{Profile, Verdict};
use pinproof_models::{Overrides, Scenario, explorer};

use crate::support::*;

mod declarations {
    use super::*;

    each_changes! {
        carriers: Jdk25, "‹carriers 1|› latch go = 1  virtual a { native { go.await() } }  virtual b { go.countDown() }", EXHAUSTED => SAFE;
        max_pool_caps_spares: Jdk21, "carriers 1 ‹max_pool 1|›  monitor m  unstarted virtual b { synchronized (m) { m.notify() } }
            virtual a { synchronized (m) { b.start() m.wait() } }", EXHAUSTED => SAFE;
        max_pool_lowers_the_parallelism: Jdk25, "‹max_pool 1|› int x = 0  virtual t[2] { x.addAndGet(1) assert (x == 1 && carriers == 2) x.addAndGet(-1) }", SAFE => FAILS;
        constant: Jdk25, "const N = ‹M + 1|M›  const M = 0  latch go = N  virtual t { go.await() }", NEVER => SAFE;
        int: Jdk25, "int x = ‹-128|127›  virtual t { assert (x < 0) }", SAFE => FAILS;
        fair_lock: Jdk25, "carriers 1 ‹fair|› lock l  unstarted virtual b { l.lock() l.unlock() }
            virtual a { l.lock() b.start() sleep() l.unlock() native { l.lock() l.unlock() } }", EXHAUSTED => SAFE;
        fair_semaphore: Jdk25, "carriers 1 ‹fair|› semaphore s = 0  unstarted virtual b { s.acquire() s.release() }
            virtual a { b.start() sleep() s.release() native { s.acquire() s.release() } }", EXHAUSTED => SAFE;
        condition_on: Jdk25, "lock l[2]  condition c on l[‹0|1›]  virtual t { l[0].lock() c.signal() }", SAFE => MISUSE;
        semaphore_below_zero: Jdk25, "semaphore s = ‹-1|0›  virtual t { s.release() s.acquire() }", NEVER => SAFE;
        latch_count: Jdk25, "latch go = ‹2|1›  virtual t { go.countDown() go.await() }", NEVER => SAFE;
        queue_capacity: Jdk25, "queue q = ‹2|1›  virtual t { q.put() q.put() }", SAFE => NEVER;
        class: Jdk25, "int x = 0  class C { ‹x = 1|› }  virtual t { init(C) assert (x) }", SAFE => FAILS;
        platform: Jdk25, "carriers 1  latch go = 1  virtual a { native { go.await() } }  ‹platform|virtual› b { go.countDown() }", SAFE => EXHAUSTED;
        unstarted_virtual: Jdk25, "‹unstarted|› virtual t { assert (false) }", SAFE => FAILS;
        unstarted_platform: Jdk25, "‹unstarted|› platform t { assert (false) }", SAFE => FAILS;
        daemon_virtual: Jdk25, "int x = 0  ‹daemon|› virtual t { while (x == 0) { sleep() } }", SAFE => SPINS;
        daemon_platform: Jdk25, "latch go = 1  ‹daemon|› platform t { go.await() }", SAFE => NEVER;
        unstarted_daemon: Jdk25, "latch go = 1  unstarted ‹daemon|› virtual d { go.await() }  virtual t { d.start() }", SAFE => NEVER;
        array_of_threads: Jdk25, "int x = 0  virtual t‹[2]|› { x.addAndGet(1) assert (x == 1) }", FAILS => SAFE;
        array_of_monitors: Jdk25, "monitor m[2]  int x = 0  virtual t[2] { synchronized (m[‹id|0›]) { x.addAndGet(1) assert (x == 1) x.addAndGet(-1) } }", FAILS => SAFE;
        array_of_locks: Jdk25, "lock l[2]  virtual t[2] { l[‹id|0›].lock() }", SAFE => NEVER;
        array_of_semaphores: Jdk25, "semaphore s[2] = 1  virtual t[2] { s[‹id|0›].acquire() }", SAFE => NEVER;
        array_of_latches: Jdk25, "latch go[2] = 1  virtual t { go[0].countDown() go[‹1|0›].await() }", NEVER => SAFE;
        array_of_queues: Jdk25, "queue q[2] = 1  virtual t[2] { q[‹id|0›].put() }", SAFE => NEVER;
        array_of_ints: Jdk25, "int x[2] = 5  virtual t[2] { x[‹id|0›].addAndGet(1) assert (x[id] == 6) }", SAFE => FAILS;
        id_in_methods_and_initialisers: Jdk25, "class C { f() }  fn f() { assert (id == 1) }  virtual t[2] { if (id == ‹1|0›) { init(C) } }", SAFE => FAILS;
        comments: Jdk25, "virtual t { ‹/* assert (0) */ // assert (0)\n|assert (0);› }", SAFE => FAILS;
    }

    #[test]
    fn expect_is_kept_for_its_profile() {
        let program = program("expect jdk24 assertion-failed  expect naive safe  virtual t { }");
        let expected: Vec<_> = Profile::USUAL
            .iter()
            .map(|&it| program.expected(it))
            .collect();
        assert_eq!(
            expected,
            [None, Some(Verdict::AssertionFailed), Some(Verdict::Safe)]
        );
    }

    #[test]
    fn overrides_replace_constants_and_carriers() {
        let text = "const N = 1  const M = N + carriers  virtual t { assert (M == 3) }";
        let verdict = |overrides: Overrides| {
            let program = Scenario::parse("test.pin", text)
                .unwrap()
                .program(&overrides)
                .unwrap();
            explorer::check(&program, Profile::Jdk25, &all()).verdict
        };
        let one_carrier = Overrides {
            carriers: Some(1),
            ..Overrides::default()
        };
        assert_eq!(verdict(Overrides::default()), Verdict::Safe);
        assert_eq!(
            verdict(Overrides::default().set("N", 2)),
            Verdict::AssertionFailed
        );
        assert_eq!(verdict(one_carrier.clone()), Verdict::AssertionFailed);
        assert_eq!(verdict(one_carrier.set("N", 2)), Verdict::Safe);
    }
}

mod statements {
    use super::*;

    each_changes! {
        synchronized: Jdk25, "monitor m  int x = 0  virtual t[2] { ‹synchronized (m)|native› { x.addAndGet(1) assert (x == 1) x.addAndGet(-1) } }", SAFE => FAILS;
        synchronized_is_reentrant: Jdk25, "monitor m  virtual t { ‹synchronized (m)|native› { synchronized (m) { } m.notify() } }", SAFE => MISUSE;
        wait: Jdk25, "monitor m  virtual t { synchronized (m) { ‹m.wait()|› } }", NEVER => SAFE;
        timed_wait: Jdk25, "monitor m  virtual t { synchronized (m) { m.wait(‹5|0›) } }", SAFE => NEVER;
        notify: Jdk25, "monitor m  unstarted virtual b { synchronized (m) { ‹m.notify()|› } }  virtual a { synchronized (m) { b.start() m.wait() } }", SAFE => NEVER;
        notify_all: Jdk25, "monitor m  int x = 0  virtual a[2] { synchronized (m) { while (!x) { m.wait() } } }
            virtual b { synchronized (m) { x = 1 m.‹notifyAll|notify›() } }", SAFE => NEVER;
        lock: Jdk25, "lock l  virtual t { ‹l.lock()|› l.unlock() }", SAFE => MISUSE;
        unlock: Jdk25, "lock l  virtual t[2] { l.lock() l.lock() l.unlock() ‹l.unlock()|› }", SAFE => NEVER;
        await_condition: Jdk25, "lock l  condition c on l  virtual t { l.lock() ‹c.await()|› }", NEVER => SAFE;
        timed_await: Jdk25, "lock l  condition c on l  virtual t { l.lock() c.await(‹5|›) l.unlock() }", SAFE => NEVER;
        signal: Jdk25, "lock l  condition c on l  unstarted virtual b { l.lock() ‹c.signal()|› l.unlock() }  virtual a { l.lock() b.start() c.await() }", SAFE => NEVER;
        signal_all: Jdk25, "lock l  condition c on l  int x = 0  virtual a[2] { l.lock() while (!x) { c.await() } l.unlock() }
            virtual b { l.lock() x = 1 c.‹signalAll|signal›() l.unlock() }", SAFE => NEVER;
        read_lock: Jdk25, "rwlock r  virtual t[2] { r.‹readLock|writeLock›() }", SAFE => NEVER;
        read_unlock: Jdk25, "rwlock r  virtual t { r.readLock() ‹r.readUnlock()|› r.writeLock() }", SAFE => CYCLE;
        write_lock: Jdk25, "rwlock r  virtual t { ‹r.writeLock()|› r.readLock() r.writeUnlock() }", SAFE => MISUSE;
        write_unlock: Jdk25, "rwlock r  virtual a { r.writeLock() ‹r.writeUnlock()|› }  virtual b { r.readLock() r.readUnlock() }", SAFE => NEVER;
        acquire: Jdk25, "semaphore s = 1  virtual t { s.acquire() ‹s.acquire()|› }", NEVER => SAFE;
        release: Jdk25, "semaphore s = 1  virtual t[2] { s.acquire() ‹s.release()|› }", SAFE => NEVER;
        await_latch: Jdk25, "latch go = 1  int x = 0  virtual a { x = 1 go.countDown() }  virtual b[2] { ‹go.await()|› assert (x) }", SAFE => FAILS;
        count_down: Jdk25, "latch go = 1  virtual t { ‹go.countDown() go.countDown()|› go.await() }", SAFE => NEVER;
        put: Jdk25, "queue q = 1  virtual a { ‹q.put()|› }  virtual b { q.take() }", SAFE => NEVER;
        take: Jdk25, "queue q = 1  virtual a { q.put() q.put() }  virtual b { ‹q.take()|› }", SAFE => NEVER;
        start: Jdk25, "unstarted virtual b[2] { assert (id == 0) }  virtual a { b‹|[0]›.start() }", FAILS => SAFE;
        second_start: Jdk25, "‹|unstarted› virtual b { }  virtual a { b.start() }", MISUSE => SAFE;
        join_virtual: Jdk25, "int x = 0  virtual b[2] { x.addAndGet(1) }  virtual a { b‹|[1]›.join() assert (x == 2) }", SAFE => FAILS;
        join_platform: Jdk25, "int x = 0  platform b { x = 1 }  virtual a[2] { ‹b.join()|› assert (x) }", SAFE => FAILS;
        join_before_start: Jdk25, "latch go = 1  ‹unstarted|› virtual b { go.await() }  ‹unstarted|› platform c { go.await() }
            virtual a { b.join() c.join() go.countDown() }", SAFE => NEVER;
        sleep: Jdk25, "carriers 1  int x = 0  virtual t[2] { x.addAndGet(1) ‹sleep()|› assert (x == 1) x.addAndGet(-1) }", FAILS => SAFE;
        sleep_of_zero_is_a_yield: Jdk25, "carriers 1  int x = 0  virtual a { while (!x) { sleep(‹0|1›) } }  virtual b { x = 1 }", STARVES => SAFE;
        socket_io: Jdk21, "carriers 1  int x = 0  virtual a { while (!x) { ‹socketIo()|› } }  virtual b { x = 1 }", SAFE => STARVES;
        file_io: Jdk21, "carriers 1  int x = 0  virtual t[2] { x.addAndGet(1) ‹fileIo()|› assert (x == 1) x.addAndGet(-1) }", FAILS => SAFE;
        yields: Jdk25, "carriers 1  int x = 0  virtual t[2] { x.addAndGet(1) ‹yield()|› assert (x == 1) x.addAndGet(-1) }", FAILS => SAFE;
        native: Jdk25, "carriers 1  int x = 0  virtual t[2] { x.addAndGet(1) ‹native|if (1)› { sleep() yield() } assert (x == 1) x.addAndGet(-1) }", SAFE => FAILS;
        init_runs_once_and_others_wait: Jdk25, "int x = 0  class C { f() }  fn f() { sleep() x.addAndGet(1) }  virtual t[2] { ‹init(C)|f()› assert (x == 1) }", SAFE => FAILS;
        init_of_two_classes_in_a_ring: Jdk25, "class A { init(B) }  class B { init(A) }  virtual a { init(A) }  virtual b { init(‹B|A›) }", CYCLE => SAFE;
        initialiser_calls_its_caller: Jdk25, "int x = 0  fn f() { init(C) x.addAndGet(1) }  class C { ‹f()|› }  virtual t { f() assert (x == 2) }", SAFE => FAILS;
        call: Jdk25, "fn f() { assert (false) }  virtual t { ‹f()|› }", FAILS => SAFE;
        assignment_is_two_steps: Jdk25, "int x = 0  virtual t[2] { ‹x = x + 1|x.addAndGet(1)› }  platform p { t.join() assert (x == 2) }", FAILS => SAFE;
        subtraction_is_one_step: Jdk25, "int x = 2  virtual t[2] { ‹x.addAndGet(-1)|x = x - 1› }  platform p { t.join() assert (x == 0) }", SAFE => FAILS;
        if_else: Jdk25, "int x = ‹2|1›  virtual t { if (x == 0) { } else if (x == 1) { } else { assert (0) } }", FAILS => SAFE;
        while_loop: Jdk25, "int x = 0  virtual t { ‹while|if› (x < 3) { x.addAndGet(1) } assert (x == 3) }", SAFE => FAILS;
        repeat: Jdk25, "int x = 0  virtual t { repeat (‹3|2›) { repeat (2) { x.addAndGet(1) } } assert (x == 6) }", SAFE => FAILS;
        repeat_below_one: Jdk25, "virtual t { repeat (‹-1|1›) { assert (0) } }", SAFE => FAILS;
        breaks: Jdk25, "int x = 0  monitor m  virtual t[2] { while (x == 0) { synchronized (m) { native { ‹break|› } } } }", SAFE => SPINS;
        break_leaves_one_loop: Jdk25, "virtual t { repeat (2) { repeat (2) { ‹break|return› } assert (0) } }", FAILS => SAFE;
        returns: Jdk25, "monitor m  fn f() { synchronized (m) { ‹return|› } assert (0) }  virtual t[2] { f() }", SAFE => FAILS;
        return_ends_only_the_initialiser: Jdk25, "class C { return }  virtual t[2] { ‹init(C)|return› assert (0) }", FAILS => SAFE;
        assert: Jdk25, "virtual t { ‹assert (false)|› }", FAILS => SAFE;
        ending_keeps_a_lock: Jdk25, "lock l  virtual t‹[2]|› { l.lock() }", NEVER => SAFE;
    }
}

mod conditions {
    use super::*;

    each_changes! {
        try_lock: Jdk25, "lock l  virtual t[2] { ‹if (l.tryLock()) { }|l.lock()› }", SAFE => NEVER;
        timed_try_lock: Jdk25, "lock l  virtual t[2] { ‹if (l.tryLock(5)) { }|l.lock()› }", SAFE => NEVER;
        try_acquire: Jdk25, "semaphore s = ‹0|1›  virtual t { if (s.tryAcquire()) { assert (0) } }", SAFE => FAILS;
        timed_try_acquire: Jdk25, "semaphore s = 0  virtual t { ‹if (s.tryAcquire(5)) { }|s.acquire()› }", SAFE => NEVER;
        offer: Jdk25, "queue q = ‹1|2›  virtual t { q.put() if (q.offer()) { assert (0) } }", SAFE => FAILS;
        timed_offer: Jdk25, "queue q = 1  virtual t { q.put() ‹if (q.offer(5)) { assert (0) }|q.put()› }", SAFE => NEVER;
        poll: Jdk25, "queue q = 1  virtual t { ‹q.put()|› if (!q.poll()) { assert (0) } }", SAFE => FAILS;
        timed_poll: Jdk25, "queue q = 1  virtual t { ‹if (q.poll(5)) { assert (0) }|q.take()› }", SAFE => NEVER;
        timed_latch: Jdk25, "latch go = 1  virtual t { ‹if (go.await(5)) { assert (0) }|go.await()› }", SAFE => NEVER;
        compare_and_set: Jdk25, "int x = 0  int y = 0  virtual t[2] { if (‹x.compareAndSet(0, 1)|x == 0›) { x = 1 y.addAndGet(1) assert (y == 1) } }", SAFE => FAILS;
        maybe_can_be_true: Jdk25, "virtual t { if (‹maybe()|false›) { assert (0) } }", FAILS => SAFE;
        maybe_is_sure_to_be_false: Jdk25, "int x = 1  virtual t { while (‹maybe()|x›) { } }", SAFE => SPINS;
        negation: Jdk25, "lock l  virtual t { if (‹!|!!›l.tryLock()) { assert (0) } }", SAFE => FAILS;
        and_stops_early: Jdk25, "int x = 0  virtual t { if (‹x|!x› && 1 / x) { } }", SAFE => MISUSE;
        or_stops_early: Jdk25, "int x[1] = ‹1|0›  virtual t { assert (x[0] || x[1]) }", SAFE => MISUSE;
        bad_index_counts_once_reached: Jdk25, "lock l[1]  int x = ‹0|1›  virtual t { if (x) { l[1].lock() } }", SAFE => MISUSE;
        each_read_is_a_step: Jdk25, "int x = 0  virtual a { x = 1 }  virtual b { assert (x ‹<=|==› x) }", SAFE => FAILS;
    }
}

each_changes! {
    a_local_can_count_the_laps_of_a_loop_that_ends_at_run_time: Jdk25,
        "queue q = 12  virtual t { repeat (11) { q.put() } int n = 0 while (q.poll()) { n++ } assert (n == ‹11|10›) }",
        SAFE => FAILS;
    and_so_can_those_of_loops_inside_each_other: Jdk25,
        "int size = 10  virtual t { int n = 0
            for (int i = 0; i < size; i++) { for (int j = 0; j < size; j++) { n++ } } assert (n == ‹100|99›) }",
        SAFE => FAILS;
    the_ways_through_one_lap_are_no_laps: Jdk25,
        "virtual t { int n = 0 for (int i = 0; i < 20; i++) { if (maybe()) { n += 10 } } assert (n < ‹201|200›) }",
        SAFE => FAILS;
    a_loop_with_known_ends_counts_past_the_range_of_an_int: Jdk25,
        "virtual t { int n = 0 for (int i = 0; i < 200; i++) { n += 3 } assert (n == ‹600|599›) }",
        SAFE => FAILS;
}
