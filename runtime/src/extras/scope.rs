//! Structured concurrency: a scope's children end before it does, and the first failure cancels
//! the rest.
//!
//! # No child misses a cancellation
//!
//! The race: one child fails just as the owner forks another. The fork lists the new child, and
//! the failure marks the scope and copies the list, each under the scope's lock. So either the
//! fork sees the mark, and the child never runs, or the copy has the child, and it is interrupted.
//! An interrupt that comes before a thread starts is kept.
//!
//! Proved by `scope::no_child_misses_a_cancellation`.

use std::{
    cell::Cell,
    error::Error,
    fmt,
    panic::{self, AssertUnwindSafe, Location},
    sync::Arc,
};

use crate::{
    Interrupted, JoinError, Platform,
    event::Site,
    local::Bindings,
    platform::Mutex,
    thread::{Builder, JoinHandle, Thread, WaitLimit},
};

/// Why a scope, or one of its children, has no result.
#[derive(Debug)]
pub enum Failure<E> {
    /// A child returned this error.
    Failed(E),
    /// A child panicked, could not start, or was stopped.
    Died(JoinError),
    /// The owner was interrupted, and its interrupt flag is now clear.
    Interrupted,
    /// From [`Subtask::join`]: the child has no result, and [`Scope::run`] will tell the cause.
    Cancelled,
}

impl<E> From<Interrupted> for Failure<E> {
    fn from(_: Interrupted) -> Self {
        Self::Interrupted
    }
}

impl<E: fmt::Display> fmt::Display for Failure<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Failed(error) => error.fmt(f),
            Self::Died(error) => error.fmt(f),
            Self::Interrupted => Interrupted.fmt(f),
            Self::Cancelled => f.write_str("the scope was cancelled"),
        }
    }
}

impl<E: fmt::Debug + fmt::Display> Error for Failure<E> {}

/// Java's `StructuredTaskScope`, for children that fail with an `E`.
///
/// ```
/// use std::time::Duration;
///
/// use pinproof_runtime::{Config, Runtime, Scope, Thread, scope::Failure};
///
/// // SAFETY: the threads keep nothing of an OS thread, and lend nothing from their stacks.
/// let runtime = unsafe { Runtime::new(Config::default()) }?;
/// let order = runtime.spawn(|| {
///     let minute = Duration::from_secs(60);
///     Scope::run(|scope| {
///         let price = scope.fork(move || Thread::sleep(minute).map(|()| 3).or(Err("cancelled")));
///         let count = scope.fork(|| Err::<u32, _>("out of stock"));
///         Ok(price.join()? * count.join()?)
///     })
/// });
/// assert!(matches!(order.join().unwrap(), Err(Failure::Failed("out of stock"))));
/// # Ok::<(), std::io::Error>(())
/// ```
///
/// Only its owner forks:
///
/// ```compile_fail,E0277
/// fn share<T: Sync>() {}
/// share::<pinproof_runtime::Scope<()>>();
/// ```
pub struct Scope<P: Platform, E: Send> {
    family: Arc<P::Mutex<Family<P, E>>>,
    /// Ended children are forgotten when the list is this long, so a server can fork for ever.
    purge_at: Cell<usize>,
}

const FIRST_PURGE: usize = 64;

struct Family<P: Platform, E> {
    children: Vec<Thread<P>>,
    cancelled: bool,
    /// Why it was cancelled, unless the owner has panicked.
    cause: Option<Failure<E>>,
}

/// One child of a [`Scope`]. Dropping it gives up its result, but not the scope's wait for it.
pub struct Subtask<P: Platform, T>(Option<JoinHandle<P, Option<T>>>);

impl<P: Platform, T: Send> Subtask<P, T> {
    /// Waits for the child, unless interrupted, and returns its result.
    #[track_caller]
    pub fn join<E>(self) -> Result<T, Failure<E>> {
        let child = self.0.ok_or(Failure::Cancelled)?;
        child.thread().join()?;
        child.into_result().ok().flatten().ok_or(Failure::Cancelled)
    }
}

impl<P: Platform, E: Send + 'static> Scope<P, E> {
    /// Runs `body`, waits for every child that it forked, and returns the first failure if there
    /// was one.
    ///
    /// A failure interrupts all the children: a child's error or panic, an error or a panic of
    /// `body`, or an interrupt of the owner while it waits. A panic of `body` goes on once they
    /// have ended. `body` itself is not interrupted.
    #[track_caller]
    pub fn run<R>(body: impl FnOnce(&Self) -> Result<R, Failure<E>>) -> Result<R, Failure<E>> {
        let scope = Self {
            family: Arc::new(Mutex::new(Family {
                children: Vec::new(),
                cancelled: false,
                cause: None,
            })),
            purge_at: Cell::new(FIRST_PURGE),
        };
        // Caught, so that the wait for the children can unmount.
        let result = panic::catch_unwind(AssertUnwindSafe(|| body(&scope)));
        let result =
            result.map(|result| result.map_err(|cause| Self::cancel(&scope.family, Some(cause))));
        if result.is_err() {
            Self::cancel(&scope.family, None);
        }
        scope.await_children(Location::caller());
        let result = result.unwrap_or_else(|payload| panic::resume_unwind(payload));
        match scope.family.with(|family| family.cause.take()) {
            Some(cause) => Err(cause),
            None => Ok(result.expect("an error of the body leaves a cause")),
        }
    }

    /// Starts `body` on a virtual thread, with the caller's scoped values. Once the scope has been
    /// cancelled, it drops `body` unrun.
    ///
    /// # Panics
    ///
    /// If no runtime started the caller; [`fork_with`](Self::fork_with) works on any thread.
    #[track_caller]
    pub fn fork<T, F>(&self, body: F) -> Subtask<P, T>
    where
        T: Send + 'static,
        F: FnOnce() -> Result<T, E> + Send + 'static,
    {
        self.fork_with(Thread::builder(), body)
    }

    /// The same, on the thread that `builder` describes.
    #[track_caller]
    pub fn fork_with<T, F>(&self, builder: Builder<P>, body: F) -> Subtask<P, T>
    where
        T: Send + 'static,
        F: FnOnce() -> Result<T, E> + Send + 'static,
    {
        let child = builder.unstarted();
        if !self.admit(&child) {
            return Subtask(None);
        }
        let (family, bindings) = (self.family.clone(), Bindings::of_caller::<P>());
        let started = child.start_with(move |may_start| {
            let run = || may_start.map(|()| bindings.apply::<P, _>(body));
            let cause = match JoinError::catch::<P, _>(run) {
                Ok(Ok(value)) => return Ok(Some(value)),
                Ok(Err(error)) => Failure::Failed(error),
                Err(error) => Failure::Died(error),
            };
            Self::cancel(&family, Some(cause));
            Ok(None)
        });
        Subtask(Some(started.expect("nobody else has the new thread")))
    }

    /// Lists a child, unless the scope has been cancelled.
    fn admit(&self, child: &Thread<P>) -> bool {
        self.family.with(|family| {
            if family.children.len() >= self.purge_at.get() {
                family.children.retain(Thread::is_alive);
                self.purge_at
                    .set(FIRST_PURGE.max(2 * family.children.len()));
            }
            if !family.cancelled {
                family.children.push(child.clone());
            }
            !family.cancelled
        })
    }

    /// Interrupts the children, if this is the first failure.
    fn cancel(family: &P::Mutex<Family<P, E>>, mut cause: Option<Failure<E>>) {
        let children = family.with(|family| {
            (!family.cancelled).then(|| {
                (family.cancelled, family.cause) = (true, cause.take());
                family.children.clone()
            })
        });
        // A child that has failed is on its way out, and its locals' destructors may need to wait.
        let others = children
            .iter()
            .flatten()
            .filter(|child| child.id() != Thread::<P>::current_id());
        others.for_each(Thread::interrupt);
    }

    fn await_children(&self, site: Site) {
        let mut limit = WaitLimit::until::<P>(None);
        for child in self.family.with(|family| family.children.clone()) {
            while child.await_end(limit, site).is_err() {
                Self::cancel(&self.family, Some(Failure::Interrupted));
                limit = WaitLimit::NONE;
            }
        }
    }
}
