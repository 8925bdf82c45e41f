//! Whether a snapshot is a hang. Each rule looks for one mechanism, and the gravest finding decides.

mod carriers;
mod cycles;
mod locks;
mod silence;
mod stalls;

use pinproof_core::Cause;

use super::{
    dump::GroupId,
    history::{History, Motion},
    known::Need,
    progress::{Progress, Tally},
    snapshot::{Gap, Group, Snapshot, activity::Activity},
};
pub use cycles::Member;

/// Whether a process is hung.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// Threads wait, and nothing can end those waits.
    Deadlock,
    /// Loops hold the carriers that other threads need.
    Livelock,
    /// Work has stopped, and nothing shows a deadlock.
    Stalled,
    /// The evidence shows neither a hang nor health.
    Inconclusive,
    /// Blocked threads hold carriers, and let go of them again.
    AtRisk,
    /// Work moves, or there is none that waits.
    Healthy,
}

impl Verdict {
    /// How reports spell it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Deadlock => "deadlock",
            Self::Livelock => "livelock",
            Self::Stalled => "stalled",
            Self::Inconclusive => "inconclusive",
            Self::AtRisk => "at-risk",
            Self::Healthy => "healthy",
        }
    }

    /// Whether work has stopped.
    pub fn is_hung(self) -> bool {
        matches!(self, Self::Deadlock | Self::Livelock | Self::Stalled)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Confidence {
    /// The dumps leave no other reading.
    Certain,
    /// Another reading needs something that the dumps show no sign of.
    Likely,
    /// It is the best of several readings.
    Possible,
}

impl Confidence {
    pub fn name(self) -> &'static str {
        match self {
            Self::Certain => "certain",
            Self::Likely => "likely",
            Self::Possible => "possible",
        }
    }

    fn likely_if(is_supported: bool) -> Self {
        if is_supported {
            Self::Likely
        } else {
            Self::Possible
        }
    }
}

pub enum Kind<'a> {
    /// Each member wants what the next holds, by the dump's own word.
    Cycle {
        members: Vec<Member<'a>>,
        more_cycles: usize,
    },
    /// Threads wait for locks that only they can be holding.
    SuspectedCycle,
    /// Every carrier is held by a thread that waits for one without a carrier.
    Exhausted,
    /// A thread has no carrier although one is idle.
    WakeUpLost,
    /// Threads wait for a lock whose holder has ended, or waits for ever.
    Abandoned,
    /// Every thread waits for another, and nothing is left that could wake the first.
    Silent,
    /// Every carrier is held by threads that do not let go, while others need one.
    Starved,
    /// Work has not moved, or waits for a pool to which nothing will come back.
    Stalled,
    /// Every carrier is held, at least one by a loop.
    Spinning,
    /// The dump leaves threads out.
    Partial(Gap),
    /// Every carrier is held, by something that will let go.
    Saturated,
    /// Every carrier is held, and whether that ends may depend on a thread that has none.
    UnclearCarriers,
    /// Work waits, and the dumps do not show whether it gets on.
    UnclearProgress,
    /// Threads run, spin or are blocked, and the dump does not say which.
    UnclearRunners,
    /// Threads wait for a lock, and no holder is in sight that will let go.
    UnclearHolder,
    /// Threads wait for a result or a permit, and no thread in sight is working towards it.
    UnclearSignal,
    /// Some carriers are held.
    Pinned,
    /// With whether work is seen to have gone on since an earlier dump.
    Healthy { has_moved: bool },
}

pub struct Finding<'a> {
    pub kind: Kind<'a>,
    pub confidence: Confidence,
    /// The groups that it is about.
    pub culprits: Vec<GroupId>,
    pub motion: Motion,
}

impl<'a> Finding<'a> {
    fn new(
        kind: Kind<'a>,
        confidence: Confidence,
        culprits: &[&Group<'_>],
        motion: Motion,
    ) -> Self {
        let mut culprits = culprits.to_vec();
        culprits.sort_by_key(|it| std::cmp::Reverse(it.count));
        Self {
            kind,
            confidence,
            culprits: culprits.iter().map(|it| it.id).collect(),
            motion,
        }
    }

    pub fn verdict(&self) -> Verdict {
        match self.kind {
            Kind::Cycle { .. }
            | Kind::SuspectedCycle
            | Kind::Exhausted
            | Kind::WakeUpLost
            | Kind::Abandoned
            | Kind::Silent => Verdict::Deadlock,
            Kind::Spinning => Verdict::Livelock,
            Kind::Starved | Kind::Stalled => Verdict::Stalled,
            Kind::Partial(_)
            | Kind::UnclearCarriers
            | Kind::UnclearProgress
            | Kind::UnclearRunners
            | Kind::UnclearHolder
            | Kind::UnclearSignal => Verdict::Inconclusive,
            Kind::Saturated | Kind::Pinned => Verdict::AtRisk,
            Kind::Healthy { .. } => Verdict::Healthy,
        }
    }

    pub fn cause(&self) -> Option<Cause> {
        match self.kind {
            Kind::Cycle { .. } | Kind::SuspectedCycle => Some(Cause::LockCycle),
            Kind::Exhausted | Kind::Spinning => Some(Cause::CarriersExhausted),
            Kind::WakeUpLost => Some(Cause::WakeUpLost),
            Kind::Abandoned | Kind::Silent => Some(Cause::NeverSignalled),
            _ => None,
        }
    }

    /// The least is the gravest.
    fn rank(&self) -> (u8, Confidence) {
        let class = match self.kind {
            Kind::Starved | Kind::Stalled => 1,
            _ if self.verdict().is_hung() => 0,
            Kind::Partial(_) => 2,
            Kind::UnclearCarriers => 3,
            Kind::UnclearProgress => 4,
            // Waits that are seen to end explain the doubts below. Others do not.
            Kind::Saturated if self.confidence == Confidence::Likely => 5,
            Kind::UnclearRunners | Kind::UnclearHolder => 6,
            Kind::UnclearSignal => 7,
            _ => 8,
        };
        (class, self.confidence)
    }
}

/// What the dumps show.
pub struct Analysis<'a> {
    pub history: History<'a>,
    pub snapshot: Snapshot<'a>,
    /// One for each group of the snapshot.
    pub tallies: Vec<Tally>,
    /// The one that decides the verdict.
    pub finding: Finding<'a>,
    /// Whatever else was found.
    pub others: Vec<Finding<'a>>,
}

impl<'a> Analysis<'a> {
    pub fn of(history: History<'a>) -> Self {
        let fullest = Self::of_latest(history);
        let is_calm = matches!(
            fullest.finding.verdict(),
            Verdict::Healthy | Verdict::AtRisk
        );
        // A full dump from before the hang does not cancel a later one that shows less.
        let later = fullest.history.later().filter(|_| is_calm);
        let later =
            later.map(|it| Self::of_latest(History::ending_with(it, fullest.history.dumps)));
        let is_worse = |it: &Self| {
            let is_doubt = |it: &Finding<'_>| {
                matches!(
                    it.kind,
                    Kind::UnclearProgress | Kind::UnclearHolder | Kind::UnclearCarriers
                )
            };
            it.finding.verdict().is_hung()
                || it.others.iter().chain([&it.finding]).any(is_doubt)
                || (it.snapshot.is_saturated() && !fullest.snapshot.is_saturated())
        };
        later.filter(is_worse).unwrap_or(fullest)
    }

    /// The groups that `finding` is about, the largest first.
    pub fn culprits(&self, finding: &Finding<'_>) -> Vec<&Group<'a>> {
        finding
            .culprits
            .iter()
            .map(|&it| &self.snapshot.groups[it])
            .collect()
    }

    /// The gravest finding about the threads that the dump shows, whatever it leaves out.
    pub fn shown_finding(&self) -> &Finding<'a> {
        match self.finding.kind {
            Kind::Partial(_) => self.others.first().unwrap_or(&self.finding),
            _ => &self.finding,
        }
    }

    fn of_latest(history: History<'a>) -> Self {
        let snapshot = Snapshot::of(&history);
        let progress = Progress::of(&snapshot, &history);
        let mut others = findings(&snapshot, &progress);
        let finding = match others.is_empty() {
            true => healthy(&snapshot, &progress),
            false => others.remove(0),
        };
        let tallies = progress.tallies;
        Self {
            history,
            snapshot,
            tallies,
            finding,
            others,
        }
    }
}

/// The gravest first.
fn findings<'a>(snapshot: &Snapshot<'a>, progress: &Progress<'_, 'a>) -> Vec<Finding<'a>> {
    let is_explained = |findings: &[Finding<'_>]| findings.iter().any(|it| it.verdict().is_hung());
    let mut findings = Vec::from_iter(cycles::find(progress.history));
    findings.extend(carriers::judge(snapshot, progress));
    // A cycle, or a lack of carriers, explains whoever else is waiting.
    if !is_explained(&findings) && snapshot.gap.is_none() {
        findings.extend(
            locks::judge(snapshot, progress).or_else(|| silence::judge(snapshot, progress)),
        );
    }
    if !is_explained(&findings) {
        findings.extend(stalls::judge(snapshot, progress));
    }
    let partial = |gap| {
        Finding::new(
            Kind::Partial(gap),
            Confidence::Possible,
            &[],
            Motion::Unknown,
        )
    };
    findings.extend(snapshot.gap.map(partial));
    findings.sort_by_key(Finding::rank);
    findings.dedup_by_key(|it| std::mem::discriminant(&it.kind));
    // One doubt is enough, and a hang leaves room for none.
    let mut has_doubt = is_explained(&findings);
    findings.retain(|it| {
        let is_doubt =
            it.verdict() == Verdict::Inconclusive && !matches!(it.kind, Kind::Partial(_));
        !is_doubt || !std::mem::replace(&mut has_doubt, true)
    });
    findings
}

/// Never `certain`: a thread that waits for work looks like one that waits for a lost signal.
fn healthy<'a>(snapshot: &Snapshot<'a>, progress: &Progress<'_, 'a>) -> Finding<'a> {
    let is_watched = |it: &&Group<'_>| {
        it.site().is_some() && (it.activity.is_busy() || it.activity.is_locked_out())
    };
    let watched: Vec<_> = snapshot.groups.iter().filter(is_watched).collect();
    let motion = progress.motion(&watched);
    let is_guessed = snapshot.is_saturated()
        || watched
            .iter()
            .any(|it| it.activity.is_locked_out() || it.activity == Activity::Unclear);
    // These are seldom how a thread waits for work.
    let is_owed = |it: &&Group<'_>| {
        it.awaits_signal() && matches!(it.activity.need(), Some(Need::Future | Need::Latch))
    };
    let owed: Vec<_> = snapshot.groups.iter().filter(is_owed).collect();
    let is_answered = owed.is_empty() || progress.motion(&owed) == Motion::Moving;
    Finding::new(
        Kind::Healthy {
            has_moved: progress.was_working,
        },
        Confidence::likely_if(is_answered && (!is_guessed || motion == Motion::Moving)),
        &watched,
        motion,
    )
}
