//! Who waits for whom.

use super::words::{self, some, who};
use crate::diagnose::{
    Diagnosis,
    judge::{Confidence, Kind},
    snapshot::{Group, Holders, Placement, activity::Activity},
};

/// How many members of a cycle are listed.
const MEMBERS: usize = 20;

pub struct Wait {
    pub waiter: String,
    pub wants: String,
    /// Who has it, is next for it or would give it, and how sure that is.
    pub holder: Option<(String, Confidence)>,
}

impl<'a> Diagnosis<'a> {
    /// The waits that bear on a hang, of the groups `shown`.
    pub(super) fn waits(&self, shown: &[&Group<'a>]) -> Vec<Wait> {
        let mut waits = Vec::new();
        let mut in_cycle: &[_] = &[];
        if let Kind::Cycle { members, .. } = &self.finding.kind {
            in_cycle = members;
            let pairs = members.iter().zip(members.iter().cycle().skip(1));
            waits.extend(pairs.take(MEMBERS).map(|(member, next)| Wait {
                waiter: member.dump.label(member.thread),
                wants: words::thing(member.dump, member.need, Some(member.wants)),
                holder: Some((next.dump.label(next.thread), Confidence::Certain)),
            }));
        }
        let listed = &in_cycle[..in_cycle.len().min(MEMBERS)];
        let is_listed = |group: &Group<'_>| {
            group
                .sample
                .iter()
                .all(|it| listed.iter().any(|member| member.thread.id == it.id))
        };
        waits.extend(
            shown
                .iter()
                .filter(|it| !is_listed(it))
                .filter_map(|it| self.wait(it)),
        );
        waits
    }

    fn wait(&self, group: &Group<'a>) -> Option<Wait> {
        let snapshot = &self.snapshot;
        let waiter = who(snapshot, group);
        if matches!(group.activity, Activity::Unstarted | Activity::Ready)
            && snapshot.is_saturated()
        {
            let mounted: Vec<_> = snapshot.placed(Placement::Mounted).collect();
            let names = some(mounted.iter().map(|it| who(snapshot, it)), "group");
            let holder = (!mounted.is_empty()).then_some((names, Confidence::Certain));
            return Some(Wait {
                waiter,
                wants: "a carrier".into(),
                holder,
            });
        }
        let need = group
            .activity
            .need()
            .filter(|it| it.has_holder() || group.placement == Placement::Mounted)?;
        let holder = match &group.holders {
            Holders::Unknown
                if group.placement == Placement::Mounted
                    && matches!(self.finding.kind, Kind::Exhausted) =>
            {
                snapshot.releaser(group).map(|it| {
                    (
                        format!("{}, with no carrier", who(snapshot, it)),
                        Confidence::Possible,
                    )
                })
            }
            Holders::Unknown => None,
            Holders::Named(threads) => Some((
                some(threads.iter().map(|&it| snapshot.dump.label(it)), "thread"),
                Confidence::Certain,
            )),
            Holders::Suspected(groups) => {
                let names = some(
                    groups.iter().map(|&it| who(snapshot, &snapshot.groups[it])),
                    "group",
                );
                let is_one = groups.len() == 1 && snapshot.groups[groups[0]].count == 1;
                Some(if is_one {
                    (names, Confidence::Likely)
                } else {
                    (format!("one of {names}"), Confidence::Possible)
                })
            }
        };
        let wants = words::thing(
            snapshot.dump,
            need,
            snapshot.dump.wanted_by(group.sample[0].id),
        );
        Some(Wait {
            waiter,
            wants,
            holder,
        })
    }
}
