//! Which threads are carriers, and which virtual threads are on them. Few dumps say either.

use rustc_hash::FxHashSet;

use super::{
    Crowd, Scene, Seat,
    activity::{Activity, Need},
    total,
};
use crate::diagnose::dump::{Form, State};

impl Scene<'_> {
    pub(super) fn find_carriers(&mut self) {
        let carries = |crowd: &Crowd<'_>| {
            let mut methods = crowd.frames.iter().map(|it| it.method());
            !crowd.stack.is_virtual
                && methods.any(|it| it == "java.lang.VirtualThread.runContinuation")
        };
        let pools = |crowds: &mut dyn Iterator<Item = &Crowd<'_>>| {
            crowds.filter_map(|it| it.stack.pool).min()
        };
        // With no carrier at work, the scheduler is taken to be the first pool that runs no code
        // of the program. Only the count of idle carriers rests on that.
        let has_virtual =
            self.dump.form == Form::Print || self.crowds.iter().any(|it| it.stack.is_virtual);
        let pool = pools(&mut self.crowds.iter().filter(|it| carries(it))).or_else(|| {
            pools(
                &mut self
                    .crowds
                    .iter()
                    .filter(|it| has_virtual && it.site().is_none()),
            )
        });
        for crowd in &mut self.crowds {
            if carries(crowd) {
                crowd.seat = Seat::BusyCarrier;
                self.busy_carriers += crowd.count;
            } else if pool.is_some() && crowd.stack.pool == pool {
                crowd.seat = Seat::IdleCarrier;
                self.idle_carriers += crowd.count;
            }
        }
    }

    /// Whether the dump itself says which virtual threads are mounted.
    pub fn are_seats_told(&self) -> bool {
        self.dump.form == Form::Print || (self.dump.form == Form::Json && self.dump.has_owners())
    }

    pub(super) fn seat_virtual_threads(&mut self) {
        let is_told = self.are_seats_told();
        let monitors_pin = self.monitors_pin;
        for crowd in self.crowds.iter_mut().filter(|it| it.stack.is_virtual) {
            let is_mounted = if is_told {
                crowd.stack.is_mounted
            } else {
                looks_mounted(crowd, monitors_pin)
            };
            crowd.seat = if is_mounted {
                Seat::Mounted
            } else {
                Seat::Unmounted
            };
        }
        if !is_told {
            self.seat_by_count();
        }
        for crowd in self
            .crowds
            .iter_mut()
            .filter(|it| it.seat == Seat::Unmounted)
        {
            if crowd.activity == Activity::Running {
                crowd.activity = Activity::Ready;
            }
        }
    }

    /// Corrects the seats that the stacks leave open, by the number of carriers that are busy.
    fn seat_by_count(&mut self) {
        let is_open = |it: &Crowd<'_>| {
            matches!(it.activity, Activity::Running | Activity::Unclear)
                && it.visible_pin().is_none()
        };
        let settled = total(self.seated(Seat::Mounted).filter(|it| !is_open(it)));
        if settled >= self.busy_carriers {
            // No carrier is left for the others. They ran a moment before, or they are unmounted.
            let (monitors_pin, is_saturated) = (self.monitors_pin, self.is_saturated());
            let passable = self.passable_methods();
            for crowd in self
                .crowds
                .iter_mut()
                .filter(|it| it.seat == Seat::Mounted && is_open(it))
            {
                if crowd.activity == Activity::Unclear && !monitors_pin && !passable.admits(crowd) {
                    (crowd.activity, crowd.is_guessed) = (Activity::Waiting(Need::Monitor), true);
                    crowd.seat = Seat::Unmounted;
                } else {
                    crowd.activity = Activity::Running;
                    crowd.seat = if is_saturated {
                        Seat::Unmounted
                    } else {
                        Seat::Mounted
                    };
                }
            }
        }

        // An upcall through `java.lang.foreign` pins and shows no frame, but its carrier is blocked.
        let is_stopped = |it: &&Crowd<'_>| it.stack.state.is_some_and(|it| it != State::Runnable);
        let stopped = total(self.seated(Seat::BusyCarrier).filter(is_stopped));
        let mut unexplained =
            stopped.saturating_sub(total(self.seated(Seat::Mounted).filter(is_stopped)));
        for crowd in self
            .crowds
            .iter_mut()
            .filter(|it| it.seat == Seat::Unmounted)
        {
            if matches!(crowd.activity.need(), Some(Need::Monitor | Need::Notify))
                && crowd.count <= unexplained
            {
                unexplained -= crowd.count;
                crowd.seat = Seat::Mounted;
            }
        }
    }
}

fn looks_mounted(crowd: &Crowd<'_>, monitors_pin: bool) -> bool {
    let mut calls = crowd
        .frames
        .iter()
        .take(6)
        .filter(|it| it.class() == "java.lang.VirtualThread");
    let in_monitor = crowd.activity == Activity::Waiting(Need::Monitor)
        || crowd
            .frames
            .first()
            .is_some_and(|it| it.class() == "java.lang.Object" && crowd.activity.need().is_some());
    match calls.next().map(|it| it.name()) {
        _ if crowd.activity == Activity::Unstarted => false,
        Some("parkOnCarrierThread") => true,
        _ if in_monitor => monitors_pin || crowd.visible_pin().is_some(),
        Some("park" | "parkNanos" | "tryYield" | "yieldContinuation") => false,
        _ => true,
    }
}

/// The methods in which at least two unmounted threads rest.
pub struct Passable<'a>(FxHashSet<&'a str>);

impl Passable<'_> {
    /// Whether other threads that run the same code have got past the place where this one is.
    /// One such thread shows nothing: it may hold the spin lock that the rest want.
    pub fn admits(&self, crowd: &Crowd<'_>) -> bool {
        own_calls(crowd).take(2).any(|it| self.0.contains(it))
    }
}

impl<'a> Scene<'a> {
    pub fn passable_methods(&self) -> Passable<'a> {
        let (mut once, mut twice) = (FxHashSet::default(), FxHashSet::default());
        for crowd in self.seated(Seat::Unmounted).filter(|it| !it.is_guessed) {
            for method in own_calls(crowd).take(3) {
                if crowd.count > 1 || !once.insert(method) {
                    twice.insert(method);
                }
            }
        }
        // Those threads have also been through what that code calls, whoever else calls it.
        let mut passable = Passable(twice);
        let runners = self
            .seated(Seat::Mounted)
            .filter(|it| it.activity.is_busy() && passable.admits(it));
        let callees: Vec<_> = runners.filter_map(|it| own_calls(it).next()).collect();
        passable.0.extend(callees);
        passable
    }
}

/// The program's methods on the stack, the innermost first, without those that only run a task:
/// threads that share such a method share no code.
fn own_calls<'a>(crowd: &Crowd<'a>) -> impl Iterator<Item = &'a str> {
    let is_task = |name: &str| name.starts_with("lambda$") || ["run", "call"].contains(&name);
    let callees = [None].into_iter().chain(crowd.frames.iter().map(Some));
    let calls = crowd.frames.iter().zip(callees);
    calls
        .filter(move |(frame, callee)| {
            !frame.is_jdk() && !callee.is_some_and(|it| is_task(it.name()))
        })
        .map(|(frame, _)| frame.method())
}
