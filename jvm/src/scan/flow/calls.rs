//! Finds the methods that a call reaches, and links them to it.

use std::iter;

use pinproof_classfile::{Access, calls::Family};

use super::{
    Edge, How, InstanceId, Kind, ObjectId, Point, SetId, Slot,
    solver::{Listener, Solver},
};
use crate::scan::{
    code::{ClassId, Dispatch, MemberId, MethodId, Target},
    jdk::{self, Act, Flow, Model},
};

// Past these, calls share one instance of a method.
const MAX_CLONES_OF_ONE: usize = 64;
const MAX_INSTANCES_FOR_CLONING: usize = 200_000;
const MAX_CLONING_DEPTH: usize = 40;

const NO_EDGE: u32 = u32::MAX;

/// A call that the JDK makes of a function, a task or a stream that it was given.
#[derive(Clone, Copy)]
pub struct Callback {
    pub at: Point,
    pub method: &'static str,
    /// What each parameter may get.
    pub input: Option<SetId>,
    pub output: SetId,
    pub how: How,
}

/// What a callee gets as `this`.
#[derive(Clone, Copy)]
pub enum Receiver {
    /// The call's first operand, like any other.
    Operand,
    Object(ObjectId),
    /// Any object of the callee's class.
    Any,
}

impl Solver<'_> {
    pub fn call(&mut self, at: Point, dispatch: Dispatch, member: MemberId) {
        let (code, named) = (self.code, self.code.names[member]);
        let call = code.names.reference(member);
        if let Some(wait_or_notify) = Family::Object.call(call.name, call.descriptor) {
            let model = Model {
                flow: Flow::Opaque,
                act: Some(Act::Sync(Family::Object, wait_or_notify)),
            };
            return self.apply_to_operand(at, dispatch, model);
        }
        let caller = code.class_of(self.flows.instances[at.instance].method);
        if let Some(model) =
            jdk::logging(call).filter(|_| !jdk::is_logging(&code.names[caller.name]))
        {
            return self.apply_to_operand(at, dispatch, model);
        }
        let class = code.class(named.class);
        let target = class.map_or(Target::Outside(named.class), |it| self.target(it, member));
        let is_fixed = |method: MethodId| {
            let (access, class) = (code.methods[method].access, code.methods[method].class);
            let is_final =
                access.has(Access::FINAL) || code.classes[class].access.has(Access::FINAL);
            access.has(Access::PRIVATE) || (is_final && !self.is_fine(class))
        };
        match (dispatch, target) {
            (Dispatch::Virtual, Target::Method(method)) if is_fixed(method) => {
                self.link(at, method, Receiver::Operand, How::Call)
            }
            (Dispatch::Virtual, _) => match self.operand(at, 0) {
                Some(receivers) => {
                    self.listen(receivers, Listener::Dispatch(at));
                    self.unchecked.push(receivers);
                }
                None => self.dispatch(at, ObjectId::UNKNOWN),
            },
            (_, Target::Method(method)) => {
                if dispatch == Dispatch::Static {
                    self.initialise(at, Some(code.methods[method].class));
                }
                self.link(at, method, Receiver::Operand, How::Call);
            }
            (_, Target::Outside(owner)) => {
                let model = self.model(owner, member);
                self.apply_to_operand(at, dispatch, model);
            }
        }
    }

    pub fn target(&mut self, class: ClassId, member: MemberId) -> Target {
        let resolve = || self.flows.hierarchy.resolve(class, self.code.names[member]);
        *self.targets.entry((class, member)).or_insert_with(resolve)
    }

    /// Follows a virtual call for one of its receivers.
    pub fn dispatch(&mut self, at: Point, object: ObjectId) {
        let Some(member) = self.flows.called(at) else {
            return;
        };
        let declared = self.code.names[member].class;
        if !self.may_be(object, declared) {
            return;
        }
        let target = match self.flows.objects[object].kind {
            Kind::Scanned(class) => self.target(class, member),
            Kind::Outside(class) => Target::Outside(class),
            Kind::ClassLiteral(_) => Target::Outside(declared),
            Kind::Unknown => {
                self.guess(at, member, object);
                match self.code.class(declared).map(|it| self.target(it, member)) {
                    Some(Target::Method(_)) => return,
                    outside => outside.unwrap_or(Target::Outside(declared)),
                }
            }
        };
        match target {
            Target::Method(method) => self.link(at, method, Receiver::Object(object), How::Call),
            Target::Outside(owner) => {
                let model = self.model(owner, member);
                let receivers = self.apply(at, model);
                self.add(receivers, object);
            }
        }
    }

    pub fn link(&mut self, at: Point, method: MethodId, receiver: Receiver, how: How) {
        let Some((callee, is_new)) = self.callee(at, method, receiver, how) else {
            return;
        };
        if is_new {
            let first = usize::from(!matches!(receiver, Receiver::Operand));
            for number in first..self.flows.operands(at).len() {
                if let Some(parameter) = self.parameter(callee, number) {
                    self.flow(self.operand(at, number), parameter);
                }
            }
            self.flow(self.returned(callee), self.result(at));
        }
    }

    pub fn when_called_back(&mut self, functions: impl Into<Option<SetId>>, callback: Callback) {
        self.callbacks.push(callback);
        self.listen(
            functions,
            Listener::Callback(self.callbacks.len() as u32 - 1),
        );
    }

    pub fn call_back(&mut self, number: u32, object: ObjectId) {
        let Callback {
            at,
            method,
            input,
            output,
            how,
        } = self.callbacks[number as usize];
        let methods = match self.flows.objects[object].kind {
            Kind::Scanned(class) => self.functions(class, method),
            _ => Vec::new(),
        };
        if !object.is_known() {
            self.add(output, object);
            if object == ObjectId::FOREIGN
                && how == How::Callback
                && !matches!(method, "read" | "write" | "flush" | "newThread" | "execute")
            {
                self.flows.foreign_calls.push(at);
            }
        } else if methods.is_empty() && self.forwarded.insert((number, object)) {
            // A wrapper, such as a `FutureTask` or a buffered stream.
            let sources = self.slot(Some(object), Slot::Sources);
            self.listen(sources, Listener::Callback(number));
        }
        if let How::Spawn(spawn) = how
            && self.is_future(object)
        {
            self.add(self.flows.spawns[spawn].handles, object);
        }
        for method in methods {
            let Some((callee, true)) = self.callee(at, method, Receiver::Object(object), how)
            else {
                continue;
            };
            for number in 1..self.flows.body(callee).parameters as usize {
                self.parameter(callee, number)
                    .into_iter()
                    .for_each(|it| self.flow(input, it));
            }
            self.flow(self.returned(callee), output);
        }
    }

    fn is_future(&self, object: ObjectId) -> bool {
        let class = match self.flows.objects[object].kind {
            Kind::Scanned(class) => self
                .flows
                .hierarchy
                .base(class)
                .map_or("", |it| &self.code.names[it]),
            _ => self.flows.outside_class(object),
        };
        class.starts_with("java/util/concurrent/") && class.ends_with("Task")
    }

    /// The methods that the JDK may call by this name on an object of `class`.
    fn functions(&self, class: ClassId, name: &str) -> Vec<MethodId> {
        let code = self.code;
        if code.classes[class].is_lambda() {
            return code.classes[class].methods().collect();
        }
        // A `FutureTask` is run, and calls its `Callable`.
        let names = iter::once(name)
            .chain((name == "run").then_some("call"))
            .filter_map(|it| code.names.find(it));
        let runs = |&it: &MethodId| {
            [Access::STATIC, Access::PRIVATE, Access::ABSTRACT]
                .iter()
                .all(|&flag| !code.methods[it].access.has(flag))
        };
        let supertypes = || {
            self.flows
                .hierarchy
                .supertypes(class)
                .iter()
                .filter_map(|&it| code.class(it))
        };
        let mut found = names.flat_map(|name| {
            supertypes().map(move |it| Vec::from_iter(code.overloads(it, name).filter(runs)))
        });
        found.find(|it| !it.is_empty()).unwrap_or_default()
    }

    /// The instance that `at` calls, which is given its receiver, and whether the edge is new.
    fn callee(
        &mut self,
        at: Point,
        method: MethodId,
        receiver: Receiver,
        how: How,
    ) -> Option<(InstanceId, bool)> {
        let (class, access) = (
            self.code.methods[method].class,
            self.code.methods[method].access,
        );
        if access.has(Access::ABSTRACT) {
            let is_users = matches!(receiver, Receiver::Object(_)) && self.flows.is_open;
            self.flows.foreign_calls.extend(is_users.then_some(at));
            return None;
        }
        let object = match receiver {
            Receiver::Object(object) if self.is_fine(class) => Some(object),
            _ => None,
        };
        let fits = |edge: &Edge| {
            let instance = &self.flows.instances[edge.to];
            instance.method == method && (instance.parent.is_none() || instance.receiver == object)
        };
        let known = self.edges_from(at).find(fits).map(|it| it.to);
        let callee = known.unwrap_or_else(|| {
            let callee = self.clone_or_share(at, method, object, how);
            self.add_edge(Edge {
                from: at,
                to: callee,
                how,
            });
            callee
        });
        match (receiver, self.parameter(callee, 0)) {
            (Receiver::Object(object), Some(this)) => self.add(this, object),
            (Receiver::Any, Some(this)) if self.has_any_this.insert(callee) => {
                self.flow(self.all_of(class), this)
            }
            _ => {}
        }
        Some((callee, known.is_none()))
    }

    fn clone_or_share(
        &mut self,
        at: Point,
        method: MethodId,
        receiver: Option<ObjectId>,
        how: How,
    ) -> InstanceId {
        if !self.is_fine(self.code.methods[method].class) {
            return self.shared(method);
        }
        let instances = &self.flows.instances;
        let callers = iter::successors(Some(at.instance), |&it| {
            Some(instances[it].parent?.0.instance)
        });
        let (depth, recursions) = callers.fold((0, 0), |(depth, same), it| {
            (
                depth + 1,
                same + usize::from(instances[it].method == method),
            )
        });
        let clones = self.clones.entry(method).or_default();
        if recursions > 1
            || depth > MAX_CLONING_DEPTH
            || *clones >= MAX_CLONES_OF_ONE
            || instances.len() > MAX_INSTANCES_FOR_CLONING
        {
            return self.shared(method);
        }
        *clones += 1;
        self.instance(method, Some((at, how)), receiver)
    }

    fn edges_from(&self, at: Point) -> impl Iterator<Item = Edge> {
        let exists = |&it: &u32| it != NO_EDGE;
        let last = self.last_edge.get(self.number(at)).copied().filter(exists);
        let numbers = iter::successors(last, move |&it| {
            Some(self.earlier_edge[it as usize]).filter(exists)
        });
        numbers.map(|it| self.flows.edges[it as usize])
    }

    fn add_edge(&mut self, edge: Edge) {
        let call = self.number(edge.from);
        if call >= self.last_edge.len() {
            self.last_edge.resize(call + 1, NO_EDGE);
        }
        self.earlier_edge.push(std::mem::replace(
            &mut self.last_edge[call],
            self.flows.edges.len() as u32,
        ));
        self.flows.edges.push(edge);
    }

    /// A step uses a class, which needs initialising unless the step is in it or in a subclass.
    pub fn initialise(&mut self, at: Point, class: Option<ClassId>) {
        let user = self.code.methods[self.flows.instances[at.instance].method].class;
        self.run_initialiser(
            at,
            class.filter(|&class| {
                self.flows
                    .hierarchy
                    .superclasses(user)
                    .all(|it| it != class)
            }),
        );
    }

    pub fn run_initialiser(&mut self, at: Point, class: Option<ClassId>) {
        if let Some(method) = class.and_then(|it| self.code.classes[it].initialiser) {
            let to = self.shared(method);
            self.add_edge(Edge {
                from: at,
                to,
                how: How::Initialise,
            });
        }
    }
}
