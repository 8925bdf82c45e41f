//! What code under a check uses to say what should be true. Each works only inside an execution.

use std::{
    panic::Location,
    sync::{self, Arc},
};

use pinproof_models::report::{Action, Fault};
use pinproof_runtime::{event::Site, platform::Mutex};

use crate::{
    Thread,
    checker::{cell::RaceDetector, execution::with, spin, state::Move, step},
};

/// A number below `options`. loom tries each, and shuttle draws one.
pub fn choose(options: usize) -> usize {
    step::choose(options)
}

/// Adds a remark to the trace.
#[track_caller]
pub fn note(text: impl Into<String>) {
    step::tell(Some(Location::caller()), || {
        Action::Note { text: text.into() }.into()
    });
}

/// Counts this execution as one in which `thing` happened, so that a test can show that it
/// reached the case that it is about. See [`Outcome::witnessed`](crate::Outcome::witnessed).
pub fn witness(thing: &'static str) {
    with(|it| {
        if it.ending.is_none() {
            it.log.witness(thing);
        }
    });
}

/// Says that these threads run the same code on the same objects, and that nobody tells them apart.
/// It then does not matter which is mounted first, and only one order is tried.
pub fn interchangeable<'a>(threads: impl IntoIterator<Item = &'a Thread>) {
    let mut first = None;
    for thread in threads {
        let id = thread.id().get();
        with(|it| it.log.known(id).twin_of = Some(*first.get_or_insert(id)));
    }
}

/// A value in plain memory. Two accesses that nothing orders are a `data-race`.
pub struct Plain<T>(Arc<PlainInner<T>>);

struct PlainInner<T> {
    name: String,
    value: sync::Mutex<T>,
    detector: RaceDetector,
}

impl<T> Clone for Plain<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: Clone + Send> Plain<T> {
    /// A value with a name for traces. Its clones are the same value.
    #[track_caller]
    pub fn new(name: impl Into<String>, value: T) -> Self {
        Self(Arc::new(PlainInner {
            name: name.into(),
            value: sync::Mutex::new(value),
            detector: RaceDetector::new(),
        }))
    }

    /// Reads it.
    #[track_caller]
    pub fn get(&self) -> T {
        self.access(false, Location::caller());
        self.0.value.with(|value| value.clone())
    }

    /// Writes it.
    #[track_caller]
    pub fn set(&self, new: T) {
        self.access(true, Location::caller());
        drop(self.0.value.with(|value| std::mem::replace(value, new)));
    }

    fn access(&self, write: bool, site: Site) {
        spin::before(site, 0, if write { Move::Write } else { Move::Attempt });
        step::step_and_switch();
        let object = || self.0.name.clone();
        step::tell(Some(site), || {
            Action::Access {
                object: object().into(),
                write,
            }
            .into()
        });
        self.0.detector.check(write, site, object);
        if write {
            spin::changed(None);
        }
    }
}

/// A place that one thread at a time may be in. A second is `exclusion-broken`; and a
/// visit that is not ordered after the last is a `data-race`. Its clones are the same place.
#[derive(Clone)]
pub struct Room(Arc<RoomInner>);

struct RoomInner {
    name: String,
    /// Who is in, once for each time that it has entered.
    inside: sync::Mutex<Vec<(u64, Visitor)>>,
    detector: Option<RaceDetector>,
}

/// Readers may be in a room together.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Visitor {
    Reader,
    Writer,
}

impl Room {
    /// A place with a name for traces: that of the lock that should guard it.
    #[track_caller]
    pub fn new(name: impl Into<String>) -> Self {
        Self::watched_by(Some(RaceDetector::new()), name.into())
    }

    pub(crate) fn watched_by(detector: Option<RaceDetector>, name: String) -> Self {
        Self(Arc::new(RoomInner {
            name,
            inside: sync::Mutex::default(),
            detector,
        }))
    }

    /// Goes in. The thread that is in may do so again.
    #[track_caller]
    pub fn enter(&self) {
        self.enter_as(Visitor::Writer);
    }

    /// Comes out once.
    #[track_caller]
    pub fn leave(&self) {
        self.leave_as(Visitor::Writer);
    }

    #[track_caller]
    pub(crate) fn enter_as(&self, visitor: Visitor) {
        let me = Thread::current_id().get();
        let excludes =
            |&&(id, it): &&(u64, Visitor)| id != me && [it, visitor].contains(&Visitor::Writer);
        if let Some((other, _)) = self.0.inside.with(|all| all.iter().find(excludes).copied()) {
            let other = with(|it| it.log.names().of(other));
            let object = self.0.name.as_str().into();
            step::fail(Fault::TwoInside { object, other });
        }
        self.0.inside.with(|all| all.push((me, visitor)));
        self.touch(visitor);
    }

    #[track_caller]
    pub(crate) fn leave_as(&self, visitor: Visitor) {
        step::step_and_switch();
        self.touch(visitor);
        let visit = (Thread::current_id().get(), visitor);
        (self.0.inside).with(|all| {
            all.iter()
                .rposition(|it| *it == visit)
                .map(|at| all.remove(at))
        });
    }

    /// How many times over the caller is in.
    pub(crate) fn depth(&self) -> usize {
        let me = Thread::current_id().get();
        (self.0.inside).with(|all| all.iter().filter(|(id, _)| *id == me).count())
    }

    /// Runs `body` inside.
    #[track_caller]
    pub fn visit<R>(&self, body: impl FnOnce() -> R) -> R {
        self.enter();
        let result = body();
        self.leave();
        result
    }

    #[track_caller]
    fn touch(&self, visitor: Visitor) {
        if let Some(detector) = &self.0.detector {
            detector.check(visitor == Visitor::Writer, Location::caller(), || {
                format!("what {} guards", self.0.name)
            });
        }
    }
}
