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

use std::ops::Range;

use pinproof_core::policy::{Policy, PoolSize};

pub(crate) use carriers::{Judgement, Load, Sureness};
pub(crate) use code::{Instruction, Kind, Mode, Object, ObjectId, Op, Patience, Pc};
pub(crate) use rules::{Halt, Move, MoveKind, Taken};
pub(crate) use state::{Cell, Phase, State, Thread, ThreadId};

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
}

/// What never changes about a thread.
#[derive(Clone, Debug)]
pub(crate) struct ThreadCode {
    pub name: String,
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

    /// Whether a started thread that is not a daemon has not ended.
    pub fn is_unfinished(&self, state: &State) -> bool {
        let mut threads = self.threads.iter().zip(&state.threads);
        threads.any(|(code, thread)| !code.daemon && thread.is_alive())
    }

    /// Whether a schedule can come back to a state. Without a `while`, none can.
    pub fn has_loops(&self) -> bool {
        self.code.iter().any(|at| at.starts_loop)
    }
}
