//! Removes jumps and dead code, and numbers what is left in an order that depends only on shape.

use crate::machine::{Instruction, Machine, Op, Pc};

impl Instruction {
    /// Makes it no step at all, once the machine is tidied.
    pub fn skip(&mut self) {
        (self.op, self.objects, self.otherwise) = (Op::Jump, [None; 2], self.next);
    }

    /// The instructions that can follow it.
    pub fn successors(&self) -> impl Iterator<Item = Pc> + use<> {
        let count = match self.op {
            Op::End | Op::Fail(..) | Op::TooFar(_) => 0,
            _ if self.next == self.otherwise => 1,
            _ => 2,
        };
        [self.next, self.otherwise].into_iter().take(count)
    }
}

impl Machine {
    pub fn tidy(&mut self) {
        let mut old = std::mem::take(&mut self.code);
        let mut renumbered = vec![None; old.len()];
        for thread in &mut self.threads {
            let start = self.code.len();
            let mut order = Vec::new();
            let mut number = |old: &mut [Instruction], order: &mut Vec<Pc>, pc: Pc| {
                let pc = past_jumps(old, pc);
                *renumbered[pc as usize].get_or_insert_with(|| {
                    order.push(pc);
                    (start + order.len() - 1) as Pc
                })
            };
            number(&mut old, &mut order, thread.code.start as Pc);
            let mut links = Vec::new();
            while let Some(&pc) = order.get(links.len()) {
                let mut successors = old[pc as usize]
                    .successors()
                    .map(|to| number(&mut old, &mut order, to));
                let next = successors.next().unwrap_or((start + links.len()) as Pc);
                links.push((next, successors.next().unwrap_or(next)));
            }
            let kept = order.into_iter().zip(links);
            self.code
                .extend(kept.map(|(pc, (next, otherwise))| Instruction {
                    next,
                    otherwise,
                    ..old[pc as usize].clone()
                }));
            thread.code = start..self.code.len();
        }
    }
}

/// The first instruction from `start` that is a step. In a ring of jumps, one becomes a step.
fn past_jumps(code: &mut [Instruction], start: Pc) -> Pc {
    // A jump on the way is marked by becoming a `Spin`, so a ring ends the walk by itself.
    let (mut passed, mut pc) = (Vec::new(), start);
    while code[pc as usize].op == Op::Jump {
        let jump = &mut code[pc as usize];
        passed.push(pc);
        (jump.op, pc) = (Op::Spin, jump.otherwise);
    }
    for jump in passed {
        code[pc as usize].starts_loop |= code[jump as usize].starts_loop;
        let at = &mut code[jump as usize];
        (at.next, at.otherwise) = (pc, pc);
        if jump != pc {
            at.op = Op::Jump;
        }
    }
    pc
}
