//! The mutex of short sections. It never has a sleeper to wake, so its unlock is a plain store,
//! and that halves its cost.

use std::{thread, time::Duration};

use crossbeam_utils::Backoff;
use spin::mutex::{SpinMutex, SpinMutexGuard};

use crate::platform::Mutex;

/// How long a thread stays off its core, once it seems that the holder has been preempted.
const NAP: Duration = Duration::from_micros(20);

pub struct BriefLock<T>(SpinMutex<T>);

impl<T> BriefLock<T> {
    pub const fn new(value: T) -> Self {
        Self(SpinMutex::new(value))
    }

    #[cold]
    fn wait(&self) -> SpinMutexGuard<'_, T> {
        let backoff = Backoff::new();
        loop {
            match backoff.is_completed() {
                true => thread::sleep(NAP),
                false => backoff.snooze(),
            }
            if !self.0.is_locked()
                && let Some(guard) = self.0.try_lock()
            {
                return guard;
            }
        }
    }
}

impl<T: Send> Mutex<T> for BriefLock<T> {
    #[inline]
    fn new(value: T) -> Self {
        Self::new(value)
    }

    #[inline(always)]
    fn with<R>(&self, section: impl FnOnce(&mut T) -> R) -> R {
        section(&mut self.0.try_lock().unwrap_or_else(|| self.wait()))
    }
}
