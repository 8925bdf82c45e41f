//! Ties a trace of the runtime to the model: as evidence that they agree, and to shorten it.

use pinproof_models::{
    Program,
    explorer::{self, Mismatch, Simulation},
    report::{Action, CarrierEffect, CheckResult, Finding, Outcome, Profile, Step},
};

/// Takes the steps of a trace of the runtime on the model, and gives the model in the state that
/// they lead to. The few steps that change nothing and that the model has no word for are left out.
pub fn follow_on_model(
    program: &Program,
    profile: Profile,
    no_timeouts: bool,
    trace: &[Step],
) -> Result<Simulation, Mismatch> {
    let mut model = Simulation::new(program, profile.policy(), no_timeouts)?;
    let mut early_mounts: Vec<&Step> = Vec::new();
    for (position, step) in trace.iter().enumerate() {
        // Woken by the alarm of a wait that has been signalled since, and gone back to sleep.
        let mounts = matches!(step.action, Action::Mount { .. });
        if mounts && step.effect == Some(CarrierEffect::Unmounted) {
            continue;
        }
        let mut due = early_mounts
            .extract_if(.., |it| it.thread == step.thread)
            .chain([step]);
        let applied = due.try_for_each(|it| model.apply(it));
        drop(due);
        let awaits = || {
            let last = trace[..position]
                .iter()
                .rfind(|it| it.thread == step.thread);
            last.is_some_and(|it| matches!(it.action, Action::Await { timed: true, .. }))
        };
        match applied {
            // The model counts permits and holds only so far.
            Err(_) if model.has_reached_limit() => break,
            // The same alarm, but its turn came before it had looked why it woke.
            Err(_) if mounts && awaits() => early_mounts.push(step),
            Err(mismatch) if !is_silent(step) => {
                return Err(Mismatch {
                    step: Some(position),
                    ..mismatch
                });
            }
            _ => {}
        }
    }
    Ok(model)
}

/// Whether a step of the runtime may be missing from a trace of the model.
pub(super) fn is_silent(step: &Step) -> bool {
    match &step.action {
        Action::Resume | Action::Spin => true,
        // A contender that keeps its OS thread looked at a monitor, and found it taken.
        Action::Retry => {
            step.outcome == Some(Outcome::Queued) && step.effect != Some(CarrierEffect::Unmounted)
        }
        // The end of a platform thread that nobody joins.
        Action::Enter { object } | Action::Notify { object, .. } | Action::Exit { object } => {
            *object == step.thread
        }
        _ => false,
    }
}

/// A short trace that fails on the runtime as `finding` does. The model proposes it, and it is taken
/// only if the runtime, driven through it, fails in the same way. Else it is `finding` itself.
pub(super) fn shorten(program: &Program, result: &CheckResult, finding: &Finding) -> Finding {
    let confirmed = |candidate: &Finding| super::replay(program, result, candidate).is_ok();
    let on_model = follow_on_model(program, result.profile, result.no_timeouts, &finding.trace)
        .ok()
        .map(|model| Finding {
            trace: model.trace().to_vec(),
            ..finding.clone()
        });
    let shortest = on_model
        .as_ref()
        .and_then(|it| explorer::minimise(program, result, it).ok());
    shortest
        .filter(confirmed)
        .unwrap_or_else(|| finding.clone())
}
