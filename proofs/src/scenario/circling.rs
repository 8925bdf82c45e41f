//! Tells when only daemons and service loops still move, and will go round the same laps for ever.
//!
//! Such an execution never falls still, yet it is over: all the other threads have ended, or they
//! hang behind a process that looks alive. The test never takes a live execution for one. Since the
//! last thing that could matter to anyone, each thread that can move has made a whole lap that
//! changed nothing and had no choice in it, so each later lap is the same.

use std::{
    collections::BTreeMap,
    sync::{
        self,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use pinproof_models::report::{self, Action, CarrierEffect, Outcome, Step, Wait};
use pinproof_runtime::{
    Policy,
    platform::Mutex,
    policy::{MonitorOwner, PoolSize, SocketPoller},
};

use crate::checker::{
    execution::{Execution, with},
    state::State,
};

/// Each test reads the whole log. All together read it no more than this many times, so that a long
/// execution costs no more for each step than a short one.
const MOST_READINGS: usize = 32;

pub struct Circling {
    pool: PoolSize,
    policy: Policy,
    /// Where each daemon's latest idle lap began in the log.
    laps: sync::Mutex<BTreeMap<u64, usize>>,
    /// How many entries the tests have read.
    read: AtomicUsize,
}

/// A daemon that gives up its carrier in each lap.
struct Sharer {
    id: u64,
    only_yields: bool,
    is_mounted: bool,
}

/// Whether a daemon's step could set another thread going, or go another way next time.
fn could_matter(step: &Step) -> bool {
    let contends = matches!(step.action, Action::Enter { .. } | Action::Retry)
        && step.outcome == Some(Outcome::Queued);
    let tries = matches!(step.action, Action::TryLock { .. } | Action::End);
    contends || tries || !step.woke.is_empty() || !step.notified.is_empty()
}

/// Whether two threads take the same monitor or lock in these steps. They may then meet in a later
/// lap, and one of them block.
fn could_contend(steps: &[Step]) -> bool {
    let mut takers = BTreeMap::new();
    steps.iter().any(|step| match &step.action {
        Action::Enter { object }
        | Action::Lock { object }
        | Action::ReadLock { object }
        | Action::WriteLock { object } => {
            *takers.entry(object).or_insert(&step.thread) != &step.thread
        }
        _ => false,
    })
}

impl Circling {
    pub fn new(pool: PoolSize, policy: Policy) -> Self {
        Self {
            pool,
            policy,
            laps: sync::Mutex::default(),
            read: AtomicUsize::new(0),
        }
    }

    /// `thread` has just made an idle lap from `start` in the log, in which nothing has changed
    /// since `changed_at`.
    pub fn all_is_still(&self, thread: u64, start: usize, changed_at: usize) -> bool {
        with(|it| {
            if it.ending.is_some() {
                return false;
            }
            self.laps.with(|laps| {
                laps.insert(thread, start);
                start >= changed_at
                    && it.log.only_daemons_since(start)
                    && self.read.load(Relaxed) < MOST_READINGS * it.log.len()
                    && self.judge(it, laps, changed_at)
            })
        })
    }

    fn judge(&self, it: &mut Execution, laps: &BTreeMap<u64, usize>, changed_at: usize) -> bool {
        self.read.fetch_add(it.log.len(), Relaxed);
        let names = it.log.names();
        let (started, trace) = (it.log.cast(&names, true), it.log.steps(0, &names));
        let is_daemon = |name: &str| names.id(name).is_some_and(|id| it.log.need_not_end(id));
        let last_news = trace
            .iter()
            .rposition(|step| !is_daemon(&step.thread) || could_matter(step));
        let quiet_from = last_news.map_or(0, |at| at + 1).max(changed_at);
        if could_contend(&trace[quiet_from..]) {
            return false;
        }

        let (mut held, mut compensated) = (0, 0);
        let (mut circling, mut sharers, mut in_line) = (Vec::new(), Vec::new(), Vec::new());
        for stuck in pinproof_core::analysis::left_waiting(&started, &trace) {
            let id = names.id(&stuck.thread).expect("the log named it");
            let own = |step: &&Step| step.thread == stuck.thread;
            let effect = trace.iter().rfind(own).and_then(|step| step.effect);
            let is_platform = started
                .iter()
                .any(|it| it.name == stuck.thread && it.kind == report::ThreadKind::Platform);
            let lap = laps.get(&id).copied().filter(|&start| start >= quiet_from);
            let needs_poller = self.policy.socket_poller == SocketPoller::Virtual;
            let task = it.log.known(id).task;
            let is_awake = task.is_some_and(|task| it.tasks[task.0].state != State::Asleep);
            match (&stuck.wait, lap) {
                (Wait::Nothing | Wait::Carrier | Wait::Poller, Some(start)) => {
                    let lap = || trace[start..].iter().filter(own);
                    let leaves = |step: &&Step| step.effect == Some(CarrierEffect::Unmounted);
                    if lap().any(|step| leaves(&step)) {
                        // It may come back on another carrier, and then not own its monitor.
                        if self.policy.monitor_owner == MonitorOwner::Carrier
                            && lap().any(|step| matches!(step.action, Action::Exit { .. }))
                            && !self.policy.monitors_pin
                        {
                            return false;
                        }
                        sharers.push(Sharer {
                            id,
                            only_yields: lap().filter(leaves).all(|it| it.action == Action::Yield),
                            is_mounted: stuck.wait != Wait::Carrier,
                        });
                        continue;
                    }
                    held += usize::from(!is_platform);
                    // With a spare it lets others run now and then, and so they must have had their turn.
                    compensated +=
                        usize::from(lap().any(|step| step.effect == Some(CarrierEffect::Spare)));
                    circling.push(id);
                }
                (Wait::Carrier, None) => in_line.push(id),
                // One that is awake has yet to unmount, or has had its news.
                (Wait::Poller, None) if needs_poller && !is_awake => {
                    held += 1;
                    in_line.push(id);
                }
                (Wait::Nothing | Wait::Poller, None) => return false,
                _ if effect == Some(CarrierEffect::Unmounted) => {}
                // A monitor wakes some contenders without saying so.
                _ if is_awake => return false,
                _ => {
                    held += usize::from(!is_platform);
                    compensated += usize::from(effect == Some(CarrierEffect::Spare));
                }
            }
        }
        let has_room = |more: usize| self.pool.has_room(held + more, compensated);
        let yielders = || sharers.iter().filter(|it| it.only_yields);
        // A yield promises nothing. If those that only yield can starve the rest, that is how the
        // hang is told, so it is judged at a moment when they have the carriers.
        let starves = !has_room(yielders().count());
        let is_settled = !starves || !has_room(yielders().filter(|it| it.is_mounted).count());
        let still = is_settled && (in_line.is_empty() || !has_room(0));
        for id in circling {
            it.log.known(id).circles = still;
        }
        for sharer in &sharers {
            it.log.known(sharer.id).circles = still && (sharer.is_mounted || !starves);
        }
        still
    }
}
