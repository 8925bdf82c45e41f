//! Who waits for whom.

use super::words::{self, some, who};
use crate::diagnose::{
    Diagnosis,
    judge::{Confidence, Kind},
    scene::{Crowd, Holders, Seat, activity::Activity},
};

/// How many members of a ring are listed.
const MEMBERS: usize = 20;

pub struct Wait {
    pub waiter: String,
    pub wants: String,
    /// Who has it, is next for it or would give it, and how sure that is.
    pub holder: Option<(String, Confidence)>,
}

impl<'a> Diagnosis<'a> {
    /// The waits that bear on a hang, of the groups `shown`.
    pub(super) fn waits(&self, shown: &[&Crowd<'a>]) -> Vec<Wait> {
        let mut waits = Vec::new();
        let mut in_ring: &[_] = &[];
        if let Kind::Ring { members, .. } = &self.finding.kind {
            in_ring = members;
            let pairs = members.iter().zip(members.iter().cycle().skip(1));
            waits.extend(pairs.take(MEMBERS).map(|(member, next)| Wait {
                waiter: member.dump.label(member.thread),
                wants: words::thing(member.dump, member.need, Some(member.wants)),
                holder: Some((next.dump.label(next.thread), Confidence::Certain)),
            }));
        }
        let listed = &in_ring[..in_ring.len().min(MEMBERS)];
        let is_listed = |crowd: &Crowd<'_>| {
            crowd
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

    fn wait(&self, crowd: &Crowd<'a>) -> Option<Wait> {
        let scene = &self.scene;
        let waiter = who(scene, crowd);
        if matches!(crowd.activity, Activity::Unstarted | Activity::Ready) && scene.is_saturated() {
            let riders: Vec<_> = scene.seated(Seat::Mounted).collect();
            let names = some(riders.iter().map(|it| who(scene, it)), "group");
            let holder = (!riders.is_empty()).then_some((names, Confidence::Certain));
            return Some(Wait {
                waiter,
                wants: "a carrier".into(),
                holder,
            });
        }
        let need = crowd
            .activity
            .need()
            .filter(|it| it.has_holder() || crowd.seat == Seat::Mounted)?;
        let holder = match &crowd.holders {
            Holders::Unknown
                if crowd.seat == Seat::Mounted && matches!(self.finding.kind, Kind::Exhausted) =>
            {
                scene.releaser(crowd).map(|it| {
                    (
                        format!("{}, with no carrier", who(scene, it)),
                        Confidence::Possible,
                    )
                })
            }
            Holders::Unknown => None,
            Holders::Named(threads) => Some((
                some(threads.iter().map(|&it| scene.dump.label(it)), "thread"),
                Confidence::Certain,
            )),
            Holders::Suspected(groups) => {
                let names = some(
                    groups.iter().map(|&it| who(scene, &scene.crowds[it])),
                    "group",
                );
                let is_one = groups.len() == 1 && scene.crowds[groups[0]].count == 1;
                Some(if is_one {
                    (names, Confidence::Likely)
                } else {
                    (format!("one of {names}"), Confidence::Possible)
                })
            }
        };
        let wants = words::thing(scene.dump, need, scene.dump.wanted_by(crowd.sample[0].id));
        Some(Wait {
            waiter,
            wants,
            holder,
        })
    }
}
