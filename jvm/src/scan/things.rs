//! What threads lock and wait for: how such things are told apart, named, and known to be unshared.

use std::iter;

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::{
    code::{CONSTRUCTOR, ClassId, Dispatch, INITIALISER, MemberId, MethodId, Name, Op, Value},
    flow::{Entry, Flows, How, InstanceId, Kind, ObjectId, Point, Slot, SpawnId},
    jdk,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Thing {
    Object(ObjectId),
    /// An unknown object that comes from this field or method.
    From(MemberId),
    /// An unknown object of this class.
    OfClass(Name),
    /// An unknown object that this method is given.
    GivenTo(MethodId),
    Initialiser(ClassId),
    /// No lock, but the fact that a thread need not wait for this class's initialiser.
    Ready(ClassId),
    /// A task, which others can wait for as if it held a lock on itself.
    Task(SpawnId),
    Console,
}

pub type Things = SmallVec<[Thing; 2]>;

/// How often a step runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Often {
    Once,
    /// Once for each turn of this loop, or with 0 for each run of this instance.
    Each(InstanceId, u16),
    /// Once on each of many threads.
    PerThread(SpawnId),
}

pub struct Identities<'a> {
    flows: &'a Flows<'a>,
    /// Where each object is kept, the oldest place first. No object means a static or shared field.
    holders: FxHashMap<ObjectId, Vec<(Option<ObjectId>, Slot)>>,
}

impl<'a> Identities<'a> {
    pub fn new(flows: &'a Flows<'a>) -> Self {
        let escaped = flows
            .escaped
            .iter()
            .map(|&set| (set, (None, Slot::Contents)));
        let mut places = Vec::from_iter(
            flows
                .slots
                .iter()
                .map(|(&place, &set)| (set, place))
                .chain(escaped),
        );
        places.sort_by_key(|it| it.0);
        let mut holders = FxHashMap::<_, Vec<_>>::default();
        for (set, place) in places {
            for &object in flows
                .objects_in(set)
                .iter()
                .filter(|&&it| flows.objects[it].made.is_some())
            {
                holders.entry(object).or_default().push(place);
            }
        }
        Self { flows, holders }
    }

    /// What the first operand of a step is, given the objects that it may be.
    pub fn of(&self, at: Point, objects: &[ObjectId]) -> Things {
        let mut things = Things::new();
        for object in objects {
            let is_half = matches!(
                self.flows.outside_class(*object),
                jdk::READ_LOCK | jdk::WRITE_LOCK
            );
            let wholes = if is_half {
                self.flows.sources(*object)
            } else {
                std::slice::from_ref(object)
            };
            things.extend(
                wholes
                    .iter()
                    .filter(|it| it.is_known())
                    .map(|&it| Thing::Object(it)),
            );
        }
        things.sort_unstable();
        things.dedup();
        if things.is_empty() {
            smallvec![self.origin(at)]
        } else {
            things
        }
    }

    /// Where the first operand of a step comes from.
    pub fn origin(&self, at: Point) -> Thing {
        let (flows, body) = (self.flows, self.flows.body(at.instance));
        let method = flows.instances[at.instance].method;
        let first = |step| body.operands(step).first().copied().unwrap_or(Value::NONE);
        let (mut value, mut before) = (first(at.step), at.step);
        while let Some(step) = body.maker(value).filter(|&it| it < before) {
            match body.steps[step as usize].op {
                Op::Call(Dispatch::Virtual, it)
                    if jdk::is_jdk(flows.code.names.reference(it).class) => {}
                Op::Cast(_) | Op::GetElement => {}
                Op::Get(member) | Op::GetStatic(member) | Op::Call(_, member) => {
                    return Thing::From(member);
                }
                _ => break,
            }
            (value, before) = (first(step), step);
        }
        let is_this = value == Value(0)
            && !flows.code.methods[method]
                .access
                .has(pinproof_classfile::Access::STATIC);
        if is_this {
            Thing::OfClass(flows.code.class_of(method).name)
        } else {
            Thing::GivenTo(method)
        }
    }

    /// A condition stands for its lock.
    pub fn whole(&self, thing: Thing) -> Thing {
        match thing {
            Thing::Object(it) if self.flows.outside_class(it) == jdk::CONDITION => self
                .flows
                .sources(it)
                .iter()
                .find(|it| it.is_known())
                .map_or(thing, |&it| Thing::Object(it)),
            _ => thing,
        }
    }

    pub fn name(&self, thing: Thing) -> String {
        let code = self.flows.code;
        let member = |class, name| format!("{}.{}", code.binary_name(class), &code.names[name]);
        let method =
            |method: MethodId| member(code.class_of(method).host, code.methods[method].name);
        match thing {
            Thing::Object(id) => match (
                self.field(id),
                self.flows.objects[id].kind,
                self.flows.objects[id].made,
            ) {
                (_, Kind::Scanned(class), _) => code.binary_name(code.classes[class].host),
                (_, Kind::ClassLiteral(class), _) => format!("{}.class", code.binary_name(class)),
                (Some((class, name)), ..) => member(code.classes[class].name, name),
                (None, _, Some(made)) => format!(
                    "made in {}",
                    method(self.flows.instances[made.instance].method)
                ),
                (None, _, None) => self.name(Thing::Console),
            },
            Thing::From(from) => member(code.names[from].class, code.names[from].name),
            Thing::OfClass(class) => code.binary_name(class),
            Thing::GivenTo(it) => format!("used in {}", method(it)),
            Thing::Initialiser(class) | Thing::Ready(class) => {
                code.binary_name(code.classes[class].name)
            }
            Thing::Task(spawn) => format!(
                "started in {}",
                method(self.flows.instances[self.flows.spawns[spawn].at.instance].method)
            ),
            Thing::Console => "System.out".into(),
        }
    }

    /// The field that an object is best known by: one of the class that made it, if there is one.
    fn field(&self, object: ObjectId) -> Option<(ClassId, Name)> {
        let code = self.flows.code;
        let maker = code.methods
            [self.flows.instances[self.flows.objects[object].made?.instance].method]
            .class;
        let fields = self
            .holders
            .get(&object)?
            .iter()
            .filter_map(|it| match it.1 {
                Slot::Field(class, name) if !code.classes[class].is_lambda() => Some((class, name)),
                _ => None,
            });
        fields.min_by_key(|&(class, name)| (code.names[name].starts_with("val$"), class != maker))
    }

    pub fn how_often(&self, mut at: Point) -> Often {
        loop {
            let (instance, in_loop) = (
                &self.flows.instances[at.instance],
                self.flows.step(at).at.in_loop,
            );
            match instance.parent {
                _ if in_loop != 0 => return Often::Each(at.instance, in_loop),
                Some((_, How::Spawn(spawn))) if self.is_one_thread(spawn) => return Often::Once,
                Some((_, How::Spawn(spawn))) => return Often::PerThread(spawn),
                Some((caller, How::Call | How::Guess)) => at = caller,
                None if self.flows.code.is_named(instance.method, INITIALISER) => {
                    return Often::Once;
                }
                None if self.flows.entries.get(&at.instance) == Some(&Entry::Main) => {
                    return Often::Once;
                }
                _ => return Often::Each(at.instance, 0),
            }
        }
    }

    pub fn is_one_thread(&self, spawn: SpawnId) -> bool {
        let at = self.flows.spawns[spawn].at;
        let is_batch = self.flows.called_name(at).starts_with("invokeA");
        !is_batch && self.how_often(at) == Often::Once
    }

    /// Whether it is one object at run time, and does not stand for several.
    pub fn is_single(&self, thing: Thing) -> bool {
        match thing {
            Thing::Object(it) => match self.flows.objects[it] {
                object if matches!(object.kind, Kind::ClassLiteral(_)) => true,
                object => object
                    .made
                    .is_some_and(|at| self.how_often(at) == Often::Once),
            },
            Thing::Initialiser(_) | Thing::Console => true,
            _ => false,
        }
    }

    /// Whether each `owner` makes a `part` of its own as it is constructed.
    pub fn is_part_of(&self, part: Thing, owner: Thing) -> bool {
        let (Thing::Object(part), Thing::Object(owner)) = (part, owner) else {
            return false;
        };
        let flows = self.flows;
        let makers = |object: ObjectId| {
            iter::successors(flows.objects[object].made, |it| {
                Some(flows.instances[it.instance].parent?.0)
            })
        };
        let constructs = |at: &Point| {
            flows
                .code
                .is_named(flows.instances[at.instance].method, CONSTRUCTOR)
        };
        makers(part).filter(constructs).any(|at| {
            flows.objects_of(at.instance, Value(0)).contains(&owner)
                || makers(owner)
                    .next()
                    .is_some_and(|it| it.instance == at.instance)
        })
    }

    /// The collections that hold the objects whose field `thing` is, if nothing else holds them.
    pub fn collections_of_owner(&self, thing: Thing) -> Option<Vec<ObjectId>> {
        let Thing::Object(object) = thing else {
            return None;
        };
        let mut collections = Vec::new();
        for (owner, _) in self.holders.get(&object)? {
            for &(holder, slot) in self.holders.get(&(*owner)?)? {
                match slot {
                    Slot::Field(class, _) if self.flows.code.classes[class].is_lambda() => {}
                    _ => collections.push(holder.filter(|_| slot == Slot::Contents)?),
                }
            }
        }
        Some(collections)
    }

    /// Whether each thread of `spawn` has one of these to itself. `runs_on` tells if a step is theirs.
    pub fn is_private(
        &self,
        thing: Thing,
        spawn: SpawnId,
        runs_on: impl Fn(Point) -> bool,
    ) -> bool {
        let Thing::Object(object) = thing else {
            return false;
        };
        let (mut found, mut next) = (vec![object], 0);
        while let Some(&object) = found.get(next) {
            next += 1;
            let holders = self.holders.get(&object).map_or(&[][..], Vec::as_slice);
            if holders.iter().any(|it| {
                it.0.is_some_and(|it| self.flows.outside_class(it) == jdk::THREAD_LOCAL)
            }) {
                continue;
            }
            let handed_over =
                |at| self.how_often(at) == self.how_often(self.flows.spawns[spawn].at);
            if !self.flows.objects[object]
                .made
                .is_some_and(|at| runs_on(at) || handed_over(at))
            {
                return false;
            }
            for &(holder, _) in holders {
                let Some(holder) = holder else { return false };
                if !found.contains(&holder) {
                    found.push(holder);
                }
            }
        }
        true
    }
}
