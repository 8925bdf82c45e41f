//! Each subcommand has its `Args`, and a `run` that gives the exit status.

pub mod check;
pub mod completions;
pub mod confirm;
pub mod diagnose;
pub mod examples;
pub mod export;
pub mod locks;
pub mod replay;
pub mod run;
pub mod scan;
