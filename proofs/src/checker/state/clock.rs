//! How often the time has leapt past every deadline.

use pinproof_runtime::event::{Event, Op};

#[derive(Default)]
pub struct Clock {
    /// `None` until it is first read.
    pub leaps: Option<u32>,
    /// Its leaps are short, so that a far deadline never comes.
    pub is_slow: bool,
}

impl Clock {
    pub fn observe(&mut self, event: Event<'_>) {
        if matches!(event, Event::Did(deed) if matches!(deed.op, Op::Timeout | Op::Sleep)) {
            self.leap();
        }
    }

    pub fn leap(&mut self) {
        self.leaps = self.leaps.map(|leaps| leaps.saturating_add(1));
    }
}
