//! Daemons, service loops, stalls and locals mean what they do in Java; and what a verdict notes.

use pinproof_models::explorer::Options;
use pinproof_models::report::{Cause, Edition, InWords, Note, Profile, Verdict};
use pinproof_models::{Overrides, Scenario};

use crate::support::*;

const STALLS: &str = "stall/carriers-exhausted";

each_changes! {
    a_daemon_may_wait_for_work_but_not_for_a_lock: Jdk25, "lock l  semaphore s = 0  unstarted daemon virtual d { ‹s.acquire()|l.lock()› }  virtual t { l.lock() d.start() }", SAFE => NEVER;
    a_daemon_may_not_wait_for_a_class: Jdk25, "latch go = 1  class C { go.await() }  daemon platform d[‹1|2›] { init(C) }", SAFE => NEVER;
    a_daemon_may_not_wait_for_a_carrier: Jdk25, "carriers ‹2|1›  latch go = 1  daemon virtual hog { native { go.await() } }  daemon virtual d { }", SAFE => EXHAUSTED;
    daemons_may_not_join_in_a_ring: Jdk25, "latch go = 1  daemon platform a { b.join() }  daemon virtual b[2] { ‹go.await()|a.join()› }", SAFE => CYCLE;
    a_daemon_may_poll_for_work_but_not_for_a_lock: Jdk25, "lock l  semaphore s = 0  unstarted daemon virtual d[2] { while (!‹s.tryAcquire|l.tryLock›()) { sleep() } }  virtual t { l.lock() d.start() }", SAFE => SPINS;
    daemons_that_poll_may_contend: Jdk25, "int x = 0  lock l  daemon platform d[3] { while (x == 0) { l.lock() ‹l.unlock()|return› } }", SAFE => NEVER;
    a_service_loop_has_no_way_out: Jdk25, "int x = 0  virtual t { while (true) { if (‹id|x› == 1) { break } } }", SAFE => SPINS;
    a_service_loop_must_go_round: Jdk25, "int x = 0  virtual t { while (true) { ‹if|while› (x == 0) { } } }", SAFE => SPINS;
    only_a_daemon_may_be_idle: Jdk25, "queue q = 1  ‹daemon|› virtual t { while (true) { q.take() } }", SAFE => NEVER;
    each_of_several_alike_must_go_round: Jdk25, "carriers 1  ‹fair|› lock l  virtual t[2] { while (true) { l.lock() sleep() l.unlock() } }", SAFE => SPINS;
    a_service_loop_can_hold_every_carrier: Jdk25, "virtual t[‹2|3›] { while (true) { } }", SAFE => EXHAUSTED;
    a_thread_that_runs_has_lost_no_wake_up: Jdk21, "lock l  latch go = 1  virtual t[2] { while (true) { ‹l.lock() socketIo() l.unlock()|if (id == 0) { sleep() }› } }", SAFE => LOST;

    a_stall_takes_a_second: Jdk25, "carriers 1  latch go = 1  virtual t { native { go.await(‹999|1000›) } }  virtual u { go.countDown() }", SAFE => STALLS;
    a_stall_holds_every_carrier: Jdk25, "carriers ‹2|1›  latch go = 1  virtual t { native { go.await(5000) } }  virtual u { }", SAFE => STALLS;
    a_stall_can_rest_on_another_threads_timeout: Jdk25, "carriers 1  latch go = 1  latch never = 1  platform p { never.await(‹5|5000›) go.countDown() }  virtual t { native { go.await() } }  virtual u { }", SAFE => STALLS;
    a_long_sleep_is_no_stall: Jdk25, "carriers 1  latch go = 1  virtual t { native { ‹sleep|go.await›(5000) } }  virtual u { }", SAFE => STALLS;

    system_io_gets_a_spare: Jdk25, "carriers 1  int x = 0  virtual t[2] { x.addAndGet(1) ‹fileIo|systemIo›() assert (x.decrementAndGet() == 0) }", SAFE => FAILS;
    platform_pollers_need_no_carrier: Jdk25, "poller_mode ‹1|2›  virtual t[2] { native { socketIo() } }", SAFE => EXHAUSTED;
    a_wait_for_a_class_may_unmount_on_26: Jdk26, "carriers 1  int x = 0  latch go = 1  class C { go.countDown() sleep() }  platform p { init(C) }
        virtual t[2] { go.await() x.addAndGet(1) ‹native|if (1)› { init(C) } assert (x.decrementAndGet() == 0) }", SAFE => FAILS;

    an_update_reads_and_then_writes: Jdk25, "int x = 0  virtual t[2] { ‹x.incrementAndGet()|x++› }  platform p { t.join() assert (x == 2) }", SAFE => FAILS;
    an_update_reads_its_target_first: Jdk25, "int x = 1  fn f() { x = 5 return 1 }  virtual t { x += f() assert (x == ‹2|6›) }", SAFE => FAILS;
    the_old_value_of_an_addition: Jdk25, "int x = 1  virtual t { assert (x.‹getAndAdd|addAndGet›(2) == 1 && x.get() == 3) }", SAFE => FAILS;
    ints_are_read_from_the_left: Jdk25, "int lo = 0  int hi = 0  virtual w { hi = 1 lo = 1 }  virtual r { assert (‹lo <= hi|hi >= lo›) }", SAFE => FAILS;
    a_value_between_reads_may_be_large: Jdk25, "int x = 100  virtual t { assert (x * 100 + x == ‹10100|0›) }", SAFE => FAILS;
    a_local_keeps_what_it_read: Jdk25, "int x = 0  virtual w { x = 1 }  virtual r { int seen = x  sleep()  assert (seen == ‹seen|x›) }", SAFE => FAILS;
    a_local_hides_a_shared_int: Jdk25, "int x = 0  virtual t[2] { ‹int x = 0|› x++ assert (x == 1) }", SAFE => FAILS;
    parameters_and_results: Jdk25, "fn minus(a, int b) { return a - b }  virtual t { assert (minus(minus(‹5, 1|1, 5›), 1) == 3) }", SAFE => FAILS;
    a_call_in_a_condition_can_be_skipped: Jdk25, "int x = ‹0|1›  fn bad() { assert (false) return 1 }  virtual t { if (x && bad()) { } }", SAFE => FAILS;
    continue_runs_the_update: Jdk25, "int n = 0  virtual t { for (int i = 0; i < 4; i++) { if (i % 2) { ‹continue|break› } n++ } assert (n == 2) }", SAFE => FAILS;
    finally_runs_on_every_way_out: Jdk25, "lock l  fn f() { l.lock() try { if (maybe()) { return } ‹|l.unlock()› } finally { ‹l.unlock()|› } }  virtual t[2] { f() }", SAFE => NEVER;
    finally_runs_after_the_result_is_read: Jdk25, "int x = 1  fn f() { try { return x } finally { x = 2 } }  virtual t { assert (f() == ‹1|2›) }", SAFE => FAILS;
    synchronized_methods_share_a_monitor: Jdk25, "int x = 0  synchronized fn up() { x++ }  ‹synchronized|› fn down() { x-- }  virtual a { up() }  virtual b { down() }  platform p { a.join() b.join() assert (x == 0) }", SAFE => FAILS;
    they_wait_on_it: Jdk25, "int x = 0  synchronized fn get() { while (x == 0) { wait() } }  synchronized fn put() { x = 1 ‹notifyAll()|› }  virtual a { get() }  virtual b { put() }", SAFE => NEVER;
    an_index_chosen_at_run_time: Jdk25, "int next = ‹0|1›  lock l[2]  virtual t[2] { int mine = next.getAndIncrement()  l[mine].lock() }", SAFE => MISUSE;
    a_count_chosen_at_run_time: Jdk25, "int x = 2  semaphore s = ‹2|1›  virtual t { repeat (x) { s.acquire() } }", SAFE => NEVER;
    a_time_chosen_at_run_time: Jdk25, "int x = ‹5|0›  monitor m  virtual t { synchronized (m) { m.wait(x) } }", SAFE => NEVER;
    a_timed_await_says_if_it_was_signalled: Jdk25, "lock l  condition c on l  virtual t { l.lock() assert (!c.await(5)) l.unlock() }  virtual u { l.lock() ‹|c.signal()› l.unlock() }", SAFE => FAILS;
    arrays_of_conditions: Jdk25, "lock l[2]  condition c[2] on l  virtual t { l[1].lock() c[‹1|0›].signal() }", SAFE => MISUSE;
}

/// The notes on the verdict and on its findings.
fn notes(profile: Profile, text: &str) -> String {
    let result = check(&program(text), profile, &Options::default());
    let on_findings = result.findings.iter().flat_map(|it| &it.notes);
    Vec::from_iter(result.notes.iter().chain(on_findings).map(Note::in_words)).join("\n")
}

#[test]
fn each_note_stands_only_where_it_applies() {
    use Profile::{Jdk21, Jdk25};
    let rows = [
        (
            Jdk21,
            "pinned in a monitor on line 1",
            "monitor m[2]  virtual t[2] { synchronized (m[‹0|id›]) { } }",
        ),
        (
            Jdk25,
            "pinned above a native frame",
            "virtual t { ‹native|if (1)› { sleep() } }",
        ),
        (
            Jdk25,
            "on line 2",
            "lock l  monitor m  virtual t { synchronized (m) { l.lock() l.unlock() } }\n platform p { l.lock() l.unlock() }  virtual u { ‹native|if (1)› { l.lock() l.unlock() } }",
        ),
        (
            Jdk21,
            "fails on JDK 22",
            "monitor m[2]  virtual t[2] { synchronized (m[id]) { ‹socketIo|sleep›() } }",
        ),
        (
            Jdk25,
            "daemon d can be left idle",
            "semaphore s = ‹0|1›  daemon virtual d { s.acquire() }",
        ),
        (
            Jdk25,
            "spurious",
            "monitor m  int x = 0  virtual t { synchronized (m) { ‹if|while› (x == 0) { m.wait() } } }  virtual u { synchronized (m) { x = 1 m.notify() } }",
        ),
        (
            Jdk25,
            "spurious",
            "monitor m  int x = 0  daemon virtual t { while (x == 0) { synchronized (m) { ‹if|while› (x == 0) { m.wait() } } } }",
        ),
        (
            Jdk25,
            "25.0.3",
            "semaphore s = 1  ‹virtual|platform› t { s.tryAcquire(5) socketIo() }",
        ),
        (
            Jdk25,
            "25.0.3",
            "semaphore s = 1  virtual t { ‹s.tryAcquire(5) socketIo()|socketIo() s.tryAcquire(5)› }",
        ),
        (
            Jdk25,
            "addAndGet",
            "int x = 0  virtual t[2] { ‹x += 1|x = x + 1› }  platform p { t.join() assert (x == 2) }",
        ),
        (
            Jdk25,
            "expires while other threads",
            "latch go = 1  virtual t { assert (go.await(60000)) }  virtual u { ‹go.countDown()|› }",
        ),
        (
            Jdk25,
            "declare it `daemon`",
            "queue q = 1  virtual t { ‹while (true)|repeat (2)› { q.take() } }",
        ),
    ];
    for (profile, words, text) in rows {
        let [with, without] = sides(text).map(|it| notes(profile, &it));
        assert!(
            with.contains(words) && !without.contains(words),
            "{text}\n{with}\n--\n{without}"
        );
    }
}

#[test]
fn a_failure_with_no_early_timeout_is_preferred() {
    let text = "latch go = 1  virtual t { assert (go.await(60000)) }
        virtual u { repeat (5) { sleep() } if (maybe()) { go.countDown() } }";
    let result = check(&program(text), Profile::Jdk25, &Options::default());
    assert_eq!(
        (result.verdict, &result.findings[0].notes[..]),
        (Verdict::AssertionFailed, &[][..])
    );
}

#[test]
fn the_first_edition_keeps_its_meaning() {
    let under_first = |text| {
        let scenario = Scenario::parse("old.pin", text)
            .unwrap()
            .in_edition(Edition::First);
        let program = scenario.program(&Overrides::default()).unwrap();
        let result = check(&program, Profile::Jdk25, &Options::default());
        (result.verdict, result.cause)
    };
    let atomic = "int x = 0  virtual t[2] { x += 1 assert (x == x) }  platform p { t.join() assert (x == 2) }";
    assert_eq!(under_first(atomic), (Verdict::Safe, None));
    let endless = under_first("virtual t { while (true) { } }");
    assert_eq!(endless, (Verdict::Livelock, Some(Cause::NeverSignalled)));
}

#[test]
fn the_new_words_are_still_names() {
    let text = "int for = 0  int try = 0  int continue = 0  int finally = 0  lock poller_mode  monitor this
        fn select() { for = 1 }  fn systemIo() { try = 1 }  fn loadClass() { continue = 1 return finally = 1 }
        virtual t { select() systemIo() loadClass() assert (for + try + continue + finally == 3) }";
    assert_eq!(verdicts(Profile::Jdk25, text), SAFE);
}
