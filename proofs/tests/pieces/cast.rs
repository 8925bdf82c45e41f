//! The threads of a program, the objects that they share, and a record of what they did.

use std::{
    sync::{self, Arc},
    time::Duration,
};

use pinproof_proofs::{Builder, Runtime, Thread, witness};
use pinproof_runtime::{continuation::Pages, platform::Mutex};

/// A timeout that can expire at any moment, and one that never does.
pub const SOON: Duration = Duration::from_millis(1);
pub const NEVER: Duration = Duration::MAX;

/// Where a thread sleeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Virtual,
    Pinned,
    Platform,
}

impl Kind {
    pub const ALL: [Self; 3] = [Self::Virtual, Self::Pinned, Self::Platform];
}

/// What cuts a wait short.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cancellation {
    /// One that expires as it is set, after which its thread is delayed for any length of time.
    Timeout,
    /// One that a timer thread brings, perhaps once its thread is asleep.
    Alarm,
    Interrupt,
}

impl Cancellation {
    pub const ALL: [Self; 3] = [Self::Timeout, Self::Alarm, Self::Interrupt];

    /// The timer thread takes the place of the second carrier.
    pub fn carriers(self) -> usize {
        if self == Self::Alarm { 1 } else { 2 }
    }

    /// Call it while setting up.
    pub fn prepare(self) {
        if self == Self::Alarm {
            pinproof_proofs::timer_thread();
        }
    }

    pub fn timeout(self) -> Duration {
        match self {
            Self::Timeout | Self::Alarm => SOON,
            Self::Interrupt => NEVER,
        }
    }

    pub fn strike(self, waiter: &Thread) {
        if self == Self::Interrupt {
            waiter.interrupt();
        }
    }
}

/// Whether a virtual thread is asleep and unmounted at this instant.
pub fn is_asleep(thread: &Thread) -> bool {
    thread.freeze(Pages::Keep)
}

/// A wake-up that is left over from one wait would end the next, so this makes one that none should.
pub fn assert_no_wake_up_is_left() {
    let _ = Thread::check_interrupt();
    let waited = Thread::await_socket(Some(SOON), drop);
    assert_ne!(waited, Ok(true), "a wake-up was left over");
}

type Script<T> = Box<dyn FnOnce(&T, &Cast<T>) + Send>;

/// Each thread's script is lent the objects, and the cast itself.
pub struct Cast<T>(Arc<Shared<T>>);

struct Shared<T> {
    objects: T,
    /// The checkers cannot see this lock, so it orders nothing and hides no race.
    record: sync::Mutex<Record<T>>,
}

struct Record<T> {
    marks: Vec<&'static str>,
    running: usize,
    epilogue: Option<Script<T>>,
}

impl<T: Send + Sync + 'static> Cast<T> {
    pub fn sharing(objects: T) -> Self {
        let record = Record {
            marks: Vec::new(),
            running: 0,
            epilogue: None,
        };
        Self(Arc::new(Shared {
            objects,
            record: sync::Mutex::new(record),
        }))
    }

    /// A virtual thread that starts with the program.
    pub fn add(
        &self,
        runtime: &Runtime,
        name: &str,
        script: impl FnOnce(&T, &Self) + Send + 'static,
    ) -> Thread {
        self.add_as(Kind::Virtual, runtime, name, script)
    }

    pub fn add_as(
        &self,
        kind: Kind,
        runtime: &Runtime,
        name: &str,
        script: impl FnOnce(&T, &Self) + Send + 'static,
    ) -> Thread {
        self.launch(kind, runtime.builder().name(name), Box::new(script))
    }

    /// So many virtual threads that nobody tells apart.
    pub fn add_crowd(
        &self,
        size: usize,
        runtime: &Runtime,
        name: &str,
        script: impl FnOnce(&T, &Self) + Clone + Send + 'static,
    ) {
        let member = |index| self.add(runtime, &format!("{name}[{index}]"), script.clone());
        pinproof_proofs::interchangeable(&(0..size).map(member).collect::<Vec<_>>());
    }

    /// A virtual thread that another starts.
    #[track_caller]
    pub fn spawn(&self, name: &str, script: impl FnOnce(&T, &Self) + Send + 'static) -> Thread {
        self.spawn_as(Kind::Virtual, name, script)
    }

    #[track_caller]
    pub fn spawn_as(
        &self,
        kind: Kind,
        name: &str,
        script: impl FnOnce(&T, &Self) + Send + 'static,
    ) -> Thread {
        self.launch(kind, Thread::builder().name(name), Box::new(script))
    }

    /// What the last thread does before it ends.
    pub fn finally(&self, script: impl FnOnce(&T, &Self) + Send + 'static) {
        (self.0.record).with(|record| record.epilogue = Some(Box::new(script)));
    }

    #[track_caller]
    fn launch(&self, kind: Kind, builder: Builder, script: Script<T>) -> Thread {
        self.0.record.with(|record| record.running += 1);
        let cast = Self(self.0.clone());
        let builder = match kind {
            Kind::Platform => builder.platform(),
            Kind::Virtual | Kind::Pinned => builder,
        };
        let handle = builder.spawn(move || {
            let play = |script: Script<T>| script(&cast.0.objects, &cast);
            match kind {
                Kind::Pinned => Thread::native(|| play(script)),
                Kind::Virtual | Kind::Platform => play(script),
            }
            let epilogue = cast.0.record.with(|record| {
                record.running -= 1;
                record.epilogue.take_if(|_| record.running == 0)
            });
            epilogue.into_iter().for_each(play);
        });
        handle.thread().clone()
    }

    /// Records that `event` has happened, and counts the execution as one that reached it.
    pub fn mark(&self, event: &'static str) {
        witness(event);
        self.0.record.with(|record| record.marks.push(event));
    }

    pub fn mark_if(&self, happened: bool, event: &'static str) {
        if happened {
            self.mark(event);
        }
    }

    pub fn count(&self, event: &str) -> usize {
        (self.0.record).with(|record| record.marks.iter().filter(|&&it| it == event).count())
    }

    pub fn saw(&self, event: &str) -> bool {
        self.count(event) > 0
    }
}
