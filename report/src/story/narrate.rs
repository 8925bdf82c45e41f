//! One sentence for each step.

use std::fmt;

use itertools::Itertools;
use pinproof_core::{
    MemoryAccess,
    analysis::{Pending, Want, World},
};

use super::phrase::{list, threads};
use crate::{Action, CarrierEffect, Fault, InWords, Outcome, PinReason, Reading, Step};

/// What is said of a step.
#[derive(Clone)]
pub struct Sentence {
    pub text: String,
    /// If the step pins its carrier, what follows the word [`PINNED`], which is for stressing.
    pub pin: Option<String>,
}

pub const PINNED: &str = "PINNED";

impl fmt::Display for Sentence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)?;
        self.pin
            .iter()
            .try_for_each(|it| write!(f, "; {PINNED}{it}"))
    }
}

/// What `step` does to the state `before` it.
pub fn step(step: &Step, before: &World) -> String {
    let mut sentence = action(step, before);
    if !step.notified.is_empty() {
        sentence += &format!(", which picks {}", threads(step.notified.iter()));
    } else if matches!(step.action, Action::Notify { .. } | Action::Signal { .. }) {
        sentence += ", but nobody is waiting";
    }
    let woke = step.woke.iter().filter(|it| !step.notified.contains(it));
    let woke = threads(woke);
    if !woke.is_empty() && !matches!(step.action, Action::Unpark { .. }) {
        sentence += &format!(", waking {woke}");
    }
    sentence
}

/// `text`, and then what `step` does to its carrier, given the state `after` it.
pub fn with_effect(mut text: String, step: &Step, after: &World) -> Sentence {
    let held = |only: Option<Want>| {
        let held = after.held_by(&step.thread);
        list(
            held.filter(|(_, kind)| only.is_none_or(|only| only == *kind))
                .map(|(name, _)| name),
        )
    };
    let with = |words: &str, objects: String| match objects.is_empty() {
        true => objects,
        false => format!(" {words} {objects}"),
    };
    let mut pin = None;
    match step.effect {
        None => {}
        Some(CarrierEffect::Unmounted) => {
            text += &format!("; unmounts{}", with("holding", held(None)))
        }
        Some(CarrierEffect::Spare) => text += "; keeps its carrier",
        Some(CarrierEffect::Pinned(reason)) => {
            pin = Some(match reason {
                PinReason::Monitor => with("in", held(Some(Want::Monitor))),
                PinReason::Initialiser => with("initialising", held(Some(Want::Class))),
                PinReason::Native => " by a native frame".into(),
                PinReason::ClassWait | PinReason::FileIo => String::new(),
                PinReason::PoolFull => ", as max_pool allows no spare".into(),
                PinReason::Unwinding => " while it unwinds".into(),
            })
        }
    }
    Sentence { text, pin }
}

/// The last step of a trace, with what is wrong with it.
pub fn failure(step: &Step, fault: &Fault, before: &World) -> String {
    let done = action(step, before);
    match fault {
        Fault::TwoInside { other, .. } => format!("{done} while {other} is inside"),
        Fault::NotOwner { object } => format!(
            "{}, but does not hold {}",
            attempt(step),
            needed(step, object)
        ),
        Fault::WrongCarrier { .. } => format!("{} from another carrier", attempt(step)),
        Fault::SecondStart { .. }
        | Fault::BadTime { .. }
        | Fault::DivisionByZero
        | Fault::IndexOutOfBounds { .. } => fault.in_words(),
        Fault::AssertionFailed => done,
        Fault::Panic { .. } if step.action == Action::Fail => "panics".into(),
        Fault::Panic { .. } => format!("{done}, then panics"),
        Fault::FrozenStack { other } => format!("{done}, on the stack of {other}"),
        Fault::UseAfterFree { object, .. } => {
            format!("{}, after {object} is freed", action(step, before))
        }
        Fault::DataRace { .. } => format!("{done}, in a data race"),
    }
}

/// A step that Java refuses.
pub fn attempt(step: &Step) -> String {
    match &step.action {
        Action::Exit { object } => format!("tries to leave {object}"),
        Action::Unlock { object }
        | Action::ReadUnlock { object }
        | Action::WriteUnlock { object }
        | Action::Released { object } => format!("tries to unlock {object}"),
        Action::Wait { object, .. } | Action::Await { object, .. } => {
            format!("tries to wait on {object}")
        }
        Action::Notify { object, .. } => format!("tries to notify {object}"),
        Action::Signal { object, .. } => format!("tries to signal {object}"),
        _ => "tries to go on".into(),
    }
}

/// What of `object` a thread has to hold to take `step`.
pub fn needed(step: &Step, object: &str) -> String {
    match step.action {
        Action::ReadUnlock { .. } => format!("the read lock of {object}"),
        Action::WriteUnlock { .. } => format!("the write lock of {object}"),
        _ => object.to_string(),
    }
}

/// What a thread waits for, to follow "waits for".
pub fn wanted(pending: Pending) -> String {
    let object = pending.object;
    match pending.want {
        Want::Monitor | Want::Lock => object.to_string(),
        Want::ReadLock => format!("the read lock of {object}"),
        Want::WriteLock => format!("the write lock of {object}"),
        Want::Permit => format!("a permit of {object}"),
        Want::Latch => format!("latch {object}"),
        Want::Join => format!("{object} to end"),
        Want::Class => format!("class {object}"),
        Want::Notify => format!("a notify on {object}"),
        Want::Signal { .. } => format!("a signal on {object}"),
        Want::Unpark => "an unpark".into(),
        Want::Sleep => "its sleep to end".into(),
        Want::Socket => "a socket".into(),
        Want::File => "a file".into(),
        Want::Yield => "its turn".into(),
    }
}

fn action(step: &Step, before: &World) -> String {
    let succeeded = step.outcome == Some(Outcome::Succeeded);
    let value = |words: &str| {
        step.value
            .map(|it| format!("{words} {it}"))
            .unwrap_or_default()
    };
    let all = |all: bool| if all { "all on " } else { "" };
    match &step.action {
        Action::Mount { carrier } => mount(step, *carrier, before),
        Action::End => "ends".into(),
        Action::Retry | Action::Timeout => try_again(step, before),
        Action::Resume => match before.thread(&step.thread).pending.map(|it| it.want) {
            Some(Want::Sleep) => "wakes from its sleep".into(),
            _ => "finishes its I/O".into(),
        },
        Action::LoseFavour => "loses its place at the front of the run queue".into(),
        Action::Exit { object } => format!("leaves {object}"),
        Action::Wait { object, timed } | Action::Await { object, timed, .. } => {
            format!(
                "waits on {object}{}",
                if *timed { " with a timeout" } else { "" }
            )
        }
        Action::Notify { object, all: every } => format!("notifies {}{object}", all(*every)),
        Action::Signal {
            object, all: every, ..
        } => format!("signals {}{object}", all(*every)),
        Action::Unlock { object } | Action::Released { object } => format!("unlocks {object}"),
        Action::ReadUnlock { object } => format!("gives up the read lock of {object}"),
        Action::WriteUnlock { object } => format!("gives up the write lock of {object}"),
        Action::Release { object } => format!("releases {object}{}", value(": permits =")),
        Action::CountDown { object } => format!("counts down {object}{}", value(" to")),
        Action::Put { object } if succeeded => format!("adds to {object}{}", value(": items =")),
        Action::Put { object } => format!("finds {object} full"),
        Action::Take { object } if succeeded => {
            format!("takes from {object}{}", value(": items ="))
        }
        Action::Take { object } => format!("finds {object} empty"),
        Action::Start { object } => format!("starts {object}"),
        Action::Sleep => "sleeps".into(),
        Action::Yield if step.effect == Some(CarrierEffect::Unmounted) => "yields".into(),
        Action::Yield => "yields, but is not switched out".into(),
        Action::SocketIo => "reads a socket".into(),
        Action::FileIo => "does file I/O".into(),
        Action::SystemIo => "does system I/O".into(),
        Action::Initialised { object } => format!("finishes initialising {object}"),
        Action::Read { reads } => match (step.outcome, reads.is_empty()) {
            (None, _) => format!("reads {}", readings(reads)),
            (Some(_), true) => format!("finds the test {succeeded}"),
            (Some(_), false) => format!("reads {}: the test is {succeeded}", readings(reads)),
        },
        Action::Write { object } => format!("writes {object}{}", value(" =")),
        Action::Add { object, amount } => {
            let verb = if *amount < 0 { "subtracts" } else { "adds" };
            format!(
                "{verb} {}{}",
                amount.unsigned_abs(),
                value(&format!(": {object} ="))
            )
        }
        Action::CompareAndSet {
            object,
            expected,
            new,
        } if succeeded => {
            format!("changes {object} from {expected} to {new}")
        }
        Action::CompareAndSet {
            object, expected, ..
        } => {
            format!("expects {object} = {expected}{}", value(", but it is"))
        }
        Action::Assert { reads } => {
            let verb = if succeeded { "passes" } else { "fails" };
            let with = if reads.is_empty() { "" } else { " with " };
            format!("{verb} the assertion{with}{}", readings(reads))
        }
        Action::Maybe => format!("takes maybe() as {succeeded}"),
        Action::Park { .. } if succeeded => "parks, but has a permit and goes on".into(),
        Action::Park { timed: true } => "parks with a timeout".into(),
        Action::Park { timed: false } => "parks".into(),
        Action::Unpark { object } => format!("unparks {object}"),
        Action::Interrupt { object } => format!("interrupts {object}"),
        Action::Atomic {
            object,
            method,
            ordering,
            read,
            wrote,
        } => {
            let values = [("reads", read), ("writes", wrote)].into_iter();
            let mut values =
                values.filter_map(|(verb, it)| Some(format!("{verb} {}", it.as_ref()?)));
            format!(
                "{object}.{method}({ordering:?}) {}{}",
                values.join(", "),
                weakness(step, wrote.is_some())
            )
        }
        Action::Fence { ordering } => format!("fence({ordering:?})"),
        Action::Access {
            object,
            write: true,
        } => format!("writes {object}"),
        Action::Access {
            object,
            write: false,
        } => format!("reads {object}"),
        Action::Spin => "spins".into(),
        Action::Call { object, method } => format!("calls {object}.{method}()"),
        Action::Acquired { object } => format!("now holds {object}"),
        Action::Note { text } => text.clone(),
        Action::Fail => "fails".into(),
        Action::Enter { .. }
        | Action::Lock { .. }
        | Action::TryLock { .. }
        | Action::ReadLock { .. }
        | Action::WriteLock { .. }
        | Action::Acquire { .. }
        | Action::TryAcquire { .. }
        | Action::AwaitLatch { .. }
        | Action::Join { .. }
        | Action::Init { .. } => Pending::of(&step.action)
            .map_or_else(String::new, |pending| first_try(step, pending, before)),
    }
}

fn mount(step: &Step, carrier: usize, before: &World) -> String {
    let thread = before.thread(&step.thread);
    let verb = match (thread.has_run, thread.pending.map(|it| it.want)) {
        (false, _) => "starts",
        (true, Some(Want::Sleep)) => "wakes from its sleep",
        (true, Some(Want::Socket)) => "gets its data",
        (true, _) => "resumes",
    };
    let spare = if step.optional {
        ", which it is not promised"
    } else {
        ""
    };
    format!("{verb} on carrier {carrier}{spare}")
}

fn first_try(step: &Step, pending: Pending, before: &World) -> String {
    let (object, wanted) = (pending.object, wanted(pending));
    let holders = before.holds_on(object);
    let first_in_line = before.queue_of(object).first();
    match (step.outcome, pending.want, first_in_line) {
        (None, Want::Class, _) => format!("uses class {object}"),
        (Some(Outcome::Refused), Want::Join, _) => format!("finds {object} still alive"),
        (Some(Outcome::Refused), ..) => format!("tries for {wanted}, and fails"),
        (Some(Outcome::Queued), Want::Lock | Want::ReadLock, Some(first))
            if holders.iter().all(|hold| hold.kind == Want::ReadLock) =>
        {
            format!("waits for {wanted} behind {first}")
        }
        (Some(Outcome::Queued), ..) => format!("waits for {wanted}"),
        _ if holders
            .iter()
            .any(|it| *it.thread == step.thread && it.kind == pending.want) =>
        {
            format!("{} again", success(step, pending))
        }
        (_, Want::Monitor | Want::Lock | Want::WriteLock | Want::Permit, Some(first))
            if holders.is_empty() =>
        {
            format!("{} ahead of {first}", success(step, pending))
        }
        _ => success(step, pending),
    }
}

fn try_again(step: &Step, before: &World) -> String {
    let timeout = step.action == Action::Timeout;
    let Some(waited) = before.thread(&step.thread).pending else {
        return if timeout { "times out" } else { "goes on" }.into();
    };
    let pending = waited.after_wait();
    let wanted = wanted(pending);
    match (timeout, step.outcome) {
        (true, Some(Outcome::Succeeded)) if pending.want != Want::Unpark => {
            format!("times out, and {}", success(step, pending))
        }
        (true, Some(Outcome::Queued)) => format!("times out, and waits for {wanted}"),
        (true, _) => format!("times out waiting for {}", self::wanted(waited)),
        (false, Some(Outcome::Queued)) => format!("tries again, and still waits for {wanted}"),
        (false, Some(Outcome::Refused)) => format!("gives up waiting for {wanted}"),
        (false, _) if pending.want == Want::Class => format!("finds {wanted} ready"),
        (false, _) => success(step, pending),
    }
}

fn success(step: &Step, pending: Pending) -> String {
    let object = pending.object;
    match (pending.want, step.value) {
        (Want::Monitor, _) => format!("enters {object}"),
        (Want::Lock, _) => format!("locks {object}"),
        (Want::Permit, Some(left)) => format!("acquires {object}: permits = {left}"),
        (Want::Latch, _) => format!("passes latch {object}"),
        (Want::Join, _) => format!("joins {object}"),
        (Want::Class, _) => format!("begins initialising {object}"),
        (Want::ReadLock | Want::WriteLock | Want::Permit, _) => {
            format!("takes {}", wanted(pending))
        }
        _ => "goes on".into(),
    }
}

/// How an access to an atomic differs from one that simply follows the last.
fn weakness(step: &Step, writes: bool) -> String {
    let missed = step.missed.as_ref().map(|it| {
        let what = if writes {
            ", OVERWRITTEN by"
        } else {
            ", STALE: it misses"
        };
        format!(
            "{what} {}",
            access(&it.by, &format!("write of {}", it.value))
        )
    });
    let fails = (step.outcome == Some(Outcome::Refused)).then_some(", and fails spuriously");
    fails.unwrap_or_default().to_owned() + &missed.unwrap_or_default()
}

/// Such as "main's write at lock.rs:12", where `verb` is the word for a write.
pub fn access(access: &MemoryAccess, verb: &str) -> String {
    let who = access.thread.as_deref().unwrap_or("the runtime");
    let what = if access.write { verb } else { "read" };
    match &access.place {
        Some(place) => format!("{who}'s {what} at {place}"),
        None => format!("{who}'s {what}"),
    }
}

pub fn readings(reads: &[Reading]) -> String {
    list(
        reads
            .iter()
            .map(|it| format!("{} = {}", it.object, it.value)),
    )
}
