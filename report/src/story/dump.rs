//! What a JVM's thread dump would show of a hang.

use indexmap::IndexMap;
use pinproof_core::analysis::Want;

use super::{Phase, Story, phrase};
use crate::{Action, Outcome, Step, Stuck, Wait, ring_in};

impl Story<'_> {
    /// To follow "A thread dump would show". Nothing, if no JVM would hang this way.
    pub fn thread_dump(&self) -> Option<String> {
        let stuck = &self.finding.stuck;
        if stuck.is_empty() || !self.result.profile.is_real() {
            return None;
        }
        let mut alike: IndexMap<_, Vec<_>> = IndexMap::new();
        for it in self.stuck_in_order() {
            alike.entry(self.looks(it)).or_default().push(&it.thread);
        }
        let groups = alike
            .into_iter()
            .map(|(looks, names)| format!("{} {looks}", phrase::crowd(names)));
        let mut text = groups.collect::<Vec<_>>().join("; ") + ".";

        let is_virtual = |it: &Stuck| !self.end.thread(&it.thread).platform;
        let platform_ring =
            ring_in(stuck).is_some_and(|ring| !ring.iter().any(|&at| is_virtual(&stuck[at])));
        if stuck.iter().any(is_virtual) && !platform_ring {
            text += " Take it with jcmd PID Thread.dump_to_file: jstack ";
            text += match self.result.profile.policy().monitors_pin {
                true => "has no virtual stacks",
                false => "omits unmounted threads",
            };
            text += " and sees no deadlock.";
        }
        Some(text)
    }

    fn looks(&self, stuck: &Stuck) -> &'static str {
        let thread = self.end.thread(&stuck.thread);
        let says_blocked = thread.platform || !self.result.profile.policy().monitors_pin;
        let pauses = |it: &Step| it.action == Action::Sleep || it.outcome == Some(Outcome::Queued);
        // A woken thread that lacks a carrier keeps the stack that it was parked with.
        match (thread.pending.map(|it| it.want), thread.phase()) {
            _ if self.lap_of(stuck).any(pauses) => "waiting and running by turns",
            _ if stuck.wait == Wait::Nothing => "running",
            (_, Phase::New) => "with an empty stack",
            (Some(Want::Monitor), _) if says_blocked => "blocked on a monitor",
            (Some(Want::Monitor | Want::Class), _) => "seemingly running",
            (Some(Want::Notify), _) => "in Object.wait",
            (_, Phase::Pinned) => "in parkOnCarrierThread",
            (Some(Want::Sleep), _) => "still asleep",
            (Some(Want::Yield), _) => "in Thread.yield",
            _ => "parked",
        }
    }
}
