//! Cycles of threads, each wanting what the next holds, in dumps that name the holders.

use super::{Confidence, Finding, Kind};
use crate::diagnose::{
    dump::{Dump, Object, Thread},
    frame::Frame,
    history::{History, Motion, activity},
    snapshot::{activity::Need, site},
};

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
pub fn find<'a>(latest: &'a Dump, dumps: &'a [Dump]) -> Option<Finding<'a>> {
    let others = dumps.iter().filter(|it| !std::ptr::eq(*it, latest));
    [latest].into_iter().chain(others).find_map(|dump| {
        let mut cycles = cycles(dump);
        if !cycles.is_empty() {
            // `lockInterruptibly` can end one, and threads are sampled in turn.
            let history = History::around(dump, dumps);
            cycles.retain(|cycle| !cycle.iter().any(|it| history.has_gone_on(it.thread)));
        }
        let more_cycles = cycles.len().checked_sub(1)?;
        let members = cycles.swap_remove(0);
        let here = members.iter().filter_map(|it| latest.thread(it.thread.id));
        let culprits = itertools::Itertools::unique(here.map(|it| it.group())).collect();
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

/// A thread wants one thing at most, so one walk from each finds every cycle.
fn cycles(dump: &Dump) -> Vec<Vec<Member<'_>>> {
    let mut activities = vec![None; dump.groups.len()];
    let mut member = |index: usize| {
        let (id, wants) = dump.wants[index];
        let holder = dump.holder(wants).filter(|it| it.id != id)?;
        let next = dump
            .wants
            .binary_search_by_key(&holder.id, |it| it.0)
            .ok()?;
        let thread = dump.thread(id)?;
        let doing = *activities[thread.group()].get_or_insert_with(|| activity(dump, thread));
        let need = doing.need().filter(|_| doing.is_locked_out())?;
        Some((
            Member {
                dump,
                thread,
                need,
                wants,
            },
            next,
        ))
    };

    let mut cycles = Vec::new();
    let mut is_seen = vec![false; dump.wants.len()];
    for start in 0..dump.wants.len() {
        let (mut path, mut at) = (Vec::new(), start);
        while !std::mem::replace(&mut is_seen[at], true)
            && let Some((member, next)) = member(at)
        {
            path.push((at, member));
            at = next;
        }
        if let Some(first) = path.iter().position(|it| it.0 == at) {
            cycles.push(path.drain(first..).map(|it| it.1).collect());
        }
    }
    cycles
}
