//! Turns each step into constraints on sets, and runs them to their fixed point.

use std::collections::VecDeque;

use index_vec::{IndexVec, index_vec};
use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::{
    Flows, Instance, InstanceId, Kind, Object, ObjectId, Point, SetId, Slot, calls::Callback,
    guesses::Guess, sets::Sets,
};
use crate::scan::{
    archive::Role,
    code::{ClassId, Code, Hierarchy, MemberId, MethodId, Name, Op, Target, Value},
    jdk::{self, Model},
};

/// The most methods of an application that is analysed at the finer grain.
const FINE_METHODS: usize = 3_000;

/// Once this many methods are reached, sets overflow at a few objects, to save time and memory.
const HUGE: usize = 500_000;
const FEW: usize = 3;

/// What to do with each object that enters a set.
#[derive(Clone, Copy)]
pub enum Listener {
    Flow(SetId),
    Cast(Name, SetId),
    Load(Slot, SetId),
    Store(Slot, SetId),
    Dispatch(Point),
    /// An index into `Solver::callbacks`.
    Callback(u32),
}

pub struct Solver<'a> {
    pub flows: Flows<'a>,
    pub code: &'a Code,
    pub has_libraries: bool,
    pub is_small: bool,
    /// Instances whose steps are not yet constraints.
    fresh: VecDeque<InstanceId>,
    shared: IndexVec<MethodId, Option<InstanceId>>,
    pub clones: FxHashMap<MethodId, usize>,
    /// For each step by its number, its last edge; and for each edge, the call's one before.
    pub last_edge: Vec<u32>,
    pub earlier_edge: Vec<u32>,
    pub targets: FxHashMap<(ClassId, MemberId), Target>,
    subtyping: FxHashMap<(Name, Name), bool>,
    pub models: FxHashMap<(Name, MemberId), Model>,
    /// The receivers to which a model has been applied at a call.
    pub modelled: FxHashMap<(Point, u32), SetId>,
    /// Numbers the models, which are too large to repeat for each call.
    pub distinct_models: IndexSet<Model, FxBuildHasher>,
    pub callbacks: Vec<Callback>,
    pub forwarded: FxHashSet<(u32, ObjectId)>,
    pub guesses: IndexMap<MemberId, Guess, FxBuildHasher>,
    /// Virtual calls that have not been checked for having a receiver.
    pub unchecked: Vec<SetId>,
    pub live: IndexVec<ClassId, bool>,
    pub live_in_order: Vec<ClassId>,
    pub live_subtypes: FxHashMap<Name, Vec<ClassId>>,
    /// All objects of each class and its subclasses.
    all_of: IndexVec<ClassId, SetId>,
    class_objects: FxHashMap<ClassId, ObjectId>,
    literals: FxHashMap<Name, ObjectId>,
    pub entered: FxHashSet<MethodId>,
    /// Instances that any object of their class may receive.
    pub has_any_this: FxHashSet<InstanceId>,
    console: ObjectId,
}

impl<'a> Solver<'a> {
    pub fn new(code: &'a Code, has_libraries: bool) -> Self {
        let own = code
            .classes
            .iter()
            .filter(|it| it.role == Role::Application);
        let is_small = own.map(|it| it.methods().count()).sum::<usize>() <= FINE_METHODS;
        let mut sets = Sets::new(if code.methods.len() <= FINE_METHODS {
            128
        } else {
            24
        });
        let unknown = Object {
            kind: Kind::Unknown,
            made: None,
        };
        let mut objects = index_vec![unknown; 2];
        let console = objects.push(Object {
            kind: Kind::Outside(code.stand_in(jdk::CONSOLE)),
            made: None,
        });
        let all_of = code.classes.iter().map(|_| sets.make()).collect();
        let (instances, spawns, edges, entries, uses, foreign_calls, slots, escaped, values) =
            Default::default();
        let hierarchy = Hierarchy::new(code);
        let flows = Flows {
            code,
            hierarchy,
            objects,
            instances,
            spawns,
            edges,
            entries,
            is_open: false,
            uses,
            foreign_calls,
            unfollowed: 0,
            slots,
            escaped,
            values,
            sets,
        };
        let (
            fresh,
            clones,
            last_edge,
            earlier_edge,
            targets,
            subtyping,
            models,
            modelled,
            callbacks,
        ) = Default::default();
        let (
            forwarded,
            guesses,
            unchecked,
            live_in_order,
            live_subtypes,
            class_objects,
            literals,
            entered,
            has_any_this,
        ) = Default::default();
        Self {
            flows,
            code,
            has_libraries,
            is_small,
            fresh,
            shared: index_vec![None; code.methods.len()],
            clones,
            last_edge,
            earlier_edge,
            targets,
            subtyping,
            models,
            modelled,
            distinct_models: IndexSet::default(),
            callbacks,
            forwarded,
            guesses,
            unchecked,
            live: index_vec![false; code.classes.len()],
            live_in_order,
            live_subtypes,
            all_of,
            class_objects,
            literals,
            entered,
            has_any_this,
            console,
        }
    }

    /// Guesses come only after all that is certain, and the boldest come last.
    pub fn solve(mut self) -> Flows<'a> {
        self.enter_application();
        let (mut served, mut offered) = (0, 0);
        loop {
            self.propagate();
            let more = self.enter_overrides(&mut served)
                || self.guess_among_live() | self.suspect_empty_receivers()
                || self.admit_unmade()
                || self.enter_unreached(&mut offered)
                || self.admit_the_rest();
            if !more {
                break;
            }
        }
        self.flows.unfollowed = self.guesses.values().map(Guess::unfollowed).sum();
        self.flows.sets.settle();
        self.flows
    }

    fn propagate(&mut self) {
        let (mut listeners, mut objects) = (Vec::new(), Vec::new());
        loop {
            while let Some(instance) = self.fresh.pop_front() {
                (0..self.flows.body(instance).steps.len() as u32)
                    .for_each(|step| self.constrain(Point { instance, step }));
            }
            let Some(set) = self.flows.sets.news(&mut listeners, &mut objects) else {
                return;
            };
            for &listener in &listeners {
                objects
                    .iter()
                    .for_each(|&object| self.hear(listener, set, object));
            }
        }
    }

    fn hear(&mut self, listener: Listener, from: SetId, object: ObjectId) {
        match listener {
            Listener::Flow(to) => self.add(to, object),
            Listener::Cast(class, to) => {
                if self.may_be(object, class) {
                    self.add(to, object);
                }
            }
            Listener::Load(slot, to) if object.is_known() => {
                let slot = self.slot(Some(object), slot);
                self.flow(slot, to);
            }
            Listener::Store(slot, value) if object.is_known() => {
                let slot = self.slot(Some(object), slot);
                self.flow(value, slot);
            }
            // An unknown object of a class may be any of them.
            Listener::Load(Slot::Field(class, _), _)
            | Listener::Store(Slot::Field(class, _), _)
                if self.all_of[class] != from =>
            {
                self.flows.sets.listen(self.all_of[class], listener);
            }
            Listener::Load(_, to) => self.add(to, object),
            Listener::Store(_, value) => self.flows.escaped.push(value),
            Listener::Dispatch(at) => self.dispatch(at, object),
            Listener::Callback(callback) => self.call_back(callback, object),
        }
    }

    fn constrain(&mut self, at: Point) {
        let result = self.result(at);
        let [first, second] = [0, 1].map(|it| self.operand(at, it));
        let op = self.flows.step(at).op;
        if let Op::GetStatic(member) | Op::PutStatic(member) = op {
            self.initialise(at, self.flows.hierarchy.owner(self.code.names[member]));
        }
        match op {
            Op::New(class) => {
                self.initialise(at, self.code.class(class));
                let object = self.instantiate(at, class);
                self.add(result, object);
            }
            Op::NewArray => {
                let array = self.make(at, self.code.stand_in(jdk::ARRAY));
                self.add(result, array);
            }
            Op::ClassLiteral(class) => {
                let literal = Object {
                    kind: Kind::ClassLiteral(class),
                    made: None,
                };
                let object = *self
                    .literals
                    .entry(class)
                    .or_insert_with(|| self.flows.objects.push(literal));
                self.add(result, object);
            }
            Op::Initialise(class) => self.run_initialiser(at, self.code.class(class)),
            Op::Get(member) | Op::GetStatic(member) => match self.field(op, member) {
                Some((slot, true)) => self.load(first, slot, result),
                Some((_, false)) => {}
                None => match self.code.names.reference(member) {
                    it if it.class == "java/lang/System" && it.name != "in" => {
                        self.add(result, self.console)
                    }
                    it if matches!(it.name, "in" | "out") && first.is_some() => {
                        self.load(first, Slot::Sources, result)
                    }
                    _ => self.add(result, ObjectId::UNKNOWN),
                },
            },
            Op::Put(member) | Op::PutStatic(member) => {
                let last = self.operand(at, self.flows.operands(at).len() - 1);
                match (self.field(op, member), last) {
                    (Some((slot, true)), Some(value)) => self.store(first, slot, value),
                    (Some((slot, false)), Some(value)) => {
                        let slot = self.slot(None, slot);
                        self.flow(value, slot);
                    }
                    _ => {}
                }
            }
            Op::GetElement => self.load(first, Slot::Contents, result),
            Op::PutElement => second
                .into_iter()
                .for_each(|it| self.store(first, Slot::Contents, it)),
            Op::Cast(class) => self.listen(first, Listener::Cast(class, result)),
            Op::Merge => (0..self.flows.operands(at).len())
                .for_each(|it| self.flow(self.operand(at, it), result)),
            Op::Return => self.flow(first, self.returned(at.instance)),
            Op::Call(dispatch, member) => self.call(at, dispatch, member),
            Op::Enter => {}
        }
    }

    /// The slot of a field that was read, and whether each object has its own.
    fn field(&self, op: Op, member: MemberId) -> Option<(Slot, bool)> {
        let field = self.code.names[member];
        let owner = self.flows.hierarchy.owner(field)?;
        Some((
            Slot::Field(owner, field.name),
            matches!(op, Op::Get(_) | Op::Put(_)) && self.is_fine(owner),
        ))
    }

    pub fn is_fine(&self, class: ClassId) -> bool {
        self.is_small && self.code.classes[class].role == Role::Application
    }

    pub fn may_be(&mut self, object: ObjectId, wanted: Name) -> bool {
        let class = match self.flows.objects[object].kind {
            Kind::Unknown => return true,
            Kind::ClassLiteral(_) => {
                return !jdk::is_container(&self.code.names[wanted])
                    && self.code.class(wanted).is_none();
            }
            Kind::Scanned(class) => self.code.classes[class].name,
            Kind::Outside(name) => name,
        };
        class == wanted
            || *self
                .subtyping
                .entry((class, wanted))
                .or_insert_with(|| self.flows.hierarchy.may_be(class, wanted))
    }

    fn instantiate(&mut self, at: Point, name: Name) -> ObjectId {
        match self.code.class(name) {
            Some(class) if self.is_fine(class) => self.make_live(class, Some(at)),
            Some(class) => self.class_object(class),
            None => self.make(at, name),
        }
    }

    /// An object of a class that was not read.
    pub fn make(&mut self, at: Point, class: Name) -> ObjectId {
        self.flows.objects.push(Object {
            kind: Kind::Outside(class),
            made: Some(at),
        })
    }

    pub fn class_object(&mut self, class: ClassId) -> ObjectId {
        if let Some(&object) = self.class_objects.get(&class) {
            return object;
        }
        let object = self.make_live(class, None);
        self.class_objects.insert(class, object);
        object
    }

    fn make_live(&mut self, class: ClassId, made: Option<Point>) -> ObjectId {
        let object = self.flows.objects.push(Object {
            kind: Kind::Scanned(class),
            made,
        });
        let is_first = !std::mem::replace(&mut self.live[class], true);
        self.live_in_order.extend(is_first.then_some(class));
        for &supertype in self.flows.hierarchy.supertypes(class) {
            if is_first {
                self.live_subtypes.entry(supertype).or_default().push(class);
            }
            if let Some(supertype) = self.code.class(supertype) {
                self.flows.sets.add(self.all_of[supertype], object);
            }
        }
        object
    }

    pub fn all_of(&self, class: ClassId) -> SetId {
        self.all_of[class]
    }

    /// The instance of a method that all its callers can share.
    pub fn shared(&mut self, method: MethodId) -> InstanceId {
        self.shared[method].unwrap_or_else(|| {
            let instance = self.instance(method, None, None);
            *self.shared[method].insert(instance)
        })
    }

    pub fn is_reached(&self, method: MethodId) -> bool {
        self.shared[method].is_some() || self.clones.contains_key(&method)
    }

    pub fn instance(
        &mut self,
        method: MethodId,
        parent: Option<(Point, super::How)>,
        receiver: Option<ObjectId>,
    ) -> InstanceId {
        let body = &self.code.methods[method].body;
        let first = self.flows.values.len();
        self.flows.values.resize(
            first + body.parameters as usize + body.steps.len(),
            SetId::VOID,
        );
        for &value in body.all_operands().iter().filter(|it| it.is_object()) {
            if self.flows.values[first + value.0 as usize] == SetId::VOID {
                // To read a field that all objects share is to use its very set.
                let field = match body.maker(value).map(|it| body.steps[it as usize].op) {
                    Some(op @ (Op::Get(member) | Op::GetStatic(member))) => {
                        self.field(op, member).filter(|it| !it.1)
                    }
                    _ => None,
                };
                self.flows.values[first + value.0 as usize] = match field {
                    Some((slot, _)) => self.slot(None, slot),
                    None => self.empty_set(),
                };
            }
        }
        let returned = if body.steps.iter().any(|it| it.op == Op::Return) {
            self.empty_set()
        } else {
            SetId::VOID
        };
        self.flows.values.push(returned);
        let first = first as u32;
        let is_fine = self.is_fine(self.code.methods[method].class);
        let instance = self.flows.instances.push(Instance {
            method,
            first,
            parent,
            receiver,
            is_fine,
        });
        if instance == HUGE {
            self.flows.sets.capacity = FEW;
        }
        self.fresh.push_back(instance);
        instance
    }

    pub fn parameter(&self, instance: InstanceId, number: usize) -> Option<SetId> {
        let exists = number < self.flows.body(instance).parameters as usize;
        exists.then(|| self.flows.set(instance, Value(number as u32)))?
    }

    pub fn returned(&self, instance: InstanceId) -> SetId {
        self.result(Point {
            instance,
            step: self.flows.body(instance).steps.len() as u32,
        })
    }

    /// A number that no other step of any instance has.
    pub fn number(&self, at: Point) -> usize {
        (self.flows.instances[at.instance].first + self.flows.body(at.instance).result(at.step).0)
            as usize
    }

    pub fn result(&self, at: Point) -> SetId {
        self.flows.values[self.number(at)]
    }

    pub fn operand(&self, at: Point, number: usize) -> Option<SetId> {
        self.flows
            .set(at.instance, *self.flows.operands(at).get(number)?)
    }

    pub fn empty_set(&mut self) -> SetId {
        self.flows.sets.make()
    }

    pub fn slot(&mut self, object: Option<ObjectId>, slot: Slot) -> SetId {
        *self
            .flows
            .slots
            .entry((object, slot))
            .or_insert_with(|| self.flows.sets.make())
    }

    pub fn add(&mut self, set: SetId, object: ObjectId) {
        self.flows.sets.add(set, object);
    }

    pub fn listen(&mut self, set: impl Into<Option<SetId>>, listener: Listener) {
        if let Some(set) = set.into() {
            self.flows.sets.listen(set, listener);
        }
    }

    pub fn flow(&mut self, from: impl Into<Option<SetId>>, to: SetId) {
        self.listen(
            from.into().filter(|_| to != SetId::VOID),
            Listener::Flow(to),
        );
    }

    pub fn load(&mut self, objects: impl Into<Option<SetId>>, slot: Slot, to: SetId) {
        self.listen(
            objects.into().filter(|_| to != SetId::VOID),
            Listener::Load(slot, to),
        );
    }

    pub fn store(&mut self, objects: impl Into<Option<SetId>>, slot: Slot, value: SetId) {
        self.listen(objects, Listener::Store(slot, value));
    }
}
