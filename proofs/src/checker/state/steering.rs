//! What the driver knows and wants while it steers an execution through a trace.

use std::collections::{BTreeMap, BTreeSet};

use pinproof_runtime::thread::{Alarm, Readiness};

use super::task::TaskId;
use crate::Checker;

#[derive(Default)]
pub struct Steering {
    /// The thread that may take one step, and the length of the log when it was told so.
    pub grant: Option<(u64, usize)>,
    /// The free choices of that step.
    pub successor: Option<u64>,
    pub notified: Option<u64>,
    pub maybe: bool,
    /// The thread that a carrier is to mount, by the carrier's index.
    pub mount: Option<(usize, u64)>,
    /// Threads that have stopped before a step, and carriers before a mount.
    pub gated: BTreeMap<u64, TaskId>,
    pub idle: BTreeMap<usize, TaskId>,
    pub queued: BTreeSet<u64>,
    pub alarms: BTreeMap<u64, Alarm<Checker>>,
    pub sockets: BTreeMap<u64, Readiness<Checker>>,
}
