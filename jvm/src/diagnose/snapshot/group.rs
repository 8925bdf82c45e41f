//! The threads that share a stack, and what that stack says of them.

use super::{
    Holders,
    activity::{self, Activity},
};
use crate::diagnose::{
    dump::{GroupId, Stack, Thread},
    frame::{self, Frame},
    known::{Meaning, Need, Origin},
    pins::Pin,
};

/// Where a thread is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Placement {
    Platform,
    BusyCarrier,
    IdleCarrier,
    /// On a carrier. A carrier that is itself blocked counts as its own load.
    Mounted,
    Unmounted,
}

impl Placement {
    pub fn name(self) -> &'static str {
        match self {
            Self::Platform | Self::BusyCarrier | Self::IdleCarrier => "platform",
            Self::Mounted => "mounted",
            Self::Unmounted => "unmounted",
        }
    }

    pub fn is_carrier(self) -> bool {
        matches!(self, Self::BusyCarrier | Self::IdleCarrier)
    }
}

pub struct Group<'a> {
    pub id: GroupId,
    pub count: usize,
    pub sample: &'a [Thread],
    pub stack: &'a Stack,
    /// The innermost first.
    pub frames: Vec<&'a Frame>,
    pub activity: Activity,
    /// Whether `activity` is inferred from other threads, and not read from a dump.
    pub is_guessed: bool,
    /// Whether each thread serves a request or ends the process, so that somebody waits for it.
    pub is_request: bool,
    pub placement: Placement,
    pub holders: Holders,
}

impl<'a> Group<'a> {
    pub fn site(&self) -> Option<&'a Frame> {
        frame::site(self.frames.iter().copied())
    }

    /// The frame that asked to block. For a pool, that is the application's.
    pub fn caller(&self) -> Option<&'a Frame> {
        match self.activity.need() {
            Some(Need::Pooled) => self.site(),
            _ => self
                .frames
                .iter()
                .copied()
                .find(|it| !activity::is_machinery(it)),
        }
    }

    /// What pins it on every JDK, if its stack shows that.
    pub fn visible_pin(&self) -> Option<Pin<'a>> {
        let is_carrier = match self.stack.is_virtual {
            true => activity::parks_as_carrier(&self.frames),
            false => self.placement == Placement::Mounted,
        };
        is_carrier
            .then_some(Pin::Carrier)
            .or_else(|| Pin::among(&self.frames))
    }

    /// Whether one of the JDK's methods of that name is on its stack.
    pub fn calls(&self, name: &str) -> bool {
        self.frames
            .iter()
            .any(|it| it.is_jdk() && it.name() == name)
    }

    /// Whether that class, or one inside it, is on its stack.
    pub fn is_in(&self, class: &str) -> bool {
        self.frames.iter().any(|it| it.class().starts_with(class))
    }

    pub fn has(&self, meaning: Meaning) -> bool {
        self.frames.iter().any(|it| it.means(meaning))
    }

    /// What is known to help with a wait in the library that it is in.
    pub fn advice(&self) -> Option<&'static str> {
        self.frames.iter().find_map(|it| match it.meaning {
            Some(Meaning::Advice(advice)) => Some(advice),
            _ => None,
        })
    }

    pub fn has_own_frame(&self) -> bool {
        self.frames.iter().any(|it| it.origin == Origin::Own)
    }

    pub fn writes_dump(&self) -> bool {
        self.is_in("jdk.internal.vm.ThreadDumper")
    }

    pub fn is_in_object_wait(&self) -> bool {
        self.activity.need().is_some()
            && self
                .frames
                .first()
                .is_some_and(|it| activity::is_object_wait(it))
    }

    pub fn waits_for_future(&self) -> bool {
        self.activity.need() == Some(Need::Future)
    }

    /// Whether it waits, with no timeout, for a signal that may never come. A thread that waits
    /// for an item waits for work, and `main` may only keep the process alive.
    pub fn awaits_signal(&self) -> bool {
        matches!(self.activity, Activity::Waiting(need) if !need.has_holder())
            && !self.is_idle()
            && !self.is_main()
    }

    /// Whether it runs in the JDK's code, other than that with which threads wait for each other.
    pub fn computes_in_jdk(&self) -> bool {
        self.activity.is_busy()
            && self
                .frames
                .first()
                .is_some_and(|it| it.is_jdk() && !activity::is_machinery(it))
            && self.visible_pin().is_none()
    }

    pub fn may_wait_for_class(&self) -> bool {
        self.frames
            .first()
            .is_some_and(|it| activity::may_initialise(it))
    }

    /// Whether both wait for the same kind of thing at the same place.
    pub fn queues_with(&self, other: &Self) -> bool {
        self.activity.need().is_some()
            && (self.activity.need(), self.caller()) == (other.activity.need(), other.caller())
    }

    pub fn is_main(&self) -> bool {
        self.placement == Placement::Platform
            && self.frames.last().is_some_and(|it| it.name() == "main")
    }

    /// Whether its threads go on to another task or request after this one.
    pub fn is_reused(&self) -> bool {
        self.has(Meaning::Worker) || (self.is_request && !self.stack.is_virtual)
    }

    pub fn runs_task(&self) -> bool {
        self.has(Meaning::Task) || self.has(Meaning::Worker)
    }

    /// Whether it waits as a stream does between two events, so that it may come here again and again.
    pub fn may_stream(&self) -> bool {
        self.activity == Activity::Socket
            || (self.activity.need()).is_some_and(|it| it.may_be_work() || it == Need::Room)
    }

    pub fn serves_one_request(&self) -> bool {
        self.is_request && !self.is_reused()
    }

    /// Whether it waits for work, as a poller, an acceptor, a timer or a pool's worker does, or only
    /// keeps the process alive. Such a thread releases nobody, and nobody waits for it.
    pub fn is_idle(&self) -> bool {
        let is_own = || self.has_own_frame();
        match self.activity {
            _ if self.is_request => false,
            Activity::Unstarted => false,
            _ if self.site().is_none() || self.writes_dump() => true,
            Activity::Selecting => true,
            Activity::Socket => self.has(Meaning::Acceptor),
            Activity::Native => self.is_main() && self.calls("readBytes"),
            Activity::Sleeping => self.is_main() || !(is_own() || self.runs_task()),
            Activity::Waiting(need) | Activity::TimedWaiting(need) => match need {
                Need::Item => true,
                Need::Latch | Need::Join if self.is_main() => true,
                _ => need.may_be_work() && (self.is_main() || !is_own()),
            },
            _ => false,
        }
    }

    /// Whether it is in the program's code, and will go on without another thread's help.
    pub fn is_active(&self) -> bool {
        !matches!(self.activity, Activity::Waiting(_) | Activity::Unstarted) && !self.is_idle()
    }

    /// Whether it is a platform thread of its own that sleeps or reads, as a heartbeat or a feeder does.
    pub fn is_background(&self) -> bool {
        self.placement == Placement::Platform
            && self.is_active()
            && !self.is_at_work()
            && self.activity.need().is_none()
    }

    /// Whether it is active in a request, a task or a computation.
    pub fn is_at_work(&self) -> bool {
        self.is_active()
            && match self.activity {
                Activity::TimedWaiting(_) => false,
                Activity::Sleeping | Activity::Socket => {
                    self.stack.is_virtual || self.is_reused() || self.has(Meaning::Task)
                }
                _ => true,
            }
    }
}

pub fn total<'a, 'b: 'a>(groups: impl IntoIterator<Item = &'a Group<'b>>) -> usize {
    groups.into_iter().map(|it| it.count).sum()
}
