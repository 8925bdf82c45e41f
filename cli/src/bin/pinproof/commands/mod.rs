//! Each subcommand has its `Args`, and a `run` that gives the exit status.

pub mod check;
pub mod completions;
pub mod confirm;
pub mod diagnose;
pub mod examples;
pub mod export;
#[cfg(unix)]
pub mod locks;
pub mod replay;
#[cfg(unix)]
pub mod run;
pub mod scan;
#[cfg(not(unix))]
pub mod unavailable;
pub mod watch;

#[cfg(not(unix))]
pub use {unavailable as locks, unavailable as run};
