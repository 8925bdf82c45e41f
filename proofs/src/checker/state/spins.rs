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
}

impl Spins {
    pub fn new(loops: Arc<Loops>) -> Self {
        Self {
            loops,
            spinners: Vec::new(),
            asleep: Vec::new(),
            settling: Vec::new(),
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
        self.settling.pop().or_else(|| {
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
