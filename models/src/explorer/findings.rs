//! Turns the violations that a checker found into findings with the shortest traces.

use super::checker::{Checker, Goal, Violation};
use super::judge::judge;
use super::options::{Budget, Reductions};
use super::search::Search;
use super::shape::Shape;
use super::shorten::shorten;
use super::space::{Space, Stride};
use super::witness;
use crate::machine::Move;
use crate::report::{Finding, Note};

/// One finding for each chosen violation, with its trace as the search found it.
pub(super) fn as_found(checker: &Checker<'_>) -> Vec<Finding> {
    let schedule =
        |(shape, violation)| (shape, witness::schedule(&checker.search, shape, violation));
    let probed = checker
        .probed
        .iter()
        .map(|(shape, schedule)| (shape, schedule.clone()));
    tell(
        checker.search.space,
        checker.chosen().into_iter().map(schedule).chain(probed),
    )
}

/// The same, with no step or switch that a failure does not need.
pub(super) fn minimal(checker: &Checker<'_>) -> Vec<Finding> {
    let findings = tell(checker.search.space, minimal_schedules(checker));
    let is_early = |it: &Finding| {
        it.notes
            .iter()
            .any(|it| matches!(it, Note::EarlyTimeout { .. }))
    };
    match checker.wants_one() && findings.iter().any(is_early) {
        true => without_early_timeout(checker).unwrap_or(findings),
        false => findings,
    }
}

/// A failure in which no long timeout expires while other threads could still run, if a brief
/// search finds one.
fn without_early_timeout(checker: &Checker<'_>) -> Option<Vec<Finding>> {
    let (space, budget) = (
        checker.search.space,
        brief(checker.search.space, checker.search.budget),
    );
    let mut unhurried = Space::new(space.machine.clone(), Reductions::ALL);
    unhurried.defers_long_timeouts = true;
    let search = Search::new(&unhurried, Stride::Fused, budget, 1);
    let checker = Checker::new(search, Goal::Such(&|_| true, checker.judgement)).run(None);
    let (shape, violation) = checker.chosen().pop()?;
    let schedule = witness::schedule(&checker.search, shape, violation);
    // Beside a thread that is always busy, a wait can look endless only because it may not expire.
    let is_real = shape.cause.is_none()
        || judge(
            space,
            &checker.search.state(violation.state),
            shape.judgement(),
            budget,
        )
        .ok()?
        .is_some();
    is_real.then(|| tell(space, [(shape, schedule)]))
}

pub(super) fn minimal_schedules<'h>(checker: &'h Checker<'_>) -> Vec<(&'h Shape, Vec<Move>)> {
    let (space, budget, chosen) = (
        checker.search.space,
        checker.search.budget,
        checker.chosen(),
    );
    // Every step of a schedule counts on the way to a hang. On the way to a fault, fused edges
    // carry steps that it may not need, so a way that looks longer can be shorter.
    let faults = chosen.iter().filter(|(shape, _)| shape.cause.is_none());
    let unfused = faults
        .map(|(_, violation)| violation.length)
        .max()
        .map(|length| {
            let search = Search::new(space, Stride::Single, brief(space, budget), 1);
            Checker::new(search, Goal::FaultsWithin(length)).run(None)
        });
    let schedule = |(shape, violation): (&'h Shape, Violation)| {
        let better = unfused
            .as_ref()
            .and_then(|it| Some((it, *it.violations.get(shape)?)));
        let (checker, violation) = better.unwrap_or((checker, violation));
        let schedule = witness::schedule(&checker.search, shape, violation);
        (shape, shorten(space, schedule, shape, Shape::eq, budget))
    };
    let probed = checker.probed.iter().map(|(shape, schedule)| {
        let is_like = Shape::has_same_cause;
        (
            shape,
            shorten(space, schedule.clone(), shape, is_like, budget),
        )
    });
    chosen.into_iter().map(schedule).chain(probed).collect()
}

/// The finding of a probe that was made with no search.
pub(super) fn of_probe(
    space: &Space,
    shape: &Shape,
    schedule: Vec<Move>,
    budget: Budget<'_>,
) -> Vec<Finding> {
    let schedule = shorten(space, schedule, shape, Shape::has_same_cause, budget);
    tell(space, [(shape, schedule)])
}

/// The budget of a search that only looks for a shorter trace.
pub(super) fn brief<'a>(space: &Space, budget: Budget<'a>) -> Budget<'a> {
    let threads = space.machine.threads.len().max(4) as u64;
    budget.capped(3_000_000 / (threads * threads))
}

fn tell<'s>(
    space: &Space,
    schedules: impl IntoIterator<Item = (&'s Shape, Vec<Move>)>,
) -> Vec<Finding> {
    let tell = |(shape, schedule): (&Shape, Vec<Move>)| {
        // Its end was judged within the limits once, and is not lost to a deadline now.
        let finding = witness::finding(space, &schedule, shape.judgement(), Budget::UNLIMITED);
        finding.expect("nothing limits it")
    };
    let mut findings: Vec<_> = schedules.into_iter().map(tell).collect();
    findings.sort_by_key(|it| (it.verdict, it.cause, it.trace.len()));
    findings
}
