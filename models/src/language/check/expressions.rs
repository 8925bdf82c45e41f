//! Resolves the names in an expression, and gives each read and call a statement of its own, in
//! Java's order.

use pinproof_core::Edition;

use super::Checked;
use super::methods::Use;
use super::names::{Extent, Symbol};
use super::statements::Lowering;
use crate::language::Problem;
use crate::language::syntax::{self, ExprKind, Place};
use crate::program::{Action, BinaryOp, Expr, Kind, Ref, Variable};

impl Lowering<'_, '_> {
    /// What is left of `value` after the statements that this emits. It reads at most one shared
    /// int, and must be used by the very next statement.
    pub fn value(&mut self, value: &syntax::Expr) -> Checked<Expr> {
        Ok(match &value.kind {
            ExprKind::Number(number) => Expr::Number(*number),
            ExprKind::Place(place) => self.named_value(place)?,
            ExprKind::Unary(op, operand) => Expr::Unary(*op, self.value(operand)?.into()),
            ExprKind::Binary(op, left, right) => {
                let left = self.value(left)?;
                self.binary(*op, left, right)?
            }
            ExprKind::Call(call) => self.call(call, Use::Value)?.ok_or_else(|| {
                let message = format!("this `{}` gives no value", self.text(call.name));
                Problem::new(call.name, message).help("call it as a statement of its own")
            })?,
        })
    }

    /// The same with no shared int left in it.
    pub fn private_value(&mut self, value: &syntax::Expr) -> Checked<Expr> {
        let value = self.value(value)?;
        self.read_now(value)
    }

    /// Whether evaluating `value` is a step that must keep its place among the others.
    fn is_step(&self, value: &Expr) -> bool {
        self.checker.program.edition > Edition::First && value.reads_ints()
    }

    fn read_now(&mut self, value: Expr) -> Checked<Expr> {
        if !self.is_step(&value) {
            return Ok(value);
        }
        let slot = self.temporary();
        if value.is_boolean() {
            self.emit(Action::Let(slot, Expr::Number(0)));
            self.set_if(slot, value)?;
            return Ok(Expr::local(slot));
        }
        // Only the int is kept, since a value worked out from it may not fit where ints are stored.
        Ok(value.substitute(&mut |variable| match variable {
            Variable::Int(int) => {
                self.emit(Action::Let(slot, Expr::int(int.clone())));
                Expr::local(slot)
            }
            other => Expr::Variable(other.clone()),
        }))
    }

    fn set_if(&mut self, slot: usize, test: Expr) -> Checked<()> {
        let then = self.setting(slot)?;
        self.emit(Action::If(test, then, None));
        Ok(())
    }

    fn setting(&mut self, slot: usize) -> Checked<crate::program::Block> {
        let (block, ()) = self.nested(|this| {
            this.emit(Action::Let(slot, Expr::Number(1)));
            Ok(())
        })?;
        Ok(block)
    }

    pub fn binary(&mut self, op: BinaryOp, left: Expr, right: &syntax::Expr) -> Checked<Expr> {
        if self.checker.program.edition == Edition::First || !self.has_steps(right) {
            return Ok(left.with(op, self.value(right)?));
        }
        if !matches!(op, BinaryOp::And | BinaryOp::Or) {
            return Ok(self.read_now(left)?.with(op, self.value(right)?));
        }
        let slot = self.temporary();
        self.emit(Action::Let(slot, Expr::Number(0)));
        let (second, ()) = self.nested(|this| {
            let right = this.value(right)?;
            this.set_if(slot, right)
        })?;
        let action = match op {
            BinaryOp::And => Action::If(left, second, None),
            _ => Action::If(left, self.setting(slot)?, Some(second)),
        };
        self.emit(action);
        Ok(Expr::local(slot))
    }

    /// Whether it has a call or a shared int.
    fn has_steps(&self, value: &syntax::Expr) -> bool {
        match &value.kind {
            ExprKind::Call(_) => true,
            ExprKind::Place(place) => {
                self.local(place.name).is_none() && self.checker.names.is_object(place.name)
            }
            other => other.operands().into_iter().any(|it| self.has_steps(it)),
        }
    }

    fn named_value(&mut self, place: &Place) -> Checked<Expr> {
        let name = self.text(place.name);
        let refuse = |why: &str| Err(Problem::new(place.name, format!("`{name}` {why}")));
        let value = match self.local(place.name) {
            Some(slot) => Expr::local(slot),
            None if name == "id" => self.id(),
            None => match self.checker.names.symbol(place.name)? {
                Symbol::Constant(value) => Expr::Number(value),
                Symbol::Object(Kind::Int, _) | Symbol::Pending(Some(Kind::Int)) => {
                    return self.object_of_kind(place, Kind::Int).map(Expr::int);
                }
                Symbol::Instance(_) => return refuse("is an object, not a number"),
                Symbol::Object(kind, _) | Symbol::Pending(Some(kind)) => {
                    return refuse(&format!("is {kind}, not a number"));
                }
                Symbol::Pending(None) => unreachable!("constants are worked out in order of use"),
            },
        };
        match place.index {
            Some(_) => refuse("is not an array"),
            None => Ok(value),
        }
    }

    pub fn object_of_kind(&mut self, place: &Place, wanted: Kind) -> Checked<Ref> {
        let (kind, object) = self.any_object(place)?;
        self.checker.names.expect_kind(place.name, kind, wanted)?;
        Ok(object)
    }

    /// The object that `place` names, or a whole array of threads.
    pub fn any_object(&mut self, place: &Place) -> Checked<(Kind, Ref)> {
        let name = self.text(place.name);
        let problem = |why: &str| Problem::new(place.name, format!("`{name}` {why}"));
        let symbol = match name {
            _ if self.local(place.name).is_some() => {
                return Err(problem("is a local, which holds a number")
                    .help("to pass an object, declare an array of them and pass the index"));
            }
            "id" => Symbol::Constant(0),
            _ => self.checker.names.symbol(place.name)?,
        };
        let (kind, extent) = match symbol {
            Symbol::Object(kind, extent) => (kind, extent),
            Symbol::Pending(Some(kind)) => {
                let length = place.index.as_ref().map(|_| 0);
                (
                    kind,
                    Extent {
                        length,
                        ..Extent::single(0)
                    },
                )
            }
            Symbol::Instance(_) => return Err(problem("is an object that has only its methods")),
            _ => return Err(problem("is a constant").help("for a variable, declare an `int`")),
        };
        let index = match kind {
            Kind::Thread if place.index.is_none() => None,
            _ => self.index(place, extent, kind.plural())?,
        };
        let (declaration, index) = (extent.declaration, index.map(Box::new));
        Ok((kind, Ref { declaration, index }))
    }

    /// Which of the objects of its declaration `place` names. They are called `plural`.
    pub fn index(&mut self, place: &Place, extent: Extent, plural: &str) -> Checked<Option<Expr>> {
        let name = self.text(place.name);
        let problem = |why: &str| Problem::new(place.name, format!("`{name}` {why}"));
        let owner = self.owner().filter(|_| extent.is_per_owner);
        let (index, length) = match (&place.index, extent.length) {
            (None, None) => return Ok(owner),
            (Some(index), Some(length)) => (self.private_value(index)?, length as i32),
            (Some(_), None) => return Err(problem("is not an array")),
            (None, Some(_)) => {
                let help = format!("say which one, as in `{name}[0]` or `{name}[id]`");
                return Err(problem(&format!("is an array of {plural}")).help(help));
            }
        };
        let Some(owner) = owner else {
            return Ok(Some(index));
        };
        // An index past one object's own must not reach the next object's, so it is made negative.
        let below = index.clone().with(BinaryOp::Less, Expr::Number(0));
        let above = (index.clone()).with(BinaryOp::GreaterOrEqual, Expr::Number(length));
        let is_outside = below.with(BinaryOp::Or, above);
        let start = owner.with(BinaryOp::Multiply, Expr::Number(length));
        let inside = start.with(BinaryOp::Add, index);
        let kept = inside.with(BinaryOp::Multiply, is_outside.clone().negated());
        Ok(Some(kept.with(BinaryOp::Subtract, is_outside)))
    }
}
