//! What the `pinproof` command does, for Rust programs. The binary adds only arguments and a
//! terminal.
//!
//! ```
//! use pinproof::{Status, check::Check};
//! use pinproof_models::Scenario;
//!
//! let scenario = Scenario::parse("stuck.pin", "latch l = 1\nvirtual t { l.await() }")?;
//! let report = Check::default().run(&scenario)?;
//! assert_eq!(Status::of(&report), Status::Violation);
//! println!("{report}");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]

pub mod check;
mod error;
pub mod replay;
#[cfg(unix)]
pub mod run;
mod status;

pub use error::Error;
pub use status::Status;

/// The scenario, as a report carries it.
fn source(scenario: &pinproof_models::Scenario) -> pinproof_models::report::Source {
    pinproof_models::report::Source {
        name: scenario.name().into(),
        text: scenario.text().into(),
    }
}
