//! Turns a log into the steps and findings that every engine reports in.

use std::collections::{BTreeSet, HashMap};

use pinproof_core::{Cause, Name, Stuck, Wait};

use pinproof_core::{MemoryAccess, MissedWrite, Outcome};
use pinproof_models::report::{
    self, Action, CarrierEffect, Fault, Finding, Step, Thread, ThreadKind,
};
use pinproof_runtime::event::{Effect, Kind};

use super::{
    log::{Entry, Known, Log, What},
    objects::ObjectNames,
};
use crate::checker::memory::{Origin, Race};

/// A different name for each thread and object, by id, and for each of users' objects.
pub struct Names {
    ids: Vec<Name>,
    objects: ObjectNames,
}

impl Names {
    pub fn of(&self, id: u64) -> Name {
        self.ids[id as usize - 1].clone()
    }

    fn access(&self, origin: Origin, write: bool) -> MemoryAccess {
        MemoryAccess {
            thread: origin.thread.map(|id| self.of(id)),
            place: origin.site.map(Into::into),
            write,
        }
    }

    pub fn id(&self, name: &str) -> Option<u64> {
        (1..)
            .zip(&self.ids)
            .find(|(_, it)| *it == name)
            .map(|(id, _)| id)
    }
}

impl Log {
    /// What has no name is numbered within its kind, and so is a name that is given twice.
    pub fn names(&self) -> Names {
        let mut uses = HashMap::new();
        let names = self.known.iter().map(|known| {
            let Some(label) = &known.label else {
                return String::new();
            };
            let stem = match (&label.name, label.kind) {
                (Some(name), _) => name.to_string(),
                (None, Kind::VirtualThread) => "thread".to_owned(),
                (None, kind) => kind.to_string(),
            };
            let number = uses
                .entry(stem.clone())
                .and_modify(|n| *n += 1)
                .or_insert(1);
            match (&label.name, *number) {
                (Some(_), 1) => stem,
                (_, number) => format!("{stem}-{number}"),
            }
        });
        Names {
            ids: names.map(|it| Name::read(&it)).collect(),
            objects: ObjectNames::new(self),
        }
    }

    /// The name of one of users' objects, or what to call one of the runtime's.
    pub fn name_or(&self, number: Option<u64>, otherwise: &str) -> String {
        number.map_or_else(|| otherwise.to_owned(), |it| ObjectNames::new(self).of(it))
    }

    /// The access of `later` to `object` is not ordered after `earlier`.
    pub fn race(&self, object: String, earlier: Race, later: Origin, write: bool) -> Fault {
        let names = self.names();
        let accesses = vec![
            names.access(earlier.origin, earlier.write),
            names.access(later, write),
        ];
        Fault::DataRace { object, accesses }
    }

    pub fn use_after_free(&self, object: String, freed: Origin) -> Fault {
        let freed = Box::new(self.names().access(freed, true));
        Fault::UseAfterFree { object, freed }
    }

    /// The steps from position `from` on.
    pub fn steps(&self, from: usize, names: &Names) -> Vec<Step> {
        self.shown(&self.entries[from..], names)
    }

    fn shown(&self, entries: &[Entry], names: &Names) -> Vec<Step> {
        entries.iter().map(|entry| entry.step(names)).collect()
    }

    pub fn cast(&self, names: &Names, only_started: bool) -> Vec<Thread> {
        let threads = (1..).zip(&self.known).filter_map(|(id, known)| {
            let kind = match known.label.as_ref()?.kind {
                _ if known.hidden || only_started && !known.started => {
                    return None;
                }
                Kind::VirtualThread => ThreadKind::Virtual,
                Kind::PlatformThread => ThreadKind::Platform,
                _ => return None,
            };
            Some(Thread {
                name: names.of(id),
                kind,
                daemon: known.daemon,
            })
        });
        threads.collect()
    }

    /// The execution so far, as a hang of those that have not ended.
    pub fn hang(&self) -> Finding {
        let names = self.names();
        let (started, trace) = (self.cast(&names, true), self.steps(0, &names));
        let mut stuck = pinproof_core::analysis::left_waiting(&started, &trace);
        // Its steps say that it can go on, but its OS thread is asleep: a wake-up was lost.
        let must_end = |name: &str| started.iter().any(|it| it.name == name && !it.daemon);
        for stuck in stuck.iter_mut().filter(|it| must_end(&it.thread)) {
            if stuck.wait == report::Wait::Nothing {
                stuck.wait = report::Wait::Unpark;
            }
        }
        for stuck in &mut stuck {
            let known = names
                .id(&stuck.thread)
                .map(|id| &self.known[id as usize - 1]);
            if known.is_some_and(|it| it.circles || it.spins) {
                stuck.wait = report::Wait::Nothing;
                stuck.spins = !known.is_some_and(|it| it.daemon || it.serves);
            }
        }
        Finding::hang(self.cast(&names, false), trace, stuck)
    }

    /// Whether it is a failure that nobody moves again, or only those that circle.
    pub fn hangs(&self) -> bool {
        let is_left = |it: &Known| it.started && !it.ended && !it.hidden;
        if !self.all_ended() || !self.known.iter().any(is_left) {
            return !self.all_ended();
        }
        let hang = self.hang();
        let is_well = |it: &Stuck| it.wait == Wait::Nothing || is_idle(&hang, it);
        !hang.stuck.iter().all(is_well) || hang.cause == Some(Cause::LockCycle)
    }

    /// Notes that the execution need not go on, if every thread but those that `went_round` is idle.
    pub fn conclude_if_others_are_idle(&mut self, went_round: &BTreeSet<u64>) -> bool {
        let (hang, names) = (self.hang(), self.names());
        let is_well = |it: &Stuck| {
            names
                .id(&it.thread)
                .is_some_and(|id| went_round.contains(&id))
                || is_idle(&hang, it)
        };
        self.is_concluded = hang.stuck.iter().all(is_well) && hang.cause != Some(Cause::LockCycle);
        self.is_concluded
    }

    pub fn failure(&self, fault: Fault) -> Finding {
        let names = self.names();
        // Others may have moved between the faulty step and the check that saw it.
        let last = (self.culprit).and_then(|id| self.known[id as usize - 1].last_entry);
        let end = last.map_or(self.entries.len(), |last| last + 1);
        let trace = self.shown(&self.entries[..end], &names);
        Finding::failure(self.cast(&names, false), trace, fault)
    }
}

fn is_idle(hang: &Finding, stuck: &Stuck) -> bool {
    stuck.wait.is_for_work()
        && hang
            .threads
            .iter()
            .any(|it| it.daemon && it.name == stuck.thread)
}

impl Entry {
    fn step(&self, names: &Names) -> Step {
        let mut missed = None;
        let name = |id: Option<u64>| id.map(|id| names.of(id)).unwrap_or_default();
        let (action, outcome, value) = match self.what {
            What::Mount(carrier) => (Action::Mount { carrier }, None, None),
            What::Start(thread) => (
                Action::Start {
                    object: names.of(thread),
                },
                None,
                None,
            ),
            What::End => (Action::End, None, None),
            What::Atomic(access) => {
                let word = |value| names.objects.word(access.number, value);
                let action = Action::Atomic {
                    object: names.objects.of(access.number).into(),
                    method: access.method.to_owned(),
                    ordering: access.ordering.into(),
                    read: access.read.map(word),
                    wrote: access.wrote.map(word),
                };
                missed = access.missed.map(|(origin, value)| {
                    Box::new(MissedWrite {
                        by: names.access(origin, true),
                        value: word(value),
                    })
                });
                (
                    action,
                    access.fails_spuriously.then_some(Outcome::Refused),
                    None,
                )
            }
            What::Borrow(number) => {
                let object = names.objects.of(number);
                (
                    Action::Access {
                        object: object.into(),
                        write: true,
                    },
                    None,
                    None,
                )
            }
            What::Section(number) => {
                let object = names.objects.of(number);
                let method = "with".to_owned();
                (
                    Action::Call {
                        object: object.into(),
                        method,
                    },
                    None,
                    None,
                )
            }
            What::Told(ref told) => (told.action.clone(), told.outcome, told.value),
            What::Op {
                op,
                object,
                lock,
                outcome,
                value,
            } => (op.action(name(object), name(lock)), outcome, value),
        };
        Step {
            outcome,
            value,
            missed,
            effect: self.effect.and_then(effect),
            woke: self.woke.iter().map(|&id| names.of(id)).collect(),
            notified: self.notified.iter().map(|&id| names.of(id)).collect(),
            ..Step::new(names.of(self.thread), self.spot.place(), action)
        }
    }
}

fn effect(effect: Effect) -> Option<CarrierEffect> {
    match effect {
        Effect::Unmounts => Some(CarrierEffect::Unmounted),
        Effect::GetsSpare(_) => Some(CarrierEffect::Spare),
        Effect::Pins(reason) => Some(CarrierEffect::Pinned(reason)),
        Effect::BlocksItself => None,
    }
}
