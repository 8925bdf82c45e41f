//! `[many]`, and the look past a fixed size.

use pinproof_models::explorer::{self, Options};
use pinproof_models::program::MANY;
use pinproof_models::report::{Assumption, CheckResult, Counts, Note, Profile, Verdict};
use pinproof_models::{Overrides, Scenario};

use crate::support::{CYCLE, EXHAUSTED, FAILS, LOST, NEVER, SAFE, check, program, reachable};

const NETFLIX: &str = "carriers 4
    monitor span[many]
    lock reporter
    fn report() { reporter.lock(); sleep(); reporter.unlock() }
    virtual request[many] { synchronized (span[id]) { report() } }
    virtual background[many] { report() }";
const POOL: &str = "carriers 2
    monitor pool
    int free = 1
    virtual job[many] {
        synchronized (pool) { while (free == 0) { pool.wait() } free = free - 1 }
        socketIo()
        synchronized (pool) { free = free + 1; pool.notifyAll() }
    }";

fn result(profile: Profile, text: &str) -> CheckResult {
    let options = Options {
        max_states: Some(30_000),
        ..Options::default()
    };
    check(&program(text), profile, &options)
}

/// The verdict, the count that it is about, and which counts are proved.
fn answer(profile: Profile, text: &str) -> (String, Option<i32>, Counts) {
    let result = result(profile, text);
    let count = result.set.get(MANY).copied();
    (reachable(&result), count, result.coverage.counts.unwrap())
}

fn fails(verdict: &str, count: i32, proved: usize) -> (String, Option<i32>, Counts) {
    (verdict.into(), Some(count), Counts::UpTo(proved))
}

fn safe() -> (String, Option<i32>, Counts) {
    (SAFE.into(), None, Counts::Every)
}

#[test]
fn netflix_needs_a_request_for_each_carrier_and_is_safe_for_all_on_jdk25() {
    // With three, only a lost wake-up hangs it.
    assert_eq!(answer(Profile::Jdk21, NETFLIX), fails(EXHAUSTED, 4, 2));
    assert_eq!(answer(Profile::Jdk25, NETFLIX), safe());
}

#[test]
fn a_pool_that_waits_hangs_just_past_max_pool() {
    let (verdict, count, _) = answer(Profile::Jdk21, POOL);
    assert_eq!((&*verdict, count), (EXHAUSTED, Some(257)));
    assert_eq!(
        answer(Profile::Jdk21, &format!("max_pool 4 {POOL}")),
        fails(EXHAUSTED, 5, 4)
    );
    assert_eq!(answer(Profile::Jdk25, POOL), safe());
}

#[test]
fn a_failure_past_the_searches_is_found_at_its_least_count() {
    let text = "semaphore s = 90  virtual t[many] { s.acquire() sleep() s.acquire() s.release() s.release() }";
    let (verdict, count, _) = answer(Profile::Jdk25, text);
    assert_eq!((&*verdict, count), (NEVER, Some(90)));
}

#[test]
fn a_lost_wake_up_is_the_answer_if_nothing_else_fails() {
    let text = "monitor m  lock l  virtual a { synchronized (m) { l.lock() l.unlock() } }
        virtual b[many] { l.lock() sleep() l.unlock() }";
    assert_eq!(answer(Profile::Jdk21, text), fails(LOST, 1, 0));
}

#[test]
fn every_array_has_the_one_count() {
    let text = "queue q = 2  virtual p[many] { q.put() }  virtual c[many] { q.take() }";
    assert_eq!(answer(Profile::Jdk25, text), safe());
    let uneven = text.replace("c[many]", "c[1]");
    assert_eq!(answer(Profile::Jdk25, &uneven), fails(NEVER, 4, 3));
}

#[test]
fn threads_that_differ_only_at_a_high_count_are_not_proved() {
    for (objects, body, verdict, count) in [
        ("", "assert (id != 6)", FAILS, 7),
        ("fn f(n) { assert (n != 6) }", "f(id)", FAILS, 7),
        ("class C { assert (id != 6) }", "init(C)", FAILS, 7),
        ("monitor m[6]", "synchronized (m[id]) { }", "misuse", 7),
        (
            "int x[many] = 0",
            "x[id % 6] += 1 assert (x[id % 6] < 2)",
            FAILS,
            7,
        ),
        ("int n = 0", "assert (n.incrementAndGet() < 7)", FAILS, 7),
        (
            "int n = 0  int m = 0",
            "m = 1 / (7 - n.incrementAndGet())",
            "misuse",
            7,
        ),
    ] {
        let text = format!("{objects} virtual t[many] {{ {body} }}");
        let (found, at, _) = answer(Profile::Jdk25, &text);
        assert_eq!((&*found, at), (verdict, Some(count)), "{text}");
    }
}

#[test]
fn each_thread_has_its_own_objects_also_through_a_parameter() {
    let text =
        "lock l[many]  condition c[many] on l  int x[many] = 0  lock shared  condition d on shared
        fn f(n) { l[n].lock() x[n]++ c[n].await(5) assert (x[n] == 1) l[n].unlock() }
        virtual t[many] { f(id) shared.lock() d.signal() shared.unlock() }";
    assert_eq!(answer(Profile::Jdk25, text), safe());
    assert_eq!(result(Profile::Jdk25, text).assumes, [Assumption::Timeouts]);
}

#[test]
fn an_int_that_nothing_reads_may_grow_with_the_count() {
    let text = "monitor m  int hits = 0  virtual t[many] { synchronized (m) { hits += 100 } }";
    assert_eq!(answer(Profile::Jdk21, text), safe());
}

#[test]
fn what_the_proof_cannot_decide_is_inconclusive_with_the_largest_count_proved() {
    let text = "lock l  virtual t[many] { while (!l.tryLock()) { sleep() } l.unlock() }";
    let (verdict, count, counts) = answer(Profile::Jdk25, text);
    assert_eq!((&*verdict, count), ("inconclusive", None));
    assert!(matches!(counts, Counts::UpTo(5..)), "{counts:?}");
}

#[test]
fn many_can_be_set_and_can_be_a_name() {
    let scenario = Scenario::parse("test.pin", NETFLIX).unwrap();
    let fixed = scenario
        .program(&Overrides::default().set(MANY, 2))
        .unwrap();
    assert_eq!(fixed, program(NETFLIX).with_count(2));
    assert_eq!((fixed.many(), fixed.threads.len()), (None, 4));
    assert_eq!(program(&program(NETFLIX).to_string()).many(), Some(5));

    let named = program("const many = 3  virtual t[many] { }");
    assert_eq!((named.many(), named.threads.len()), (None, 3));
    assert_eq!(program("int many = 0  virtual t { many = 1 }").many(), None);
}

#[test]
fn other_uses_of_many_are_refused_with_the_reason() {
    for (text, set, message) in [
        (
            "latch l = many  virtual t[many] { }",
            None,
            "only be the whole size of an array",
        ),
        (
            "virtual t[many + 1] { }",
            None,
            "only be the whole size of an array",
        ),
        (
            "lock l[many]  condition c on l[0]  virtual t { }",
            None,
            "must both be `[many]`",
        ),
        (
            "lock l[3]  condition c[many] on l  virtual t { }",
            None,
            "must both be `[many]`",
        ),
        ("virtual t[many] { }", Some(0), "`many` must be from 1"),
        ("virtual t[2] { }", Some(2), "no constant `many`"),
    ] {
        let size = set.map_or(Overrides::default(), |it| {
            Overrides::default().set(MANY, it)
        });
        let error = Scenario::parse("test.pin", text)
            .unwrap()
            .program(&size)
            .unwrap_err();
        assert!(error.to_string().contains(message), "{text}: {error}");
    }
}

fn with_more(profile: Profile, text: &str) -> Option<(usize, String)> {
    assert_eq!(result(profile, text).verdict, Verdict::Safe, "{text}");
    match explorer::with_more_threads(&program(text), profile, &Options::default())? {
        Note::FailsWithMore {
            count,
            verdict,
            cause,
            ..
        } => Some((count, format!("{verdict}/{}", cause?))),
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_fixed_size_is_looked_past() {
    let netflix = NETFLIX.replace("[many]", "[2]");
    assert_eq!(
        with_more(Profile::Jdk21, &netflix),
        Some((4, EXHAUSTED.into()))
    );
    assert_eq!(with_more(Profile::Jdk25, &netflix), None);
    let pool = POOL.replace("[many]", "[4]");
    assert_eq!(
        with_more(Profile::Jdk21, &pool),
        Some((257, EXHAUSTED.into()))
    );
    let permits =
        "semaphore s = 3  virtual t[2] { s.acquire() sleep() s.acquire() s.release() s.release() }";
    assert_eq!(with_more(Profile::Jdk25, permits), Some((3, NEVER.into())));
    let ring = "lock a  lock b  virtual t[1] { a.lock() b.lock() a.unlock() a.lock() b.unlock() a.unlock() }";
    assert_eq!(with_more(Profile::Jdk25, ring), Some((2, CYCLE.into())));
    let tasks = "carriers 4  monitor s[2]  virtual executor e
        fn serve(i) { synchronized (s[i]) { e.submit { }.get() } }  virtual t[2] { serve(id) }";
    assert_eq!(
        with_more(Profile::Jdk21, tasks),
        Some((4, EXHAUSTED.into()))
    );
    let workers = "executor e = 3  virtual t[2] { e.submit { e.submit { }.get() }.get() }";
    assert_eq!(with_more(Profile::Jdk25, workers), Some((3, NEVER.into())));
}

#[test]
fn a_scenario_that_is_written_for_its_size_raises_no_alarm() {
    for text in [
        "queue q = 1  virtual p[2] { q.put() }  virtual c { q.take() q.take() }",
        "semaphore s = 0  platform p { s.release() s.release() }  virtual c[2] { native { s.acquire() } }",
        "executor e = 2  semaphore s = 2  virtual t[2] { e.submit { s.acquire() }.get() }",
        "int n = 0  virtual t[2] { assert (n.incrementAndGet() <= 2) }",
        "lock fork[3]  virtual t[2] { fork[id].lock() fork[id + 1].lock() fork[id + 1].unlock() fork[id].unlock() }",
    ] {
        assert_eq!(with_more(Profile::Jdk25, text), None, "{text}");
    }
}

#[test]
fn a_probe_lets_alike_threads_go_two_ways() {
    let pools = "carriers 4  semaphore db = 12  semaphore http = 14  virtual r[many] {
        if (maybe()) { db.acquire() socketIo() http.acquire() } else { http.acquire() socketIo() db.acquire() }
        db.release() http.release() }";
    let (verdict, count, _) = answer(Profile::Jdk25, pools);
    assert!(
        verdict == NEVER && count >= Some(26),
        "{verdict} at {count:?}"
    );
}

#[test]
fn a_probe_goes_past_a_number_that_only_a_repeat_shows() {
    let takers = "queue q  virtual c[many] { q.take() }  platform p { repeat (20) { q.put() } }";
    let (verdict, count, _) = answer(Profile::Jdk25, takers);
    assert_eq!((&*verdict, count), (NEVER, Some(21)));
}
