//! Turns the leads of a hunt into findings with the shortest traces.

use super::hunt::{Hunt, Lead, Quarry};
use super::judge::judge;
use super::options::{Budget, Reductions};
use super::search::Search;
use super::shape::Shape;
use super::shorten::shorten;
use super::space::{Space, Stride};
use super::witness;
use crate::machine::Move;
use crate::report::{Finding, Note};

/// One finding for each chosen lead, with its trace as the search found it.
pub(super) fn as_found(hunt: &Hunt<'_>) -> Vec<Finding> {
    let schedule = |(shape, lead)| (shape, witness::schedule(&hunt.search, shape, lead));
    let probed = hunt
        .probed
        .iter()
        .map(|(shape, schedule)| (shape, schedule.clone()));
    tell(
        hunt.search.space,
        hunt.chosen().into_iter().map(schedule).chain(probed),
    )
}

/// The same, with no step or switch that a failure does not need.
pub(super) fn minimal(hunt: &Hunt<'_>) -> Vec<Finding> {
    let findings = tell(hunt.search.space, minimal_schedules(hunt));
    let is_early = |it: &Finding| {
        it.notes
            .iter()
            .any(|it| matches!(it, Note::EarlyTimeout { .. }))
    };
    match hunt.wants_one() && findings.iter().any(is_early) {
        true => without_early_timeout(hunt).unwrap_or(findings),
        false => findings,
    }
}

/// A failure in which no long timeout expires while other threads could still run, if a brief
/// search finds one.
fn without_early_timeout(hunt: &Hunt<'_>) -> Option<Vec<Finding>> {
    let (space, budget) = (
        hunt.search.space,
        brief(hunt.search.space, hunt.search.budget),
    );
    let mut patient = Space::new(space.machine.clone(), Reductions::ALL);
    patient.is_patient = true;
    let search = Search::new(&patient, Stride::Fused, budget, 1);
    let hunt = Hunt::run(search, Quarry::Such(&|_| true, hunt.judgement), None);
    let (shape, lead) = hunt.chosen().pop()?;
    let schedule = witness::schedule(&hunt.search, shape, lead);
    // Beside a thread that is always busy, a wait can look endless only because it may not expire.
    let is_real = shape.cause.is_none()
        || judge(
            space,
            &hunt.search.state(lead.state),
            shape.judgement(),
            budget,
        )
        .ok()?
        .is_some();
    is_real.then(|| tell(space, [(shape, schedule)]))
}

pub(super) fn minimal_schedules<'h>(hunt: &'h Hunt<'_>) -> Vec<(&'h Shape, Vec<Move>)> {
    let (space, budget, chosen) = (hunt.search.space, hunt.search.budget, hunt.chosen());
    // Every step of a schedule counts on the way to a hang. On the way to a fault, fused edges
    // carry steps that it may not need, so a way that looks longer can be shorter.
    let faults = chosen.iter().filter(|(shape, _)| shape.cause.is_none());
    let unfused = faults.map(|(_, lead)| lead.length).max().map(|length| {
        let search = Search::new(space, Stride::Single, brief(space, budget), 1);
        Hunt::run(search, Quarry::FaultsWithin(length), None)
    });
    let schedule = |(shape, lead): (&'h Shape, Lead)| {
        let better = unfused
            .as_ref()
            .and_then(|it| Some((it, *it.leads.get(shape)?)));
        let (hunt, lead) = better.unwrap_or((hunt, lead));
        let schedule = witness::schedule(&hunt.search, shape, lead);
        (shape, shorten(space, schedule, shape, Shape::eq, budget))
    };
    let probed = hunt.probed.iter().map(|(shape, schedule)| {
        let is_like = Shape::has_same_cause;
        (
            shape,
            shorten(space, schedule.clone(), shape, is_like, budget),
        )
    });
    chosen.into_iter().map(schedule).chain(probed).collect()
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
