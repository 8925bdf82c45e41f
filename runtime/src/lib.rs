//! Virtual threads on real stacks, with the pinning rules of JDK 21 and JDK 25.
//!
//! ```
//! use pinproof_runtime::{Config, Monitor, Policy, Runtime, Thread};
//!
//! // SAFETY: the threads below keep nothing of an OS thread, and lend nothing from their stacks.
//! let runtime = unsafe { Runtime::new(Config::new(Policy::JDK25).carriers(2)) }?;
//! let monitor = Monitor::new();
//! let worker = runtime.spawn(move || monitor.synchronized(Thread::yield_now));
//! assert!(matches!(worker.join(), Ok(Ok(()))));
//! # Ok::<(), std::io::Error>(())
//! ```
//!
//! Everything is generic over a [`Platform`], so that loom and shuttle check the code that ships.
//! The names at the root of the crate are those types on the operating system, [`Os`].
//!
//! # The source
//!
//! | Folder         | Holds                                                                      |
//! | -------------- | -------------------------------------------------------------------------- |
//! | `continuation` | A stack that can be suspended, frozen and thawed. It imports nothing else  |
//! | `thread`       | Virtual threads: mounting, blocking, waking and joining                    |
//! | `scheduler`    | The carriers' loop, and how many carriers may be awake                     |
//! | `sync`         | Monitors, and under `locks`, `java.util.concurrent`                        |
//! | `os`           | The [`Platform`] that ships: atomics, OS threads, timers and the poller    |
//! | `tuning`       | Work stealing, prefetching, and freezing idle threads                      |
//! | `extras`       | Sockets, files, thread-locals, scopes, dumps and pinned events             |
//!
//! The first four are the minimal runtime. Start at `sync/monitor/mod.rs`.
//!
//! # The contract
//!
//! Creating a [`Runtime`] or a [`Continuation`] is `unsafe`, because all the code that runs on it
//! must keep two rules that Rust cannot enforce. Whenever that code blocks, yields or suspends:
//!
//! 1. It holds nothing that belongs to one OS thread: no borrow of a `thread_local!`, no `!Send`
//!    value shared with one, no guard of a `std::sync` lock. It may go on under another OS thread.
//!    The compiler may keep a thread-local's address across a call, so a function that can suspend
//!    reaches thread-locals only through an `#[inline(never)]` one that cannot.
//! 2. Nobody else uses a pointer into its stack, as the children of `std::thread::scope` would.
//!    The stack may be frozen.
//!
//! A bare [`Continuation`] is not a thread, so it must not suspend inside a closure that it has
//! passed to this crate, such as [`Thread::native`]'s: that call belongs to whoever resumed it.

#[cfg(not(unix))]
compile_error!("pinproof-runtime maps its stacks with mmap, so it needs Linux, macOS or a BSD");

mod config;
pub mod continuation;
mod error;
pub mod event;
mod extras;
mod finally;
mod os;
pub mod platform;
pub mod runtime;
mod scheduler;
pub mod sync;
pub mod thread;
mod tuning;

pub use config::Config;
pub use continuation::Continuation;
pub use error::{Interrupted, Misuse};
pub use extras::{dump, fs, local, net, scope};
pub use os::Os;
pub use pinproof_core::policy;
pub use platform::Platform;
pub use policy::Policy;
pub use thread::JoinError;

/// What a model checker needs to supply a run queue, or to prove a piece alone. It is no part of the
/// public interface, and changes without notice.
#[doc(hidden)]
pub mod internals {
    pub use crate::{
        os::edges::Edges,
        scheduler::{Activation, Carrier, Carriers, Pool, RunQueue},
        thread::{oneshot::Oneshot, runnable::Runnable},
        tuning::Stealing,
    };
}

/// How the compiler spells this crate's source folder, so that a checker can tell the runtime's
/// atomics from a user's.
#[doc(hidden)]
pub const SOURCE_FOLDER: &str = file!().split_at(file!().len() - "lib.rs".len()).0;

/// Declares `Thread`, `Monitor` and the rest as the runtime's types on one platform.
#[macro_export]
macro_rules! platform_types {
    ($platform:ty) => {
        $crate::platform_types! { $platform:
            Runtime = runtime,
            Thread = thread,
            Builder = thread,
            JoinHandle<T> = thread,
            Monitor = sync,
            ReentrantLock = sync,
            Condition = sync,
            ReadWriteLock = sync,
            Semaphore = sync,
            Latch = sync,
            Completion = sync,
            BlockingQueue<T> = sync,
            ClassInit = sync,
            Local<T> = local,
            ScopedValue<T> = local,
            Scope<E> = scope,
            Subtask<T> = scope,
        }
    };
    ($platform:ty: $($name:ident $(<$item:ident>)? = $module:ident,)*) => {$(
        #[doc = concat!(
            "`", stringify!($module), "::", stringify!($name), "` on `", stringify!($platform), "`."
        )]
        pub type $name $(<$item>)? = $crate::$module::$name<$platform $(, $item)?>;
    )*};
}

platform_types!(Os);
