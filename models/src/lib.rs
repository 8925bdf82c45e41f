//! A scenario language for Java locking patterns, and an explorer of all their schedules.

#![forbid(unsafe_code)]

pub mod report;
