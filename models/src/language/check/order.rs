//! Orders declarations that use each other.

use crate::language::source::Span;

/// Puts each item after those that it uses, or gives the place of a use that closes a ring.
///
/// `uses[item]` lists the items that it uses, and where. A chain may be as long as the file, so
/// this keeps its own stack.
pub(super) fn used_first(uses: &[Vec<(usize, Span)>]) -> Result<Vec<usize>, Span> {
    #[derive(Clone, Copy, PartialEq)]
    enum Mark {
        New,
        Open,
        Placed,
    }
    let mut marks = vec![Mark::New; uses.len()];
    let mut order = Vec::new();
    for root in 0..uses.len() {
        if marks[root] == Mark::Placed {
            continue;
        }
        let mut stack = vec![(root, uses[root].iter())];
        while let Some((item, rest)) = stack.last_mut() {
            marks[*item] = Mark::Open;
            match rest.find(|(used, _)| marks[*used] != Mark::Placed) {
                Some(&(used, span)) if marks[used] == Mark::Open => return Err(span),
                Some(&(used, _)) => stack.push((used, uses[used].iter())),
                None => {
                    marks[*item] = Mark::Placed;
                    order.push(*item);
                    stack.pop();
                }
            }
        }
    }
    Ok(order)
}
