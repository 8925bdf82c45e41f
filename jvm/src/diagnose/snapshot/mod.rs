//! One dump, understood: what each group of threads does, where it is, and whom it waits for.

pub mod activity;
mod gap;
mod group;
mod holders;
mod placement;
mod spares;

use itertools::Itertools;
use pinproof_core::{Profile, policy::PoolSize};
use rustc_hash::FxHashSet;

use super::{
    dump::{Dump, Thread},
    frame::Frame,
    history::History,
    known::{self, Meaning, Need},
    pins::Pin,
};
use activity::Activity;
pub use gap::Gap;
pub use group::{Group, Placement, total};
pub use holders::{Holders, Outlook};

pub struct Snapshot<'a> {
    pub dump: &'a Dump,
    /// One for each group of the dump, in its order.
    pub groups: Vec<Group<'a>>,
    pub busy_carriers: usize,
    pub idle_carriers: usize,
    /// Idle too, but beyond the parallelism, so that none will be woken.
    pub spare_carriers: usize,
    pub gap: Option<Gap>,
    /// Whether sockets are polled by virtual threads, as on Linux from JDK 22.
    pollers_need_carriers: bool,
    pub profile: Profile,
    /// Whether `synchronized` pins, as it does before JDK 24.
    pub monitors_pin: bool,
}

impl<'a> Snapshot<'a> {
    pub fn of(history: &History<'a>) -> Self {
        let dump = history.latest;
        let groups = dump.groups.iter().enumerate().map(|(id, (stack, group))| {
            let frames: Vec<_> = dump.frames(stack).collect();
            let seen = activity::classify(&frames, stack);
            let is_named = |start: &&str| dump.name(group.sample[0]).starts_with(start);
            let is_awaited =
                |it: &&Frame| matches!(it.meaning, Some(Meaning::Request | Meaning::Shutdown));
            let is_request = frames.iter().any(is_awaited)
                || (stack.is_virtual
                    && !frames.is_empty()
                    && known::REQUEST_THREADS.iter().any(is_named));
            Group {
                is_request,
                id,
                count: group.count,
                sample: &group.sample,
                stack,
                activity: history.clarify(seen, &group.sample),
                frames,
                is_guessed: false,
                placement: Placement::Platform,
                holders: Holders::Unknown,
            }
        });
        // With no version to go by, only JDK 25 and later write states in the full forms.
        let profile = match dump.jdk {
            Some(jdk) => Profile::of_version(jdk.feature).unwrap_or(Profile::Jdk21),
            None if dump.form.is_full() && dump.has_owners() => Profile::Jdk25,
            None => Profile::Jdk21,
        };
        let mut snapshot = Self {
            dump,
            groups: groups.collect(),
            busy_carriers: 0,
            idle_carriers: 0,
            spare_carriers: 0,
            gap: None,
            pollers_need_carriers: false,
            profile,
            monitors_pin: profile.policy().monitors_pin,
        };
        snapshot.find_carriers();
        snapshot.pollers_need_carriers = known::MASTER_POLLERS
            .iter()
            .any(|it| snapshot.has_platform_thread(it));
        snapshot.place_virtual_threads();
        snapshot.find_holders();
        snapshot.find_spares(history);
        snapshot.gap = snapshot.find_gap(history);
        snapshot
    }

    pub fn pin(&self, group: &Group<'a>) -> Pin<'a> {
        let unseen = if self.monitors_pin {
            Pin::Monitor
        } else {
            Pin::Native
        };
        group.visible_pin().unwrap_or(unseen)
    }

    pub fn placed(&self, placement: Placement) -> impl Iterator<Item = &Group<'a>> + Clone {
        self.groups
            .iter()
            .filter(move |it| it.placement == placement)
    }

    /// The program's virtual threads that are unmounted.
    pub fn without_carrier(&self) -> impl Iterator<Item = &Group<'a>> + Clone {
        self.placed(Placement::Unmounted)
            .filter(|it| it.site().is_some() || it.frames.is_empty())
    }

    pub fn is_saturated(&self) -> bool {
        self.busy_carriers > 0 && self.idle_carriers == 0
    }

    /// Whether the scheduler adds a carrier in place of the one that `group` holds, while it may.
    pub fn gets_spare(&self, group: &Group<'_>) -> bool {
        self.profile.policy().wait_gets_spare
            && (group.is_in_object_wait() || group.activity == Activity::Selecting)
    }

    /// Whether the scheduler has added as many carriers as it does by default.
    pub fn is_at_max_pool(&self) -> bool {
        self.busy_carriers >= PoolSize::new(1, None).max_pool()
            && self
                .placed(Placement::Mounted)
                .any(|it| self.gets_spare(it))
    }

    /// The groups that are at work, and can go on with it.
    pub fn at_work(&self) -> impl Iterator<Item = &Group<'a>> + Clone {
        let waiting = self
            .placed(Placement::Mounted)
            .filter(|it| it.activity.need().is_some());
        let has_no_carrier = self.is_saturated() && total(waiting) >= self.busy_carriers;
        let groups = self.groups.iter().filter(|it| it.is_at_work());
        groups.filter(move |it| !(has_no_carrier && it.placement == Placement::Unmounted))
    }

    pub fn has_background_threads(&self) -> bool {
        self.groups.iter().any(Group::is_background)
    }

    /// Whether each thread waits on an object of its own, as subscribers do and a pool's borrowers do not.
    pub fn waits_apart(&self, group: &Group<'_>) -> bool {
        let objects = group.sample.iter().map(|it| self.dump.wanted_by(it.id));
        group.count > 1 && objects.clone().all(|it| it.is_some()) && objects.clone().all_unique()
    }

    /// The workers of an executor that all wait for results, so that it can run nothing more.
    pub fn blocked_executor(&self) -> Vec<&Group<'a>> {
        let workers = self
            .groups
            .iter()
            .filter(|it| it.has(Meaning::Worker) && !it.placement.is_carrier());
        let (blocked, free): (Vec<_>, Vec<_>) = workers.partition(|it| {
            !it.is_request
                && it.site().is_some()
                && matches!(it.activity.need(), Some(Need::Future | Need::Latch))
        });
        let pools = |group: &Group<'a>| group.sample.iter().map(|&it| self.stem(it)).collect_vec();
        let free: FxHashSet<_> = free.into_iter().flat_map(pools).collect();
        blocked
            .into_iter()
            .filter(|it| pools(it).iter().any(|it| !free.contains(it)))
            .collect()
    }

    fn has_platform_thread(&self, prefix: &str) -> bool {
        let mut platform = self.placed(Placement::Platform).flat_map(|it| it.sample);
        platform.any(|&it| self.dump.name(it).starts_with(prefix))
    }

    pub fn stem(&self, thread: Thread) -> &'a str {
        stem(self.dump.name(thread))
    }
}

/// `request` for `request-12`.
pub fn stem(name: &str) -> &str {
    name.trim_end_matches(|it: char| it.is_numeric() || "-_#. ".contains(it))
}
