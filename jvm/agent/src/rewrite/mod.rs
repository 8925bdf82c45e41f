//! Adds calls of the hook to a class. Nothing else about it changes: no member, flag or line.

mod emit;
mod probes;
mod splice;
mod uses;

use pinproof_classfile::{Class, Damage};

use emit::Constants;
pub use probes::{Scope, is_jdk};
pub use uses::Uses;

/// A class after rewriting.
#[derive(Debug, Default)]
pub struct Rewritten {
    /// Its new bytes, unless there was nothing to add.
    pub bytes: Option<Vec<u8>>,
    /// A method was left as it was, since it would have outgrown a limit of the format.
    pub is_partial: bool,
}

/// Why code could not be rewritten.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// It is malformed.
    Damaged(Damage),
    /// It would outgrow a limit of the format.
    TooLarge,
}

impl From<Damage> for Refusal {
    fn from(damage: Damage) -> Self {
        Self::Damaged(damage)
    }
}

impl From<std::num::TryFromIntError> for Refusal {
    fn from(_: std::num::TryFromIntError) -> Self {
        Self::TooLarge
    }
}

/// Rewrites `class`, which was parsed from `bytes`.
pub fn rewrite(class: &Class<'_>, bytes: &[u8], scope: Scope) -> Result<Rewritten, Refusal> {
    let mut constants = Constants::after(class.pool.count());
    let (mut rest, mut copied) = (Vec::new(), class.pool_end);
    let mut is_partial = false;
    for method in &class.methods {
        let Some(code) = class.code(method)? else {
            continue;
        };
        let plan = probes::plan(class, method, &code, scope, &mut constants)?;
        if plan.is_empty() {
            continue;
        }
        match splice::splice(class, &code, &plan, &mut constants) {
            Ok(spliced) => {
                // The attribute keeps its name.
                rest.extend(&bytes[copied..code.range.start + 2]);
                rest.extend(u32::try_from(spliced.len())?.to_be_bytes());
                rest.extend(spliced);
                copied = code.range.end;
            }
            Err(Refusal::TooLarge) => is_partial = true,
            Err(damaged) => return Err(damaged),
        }
    }
    let count = constants.count()?.to_be_bytes();
    let (head, pool) = (&bytes[..8], &bytes[10..class.pool_end]);
    let parts = [
        head,
        &count,
        pool,
        constants.bytes(),
        &rest,
        &bytes[copied..],
    ];
    Ok(Rewritten {
        bytes: (!rest.is_empty()).then(|| parts.concat()),
        is_partial,
    })
}
