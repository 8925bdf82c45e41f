//! The library's types, the scenario's own, and the tasks that they start.

use std::fs;

use pinproof_models::explorer::Options;
use pinproof_models::report::Profile;
use pinproof_models::{Overrides, Scenario};

use crate::support::*;

each_changes! {
    a_future_wakes_each_waiter_itself: Jdk25, "carriers 1  ‹future f|latch f = 1›  virtual a { f.‹join|await›() }
        virtual b { native { f.‹join|await›() } }  platform p { f.‹complete|countDown›() }", SAFE => EXHAUSTED;
    a_timed_get_may_fail: Jdk25, "future f  virtual a { ‹|f.complete()› assert (f.get(5)) }", FAILS => SAFE;
    a_fair_writer_does_not_barge: Jdk25, "carriers 1  ‹fair|› rwlock r  virtual a { r.readLock() r.readUnlock() }
        platform p { r.writeLock() r.writeUnlock() b.start() }  unstarted virtual b { native { r.writeLock() r.writeUnlock() } }", EXHAUSTED => SAFE;
    a_barrier_needs_all_its_parties: Jdk25, "barrier b = ‹3|2›  virtual t[2] { b.await() b.await() }", NEVER => SAFE;
    a_barrier_orders_its_rounds: Jdk25, "barrier b = 2  int x[2] = 0  virtual t[2] { x[id] = 1 ‹b.await()|› assert (x[1 - id]) }", SAFE => FAILS;
    each_barrier_of_an_array_is_its_own: Jdk25, "barrier b[2] = 2  virtual t[2] { b[‹id|1›].await() }", NEVER => SAFE;
    a_synchronous_put_waits_for_its_taker: Jdk25, "queue q = ‹0|1›  virtual t { q.put() q.take() }", NEVER => SAFE;
    a_synchronous_offer_needs_a_waiter: Jdk25, "queue q = 0  virtual t { if (!q.offer()) { ‹q.put()|› } }  virtual u { q.take() }", SAFE => NEVER;
    a_timed_hand_off_succeeds_for_both_or_neither: Jdk25, "queue q = 0  int n = 0
        virtual t[2] { if (q.offer(5)) { n.addAndGet(1) } }  virtual u { if (q.poll(5)) { n.addAndGet(-1) } }
        platform p { t.join() u.join() assert (n == ‹0|1›) }", SAFE => FAILS;
    an_unbounded_put_never_waits: Jdk25, "queue q ‹|= 2›  virtual t { repeat (3) { q.put() } repeat (3) { q.take() } assert (!q.poll()) }", SAFE => NEVER;
    takers_pass_the_signal_on: Jdk25, "queue q  virtual t[2] { q.take() }  platform p { q.put() ‹q.put()|› }", SAFE => NEVER;
    a_loader_runs_once: Jdk25, "map m  int n = 0  virtual t[2] { m.computeIfAbsent(‹0|id›) { assert (n.incrementAndGet() == 1) } }", SAFE => FAILS;
    a_loader_pins_on_21: Jdk21, "carriers 1  map m  future f  virtual t { ‹m.computeIfAbsent(0)|if (1)› { f.join() } }  virtual u { f.complete() }", EXHAUSTED => SAFE;
    a_key_stays_in_its_own_map: Jdk25, "map m[2] = 2  virtual t { m[0].put(‹2|1›) }", MISUSE => SAFE;
    a_pool_runs_tasks_in_order: Jdk25, "executor e = 1  future f  virtual t { e.submit { f.‹complete|join›() } e.submit { f.‹join|complete›() } }", SAFE => NEVER;
    a_pool_has_so_many_workers: Jdk25, "executor e = ‹1|2›  virtual t { e.submit { e.submit { }.get() }.get() }", NEVER => SAFE;
    a_task_sees_the_locals_and_the_id_of_its_starter: Jdk25, "virtual executor e  int seen[4] = 0
        virtual t[2] { for (int i = 0; i < 2; i++) { e.submit { seen[2 * id + i] = 1 }‹.get()|› assert (seen[2 * id + i]) } }", SAFE => FAILS;
    a_local_holds_a_task: Jdk25, "virtual executor e  int x = 0  int y = 0
        virtual t { var a = e.submit { x = 1 } var b = e.submit { a.get() y = x } ‹b|a›.get() assert (y) }", SAFE => FAILS;
    a_service_loop_reuses_its_task: Jdk21, "carriers 1  ‹virtual executor e|executor e = 1›  monitor m  lock l
        virtual t { while (true) { synchronized (m) { e.submit { l.lock() l.unlock() }.get() } } }", EXHAUSTED => SAFE;
    threads_of_two_kinds_share_a_site: Jdk25, "virtual executor e  int n = 0  fn ask() { e.submit { n.addAndGet(1) }.get() }
        virtual a { ask() }  platform b { ask() a.join() assert (n == ‹2|1›) }", SAFE => FAILS;
    a_type_may_hold_another: Jdk25, "type gate(n) { barrier all = n  fn pass(then()) { all.await() then() } }  gate g[2] = ‹2|1›
        int x[2] = 0  virtual t[2] { x[id] = 1 g[1].pass { assert (x[1 - id]) } }", SAFE => FAILS;
    a_growing_map_takes_every_bin: Jdk25, "map m  future f  future inside  virtual a { m.computeIfAbsent(15) { inside.complete() f.get() } }
        virtual b { inside.get() for (int i = 0; i < ‹12|11›; i++) { m.put(i) } f.complete() }", NEVER => SAFE;
    a_loader_must_not_load_its_own_key: Jdk25, "map m  virtual a { m.computeIfAbsent(0) { m.computeIfAbsent(‹0|1›) { } } }", FAILS => SAFE;
    a_pools_own_lock_can_strand_a_pinned_submitter: Jdk21, "carriers 1  ‹executor e = 1|executor e = 1  executor other = 1›  monitor m
        virtual a { e.submit { } e.submit { } }  virtual b { synchronized (m) { ‹e|other›.submit { }.get() } }", EXHAUSTED => SAFE;
    a_worker_takes_the_pools_lock_after_its_task_has_ended: Jdk21, "carriers 1  ‹executor e = 1|virtual executor e›  monitor m  future asked
        virtual a { e.submit { }.get() asked.complete() e.submit { } }  virtual b { asked.get() synchronized (m) { e.submit { } } }", EXHAUSTED => SAFE;
    a_type_can_end_a_task_before_its_thread: Jdk25, "type late { future go  fn open() { go.complete() }
        fn run() { return startPlatform { ‹endTask()|› go.get() } } }  late l  virtual t { var task = l.run() task.get() l.open() }", SAFE => NEVER;
    the_join_of_a_platform_task_gets_a_spare: Jdk21, "carriers 1  monitor m  future f
        virtual a { synchronized (m) { startPlatform { f.get() }.‹join|get›() } }  virtual b { f.complete() }", SAFE => EXHAUSTED;
    a_hand_off_refuses_a_bad_time: Jdk25, "queue q = 0  platform a { q.poll(‹-1|1›) }", MISUSE => SAFE;
    a_search_of_an_array_ends_at_its_end: Jdk25, "int a[2] = 1  virtual t { ‹a[1] = 0|› int i = 0 while (a[i] != 0) { i++ } }  virtual u { sleep() }", SAFE => MISUSE;
    a_daemons_task_must_end: Jdk25, "executor e = ‹1|2›  daemon virtual t { while (true) { e.submit { e.submit { }.get() }.get() } }", NEVER => SAFE;
    a_daemons_task_must_not_poll_for_ever: Jdk25, "virtual executor e  int flag = ‹0|1›
        daemon virtual t { while (true) { e.submit { while (flag == 0) { sleep() } }.get() } }", NEVER => SAFE;
    a_join_in_a_loop_gets_a_spare_too: Jdk21, "carriers 1  monitor m  future f
        virtual a { while (maybe()) { synchronized (m) { startPlatform { f.get() }.‹join|get›() } } }  virtual b { f.complete() }", SAFE => EXHAUSTED;
    a_join_in_a_loop_keeps_its_carrier: Jdk21, "carriers 1  max_pool 1  future f
        virtual a { while (maybe()) { startPlatform { f.get() }.‹join|get›() } }  virtual b { f.complete() }", EXHAUSTED => SAFE;
    a_task_waits_for_the_initialiser_that_started_it: Jdk25, "class C { startVirtual { init(C) }‹.join()|› }  virtual t { init(C) }", CYCLE => SAFE;
    loops_of_any_fixed_length_start_tasks: Jdk25, "virtual executor e  latch done = ‹8|9›  fn one() { e.submit { done.countDown() } }
        fn fan(n) { for (int i = n; i > 0; i -= 2) { one() } }  fn again(n) { repeat (n) { one() } }
        virtual t { for (int i = 0; i < 3; i++) { if (i == 1) { continue } one() } fan(3) fan(4) again(2) done.await() }", SAFE => NEVER;
    a_poll_may_have_no_time: Jdk25, "queue q  virtual t { ‹q.put()|› assert (q.poll(0)) }", SAFE => FAILS;
    a_thread_can_start_another: Jdk25, "int x = 0  platform p { startVirtual { x = 1 }‹.join()|› assert (x) }", SAFE => FAILS;
}

#[test]
fn futures_and_tasks_are_checked_at_every_count() {
    let verdict = |profile, text: &str| {
        pinproof_models::check(text, profile)
            .unwrap()
            .verdict
            .to_string()
    };
    let waiters = "carriers 1  ‹future f|latch f = 1›  virtual a[many] { f.‹join|await›() }
        virtual b { native { f.‹join|await›() } }  platform p { f.‹complete|countDown›() }";
    assert_eq!(
        sides(waiters).map(|it| verdict(Profile::Jdk25, &it)),
        [SAFE, "deadlock"]
    );
    let loaders = "monitor m[many]  virtual executor e  virtual t[many] { synchronized (m[id]) { e.submit { }.get() } }";
    assert_eq!(verdict(Profile::Jdk21, loaders), "deadlock");
}

#[test]
fn the_new_words_are_still_names() {
    let text = "lock executor  monitor map  int future = 0  latch barrier = 0  int type = 0  int import = 0
        virtual private { future = type + import  barrier.await()  synchronized (map) { } }";
    assert_eq!(verdicts(Profile::Jdk25, text), SAFE);
    assert_eq!(
        verdicts(Profile::Jdk25, "virtual executor[2] { }  virtual map { }"),
        SAFE
    );
}

#[test]
fn a_program_with_types_prints_as_a_scenario() {
    let text = "executor e = 1  map m  virtual t { m.computeIfAbsent(1) { e.submit { e.submit { }.get() }.get() } }";
    assert_eq!(verdicts(Profile::Jdk25, &program(text).to_string()), NEVER);
}

#[test]
fn what_cannot_be_checked_is_refused_where_it_is_written() {
    let rows = [
        ("barrier b  virtual t { }", "needs its number of parties"),
        ("executor e = 0  virtual t { }", "must be at least 1"),
        (
            "barrier b = 2  virtual t { b.awiat() }",
            "no method `awiat`",
        ),
        ("queue q  virtual t { q.dequeue() }", "no method `dequeue`"),
        ("map m  virtual t { m.computeIfAbsent(0) }", "needs a block"),
        ("lock l  virtual t { l.lock() { } }", "takes no block"),
        (
            "map m  virtual t { int n = 0 m.compute(0) { n++ } }",
            "cannot change it",
        ),
        (
            "virtual t { while (maybe()) { startVirtual { } } }",
            "how many tasks",
        ),
        (
            "fn f() { startVirtual { f() } }  virtual t { f() }",
            "starts itself",
        ),
        (
            "fn f() { sleep(id) }  virtual t { repeat (2) { startVirtual { f() } } }",
            "`id` would not",
        ),
        (
            "fn f() { return startVirtual { } }  virtual t { f() }",
            "cannot return a task",
        ),
        ("queue q = 0  virtual t[many] { q.put() }", "leaves open"),
        (
            "virtual t[many] { repeat (2) { startVirtual { } } }",
            "only one task each",
        ),
        (
            "lock l  virtual t { while (true) { startVirtual { l.lock() if (maybe()) { return } l.unlock() }.get() } }",
            "holding a lock",
        ),
        (
            "type a { fn f() { sleep(id) } }  a x  virtual t { repeat (2) { startVirtual { x.f() } } }",
            "`id` would not",
        ),
        (
            "class C { sleep(id) }  virtual t { repeat (2) { startVirtual { init(C) } } }",
            "`id` would not",
        ),
        (
            "daemon virtual t { while (true) { startPlatform { }.join() } }",
            "cannot join",
        ),
        ("type a { a inner }  a x  virtual t { }", "holds itself"),
        (
            "type a { fn f() { f() } }  a x  virtual t { x.f() }",
            "recursive",
        ),
        ("type a { virtual t { } }", "only objects"),
        (
            "import \"no such file.pin\"  virtual t { }",
            "cannot import",
        ),
    ];
    for (text, words) in rows {
        let checked =
            Scenario::parse("test.pin", text).and_then(|it| it.program(&Overrides::default()));
        let error = checked.expect_err(text);
        assert!(error.message().contains(words), "{text}{error:?}");
        assert!(error.to_string().contains("test.pin:1:"), "{error:?}");
    }
}

#[test]
fn an_import_is_read_once_and_saved_with_the_scenario() {
    let folder = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("imports");
    fs::create_dir_all(folder.join("types")).unwrap();
    let write = |name: &str, text: &str| fs::write(folder.join(name), text).unwrap();
    write(
        "types/once.pin",
        "\u{feff}import \"gate.pin\"\r\ntype once { future f  fn await() { f.join() } }\r\n",
    );
    write(
        "types/gate.pin",
        "import \"once.pin\"\ntype gate { once o  fn pass() { o.await() } }",
    );
    write(
        "main.pin",
        "import \"types/gate.pin\"\ngate g\nvirtual t { g.pass() }",
    );
    let scenario = Scenario::open(folder.join("main.pin")).unwrap();
    let saved = Scenario::parse("elsewhere.pin", scenario.text()).unwrap();
    let [first, again] = [scenario, saved].map(|it| it.program(&Overrides::default()).unwrap());
    assert_eq!(first, again);
    assert_eq!(reachable(&check(&first, Profile::Jdk25, &all())), NEVER);

    write("types/once.pin", "\ntype once { fn await() { missing() } }");
    let broken = Scenario::open(folder.join("main.pin")).unwrap();
    let error = broken.program(&Overrides::default()).unwrap_err();
    assert!(error.to_string().contains("once.pin:2:"), "{error:?}");
}

#[test]
fn a_pool_is_proved_with_its_tasks_in_any_order_and_fails_only_in_their_own() {
    let options = Options {
        max_states: Some(100_000),
        ..Options::default()
    };
    let crowd = "executor e = 2  virtual t[12] { e.submit { socketIo() }.get() }";
    assert_eq!(
        reachable(&check(&program(crowd), Profile::Jdk25, &options)),
        SAFE
    );
    let in_line = "executor e = 1  int x = 0
        platform t { for (int i = 0; i < 3; i++) { e.submit { assert (x == ‹i|2 - i›) x++ } } }";
    assert_eq!(
        sides(in_line).map(|it| verdicts(Profile::Jdk25, &it)),
        [SAFE, FAILS]
    );
}

each_changes! {
    each_object_of_a_type_is_its_own_this: Jdk25,
        "type account { fn deposit() { synchronized (this) { } }  synchronized fn withdraw(then()) { then() } }
        account a  account b
        platform x { a.withdraw { b.deposit() } }  platform y { ‹b|a›.withdraw { ‹a|b›.deposit() } }",
        CYCLE => SAFE;
    and_so_is_each_element_of_an_array: Jdk25,
        "type shard { synchronized fn run(work()) { work() } }  shard s[2]  int n = 0
        platform t[2] { s[‹id|0›].run { n++ } }  platform main { t.join() assert (n == 2) }",
        FAILS => SAFE;
    a_bare_notify_in_a_type_wakes_a_waiter_of_that_object: Jdk25,
        "type gate { int open = 0
            synchronized fn pass() { while (open == 0) { wait() } }
            synchronized fn lift() { open = 1 notify() } }
        gate g[2]  platform w[2] { g[id].pass() }  platform main { g[0].lift() g[‹1|0›].lift() }",
        SAFE => NEVER;
    a_parameter_may_be_named_this: Jdk25,
        "type pool(this) { semaphore s = this  fn take() { s.acquire() } }  pool p = ‹2|1›  platform t[2] { p.take() }",
        SAFE => NEVER;
    this_in_a_block_is_its_writers: Jdk25,
        "type guard { synchronized fn run(work()) { work() } }  guard g
        ‹synchronized |›fn tell() { g.run { notify() } }  platform t { tell() }  synchronized fn other() { }",
        SAFE => MISUSE;
}
