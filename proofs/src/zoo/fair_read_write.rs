//! A fair read-write lock. Readers at the front of one queue hold it together, and a reader never
//! passes a writer. Whoever leaves wakes all who are now at the front, even if it only gave up.

use std::{collections::VecDeque, time::Duration};

use super::deadline::park_until;
use crate::kit::*;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mode {
    Read,
    Write,
}

/// The holders, and then those who wait.
pub(super) struct Queue<P: Platform>(VecDeque<(Thread<P>, Mode)>);

impl<P: Platform> Queue<P> {
    fn holders(&self) -> usize {
        match self.0.front() {
            Some((_, Mode::Write)) => 1,
            _ => self.0.iter().take_while(|(_, mode)| *mode == Mode::Read).count(),
        }
    }

    fn my_place(&self) -> usize {
        let me = Thread::<P>::current_id();
        self.0.iter().position(|(thread, _)| thread.id() == me).expect("the caller is in the queue")
    }

    fn is_mine(&mut self) -> bool {
        self.my_place() < self.holders()
    }

    /// Takes the caller out, or makes it a reader. Returns the threads that this lets in.
    pub fn step_back(&mut self, to: Option<Mode>) -> Vec<Thread<P>> {
        let (place, mut before) = (self.my_place(), self.holders());
        match to {
            Some(mode) => self.0[place].1 = mode,
            None => {
                self.0.remove(place);
                before -= usize::from(place < before);
            }
        }
        self.0.range(before..self.holders()).map(|(thread, _)| thread.clone()).collect()
    }
}

/// A first-come, first-served read-write lock.
pub struct FairReadWrite<P: Platform> {
    pub(super) queue: P::Mutex<Queue<P>>,
}

impl<P: Platform> FairReadWrite<P> {
    fn acquire(&self, mode: Mode, timeout: Option<Duration>) -> bool {
        let deadline = timeout.and_then(|it| P::now().checked_add(it));
        let mut mine = self.queue.with(|queue| {
            queue.0.push_back((Thread::current(), mode));
            queue.is_mine()
        });
        while !mine {
            if !park_until::<P>(deadline) {
                self.step_back(None);
                return false;
            }
            mine = self.queue.with(Queue::is_mine);
        }
        true
    }

    fn step_back(&self, to: Option<Mode>) {
        self.queue.with(|queue| queue.step_back(to)).iter().for_each(Thread::unpark);
    }
}

impl<P: Platform> Lock<P> for FairReadWrite<P> {
    const CLAIMS: &[Property] = &[Property::FirstCome, Property::Timeouts, Property::WritersFirst, Property::Downgrade];

    fn new() -> Self {
        Self { queue: Mutex::new(Queue(VecDeque::new())) }
    }

    fn lock(&self) {
        self.acquire(Mode::Write, None);
    }

    fn unlock(&self) {
        self.step_back(None);
    }

    fn try_lock_for(&self, timeout: Duration) -> bool {
        self.acquire(Mode::Write, Some(timeout))
    }
}

impl<P: Platform> SharedLock<P> for FairReadWrite<P> {
    fn lock_shared(&self) {
        self.acquire(Mode::Read, None);
    }

    fn unlock_shared(&self) {
        self.step_back(None);
    }

    fn downgrade(&self) {
        self.step_back(Some(Mode::Read));
    }
}
