//! RC11 as its paper states it: every graph of a program is built whole, and kept if the axioms hold.
//! This shares no code and no shortcut with the checker. An update is two events, as in the paper.

use std::{
    collections::BTreeSet,
    ops::{BitAnd, BitOr, Mul, Sub},
    sync::atomic::Ordering::{self, *},
};

use itertools::Itertools;

use crate::program::{LOCATIONS, Op, Outcome, Program};

const MOST_EVENTS: usize = 32;

/// A row of bits for each event. `*` composes.
#[derive(Clone, Copy, Default, PartialEq)]
struct Relation([u32; MOST_EVENTS]);

macro_rules! row_by_row {
    ($($operator:ident $method:ident $rows:expr;)*) => {$(
        impl $operator for Relation {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                Self(std::array::from_fn(|row| $rows(self.0[row], other.0[row])))
            }
        }
    )*};
}

row_by_row! {
    BitOr bitor |a: u32, b: u32| a | b;
    BitAnd bitand |a: u32, b: u32| a & b;
    Sub sub |a: u32, b: u32| a & !b;
}

impl Mul for Relation {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        Self(self.0.map(|mut row| {
            let mut reached = 0;
            while row != 0 {
                reached |= other.0[row.trailing_zeros() as usize];
                row &= row - 1;
            }
            reached
        }))
    }
}

impl FromIterator<(usize, usize)> for Relation {
    fn from_iter<I: IntoIterator<Item = (usize, usize)>>(pairs: I) -> Self {
        let mut relation = Self::default();
        pairs.into_iter().for_each(|(a, b)| relation.0[a] |= 1 << b);
        relation
    }
}

impl Relation {
    fn plus(self) -> Self {
        let longer = self | (self * self);
        if longer == self { self } else { longer.plus() }
    }

    fn is_irreflexive(self) -> bool {
        (0..MOST_EVENTS).all(|it| self.0[it] >> it & 1 == 0)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Read,
    Write,
    Fence,
}

#[derive(Clone, Copy)]
struct Event {
    /// None for an initial write, whose number is its location's.
    of: Option<(usize, Op)>,
    kind: Kind,
    at: Option<usize>,
    order: Ordering,
    /// It is the read of an update, and the next event is the write.
    updates: bool,
}

/// The events of `program`, if its exchanges go as `succeeds` says.
fn events(program: &Program, mut succeeds: impl Iterator<Item = bool>) -> Vec<Event> {
    let initial = |at| Event {
        of: None,
        kind: Kind::Write,
        at: Some(at),
        order: Relaxed,
        updates: false,
    };
    let mut events = Vec::from_iter((0..LOCATIONS).map(initial));
    for (thread, ops) in program.0.iter().enumerate() {
        for &op in ops {
            let (kinds, at, order): (&[_], _, _) = match op {
                Op::Fence(order) => (&[Kind::Fence], None, order),
                Op::Load(at, order) => (&[Kind::Read], Some(at), order),
                Op::Store(at, _, order) => (&[Kind::Write], Some(at), order),
                Op::Exchange { at, failure, .. } if !succeeds.next().unwrap() => {
                    (&[Kind::Read], Some(at), failure)
                }
                Op::Swap(at, _, order)
                | Op::Add(at, _, order)
                | Op::Exchange {
                    at, success: order, ..
                } => (&[Kind::Read, Kind::Write], Some(at), order),
            };
            events.extend(kinds.iter().map(|&kind| {
                let updates = kinds.len() == 2 && kind == Kind::Read;
                Event {
                    of: Some((thread, op)),
                    kind,
                    at,
                    order,
                    updates,
                }
            }));
        }
    }
    events
}

/// The axioms, as a test of `rf`, its inverse and `mo`.
fn axioms(events: &[Event]) -> impl Fn(Relation, Relation, Relation) -> bool {
    let pairs = |holds: &dyn Fn(usize, usize) -> bool| -> Relation {
        let all = (0..events.len()).cartesian_product(0..events.len());
        all.filter(|&(a, b)| holds(a, b)).collect()
    };
    let only = |holds: &dyn Fn(Event) -> bool| pairs(&|a, b| a == b && holds(events[a]));
    let thread = |it: usize| events[it].of.map(|(thread, _)| thread);
    let sb = pairs(&|a, b| {
        a < b && thread(b).is_some() && thread(a).is_none_or(|it| Some(it) == thread(b))
    });
    let loc = pairs(&|a, b| events[a].at.is_some() && events[a].at == events[b].at);
    let rmw = pairs(&|a, b| events[a].updates && b == a + 1);
    let (id, fence) = (only(&|_| true), only(&|it| it.kind == Kind::Fence));
    let release =
        only(&|it| it.kind != Kind::Read && matches!(it.order, Release | AcqRel | SeqCst));
    let acquire =
        only(&|it| it.kind != Kind::Write && matches!(it.order, Acquire | AcqRel | SeqCst));
    let sc = only(&|it| it.order == SeqCst);
    let sc_fence = sc & fence;

    move |rf, read_from, mo| {
        let rb = read_from * mo;
        let eco = (rf | mo | rb).plus();
        let rs = id | (rf * rmw).plus();
        let sw = release * (id | (fence * sb)) * rs * rf * (id | (sb * fence)) * acquire;
        let hb = (sb | sw).plus();
        let psc = || {
            let scb = sb | ((sb - loc) * hb * (sb - loc)) | (hb & loc) | mo | rb;
            let base = (sc | (sc_fence * hb)) * scb * (sc | (hb * sc_fence));
            base | (sc_fence * (hb | (hb * eco * hb)) * sc_fence)
        };
        (hb * (id | eco)).is_irreflexive()
            && rmw & (rb * mo) == Relation::default()
            && (sb | rf).plus().is_irreflexive()
            && psc().plus().is_irreflexive()
    }
}

/// What a consistent graph shows, unless some exchange did not go as its values say.
fn outcome(events: &[Event], source: &[usize], mo: &[Vec<usize>]) -> Option<Outcome> {
    fn value(events: &[Event], source: &[usize], write: usize) -> u64 {
        match events[write].of.map(|(_, op)| op) {
            Some(Op::Store(_, new, _) | Op::Swap(_, new, _) | Op::Exchange { new, .. }) => new,
            Some(Op::Add(_, more, _)) => more + value(events, source, source[write - 1]),
            _ => 0,
        }
    }
    let mut outcome = Outcome::default();
    for (read, event) in events
        .iter()
        .enumerate()
        .filter(|(_, it)| it.kind == Kind::Read)
    {
        let value = value(events, source, source[read]);
        if let Some((
            _,
            Op::Exchange {
                expected, is_weak, ..
            },
        )) = event.of
            && event.updates != (value == expected)
            && (event.updates || !is_weak)
        {
            return None;
        }
        outcome.reads.push((value, event.updates));
    }
    outcome.memory = std::array::from_fn(|at| value(events, source, *mo[at].last().unwrap()));
    Some(outcome)
}

pub fn outcomes(program: &Program) -> BTreeSet<Outcome> {
    let exchanges = program
        .0
        .iter()
        .flatten()
        .filter(|it| matches!(it, Op::Exchange { .. }));
    let mut outcomes = BTreeSet::new();
    for succeeds in exchanges.map(|_| [false, true]).multi_cartesian_product() {
        let events = events(program, succeeds.into_iter());
        let is_consistent = axioms(&events);
        let those = |kind| events.iter().positions(move |it| it.kind == kind);
        let orders = |at: usize| {
            let writes = Vec::from_iter(
                those(Kind::Write).filter(|&it| it != at && events[it].at == Some(at)),
            );
            let orders = writes.iter().copied().permutations(writes.len());
            let in_program_order = |order: &Vec<usize>| {
                let thread = |it: usize| events[it].of.map(|(thread, _)| thread);
                (order.iter().array_combinations()).all(|[&a, &b]| a < b || thread(a) != thread(b))
            };
            Vec::from_iter(
                orders
                    .filter(in_program_order)
                    .map(|it| [vec![at], it].concat()),
            )
        };
        for mo in (0..LOCATIONS).map(orders).multi_cartesian_product() {
            let order: Relation = mo
                .iter()
                .flat_map(|it| it.iter().copied().array_combinations().map(|[a, b]| (a, b)))
                .collect();
            // To save time, an update tries only the one write that atomicity leaves it.
            let writes = |read: usize| {
                let mo = &mo[events[read].at.unwrap()];
                match mo
                    .iter()
                    .position(|&it| events[read].updates && it == read + 1)
                {
                    Some(own) => &mo[own - 1..own],
                    None => &mo[..],
                }
            };
            let choices =
                those(Kind::Read).map(|read| writes(read).iter().map(move |&write| (write, read)));
            for rf in choices.multi_cartesian_product() {
                let mut source = vec![0; events.len()];
                rf.iter().for_each(|&(write, read)| source[read] = write);
                let read_from = rf.iter().map(|&(write, read)| (read, write)).collect();
                if let Some(new) =
                    outcome(&events, &source, &mo).filter(|it| !outcomes.contains(it))
                    && is_consistent(rf.into_iter().collect(), read_from, order)
                {
                    outcomes.insert(new);
                }
            }
        }
    }
    outcomes
}
