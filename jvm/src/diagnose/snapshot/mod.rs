//! One dump, understood: what each group of threads does, where it sits, and whom it waits for.

pub mod activity;
mod gap;
mod holders;
mod placement;
mod spares;

use super::{
    dump::{Dump, Form, GroupId, Stack, Thread},
    frame::{Frame, Origin},
    history::History,
};
use activity::{Activity, Need};
pub use gap::Gap;
pub use holders::{Holders, Outlook};

/// Where a thread is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    Platform,
    BusyCarrier,
    IdleCarrier,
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
}

/// Why a virtual thread that blocks cannot unmount.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pin<'a> {
    Monitor,
    Initialiser(&'a Frame),
    Native,
}

/// The threads of one group.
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
    pub placement: Placement,
    pub holders: Holders,
}

impl<'a> Group<'a> {
    pub fn site(&self) -> Option<&'a Frame> {
        site(self.frames.iter().copied())
    }

    /// The frame that asked to block.
    pub fn caller(&self) -> Option<&'a Frame> {
        self.frames
            .iter()
            .copied()
            .find(|it| !activity::is_machinery(it))
    }

    /// The innermost frame that pins on every JDK.
    pub fn visible_pin(&self) -> Option<Pin<'a>> {
        let mut frames = self.frames.iter().enumerate();
        frames.find_map(|(depth, frame)| match depth {
            _ if frame.is_initialiser() => Some(Pin::Initialiser(frame)),
            1.. if frame.is_native() && !activity::is_machinery(frame) => Some(Pin::Native),
            _ => None,
        })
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

    pub fn writes_dump(&self) -> bool {
        self.is_in("jdk.internal.vm.ThreadDumper")
    }

    /// Whether it waits, with no timeout, for a signal that may never come. A thread that waits
    /// for an item waits for work, and `main` may only keep the process alive.
    pub fn awaits_signal(&self) -> bool {
        matches!(self.activity, Activity::Waiting(need) if need != Need::Item && !need.has_holder())
            && self.site().is_some()
            && !self.is_main()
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

    /// Whether it is in the program's code, and will go on without another thread's help.
    pub fn is_active(&self) -> bool {
        !matches!(self.activity, Activity::Waiting(_)) && self.site().is_some()
    }
}

pub struct Snapshot<'a> {
    pub dump: &'a Dump,
    /// One for each group of the dump, in its order.
    pub groups: Vec<Group<'a>>,
    pub busy_carriers: usize,
    pub idle_carriers: usize,
    /// Idle too, but beyond the parallelism, so that none will be woken.
    pub spare_carriers: usize,
    pub gap: Option<Gap>,
    /// Whether sockets are polled by virtual threads, as on Linux from JDK 22.
    pollers_need_carriers: bool,
    /// Whether `synchronized` pins, as it does before JDK 24.
    pub monitors_pin: bool,
}

impl<'a> Snapshot<'a> {
    pub fn of(history: &History<'a>) -> Self {
        let dump = history.latest;
        let groups = dump.groups.iter().enumerate().map(|(id, (stack, group))| {
            let frames: Vec<_> = dump.frames(stack).collect();
            let seen = activity::classify(&frames, stack);
            Group {
                id,
                count: group.count,
                sample: &group.sample,
                stack,
                activity: history.clarify(seen, &group.sample),
                frames,
                is_guessed: false,
                placement: Placement::Platform,
                holders: Holders::Unknown,
            }
        });
        let has_states = dump.form != Form::Print && dump.has_owners();
        let mut snapshot = Self {
            dump,
            groups: groups.collect(),
            busy_carriers: 0,
            idle_carriers: 0,
            spare_carriers: 0,
            gap: None,
            pollers_need_carriers: false,
            monitors_pin: dump.jdk.map_or(!has_states, |it| it < 24),
        };
        snapshot.find_carriers();
        // That is the JDK's name for the platform thread that polls the virtual pollers.
        snapshot.pollers_need_carriers = snapshot.has_platform_thread("MasterPoller");
        snapshot.place_virtual_threads();
        snapshot.find_holders();
        snapshot.find_spares(history);
        snapshot.gap = snapshot.find_gap(history);
        snapshot
    }

    pub fn pin(&self, group: &Group<'a>) -> Pin<'a> {
        let unseen = if self.monitors_pin {
            Pin::Monitor
        } else {
            Pin::Native
        };
        group.visible_pin().unwrap_or(unseen)
    }

    pub fn placed(&self, placement: Placement) -> impl Iterator<Item = &Group<'a>> + Clone {
        self.groups
            .iter()
            .filter(move |it| it.placement == placement)
    }

    /// The program's virtual threads that are unmounted.
    pub fn without_carrier(&self) -> impl Iterator<Item = &Group<'a>> + Clone {
        self.placed(Placement::Unmounted)
            .filter(|it| it.site().is_some() || it.frames.is_empty())
    }

    pub fn is_saturated(&self) -> bool {
        self.busy_carriers > 0 && self.idle_carriers == 0
    }

    fn has_platform_thread(&self, prefix: &str) -> bool {
        let mut platform = self.placed(Placement::Platform).flat_map(|it| it.sample);
        platform.any(|&it| self.dump.name(it).starts_with(prefix))
    }

    pub fn stem(&self, thread: Thread) -> &'a str {
        stem(self.dump.name(thread))
    }

    /// What the names of its threads start with, if they differ only in their numbers.
    pub fn family(&self, group: &Group<'_>) -> Option<&'a str> {
        let mut stems = group.sample.iter().map(|&it| self.stem(it));
        let first = stems.next()?;
        stems.all(|it| it == first).then_some(first)
    }
}

/// The first frame of the user's own code or, failing that, of a library.
pub fn site<'a>(frames: impl Iterator<Item = &'a Frame> + Clone) -> Option<&'a Frame> {
    let first = |origin| frames.clone().find(|it| it.origin == origin);
    first(Origin::Own).or_else(|| first(Origin::Library))
}

/// `request` for `request-12`.
pub fn stem(name: &str) -> &str {
    name.trim_end_matches(|it: char| it.is_numeric() || "-_#. ".contains(it))
}

pub fn total<'a, 'b: 'a>(groups: impl IntoIterator<Item = &'a Group<'b>>) -> usize {
    groups.into_iter().map(|it| it.count).sum()
}
