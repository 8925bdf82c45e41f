//! The methods that are called from outside: by the JVM, a framework, or a library's users.

use pinproof_classfile::{Access, descriptor};

use super::{ObjectId, solver::Solver};
use crate::scan::{
    archive::Role,
    code::{CONSTRUCTOR, ClassId, Dispatch, INITIALISER, Managed, MethodId, Op, is_followed},
    jdk,
};

/// Why a method runs though nothing that was read calls it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Entry {
    Main,
    /// It runs once, as the application starts or stops.
    Lifecycle,
    /// Any thread may call it.
    Serving,
}

impl Solver<'_> {
    pub fn enter_application(&mut self) {
        let code = self.code;
        let own = || {
            code.classes
                .iter_enumerated()
                .filter(|it| it.1.role == Role::Application && !it.1.is_lambda())
        };
        let has_main = own()
            .flat_map(|it| it.1.methods())
            .any(|it| self.is_main(it));
        let is_open = !self.has_libraries || !has_main;
        self.flows.is_open = is_open;
        for (id, class) in own() {
            let is_public = class.access.has(Access::PUBLIC);
            let is_program = class.methods().any(|it| self.is_main(it));
            let mut is_used =
                class.managed != Managed::No || (is_public && self.extends_framework(id));
            for method in class
                .methods()
                .filter(|&it| !code.is_named(it, INITIALISER))
            {
                let entry = match code.methods[method].managed {
                    _ if self.is_main(method) => Entry::Main,
                    Managed::Lifecycle => Entry::Lifecycle,
                    Managed::Serving if !code.is_named(method, CONSTRUCTOR) => Entry::Serving,
                    // javac adds a public constructor that nobody means to be called.
                    _ if is_program && code.is_named(method, CONSTRUCTOR) => continue,
                    _ if is_open && is_public && self.is_visible(method) => Entry::Serving,
                    _ => continue,
                };
                is_used |= !code.methods[method].access.has(Access::STATIC);
                self.enter(method, entry);
            }
            // If only its users extend it, its own object stands for theirs.
            let is_base = !class.access.has(Access::INTERFACE)
                && self
                    .flows
                    .hierarchy
                    .concrete_subtypes(class.name)
                    .is_empty();
            if is_used && (class.is_concrete() || is_base) {
                self.admit(id);
            }
        }
    }

    fn is_main(&self, method: MethodId) -> bool {
        let method = &self.code.methods[method];
        &self.code.names[method.name] == "main"
            && !method.access.has(Access::PRIVATE)
            && matches!(
                &self.code.names[method.descriptor],
                "([Ljava/lang/String;)V" | "()V"
            )
    }

    fn is_visible(&self, method: MethodId) -> bool {
        let access = self.code.methods[method].access;
        (access.has(Access::PUBLIC) || access.has(Access::PROTECTED))
            && !access.has(Access::ABSTRACT)
    }

    /// Whether a class has a supertype that is neither the application's nor one of the JDK's basics.
    fn extends_framework(&self, class: ClassId) -> bool {
        self.flows
            .hierarchy
            .supertypes(class)
            .iter()
            .any(|&name| match self.code.class(name) {
                Some(it) => self.code.classes[it].role == Role::Library,
                None => !jdk::is_general(&self.code.names[name]),
            })
    }

    /// The visible instance methods that a class of the application declares or inherits from one.
    fn instance_methods(&self, class: ClassId) -> Vec<MethodId> {
        let code = self.code;
        let classes = self
            .flows
            .hierarchy
            .superclasses(class)
            .filter(|&it| code.classes[it].role == Role::Application);
        let is_instance = |&it: &MethodId| {
            !code.methods[it].access.has(Access::STATIC) && !code.is_named(it, CONSTRUCTOR)
        };
        classes
            .flat_map(|it| code.classes[it].methods())
            .filter(|&it| self.is_visible(it))
            .filter(is_instance)
            .collect()
    }

    /// Whether `method` implements one of a supertype of `class` that `counts`.
    fn overrides(
        &self,
        class: ClassId,
        method: MethodId,
        counts: impl Fn(ClassId) -> bool,
    ) -> bool {
        let method = &self.code.methods[method];
        let mut supertypes = self
            .flows
            .hierarchy
            .supertypes(class)
            .iter()
            .filter_map(|&it| self.code.class(it));
        supertypes.any(|it| {
            it != method.class
                && counts(it)
                && self
                    .code
                    .declared(it, method.name, method.descriptor)
                    .is_some()
        })
    }

    /// Enters what frameworks and the JVM call on the classes that have come to life since `next`.
    pub fn enter_overrides(&mut self, next: &mut usize) -> bool {
        let (code, before) = (self.code, self.entered.len());
        while let Some(&class) = self.live_in_order.get(*next) {
            *next += 1;
            let hierarchy = &self.flows.hierarchy;
            let mut methods = Vec::new();
            if hierarchy.is_loader(class) {
                let all = hierarchy
                    .superclasses(class)
                    .flat_map(|it| code.classes[it].methods());
                methods.extend(all.filter(|&it| code.loads_classes(it)));
            }
            if code.classes[class].role == Role::Application && self.extends_framework(class) {
                let unread =
                    |&it: &_| code.class(it).is_none() && !jdk::is_general(&code.names[it]);
                let has_unread = hierarchy.supertypes(class).iter().any(unread);
                let is_called = |&it: &_| {
                    has_unread
                        || self.overrides(class, it, |it| code.classes[it].role == Role::Library)
                };
                methods.extend(self.instance_methods(class).into_iter().filter(is_called));
            }
            methods
                .into_iter()
                .for_each(|it| self.enter(it, Entry::Serving));
        }
        self.entered.len() > before
    }

    /// A library makes by reflection, or for its users, the classes that it was not seen to make.
    pub fn admit_the_rest(&mut self) -> bool {
        let is_program = self.is_small && self.flows.entries.values().any(|&it| it == Entry::Main);
        let unmade = self
            .code
            .classes
            .iter_enumerated()
            .filter(|(id, it)| !self.live[*id] && it.is_concrete() && !it.is_lambda());
        let unmade = Vec::from_iter(
            unmade
                .map(|it| it.0)
                .filter(|_| !self.has_libraries && !is_program),
        );
        unmade.iter().for_each(|&it| _ = self.admit(it));
        !unmade.is_empty()
    }

    /// Enters methods that nothing was seen to call, though their object exists and outsiders
    /// can call them through one of its supertypes.
    pub fn enter_unreached(&mut self, next: &mut usize) -> bool {
        let (code, before) = (self.code, self.entered.len());
        while let Some(&class) = self.live_in_order.get(*next) {
            *next += 1;
            let is_open =
                self.flows.hierarchy.is_open(class) || code.classes[class].managed != Managed::No;
            for method in self.instance_methods(class) {
                let is_public = |it: ClassId| {
                    !self.has_libraries && code.classes[it].access.has(Access::PUBLIC)
                };
                let is_offered = self.overrides(class, method, is_public);
                // In a library, that its own code calls a method does not mean that users cannot.
                if (is_offered && !code.classes[class].is_lambda())
                    || ((is_open || is_offered) && !self.is_reached(method))
                {
                    self.enter(method, Entry::Serving);
                }
            }
        }
        self.entered.len() > before
    }

    /// Whether a method is only a getter, or a compiler's bridge to another that is an entry point.
    fn adds_nothing(&self, id: MethodId) -> bool {
        let (code, method) = (self.code, &self.code.methods[id]);
        let mut work = method
            .body
            .steps
            .iter()
            .filter(|it| !matches!(it.op, Op::Get(_) | Op::Cast(_) | Op::Return));
        let is_open = self.flows.is_open && code.class_of(id).access.has(Access::PUBLIC);
        match (work.next().map(|it| it.op), work.next()) {
            (None, _) => !method.access.has(Access::STATIC) && !code.is_named(id, CONSTRUCTOR),
            (Some(Op::Call(Dispatch::Virtual, _)), None) => {
                is_open && method.access.has(Access::BRIDGE)
            }
            // Scala's call of a trait's method.
            (Some(Op::Call(Dispatch::Static, callee)), None) => {
                let callee = code.names[callee];
                is_open
                    && code.names[callee.name].strip_suffix('$') == Some(&code.names[method.name])
            }
            _ => false,
        }
    }

    fn enter(&mut self, id: MethodId, entry: Entry) {
        if self.adds_nothing(id) || !self.entered.insert(id) {
            return;
        }
        let method = &self.code.methods[id];
        let instance = self.shared(id);
        self.flows.entries.insert(instance, entry);
        let has_this = !method.access.has(Access::STATIC);
        if let Some(this) = self.parameter(instance, 0).filter(|_| has_this) {
            self.flow(self.all_of(method.class), this);
        }
        let passed = if self.has_libraries || entry != Entry::Serving {
            ObjectId::UNKNOWN
        } else {
            ObjectId::FOREIGN
        };
        for (parameter, number) in
            descriptor::parameters(&self.code.names[method.descriptor]).zip(usize::from(has_this)..)
        {
            if let Some(set) = self
                .parameter(instance, number)
                .filter(|_| is_followed(parameter))
            {
                self.add(set, passed);
            }
        }
        let class = &self.code.classes[method.class];
        if let Some(initialiser) = class.initialiser.map(|it| self.shared(it)) {
            // A class is ready before its `main` runs, and before a framework has an object of it.
            let is_ready = class.methods().any(|it| self.is_main(it))
                || (has_this && self.has_libraries && class.access.has(Access::PUBLIC));
            if is_ready || !has_this || self.code.is_named(id, CONSTRUCTOR) {
                let known = self
                    .flows
                    .entries
                    .entry(initialiser)
                    .or_insert(Entry::Lifecycle);
                *known = if is_ready { *known } else { entry.max(*known) };
            }
        }
    }
}
