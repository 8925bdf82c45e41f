//! The OS threads of an execution, as threads of loom or shuttle.
//!
//! Every wait that could last for ever is a [`sleep`], so a count of sleepers finds a hang without
//! trusting anything that the runtime believes. The checkers never see a deadlock.

use std::{
    io,
    panic::{self, AssertUnwindSafe},
    sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
};

use pinproof_core::Limit;
use pinproof_runtime::{Continuation, platform, thread::Stopped};

use super::{
    execution::{self, Ending, Execution, Phase, with},
    state::{Backend, Handle, State, Task, TaskId, current_handle},
};

/// One of loom's five threads is the driver.
pub const LOOM_THREADS: usize = loom::MAX_THREADS - 1;
/// Each has a stack of shuttle's, which takes two of the system's 65,000 mappings.
pub const SHUTTLE_THREADS: usize = 1_000;

/// Room for a debug build of a user's code, and for a backtrace.
const STACK_SIZE: usize = 1 << 20;

/// Calls into the checker, which may run other tasks before it returns.
pub fn may_switch<R>(call: impl FnOnce() -> R) -> R {
    let (me, shielded) = with(|it| {
        let unwinding = it.is_unwinding();
        it.task().left_unwinding = unwinding;
        let explores = it.settings.backend == Backend::Loom && it.phase == Phase::Exploring;
        let goes_on = it.task().state == State::Awake;
        (it.current, unwinding && explores && goes_on)
    });
    // Whoever ran now would see this task's panic as its own.
    super::unwinding::shield(shielded);
    let result = call();
    super::unwinding::shield(false);
    with(|it| {
        it.current = me;
        it.task().left_unwinding = false;
        it.resumed();
    });
    result
}

/// Calls into loom as part of the step that the current task has just taken.
pub fn without_switch<R>(call: impl FnOnce() -> R) -> R {
    super::unwinding::shield(with(|it| it.phase == Phase::Exploring));
    let result = call();
    super::unwinding::shield(false);
    result
}

/// Lets others run, without taking a step.
pub fn yield_unseen() {
    may_switch(match with(|it| it.settings.backend) {
        Backend::Loom => loom::thread::yield_now,
        Backend::Shuttle => shuttle::thread::yield_now,
    });
}

/// Runs `body` on a pooled stack: loom's own are small, and fresh pages for each execution.
pub fn on_large_stack(body: impl FnOnce() + Send + 'static) {
    // SAFETY: it runs to its end in one resume, so it never moves and is never frozen.
    let stack = unsafe { Continuation::<(), ()>::with_stack_size(STACK_SIZE, |_, ()| body()) };
    stack.expect("the system has room for a stack").resume(());
}

/// Runs a task's code. A panic that gets this far is the runtime's own, and ends the execution.
pub fn contain(body: impl FnOnce()) {
    if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(body))
        && !payload.is::<Stopped>()
    {
        execution::panicked(&*payload);
    }
}

/// Drops what the current task has kept until its end.
pub fn drop_kept() {
    while let Some(kept) = with(|it| it.task().kept.pop()) {
        contain(|| drop(kept));
    }
}

pub fn spawn(body: Box<dyn FnOnce() + Send>) -> io::Result<TaskId> {
    let (id, backend) = with(|it| (TaskId(it.tasks.len()), it.settings.backend));
    let max = match backend {
        Backend::Loom => LOOM_THREADS,
        Backend::Shuttle => SHUTTLE_THREADS,
    };
    if id.0 > max {
        execution::halt(Ending::Limit(Limit::Threads { needs: id.0, max }));
        return Err(io::Error::other("the checker has no more threads"));
    }
    with(|it| {
        it.task().progress.pending = false;
        it.tasks.push(Task::new(None));
    });
    let run = move || {
        with(|it| {
            it.current = id;
            it.task().handle = Some(current_handle(backend));
            it.resumed();
        });
        on_large_stack(|| {
            await_turn();
            contain(body);
            drop_kept();
            if let Some(joiner) = with(|it| it.task().joiner) {
                wake(joiner);
            }
            become_(State::Done);
        });
    };
    may_switch(|| match backend {
        Backend::Loom => drop(loom::thread::spawn(run)),
        Backend::Shuttle => drop(shuttle::thread::spawn(run)),
    });
    Ok(id)
}

pub fn join(id: TaskId) {
    while with(|it| {
        it.tasks[id.0].joiner = Some(it.current);
        it.tasks[id.0].state != State::Done
    }) {
        sleep();
    }
}

/// Sleeps until another task calls [`wake`].
pub fn sleep() {
    become_(State::Asleep);
}

/// Sleeps until nobody else can move.
pub fn await_stillness() {
    become_(State::Last);
}

pub fn await_teardown() {
    while with(|it| it.phase != Phase::Teardown) {
        await_stillness();
    }
}

pub fn wake(id: TaskId) {
    let asleep = with(|it| {
        let task = &mut it.tasks[id.0];
        let asleep = task.state == State::Asleep;
        if asleep {
            task.state = State::Awake;
        }
        asleep
    });
    if asleep {
        unpark(id);
    }
}

/// loom's `unpark` upsets a thread that is not parked, so this is only for one that was asleep.
fn unpark(id: TaskId) {
    match with(|it| (it.current != id).then(|| it.tasks[id.0].handle.clone())).flatten() {
        Some(Handle::Loom(thread)) => thread.unpark(),
        Some(Handle::Shuttle(thread)) => {
            with(|it| it.waking = true);
            thread.unpark();
            with(|it| it.waking = false);
        }
        None => {}
    }
}

/// Stops running. Whoever is the last to stop decides what happens next.
fn become_(state: State) {
    let (backend, woken) = with(|it| {
        (it.task().state, it.task().progress.pending) = (state, false);
        (it.settings.backend, it.after_stillness())
    });
    woken.into_iter().for_each(unpark);
    while with(|it| matches!(it.task().state, State::Asleep | State::Last)) {
        may_switch(match backend {
            Backend::Loom => loom::thread::park,
            Backend::Shuttle => shuttle::thread::park,
        });
    }
    if state != State::Done {
        await_turn();
    }
    if with(|it| it.task().state == State::Doomed) {
        with(|it| it.task().state = State::Awake);
        panic::resume_unwind(Box::new(Stopped));
    }
}

impl Execution {
    /// If nobody can move, picks who must and returns them.
    fn after_stillness(&mut self) -> Vec<TaskId> {
        let moves = |task: &Task| matches!(task.state, State::Awake | State::Doomed);
        if self.tasks.iter().any(moves) {
            return Vec::new();
        }
        let stirred = self.stir();
        for task in &stirred {
            self.tasks[task.0].state = State::Awake;
        }
        if !stirred.is_empty() {
            return stirred;
        }
        // In a replay the driver decides what comes after each stillness.
        if self.phase != Phase::Exploring || self.steering.is_none() {
            if self.phase == Phase::Teardown && !self.tasks.iter().any(|it| it.state == State::Last)
            {
                return self.rouse(State::Asleep, State::Doomed);
            }
            self.begin_teardown();
        }
        self.rouse(State::Last, State::Awake)
    }

    /// Whom to wake when nobody can move. Nobody means that the execution is over.
    fn stir(&mut self) -> Vec<TaskId> {
        let Some(spins) = &mut self.spins else {
            return Vec::new();
        };
        if self.phase == Phase::Exploring
            && let Some(task) = spins.stir(self.log.threads())
        {
            return vec![task];
        }
        // A loop that changes memory may yet get somewhere.
        let undecided = spins.spinners.iter().any(|it| it.waits_and_writes());
        let asleep = spins.asleep.drain(..).map(|(_, task)| task);
        let tasks = asleep.chain(spins.settling.drain(..)).collect();
        match undecided {
            true => self.cut_off(),
            false => self.halt(Ending::Still),
        }
        tasks
    }

    fn rouse(&mut self, from: State, to: State) -> Vec<TaskId> {
        let tasks = self.tasks.iter_mut().enumerate();
        let roused = tasks
            .filter(|(_, task)| task.state == from)
            .map(|(id, task)| {
                task.state = to;
                TaskId(id)
            });
        roused.collect()
    }
}

/// Whether `park` or `unpark` comes first changes nothing, so neither is a scheduling point.
pub struct Parker {
    permit: AtomicBool,
    /// The task that sleeps here, or `NOBODY`.
    sleeper: AtomicUsize,
}

const NOBODY: usize = usize::MAX;

impl platform::Parker for Parker {
    fn new() -> Self {
        Self {
            permit: AtomicBool::new(false),
            sleeper: AtomicUsize::new(NOBODY),
        }
    }

    fn park(&self) {
        while !self.permit.swap(false, Relaxed) {
            let (me, phase) = with(|it| (it.current, it.phase));
            assert!(
                phase != Phase::Setup,
                "the closure that sets up a check must not block"
            );
            self.sleeper.store(me.0, Relaxed);
            sleep();
        }
    }

    fn unpark(&self) {
        self.permit.store(true, Relaxed);
        match self.sleeper.swap(NOBODY, Relaxed) {
            NOBODY => {}
            sleeper => wake(TaskId(sleeper)),
        }
    }
}

/// Holds the current task until the script, if there is one, lets it go on.
pub fn await_turn() {
    while with(|it| {
        let Some(script) = it.settings.script.clone() else {
            return false;
        };
        let may_wait = it.phase == Phase::Exploring && !it.is_unwinding();
        let waits = may_wait && it.whose_turn(&script).is_some_and(|id| id != it.current.0);
        if !waits {
            it.goes_on();
        }
        waits
    }) {
        yield_unseen();
    }
}
