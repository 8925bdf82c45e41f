//! Whether a snapshot is a hang. Each rule looks for one mechanism, and the gravest finding decides.

mod carriers;
mod cycles;
mod locks;
mod silence;

use pinproof_report::Cause;

use super::{
    dump::{Dump, GroupId},
    history::{History, Motion},
    snapshot::{
        Gap, Group, Snapshot,
        activity::{Activity, Need},
    },
};
pub use cycles::Member;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Deadlock,
    Livelock,
    Inconclusive,
    AtRisk,
    Healthy,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Deadlock => "deadlock",
            Self::Livelock => "livelock",
            Self::Inconclusive => "inconclusive",
            Self::AtRisk => "at-risk",
            Self::Healthy => "healthy",
        }
    }

    pub fn is_hung(self) -> bool {
        matches!(self, Self::Deadlock | Self::Livelock)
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
    /// Every carrier is held, at least one by a loop.
    Spinning,
    /// The dump leaves threads out.
    Partial(Gap),
    /// Every carrier is held, by something that will let go.
    Saturated,
    /// Threads run, spin or are blocked, and the dump does not say which.
    UnclearRunners,
    /// Threads wait for a lock, and no holder is in sight that will let go.
    UnclearHolder,
    /// Threads wait for a result or a permit, and no thread in sight is working towards it.
    UnclearSignal,
    /// Some carriers are held.
    Pinned,
    Healthy,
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
            Kind::Partial(_) | Kind::UnclearRunners | Kind::UnclearHolder | Kind::UnclearSignal => {
                Verdict::Inconclusive
            }
            Kind::Saturated | Kind::Pinned => Verdict::AtRisk,
            Kind::Healthy => Verdict::Healthy,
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
            _ if self.verdict().is_hung() => 0,
            Kind::Partial(_) => 1,
            Kind::Saturated => 2,
            Kind::UnclearRunners | Kind::UnclearHolder => 3,
            Kind::UnclearSignal => 4,
            _ => 5,
        };
        (class, self.confidence)
    }
}

/// The finding that decides, and the others.
pub fn judge<'a>(
    snapshot: &Snapshot<'a>,
    history: &History<'a>,
    dumps: &'a [Dump],
) -> (Finding<'a>, Vec<Finding<'a>>) {
    let cycle = cycles::find(history.latest, dumps);
    let carriers = carriers::judge(snapshot, history);
    // While no carrier is to be had, that explains whoever else is waiting.
    let is_explained =
        cycle.is_some() || carriers.as_ref().is_some_and(|it| it.verdict().is_hung());
    let locks = (!is_explained && snapshot.gap.is_none())
        .then(|| locks::judge(snapshot, history).or_else(|| silence::judge(snapshot, history)))
        .flatten();
    let gap = snapshot.gap.map(|it| {
        Finding::new(
            Kind::Partial(it),
            Confidence::Possible,
            &[],
            Motion::Unknown,
        )
    });

    let mut findings: Vec<_> = [cycle, carriers, locks, gap]
        .into_iter()
        .flatten()
        .collect();
    findings.sort_by_key(Finding::rank);
    findings.dedup_by_key(|it| std::mem::discriminant(&it.kind));
    match findings.is_empty() {
        true => (healthy(snapshot, history), findings),
        false => (findings.remove(0), findings),
    }
}

/// Never `certain`: a thread that waits for work looks like one that waits for a lost signal.
fn healthy<'a>(snapshot: &Snapshot<'a>, history: &History<'a>) -> Finding<'a> {
    let is_watched = |it: &&Group<'_>| {
        it.site().is_some() && (it.activity.is_busy() || it.activity.is_locked_out())
    };
    let watched: Vec<_> = snapshot.groups.iter().filter(is_watched).collect();
    let motion = history.motion(&watched);
    let is_guessed = snapshot.is_saturated()
        || watched
            .iter()
            .any(|it| it.activity.is_locked_out() || it.activity == Activity::Unclear);
    // These are seldom how a thread waits for work.
    let is_owed = |it: &&Group<'_>| {
        it.awaits_signal() && matches!(it.activity.need(), Some(Need::Future | Need::Latch))
    };
    let owed: Vec<_> = snapshot.groups.iter().filter(is_owed).collect();
    let is_answered = owed.is_empty() || history.motion(&owed) == Motion::Moving;
    Finding::new(
        Kind::Healthy,
        Confidence::likely_if(is_answered && (!is_guessed || motion == Motion::Moving)),
        &watched,
        motion,
    )
}
