use pinproof_models::catalogue::EXAMPLES;
use pinproof_models::report::Summary;

use crate::{example, pinproof};

const POOL: &str = "
    const N = 1
    carriers 2
    semaphore ready = 0
    virtual waiter[N] { native { ready.acquire() } }
    virtual opener { repeat (N) { ready.release() } }";

#[test]
fn an_example_pipes_into_check() {
    let printed = pinproof("examples netflix", "");
    assert_eq!((printed.status, &*printed.out), (0, example("netflix")));
    let ran = pinproof("check -", printed.out);
    assert_eq!((ran.status, &*ran.err), (1, ""));
    assert!(
        ran.out
            .starts_with("<stdin> on jdk21 with 2 carriers: deadlock (carriers-exhausted)\n")
    );
}

#[test]
fn examples_lists_the_catalogue_and_knows_near_names() {
    let listing = pinproof("examples", "").out;
    assert!(
        EXAMPLES
            .iter()
            .all(|it| listing.lines().any(|line| line.starts_with(it.name)))
    );
    pinproof("examples netflx", "").assert_refused("'netflix'");
}

#[test]
fn completions_know_the_options() {
    let script = pinproof("completions bash", "").out;
    assert!(script.contains("--no-timeouts") && script.contains("jdk21"));
}

#[test]
fn naive_decides_the_status_only_when_it_is_asked_for() {
    let all = pinproof("check - --format json", example("reentry"));
    assert_eq!(
        (all.status, all.verdicts()),
        (0, vec!["safe", "safe", "exclusion-broken"])
    );
    assert_eq!(
        pinproof("check - --profile naive", example("reentry")).status,
        1
    );
    assert_eq!(
        pinproof("check - --profile jdk24", example("netflix")).status,
        0
    );
}

#[test]
fn expect_lines_decide_the_status_of_the_file_as_written() {
    let expecting = |lines: &str, flags: &str| {
        pinproof(
            &format!("check - {flags}"),
            format!("{lines}\nconst N = 1\n{}", example("netflix")),
        )
    };
    assert_eq!(expecting("expect jdk21 deadlock", "").status, 0);
    let unmet = expecting("expect jdk21 deadlock\nexpect naive safe", "");
    assert_eq!(unmet.status, 1);
    assert!(unmet.out.contains("NOT AS EXPECTED"));
    assert_eq!(
        expecting("expect jdk25 deadlock", "--profile jdk25").status,
        1
    );
    for flag in ["--carriers 2", "--set N=1", "--sweep N=1..1"] {
        assert_eq!(expecting("expect jdk21 deadlock", flag).status, 1, "{flag}");
    }
}

#[test]
fn no_timeouts_exposes_a_stall() {
    assert_eq!(
        pinproof("check -", example("timeout-hides-stall")).status,
        0
    );
    assert_eq!(
        pinproof("check - --no-timeouts", example("timeout-hides-stall")).status,
        1
    );
}

#[test]
fn a_sweep_takes_its_worst_size_and_names_the_smallest_failure() {
    let ran = pinproof("check - --profile jdk25 --sweep N=0..3 --format json", POOL);
    assert_eq!(
        (ran.status, ran.verdicts()),
        (1, vec!["safe", "safe", "deadlock", "deadlock"])
    );
    let text = pinproof("check - --profile jdk25 --sweep N=0..3", POOL).out;
    assert!(
        text.contains("smallest that fails: N = 2, deadlock (carriers-exhausted)"),
        "{text}"
    );
    assert!(
        text.ends_with("pinproof check scenario.pin --profile jdk25 --set N=2\n"),
        "{text}"
    );
    assert_eq!(
        pinproof("check - --profile jdk25 --sweep N=0..1", POOL).status,
        0
    );
}

#[test]
fn a_grid_has_every_pair() {
    let ran = pinproof(
        "check - --profile jdk25 --sweep N=1..3 --sweep carriers=1..3 --format json",
        POOL,
    );
    let results = ran.report().results;
    assert_eq!(results.len(), 9);
    for result in results {
        let hangs = result.set["N"] as usize >= result.carriers;
        assert_eq!(
            result.verdict.is_violation(),
            hangs,
            "{}",
            result.size_in_words()
        );
    }
}

#[test]
fn bad_usage_names_its_cause() {
    for (flags, words) in [
        ("--profile jdk17", "jdk21"),
        ("--carriers 0", "carriers"),
        ("--set N", "NAME=VALUE"),
        ("--set N=many", "`many` is not a whole number"),
        ("--set M=1", "`M`"),
        ("--sweep N=3..1", "smaller number first"),
        ("--sweep N=1", "NAME=A..B"),
        ("--sweep N=-1..1", "the size of an array"),
        ("--sweep N=-2000000000..2000000000", "at most 1000 sizes"),
        ("--sweep N=1..2 --sweep N=1..2", "a second time"),
        ("--sweep N=1..2 --set N=1", "a second time"),
        ("--sweep carriers=1..2 --carriers 1", "a second time"),
        ("--timeout 0", "above 0"),
        ("--timeout NaN", "above 0"),
    ] {
        pinproof(&format!("check - {flags}"), POOL).assert_refused(words);
    }
}

#[test]
fn bad_input_names_its_place() {
    pinproof("check -", "lock l\nvirtual t { l.lokc() }").assert_refused("<stdin>:2:15");
    pinproof("check no-such.pin", "").assert_refused("no-such.pin");
}

/// It hangs on real JVMs of those two versions.
#[test]
fn jdk_22_and_23_pin_as_21_does_but_poll_sockets_as_25_does() {
    let verdicts = |scenario| {
        ["jdk21", "jdk22", "jdk23", "jdk25"].map(|profile| {
            let arguments = format!("check - --format json --profile {profile}");
            pinproof(&arguments, scenario).verdicts().concat()
        })
    };
    let reads = example("driver-io-in-monitor");
    assert_eq!(verdicts(reads), ["safe", "deadlock", "deadlock", "safe"]);
}

#[test]
fn a_profile_that_is_expected_is_checked_with_the_usual_ones() {
    let scenario = format!("expect jdk22 safe\n{}", example("driver-io-in-monitor"));
    let ran = pinproof("check - --format json", &scenario);
    assert_eq!((ran.status, ran.verdicts()[1]), (1, "deadlock"));
}
