//! The threads of one execution that go round loops.

use std::sync::Arc;

use super::{loops::Loops, spinner::Spinner, task::TaskId};

/// The loops of one execution.
pub struct Spins {
    loops: Arc<Loops>,
    /// By the id of their thread.
    pub spinners: Vec<Spinner>,
    /// The tasks of threads that sleep in an endless loop, or until the others settle.
    pub asleep: Vec<(u64, TaskId)>,
    pub settling: Vec<TaskId>,
    pub delay: Delay,
}

/// One thread that is held up in mid-call, as a real one is when the system deschedules it.
#[derive(Clone, Copy, Default)]
pub enum Delay {
    #[default]
    None,
    /// It is to stop after so many more moves.
    Due {
        thread: u64,
        moves: usize,
    },
    Holds(TaskId),
}

impl Delay {
    /// Counts a move of `thread`, which runs on `task`. Returns whether it must stop first.
    pub fn begins(&mut self, thread: u64, task: TaskId) -> bool {
        match self {
            Self::Due { thread: due, moves } if *due == thread => match moves.checked_sub(1) {
                Some(left) => *moves = left,
                None => {
                    *self = Self::Holds(task);
                    return true;
                }
            },
            _ => {}
        }
        false
    }

    /// The task to wake, if one was held.
    pub fn end(&mut self) -> Option<TaskId> {
        match std::mem::take(self) {
            Self::Holds(task) => Some(task),
            Self::None | Self::Due { .. } => None,
        }
    }
}

impl Spins {
    pub fn new(loops: Arc<Loops>) -> Self {
        Self {
            loops,
            spinners: Vec::new(),
            asleep: Vec::new(),
            settling: Vec::new(),
            delay: Delay::None,
        }
    }

    pub fn of(&mut self, thread: u64) -> (&mut Spinner, &Loops) {
        let place = thread as usize;
        if self.spinners.len() <= place {
            self.spinners.resize_with(place + 1, Spinner::default);
        }
        (&mut self.spinners[place], &self.loops)
    }

    /// Whom to wake when nobody can move, of so many `threads`.
    pub fn stir(&mut self, threads: u32, allow_hangs: bool) -> Option<TaskId> {
        let waiting = self.settling.pop().or_else(|| self.delay.end());
        waiting.or_else(|| {
            let claim = |place: usize| {
                let spinner = &self.spinners[self.asleep[place].0 as usize];
                Some((spinner.claim_to_go_on(threads)?, place))
            };
            let (_, place) = (0..self.asleep.len()).filter_map(claim).min()?;
            let (thread, task) = self.asleep.remove(place);
            self.of(thread).0.go_round_again(allow_hangs);
            Some(task)
        })
    }
}
