//! One OS thread of an execution, as a thread of loom or shuttle.

use std::{any::Any, ptr};

use pinproof_runtime::continuation::Suspender;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backend {
    Loom,
    Shuttle,
}

/// The position of a task in its execution.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TaskId(pub(crate) usize);

/// Sets the execution up, sleeps through it, and tears it down.
pub const DRIVER: TaskId = TaskId(0);

#[derive(Clone)]
pub enum Handle {
    Loom(loom::thread::Thread),
    Shuttle(shuttle::thread::Thread),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    Awake,
    /// Until another task wakes it.
    Asleep,
    /// Until nobody else can move.
    Last,
    /// Woken only because nobody can move even in teardown. It must unwind.
    Doomed,
    Done,
}

pub struct Task {
    pub handle: Option<Handle>,
    pub state: State,
    pub host: *const (),
    pub kept: Vec<Box<dyn Any>>,
    /// How many of the platform's mutexes it holds or is taking.
    pub mutexes: u32,
    /// It was unwinding when it last let others run.
    pub left_unwinding: bool,
    pub progress: Progress,
    pub joiner: Option<TaskId>,
    /// Leaves the stack that its code runs on, with the payload of a panic.
    pub exit: *const Suspender<(), Box<dyn Any + Send>>,
}

impl Task {
    pub fn new(handle: Option<Handle>) -> Self {
        Self {
            handle,
            state: State::Awake,
            host: ptr::null(),
            kept: Vec::new(),
            mutexes: 0,
            left_unwinding: false,
            progress: Progress::default(),
            joiner: None,
            exit: ptr::null(),
        }
    }
}

pub fn current_handle(backend: Backend) -> Handle {
    match backend {
        Backend::Loom => Handle::Loom(loom::thread::current()),
        Backend::Shuttle => Handle::Shuttle(shuttle::thread::current()),
    }
}

/// How far a task has come.
#[derive(Clone, Copy, Default)]
pub struct Progress {
    pub steps: usize,
    /// It has yet to take the last of them.
    pub pending: bool,
}
