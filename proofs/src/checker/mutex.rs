//! A closure-style mutex under a checker.

use std::{mem, panic::Location, sync};

use pinproof_runtime::platform::{self, Mutex as _};

use super::{
    execution::{self, Backend, with},
    sabotage,
    tasks::{self, TaskId, may_switch},
    unwinding::LoomMutex,
};

pub struct Mutex<T> {
    loom: Option<LoomMutex>,
    /// `Some` while it is held, with the tasks that wait. Under loom none ever does.
    waiting: sync::Mutex<Option<Vec<TaskId>>>,
    /// Locked only by the holder, so never contended.
    value: sync::Mutex<T>,
    serial: u64,
}

struct Held<'a, T>(&'a Mutex<T>);

impl<T> Drop for Held<'_, T> {
    fn drop(&mut self) {
        let waiting = self.0.waiting.with(mem::take);
        waiting.into_iter().flatten().for_each(tasks::wake);
        with(|it| it.task().mutexes -= 1);
    }
}

impl<T: Send> platform::Mutex<T> for Mutex<T> {
    fn new(value: T) -> Self {
        let (backend, serial) = with(|it| (it.live_backend(), it.serial));
        Self {
            loom: (backend == Some(Backend::Loom)).then(LoomMutex::new),
            waiting: sync::Mutex::new(None),
            value: sync::Mutex::new(value),
            serial,
        }
    }

    #[track_caller]
    fn with<R>(&self, section: impl FnOnce(&mut T) -> R) -> R {
        let _in_loom = self.lock(!sabotage::relaxes_mutex(Location::caller()));
        let _held = Held(self);
        self.value.with(section)
    }
}

impl<T> Mutex<T> {
    fn lock(&self, orders: bool) -> Option<impl Sized> {
        with(|it| it.check_serial(self.serial));
        let backend = execution::step_and_switch();
        let me = with(|it| {
            it.task().mutexes += 1;
            it.current
        });
        let in_loom = (self.loom.as_ref().filter(|_| backend.is_some() && orders))
            .map(|it| may_switch(|| it.lock()));
        while self.waiting.with(|waiting| match waiting {
            Some(waiting) => {
                waiting.push(me);
                true
            }
            None => waiting.replace(Vec::new()).is_some(),
        }) {
            tasks::sleep();
        }
        in_loom
    }
}
