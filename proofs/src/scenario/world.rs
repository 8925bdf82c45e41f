//! A program's objects and threads, made on the runtime.

use std::{
    num::NonZero,
    sync::{Arc, atomic::AtomicUsize},
};

use pinproof_models::{Program, program::Object};
use pinproof_runtime::{
    Misuse, Platform, Policy,
    event::Label,
    platform::Mutex,
    runtime::Runtime,
    sync::{
        BlockingQueue, ClassInit, Completion, Condition, Fairness, Latch, ReadWriteLock,
        ReentrantLock, Semaphore,
    },
    thread::Thread,
};

use super::{
    interpreter::{Hold, Interpreter},
    monitor::{MakeMonitor, Monitor},
    stage::Stage,
};

/// Which timed waits can expire.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Timeouts {
    All,
    Short,
    /// Every timed wait is its untimed form.
    None,
}

impl Timeouts {
    pub const fn unless(no_timeouts: bool) -> Self {
        if no_timeouts { Self::None } else { Self::All }
    }
}

/// Each list is in the order of the program's table.
pub struct World<S: Stage> {
    pub program: Arc<Program>,
    pub stage: S,
    pub policy: Policy,
    pub timeouts: Timeouts,
    /// The value of each object that is an int. One lock puts their steps in the order of the trace.
    pub ints: <S::P as Platform>::Mutex<Vec<i32>>,
    pub objects: Vec<Shared<S::P>>,
    pub classes: Vec<ClassInit<S::P>>,
    pub threads: Vec<Thread<S::P>>,
}

/// An object of the program, on the runtime.
pub enum Shared<P: Platform> {
    Int,
    Monitor(Watched<Monitor<P>>),
    Lock(Watched<ReentrantLock<P>>),
    Condition(Condition<P>),
    RwLock(ReadWriteLock<P>),
    Semaphore(Semaphore<P>),
    Latch(Latch<P>),
    Future(Completion<P>),
    Queue(BlockingQueue<P, ()>),
}

/// A monitor or lock, and who is inside it by the threads' own account.
pub struct Watched<T> {
    pub object: T,
    /// The latest to go in, as its number plus one, above a bit that says it has set out to leave.
    occupant: AtomicUsize,
}

fn watched<T>(object: T) -> Watched<T> {
    let occupant = AtomicUsize::new(0);
    Watched { object, occupant }
}

fn make<P: Platform>(
    program: &Program,
    spec: Object,
    made: &[Shared<P>],
    own: Option<&MakeMonitor>,
) -> Shared<P> {
    let name = program.objects.name(made.len());
    let name = Some(&*name);
    let fairness = |fair| {
        if fair {
            Fairness::Fair
        } else {
            Fairness::Barging
        }
    };
    match spec {
        Object::Int(_) => Shared::Int,
        Object::Monitor => Shared::Monitor(watched(Monitor::with(name, own))),
        Object::Lock { fair } => Shared::Lock(watched(ReentrantLock::with(name, fairness(fair)))),
        Object::Condition { .. } => match program.lock_of(made.len()).map(|it| &made[it]) {
            Some(Shared::Lock(lock)) => Shared::Condition(lock.object.condition(name)),
            _ => unreachable!("a condition comes after its lock"),
        },
        Object::RwLock { fair } => {
            Shared::RwLock(ReadWriteLock::with_fairness(name, fairness(fair)))
        }
        Object::Future => Shared::Future(Completion::with(name)),
        Object::Semaphore { fair, permits } => {
            Shared::Semaphore(Semaphore::with(name, fairness(fair), permits))
        }
        Object::Latch(count) => Shared::Latch(Latch::with(name, count)),
        Object::Queue(room) => {
            let room = NonZero::new(room as usize).expect("a queue has room for one");
            Shared::Queue(BlockingQueue::with(name, room))
        }
    }
}

impl<S: Stage> World<S> {
    pub fn new(
        program: Arc<Program>,
        stage: S,
        policy: Policy,
        timeouts: Timeouts,
        runtime: &Runtime<S::P>,
    ) -> Arc<Self> {
        let specs = || program.objects.iter().map(|(it, _)| it.spec);
        let mut objects = Vec::with_capacity(program.objects.len());
        specs().for_each(|spec| objects.push(make(&program, spec, &objects, stage.own_monitor())));
        let thread = |number| {
            let builder = runtime.builder().name(&*program.threads.name(number));
            match program.threads.locate(number).0.spec.is_virtual {
                true => builder.unstarted(),
                false => builder.platform().unstarted(),
            }
        };
        Arc::new(Self {
            ints: Mutex::new(specs().map(|it| it.initial().unwrap_or(0) as i32).collect()),
            objects,
            classes: (program.classes.iter())
                .map(|class| ClassInit::with(Some(&class.name)))
                .collect(),
            threads: (0..program.threads.len()).map(thread).collect(),
            program,
            stage,
            policy,
            timeouts,
        })
    }

    /// Who is inside the object of an exclusive `hold`, and what that is called.
    pub fn watched(&self, hold: Hold) -> Option<(&AtomicUsize, &Label)> {
        let (Hold::Monitor(number) | Hold::Lock(number)) = hold else {
            return None;
        };
        match &self.objects[number] {
            Shared::Monitor(it) => Some((&it.occupant, it.object.label())),
            Shared::Lock(it) => Some((&it.occupant, it.object.label())),
            _ => None,
        }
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
