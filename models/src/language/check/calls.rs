//! Refuses recursion, and nesting that is too deep once calls are counted.

use super::names::Names;
use super::{Checked, order};
use crate::language::source::Span;
use crate::language::syntax::{Block, Call, Declaration, Object, StatementKind};
use crate::language::{Problem, limits};

/// How deep one body goes, and whom it calls from which depth.
#[derive(Default)]
struct Outline {
    depth: usize,
    calls: Vec<(usize, Span, usize)>,
}

pub(super) fn check(declarations: &[Declaration], names: &Names<'_>) -> Checked<()> {
    let (mut outlines, mut roots) = (Vec::new(), Vec::new());
    for declaration in declarations {
        let (list, body) = match declaration {
            Declaration::Function(_, body) => (&mut outlines, body),
            Declaration::Class(_, body) | Declaration::Object(_, Object::Thread { body, .. }) => {
                (&mut roots, body)
            }
            _ => continue,
        };
        let mut outline = Outline::default();
        outline.visit(body, 1, names);
        list.push(outline);
    }
    outlines.append(&mut roots);

    let callees = |outline: &Outline| outline.calls.iter().map(|call| (call.0, call.1)).collect();
    let uses: Vec<_> = outlines.iter().map(callees).collect();
    let order = order::used_first(&uses).map_err(|span| {
        let message = format!("this call of `{}` is recursive", names.text(span));
        Problem::new(span, message).help("a method cannot call itself: use `while` or `repeat`")
    })?;
    for caller in order {
        for (callee, span, depth) in std::mem::take(&mut outlines[caller].calls) {
            let depth = depth + outlines[callee].depth;
            if depth > limits::NESTING {
                let message = format!(
                    "blocks and calls are nested more than {} deep",
                    limits::NESTING
                );
                return Err(Problem::new(span, message));
            }
            outlines[caller].depth = outlines[caller].depth.max(depth);
        }
    }
    Ok(())
}

impl Outline {
    fn visit(&mut self, block: &Block, depth: usize, names: &Names<'_>) {
        self.depth = self.depth.max(depth);
        for statement in &block.statements {
            match &statement.kind {
                // With an argument it is `init(C)`, even if a method has that name.
                StatementKind::Call(Call {
                    receiver: None,
                    name,
                    arguments,
                }) if arguments.is_empty() => {
                    let callee = names.find_function(*name);
                    self.calls
                        .extend(callee.map(|callee| (callee, *name, depth)));
                }
                StatementKind::If(_, then, otherwise) => {
                    for block in std::iter::once(then).chain(otherwise) {
                        self.visit(block, depth + 1, names);
                    }
                }
                StatementKind::Synchronized(_, body)
                | StatementKind::Native(body)
                | StatementKind::While(_, body)
                | StatementKind::Repeat(_, body) => self.visit(body, depth + 1, names),
                _ => {}
            }
        }
    }
}
