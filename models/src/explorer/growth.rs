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
use crate::program::Object;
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
        let declared = open.threads.declarations().iter().enumerate();
        let grown = declared.filter(|it| it.1.is_many && !open.library.is_task(it.0));
        is_for_want_of_room(&open, count, finding, policy, &options).then(|| Note::FailsWithMore {
            threads: grown.map(|it| it.1.name.clone()).collect(),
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
    let lacks_permit = |it: &Stuck| matches!(it.wait, Wait::Permit { .. });
    let lacks_permit = finding.stuck.iter().any(lacks_permit);
    let lacks_room = match finding.cause {
        Some(Cause::CarriersExhausted | Cause::WakeUpLost) => true,
        _ => lacks_permit && !open.library.ordering.is_empty(),
    };
    if !lacks_room {
        let is_alone = open.threads.declarations().len() == 1 && open.has_alike_threads();
        return is_alone && (finding.cause == Some(Cause::LockCycle) || lacks_permit);
    }
    let mut roomy = open.with_count(count);
    let threads = roomy.threads.len();
    (roomy.carriers, roomy.max_pool) = (threads + 2, None);
    // The library's only semaphores that start with permits are its executors' workers.
    for (position, spec) in roomy.objects.specs_mut().enumerate() {
        if let (
            Object::Semaphore {
                permits: permits @ 1..,
                ..
            },
            Some(_),
        ) = (spec, open.library.owner(position))
        {
            *permits = threads as i32;
        }
    }
    Machine::new(&roomy, policy, options.no_timeouts).is_ok_and(|machine| {
        let (steps, space) = (machine.code.len(), Space::new(machine, Reductions::ALL));
        probe(&space, steps, Budget::of(options)).is_none()
    })
}
