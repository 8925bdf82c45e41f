//! Drives the runtime through a trace from any engine, one step at a time.

use std::sync::{self, Arc};

use pinproof_models::report::InWords;
use pinproof_models::{
    Program,
    explorer::Mismatch,
    report::{
        Action, CarrierEffect, Cause, CheckResult, Engine, Finding, Limit, OnRuntime, Outcome,
        Step, Verdict, label,
    },
};
use pinproof_runtime::platform::Mutex;

use super::{checked, conform::is_silent, engine, world::Timeouts};
use crate::{
    Search,
    checker::{
        execution::{self, Ending, with},
        state::Steering,
        tasks,
    },
    search::{self, Budget, Subject},
};

/// The most silent steps of one thread in a row: a sleep's end, and a platform thread's.
const SILENT_STEPS: usize = 8;

/// The scheduling points that a replay may take for each step of its trace, and for each thread once
/// the trace has ended. Only a daemon then has more to do than to fall asleep.
const POINTS_EACH: u64 = 100;
/// Room besides, for what is no step, such as a lap of `repeat`.
const SPARE_POINTS: u64 = 20_000;

/// Why the runtime does not take a step.
#[derive(Clone)]
struct Refusal {
    mismatch: Mismatch,
    lacks_carrier: bool,
}

impl From<String> for Refusal {
    fn from(reason: String) -> Self {
        Self {
            mismatch: Mismatch::whole(reason),
            lacks_carrier: false,
        }
    }
}

/// How a replay ended.
enum Driven {
    Failed(Box<Finding>),
    /// Every step fits, and the hang is one that the runtime cannot show.
    Followed,
    Differs(Mismatch),
    CutShort(Limit),
}

/// Makes the runtime take the steps of `finding`, then lets it go on by itself, and gives the
/// failure that it comes to. That has the same verdict and cause, or it is an error.
///
/// The runtime cannot always show that a loop never ends, and does not have JDK 21's lost wake-up.
/// For such a hang it takes the steps, and `finding` is given back if they all fit.
pub fn replay(
    program: &Program,
    result: &CheckResult,
    finding: &Finding,
) -> Result<Finding, Mismatch> {
    match drive(program, result, finding) {
        Driven::Failed(reached) => Ok(checked::with_objects(program, *reached)),
        Driven::Followed => Ok(finding.clone()),
        Driven::Differs(mismatch) => Err(mismatch),
        Driven::CutShort(limit) => Err(Mismatch::whole(limit.in_words())),
    }
}

/// What the runtime makes of `finding` in a [`replay`]. None if that meets one of its limits.
pub fn confirm(program: &Program, result: &CheckResult, finding: &Finding) -> Option<OnRuntime> {
    match drive(program, result, finding) {
        Driven::Failed(_) => Some(OnRuntime::Confirmed),
        Driven::Followed => Some(OnRuntime::Followed),
        Driven::Differs(_) => Some(OnRuntime::Differs),
        Driven::CutShort(_) => None,
    }
}

fn drive(program: &Program, result: &CheckResult, finding: &Finding) -> Driven {
    if let Some(limit) = engine::too_many_threads(program, Engine::Shuttle) {
        return Driven::CutShort(limit);
    }
    let only_steps = matches!(finding.verdict, Verdict::Livelock | Verdict::Stall)
        || finding.cause == Some(Cause::WakeUpLost);
    let followed = Arc::new(sync::Mutex::new(Err(Refusal::from(
        "the runtime failed before the first step".to_owned(),
    ))));
    let (shared, trace, verdict) = (
        Arc::new(program.clone()),
        finding.trace.clone(),
        followed.clone(),
    );
    let (policy, no_timeouts) = (result.profile.policy(), result.no_timeouts);
    let aftermath = POINTS_EACH * (program.threads.len() + program.pool().parallelism()) as u64;
    let subject = Arc::new(Subject {
        setup: Box::new(move |runtime| {
            with(|it| it.steering = Some(Steering::default()));
            checked::set_up(&shared, policy, Timeouts::unless(no_timeouts), runtime);
        }),
        steer: Some(Box::new(move || {
            let fits = follow(&trace);
            if only_steps || fits.is_err() {
                execution::halt(Ending::Limit(Limit::Interrupted));
            }
            with(|it| it.leave_steps(aftermath));
            verdict.with(|verdict| *verdict = fits);
        })),
    });
    let check = engine::configure(program, result.profile)
        .max_steps(SPARE_POINTS + aftermath + POINTS_EACH * finding.trace.len() as u64);
    let mut seen = search::run(&check, Search::ONCE, &subject, Budget::default());
    let limit = (seen.stopped_by.or(seen.limit))
        .filter(|it| matches!(it, Limit::Steps { .. } | Limit::Threads { .. }));
    if let Err(Refusal {
        mismatch,
        lacks_carrier,
    }) = followed.with(|fits| fits.clone())
    {
        let limit =
            limit.or_else(|| lack_of_spares(program, finding, &mismatch).filter(|_| lacks_carrier));
        return limit.map_or(Driven::Differs(mismatch), Driven::CutShort);
    }
    match seen.findings.pop() {
        Some(it) if (it.verdict, it.cause) == (finding.verdict, finding.cause) => {
            Driven::Failed(it.into())
        }
        _ if !finding.shows_on_runtime() => Driven::Followed,
        other => {
            let got = other.map_or("no failure".into(), |it| label(it.verdict, it.cause));
            let saved = label(finding.verdict, finding.cause);
            Driven::Differs(Mismatch::whole(format!(
                "every step fits, but they lead to {got}, not to {saved}"
            )))
        }
    }
}

/// Beside its blocked carriers the runtime keeps one, and the JDK half of its parallelism. From four
/// carriers up that is more, so a trace can mount on a left-over spare that the runtime never had.
fn lack_of_spares(program: &Program, finding: &Finding, mismatch: &Mismatch) -> Option<Limit> {
    let step = &finding.trace[mismatch.step?];
    let Action::Mount { carrier } = step.action else {
        return None;
    };
    let keeps_fewer = program.pool().parallelism() / 2 > 1;
    (keeps_fewer && step.optional).then(|| {
        let (needs, max) = (carrier.saturating_add(1), carrier);
        Limit::Threads { needs, max }
    })
}

fn follow(trace: &[Step]) -> Result<(), Refusal> {
    tasks::await_stillness();
    trace.iter().enumerate().try_for_each(|(position, step)| {
        take(step).map_err(|mut refusal| {
            refusal.mismatch.step = Some(position);
            refusal
        })
    })
}

/// Works on the steering, unless the execution is over.
fn steer<R>(access: impl FnOnce(&mut Steering) -> R) -> Result<R, String> {
    with(|it| it.steered().map(|(steering, _)| access(steering)))
        .ok_or_else(|| "the schedule has ended".into())
}

fn take(step: &Step) -> Result<(), Refusal> {
    let name = step.thread.escape_debug();
    let thread = with(|it| it.log.thread_named(&step.thread))
        .ok_or(format!("the scenario has no thread `{name}`"))?;
    match step.action {
        Action::LoseFavour | Action::Spin => return Ok(()),
        Action::Mount { carrier } => {
            mount(thread, carrier).map_err(|mut refusal| {
                refusal.mismatch.reason.insert_str(0, &format!("`{name}` "));
                refusal
            })?;
            if step.effect == Some(CarrierEffect::Unmounted) {
                grant(thread)?;
            }
            return Ok(());
        }
        _ => {}
    }
    let first = |threads: &[pinproof_core::Name]| with(|it| it.log.thread_named(threads.first()?));
    let (successor, notified) = (first(&step.woke), first(&step.notified));
    steer(|it| (it.successor, it.notified) = (successor, notified))?;
    let choice = match step.action {
        Action::Init { .. } => step.effect == Some(CarrierEffect::Unmounted),
        _ => step.outcome == Some(Outcome::Succeeded),
    };
    steer(|it| it.maybe = choice)?;
    for _ in 0..SILENT_STEPS {
        if step.action == Action::Timeout || !steer(|it| it.gated.contains_key(&thread))? {
            ring(thread)?;
        }
        let from = with(|it| it.log.len());
        if !grant(thread)? {
            return Err(format!("`{name}` can take no step on the runtime").into());
        }
        let taken = with(|it| it.log.steps(from, &it.log.names()));
        match taken.iter().find(|it| agrees(step, it) || !is_silent(it)) {
            Some(taken) if agrees(step, taken) => return go_on_after_yield(thread, step, taken),
            Some(other) => {
                return Err(
                    format!("it is {}, and the runtime has {}", told(step), told(other)).into(),
                );
            }
            None => {}
        }
    }
    Err(format!("`{name}` does not come to {} on the runtime", told(step)).into())
}

fn agrees(wanted: &Step, taken: &Step) -> bool {
    let outcomes = wanted.outcome.zip(taken.outcome);
    wanted.action == taken.action && outcomes.is_none_or(|(wanted, taken)| wanted == taken)
}

fn told(step: &Step) -> String {
    let outcome = step
        .outcome
        .map(|it| format!(" ({it:?})"))
        .unwrap_or_default();
    format!("{:?}{outcome}", step.action)
}

/// The model's yield may just go on. The runtime's always unmounts, so it is mounted again at once.
fn go_on_after_yield(thread: u64, wanted: &Step, taken: &Step) -> Result<(), Refusal> {
    let unmounts = |step: &Step| step.effect == Some(CarrierEffect::Unmounted);
    if wanted.action != Action::Yield || unmounts(wanted) || !unmounts(taken) {
        return Ok(());
    }
    let task = with(|it| it.log.known(thread).task);
    let own = steer(|it| {
        it.idle
            .iter()
            .find(|(_, it)| Some(**it) == task)
            .map(|(&index, _)| index)
    })?;
    mount(thread, own.unwrap_or_default())
}

/// Lets a thread take one step, and returns whether it was waiting to.
fn grant(thread: u64) -> Result<bool, String> {
    let logged = with(|it| it.log.len());
    let Some(task) = steer(|it| it.gated.remove(&thread))? else {
        return Ok(false);
    };
    steer(|it| it.grant = Some((thread, logged)))?;
    tasks::wake(task);
    tasks::await_stillness();
    let _ = steer(|it| it.grant = None);
    Ok(true)
}

fn ring(thread: u64) -> Result<(), String> {
    if let Some(alarm) = steer(|it| it.alarms.remove(&thread))? {
        drop(alarm.ring());
        tasks::await_stillness();
    }
    Ok(())
}

/// Mounts a thread on that carrier, or on another if spares are numbered differently.
fn mount(thread: u64, carrier: usize) -> Result<(), Refusal> {
    if !steer(|it| it.queued.contains(&thread))? {
        ring(thread)?;
    }
    if !steer(|it| it.queued.remove(&thread))? {
        return Err("is not runnable on the runtime".to_owned().into());
    }
    let idle = steer(|it| {
        it.idle
            .remove_entry(&carrier)
            .or_else(|| it.idle.pop_first())
    })?;
    let (carrier, task) = idle.ok_or_else(|| Refusal {
        mismatch: Mismatch::whole("has no free carrier on the runtime"),
        lacks_carrier: true,
    })?;
    steer(|it| it.mount = Some((carrier, thread)))?;
    tasks::wake(task);
    tasks::await_stillness();
    Ok(())
}
