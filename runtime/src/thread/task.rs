//! A thread's work and its result, whatever their types, kept in its record when they are small.

use std::{any::Any, fmt, panic::Location};

use smallbox::{
    SmallBox, smallbox,
    space::{S2, S4},
};

use super::{JoinError, Thread, WaitLimit};
use crate::Platform;

/// Whether a thread may run, and if not, why.
pub(crate) type MayStart = Result<(), JoinError>;

type AnyValue = SmallBox<dyn Any + Send, S2>;
pub(crate) type AnyResult = Result<AnyValue, JoinError>;

/// A thread's work. Given an error, it reports that to the joiner and does nothing else.
pub(crate) struct Task<P: Platform>(SmallBox<Work<P>, S4>);

type Work<P> = dyn FnMut(&Thread<P>, MayStart) + Send;

impl<P: Platform> Task<P> {
    /// The two ends of a thread's result.
    ///
    /// # Safety
    ///
    /// It is called once for `thread`, and the task is run as no other.
    #[inline]
    pub unsafe fn of<T, F>(thread: Thread<P>, work: F) -> (Self, JoinHandle<P, T>)
    where
        T: Send + 'static,
        F: FnOnce(MayStart) -> Result<T, JoinError> + Send + 'static,
    {
        let mut work = Some(work);
        let task = move |thread: &Thread<P>, may_start| {
            // Caught as a whole, because dropping an unwanted result can panic too.
            JoinError::contain::<P>(|| {
                let work = work.take().expect("`run` consumes the task");
                let result = JoinError::catch::<P, _>(|| work(may_start));
                let result: AnyResult = result.map(|value| -> AnyValue { smallbox!(value) });
                // SAFETY: this is the thread's only task, and it runs once.
                drop(unsafe { thread.0.result.give(result) });
            });
        };
        let handle = JoinHandle {
            thread,
            unpack: Some(unpack::<T>),
        };
        (Self(smallbox!(task)), handle)
    }

    #[inline]
    pub fn run(mut self, thread: &Thread<P>, may_start: MayStart) {
        (self.0)(thread, may_start);
    }
}

fn unpack<T: Any>(value: AnyValue) -> T {
    let value = value.downcast::<T>().ok();
    value.expect("its task gives a `T`").into_inner()
}

/// The right to a thread's result. Dropping it lets the thread run on.
pub struct JoinHandle<P: Platform, T> {
    thread: Thread<P>,
    /// `None` once the result has been taken.
    unpack: Option<fn(AnyValue) -> T>,
}

impl<P: Platform, T> fmt::Debug for JoinHandle<P, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "JoinHandle({})", self.thread.label())
    }
}

impl<P: Platform, T> JoinHandle<P, T> {
    /// The thread.
    pub fn thread(&self) -> &Thread<P> {
        &self.thread
    }

    #[inline]
    fn take(&mut self) -> Option<Result<T, JoinError>> {
        let unpack = self.unpack.take()?;
        // SAFETY: a thread has one handle, and this is its only call.
        Some(unsafe { self.thread.0.result.take() }?.map(unpack))
    }
}

impl<P: Platform, T: Send> JoinHandle<P, T> {
    /// Waits for the thread to end, whatever interrupts come, and returns its result.
    #[inline]
    #[track_caller]
    pub fn join(self) -> Result<T, JoinError> {
        self.thread.prefetch();
        let _ = self.thread.await_end(WaitLimit::NONE, Location::caller());
        self.into_result()
    }

    /// The result of a thread that the caller has joined.
    #[inline]
    pub(crate) fn into_result(mut self) -> Result<T, JoinError> {
        // Only a thread that shutdown has given up on leaves none.
        self.take().unwrap_or(Err(JoinError::Stopped))
    }
}

impl<P: Platform, T> Drop for JoinHandle<P, T> {
    #[inline]
    fn drop(&mut self) {
        drop(self.take());
    }
}
