//! The runtime's words, as the twins aim at them. If one moves, its twins pass, and so fail.

pub const PARK_WORD: &str = "thread/park_word.rs";
pub const READY_SIGNAL: u64 = 2;
pub const INTERRUPT: u64 = 8;
pub const STOP: u64 = 16;

pub const WAIT_QUEUE: &str = "locks/wait_queue.rs";
pub const HEAD_ASLEEP: u64 = 1;
pub const DEFER: u64 = 2;

pub const MONITOR: &str = "monitor/mod.rs";
pub const MONITOR_WAIT: &str = "monitor/wait.rs";
pub const WAKE: u64 = 1 << 63;

pub const RING: &str = "tuning/ring.rs";
pub const STEALING: &str = "tuning/stealing.rs";
pub const COMPENSATED: u64 = 0xFFFF << 16;

pub const CONDITION: &str = "locks/condition.rs";
pub const MAY_HAVE_WAITERS: u64 = 1;

pub const EDGES: &str = "os/edges.rs";
