//! The OS threads of an execution, as threads of loom or shuttle.
//!
//! Every wait that could last for ever is a [`sleep`], so a count of sleepers finds a hang without
//! trusting anything that the runtime believes. The checkers never see a deadlock.

use std::{
    any::Any,
    io, mem,
    panic::{self, AssertUnwindSafe},
};

use pinproof_core::Limit;
use pinproof_runtime::{Continuation, thread::Stopped};

use super::{
    execution::{self, Ending, Execution, Phase, with},
    memory::Link,
    state::{Backend, Call, Handle, State, Task, TaskId, current_handle},
};

/// One of loom's five threads is the driver.
pub const LOOM_THREADS: usize = loom::MAX_THREADS - 1;
/// Each has a stack of shuttle's, which takes two of the system's 65,000 mappings.
pub const SHUTTLE_THREADS: usize = 1_000;

/// Room for a debug build of a user's code, and for a backtrace.
const STACK_SIZE: usize = 1 << 20;

/// The payload that leaves loom in the middle of an execution.
pub struct Abandoned;

/// Comes before each call into loom. If the code under test has departed from the execution that
/// loom is repeating, loom cannot go on, even to shut down. Every task is then left where it is.
pub fn note(call: Call) {
    let departs = with(|it| {
        if it.settings.backend != Backend::Loom || it.loom.calls.note(it.current, call) {
            return None;
        }
        let after = it.log.last_place(it.current);
        it.halt(Ending::Limit(Limit::NotDeterministic { after }));
        it.loom.is_abandoned = true;
        Some(it.current)
    });
    if let Some(me) = departs {
        leave(me, Box::new(Abandoned));
    }
}

/// Unwinds loom's thread for `task`, and leaves the frames of the task's own code as they are.
fn leave(task: TaskId, payload: Box<dyn Any + Send>) -> ! {
    let exit = with(|it| it.tasks[task.0].exit);
    // SAFETY: a task calls this only inside `on_large_stack`, whose suspender that is.
    unsafe { &*exit }.suspend(payload);
    unreachable!("nobody resumes it")
}

/// Calls into the checker, which may run other tasks before it returns.
pub fn may_switch<R>(what: Call, call: impl FnOnce() -> R) -> R {
    note(what);
    let (me, shielded) = with(|it| {
        let unwinding = it.is_unwinding();
        it.task().left_unwinding = unwinding;
        let explores = it.settings.backend == Backend::Loom && it.phase == Phase::Exploring;
        let goes_on = it.task().state == State::Awake;
        (it.current, unwinding && explores && goes_on)
    });
    // Whoever ran now would see this task's panic as its own.
    super::unwinding::shield(shielded);
    // Once one task has left loom, loom unwinds the others from here.
    let result = panic::catch_unwind(AssertUnwindSafe(call)).unwrap_or_else(|payload| {
        match with(|it| it.loom.is_abandoned) {
            true => leave(me, payload),
            false => panic::resume_unwind(payload),
        }
    });
    super::unwinding::shield(false);
    with(|it| {
        it.resumed(me);
        it.task().left_unwinding = false;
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
pub fn yield_now() {
    let backend = with(|it| {
        it.memory.give_way(it.current.0);
        // After a yield loom hides from a thread the old values that it has seen.
        it.loom.tossed.clear();
        it.settings.backend
    });
    may_switch(
        Call::Yield,
        match backend {
            Backend::Loom => loom::thread::yield_now,
            Backend::Shuttle => shuttle::thread::yield_now,
        },
    );
}

/// Runs the current task's `body` on a pooled stack: loom's own are small.
pub fn on_large_stack(body: impl FnOnce() + Send + 'static) {
    // SAFETY: it is resumed once, so it never moves and is never frozen.
    let stack = unsafe {
        Continuation::with_stack_size(STACK_SIZE, |exit, ()| {
            with(|it| it.task().exit = exit);
            body();
        })
    };
    let mut stack = stack.expect("the system has room for a stack");
    if let Some(payload) = stack.resume(()) {
        mem::forget(stack);
        panic::resume_unwind(payload);
    }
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
        it.memory.spawn(it.current.0);
    });
    let run = move || {
        with(|it| {
            it.resumed(id);
            it.task().handle = Some(current_handle(backend));
        });
        on_large_stack(|| {
            contain(body);
            drop_kept();
            if let Some(joiner) = with(|it| it.task().joiner) {
                wake(joiner);
            }
            become_(State::Done);
            note(Call::Exit);
        });
    };
    may_switch(Call::Spawn, || match backend {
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
    with(|it| it.memory.link(id.0, it.current.0, Link::Synchronises));
}

/// Sleeps until another task calls [`wake`].
pub fn sleep() {
    become_(State::Asleep);
}

/// Sleeps until nobody else can move.
pub fn await_stillness() {
    become_(State::Last);
    with(Execution::see_everything);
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
            it.memory.link(it.current.0, id.0, Link::Follows);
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
        Some(Handle::Loom(thread)) => {
            note(Call::Unpark(id));
            thread.unpark();
        }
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
        may_switch(
            Call::Park,
            match backend {
                Backend::Loom => loom::thread::park,
                Backend::Shuttle => shuttle::thread::park,
            },
        );
    }
    if with(|it| it.task().state == State::Doomed) {
        with(|it| it.task().state = State::Awake);
        panic::resume_unwind(Box::new(Stopped));
    }
}

impl Execution {
    /// So much time has passed that the current task sees all that the others have done.
    pub fn see_everything(&mut self) {
        if self.phase == Phase::Exploring {
            self.memory.link_all(self.current.0, Link::Synchronises);
        }
    }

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
            && let Some(task) = spins.stir(self.log.threads(), self.settings.allow_hangs)
        {
            self.memory.link_all(task.0, Link::Follows);
            return vec![task];
        }
        // A loop that changes memory may yet get somewhere.
        let undecided = spins.spinners.iter().any(|it| it.waits_and_writes());
        let asleep = spins.asleep.drain(..).map(|(_, task)| task);
        let tasks = (asleep.chain(spins.settling.drain(..)))
            .chain(spins.delay.end())
            .collect();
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
