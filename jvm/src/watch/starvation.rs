//! Hangs in which every carrier is held by a thread that waits, in the end, for a virtual thread.
//!
//! A *victim* is a wait under something that pins. A *crowd* is the threads that take the carriers:
//! many victims, or many threads that queue for the victim's monitor or class. From the victim the
//! search follows who could keep it waiting, and who could keep those, until it comes to a virtual
//! thread. The explorer then says whether that chain can really be left without a carrier.

use std::{
    collections::{HashMap, HashSet},
    ops::ControlFlow,
};

use itertools::Itertools;
use pinproof_core::{Cause, Profile, Site};

use super::{
    cast::{self, Deed, Part},
    presence::Presence,
    run::{Act, Awaited, Event, Held, Key, Run},
    stack::{is_same_method, short},
};
use crate::hazard::{Checker, Crowd, Finding, Sketch, Timeout};

/// The most threads between a victim and the virtual thread that it depends on.
const CHAIN: usize = 4;
/// How many ways into one monitor are tried.
const ENTRANTS: usize = 3;
/// How many platform threads are followed that signal at one spot. One of them may have found
/// that it need not wait, where the next did wait.
const SIGNALLERS: usize = 16;
/// The permits of a pool, and of a semaphore that limits a crowd: as many as the sketch's carriers.
const PERMITS: (u32, u32) = (1, 2);

#[derive(Default)]
pub struct Starvation {
    pub findings: Vec<Finding>,
    /// The sites at which only JDK 21's lost wake-up can bring a hang.
    pub rare: HashSet<Vec<Site>>,
}

pub fn find(run: &Run<'_>, profile: Profile, checker: &mut Checker) -> Starvation {
    let mut found = Starvation::default();
    let mut search = Search {
        profile,
        checker,
        ended_starved: run.ended_starved(),
        crowds: Vec::new(),
        chain: Vec::new(),
        followed: HashMap::new(),
        passed: HashSet::new(),
        is_rare: false,
    };
    let victims = (run.spots().chain(run.spots().filter_map(Event::as_wait)))
        .filter(|&it| is_worth_following(it) && it.is_pinned(profile));
    for spot in victims.sorted_by_key(|it| it.timeout()) {
        let sites = spot.pinning_sites(profile);
        if found.findings.iter().any(|it| it.sites == sites) {
            continue;
        }
        search.followed.clear();
        search.passed.clear();
        search.is_rare = false;
        let mut alike = spot.alike().filter_map(|it| match spot.act() {
            Act::Wait(Awaited::Queue) => it.as_wait(),
            _ => Some(it),
        });
        let hang = alike.try_for_each(|victim| {
            search.crowds = crowds(victim, profile);
            match search.crowds.is_empty() {
                true => ControlFlow::Continue(()),
                false => search.follow(victim),
            }
        });
        search.chain.clear();
        match hang {
            ControlFlow::Break((parts, sketch)) => {
                found
                    .findings
                    .extend(finding(&parts, &sketch, sites, profile, search.checker));
            }
            ControlFlow::Continue(()) if search.is_rare => _ = found.rare.insert(sites),
            ControlFlow::Continue(()) => {}
        }
    }
    found
}

/// Whether another thread could keep `event` waiting for long.
pub fn is_worth_following(event: Event<'_>) -> bool {
    event.can_wait() && event.timeout() <= Timeout::Long && is_shared(event)
}

/// Whether to believe that threads compete for what `event` takes.
pub fn is_shared(event: Event<'_>) -> bool {
    match event.act() {
        // One of many that nobody ever waited for is handed from thread to thread, like a connection.
        Act::Hold(_) if event.has_many_objects() && !event.alike().any(Event::is_contended) => {
            false
        }
        Act::Hold(Held::Monitor | Held::Stream) => true,
        // The JDK holds its own locks for a moment, on paths that every program takes.
        Act::Hold(_) if !event.stack().is_direct() => event.alike().any(Event::has_blocked),
        _ => true,
    }
}

/// The other events that take what `event` takes, and could do so at the same time.
pub fn rivals(event: Event<'_>) -> impl Iterator<Item = Event<'_>> + Clone {
    (event.peers())
        .filter(move |it| matches!(it.act(), Act::Hold(_)) && it.presence().meets(event.presence()))
}

/// Each set of threads that could take every carrier while `victim` waits. The victim is first.
fn crowds(victim: Event<'_>, profile: Profile) -> Vec<Vec<Part<'_>>> {
    let (run, regions) = (victim.run, victim.pinning(profile));
    let alone = Part::one("holder", Deed::Does(victim));
    let mut crowds = Vec::new();
    let initialiser = regions.iter().find(|it| it.act() == Act::Initialiser);
    if let Some(&class) = initialiser {
        // What the main thread initialises is set-up, unless the run has hung there.
        let is_set_up = class.presence().is_only_main() && class.presence().until() < u64::MAX;
        if !is_set_up && run.virtual_threads_beside(class) + usize::from(class.is_virtual()) >= 2 {
            crowds.push(vec![
                alone.clone(),
                Part::many("request", Deed::Uses(class)),
            ]);
        }
    } else if victim.is_virtual() {
        let is_crowded = match regions.first() {
            Some(&loader) if matches!(loader.act(), Act::Loader { .. }) => {
                run.virtual_threads_beside(loader) > 0
            }
            region => region.unwrap_or(&victim).spot_is_crowded(),
        };
        if is_crowded {
            crowds.push(vec![Part::many("request", Deed::Does(victim))]);
        }
    }
    let monitors = victim
        .held()
        .filter(|it| profile.policy().monitors_pin && it.is_monitor(profile));
    for monitor in monitors {
        let entrants =
            Vec::from_iter(rivals(monitor).filter(|it| it.is_virtual() && it.can_wait()));
        let mut all = Presence::default();
        let own = Some(monitor).filter(|it| it.is_virtual());
        entrants
            .iter()
            .chain(&own)
            .for_each(|it| all.merge(it.presence()));
        // Such a monitor passes from thread to thread, unless one has had to wait for it.
        if all.is_crowd() && is_shared(monitor) {
            let entrants = entrants
                .into_iter()
                .sorted_by_key(|it| it.held().len())
                .take(ENTRANTS);
            crowds.extend(
                entrants.map(|it| vec![alone.clone(), Part::many("request", Deed::Does(it))]),
            );
        }
    }
    crowds
}

type Found<'a> = ControlFlow<(Vec<Part<'a>>, Sketch)>;

struct Search<'a, 'c> {
    profile: Profile,
    checker: &'c mut Checker,
    ended_starved: bool,
    crowds: Vec<Vec<Part<'a>>>,
    /// The threads that the victim waits for, each of which waits for the next.
    chain: Vec<Part<'a>>,
    /// How often each pair of spots, waiting and waited for, was met for this victim.
    followed: HashMap<(usize, usize), usize>,
    /// The waits that a chain has gone through.
    passed: HashSet<(usize, Option<Key>)>,
    is_rare: bool,
}

impl<'a> Search<'a, '_> {
    fn follow(&mut self, blocked: Event<'a>) -> Found<'a> {
        if let Act::Hold(_) = blocked.act() {
            return self.holders(blocked);
        }
        let is_new_read = blocked.act() == Act::Socket && self.is_new(blocked, blocked);
        if is_new_read && self.chain.is_empty() {
            self.check(&[])?;
        }
        let signals = signals(blocked);
        let is_stuck = || {
            blocked.presence().until() == u64::MAX
                && (blocked.act() != Act::Socket || asks_a_virtual_thread(blocked))
        };
        let is_by_virtual =
            blocked.act() == Act::Wait(Awaited::End) || self.ended_starved && is_stuck();
        if signals.is_empty() && is_by_virtual && (is_new_read || self.is_new(blocked, blocked)) {
            self.check(&[Part::one("awaited", Deed::Ends(blocked))])?;
        }
        for signal in signals {
            let most = if signal.is_virtual() { 1 } else { SIGNALLERS };
            if self.meet(blocked, signal) > most {
                continue;
            }
            let signaller = Part::one("signaller", Deed::Does(signal));
            if signal.is_virtual() {
                if !self.has_kept_its_carrier(signal, blocked) {
                    self.check(&[signaller])?;
                }
                continue;
            }
            // A latch wakes only its first waiter, which wakes the next.
            let is_ahead =
                |it: &Event<'_>| it.act() == Act::Wait(Awaited::Latch) && self.can_unmount(*it);
            if let Some(waiter) = blocked.peers().find(is_ahead) {
                self.check(&[Part::one("waiter", Deed::Does(waiter)), signaller])?;
            }
            for wait in waits_before(signal, blocked) {
                self.through(Part::one("signaller", Deed::Both(wait, signal)), wait)?;
            }
        }
        ControlFlow::Continue(())
    }

    fn holders(&mut self, blocked: Event<'a>) -> Found<'a> {
        let excludes = |it: &Event<'_>| {
            it.act() != Act::Hold(Held::Read) || blocked.act() != Act::Hold(Held::Read)
        };
        let platform = rivals(blocked).filter(excludes).find(|it| !it.is_virtual());
        for rival in rivals(blocked).sorted_by_key(|it| it.held().len()) {
            if self.can_unmount(rival) && self.is_new(blocked, rival) {
                let mut parts = vec![Part::one("other", Deed::Does(rival))];
                if !excludes(&rival) {
                    let writer = rivals(blocked).find(excludes);
                    parts.extend(writer.map(|it| Part::one("writer", Deed::Does(it))));
                }
                self.check(&parts)?;
                // The first in the queue can be left there only while a third thread has the lock.
                if let Some(third) = platform {
                    self.check(
                        &[&parts[..], &[Part::one("background", Deed::Does(third))]].concat(),
                    )?;
                }
                if rival.presence().is_crowd() {
                    parts[0].crowd = Crowd::Many;
                    self.check(&parts)?;
                }
            }
            for wait in rival
                .inside()
                .filter(|&it| excludes(&rival) && is_worth_following(it))
            {
                self.through(Part::one("other", Deed::Does(wait)), wait)?;
            }
        }
        ControlFlow::Continue(())
    }

    /// Goes on from `wait`, where `part` is kept waiting in its turn.
    fn through(&mut self, part: Part<'a>, wait: Event<'a>) -> Found<'a> {
        if self.chain.len() + 1 < CHAIN && self.passed.insert((wait.spot(), wait.key())) {
            self.chain.push(part);
            self.follow(wait)?;
            self.chain.pop();
        }
        ControlFlow::Continue(())
    }

    fn check(&mut self, last: &[Part<'a>]) -> Found<'a> {
        for crowd in &self.crowds {
            let parts = [crowd, &self.chain, last].concat();
            let sketch = cast::sketch(&parts, Cause::CarriersExhausted, PERMITS, self.profile);
            match self.checker.cause(&sketch, self.profile) {
                Some(Cause::WakeUpLost) => self.is_rare = true,
                Some(_) => return ControlFlow::Break((parts, sketch)),
                None => {}
            }
        }
        ControlFlow::Continue(())
    }

    /// Whether the thread that gives `signal` was pinned already when it took what `wait` is for.
    fn has_kept_its_carrier(&self, signal: Event<'_>, wait: Event<'_>) -> bool {
        let stack = wait.stack();
        if wait.act() == Act::Wait(Awaited::Latch)
            || stack.is_within(&["CyclicBarrier", "Phaser", "Exchanger"])
        {
            return false;
        }
        let is_a_lock = wait.act() == Act::Wait(Awaited::Other)
            && stack.is_within(&["StampedLock", "Synchronizer#acquire"]);
        let takes_too = |it: Event<'_>| {
            it.spot() == wait.spot()
                || it.act() == wait.act() && it.key() == wait.key()
                || stack.puts().is_some() && it.stack().puts() == stack.puts()
        };
        let mut regions = signal
            .pinning(self.profile)
            .into_iter()
            .filter(|it| it.key().is_none() || it.key() != wait.key());
        regions.any(|region| is_a_lock || region.alike().flat_map(Event::inside).any(takes_too))
    }

    fn can_unmount(&self, event: Event<'_>) -> bool {
        let pins_itself = self.profile.policy().monitors_pin && event.is_monitor(self.profile);
        event.is_virtual() && !pins_itself && !event.is_pinned(self.profile)
    }

    fn is_new(&mut self, from: Event<'_>, to: Event<'_>) -> bool {
        self.meet(from, to) == 1
    }

    /// Counts one more meeting of two spots, and returns how many there have been.
    fn meet(&mut self, from: Event<'_>, to: Event<'_>) -> usize {
        let count = self.followed.entry((from.spot(), to.spot())).or_default();
        *count += 1;
        *count
    }
}

/// Whether a virtual thread has read what a thread that waits in `read` has written.
fn asks_a_virtual_thread(read: Event<'_>) -> bool {
    let mut writes = (read.run.events())
        .filter(|it| it.act() == Act::Signal && it.presence().shares_a_thread(read.presence()));
    writes.any(|it| {
        it.peers()
            .any(|it| it.act() == Act::Socket && it.is_virtual())
    })
}

/// The events that can end `wait`.
fn signals(wait: Event<'_>) -> Vec<Event<'_>> {
    let kept = Vec::from_iter(
        wait.held()
            .filter(|it| it.act() != Act::Hold(Held::Read) && it.act() != Act::Hold(Held::Permit)),
    );
    let is_kept =
        |hold: Event<'_>| hold.key().is_some() && kept.iter().any(|it| it.key() == hold.key());
    let can_end_it = |it: &Event<'_>| {
        it.act() == Act::Signal && it.presence().meets(wait.presence()) && !it.held().any(is_kept)
    };
    // A thread that has waited for the same thing only passes a signal on, if anyone else gives one.
    let is_relay = |signal: &Event<'_>| match (signal.stack().puts(), wait.stack().puts()) {
        (Some(signaller), Some(waiter)) => signaller == waiter,
        _ => (signal.stack().site().zip(wait.stack().site()))
            .is_some_and(|(a, b)| is_same_method(a, b)),
    };
    let (relays, sources): (Vec<_>, _) = wait.peers().filter(can_end_it).partition(is_relay);
    let is_queue = wait.stack().puts().is_some();
    if sources.is_empty() && !is_queue {
        relays
    } else {
        sources
    }
}

/// What the platform thread that gives `signal` may be waiting for instead, while `waiter` waits.
fn waits_before<'a>(signal: Event<'a>, waiter: Event<'a>) -> Vec<Event<'a>> {
    let is_earlier = |it: &Event<'_>| {
        !it.is_virtual()
            && it.presence().shares_a_thread(signal.presence())
            && it.presence().meets(waiter.presence())
            && (it.began_before(signal) || it.presence().until() < signal.presence().until())
    };
    let waits = signal
        .run
        .events()
        .filter(is_earlier)
        .filter(|&it| is_worth_following(it) || it.is_guarded());
    waits.filter(|&it| !is_idle(it, waiter)).collect()
}

/// Whether `wait` is only a worker's wait for a request, which `waiter` has made before it waits.
fn is_idle(wait: Event<'_>, waiter: Event<'_>) -> bool {
    if matches!(wait.act(), Act::Hold(_) | Act::Wait(Awaited::Stage)) {
        return false;
    }
    let is_shared_code = |site| waiter.stack().callers().any(|it| is_same_method(it, site));
    let own = wait
        .peers()
        .filter(|it| it.act() == Act::Signal && it.is_virtual() == waiter.is_virtual());
    let own = own.filter(|it| it.stack().callers().any(is_shared_code));
    // Where the two stacks part, in one method, the lines tell which comes first.
    let is_later = |signal: &Event<'_>| {
        let parting = signal.stack().callers().find_map(|site| {
            let other = waiter
                .stack()
                .callers()
                .find(|it| is_same_method(it, site) && *it != site)?;
            Some(site.line > other.line)
        });
        parting == Some(true)
    };
    let (later, requests): (Vec<_>, Vec<_>) = own.partition(is_later);
    // One that comes later, by another way, gives back what the next waiter needs.
    let way = |it: &Event<'_>| it.stack().callers().take(3).cloned().collect_vec();
    let gives_back = later
        .iter()
        .any(|it| requests.iter().all(|request| way(request) != way(it)));
    let is_pool =
        wait.stack()
            .is_within(&["ThreadPoolExecutor#getTask", "ForkJoinPool", "TimerThread"]);
    let is_server = wait.act() == Act::Socket;
    is_pool || is_server || !requests.is_empty() && !gives_back
}

fn finding(
    parts: &[Part<'_>],
    sketch: &Sketch,
    sites: Vec<Site>,
    profile: Profile,
    checker: &mut Checker,
) -> Option<Finding> {
    let hang = checker.hang(sketch, profile)?;
    let victim = *parts[0].events().first()?;
    let (place, resource) = (sites.iter().map(short).join(" and "), victim.describe());
    let crowd = match parts[0].crowd {
        Crowd::Many => format!(
            "Virtual threads can hold every carrier in {place}, while they wait for {resource}"
        ),
        Crowd::One => format!(
            "Virtual threads can hold every carrier while they wait for a thread in {place}, which waits for {resource}"
        ),
    };
    let message = match parts.len() - usize::from(parts[0].crowd == Crowd::One) {
        1 => format!("{crowd}. The JDK's socket poller then has no carrier."),
        _ => format!("{crowd}. The virtual thread that could end that wait then has none."),
    };

    let mut assumes = Vec::new();
    if victim.act() == Act::Wait(Awaited::Notify)
        && parts[0].crowd == Crowd::Many
        && victim.held().len() == 0
    {
        assumes.push(
            "It takes as many waiters as the scheduler's maxPoolSize, 256 by default.".into(),
        );
    }
    if victim.act() == Act::Wait(Awaited::Queue) {
        let state = if victim.stack().puts() == Some(true) {
            "full"
        } else {
            "empty"
        };
        assumes.push(format!(
            "It assumes that more load can leave the queue {state}."
        ));
    }
    if victim.run.ended_starved() {
        assumes.push(
            "The run itself hung, and what would have come next may hang any JDK. To see that too, watch a lighter run.".into(),
        );
    }
    if victim.is_retried() {
        assumes.push(
            "A loop tries again after each timeout, which the scenario shows as one wait.".into(),
        );
    }
    for gate in victim
        .held()
        .filter(|it| it.act() == Act::Hold(Held::Permit))
    {
        assumes.push(format!(
            "It takes at most {} carriers, since a semaphore lets that many threads in.",
            gate.permits()
        ));
    }
    let mut paths = Vec::new();
    for part in parts {
        match part.deed {
            Deed::Uses(_) => assumes.push("It assumes that other virtual threads use the class while it is initialised.".into()),
            Deed::Ends(wait) if wait.act() != Act::Wait(Awaited::End) => assumes.push(
                "The run ended in that wait, with every carrier held. It assumes that a virtual thread was to end it.".into(),
            ),
            _ => {}
        }
        for event in part.events() {
            let kind = if event.is_virtual() {
                "a virtual"
            } else {
                "a platform"
            };
            let does = match event.act() {
                Act::Signal => "signals",
                Act::Hold(_) if !paths.is_empty() => "takes",
                _ => "waits",
            };
            paths.push(
                event
                    .stack()
                    .path(format!("`{}` is {kind} thread that {does} at", part.name)),
            );
        }
    }
    Some(Finding {
        verdict: hang.verdict(),
        message,
        resource,
        sites,
        paths,
        assumes,
        hang: Some(hang),
    })
}
