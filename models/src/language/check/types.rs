//! Calls of the methods of types, and the blocks that they are given.
//!
//! Each call becomes a method of the program, and so does each block. Like a lambda, a block takes
//! the locals that it names as parameters.

use itertools::Itertools;

use super::Checked;
use super::methods::Use;
use super::statements::Lowering;
use crate::language::syntax::{Braces, Call, Function};
use crate::language::{Problem, habits, lexer, library, limits};
use crate::program::{self, Action, Expr, LibraryCall, Slot, Takes};

/// What a body has from the call that it was made for.
#[derive(Clone, Default)]
pub(super) struct Surroundings<'a> {
    /// In a type, the place of the outermost call. A trace shows every step there.
    pub call: Option<program::Span>,
    /// The index of the object whose method this is, if it is one of an array.
    owner: Option<Slot>,
    /// The name of the method's block, the method that runs it, and the values that it captured.
    block: Option<(&'a str, usize, Vec<Slot>)>,
    /// The `id` of the thread that wrote the block, where another may run it.
    id: Option<Slot>,
    /// So many of the first slots are captured, and cannot change.
    pub captured: usize,
    /// What the caller does with the result.
    pub used: Use,
    depth: usize,
}

/// A block as a method, and the arguments that it needs.
pub(super) struct Closure {
    pub function: usize,
    pub captured: Vec<Expr>,
}

impl<'a> Lowering<'_, 'a> {
    pub fn id(&self) -> Expr {
        self.surroundings.id.map_or(Expr::ID, Expr::local)
    }

    pub fn owner(&self) -> Option<Expr> {
        self.surroundings.owner.map(Expr::local)
    }

    /// Makes a method of `block`, which is named after `stem`.
    pub fn closure(&mut self, stem: String, (whole, block): &Braces) -> Checked<Closure> {
        let text = self.checker.source.all_text();
        let words = lexer::tokens(text, *whole)
            .into_iter()
            .map(|it| it.1.of(text));
        let words = words.unique().collect_vec();
        let id = (self.checker.sizes.passes_id && words.contains(&"id")).then(|| self.id());
        let (outer, mut captured) = (self.surroundings.clone(), Vec::new());
        let mut inner = Lowering::new(self.checker);
        let mut capture = |inner: &mut Lowering<'_, 'a>, name, value| {
            captured.push(value);
            inner.new_slot(name)
        };
        for name in words {
            if let Some(&slot) = self.visible.get(name) {
                let own = capture(&mut inner, name, Expr::local(slot));
                inner.visible.insert(name, own);
                inner
                    .tasks
                    .extend(self.tasks.get(&slot).map(|&it| (own, it)));
            }
        }
        inner.surroundings = Surroundings {
            id: id.map(|it| capture(&mut inner, "caller", it)),
            owner: (outer.owner).map(|it| capture(&mut inner, "owner", Expr::local(it))),
            block: outer.block.map(|(name, function, slots)| {
                let slots = slots
                    .into_iter()
                    .map(|it| capture(&mut inner, "v", Expr::local(it)));
                (name, function, slots.collect())
            }),
            captured: inner.locals.len(),
            used: Use::Ignored,
            ..outer
        };
        let body = inner.finish(block)?;
        let function = self.checker.add_function(stem, body);
        Ok(Closure { function, captured })
    }

    /// Whether `call`, which has no receiver, names the block or another method of this type.
    pub fn is_own_method(&self, call: &Call) -> bool {
        let name = self.text(call.name);
        let is_method = |instance: usize| {
            let mut methods = self.checker.instances[instance].definition.methods.iter();
            methods.any(|it| self.text(it.name) == name)
        };
        (self.surroundings.block.as_ref()).is_some_and(|it| it.0 == name)
            || self.checker.names.inside.is_some_and(is_method)
    }

    pub fn call_own_method(&mut self, call: &Call, used: Use) -> Checked<Option<Expr>> {
        match (self.surroundings.block.clone(), self.checker.names.inside) {
            (Some((name, function, slots)), _) if name == self.text(call.name) => {
                self.arguments(call, Takes::Values(0))?;
                let arguments = slots.into_iter().map(Expr::local).collect();
                Ok(self.call_function(function, arguments, used))
            }
            (_, instance) => {
                let instance = instance.expect("only a type has methods of its own");
                self.call_method(instance, self.owner(), call, used)
            }
        }
    }

    pub fn call_function(
        &mut self,
        function: usize,
        arguments: Vec<Expr>,
        used: Use,
    ) -> Option<Expr> {
        let has_result = self.checker.program.functions[function].has_result();
        let result = (used != Use::Ignored && has_result).then(|| self.temporary());
        self.emit(Action::Call {
            function,
            arguments,
            result,
        });
        result.map(Expr::local)
    }

    /// Emits `call` on that instance, or on its element at `index`.
    pub fn call_method(
        &mut self,
        instance: usize,
        index: Option<Expr>,
        call: &Call,
        used: Use,
    ) -> Checked<Option<Expr>> {
        let (name, method) = (self.text(call.name), self.find_method(instance, call)?);
        self.checker.count_expansion(call.name)?;
        if self.surroundings.depth == limits::NESTING {
            let problem = Problem::new(call.name, format!("this call of `{name}` is recursive"));
            return Err(problem.help("a method cannot call itself: use `while` or `for`"));
        }
        let stem = format!("{}.{name}", self.checker.instances[instance].name);
        let values = self.arguments(call, Takes::Values(method.parameters.len()))?;
        let closure = call
            .block
            .as_ref()
            .map(|it| self.closure(format!("{stem}.block"), it));
        let closure = closure.transpose()?;

        let first_inner = self.checker.program.functions.len();
        let outer = self.checker.names.inside.replace(instance);
        let mut inner = Lowering::new(self.checker);
        inner.surroundings.owner = index.as_ref().map(|_| inner.new_slot("owner"));
        inner.add_parameters(&method.parameters)?;
        let block = method.block.zip(closure.as_ref()).map(|(name, closure)| {
            let slots = Vec::from_iter(closure.captured.iter().map(|_| inner.temporary()));
            (inner.text(name), closure.function, slots)
        });
        inner.surroundings = Surroundings {
            call: Some(self.span),
            block,
            used,
            depth: self.surroundings.depth + 1,
            ..inner.surroundings
        };
        let body = inner.finish_method(method);
        let site = inner.returned_task;
        self.checker.names.inside = outer;
        let body = body.map_err(|problem| self.checker.at_use(problem, call.name))?;

        let function = self.checker.add_function(stem, body);
        let in_library = self.checker.instances[instance].in_library;
        if in_library.is_some() && library::ORDERING.contains(&name) {
            self.checker.program.library.ordering.push(function);
        }
        if let Some(object) = in_library
            && outer != Some(instance)
        {
            let task = site.map(|it| self.checker.sites[it].task.clone());
            let is_shared = |it: &usize| {
                task.iter()
                    .any(|task| [task.claim, task.finish].contains(it) || task.begin == Some(*it))
            };
            let library = &mut self.checker.program.library;
            (library.inner_functions).extend((first_inner..function).filter(|it| !is_shared(it)));
            library.calls.push(LibraryCall {
                function,
                object,
                method: name.to_owned(),
                block: closure.as_ref().map(|it| it.function),
                task,
            });
        }
        let captured = closure.into_iter().flat_map(|it| it.captured);
        let arguments = index.into_iter().chain(values).chain(captured).collect();
        let result = self.call_function(function, arguments, used);
        if let (Some(site), Some(_)) = (site, &result) {
            self.tasks.insert(self.locals.len() - 1, site);
        }
        Ok(result)
    }

    /// The method with the name of `call`: among several, the one with as many parameters.
    fn find_method(&self, instance: usize, call: &Call) -> Checked<&'a Function> {
        let (name, object) = (self.text(call.name), &self.checker.instances[instance]);
        let is_inside = self.checker.names.inside == Some(instance);
        let methods = (object.definition.methods.iter()).filter(|it| is_inside || !it.is_private);
        let named = methods.clone().filter(|it| self.text(it.name) == name);
        let nearest = named.min_by_key(|it| it.parameters.len().abs_diff(call.arguments.len()));
        let method = nearest.ok_or_else(|| {
            let names = methods.map(|it| self.text(it.name)).unique().collect_vec();
            Problem::new(
                call.name,
                format!("`{}` has no method `{name}`", object.name),
            )
            .or_help(habits::method(name))
            .suggest(name, names.iter().copied())
            .or_help(Some(format!("it has `{}`", names.join("`, `"))))
        })?;
        match (method.block, &call.block) {
            (None, Some((span, _))) => Err(Problem::new(*span, format!("`{name}` takes no block"))),
            (Some(_), None) => Err(Problem::new(call.name, format!("`{name}` needs a block"))
                .help("write what it runs in braces after the call")),
            _ => Ok(method),
        }
    }
}
