//! Sets of vectors of numbers, as a multi-valued decision diagram. It knows no Java.
//!
//! A node at level `n` has an edge for each value of variable `n`, to the set of what can follow it.
//! Equal sets are one node, so variables that seldom meet cost their sum and not their product.

use std::ops::RangeInclusive;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::net::{Effect, UNBOUNDED};
use super::{Unproved, Work};

/// A node, and the set that it stands for.
pub(super) type Set = u32;

pub(super) const EMPTY: Set = 0;

/// The set of the vector of length 0.
const UNIT: Set = 1;

/// In order of value.
type Edges = Vec<(i32, Set)>;

type Worked<T = Set> = Result<T, Unproved>;

/// In each [`Effect`] here, the variable is a level, and a list of them is in order of level.
pub(super) struct Diagram<'a> {
    /// For each level, the value that stands for itself and all above it.
    rounded_at: Vec<i32>,
    /// A node needs no level: the length of its vectors says which it is.
    nodes: IndexSet<Box<[(i32, Set)]>, FxBuildHasher>,
    edges: usize,
    unions: FxHashMap<(Set, Set), Set>,
    /// What each event has made of each node, while sets are saturated.
    images: FxHashMap<(u32, Set), Set>,
    work: &'a Work<'a>,
}

/// The events that [`Diagram::saturate`] applies.
pub(super) struct Events {
    effects: Vec<Vec<Effect>>,
    /// For each level, the events whose first effect is there.
    starting_at: Vec<Vec<u32>>,
    /// For each event, whether some vector has allowed it.
    pub fired: Vec<bool>,
}

impl Events {
    pub fn new(effects: Vec<Vec<Effect>>, levels: usize) -> Self {
        let mut starting_at = vec![Vec::new(); levels];
        for (event, effects) in (0..).zip(&effects) {
            starting_at[effects[0].variable].push(event);
        }
        Self {
            fired: vec![false; effects.len()],
            effects,
            starting_at,
        }
    }
}

impl<'a> Diagram<'a> {
    pub fn new(rounded_at: Vec<i32>, work: &'a Work<'a>) -> Self {
        Self {
            rounded_at,
            nodes: IndexSet::from_iter([Box::default(), [(0, EMPTY)].into()]),
            edges: 0,
            unions: FxHashMap::default(),
            images: FxHashMap::default(),
            work,
        }
    }

    fn spend(&self, amount: usize) -> Worked<()> {
        let entries = self.unions.capacity() + self.images.capacity();
        let bytes = || self.nodes.capacity() * 64 + self.edges * 8 + entries * 32;
        self.work.spend(1 + amount, bytes)
    }

    fn node(&mut self, edges: Edges) -> Worked {
        self.spend(edges.len())?;
        let known = self.nodes.get_index_of(&edges[..]);
        Ok(known.unwrap_or_else(|| {
            self.edges += edges.len();
            self.nodes.insert_full(edges.into()).0
        }) as Set)
    }

    fn edge(&self, set: Set, position: usize) -> Option<(i32, Set)> {
        self.nodes[set as usize].get(position).copied()
    }

    pub fn union(&mut self, one: Set, other: Set) -> Worked {
        let key = (one.min(other), one.max(other));
        if key.0 == EMPTY || one == other {
            return Ok(key.1);
        }
        if let Some(&union) = self.unions.get(&key) {
            return Ok(union);
        }
        let mut edges = self.nodes[one as usize].to_vec();
        for position in 0.. {
            let Some((value, rest)) = self.edge(other, position) else {
                break;
            };
            self.add_edge(&mut edges, value, rest)?;
        }
        let union = self.node(edges)?;
        self.unions.insert(key, union);
        Ok(union)
    }

    /// Says whether that made the set larger.
    #[inline]
    fn add_edge(&mut self, edges: &mut Edges, value: i32, rest: Set) -> Worked<bool> {
        match edges.binary_search_by_key(&value, |it| it.0) {
            Ok(at) => {
                let union = self.union(edges[at].1, rest)?;
                Ok(std::mem::replace(&mut edges[at].1, union) != union)
            }
            Err(at) => {
                edges.insert(at, (value, rest));
                Ok(true)
            }
        }
    }

    /// What `effect` can make of `value`. It is empty if that is out of its bounds.
    #[inline]
    fn outcomes(&self, effect: &Effect, value: i32) -> RangeInclusive<i32> {
        let top = self.rounded_at[effect.variable];
        let most = if value == top { UNBOUNDED } else { value };
        let (least, most) = (value.max(effect.least), most.min(effect.most));
        let changed = |it: i32| it.saturating_add(effect.change).min(top);
        match least <= most {
            true => changed(least)..=changed(most),
            false => RangeInclusive::new(1, 0),
        }
    }

    /// Every vector that `events` lead to from `start`, by Ciardo's saturation: each node is closed
    /// under the events that begin at its level before any node above it is looked at.
    pub fn saturate(&mut self, start: &[i32], events: &mut Events) -> Worked {
        let mut set = UNIT;
        for (level, &value) in start.iter().enumerate().rev() {
            let edge = (value.min(self.rounded_at[level]), set);
            set = self.close(level, vec![edge], events)?;
        }
        Ok(set)
    }

    /// The sets that `edges` lead to are closed already.
    fn close(&mut self, level: usize, mut edges: Edges, events: &mut Events) -> Worked {
        if events.starting_at[level].is_empty() {
            return self.node(edges);
        }
        let mut pending = Vec::from_iter(edges.iter().map(|it| it.0));
        while let Some(value) = pending.pop() {
            self.spend(events.starting_at[level].len() / 4)?;
            for position in 0..events.starting_at[level].len() {
                let event = events.starting_at[level][position];
                let outcomes = self.outcomes(&events.effects[event as usize][0], value);
                if outcomes.is_empty() {
                    continue;
                }
                let rest = edges[edges.partition_point(|it| it.0 < value)].1;
                let image = self.image(event, 1, level + 1, rest, events)?;
                events.fired[event as usize] |= image != EMPTY;
                for outcome in outcomes.filter(|_| image != EMPTY) {
                    if self.add_edge(&mut edges, outcome, image)? && !pending.contains(&outcome) {
                        pending.push(outcome);
                    }
                }
            }
        }
        self.node(edges)
    }

    /// The closure of what the effects of `event`, from the `next`, make of `set`.
    fn image(
        &mut self,
        event: u32,
        next: usize,
        level: usize,
        set: Set,
        events: &mut Events,
    ) -> Worked {
        let Some(&effect) = events.effects[event as usize].get(next) else {
            return Ok(set);
        };
        if let Some(&image) = self.images.get(&(event, set)) {
            return Ok(image);
        }
        let (is_here, mut edges) = (effect.variable == level, Edges::new());
        for position in 0.. {
            let Some((value, rest)) = self.edge(set, position) else {
                break;
            };
            let outcomes = match is_here {
                true => self.outcomes(&effect, value),
                false => value..=value,
            };
            if !outcomes.is_empty() {
                let image =
                    self.image(event, next + usize::from(is_here), level + 1, rest, events)?;
                for outcome in outcomes.filter(|_| image != EMPTY) {
                    self.add_edge(&mut edges, outcome, image)?;
                }
            }
        }
        let image = self.close(level, edges, events)?;
        self.images.insert((event, set), image);
        Ok(image)
    }

    /// The vectors of `set` that may be within all the bounds of `guard`, or else those that may be
    /// outside one. A rounded value can be both.
    pub fn filter(&mut self, set: Set, guard: &[Effect], within: bool) -> Worked {
        self.filter_from(0, set, guard, within, &mut FxHashMap::default())
    }

    fn filter_from(
        &mut self,
        level: usize,
        set: Set,
        guard: &[Effect],
        within: bool,
        known: &mut FxHashMap<Set, Set>,
    ) -> Worked {
        let Some(bounds) = guard.first() else {
            return Ok(if within { set } else { EMPTY });
        };
        if let Some(&filtered) = known.get(&set) {
            return Ok(filtered);
        }
        let mut edges = self.nodes[set as usize].to_vec();
        for (value, rest) in &mut edges {
            if bounds.variable != level {
                *rest = self.filter_from(level + 1, *rest, guard, within, known)?;
                continue;
            }
            let most = match *value == self.rounded_at[level] {
                true => UNBOUNDED,
                false => *value,
            };
            let may_be_outside = *value < bounds.least || most > bounds.most;
            if within && self.outcomes(bounds, *value).is_empty() {
                *rest = EMPTY;
            } else if within || !may_be_outside {
                *rest = self.filter_from(level + 1, *rest, &guard[1..], within, known)?;
            }
        }
        edges.retain(|it| it.1 != EMPTY);
        let filtered = self.node(edges)?;
        known.insert(set, filtered);
        Ok(filtered)
    }

    /// The most that the values at the `counted` levels add up to in `set`. A rounded value makes
    /// that [`UNBOUNDED`].
    pub fn greatest_sum(&self, set: Set, counted: &[bool]) -> Worked<i32> {
        let mut sums = FxHashMap::from_iter([(set, 0i32)]);
        for (&is_counted, &top) in counted.iter().zip(&self.rounded_at) {
            for (node, sum) in std::mem::take(&mut sums) {
                self.spend(self.nodes[node as usize].len())?;
                for &(value, rest) in &self.nodes[node as usize] {
                    let value = if value == top { UNBOUNDED } else { value };
                    let sum = sum.saturating_add(if is_counted { value } else { 0 });
                    let greatest = sums.entry(rest).or_insert(sum);
                    *greatest = sum.max(*greatest);
                }
            }
        }
        Ok(sums.into_values().max().unwrap_or(0))
    }

    /// For each level, the least and the greatest value in `set`, which is not empty.
    pub fn hull(&self, set: Set) -> Worked<Vec<(i32, i32)>> {
        let (mut nodes, mut hull) = (vec![set], Vec::new());
        while nodes != [UNIT] {
            let edges = || nodes.iter().flat_map(|&it| &self.nodes[it as usize]);
            let widen =
                |(least, most): (i32, i32), it: &(i32, Set)| (least.min(it.0), most.max(it.0));
            hull.push(edges().fold((i32::MAX, i32::MIN), widen));
            nodes = edges().map(|it| it.1).collect();
            self.spend(nodes.len())?;
            nodes.sort_unstable();
            nodes.dedup();
        }
        Ok(hull)
    }
}
