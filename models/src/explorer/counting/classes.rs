//! The sets of threads that are counted together.

use std::ops::Range;

use pinproof_core::policy::Blocking;

use crate::explorer::space::Space;
use crate::machine::{Instruction, Machine, Op, Pc, ThreadId, Waiting};

/// Threads that are alike, and start alike. The first one's code stands for all.
pub(super) struct Class {
    pub members: Vec<ThreadId>,
    /// It has `fixed + scale * many` threads.
    pub fixed: i32,
    pub scale: i32,
    /// Whether its threads can block and keep their carriers.
    pub pins: bool,
    pub is_virtual: bool,
    /// Whether its threads need not get anywhere: they are daemons, and never give up on a lock.
    pub may_spin: bool,
}

impl Class {
    /// The most threads that it can have.
    pub fn size(&self) -> usize {
        match self.scale {
            0 => self.fixed as usize,
            _ => u32::MAX as usize,
        }
    }
}

pub(super) struct Classes {
    pub all: Vec<Class>,
    /// For each thread, the position of its class.
    pub of_thread: Vec<usize>,
    /// While fewer carriers than this are taken, a thread is sure of one under every judgement.
    pub sure_carriers: usize,
    /// Whether enough threads can block on their carriers to take that many from another.
    pub can_run_out_of_carriers: bool,
}

impl Classes {
    /// None if the threads of a range of `many` differ, or a monitor can mistake its owner.
    pub fn of(space: &Space, many: &[Range<ThreadId>]) -> Option<Self> {
        let machine = &space.machine;
        if space.carriers_matter() {
            return None;
        }
        let mut sets = Vec::new();
        for group in space.sets_of_alike_threads() {
            let (unstarted, started): (Vec<_>, _) =
                (group.into_iter()).partition(|&id| machine.threads[id].unstarted);
            let mut starts = 0..machine.code.len() as Pc;
            if unstarted.len() > 1
                && starts.any(|pc| past_starts(machine, pc, &unstarted).is_some())
            {
                sets.push(unstarted);
            } else {
                sets.extend(unstarted.into_iter().map(|id| vec![id]));
            }
            sets.push(started);
        }
        sets.retain(|it| !it.is_empty());
        let mut of_thread = vec![0; machine.threads.len()];
        let mut all = Vec::new();
        for members in sets {
            members.iter().for_each(|&id| of_thread[id] = all.len());
            let (thread, code) = (&machine.threads[members[0]], machine.code_of(members[0]));
            let gives_up = |at: &Instruction| {
                at.op.takes_lock() && matches!(at.op, Op::Acquire(_, Waiting::No | Waiting::Timed))
            };
            all.push(Class {
                fixed: members.len() as i32,
                scale: 0,
                pins: code.iter().any(|at| pins(machine, members[0], at)),
                is_virtual: thread.is_virtual,
                may_spin: thread.daemon && !code.iter().any(gives_up),
                members,
            });
        }
        for threads in many {
            let class = of_thread[threads.start];
            if threads.len() < 2 || threads.clone().any(|id| of_thread[id] != class) {
                return None;
            }
            all[class].fixed -= threads.len() as i32;
            all[class].scale += 1;
        }
        let sure_carriers = machine.pool.parallelism() - usize::from(machine.can_lose_wake_up());
        let pinning = all.iter().filter(|it| it.pins).map(Class::size);
        let polls = |class: &Class| {
            let id = class.members[0];
            (machine.code_of(id).iter())
                .any(|at| at.op == Op::SocketIo && machine.needs_poller(id, at))
        };
        // Unless something else needs a carrier, the one that lacks it is among those that can pin.
        let has_other = all.iter().any(|it| it.is_virtual && !it.pins || polls(it));
        let fewest = sure_carriers + usize::from(!has_other);
        Some(Self {
            can_run_out_of_carriers: pinning.fold(0, usize::saturating_add) >= fewest,
            all,
            of_thread,
            sure_carriers,
        })
    }
}

/// Whether `thread` can block in `at` and keep a carrier.
pub(super) fn pins(machine: &Machine, thread: ThreadId, at: &Instruction) -> bool {
    let blocks = match at.op {
        Op::Enter | Op::Reenter { .. } | Op::Wait { .. } | Op::Await { .. } | Op::Init => true,
        Op::Acquire(_, waiting) => waiting != Waiting::No,
        Op::SocketIo => machine.needs_poller(thread, at),
        _ => false,
    };
    blocks && machine.threads[thread].is_virtual && at.blocking != Blocking::Unmount
}

/// Where the code goes on, if from `pc` it starts just these `threads`, one after another.
pub(super) fn past_starts(machine: &Machine, pc: Pc, threads: &[ThreadId]) -> Option<Pc> {
    threads.iter().try_fold(pc, |pc, &thread| {
        let at = &machine.code[pc as usize];
        (at.op == Op::Start(thread)).then_some(at.next)
    })
}
