//! loom and shuttle as a [`Platform`].
//!
//! One type serves both, and asks the current execution which is running. So a test's closure needs
//! no type parameter, and the runtime is compiled for checking only once.
//!
//! Time is not modelled. Unless there is a [`timer_thread`], an alarm rings as soon as it is set,
//! and the checker then delays its thread for every length of time that makes a difference.

mod any_order;
mod atomic;
pub(crate) mod cell;
mod clock;
pub(crate) mod execution;
mod mutex;
mod sabotage;
pub(crate) mod schedule;
pub(crate) mod spin;
pub(crate) mod steering;
pub(crate) mod tasks;
mod timer;
pub(crate) mod unwinding;

use std::{any::Any, io, panic::Location, sync::atomic::Ordering, time::Instant};

use execution::{Backend, Ending, Phase, with};
use pinproof_models::report::{Action, Fault};
use pinproof_runtime::{
    JoinError, Platform, SOURCE_FOLDER,
    event::{Event, Pick, Site},
    thread::{Alarm, ThreadId},
};
pub use sabotage::{Sabotage, Weakening};
use spin::{Move, Pace};
pub use timer::timer_thread;

/// The platform of code under [`Check`](crate::Check). Its objects work only inside the execution
/// that made them.
#[derive(Debug)]
pub enum Checker {}

// SAFETY: an execution runs all its tasks on one OS thread, one at a time, and each of these keeps
// its contract between them. A cell refuses an access that would overlap another.
unsafe impl Platform for Checker {
    type Atomic = atomic::Atomic;
    type Mutex<T: Send> = mutex::Mutex<T>;
    type Cell<T: Send> = cell::Cell<T>;
    type Parker = tasks::Parker;
    type RunQueue = any_order::Chosen;
    type OsThread = tasks::TaskId;
    type AlarmKey = ();

    const IDLE_SPINS: u32 = 0;

    #[track_caller]
    fn fence(order: Ordering) {
        let site = Location::caller();
        let is_users = is_users(site);
        if is_users && spin::before(site, 0, Move::Look) == Some(Pace::Skip) {
            return;
        }
        let (backend, order) = with(|it| (it.live_backend(), it.settings.ordering(site, order)));
        if backend == Some(Backend::Loom) && order != Ordering::Relaxed {
            loom::sync::atomic::fence(order);
        }
        if is_users {
            let ordering = order.into();
            execution::tell(Some(site), || Action::Fence { ordering }.into());
        }
    }

    #[track_caller]
    fn spin_loop() {
        let site = Location::caller();
        let pace = is_users(site)
            .then(|| spin::before(site, 0, Move::Hint))
            .flatten();
        if pace != Some(Pace::Skip) {
            execution::tell(Some(site), || Action::Spin.into());
        }
        if pace.is_none() {
            execution::give_way();
        }
    }

    fn skips_pause(site: Site, unmounts: impl FnOnce() -> bool) -> bool {
        let pause = || Move::Pause {
            unmounts: unmounts(),
        };
        is_users(site) && spin::before(site, 0, pause()) == Some(Pace::Skip)
    }

    fn spawn(_: String, body: Box<dyn FnOnce() + Send>) -> io::Result<Self::OsThread> {
        tasks::spawn(body)
    }

    fn join(thread: Self::OsThread) {
        tasks::join(thread);
    }

    fn host() -> *const () {
        with(|it| it.task().host)
    }

    unsafe fn set_host(host: *const ()) {
        with(|it| it.task().host = host);
    }

    fn keep_until_exit(value: Box<dyn Any>) {
        with(|it| it.task().kept.push(value));
    }

    fn is_unwinding() -> bool {
        with(|it| it.is_unwinding())
    }

    fn next_id() -> u64 {
        with(|it| it.log.next_id())
    }

    #[track_caller]
    fn now() -> Instant {
        clock::now(Location::caller())
    }

    fn set_alarm(_: Instant, alarm: Alarm<Self>) {
        if let Some(alarm) = steering::hold(alarm) {
            timer::set(alarm);
        }
    }

    fn cancel_alarm((): ()) {
        steering::drop_alarm();
        timer::cancel();
    }

    fn pick(what: Pick, candidates: impl Iterator<Item = ThreadId>) -> usize {
        let candidates: Vec<_> = candidates.collect();
        steering::pick(what, &candidates).unwrap_or_else(|| execution::choose(candidates.len()))
    }

    fn deposit(word: u64) {
        with(|it| it.deposits.push(word));
    }

    fn withdraw(word: u64) {
        let taken = with(|it| it.deposits.extract_if(.., |kept| *kept == word).next());
        if taken.is_none() {
            let object = "a slot of the run queue".to_owned();
            execution::abort(Ending::Fault(Fault::DataRace { object }));
        }
    }

    fn observe(event: Event<'_>) {
        if let Event::Approaches
        | Event::Unblocked
        | Event::Did(_)
        | Event::Misused(_)
        | Event::Ended(_) = event
        {
            steering::await_turn();
        }
        match event {
            Event::Panicked(payload) if !with(|it| it.settings.allow_panics) => panicked(payload),
            Event::Blocks(_) if with(|it| it.task().mutexes > 0 && !it.is_unwinding()) => {
                panic!("it blocks or yields inside `Mutex::with`, which is for short sections")
            }
            _ => with(|it| {
                if it.phase <= Phase::Exploring {
                    it.log.record(it.current, event);
                    it.clock.observe(event);
                }
            }),
        }
        spin::observe(event);
    }
}

/// Whether a line belongs to the code under test, and not to the runtime or to this platform.
fn is_users(site: Site) -> bool {
    const FOLDER: &str = file!().split_at(file!().len() - "mod.rs".len()).0;
    !site.file().starts_with(SOURCE_FOLDER) && !site.file().starts_with(FOLDER)
}

/// Ends the execution for a panic that nobody caught.
fn panicked(payload: &(dyn Any + Send)) {
    let message = JoinError::message(payload).unwrap_or("a panic").to_owned();
    with(|it| {
        if it.phase <= Phase::Exploring {
            it.log.panicked(it.current);
        }
    });
    execution::halt(Ending::Fault(Fault::Panic { message }));
}
