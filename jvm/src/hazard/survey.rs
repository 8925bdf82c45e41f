//! All that `watch` or `scan` found.

use std::collections::HashSet;

use pinproof_core::{Cause, Profile, Site};

use super::Hang;

/// The answer for a finding or a profile. The least of several is the one that heads them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Verdict {
    /// A scenario that was built from a run can stop for good.
    Deadlock,
    /// It can run for ever and get nowhere.
    Livelock,
    /// It can hold every carrier until a timeout of a second or more.
    Stall,
    /// It hangs if threads share an object, which bytecode cannot show.
    MayHang,
    /// Too little was seen to tell.
    Inconclusive,
    /// A thread blocks and keeps its carrier.
    Pins,
    /// None of these was found. That is no proof.
    NothingFound,
}

impl Verdict {
    /// How it is spelled.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Deadlock => "deadlock",
            Self::Livelock => "livelock",
            Self::Stall => "stall",
            Self::MayHang => "may-hang",
            Self::Inconclusive => "inconclusive",
            Self::Pins => "pins",
            Self::NothingFound => "nothing-found",
        }
    }

    /// Whether it fails a build.
    pub fn is_hang(self) -> bool {
        self <= Self::MayHang
    }
}

/// The report of one command.
#[derive(Clone, Debug)]
pub struct Survey {
    /// `watch` or `scan`.
    pub command: &'static str,
    /// What was looked at: a command line, or a jar.
    pub subject: String,
    /// One for each profile.
    pub results: Vec<Outcome>,
    /// What was covered and what was not, a sentence each.
    pub notes: Vec<String>,
    /// The same in figures, for programs to read.
    pub coverage: serde_json::Value,
    /// Why too little was seen, if so. It makes a profile with no hang `inconclusive`.
    pub doubt: Option<String>,
}

/// What was found under one profile.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// The JDK's rules.
    pub profile: Profile,
    /// In the order in which they are shown.
    pub findings: Vec<Finding>,
}

/// A hang, or a place that pins.
#[derive(Clone, Debug)]
pub struct Finding {
    /// Which.
    pub verdict: Verdict,
    /// What happens, in one sentence.
    pub message: String,
    /// What threads wait for.
    pub resource: String,
    /// The methods that hold the monitor, are the initialiser, or take a lock of the cycle.
    pub sites: Vec<Site>,
    /// The stacks or chains of calls that lead there.
    pub paths: Vec<Path>,
    /// What it rests on that was not seen, a sentence each.
    pub assumes: Vec<String>,
    /// The scenario that shows it.
    pub hang: Option<Hang>,
}

/// A stack, or a chain of calls.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Path {
    /// What it shows.
    pub title: String,
    /// In the order of reading.
    pub frames: Vec<Site>,
}

impl Outcome {
    /// A remedy is checked on its own scenario alone, so this says where a cycle would outlast it.
    pub(crate) fn new(profile: Profile, mut findings: Vec<Finding>) -> Self {
        let cause = |it: &Finding| it.hang.as_ref().and_then(|it| it.result.cause);
        let method = |it: &Site| (it.class.clone(), it.method.clone());
        let cycles = (findings.iter()).filter(|it| cause(it) == Some(Cause::LockCycle));
        let in_cycles = HashSet::<_>::from_iter(cycles.flat_map(|it| &it.sites).map(method));
        for finding in &mut findings {
            if cause(finding) == Some(Cause::CarriersExhausted)
                && (finding.sites.iter()).any(|it| in_cycles.contains(&method(it)))
            {
                finding.assumes.push(
                    "This place is also part of a cycle, which is listed apart and hangs every JDK. No remedy below mends that.".into(),
                );
            }
        }
        Self { profile, findings }
    }
}

impl Survey {
    /// That of the worst finding of `outcome`.
    pub fn verdict(&self, outcome: &Outcome) -> Verdict {
        let verdicts = outcome.findings.iter().map(|it| it.verdict);
        let doubt = self.doubt.as_ref().map(|_| Verdict::Inconclusive);
        verdicts.chain(doubt).min().unwrap_or(Verdict::NothingFound)
    }

    /// The worst verdict under any profile.
    pub fn worst(&self) -> Verdict {
        let verdicts = self.results.iter().map(|it| self.verdict(it));
        verdicts.min().unwrap_or(Verdict::NothingFound)
    }

    /// A file name and a text for the scenario of each hang. Profiles that hang alike share one.
    pub fn scenarios(&self) -> Vec<(String, String)> {
        let mut files = indexmap::IndexMap::<&str, (&Finding, String)>::new();
        for outcome in &self.results {
            for finding in &outcome.findings {
                let Some(hang) = &finding.hang else { continue };
                let (_, options) = files
                    .entry(&hang.scenario)
                    .or_insert((finding, String::new()));
                *options += &format!("// pinproof check --profile {} FILE\n", outcome.profile);
            }
        }
        let file =
            |((scenario, (finding, commands)), number): ((&str, (&Finding, String)), u32)| {
                let class = finding.sites.first().map_or("", |it| &it.class);
                let mut name = super::template::simple_name(class).to_owned();
                name.retain(char::is_alphanumeric);
                let message = pinproof_report::text::printable(&finding.message);
                // At the end, so that the lines keep the numbers that the trace gives them.
                let text = format!("{scenario}\n// {message}\n{commands}");
                (format!("{number}-{name:.40}.pin"), text)
            };
        files.into_iter().zip(1..).map(file).collect()
    }
}
