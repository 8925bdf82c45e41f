//! Which classes a class can set initialising. A thread that waits for another's initialiser calls
//! no hook, and one that has it running already passes unseen, so only bytecode shows a cycle.

use std::collections::BTreeSet;

use pinproof_classfile::{Class, Damage, op};

use super::probes::is_jdk;
use crate::hash;

/// The hashes of the names of other classes of the program.
#[derive(Debug, Default)]
pub struct Uses {
    /// Its superclass, and those that its initialiser uses, also through its other methods.
    pub by_initialiser: BTreeSet<u32>,
    /// Those that any method but the initialiser uses.
    pub by_others: BTreeSet<u32>,
}

impl Uses {
    /// Those of `class`.
    pub fn of(class: &Class<'_>) -> Result<Self, Damage> {
        let (own, pool, mut uses) = (class.name()?, &class.pool, Self::default());
        let other = |name: &str| (name != own && !is_jdk(name)).then(|| hash(name.bytes()));
        uses.by_initialiser
            .extend(class.super_name()?.and_then(other));

        // For each method: its name and descriptor, the classes that it uses, and its own calls.
        let mut methods = Vec::new();
        for method in &class.methods {
            let Some(code) = class.code(method)? else {
                continue;
            };
            let (mut used, mut calls) = (Vec::new(), Vec::new());
            for instruction in code.instructions() {
                let instruction = instruction?;
                match instruction.opcode {
                    op::NEW => used.extend(other(pool.class(instruction.index())?)),
                    op::GETSTATIC | op::PUTSTATIC | op::INVOKEVIRTUAL..=op::INVOKESTATIC => {
                        let member = pool.reference(instruction.index())?;
                        if member.class == own {
                            calls.push((member.name, member.descriptor));
                        } else if instruction.opcode != op::INVOKEVIRTUAL {
                            used.extend(other(member.class));
                        }
                    }
                    _ => {}
                }
            }
            let name = (pool.utf8(method.name)?, pool.utf8(method.descriptor)?);
            if name.0 != "<clinit>" {
                uses.by_others.extend(&used);
            }
            methods.push((name, used, calls));
        }
        let mut reached = vec![("<clinit>", "()V")];
        while let Some(name) = reached.pop() {
            if let Some(index) = methods.iter().position(|it| it.0 == name) {
                let (_, used, calls) = methods.swap_remove(index);
                uses.by_initialiser.extend(used);
                reached.extend(calls);
            }
        }
        Ok(uses)
    }
}
