//! A scenario language for Java locking patterns, and an explorer of all their schedules.
//!
//! To keep a locking pattern safe, check it in a `#[test]`:
//!
//! ```
//! use pinproof_models::{assert_safe, report::Profile};
//!
//! let pattern = "monitor m[2]  lock l
//!     virtual worker[3] { synchronized (m[id % 2]) { l.lock() sleep() l.unlock() } }";
//! assert_safe(pattern, Profile::Jdk25);
//! ```
//!
//! If some schedule fails, the test panics with its trace. [`check`] gives the result as a value,
//! and [`explorer::check`] takes every option.

#![forbid(unsafe_code)]

pub mod catalogue;
pub mod explorer;
pub mod language;
mod machine;
pub mod program;
#[cfg(feature = "random")]
pub mod random;
pub mod remedy;

pub use language::{Error, Overrides, Scenario};
pub use pinproof_report as report;
pub use program::Program;

use report::{CheckResult, Profile, Report, Source, Verdict};

const NAME: &str = "scenario";

/// Checks the scenario `text` under `profile`, with the default options.
///
/// ```
/// use pinproof_models::report::{Cause, Profile};
///
/// let netflix = pinproof_models::catalogue::find("netflix").unwrap();
/// let result = pinproof_models::check(netflix.text, Profile::Jdk21)?;
/// assert_eq!(result.cause, Some(Cause::CarriersExhausted));
/// # Ok::<(), pinproof_models::Error>(())
/// ```
pub fn check(text: &str, profile: Profile) -> Result<CheckResult, Error> {
    let program = Scenario::parse(NAME, text)?.program(&Overrides::default())?;
    Ok(explorer::check(&program, profile, &Default::default()))
}

/// Asserts that no schedule of the scenario `text` fails under `profile`.
///
/// # Panics
///
/// With the error if it is no scenario, and with the report if its verdict is not `safe`.
#[track_caller]
pub fn assert_safe(text: &str, profile: Profile) {
    let result = match check(text, profile) {
        Ok(result) => result,
        Err(error) => panic!("{error}"),
    };
    if result.verdict != Verdict::Safe {
        let (name, text) = (NAME.to_owned(), text.to_owned());
        panic!("{}", Report::new(Some(Source { name, text }), vec![result]));
    }
}
