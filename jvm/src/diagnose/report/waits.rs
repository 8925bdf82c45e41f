//! Who waits for whom.

use super::words::{self, some, who};
use crate::diagnose::{
    judge::{Analysis, Confidence, Kind},
    known::Need,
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

impl<'a> Analysis<'a> {
    /// The waits that bear on a hang, of the groups `shown`.
    pub(super) fn waits(&self, shown: &[&Group<'a>]) -> Vec<Wait> {
        let mut waits = Vec::new();
        let mut in_cycle: &[_] = &[];
        if let Kind::Cycle { members, .. } = &self.finding.kind {
            in_cycle = members;
            let pairs = members.iter().zip(members.iter().cycle().skip(1));
            waits.extend(pairs.take(MEMBERS).map(|(member, next)| Wait {
                waiter: member.dump.label(member.thread),
                wants: words::thing(member.need, &[], Some((member.dump, member.wants))),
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
        let rest: Vec<_> = shown.iter().copied().filter(|it| !is_listed(it)).collect();
        waits.extend(
            words::alike(&self.snapshot, &rest)
                .iter()
                .filter_map(|it| self.wait(it)),
        );
        waits
    }

    fn wait(&self, groups: &[&Group<'a>]) -> Option<Wait> {
        let snapshot = &self.snapshot;
        let (waiter, group) = (who(snapshot, groups), groups[0]);
        if matches!(group.activity, Activity::Unstarted | Activity::Ready)
            && snapshot.is_saturated()
        {
            let mounted: Vec<_> = snapshot.placed(Placement::Mounted).collect();
            let names = some(
                words::alike(snapshot, &mounted)
                    .iter()
                    .map(|it| who(snapshot, it)),
                "group",
            );
            let holder = (!mounted.is_empty()).then_some((names, Confidence::Certain));
            return Some(Wait {
                waiter,
                wants: "a carrier".into(),
                holder,
            });
        }
        let need = group.activity.need().filter(|it| {
            it.has_holder() || *it == Need::Pooled || group.placement == Placement::Mounted
        })?;
        let helper = snapshot
            .stranded_helper(group)
            .filter(|_| group.placement == Placement::Mounted);
        let holder = match &group.holders {
            Holders::Unknown if helper.is_some() => {
                helper.map(|it| (who(snapshot, &[it.0]), Confidence::Possible))
            }
            Holders::Unknown
                if group.placement == Placement::Mounted
                    && matches!(self.finding.kind, Kind::Exhausted | Kind::Starved) =>
            {
                snapshot.releaser(group).map(|it| {
                    (
                        format!("{}, with no carrier", who(snapshot, &[it])),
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
                    groups
                        .iter()
                        .map(|&it| who(snapshot, &[&snapshot.groups[it]])),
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
        let wants = words::thing(need, &group.frames, words::wanted(snapshot, group));
        Some(Wait {
            waiter,
            wants,
            holder,
        })
    }
}
