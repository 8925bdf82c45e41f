//! Finds the threads that are interchangeable.

use std::collections::HashMap;

use super::sharing::{Sharing, Users};
use crate::machine::{Instruction, Kind, Machine, Pc, ThreadId};
use crate::program::Span;
use crate::report::PinReason;

/// All that a thread's behaviour depends on, with its private objects numbered as it meets them.
#[derive(PartialEq, Eq, Hash)]
struct Signature {
    declaration: usize,
    is_virtual: bool,
    daemon: bool,
    code: Vec<Instruction>,
    private: Vec<(Kind, i32, i32, i32)>,
}

/// The sets of two or more threads with one signature, each in order of id.
pub(super) fn groups(machine: &Machine, sharing: &Sharing) -> Vec<Vec<ThreadId>> {
    // A `join` tells its thread from all others. A `start` does not, once it has happened.
    let mut joined = vec![false; machine.threads.len()];
    for (object, &users) in machine.objects.iter().zip(&sharing.users) {
        if let Kind::End(thread) = object.kind {
            joined[thread] = users != Users::Nobody;
        }
    }
    let mut groups: HashMap<Signature, Vec<ThreadId>> = HashMap::new();
    for thread in (0..machine.threads.len()).filter(|&thread| !joined[thread]) {
        groups
            .entry(signature(machine, sharing, thread))
            .or_default()
            .push(thread);
    }
    let mut groups: Vec<_> = groups.into_values().filter(|it| it.len() > 1).collect();
    groups.sort();
    groups
}

fn signature(machine: &Machine, sharing: &Sharing, id: ThreadId) -> Signature {
    let (thread, private) = (&machine.threads[id], &sharing.private[id]);
    let slots: HashMap<_, _> = private
        .iter()
        .copied()
        .zip(machine.objects.len()..)
        .collect();
    let mut code = machine.code_of(id).to_vec();
    for at in &mut code {
        at.rename(&mut |object| slots.get(&object).copied().unwrap_or(object));
        if machine.is_outline {
            (at.span, at.pin) = (Span::default(), PinReason::Native);
        }
        at.next -= thread.code.start as Pc;
        at.otherwise -= thread.code.start as Pc;
    }
    let private = private.iter().map(|&object| &machine.objects[object]);
    Signature {
        declaration: thread.declaration,
        is_virtual: thread.is_virtual,
        daemon: thread.daemon,
        code,
        private: private
            .map(|it| (it.kind, it.initial, it.least, it.most))
            .collect(),
    }
}
