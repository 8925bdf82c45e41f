//! What holds the carriers, and whether it will let go.

mod blocked;
mod busy;

use itertools::Itertools;

use super::{Confidence, Finding, Kind};
use crate::diagnose::{
    history::Motion,
    known::Need,
    progress::{LONG_ENOUGH, Progress},
    snapshot::{Gap, Group, Outlook, Placement, Snapshot, activity::Activity, total},
};

pub fn judge<'a>(snapshot: &Snapshot<'a>, progress: &Progress<'_, 'a>) -> Option<Finding<'a>> {
    // A thread that yields in a loop is seen off its carrier as often as on it.
    let has_room = total(snapshot.placed(Placement::Mounted)) < snapshot.busy_carriers;
    let yields =
        |it: &&Group<'_>| it.activity == Activity::Spinning && snapshot.is_saturated() && has_room;
    let mounted = snapshot
        .placed(Placement::Mounted)
        .chain(snapshot.placed(Placement::Unmounted).filter(yields));
    let (mounted, outlooks): (Vec<_>, Vec<_>) =
        mounted.map(|it| (it, snapshot.outlook(it))).unzip();
    let waiting: Vec<_> = snapshot
        .without_carrier()
        .filter(|it| !yields(it))
        .collect();
    let pins = mounted.iter().zip(&outlooks).filter(|(it, outlook)| {
        **outlook != Outlook::Busy
            && (it.activity != Activity::Native || it.calls("parkOnCarrierThread"))
    });
    let pins = pins.map(|it| *it.0).collect();
    // If any of them moves, carriers are to be had.
    let motion = match progress.motion(&mounted) {
        Motion::Still(_) if progress.motion(&waiting) == Motion::Moving => Motion::Moving,
        motion => motion,
    };
    let carriers = Carriers {
        snapshot,
        progress,
        mounted,
        pins,
        waiting,
        motion,
    };

    let has = |outlook| outlooks.contains(&outlook);
    if !snapshot.is_saturated() {
        carriers.some_idle()
    } else if snapshot.gap == Some(Gap::Print)
        && carriers.mounted.is_empty()
        && progress.carriers_have_not_run()
    {
        Some(carriers.finding(Kind::Starved, Confidence::Possible))
    } else if has(Outlook::Slow) && !has(Outlook::Busy) {
        Some(carriers.slow())
    } else if has(Outlook::Slow) {
        carriers.pinned()
    } else if has(Outlook::Busy) {
        carriers.busy().or_else(|| carriers.pinned())
    } else if total(carriers.mounted.iter().copied()) >= snapshot.busy_carriers {
        Some(carriers.blocked())
    } else {
        carriers.unseen()
    }
}

struct Carriers<'s, 'a> {
    snapshot: &'s Snapshot<'a>,
    progress: &'s Progress<'s, 'a>,
    /// The threads on the carriers.
    mounted: Vec<&'s Group<'a>>,
    /// Those of them that are blocked for longer than a computation or a file operation takes.
    pins: Vec<&'s Group<'a>>,
    /// The threads that have no carrier.
    waiting: Vec<&'s Group<'a>>,
    motion: Motion,
}

impl<'a> Carriers<'_, 'a> {
    fn finding(&self, kind: Kind<'a>, confidence: Confidence) -> Finding<'a> {
        Finding::new(kind, confidence, &self.mounted, self.motion)
    }

    fn is_still(&self) -> bool {
        self.motion.is_still()
    }

    /// Whether some thread could run, if it had a carrier.
    fn has_backlog(&self) -> bool {
        self.waiting
            .iter()
            .any(|it| matches!(it.activity, Activity::Unstarted | Activity::Ready))
    }

    /// Whether the same threads have had the carriers for long, and all that time work has needed one.
    fn is_starving(&self) -> bool {
        let has_waited = |it: &&Group<'a>| match self.progress.seconds {
            Some(_) => {
                self.progress.tally(it).stayed > 0
                    && (it.is_request
                        || matches!(it.activity, Activity::Unstarted | Activity::Ready))
            }
            None => it.activity == Activity::Unstarted,
        };
        matches!(self.motion, Motion::Still(seconds) if seconds >= LONG_ENOUGH)
            && self.waiting.iter().any(has_waited)
    }

    /// Whether the scheduler would add a carrier for a thread that needed one.
    fn can_grow(&self) -> bool {
        self.has_spares_left() && !self.has_backlog()
    }

    /// Whether each held carrier gets a spare, and the default limit on those is not reached.
    fn has_spares_left(&self) -> bool {
        self.mounted.iter().all(|it| self.snapshot.gets_spare(it))
            && !self.snapshot.is_at_max_pool()
    }

    /// Whether a platform thread is at work, and so may end a wait with no need of a carrier.
    fn has_helper(&self) -> bool {
        self.snapshot
            .placed(Placement::Platform)
            .any(Group::is_at_work)
    }

    /// Whether what the threads on the carriers want to borrow is with a thread that has no carrier.
    fn lender_has_no_carrier(&self) -> bool {
        let snapshot = self.snapshot;
        let has_worker = self.waiting.iter().any(|it| it.is_at_work());
        let is_lent = |group: &&Group<'a>| {
            let mut holders = group.holders.groups().into_iter();
            holders.any(|it| snapshot.groups[it].placement == Placement::Unmounted)
                || (has_worker && group.activity.need() == Some(Need::Pooled))
        };
        self.mounted.iter().any(is_lent) || self.shares_a_queue()
    }

    /// Whether a thread waits to start that is not just another request, and so may be the task
    /// that the threads on the carriers wait for.
    fn has_unstarted_task(&self) -> bool {
        self.has_stranger(|it| it.activity == Activity::Unstarted)
    }

    /// Whether one of `groups` is not just more of the work that is on the carriers.
    fn has_stranger(&self, mut groups: impl FnMut(&Group<'_>) -> bool) -> bool {
        let families: Vec<_> = self
            .mounted
            .iter()
            .flat_map(|it| it.sample)
            .map(|&it| self.snapshot.stem(it))
            .unique()
            .take(64)
            .collect();
        let mut threads = self
            .waiting
            .iter()
            .filter(|it| groups(it))
            .flat_map(|it| it.sample);
        threads.any(|&it| !families.contains(&self.snapshot.stem(it)))
    }

    fn pinned(&self) -> Option<Finding<'a>> {
        let is_guessed = self.pins.iter().all(|it| it.is_guessed);
        let confidence = Confidence::likely_if(!is_guessed);
        (!self.pins.is_empty())
            .then(|| Finding::new(Kind::Pinned, confidence, &self.pins, self.motion))
    }

    fn some_idle(&self) -> Option<Finding<'a>> {
        let unstarted: Vec<_> = self
            .waiting
            .iter()
            .copied()
            .filter(|it| it.activity == Activity::Unstarted)
            .collect();
        let is_passed_over = self.snapshot.monitors_pin
            && self.snapshot.idle_carriers == 1
            && self.is_still()
            && !self.mounted.is_empty()
            && self.mounted.iter().all(|it| {
                self.snapshot.outlook(it) == Outlook::Stuck && !self.snapshot.needs_poller(it)
            })
            && matches!(self.progress.motion(&unstarted), Motion::Still(_));
        match is_passed_over {
            true => Some(self.finding(Kind::WakeUpLost, Confidence::Possible)),
            false => self.pinned(),
        }
    }

    /// More carriers are busy than threads are seen on them: some were too quick, or are not listed.
    fn unseen(&self) -> Option<Finding<'a>> {
        // From JDK 25 the JSON form would have shown a thread that stayed on its carrier.
        let is_quick = self.motion == Motion::Moving
            || self.snapshot.are_mounts_listed()
            || self.snapshot.gap.is_some()
            || self.progress.motion(&self.waiting) == Motion::Moving;
        match is_quick {
            true => self.pinned(),
            false => Some(self.finding(Kind::Partial(Gap::Unseen), Confidence::Possible)),
        }
    }

    /// Whether an unmounted thread queues where a pinned one does, and so may strand it.
    fn shares_a_queue(&self) -> bool {
        let queue = |it: &&Group<'a>| {
            Some((
                it.activity
                    .need()
                    .filter(|it| it.is_lock() || *it == Need::Permit)?,
                it.caller()?.text(),
            ))
        };
        let queues: rustc_hash::FxHashSet<_> = self.mounted.iter().filter_map(queue).collect();
        self.waiting
            .iter()
            .filter_map(queue)
            .any(|it| queues.contains(&it))
    }
}
