//! Expressions, indices and times. One that is known only as the thread runs forks the code.

use std::ops::Range;

use pinproof_core::Fault;

use super::Compiler;
use super::locals::{Local, Paths};
use super::objects::Key;
use crate::machine::{ObjectId, Op, Operand, Term};
use crate::program::{BinaryOp, Declared, Expr, LONG_TIMEOUT, Ref, Variable};

impl Compiler<'_, '_> {
    /// `value` for this thread, with all that is known folded, so that threads which act alike
    /// have equal code. If it reads an int whose index is not known, `chosen` is that int.
    fn term_with(&mut self, value: &Expr, chosen: Option<usize>) -> Term {
        let term = value.substitute(&mut |variable| match variable {
            Variable::Id => Term::Number(self.id as i32),
            Variable::Local(slot) => {
                let position = self.activation.base + slot;
                match self.locals.get(position) {
                    Some(Local::Known(value)) => Term::Number(*value),
                    _ => cell(self.objects.get(Key::Local(self.number, position))),
                }
            }
            Variable::Int(int) => {
                let declared = &self.program.objects[int];
                let index = int
                    .index
                    .as_ref()
                    .map_or(Term::Number(0), |it| self.term(it));
                let number = match chosen {
                    Some(number) => Ok(number),
                    None => (index.constant().expect("an unknown index is chosen"))
                        .and_then(|index| declared.element(index)),
                };
                match number {
                    Ok(number) => cell(self.objects.get(Key::Object(number))),
                    Err(fault) => Term::Variable(Operand::Fault(fault.into())),
                }
            }
        });
        folded(term)
    }

    /// A value that reads no int at an unknown index.
    pub(super) fn term(&mut self, value: &Expr) -> Term {
        self.term_with(value, None)
    }

    /// Compiles what uses `value`, once for each int that it may read.
    pub(super) fn with_term(
        &mut self,
        value: &Expr,
        mut compile: impl FnMut(&mut Self, Term) -> Paths,
    ) -> Paths {
        let is_unknown =
            |int: &&Ref| (int.index.as_ref()).is_some_and(|it| self.term(it).constant().is_none());
        let Some(int) = value.ints().find(is_unknown) else {
            let term = self.term(value);
            let fault = term.constant().and_then(Result::err);
            let paths = compile(self, term);
            return self.unless_it_fails(fault, paths);
        };
        self.with_numbers(&self.program.objects[int], int, |this, numbers| {
            let term = this.term_with(value, Some(numbers.start));
            compile(this, term)
        })
    }

    /// Ends `paths` if they come after a sure `fault`. A loop that runs off the end of an array would
    /// otherwise be unrolled for ever.
    pub(super) fn unless_it_fails(&mut self, fault: Option<Fault>, paths: Paths) -> Paths {
        let Some(fault) = fault else { return paths };
        self.land(paths.into_iter().map(|it| it.hole));
        self.fail(fault, None)
    }

    /// Compiles what uses an object, once for each that `named` may mean.
    pub(super) fn with_object(
        &mut self,
        named: &Ref,
        mut compile: impl FnMut(&mut Self, usize) -> Paths,
    ) -> Paths {
        let declared = &self.program.objects[named];
        self.with_numbers(declared, named, |this, numbers| {
            compile(this, numbers.start)
        })
    }

    /// The same for any declaration. With no index, `named` means all of it at once.
    pub(super) fn with_numbers<T>(
        &mut self,
        declared: &Declared<T>,
        named: &Ref,
        mut compile: impl FnMut(&mut Self, Range<usize>) -> Paths,
    ) -> Paths {
        let Some(written) = &named.index else {
            return compile(self, declared.numbers.clone());
        };
        let index = self.term(written);
        if let Some(known) = index.constant() {
            return match known.and_then(|it| declared.element(it)) {
                Ok(number) => compile(self, number..number + 1),
                Err(fault) => self.fail(fault, None),
            };
        }
        let mut paths = Paths::new();
        for (number, at) in declared.numbers.clone().zip(0..) {
            if !self.spend(1) {
                return paths;
            }
            paths.append(&mut self.when(
                index.clone().with(BinaryOp::Equal, Term::Number(at)),
                |this| {
                    // Then an `unlock` at the same index is seen to match its `lock`.
                    if let Expr::Variable(Variable::Local(slot)) = **written {
                        this.put(this.activation.base + slot, Local::Known(at));
                    }
                    compile(this, number..number + 1)
                },
            ));
        }
        self.fail(declared.lacks(0), Some(index));
        paths
    }

    /// Compiles what waits for `time`, which is at least so much. Only whether a time is 0, short
    /// or long matters, so one that is not known forks three ways.
    pub(super) fn with_time(
        &mut self,
        time: Option<(&Expr, u32)>,
        mut compile: impl FnMut(&mut Self, Option<u32>) -> Paths,
    ) -> Paths {
        let Some((time, least)) = time else {
            return compile(self, None);
        };
        let (time, mut paths) = (self.term(time), Paths::new());
        let too_short = |millis: i32| Fault::BadTime {
            millis: millis.into(),
        };
        match time.constant() {
            Some(Ok(millis)) if millis >= least as i32 => {
                return compile(self, Some(millis as u32));
            }
            Some(known) => return self.fail(known.map_or_else(|fault| fault, too_short), None),
            None => {}
        }
        for millis in [LONG_TIMEOUT, 1, 0].into_iter().filter(|&it| it >= least) {
            let test = time
                .clone()
                .with(BinaryOp::GreaterOrEqual, Term::Number(millis as i32));
            paths.append(&mut self.when(test, |this| compile(this, Some(millis))));
        }
        self.fail(too_short(0), Some(time));
        paths
    }

    /// Runs what `compile` emits if `test` holds, and else goes on to the code after it.
    fn when(&mut self, test: Term, compile: impl FnOnce(&mut Self) -> Paths) -> Paths {
        let (locals, span) = (self.locals.clone(), self.span);
        let otherwise = self.emit(Op::Branch(test.into()), &[]);
        let paths = compile(self);
        self.land([otherwise]);
        (self.locals, self.span) = (locals, span);
        paths
    }

    /// No path goes on from here. `culprit` is the index or time of the fault, if that is not known.
    pub(super) fn fail(&mut self, fault: Fault, culprit: Option<Term>) -> Paths {
        self.emit(Op::Fail(fault.into(), culprit.map(Box::new)), &[]);
        Paths::new()
    }
}

fn cell(object: ObjectId) -> Term {
    Term::Variable(Operand::Cell(object))
}

fn folded(term: Term) -> Term {
    let term = match term {
        Term::Unary(op, operand) => Term::Unary(op, folded(*operand).into()),
        Term::Binary(op, left, right) => folded(*left).with(op, folded(*right)),
        leaf => return leaf,
    };
    match term.constant() {
        Some(Ok(number)) => Term::Number(number),
        _ => term,
    }
}
