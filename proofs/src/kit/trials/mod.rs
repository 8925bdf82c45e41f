//! The trials of each property. They come smallest first, so that a failure is shown with no more
//! threads than it needs.

mod basic;
mod condition;
mod fairness;
mod giving_up;
mod monitor;
mod nesting;
mod scheduling;
mod semaphore;
mod shared;

use std::{sync::LazyLock, time::Duration};

use super::{
    Property,
    property::Kind,
    subject::Subject,
    trial::{Guarded, Trial, numbered, settle},
};
use crate::{Thread, checker::clock, choose, witness};

/// These three have the same trials, and differ in which failures count.
pub const BASIC: [Property; 3] = [
    Property::Exclusion,
    Property::Visibility,
    Property::Progress,
];

const MOVED: &str = "moved";
const GAVE_UP: &str = "gave up";
/// The hard cases whose counts a report shows: a holder moved to another carrier, or a try gave up.
pub const WITNESSED: [&str; 2] = [MOVED, GAVE_UP];

/// A timeout that the checkers let run out at any moment.
const A_WHILE: Duration = Duration::from_millis(1);

pub fn of(property: Property, subject: Subject) -> Vec<Trial> {
    static SHARED_BY_BASIC: LazyLock<Vec<Trial>> = LazyLock::new(basic::trials);
    let mut trials = match property {
        Property::Exclusion | Property::Visibility | Property::Progress => SHARED_BY_BASIC.clone(),
        Property::Migration => scheduling::migration(),
        Property::FewCarriers => scheduling::few_carriers(),
        Property::BesidePinned => scheduling::beside_pinned(),
        Property::FrozenStacks => scheduling::frozen_stacks(),
        Property::AllPinned => scheduling::all_pinned(),
        Property::SeveralLocks => nesting::several_locks(),
        Property::Reentrant => nesting::reentrant(subject),
        Property::FirstCome => fairness::first_come(),
        Property::BoundedBypass => fairness::bounded_bypass(subject.max_bypass),
        Property::Interrupts => giving_up::interrupts(),
        Property::TryLock => giving_up::try_lock(),
        Property::Timeouts => giving_up::timeouts(),
        Property::Interruptible => giving_up::interruptible(),
        Property::MonitorExcludes => monitor::excludes(),
        Property::KnowsOwner => monitor::knows_owner(),
        Property::FreesCarriers => monitor::frees_carriers(),
        Property::ReadWrite => shared::read_write(),
        Property::ReadersShare => shared::readers_share(),
        Property::WritersFirst => shared::writers_first(),
        Property::Downgrade => shared::downgrade(),
        Property::Notify => condition::notify(subject),
        Property::TimedWait => condition::timed_wait(subject),
        Property::Permits => semaphore::permits(),
    };
    trials.extend(match (property, subject.kind) {
        (Property::TryLock, Kind::Shared) => shared::try_lock(),
        (Property::TryLock, Kind::Semaphore) => semaphore::try_lock(),
        (Property::Timeouts, Kind::Shared) => shared::timeouts(),
        (Property::Timeouts, Kind::Semaphore) => semaphore::timeouts(),
        _ => Vec::new(),
    });
    trials
}

fn twice(lock: &Guarded) {
    lock.pass();
    lock.pass();
}

/// Gives up its carrier inside the lock.
fn yields(lock: &Guarded) {
    lock.hold(|| notice_move(Thread::yield_now));
}

fn notice_move(unmount: fn()) {
    let carrier = Thread::current_carrier_id();
    unmount();
    if Thread::current_carrier_id() != carrier {
        witness(MOVED);
    }
}

fn sleep() {
    Thread::sleep(A_WHILE).expect("nobody interrupts a thread that sleeps");
}

/// Starts `count` threads, and lets each come to rest before the next. That reaches a long queue
/// with none of the preemptions that a search has so few of.
fn queue_up(
    lock: &Guarded,
    count: usize,
    name: &str,
    body: impl Fn(&Guarded) + Clone + Send + 'static,
) -> Vec<Thread> {
    let start = |index| {
        let thread = lock.spawn(&numbered(name, index, count), body.clone());
        settle();
        thread
    };
    (0..count).map(start).collect()
}

/// Takes the lock, and overtakes some waiters once or twice while time passes. That is when a design
/// changes its ways, if it has others for a thread that starves. Returns with the lock held.
fn starve_waiters(lock: &Guarded) -> Vec<Thread> {
    lock.lock();
    let waiters = queue_up(lock, 1 + choose(2), "waiter", Guarded::pass);
    (0..=choose(2)).for_each(|_| overtake(lock));
    waiters
}

/// Lets time pass, releases the lock and asks again, and then lets a waiter find it taken.
fn overtake(lock: &Guarded) {
    sleep();
    lock.unlock();
    lock.lock();
    settle();
}

/// A timeout that does not run out in this execution, so that a wait for it has to be woken.
fn ample_time() -> Option<Duration> {
    Some(clock::out_of_reach())
}
