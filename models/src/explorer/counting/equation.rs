//! The state equation of a net: a marking is the first one plus what each transition changes, times
//! how often it has fired. It keeps what rounding loses, such as that every item put is taken.

use itertools::Itertools;

use super::net::{Net, VariableId};
use super::{Unproved, Work};

/// How many numbers of a row are as much work as one node of a diagram.
const NUMBERS_FOR_ONE_WORK: usize = 16;

pub(super) struct StateEquation {
    /// For each variable, its first value with `many` at 1.
    first: Vec<i64>,
    /// For each unknown, what it adds to some variables. One is how far `many` is above 1.
    unknowns: Vec<Vec<(VariableId, i32)>>,
}

impl StateEquation {
    pub fn of(net: &Net, fired: &[bool]) -> Self {
        let transitions = net.transitions.iter().zip(fired).filter(|it| *it.1);
        let changes = transitions.map(|(transition, _)| {
            let changes = transition.effects.iter().map(|it| (it.variable, it.change));
            Vec::from_iter(changes.filter(|it| it.1 != 0).sorted())
        });
        let growth = net.variables.iter().map(|it| it.scale).enumerate();
        let first = net.variables.iter().map(|it| it.initial + it.scale);
        Self {
            first: first.map(i64::from).collect(),
            unknowns: changes.chain([growth.collect()]).unique().collect(),
        }
    }

    /// False only if no solution has each variable between its least value and its greatest, if it
    /// has one.
    pub fn may_hold(
        &self,
        bounds: impl Iterator<Item = (VariableId, i32, Option<i32>)>,
        work: &Work<'_>,
    ) -> Result<bool, Unproved> {
        // Each row says: what the unknowns add to a variable, plus a slack, is so much.
        let mut rows = Vec::new();
        for (variable, least, most) in bounds {
            let row = |slack, value| (variable, slack, i64::from(value) - self.first[variable]);
            match most {
                Some(most) if most == least => rows.push(row(0, least)),
                _ => rows.extend(
                    [row(-1, least)]
                        .into_iter()
                        .chain(most.map(|it| row(1, it))),
                ),
            }
        }
        let (unknowns, width) = (self.unknowns.len(), self.unknowns.len() + rows.len() + 1);
        work.spend(rows.len() * width / 2, || rows.len() * width * 8)?;
        let table = rows
            .iter()
            .enumerate()
            .map(|(at, &(variable, slack, sum))| {
                let adds = |it: &Vec<(VariableId, i32)>| {
                    let position = it.binary_search_by_key(&variable, |it| it.0);
                    position.map_or(0, |at| it[at].1.into())
                };
                let mut row = Vec::from_iter(self.unknowns.iter().map(adds));
                row.resize(width, 0);
                (row[unknowns + at], row[width - 1]) = (slack, sum);
                row
            });
        may_be_solved(table.collect(), work)
    }
}

/// Whether numbers from 0 up, whole or not, can satisfy `rows`: each is its coefficients and then
/// their sum. This is the first phase of the simplex method, in exact arithmetic.
///
/// It says no only once it has added up rows into one with no positive coefficient and a positive
/// sum. So a poor choice of pivot could cost time, but could not make it wrong.
fn may_be_solved(mut rows: Vec<Vec<i64>>, work: &Work<'_>) -> Result<bool, Unproved> {
    let Some(last) = rows.first().map(|it| it.len() - 1) else {
        return Ok(true);
    };
    for row in rows.iter_mut().filter(|it| it[last] < 0) {
        row.iter_mut().for_each(|it| *it = -*it);
    }
    let mut total = Vec::from_iter((0..=last).map(|at| rows.iter().map(|it| it[at]).sum::<i64>()));
    let mut basis = Vec::from_iter(last..last + rows.len());
    while total[last] > 0 {
        let Some(column) = total[..last].iter().position(|&it| it > 0) else {
            return Ok(false);
        };
        // The least ratio, and among equals Bland's rule, which never cycles.
        let cross = |a: usize, b: usize| i128::from(rows[a][last]) * i128::from(rows[b][column]);
        let candidates = (0..rows.len()).filter(|&it| rows[it][column] > 0);
        let Some(chosen) =
            candidates.min_by(|&a, &b| (cross(a, b), basis[a]).cmp(&(cross(b, a), basis[b])))
        else {
            break;
        };
        basis[chosen] = column;
        let pivot = std::mem::take(&mut rows[chosen]);
        let others = rows.iter_mut().chain([&mut total]);
        for row in others.filter(|it| it.get(column).is_some_and(|&it| it != 0)) {
            work.spend(1 + last / NUMBERS_FOR_ONE_WORK, || 0)?;
            if eliminate(row, &pivot, column).is_none() {
                return Ok(true);
            }
        }
        rows[chosen] = pivot;
    }
    Ok(true)
}

/// Makes `row` zero in `column`. None if a number overflows.
fn eliminate(row: &mut [i64], pivot: &[i64], column: usize) -> Option<()> {
    let (scale, times) = (pivot[column], row[column]);
    for (it, other) in row.iter_mut().zip(pivot) {
        *it = (it.checked_mul(scale)?).checked_sub(other.checked_mul(times)?)?;
    }
    if scale > 1 {
        let divisor = row.iter().fold(0, |it, next| gcd(it, next.unsigned_abs()));
        let divisor = i64::try_from(divisor.max(1)).ok()?;
        row.iter_mut().for_each(|it| *it /= divisor);
    }
    Some(())
}

fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::explorer::options::Budget;

    fn solves(rows: &[&[i64]]) -> bool {
        let rows = rows.iter().map(|it| it.to_vec()).collect();
        may_be_solved(rows, &Work::new(1000, Budget::UNLIMITED)).unwrap()
    }

    #[test]
    fn a_solution_may_be_a_fraction_but_is_never_negative() {
        assert!(solves(&[&[2, 2, 3], &[1, -1, 1]]));
        assert!(!solves(&[&[2, 2, 3], &[1, -1, 2]]));
        assert!(!solves(&[&[1, 1, -1]]));
    }

    #[test]
    fn an_overflow_rules_nothing_out() {
        let large = 1 << 61;
        assert!(!solves(&[&[8, 1, 1], &[7, 1, 2]]));
        assert!(solves(&[&[large, 1, 1], &[large - 1, 1, 16]]));
    }
}
