//! Findings for the waits that keep a carrier: one for each resource and verdict.

use std::collections::HashMap;

use indexmap::IndexMap;
use itertools::Itertools;
use pinproof_classfile::calls::Family;
use pinproof_core::{
    Cause, Profile, ThreadKind,
    policy::{Blocking, Frames, Operation, Policy},
};
use rustc_hash::FxHashMap;

use super::{Candidate, frames, words};
use crate::{
    hazard::{
        Access, Checker, Finding, ObjectKind, Path, Sketch, Timeout, Verdict,
        template::{self, Blocker, Region},
    },
    scan::{
        Analysis,
        holds::{Held, Hold},
        pins::Pin,
        routes::Routes,
        things::Thing,
        threads::Runs,
        waits::Blocked,
    },
};

/// The logging backend that is known to take a lock which parks.
const LOGBACK: &str = "ch/qos/logback/core/OutputStreamAppender";

/// A pin that keeps a carrier under one policy.
struct Judged<'a> {
    pin: &'a Pin<'a>,
    region: Region,
    /// What it may hang on.
    blocker: Option<Blocker>,
    rank: u32,
}

struct Judge<'a> {
    analysis: &'a Analysis<'a>,
    routes: &'a Routes,
    policy: Policy,
    /// The virtual threads that enter each monitor.
    entrants: FxHashMap<Thing, Vec<Runs>>,
    /// The virtual threads of the application's own code that can wait for another while pinned.
    blocked: Vec<Runs>,
}

pub fn candidates(
    analysis: &Analysis<'_>,
    routes: &Routes,
    pins: &[Pin<'_>],
    profile: Profile,
    checker: &mut Checker,
) -> Vec<Candidate> {
    let mut entrants = FxHashMap::<_, Vec<_>>::default();
    for hold in analysis
        .holds
        .all()
        .filter(|it| matches!(it.held, Held::Monitor | Held::Collection))
    {
        let runs = analysis.threads.at(hold.at).filter(|it| it.is_virtual());
        hold.things
            .iter()
            .for_each(|&it| entrants.entry(it).or_default().extend(runs.clone()));
    }
    let own = pins.iter().filter(|it| {
        it.wait.need.is_some() && analysis.flows.instances[it.hold.at.instance].is_fine
    });
    let blocked = own
        .map(|it| it.hold.at)
        .unique()
        .filter_map(|it| analysis.threads.at(it));
    let judge = Judge {
        blocked: blocked.filter(Runs::is_virtual).collect(),
        analysis,
        routes,
        policy: profile.policy(),
        entrants,
    };
    let mut hangs = HashMap::new();
    let mut groups = IndexMap::<_, Vec<_>>::new();
    for mut judged in pins.iter().filter_map(|it| judge.judge(it)) {
        let check = || {
            judge
                .sketch(&judged)
                .is_some_and(|it| checker.cause(&it, profile) == Some(Cause::CarriersExhausted))
        };
        let hangs = *hangs
            .entry((judged.region, judged.blocker))
            .or_insert_with(check);
        if !hangs && judged.region == Region::PlatformMonitor {
            continue;
        }
        judged.blocker = judged.blocker.filter(|_| hangs);
        judged.rank = judge.rank(&judged);
        groups
            .entry((judged.pin.resource, hangs))
            .or_default()
            .push(judged);
    }
    groups
        .values_mut()
        .for_each(|group| group.sort_by_key(|it| it.rank));
    // A place that may hang on a resource is not listed again for only pinning on it.
    let mut told = HashMap::<_, Vec<_>>::new();
    groups.sort_by_key(|key, _| !key.1);
    let mut candidates = Vec::new();
    for ((resource, _), mut group) in groups {
        group.retain(|it| {
            let place = (
                analysis.flows.instances[it.pin.hold.at.instance].method,
                it.pin.hold.at.step,
            );
            let resources = told.entry(place).or_default();
            !resources.contains(&resource) && {
                resources.push(resource);
                true
            }
        });
        candidates.extend(judge.candidate(&group));
    }
    candidates
}

impl<'a> Judge<'a> {
    fn judge(&self, pin: &'a Pin<'a>) -> Option<Judged<'a>> {
        let (wait, region) = (pin.wait, self.region(pin.hold)?);
        let native = matches!(region, Region::Initialiser | Region::Loader);
        let operation = match (region, wait.blocked) {
            (Region::PlatformMonitor, _) => Operation::MonitorEnter,
            (_, Blocked::Signal(Family::Object)) => Operation::MonitorWait,
            _ => Operation::Park,
        };
        let has_console_lock = self.policy.monitors_pin;
        if self.policy.blocking(
            operation,
            Frames {
                monitor: !native,
                native,
            },
        ) == Blocking::Unmount
            || (wait.blocked == Blocked::Console && !has_console_lock)
        {
            return None;
        }
        let needs_carrier = wait
            .need
            .is_some_and(|it| !(it.is_in_monitor && self.policy.monitors_pin));
        let shared = |kind, access| Blocker::Shared {
            kind,
            access,
            holder_blocks: wait.holder_blocks,
        };
        let lock = shared(ObjectKind::Lock { fair: wait.is_fair }, Access::Exclusive);
        // A library's initialisers mostly run as the application starts, before there is any load.
        let is_early = native && !self.analysis.is_own(pin.hold.at);
        let blocker = match wait.blocked {
            _ if is_early || !native && self.is_alone(pin.hold) => None,
            Blocked::Socket if needs_carrier => Some(Blocker::Signal(ThreadKind::Virtual)),
            Blocked::Socket | Blocked::Database => Some(Blocker::Socket),
            Blocked::Log => self.analysis.flows.code.class_named(LOGBACK).map(|_| lock),
            _ if !needs_carrier => None,
            Blocked::ReadLock => Some(shared(ObjectKind::ReadWriteLock, Access::Shared)),
            Blocked::Permit => Some(shared(
                ObjectKind::Semaphore {
                    permits: 1,
                    fair: wait.is_fair,
                },
                Access::Exclusive,
            )),
            Blocked::Signal(Family::Object) if region != Region::PlatformMonitor => {
                Some(Blocker::Notify(ThreadKind::Virtual))
            }
            // It leaves the monitor as it waits, so nobody queues behind it.
            Blocked::Signal(Family::Object) => None,
            Blocked::Signal(_) => Some(Blocker::Signal(ThreadKind::Virtual)),
            _ => Some(lock),
        };
        Some(Judged {
            pin,
            region,
            blocker,
            rank: 0,
        })
    }

    /// Whether no second virtual thread can keep a carrier while one is in this monitor.
    fn is_alone(&self, hold: &Hold) -> bool {
        let Analysis {
            flows,
            threads,
            identities,
            ..
        } = self.analysis;
        let is_fine = flows.instances[hold.at.instance].is_fine;
        let Some(runs) = threads.at(hold.at).filter(|it| is_fine && it.is_virtual()) else {
            return false;
        };
        // Those that queue for a lock or a permit give their carriers up.
        let is_gate = |it: &Thing| {
            identities.is_single(*it)
                && !self.entrants.contains_key(it)
                && matches!(it, Thing::Object(_))
        };
        let gates = Vec::from_iter(runs.always_holds.iter().copied().filter(is_gate));
        let entrants = hold
            .things
            .iter()
            .filter_map(|it| self.entrants.get(it))
            .flatten();
        let mut others = [&runs].into_iter().chain(entrants).chain(&self.blocked);
        !others.any(|it| {
            threads.may_meet(&runs, it) && !gates.iter().any(|gate| it.always_holds.contains(gate))
        })
    }

    /// What a hold is to virtual threads, unless it is nothing to them.
    fn region(&self, hold: &Hold) -> Option<Region> {
        let Analysis {
            flows,
            threads,
            identities,
            ..
        } = self.analysis;
        let runs = threads.at(hold.at)?;
        let is_fine = flows.instances[hold.at.instance].is_fine;
        if !runs.is_virtual() {
            let mut entrants = hold
                .things
                .iter()
                .filter_map(|it| self.entrants.get(it))
                .flatten();
            return (is_fine && entrants.any(|it| it.span.overlaps(runs.span)))
                .then_some(Region::PlatformMonitor);
        }
        self.routes.cost(hold.at.instance)?;
        Some(match hold.held {
            Held::Initialiser => Region::Initialiser,
            Held::Loader if self.analysis.jvm_may_call_loaders() => Region::Loader,
            // The JDK calls `findClass` inside a monitor.
            Held::Loader => {
                let method = flows.instances[hold.at.instance].method;
                let pins = self.policy.monitors_pin && flows.code.is_named(method, "findClass");
                pins.then_some(Region::SharedMonitor)?
            }
            _ if hold.things.iter().any(|&it| identities.is_single(it)) => Region::SharedMonitor,
            _ => Region::OwnMonitor,
        })
    }

    fn rank(&self, judged: &Judged<'_>) -> u32 {
        let Pin {
            hold,
            wait,
            length,
            is_innermost,
            path,
            ..
        } = judged.pin;
        let harm = match (judged.blocker, wait.blocked) {
            (Some(_), Blocked::Signal(Family::Object) | Blocked::Log | Blocked::Console) => 4,
            (Some(_), _) if wait.holder_blocks || wait.need.is_some_and(|it| it.is_sure) => 0,
            (Some(_), _) => 3,
            (None, Blocked::Socket | Blocked::Database | Blocked::Remote) => 6,
            (None, Blocked::Sleep) => 10,
            (None, Blocked::Callback | Blocked::Log | Blocked::Console) => 20,
            (None, _) => 14,
        };
        let is_once = matches!(judged.region, Region::Initialiser | Region::Loader)
            || path
                .iter()
                .any(|it| self.analysis.is_lifecycle(it.instance));
        let is_seldom = is_once && !self.analysis.flows.instances[hold.at.instance].is_fine;
        harm + self.routes.cost(hold.at.instance).unwrap_or(0)
            + length.cost()
            + 15 * u32::from(is_seldom)
            + u32::from(!is_innermost)
    }

    fn sketch(&self, judged: &Judged<'_>) -> Option<Sketch> {
        let Pin { hold, wait, .. } = judged.pin;
        let resource = words::resource(self.analysis, wait);
        let name = match wait.blocked {
            Blocked::Log => "appender",
            _ if resource.contains(" in ") => resource.split(' ').nth(1)?,
            _ => template::simple_name(&resource),
        };
        let (entry, site) = (self.analysis.site(hold.at), self.analysis.site(wait.at));
        Some(template::blocked(
            (judged.region, &entry),
            (judged.blocker?, &site),
            name,
            Timeout::None,
        ))
    }

    /// `group` is in order of rank.
    fn candidate(&self, group: &[Judged<'_>]) -> Option<Candidate> {
        let (analysis, best) = (self.analysis, group.first()?);
        let (wait, sketch) = (best.pin.wait, self.sketch(best));
        let path = |it: &Judged<'_>| {
            let holder = analysis.site(it.pin.hold.at);
            let route = if it.region == Region::PlatformMonitor {
                Vec::new()
            } else {
                self.routes.to(it.pin.hold.at.instance)
            };
            Path {
                title: format!(
                    "The way to the wait, through {} in {}.{}",
                    words::region(it.region),
                    template::simple_name(&holder.class),
                    holder.method
                ),
                frames: frames(analysis, &[route, it.pin.path.clone()].concat()),
            }
        };
        let mut paths = group.iter().map(path).collect_vec();
        if let Some(at) = wait.need.and_then(|it| it.at).filter(|_| sketch.is_some()) {
            paths.insert(
                1,
                Path {
                    title: words::need(wait.blocked).into(),
                    frames: frames(analysis, &[at]),
                },
            );
        }
        let resource = words::resource(analysis, wait);
        let finding = Finding {
            verdict: if sketch.is_some() {
                Verdict::MayHang
            } else {
                Verdict::Pins
            },
            message: words::message(best.region, wait, &resource, sketch.is_some()),
            resource,
            sites: group
                .iter()
                .map(|it| analysis.site(it.pin.hold.at))
                .unique()
                .collect(),
            paths,
            assumes: sketch
                .as_ref()
                .map_or(Vec::new(), |_| words::assumptions(best.region, wait)),
            hang: None,
        };
        // Many places for one resource make it likelier that one of them is busy.
        Some(Candidate {
            rank: (best.rank + 8).saturating_sub(finding.sites.len().ilog2()),
            finding,
            sketch,
        })
    }
}
