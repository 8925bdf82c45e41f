//! Cycles of threads, each wanting what the next holds, in dumps that name the holders.

use itertools::Itertools;
use pinproof_core::graph;

use super::{Confidence, Finding, Kind};
use crate::diagnose::{
    dump::{Dump, Object, Thread},
    frame::{Frame, site},
    history::{History, Motion, activity},
    known::Need,
};

#[derive(Clone, Copy)]
pub struct Member<'a> {
    pub dump: &'a Dump,
    pub thread: Thread,
    pub need: Need,
    /// What the next member holds.
    pub wants: Object,
}

impl<'a> Member<'a> {
    pub fn site(&self) -> Option<&'a Frame> {
        site(self.dump.frames(self.dump.stack(self.thread.group())))
    }
}

/// A cycle lasts, so any of the dumps will do; `latest` is tried first.
pub fn find<'a>(history: &History<'a>) -> Option<Finding<'a>> {
    let latest = history.latest;
    history.all().find_map(|dump| {
        let mut cycles = cycles(dump);
        if !cycles.is_empty() {
            // `lockInterruptibly` can end one, and threads are sampled in turn.
            let history = history.seen_from(dump);
            cycles.retain(|cycle| !cycle.iter().any(|it| history.has_gone_on(it.thread)));
        }
        let more_cycles = cycles.len().checked_sub(1)?;
        let members = cycles.swap_remove(0);
        let here = members.iter().filter_map(|it| latest.thread(it.thread.id));
        let culprits = here.map(|it| it.group()).unique().collect();
        let kind = Kind::Cycle {
            members,
            more_cycles,
        };
        Some(Finding {
            kind,
            confidence: Confidence::Certain,
            culprits,
            motion: Motion::Unknown,
        })
    })
}

fn cycles(dump: &Dump) -> Vec<Vec<Member<'_>>> {
    // Of many waiters few hold what another wants, and only those can be in a cycle.
    let holders = dump.wants.iter().filter_map(|it| dump.holder(it.1));
    let mut activities = vec![None; dump.groups.len()];
    let members = holders.unique_by(|it| it.id).filter_map(|thread| {
        let doing = *activities[thread.group()].get_or_insert_with(|| activity(dump, thread));
        let need = doing.need().filter(|_| doing.is_locked_out())?;
        Some(Member {
            dump,
            thread,
            need,
            wants: dump.wanted_by(thread.id)?,
        })
    });
    let members = members.sorted_by_key(|it| it.thread.id).collect_vec();
    let next = |index: usize| {
        let holder = dump.holder(members[index].wants)?;
        let next = members.binary_search_by_key(&holder.id, |it| it.thread.id);
        next.ok().filter(|&it| it != index)
    };
    let cycles = graph::cycles(members.len(), next);
    cycles
        .map(|cycle| cycle.into_iter().map(|it| members[it]).collect())
        .collect()
}
