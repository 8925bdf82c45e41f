//! pinproof's work with real JVMs.

#![forbid(unsafe_code)]

pub mod confirm;
pub mod diagnose;
pub mod export;
pub mod hazard;
pub mod scan;
pub mod watch;
