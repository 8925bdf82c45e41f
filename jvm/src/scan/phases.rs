//! Places that a latch or a barrier keeps apart, since one comes before it and the other after.

use std::iter;

use pinproof_classfile::calls::{Call, Family};
use rustc_hash::FxHashMap;

use super::{
    flow::{Flows, How, InstanceId, ObjectId, Point},
    jdk::Act,
    things::{Identities, Often, Thing},
};

/// A step that uses a latch or a barrier, itself or in a method that it calls.
struct Mark {
    step: u32,
    object: ObjectId,
    opens: bool,
    waits: bool,
}

/// Where a place lies among the uses of one latch or barrier.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Stage {
    object: ObjectId,
    is_barrier: bool,
    /// How many waits come before it, on its own thread or on those that started it.
    passed: usize,
    /// How many times its thread is yet to count down or to arrive.
    ahead: usize,
    /// It is in a loop with a barrier, so its last stage runs into its first.
    repeats: bool,
}

/// The stages of one place.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Phase(Vec<Stage>);

pub struct Phases<'a> {
    flows: &'a Flows<'a>,
    marks: FxHashMap<InstanceId, Vec<Mark>>,
}

impl<'a> Phases<'a> {
    pub fn new(flows: &'a Flows<'a>, identities: &Identities<'_>) -> Self {
        let mut marks = FxHashMap::<_, Vec<_>>::default();
        for used in flows
            .uses
            .iter()
            .filter(|it| flows.instances[it.at.instance].is_fine)
        {
            let (Act::Sync(family, call), &[object]) = (used.act, flows.objects_in(used.receivers))
            else {
                continue;
            };
            let is_one_of_many = || identities.how_often(used.at) != Often::Once;
            let (opens, waits) = match (family, call) {
                // The first of many opens such a latch, and the rest are still at work.
                (Family::Latch, Call::Signal)
                    if flows.count(object) == Some(1) && is_one_of_many() =>
                {
                    continue;
                }
                (Family::Latch, _) => (call == Call::Signal, call != Call::Signal),
                (Family::Barrier, Call::Await(_)) if flows.called_name(used.at) != "exchange" => {
                    (true, true)
                }
                _ => continue,
            };
            if flows.step(used.at).at.failing || !identities.is_single(Thing::Object(object)) {
                continue;
            }
            for Point { instance, step } in flows.callers(used.at) {
                marks.entry(instance).or_default().push(Mark {
                    step,
                    object,
                    opens,
                    waits,
                });
            }
        }
        Self { flows, marks }
    }

    pub fn of(&self, place: Point) -> Phase {
        let (flows, mut stages) = (self.flows, Vec::<Stage>::new());
        let parent = |&(at, is_own_thread): &(Point, bool)| {
            let (caller, how) = flows.instances[at.instance].parent?;
            Some((caller, is_own_thread && !matches!(how, How::Spawn(_))))
        };
        for (at, is_own_thread) in iter::successors(Some((place, true)), parent) {
            let marks = self.marks.get(&at.instance).into_iter().flatten();
            for mark in marks {
                let known = stages.iter().position(|it| it.object == mark.object);
                let index = known.unwrap_or_else(|| {
                    stages.push(Stage {
                        object: mark.object,
                        is_barrier: mark.opens && mark.waits,
                        passed: 0,
                        ahead: 0,
                        repeats: false,
                    });
                    stages.len() - 1
                });
                let in_loop = |step| flows.step(Point { step, ..at }).at.in_loop != 0;
                let stage = &mut stages[index];
                stage.passed += usize::from(mark.waits && mark.step < at.step);
                stage.ahead += usize::from(mark.opens && mark.step > at.step && is_own_thread);
                stage.repeats |= in_loop(mark.step) && in_loop(at.step);
            }
        }
        Phase(stages)
    }
}

impl Phase {
    /// Whether threads can be in both at once. A barrier is taken to be for all that reach it.
    pub fn overlaps(&self, other: &Self) -> bool {
        let precedes = |early: &Stage, late: &Stage| {
            let turn = |it: &Stage| it.passed.checked_rem(it.passed + it.ahead);
            match (early.is_barrier, early.repeats || late.repeats) {
                (true, true) => early.repeats && late.repeats && turn(early) != turn(late),
                _ => early.ahead > 0 && early.passed < late.passed,
            }
        };
        !self.0.iter().any(|one| {
            let mut same = other.0.iter().filter(|it| it.object == one.object);
            same.any(|other| precedes(one, other) || precedes(other, one))
        })
    }
}
