//! Proves a machine safe by counting its threads, where there are too many states to visit.
//!
//! The machine becomes a Petri [`net`] that can do all that it can, and more. The markings that the
//! net reaches are held in a decision [`diagram`], with large counts rounded to "at least so many".
//! If none of them can be a failure, the machine has none. The reverse does not hold, so this never
//! reports one. `docs/counting.md` has the argument.

mod blocking;
mod classes;
mod diagram;
mod equation;
mod markings;
mod net;
mod order;
mod recurrence;
mod transaction;

use std::cell::Cell;
use std::collections::BTreeSet;
use std::ops::Range;
use std::thread;

use itertools::Itertools;

use self::classes::Classes;
use self::markings::Markings;
use self::net::Net;
pub(super) use self::net::largest_number;
use self::recurrence::Recurrence;
use super::options::Budget;
use super::space::Space;
use crate::machine::{Machine, Pc, ThreadId};

/// Where counts are rounded. Each is tried in turn, since a low one is cheap and may be enough.
const THRESHOLDS: [i32; 8] = [2, 3, 5, 9, 17, 33, 65, 129];

/// Operations on a diagram recurse once for each variable.
const MOST_VARIABLES: usize = 20_000;
const STACK_BYTES: usize = MOST_VARIABLES * 2048;

/// That no schedule fails.
pub(super) struct Proof {
    /// The instructions in which a daemon may stay idle for ever.
    pub idle: BTreeSet<Pc>,
    /// Those in which a thread may wait for another on its carrier.
    pub pinned: BTreeSet<Pc>,
}

/// Why there is no proof.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Unproved {
    /// The net may fail, whether or not the machine can.
    Undecided,
    /// More work might find one.
    OutOfWork,
}

/// Tries to prove `space` safe in so much `work`. The threads in each range of `many` stand for
/// any number, from one up, and the same number for every range.
pub(super) fn prove(
    space: &Space,
    many: &[Range<ThreadId>],
    work: u64,
    budget: Budget<'_>,
) -> Result<Proof, Unproved> {
    let classes = Classes::of(space, many).ok_or(Unproved::Undecided)?;
    let attempt = || {
        let work = Work::new(work, budget);
        for threshold in thresholds(&space.machine, !many.is_empty()) {
            let net = Net::new(space, &classes, threshold, &work)?;
            let mut markings = Markings::reach(&net, &work)?;
            match rule_out_alarms(&net, &mut markings) {
                Err(Unproved::Undecided) if net.is_rounded || net.is_narrow => continue,
                outcome => outcome?,
            }
            match rule_out_hangs(&net, &classes, &mut markings) {
                Err(Unproved::Undecided) if net.is_rounded => {}
                outcome => return outcome,
            }
        }
        Err(Unproved::Undecided)
    };
    thread::scope(|scope| {
        let builder = thread::Builder::new().stack_size(STACK_BYTES);
        let prover = (builder.spawn_scoped(scope, attempt)).or(Err(Unproved::OutOfWork))?;
        (prover.join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// The counts from which the net says "so many or more", in the order in which they are tried.
fn thresholds(machine: &Machine, has_many: bool) -> Vec<i32> {
    // To count far past every number in the code has no use but for a class of just that size.
    let useful = net::largest_number(machine).saturating_mul(2).max(5);
    let small = THRESHOLDS.into_iter();
    let mut thresholds = small.take_while_inclusive(|&it| it < useful).collect_vec();
    // But an int may count the threads, or what each of them does.
    if !has_many {
        let threads = machine.threads.len() as i32;
        let counts = [threads + 1, 4 * threads + 1];
        for count in counts.map(|it| it.min(THRESHOLDS[THRESHOLDS.len() - 1])) {
            if thresholds.last().is_none_or(|&last| count > last) {
                thresholds.push(count);
            }
        }
    }
    thresholds
}

fn rule_out_alarms(net: &Net, markings: &mut Markings<'_>) -> Result<(), Unproved> {
    net.alarms.iter().try_for_each(|alarm| {
        let alarming = markings.with(markings.reached, alarm)?;
        markings.rule_out(alarming)
    })
}

fn rule_out_hangs(
    net: &Net,
    classes: &Classes,
    markings: &mut Markings<'_>,
) -> Result<Proof, Unproved> {
    if classes.can_run_out_of_carriers {
        rule_out_starvation(net, classes, markings)?;
    }
    let recurrence = Recurrence::of(net, classes, &markings.fired).ok_or(Unproved::Undecided)?;

    // What is left once every marking is dropped that some thread is sure to leave for good.
    let mut lasting = markings.reached;
    for (number, place) in net.places.iter().enumerate() {
        let Some(returning) = recurrence.ways_to_stay(net, number) else {
            continue;
        };
        let mut stays = markings.without(lasting, &place.enabled)?;
        for transition in returning {
            let returns = markings.with(lasting, &transition.effects)?;
            stays = markings.union(stays, returns)?;
        }
        lasting = stays;
    }
    let mut idle = BTreeSet::new();
    for (number, place) in net.places.iter().enumerate().filter(|it| it.1.is_alive) {
        let occupied = markings.with(lasting, &place.occupied)?;
        if recurrence.spins[number] {
            markings.rule_out(occupied)?;
        }
        let blocked = markings.without(occupied, &place.enabled)?;
        match markings.rule_out(blocked) {
            Err(Unproved::Undecided) if place.may_idle => _ = idle.insert(place.pc),
            outcome => outcome?,
        }
    }
    let fired = net
        .transitions
        .iter()
        .zip(&markings.fired)
        .filter(|it| *it.1);
    let places = fired
        .flat_map(|(it, _)| [it.from, it.to])
        .map(|it| &net.places[it]);
    let pinned = places.filter(|it| it.pins).map(|it| it.pc).collect();
    Ok(Proof { idle, pinned })
}

/// Threads starve only if enough are blocked on their carriers, and none that has a carrier can run.
fn rule_out_starvation(
    net: &Net,
    classes: &Classes,
    markings: &mut Markings<'_>,
) -> Result<(), Unproved> {
    let mut halted = markings.reached;
    for place in net.places.iter().filter(|it| it.has_carrier) {
        halted = markings.without(halted, &place.unhindered)?;
    }
    if markings.most_pinned(halted)? < classes.sure_carriers {
        return Ok(());
    }
    for place in net.places.iter().filter(|it| it.pins) {
        let occupied = markings.with(halted, &place.occupied)?;
        let pinned = markings.without(occupied, &place.unhindered)?;
        markings.rule_out(pinned)?;
    }
    Ok(())
}

/// What an attempt may still do. It is counted, not timed, so that every run gives one answer.
struct Work<'a> {
    left: Cell<u64>,
    budget: Budget<'a>,
}

impl<'a> Work<'a> {
    fn new(work: u64, budget: Budget<'a>) -> Self {
        let left = work.into();
        Self { left, budget }
    }

    /// Takes `amount`, on behalf of something that holds so many `bytes`.
    #[inline]
    fn spend(&self, amount: usize, bytes: impl FnOnce() -> usize) -> Result<(), Unproved> {
        let before = self.left.get();
        let left = (before.checked_sub(amount as u64)).ok_or(Unproved::OutOfWork)?;
        self.left.set(left);
        match before >> 16 == left >> 16 {
            true => Ok(()),
            false => self.budget.check(0, bytes()).or(Err(Unproved::OutOfWork)),
        }
    }
}
