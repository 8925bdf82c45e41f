//! Input past a limit is refused at once, and a search that meets one names it.

use std::cell::Cell;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use pinproof_models::explorer::{self, MAX_THREADS, Options, Reductions};
use pinproof_models::language::limits;
use pinproof_models::report::{Limit, Profile, Verdict};
use pinproof_models::{Overrides, Scenario};

use crate::support::{FAILS, SAFE, program, reachable, verdicts};

/// Far too many states to finish.
const HUGE: &str = "carriers 4  int x[4] = 0  int y = 0  virtual t[4] { repeat (100) { x[id] += 1 y = x[(id + 1) % 4] } }";

fn refusal(text: &str) -> String {
    let scenario = Scenario::parse("test.pin", text);
    let error = scenario
        .and_then(|it| it.program(&Overrides::default()))
        .unwrap_err();
    assert!(error.to_string().len() < 1000, "it quotes too much");
    error.message().to_owned()
}

#[track_caller]
fn limit(text: &str, options: &Options<'_>) -> Limit {
    let result = explorer::check(&program(text), Profile::Jdk25, options);
    assert_eq!(
        (result.verdict, result.coverage.complete),
        (Verdict::Inconclusive, false)
    );
    result.coverage.limit.unwrap()
}

fn chain(length: usize, link: impl Fn(usize) -> String) -> String {
    (0..length).map(link).collect()
}

#[test]
fn an_endless_file_is_refused() {
    let error = Scenario::read("big.pin", io::repeat(b' ')).unwrap_err();
    assert!(error.message().contains("larger than 1 MiB"));
}

#[test]
fn deep_nesting_is_refused() {
    let many = |part: &str| part.repeat(100_000);
    assert!(refusal(&format!("virtual t {}", many("{"))).contains("expected a statement"));
    assert!(refusal(&format!("virtual t {{ {}", many("native{"))).contains("nested more than 100"));
    assert!(
        refusal(&format!("virtual t {{ {}", "if(1){}else ".repeat(50_000)))
            .contains("nested more than 100")
    );
    for part in ["(", "!", "- ", "1+", "x[", "f("] {
        assert!(refusal(&format!("const N = {}1", many(part))).contains("more than 200 deep"));
    }
    let calls = chain(20_000, |n| format!("fn f{n}() {{ f{}() }}\n", n + 1));
    assert!(refusal(&format!("{calls} fn f20000() {{ }}")).contains("nested more than 100"));
}

#[test]
fn nesting_up_to_the_limits_works() {
    let (depth, sum) = (
        limits::NESTING - 1,
        "1+".repeat(limits::EXPRESSION_DEPTH - 1),
    );
    let (open, close) = ("native { ".repeat(depth), "} ".repeat(depth));
    assert_eq!(
        verdicts(
            Profile::Jdk25,
            &format!("virtual t {{ {open} assert (!({sum}1)) {close} }}")
        ),
        FAILS
    );
    let constants = chain(20_000, |n| format!("const C{n} = C{} + 1\n", n + 1));
    let text = format!("{constants} const C20000 = 0  virtual t {{ assert (C0 == 20000) }}");
    assert_eq!(verdicts(Profile::Jdk25, &text), SAFE);
}

#[test]
fn initialisers_nested_past_all_reason_are_inconclusive() {
    let (open, close) = ("native { ".repeat(90), "} ".repeat(90));
    let classes = chain(limits::CLASSES, |n| {
        format!(
            "class C{n} {{ {open} init(C{}) {close} }}",
            (n + 1) % limits::CLASSES
        )
    });
    let text = format!("{classes} virtual t {{ init(C0) }}");
    assert!(matches!(
        limit(&text, &Options::default()),
        Limit::Steps { .. }
    ));
}

#[test]
fn too_many_threads_are_refused() {
    assert!(refusal("virtual t[1000000000] { }").contains("1000000000 threads"));
    let (needs, max) = (1_000_000, MAX_THREADS);
    assert_eq!(
        limit("virtual t[1000000] { }", &Options::default()),
        Limit::Threads { needs, max }
    );
}

#[test]
fn no_thread_at_all_is_safe_and_a_huge_array_costs_nothing() {
    assert_eq!(
        verdicts(Profile::Jdk21, "virtual t[0] { assert (0) }"),
        SAFE
    );
    assert_eq!(
        verdicts(
            Profile::Naive,
            "monitor m[10000000]  virtual t { synchronized (m[9999999]) { } }"
        ),
        SAFE
    );
}

#[test]
fn a_value_that_grows_for_ever_is_named() {
    for (declaration, step) in [
        ("int it = 0", "it += 1"),
        ("int it = 0", "it = it - 1"),
        ("semaphore it = 0", "it.release()"),
        ("lock it", "it.lock()"),
        ("rwlock it", "it.readLock()"),
    ] {
        let text = format!("{declaration}\nvirtual t {{ while (true) {{ {step} }} }}");
        assert_eq!(
            limit(&text, &Options::default()),
            Limit::Range {
                object: "it".into(),
                line: 2
            }
        );
    }
}

#[test]
fn permits_and_counts_may_be_large() {
    let text = "semaphore s = 1000  latch go = 300  virtual t { repeat (300) { s.release() go.countDown() } go.await() }";
    assert_eq!(verdicts(Profile::Jdk25, text), SAFE);
}

#[test]
fn code_too_long_to_unroll_is_searched_as_far_as_it_goes() {
    let doubling = chain(60, |n| format!("fn f{n}() {{ f{0}() f{0}() }}\n", n + 1));
    let text = format!("{doubling} fn f60() {{ }}  virtual t[100] {{ if (id == 0) {{ f0() }} }}");
    assert!(matches!(
        limit(&text, &Options::default()),
        Limit::Steps { .. }
    ));
    let early = program(
        "int x = 0  virtual t[200] { if (id == 0) { repeat (2000000000) { x += 1 assert (x < 3) } } }",
    );
    assert_eq!(
        reachable(&explorer::check(
            &early,
            Profile::Jdk25,
            &Options::default()
        )),
        FAILS
    );
}

#[test]
fn each_budget_ends_the_search_with_its_name() {
    let (default, bytes) = (Options::default(), 1 << 20);
    assert_eq!(
        limit(
            HUGE,
            &Options {
                deadline: Some(Instant::now()),
                ..default
            }
        ),
        Limit::Time
    );
    assert_eq!(
        limit(
            HUGE,
            &Options {
                max_states: Some(1000),
                ..default
            }
        ),
        Limit::Budget
    );
    assert_eq!(
        limit(
            HUGE,
            &Options {
                max_bytes: Some(bytes),
                ..default
            }
        ),
        Limit::Memory { bytes }
    );
}

#[test]
fn progress_is_reported_until_the_search_is_stopped() {
    let (stop, states) = (AtomicBool::new(false), Cell::new(0));
    let progress = |progress: explorer::Progress| {
        assert!(progress.states >= states.replace(progress.states));
        stop.store(progress.states > 1000, Ordering::Relaxed);
    };
    let options = Options {
        stop: Some(&stop),
        progress: Some(&progress),
        ..Options::default()
    };
    assert_eq!(limit(HUGE, &options), Limit::Interrupted);
}

#[test]
fn a_state_with_very_many_edges_takes_more_of_a_budget() {
    let polls =
        "future done  virtual a { done.complete() }  virtual b[12] { while (!done.get(100)) { } }";
    let options = Options {
        max_states: Some(5_000),
        reductions: Reductions {
            counting: false,
            ..Reductions::ALL
        },
        ..Options::default()
    };
    let coverage = explorer::check(&program(polls), Profile::Jdk25, &options).coverage;
    assert_eq!(coverage.limit, Some(Limit::Budget));
    assert!(coverage.explored < 5_000, "{}", coverage.explored);
}
