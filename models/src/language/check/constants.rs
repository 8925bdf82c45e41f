//! Constants and `carriers`, which may use each other in any order, and their overrides.

use std::collections::BTreeMap;

use super::body::Uses;
use super::names::{Kind, Symbol};
use super::{Checked, Checker, order, out_of_range};
use crate::language::source::Span;
use crate::language::syntax::{Declaration, Expr, ExprKind, Place};
use crate::language::{Overrides, Problem, limits};

const DEFAULT_CARRIERS: i32 = 2;

impl Checker<'_> {
    pub(super) fn constants(
        &mut self,
        declarations: &[Declaration],
        overrides: &Overrides,
    ) -> Checked<()> {
        let mut written = vec![("carriers", None)];
        for declaration in declarations {
            match declaration {
                Declaration::Carriers(keyword, _) if written[0].1.is_some() => {
                    return Err(Problem::new(*keyword, "`carriers` is set twice"));
                }
                Declaration::Carriers(_, value) => written[0].1 = Some(value),
                Declaration::Const(name, value) => written.push((self.text(*name), Some(value))),
                _ => {}
            }
        }
        let positions = (written.iter().enumerate()).map(|(position, &(name, _))| (name, position));
        let positions: BTreeMap<_, _> = positions.collect();
        let mut values = overridden(&positions, overrides)?;

        let uses = written.iter().map(|(_, value)| {
            let mut uses = Vec::new();
            value.inspect(|value| self.find_uses(value, &positions, &mut uses));
            uses
        });
        let order = order::used_first(&uses.collect::<Vec<_>>()).map_err(|span| {
            Problem::new(span, format!("`{}` depends on itself", self.text(span)))
        })?;
        for position in order {
            let value = match (values[position], written[position]) {
                (Some(value), _) => value,
                (None, (_, None)) => DEFAULT_CARRIERS,
                (None, ("carriers", Some(value))) => {
                    self.bounded(value, "`carriers`", 1..=limits::CARRIERS as i32)?
                }
                (None, (_, Some(value))) => self.constant(value)?,
            };
            values[position] = Some(value);
            self.names
                .define(written[position].0, Symbol::Constant(value));
        }
        let mut named = (written.iter().zip(values.into_iter().flatten()))
            .map(|(&(name, _), value)| (name.to_owned(), value));
        self.program.carriers = named.next().map_or(0, |(_, carriers)| carriers as usize);
        self.program.constants = named.collect();
        Ok(())
    }

    fn find_uses(
        &self,
        value: &Expr,
        positions: &BTreeMap<&str, usize>,
        uses: &mut Vec<(usize, Span)>,
    ) {
        if let ExprKind::Place(place) = &value.kind {
            uses.extend(
                positions
                    .get(self.text(place.name))
                    .map(|&at| (at, place.name)),
            );
        }
        for operand in value.kind.operands() {
            self.find_uses(operand, positions, uses);
        }
    }

    pub(super) fn constant(&self, value: &Expr) -> Checked<i32> {
        (self.expression(value, Uses::Constants)?.evaluate_fixed(0))
            .map_err(|fault| Problem::new(value.span, fault.to_string()))
    }

    /// The number of an object that a declaration names.
    pub(super) fn constant_object(&self, place: &Place, kind: Kind) -> Checked<usize> {
        if let Some(index) = &place.index {
            self.constant(index)?;
        }
        (self.object_of_kind(place, kind)?.resolve(0))
            .map_err(|fault| Problem::new(place.name, fault.to_string()))
    }
}

/// The value that `overrides` gives to each constant, by position.
fn overridden(
    positions: &BTreeMap<&str, usize>,
    overrides: &Overrides,
) -> Checked<Vec<Option<i32>>> {
    let mut values = vec![None; positions.len()];
    let carriers = overrides.carriers.map(|count| ("carriers", count as i128));
    let constants = overrides.constants.iter();
    let constants = constants.map(|(name, value)| (name.as_str(), i128::from(*value)));
    for (name, value) in carriers.into_iter().chain(constants) {
        let Some(&position) = positions.get(name) else {
            return Err(
                Problem::unplaced(format!("the scenario has no constant `{name}`"))
                    .suggest(name, positions.keys().copied())
                    .or_help(Some(format!(
                        "declare it as `const {name} = {value}`, and use it"
                    ))),
            );
        };
        if name == "carriers"
            && let Some(message) = out_of_range(value, "`carriers`", 1..=limits::CARRIERS as i32)
        {
            return Err(Problem::unplaced(message));
        }
        values[position] = Some(value as i32);
    }
    Ok(values)
}
