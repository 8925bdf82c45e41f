//! Everything that the renderers say about a finding, derived once from its steps.

mod dump;
mod ending;
mod fold;
mod graph;
mod headline;
mod narrate;
pub mod phrase;
mod status;
mod tags;
#[cfg(test)]
mod tests;
mod timeline;

use std::collections::BTreeSet;

pub use fold::{Block, Row};
pub use graph::cycle_in_words;
pub use narrate::{PINNED, Sentence};
pub use pinproof_core::analysis::Phase;
use pinproof_core::analysis::{WaitGraph, World};
pub use timeline::Lane;

use super::{Action, Cause, CheckResult, Finding, Name, Step};

/// A finding, told.
pub struct Story<'a> {
    pub result: &'a CheckResult,
    pub finding: &'a Finding,
    /// The carriers worth a column, in order.
    pub carriers: Vec<usize>,
    /// One for each step.
    pub lines: Vec<Line<'a>>,
    end: World<'a>,
}

/// One step, told.
pub struct Line<'a> {
    pub step: &'a Step,
    pub sentence: Sentence,
    /// The thread before it could have gone on: this one runs beside it and gets there first.
    pub overtakes: bool,
    /// Who is on each of the story's carriers afterwards.
    pub on_carriers: Vec<Option<Mounted<'a>>>,
}

/// A mounted thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mounted<'a> {
    pub thread: &'a Name,
    pub phase: Phase,
}

impl<'a> Story<'a> {
    pub fn new(result: &'a CheckResult, finding: &'a Finding) -> Self {
        let mut carriers = BTreeSet::new();
        carriers.extend(finding.trace.iter().filter_map(|step| match step.action {
            Action::Mount { carrier } => Some(carrier),
            _ => None,
        }));
        if finding.cause == Some(Cause::WakeUpLost) {
            // The carrier that sleeps through its wake-up may never have been used.
            carriers.extend((0..result.carriers).find(|it| !carriers.contains(it)));
        }
        let end = World::new(finding);
        let carriers = carriers.into_iter().collect();
        let mut story = Self {
            result,
            finding,
            carriers,
            lines: Vec::new(),
            end,
        };
        (0..finding.trace.len()).for_each(|index| story.tell(index));
        story
    }

    pub fn wait_graph(&self) -> WaitGraph<'a> {
        WaitGraph::new(self.finding, &self.end)
    }

    fn tell(&mut self, index: usize) {
        let step = &self.finding.trace[index];
        let overtakes = self.lines.last().is_some_and(|line| {
            let previous = &line.step.thread;
            *previous != step.thread && self.end.thread(previous).phase() == Phase::Running
        });
        let text = match &self.finding.fault {
            Some(fault) if index + 1 == self.finding.trace.len() => {
                narrate::failure(step, fault, &self.end)
            }
            _ => narrate::step(step, &self.end),
        };
        self.end.advance(self.finding, index);
        let sentence = narrate::with_effect(text, step, &self.end);
        let mut on_carriers = vec![None; self.carriers.len()];
        for (&thread, state) in &self.end.threads {
            if let Some(column) = state
                .carrier
                .and_then(|it| self.carriers.binary_search(&it).ok())
            {
                on_carriers[column] = Some(Mounted {
                    thread,
                    phase: state.phase(),
                });
            }
        }
        self.lines.push(Line {
            step,
            sentence,
            overtakes,
            on_carriers,
        });
    }
}

impl Line<'_> {
    /// The sentence, with the reason for a switch that the line before does not give.
    pub fn in_context(&self, sentence: &str) -> String {
        match self.overtakes {
            true => format!("meanwhile {sentence}"),
            false => sentence.to_owned(),
        }
    }
}
