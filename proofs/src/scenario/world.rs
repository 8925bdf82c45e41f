//! A program's objects and threads, made on the runtime.

use std::{
    num::NonZero,
    sync::{Arc, atomic::AtomicUsize},
};

use pinproof_models::{Program, program::Table};
use pinproof_runtime::{
    Misuse, Platform,
    platform::Mutex,
    runtime::Runtime,
    sync::{
        BlockingQueue, ClassInit, Condition, Fairness, Latch, Monitor, ReadWriteLock,
        ReentrantLock, Semaphore,
    },
    thread::Thread,
};

use super::{interpreter::Interpreter, stage::Stage};

/// Each list is in the order of the program's table of that kind.
pub struct World<S: Stage> {
    pub program: Arc<Program>,
    pub stage: S,
    pub no_timeouts: bool,
    /// Under one lock, because an expression reads all its ints in one step.
    pub ints: <S::P as Platform>::Mutex<Vec<i32>>,
    pub monitors: Vec<Watched<Monitor<S::P>>>,
    pub locks: Vec<Watched<ReentrantLock<S::P>>>,
    pub conditions: Vec<Condition<S::P>>,
    pub rwlocks: Vec<ReadWriteLock<S::P>>,
    pub semaphores: Vec<Semaphore<S::P>>,
    pub latches: Vec<Latch<S::P>>,
    pub queues: Vec<BlockingQueue<S::P, ()>>,
    pub classes: Vec<ClassInit<S::P>>,
    pub threads: Vec<Thread<S::P>>,
}

/// A monitor or lock, and who is inside it by the threads' own account.
pub struct Watched<T> {
    pub object: T,
    /// The latest to go in, as its number plus one, above a bit that says it has set out to leave.
    pub occupant: AtomicUsize,
}

fn watched<T>(object: T) -> Watched<T> {
    Watched {
        object,
        occupant: AtomicUsize::new(0),
    }
}

fn each<T, R>(table: &Table<T>, make: impl Fn(Option<&str>, &T) -> R) -> Vec<R> {
    let specs = table.iter().map(|(declared, _)| &declared.spec).enumerate();
    specs
        .map(|(number, spec)| make(Some(&table.name(number)), spec))
        .collect()
}

fn fairness(fair: bool) -> Fairness {
    if fair {
        Fairness::Fair
    } else {
        Fairness::Barging
    }
}

impl<S: Stage> World<S> {
    pub fn new(
        program: Arc<Program>,
        stage: S,
        no_timeouts: bool,
        runtime: &Runtime<S::P>,
    ) -> Arc<Self> {
        let locks = each(&program.locks, |name, it| {
            watched(ReentrantLock::with(name, fairness(it.fair)))
        });
        let capacity = |&room: &u32| NonZero::new(room as usize).expect("a queue has room for one");
        Arc::new(Self {
            ints: Mutex::new(program.ints.iter().map(|(it, _)| it.spec.into()).collect()),
            monitors: each(&program.monitors, |name, ()| watched(Monitor::with(name))),
            conditions: each(&program.conditions, |name, &lock| {
                locks[lock].object.condition(name)
            }),
            locks,
            rwlocks: each(&program.rwlocks, |name, ()| ReadWriteLock::with(name)),
            semaphores: each(&program.semaphores, |name, it| {
                Semaphore::with(name, fairness(it.fair), it.permits)
            }),
            latches: each(&program.latches, |name, &count| Latch::with(name, count)),
            queues: each(&program.queues, |name, room| {
                BlockingQueue::with(name, capacity(room))
            }),
            classes: (program.classes.iter())
                .map(|class| ClassInit::with(Some(&class.name)))
                .collect(),
            threads: each(&program.threads, |name, thread| {
                let builder = runtime.builder().name(name.unwrap_or_default());
                if thread.is_virtual {
                    builder
                } else {
                    builder.platform()
                }
                .unstarted()
            }),
            program,
            stage,
            no_timeouts,
        })
    }

    /// Starts every thread that does not wait for a `start()`.
    pub fn start_all(self: &Arc<Self>) {
        for (number, (declared, _)) in self.program.threads.iter().enumerate() {
            if !declared.spec.unstarted {
                self.start(number)
                    .expect("nobody else starts a thread before all have started");
            }
        }
    }

    pub fn start(self: &Arc<Self>, number: usize) -> Result<(), Misuse> {
        let world = self.clone();
        self.stage.started(number);
        self.threads[number]
            .start(move || Interpreter::run(&world, number))
            .map(drop)
    }
}
