//! Which threads have moved between the latest dump and the one before it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    dump::{Dump, ThreadId},
    history::{self, History, Motion},
    known::Need,
    snapshot::{Group, Snapshot, activity::Activity},
};

/// Work is stalled only if it stood still for this many seconds.
pub const LONG_ENOUGH: f64 = 3.0;
/// A thread that used less of a processor than this many seconds did not run.
const NO_CPU: f64 = 0.000_05;
/// An idle carrier uses less than this many seconds, for its own timeouts.
const IDLE_CARRIER_CPU: f64 = 0.001;

/// What became of the threads of one group.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    /// Those that were in the earlier dump.
    pub old: usize,
    /// Those that stood in the same place in the earlier dump.
    pub stayed: usize,
    /// Those of them that cannot have left and come back: their future or CPU time is the same.
    pub proved: usize,
    /// Those that are in the same place, and have used CPU time in between.
    pub ran: usize,
    /// Those that ran then and run now.
    pub kept_running: usize,
    /// The threads that stood in that place then, and have gone on.
    pub departed: usize,
    /// Whether threads have left the same call of a lock, wherever they came from.
    pub has_lock_moved: bool,
    /// The lowest id in the group.
    pub oldest: Option<ThreadId>,
    /// Whether those that departed are younger than the ones that stayed, unlike in a queue that is only slow.
    pub is_overtaken: bool,
}

impl Tally {
    /// Whether threads have stayed there and none has left. Those that arrive are then no sign of progress.
    fn lets_none_go(self) -> bool {
        self.stayed > 0 && self.departed == 0
    }
}

pub struct Progress<'s, 'a> {
    pub history: &'s History<'a>,
    /// How much older the earlier dump is, if there is one.
    pub seconds: Option<f64>,
    /// One for each group of the latest dump.
    pub tallies: Vec<Tally>,
    /// Whether a thread is at work, and not known to stand still.
    is_working: bool,
    /// The same, but for threads that may be heartbeats.
    is_seen_working: bool,
    /// The id of the oldest virtual thread at work that is new since the earlier dump.
    oldest_newcomer: Option<ThreadId>,
    /// Whether a thread that was at work in the earlier dump has gone on, other than a heartbeat.
    pub was_working: bool,
    /// Whether requests are being served.
    pub serves_requests: bool,
    /// Whether the carriers have run, and only a thread that seems not to have moved can be why.
    pub has_unseen_turns: bool,
}

impl<'s, 'a> Progress<'s, 'a> {
    pub fn of(snapshot: &Snapshot<'a>, history: &'s History<'a>) -> Self {
        let mut progress = Self {
            history,
            seconds: None,
            tallies: vec![Tally::default(); snapshot.groups.len()],
            is_working: false,
            is_seen_working: false,
            oldest_newcomer: None,
            was_working: false,
            serves_requests: false,
            has_unseen_turns: false,
        };
        let mut has_served = false;
        if let Some((earlier, seconds)) = history.previous() {
            let then = Snapshot::of(&History::around(earlier, &[]));
            let departed = progress.compare(snapshot, &then);
            let beats = |group: &Group<'_>| {
                let now = snapshot.dump.thread(group.sample[0].id);
                let now = now.map(|it| &snapshot.groups[it.group()]);
                is_lone(group)
                    && matches!(group.activity, Activity::Sleeping | Activity::Socket)
                    && now.is_some_and(|it| progress.may_be_heartbeat(it))
            };
            let gone = then
                .at_work()
                .filter(|it| departed[it.id] > 0 && !beats(it));
            let gone = Vec::from_iter(gone);
            progress.seconds = Some(seconds);
            progress.was_working = !gone.is_empty();
            has_served = gone.iter().any(|it| it.is_request);
        }
        let workers = || snapshot.at_work().filter(|it| !progress.stands_still(it));
        let piles_up = snapshot.groups.iter().any(|it| {
            it.is_request
                && it.activity.need().is_some()
                && (1..it.count).contains(&progress.tally(it).stayed)
        });
        let serves = workers().any(|it| it.is_request) || (has_served && !piles_up);
        let is_working = workers().next().is_some();
        let is_seen_working = workers().any(|it| !progress.may_be_heartbeat(it));
        let youngest_before = history
            .previous()
            .and_then(|it| it.0.threads.last())
            .map(|it| it.id);
        let virtual_ids = workers()
            .filter(|it| it.stack.is_virtual)
            .flat_map(|it| it.sample)
            .map(|it| it.id);
        progress.oldest_newcomer = virtual_ids.filter(|&it| Some(it) > youngest_before).min();
        (progress.is_working, progress.serves_requests) = (is_working, serves);
        progress.is_seen_working = is_seen_working;
        progress.has_unseen_turns = progress.finds_unseen_turns(snapshot);
        progress
    }

    pub fn tally(&self, group: &Group<'_>) -> Tally {
        self.tallies[group.id]
    }

    /// Whether no thread is at work. Idle pollers, timers and heartbeats do not count.
    pub fn is_standstill(&self) -> bool {
        !self.is_working
    }

    /// Whether nothing shows that a thread is at work. That is enough for a doubt, but not for a verdict.
    pub fn may_be_standstill(&self) -> bool {
        !self.is_seen_working
    }

    /// A task that sleeps in a loop looks like one task after another that sleeps. A lone thread
    /// of its own may also call a peer between its sleeps.
    fn may_be_heartbeat(&self, group: &Group<'_>) -> bool {
        let tally = self.tally(group);
        let is_lone = is_lone(group) && tally.old == 1;
        match group.activity {
            Activity::Sleeping => is_lone || tally.stayed == group.count || tally.lets_none_go(),
            Activity::Socket => is_lone && tally.stayed == 0,
            _ => false,
        }
    }

    fn finds_unseen_turns(&self, snapshot: &Snapshot<'a>) -> bool {
        let Some(prints) = self.history.latest_two_prints() else {
            return false;
        };
        let carriers = snapshot
            .groups
            .iter()
            .filter(|it| it.placement.is_carrier());
        let used = (carriers.flat_map(|it| it.sample)).filter_map(|it| cpu_between(prints, it.id));
        let explains_it = |it: &Group<'_>| {
            self.tally(it).stayed < it.count
                || it.activity.is_busy()
                || matches!(it.activity, Activity::Sleeping | Activity::TimedWaiting(_))
        };
        let mut threads =
            (snapshot.groups.iter()).filter(|it| it.stack.is_virtual && it.site().is_some());
        used.sum::<f64>() > IDLE_CARRIER_CPU && !threads.any(explains_it)
    }

    /// Whether threads that have left a wait show that it ends. They do not if all work has stopped
    /// since: then they left before the hang.
    pub fn trusts_departures(&self) -> bool {
        !self.is_standstill() || !self.was_working
    }

    /// Whether the threads that stayed in `group` cannot have been elsewhere in between.
    pub fn is_proved(&self, group: &Group<'_>) -> bool {
        group.serves_one_request() || self.tally(group).proved > 0
    }

    /// Whether it waits for a future, and that need not be the one that it waited for before.
    pub fn may_await_another(&self, group: &Group<'_>) -> bool {
        group.waits_for_future() && !self.is_proved(group)
    }

    /// A pool's worker that is seen twice in one place has most likely begun another task.
    fn stands_still(&self, group: &Group<'_>) -> bool {
        let tally = self.tally(group);
        (tally.stayed == group.count || group.is_request && tally.lets_none_go())
            && (self.is_proved(group) || !group.is_reused())
            && !group.activity.is_busy()
    }

    /// Whether the threads of `groups` are in the same places in the other dumps.
    pub fn motion(&self, groups: &[&Group<'_>]) -> Motion {
        match self.history.motion(groups) {
            Motion::Replaced if self.trusts_departures() => Motion::Moving,
            Motion::Unknown if self.seconds.is_some() && self.are_passing(groups) => Motion::Moving,
            motion => motion,
        }
    }

    /// Whether they only pass through: they compute, or queue for a lock that moves, or are younger
    /// than a new thread that is at work. Threads that are stuck are soon older than all of those.
    fn are_passing(&self, groups: &[&Group<'_>]) -> bool {
        let passes = |group: &&Group<'_>| {
            let tally = self.tally(group);
            let is_new = tally.stayed + tally.kept_running == 0;
            let is_young = self
                .oldest_newcomer
                .is_some_and(|it| Some(it) < tally.oldest);
            (is_new && (group.computes_in_jdk() || is_young)) || self.is_at_busy_lock(group)
        };
        !groups.is_empty() && self.was_working && groups.iter().all(passes)
    }

    /// Whether it waits for a lock that others have got since, and is not known to have waited all along.
    pub fn is_at_busy_lock(&self, group: &Group<'_>) -> bool {
        let tally = self.tally(group);
        let may_have_left = tally.stayed == 0 || (group.count == 1 && !self.is_proved(group));
        tally.has_lock_moved && may_have_left && self.is_seen_working
    }

    /// Fills the tallies, and gives for each group of `then` how many of its threads have gone on.
    fn compare(&mut self, now: &Snapshot<'a>, then: &Snapshot<'a>) -> Vec<usize> {
        let mut ids = FxHashMap::default();
        let mut places = |snapshot: &Snapshot<'a>| -> Vec<usize> {
            let each = snapshot.groups.iter().map(|group| {
                let next = ids.len();
                *ids.entry(history::place(snapshot.dump, group.sample[0]))
                    .or_insert(next)
            });
            each.collect()
        };
        let (places_now, places_then) = (places(now), places(then));
        // For each place, how many have left it, and the oldest of them.
        let mut left = vec![(0, ThreadId::MAX); ids.len()];
        let mut id_sums = vec![0.0; now.groups.len()];
        let mut departed = vec![0; then.groups.len()];
        let prints = self.history.latest_two_prints();

        for before in &then.dump.threads {
            let (id, place) = (before.id, places_then[before.group()]);
            if let Some(group) = now.dump.thread(id).map(|it| &now.groups[it.group()]) {
                let tally = &mut self.tallies[group.id];
                tally.old += 1;
                let has_run = prints.and_then(|it| has_run(it, id));
                let is_same_object = history::wants_the_same(now.dump, then.dump, id);
                tally.kept_running += usize::from(
                    group.activity.is_busy() && then.groups[before.group()].activity.is_busy(),
                );
                tally.ran += usize::from(has_run == Some(true) && places_now[group.id] == place);
                // A timed wait uses a little CPU when it starts again, and a monitor's contender rechecks.
                let has_worked = has_run == Some(true)
                    && group.activity != Activity::Waiting(Need::Monitor)
                    && matches!(group.activity, Activity::Waiting(_) | Activity::Socket);
                if places_now[group.id] == place && is_same_object != Some(false) && !has_worked {
                    tally.stayed += 1;
                    tally.proved += usize::from(
                        has_run == Some(false)
                            || (is_same_object.is_some() && group.waits_for_future()),
                    );
                    id_sums[group.id] += id as f64;
                    continue;
                }
            } else if now.dump.truncated.is_some() {
                continue;
            }
            departed[before.group()] += 1;
            left[place] = (left[place].0 + 1, left[place].1.min(id));
        }
        let lock = |group: &Group<'a>| {
            Some((
                group.activity.need().filter(|it| it.has_holder())?,
                group.caller()?.text(),
            ))
        };
        let moved_locks: FxHashSet<_> = then
            .groups
            .iter()
            .filter(|it| departed[it.id] > 0)
            .filter_map(lock)
            .collect();
        for thread in &now.dump.threads {
            self.tallies[thread.group()].oldest.get_or_insert(thread.id);
        }
        for (group, tally) in self.tallies.iter_mut().enumerate() {
            let (count, oldest) = left[places_now[group]];
            tally.has_lock_moved =
                lock(&now.groups[group]).is_some_and(|it| moved_locks.contains(&it));
            tally.departed = count;
            tally.is_overtaken = count > 0 && id_sums[group] < oldest as f64 * tally.stayed as f64;
        }
        departed
    }

    /// Whether `Thread.print` shows each carrier twice with the same thread, and no CPU time between.
    pub fn carriers_have_not_run(&self) -> bool {
        self.history
            .latest_two_prints()
            .is_some_and(|prints @ [then, now]| {
                let mut mounts = now.mounts.iter().peekable();
                mounts.peek().is_some()
                    && mounts.all(|it| {
                        then.mount(it.thread)
                            .is_some_and(|before| before.carrier == it.carrier)
                            && has_run(prints, it.carrier) == Some(false)
                    })
            })
    }
}

/// Whether it is one thread with a job of its own.
fn is_lone(group: &Group<'_>) -> bool {
    group.count == 1 && !group.is_request && !group.runs_task()
}

fn cpu_between([then, now]: [&Dump; 2], id: ThreadId) -> Option<f64> {
    Some(now.clock(id)?.cpu_seconds - then.clock(id)?.cpu_seconds)
}

fn has_run(prints: [&Dump; 2], id: ThreadId) -> Option<bool> {
    Some(cpu_between(prints, id)? > NO_CPU)
}
