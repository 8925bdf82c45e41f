//! The small programs that stand for each property.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use super::{
    Evidence, Mutex as _, Property,
    guarded::{Guarded, Subject, require},
};
use crate::{
    Builder, Check, Loads, Outcome, Runtime, Thread, Verdict,
    checker::spin::{Loops, settle},
    interchangeable,
    session::{Effort, Session},
    witness,
};

/// Witnessed when a thread released the lock on another carrier than it took it on.
pub const MOVED: &str = "moved while holding";
/// Witnessed when a try went without the lock.
pub const GAVE_UP: &str = "gave up";

const A_WHILE: Duration = Duration::from_millis(1);

/// So many threads with one name, and what each does.
type Role = (usize, &'static str, fn(&Guarded));

struct Trial {
    about: &'static str,
    carriers: usize,
    cast: &'static [Role],
    effort: Effort,
}

const fn loom(loads: &'static [Loads], executions: u64) -> Effort {
    Effort {
        loads,
        executions,
        schedules: 0,
    }
}

/// What one pass of loom should take, so that a whole report takes a few seconds.
const EXECUTIONS: u64 = 3_000;

const BOTH: Effort = loom(Effort::BOTH_LOADS, EXECUTIONS);
const STALE: Effort = loom(&[Loads::MayBeStale], EXECUTIONS);
const NEWEST: Effort = loom(&[Loads::AsWrites], EXECUTIONS);
const SAMPLE: Effort = Effort {
    schedules: 400,
    ..loom(&[], 0)
};

/// Smallest first, so that a failure is shown with no more threads than it needs.
fn trials(property: Property) -> Vec<Trial> {
    let trial = |about, carriers, cast, effort| Trial {
        about,
        carriers,
        cast,
        effort,
    };
    const PAIR: &[Role] = &[(2, "worker", once)];
    const TRIO: &[Role] = &[(3, "worker", once)];
    const RETURN: &[Role] = &[(1, "regular", twice), (1, "worker", once)];
    const STRAY: &[Role] = &[(2, "worker", has_a_permit)];
    const CROWD: &[Role] = &[(4, "regular", twice)];
    match property {
        Property::Exclusion | Property::Progress => vec![
            trial("2 threads on 2 carriers", 2, PAIR, BOTH),
            trial("2 on 2, and one comes back", 2, RETURN, BOTH),
            trial("2 on 2, with stray permits", 2, STRAY, NEWEST),
            trial("3 on 3", 3, TRIO, NEWEST),
            trial("4 on 4, twice each", 4, CROWD, SAMPLE),
        ],
        Property::Visibility => vec![
            trial("2 threads on 2 carriers", 2, PAIR, BOTH),
            trial("2 on 2, and one comes back", 2, RETURN, STALE),
            trial("3 on 3", 3, TRIO, STALE),
        ],
        Property::Migration => vec![
            trial(
                "2 threads on 2 carriers yield inside",
                2,
                &[(2, "worker", yields)],
                NEWEST,
            ),
            trial("3 on 2", 2, &[(3, "worker", yields)], SAMPLE),
        ],
        Property::FewCarriers => vec![
            trial(
                "2 threads on 1 carrier yield inside",
                1,
                &[(2, "worker", yields)],
                NEWEST,
            ),
            trial("3 on 1", 1, &[(3, "worker", yields)], NEWEST),
            trial("5 on 2", 2, &[(5, "worker", yields)], SAMPLE),
        ],
        Property::BesidePinned => vec![
            trial(
                "1 pinned thread and 1 other on 2 carriers",
                2,
                &[(1, "worker", yields), (1, "pinned", pinned)],
                NEWEST,
            ),
            trial(
                "1 pinned and 3 others on 2",
                2,
                &[(3, "worker", yields), (1, "pinned", pinned)],
                SAMPLE,
            ),
        ],
        Property::Reentrant => vec![
            trial("1 thread, 3 deep", 1, &[(1, "nester", nests)], NEWEST),
            trial(
                "2 threads on 2 carriers",
                2,
                &[(2, "nester", nests)],
                NEWEST,
            ),
            trial("3 on 2", 2, &[(3, "nester", nests)], SAMPLE),
        ],
        Property::FirstCome => vec![
            trial(
                "1 waiter, and the holder comes back",
                2,
                &[(1, "holder", lets_queue::<1>)],
                NEWEST,
            ),
            trial("2 waiters", 3, &[(1, "holder", lets_queue::<2>)], NEWEST),
            trial("4 waiters", 5, &[(1, "holder", lets_queue::<4>)], SAMPLE),
        ],
        Property::TryLock => vec![
            trial(
                "a free lock, then one that stays held",
                1,
                &[(1, "holder", outlasts::<false>)],
                NEWEST,
            ),
            trial(
                "1 trier and 1 other on 2 carriers",
                2,
                &[(1, "trier", tries::<false>), (1, "worker", once)],
                BOTH,
            ),
            trial(
                "2 triers and 2 others on 4",
                4,
                &[(2, "trier", tries::<false>), (2, "worker", once)],
                SAMPLE,
            ),
        ],
        Property::Timeouts => vec![
            trial(
                "a free lock, then one that stays held",
                1,
                &[(1, "holder", outlasts::<true>)],
                NEWEST,
            ),
            trial(
                "1 trier and 1 that comes back, on 2 carriers",
                2,
                &[(1, "trier", tries::<true>), (1, "regular", twice)],
                BOTH,
            ),
            trial(
                "1 trier and 2 others on 1",
                1,
                &[(1, "trier", tries::<true>), (2, "worker", yields)],
                NEWEST,
            ),
            trial(
                "2 triers and 2 others on 4",
                4,
                &[(2, "trier", tries::<true>), (2, "worker", once)],
                SAMPLE,
            ),
        ],
        Property::AllPinned => vec![
            trial(
                "1 pinned, 1 other and 1 platform thread on 1 carrier",
                1,
                &[
                    (1, "reporter", once),
                    (1, "pinned", pinned),
                    (1, PLATFORM, once),
                ],
                BOTH,
            ),
            trial(
                "2 pinned, 1 other and 1 platform on 2",
                2,
                &[
                    (1, "reporter", once),
                    (2, "pinned", pinned),
                    (1, PLATFORM, once),
                ],
                NEWEST,
            ),
            trial(
                "4 pinned, 2 others and 1 platform on 4",
                4,
                &[
                    (2, "reporter", once),
                    (4, "pinned", pinned),
                    (1, PLATFORM, once),
                ],
                SAMPLE,
            ),
        ],
    }
}

/// The role of this name needs no carrier.
const PLATFORM: &str = "platform";

/// Runs the trials of a property, up to the first that does not pass.
pub fn gather(property: Property, subject: Subject, loops: &Arc<Loops>) -> Vec<Evidence> {
    let mut evidence = Vec::new();
    for trial in trials(property) {
        let outcome = trial.run(property, subject, loops.clone());
        let passed = outcome.verdict() == Verdict::Passed;
        evidence.push(Evidence {
            about: trial.about,
            outcome,
        });
        if !passed {
            break;
        }
    }
    evidence
}

impl Trial {
    fn run(&self, property: Property, subject: Subject, loops: Arc<Loops>) -> Outcome {
        // A lock that hangs may still exclude, and the other properties say that it hangs.
        let is_safety = matches!(property, Property::Exclusion | Property::Visibility);
        let check = Check::new(subject.policy).carriers(self.carriers);
        let cast = self.cast;
        let setup = move |runtime: &Runtime| {
            let lock = subject.make(property == Property::Visibility);
            for &(count, name, part) in cast {
                let start = |index| {
                    let mut builder = runtime.builder().name(numbered(name, index, count));
                    if name == PLATFORM {
                        builder = builder.platform();
                    }
                    start(builder, &lock, part)
                };
                interchangeable(&Vec::from_iter((0..count).map(start)));
            }
        };
        Session::new(&check.allow_hangs(is_safety), loops, setup).explore(self.effort)
    }
}

fn numbered(name: &str, index: usize, count: usize) -> String {
    match count {
        1 => name.to_owned(),
        _ => format!("{name}[{index}]"),
    }
}

#[track_caller]
fn start(builder: Builder, lock: &Guarded, part: impl FnOnce(&Guarded) + Send + 'static) -> Thread {
    let lock = lock.clone();
    builder.spawn(move || part(&lock)).thread().clone()
}

fn once(lock: &Guarded) {
    lock.pass();
}

fn twice(lock: &Guarded) {
    lock.pass();
    lock.pass();
}

/// Any code that the thread has run before may have left it one.
fn has_a_permit(lock: &Guarded) {
    Thread::current().unpark();
    lock.pass();
}

fn yields(lock: &Guarded) {
    lock.hold(|| {
        let carrier = Thread::current_carrier_id();
        Thread::yield_now();
        if Thread::current_carrier_id() != carrier {
            witness(MOVED);
        }
    });
}

fn pinned(lock: &Guarded) {
    Thread::native(|| lock.pass());
}

fn nests(lock: &Guarded) {
    lock.hold(|| {
        lock.hold(|| lock.pass());
        Thread::yield_now();
    });
}

/// Lets each waiter come to rest before it starts the next, and then asks again behind them all.
fn lets_queue<const WAITERS: usize>(lock: &Guarded) {
    let served = Arc::new(Mutex::new(0));
    let takes_turn = move |lock: &Guarded, place: usize| {
        lock.hold(|| {
            let ahead = served.with(|served| std::mem::replace(served, *served + 1));
            require(ahead == place, "has overtaken a thread that was waiting");
        });
    };
    lock.hold(|| {
        for place in 0..WAITERS {
            let takes_turn = takes_turn.clone();
            let waiter = Thread::builder().name(numbered("waiter", place, WAITERS));
            start(waiter, lock, move |lock| takes_turn(lock, place));
            settle();
        }
    });
    takes_turn(lock, WAITERS);
}

fn tries<const TIMED: bool>(lock: &Guarded) {
    if !lock.try_pass(TIMED.then_some(A_WHILE)) {
        witness(GAVE_UP);
    }
}

/// Holds the lock until a try has ended, so one that waits for it never does.
fn outlasts<const TIMED: bool>(lock: &Guarded) {
    let timeout = TIMED.then_some(A_WHILE);
    require(
        lock.try_lock(timeout),
        "was refused a lock that nobody else wants",
    );
    let trier = start(Thread::builder().name("trier"), lock, tries::<TIMED>);
    trier.join().expect("nobody interrupts");
    lock.unlock();
    require(
        lock.try_pass(timeout),
        "was refused a lock that nobody else wants",
    );
}
