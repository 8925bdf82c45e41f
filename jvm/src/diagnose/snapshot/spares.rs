//! Idle carriers that are of no use. File I/O and `Object.wait` add carriers to the pool, and it
//! wakes none of them while as many as its parallelism are held. No dump gives that number, so the
//! sign is a thread that could run and does not.

use super::{Holders, Placement, Snapshot, activity::Activity, total};
use crate::diagnose::{
    history::{History, Motion},
    known::Need,
};

impl Snapshot<'_> {
    pub(super) fn find_spares(&mut self, history: &History<'_>) {
        if self.idle_carriers > 0 && self.are_idle_carriers_passed_over(history) {
            self.spare_carriers = std::mem::take(&mut self.idle_carriers);
        }
    }

    fn are_idle_carriers_passed_over(&self, history: &History<'_>) -> bool {
        let mounted: Vec<_> = self.placed(Placement::Mounted).collect();
        if mounted.is_empty() || total(mounted.iter().copied()) < self.busy_carriers {
            return false;
        }
        let unstarted: Vec<_> = self
            .without_carrier()
            .filter(|it| it.activity == Activity::Unstarted)
            .collect();
        // One thread beside one carrier is what a lost wake-up leaves.
        let is_lone =
            self.monitors_pin && self.idle_carriers == 1 && total(unstarted.iter().copied()) == 1;
        match (history.motion(&mounted), history.motion(&unstarted)) {
            (Motion::Moving | Motion::Replaced, _) | (_, Motion::Moving | Motion::Replaced) => {
                return false;
            }
            (_, Motion::Still(_)) if !is_lone => {
                return true;
            }
            _ => {}
        }

        // One instant shows less, so the rest must be at a standstill.
        let is_pinned = mounted
            .iter()
            .any(|it| matches!(it.activity, Activity::Waiting(_)) && !it.is_in_object_wait());
        let runs = mounted
            .iter()
            .any(|it| matches!(it.activity, Activity::Running | Activity::Spinning));
        // The lock is free, and the waiter that is next for it has been woken.
        let is_lock_free = || {
            let mut queued = mounted.iter().filter(|it| {
                it.activity.need().is_some_and(Need::is_lock) && it.holders == Holders::Unknown
            });
            !self.groups.iter().any(|it| it.is_active())
                && queued
                    .next()
                    .is_some_and(|it| self.without_carrier().any(|other| other.queues_with(it)))
        };
        is_pinned && !runs && ((!is_lone && self.has_old_backlog()) || is_lock_free())
    }

    /// Whether a thread has waited to start since before the thread that wrote the dump was made,
    /// as `jcmd` first attached. Any other may have been started a moment ago.
    fn has_old_backlog(&self) -> bool {
        let writer = self.placed(Placement::Platform).find(|it| it.writes_dump());
        writer.is_some_and(|writer| {
            let mut older = self
                .dump
                .threads
                .iter()
                .take_while(|it| it.id < writer.sample[0].id);
            older.any(|it| self.groups[it.group()].activity == Activity::Unstarted)
        })
    }
}
