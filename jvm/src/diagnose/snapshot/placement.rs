//! Which threads are carriers, and which virtual threads are on them. Few dumps say either.

use rustc_hash::FxHashSet;

use super::{Group, Placement, Snapshot, activity::Activity, total};
use crate::diagnose::{
    dump::{Form, State},
    known::Need,
    pins::Pin,
};

impl Snapshot<'_> {
    pub(super) fn find_carriers(&mut self) {
        let carries = |group: &Group<'_>| {
            let mut methods = group.frames.iter().map(|it| it.method());
            !group.stack.is_virtual
                && methods.any(|it| it == "java.lang.VirtualThread.runContinuation")
        };
        let pools = |groups: &mut dyn Iterator<Item = &Group<'_>>| {
            groups.filter_map(|it| it.stack.pool).min()
        };
        // With no carrier at work, the scheduler is taken to be the first pool that runs no code
        // of the program. Only the count of idle carriers rests on that.
        let has_virtual =
            !self.dump.form.is_full() || self.groups.iter().any(|it| it.stack.is_virtual);
        let pool = pools(&mut self.groups.iter().filter(|it| carries(it))).or_else(|| {
            pools(
                &mut self
                    .groups
                    .iter()
                    .filter(|it| has_virtual && it.site().is_none()),
            )
        });
        for group in &mut self.groups {
            let is_in_pool = pool.is_some() && group.stack.pool == pool;
            if (carries(group) || is_in_pool)
                && group.activity.need().is_some()
                && group.caller().is_some_and(|it| !it.is_jdk())
            {
                // An agent's code blocks the carrier itself.
                group.placement = Placement::Mounted;
                self.busy_carriers += group.count;
            } else if carries(group) {
                group.placement = Placement::BusyCarrier;
                self.busy_carriers += group.count;
            } else if is_in_pool {
                group.placement = Placement::IdleCarrier;
                self.idle_carriers += group.count;
            }
        }
    }

    /// Whether the dump itself says which virtual threads are mounted.
    pub fn are_mounts_listed(&self) -> bool {
        !self.dump.form.is_full() || (self.dump.form == Form::Json && self.dump.has_owners())
    }

    pub(super) fn place_virtual_threads(&mut self) {
        let is_told = self.are_mounts_listed();
        let monitors_pin = self.monitors_pin;
        for group in self.groups.iter_mut().filter(|it| it.stack.is_virtual) {
            let is_mounted = if is_told {
                group.stack.is_mounted
            } else {
                looks_mounted(group, monitors_pin)
            };
            group.placement = if is_mounted {
                Placement::Mounted
            } else {
                Placement::Unmounted
            };
        }
        if !is_told {
            self.place_by_count();
        }
        for group in self
            .groups
            .iter_mut()
            .filter(|it| it.placement == Placement::Unmounted)
        {
            if group.activity == Activity::Running {
                group.activity = Activity::Ready;
            }
        }
    }

    /// Corrects the placements that the stacks leave open, by the number of carriers that are busy.
    fn place_by_count(&mut self) {
        let is_open = |it: &Group<'_>| {
            matches!(it.activity, Activity::Running | Activity::Unclear)
                && it.visible_pin().is_none()
        };
        let settled = total(self.placed(Placement::Mounted).filter(|it| !is_open(it)));
        if settled >= self.busy_carriers {
            // No carrier is left for the others. They ran a moment before, or they are unmounted.
            let (monitors_pin, is_saturated) = (self.monitors_pin, self.is_saturated());
            let passable = self.passable_methods();
            for group in self
                .groups
                .iter_mut()
                .filter(|it| it.placement == Placement::Mounted && is_open(it))
            {
                if group.activity == Activity::Unclear && !monitors_pin && !passable.admits(group) {
                    (group.activity, group.is_guessed) = (Activity::Waiting(Need::Monitor), true);
                    group.placement = Placement::Unmounted;
                } else {
                    group.activity = Activity::Running;
                    group.placement = if is_saturated {
                        Placement::Unmounted
                    } else {
                        Placement::Mounted
                    };
                }
            }
        }

        // An upcall through `java.lang.foreign` pins and shows no frame, but its carrier is blocked.
        let is_stopped = |it: &&Group<'_>| it.stack.state.is_some_and(|it| it != State::Runnable);
        let stopped = total(self.placed(Placement::BusyCarrier).filter(is_stopped));
        let mut unexplained =
            stopped.saturating_sub(total(self.placed(Placement::Mounted).filter(is_stopped)));
        for group in self
            .groups
            .iter_mut()
            .filter(|it| it.placement == Placement::Unmounted)
        {
            if (group.activity.need() == Some(Need::Monitor) || group.is_in_object_wait())
                && group.count <= unexplained
            {
                unexplained -= group.count;
                group.placement = Placement::Mounted;
            }
        }
    }
}

fn looks_mounted(group: &Group<'_>, monitors_pin: bool) -> bool {
    let mut calls = group
        .frames
        .iter()
        .take(6)
        .filter(|it| it.class() == "java.lang.VirtualThread");
    let in_monitor =
        group.activity == Activity::Waiting(Need::Monitor) || group.is_in_object_wait();
    match calls.next().map(|it| it.name()) {
        _ if group.activity == Activity::Unstarted => false,
        Some("parkOnCarrierThread") => true,
        _ if group.visible_pin() == Some(Pin::Carrier) => true,
        _ if group.activity == Activity::Waiting(Need::Class)
            && group.stack.state == Some(State::Waiting) =>
        {
            false
        }
        _ if in_monitor => monitors_pin || group.visible_pin().is_some(),
        Some("park" | "parkNanos" | "tryYield" | "yieldContinuation") => false,
        _ => true,
    }
}

/// The methods in which at least two unmounted threads rest.
pub struct Passable<'a>(FxHashSet<&'a str>);

impl Passable<'_> {
    /// Whether other threads that run the same code have got past the place where this one is.
    /// One such thread shows nothing: it may hold the spin lock that the rest want.
    pub fn admits(&self, group: &Group<'_>) -> bool {
        own_calls(group).take(2).any(|it| self.0.contains(it))
    }
}

impl<'a> Snapshot<'a> {
    pub fn passable_methods(&self) -> Passable<'a> {
        let (mut once, mut twice) = (FxHashSet::default(), FxHashSet::default());
        for group in self
            .placed(Placement::Unmounted)
            .filter(|it| !it.is_guessed)
        {
            for method in own_calls(group).take(3) {
                if group.count > 1 || !once.insert(method) {
                    twice.insert(method);
                }
            }
        }
        // Those threads have also been through what that code calls, whoever else calls it.
        let mut passable = Passable(twice);
        let runners = self
            .placed(Placement::Mounted)
            .filter(|it| it.activity.is_busy() && passable.admits(it));
        let callees: Vec<_> = runners.filter_map(|it| own_calls(it).next()).collect();
        passable.0.extend(callees);
        passable
    }
}

/// The program's methods on the stack, the innermost first, without those that only run a task:
/// threads that share such a method share no code.
fn own_calls<'a>(group: &Group<'a>) -> impl Iterator<Item = &'a str> {
    let is_task = |name: &str| name.starts_with("lambda$") || ["run", "call"].contains(&name);
    let callees = [None].into_iter().chain(group.frames.iter().map(Some));
    let calls = group.frames.iter().zip(callees);
    calls
        .filter(move |(frame, callee)| {
            !frame.is_jdk() && !callee.is_some_and(|it| is_task(it.name()))
        })
        .map(|(frame, _)| frame.method())
}
