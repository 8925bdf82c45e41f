//! A design under test, with a room behind it that notices a thread that should not be there.

use std::{
    mem,
    sync::{
        Arc, Mutex,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
    time::Duration,
};

use pinproof_core::{Action, Name, Outcome, Place};

use super::{
    Atomic as _, Mutex as _, Platform,
    property::Kind,
    subject::{Call, Instance, Subject},
};
use crate::{
    Atomic, Builder, Checker, Fault, Room, Thread,
    checker::{cell::RaceDetector, execution::with, spin, stacks, step},
    fail, note,
    probes::Visitor,
    trace::Told,
};

/// What one run of a trial looks for, besides two threads inside, panics and hangs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Watch {
    pub races: bool,
    pub stacks: bool,
}

impl Watch {
    pub const ALL: Self = Self {
        races: true,
        stacks: true,
    };
}

/// The design, as the threads of a [`Trial`](super::trial::Trial) use it. Each method calls the
/// design's own, and fails the execution if that lets in a thread that it should have kept out.
/// Its clones are the same lock.
#[derive(Clone)]
pub struct Guarded(Arc<Inner>);

/// Keeps each lock until the execution is over. The checkers do not see how an `Arc` orders its
/// drop, so an earlier one would seem to race with the other threads.
type Made = Arc<Mutex<Vec<Instance>>>;

struct Inner {
    subject: Subject,
    watch: Watch,
    name: String,
    design: Instance,
    made: Made,
    room: Room,
    /// loom switches threads only at a step that it sees, so a holder takes one. That is needless
    /// while races are watched: two threads that could be inside together race for the room.
    preemption_point: Option<Atomic>,
    // The checkers do not see these two, so they order nothing that the design does not.
    permits: AtomicU32,
    count: AtomicU32,
}

impl Guarded {
    /// Only the driver calls this, as it sets an execution up.
    pub(super) fn new(subject: Subject, watch: Watch, name: &str, permits: u32) -> Self {
        let made = Made::default();
        Checker::keep_until_exit(Box::new(made.clone()));
        Self::among(made, subject, watch, name, permits)
    }

    fn among(made: Made, subject: Subject, watch: Watch, name: &str, permits: u32) -> Self {
        let design = (subject.make)(permits);
        made.with(|made| made.push(design.clone()));
        let needs_point = !watch.races || permits > 1;
        Self(Arc::new(Inner {
            subject,
            watch,
            name: name.to_owned(),
            design,
            made,
            room: Room::watched_by(watch.races.then(RaceDetector::new), name.to_owned()),
            preemption_point: needs_point.then(|| Atomic::unseen(0)),
            permits: AtomicU32::new(permits),
            count: AtomicU32::new(0),
        }))
    }

    /// A new lock of the same design, with this name in traces.
    pub fn another(&self, name: &str) -> Self {
        Self::among(self.0.made.clone(), self.0.subject, self.0.watch, name, 1)
    }

    /// Starts a thread that is virtual if the caller is.
    #[track_caller]
    pub fn spawn(&self, name: &str, body: impl FnOnce(&Self) + Send + 'static) -> Thread {
        let builder = Thread::builder().name(name);
        match Thread::current().is_virtual() {
            true => self.start(builder, body),
            false => self.start(builder.platform(), body),
        }
    }

    #[track_caller]
    pub(super) fn start(
        &self,
        builder: Builder,
        body: impl FnOnce(&Self) + Send + 'static,
    ) -> Thread {
        let lock = self.clone();
        builder.spawn(move || body(&lock)).thread().clone()
    }

    /// A number that the lock guards, for the trial's own use. It starts at 0.
    pub fn count(&self) -> u32 {
        self.0.count.load(Relaxed)
    }

    /// Adds to [`count`](Self::count).
    pub fn add(&self, amount: i32) {
        self.0.count.fetch_add(amount.cast_unsigned(), Relaxed);
    }

    fn tell(&self, told: impl FnOnce(Name) -> Told) {
        step::tell(None, || told(self.0.name.as_str().into()));
    }

    /// Makes a call that the trace shows by its name.
    fn call(&self, call: Call) -> bool {
        let method = || call.method(self.0.subject.kind).to_owned();
        self.tell(|object| {
            let method = method();
            Action::Call { object, method }.into()
        });
        let succeeded = self.call_quietly(call);
        if !succeeded {
            self.tell(|_| {
                let text = format!("gives up in {}()", method());
                Action::Note { text }.into()
            });
        }
        succeeded
    }

    fn call_quietly(&self, call: Call) -> bool {
        // A trial that calls the design again and again is not a loop that waits.
        spin::progress();
        // Under a scenario, the design's steps show its own lines and not the statement's.
        let statement = swap_place(None);
        let succeeded = match self.0.watch.stacks {
            true => stacks::watch(|| (self.0.design)(call)),
            false => (self.0.design)(call),
        };
        swap_place(statement);
        succeeded
    }

    fn let_others_run(&self) {
        if let Some(point) = &self.0.preemption_point {
            point.fetch_add(1, Relaxed);
        }
    }
}

/// The methods of [`Lock`](super::Lock).
impl Guarded {
    /// Takes it.
    pub fn lock(&self) {
        self.take(Call::Lock);
    }

    /// Tries to take it, for at most `timeout` if there is one.
    pub fn try_lock(&self, timeout: Option<Duration>) -> bool {
        self.take(timeout.map_or(Call::TryLock, Call::TryLockFor))
    }

    /// Takes it, unless an interrupt comes first.
    pub fn lock_interruptibly(&self) -> bool {
        self.take(Call::LockInterruptibly)
    }

    /// Releases it.
    pub fn unlock(&self) {
        self.leave();
        self.call_quietly(Call::Unlock);
    }

    /// Holds it while `inside` runs.
    pub fn hold(&self, inside: impl FnOnce()) {
        self.lock();
        inside();
        self.unlock();
    }

    /// Takes it and releases it.
    pub fn pass(&self) {
        self.hold(|| ());
    }

    /// How many times over the caller holds it.
    pub(super) fn holds(&self) -> usize {
        self.0.room.depth()
    }

    fn take(&self, call: Call) -> bool {
        let taken = self.call(call);
        if taken {
            self.enter();
        }
        taken
    }

    fn enter(&self) {
        self.tell(|object| Action::Acquired { object }.into());
        self.0.room.enter();
    }

    fn leave(&self) {
        self.let_others_run();
        self.0.room.leave();
        self.tell(|object| Action::Released { object }.into());
    }
}

/// The methods of [`SharedLock`](super::SharedLock).
impl Guarded {
    /// Takes it as a reader.
    pub fn lock_shared(&self) {
        self.call(Call::LockShared);
        self.enter_shared();
    }

    /// Tries to take it as a reader.
    pub fn try_lock_shared(&self) -> bool {
        let taken = self.call(Call::TryLockShared);
        if taken {
            self.enter_shared();
        }
        taken
    }

    /// Releases it as a reader.
    pub fn unlock_shared(&self) {
        self.let_others_run();
        self.0.room.leave_as(Visitor::Reader);
        self.tell(|object| Action::ReadUnlock { object }.into());
        self.call_quietly(Call::UnlockShared);
    }

    /// Makes the writer a reader.
    pub fn downgrade(&self) {
        self.leave();
        self.enter_shared();
        self.call(Call::Downgrade);
    }

    /// Holds it as a reader while `inside` runs.
    pub fn hold_shared(&self, inside: impl FnOnce()) {
        self.lock_shared();
        inside();
        self.unlock_shared();
    }

    fn enter_shared(&self) {
        self.tell(|object| Told {
            outcome: Some(Outcome::Succeeded),
            ..Action::ReadLock { object }.into()
        });
        self.0.room.enter_as(Visitor::Reader);
    }
}

/// The methods of [`ConditionLock`](super::ConditionLock).
impl Guarded {
    /// Waits for a notify, for at most `timeout` if there is one. Gives false if that ran out.
    pub fn wait(&self, timeout: Option<Duration>) -> bool {
        let holds = 0..self.holds();
        holds.clone().for_each(|_| self.leave());
        let notified = self.call(timeout.map_or(Call::Wait, Call::WaitFor));
        holds.for_each(|_| self.enter());
        notified
    }

    /// Wakes a waiter.
    pub fn notify_one(&self) {
        self.call(Call::NotifyOne);
    }

    /// Wakes every waiter.
    pub fn notify_all(&self) {
        self.call(Call::NotifyAll);
    }
}

/// The methods of [`CountingSemaphore`](super::CountingSemaphore), for any number of permits.
impl Guarded {
    /// Takes a permit, waiting for at most `timeout` if there is one.
    pub fn acquire(&self, timeout: Option<Duration>) -> bool {
        self.take_permit(timeout.map_or(Call::Lock, Call::TryLockFor))
    }

    /// Takes a permit, unless that would mean waiting.
    pub fn try_acquire(&self) -> bool {
        self.take_permit(Call::TryLock)
    }

    fn take_permit(&self, call: Call) -> bool {
        assert!(
            self.0.subject.kind == Kind::Semaphore,
            "this trial is for a semaphore: check it with `Suite::semaphore`"
        );
        let taken = self.call(call);
        if taken {
            let before = self.0.permits.fetch_sub(1, Relaxed);
            require(before > 0, "has taken a permit, but there was none");
            note("has a permit");
        }
        taken
    }

    /// Adds a permit.
    pub fn release(&self) {
        self.let_others_run();
        self.0.permits.fetch_add(1, Relaxed);
        self.call(Call::Unlock);
    }
}

fn swap_place(place: Option<Place>) -> Option<Place> {
    with(|it| {
        let thread = it.log.thread_on(it.current)?;
        mem::replace(&mut it.log.known(thread).place, place)
    })
}

/// Fails the execution unless a promise was `kept`. `broken` says what the calling thread found.
#[track_caller]
pub fn require(kept: bool, broken: &str) {
    if !kept {
        note(broken);
        fail(Fault::AssertionFailed);
    }
}
