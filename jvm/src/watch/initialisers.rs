//! Cycles that pass through class initialisers.
//!
//! A thread that waits for a class calls no hook. So the edges come from bytecode, and the record
//! says which initialisers ran while other threads could have come for them.

use std::collections::HashMap;

use itertools::Itertools;
use pinproof_agent::hash;
use pinproof_core::{Profile, Site, graph::Graph};
use pinproof_report::phrase::list;

use super::{
    record::Class,
    run::{Act, Event, Run},
    stack::short,
};
use crate::hazard::{
    Checker, Finding, ObjectKind, Path,
    template::{self, Link, simple_name},
};

/// The most links of a cycle that its scenario has.
const LINKS: usize = 4;

/// A class or a lock that a thread has while it waits for the next.
#[derive(Clone)]
struct Member {
    kind: ObjectKind,
    site: Site,
    path: Option<Path>,
}

pub struct Cycles {
    /// Each with what it assumes.
    cycles: Vec<(Vec<Member>, &'static str)>,
}

struct Classes<'a> {
    run: &'a Run<'a>,
    by_hash: HashMap<u32, &'a Class>,
    initialisers: HashMap<u32, Event<'a>>,
}

fn hash_of(site: &Site) -> u32 {
    hash(site.class.replace('.', "/").bytes())
}

impl Cycles {
    pub fn of(run: &Run<'_>) -> Self {
        let initialisers = run.events().filter(|it| it.act() == Act::Initialiser);
        let classes = Classes {
            run,
            by_hash: run
                .jvm
                .classes
                .iter()
                .map(|it| (hash(it.name.bytes()), it))
                .collect(),
            initialisers: initialisers
                .filter_map(|it| Some((hash_of(it.stack().top()?), it)))
                .collect(),
        };
        let stuck = classes
            .stuck()
            .into_iter()
            .map(|it| (it, "The run ended with a thread in each of these places."));
        let racy = classes.racy().into_iter().map(|it| {
            (
                it,
                "It assumes that two threads can be the first to use two of these classes.",
            )
        });
        Self {
            cycles: stuck.chain(racy).collect(),
        }
    }

    pub fn findings(&self, profile: Profile, checker: &mut Checker) -> Vec<Finding> {
        let finding = |(members, assumption): &(Vec<Member>, &str)| {
            let links = members.iter().take(LINKS).map(|it| Link {
                name: simple_name(&it.site.class),
                kind: it.kind,
                holds: &it.site,
                wants: &it.site,
            });
            let hang = checker.hang(&template::cycle(&links.collect_vec()), profile)?;
            let sites = members
                .iter()
                .map(|it| it.site.clone())
                .sorted()
                .collect_vec();
            let resource = list(sites.iter().map(short));
            Some(Finding {
                verdict: hang.verdict(),
                message: format!(
                    "Threads in {resource} can each wait for the class or the lock that the next one has."
                ),
                resource,
                sites,
                paths: members.iter().filter_map(|it| it.path.clone()).collect(),
                assumes: vec![(*assumption).into()],
                hang: Some(hang),
            })
        };
        self.cycles
            .iter()
            .filter_map(finding)
            .unique_by(|it| it.sites.clone())
            .collect()
    }
}

impl<'a> Classes<'a> {
    /// The cycles among the threads that were left when the run ended.
    fn stuck(&self) -> Vec<Vec<Member>> {
        let threads = self.run.alive().collect_vec();
        let has =
            |&(event, waits): &(Event<'a>, bool)| event.held().chain((!waits).then_some(event));
        let holds = threads
            .iter()
            .enumerate()
            .flat_map(|(index, it)| has(it).map(move |hold| (index, hold)));
        let (classes, locks): (Vec<_>, Vec<_>) =
            holds.partition(|it| it.1.act() == Act::Initialiser);
        if classes.is_empty() {
            return Vec::new();
        }
        let owners: HashMap<_, _> = locks
            .into_iter()
            .filter_map(|it| Some((it.1.key()?, it)))
            .collect();
        let mut graph = Graph::default();
        for (index, &(event, waits)) in threads.iter().enumerate() {
            let needs = |it: &&(usize, Event<'_>)| {
                !waits
                    && it
                        .1
                        .stack()
                        .top()
                        .is_some_and(|class| self.reaches(event, hash_of(class)))
            };
            let lock = event.key().and_then(|it| owners.get(&it)).filter(|_| waits);
            for &(owner, hold) in classes
                .iter()
                .filter(needs)
                .chain(lock)
                .filter(|it| it.0 != index)
            {
                graph.add(index, hold, owner);
            }
        }
        let cycles = graph
            .cycles()
            .map(|it| it.iter().map(|edge| *edge.label).collect_vec());
        let cycles = cycles.filter(|holds| holds.iter().any(|it| it.act() == Act::Initialiser));
        cycles
            .map(|holds| holds.into_iter().filter_map(member).collect())
            .collect()
    }

    /// Whether the code that runs under `hold` names `class`, itself or through one other class.
    fn reaches(&self, hold: Event<'_>, class: u32) -> bool {
        let own = hold
            .stack()
            .site()
            .and_then(|it| self.by_hash.get(&hash_of(it)));
        let used = own.map_or(&[][..], |it| match hold.act() {
            Act::Initialiser => &it.by_initialiser,
            _ => &it.by_others,
        });
        let helpers = used.iter().filter_map(|it| self.by_hash.get(it));
        used.contains(&class)
            || helpers
                .flat_map(|it| it.by_others.iter().chain(&it.by_initialiser))
                .contains(&class)
    }

    /// The cycles that one thread ran through alone, while another could have entered them too.
    fn racy(&self) -> Vec<Vec<Member>> {
        let threads = self.run.spots().filter(|it| !it.is_virtual()).collect_vec();
        let is_racy = |it: &Event<'_>| {
            self.run.virtual_threads_beside(*it) > 0 && !it.presence().is_only_main()
                || !it.is_virtual()
                    && !it.presence().is_only_main()
                    && threads
                        .iter()
                        .any(|other| other.presence().meets(it.presence()))
        };
        let (mut graph, mut users) = (Graph::default(), HashMap::<u32, Vec<&Class>>::new());
        for class in &self.run.jvm.classes {
            let own = hash(class.name.bytes());
            if self.initialisers.get(&own).is_none_or(is_racy) {
                class
                    .by_initialiser
                    .iter()
                    .for_each(|&used| graph.add(own, own, used));
            }
            class
                .by_others
                .iter()
                .for_each(|&used| users.entry(used).or_default().push(class));
        }
        let members = |cycle: Vec<u32>| {
            let ran = cycle
                .iter()
                .filter_map(|it| self.initialisers.get(it))
                .collect_vec();
            let until = ran.iter().map(|it| it.presence().until()).max()?;
            // Had each of them used the next, they would all have run on one thread.
            let is_taken = ran
                .iter()
                .all(|it| it.presence().shares_a_thread(ran[0].presence()));
            let is_outside =
                |it: &&Class| it.loaded <= until && !cycle.contains(&hash(it.name.bytes()));
            let is_entrance = |it: &&u32| users.get(it).is_some_and(|it| it.iter().any(is_outside));
            (is_taken && cycle.iter().filter(is_entrance).count() >= 2).then_some(())?;
            cycle.iter().map(|it| self.member(*it)).collect()
        };
        let cycles = graph
            .cycles()
            .map(|it| it.iter().map(|edge| *edge.label).collect_vec());
        cycles.filter_map(members).collect()
    }

    /// A subclass waits for its superclass even if it has no initialiser of its own.
    fn member(&self, class: u32) -> Option<Member> {
        let without_initialiser = || {
            let site = Site {
                class: self.by_hash.get(&class)?.name.replace('/', "."),
                method: "<clinit>".into(),
                file: None,
                line: None,
            };
            Some(Member {
                kind: ObjectKind::Class,
                site,
                path: None,
            })
        };
        self.initialisers
            .get(&class)
            .map_or_else(without_initialiser, |it| member(*it))
    }
}

fn member(hold: Event<'_>) -> Option<Member> {
    Some(Member {
        kind: match hold.act() {
            Act::Initialiser => ObjectKind::Class,
            _ if hold.is_monitor(Profile::Jdk25) => ObjectKind::Monitor,
            _ => ObjectKind::Lock { fair: false },
        },
        site: hold.stack().site()?.clone(),
        path: Some(hold.stack().path("A thread gets there from".into())),
    })
}
