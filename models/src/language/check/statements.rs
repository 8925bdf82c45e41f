//! Turns the statements of one body into those of a program.

use std::collections::{HashMap, HashSet};
use std::mem;

use pinproof_core::Edition;

use super::methods::Use;
use super::types::Surroundings;
use super::{Checked, Checker};
use crate::language::Problem;
use crate::language::source::Span;
use crate::language::syntax::{self, Place, StatementKind};
use crate::program::{
    self, Action, BinaryOp, Block, Body, Expr, Kind, Method, Slot, Statement, UnaryOp,
};

/// One body in the making.
pub(super) struct Lowering<'c, 'a> {
    pub checker: &'c mut Checker<'a>,
    /// The name of each slot. No two are the same, and none hides a declaration.
    pub locals: Vec<String>,
    taken: HashSet<String>,
    /// The last suffix that each name was given.
    suffixes: HashMap<&'a str, usize>,
    /// The locals in scope, and the order in which they were declared.
    pub visible: HashMap<&'a str, Slot>,
    declared: Vec<&'a str>,
    /// The statements of the innermost block so far.
    pub statements: Vec<Statement>,
    /// The written statement that new ones come from.
    pub span: program::Span,
    in_loop: bool,
    pub surroundings: Surroundings<'a>,
    /// The locals that hold a task, each with the position of the site that starts it.
    pub tasks: HashMap<Slot, usize>,
    /// The site of the task that the body returns.
    pub returned_task: Option<usize>,
}

impl<'c, 'a> Lowering<'c, 'a> {
    pub fn new(checker: &'c mut Checker<'a>) -> Self {
        Self {
            checker,
            locals: Vec::new(),
            taken: HashSet::new(),
            suffixes: HashMap::new(),
            visible: HashMap::new(),
            declared: Vec::new(),
            statements: Vec::new(),
            span: program::Span::default(),
            in_loop: false,
            surroundings: Surroundings::default(),
            tasks: HashMap::new(),
            returned_task: None,
        }
    }

    pub fn add_parameters(&mut self, names: &[Span]) -> Checked<()> {
        names.iter().try_for_each(|&name| {
            let slot = self.new_slot(self.text(name));
            self.bring_into_scope(name, slot)
        })
    }

    /// The body that runs `block`. The slots made so far are its parameters.
    pub fn finish(&mut self, block: &syntax::Block) -> Checked<Body> {
        Ok(Body {
            parameters: self.locals.len(),
            block: self.block(block)?,
            locals: mem::take(&mut self.locals),
        })
    }

    /// The same for the body of `method`, inside its monitor if it is `synchronized`.
    pub fn finish_method(&mut self, method: &syntax::Function) -> Checked<Body> {
        let mut body = self.finish(&method.body)?;
        if let Some(keyword) = method.synchronized {
            let message = "this locks `this`, which the scenario declares as no single monitor";
            let this = self.this().ok_or_else(|| Problem::new(keyword, message))?;
            let (span, end) = (self.locate(keyword), body.block.end);
            let action = Action::Synchronized(this, body.block);
            let statements = vec![Statement { span, action }];
            body.block = Block { statements, end };
        }
        Ok(body)
    }

    /// The monitor of the object whose method this is, or else the scenario's own.
    pub fn this(&self) -> Option<program::Ref> {
        let extent = self.checker.names.this()?;
        Some(program::Ref {
            declaration: extent.declaration,
            index: self.owner().filter(|_| extent.is_per_owner).map(Box::new),
        })
    }

    /// Where a trace puts what is written at `span`.
    fn locate(&self, span: Span) -> program::Span {
        (self.surroundings.call).unwrap_or_else(|| self.checker.source.locate(span))
    }

    pub fn text(&self, span: Span) -> &'a str {
        self.checker.text(span)
    }

    pub fn emit(&mut self, action: Action) {
        let span = self.span;
        self.statements.push(Statement { span, action });
    }

    pub fn local(&self, name: Span) -> Option<Slot> {
        self.visible.get(self.text(name)).copied()
    }

    /// A slot for a value that the scenario does not name.
    pub fn temporary(&mut self) -> Slot {
        self.new_slot("v")
    }

    pub fn new_slot(&mut self, stem: &'a str) -> Slot {
        let mut name = stem.to_owned();
        while self.checker.names.has_variable(&name) || !self.taken.insert(name.clone()) {
            let suffix = self.suffixes.entry(stem).or_insert(1);
            *suffix += 1;
            name = format!("{stem}{suffix}");
        }
        self.locals.push(name);
        self.locals.len() - 1
    }

    fn bring_into_scope(&mut self, span: Span, slot: Slot) -> Checked<()> {
        let name = self.text(span);
        if name == "id" || self.visible.insert(name, slot).is_some() {
            let problem = Problem::new(span, format!("`{name}` already has a meaning here"));
            return Err(problem.help("choose another name"));
        }
        self.declared.push(name);
        Ok(())
    }

    /// The statements that `fill` emits, as a block that ends where the current statement is.
    pub fn nested<T>(&mut self, fill: impl FnOnce(&mut Self) -> Checked<T>) -> Checked<(Block, T)> {
        let (outer, span) = (mem::take(&mut self.statements), self.span);
        let filled = self.scoped(fill)?;
        self.span = span;
        let statements = mem::replace(&mut self.statements, outer);
        Ok((
            Block {
                statements,
                end: span,
            },
            filled,
        ))
    }

    /// The locals that `fill` declares go out of scope after it.
    fn scoped<T>(&mut self, fill: impl FnOnce(&mut Self) -> Checked<T>) -> Checked<T> {
        let outer = self.declared.len();
        let filled = fill(self)?;
        for name in self.declared.drain(outer..) {
            self.visible.remove(name);
        }
        Ok(filled)
    }

    fn block(&mut self, block: &syntax::Block) -> Checked<Block> {
        let (lowered, ()) = self.nested(|this| this.each(block))?;
        let end = self.locate(block.close);
        Ok(Block { end, ..lowered })
    }

    fn each(&mut self, block: &syntax::Block) -> Checked<()> {
        self.scoped(|this| {
            block
                .statements
                .iter()
                .try_for_each(|it| this.statement(it))
        })
    }

    fn statement(&mut self, statement: &syntax::Statement) -> Checked<()> {
        self.span = self.locate(statement.head);
        let action = match &statement.kind {
            StatementKind::Call(call) => return self.call(call, Use::Ignored).map(drop),
            StatementKind::Local(name, value) => return self.declare(*name, value.as_ref()),
            StatementKind::Assign(place, op, value) => return self.assign(place, *op, value),
            StatementKind::While(test, body) => return self.repeat_while(Some(test), None, body),
            StatementKind::For {
                start,
                test,
                update,
                body,
            } => {
                return self.scoped(|this| {
                    let span = this.span;
                    start.iter().try_for_each(|it| this.statement(it))?;
                    this.span = span;
                    this.repeat_while(test.as_ref(), update.as_deref(), body)
                });
            }
            StatementKind::Repeat(count, body) => self.repeat(count, body)?,
            StatementKind::Synchronized(monitor, body) => Action::Synchronized(
                self.object_of_kind(monitor, Kind::Monitor)?,
                self.block(body)?,
            ),
            StatementKind::Native(frame, body) => Action::Native(*frame, self.block(body)?),
            StatementKind::If(test, then, otherwise) => Action::If(
                self.value(test)?,
                self.block(then)?,
                otherwise.as_ref().map(|it| self.block(it)).transpose()?,
            ),
            StatementKind::Try(body, finally) => {
                Action::Try(self.block(body)?, self.block(finally)?)
            }
            StatementKind::Break | StatementKind::Continue if !self.in_loop => {
                let message = format!("`{}` is not inside a loop", self.text(statement.head));
                let problem = Problem::new(statement.head, message);
                return Err(problem.help("to leave a method or a thread, write `return`"));
            }
            StatementKind::Break => Action::Break,
            StatementKind::Continue => Action::Continue,
            StatementKind::Return(None) => Action::Return(None),
            StatementKind::Return(Some(value)) => Action::Return(Some(self.returned(value)?)),
            StatementKind::Assert(test) => Action::Assert(self.value(test)?),
        };
        self.emit(action);
        Ok(())
    }

    fn declare(&mut self, name: Span, value: Option<&syntax::Expr>) -> Checked<()> {
        let value = value.map_or(Ok(Expr::Number(0)), |it| self.value(it))?;
        let task = self.task_in(&value);
        let call = self.take_call_giving(&value);
        let slot = self.new_slot(self.text(name));
        self.tasks.extend(task.map(|site| (slot, site)));
        self.set(slot, value, call);
        self.bring_into_scope(name, slot)
    }

    pub fn assign(
        &mut self,
        place: &Place,
        op: Option<BinaryOp>,
        value: &syntax::Expr,
    ) -> Checked<()> {
        let new_value = |this: &mut Self, old| match op {
            Some(op) => this.binary(op, old, value),
            None => this.value(value),
        };
        if let (Some(slot), None) = (self.local(place.name), &place.index) {
            let name = self.text(place.name);
            if slot < self.surroundings.captured {
                let message =
                    format!("`{name}` is a local from outside this block, which cannot change it");
                return Err(Problem::new(place.name, message).help("share an `int` instead"));
            }
            let value = new_value(self, Expr::local(slot))?;
            if self.tasks.contains_key(&slot) || self.task_in(&value).is_some() {
                let message =
                    format!("a task needs a local of its own, and `{name}` is set already");
                return Err(Problem::new(place.name, message));
            }
            let call = self.take_call_giving(&value);
            self.set(slot, value, call);
            return Ok(());
        }
        let int = self.object_of_kind(place, Kind::Int)?;
        let action = match op {
            Some(op) if self.checker.program.edition == Edition::First => Action::Invoke {
                method: Method::AddAndGet,
                receiver: Some(int),
                arguments: vec![match (op, self.value(value)?) {
                    (BinaryOp::Subtract, it) => Expr::Unary(UnaryOp::Negate, it.into()),
                    (_, it) => it,
                }],
                result: None,
            },
            _ => Action::Assign {
                value: new_value(self, Expr::int(int.clone()))?,
                int,
                compound: op.is_some(),
            },
        };
        self.emit(action);
        Ok(())
    }

    /// Takes back the last statement and its temporary, if that is a call that gives `value`.
    fn take_call_giving(&mut self, value: &Expr) -> Option<Action> {
        let slot = self.locals.len().checked_sub(1)?;
        let is_named = self
            .declared
            .last()
            .is_some_and(|it| self.visible[it] == slot);
        let call = self.statements.pop_if(|last| {
            matches!(last.action, Action::Invoke { .. } | Action::Call { .. })
                && last.action.sets() == Some(slot)
                && *value == Expr::local(slot)
                && !is_named
        })?;
        self.locals.pop();
        self.tasks.remove(&slot);
        Some(call.action)
    }

    fn set(&mut self, slot: Slot, value: Expr, mut call: Option<Action>) {
        if let Some(Action::Invoke { result, .. } | Action::Call { result, .. }) = &mut call {
            *result = Some(slot);
        }
        self.emit(call.unwrap_or(Action::Let(slot, value)));
    }

    fn loop_body<T>(&mut self, fill: impl FnOnce(&mut Self) -> Checked<T>) -> Checked<(Block, T)> {
        let outer = mem::replace(&mut self.in_loop, true);
        let body = self.nested(fill);
        self.in_loop = outer;
        body
    }

    /// A test that takes statements of its own goes inside the loop. So does the `update` of a
    /// `for`: at the top, and not in the first lap, if a `continue` could skip the bottom.
    fn repeat_while(
        &mut self,
        test: Option<&syntax::Expr>,
        update: Option<&syntax::Statement>,
        body: &syntax::Block,
    ) -> Checked<()> {
        let early = update
            .filter(|_| continues(body))
            .map(|it| (it, self.temporary()));
        if let Some((_, has_lapped)) = early {
            self.emit(Action::Let(has_lapped, Expr::Number(0)));
        }
        let (mut block, test) = self.loop_body(|this| {
            if let Some((update, has_lapped)) = early {
                let (update, ()) = this.nested(|this| this.statement(update))?;
                this.emit(Action::If(Expr::local(has_lapped), update, None));
                this.emit(Action::Let(has_lapped, Expr::Number(1)));
            }
            let mut test = test.map_or(Ok(Expr::Number(1)), |it| this.value(it))?;
            if !this.statements.is_empty() {
                this.break_unless(mem::replace(&mut test, Expr::Number(1)))?;
            }
            this.each(body)?;
            (update.filter(|_| early.is_none()).iter()).try_for_each(|it| this.statement(it))?;
            Ok(test)
        })?;
        block.end = self.locate(body.close);
        self.emit(Action::While(test, block));
        Ok(())
    }

    fn break_unless(&mut self, test: Expr) -> Checked<()> {
        let (leave, ()) = self.nested(|this| {
            this.emit(Action::Break);
            Ok(())
        })?;
        self.emit(match test {
            // A trace says whether the test held as it is written.
            _ if test.reads_ints() => Action::If(test, Block::default(), Some(leave)),
            Expr::Unary(UnaryOp::Not, opposite) => Action::If(*opposite, leave, None),
            _ => Action::If(test.negated(), leave, None),
        });
        Ok(())
    }

    /// A count that is known only as the thread runs is counted down in a local.
    fn repeat(&mut self, count: &syntax::Expr, body: &syntax::Block) -> Checked<Action> {
        let count = self.value(count)?;
        let is_fixed = count.variables().all(|it| *it == program::Variable::Id);
        let left = (!is_fixed).then(|| self.temporary());
        if let Some(left) = left {
            self.emit(Action::Let(left, count.clone()));
        }
        let (block, ()) = self.loop_body(|this| {
            if let Some(left) = left {
                this.emit(Action::Let(
                    left,
                    Expr::local(left).with(BinaryOp::Subtract, Expr::Number(1)),
                ));
            }
            this.each(body)
        })?;
        Ok(match left {
            Some(left) => Action::While(
                Expr::local(left).with(BinaryOp::Greater, Expr::Number(0)),
                block,
            ),
            None => Action::Repeat(count, block),
        })
    }
}

/// Whether `block` has a `continue` of the loop around it.
fn continues(block: &syntax::Block) -> bool {
    block.statements.iter().any(|it| match &it.kind {
        StatementKind::Continue => true,
        StatementKind::While(..) | StatementKind::For { .. } | StatementKind::Repeat(..) => false,
        other => other.blocks().any(continues),
    })
}
