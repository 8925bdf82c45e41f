//! The calls at which a thread can block, and whose help each needs to go on.

mod needs;
mod users;

use self::users::Users;

use pinproof_classfile::calls::{Call, Family, Waiting};

use super::{
    Analysis,
    flow::{Point, SpawnId, Use},
    holds::is_reader,
    jdk::{self, Act},
    things::Thing,
    threads::Kinds,
};

/// What a thread blocks on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Blocked {
    Lock,
    ReadLock,
    Permit,
    /// What another thread of this family's object does.
    Signal(Family),
    /// The lock that `System.out` has up to JDK 23.
    Console,
    Log,
    Socket,
    Database,
    Remote,
    Sleep,
    /// A function that the caller of an entry point passes in.
    Callback,
}

/// A virtual thread that may have to run before a wait can end.
#[derive(Clone, Copy, Debug)]
pub struct Need {
    /// Where it does what is waited for, if that was seen.
    pub at: Option<Point>,
    /// It is in a monitor, so where monitors pin it has a carrier already.
    pub is_in_monitor: bool,
    /// It was seen to be started as a virtual thread.
    pub is_sure: bool,
}

#[derive(Clone, Debug)]
pub struct Wait {
    pub at: Point,
    pub blocked: Blocked,
    pub is_timed: bool,
    /// What it is on, where that has an identity.
    pub thing: Option<Thing>,
    pub is_fair: bool,
    /// Some thread blocks while it holds this lock.
    pub holder_blocks: bool,
    pub need: Option<Need>,
    /// The tasks whose end it waits for.
    pub tasks: Vec<SpawnId>,
}

pub fn find(analysis: &Analysis<'_>) -> Vec<Wait> {
    /// The longest chain of platform threads between a pinned thread and the virtual one it needs.
    const MAX_CHAIN: usize = 4;
    let flows = analysis.flows;
    let mut users = Users::new(analysis);
    for _ in 0..MAX_CHAIN {
        let own = flows
            .uses
            .iter()
            .filter(|it| flows.instances[it.at.instance].is_fine);
        let waits = Vec::from_iter(own.filter_map(|it| users.wait(it)));
        users.delayed.clear();
        waits.iter().for_each(|it| users.mark_delayed(it));
    }
    let callbacks = flows
        .foreign_calls
        .iter()
        .map(|&at| Wait::plain(at, Blocked::Callback));
    flows
        .uses
        .iter()
        .filter_map(|it| users.wait(it))
        .chain(callbacks)
        .collect()
}

impl Wait {
    fn plain(at: Point, blocked: Blocked) -> Self {
        Self {
            at,
            blocked,
            is_timed: false,
            thing: None,
            is_fair: false,
            holder_blocks: false,
            need: None,
            tasks: Vec::new(),
        }
    }
}

impl Users<'_> {
    /// How a call blocks, unless it cannot, or nothing that matters is held there.
    fn wait(&self, used: &Use) -> Option<Wait> {
        let (analysis, at) = (self.analysis, used.at);
        let is_fine = analysis.flows.instances[at.instance].is_fine;
        let runs = analysis
            .threads
            .at(at)
            .filter(|it| is_fine || it.kinds.intersects(Kinds::PINNED))?;
        let plain = |blocked| Some(Wait::plain(at, blocked));
        let (blocked, call, waiting) = match used.act {
            Act::Socket => return plain(Blocked::Socket),
            Act::Stream if self.leads_to(used, jdk::SOCKET_STREAM) => {
                let server = self
                    .virtual_servers
                    .iter()
                    .find(|it| is_fine && analysis.threads.may_meet(&runs, &it.1));
                let need = server.map(|(at, runs)| Need::of(*at, runs));
                return Some(Wait {
                    need,
                    ..Wait::plain(at, Blocked::Socket)
                });
            }
            Act::Channel if !self.selecting.contains(&analysis.class(at).origin) => {
                return plain(Blocked::Socket);
            }
            Act::Fetch if is_fine => return plain(Blocked::Socket),
            Act::Database => return plain(Blocked::Database),
            Act::Remote => return plain(Blocked::Remote),
            // The level of a plain `log` is not known, and in libraries is mostly one for debugging.
            Act::Log if is_fine || analysis.flows.called_name(at) != "log" => {
                return plain(Blocked::Log);
            }
            Act::Sync(_, Call::Sleep) => return plain(Blocked::Sleep),
            // Libraries print only when told to debug.
            Act::Stream if is_fine => (
                Blocked::Console,
                Call::Acquire(Waiting::Forever),
                Waiting::Forever,
            ),
            Act::Sync(Family::Semaphore, call @ Call::Acquire(waiting)) => {
                (Blocked::Permit, call, waiting)
            }
            Act::Sync(_, call @ Call::Acquire(waiting)) => (
                if is_reader(analysis.flows, used) {
                    Blocked::ReadLock
                } else {
                    Blocked::Lock
                },
                call,
                waiting,
            ),
            // `wait(0)` has no timeout, so only a literal is surely one.
            Act::Sync(Family::Object, call @ Call::Await(_)) => {
                let is_timed = analysis
                    .flows
                    .operands(at)
                    .get(1)
                    .is_some_and(|it| it.is_literal());
                (
                    Blocked::Signal(Family::Object),
                    call,
                    if is_timed {
                        Waiting::Timed
                    } else {
                        Waiting::Forever
                    },
                )
            }
            Act::Sync(
                family,
                call @ (Call::Await(waiting) | Call::Put(waiting) | Call::Take(waiting)),
            ) => (Blocked::Signal(family), call, waiting),
            _ => return None,
        };
        let waiting = match waiting {
            _ if analysis.flows.step(at).at.is_retried => Waiting::Forever,
            Waiting::Never => return None,
            _ => waiting,
        };
        let on = |thing: Thing| {
            let mut wait = Wait {
                thing: Some(thing),
                is_timed: waiting == Waiting::Timed,
                is_fair: self.fair.contains(&thing),
                holder_blocks: self.held_long.contains(&thing),
                ..Wait::plain(at, blocked)
            };
            wait.need = match blocked {
                Blocked::Signal(family) => self.signal(&mut wait, thing, (family, call), &runs)?,
                Blocked::Permit if self.is_private(thing, &runs) => return None,
                Blocked::Permit => {
                    self.signal(&mut wait, thing, (Family::Semaphore, call), &runs)?
                }
                _ => self.lock(thing, blocked, at, &runs)?,
            }
            .filter(|it| !wait.is_timed && (blocked != Blocked::Console || it.is_sure));
            Some(wait)
        };
        let mut waits = Vec::from_iter(self.things(used).into_iter().filter_map(on));
        let tasks = waits
            .iter_mut()
            .flat_map(|it| std::mem::take(&mut it.tasks))
            .collect();
        let worst = waits
            .into_iter()
            .min_by_key(|it| it.need.map_or((true, true), |it| (false, it.is_in_monitor)))?;
        Some(Wait { tasks, ..worst })
    }
}
