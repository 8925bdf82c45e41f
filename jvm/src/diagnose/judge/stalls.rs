//! Work that has not moved, whatever the reason, and work that is not seen to move.

use itertools::Itertools;

use super::{Confidence, Finding, Kind};
use crate::diagnose::{
    dump::GroupId,
    history::Motion,
    known::{Meaning, Need, Origin},
    progress::{LONG_ENOUGH, Progress},
    snapshot::{Group, Placement, Snapshot, activity::Activity, total},
};

/// This many requests at one place are a queue, and no chance meeting.
const QUEUE: usize = 4;

/// What the dumps say of one group. The least is the gravest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Standing {
    Stalled,
    Doubtful,
    Fine,
}

impl Standing {
    fn stalled_if(is_stalled: bool) -> Self {
        if is_stalled {
            Self::Stalled
        } else {
            Self::Doubtful
        }
    }

    fn doubtful_if(is_doubtful: bool) -> Self {
        if is_doubtful {
            Self::Doubtful
        } else {
            Self::Fine
        }
    }
}

pub fn judge<'a>(snapshot: &Snapshot<'a>, progress: &Progress<'_, 'a>) -> Option<Finding<'a>> {
    let work = snapshot
        .groups
        .iter()
        .filter(|it| !it.is_idle() && !it.placement.is_carrier())
        .collect_vec();
    let requests = work.iter().copied().filter(|it| it.is_request);
    let stalls = Stalls {
        snapshot,
        progress,
        requests: total(requests.clone()),
        staying_requests: requests.map(|it| progress.tally(it).stayed).sum(),
        all_wait_outside: work.iter().all(|it| !it.is_request || waits_outside(it)),
        all_at_pools: work.iter().all(|it| {
            it.activity.need() == Some(Need::Pooled)
                || !(it.is_request || it.is_at_work() || it.activity == Activity::Unstarted)
        }),
        nothing_has_left: work.iter().all(|it| progress.tally(it).departed == 0),
        is_all_blocked: work.iter().all(|it| {
            let tally = progress.tally(it);
            (tally.stayed, tally.ran) == (it.count, 0)
                && matches!(
                    it.activity,
                    Activity::Waiting(_) | Activity::Socket | Activity::Native
                )
        }),
        blocked_executor: Vec::from_iter(snapshot.blocked_executor().iter().map(|it| it.id)),
        runs_tasks: snapshot.at_work().any(|it| !it.is_request),
        has_free_event_loop: (snapshot.groups.iter())
            .any(|it| it.has(Meaning::EventLoop) && it.is_idle()),
    };
    let standings = work.iter().map(|&it| (it, stalls.standing(it)));
    let piles = snapshot.groups.iter().filter(|it| stalls.is_pile(it));
    let standings = (standings.chain(piles.map(|it| (it, Standing::Doubtful)))).collect_vec();
    let gravest = standings.iter().map(|it| it.1).min()?;
    let groups = (standings.iter().filter(|it| it.1 == gravest))
        .map(|it| it.0)
        .unique_by(|it| it.id)
        .collect_vec();
    let have_stayed = groups.iter().any(|it| stalls.is_stuck(it));
    let motion = match progress.seconds {
        Some(seconds) if have_stayed => Motion::Still(seconds),
        _ => Motion::Unknown,
    };
    let is_proved = have_stayed && groups.iter().any(|it| progress.is_proved(it));
    match gravest {
        Standing::Stalled => Some(Finding::new(
            Kind::Stalled,
            Confidence::likely_if(is_proved),
            &groups,
            motion,
        )),
        Standing::Doubtful => Some(Finding::new(
            Kind::UnclearProgress,
            Confidence::Possible,
            &groups,
            motion,
        )),
        Standing::Fine => None,
    }
}

struct Stalls<'s, 'a> {
    snapshot: &'s Snapshot<'a>,
    progress: &'s Progress<'s, 'a>,
    /// How many are in flight.
    requests: usize,
    /// How many of those are where they were.
    staying_requests: usize,
    /// Whether every request waits for a peer, a process or a timer.
    all_wait_outside: bool,
    /// Whether all work waits for pools, so that nobody is left to give anything back.
    all_at_pools: bool,
    nothing_has_left: bool,
    /// Whether all work is where it was, has not run, and has no timeout to wait for.
    is_all_blocked: bool,
    /// The workers of executors that have no other.
    blocked_executor: Vec<GroupId>,
    /// Whether a thread is at work on something other than a request.
    runs_tasks: bool,
    has_free_event_loop: bool,
}

/// The program itself writes a long poll, with a timeout. A library's wait is for its own lock or result.
fn may_be_long_poll(group: &Group<'_>) -> bool {
    matches!(group.activity, Activity::TimedWaiting(need) if need.may_be_work())
        && is_called_by_program(group)
}

fn is_called_by_program(group: &Group<'_>) -> bool {
    group.caller().is_none_or(|it| it.origin == Origin::Own)
}

/// Anyone may complete a `CompletableFuture`, so it is taken for a pool's task only in one of those.
fn may_await_own_pool(group: &Group<'_>) -> bool {
    !group.is_in("java.util.concurrent.CompletableFuture")
        || group.is_in("java.util.concurrent.CompletableFuture$Async")
}

fn waits_outside(group: &Group<'_>) -> bool {
    matches!(
        group.activity,
        Activity::Socket | Activity::Native | Activity::Sleeping
    )
}

impl<'a> Stalls<'_, 'a> {
    fn standing(&self, group: &Group<'a>) -> Standing {
        let progress = self.progress;
        let standing = match self.is_stuck(group) {
            _ if progress.tally(group).kept_running > 0
                && (group.serves_one_request() || group.is_request && !progress.was_working) =>
            {
                Standing::Doubtful
            }
            _ if progress.is_at_busy_lock(group) => Standing::Fine,
            true if progress.is_proved(group) && group.is_request => self.stuck_request(group),
            true => self.seen_twice(group),
            false => self.not_seen_twice(group),
        };
        match progress.seconds.is_some_and(|it| it < LONG_ENOUGH) {
            true => standing.max(Standing::Doubtful),
            false => standing,
        }
    }

    /// Whether threads gather in the program's own code, and none leaves. Under a server that is not
    /// known by name, that is all that shows of a hang.
    fn is_pile(&self, group: &Group<'a>) -> bool {
        let tally = self.progress.tally(group);
        let is_all_there_is = group.activity == Activity::Socket
            && !self.progress.was_working
            && self.progress.may_be_standstill();
        !group.is_request
            && group.has_own_frame()
            && !group.activity.is_busy()
            && (tally.stayed >= QUEUE && tally.departed == 0)
            && (group.count > tally.stayed || (is_all_there_is && !group.is_idle()))
    }

    /// Whether some of its threads stayed, other than at the back of a queue that moves.
    fn is_stuck(&self, group: &Group<'a>) -> bool {
        let tally = self.progress.tally(group);
        // Before JDK 24 a monitor lets its latest contender in first.
        let is_unfair = self.snapshot.monitors_pin && group.activity.need() == Some(Need::Monitor);
        tally.stayed > 0
            && (tally.departed == 0
                || (tally.is_overtaken && self.progress.is_proved(group) && !is_unfair))
    }

    /// The same requests have been in the same place all along.
    fn stuck_request(&self, group: &Group<'a>) -> Standing {
        let serves = self.progress.serves_requests;
        let is_passed = self.progress.tally(group).departed > 0;
        // Only CPU time shows that a request has not gone round a loop of its own.
        let may_loop = group.may_stream()
            && self.progress.tally(group).proved == 0
            && (self.staying_requests == 1 || self.progress.has_unseen_turns);
        let may_end = group.has(Meaning::Shutdown) && !self.is_all_blocked;
        let standing = match group.activity {
            // A long poll looks like the first five. But so does a loop whose flag is never set.
            Activity::Sleeping | Activity::Selecting => {
                Standing::doubtful_if(!serves || !is_passed)
            }
            Activity::TimedWaiting(need) if need.may_be_work() => {
                Standing::doubtful_if(!serves || (!is_passed && need != Need::Item))
            }
            Activity::Waiting(need) if need.may_be_work() && self.snapshot.waits_apart(group) => {
                Standing::doubtful_if(!serves)
            }
            Activity::TimedWaiting(Need::Future | Need::Latch) if is_called_by_program(group) => {
                Standing::stalled_if(!serves && group.count > self.progress.tally(group).stayed)
            }
            Activity::Waiting(need) if need.may_be_work() => Standing::stalled_if(!serves),
            Activity::TimedWaiting(Need::Future | Need::Latch)
            | Activity::Socket
            | Activity::Native => Standing::stalled_if(!serves),
            Activity::Waiting(need) | Activity::TimedWaiting(need) => {
                Standing::stalled_if(!is_passed || need.has_holder())
            }
            _ => Standing::Doubtful,
        };
        match may_loop || may_end {
            true => standing.max(Standing::Doubtful),
            false => standing,
        }
    }

    /// The same threads are in the same place, but may have gone round a loop in between.
    fn seen_twice(&self, group: &Group<'a>) -> Standing {
        let (snapshot, progress) = (self.snapshot, self.progress);
        if group.placement == Placement::Platform && progress.motion(&[group]) == Motion::Moving {
            return Standing::Fine;
        }
        let (is_standstill, may_be_standstill) =
            (progress.is_standstill(), progress.may_be_standstill());
        // Timers and event loops are idle, and yet it may be one that ends such a wait, again and again.
        let may_have_ended = !progress.is_proved(group)
            && (matches!(group.activity, Activity::TimedWaiting(_))
                || (group.waits_for_future() && self.has_free_event_loop));
        match group.activity.need() {
            Some(Need::Pooled) => {
                Standing::stalled_if(self.is_pool_drained(group) || progress.is_proved(group))
            }
            Some(need) if need.has_holder() && group.site().is_some() => {
                // A holder that keeps taking the lock again is in the same place each time.
                let may_loop = |it: &&Group<'a>| match it.activity {
                    Activity::Waiting(_) => progress.may_await_another(it),
                    Activity::Socket | Activity::Native => {
                        !progress.is_proved(it)
                            && (it.is_reused() || !is_standstill || group.count < QUEUE)
                    }
                    _ => true,
                };
                let roots = snapshot.roots(group);
                let is_unseen = roots.iter().any(|it| it.id == group.id);
                let may_be_any = is_unseen
                    && (!is_standstill || (!group.is_request && snapshot.has_background_threads()));
                // A standby waits for a leader that works, for as long as that lives.
                let is_standby = !group.is_request
                    && !is_unseen
                    && roots.iter().any(|it| progress.tally(it).ran > 0);
                Standing::stalled_if(
                    (progress.is_proved(group) && !is_standby)
                        || !(may_be_any || roots.iter().any(may_loop)),
                )
            }
            Some(Need::Future | Need::Latch)
                if !self.blocked_executor.is_empty() && is_standstill && self.nothing_has_left =>
            {
                Standing::stalled_if(!may_have_ended)
            }
            // Requests are no sign that a pool's own tasks get on.
            Some(Need::Future) if self.blocked_executor.contains(&group.id) && !self.runs_tasks => {
                let is_proved = progress.is_proved(group) && group.count > 1;
                Standing::stalled_if(is_proved && may_await_own_pool(group))
            }
            Some(Need::Future) if progress.is_proved(group) && group.count > 1 => {
                Standing::stalled_if(is_standstill)
            }
            Some(Need::Permit | Need::Room) if group.is_request && is_standstill => {
                Standing::stalled_if(!snapshot.has_background_threads() && !may_have_ended)
            }
            // Work that is not a request may be a timer's, caught in the act.
            Some(_) if group.is_request => Standing::doubtful_if(
                may_be_standstill || !(progress.serves_requests || progress.was_working),
            ),
            Some(Need::Future | Need::Permit | Need::Room) => {
                Standing::doubtful_if(may_be_standstill)
            }
            Some(Need::Latch) => Standing::doubtful_if(may_be_standstill && group.count > 1),
            Some(_) => Standing::Fine,
            None => Standing::doubtful_if(match group.activity {
                Activity::Unstarted => true,
                // A thread of its own may listen to a peer for ever, but a task should end.
                Activity::Socket => group.is_request || group.runs_task(),
                Activity::Native => group.is_request || group.has(Meaning::Process),
                Activity::Sleeping => {
                    group.is_request && may_be_standstill && !progress.was_working
                }
                _ => false,
            }),
        }
    }

    /// They are new, or there is no earlier dump. Health needs a sign that such a wait ends.
    fn not_seen_twice(&self, group: &Group<'a>) -> Standing {
        let progress = self.progress;
        let has_turnover = progress.tally(group).departed > 0;
        let is_owed = match group.activity {
            Activity::Waiting(Need::Pooled) | Activity::TimedWaiting(Need::Pooled)
                if self.is_pool_drained(group) =>
            {
                // Those that have left ran out of time, if nobody was at work then either.
                return Standing::stalled_if(match progress.seconds {
                    Some(_) if has_turnover => progress.trusts_departures(),
                    _ => {
                        self.snapshot.busy_carriers
                            == total(self.snapshot.placed(Placement::Mounted))
                            && self.snapshot.gap.is_none()
                            && group.count >= QUEUE
                    }
                });
            }
            Activity::Waiting(Need::Pooled) | Activity::TimedWaiting(Need::Pooled) => true,
            Activity::TimedWaiting(_) => group.is_request && !may_be_long_poll(group),
            Activity::Waiting(_) => group.is_request,
            _ if waits_outside(group) => {
                group.is_request
                    && self.all_wait_outside
                    && group.placement != Placement::Mounted
                    && (group.activity == Activity::Socket || progress.seconds.is_none())
            }
            _ => false,
        };
        Standing::doubtful_if(
            is_owed
                && match progress.seconds {
                    None => true,
                    // Those that have left a timed wait may have run out of time.
                    Some(_) if has_turnover => {
                        !progress.trusts_departures()
                            || (matches!(group.activity, Activity::TimedWaiting(_))
                                && !progress.was_working)
                    }
                    Some(_) => {
                        group.count >= QUEUE && 2 * group.count > self.requests
                            || (progress.is_standstill() && group.count > 1)
                    }
                },
        )
    }

    /// Whether nobody is in sight who could give back what `group` waits to borrow.
    fn is_pool_drained(&self, group: &Group<'a>) -> bool {
        let mut holders = group
            .holders
            .groups()
            .into_iter()
            .map(|it| &self.snapshot.groups[it]);
        self.all_at_pools && holders.all(|it| it.activity.need() == Some(Need::Pooled))
    }
}
