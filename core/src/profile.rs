//! The JDKs that pinproof knows. To add one, add its profile and its row here.

use std::ops::RangeInclusive;

use crate::{policy::Policy, vocabulary::words};

words! {
    /// A [`Policy`] that has a name. The JDKs come in order of age.
    Profile {
        /// JDK 21: the carrier owns a monitor, and is pinned by it.
        Jdk21 = "jdk21",
        /// JDK 22: the same, and a pinned socket read needs another carrier to end.
        Jdk22 = "jdk22",
        /// JDK 23: as 22, and file I/O gets no spare carrier.
        Jdk23 = "jdk23",
        /// JDK 24 and 25: the virtual thread owns a monitor, and unmounts with it.
        Jdk25 = "jdk25" | "jdk24",
        /// JDK 26: as 25, and a wait for a class may unmount.
        Jdk26 = "jdk26",
        /// The carrier owns a monitor and its thread unmounts all the same.
        Naive = "naive",
    }
}

/// What is known of the JDK that a profile stands for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Jdk {
    /// Its feature versions.
    pub versions: RangeInclusive<u32>,
    /// Whether its rules were measured on a JVM. If not, they come from reading its source.
    pub is_measured: bool,
    /// The update before which a timed park can make a later untimed one miss its wake-up
    /// (JDK-8369227).
    pub lost_unpark_mended_in: Option<&'static str>,
}

impl Profile {
    /// Those that are checked side by side unless one is named: the JDKs with long-term support,
    /// and the lesson.
    pub const USUAL: &[Self] = &[Self::Jdk21, Self::Jdk25, Self::Naive];

    const fn row(self) -> (Policy, Option<Jdk>) {
        let (policy, versions, is_measured, lost_unpark_mended_in) = match self {
            Self::Jdk21 => (Policy::JDK21, 21..=21, true, None),
            Self::Jdk22 => (Policy::JDK22, 22..=22, false, None),
            Self::Jdk23 => (Policy::JDK23, 23..=23, false, None),
            Self::Jdk25 => (Policy::JDK25, 24..=25, true, Some("25.0.3")),
            Self::Jdk26 => {
                let policy = Policy {
                    class_wait_may_unmount: true,
                    ..Policy::JDK25
                };
                (policy, 26..=26, false, Some("26.0.1"))
            }
            Self::Naive => return (Policy::NAIVE, None),
        };
        let jdk = Jdk {
            versions,
            is_measured,
            lost_unpark_mended_in,
        };
        (policy, Some(jdk))
    }

    /// Its rules.
    pub const fn policy(self) -> Policy {
        self.row().0
    }

    /// The JDK that behaves this way, if one does.
    pub const fn jdk(self) -> Option<Jdk> {
        self.row().1
    }

    /// Whether some JDK behaves this way.
    pub const fn is_real(self) -> bool {
        self.jdk().is_some()
    }

    /// The profiles of real JDKs, from the oldest.
    pub fn real() -> impl DoubleEndedIterator<Item = Self> {
        Self::ALL.iter().copied().filter(|it| it.is_real())
    }

    /// The profile with exactly these rules.
    pub fn of(policy: Policy) -> Option<Self> {
        Self::ALL.iter().copied().find(|it| it.policy() == policy)
    }

    /// The profile for a JDK's feature version. A JDK after [`Profile::newest_version`] gets the
    /// newest profile. One before 21 gets none, since its virtual threads were not final.
    pub fn of_version(version: u32) -> Option<Self> {
        Self::real().rfind(|it| it.jdk().is_some_and(|jdk| *jdk.versions.start() <= version))
    }

    /// The last feature version that a profile describes.
    pub fn newest_version() -> u32 {
        let versions = Self::real().filter_map(Self::jdk);
        versions.map(|it| *it.versions.end()).fold(0, u32::max)
    }

    /// What every command says of a JDK that is newer than any profile.
    pub fn warning_for_version(version: u32) -> Option<String> {
        let newest = Self::newest_version();
        (version > newest).then(|| {
            format!(
                "JDK {version} is newer than any that this pinproof knows. \
                 It is taken to behave as JDK {newest}."
            )
        })
    }

    /// Why `word`, such as `jdk30`, names no profile, if it names a JDK that is too new.
    pub fn refusal_of_newer(word: &str) -> Option<String> {
        let version: u32 = word.strip_prefix("jdk")?.parse().ok()?;
        let nearest = Self::of_version(version)?;
        (version > Self::newest_version()).then(|| {
            format!(
                "JDK {version} is newer than any that this pinproof knows; the newest is {nearest}"
            )
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_version_has_the_profile_of_its_name() {
        for version in 21..=Profile::newest_version() {
            assert_eq!(
                Profile::of_version(version),
                format!("jdk{version}").parse().ok()
            );
            assert_eq!(Profile::warning_for_version(version), None);
        }
        assert_eq!(Profile::of_version(20), None);
    }

    #[test]
    fn a_newer_jdk_gets_the_newest_profile_and_is_named() {
        let next = Profile::newest_version() + 1;
        assert_eq!(Profile::of_version(next), Profile::real().next_back());
        let warnings = [
            Profile::warning_for_version(next),
            Profile::refusal_of_newer(&format!("jdk{next}")),
        ];
        assert!(
            warnings
                .iter()
                .all(|it| it.as_ref().unwrap().contains("newer"))
        );
    }
}
