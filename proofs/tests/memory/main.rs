//! The checker's model of memory: against the axioms, under real designs, and in traces.

mod axioms;
mod designs;
mod litmus;
mod primitives;
mod program;
mod traces;

use std::sync::Arc;

use pinproof_proofs::{Check, Outcome, Policy, Search, Verdict};

/// A thread for each of `parts`, named `a`, `b` and so on, around what `make` makes.
fn threads<T: Send + Sync + 'static>(
    check: Check,
    passes: &[Search],
    make: fn() -> T,
    parts: &[fn(&T)],
) -> Outcome {
    let parts = parts.to_vec();
    check.run_threads(passes, move |runtime| {
        let shared = Arc::new(make());
        for (name, &part) in ('a'..).zip(&parts) {
            let shared = shared.clone();
            runtime
                .builder()
                .name(name.to_string())
                .spawn(move || part(&shared));
        }
    })
}

fn jdk25() -> Check {
    Check::new(Policy::JDK25)
}

/// Each checker gives `verdict`. Returns what loom [`says`].
#[track_caller]
fn both<T: Send + Sync + 'static>(verdict: Verdict, make: fn() -> T, parts: &[fn(&T)]) -> String {
    let schedules = if verdict == Verdict::Passed {
        200
    } else {
        4_000
    };
    let [in_loom, _] = [&Search::loom(2)[..], &Search::shuttle(schedules)].map(|passes| {
        let outcome = threads(jdk25().carriers(parts.len()), passes, make, parts);
        assert_eq!(outcome.verdict(), verdict, "{outcome}");
        outcome
    });
    println!("{in_loom}");
    says(&in_loom)
}

/// Its text on one line; and its page, which has whole each sentence that the text wraps in a column.
/// The page's copy of the source is left out, or a test would find what it expects in itself.
fn says(outcome: &Outcome) -> String {
    let mut report = outcome.report();
    report.sources.clear();
    let page = pinproof_models::report::html::page(&report)
        .replace("&#39;", "'")
        .replace("\\u0027", "'");
    Vec::from_iter(report.to_string().split_whitespace()).join(" ") + &page
}

#[track_caller]
fn assert_says(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "it does not say {part:?}");
    }
}
