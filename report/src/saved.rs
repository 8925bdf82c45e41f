//! Reports as JSON, and the source text that goes with them.

use std::{collections::BTreeSet, env, error::Error, fmt, fs};

use serde::{Deserialize, Serialize};

use super::{CheckResult, Edition, Place};

/// The `version` of the JSON that this release writes.
pub const FORMAT_VERSION: u32 = 2;

/// The results for one program, with all that is needed to show them and to replay them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    /// The version of the format.
    pub version: u32,
    /// The scenario that was checked. Rust code has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scenario: Option<Source>,
    /// The rules of the language that the scenario was checked under.
    #[serde(default)]
    pub edition: Edition,
    /// The Rust files that steps point into.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<Source>,
    /// The names that were swept: `carriers`, or constants.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sweep: Vec<String>,
    /// One for each profile and size.
    pub results: Vec<CheckResult>,
}

impl Report {
    /// A report in the current format.
    pub fn new(scenario: Option<Source>, results: Vec<CheckResult>) -> Self {
        Self {
            version: FORMAT_VERSION,
            scenario,
            edition: Edition::default(),
            sources: Vec::new(),
            sweep: Vec::new(),
            results,
        }
    }
}

/// A file that steps point into.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Source {
    /// Its path, as the user gave it.
    pub name: String,
    /// All of its text.
    pub text: String,
}

/// Why a text is not a report that this release can read.
#[derive(Debug)]
#[non_exhaustive]
pub enum ReadError {
    /// It is not JSON, or not of this shape.
    Malformed(serde_json::Error),
    /// Its format has another version.
    Version(u64),
}

impl fmt::Display for ReadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Malformed(error) => {
                write!(
                    f,
                    "this is not what `pinproof check --format json` prints: {error}"
                )
            }
            Self::Version(version) => write!(
                f,
                "its format has version {version}, and this pinproof reads up to version {FORMAT_VERSION}"
            ),
        }
    }
}

impl Error for ReadError {}

impl Report {
    /// A report on Rust code, with the files that its steps point into.
    ///
    /// A place is relative to the workspace, and a test runs in its package, so each file is
    /// looked for from the current directory upwards. One that is not there shows no source text.
    pub fn for_rust(results: Vec<CheckResult>) -> Self {
        let findings = results.iter().flat_map(|result| &result.findings);
        let places = findings
            .flat_map(|finding| &finding.trace)
            .filter_map(|step| step.place.as_ref());
        let names: BTreeSet<&String> = places.filter_map(|place| place.file.as_ref()).collect();
        let here = env::current_dir().unwrap_or_default();
        let read = |name: &String| {
            let text = here
                .ancestors()
                .find_map(|dir| fs::read_to_string(dir.join(name)).ok())?;
            Some(Source {
                name: name.clone(),
                text,
            })
        };
        let sources = names.into_iter().filter_map(read).collect();
        Self {
            sources,
            ..Self::new(None, results)
        }
    }

    /// The saved form.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("every map in a report has strings for keys")
            + "\n"
    }

    /// Reads the saved form. Fields that this release does not know are passed over.
    pub fn from_json(text: &str) -> Result<Self, ReadError> {
        #[derive(Deserialize)]
        struct Header {
            version: u64,
        }
        let Header { version } = serde_json::from_str(text).map_err(ReadError::Malformed)?;
        if !(1..=FORMAT_VERSION.into()).contains(&version) {
            return Err(ReadError::Version(version));
        }
        let mut report: Self = serde_json::from_str(text).map_err(ReadError::Malformed)?;
        if version == 1 {
            report.migrate_from_version_1();
        }
        Ok(report)
    }

    /// Its scenario keeps the meaning that it had, in which every thread but a daemon must end.
    fn migrate_from_version_1(&mut self) {
        (self.version, self.edition) = (FORMAT_VERSION, Edition::First);
        for finding in self.results.iter_mut().flat_map(|it| &mut it.findings) {
            let threads = &finding.threads;
            for stuck in finding
                .stuck
                .iter_mut()
                .filter(|it| it.wait == super::Wait::Nothing)
            {
                stuck.spins = !threads
                    .iter()
                    .any(|it| it.daemon && it.name == stuck.thread);
            }
        }
    }

    /// The file that `place` points into.
    pub(super) fn source_of(&self, place: &Place) -> Option<&Source> {
        match &place.file {
            None => self.scenario.as_ref(),
            Some(file) => self.sources.iter().find(|source| source.name == *file),
        }
    }

    /// The text at `place`: its statement if its length is known, and else its whole line.
    pub(super) fn statement_at(&self, place: &Place) -> Option<&str> {
        let index = usize::try_from(place.line.checked_sub(1)?).ok()?;
        let line = self.source_of(place)?.text.lines().nth(index)?;
        let start = (place.column as usize).saturating_sub(1);
        let statement = line.get(start..start + place.length as usize);
        Some(statement.filter(|it| !it.is_empty()).unwrap_or(line).trim())
    }
}
