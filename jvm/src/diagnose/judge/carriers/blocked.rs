//! Every carrier is held by a thread that is blocked.

use itertools::Itertools;

use super::Carriers;
use crate::diagnose::{
    history::Motion,
    judge::{Confidence, Finding, Kind},
    known::{Meaning, Need},
    snapshot::{Gap, Group, Holders, Placement, activity::Activity, total},
};

impl<'a> Carriers<'_, 'a> {
    /// Every carrier is held, and a timeout, a sleep's end or a peer would free one.
    pub(super) fn slow(&self) -> Finding<'a> {
        let snapshot = self.snapshot;
        let is_full =
            total(self.mounted.iter().copied()) >= snapshot.busy_carriers && !self.can_grow();
        let waits_for_others = |it: &&Group<'a>| {
            snapshot.roots(it).iter().all(|it| {
                it.activity.need().is_some()
                    || snapshot.gets_spare(it)
                    || it.placement == Placement::Unmounted
            })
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
            _ if needs_timeouts && !self.has_spares_left() && self.lender_has_no_carrier() => {
                (Kind::Starved, self.is_still())
            }
            Motion::Moving => (Kind::Saturated, true),
            Motion::Unknown
                if needs_timeouts && !self.has_spares_left() && self.has_unstarted_task() =>
            {
                (Kind::Starved, false)
            }
            _ if needs_timeouts && snapshot.is_at_max_pool() && self.has_backlog() => {
                (Kind::Starved, false)
            }
            _ if (needs_timeouts || may_call_itself) && self.has_work() => {
                (Kind::UnclearCarriers, false)
            }
            _ => (Kind::Saturated, true),
        };
        self.finding(kind, Confidence::likely_if(is_supported))
    }

    /// Every mounted thread waits with no timeout. It is a hang if what they wait for needs a carrier.
    pub(super) fn blocked(&self) -> Finding<'a> {
        let snapshot = self.snapshot;
        let roots = self
            .mounted
            .iter()
            .flat_map(|it| snapshot.roots(it))
            .unique_by(|it| it.id)
            .collect_vec();
        if self.is_cycle_of_monitors(&roots) {
            return self.finding(Kind::SuspectedCycle, Confidence::likely_if(self.is_still()));
        }
        let is_starved =
            |it: &&Group<'_>| it.placement == Placement::Unmounted || snapshot.needs_poller(it);
        let sees_victim = roots.iter().any(is_starved)
            || self.lender_has_no_carrier()
            || roots
                .first()
                .is_some_and(|it| snapshot.stranded_helper(it).is_some());
        let wants_holder = roots
            .iter()
            .all(|it| it.placement == Placement::Unmounted || it.activity.is_locked_out());
        let only_selects = roots.iter().all(|it| it.activity == Activity::Selecting);

        let no_deadlock =
            |kind, is_supported| self.finding(kind, Confidence::likely_if(is_supported));
        if self.motion == Motion::Moving {
            return no_deadlock(Kind::Saturated, true);
        } else if roots.is_empty() || self.can_grow() {
            // With no roots they form a cycle, which the rules for locks report.
            return no_deadlock(Kind::Saturated, false);
        } else if only_selects || !(sees_victim || self.needs_unseen_victim(&roots, wants_holder)) {
            let is_at_limit = only_selects && snapshot.is_at_max_pool() && self.has_backlog();
            let may_be_victim = self.has_started_work() || self.has_stranger(|it| !it.is_idle());
            return match self.is_starving() || is_at_limit {
                true => no_deadlock(Kind::Starved, self.is_still()),
                false if self.has_work() && (may_be_victim || !self.has_helper()) => {
                    no_deadlock(Kind::UnclearCarriers, false)
                }
                false => no_deadlock(Kind::Saturated, false),
            };
        }

        let is_quiet = self.is_quiet();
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

    /// Before JDK 24 the holder of a monitor keeps its carrier, so it is one of those that wait.
    fn is_cycle_of_monitors(&self, roots: &[&Group<'a>]) -> bool {
        let snapshot = self.snapshot;
        let wants_monitor = |it: &Group<'_>| it.activity == Activity::Waiting(Need::Monitor);
        let is_heartbeat = |it: &Group<'_>| it.activity == Activity::Sleeping && self.is_still();
        let holds_none = |it: &Group<'_>| it.is_idle() || wants_monitor(it) || is_heartbeat(it);
        snapshot.monitors_pin
            && snapshot.gap.is_none()
            && !matches!(self.motion, Motion::Moving | Motion::Replaced)
            && total(self.mounted.iter().copied()) > 1
            && roots.iter().all(|it| wants_monitor(it))
            && snapshot.placed(Placement::Platform).all(holds_none)
    }

    /// Whether the waits of `roots` need a thread with no carrier, although the dump shows none that
    /// they wait for. The first rule that fits decides.
    fn needs_unseen_victim(&self, roots: &[&Group<'a>], wants_holder: bool) -> bool {
        let snapshot = self.snapshot;
        // A client's event loop looks idle while it waits for the reply that completes a future.
        let is_client_loop =
            |it: &Group<'_>| it.activity == Activity::Selecting && !it.has(Meaning::ServerLoop);
        let may_get_reply = roots.iter().any(|it| it.waits_for_future())
            && snapshot.placed(Placement::Platform).any(is_client_loop);
        let are_requests_for_results = roots
            .iter()
            .all(|it| it.is_request && it.waits_for_future());
        let wants_item = roots
            .iter()
            .any(|it| it.activity.need() == Some(Need::Item));
        match snapshot.gap {
            _ if self.motion == Motion::Replaced => false,
            Some(gap) => gap != Gap::Excerpt && self.is_quiet() && !may_get_reply,
            // A thread that never ran holds nothing.
            None if wants_holder => self.has_started_work(),
            None if self.has_unstarted_task() || (snapshot.is_at_max_pool() && self.has_work()) => {
                true
            }
            None if self.has_helper() => false,
            None if self.is_starving() => true,
            None if may_get_reply => false,
            // Only more requests wait, so the future is a timer's or a peer's, or is lost.
            None if are_requests_for_results && !self.has_started_work() => false,
            None if self.is_quiet() => !self.waiting.is_empty(),
            // A thread in the background may feed a queue, but a heartbeat completes no future.
            None => self.has_work() && !wants_item,
        }
    }

    fn is_quiet(&self) -> bool {
        !self.has_helper() && !self.snapshot.has_background_threads()
    }

    /// Whether a thread that has no carrier is not idle.
    fn has_work(&self) -> bool {
        self.waiting.iter().any(|it| !it.is_idle())
    }

    fn has_started_work(&self) -> bool {
        self.waiting
            .iter()
            .any(|it| it.activity != Activity::Unstarted && !it.is_idle())
    }
}
