//! Resolves a call: of a built-in method, or of one that the scenario declares.

use itertools::Itertools;

use super::Checked;
use super::names::Symbol;
use super::statements::Lowering;
use crate::language::syntax::{Call, ExprKind, Place};
use crate::language::{Problem, habits};
use crate::program::{Action, BinaryOp, Expr, Kind, Method, Ref, Takes, out_of_range};

/// The methods of `AtomicInteger` that are forms of `addAndGet`: what each adds unless it is told,
/// and whether it gives the value from before.
const ADDITIONS: [(&str, Option<i32>, bool); 5] = [
    ("incrementAndGet", Some(1), false),
    ("decrementAndGet", Some(-1), false),
    ("getAndIncrement", Some(1), true),
    ("getAndDecrement", Some(-1), true),
    ("getAndAdd", None, true),
];

/// What becomes of the result of a call.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Use {
    #[default]
    Ignored,
    Value,
    /// It is a task, and the caller waits for it at once, with no timeout.
    Awaited,
}

fn find(receiver: Option<Kind>, name: &str) -> Option<Method> {
    Method::of(receiver).find(|it| it.signature().name == name)
}

impl Lowering<'_, '_> {
    /// Emits `call`, and gives its result if it has one that is used.
    pub fn call(&mut self, call: &Call, used: Use) -> Checked<Option<Expr>> {
        let Some(then) = &call.then else {
            return self.single_call(call, used);
        };
        let first_use = if then.arguments.is_empty() {
            Use::Awaited
        } else {
            Use::Value
        };
        let result = self.single_call(call, first_use)?;
        let task = result.and_then(|it| Some((self.task_in(&it)?, it)));
        let (site, index) = task.ok_or_else(|| {
            Problem::new(
                then.name,
                format!("`{}` starts no task", self.text(call.name)),
            )
        })?;
        self.await_task(site, index, then, used)
    }

    fn single_call(&mut self, call: &Call, used: Use) -> Checked<Option<Expr>> {
        let (name, is_used) = (self.text(call.name), used != Use::Ignored);
        let Some(receiver) = &call.receiver else {
            return match &call.block {
                Some(block) => self.start(call, block, used).map(Some),
                None => self.plain_call(call, used),
            };
        };
        let local = self.local(receiver.name).map(Expr::local);
        if local.is_none()
            && let Ok(Symbol::Instance(Some(extent))) = self.checker.names.symbol(receiver.name)
        {
            let index = self.index(receiver, extent, "objects")?;
            return self.call_method(extent.declaration, index, call, used);
        }
        if let Some((span, _)) = call.block {
            self.any_object(receiver)?;
            return Err(Problem::new(span, format!("`{name}` takes no block")));
        }
        if let Some(local) = local.filter(|_| receiver.index.is_none())
            && let Some(site) = self.task_in(&local)
        {
            return self.await_task(site, local, call, used);
        }
        if let ("set", [value]) = (name, &call.arguments[..]) {
            return self.assign(receiver, None, value).map(|()| None);
        }
        let (kind, object) = self.any_object(receiver)?;
        if let Some(method) = find(Some(kind), name) {
            let arguments = self.arguments(call, method.signature().takes)?;
            return Ok(self.invoke(method, Some(object), arguments, is_used));
        }
        if (kind, name) == (Kind::Future, "join") {
            self.arguments(call, Takes::Values(0))?;
            return Ok(self.invoke(Method::Get, Some(object), Vec::new(), false));
        }
        if (kind, name) == (Kind::Int, "get") {
            self.arguments(call, Takes::Values(0))?;
            return Ok(Some(Expr::int(object)));
        }
        if let Some(&(_, amount, gives_old)) = ADDITIONS
            .iter()
            .find(|it| (Kind::Int, it.0) == (kind, name))
        {
            let mut arguments = self.arguments(call, Takes::Values(amount.is_none().into()))?;
            arguments.extend(amount.map(Expr::Number));
            let added = arguments[0].clone();
            let sum = self.invoke(Method::AddAndGet, Some(object), arguments, is_used);
            return Ok(sum.map(|it| {
                if gives_old {
                    it.with(BinaryOp::Subtract, added)
                } else {
                    it
                }
            }));
        }
        let methods = Method::of(Some(kind))
            .map(|it| it.signature().name)
            .collect_vec();
        let message = format!(
            "`{}` is {kind}, which has no method `{name}`",
            self.text(receiver.name)
        );
        Err(Problem::new(call.name, message)
            .or_help(habits::method(name))
            .suggest(name, methods.iter().copied())
            .or_help(Some(format!("{kind} has `{}`", methods.join("`, `")))))
    }

    fn plain_call(&mut self, call: &Call, used: Use) -> Checked<Option<Expr>> {
        if self.is_own_method(call) {
            return self.call_own_method(call, used);
        }
        let is_used = used != Use::Ignored;
        let (names, name) = (&self.checker.names, self.text(call.name));
        let declared = names.find_function(call.name);
        // With one argument it is `init(C)`, unless a method of that name takes one.
        if let ("init", [class]) = (name, &call.arguments[..])
            && declared.is_none_or(|it| it.parameters != 1)
        {
            let ExprKind::Place(Place { name, index: None }) = class.kind else {
                return Err(Problem::new(class.span, "expected the name of a class"));
            };
            self.emit(Action::Init(names.class(name)?));
            return Ok(None);
        }
        let built_in = find(None, name).map(|it| (it, None));
        let on_this = || Some((find(Some(Kind::Monitor), name)?, Some(self.this()?)));
        if let Some((method, receiver)) = built_in.or_else(on_this).filter(|_| declared.is_none()) {
            let arguments = self.arguments(call, method.signature().takes)?;
            return Ok(self.invoke(method, receiver, arguments, is_used));
        }
        let function = names.function(call.name)?;
        let arguments = self.arguments(call, Takes::Values(function.parameters))?;
        let result = (is_used && function.has_result).then(|| self.temporary());
        self.emit(Action::Call {
            function: function.position,
            arguments,
            result,
        });
        Ok(result.map(Expr::local))
    }

    pub fn invoke(
        &mut self,
        method: Method,
        receiver: Option<Ref>,
        arguments: Vec<Expr>,
        is_used: bool,
    ) -> Option<Expr> {
        let result = (is_used && method.has_result(arguments.len())).then(|| self.temporary());
        self.emit(Action::Invoke {
            method,
            receiver,
            arguments,
            result,
        });
        result.map(Expr::local)
    }

    pub fn arguments(&mut self, call: &Call, takes: Takes) -> Checked<Vec<Expr>> {
        let (name, given) = (self.text(call.name), &call.arguments);
        let (least, most, wanted) = match takes {
            Takes::Time(_) => (0, 1, "at most one argument".into()),
            Takes::Values(0) => (0, 0, "no argument".into()),
            Takes::Values(1) => (1, 1, "one argument".into()),
            Takes::Values(count) => (count, count, format!("{count} arguments")),
        };
        if !(least..=most).contains(&given.len()) {
            let span = given.get(most).map_or(call.name, |extra| extra.span);
            let time = matches!(takes, Takes::Time(_)).then_some("it is a time in milliseconds");
            let help = time.or(call.receiver.as_ref().and(habits::arguments(name)));
            return Err(Problem::new(span, format!("`{name}` takes {wanted}")).or_help(help));
        }
        let values = given.iter().map(|it| self.private_value(it));
        let values = values.collect::<Checked<Vec<_>>>()?;
        // A time that depends on the thread is checked later, for the threads that reach it.
        if let (Takes::Time(least), [time]) = (takes, &values[..])
            && time.variables().next().is_none()
            && let Some(millis) = time.fixed(0)
            && let Some(message) = out_of_range(
                millis.into(),
                "a time in milliseconds",
                least as i32..=i32::MAX,
            )
        {
            return Err(Problem::new(given[0].span, message));
        }
        Ok(values)
    }
}
