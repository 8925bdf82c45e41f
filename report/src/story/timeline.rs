//! A lane for each carrier, thread and object: what it does from which step to which.

use std::collections::HashMap;

use indexmap::IndexMap;
use serde::Serialize;

use super::{Phase, Story, World, phrase, status};
use crate::{Action, Name};

/// Moment 0 is the start, and moment `n` follows step `n`.
#[derive(Debug, Serialize)]
pub struct Timeline {
    pub carriers: Vec<Lane>,
    /// Only the threads that take a step or are stuck.
    pub threads: Vec<Lane>,
    pub objects: Vec<Lane>,
}

#[derive(Debug, Serialize)]
pub struct Lane {
    pub name: String,
    /// The two parts of its name: `request` and `[0]`.
    family: String,
    index: String,
    /// Each lasts until the next begins, and the first begins at moment 0.
    pub spans: Vec<Span>,
}

#[derive(Debug, Serialize)]
pub struct Span {
    pub from: usize,
    /// That of the thread; none for an idle carrier or an object.
    pub phase: Option<Phase>,
    pub label: String,
    /// For where the label does not fit, the longest first.
    shorter: Vec<String>,
    /// The same for labels that differ only in their numbers.
    like: String,
}

impl Lane {
    fn of(name: &Name) -> Self {
        Self::new(name.family(), name.suffix())
    }

    fn new(family: &str, index: &str) -> Self {
        Self {
            name: format!("{family}{index}"),
            family: family.into(),
            index: index.into(),
            spans: Vec::new(),
        }
    }

    fn record(&mut self, from: usize, phase: Option<Phase>, label: String, shorter: Vec<String>) {
        if self
            .spans
            .last()
            .is_none_or(|last| (last.phase, &last.label) != (phase, &label))
        {
            let like = phrase::skeleton(&label);
            self.spans.push(Span {
                from,
                phase,
                label,
                shorter,
                like,
            });
        }
    }
}

impl<'a> Story<'a> {
    pub fn timeline(&self) -> Timeline {
        let is_stuck = |name: &Name| self.finding.stuck.iter().any(|it| it.thread == name);
        let takes_part = self
            .end
            .threads
            .iter()
            .filter(|(name, it)| it.has_run || is_stuck(name));
        let mut threads: Vec<_> = takes_part
            .map(|(&name, _)| (name, Lane::of(name)))
            .collect();

        // An object is a lock if anyone ever holds it.
        let mut is_lock: IndexMap<&Name, bool> =
            self.end.objects.keys().map(|&it| (it, false)).collect();
        self.for_each_moment(|_, world| {
            for (name, object) in &world.objects {
                is_lock[name] |= !object.holders.is_empty();
            }
        });
        let mut objects: Vec<_> = is_lock.keys().map(|&name| Lane::of(name)).collect();

        // A thread that no step starts is started with the program.
        let mut starts = HashMap::new();
        for (step, moment) in self.finding.trace.iter().zip(1..) {
            if let Action::Start { object } = &step.action {
                starts.entry(object).or_insert(moment);
            }
        }
        self.for_each_moment(|moment, world| {
            for (name, lane) in &mut threads {
                let thread = world.thread(name);
                let is_started = starts.get(name).is_none_or(|&at| at <= moment);
                let (phase, label) = match thread.phase() {
                    Phase::New if is_started && !thread.platform => {
                        (Phase::Runnable, "needs a carrier to start".into())
                    }
                    phase => (phase, status::of_thread(&thread)),
                };
                lane.record(moment, Some(phase), label, Vec::new());
            }
            for (lane, (name, &is_lock)) in objects.iter_mut().zip(&is_lock) {
                let object = world.objects.get(name).cloned().unwrap_or_default();
                lane.record(
                    moment,
                    None,
                    status::of_object(&object, is_lock, world),
                    Vec::new(),
                );
            }
        });
        let tags = self.tags();
        let carriers = (0..self.carriers.len()).map(|column| self.carrier_lane(column, &tags));
        Timeline {
            carriers: carriers.collect(),
            threads: threads.into_iter().map(|(_, lane)| lane).collect(),
            objects,
        }
    }

    fn carrier_lane(&self, column: usize, tags: &HashMap<&Name, String>) -> Lane {
        let mut lane = Lane::new("carrier ", &self.carriers[column].to_string());
        let on_carriers = [None]
            .into_iter()
            .chain(self.lines.iter().map(|line| line.on_carriers[column]));
        for (moment, mounted) in on_carriers.enumerate() {
            let label = mounted.map_or("idle".into(), |mounted| match mounted.phase {
                Phase::Pinned => format!("pinned by {}", mounted.thread),
                Phase::Spare => format!("held by {}", mounted.thread),
                _ => mounted.thread.to_string(),
            });
            let shorter = mounted.map(|it| vec![it.thread.to_string(), tags[it.thread].clone()]);
            lane.record(
                moment,
                mounted.map(|it| it.phase),
                label,
                shorter.unwrap_or_default(),
            );
        }
        lane
    }

    fn for_each_moment(&self, mut visit: impl FnMut(usize, &World<'a>)) {
        let mut world = World::new(self.finding);
        visit(0, &world);
        for index in 0..self.lines.len() {
            world.advance(self.finding, index);
            visit(index + 1, &world);
        }
    }
}
