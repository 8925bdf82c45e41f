//! A simpler machine that can fail exactly if the real one can, and has more threads alike.
//!
//! It cannot say how it fails: declarations and some steps are gone, and lines do not count.

use std::ops::Range;

use pinproof_core::policy::Blocking;

use super::owners_can_move;
use super::sharing::Sharing;
use crate::machine::{Instruction, Kind, Machine, Mode, Op, ThreadId, Waiting};

pub(in crate::explorer) fn outline(machine: &Machine) -> Machine {
    let mut outline = machine.clone();
    skip_idle_steps(&mut outline);
    outline
        .threads
        .iter_mut()
        .for_each(|thread| thread.declaration = 0);
    let mut first = 0;
    for array in machine
        .threads
        .chunk_by(|a, b| a.declaration == b.declaration)
    {
        join_at_once(&mut outline, first..first + array.len());
        first += array.len();
    }
    outline.is_outline = true;
    outline
}

/// Removes the steps that change nothing: a pause that keeps its carrier, and the taking of a
/// monitor or lock that nobody else uses. Whether they pin is already in the steps inside.
fn skip_idle_steps(machine: &mut Machine) {
    let sharing = Sharing::of(machine);
    let mut idle: Vec<bool> = (0..machine.objects.len())
        .map(|object| sharing.is_private(object) && !sharing.unbalanced[object])
        .collect();
    let monitors_are_idle = !owners_can_move(machine);
    for at in &machine.code {
        match at.op {
            Op::Enter | Op::Exit { .. } if monitors_are_idle => {}
            Op::Acquire(Mode::Lock, Waiting::Untimed) | Op::Release(Mode::Lock) => {}
            _ => at
                .touched()
                .into_iter()
                .for_each(|object| idle[object] = false),
        }
    }
    for id in 0..machine.threads.len() {
        for pc in machine.threads[id].code.clone() {
            let at = &machine.code[pc];
            let is_idle = match at.op {
                Op::Sleep | Op::Yield => at.blocking != Blocking::Unmount,
                Op::SocketIo => at.blocking != Blocking::Unmount && !machine.needs_poller(id, at),
                _ => at.objects[0].is_some_and(|object| idle[object as usize]),
            };
            if is_idle {
                machine.code[pc].skip();
            }
        }
    }
    machine.tidy();
}

/// Threads that join all of `array` wait for all at once, if they are platform threads, or one
/// virtual thread that unmounts.
fn join_at_once(machine: &mut Machine, array: Range<ThreadId>) {
    let joined = |machine: &Machine, at: &Instruction| match at.op {
        Op::Acquire(Mode::Join, _) => match machine.objects[at.object()].kind {
            Kind::End(thread) => Some(thread).filter(|it| array.contains(it)),
            _ => None,
        },
        _ => None,
    };
    let is_joined = |machine: &Machine| machine.code.iter().any(|at| joined(machine, at).is_some());
    if array.len() < 2 || !is_joined(machine) {
        return;
    }
    let starts = |&pc: &usize| matches!(machine.code[pc].op, Op::Start(it) if array.contains(&it));
    let starts: Vec<_> = (0..machine.code.len()).filter(starts).collect();
    let mut changed = machine.clone();
    let joins = Vec::from_iter(
        (0..machine.code.len()).filter(|&pc| joined(machine, &machine.code[pc]).is_some()),
    );
    let outsiders = machine.threads.iter().enumerate();
    for (_, joiner) in outsiders.filter(|it| !array.contains(&it.0)) {
        // A thread that starts during the join may or may not be waited for.
        if starts.iter().any(|pc| !joiner.code.contains(pc)) {
            continue;
        }
        // A virtual joiner with no carrier strands the joiners behind it.
        if joiner.is_virtual && joins.iter().any(|pc| !joiner.code.contains(pc)) {
            continue;
        }
        for first in joiner.code.clone() {
            let past = array.clone().try_fold(first, |pc, thread| {
                let at = &machine.code[pc];
                let is_free = !joiner.is_virtual || at.unmounts();
                (is_free && joined(machine, at) == Some(thread)).then_some(at.next as usize)
            });
            if let Some(past) = past {
                let at = &mut changed.code[first];
                (at.op, at.objects) = (Op::JoinAll(array.start, array.end), [None; 2]);
                (at.next, at.otherwise) = (past as u32, past as u32);
            }
        }
    }
    changed.tidy();
    if !is_joined(&changed) {
        changed.drop_unjoined_ends();
        changed.threads[array.clone()]
            .iter_mut()
            .for_each(|it| it.declaration = array.end);
        *machine = changed;
    }
}
