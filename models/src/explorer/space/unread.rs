//! Drops the ints on which nothing depends, such as a count of requests that is only ever raised.

use crate::machine::{Instruction, Machine, ObjectId, Op, Operand, Term};
use crate::program::BinaryOp;

/// `machine` without the assignments that no test, index or division can notice. With enough
/// threads such an int would leave the range that the checker stores, though nothing fails.
pub(in crate::explorer) fn without_unread_ints(mut machine: Machine) -> Machine {
    let mut is_read = vec![false; machine.objects.len()];
    let mut unread = Vec::from_iter(0..machine.code.len());
    loop {
        let before = unread.len();
        unread.retain(|&pc| {
            let (at, targets) = (&machine.code[pc], targets(&machine, &machine.code[pc]));
            let matters = targets.is_empty()
                || targets.iter().any(|&it| is_read[it])
                || at.op.terms().any(can_fail);
            if matters {
                (at.touched().into_iter().chain(targets)).for_each(|it| is_read[it] = true);
            }
            !matters
        });
        if unread.len() == before {
            break;
        }
    }
    unread.into_iter().for_each(|pc| machine.code[pc].skip());
    machine.tidy();
    machine
}

/// What `at` assigns to, if it does nothing else.
fn targets(machine: &Machine, at: &Instruction) -> Vec<ObjectId> {
    let objects = match at.op {
        Op::Read(_) => machine.code[at.next as usize].objects,
        Op::Write(_) | Op::Load(_) | Op::Set(_) | Op::Add(_) => at.objects,
        _ => [None; 2],
    };
    Vec::from_iter(objects.into_iter().flatten().map(|it| it as ObjectId))
}

fn can_fail(term: &Term) -> bool {
    match term {
        Term::Number(_) | Term::Variable(Operand::Cell(_)) => false,
        Term::Variable(Operand::Fault(_)) => true,
        Term::Unary(_, operand) => can_fail(operand),
        Term::Binary(BinaryOp::Divide | BinaryOp::Remainder, left, right) => {
            can_fail(left) || !matches!(**right, Term::Number(divisor) if divisor != 0)
        }
        Term::Binary(_, left, right) => can_fail(left) || can_fail(right),
    }
}
