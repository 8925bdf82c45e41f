//! Orders declarations that use each other.

use pinproof_core::graph;

use crate::language::source::Span;

/// Puts each item after those that it uses, or gives the place of a use that closes a ring.
///
/// `uses[item]` lists the items that it uses, and where.
pub(super) fn used_first(uses: &[Vec<(usize, Span)>]) -> Result<Vec<usize>, Span> {
    let used = |item: usize| uses[item].iter().map(|it| it.0);
    graph::dependencies_first(uses.len(), used).map_err(|ring| {
        let closing = uses[ring[ring.len() - 1]].iter().find(|it| it.0 == ring[0]);
        closing.expect("the last of a ring uses the first").1
    })
}
