//! Which virtual thread has to run before a wait can end.

use std::iter;

use pinproof_classfile::calls::{Call, Family};

use crate::scan::{
    Analysis,
    archive::Role,
    flow::{How, ObjectId, Point, SpawnId},
    holds::{Held, Hold, Mode},
    jdk::{self},
    things::Thing,
    threads::{Kinds, Runs, Thread},
};

use super::{
    Blocked, Need, Wait,
    users::{Touch, Users},
};

impl Need {
    pub(super) fn of(at: Point, runs: &Runs) -> Self {
        Self {
            at: Some(at),
            is_in_monitor: false,
            is_sure: runs.kinds.contains(Kinds::SURE),
        }
    }

    /// Of a thread that can be unmounted while it has, or is next in line for, what others want.
    pub(super) fn of_rival(touch: &Touch) -> Option<Self> {
        let is_in_monitor = !touch.runs.kinds.contains(Kinds::FREE);
        let can_unmount = touch.runs.kinds.intersects(Kinds::FREE | Kinds::IN_MONITOR);
        can_unmount.then(|| Self {
            is_in_monitor,
            ..Self::of(touch.at, &touch.runs)
        })
    }

    pub(super) fn strongest(needs: impl IntoIterator<Item = Self>) -> Option<Self> {
        needs
            .into_iter()
            .min_by_key(|it| (it.is_in_monitor, !it.is_sure))
    }
}

impl Users<'_> {
    pub(super) fn is_private(&self, thing: Thing, runs: &Runs) -> bool {
        let Thread::Of(spawn) = runs.thread else {
            return false;
        };
        let runs_on = |at: Point| {
            self.analysis
                .threads
                .of(at.instance)
                .is_some_and(|it| it.thread == runs.thread)
        };
        self.touches(thing)
            .iter()
            .all(|it| it.runs.thread == runs.thread)
            && self.analysis.identities.is_private(thing, spawn, runs_on)
    }

    /// Whether threads use it only as part of something that they borrow from a queue.
    pub(super) fn is_leased(&self, thing: Thing, runs: &Runs) -> bool {
        let is_ours = |it: &Touch| it.runs.thread == runs.thread && runs.thread != Thread::Various;
        let is_pool = |&queue: &ObjectId| {
            let ours = || {
                self.touches(Thing::Object(queue))
                    .iter()
                    .filter(|it| is_ours(it))
            };
            ours().any(|it| matches!(it.call, Call::Take(_)))
                && ours().any(|it| matches!(it.call, Call::Put(_)))
        };
        let collections = || self.analysis.identities.collections_of_owner(thing);
        self.touches(thing).iter().all(is_ours)
            && collections().is_some_and(|it| it.iter().any(is_pool))
    }

    /// Whether a monitor that both need keeps two threads from meeting at `thing`.
    pub(super) fn are_kept_apart(&self, thing: Thing, one: &Runs, other: &Runs) -> bool {
        let identities = self.analysis.identities;
        one.always_holds.iter().any(|&guard| {
            guard != thing
                && other.always_holds.contains(&guard)
                && (identities.is_single(guard) || identities.is_part_of(thing, guard))
        })
    }

    /// Whom a thread needs to get a lock, or `None` if it always finds the lock free.
    pub(super) fn lock(
        &self,
        thing: Thing,
        blocked: Blocked,
        at: Point,
        runs: &Runs,
    ) -> Option<Option<Need>> {
        let Analysis {
            flows,
            phases,
            threads,
            identities,
            holds,
            ..
        } = self.analysis;
        let is_own = |it: &Hold| {
            matches!(
                it.held,
                Held::Lock {
                    mode: Mode::Exclusive,
                    ..
                }
            ) && it.things[..] == [thing]
        };
        let is_reentrant = flows.called_name(at).starts_with("lock") && identities.is_single(thing);
        if is_reentrant && flows.callers(at).flat_map(|it| holds.at(it)).any(is_own) {
            return None;
        }
        let phase = phases.of(at);
        let can_meet = |it: &&Touch| {
            threads.may_meet(runs, &it.runs)
                && phase.overlaps(&phases.of(it.at))
                && !self.are_kept_apart(thing, runs, &it.runs)
        };
        let rivals = Vec::from_iter(
            self.touches(thing)
                .iter()
                .filter(|it| matches!(it.call, Call::Acquire(_)))
                .filter(can_meet),
        );
        let conflicts = rivals
            .iter()
            .any(|it| blocked != Blocked::ReadLock || !it.is_reader);
        if !conflicts || self.is_private(thing, runs) || self.is_leased(thing, runs) {
            return None;
        }
        let delayed_holder = |rival: &&Touch| {
            let callers = || flows.callers(rival.at);
            let mut held = callers()
                .flat_map(|it| holds.of(it.instance))
                .filter(|it| it.things.contains(&thing));
            held.find_map(|hold| {
                self.delayed
                    .get(&hold.at.instance)?
                    .iter()
                    .find(|it| holds.covers(hold, it.0))
                    .map(|it| it.1)
            })
        };
        let direct = rivals.iter().filter_map(|it| Need::of_rival(it));
        Some(Need::strongest(
            direct.chain(rivals.iter().filter_map(delayed_holder)),
        ))
    }

    /// Whom a thread needs to end its wait, or `None` if that is over before it begins.
    pub(super) fn signal(
        &self,
        wait: &mut Wait,
        thing: Thing,
        (family, call): (Family, Call),
        runs: &Runs,
    ) -> Option<Option<Need>> {
        let Analysis { flows, threads, .. } = self.analysis;
        let objects = match thing {
            Thing::Object(object) if family == Family::Future => flows.with_sources(&[object]),
            Thing::Object(object) => vec![object],
            _ => Vec::new(),
        };
        let is_done = |&it: &ObjectId| flows.outside_class(it) == jdk::DONE_FUTURE;
        // A stage that no task runs is done as soon as those before it are.
        let only_follows = |it: &ObjectId| {
            let maker = flows.objects[*it]
                .made
                .map_or("", |at| flows.called_name(at));
            maker.starts_with("then") && !self.tasks.contains_key(it)
        };
        if (matches!(call, Call::Put(_)) && self.unbounded.contains(&thing))
            || objects.iter().any(is_done)
                && objects.iter().all(|it| is_done(it) || only_follows(it))
        {
            return None;
        }
        if matches!(family, Family::Future | Family::Thread | Family::Executor) {
            let is_batch = flows.called_name(wait.at).starts_with("invoke");
            let tasks = objects
                .iter()
                .filter_map(|it| self.tasks.get(it))
                .flatten()
                .copied();
            wait.tasks = tasks
                .filter(|&it| !is_batch || flows.spawns[it].at == wait.at)
                .collect();
        }
        let things = iter::once(thing).chain(objects.iter().skip(1).map(|&it| Thing::Object(it)));
        let touches = things.flat_map(|it| self.touches(it));
        let wakes = |it: &&Touch| match (call, it.call) {
            (Call::Put(_), other) => matches!(other, Call::Take(_)),
            (Call::Take(_), other) => matches!(other, Call::Put(_)),
            _ if family == Family::Barrier => !self.are_kept_apart(thing, runs, &it.runs),
            (_, other) => matches!(other, Call::Signal | Call::Release),
        };
        let by_task = wait
            .tasks
            .iter()
            .filter_map(|&it| Some((flows.spawns[it].at, threads.of_task(it)?, Some(it))));
        let mut wakers = Vec::from_iter(
            touches
                .clone()
                .filter(wakes)
                .map(|it| (it.at, it.runs.clone(), None))
                .chain(by_task),
        );

        let is_one_off = matches!(family, Family::Latch | Family::Future | Family::Thread);
        let was_seen = !wakers.is_empty();
        wakers.retain(|it| runs.thread == Thread::Various || it.1.span.until >= runs.span.from);
        if is_one_off && was_seen && wakers.is_empty() {
            return None;
        }
        let is_lost = objects.is_empty() || objects.iter().any(|it| !it.is_known());
        if !was_seen
            && is_lost
            && family == Family::Future
            && self.analysis.class(wait.at).role == Role::Application
        {
            return Some(Some(Need {
                at: None,
                is_in_monitor: false,
                is_sure: false,
            }));
        }
        let by_waker = wakers.iter().filter_map(|(at, waker, task)| {
            if !waker.is_virtual() {
                return self.delay_of(*at, *task);
            }
            // A pinned thread that hands back what it borrowed, or runs its own task, has had its
            // carrier all along.
            let is_borrower = waker.thread == runs.thread
                && (family == Family::Semaphore
                    || (flows.called_name(*at) == "run" && waker.thread != Thread::Various)
                    || (family == Family::Queue && waker.thread != Thread::Various));
            Some(Need {
                is_in_monitor: is_borrower && !waker.kinds.contains(Kinds::FREE),
                ..Need::of(*at, waker)
            })
        });
        // These wake only the head of their line, who may be unmounted.
        let has_line = matches!(
            family,
            Family::Semaphore | Family::Latch | Family::Queue | Family::Condition
        );
        let is_ahead = |it: &&Touch| {
            has_line
                && std::mem::discriminant(&it.call) == std::mem::discriminant(&call)
                && it.call.may_wait()
                && threads.may_meet(runs, &it.runs)
        };
        Some(Need::strongest(
            by_waker.chain(touches.filter(is_ahead).filter_map(Need::of_rival)),
        ))
    }

    /// What a platform thread may wait for before it reaches `at`, or before `task` ends.
    pub(super) fn delay_of(&self, at: Point, task: Option<SpawnId>) -> Option<Need> {
        let before = |instance, step| {
            self.delayed
                .get(&instance)?
                .iter()
                .find(|it| it.0 < step)
                .map(|it| it.1)
        };
        match task {
            Some(task) => self
                .analysis
                .graph
                .at(at)
                .iter()
                .filter(|it| it.how == How::Spawn(task))
                .find_map(|it| before(it.to, u32::MAX)),
            None => self
                .analysis
                .flows
                .callers(at)
                .find_map(|it| before(it.instance, it.step)),
        }
    }

    /// A worker that waits for its next job is not delayed: the job is what the others wait for.
    pub(super) fn mark_delayed(&mut self, wait: &Wait) {
        let is_for_work = matches!(
            wait.blocked,
            Blocked::Signal(Family::Queue | Family::Condition | Family::Object | Family::Parker)
        );
        let is_other = |need: &Need| {
            !need.is_in_monitor
                && need
                    .at
                    .and_then(|it| self.analysis.threads.at(it))
                    .is_some_and(|it| !wait.tasks.is_empty() || it.kinds.contains(Kinds::FREE))
        };
        if let Some(need) = wait.need.filter(|it| !is_for_work && is_other(it)) {
            self.analysis.flows.callers(wait.at).for_each(|at| {
                self.delayed
                    .entry(at.instance)
                    .or_default()
                    .push((at.step, need))
            });
        }
    }
}
