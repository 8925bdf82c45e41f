//! A brief look past the size at which a program is safe.

use itertools::Itertools;
use pinproof_core::policy::Policy;

use super::many::Ascent;
use super::options::Budget;
use super::probe::probe;
use super::space::Space;
use super::{Options, Reductions};
use crate::Program;
use crate::machine::Machine;
use crate::report::{Cause, Finding, Note, Profile, Stuck, Wait};

/// In states times their threads, for each size of array.
const WORK: u64 = 1 << 18;

/// How many sizes of array are tried, from the largest.
const SIZES: usize = 3;

/// Gives [`Note::FailsWithMore`] if `program`, which is safe under `profile`, hangs once its arrays
/// of threads are longer, even if that takes more than `max_pool`. None proves nothing.
pub fn with_more_threads(
    program: &Program,
    profile: Profile,
    options: &Options<'_>,
) -> Option<Note> {
    let options = Options {
        all: false,
        verdict_only: true,
        ..*options
    };
    let arrays = program
        .threads
        .declarations()
        .iter()
        .filter(|it| it.is_array);
    let sizes = arrays.map(|it| it.numbers.len()).filter(|&it| it > 0);
    let sizes = sizes.sorted().rev().dedup().take(SIZES);
    sizes.filter(|_| program.many().is_none()).find_map(|size| {
        let (open, policy) = (program.opened(size), profile.policy());
        let failure = Ascent::new(&open, policy, &options, size, WORK).search(0)?;
        let (finding, count) = (failure.findings.first()?, failure.count?);
        let grown = open.threads.declarations().iter().filter(|it| it.is_many);
        is_for_want_of_room(&open, count, finding, policy, &options).then(|| Note::FailsWithMore {
            threads: grown.map(|it| it.name.clone()).collect(),
            count,
            verdict: finding.verdict,
            cause: finding.cause,
        })
    })
}

/// Whether `finding` is a hang that the added threads cause by their number. They can also fail
/// because the rest was written for fewer: a latch counts them, or another thread serves just so
/// many.
fn is_for_want_of_room(
    open: &Program,
    count: usize,
    finding: &Finding,
    policy: Policy,
    options: &Options<'_>,
) -> bool {
    if !matches!(
        finding.cause,
        Some(Cause::CarriersExhausted | Cause::WakeUpLost)
    ) {
        let is_alone = open.threads.declarations().len() == 1 && open.has_alike_threads();
        let lacks_permit = |it: &Stuck| matches!(it.wait, Wait::Permit { .. });
        let is_ring = finding.cause == Some(Cause::LockCycle);
        return is_alone && (is_ring || finding.stuck.iter().any(lacks_permit));
    }
    let grown = open.with_count(count);
    let roomy = Program {
        carriers: grown.threads.len() + 2,
        max_pool: None,
        ..grown
    };
    Machine::new(&roomy, policy, options.no_timeouts).is_ok_and(|machine| {
        let (steps, space) = (machine.code.len(), Space::new(machine, Reductions::ALL));
        probe(&space, steps, Budget::of(options)).is_none()
    })
}
