//! Shows once what happens several times in a row: a loop, or threads of one array doing the same.

use std::{collections::HashMap, ops::Range};

use itertools::Itertools;
use pinproof_core::analysis::idle_steps;

use super::{Line, Mounted, Sentence, Story, phrase};
use crate::{Name, Place};

/// The longest run of steps that is looked for again.
const LONGEST_PERIOD: usize = 64;
/// Fewer steps than this are shown even if they play no part.
const SHORTEST_ASIDE: usize = 4;

/// Consecutive steps, shown as one round of `rows`.
pub struct Block<'a> {
    pub steps: Range<usize>,
    pub rows: Vec<Row<'a>>,
    /// How many rounds there are, unless the rows say so themselves, as "4 × request" does.
    pub rounds: Option<usize>,
}

/// One step, or the same step of every round.
pub struct Row<'a> {
    pub who: String,
    pub sentence: Sentence,
    pub place: Option<&'a Place>,
    pub on_carriers: Vec<Option<Mounted<'a>>>,
}

impl<'a> Story<'a> {
    /// The whole trace. No block reaches across the start of the lap, or hides a fault.
    pub fn folded(&self) -> Vec<Block<'a>> {
        let mut kinds = HashMap::new();
        let kind_of = |line: &Line<'a>| {
            let Line { step, sentence, .. } = line;
            let key = (
                step.thread.family(),
                &step.place,
                phrase::skeleton(&sentence.to_string()),
            );
            let next = kinds.len();
            *kinds.entry(key).or_insert(next)
        };
        let kinds: Vec<usize> = self.lines.iter().map(kind_of).collect();
        let last = kinds
            .len()
            .saturating_sub(usize::from(self.finding.fault.is_some()));
        let lap = self.finding.lap.unwrap_or(0).min(last);

        let idle = idle_steps(self.finding);
        let mut blocks = Vec::new();
        let mut at = 0;
        for end in [lap, last, kinds.len()] {
            while at < end {
                let aside = idle[at..end].iter().take_while(|&&idle| idle).count();
                if aside >= SHORTEST_ASIDE {
                    blocks.push(self.bystanders(at..at + aside));
                    at += aside;
                    continue;
                }
                let (period, rounds) = best_repeat(&kinds[at..end], &self.lines[at..end]);
                blocks.push(self.block(at..at + period * rounds, period));
                at += period * rounds;
            }
        }
        blocks
    }

    pub fn fails_in(&self, block: &Block) -> bool {
        self.finding.fault.is_some() && block.steps.end == self.lines.len()
    }

    fn bystanders(&self, steps: Range<usize>) -> Block<'a> {
        let threads = self.lines[steps.clone()].iter().map(|it| &it.step.thread);
        let row = Row {
            who: match threads.clone().map(Name::family).all_equal() {
                true => phrase::threads(threads),
                false => "others".into(),
            },
            sentence: Sentence {
                text: "(steps that play no part)".into(),
                pin: None,
            },
            place: None,
            on_carriers: self.lines[steps.end - 1].on_carriers.clone(),
        };
        Block {
            steps,
            rows: vec![row],
            rounds: None,
        }
    }

    fn block(&self, steps: Range<usize>, period: usize) -> Block<'a> {
        let lines = &self.lines[steps.clone()];
        let copies = |offset: usize| lines[offset..].iter().step_by(period);
        let one_round_each =
            (0..period).all(|at| copies(at).map(|it| &it.step.thread).all_unique());
        let row = |offset: usize| {
            let first = &lines[offset];
            // Each thread is drawn as its own step leaves it, and a loop as in its last round.
            let mut on_carriers = copies(offset)
                .next_back()
                .unwrap_or(first)
                .on_carriers
                .clone();
            for copy in copies(offset).filter(|_| one_round_each) {
                for (mounted, theirs) in on_carriers.iter_mut().zip(&copy.on_carriers) {
                    if theirs.is_some_and(|it| *it.thread == copy.step.thread) {
                        *mounted = *theirs;
                    }
                }
            }
            Row {
                who: phrase::threads(copies(offset).map(|it| &it.step.thread)),
                sentence: Sentence {
                    text: first
                        .in_context(&phrase::merge(copies(offset).map(|it| &*it.sentence.text))),
                    pin: first.sentence.pin.as_ref().map(|_| {
                        phrase::merge(copies(offset).filter_map(|it| it.sentence.pin.as_deref()))
                    }),
                },
                place: first.step.place.as_ref(),
                on_carriers,
            }
        };
        Block {
            rows: (0..period).map(row).collect(),
            rounds: (!one_round_each).then_some(lines.len() / period),
            steps,
        }
    }
}

/// The period and the number of rounds that save most rows at the start of `kinds`.
fn best_repeat(kinds: &[usize], lines: &[Line]) -> (usize, usize) {
    let mut best = (1, 1);
    for period in 1..=LONGEST_PERIOD.min(kinds.len() / 2) {
        let matching = kinds
            .iter()
            .zip(&kinds[period..])
            .take_while(|(a, b)| a == b);
        let rounds = 1 + matching.count() / period;
        let saved = period * (rounds - 1);
        // Two rounds that differ at all are easier to follow one by one.
        let is_exact = || (0..period).all(|at| lines[at].step == lines[at + period].step);
        if saved > (best.0 * (best.1 - 1)).max(1) && (rounds > 2 || is_exact()) {
            best = (period, rounds);
        }
    }
    best
}
