//! A Petri net with bounds on its variables, and how a machine becomes one.
//!
//! There is a variable for each shared object, one for each class that says if it has started, and
//! one for each *place*: a state in which a thread can be between transactions.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use indexmap::IndexSet;

use super::classes::Classes;
use super::{Unproved, Work};
use crate::explorer::space::Space;
use crate::machine::{Kind, Machine, ObjectId, Op, Pc, Phase, Term};

pub(super) type VariableId = usize;

/// A position in [`Net::places`].
pub(super) type PlaceId = usize;

pub(super) const UNBOUNDED: i32 = i32::MAX;

/// The values of a class's variable.
pub(super) const INITIALISING: i32 = 1;
pub(super) const INITIALISED: i32 = 2;

/// What a transition needs of one variable, and does to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Effect {
    pub variable: VariableId,
    pub least: i32,
    pub most: i32,
    pub change: i32,
}

/// A set of markings: those within every bound. Changes do not count.
pub(super) type Guard = Vec<Effect>;

pub(super) struct Transition {
    pub effects: Vec<Effect>,
    /// Where its own thread is, and where that goes.
    pub from: PlaceId,
    pub to: PlaceId,
    /// The same for each thread that it notifies, signals or starts.
    pub moved: Vec<(PlaceId, PlaceId)>,
    /// It is one part of a step that moves many threads, and its own thread stays.
    pub is_partial: bool,
    pub went_round: bool,
}

pub(super) struct Variable {
    /// It starts at `initial + scale * many`.
    pub initial: i32,
    pub scale: i32,
    /// The value that stands for itself and all above it.
    pub rounded_at: i32,
}

/// What the judgement needs to know of a place.
pub(super) struct Place {
    pub class: usize,
    pub pc: Pc,
    pub is_alive: bool,
    pub occupied: Guard,
    /// Where a thread here, or one ahead of it in its queue, goes on once it has a carrier.
    pub enabled: Vec<Guard>,
    /// Where that needs no carrier but the one that the thread may have.
    pub unhindered: Vec<Guard>,
    /// Whether a thread here is sure to be mounted, or needs no carrier.
    pub has_carrier: bool,
    /// Whether a thread can be blocked here on its carrier.
    pub pins: bool,
    /// Whether a thread can have to wait here until others have gone first.
    pub queues: bool,
    /// Whether it is no failure to wait here for ever.
    pub may_idle: bool,
}

pub(super) struct Net {
    pub variables: Vec<Variable>,
    /// Their variables come last.
    pub places: Vec<Place>,
    pub transitions: Vec<Transition>,
    /// Where a step is a fault, or does what the net cannot follow.
    pub alarms: Vec<Guard>,
    /// Whether it rounds the count of some class.
    pub is_rounded: bool,
    /// Whether a higher threshold would let it follow more values of some int.
    pub is_narrow: bool,
}

/// All that there is to one thread.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Local {
    pub class: usize,
    pub pc: Pc,
    /// It is `Blocked` only while it waits for a notify or a signal, and is never `Away`.
    pub phase: Phase,
    pub saved: i32,
    /// False if it may lack a carrier, and carriers can run out.
    pub is_mounted: bool,
    /// Its private objects and its holds, where they differ from the first value.
    pub own: BTreeMap<ObjectId, i32>,
}

pub(super) struct Builder<'a> {
    pub space: &'a Space,
    pub machine: &'a Machine,
    pub classes: &'a Classes,
    /// The values that the net follows, for each variable before the places.
    pub ranges: Vec<RangeInclusive<i32>>,
    /// For each step on data, whether it can be moved either way past those of other threads.
    pub commutes: Vec<bool>,
    /// For each object, whether some wait on it has a timeout.
    pub has_timed_wait: Vec<bool>,
    /// For each object, whether some thread unmounts to wait for it.
    pub has_unmounted_wait: Vec<bool>,
    pub places: IndexSet<Local>,
    pub transitions: Vec<Transition>,
    pub alarms: Vec<Guard>,
    /// How many effects those two have room for.
    pub effects: usize,
}

impl Net {
    pub fn new(
        space: &Space,
        classes: &Classes,
        threshold: i32,
        work: &Work<'_>,
    ) -> Result<Self, Unproved> {
        let mut builder = Builder::new(space, classes, threshold);
        // A signal has a transition for each place with waiters, so all places must be known first.
        loop {
            let known = builder.places.len();
            builder.transitions.clear();
            builder.alarms.clear();
            builder.effects = 0;
            let mut place = 0;
            while place < builder.places.len() {
                builder.add_transitions(place, work)?;
                place += 1;
            }
            if builder.places.len() == known {
                return Ok(builder.finish(threshold));
            }
        }
    }

    pub fn variable_of(&self, place: PlaceId) -> VariableId {
        self.variables.len() - self.places.len() + place
    }

    /// Whether `variable` is an object with no limit on its value.
    pub fn is_unbounded(&self, variable: VariableId) -> bool {
        variable < self.variable_of(0) && self.variables[variable].rounded_at != UNBOUNDED
    }
}

impl<'a> Builder<'a> {
    fn new(space: &'a Space, classes: &'a Classes, threshold: i32) -> Self {
        let machine = &space.machine;
        let mut ranges = ranges(machine, threshold);
        ranges.extend(classes.all.iter().map(|_| 0..=1));
        let mut has_timed_wait = vec![false; machine.objects.len()];
        let mut has_unmounted_wait = has_timed_wait.clone();
        for at in &machine.code {
            if let (Some(object), Some(_)) = (at.objects[0], at.op.operation()) {
                has_timed_wait[object as usize] |= at.op.is_timed();
                has_unmounted_wait[object as usize] |= at.unmounts();
            }
        }
        let mut builder = Self {
            space,
            machine,
            classes,
            ranges,
            commutes: space.commuting_steps(),
            has_timed_wait,
            has_unmounted_wait,
            places: IndexSet::new(),
            transitions: Vec::new(),
            alarms: Vec::new(),
            effects: 0,
        };
        for (class, spec) in classes.all.iter().enumerate() {
            let phase = match machine.threads[spec.members[0]].unstarted {
                true => Phase::Unstarted,
                false => Phase::Ready,
            };
            builder.places.insert(builder.at_start(class, phase));
        }
        builder
    }

    /// A thread of `class` at its first instruction. Each class begins in the place of its number.
    pub fn at_start(&self, class: usize, phase: Phase) -> Local {
        let spec = &self.classes.all[class];
        Local {
            class,
            pc: self.machine.threads[spec.members[0]].code.start as Pc,
            phase,
            saved: 0,
            is_mounted: !(spec.is_virtual && self.classes.can_run_out_of_carriers),
            own: BTreeMap::new(),
        }
    }

    pub fn started(&self, class: usize) -> VariableId {
        self.machine.objects.len() + class
    }

    pub fn variable_of(&self, place: PlaceId) -> VariableId {
        self.ranges.len() + place
    }

    fn finish(self, threshold: i32) -> Net {
        let initials = self.machine.objects.iter().map(|it| it.initial);
        let firsts = self.places.iter().take(self.classes.all.len());
        let initials = initials.chain(firsts.map(|it| (it.phase == Phase::Ready).into()));
        let cells = initials.zip(&self.ranges).map(|(initial, range)| Variable {
            initial,
            scale: 0,
            rounded_at: match *range.end() {
                UNBOUNDED => initial.max(0).saturating_add(threshold),
                _ => UNBOUNDED,
            },
        });
        let is_large = |class: usize| self.classes.all[class].size() >= threshold as usize;
        let counts = self.places.iter().enumerate().map(|(place, local)| {
            let first_of = self.classes.all.get(place);
            Variable {
                initial: first_of.map_or(0, |it| it.fixed),
                scale: first_of.map_or(0, |it| it.scale),
                rounded_at: match local.phase {
                    // No guard asks how many have ended.
                    Phase::Ended => 0,
                    _ if is_large(local.class) => threshold,
                    _ => UNBOUNDED,
                },
            }
        });
        Net {
            variables: cells.chain(counts).collect(),
            places: (0..self.places.len()).map(|it| self.describe(it)).collect(),
            is_rounded: (0..self.classes.all.len()).any(is_large),
            is_narrow: !self
                .ranges
                .starts_with(&ranges(self.machine, i8::MAX.into())),
            transitions: self.transitions,
            alarms: self.alarms,
        }
    }
}

/// For each object, the values to follow. An int seldom strays far from the numbers that it meets,
/// and to go further than `margin` is an alarm.
fn ranges(machine: &Machine, margin: i32) -> Vec<RangeInclusive<i32>> {
    let mut met = Vec::from_iter(machine.objects.iter().map(|it| (it.initial, it.initial)));
    let mut is_written = vec![false; met.len()];
    for at in &machine.code {
        let mut objects = at.touched();
        if let Op::Read(_) = at.op {
            objects.push(machine.code[at.next as usize].object());
        }
        for number in at.op.terms().flat_map(numbers) {
            for &object in &objects {
                met[object] = (met[object].0.min(number), met[object].1.max(number));
            }
        }
        if let Some(object) = at.objects[0] {
            is_written[object as usize] = true;
        }
    }
    let objects = machine.objects.iter().zip(met).zip(is_written);
    let range = objects.map(|((it, (least, most)), is_written)| match it.kind {
        Kind::Int if !is_written => it.initial..=it.initial,
        Kind::Int => {
            least.saturating_sub(margin).max(it.least)..=most.saturating_add(margin).min(it.most)
        }
        Kind::Semaphore { .. } => it.least..=UNBOUNDED,
        Kind::Monitor | Kind::Lock { .. } | Kind::RwLock { .. } => 0..=1,
        Kind::Class => 0..=INITIALISED,
        _ => it.least..=it.most,
    });
    range.collect()
}

/// The greatest number that `machine` counts to, as far as its code shows.
pub(in crate::explorer) fn largest_number(machine: &Machine) -> i32 {
    let written = machine
        .code
        .iter()
        .flat_map(|at| at.op.terms().flat_map(numbers));
    let sizes = machine.objects.iter().map(|it| match it.kind {
        Kind::Items if it.most != UNBOUNDED => it.most,
        _ => it.initial,
    });
    written
        .chain(sizes)
        .map(i32::saturating_abs)
        .max()
        .unwrap_or(0)
}

fn numbers(term: &Term) -> Vec<i32> {
    match term {
        Term::Number(number) => vec![*number],
        Term::Variable(_) => Vec::new(),
        Term::Unary(_, operand) => numbers(operand),
        Term::Binary(_, left, right) => [numbers(left), numbers(right)].concat(),
    }
}
