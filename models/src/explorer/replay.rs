//! Runs a saved finding again, and makes one from any engine shorter.

use super::checker::{Checker, Goal};
use super::judge::judge;
use super::options::Budget;
use super::search::Search;
use super::shape::{Shape, judgement_for};
use super::shorten::shorten;
use super::simulation::{Mismatch, Simulation};
use super::space::Stride;
use super::{findings, witness};
use crate::Program;
use crate::report::{CheckResult, Finding, label};

/// Takes the steps of `finding` on the unreduced machine, under the profile of `result`, and
/// gives the finding that they lead to. It has the same verdict and cause, or that is an error.
pub fn replay(
    program: &Program,
    result: &CheckResult,
    finding: &Finding,
) -> Result<Finding, Mismatch> {
    Ok(follow(program, result, finding)?.1)
}

/// A finding with the same verdict and cause as `finding`, which must replay, and with no thread,
/// step or switch that it does not need. Where a short search finds one, it is a shortest.
pub fn minimise(
    program: &Program,
    result: &CheckResult,
    finding: &Finding,
) -> Result<Finding, Mismatch> {
    let (
        Simulation {
            space,
            state,
            mut schedule,
            ..
        },
        replayed,
    ) = follow(program, result, finding)?;
    let (machine, budget, judgement) = (
        &space.machine,
        Budget::default(),
        judgement_for(finding.verdict, finding.cause),
    );
    let shape = match schedule.last() {
        Some(last) if replayed.fault.is_some() => Shape::of_fault(
            machine,
            last.thread,
            state.threads[last.thread].pc,
            replayed.verdict,
        ),
        _ => {
            let moving = judge(&space, &state, judgement, budget)?.expect("it replayed to a hang");
            Shape::of_hang(machine, &state, &moving, judgement)
        }
    };
    schedule.truncate(replayed.lap.unwrap_or(schedule.len()));

    let is_alike = |other: &Shape| other.has_same_cause(&shape);
    let search = Search::new(&space, Stride::Fused, findings::brief(&space, budget), 1);
    let checker = Checker::new(search, Goal::Such(&is_alike, judgement)).run(None);
    for (_, other) in findings::minimal_schedules(&checker) {
        if other.len() < schedule.len() {
            schedule = other;
        }
    }
    let schedule = shorten(&space, schedule, &shape, Shape::has_same_cause, budget);
    Ok(witness::finding(&space, &schedule, judgement, budget)?)
}

fn follow(
    program: &Program,
    result: &CheckResult,
    finding: &Finding,
) -> Result<(Simulation, Finding), Mismatch> {
    let program = &program.sized_for(result);
    let mut simulation = Simulation::new(program, result.profile.policy(), result.no_timeouts)?;
    let mut lap = None;
    for (position, step) in finding.trace.iter().enumerate() {
        if finding.lap == Some(position) {
            lap = Some((simulation.trace().len(), simulation.fingerprint()));
        }
        let step_of_trace = |mismatch| Mismatch {
            step: Some(position),
            ..mismatch
        };
        simulation.apply(step).map_err(step_of_trace)?;
    }
    if finding.lap.is_some()
        && lap
            .as_ref()
            .is_none_or(|(_, start)| *start != simulation.fingerprint())
    {
        return Err(Mismatch::whole(
            "its lap does not lead back to where it began",
        ));
    }
    let name = |it: &Finding| label(it.verdict, it.cause);
    let judgement = judgement_for(
        finding.verdict,
        finding
            .cause
            .filter(|_| simulation.space.machine.can_lose_wake_up()),
    );
    match simulation.finding_under(judgement)? {
        Some(replayed)
            if (replayed.verdict, replayed.cause) == (finding.verdict, finding.cause) =>
        {
            let lap = lap.map(|(position, _)| position);
            Ok((simulation, Finding { lap, ..replayed }))
        }
        other => {
            let (saved, got) = (
                name(finding),
                other.as_ref().map_or("no failure".into(), name),
            );
            Err(Mismatch::whole(format!(
                "every step fits, but they lead to {got}, not to {saved}"
            )))
        }
    }
}
