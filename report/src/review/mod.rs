//! The findings of `check`, `watch` or `scan` in the one form that a build reads: to pass or fail
//! it, to hold against a [`Baseline`], and to write as JUnit XML or SARIF.

mod baseline;
mod check;
mod junit;
mod sarif;
mod summary;

pub use baseline::Baseline;
use pinproof_core::{Profile, Site};
use serde::Serialize;

/// All that one command found.
#[derive(Clone, Debug, Default)]
pub struct Review {
    /// `check`, `watch` or `scan`.
    pub command: &'static str,
    /// One for each subject and profile.
    pub cases: Vec<Case>,
    /// The inputs that could not be checked.
    pub errors: Vec<InputError>,
    /// The least level of an alert that fails the build.
    pub fails_from: Level,
}

/// What was found in one subject under one profile.
#[derive(Clone, Debug)]
pub struct Case {
    /// A scenario with its size, a jar, or a command.
    pub subject: String,
    /// The rules that it was judged by.
    pub profile: Profile,
    /// The command's own word for the result.
    pub verdict: &'static str,
    /// A limit kept something from being looked at, so there may be more than these alerts.
    pub is_cut_short: bool,
    /// What the verdict covers.
    pub notes: Vec<String>,
    /// The findings.
    pub alerts: Vec<Alert>,
}

/// One finding.
#[derive(Clone, Debug, Default)]
pub struct Alert {
    /// The command's own word for it.
    pub verdict: &'static str,
    /// [`Level::Failure`] or [`Level::Warning`].
    pub level: Level,
    /// One sentence.
    pub message: String,
    /// The scenario that the names of its sites belong to. Java's names need none.
    pub scenario: Option<String>,
    /// Where it is, the best place to start first. With the verdict, their names identify it.
    pub sites: Vec<Location>,
    /// How it comes about.
    pub paths: Vec<Path>,
    /// What to do about it.
    pub advice: Vec<String>,
    /// It is in the baseline. [`Baseline::apply`] sets this.
    pub is_accepted: bool,
}

/// A stack, a chain of calls or a trace.
#[derive(Clone, Debug, Serialize)]
pub struct Path {
    /// What it shows.
    pub title: String,
    /// In the order of reading.
    pub frames: Vec<Location>,
}

/// A named place in the user's code.
#[derive(Clone, Debug, Serialize)]
pub struct Location {
    /// A method, or what a scenario's thread does there. It has no line number in it.
    pub name: String,
    /// The source file, with `/` between its folders.
    pub file: Option<String>,
    /// Counted from 1.
    pub line: Option<u32>,
}

/// An input that could not be checked.
#[derive(Clone, Debug, Serialize)]
pub struct InputError {
    /// Its path.
    pub file: String,
    /// Why.
    pub message: String,
}

/// How much something matters to a build. The greatest of several counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Level {
    /// Nothing was found.
    Clean,
    /// Threads pin, and no hang was found.
    Warning,
    /// Nothing fails, but a limit cut the work short.
    Inconclusive,
    /// It can hang, or fail in another way.
    #[default]
    Failure,
}

impl Review {
    /// The review of a `command` that read all its input.
    pub fn new(command: &'static str, cases: Vec<Case>) -> Self {
        Self {
            command,
            cases,
            ..Self::default()
        }
    }

    /// The worst of its cases.
    pub fn level(&self) -> Level {
        let levels = self.cases.iter().map(|it| self.level_of(it));
        levels.max().unwrap_or(Level::Clean)
    }

    /// Gives each location the path that `find` has for its file, if it has one.
    pub fn relocate(&mut self, mut find: impl FnMut(&str) -> Option<String>) {
        for alert in self.cases.iter_mut().flat_map(|it| &mut it.alerts) {
            let frames = alert.paths.iter_mut().flat_map(|it| &mut it.frames);
            for file in alert
                .sites
                .iter_mut()
                .chain(frames)
                .flat_map(|it| &mut it.file)
            {
                if let Some(found) = find(file) {
                    *file = found;
                }
            }
        }
    }

    pub(crate) fn level_of(&self, case: &Case) -> Level {
        let level = |it: &Alert| match it.is_accepted {
            true => Level::Clean,
            false if self.fails(it) => Level::Failure,
            false => it.level,
        };
        let doubt = case.is_cut_short.then_some(Level::Inconclusive);
        (case.alerts.iter().map(level).chain(doubt).max()).unwrap_or(Level::Clean)
    }

    fn fails(&self, alert: &Alert) -> bool {
        !alert.is_accepted && alert.level >= self.fails_from
    }

    fn alerts(&self) -> impl Iterator<Item = (&Case, &Alert)> {
        (self.cases.iter()).flat_map(|case| case.alerts.iter().map(move |alert| (case, alert)))
    }
}

impl Case {
    /// What to say of it if it is cut short.
    fn doubt(&self) -> String {
        format!(
            "{} on {} is inconclusive: {}",
            self.subject,
            self.profile,
            self.notes.join("; ")
        )
    }
}

impl From<&Site> for Location {
    /// Its file is where its package would put it: `com/example/Outer.java`.
    fn from(site: &Site) -> Self {
        let folder =
            (site.class.rsplit_once('.')).map_or(String::new(), |it| it.0.replace('.', "/") + "/");
        Self {
            name: format!("{}.{}", site.class, site.method),
            file: site.file.as_ref().map(|file| folder + file),
            line: site.line,
        }
    }
}

impl std::fmt::Display for Location {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match (&self.file, self.line) {
            (Some(file), Some(line)) => write!(f, "{} ({file}:{line})", self.name),
            (Some(file), None) => write!(f, "{} ({file})", self.name),
            (None, _) => f.write_str(&self.name),
        }
    }
}
