//! The ways in which a thread can end with no result.

use std::{
    any::Any,
    error::Error,
    fmt, io,
    panic::{self, AssertUnwindSafe},
};

use crate::{Platform, error::Stopped, event::Event};

/// Why a thread has no result.
#[non_exhaustive]
pub enum JoinError {
    /// It panicked with this payload.
    Panicked(Box<dyn Any + Send>),
    /// Its runtime shut down first.
    Stopped,
    /// The system had no stack, or no OS thread, for it.
    NotStarted(io::Error),
}

impl JoinError {
    /// The text of a panic's payload, if it is text.
    pub fn message(payload: &(dyn Any + Send)) -> Option<&str> {
        let owned = payload.downcast_ref::<String>().map(String::as_str);
        owned.or_else(|| payload.downcast_ref().copied())
    }

    /// Runs a thread's `body`, and makes an error of its unwinding.
    #[inline]
    pub(crate) fn catch<P: Platform, T>(body: impl FnOnce() -> Result<T, Self>) -> Result<T, Self> {
        panic::catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|payload| {
            if payload.is::<Stopped>() {
                return Err(Self::Stopped);
            }
            P::observe(Event::Panicked(&*payload));
            Err(Self::Panicked(payload))
        })
    }

    /// Runs code whose panic has no joiner to go to. The panic hook and the platform hear of it.
    #[inline]
    pub(crate) fn contain<P: Platform>(body: impl FnOnce()) {
        let _ = Self::catch::<P, _>(|| {
            body();
            Ok(())
        });
    }
}

impl fmt::Display for JoinError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Panicked(payload) => match Self::message(&**payload) {
                Some(message) => write!(f, "the thread panicked: {message}"),
                None => f.write_str("the thread panicked"),
            },
            Self::Stopped => f.write_str("the runtime shut down before the thread ended"),
            Self::NotStarted(cause) => write!(f, "the thread could not start: {cause}"),
        }
    }
}

impl fmt::Debug for JoinError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Error for JoinError {}
