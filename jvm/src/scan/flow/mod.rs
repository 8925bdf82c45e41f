//! Which objects reach which variables, and so which calls reach which methods.
//!
//! This is a points-to analysis that finds the call graph as it goes. It works at two grains. In a
//! library, all objects of a class are one, and a method is analysed once. In an application that
//! is small enough, each `new` is an object with fields of its own, and a method is analysed afresh
//! for each call and receiver. The JDK's locks, threads and collections are always told apart by
//! where they were made.

mod calls;
mod entries;
mod guesses;
mod library;
mod sets;
mod solver;

use std::iter;

use index_vec::IndexVec;
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

pub use self::{entries::Entry, guesses::MAX_TARGETS, sets::SetId};
use self::{
    sets::Sets,
    solver::{Listener, Solver},
};
use super::{
    code::{
        Body, ClassId, Code, Dispatch, Hierarchy, MemberId, MethodId, Name, Number, Op, Step, Value,
    },
    jdk::Act,
};

index_vec::define_index_type! {
    pub struct ObjectId = u32;
}

index_vec::define_index_type! {
    /// One analysis of a method.
    pub struct InstanceId = u32;
}

index_vec::define_index_type! {
    pub struct SpawnId = u32;
}

impl ObjectId {
    /// Stands for objects that were not followed.
    pub const UNKNOWN: Self = Self::from_raw_unchecked(0);
    /// Stands for objects that the caller of an entry point passes in.
    pub const FOREIGN: Self = Self::from_raw_unchecked(1);

    pub fn is_known(self) -> bool {
        self > Self::FOREIGN
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Unknown,
    Scanned(ClassId),
    /// Of a class that was not read.
    Outside(Name),
    ClassLiteral(Name),
}

#[derive(Clone, Copy, Debug)]
pub struct Object {
    pub kind: Kind,
    /// `None` if it stands for all objects of its class, or for those that a framework makes.
    pub made: Option<Point>,
}

/// A step of an instance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Point {
    pub instance: InstanceId,
    pub step: u32,
}

pub struct Instance {
    pub method: MethodId,
    /// Where its values start in `Flows::values`. Its result follows them.
    first: u32,
    /// The one edge that leads here, unless it is shared by all callers.
    pub parent: Option<(Point, How)>,
    receiver: Option<ObjectId>,
    /// Whether it is analysed at the finer grain.
    pub is_fine: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum How {
    Call,
    /// The receiver is unknown, and the callee is one of the few that implement the method.
    Guess,
    /// The JDK calls a function that it was given, perhaps many times.
    Callback,
    Spawn(SpawnId),
    Initialise,
}

#[derive(Clone, Copy, Debug)]
pub struct Edge {
    pub from: Point,
    pub to: InstanceId,
    pub how: How,
}

/// A place that hands a task to another thread.
pub struct Spawn {
    pub at: Point,
    /// The executors, builders or threads that run it. Without any, it is the JDK's common pool.
    pub runners: Option<SetId>,
    /// The threads and futures that end when it does.
    pub handles: SetId,
}

/// A call into the JDK that matters to threads.
pub struct Use {
    pub at: Point,
    pub act: Act,
    pub receivers: SetId,
}

/// A place in an object where others are kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Slot {
    Contents,
    Sources,
    Field(ClassId, Name),
}

pub struct Flows<'a> {
    pub code: &'a Code,
    pub hierarchy: Hierarchy<'a>,
    pub objects: IndexVec<ObjectId, Object>,
    pub instances: IndexVec<InstanceId, Instance>,
    pub spawns: IndexVec<SpawnId, Spawn>,
    pub edges: Vec<Edge>,
    pub entries: IndexMap<InstanceId, Entry, FxBuildHasher>,
    /// Whether all public methods are among them.
    pub is_open: bool,
    pub uses: Vec<Use>,
    /// Calls of a function that the caller of an entry point passed in.
    pub foreign_calls: Vec<Point>,
    /// How many calls had too many possible targets to follow.
    pub unfollowed: usize,
    /// The slots that exist. A static field, or one that all objects share, has no object.
    pub slots: FxHashMap<(Option<ObjectId>, Slot), SetId>,
    /// What was put into collections that are unknown.
    pub escaped: Vec<SetId>,
    values: Vec<SetId>,
    sets: Sets<Listener>,
}

impl<'a> Flows<'a> {
    /// With `has_libraries`, the application is a whole; without, others may call it.
    pub fn new(code: &'a Code, has_libraries: bool) -> Self {
        Solver::new(code, has_libraries).solve()
    }

    pub fn body(&self, instance: InstanceId) -> &'a Body {
        &self.code.methods[self.instances[instance].method].body
    }

    pub fn step(&self, at: Point) -> &'a Step {
        &self.body(at.instance).steps[at.step as usize]
    }

    pub fn operands(&self, at: Point) -> &'a [Value] {
        self.body(at.instance).operands(at.step)
    }

    /// The method that a step calls, if it is a call.
    pub fn called(&self, at: Point) -> Option<MemberId> {
        match self.step(at).op {
            Op::Call(_, member) => Some(member),
            _ => None,
        }
    }

    /// The name of the method that a step calls, or nothing.
    pub fn called_name(&self, at: Point) -> &'a str {
        self.called(at)
            .map_or("", |it| self.code.names.reference(it).name)
    }

    /// A step, and the calls that lead to it on its own thread, as far as each has one caller.
    pub fn callers(&self, at: Point) -> impl Iterator<Item = Point> {
        iter::successors(Some(at), |it| {
            let (caller, how) = self.instances[it.instance].parent?;
            (!matches!(how, How::Spawn(_))).then_some(caller)
        })
    }

    /// An operand of a step, if it is a small literal there or in the calls that lead there.
    pub fn number(&self, at: Point, operand: usize) -> Option<u8> {
        match (
            self.operands(at).get(operand)?.number()?,
            self.instances[at.instance].parent,
        ) {
            (Number::Literal(value), _) => value.map(u8::from),
            (Number::Passed(parameter), Some((caller, How::Call))) => {
                self.number(caller, parameter.into())
            }
            (Number::Passed(_), _) => None,
        }
    }

    /// The permits or the count with which a semaphore or a latch is made, if that is known.
    pub fn count(&self, object: ObjectId) -> Option<u8> {
        let made = self.objects[object].made?;
        let body = self.body(made.instance);
        let mut later = made.step + 1..body.steps.len() as u32;
        let constructs = |&step: &u32| {
            matches!(body.steps[step as usize].op, Op::Call(Dispatch::Exact, _))
                && body.operands(step).first() == Some(&body.result(made.step))
        };
        self.number(
            Point {
                step: later.find(constructs)?,
                ..made
            },
            1,
        )
    }

    fn set(&self, instance: InstanceId, value: Value) -> Option<SetId> {
        value
            .is_object()
            .then(|| self.values[(self.instances[instance].first + value.0) as usize])
    }

    pub fn objects_in(&self, set: SetId) -> &[ObjectId] {
        self.sets.objects(set)
    }

    pub fn objects_of(&self, instance: InstanceId, value: Value) -> &[ObjectId] {
        self.set(instance, value)
            .map_or(&[], |it| self.sets.objects(it))
    }

    /// The name of an object's class, or nothing if that was read or is unknown.
    pub fn outside_class(&self, object: ObjectId) -> &'a str {
        match self.objects[object].kind {
            Kind::Outside(name) => &self.code.names[name],
            _ => "",
        }
    }

    pub fn sources(&self, object: ObjectId) -> &[ObjectId] {
        self.slots
            .get(&(Some(object), Slot::Sources))
            .map_or(&[], |&it| self.sets.objects(it))
    }

    /// Some objects, their sources, and theirs in turn.
    pub fn with_sources(&self, objects: &[ObjectId]) -> Vec<ObjectId> {
        const MOST: usize = 256;
        let (mut found, mut next) = (objects.to_vec(), 0);
        while let Some(&object) = found.get(next).filter(|_| found.len() < MOST) {
            for source in self.sources(object) {
                if !found.contains(source) {
                    found.push(*source);
                }
            }
            next += 1;
        }
        found
    }
}
