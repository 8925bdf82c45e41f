//! The abstract machine: what a scenario means.
//!
//! It maps a [`State`] to the steps that can follow, exactly as `docs/language.md` has them. It
//! reduces nothing and searches nothing. It reads the [`Policy`], and never asks which JDK that is.

mod carriers;
mod code;
mod compile;
mod narrate;
mod rules;
mod state;
mod waits;

use pinproof_core::Name;
use std::collections::BTreeSet;
use std::ops::Range;

use pinproof_core::policy::{Policy, PoolSize};

pub(crate) use carriers::{Judgement, Load, Sureness};
pub(crate) use code::{Instruction, Kind, Mode, Object, ObjectId, Op, Operand, Pc, Term, Waiting};
pub(crate) use rules::{Halt, Move, MoveKind, Taken};
pub(crate) use state::{Cell, Phase, State, Thread, ThreadId};
pub(crate) use waits::Motion;

use crate::program::Span;

/// The most threads that the machine takes.
pub const MAX_THREADS: usize = 1000;

/// A program compiled for one policy.
#[derive(Clone, Debug)]
pub(crate) struct Machine {
    pub policy: Policy,
    pub pool: PoolSize,
    pub threads: Vec<ThreadCode>,
    /// The instructions of every thread, one thread after another.
    pub code: Vec<Instruction>,
    /// The objects that some instruction names.
    pub objects: Vec<Object>,
    /// Each `wait` and `await` after which no loop tests again.
    pub bare_waits: BTreeSet<Span>,
    /// The lines that have a `+=` or the like.
    pub compound_lines: BTreeSet<u32>,
    /// No step of it can be traced to a line, so threads of different declarations can be alike.
    pub is_outline: bool,
}

/// What never changes about a thread.
#[derive(Clone, Debug)]
pub(crate) struct ThreadCode {
    pub name: Name,
    /// The position of its declaration.
    pub declaration: usize,
    pub is_virtual: bool,
    pub daemon: bool,
    pub unstarted: bool,
    /// Its part of [`Machine::code`], which starts with its first instruction.
    pub code: Range<usize>,
}

impl Machine {
    pub fn code_of(&self, thread: ThreadId) -> &[Instruction] {
        &self.code[self.threads[thread].code.clone()]
    }

    /// The instruction that `thread` runs next, or is blocked in.
    #[inline]
    pub fn at(&self, thread: &Thread) -> &Instruction {
        &self.code[thread.pc as usize]
    }

    /// The thread whose code has the instruction at `pc`.
    pub fn thread_at(&self, pc: Pc) -> ThreadId {
        self.threads
            .partition_point(|it| it.code.end <= pc as usize)
    }

    /// The instructions that can come after the one at `pc`, however far on.
    pub fn after(&self, pc: Pc) -> impl Iterator<Item = &Instruction> {
        let (mut seen, mut pending) = (
            BTreeSet::new(),
            Vec::from_iter(self.code[pc as usize].successors()),
        );
        std::iter::from_fn(move || {
            let pc = std::iter::from_fn(|| pending.pop()).find(|&pc| seen.insert(pc))?;
            pending.extend(self.code[pc as usize].successors());
            Some(&self.code[pc as usize])
        })
    }

    /// Whether it takes the same steps as `other`, which is the same program under another policy.
    pub fn acts_as(&self, other: &Self) -> bool {
        let rules = |it: &Self| {
            let policy = it.policy;
            let polls = |id| {
                it.code_of(id)
                    .iter()
                    .any(|at| at.op == Op::SocketIo && it.needs_poller(id, at))
            };
            let needs_poller = (0..it.threads.len()).any(polls);
            (
                policy.monitor_owner,
                policy.successor,
                policy.loses_last_wake_up,
                needs_poller,
            )
        };
        self.code == other.code && rules(self) == rules(other)
    }

    /// Whether a schedule can come back to a state. Without a `while`, none can.
    pub fn has_loops(&self) -> bool {
        self.code.iter().any(|at| at.starts_loop)
    }
}
