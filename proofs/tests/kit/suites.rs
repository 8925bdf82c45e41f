//! What a suite offers beyond its check: more effort, trials of one's own, and advice.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Release, SeqCst};

use pinproof_proofs::{
    Verdict,
    kit::{
        Property::*,
        trial::{Guarded, Trial},
        *,
    },
    zoo::{Futex, RelaxedUnlock, Ticket},
};

#[test]
fn more_effort_searches_further() {
    let executions = |effort| {
        let suite = Suite::lock::<Futex<_>>().only(&[Migration]);
        let report = suite.effort(effort).check();
        let sample = report.evidence(Migration).last().unwrap();
        sample.outcome.executions()
    };
    assert_eq!(executions(3), 3 * executions(1));
}

#[test]
fn the_report_says_which_trials_were_exhausted() {
    let report = check_only::<Ticket<_>>(&[FewCarriers]);
    assert!(report.evidence(FewCarriers)[0].outcome.is_exhaustive());
    assert!(report.table().contains("no bound"), "{report}");
}

#[test]
fn a_trial_with_too_many_threads_for_loom_goes_to_shuttle() {
    let crowd = Trial::on_os_threads("6 at once").threads(6, "worker", Guarded::pass);
    let suite = Suite::lock::<Futex<_>>().only(&[]).with(Progress, crowd);
    let report = suite.check();
    report.assert_passed();
    assert!(report.table().contains("shuttle 300"), "{report}");
}

#[test]
fn a_trial_of_ones_own_counts_against_its_property() {
    let inverts = |outer: &Guarded| {
        let inner = outer.another("inner");
        let theirs = outer.clone();
        inner.spawn("second", move |inner| inner.hold(|| theirs.pass()));
        outer.hold(|| inner.pass());
    };
    let trial = Trial::on_os_threads("2 locks in opposite orders").thread("first", inverts);
    let suite = Suite::lock::<Futex<_>>().only(&[]).with(Progress, trial);
    suite.check().assert_fails(Progress, Verdict::Deadlock);
}

/// A spin lock with orderings stronger than it needs, and a count that needs none.
struct Cautious<P: Platform> {
    held: P::Atomic,
    acquisitions: P::Atomic,
}

impl<P: Platform> Lock<P> for Cautious<P> {
    fn new() -> Self {
        Self {
            held: Atomic::new(0),
            acquisitions: Atomic::new(0),
        }
    }

    fn lock(&self) {
        while self.held.swap(1, SeqCst) == 1 {
            Thread::<P>::yield_now();
        }
        self.acquisitions.fetch_add(1, AcqRel);
    }

    fn unlock(&self) {
        self.held.store(0, Release);
    }
}

#[test]
fn advice_gives_the_weakest_ordering_that_passes() {
    let pair = Trial::on_os_threads("2 threads").threads(2, "worker", Guarded::pass);
    let suite = Suite::lock::<Cautious<_>>().only(&[]).with(Exclusion, pair);
    let advice = suite.advise();
    let found = Vec::from_iter(
        advice
            .orderings
            .iter()
            .map(|(it, to)| (it.method, to.clone())),
    );
    let relaxed = std::sync::atomic::Ordering::Relaxed;
    let expected = [
        ("swap", Necessity::PassesWith(vec![Acquire])),
        ("fetch_add", Necessity::PassesWith(vec![relaxed])),
        ("store", Necessity::Needed(Visibility, Verdict::DataRace)),
    ];
    assert_eq!(found, expected, "{advice}");
    assert!(advice.to_string().contains("the checks pass with Acquire"));
}

#[test]
fn a_design_that_fails_gets_no_advice() {
    let suite = Suite::lock::<RelaxedUnlock<_>>().only(&[Visibility]);
    let advice = suite.advise();
    assert!(advice.orderings.is_empty());
    assert!(advice.to_string().contains("no advice until it passes"));
}
