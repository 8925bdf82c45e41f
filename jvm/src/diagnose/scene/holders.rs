//! Who has what a blocked thread wants: as the dump says or, where it is silent, as the stacks suggest.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Crowd, Scene, Seat,
    activity::{Activity, Need, is_machinery},
};
use crate::diagnose::dump::{Form, GroupId, Thread};

/// How many holders are kept for one group, and how many groups a chain of waits is followed to.
const HOLDERS: usize = 8;
const CHAIN: usize = 32;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Holders {
    Unknown,
    /// The dump names them: one thread of each group.
    Named(Vec<Thread>),
    /// They are further on in the method that takes the lock, or inside a class's initialiser.
    Suspected(Vec<GroupId>),
}

impl Holders {
    pub fn groups(&self) -> Vec<GroupId> {
        match self {
            Self::Unknown => Vec::new(),
            Self::Named(threads) => threads.iter().map(|it| it.group()).collect(),
            Self::Suspected(groups) => groups.clone(),
        }
    }
}

/// What ends a thread's wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outlook {
    /// Only a thread that is itself blocked, has no carrier, or is not known.
    Stuck,
    /// A computation, if it ends.
    Busy,
    /// A timer, a peer or a device.
    Slow,
}

/// For each method, the groups that are in a call from it, with the line of that call.
type Callers<'a> = FxHashMap<&'a str, Vec<(GroupId, Option<u32>)>>;

impl<'a> Scene<'a> {
    pub(super) fn find_holders(&mut self) {
        self.name_holders();
        let callers = self.callers();
        let initialisers = self.blocked_initialisers();
        for id in 0..self.crowds.len() {
            let crowd = &self.crowds[id];
            if crowd.holders != Holders::Unknown || crowd.site().is_none() {
                continue;
            }
            let (need, suspects) = self.suspects(crowd, &callers, &initialisers);
            if !suspects.is_empty() {
                let crowd = &mut self.crowds[id];
                crowd.holders = Holders::Suspected(suspects);
                if crowd.activity.need() != Some(need) {
                    crowd.is_guessed |= crowd.activity.is_busy();
                    crowd.activity = Activity::Waiting(need);
                }
            }
        }
    }

    fn name_holders(&mut self) {
        for &(id, object) in &self.dump.wants {
            let Some((waiter, holder)) = self.dump.thread(id).zip(self.dump.holder(object)) else {
                continue;
            };
            let crowd = &mut self.crowds[waiter.group()];
            match &mut crowd.holders {
                _ if !crowd.activity.need().is_some_and(Need::has_holder) => {}
                Holders::Named(known) => {
                    if known.len() < HOLDERS && known.iter().all(|it| it.group() != holder.group())
                    {
                        known.push(holder);
                    }
                }
                holders => *holders = Holders::Named(vec![holder]),
            }
        }
    }

    fn callers(&self) -> Callers<'a> {
        let may_want = |it: &&Crowd<'a>| {
            it.activity == Activity::Unclear || it.activity.need().is_some_and(Need::has_holder)
        };
        let wanted = self
            .crowds
            .iter()
            .filter(may_want)
            .filter_map(Crowd::caller);
        let mut callers: Callers<'a> = wanted.map(|it| (it.method(), Vec::new())).collect();
        for crowd in &self.crowds {
            // The call in which a thread waits for a lock has not given it that lock.
            let is_trying = may_want(&crowd);
            let frames = crowd.frames.iter().skip_while(|it| is_machinery(it));
            for frame in frames.skip(usize::from(is_trying)) {
                if let Some(groups) = callers.get_mut(frame.method())
                    && groups.len() < CHAIN
                {
                    groups.push((crowd.id, frame.line()));
                }
            }
        }
        callers
    }

    fn blocked_initialisers(&self) -> Vec<GroupId> {
        let initialises = |it: &&Crowd<'a>| {
            !it.activity.is_busy() && it.frames.iter().any(|it| it.is_initialiser())
        };
        self.crowds
            .iter()
            .filter(initialises)
            .map(|it| it.id)
            .take(HOLDERS)
            .collect()
    }

    fn suspects(
        &self,
        crowd: &Crowd<'a>,
        callers: &Callers<'a>,
        initialisers: &[GroupId],
    ) -> (Need, Vec<GroupId>) {
        let further_on = |may_hold: &dyn Fn(&Crowd<'a>) -> bool| {
            let Some((caller, groups)) = crowd
                .caller()
                .and_then(|it| Some((it, callers.get(it.method())?)))
            else {
                return Vec::new();
            };
            // A thread that enters a monitor may be shown on the first line inside it.
            let is_past = |&&(id, line): &&(GroupId, Option<u32>)| {
                line >= caller.line() && may_hold(&self.crowds[id])
            };
            groups
                .iter()
                .filter(is_past)
                .map(|it| it.0)
                .take(HOLDERS)
                .collect()
        };
        // On 25 a thread that enters a monitor says so, and a class waiter is `RUNNABLE`.
        let is_stateless = crowd.stack.state.is_none();
        match crowd.activity {
            Activity::Waiting(need) | Activity::TimedWaiting(need) if need.is_lock() => {
                (need, further_on(&|_| true))
            }
            Activity::Unclear | Activity::Waiting(Need::Monitor) if is_stateless => {
                // From JDK 24 on, a thread that still has its carrier is not entering a monitor.
                let may_enter = self.monitors_pin
                    || crowd.seat != Seat::Mounted
                    || crowd.visible_pin().is_some();
                let suspects = further_on(&|it| {
                    may_enter && (it.seat != Seat::Unmounted || !self.monitors_pin)
                });
                match suspects.is_empty() && crowd.seat != Seat::Unmounted {
                    true => (Need::Class, class_suspects(crowd, initialisers)),
                    false => (Need::Monitor, suspects),
                }
            }
            Activity::Running if !is_stateless && self.dump.form != Form::Print => {
                (Need::Class, class_suspects(crowd, initialisers))
            }
            _ => (Need::Monitor, Vec::new()),
        }
    }

    /// The groups at the far ends of the chains of waits that start at `crowd`: itself if it waits
    /// for no known thread, and none if every chain comes round in a ring.
    pub fn roots<'s>(&'s self, crowd: &'s Crowd<'a>) -> Vec<&'s Crowd<'a>> {
        let (mut roots, mut ahead) = (Vec::new(), vec![crowd.id]);
        let mut seen = FxHashSet::default();
        while let Some(id) = ahead.pop() {
            let crowd = &self.crowds[id];
            match crowd.activity {
                _ if seen.len() >= CHAIN || !seen.insert(id) => {}
                Activity::Waiting(_) if crowd.holders != Holders::Unknown => {
                    ahead.extend(crowd.holders.groups())
                }
                _ => roots.push(crowd),
            }
        }
        roots
    }

    /// What ends the wait of `crowd` while no carrier is free.
    pub fn outlook(&self, crowd: &Crowd<'a>) -> Outlook {
        let of_root = |root: &&Crowd<'a>| match root.activity {
            Activity::Spinning if root.id == crowd.id => Outlook::Busy,
            _ if root.seat == Seat::Unmounted => Outlook::Stuck,
            Activity::Waiting(_) => Outlook::Stuck,
            Activity::Socket if self.needs_poller(root) => Outlook::Stuck,
            activity if activity.is_busy() => Outlook::Busy,
            _ => Outlook::Slow,
        };
        let roots = self.roots(crowd);
        // Of several suspects, one that needs a carrier is enough to fear the worst.
        match roots.iter().any(|it| it.seat == Seat::Unmounted)
            && matches!(crowd.holders, Holders::Suspected(_))
        {
            true => Outlook::Stuck,
            false => roots.iter().map(of_root).max().unwrap_or(Outlook::Stuck),
        }
    }

    /// The thread with no carrier that is most likely the one to end the wait of `crowd`.
    pub fn releaser(&self, crowd: &Crowd<'a>) -> Option<&Crowd<'a>> {
        let holders = crowd.holders.groups();
        // A thread that never ran holds nothing, but may well be the one to give a signal.
        let is_held = crowd
            .activity
            .need()
            .is_some_and(|it| it.has_holder() || it == Need::Permit);
        self.without_carrier()
            .filter(|it| it.id != crowd.id)
            .min_by_key(|it| {
                let is_unfit = it.frames.is_empty() == is_held;
                (
                    !holders.contains(&it.id),
                    !(is_held && it.queues_with(crowd)),
                    it.activity != Activity::Sleeping,
                    is_unfit,
                )
            })
    }

    /// Whether it is pinned in a socket operation that only a virtual thread can end.
    pub fn needs_poller(&self, crowd: &Crowd<'_>) -> bool {
        self.pollers_need_carriers
            && crowd.activity == Activity::Socket
            && crowd.calls("parkOnCarrierThread")
            && crowd
                .caller()
                .is_some_and(|it| it.class() == "sun.nio.ch.Poller")
            && !crowd.calls("parkNanos")
    }
}

fn class_suspects(crowd: &Crowd<'_>, initialisers: &[GroupId]) -> Vec<GroupId> {
    let may_wait = crowd.may_wait_for_class();
    initialisers
        .iter()
        .copied()
        .filter(|&it| may_wait && it != crowd.id)
        .collect()
}
