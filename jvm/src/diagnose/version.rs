//! A JDK's version, and the defects that depend on its update.

use std::fmt;

use pinproof_core::Profile;

/// `21.0.10` is update 10 of feature release 21.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Version {
    pub feature: u32,
    pub update: u32,
}

impl Version {
    /// From the start of `21.0.10+7` or `25+36`.
    pub fn parse(text: &[u8]) -> Option<Self> {
        let digits = text
            .split(|it| !it.is_ascii_digit() && *it != b'.')
            .next()?;
        let mut numbers = str::from_utf8(digits).ok()?.split('.').map(str::parse);
        Some(Self {
            feature: numbers.next()?.ok()?,
            update: numbers.nth(1).and_then(Result::ok).unwrap_or(0),
        })
    }

    /// The update that mends JDK-8369227, if this one has it: after a timed park, a virtual thread
    /// can miss the unpark that should end its next park.
    pub fn mends_lost_unpark(self) -> Option<Self> {
        let mended = Profile::of_version(self.feature)?
            .jdk()?
            .lost_unpark_mended_in?;
        Self::parse(mended.as_bytes())
            .filter(|it| it.feature == self.feature && it.update > self.update)
    }

    /// Whether it has JDK-8364343: `Thread.dump_to_file` can crash the JVM if a virtual thread
    /// mounts or unmounts meanwhile. JDK 26 mends it. 25.0.2 and 25.0.5.1 were seen to crash.
    pub fn may_crash_in_full_dump(self) -> bool {
        self.feature == 25
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.update {
            0 => write!(f, "{}", self.feature),
            update => write!(f, "{}.0.{update}", self.feature),
        }
    }
}
