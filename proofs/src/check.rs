//! Describes a check, and runs its passes.

use std::sync::Arc;

use pinproof_runtime::{Config, Policy, continuation::Pages};

use crate::{
    Outcome, Runtime, Sabotage, Search, Weakening,
    checker::{
        execution::Settings,
        state::{Backend, Loops, Schedule, is_users_file},
    },
    session::{Effort, Session},
};

/// Which run queue the carriers use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Queue {
    /// The checker picks the next thread, as freely as the JDK may.
    #[default]
    AnyOrder,
    /// The one that ships. It makes loom's work about a hundred times larger.
    Stealing,
}

/// The runtime that a program is checked on, and what counts as a failure.
#[derive(Clone, Debug)]
#[must_use]
pub struct Check {
    pub(crate) policy: Policy,
    pub(crate) carriers: usize,
    max_pool: Option<usize>,
    queue: Queue,
    may_freeze: bool,
    eager_freeze: bool,
    max_steps: u64,
    pub(crate) max_executions: Option<u64>,
    pub(crate) all: bool,
    allow_panics: bool,
    sabotage: Option<Sabotage>,
    lists_orderings: bool,
    allow_hangs: bool,
    /// The schedule to try before any search.
    pub(crate) first: Option<Schedule>,
    loops: Option<Arc<Loops>>,
    script: Option<Arc<Schedule>>,
}

impl Check {
    /// Two carriers under `policy`, with the checker picking which thread mounts next.
    pub fn new(policy: Policy) -> Self {
        Self {
            policy,
            carriers: 2,
            max_pool: None,
            queue: Queue::AnyOrder,
            may_freeze: false,
            eager_freeze: false,
            max_steps: 5_000,
            max_executions: Some(2_000_000),
            all: false,
            allow_panics: false,
            sabotage: None,
            lists_orderings: false,
            allow_hangs: false,
            first: None,
            loops: None,
            script: None,
        }
    }

    /// How many carriers. loom has four OS threads for carriers, spares and platform threads.
    pub fn carriers(mut self, carriers: usize) -> Self {
        self.carriers = carriers;
        self
    }

    /// The most carriers there can be, spares included.
    pub fn max_pool(mut self, max_pool: usize) -> Self {
        self.max_pool = Some(max_pool);
        self
    }

    /// Which run queue.
    pub fn queue(mut self, queue: Queue) -> Self {
        self.queue = queue;
        self
    }

    /// How many scheduling points one execution may have before it is cut off: 5,000 unless set.
    pub fn max_steps(mut self, max_steps: u64) -> Self {
        self.max_steps = max_steps;
        self
    }

    /// How many executions one pass may have before it is inconclusive: two million unless set.
    pub fn max_executions(mut self, max_executions: u64) -> Self {
        self.max_executions = Some(max_executions);
        self
    }

    /// Goes on after a violation, and keeps the shortest trace of each verdict and cause.
    pub fn all(mut self) -> Self {
        self.all = true;
        self
    }

    /// Lets a thread's panic go to its joiner, where otherwise it is `assertion-failed`.
    pub fn allow_panics(mut self) -> Self {
        self.allow_panics = true;
        self
    }

    /// Tries the schedule that a failure printed before any other, as `PINPROOF_REPLAY` does. If it
    /// no longer fails, the search goes ahead.
    #[track_caller]
    pub fn replay(mut self, schedule: &str) -> Self {
        let Some(parsed) = Schedule::parse(schedule) else {
            panic!("{schedule:?} is not a schedule: copy the whole word after PINPROOF_REPLAY=");
        };
        self.first = Some(parsed);
        self
    }

    /// Freezes every thread whenever it unmounts, and scribbles over the stack that it left.
    ///
    /// # Safety
    ///
    /// While a thread is unmounted, nobody uses a pointer into its stack.
    pub unsafe fn eager_freeze(mut self) -> Self {
        (self.may_freeze, self.eager_freeze) = (true, true);
        self
    }

    /// Lets `Thread::freeze` and `Runtime::trim` move stacks, which under a check they otherwise leave.
    ///
    /// # Safety
    ///
    /// While a thread is unmounted, nobody uses a pointer into its stack.
    pub unsafe fn allow_freezing(mut self) -> Self {
        self.may_freeze = true;
        self
    }

    /// Notes each ordering that the code asks for, for [`Outcome::orderings`].
    pub fn list_orderings(mut self) -> Self {
        self.lists_orderings = true;
        self
    }

    /// Gives one access or fence a weaker ordering, to see whether the check still passes. The
    /// runtime's own orderings are left alone: that takes [`sabotage`](Self::sabotage).
    pub fn weaken(mut self, weakening: Weakening) -> Self {
        if is_users_file(weakening.of.file) {
            self.sabotage = Some(Sabotage::Weaken(weakening));
        }
        self
    }

    /// Breaks the code under test on purpose.
    ///
    /// # Safety
    ///
    /// The fault must be one that the check catches before any `unsafe` code relies on what it
    /// broke. Only a thread's stack and the words of the run queue are watched for that.
    pub unsafe fn sabotage(mut self, sabotage: Sabotage) -> Self {
        self.sabotage = Some(sabotage);
        self
    }

    /// Runs `main` as a virtual thread in each execution of each pass, until one fails. An
    /// execution fails if a thread panics, if one never ends, or through [`fail`](crate::fail).
    pub fn run(&self, passes: &[Search], main: impl Fn() + Send + Sync + 'static) -> Outcome {
        self.run_threads(passes, as_thread(main))
    }

    /// [`run`](Self::run) with passes chosen to take a second or two: loom, to as many preemptions
    /// as that allows, and then shuttle. The outcome says what they were.
    pub fn explore(&self, main: impl Fn() + Send + Sync + 'static) -> Outcome {
        Session::new(self, Arc::default(), as_thread(main)).explore(Effort::CLOSURE)
    }

    /// The same for threads that `setup` spawns. They all start at once when it returns, which makes
    /// a smaller search than a `main` that spawns them. `setup` must not block.
    pub fn run_threads(
        &self,
        passes: &[Search],
        setup: impl Fn(&Runtime) + Send + Sync + 'static,
    ) -> Outcome {
        Session::new(self, Arc::default(), setup).run(passes)
    }

    /// The same check for Rust code, with what is known of its `loops`.
    pub(crate) fn knowing(&self, loops: Arc<Loops>) -> Self {
        Self {
            loops: Some(loops),
            ..self.clone()
        }
    }

    pub(crate) fn following(&self, script: &Schedule) -> Self {
        Self {
            script: Some(Arc::new(script.clone())),
            ..self.clone()
        }
    }

    pub(crate) fn allow_hangs(mut self, allow_hangs: bool) -> Self {
        self.allow_hangs = allow_hangs;
        self
    }

    pub(crate) fn config(&self) -> Config {
        let mut config = Config::new(self.policy)
            .carriers(self.carriers)
            .stack_size(1 << 20);
        if let Some(max_pool) = self.max_pool {
            config = config.max_pool(max_pool);
        }
        if !self.may_freeze {
            config = config.never_freeze();
        }
        if self.eager_freeze {
            config = config.eager_freeze(Pages::Scribble);
        }
        config
    }

    pub(crate) fn settings(&self, backend: Backend) -> Settings {
        Settings {
            backend,
            queue: self.queue,
            max_steps: self.max_steps,
            allow_panics: self.allow_panics,
            allow_hangs: self.allow_hangs,
            sabotage: self.sabotage.clone(),
            loops: self.loops.clone(),
            script: self.script.clone(),
            orderings: self.lists_orderings.then(Default::default),
        }
    }
}

fn as_thread(main: impl Fn() + Send + Sync + 'static) -> impl Fn(&Runtime) + Send + Sync {
    let main = Arc::new(main);
    move |runtime| {
        let main = main.clone();
        runtime.builder().name("main").spawn(move || main());
    }
}

/// [Explores](Check::explore) `main` on JDK 25 and on JDK 21, with one carrier and with two. It
/// prints what it covered, or fails the test with a trace and the way to replay it.
///
/// ```
/// use pinproof_proofs::{Monitor, Plain, Thread};
///
/// pinproof_proofs::check(|| {
///     let (monitor, count) = (Monitor::new(), Plain::new("count", 0));
///     for _ in 0..2 {
///         let (monitor, count) = (monitor.clone(), count.clone());
///         Thread::spawn(move || monitor.synchronized(|| count.set(count.get() + 1)));
///     }
/// });
/// ```
#[track_caller]
pub fn check(main: impl Fn() + Send + Sync + 'static) {
    let main = Arc::new(main);
    for policy in [Policy::JDK25, Policy::JDK21] {
        for carriers in [1, 2] {
            let main = main.clone();
            let outcome = Check::new(policy)
                .carriers(carriers)
                .explore(move || main());
            println!("{}:", outcome.setting());
            outcome.assert_passed();
        }
    }
}
