//! A closure-style mutex under a checker.

use std::{
    mem,
    panic::Location,
    ptr,
    sync::{
        self,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use pinproof_runtime::{
    event::Site,
    platform::{self, Mutex as _},
};

use super::{
    execution::{Phase, with},
    memory::{ChannelId, Link},
    spin,
    state::{Backend, Call, Move, Pace, Sabotage, TaskId, is_in, is_users},
    step,
    tasks::{self, may_switch},
    unwinding::LoomMutex,
};

pub struct Mutex<T> {
    /// It only tells loom who must wait.
    loom: Option<LoomMutex>,
    channel: ChannelId,
    /// `Some` while it is held, with the tasks that wait. In a search under loom none ever does.
    waiting: sync::Mutex<Option<Vec<TaskId>>>,
    /// The task that holds it, or `NOBODY`.
    holder: AtomicUsize,
    /// Locked only by the holder, so never contended.
    value: sync::Mutex<T>,
    serial: u64,
    /// Its number among atomics, if traces show its sections.
    shown: Option<u64>,
}

const NOBODY: usize = usize::MAX;

/// A section under way. One that the checker does not see passes nothing on.
struct Held<'a, T>(&'a Mutex<T>, Option<Link>);

impl<T> Drop for Held<'_, T> {
    fn drop(&mut self) {
        let Self(mutex, link) = *self;
        mutex.holder.store(NOBODY, Relaxed);
        link.inspect(|&link| with(|it| it.memory.send(it.current.0, mutex.channel, link)));
        let waiting = mutex.waiting.with(mem::take);
        waiting.into_iter().flatten().for_each(tasks::wake);
        with(|it| it.task().mutexes -= 1);
    }
}

impl<T: Send> platform::Mutex<T> for Mutex<T> {
    #[track_caller]
    fn new(value: T) -> Self {
        let site = Location::caller();
        with(|it| Self {
            loom: (it.settings.backend == Backend::Loom).then(LoomMutex::new),
            channel: it.memory.new_channel(),
            waiting: sync::Mutex::new(None),
            holder: AtomicUsize::new(NOBODY),
            value: sync::Mutex::new(value),
            serial: it.serial,
            shown: (it.spins.is_some() && is_users(site)).then(|| it.log.new_object(site)),
        })
    }

    #[track_caller]
    fn with<R>(&self, section: impl FnOnce(&mut T) -> R) -> R {
        let site = Location::caller();
        let pace = (self.shown).and_then(|number| spin::before(site, number, Move::Section));
        let is_seen = pace != Some(Pace::Skip) || self.holder.load(Relaxed) != NOBODY;
        let result = {
            let _in_loom = self.lock(is_seen);
            let _held = Held(self, is_seen.then(|| self.enter(site)).flatten());
            self.value.with(section)
        };
        if is_seen && pace.is_some() {
            spin::changed(None);
        }
        result
    }
}

impl<T> Mutex<T> {
    fn lock(&self, is_seen: bool) -> Option<impl Sized> {
        let me = with(|it| {
            it.check_serial(self.serial);
            it.current
        });
        assert!(
            self.holder.load(Relaxed) != me.0,
            "it calls `Mutex::with` inside a section of the same mutex"
        );
        let backend = is_seen.then(step::step_and_switch).flatten();
        let others_run = with(|it| {
            it.task().mutexes += 1;
            it.phase != Phase::Setup
        });
        let in_loom = self
            .loom
            .as_ref()
            .filter(|_| backend.is_some() && others_run);
        let guard = in_loom.map(|it| may_switch(Call::Lock(self.channel.0), || it.lock()));
        while self.waiting.with(|waiting| match waiting {
            Some(waiting) => {
                waiting.push(me);
                true
            }
            None => waiting.replace(Vec::new()).is_some(),
        }) {
            tasks::sleep();
        }
        self.holder.store(me.0, Relaxed);
        guard
    }

    /// Tells the model and the trace of a section, while they listen.
    fn enter(&self, site: Site) -> Option<Link> {
        with(|it| {
            let link = match it.settings.sabotage {
                _ if it.phase > Phase::Exploring => return None,
                Some(Sabotage::RelaxMutex(file)) if is_in(site, file) => Link::Follows,
                _ => Link::Synchronises,
            };
            it.memory.receive(it.current.0, self.channel, link);
            if let Some(number) = self.shown.filter(|_| it.phase == Phase::Exploring) {
                let address = ptr::from_ref(self).addr();
                it.log.object(number).used(address, site);
                it.log.entered_section(it.current, site, number);
                it.use_field(address, site)
                    .into_iter()
                    .for_each(|fault| it.blame(fault));
            }
            Some(link)
        })
    }
}
