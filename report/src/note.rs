//! The notes on a verdict, each as a sentence.

use crate::story::phrase::list;
use crate::{CheckResult, Finding, InWords, Note, Report, Verdict, Wait, label};

fn on_lines(lines: &[u32]) -> String {
    let plural = if lines.len() == 1 { "" } else { "s" };
    format!("on line{plural} {}", list(lines.iter().map(u32::to_string)))
}

impl InWords for Note {
    fn in_words(&self) -> String {
        match self {
            Self::FailsOn {
                profile,
                verdict: Verdict::Inconclusive,
                ..
            } => format!(
                "{} runs it by other rules, and was not searched to the end. See --profile {profile}.",
                profile.in_words()
            ),
            Self::FailsOn {
                profile,
                verdict,
                cause,
            } => format!(
                "It fails on {}: {}. See --profile {profile}.",
                profile.in_words(),
                label(*verdict, *cause)
            ),
            Self::FailsWithMore {
                threads,
                count,
                verdict,
                cause,
            } => format!(
                "It fails with {}: {}. To ask about every count, write `[many]`.",
                list(threads.iter().map(|it| format!("{it}[{count}]"))),
                label(*verdict, *cause)
            ),
            Self::Pins { reason, lines } => {
                format!(
                    "Threads are still pinned {} {}.",
                    reason.in_words(),
                    on_lines(lines)
                )
            }
            Self::Idle { thread, line, wait } => {
                format!(
                    "The daemon {thread} can be left idle on line {line}, waiting for {}.",
                    wait.in_words()
                )
            }
            Self::BareWaits { lines } => format!(
                "It assumes no spurious wake-up: no loop tests again after the wait {}.",
                on_lines(lines)
            ),
            Self::LostUnpark { line, update } => format!(
                "It needs {update} or later: before that, the timed wait on line {line} can make a \
                 later wait miss its wake-up (JDK-8369227)."
            ),
            Self::LostUpdate {
                line,
                object,
                other,
            } => format!(
                "The update on line {line} reads and then writes, as `+=` and `++` do in Java, and \
                 {other} writes {object} in between. The atomic form is addAndGet."
            ),
            Self::EarlyTimeout { line } => format!(
                "The timeout on line {line}, of a second or more, expires while other threads could \
                 still run. That takes a pause as long as the timeout."
            ),
            Self::NoDaemon { thread } => format!(
                "{thread} must keep going round its loop. If it may wait for work for ever, declare \
                 it `daemon`."
            ),
        }
    }
}

impl InWords for Wait {
    /// To follow "waits for".
    fn in_words(&self) -> String {
        match self {
            Self::Monitor { object } | Self::Lock { object } => object.to_string(),
            Self::Class { object } => format!("class {object}"),
            Self::Join { object } => format!("{object} to end"),
            Self::Notify { object } => format!("a notify on {object}"),
            Self::Signal { object } => format!("a signal on {object}"),
            Self::Permit { object } => format!("a permit of {object}"),
            Self::Latch { object } => format!("latch {object}"),
            Self::Unpark => "an unpark".into(),
            Self::Poller => "the socket poller".into(),
            Self::Carrier => "a carrier".into(),
            Self::Nothing => "nothing".into(),
        }
    }
}

impl Report {
    /// What else the reader of `result` needs to know, other than a verdict that the report shows.
    pub(crate) fn notes_on(&self, result: &CheckResult) -> Vec<String> {
        let is_shown = |note: &&Note| matches!(note, Note::FailsOn { profile, .. } if self.results.iter().any(|it| it.profile == *profile));
        result
            .notes
            .iter()
            .filter(|it| !is_shown(it))
            .map(Note::in_words)
            .collect()
    }
}

/// What explains `finding` besides its trace.
pub(crate) fn on_finding(finding: &Finding) -> Vec<String> {
    let poller = "Only Linux polls sockets from virtual threads. On macOS and Windows, or with \
                  -Djdk.pollerMode=1, a pinned read needs no other carrier.";
    let polls = finding.stuck.iter().any(|it| it.wait == Wait::Poller);
    (finding.notes.iter().map(Note::in_words))
        .chain(polls.then(|| poller.to_owned()))
        .collect()
}
