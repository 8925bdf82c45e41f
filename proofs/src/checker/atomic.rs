//! An atomic word under a checker.

use std::{
    panic::Location,
    sync::atomic::{
        AtomicBool, AtomicU64,
        Ordering::{self, Relaxed, SeqCst},
    },
};

use pinproof_runtime::{event::Site, platform};

use super::{
    execution::{Phase, with},
    spin,
    state::{self, Backend, Move, Pace, Request, Sabotage, is_in, is_users},
    steering, step,
    tasks::{self, may_switch},
};
use crate::{Loads, trace::AtomicAccess};

type InLoom = loom::sync::atomic::AtomicU64;

pub struct Atomic {
    /// The newest value. That is all that shuttle knows of memory, and all that teardown needs.
    newest: AtomicU64,
    /// The whole history, with what each thread may still see of it.
    loom: Option<InLoom>,
    serial: u64,
    /// Its number, if a user made it. The runtime's own atomics stay out of traces.
    shown: Option<u64>,
    /// For a user's atomic: whether its latest write was `SeqCst`.
    ends_in_seq_cst: AtomicBool,
}

/// A load that cannot be stale: an exchange that changes nothing, and all but surely fails.
fn load_newest(atomic: &InLoom, order: Ordering) -> u64 {
    const UNLIKELY: u64 = 0x9e37_79b9_7f4a_7c15;
    let (Ok(read) | Err(read)) = atomic.compare_exchange(UNLIKELY, UNLIKELY, order, order);
    read
}

impl Atomic {
    /// One that traces do not show.
    pub(crate) fn unseen(value: u64) -> Self {
        platform::Atomic::new(value)
    }

    /// One scheduling point, and the value that is read there.
    fn step(&self, in_loom: impl FnOnce(&InLoom) -> u64) -> u64 {
        match (step::step_and_switch(), &self.loom) {
            (Some(Backend::Loom), Some(atomic)) => may_switch(|| in_loom(atomic)),
            _ => self.newest.load(Relaxed),
        }
    }

    /// loom would let it miss a `SeqCst` write that came first.
    fn load_seq_cst(&self, atomic: &InLoom) -> u64 {
        let read = atomic.load(SeqCst);
        match self.ends_in_seq_cst.load(Relaxed) && read != self.newest.load(Relaxed) {
            true => tasks::without_switch(|| load_newest(atomic, SeqCst)),
            false => read,
        }
    }

    /// Does one operation: through `in_loom` if loom is looking, and else on the newest value.
    /// `change` gives what it writes, if anything, for the value that it read.
    #[track_caller]
    fn access(
        &self,
        method: &'static str,
        asked: Ordering,
        in_loom: impl FnOnce(&InLoom, Ordering, Option<Pace>) -> u64,
        change: impl Fn(u64) -> Option<u64>,
    ) -> u64 {
        let site = Location::caller();
        let order = with(|it| {
            it.check_serial(self.serial);
            it.settings.ordering(site, asked)
        });
        let changes = |old| change(old).is_some_and(|new| new != old);
        let pace = self.shown.and_then(|number| {
            let writes = changes(self.newest.load(Relaxed));
            spin::before(site, number, if writes { Move::Write } else { Move::Look })
        });
        if pace == Some(Pace::Skip) {
            return self.newest.load(Relaxed);
        }
        let splits = !matches!(method, "load" | "store")
            && with(
                |it| matches!(it.settings.sabotage, Some(Sabotage::Split(file)) if is_in(site, file)),
            );
        let read = self.step(|atomic| match splits {
            true => atomic.fetch_add(0, order),
            false => in_loom(atomic, order, pace),
        });
        let before = self.newest.load(Relaxed);
        let wrote = change(read).inspect(|&value| {
            if splits {
                self.step(|atomic| atomic.swap(value, order));
            }
            self.newest.store(value, Relaxed);
        });
        if wrote.is_none() && read != before {
            with(|it| it.loaded_stale());
            pace.inspect(|_| spin::read_stale());
        }
        let Some(number) = self.shown else {
            return read;
        };
        if wrote.is_some() {
            self.ends_in_seq_cst.store(order == SeqCst, Relaxed);
        }
        let access = AtomicAccess {
            number,
            method,
            ordering: asked,
            read: (method != "store").then_some(read),
            wrote,
        };
        steering::await_turn();
        with(|it| {
            if it.phase == Phase::Exploring {
                it.log.accessed(it.current, site, access);
            }
        });
        if wrote.is_some_and(|value| value != before) {
            spin::changed(Some(number));
        }
        read
    }
}

fn operand(site: Site, method: &str, asked: u64) -> u64 {
    with(|it| state::operand(it.settings.sabotage.as_ref(), site, method, asked))
}

macro_rules! read_modify_write {
    ($($method:ident: $change:expr;)*) => {$(
        #[track_caller]
        fn $method(&self, value: u64, order: Ordering) -> u64 {
            let value = operand(Location::caller(), stringify!($method), value);
            let in_loom = |atomic: &InLoom, order, _| atomic.$method(value, order);
            self.access(stringify!($method), order, in_loom, |old| Some($change(old, value)))
        }
    )*};
}

impl platform::Atomic for Atomic {
    read_modify_write! {
        swap: |_, new| new;
        fetch_add: u64::wrapping_add;
        fetch_sub: u64::wrapping_sub;
        fetch_or: std::ops::BitOr::bitor;
        fetch_and: std::ops::BitAnd::bitand;
    }

    #[track_caller]
    fn new(value: u64) -> Self {
        let site = Location::caller();
        let (backend, serial, shown) = with(|it| {
            let shown = is_users(site).then(|| it.log.next_atomic(site));
            (it.live_backend(), it.serial, shown)
        });
        Self {
            newest: AtomicU64::new(value),
            loom: (backend == Some(Backend::Loom)).then(|| InLoom::new(value)),
            serial,
            shown,
            ends_in_seq_cst: AtomicBool::new(false),
        }
    }

    #[track_caller]
    fn load(&self, order: Ordering) -> u64 {
        let in_loom = |atomic: &InLoom, order, pace| {
            let (loads, scripted) = with(|it| (it.settings.loads, it.must_load_newest()));
            match loads {
                Loads::AsWrites => atomic.fetch_add(0, order),
                _ if scripted || pace == Some(Pace::Insist) => load_newest(atomic, order),
                _ if order == SeqCst && self.shown.is_some() => self.load_seq_cst(atomic),
                Loads::MayBeStale => atomic.load(order),
            }
        };
        self.access("load", order, in_loom, |_| None)
    }

    #[track_caller]
    fn store(&self, value: u64, order: Ordering) {
        let value = operand(Location::caller(), "store", value);
        let in_loom = |atomic: &InLoom, order, _| {
            if self.shown.is_some() {
                // Or loom may order it before an update that read the store before it, as no
                // processor does: a waiter's swap would then undo an unlock.
                load_newest(atomic, Relaxed);
                tasks::without_switch(|| atomic.store(value, order));
            } else if with(|it| it.settings.loads == Loads::AsWrites) {
                // For the same reason: every load is such an update.
                atomic.swap(value, order);
            } else {
                atomic.store(value, order);
            }
            value
        };
        self.access("store", order, in_loom, |_| Some(value));
    }

    #[track_caller]
    fn compare_exchange(
        &self,
        current: u64,
        new: u64,
        success: Ordering,
        failure: Ordering,
    ) -> Result<u64, u64> {
        let site = Location::caller();
        let new = operand(site, "compare_exchange", new);
        let failure =
            with(|it| Request::on_failure(site, failure).under(it.settings.sabotage.as_ref()));
        let in_loom = |atomic: &InLoom, order, _| {
            let (Ok(read) | Err(read)) = atomic.compare_exchange(current, new, order, failure);
            read
        };
        let change = |read| (read == current).then_some(new);
        let read = self.access("compare_exchange", success, in_loom, change);
        if read == current { Ok(read) } else { Err(read) }
    }

    #[track_caller]
    fn guess(&self) -> u64 {
        let site = Location::caller();
        // A loop that waits on a guess must end too.
        if (self.shown).is_some_and(|number| spin::before(site, number, Move::Hint).is_none()) {
            step::step();
        }
        self.newest.load(Relaxed)
    }
}
