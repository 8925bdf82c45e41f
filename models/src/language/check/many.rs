//! `[many]` as the size of an array. A scenario that declares the name has it as any other.

use super::{Checked, Checker};
use crate::language::syntax::{Declaration, Expr, ExprKind, Place};
use crate::language::{Overrides, Problem, limits};
use crate::program::{MANY, Ref, Table, out_of_range};

impl Checker<'_> {
    /// Notes the count that `overrides` sets, if some array is `[many]`, and gives the others.
    pub(super) fn take_many(
        &mut self,
        declarations: &[Declaration],
        overrides: &Overrides,
    ) -> Checked<Overrides> {
        let mut others = overrides.clone();
        let is_many = |it: &_| matches!(it, Declaration::Object(place, _) if self.is_many(place));
        if declarations.iter().any(is_many) {
            for (_, count) in others.constants.extract_if(.., |it| it.0 == MANY) {
                let refusal = out_of_range(count.into(), "`many`", 1..=limits::OBJECTS as i32);
                refusal.map_or(Ok(()), |message| Err(Problem::unplaced(message)))?;
                self.many = Some(count as usize);
            }
        }
        Ok(others)
    }

    /// Whether `declared` is a `[many]` array.
    pub(super) fn is_many(&self, declared: &Place) -> bool {
        (declared.index.as_ref()).is_some_and(|it| self.says_many(it))
    }

    fn says_many(&self, size: &Expr) -> bool {
        matches!(size.kind, ExprKind::Place(Place { name, index: None })
            if self.text(name) == MANY && !self.names.has_variable(MANY))
    }

    /// The size of an array. Unless it is set, `many` is just enough to fill the carriers.
    pub(super) fn size(&mut self, size: &Expr) -> Checked<usize> {
        Ok(match self.says_many(size) {
            true => self.many.unwrap_or(self.program.carriers + 1),
            false => self.bounded(size, "the size of an array", 0..=i32::MAX)? as usize,
        })
    }
}

pub(super) fn declare<T>(
    table: &mut Table<T>,
    name: &str,
    size: Option<usize>,
    is_many: bool,
    spec: T,
) -> Ref {
    match size {
        Some(size) if is_many => table.declare_many(name, size, spec),
        _ => table.declare(name, size, spec),
    }
}
