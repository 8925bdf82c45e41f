//! The markings that a net reaches, and questions about them.

use itertools::Itertools;

use super::diagram::{Diagram, EMPTY, Events, Set};
use super::equation::StateEquation;
use super::net::{Effect, Guard, Net, UNBOUNDED, VariableId};
use super::{MOST_VARIABLES, Unproved, Work, order};

pub(super) struct Markings<'a> {
    net: &'a Net,
    work: &'a Work<'a>,
    diagram: Diagram<'a>,
    /// The variable at each level of the diagram, and the level of each that is in it.
    variables: Vec<VariableId>,
    levels: Vec<usize>,
    equation: Option<StateEquation>,
    /// Every marking that can be reached, and some that only rounding adds.
    pub reached: Set,
    /// For each transition, whether one of them allows it.
    pub fired: Vec<bool>,
}

impl<'a> Markings<'a> {
    pub fn reach(net: &'a Net, work: &'a Work<'a>) -> Result<Self, Unproved> {
        let variables = order::variables(net);
        if variables.len() > MOST_VARIABLES {
            return Err(Unproved::OutOfWork);
        }
        let mut levels = vec![usize::MAX; net.variables.len()];
        (variables.iter().enumerate()).for_each(|(level, &it)| levels[it] = level);
        let specs = Vec::from_iter(variables.iter().map(|&it| &net.variables[it]));
        let mut markings = Self {
            net,
            work,
            diagram: Diagram::new(specs.iter().map(|it| it.rounded_at).collect(), work),
            variables,
            levels,
            equation: None,
            reached: EMPTY,
            fired: Vec::new(),
        };
        let effects = (net.transitions.iter()).map(|it| markings.by_level(&it.effects));
        let mut events = Events::new(effects.collect(), specs.len());
        // From this count on, every start is rounded to the same marking.
        let scaled = specs.iter().filter(|it| it.scale > 0);
        for many in 1..=scaled.map(|it| it.rounded_at).max().unwrap_or(1) {
            let start = Vec::from_iter(specs.iter().map(|it| it.initial + it.scale * many));
            let reached = markings.diagram.saturate(&start, &mut events)?;
            markings.reached = markings.union(markings.reached, reached)?;
        }
        markings.fired = events.fired;
        Ok(markings)
    }

    fn by_level(&self, effects: &[Effect]) -> Vec<Effect> {
        let at_levels = effects.iter().map(|it| Effect {
            variable: self.levels[it.variable],
            ..*it
        });
        at_levels.sorted_by_key(|it| it.variable).collect()
    }

    pub fn union(&mut self, one: Set, other: Set) -> Result<Set, Unproved> {
        self.diagram.union(one, other)
    }

    /// The markings of `set` that may be within `guard`.
    pub fn with(&mut self, set: Set, guard: &Guard) -> Result<Set, Unproved> {
        self.diagram.filter(set, &self.by_level(guard), true)
    }

    /// The markings of `set` that may be within none of `guards`.
    pub fn without(&mut self, set: Set, guards: &[Guard]) -> Result<Set, Unproved> {
        (guards.iter()).try_fold(set, |set, it| {
            self.diagram.filter(set, &self.by_level(it), false)
        })
    }

    /// The most threads that a marking of `set` has in places where they can pin.
    pub fn most_pinned(&self, set: Set) -> Result<usize, Unproved> {
        let mut pins = vec![false; self.variables.len()];
        for (place, spec) in self.net.places.iter().enumerate() {
            pins[self.levels[self.net.variable_of(place)]] = spec.pins;
        }
        Ok(self.diagram.greatest_sum(set, &pins)? as usize)
    }

    /// Shows that only rounding reaches `set`: none of its markings solves the state equation.
    pub fn rule_out(&mut self, set: Set) -> Result<(), Unproved> {
        let (net, mut pending) = (self.net, Vec::from_iter((set != EMPTY).then_some(set)));
        while let Some(set) = pending.pop() {
            let is_exact =
                |&it: &VariableId| [0, UNBOUNDED].contains(&net.variables[it].rounded_at);
            if self.variables.iter().all(is_exact) {
                return Err(Unproved::Undecided);
            }
            let hull = self.diagram.hull(set)?;
            let bounds = (self.variables.iter().zip(&hull)).map(|(&variable, &(least, most))| {
                let is_rounded = most == net.variables[variable].rounded_at;
                (variable, least, (!is_rounded).then_some(most))
            });
            let equation =
                (self.equation).get_or_insert_with(|| StateEquation::of(net, &self.fired));
            if !equation.may_hold(bounds, self.work)? {
                continue;
            }
            let (level, &(least, most)) = (hull.iter().find_position(|(least, most)| least < most))
                .ok_or(Unproved::Undecided)?;
            for (least, most) in [(least + 1, most), (least, least)] {
                let half = Effect {
                    variable: level,
                    least,
                    most,
                    change: 0,
                };
                pending.push(self.diagram.filter(set, &[half], true)?);
            }
        }
        Ok(())
    }
}
