//! loom and shuttle as a [`Platform`].
//!
//! One type serves both, and asks the current execution which is running. So a test's closure needs
//! no type parameter, and the runtime is compiled for checking only once. They only schedule: what
//! an access reads is up to `memory`.
//!
//! Time is not modelled. Unless there is a [`timer_thread`], an alarm rings as soon as it is set,
//! and the checker then delays its thread for every length of time that makes a difference.
//!
//! Each module uses only those before it: `memory`, `state`, `execution`, `tasks`; `dpor`, `steering`,
//! `spin`, `step`; and then the objects that code under a check holds, such as `atomic`, `mutex` and `cell`.

mod any_order;
pub(crate) mod atomic;
pub(crate) mod cell;
pub(crate) mod clock;
pub(crate) mod dpor;
pub(crate) mod execution;
pub(crate) mod memory;
mod mutex;
pub(crate) mod nodes;
mod parker;
pub(crate) mod random;
pub(crate) mod spin;
pub(crate) mod stacks;
pub(crate) mod state;
pub(crate) mod steering;
pub(crate) mod step;
pub(crate) mod tasks;
mod timer;
mod unwinding;

use std::{any::Any, io, panic::Location, sync::atomic::Ordering, time::Instant};

use execution::{Ending, Phase, panicked, with};
use pinproof_models::report::{Action, Fault};
use pinproof_runtime::{
    Platform,
    event::{Event, Pick, Site},
    thread::{Alarm, ThreadId},
};
use state::{Move, Pace, is_users};
pub use state::{OrderingSite, Sabotage, Weakening};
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
    type Parker = parker::Parker;
    type RunQueue = any_order::Chosen;
    type OsThread = state::TaskId;
    type AlarmKey = ();

    const IDLE_SPINS: u32 = 0;
    const FORK_BACKLOG: u64 = 0;

    #[track_caller]
    fn fence(order: Ordering) {
        let site = Location::caller();
        let is_users = is_users(site);
        if is_users && spin::before(site, 0, Move::Look) == Some(Pace::Skip) {
            return;
        }
        let asked = OrderingSite::new(site, "fence", order);
        assert!(asked.is_allowed(), "a fence cannot be `Relaxed`");
        let order = with(|it| {
            let order = it.settings.ordering(asked);
            it.memory.fence(it.current.0, order);
            order
        });
        if is_users {
            let ordering = order.into();
            step::tell(Some(site), || Action::Fence { ordering }.into());
        }
    }

    #[track_caller]
    fn spin_loop() {
        let site = Location::caller();
        let pace = is_users(site)
            .then(|| spin::before(site, 0, Move::Hint))
            .flatten();
        if pace != Some(Pace::Skip) {
            step::tell(Some(site), || Action::Spin.into());
        }
        if pace.is_none() {
            step::give_way();
        }
    }

    fn skips_pause(site: Site, unmounts: impl FnOnce() -> bool) -> bool {
        let pause = || Move::Pause {
            unmounts: unmounts(),
        };
        if !is_users(site) {
            return false;
        }
        // A yield that keeps its OS thread takes no step, so nothing else would stop a loop that
        // waits for what the checker cannot see.
        if with(|it| it.phase > Phase::Exploring) {
            step::give_way();
        }
        spin::before(site, 0, pause()) == Some(Pace::Skip)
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

    fn set_alarm(deadline: Instant, alarm: Alarm<Self>) {
        if let Some(alarm) = steering::hold(alarm).filter(|_| clock::can_reach(deadline)) {
            timer::set(alarm);
        }
    }

    fn cancel_alarm((): ()) {
        steering::drop_alarm();
        timer::cancel();
    }

    fn poll(_: bool) {
        timer::poll();
    }

    fn pick(what: Pick, candidates: impl Iterator<Item = ThreadId>) -> usize {
        let candidates: Vec<_> = candidates.collect();
        steering::pick(what, &candidates).unwrap_or_else(|| step::choose(candidates.len()))
    }

    fn deposit(word: u64) {
        with(|it| it.deposits.push(word));
    }

    fn withdraw(word: u64) {
        let taken = with(|it| it.deposits.extract_if(.., |kept| *kept == word).next());
        if taken.is_none() {
            let object = "a slot of the run queue".to_owned();
            step::abort(Ending::Fault(Fault::DataRace {
                object,
                accesses: Vec::new(),
            }));
        }
    }

    fn observe(event: Event<'_>) {
        if let Event::SchedulePoint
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
