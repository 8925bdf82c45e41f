//! Scenarios on the real runtime: [`check`] under loom or shuttle, [`replay`] step for step, and
//! [`run`] on OS threads. One interpreter serves all three.

mod checked;
mod circling;
mod conform;
mod engine;
mod interpreter;
mod ints;
mod likeness;
mod live;
mod monitor;
mod outcome;
mod replay;
mod rounds;
mod stage;
mod statements;
mod watchdog;
mod world;

pub(crate) use checked::on_monitors;
pub use conform::follow_on_model;
pub use engine::{Options, Sample, check, sample};
pub use live::{MAX_PLATFORM_THREADS, MAX_THREADS, run, run_for};
pub(crate) use monitor::OwnMonitor;
pub use outcome::{Ending, Lifetime, Pin, Run, Waiting};
pub use replay::{confirm, replay};
