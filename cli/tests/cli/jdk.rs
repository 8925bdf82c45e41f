//! Exported Java on real JDKs. `.ci/jdk-test` installs them, names them in `JAVA_21` and `JAVA_25`,
//! and runs these tests.

use std::{collections::BTreeSet, env, fmt::Write, fs, process::Command};

use super::{Ran, command, eventually, example, feed, finish, java::pretend_java, pinproof};

pub const CONFIRMED: &str = "Confirmed";
pub const CONSISTENT: &str = "Consistent";

pub fn java(version: u32) -> String {
    env::var(format!("JAVA_{version}")).expect("run `.ci/jdk-test`, which sets this variable")
}

pub fn confirm_file(version: u32, name: &str, scenario: &str) -> Ran {
    let directory = tempfile::tempdir().unwrap();
    let file = directory.path().join(name);
    fs::write(&file, scenario).unwrap();
    let mut confirm = command("confirm --java");
    finish(confirm.arg(java(version)).arg(file).spawn().unwrap())
}

pub fn concludes(ran: &Ran, conclusion: &str) -> bool {
    ran.out.contains(&format!("\n{conclusion}:"))
}

#[track_caller]
fn assert_concludes(version: u32, scenario: &str, conclusion: &str) -> Ran {
    let ran = confirm_file(version, "scenario.pin", scenario);
    assert!(concludes(&ran, conclusion), "{}{}", ran.out, ran.err);
    ran
}

macro_rules! catalogue {
    ($($test:ident: $name:literal, $on_21:expr, $on_25:expr;)+) => {$(
        #[test]
        #[ignore = "needs JDK 21 and 25"]
        fn $test() {
            assert_concludes(21, example($name), $on_21);
            assert_concludes(25, example($name), $on_25);
        }
    )+};
}

catalogue! {
    monitors_pin_only_on_21: "netflix", CONFIRMED, CONSISTENT;
    native_frames_pin: "native-pin", CONFIRMED, CONFIRMED;
    class_initialisers_pin: "class-init-waiters", CONFIRMED, CONFIRMED;
    a_heartbeat_hides_no_hang: "daemon-flusher", CONFIRMED, CONSISTENT;
    a_pinned_read_needs_a_carrier_only_on_25: "pinned-socket-read", CONSISTENT, CONFIRMED;
    a_race_is_steered: "lost-update", CONFIRMED, CONFIRMED;
    a_stuck_daemon_is_a_hang: "service-loops-netflix", CONFIRMED, CONSISTENT;
    barging_is_no_hang: "service-loop", CONSISTENT, CONSISTENT;
    a_long_stall_shows: "borrow-in-monitor", CONFIRMED, CONSISTENT;
    a_future_is_the_jdks: "futures", CONFIRMED, CONSISTENT;
    a_barrier_is_the_jdks: "barrier", CONFIRMED, CONSISTENT;
    a_synchronous_queue_is_the_jdks: "hand-off", CONFIRMED, CONSISTENT;
    a_fixed_pool_is_the_jdks: "executor-waits-on-itself", CONFIRMED, CONFIRMED;
    a_map_and_a_virtual_executor_are_the_jdks: "caffeine-loader", CONFIRMED, CONSISTENT;
}

#[test]
#[ignore = "needs JDK 21 and 25"]
fn each_method_of_the_library_means_what_the_jdks_does() {
    let scenario =
        "queue hand = 0  queue list  map m[2]  barrier b = 2  future f  executor pool = 1
        fair rwlock r  int n = 0
        type counter { int count = 0  fn twice(step()) { step() step() return count.addAndGet(2) } }
        counter c
        virtual t {
            assert (!hand.offer() && !hand.poll() && !hand.offer(1) && !hand.poll(1) && !f.get(1))
            assert (!list.poll() && !list.poll(1) && list.offer() && list.offer(1) && list.poll(1))
            m[1].computeIfAbsent(3) { n++ }
            m[1].computeIfAbsent(3) { n++ }
            m[1].compute(3) { n++ }
            assert (n == 2 && m[1].containsKey(3) && !m[0].containsKey(3))
            m[1].remove(3) m[0].put(3)
            assert (!m[1].containsKey(3) && m[0].containsKey(3))
            assert (c.twice { n-- } == 2)
            for (int i = 0; i < 2; i++) { pool.submit { assert (n.getAndIncrement() == i) } }
            pool.submit { f.complete() }.get()
            r.readLock() r.readUnlock() f.join() list.take() b.await() hand.put() list.put()
        }
        virtual u { b.await() hand.take() list.take() }";
    assert_concludes(21, scenario, CONSISTENT);
    assert_concludes(25, scenario, CONSISTENT);
}

#[test]
#[ignore = "needs JDK 21 and 25"]
fn a_long_sleep_is_no_hang_even_in_a_loop() {
    let scenario = "int flag = 0
        daemon platform setter { sleep(3200) flag = 1 }
        virtual poller { while (flag == 0) { sleep(1) } sleep(1) }
        virtual slow { while (flag == 0) { sleep(3100) } }";
    assert_concludes(25, scenario, CONSISTENT);
}

#[test]
#[ignore = "needs JDK 21 and 25"]
fn a_heartbeat_that_counts_is_no_progress() {
    let scenario = "int beats = 0  latch never = 1
        daemon platform heart { while (true) { beats = (beats + 1) % 5 sleep(10) } }
        virtual waiter { never.await() }";
    let ran = assert_concludes(21, scenario, CONFIRMED);
    assert!(ran.out.contains("waiter at line 3: WAITING"), "{}", ran.out);
}

#[test]
#[ignore = "needs JDK 21 and 25"]
fn a_thread_that_a_daemon_starts_late_is_watched_too() {
    let scenario = "latch never = 1
        daemon platform starter { sleep(50) late.start() }
        unstarted virtual late { never.await() }";
    let source = pinproof("export java -", scenario).out;
    let (head, rest) = source.split_once(r#"SCHEDULE = """"#).unwrap();
    let unsteered = format!(r#"{head}SCHEDULE = """#) + rest.split_once(r#"""""#).unwrap().1;
    let directory = tempfile::tempdir().unwrap();
    let file = directory.path().join("Scenario.java");
    fs::write(&file, unsteered).unwrap();
    let said = crate::other(Command::new(java(21)).arg(file)).out;
    assert!(said.ends_with("result: hang\n"), "{said}");
}

#[test]
#[ignore = "needs JDK 21 and 25"]
fn the_jvm_ends_when_confirm_is_killed_outright() {
    let home = tempfile::tempdir().unwrap();
    let (began, ended) = (home.path().join("began"), home.path().join("ended"));
    let commands = format!(r#"touch {began:?}; {:?} "$@"; touch {ended:?}"#, java(25));
    let mut confirm = command("confirm - --java");
    confirm.arg(pretend_java(home.path(), "25", &commands));
    let mut child = confirm.env("TMPDIR", home.path()).spawn().unwrap();
    feed(&mut child, "virtual t { sleep(90000) }");
    eventually(|| began.exists().then_some(()));
    child.kill().unwrap();
    child.wait().unwrap();
    eventually(|| ended.exists().then_some(()));
}

#[test]
#[ignore = "needs JDK 21 and 25"]
fn a_failure_above_a_native_frame_or_in_an_initialiser_is_reported() {
    let scenario =
        "lock l  class C { native { if (maybe()) { l.unlock() } } }  virtual t { init(C) }";
    let ran = assert_concludes(21, scenario, CONFIRMED);
    assert!(ran.out.contains("IllegalMonitorStateException"));
}

#[test]
#[ignore = "needs JDK 21 and 25"]
fn jumps_and_expressions_mean_what_they_do_in_the_model() {
    let scenario =
        "int x = 0  int a = 0  int b = 0  monitor m  monitor none[0]  queue q = 1  rwlock r
        fn leave() { native { repeat (2) { native { x += 1 return } } } x = 100 }
        fn dead() { if (true) { return } else { return } x = 100 }
        class C { x += 1 init(C) return x = 100 }
        virtual t {
            while (true) { native { synchronized (m) { x += 1 break x = 100 } } }
            while (false) { x = 100 }
            repeat (-1) { x = 100 }
            native { repeat (3) { x += 1 break } }
            leave() dead() init(C) init(C)
            assert (x == 4)
            assert (-(-x) - (1 - 2) * -3 == 1 && !(x < 2 == 1) && (x || 1 / 0) + !x == 1)
            assert (-2147483647 - 1 - x > 0 && -7 / 2 == -3 && -7 % x == -3)
            x -= x  assert (!x)
            if (!q.offer(5)) { assert (false) }
        }
        platform writer { repeat (50) { a += 1 b += 1 } }
        platform reader { repeat (5) { assert (b <= a) } }";
    assert_concludes(25, scenario, CONSISTENT);
}

/// Every word of an export is a name here, if the language allows it: keywords, the support code's
/// names and the JDK's. Each is an int, a method and, for some, a class or a thread.
#[test]
#[ignore = "needs JDK 21 and 25"]
fn names_and_comments_cannot_change_the_java() {
    let forms =
        "monitor m  lock l  condition c on l  rwlock r  semaphore s = 1  latch g = 0  queue q = 1
        class C { }
        virtual t[1] { native { while (l.tryLock(1)) { l.unlock() break } return } }";
    let export = pinproof("export java -", forms).out;
    let words = export.split(|it: char| !it.is_alphanumeric() && it != '_' && it != '$');
    let others = "_ goto const enum strictfp toString hashCode getClass wait notify finalize java \
        loop$2 a$b a_24b main_1 данные 名前 ß é e\u{301} € \u{1e4d0} \u{10d4a}";
    let long = ["x".repeat(70_000), "x".repeat(70_001)];
    let names: BTreeSet<_> = (words
        .chain(others.split(' '))
        .chain(long.iter().map(|it| &**it)))
    .filter(|word| !["m", "l", "c", "r", "s", "g", "q", "t", "all"].contains(word))
    .filter(|word| {
        let uses =
            format!("int {word} = 0 fn {word}() {{ {word} += 1 assert ({word}) }} virtual all {{ {word}() }}");
        let scenario = pinproof_models::Scenario::parse("", &uses);
        scenario.is_ok_and(|it| it.program(&Default::default()).is_ok())
    })
    .collect();
    assert!(names.len() > 400 && names.contains("Thread") && names.contains("名前"));

    let mut scenario = format!("{forms}\n// \\u000a }} \\u002a/ */ \"\"\" \\uZZ \u{2028} \\\n");
    let mut calls = String::new();
    for name in &names {
        writeln!(
            scenario,
            "int {name} = 0 fn {name}() {{ {name} += 1 assert ({name} == 1) }}"
        )
        .unwrap();
        write!(calls, "{name}() ").unwrap();
    }
    for name in
        "Object Thread String Scenario Harness Loop Exception Library Throwable java".split(' ')
    {
        writeln!(scenario, "class {name} {{ {name} += 1 }}").unwrap();
        write!(calls, "init({name}) assert ({name} == 2) ").unwrap();
    }
    // The last step fails, which shows that all the others ran, under the thread's own name.
    writeln!(
        scenario,
        "virtual поток {{ t.join() {calls}\nr.readUnlock() }}"
    )
    .unwrap();
    let failure = format!("failed at line {}: ", scenario.lines().count());
    for version in [21, 25] {
        let ran = confirm_file(version, "a\\u000a\n*\\users.pin", &scenario);
        assert!(ran.out.contains(&failure), "{}{}", ran.out, ran.err);
        assert!(ran.out.contains("поток failed"), "{}", ran.out);
    }
}
