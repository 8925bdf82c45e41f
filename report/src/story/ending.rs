//! The threads that are stuck for good: what each waits for, and who has that.

use indexmap::IndexMap;
use itertools::Itertools;
use pinproof_core::analysis::{Relation, Want};

use super::{Phase, Story, narrate, phrase};
use crate::{CarrierEffect, InWords, Name, Place, Step, Stuck, Wait};

/// One stuck thread, or several of an array that are stuck alike.
pub struct StuckGroup<'a> {
    pub who: String,
    pub place: Option<&'a Place>,
    pub sentence: String,
}

impl<'a> Story<'a> {
    /// Those that keep carriers come first, and those that never ran come last.
    pub fn stuck_in_order(&self) -> impl Iterator<Item = &'a Stuck> {
        let rank = |it: &&Stuck| match self.end.thread(&it.thread).phase() {
            Phase::Pinned | Phase::Spare | Phase::Running => 0,
            Phase::Runnable => 1,
            Phase::Waiting | Phase::Ended => 2,
            Phase::New => 3,
        };
        self.finding.stuck.iter().sorted_by_key(rank)
    }

    pub fn stuck_groups(&self) -> Vec<StuckGroup<'a>> {
        let mut alike: IndexMap<_, Vec<_>> = IndexMap::new();
        for stuck in self.stuck_in_order() {
            let (thread, sentence) = (self.end.thread(&stuck.thread), self.stuck_sentence(stuck));
            let place = stuck
                .place
                .as_ref()
                .or(thread.place)
                .filter(|_| thread.has_run);
            let key = (
                stuck.thread.family(),
                place,
                (phrase::skeleton(&sentence), &stuck.blockers),
            );
            alike
                .entry(key)
                .or_default()
                .push((&stuck.thread, sentence));
        }
        let group = |((_, place, _), members): (_, Vec<(&Name, String)>)| StuckGroup {
            who: phrase::threads(members.iter().map(|(name, _)| *name)),
            place,
            sentence: phrase::merge(members.iter().map(|(_, sentence)| &**sentence)),
        };
        alike.into_iter().map(group).collect()
    }

    /// The steps that it repeats for ever, as far as the trace has them.
    pub(super) fn lap_of(&self, stuck: &Stuck) -> impl Iterator<Item = &'a Step> {
        let start = self.finding.lap.unwrap_or(usize::MAX);
        let lap = self.finding.trace.iter().skip(start);
        lap.filter(|it| it.thread == stuck.thread)
    }

    fn stuck_sentence(&self, stuck: &'a Stuck) -> String {
        let thread = self.end.thread(&stuck.thread);
        let held = self.end.held_by(&stuck.thread).map(|(name, _)| name);
        let held = phrase::list(held.filter(|name| {
            self.finding
                .stuck
                .iter()
                .any(|it| it.wait.object() == Some(name))
        }));
        let mut lap = self.lap_of(stuck).peekable();
        let stays_mounted = stuck.wait != Wait::Nothing
            || (lap.peek().is_some() && lap.all(|it| it.effect != Some(CarrierEffect::Unmounted)));
        let carrier =
            thread
                .carrier
                .filter(|_| stays_mounted)
                .map(|carrier| match thread.phase() {
                    Phase::Pinned if stuck.wait != Wait::Nothing => {
                        format!("pins carrier {carrier}")
                    }
                    _ => format!("keeps carrier {carrier}"),
                });
        let lack = match (&stuck.wait, thread.pending) {
            (Wait::Nothing, _) => "runs for ever".into(),
            (Wait::Carrier, _) if !thread.has_run => "needs a carrier to start".into(),
            (Wait::Carrier, None) => "needs a carrier".into(),
            (Wait::Carrier, Some(pending)) => match pending.want {
                Want::Sleep => "needs a carrier to wake from its sleep".into(),
                Want::Socket => "needs a carrier to receive its data".into(),
                Want::Yield | Want::File | Want::Unpark => "needs a carrier to go on".into(),
                Want::Join if thread.woken => "is woken from its join, but needs a carrier".into(),
                _ if thread.woken => {
                    format!(
                        "is woken for {}, but needs a carrier",
                        narrate::wanted(pending)
                    )
                }
                _ => format!(
                    "needs a carrier to stop waiting for {}",
                    narrate::wanted(pending)
                ),
            },
            _ => format!("waits for {}{}", self.lack(stuck), self.whereabouts(stuck)),
        };
        let parts = [
            Some(lack),
            (!held.is_empty()).then(|| format!("holds {held}")),
            carrier,
        ];
        parts.into_iter().flatten().join("; ")
    }

    /// What it waits for, to follow "waits for".
    pub fn lack(&self, stuck: &Stuck) -> String {
        let pending = self.end.thread(&stuck.thread).pending;
        match (&stuck.wait, pending) {
            (Wait::Lock { object }, Some(pending)) if pending.object == object => {
                narrate::wanted(pending)
            }
            (wait, _) => wait.in_words(),
        }
    }

    /// Where that is, to follow [`Self::lack`].
    pub(super) fn whereabouts(&self, stuck: &'a Stuck) -> String {
        let obstacles = self.end.obstacles(stuck);
        let whom = phrase::threads(obstacles.iter().map(|(_, thread)| *thread));
        match obstacles.first() {
            Some((Relation::HeldBy, holder)) if self.end.thread(holder).ended => {
                format!(", which {whom} ended without releasing")
            }
            Some((Relation::HeldBy, _)) => format!(", held by {whom}"),
            Some((Relation::FreeFor, _)) => format!(", free but behind {whom}"),
            Some(_) => format!(", behind {whom}"),
            None => String::new(),
        }
    }
}
