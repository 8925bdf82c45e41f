//! Who has what a blocked thread wants: as the dump says or, where it is silent, as the stacks suggest.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Group, Placement, Snapshot,
    activity::{Activity, is_machinery},
};
use crate::diagnose::{
    dump::{GroupId, Thread},
    known::Need,
};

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

impl<'a> Snapshot<'a> {
    pub(super) fn find_holders(&mut self) {
        self.name_holders();
        let callers = self.callers();
        let initialisers = self.blocked_initialisers();
        for id in 0..self.groups.len() {
            let group = &self.groups[id];
            if group.holders != Holders::Unknown || group.site().is_none() {
                continue;
            }
            let (need, suspects) = self.suspects(group, &callers, &initialisers);
            if !suspects.is_empty() {
                let group = &mut self.groups[id];
                group.holders = Holders::Suspected(suspects);
                if group.activity.need() != Some(need) {
                    group.is_guessed |= group.activity.is_busy();
                    group.activity = Activity::Waiting(need);
                }
            }
        }
    }

    fn name_holders(&mut self) {
        for &(id, object) in &self.dump.wants {
            let Some((waiter, holder)) = self.dump.thread(id).zip(self.dump.holder(object)) else {
                continue;
            };
            let group = &mut self.groups[waiter.group()];
            match &mut group.holders {
                _ if !group.activity.need().is_some_and(Need::has_holder) => {}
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
        let may_want = |it: &&Group<'a>| {
            it.activity == Activity::Unclear
                || it
                    .activity
                    .need()
                    .is_some_and(|it| it.has_holder() || it == Need::Pooled)
        };
        let wanted = self
            .groups
            .iter()
            .filter(may_want)
            .filter_map(Group::caller);
        let mut callers: Callers<'a> = wanted.map(|it| (it.method(), Vec::new())).collect();
        for group in &self.groups {
            // The call in which a thread waits for a lock has not given it that lock.
            let is_trying = may_want(&group);
            let frames = group.frames.iter().skip_while(|it| is_machinery(it));
            for frame in frames.skip(usize::from(is_trying)) {
                if let Some(groups) = callers.get_mut(frame.method())
                    && groups.len() < CHAIN
                {
                    groups.push((group.id, frame.line()));
                }
            }
        }
        callers
    }

    fn blocked_initialisers(&self) -> Vec<GroupId> {
        let initialises = |it: &&Group<'a>| {
            !it.activity.is_busy() && it.frames.iter().any(|it| it.is_initialiser())
        };
        self.groups
            .iter()
            .filter(initialises)
            .map(|it| it.id)
            .take(HOLDERS)
            .collect()
    }

    fn suspects(
        &self,
        group: &Group<'a>,
        callers: &Callers<'a>,
        initialisers: &[GroupId],
    ) -> (Need, Vec<GroupId>) {
        let further_on = |may_hold: &dyn Fn(&Group<'a>) -> bool| {
            let Some((caller, groups)) = group
                .caller()
                .and_then(|it| Some((it, callers.get(it.method())?)))
            else {
                return Vec::new();
            };
            // A thread that enters a monitor may be shown on the first line inside it.
            let is_past = |&&(id, line): &&(GroupId, Option<u32>)| {
                line >= caller.line() && may_hold(&self.groups[id])
            };
            groups
                .iter()
                .filter(is_past)
                .map(|it| it.0)
                .take(HOLDERS)
                .collect()
        };
        // On 25 a thread that enters a monitor says so, and a class waiter is `RUNNABLE`.
        let is_stateless = group.stack.state.is_none();
        match group.activity {
            Activity::Waiting(need) | Activity::TimedWaiting(need) if need.is_lock() => {
                (need, further_on(&|_| true))
            }
            Activity::Waiting(Need::Pooled) | Activity::TimedWaiting(Need::Pooled) => {
                (Need::Pooled, further_on(&|it| !it.queues_with(group)))
            }
            Activity::Waiting(Need::Class) => (Need::Class, class_suspects(group, initialisers)),
            Activity::Unclear | Activity::Waiting(Need::Monitor) if is_stateless => {
                // From JDK 24 on, a thread that still has its carrier is not entering a monitor.
                let may_enter = self.monitors_pin
                    || group.placement != Placement::Mounted
                    || group.visible_pin().is_some();
                let suspects = further_on(&|it| {
                    may_enter && (it.placement != Placement::Unmounted || !self.monitors_pin)
                });
                match suspects.is_empty() && group.placement != Placement::Unmounted {
                    true => (Need::Class, class_suspects(group, initialisers)),
                    false => (Need::Monitor, suspects),
                }
            }
            Activity::Running if !is_stateless && self.dump.form.is_full() => {
                (Need::Class, class_suspects(group, initialisers))
            }
            _ => (Need::Monitor, Vec::new()),
        }
    }

    /// The groups at the far ends of the chains of waits that start at `group`: itself if it waits
    /// for no known thread, and none if every chain comes round in a cycle.
    pub fn roots<'s>(&'s self, group: &'s Group<'a>) -> Vec<&'s Group<'a>> {
        let (mut roots, mut ahead) = (Vec::new(), vec![group.id]);
        let mut seen = FxHashSet::default();
        while let Some(id) = ahead.pop() {
            let group = &self.groups[id];
            match group.activity {
                _ if seen.len() >= CHAIN || !seen.insert(id) => {}
                Activity::Waiting(_) if group.holders != Holders::Unknown => {
                    ahead.extend(group.holders.groups())
                }
                _ => roots.push(group),
            }
        }
        roots
    }

    /// What ends the wait of `group` while no carrier is free.
    pub fn outlook(&self, group: &Group<'a>) -> Outlook {
        let of_root = |root: &&Group<'a>| match root.activity {
            Activity::Spinning if root.id == group.id => Outlook::Busy,
            _ if root.placement == Placement::Unmounted => Outlook::Stuck,
            Activity::Waiting(_) => Outlook::Stuck,
            // An event loop goes back to its selector, so it never gives up its carrier.
            Activity::Selecting if root.id == group.id && self.gets_spare(root) => Outlook::Stuck,
            Activity::Socket if self.needs_poller(root) => Outlook::Stuck,
            activity if activity.is_busy() => Outlook::Busy,
            _ => Outlook::Slow,
        };
        let roots = self.roots(group);
        // Of several suspects, one that needs a carrier is enough to fear the worst.
        match roots.iter().any(|it| it.placement == Placement::Unmounted)
            && matches!(group.holders, Holders::Suspected(_))
        {
            true => Outlook::Stuck,
            false => roots.iter().map(of_root).max().unwrap_or(Outlook::Stuck),
        }
    }

    /// The thread with no carrier that is most likely the one to end the wait of `group`.
    pub fn releaser(&self, group: &Group<'a>) -> Option<&Group<'a>> {
        if let Some((_, queue)) = self.stranded_helper(group) {
            return Some(queue);
        } else if self.monitors_pin && group.activity.need() == Some(Need::Monitor) {
            // Before JDK 24 the holder of a monitor is never unmounted.
            return None;
        }
        let holders = group.holders.groups();
        // A thread that never ran holds nothing, but may well be the one to give a signal.
        let is_held = group.activity.need().is_some_and(Need::is_borrowed);
        self.without_carrier()
            .filter(|it| it.id != group.id && !(is_held && it.frames.is_empty()))
            .min_by_key(|it| {
                (
                    !holders.contains(&it.id),
                    it.is_idle(),
                    // The head of a lock's queue strands the rest. A pool needs a borrower to finish.
                    it.queues_with(group)
                        != (is_held && group.activity.need() != Some(Need::Pooled)),
                    it.activity != Activity::Sleeping,
                    !it.frames.is_empty(),
                    self.stem(it.sample[0]) == self.stem(group.sample[0]) && !is_held,
                )
            })
    }

    /// A platform thread that may be the one to complete the future of `group`, as a client's I/O
    /// thread is, and the threads with no carrier behind which it queues for a lock.
    pub fn stranded_helper(&self, group: &Group<'a>) -> Option<(&Group<'a>, &Group<'a>)> {
        let lock_class = |it: &Group<'a>| {
            it.caller()
                .filter(|_| it.activity.need().is_some_and(Need::is_lock))
                .map(|it| it.class())
        };
        let helpers = self
            .placed(Placement::Platform)
            .filter(|it| group.waits_for_future() && !it.is_request);
        let mut helpers = helpers
            .filter_map(|it| Some((it, lock_class(it)?)))
            .take(HOLDERS);
        helpers.find_map(|(helper, class)| {
            Some((
                helper,
                self.without_carrier()
                    .find(|it| lock_class(it) == Some(class))?,
            ))
        })
    }

    /// Whether it is pinned in a socket operation that only a virtual thread can end.
    pub fn needs_poller(&self, group: &Group<'_>) -> bool {
        self.pollers_need_carriers
            && group.activity == Activity::Socket
            && group.calls("parkOnCarrierThread")
            && group
                .caller()
                .is_some_and(|it| it.class() == "sun.nio.ch.Poller")
            && !group.calls("parkNanos")
    }
}

fn class_suspects(group: &Group<'_>, initialisers: &[GroupId]) -> Vec<GroupId> {
    let may_wait = group.may_wait_for_class();
    initialisers
        .iter()
        .copied()
        .filter(|&it| may_wait && it != group.id)
        .collect()
}
