//! What holds the carriers, and whether it will let go.

use itertools::Itertools;

use super::{Confidence, Finding, Kind};
use crate::diagnose::{
    history::{History, Motion},
    snapshot::{
        Gap, Group, Holders, Outlook, Placement, Snapshot,
        activity::{Activity, Need},
        total,
    },
};

pub fn judge<'a>(snapshot: &Snapshot<'a>, history: &History<'a>) -> Option<Finding<'a>> {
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
    let motion = match history.motion(&mounted) {
        Motion::Still(_) if history.motion(&waiting) == Motion::Moving => Motion::Moving,
        motion => motion,
    };
    let carriers = Carriers {
        snapshot,
        history,
        mounted,
        pins,
        waiting,
        motion,
    };

    let has = |outlook| outlooks.contains(&outlook);
    if !snapshot.is_saturated() {
        carriers.some_idle()
    } else if has(Outlook::Slow) && !has(Outlook::Busy) {
        Some(carriers.finding(Kind::Saturated, Confidence::Likely))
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
    history: &'s History<'a>,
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
        matches!(self.motion, Motion::Still(_))
    }

    /// Whether some thread could run, if it had a carrier.
    fn has_backlog(&self) -> bool {
        self.waiting
            .iter()
            .any(|it| matches!(it.activity, Activity::Unstarted | Activity::Ready))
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
            && matches!(self.history.motion(&unstarted), Motion::Still(_));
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
            || self.history.motion(&self.waiting) == Motion::Moving;
        match is_quick {
            true => self.pinned(),
            false => Some(self.finding(Kind::Partial(Gap::Unseen), Confidence::Possible)),
        }
    }

    /// Every mounted thread waits with no timeout. It is a hang if what they wait for needs a carrier.
    fn blocked(&self) -> Finding<'a> {
        let snapshot = self.snapshot;
        let roots = self
            .mounted
            .iter()
            .flat_map(|it| snapshot.roots(it))
            .unique_by(|it| it.id)
            .collect_vec();
        let is_starved =
            |it: &Group<'_>| it.placement == Placement::Unmounted || snapshot.needs_poller(it);
        let sees_victim = roots.iter().any(|it| is_starved(it)) || self.shares_a_queue();
        let wants_holder = roots
            .iter()
            .all(|it| it.placement == Placement::Unmounted || it.activity.is_locked_out());
        let helpers = snapshot
            .placed(Placement::Platform)
            .filter(|it| it.is_active())
            .collect_vec();
        let has_started = self
            .waiting
            .iter()
            .any(|it| it.activity != Activity::Unstarted);

        let is_hung = match snapshot.gap {
            _ if self.motion == Motion::Moving || roots.is_empty() => false,
            _ if sees_victim => true,
            Some(_) => helpers.is_empty(),
            // A thread that never ran holds nothing.
            None if wants_holder => has_started,
            None if helpers.iter().any(|it| !it.is_main()) => {
                has_started || self.has_stranger(|_| true)
            }
            None => !self.waiting.is_empty(),
        };
        if !is_hung {
            return self.finding(
                Kind::Saturated,
                Confidence::likely_if(self.motion == Motion::Moving),
            );
        }
        let is_named = self
            .mounted
            .iter()
            .all(|it| matches!(it.holders, Holders::Named(_)));
        // Only a thread that is kept waiting shows that the pool has stopped growing.
        let is_full = (self.has_backlog() && snapshot.spare_carriers == 0) || self.is_still();
        let is_sure =
            wants_holder && is_full && (is_named || (self.is_still() && helpers.is_empty()));
        let confidence = match snapshot.gap {
            Some(_) => Confidence::likely_if(self.is_still() && snapshot.gap == Some(Gap::Print)),
            None if is_sure && self.mounted.iter().all(|it| !it.is_guessed) => Confidence::Certain,
            None if snapshot.spare_carriers > 0 && !self.has_backlog() => Confidence::Possible,
            None => Confidence::likely_if(
                sees_victim
                    || self.is_still()
                    || (is_full && helpers.iter().all(|it| it.is_main())),
            ),
        };
        self.finding(Kind::Exhausted, confidence)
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

    /// At least one mounted thread runs, or may. One instant cannot tell a loop from a long computation.
    fn busy(&self) -> Option<Finding<'a>> {
        let runners = self
            .mounted
            .iter()
            .filter(|it| it.activity.is_busy())
            .collect_vec();
        let method = |it: &Group<'a>| it.site().map(|it| it.method());
        let yielder = runners.iter().find(|it| it.activity == Activity::Spinning);
        let is_in_loop = |it: &Group<'a>| {
            it.activity == Activity::Spinning
                || it.site().is_none()
                || yielder.is_some_and(|other| method(other) == method(it))
        };
        let (yields, spins) = (
            yielder.is_some(),
            yielder.is_some() && runners.iter().all(|it| is_in_loop(it)),
        );
        let is_due =
            |it: &Group<'_>| !matches!(it.activity, Activity::Waiting(_) | Activity::Socket);
        let has_victim = self.waiting.iter().any(|it| is_due(it));
        let passable = self.snapshot.passable_methods();
        let is_passable = !spins && (yields || runners.iter().any(|it| passable.admits(it)));
        let has_unstarted = self
            .waiting
            .iter()
            .any(|it| it.activity == Activity::Unstarted);
        let is_unclear = !spins && runners.iter().any(|it| it.activity == Activity::Unclear);
        let is_one_place = runners.iter().filter_map(|it| method(it)).all_equal();

        let is_hung = match self.motion {
            Motion::Moving => return None,
            // They wait for a platform thread that computes.
            _ if runners.is_empty() => {
                return Some(self.finding(Kind::Saturated, Confidence::Possible));
            }
            Motion::Still(_) if has_victim && (!is_passable || has_unstarted) => true,
            _ if is_passable => false,
            _ if is_unclear && !self.pins.is_empty() => self.has_backlog(),
            _ if !self.pins.is_empty() => false,
            _ if spins => has_victim,
            _ => (is_one_place || is_unclear) && self.has_stranger(is_due),
        };
        if !is_hung {
            let is_in_doubt = has_unstarted
                || (self.is_still() && has_victim && is_one_place)
                || (!is_passable && !self.waiting.is_empty());
            return is_in_doubt.then(|| self.finding(Kind::UnclearRunners, Confidence::Possible));
        }
        // A blocked thread that looks as if it ran: what pins it, or its company, gives it away.
        let kind = match is_unclear {
            true if !self.pins.is_empty()
                || runners.iter().any(|it| it.visible_pin().is_some()) =>
            {
                Kind::Exhausted
            }
            true if runners.len() > 1 && self.snapshot.monitors_pin => Kind::SuspectedCycle,
            _ => Kind::Spinning,
        };
        let is_supported = self.is_still()
            && !is_unclear
            && (spins || self.has_stranger(|it| it.activity == Activity::Unstarted));
        Some(self.finding(kind, Confidence::likely_if(is_supported)))
    }
}
