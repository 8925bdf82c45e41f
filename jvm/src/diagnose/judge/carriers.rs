//! What holds the carriers, and whether it will let go.

use itertools::Itertools;

use super::{Confidence, Finding, Kind};
use crate::diagnose::{
    history::Motion,
    known::{Meaning, Need},
    progress::{LONG_ENOUGH, Progress},
    snapshot::{Gap, Group, Holders, Outlook, Placement, Snapshot, activity::Activity, total},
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
        self.mounted.iter().all(|it| self.snapshot.gets_spare(it))
            && !self.snapshot.is_at_max_pool()
            && !self.has_backlog()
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

    /// Every carrier is held, and a timeout, a sleep's end or a peer would free one.
    fn slow(&self) -> Finding<'a> {
        let snapshot = self.snapshot;
        let is_full =
            total(self.mounted.iter().copied()) >= snapshot.busy_carriers && !self.can_grow();
        let waits_for_others = |it: &&Group<'a>| {
            snapshot
                .roots(it)
                .iter()
                .all(|it| it.activity.need().is_some() || it.placement == Placement::Unmounted)
        };
        let needs_timeouts =
            is_full && self.mounted.iter().all(waits_for_others) && !self.has_helper();
        // If this JVM listens, it may be the peer itself.
        let may_call_itself = is_full
            && self.mounted.iter().all(|it| {
                snapshot
                    .roots(it)
                    .iter()
                    .all(|it| it.activity == Activity::Socket)
            })
            && snapshot.groups.iter().any(|it| it.has(Meaning::Acceptor));
        let (kind, is_supported) = match self.motion {
            _ if snapshot.gap == Some(Gap::Excerpt) => (Kind::Saturated, true),
            _ if self.is_starving() => (Kind::Starved, true),
            _ if needs_timeouts && self.lender_has_no_carrier() => (Kind::Starved, self.is_still()),
            Motion::Moving => (Kind::Saturated, true),
            Motion::Unknown if needs_timeouts && self.has_unstarted_task() => {
                (Kind::Starved, false)
            }
            _ if needs_timeouts && snapshot.is_at_max_pool() && self.has_backlog() => {
                (Kind::Starved, false)
            }
            _ if (needs_timeouts || may_call_itself)
                && self.waiting.iter().any(|it| !it.is_idle()) =>
            {
                (Kind::UnclearCarriers, false)
            }
            _ => (Kind::Saturated, true),
        };
        self.finding(kind, Confidence::likely_if(is_supported))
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
        let sees_victim = roots.iter().any(|it| is_starved(it))
            || self.lender_has_no_carrier()
            || roots
                .iter()
                .take(1)
                .any(|it| snapshot.stranded_helper(it).is_some());
        let wants_holder = roots
            .iter()
            .all(|it| it.placement == Placement::Unmounted || it.activity.is_locked_out());
        let has_helper = self.has_helper();
        let is_quiet = !has_helper && !snapshot.has_background_threads();
        // A client's event loop looks idle while it waits for the reply that completes a future.
        let is_client_loop =
            |it: &Group<'_>| it.activity == Activity::Selecting && !it.has(Meaning::ServerLoop);
        let may_get_reply = roots.iter().any(|it| it.waits_for_future())
            && snapshot.placed(Placement::Platform).any(is_client_loop);
        let has_work = self.waiting.iter().any(|it| !it.is_idle());
        let has_started = self
            .waiting
            .iter()
            .any(|it| it.activity != Activity::Unstarted && !it.is_idle());
        let may_be_victim = has_started || self.has_stranger(|it| !it.is_idle());
        let only_selects = roots.iter().all(|it| it.activity == Activity::Selecting);

        // Before JDK 24 the holder of a monitor keeps its carrier, so it is one of those that wait.
        let wants_monitor = |it: &Group<'_>| it.activity == Activity::Waiting(Need::Monitor);
        let is_heartbeat = |it: &Group<'_>| it.activity == Activity::Sleeping && self.is_still();
        let may_hold_one =
            |it: &Group<'_>| !(it.is_idle() || wants_monitor(it) || is_heartbeat(it));
        if snapshot.monitors_pin
            && snapshot.gap.is_none()
            && !matches!(self.motion, Motion::Moving | Motion::Replaced)
            && total(self.mounted.iter().copied()) > 1
            && roots.iter().all(|it| wants_monitor(it))
            && !snapshot.placed(Placement::Platform).any(may_hold_one)
        {
            return self.finding(Kind::SuspectedCycle, Confidence::likely_if(self.is_still()));
        }

        let is_deadlock = match snapshot.gap {
            _ if self.motion == Motion::Moving
                || roots.is_empty()
                || only_selects
                || self.can_grow() =>
            {
                false
            }
            _ if sees_victim => true,
            Some(Gap::Excerpt) => false,
            _ if self.motion == Motion::Replaced => false,
            Some(_) => is_quiet && !may_get_reply,
            // A thread that never ran holds nothing.
            None if wants_holder => has_started,
            None if snapshot.is_at_max_pool() && has_work => true,
            None if self.has_unstarted_task() => true,
            None if has_helper => false,
            None if self.is_starving() => true,
            None if may_get_reply => false,
            // Only more requests wait, so the future is a timer's or a peer's, or is lost.
            None if !has_started
                && roots
                    .iter()
                    .all(|it| it.is_request && it.waits_for_future()) =>
            {
                false
            }
            // A platform thread that sleeps or reads may feed a queue, but a heartbeat completes no future.
            None if !is_quiet
                && roots
                    .iter()
                    .any(|it| it.activity.need() == Some(Need::Item)) =>
            {
                false
            }
            None if !is_quiet => has_work,
            None => !self.waiting.is_empty(),
        };
        if !is_deadlock {
            let is_at_limit = only_selects && snapshot.is_at_max_pool() && self.has_backlog();
            let (kind, is_supported) = match self.motion {
                Motion::Moving => (Kind::Saturated, true),
                // The rules for locks explain a cycle.
                _ if roots.is_empty() || self.can_grow() => (Kind::Saturated, false),
                _ if self.is_starving() || is_at_limit => (Kind::Starved, self.is_still()),
                _ if has_work && (may_be_victim || !has_helper) => (Kind::UnclearCarriers, false),
                _ => (Kind::Saturated, false),
            };
            return self.finding(kind, Confidence::likely_if(is_supported));
        }
        let is_named = self
            .mounted
            .iter()
            .all(|it| matches!(it.holders, Holders::Named(_)));
        // Only a thread that is kept waiting shows that the pool has stopped growing.
        let is_full = (self.has_backlog() && snapshot.spare_carriers == 0) || self.is_still();
        let is_sure = wants_holder && is_full && (is_named || (self.is_still() && is_quiet));
        let confidence = match snapshot.gap {
            Some(_) => Confidence::likely_if(self.is_still() && snapshot.gap == Some(Gap::Print)),
            None if is_sure && self.mounted.iter().all(|it| !it.is_guessed) => Confidence::Certain,
            None if snapshot.spare_carriers > 0 && !self.has_backlog() => Confidence::Possible,
            None => Confidence::likely_if(sees_victim || self.is_still() || (is_full && is_quiet)),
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
        let is_due = |it: &Group<'_>| {
            !matches!(
                it.activity,
                Activity::Waiting(_) | Activity::Socket | Activity::Selecting
            )
        };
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
            _ if runners.is_empty() && self.is_starving() => {
                return Some(self.finding(Kind::Starved, Confidence::Likely));
            }
            // They wait for a platform thread that computes.
            _ if runners.is_empty() => {
                return Some(self.finding(Kind::Saturated, Confidence::Possible));
            }
            // The JDK's own code is seldom where a thread spins.
            _ if !spins && runners.iter().all(|it| it.computes_in_jdk()) => false,
            Motion::Still(_) if has_victim && (!is_passable || has_unstarted) => true,
            Motion::Replaced => false,
            _ if is_passable || self.snapshot.gap == Some(Gap::Excerpt) => false,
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
        let is_supported = self.is_still() && !is_unclear && (spins || self.has_unstarted_task());
        Some(self.finding(kind, Confidence::likely_if(is_supported)))
    }
}
