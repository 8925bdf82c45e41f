//! `--sweep NAME=A..B`: the sizes to check.

use std::{ops::RangeInclusive, str::FromStr};

use pinproof_models::Overrides;

/// The one name that `--set` and `--sweep` take that is not a constant.
pub const CARRIERS: &str = "carriers";

/// The most sizes in one sweep or grid.
const MOST_SIZES: u64 = 1000;

/// The values to check for one name. It is parsed from `NAME=A..B`.
#[derive(Clone)]
pub struct Sweep {
    /// A constant, or `carriers`.
    pub name: String,
    /// Its values.
    pub values: RangeInclusive<i32>,
}

impl FromStr for Sweep {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let form = "write it as NAME=A..B, such as carriers=1..4";
        let (name, range) = text.split_once('=').ok_or(form)?;
        let (first, last) = range
            .split_once("..=")
            .or(range.split_once(".."))
            .ok_or(form)?;
        let values = integer(first)?..=integer(last)?;
        match values.is_empty() {
            true => Err(format!("{range} is empty: put the smaller number first")),
            false => Ok(Self {
                name: name.trim().to_owned(),
                values,
            }),
        }
    }
}

/// `fixed` with each combination of the swept values, small ones first.
pub fn sizes(fixed: &Overrides, sweeps: &[Sweep]) -> Result<Vec<Overrides>, String> {
    if sweeps.len() > 2 {
        return Err("give --sweep once for a list, or twice for a grid".into());
    }
    let length = |it: &Sweep| u64::from(it.values.end().abs_diff(*it.values.start())) + 1;
    if sweeps.iter().map(length).fold(1, u64::saturating_mul) > MOST_SIZES {
        return Err(format!("a sweep may have at most {MOST_SIZES} sizes"));
    }
    let mut sizes = vec![fixed.clone()];
    for Sweep { name, values } in sweeps {
        let is_set = sizes[0].constants.iter().any(|(other, _)| other == name);
        if is_set || (name == CARRIERS && fixed.carriers.is_some()) {
            return Err(format!(
                "`{name}` is swept, so it cannot be given a second time"
            ));
        }
        let with_each = |size: &Overrides| {
            values
                .clone()
                .map(|value| size.clone().set(name, value))
                .collect::<Vec<_>>()
        };
        sizes = sizes.iter().flat_map(with_each).collect();
    }
    Ok(sizes)
}

/// Reads the value of a constant.
pub fn integer(text: &str) -> Result<i32, String> {
    let parsed = text.trim().parse();
    parsed.map_err(|_| format!("`{text}` is not a whole number that fits a Java int"))
}
