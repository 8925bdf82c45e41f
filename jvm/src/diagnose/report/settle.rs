//! What would confirm or refute a finding. It never asks for a dump that was given.

use crate::diagnose::{
    dump::Form,
    judge::{Analysis, Confidence, Finding, Kind},
    known::Need,
    progress::LONG_ENOUGH,
    snapshot::{Gap, activity::Activity},
};

const TAKE_JSON: &str = "`jcmd PID Thread.dump_to_file -format=json FILE`";

impl Analysis<'_> {
    /// Nothing if it is certain.
    pub(super) fn settle(&self, finding: &Finding<'_>) -> Option<String> {
        let step = || {
            self.dump_to_take(finding)
                .unwrap_or_else(|| self.thing_to_check(finding).into())
        };
        (finding.confidence != Confidence::Certain).then(step)
    }

    fn dump_to_take(&self, finding: &Finding<'_>) -> Option<String> {
        let (snapshot, history) = (&self.snapshot, &self.history);
        let is_unclear = self
            .culprits(finding)
            .iter()
            .any(|it| it.is_guessed || it.activity == Activity::Unclear);
        let has_stayed = finding
            .culprits
            .iter()
            .any(|&it| self.tallies[it].stayed + self.tallies[it].kept_running > 0);
        let has_full = history
            .dumps
            .iter()
            .any(|it| it.form.is_full() && !it.is_excerpt);
        let step = match (snapshot.gap, history.previous()) {
            (Some(Gap::Print), _) if has_full => "the full dump is from before this state; take a new one while it lasts.".into(),
            (Some(Gap::Print), _) => format!("run {TAKE_JSON} twice, 10 s apart, and pass those files too."),
            (Some(Gap::Excerpt), _) => format!("run `pinproof diagnose --pid PID`, or {TAKE_JSON} twice, 10 s apart, and pass the whole files."),
            (Some(Gap::Truncated), _) => format!("run {TAKE_JSON} again, and pass the whole file. If it breaks off at a thread's name, use -format=plain."),
            (Some(Gap::Untracked(_)), _) => "start the JVM without -Djdk.trackAllThreads=false, so that its dumps list every thread.".into(),
            (Some(Gap::PerhapsUntracked | Gap::Unseen), _) => format!("run {TAKE_JSON}; that form counts the threads that it omits."),
            _ if is_unclear && history.dumps.iter().all(|it| it.form != Form::Print) => {
                return Some("run `jcmd PID Thread.print -l` too, and pass it with the rest; it tells threads that are blocked from those that run.".into());
            }
            (None, None) if history.dumps.len() > 1 && finding.motion.is_still() => return None,
            (None, None) => "take another full dump 10 s later and pass both; work that has not moved is stuck.".into(),
            (None, Some((_, seconds))) if seconds < LONG_ENOUGH => {
                format!("these dumps are only {seconds:.1} s apart; add one from 10 s later.")
            }
            (None, Some(_)) if !has_stayed && !matches!(finding.kind, Kind::Healthy { .. } | Kind::Saturated | Kind::Pinned) && !finding.motion.is_still() => {
                "these threads came to their waits after the earlier dump; add one from after the last, to see whether they stay.".into()
            }
            (None, Some(_)) => return None,
        };
        Some(
            match snapshot.dump.jdk.filter(|it| it.may_crash_in_full_dump()) {
                Some(jdk) => format!(
                    "{step} Thread.dump_to_file can crash JDK {jdk} while virtual threads run (JDK-8364343), \
                 so use it only on a process that has hung or that you can lose."
                ),
                None => step,
            },
        )
    }

    fn thing_to_check(&self, finding: &Finding<'_>) -> &'static str {
        let culprits = self.culprits(finding);
        let first = culprits.first().map(|it| it.activity);
        let is_stamped = culprits
            .iter()
            .any(|it| super::words::is_stamped(&it.frames));
        match (&finding.kind, first.and_then(Activity::need)) {
            (Kind::Healthy { .. }, _) => {
                "a wait for a signal that never comes looks like a wait for work, so check that any threads listed are idle."
            }
            (Kind::Spinning | Kind::UnclearRunners, _) => {
                "read the code at that line; a loop there is a hang if only another virtual thread can end it."
            }
            (Kind::Saturated | Kind::Pinned, _) => {
                "read the code at that line; a sleep or a timed wait is a hang if a loop repeats it until another virtual thread acts."
            }
            (Kind::Exhausted | Kind::Starved | Kind::WakeUpLost | Kind::UnclearCarriers, _) => {
                "find what ends those waits; they last for ever if that needs a virtual thread to run."
            }
            (_, Some(Need::Pooled)) => {
                "read the pool's own counts of what is lent and who waits, in its metrics or through JMX."
            }
            _ if is_stamped => {
                "a StampedLock records no holder, so follow each path that takes it to where it is released."
            }
            (_, Some(Need::Lock | Need::ReadLock | Need::WriteLock)) => {
                "a heap dump (`jcmd PID GC.heap_dump FILE`) shows a lock's holder as `exclusiveOwnerThread`, and its queue."
            }
            (_, Some(Need::Monitor | Need::Class)) => {
                "read which monitors and classes the callers of those frames hold."
            }
            (Kind::Silent, _) => {
                "it is idle, and not hung, only if something outside Java is to wake it."
            }
            (_, Some(_)) => {
                "find what should end those waits; it is a hang if that task has ended, or can never start."
            }
            (_, None) => {
                "see whether that work should take so long, and whether the service still answers."
            }
        }
    }
}
