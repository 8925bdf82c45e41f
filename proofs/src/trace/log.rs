//! The steps of one execution as they take effect. Most executions are never read, so this holds
//! numbers, and names are looked up only for a finding.

use std::ops::Range;

use pinproof_models::report::{self, Action, Place};
use pinproof_runtime::{
    event::{Effect, Event, Kind, Label, Op, OpEvent, Outcome, Site},
    thread::{Readiness, ThreadId},
};

use super::objects::{AtomicAccess, Object};
use crate::{
    Checker,
    checker::state::{TaskId, is_users},
};

/// A step that the runtime knows nothing of, as its author tells it.
pub struct Told {
    pub action: Action,
    pub outcome: Option<report::Outcome>,
    pub value: Option<i64>,
}

impl From<Action> for Told {
    fn from(action: Action) -> Self {
        Self {
            action,
            outcome: None,
            value: None,
        }
    }
}

pub(super) enum What {
    Mount(usize),
    Start(u64),
    End,
    Op {
        op: Op,
        object: Option<u64>,
        lock: Option<u64>,
        outcome: Option<Outcome>,
        value: Option<i64>,
    },
    Atomic(AtomicAccess),
    /// A loan of the user's cell with this number.
    Borrow(u64),
    /// A section of the user's mutex with this number.
    Section(u64),
    Told(Box<Told>),
}

pub(super) enum Spot {
    Nowhere,
    Site(Site),
    Place(Place),
}

impl Spot {
    pub fn place(&self) -> Option<Place> {
        match self {
            Self::Nowhere => None,
            Self::Site(site) => Some((*site).into()),
            Self::Place(place) => Some(place.clone()),
        }
    }
}

pub(super) struct Entry {
    pub thread: u64,
    pub spot: Spot,
    pub what: What,
    pub effect: Option<Effect>,
    pub woke: Vec<u64>,
    pub notified: Vec<u64>,
}

/// What is known of the thread or object with one id.
#[derive(Default)]
pub struct Known {
    pub label: Option<Label>,
    pub started: bool,
    pub ended: bool,
    pub daemon: bool,
    /// It is in a service loop.
    pub serves: bool,
    /// The scenario's statement that it is in.
    pub place: Option<Place>,
    /// Threads with the same value here are alike until they first run.
    pub twin_of: Option<u64>,
    /// The task that it last ran on.
    pub task: Option<TaskId>,
    /// The socket poller is part of the machinery, not of the program.
    pub(super) hidden: bool,
    /// Where its latest panic was raised, and how long the log was.
    panic: Option<(Option<Place>, usize)>,
    pub last_entry: Option<usize>,
    /// The part of its stack that nobody may use while it is unmounted.
    pub frames: Range<usize>,
    /// It has made an idle lap alone from this position, so until another moves it only repeats it.
    pub repeats_from: Option<usize>,
    /// It goes round an idle loop for ever.
    pub circles: bool,
    /// It is in an endless loop of Rust, and nothing that the loop reads has changed.
    pub spins: bool,
    /// What it has just been refused. That is a step only if it fails the execution.
    misuse: Option<(Site, What)>,
}

#[derive(Default)]
pub struct Log {
    /// It was ended while each thread that was left kept going round, or was idle.
    pub is_concluded: bool,
    pub(super) entries: Vec<Entry>,
    /// By id, from 1.
    pub(super) known: Vec<Known>,
    /// The thread that each task is running.
    running: Vec<Option<u64>>,
    /// The thread whose step is at fault.
    pub culprit: Option<u64>,
    witnessed: Vec<&'static str>,
    /// Users' atomics, mutexes and cells, by number from 1.
    pub(super) objects: Vec<Object>,
    /// Where each checked node lies.
    pub nodes: Vec<Range<usize>>,
}

impl Log {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn next_id(&mut self) -> u64 {
        self.known.push(Known::default());
        self.known.len() as u64
    }

    pub fn new_object(&mut self, made_at: Site) -> u64 {
        self.objects.push(Object::new(made_at));
        self.objects.len() as u64
    }

    pub fn object(&mut self, number: u64) -> &mut Object {
        &mut self.objects[number as usize - 1]
    }

    /// Where the thread on `task` was last seen.
    pub fn last_place(&self, task: TaskId) -> Option<Place> {
        let own = |it: &&Entry| {
            self.thread_on(task)
                .is_none_or(|thread| thread == it.thread)
        };
        self.entries
            .iter()
            .rev()
            .filter(own)
            .find_map(|it| it.spot.place())
    }

    /// How many threads have started.
    pub fn threads(&self) -> u32 {
        self.known.iter().map(|it| u32::from(it.started)).sum()
    }

    /// Sets [`Known::spins`] for the thread on `task`, and returns what it was.
    pub fn set_spinning(&mut self, task: TaskId, spins: bool) -> bool {
        let thread = self.thread_on(task);
        thread.is_some_and(|id| std::mem::replace(&mut self.known(id).spins, spins))
    }

    pub fn known(&mut self, id: u64) -> &mut Known {
        &mut self.known[id as usize - 1]
    }

    pub fn meet(&mut self, label: &Label) -> u64 {
        self.known(label.id)
            .label
            .get_or_insert_with(|| label.clone());
        label.id
    }

    pub fn thread_on(&self, task: TaskId) -> Option<u64> {
        let thread = self.running.get(task.0).copied().flatten()?;
        (!self.known[thread as usize - 1].hidden).then_some(thread)
    }

    /// The thread that has `address` in its [`frames`](Known::frames), if it is unmounted.
    pub fn unmounted_owner_of(&self, address: usize) -> Option<u64> {
        let place = (self.known.iter()).position(|it| it.frames.contains(&address))?;
        let latest = &self.entries[self.known[place].last_entry?];
        (latest.effect == Some(Effect::Unmounts)).then_some(latest.thread)
    }

    pub fn witness(&mut self, thing: &'static str) {
        if !self.witnessed.contains(&thing) {
            self.witnessed.push(thing);
        }
    }

    pub fn witnessed(&self) -> &[&'static str] {
        &self.witnessed
    }

    /// Whether every thread that must end has.
    pub fn all_ended(&self) -> bool {
        (self.known.iter()).all(|it| !it.started || it.ended || it.daemon || it.serves || it.hidden)
    }

    pub fn thread_named(&self, name: &str) -> Option<u64> {
        let mut labels = self.known.iter().filter_map(|it| it.label.as_ref());
        let is_thread = |kind| matches!(kind, Kind::VirtualThread | Kind::PlatformThread);
        let found = labels.find(|it| is_thread(it.kind) && it.name.as_deref() == Some(name));
        found.map(|label| label.id)
    }

    pub fn is_alone_since(&self, thread: u64, start: usize) -> bool {
        self.entries[start..]
            .iter()
            .rev()
            .all(|it| it.thread == thread)
    }

    pub fn only_daemons_since(&self, start: usize) -> bool {
        (self.entries[start..].iter()).all(|it| self.need_not_end(it.thread))
    }

    pub fn need_not_end(&self, thread: u64) -> bool {
        let known = &self.known[thread as usize - 1];
        known.daemon || known.serves
    }

    /// The positions of the queued threads that are worth telling apart. Those that only spin go
    /// last, and take turns.
    pub fn distinct(&mut self, queued: impl ExactSizeIterator<Item = ThreadId>) -> Vec<usize> {
        let has_choice = queued.len() > 1;
        let mut kinds = Vec::new();
        let is_new = |&(_, id): &(usize, ThreadId)| {
            let repeats_from = self.known(id.get()).repeats_from.filter(|_| has_choice);
            if repeats_from.is_some_and(|start| self.is_alone_since(id.get(), start)) {
                return false;
            }
            let thread = self.known(id.get());
            if thread.spins {
                return false;
            }
            let kind = thread.twin_of.filter(|_| thread.task.is_none());
            let seen = kind.is_some_and(|kind| kinds.contains(&kind));
            kinds.extend(kind);
            !seen
        };
        let places = queued.enumerate().filter(is_new).map(|(place, _)| place);
        let mut places: Vec<_> = places.collect();
        if places.is_empty() {
            places.push(0);
        }
        places
    }

    pub fn record(&mut self, task: TaskId, event: Event<'_>) {
        match event {
            Event::Started(label, site) => {
                let id = self.meet(label);
                let hidden =
                    !is_users(site) && label.name.as_deref() == Some(Readiness::<Checker>::POLLER);
                (self.known(id).started, self.known(id).hidden) = (true, hidden);
                if !hidden {
                    self.push(task, Some(site), What::Start(id));
                }
            }
            Event::Mounted { thread, carrier } => {
                if self.known(thread.id).task.is_some_and(|last| last != task) {
                    self.witness(crate::Outcome::MIGRATED);
                }
                self.run_on(task, thread.id);
                self.push(task, None, What::Mount(carrier));
            }
            Event::Began(thread) => self.run_on(task, thread.id),
            Event::Did(done) => self.did(task, done),
            Event::Misused(done) => {
                if let Some(thread) = self.thread_on(task) {
                    self.known(thread).misuse = Some((done.site, self.what(done)));
                }
            }
            Event::Blocks(effect) => self.amend(task, |entry| entry.effect = Some(effect)),
            Event::Woke(thread) => self.amend(task, |entry| entry.woke.push(thread.get())),
            Event::Notified(thread) => self.amend(task, |entry| entry.notified.push(thread.get())),
            Event::Ended(thread) => {
                if self.thread_on(task) == Some(thread.get()) {
                    self.push(task, None, What::End);
                }
                self.known(thread.get()).ended = true;
            }
            _ => {}
        }
    }

    pub fn tell(&mut self, task: TaskId, site: Option<Site>, told: Told) {
        self.push(task, site, What::Told(Box::new(told)));
    }

    pub fn accessed(&mut self, task: TaskId, site: Site, access: AtomicAccess) {
        self.push(task, Some(site), What::Atomic(access));
    }

    pub fn entered_section(&mut self, task: TaskId, site: Site, number: u64) {
        self.push(task, Some(site), What::Section(number));
    }

    pub fn borrowed(&mut self, task: TaskId, site: Site, number: u64) {
        self.push(task, Some(site), What::Borrow(number));
    }

    /// The thread on `task` is at fault in its latest step.
    pub fn blame(&mut self, task: TaskId) {
        self.culprit = self.thread_on(task);
        if let Some((site, what)) = self.culprit.and_then(|id| self.known(id).misuse.take()) {
            self.push(task, Some(site), what);
        }
    }

    pub fn began_to_panic(&mut self, task: TaskId, place: Option<Place>) {
        if let Some(thread) = self.thread_on(task) {
            self.known(thread).panic = Some((place, self.entries.len()));
        }
    }

    /// Nobody has caught the panic of the thread on `task`. What it did as it unwound is dropped.
    pub fn panicked(&mut self, task: TaskId) {
        self.culprit = self.thread_on(task);
        let raised = self.culprit.and_then(|id| self.known(id).panic.take());
        let (place, length) = raised.unwrap_or((None, self.entries.len()));
        self.entries.truncate(length);
        self.tell(task, None, Action::Fail.into());
        self.amend(task, |entry| {
            entry.spot = place.map_or(Spot::Nowhere, Spot::Place)
        });
    }

    fn run_on(&mut self, task: TaskId, thread: u64) {
        self.running
            .resize(self.running.len().max(task.0 + 1), None);
        self.running[task.0] = Some(thread);
        self.known(thread).task = Some(task);
    }

    fn what(&mut self, done: OpEvent<'_>) -> What {
        What::Op {
            op: done.op,
            object: done.object.map(|label| self.meet(label)),
            lock: done.lock.map(|label| self.meet(label)),
            outcome: done.outcome,
            value: done.value,
        }
    }

    fn did(&mut self, task: TaskId, done: OpEvent<'_>) {
        let waits_by_choice = matches!(
            done.op,
            Op::Wait { .. } | Op::Await { .. } | Op::Park { .. }
        );
        if done.outcome == Some(Outcome::Queued) && !waits_by_choice {
            self.witness(crate::Outcome::CONTENDED);
        }
        let what = self.what(done);
        self.push(task, Some(done.site), what);
        if let (Op::Unpark | Op::Interrupt, Some(target)) = (done.op, done.object.map(|it| it.id))
            && self.is_parked(target)
        {
            self.amend(task, |entry| entry.woke.push(target));
        }
    }

    fn is_parked(&mut self, thread: u64) -> bool {
        let last = self
            .known(thread)
            .last_entry
            .map(|last| &self.entries[last].what);
        matches!(
            last,
            Some(What::Op {
                op: Op::Park { .. },
                outcome: Some(Outcome::Queued),
                ..
            })
        )
    }

    fn push(&mut self, task: TaskId, site: Option<Site>, what: What) {
        let Some(thread) = self.thread_on(task) else {
            return;
        };
        let position = self.entries.len();
        let known = self.known(thread);
        (known.last_entry, known.misuse) = (Some(position), None);
        let spot = match (&what, &known.place, site) {
            (What::Mount(_) | What::End, ..) | (_, None, None) => Spot::Nowhere,
            (_, Some(place), _) => Spot::Place(place.clone()),
            (_, None, Some(site)) => Spot::Site(site),
        };
        self.entries.push(Entry {
            thread,
            spot,
            what,
            effect: None,
            woke: Vec::new(),
            notified: Vec::new(),
        });
    }

    /// Adds what a step brought, which the runtime tells a moment after the step itself.
    fn amend(&mut self, task: TaskId, amend: impl FnOnce(&mut Entry)) {
        if let Some(last) = self
            .thread_on(task)
            .and_then(|thread| self.known(thread).last_entry)
        {
            amend(&mut self.entries[last]);
        }
    }
}
