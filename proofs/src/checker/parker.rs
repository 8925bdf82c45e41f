//! What a task sleeps on. It orders no memory, since the runtime must not count on that.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use pinproof_runtime::platform;

use super::{
    execution::{Phase, with},
    memory::{ChannelId, Link},
    state::TaskId,
    tasks,
};

/// Whether `park` or `unpark` comes first changes nothing, so neither is a scheduling point.
pub struct Parker {
    permit: AtomicBool,
    /// The task that sleeps here, or `NOBODY`.
    sleeper: AtomicUsize,
    channel: ChannelId,
}

const NOBODY: usize = usize::MAX;

impl platform::Parker for Parker {
    fn new() -> Self {
        Self {
            permit: AtomicBool::new(false),
            sleeper: AtomicUsize::new(NOBODY),
            channel: with(|it| it.memory.new_channel()),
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
            tasks::sleep();
        }
        with(|it| it.memory.receive(it.current.0, self.channel, Link::Follows));
    }

    fn unpark(&self) {
        self.permit.store(true, Relaxed);
        with(|it| it.memory.send(it.current.0, self.channel, Link::Follows));
        match self.sleeper.swap(NOBODY, Relaxed) {
            NOBODY => {}
            sleeper => tasks::wake(TaskId(sleeper)),
        }
    }
}
