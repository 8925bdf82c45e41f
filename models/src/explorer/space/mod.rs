//! The state space that is searched: the machine, seen through its reductions.
//!
//! `docs/explorer.md` has the argument for each reduction.

mod bits;
mod layout;
mod outline;
mod packer;
mod sharing;
mod symmetry;
mod unread;
mod walker;

use pinproof_core::policy::MonitorOwner;

pub(super) use outline::outline;
pub(super) use packer::{Order, Packer};
pub(super) use unread::without_unread_ints;
pub(super) use walker::{Edge, Stride, Walker};

use self::layout::Layout;
use self::sharing::Sharing;
use super::Reductions;
use crate::machine::{Kind, Machine, ObjectId, Pc, State, ThreadId};

/// How much a stored state says about which carrier is which.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Carriers {
    Exact,
    /// Only which are the same. A monitor's owner can move, so that matters.
    Renamed,
    /// Only how many are taken.
    Counted,
}

#[derive(Debug)]
pub(super) struct Space {
    pub machine: Machine,
    /// The sets of two or more interchangeable threads.
    groups: Vec<Vec<ThreadId>>,
    /// For each thread, the one before it in its group.
    twins: Vec<Option<ThreadId>>,
    /// For each instruction, whether it may be fused with the steps around it.
    unseen: Vec<bool>,
    /// For each object, whether at most one thread uses it.
    private: Vec<bool>,
    carriers: Carriers,
    keeps_favour: bool,
    /// It has no edge on which a long timeout expires while other threads could still run.
    pub defers_long_timeouts: bool,
    layout: Layout,
}

impl Space {
    pub fn new(machine: Machine, reductions: Reductions) -> Self {
        let sharing = Sharing::of(&machine);
        let groups = match reductions.symmetry {
            true => symmetry::groups(&machine, &sharing),
            false => Vec::new(),
        };
        let mut twins = vec![None; machine.threads.len()];
        for pair in groups.iter().flat_map(|group| group.windows(2)) {
            twins[pair[1]] = Some(pair[0]);
        }
        let carriers = match reductions.forgetting {
            false => Carriers::Exact,
            true if owners_can_move(&machine) => Carriers::Renamed,
            true => Carriers::Counted,
        };
        Self {
            groups,
            twins,
            unseen: match reductions.fusion {
                true => sharing.unseen_steps(&machine),
                false => Vec::new(),
            },
            private: (0..machine.objects.len())
                .map(|it| sharing.is_private(it))
                .collect(),
            carriers,
            keeps_favour: !reductions.forgetting || machine.has_loops(),
            defers_long_timeouts: false,
            layout: Layout::new(&machine, &sharing, carriers),
            machine,
        }
    }

    /// How many kinds of thread there are, counting each group as one.
    pub fn kinds_of_thread(&self) -> usize {
        self.twins.iter().filter(|twin| twin.is_none()).count()
    }

    /// Each group, and each thread that is in none, in order of their first threads.
    pub fn sets_of_alike_threads(&self) -> impl Iterator<Item = Vec<ThreadId>> {
        let firsts = (0..self.twins.len()).filter(|&id| self.twins[id].is_none());
        firsts.map(
            |id| match self.groups.binary_search_by_key(&id, |it| it[0]) {
                Ok(group) => self.groups[group].clone(),
                Err(_) => vec![id],
            },
        )
    }

    pub fn is_private(&self, object: ObjectId) -> bool {
        self.private[object]
    }

    /// For each step on data, whether it commutes with all that other threads can do meanwhile.
    pub fn commuting_steps(&self) -> Vec<bool> {
        let sharing = Sharing::of(&self.machine);
        let steps = sharing.unseen_steps(&self.machine).into_iter();
        (steps.zip(sharing.guarded_reads(&self.machine)))
            .map(|(is_unseen, is_guarded)| is_unseen || is_guarded)
            .collect()
    }

    /// The instruction at `pc`, in its own thread and in each that can change places with it.
    pub fn alike(&self, pc: Pc) -> impl Iterator<Item = (ThreadId, Pc)> {
        let (id, threads) = (self.machine.thread_at(pc), &self.machine.threads);
        let group = self.groups.iter().find(|it| it.binary_search(&id).is_ok());
        let offset = pc - threads[id].code.start as Pc;
        let members = group.cloned().unwrap_or_else(|| vec![id]);
        members
            .into_iter()
            .map(move |id| (id, threads[id].code.start as Pc + offset))
    }

    /// Whether it can matter which carrier a thread mounts on.
    pub fn carriers_matter(&self) -> bool {
        owners_can_move(&self.machine)
    }

    /// The carriers to try for a mount: one of each kind that can be told apart.
    fn carrier_choices(&self, state: &State, choices: &mut Vec<u16>) {
        let free = self.machine.free_carriers(state);
        match self.carriers {
            Carriers::Exact => choices.extend(free),
            Carriers::Counted => choices.extend(free.take(1)),
            Carriers::Renamed => {
                let monitors = self.machine.objects.iter().zip(&state.cells);
                let carrier_ids = monitors
                    .filter_map(|(it, cell)| (it.kind == Kind::Monitor).then_some(cell.value));
                let is_recorded = |carrier: &u16| {
                    carrier_ids
                        .clone()
                        .any(|carrier_id| carrier_id == i32::from(*carrier) + 1)
                };
                let last_recorded = carrier_ids.clone().max().unwrap_or(0);
                let low = free.take_while(|&carrier| i32::from(carrier) < last_recorded);
                choices.extend(low.filter(is_recorded));
                choices.extend(
                    self.machine
                        .free_carriers(state)
                        .find(|it| !is_recorded(it)),
                );
                choices.sort_unstable();
            }
        }
    }
}

/// Whether a thread can leave the carrier that a monitor has recorded for it.
fn owners_can_move(machine: &Machine) -> bool {
    machine.policy.monitor_owner == MonitorOwner::Carrier
        && !machine.policy.monitors_pin
        && machine.objects.iter().any(|it| it.kind == Kind::Monitor)
}
