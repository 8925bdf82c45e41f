//! Constants and `carriers`, which may use each other in any order, and their overrides.

use std::collections::BTreeMap;

use super::names::Symbol;
use super::statements::Lowering;
use super::{Checked, Checker, order};
use crate::language::source::Span;
use crate::language::syntax::{Declaration, Expr, ExprKind};
use crate::language::{Overrides, Problem, limits};
use crate::program::out_of_range;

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

    pub(super) fn constant(&mut self, value: &Expr) -> Checked<i32> {
        self.refuse_variables(value)?;
        let lowered = Lowering::new(self).value(value)?;
        (lowered.fixed(0)).ok_or_else(|| Problem::new(value.span, "division by zero"))
    }

    fn refuse_variables(&mut self, value: &Expr) -> Checked<()> {
        let text = self.source.all_text();
        let refuse = |name: Span, why: &str| {
            let help = "constants, sizes and first values are fixed before the threads run";
            Err(Problem::new(name, format!("`{}` {why}", name.of(text))).help(help))
        };
        match &value.kind {
            ExprKind::Call(call) => refuse(call.name, "is a call, which cannot be used here"),
            ExprKind::Place(place) if self.text(place.name) == "id" => {
                refuse(place.name, "has a value only inside a body")
            }
            ExprKind::Place(place) if self.names.is_object(place.name) => {
                // What is no int is refused as it would be in a body.
                Lowering::new(self).value(value)?;
                refuse(place.name, "is a shared int, which cannot be used here")
            }
            other => (other.operands().into_iter()).try_for_each(|it| self.refuse_variables(it)),
        }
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
