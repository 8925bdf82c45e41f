//! Applies the models of the JDK's methods to the calls of them.

use pinproof_classfile::descriptor;
use smallvec::SmallVec;

use super::{How, ObjectId, Point, SetId, Slot, Spawn, Use, calls::Callback, solver::Solver};
use crate::scan::{
    code::{CONSTRUCTOR, Dispatch, MemberId, Name, Op, is_followed},
    jdk::{self, Flow, Model},
};

const OBJECT: &str = "java/lang/Object";

/// One call of a method of the JDK.
struct Call<'a> {
    at: Point,
    name: &'a str,
    /// `None` if it is static.
    receivers: Option<SetId>,
    /// Those that are objects, each with its declared class.
    arguments: SmallVec<[(&'a str, SetId); 3]>,
    result: SetId,
    /// The declared class of the result, if that is followed.
    returns: Option<&'a str>,
}

impl Call<'_> {
    fn functions(&self) -> impl Iterator<Item = (&'static str, SetId)> {
        self.arguments
            .iter()
            .filter_map(|&(class, set)| Some((jdk::function(class)?, set)))
    }

    fn executor(&self) -> Option<SetId> {
        self.arguments
            .iter()
            .find(|it| it.0 == "java/util/concurrent/Executor")
            .map(|it| it.1)
    }
}

impl Solver<'_> {
    pub fn model(&mut self, owner: Name, member: MemberId) -> Model {
        let names = &self.code.names;
        *self
            .models
            .entry((owner, member))
            .or_insert_with(|| jdk::model(&names[owner], names.reference(member)))
    }

    pub fn apply_to_operand(&mut self, at: Point, dispatch: Dispatch, model: Model) {
        let receivers = self.apply(at, model);
        if dispatch != Dispatch::Static {
            self.flow(self.operand(at, 0), receivers);
        }
    }

    /// Applies a model to a call once, and gives the set of the receivers to which it applies.
    pub fn apply(&mut self, at: Point, model: Model) -> SetId {
        // Most calls, such as `toString`, need no sets.
        let is_idle = model.flow == Flow::Opaque && model.act.is_none();
        if is_idle
            && self
                .flows
                .operands(at)
                .iter()
                .skip(1)
                .all(|it| !it.is_object())
            && matches!(self.flows.step(at).op, Op::Call(Dispatch::Virtual, _))
        {
            self.add(self.result(at), ObjectId::UNKNOWN);
            return SetId::VOID;
        }
        let key = (at, self.distinct_models.insert_full(model).0 as u32);
        if let Some(&receivers) = self.modelled.get(&key) {
            return receivers;
        }
        let receivers = self.empty_set();
        self.modelled.insert(key, receivers);
        self.flows
            .uses
            .extend(model.act.map(|act| Use { at, act, receivers }));
        let Op::Call(dispatch, member) = self.flows.step(at).op else {
            return receivers;
        };
        let named = self.code.names.reference(member);
        let class_of = |field_type| descriptor::class(field_type).unwrap_or(field_type);
        let has_this = dispatch != Dispatch::Static;
        let parameters = descriptor::parameters(named.descriptor).zip(usize::from(has_this)..);
        let call = Call {
            at,
            name: named.name,
            receivers: has_this.then_some(receivers),
            arguments: parameters
                .filter_map(|(it, number)| Some((class_of(it), self.operand(at, number)?)))
                .collect(),
            result: self.result(at),
            returns: descriptor::result(named.descriptor)
                .ok()
                .filter(|it| is_followed(it))
                .map(class_of),
        };
        match model.flow {
            Flow::Opaque => {
                self.call_functions(&call, None, call.result);
                call.returns
                    .into_iter()
                    .for_each(|_| self.add(call.result, ObjectId::UNKNOWN));
            }
            Flow::Container => self.container(&call),
            Flow::Copies => {
                let elements = self.empty_set();
                self.load(self.operand(at, 0), Slot::Contents, elements);
                self.store(self.operand(at, 2), Slot::Contents, elements);
            }
            Flow::Itself => self.flow(call.receivers, call.result),
            Flow::Makes(class) => self.makes(&call, class),
            Flow::Wraps => self.wrap(&call, receivers),
            Flow::Starts => self.start(&call),
            Flow::Stage => self.stage(&call),
            Flow::Forwards(method) => {
                let (functions, input) = (self.empty_set(), self.empty_set());
                call.arguments.iter().for_each(|it| self.flow(it.1, input));
                match dispatch {
                    Dispatch::Virtual => self.flow(receivers, functions),
                    _ => self.load(receivers, Slot::Sources, functions),
                }
                self.when_called_back(
                    functions,
                    Callback {
                        at,
                        method,
                        input: Some(input),
                        output: call.result,
                        how: How::Callback,
                    },
                );
            }
            Flow::Connects => self.connect(&call),
            Flow::Publishes => self.publish(&call),
        }
        receivers
    }

    fn call_functions(&mut self, call: &Call<'_>, input: Option<SetId>, output: SetId) {
        for (method, functions) in call.functions() {
            self.when_called_back(
                functions,
                Callback {
                    at: call.at,
                    method,
                    input,
                    output,
                    how: How::Callback,
                },
            );
        }
    }

    /// A set that holds one new object of this class.
    fn made(&mut self, at: Point, class: &str) -> SetId {
        let class = self.code.stand_in(class);
        let (set, object) = (self.empty_set(), self.make(at, class));
        self.add(set, object);
        set
    }

    /// Keys are not told from values: the casts that follow sort them out. A view, such as an
    /// iterator, is the collection itself.
    fn container(&mut self, call: &Call<'_>) {
        let name = call.name;
        let starts = |prefixes: &[&str]| prefixes.iter().any(|it| name.starts_with(it));
        let has_functions = call.functions().next().is_some();
        let stores = starts(&[
            "add",
            "put",
            "offer",
            "push",
            "set",
            "lazySet",
            "replace",
            "compute",
            "merge",
            "transfer",
            "tryTransfer",
            "complete",
            "<init>",
        ]) || name.contains("And");
        if call.returns.is_none()
            && !has_functions
            && (call.arguments.is_empty() || !(stores || name == "drainTo"))
        {
            return;
        }
        if call.arguments.is_empty() && call.returns == Some(OBJECT) {
            return self.load(call.receivers, Slot::Contents, call.result);
        }
        let (given, held) = (self.empty_set(), self.empty_set());
        self.load(call.receivers, Slot::Contents, held);
        let is_lookup = call.receivers.is_some() && matches!(name, "get" | "remove");
        for &(class, set) in call
            .arguments
            .iter()
            .filter(|it| !is_lookup && jdk::function(it.0).is_none())
        {
            match jdk::is_container(class) && !class.ends_with("/TimeUnit") {
                true => self.load(set, Slot::Contents, given),
                false => self.flow(set, given),
            }
        }
        self.flow(given, held);
        let computed = self.empty_set();
        self.call_functions(call, Some(held), computed);
        if stores {
            let target = call.receivers.or(call.arguments.first().map(|it| it.1));
            self.flow(computed, given);
            self.store(target, Slot::Contents, given);
        } else if name == "drainTo" {
            self.store(call.arguments.first().map(|it| it.1), Slot::Contents, held);
        }
        let Some(returns) = call.returns else { return };
        if returns == OBJECT && name != "collect" {
            self.flow(held, call.result);
            self.flow(computed, call.result);
        } else if !jdk::is_container(returns) && returns != OBJECT {
            self.add(call.result, ObjectId::UNKNOWN);
        } else if jdk::is_future(returns) {
            self.flow(held, call.result);
        } else if call.receivers.is_some()
            && !has_functions
            && !matches!(name, "collect" | "entrySet")
        {
            self.flow(call.receivers, call.result);
        } else {
            let made = self.made(
                call.at,
                if returns == jdk::THREAD_LOCAL {
                    returns
                } else {
                    jdk::ARRAY
                },
            );
            self.flow(made, call.result);
            let contents = match name {
                "entrySet" => call.receivers.unwrap_or(held),
                _ if starts(&["flatMap"]) => {
                    let flat = self.empty_set();
                    self.load(computed, Slot::Contents, flat);
                    flat
                }
                _ if starts(&["map"]) => computed,
                _ => {
                    self.store(made, Slot::Contents, computed);
                    held
                }
            };
            self.store(made, Slot::Contents, contents);
        }
    }

    fn makes(&mut self, call: &Call<'_>, class: &str) {
        let made = self.made(call.at, class);
        self.flow(made, call.result);
        call.receivers
            .into_iter()
            .for_each(|it| self.store(made, Slot::Sources, it));
        if class == jdk::DONE_FUTURE || call.name.starts_with("synchronized") {
            self.container(&Call {
                name: CONSTRUCTOR,
                receivers: Some(made),
                returns: None,
                arguments: call.arguments.clone(),
                ..*call
            });
        } else {
            self.wrap(call, made);
        }
    }

    fn wrap(&mut self, call: &Call<'_>, wrappers: SetId) {
        for &(class, set) in call
            .arguments
            .iter()
            .filter(|it| !it.0.ends_with("/TimeUnit") && !it.0.ends_with("Queue"))
        {
            self.store(wrappers, Slot::Sources, set);
            if jdk::function(class) == Some("newThread") {
                let threads = self.empty_set();
                self.store(wrappers, Slot::Sources, threads);
                self.when_called_back(
                    set,
                    Callback {
                        at: call.at,
                        method: "newThread",
                        input: None,
                        output: threads,
                        how: How::Callback,
                    },
                );
            }
        }
    }

    fn spawn(&mut self, call: &Call<'_>, runners: Option<SetId>, handles: SetId) -> How {
        // An executor that is not the JDK's shows by its code what threads it uses.
        let execute = Callback {
            at: call.at,
            method: "execute",
            input: None,
            output: SetId::VOID,
            how: How::Callback,
        };
        call.executor()
            .into_iter()
            .for_each(|it| self.when_called_back(it, execute));
        How::Spawn(self.flows.spawns.push(Spawn {
            at: call.at,
            runners,
            handles,
        }))
    }

    fn start(&mut self, call: &Call<'_>) {
        let Call { at, name, .. } = *call;
        let (handles, output) = (self.empty_set(), self.empty_set());
        self.store(handles, Slot::Contents, output);
        let mut tasks = Vec::from_iter(call.functions());
        let is_own_task = tasks.is_empty() && matches!(name, "start" | "fork" | "invoke");
        let mut runners = call.executor().or(call.receivers);
        if name == CONSTRUCTOR || is_own_task {
            self.flow(call.receivers, handles);
            tasks.extend(
                call.receivers
                    .filter(|_| is_own_task)
                    .map(|it| (if name == "start" { "run" } else { "compute" }, it)),
            );
        } else {
            let is_thread = call.returns == Some(jdk::THREAD);
            let class = if name == "startVirtualThread" {
                jdk::VIRTUAL_THREAD
            } else if is_thread {
                jdk::THREAD
            } else {
                jdk::FUTURE
            };
            let made = self.made(at, class);
            self.flow(made, handles);
            match (is_thread, call.receivers) {
                (true, Some(builders)) => self.store(made, Slot::Sources, builders),
                (true, None) => runners = Some(made),
                // A completion service hands its futures out again.
                (false, receivers) => self.store(receivers, Slot::Contents, made),
            }
        }
        match name {
            "invokeAll" | "invokeAny" => {
                let each = self.empty_set();
                self.load(call.arguments.first().map(|it| it.1), Slot::Contents, each);
                tasks.push(("call", each));
                let list = self.made(at, jdk::ARRAY);
                self.store(list, Slot::Contents, handles);
                self.flow(if name == "invokeAll" { list } else { output }, call.result);
            }
            "invoke" => self.flow(output, call.result),
            _ => self.flow(handles, call.result),
        }
        let how = self.spawn(call, runners, handles);
        for (method, tasks) in tasks {
            self.when_called_back(
                tasks,
                Callback {
                    at,
                    method,
                    input: None,
                    output,
                    how,
                },
            );
        }
    }

    fn stage(&mut self, call: &Call<'_>) {
        let at = call.at;
        let made = self.made(at, jdk::FUTURE);
        self.flow(made, call.result);
        let (earlier, input, output) = (self.empty_set(), self.empty_set(), self.empty_set());
        self.flow(call.receivers, earlier);
        for &(class, set) in &call.arguments {
            match class {
                _ if class.starts_with('[') => self.load(set, Slot::Contents, earlier),
                _ if jdk::is_future(class) => self.flow(set, earlier),
                _ => {}
            }
        }
        self.load(earlier, Slot::Contents, input);
        // A timer completes a future with a timeout, whatever becomes of the others.
        if !call.name.ends_with("Timeout") {
            self.store(made, Slot::Sources, earlier);
        }
        if call.name.contains("Compose") {
            self.store(made, Slot::Sources, output);
            self.load(output, Slot::Contents, input);
        } else {
            self.store(made, Slot::Contents, output);
        }
        self.store(made, Slot::Contents, input);
        let how = if call.name.ends_with("Async") {
            self.spawn(call, call.executor(), made)
        } else {
            How::Callback
        };
        for (method, functions) in call.functions() {
            self.when_called_back(
                functions,
                Callback {
                    at,
                    method,
                    input: Some(input),
                    output,
                    how,
                },
            );
        }
    }

    fn publish(&mut self, call: &Call<'_>) {
        self.call_functions(call, None, call.result);
        let handlers = self.code.names.find(jdk::LOG_HANDLER);
        let handlers = handlers.map(|it| self.flows.hierarchy.concrete_subtypes(it).to_vec());
        for class in handlers.unwrap_or_default() {
            let publish = Callback {
                at: call.at,
                method: "publish",
                input: None,
                output: SetId::VOID,
                how: How::Callback,
            };
            if self.is_fine(class) {
                self.when_called_back(self.all_of(class), publish);
            }
        }
    }

    fn connect(&mut self, call: &Call<'_>) {
        let drivers = self.empty_set();
        let classes = self
            .code
            .names
            .find("java/sql/Driver")
            .map(|it| self.flows.hierarchy.concrete_subtypes(it).to_vec());
        for class in classes.unwrap_or_default() {
            let driver = self.admit(class);
            self.add(drivers, driver);
        }
        self.add(call.result, ObjectId::UNKNOWN);
        self.when_called_back(
            drivers,
            Callback {
                at: call.at,
                method: "connect",
                input: None,
                output: call.result,
                how: How::Callback,
            },
        );
    }
}
