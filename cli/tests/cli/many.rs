//! A scenario with `[many]`, under each command.

use pinproof_models::report::Counts;

use crate::pinproof;

const TRACER: &str = "carriers 1  monitor span[many]  lock l
    virtual request[many] { synchronized (span[id]) { l.lock() l.unlock() } }
    virtual background { l.lock() sleep() l.unlock() }";

/// On one carrier it hangs only once two threads wait.
const POOL: &str = "carriers 1  max_pool 2  monitor pool  int free = 1
    virtual job[many] {
        synchronized (pool) { while (free == 0) { pool.wait() } free = 0 }
        socketIo()
        synchronized (pool) { free = 1 pool.notifyAll() }
    }";

#[test]
fn a_safe_says_that_it_is_for_any_number() {
    let ran = pinproof("check - --profile jdk25", TRACER);
    assert_eq!(ran.status, 0, "{}", ran.err);
    assert!(
        ran.out.contains("any number of threads: safe on jdk25"),
        "{}",
        ran.out
    );
}

#[test]
fn a_saved_failure_replays_at_its_count_and_has_remedies() {
    let ran = pinproof("check - --profile jdk21 --format json", POOL);
    let result = &ran.report().results[0];
    assert_eq!((ran.status, result.set["many"]), (1, 3));
    assert_eq!(result.coverage.counts, Some(Counts::UpTo(2)));
    assert!(result.findings[0].runtime.is_some() && !result.remedies.is_empty());
    let replayed = pinproof("replay -", &ran.out);
    assert_eq!(replayed.status, 1, "{}", replayed.err);
    assert!(replayed.out.contains("many = 3"), "{}", replayed.out);
}

#[test]
fn what_cannot_cover_every_count_says_which_it_took() {
    for (arguments, count) in [
        ("run - --profile jdk25", "many = 2"),
        ("run - --profile jdk25 --set many=5", "finished"),
        ("check - --profile jdk25 --engine shuttle", "many = 2"),
        ("check - --profile jdk21 --set many=2", "many = 2"),
        ("export java - --profile jdk21", "many = 3"),
    ] {
        let ran = pinproof(arguments, POOL);
        assert_eq!(ran.status, 0, "{arguments}: {}", ran.err);
        assert!(ran.out.contains(count), "{arguments}: {}", ran.out);
    }
}

#[test]
fn the_headline_of_a_safe_says_that_more_threads_fail() {
    let ran = pinproof("check - --profile jdk21", POOL.replace("many", "2"));
    let headline = ran.out.lines().next().unwrap();
    assert_eq!(ran.status, 0);
    assert!(
        headline.ends_with("safe on jdk21, but fails with more threads on jdk21"),
        "{}",
        ran.out
    );
    assert!(ran.out.contains("It fails with job[3]"), "{}", ran.out);
}
