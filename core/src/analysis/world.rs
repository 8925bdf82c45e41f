//! The state of every thread, carrier and object, rebuilt from the steps alone.

#![expect(missing_docs, reason = "what is not plain from its name is described")]

use indexmap::IndexMap;
use serde::Serialize;

use crate::{Action, CarrierEffect, Finding, Name, Outcome, Place, Step, ThreadKind, Verdict};

/// The state after some prefix of a trace.
#[derive(Clone, Debug)]
pub struct World<'a> {
    pub threads: IndexMap<&'a Name, ThreadState<'a>>,
    pub objects: IndexMap<&'a Name, ObjectState<'a>>,
}

#[derive(Clone, Debug, Default)]
pub struct ThreadState<'a> {
    pub platform: bool,
    pub has_run: bool,
    pub ended: bool,
    pub carrier: Option<usize>,
    pub last_carrier: Option<usize>,
    /// What its latest step did to its carrier.
    pub effect: Option<CarrierEffect>,
    pub pending: Option<Pending<'a>>,
    /// Another thread has woken it, and it has not yet tried again.
    pub woken: bool,
    pub place: Option<&'a Place>,
}

/// What a thread has begun and not finished.
#[derive(Clone, Copy, Debug)]
pub struct Pending<'a> {
    pub want: Want<'a>,
    pub object: &'a Name,
    /// How many holds it will have: more than one only on the way back from a wait.
    holds: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Want<'a> {
    Monitor,
    Lock,
    ReadLock,
    WriteLock,
    Permit,
    Latch,
    Join,
    Class,
    Notify,
    Signal { lock: &'a Name },
    Unpark,
    Sleep,
    Socket,
    File,
    Yield,
}

#[derive(Clone, Debug, Default)]
pub struct ObjectState<'a> {
    pub holders: Vec<Hold<'a>>,
    /// Those who wait to take or pass it, in order of arrival.
    pub queue: Vec<&'a Name>,
    /// Those who wait for a `notify` or a `signal`.
    pub waiters: Vec<&'a Name>,
    pub value: Option<i64>,
}

#[derive(Clone, Copy, Debug)]
pub struct Hold<'a> {
    pub thread: &'a Name,
    pub kind: Want<'a>,
    pub count: u32,
    /// The carrier that it was taken on.
    pub carrier: Option<usize>,
}

/// How a thread stands with the scheduler.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Phase {
    New,
    Running,
    /// Blocked, and keeping its carrier.
    Pinned,
    /// The same, but the scheduler may add a carrier.
    Spare,
    /// Blocked, with no carrier under it.
    Waiting,
    /// It lacks only a carrier.
    Runnable,
    Ended,
}

impl ThreadState<'_> {
    pub fn phase(&self) -> Phase {
        let can_go_on = self.woken || self.pending.is_none_or(|it| it.want.ends_by_itself());
        match self.effect {
            _ if self.ended => Phase::Ended,
            _ if !self.has_run => Phase::New,
            Some(CarrierEffect::Pinned(_)) => Phase::Pinned,
            Some(CarrierEffect::Spare) => Phase::Spare,
            Some(CarrierEffect::Unmounted) if can_go_on => Phase::Runnable,
            Some(CarrierEffect::Unmounted) => Phase::Waiting,
            None if self.platform && self.pending.is_some() => Phase::Waiting,
            None => Phase::Running,
        }
    }
}

impl Want<'_> {
    /// Whether it ends with no help from another thread.
    pub const fn ends_by_itself(self) -> bool {
        matches!(self, Self::Sleep | Self::Socket | Self::File | Self::Yield)
    }
}

impl<'a> Pending<'a> {
    /// What `action` waits for, if it has to wait.
    pub fn of(action: &'a Action) -> Option<Self> {
        let (want, object): (_, &Name) = match action {
            Action::Enter { object } => (Want::Monitor, object),
            Action::Lock { object }
            | Action::TryLock { object, .. }
            | Action::Acquired { object } => (Want::Lock, object),
            Action::ReadLock { object } => (Want::ReadLock, object),
            Action::WriteLock { object } => (Want::WriteLock, object),
            Action::Acquire { object } | Action::TryAcquire { object, .. } => {
                (Want::Permit, object)
            }
            Action::AwaitLatch { object, .. } => (Want::Latch, object),
            Action::Join { object } => (Want::Join, object),
            Action::Init { object } => (Want::Class, object),
            Action::Wait { object, .. } => (Want::Notify, object),
            Action::Await { object, lock, .. } => (Want::Signal { lock }, object),
            Action::Park { .. } => (Want::Unpark, Name::none()),
            Action::Sleep => (Want::Sleep, Name::none()),
            Action::SocketIo => (Want::Socket, Name::none()),
            Action::FileIo | Action::SystemIo => (Want::File, Name::none()),
            Action::Yield => (Want::Yield, Name::none()),
            _ => return None,
        };
        Some(Self {
            want,
            object,
            holds: 1,
        })
    }

    /// What is left of a `wait` or an `await` once it is notified or has timed out.
    pub fn after_wait(self) -> Self {
        match self.want {
            Want::Notify => Self {
                want: Want::Monitor,
                ..self
            },
            Want::Signal { lock } => Self {
                want: Want::Lock,
                object: lock,
                ..self
            },
            _ => self,
        }
    }

    pub const fn is_wait(self) -> bool {
        matches!(self.want, Want::Notify | Want::Signal { .. })
    }
}

impl<'a> World<'a> {
    /// The state before the first step.
    pub fn new(finding: &'a Finding) -> Self {
        let threads = finding.threads.iter().map(|thread| {
            let platform = thread.kind == ThreadKind::Platform;
            (
                &thread.name,
                ThreadState {
                    platform,
                    ..ThreadState::default()
                },
            )
        });
        let objects = finding.objects.iter().map(|object| {
            let value = Some(object.initial);
            (
                &object.name,
                ObjectState {
                    value,
                    ..ObjectState::default()
                },
            )
        });
        Self {
            threads: threads.collect(),
            objects: objects.collect(),
        }
    }

    /// The state after the whole trace.
    pub fn at_end(finding: &'a Finding) -> Self {
        let mut world = Self::new(finding);
        (0..finding.trace.len()).for_each(|index| world.advance(finding, index));
        world
    }

    /// Takes the step at `index`, unless it is the one that Java refuses.
    pub fn advance(&mut self, finding: &'a Finding, index: usize) {
        if finding.verdict != Verdict::Misuse || index + 1 < finding.trace.len() {
            self.apply(&finding.trace[index]);
        }
    }

    pub fn thread(&self, name: &Name) -> ThreadState<'a> {
        self.threads.get(name).cloned().unwrap_or_default()
    }

    pub fn holds_on(&self, object: &Name) -> &[Hold<'a>] {
        self.objects.get(object).map_or(&[], |it| &it.holders)
    }

    pub fn queue_of(&self, object: &Name) -> &[&'a Name] {
        self.objects.get(object).map_or(&[], |it| &it.queue)
    }

    /// The objects that `thread` holds, and how.
    pub fn held_by(&self, thread: &Name) -> impl Iterator<Item = (&'a Name, Want<'a>)> {
        self.objects.iter().filter_map(move |(&name, object)| {
            let hold = object.holders.iter().find(|hold| hold.thread == thread)?;
            Some((name, hold.kind))
        })
    }

    /// Takes one step. A step that makes no sense here changes little, and never panics.
    pub fn apply(&mut self, step: &'a Step) {
        let name = &step.thread;
        match &step.action {
            Action::LoseFavour => return,
            Action::Mount { carrier } => self.mount(name, *carrier),
            Action::Retry | Action::Timeout => self.try_again(name, step),
            _ => {
                self.stop_waiting(name);
                self.operate(name, step);
            }
        }
        let thread = self.thread_mut(name);
        thread.has_run = true;
        thread.effect = step.effect;
        thread.place = step.place.as_ref().or(thread.place);
        if thread.ended || step.effect == Some(CarrierEffect::Unmounted) {
            thread.last_carrier = thread.carrier.take();
        }
        for other in &step.notified {
            if let Some(pending) = self.stop_waiting(other) {
                self.wait(other, pending.after_wait());
            }
        }
        for other in &step.woke {
            self.thread_mut(other).woken = true;
        }
    }

    fn mount(&mut self, name: &'a Name, carrier: usize) {
        let thread = self.thread_mut(name);
        thread.carrier = Some(carrier);
        thread.pending.take_if(|it| it.want.ends_by_itself());
    }

    fn try_again(&mut self, name: &'a Name, step: &Step) {
        let Some(before) = self.thread_mut(name).pending else {
            return;
        };
        let pending = before.after_wait();
        if before.is_wait() || step.outcome != Some(Outcome::Queued) {
            self.stop_waiting(name);
        }
        self.thread_mut(name).woken = false;
        match step.outcome {
            Some(Outcome::Queued) => self.wait(name, pending),
            None | Some(Outcome::Refused) if before.is_wait() => {
                self.thread_mut(name).pending = Some(pending);
            }
            // A thread that waited for a class finds it ready, and does not hold it.
            Some(Outcome::Succeeded) if pending.want != Want::Class => self.take(name, pending),
            _ => {}
        }
        self.store(pending.object, step.value);
    }

    fn operate(&mut self, name: &'a Name, step: &'a Step) {
        match &step.action {
            Action::End => self.thread_mut(name).ended = true,
            Action::ReadUnlock { object } => self.give_up(name, object, true),
            Action::Exit { object }
            | Action::Unlock { object }
            | Action::WriteUnlock { object }
            | Action::Initialised { object }
            | Action::Released { object } => self.give_up(name, object, false),
            Action::Release { object }
            | Action::CountDown { object }
            | Action::Put { object }
            | Action::Take { object }
            | Action::Write { object }
            | Action::Add { object, .. }
            | Action::CompareAndSet { object, .. } => self.store(object, step.value),
            Action::Atomic { object, wrote, .. } => {
                let lasts = wrote.as_ref().filter(|_| step.missed.is_none());
                self.store(object, lasts.and_then(crate::Word::number));
            }
            action => {
                if let Some(pending) = Pending::of(action) {
                    self.begin(name, pending, step);
                }
            }
        }
    }

    fn begin(&mut self, name: &'a Name, mut pending: Pending<'a>, step: &Step) {
        match (pending.want, step.outcome) {
            (Want::Notify | Want::Signal { .. }, _) => {
                let holders = &mut self.object_mut(pending.after_wait().object).holders;
                let given_up = holders.extract_if(.., |hold| hold.thread == name);
                pending.holds = given_up.map(|hold| hold.count).sum();
                self.wait(name, pending);
            }
            (Want::Yield, _) if step.effect.is_none() => {}
            (want, _) if want.ends_by_itself() => self.wait(name, pending),
            (_, Some(Outcome::Queued)) => self.wait(name, pending),
            (_, Some(Outcome::Refused)) | (Want::Class, None) => {}
            (_, Some(Outcome::Succeeded) | None) => self.take(name, pending),
        }
        self.store(pending.object, step.value);
    }

    fn wait(&mut self, name: &'a Name, pending: Pending<'a>) {
        self.thread_mut(name).pending = Some(pending);
        if pending.object.is_empty() || pending.want == Want::Join {
            return;
        }
        let object = self.object_mut(pending.object);
        let line = if pending.is_wait() {
            &mut object.waiters
        } else {
            &mut object.queue
        };
        if !line.contains(&name) {
            line.push(name);
        }
    }

    fn stop_waiting(&mut self, name: &'a Name) -> Option<Pending<'a>> {
        let thread = self.thread_mut(name);
        thread.woken = false;
        let pending = thread.pending.take()?;
        if let Some(object) = self.objects.get_mut(pending.object) {
            object.queue.retain(|&other| other != name);
            object.waiters.retain(|&other| other != name);
        }
        Some(pending)
    }

    fn take(&mut self, thread: &'a Name, pending: Pending<'a>) {
        let Pending {
            want: kind,
            object,
            holds: count,
        } = pending;
        if !matches!(
            kind,
            Want::Monitor | Want::Lock | Want::ReadLock | Want::WriteLock | Want::Class
        ) {
            return;
        }
        let carrier = self.thread_mut(thread).carrier;
        let holders = &mut self.object_mut(object).holders;
        match holders
            .iter_mut()
            .find(|it| (it.thread, it.kind) == (thread, kind))
        {
            Some(hold) => hold.count += count,
            None => holders.push(Hold {
                thread,
                kind,
                count,
                carrier,
            }),
        }
    }

    fn give_up(&mut self, thread: &Name, object: &'a Name, shared: bool) {
        self.object_mut(object).holders.retain_mut(|hold| {
            if hold.thread == thread && (hold.kind == Want::ReadLock) == shared {
                hold.count = hold.count.saturating_sub(1);
            }
            hold.count > 0
        });
    }

    fn store(&mut self, object: &'a Name, value: Option<i64>) {
        if value.is_some() {
            self.object_mut(object).value = value;
        }
    }

    fn thread_mut(&mut self, name: &'a Name) -> &mut ThreadState<'a> {
        self.threads.entry(name).or_default()
    }

    fn object_mut(&mut self, name: &'a Name) -> &mut ObjectState<'a> {
        self.objects.entry(name).or_default()
    }
}
