//! A closure-style mutex under a checker.

use std::{
    mem,
    panic::Location,
    sync::{
        self,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use pinproof_runtime::platform::{self, Mutex as _};

use super::{
    execution::{Phase, with},
    spin,
    state::{Backend, Move, Pace, Sabotage, TaskId, is_in, is_users},
    step,
    tasks::{self, may_switch},
    unwinding::LoomMutex,
};

pub struct Mutex<T> {
    loom: Option<LoomMutex>,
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

struct Held<'a, T>(&'a Mutex<T>);

impl<T> Drop for Held<'_, T> {
    fn drop(&mut self) {
        self.0.holder.store(NOBODY, Relaxed);
        let waiting = self.0.waiting.with(mem::take);
        waiting.into_iter().flatten().for_each(tasks::wake);
        with(|it| it.task().mutexes -= 1);
    }
}

impl<T: Send> platform::Mutex<T> for Mutex<T> {
    #[track_caller]
    fn new(value: T) -> Self {
        let site = Location::caller();
        let (backend, serial, shown) = with(|it| {
            let is_shown = it.spins.is_some() && is_users(site);
            (
                it.live_backend(),
                it.serial,
                is_shown.then(|| it.log.next_atomic(site)),
            )
        });
        Self {
            loom: (backend == Some(Backend::Loom)).then(LoomMutex::new),
            waiting: sync::Mutex::new(None),
            holder: AtomicUsize::new(NOBODY),
            value: sync::Mutex::new(value),
            serial,
            shown,
        }
    }

    #[track_caller]
    fn with<R>(&self, section: impl FnOnce(&mut T) -> R) -> R {
        let site = Location::caller();
        let pace = (self.shown).and_then(|number| spin::before(site, number, Move::Section));
        let is_seen = pace != Some(Pace::Skip) || self.holder.load(Relaxed) != NOBODY;
        let result = {
            let relaxes = with(
                |it| matches!(it.settings.sabotage, Some(Sabotage::RelaxMutex(file)) if is_in(site, file)),
            );
            let _in_loom = self.lock(is_seen, !relaxes);
            let _held = Held(self);
            if let Some(number) = self.shown.filter(|_| is_seen) {
                with(|it| {
                    if it.phase == Phase::Exploring {
                        it.log.entered_section(it.current, site, number);
                    }
                });
            }
            self.value.with(section)
        };
        if is_seen && pace.is_some() {
            spin::changed(None);
        }
        result
    }
}

impl<T> Mutex<T> {
    fn lock(&self, is_seen: bool, orders: bool) -> Option<impl Sized> {
        let (me, scripted) = with(|it| {
            it.check_serial(self.serial);
            (it.current, it.follows_script())
        });
        assert!(
            self.holder.load(Relaxed) != me.0,
            "it calls `Mutex::with` inside a section of the same mutex"
        );
        let backend = is_seen.then(step::step_and_switch).flatten();
        with(|it| it.task().mutexes += 1);
        let in_loom = || {
            let mutex = self.loom.as_ref().filter(|_| backend.is_some() && orders);
            mutex.map(|it| may_switch(|| it.lock()))
        };
        // A script must know who is blocked, and loom would not say.
        if scripted {
            self.claim(me);
        }
        let guard = in_loom();
        if !scripted {
            self.claim(me);
        }
        guard
    }

    fn claim(&self, me: TaskId) {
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
    }
}
