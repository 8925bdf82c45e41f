//! Each rule of "Schedules", "Verdicts" and "Profiles" on the language page changes some verdict.

use pinproof_core::policy::{MonitorOwner, Policy};
use pinproof_models::explorer::{self, Options};
use pinproof_models::report::{Profile, Verdict};

use crate::support::*;

mod waking {
    use super::*;

    each_changes! {
        a_stranded_head_strands_a_platform_thread: Jdk25, "carriers 1  latch go = 1  latch done = 1
            ‹virtual|platform› head { go.await() }  platform behind { go.await() done.countDown() }
            platform opener { go.countDown() }  virtual hog { native { done.await() } }", EXHAUSTED => SAFE;
        try_lock_barges_a_fair_lock: Jdk25, "carriers 1  fair lock l  unstarted virtual b { l.lock() l.unlock() }
            virtual a { l.lock() b.start() sleep() l.unlock() native { if (l.tryLock(‹|5›)) { l.unlock() } else { assert (0) } } }", SAFE => FAILS;
        only_a_head_that_times_out_tries_once_more: Jdk25, "carriers 1  latch go = 1  int open = 0  virtual opener { go.countDown() open = 1 }
            virtual t‹|[2]› { if (!go.await(5)) { assert (!open) } }", SAFE => FAILS;
        a_head_that_times_out_wakes_the_next: Jdk25, "semaphore s = 0
            virtual a { if (s.tryAcquire(5)) { ‹s.release()|› } }  virtual b { s.acquire() }  virtual c { s.release() }", SAFE => NEVER;
        a_permit_taken_wakes_the_next: Jdk25, "semaphore s = 0  virtual a[2] { s.acquire() }  virtual b { s.release() ‹s.release()|› }", SAFE => NEVER;
        await_gives_up_every_hold_and_takes_all_back: Jdk25, "lock l  condition c on l  unstarted virtual b { l.lock() c.signal() l.unlock() }
            virtual a { l.lock() ‹l.lock()|› b.start() c.await() l.unlock() l.unlock() }", SAFE => MISUSE;
        wait_gives_up_only_its_own_monitor: Jdk25, "monitor m  monitor n  unstarted virtual b { synchronized (m) { m.notify() } }
            virtual a { synchronized (m) { synchronized (‹m|n›) { b.start() ‹m|n›.wait() } } }", SAFE => NEVER;
        signal_takes_the_oldest: Jdk25, "lock l  condition c on l
            virtual first { l.lock() second.start() c.await() l.unlock() }
            unstarted daemon virtual second { l.lock() third.start() c.await() l.unlock() }
            unstarted virtual third { l.lock() c.signal() l.unlock() ‹|second.join()› }", SAFE => NEVER;
        notify_takes_any: Jdk25, "monitor m
            virtual first { synchronized (m) { second.start() m.wait() } }
            unstarted daemon virtual second { synchronized (m) { third.start() ‹m.wait()|› } }
            unstarted virtual third { synchronized (m) { m.notify() } }", NEVER => SAFE;
        a_new_reader_queues_behind_a_writer: Jdk25, "rwlock r  unstarted virtual b { r.readLock() r.readUnlock() }
            virtual a { r.readLock() b.start() b.join() r.readUnlock() }  ‹|unstarted› virtual w { r.writeLock() r.writeUnlock() }", CYCLE => SAFE;
        unless_it_reads_already: Jdk25, "rwlock r  virtual a { r.readLock() r.‹readLock|writeLock›() r.readUnlock() r.readUnlock() }
            virtual w { r.writeLock() r.writeUnlock() }", SAFE => CYCLE;
        a_reader_wakes_the_next_reader: Jdk25, "rwlock r  latch both = 2  virtual w { r.writeLock() t.start() sleep() r.writeUnlock() }
            unstarted virtual t[2] { r.‹readLock|writeLock›() both.countDown() both.await() }", SAFE => NEVER;
        a_waiter_that_mounted_for_a_cancelled_timeout_parks_again: Jdk25, "carriers 1  lock l  condition c on l  latch go = 1
            virtual a { l.lock() p.start() ‹if (1)|native› { c.await(5) } l.unlock() }  unstarted virtual b { go.countDown() }
            unstarted platform p { l.lock() c.signal() b.start() go.await() l.unlock() }", SAFE => EXHAUSTED;
        even_poll_waits_for_the_queues_lock: Jdk25, "carriers 1  queue q = 1  virtual a { q.take() }  platform b { q.put() q.put() }
            virtual c { ‹native|if (1)› { if (q.poll()) { } } }", EXHAUSTED => SAFE;
        a_pinned_entrant_looks_again_by_itself: Jdk25, "carriers 1  monitor m  latch done = 1  platform holder { synchronized (m) { } }
            virtual plain { synchronized (m) { } }  ‹|platform p { synchronized (m) { } done.countDown() }›
            virtual pinned { native { ‹synchronized (m) { }|done.await()› } }", SAFE => EXHAUSTED;
        but_not_on_its_way_back_from_a_notify: Jdk25, "carriers 1  monitor m  unstarted platform p { synchronized (m) { ‹m.notify()|› } }
            platform holder { synchronized (m) { } }
            virtual plain { synchronized (m) { } }  virtual pinned { native { synchronized (m) { p.start() m.wait(5) } } }", EXHAUSTED => SAFE;
        a_timeout_needs_a_carrier: Jdk25, "carriers 1  latch never = 1  latch done = 1
            ‹virtual|platform› a { if (!never.await(5)) { done.countDown() } }  virtual hog { native { done.await() } }", EXHAUSTED => SAFE;
    }
}

mod carriers {
    use super::*;

    each_changes! {
        a_virtual_thread_is_never_preempted: Jdk25, "carriers 1  int x = 0  ‹virtual|platform› t[2] { x.addAndGet(1) assert (x == 1) x.addAndGet(-1) }", SAFE => FAILS;
        joining_a_platform_thread_earns_a_spare: Jdk21, "carriers 1  monitor m  latch go = 1  ‹platform|virtual› b { go.await() }
            virtual a { synchronized (m) { b.join() } }  virtual c { go.countDown() }", SAFE => EXHAUSTED;
        a_spare_is_left_over: Jdk21, "carriers 1  int x = 0  unstarted virtual t[2] { x.addAndGet(1) assert (x == 1) x.addAndGet(-1) }
            virtual first { ‹fileIo()|sleep()› t.start() }", FAILS => SAFE;
        spares_leave_half_the_parallelism_over: Jdk21, "carriers 4  int x = 0  unstarted virtual t[5] { x.addAndGet(1) assert (x < 5) x.addAndGet(-1) }
            virtual f[‹3|2›] { fileIo() }  platform p { f.join() t.start() }", FAILS => SAFE;
        a_spare_left_over_is_not_sure: Jdk21, "carriers 1  latch go = 1  unstarted virtual b { go.countDown() }
            virtual a { fileIo() b.start() ‹native|if (1)› { go.await() } }", EXHAUSTED => SAFE;
        the_block_that_reaches_max_pool_is_a_pin: Jdk21, "carriers 1  max_pool ‹2|3›  monitor m  monitor n
            virtual first { synchronized (m) { second.start() m.wait(5) } }
            unstarted virtual second { synchronized (n) { third.start() n.wait() } }
            unstarted virtual third { synchronized (n) { n.notify() } }", EXHAUSTED => SAFE;
        but_only_with_one_carrier: Jdk21, "carriers ‹2|1›  max_pool 3  monitor m  monitor n
            virtual first { synchronized (m) { second.start() m.wait(5) } }
            unstarted virtual second { synchronized (n) { third.start() n.wait() } }
            unstarted virtual third { synchronized (n) { fourth.start() n.wait() } }
            unstarted virtual fourth { synchronized (n) { n.notifyAll() } }", SAFE => EXHAUSTED;
        a_pinned_socket_read_needs_the_poller: Jdk25, "carriers ‹1|2›  virtual t { native { socketIo() } }", EXHAUSTED => SAFE;
        the_last_wake_up_is_lost: Jdk21, "carriers ‹2|3›  latch go = 1  virtual a { native { go.await() } }  virtual b { go.countDown() }", LOST => SAFE;
        threads_that_wake_each_other_starve_the_rest: Jdk25, "carriers ‹1|2›  semaphore ping = 1  semaphore pong = 0
            daemon virtual a { while (true) { ping.acquire() pong.release() } }
            daemon virtual b { while (true) { pong.acquire() ping.release() } }  virtual c { }", EXHAUSTED => SAFE;
        favour_can_be_lost_only_beside_another_mounted_thread: Jdk25, "carriers ‹2|1›  semaphore s = 0  semaphore ping[2] = 1  semaphore pong[2] = 0
            int done = 0  virtual woken { waker.start() s.acquire() done = 1 }  unstarted virtual waker { s.release() a.start() b.start() }
            unstarted daemon virtual a[2] { while (done == 0) { ping[id].acquire() pong[id].release() } }
            unstarted daemon virtual b[2] { while (done == 0) { pong[id].acquire() ping[id].release() } }", EXHAUSTED => SAFE;
        a_thread_that_a_platform_thread_wakes_is_not_favoured: Jdk25, "carriers 1  semaphore ping = 1  semaphore pong = 0
            daemon ‹platform|virtual› a { while (true) { ping.acquire() pong.release() } }
            daemon virtual b { while (true) { pong.acquire() ping.release() } }  unstarted virtual c { }  platform p { c.start() }", SAFE => EXHAUSTED;
    }
}

mod verdicts {
    use super::*;

    each_changes! {
        a_thread_that_joins_itself_is_a_ring: Jdk25, "latch go = 1  virtual t { ‹t.join()|go.await()› }", CYCLE => NEVER;
        so_is_a_platform_thread: Jdk25, "latch go = 1  platform t { ‹t.join()|go.await()› }", CYCLE => NEVER;
        a_timed_wait_closes_no_ring: Jdk25, "carriers 1  lock l[2]  unstarted virtual hog { l[1].lock() sleep() native { l[0].lock() } l[0].unlock() l[1].unlock() }
            virtual hasty { l[0].lock() hog.start() sleep() ‹if (l[1].tryLock(5))|l[1].lock()› ‹{|› l[1].unlock() ‹}|› l[0].unlock() }",
            EXHAUSTED => "deadlock/carriers-exhausted,deadlock/lock-cycle";
        nobody_holds_a_permit: Jdk25, "semaphore s[2] = 1  lock l[2]  latch both = 2
            virtual t[2] { ‹s[id].acquire()|l[id].lock()› both.countDown() both.await() ‹s[1 - id].acquire()|l[1 - id].lock()› }", NEVER => CYCLE;
        a_ring_beside_a_spinner_is_a_livelock: Jdk25, "int x = 0  virtual a { a.join() }  ‹|daemon› platform b { while (x == 0) { } }", "livelock/lock-cycle" => CYCLE;
        a_daemon_counts_for_a_ring: Jdk25, "latch go = 1  virtual a { go.await() }  daemon virtual d { ‹d.join()|› }", CYCLE => NEVER;
        daemons_go_on_after_the_rest: Jdk25, "virtual a { }  daemon virtual d { a.join() ‹assert (0)|› }", FAILS => SAFE;
        a_sure_fault_leaves_a_stuck_set: Jdk25, "int x = 0  virtual t { while (x == 0) { ‹if (maybe()) { assert (0) }|› } }", FAILS => SPINS;
        nothing_is_reachable_past_a_fault: Jdk25, "lock l  virtual t { ‹l.unlock()|› assert (0) }", MISUSE => FAILS;
        wait_without_owning: Jdk21, "monitor m  virtual t { ‹if (1)|synchronized (m)› { m.wait(5) } }", MISUSE => SAFE;
        await_without_owning: Jdk21, "lock l  condition c on l  virtual t { ‹|l.lock()› c.await(5) }", MISUSE => SAFE;
        read_unlock_without_owning: Jdk21, "rwlock r  virtual t { r.‹writeLock|readLock›() r.readUnlock() }", MISUSE => SAFE;
    }

    #[test]
    fn with_no_timeouts_every_timed_wait_is_untimed() {
        let objects =
            "monitor m  lock l  condition c on l  semaphore s = 0  latch go = 1  queue q = 1";
        let waits = [
            "synchronized (m) { m.wait(5) }",
            "l.lock() c.await(5) l.unlock()",
            "if (l.tryLock(5)) { }",
            "if (s.tryAcquire(5)) { }",
            "if (go.await(5)) { }",
            "if (q.offer(5)) { }",
            "if (q.poll(5)) { }",
        ];
        for (wait, untimed) in waits
            .map(|it| (it, Verdict::Deadlock))
            .into_iter()
            .chain([("sleep(5)", Verdict::Safe)])
        {
            let program = program(&format!("{objects}  virtual t[2] {{ {wait} }}"));
            let verdict = |no_timeouts| {
                check(
                    &program,
                    Profile::Jdk25,
                    &Options {
                        no_timeouts,
                        ..all()
                    },
                )
                .verdict
            };
            assert_eq!(
                (verdict(false), verdict(true)),
                (Verdict::Safe, untimed),
                "{wait}"
            );
        }
    }
}

mod profiles {
    use super::*;

    each_changes! {
        naive_lets_in_the_next_thread_on_the_carrier: Naive, "carriers 1  monitor m  ‹virtual|platform› t[2] { synchronized (m) { sleep() } }", "exclusion-broken" => SAFE;
        naive_refuses_an_exit_from_another_carrier: Naive, "carriers ‹2|1›  monitor m  virtual t { synchronized (m) { sleep() } }", MISUSE => SAFE;
        naive_blocks_a_thread_on_itself: Naive, "monitor m  virtual t { synchronized (m) { sleep() ‹synchronized (m) { }|› } }", CYCLE => MISUSE;
        jdk_22_polls_from_a_virtual_thread: Jdk22, "carriers 1  monitor m  virtual t { ‹synchronized (m)|if (1)› { socketIo() } }", EXHAUSTED => SAFE;
        jdk_23_adds_no_spare_for_a_file: Jdk23, "carriers 1  int x = 0  virtual t[2] { x.addAndGet(1) ‹fileIo()|sleep()› assert (x == 1) x.addAndGet(-1) }", SAFE => FAILS;
        naive_records_the_carrier_after_wait: Naive, "monitor m  virtual t { synchronized (m) { ‹m.wait(5)|sleep()› } }", SAFE => MISUSE;
    }

    #[test]
    fn it_is_the_pinning_that_hangs_and_not_the_owner() {
        let netflix = program(pinproof_models::catalogue::find("netflix").unwrap().text);
        let owns_and_pins = Policy {
            monitor_owner: MonitorOwner::Thread,
            ..Policy::JDK21
        };
        let found = explorer::explore(&netflix, owns_and_pins, &Options::default()).findings;
        assert_eq!(label(&found[0]), EXHAUSTED);
    }
}
