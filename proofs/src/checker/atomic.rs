//! An atomic word under a checker.

use std::{
    panic::Location,
    sync::atomic::{
        AtomicU64,
        Ordering::{self, Relaxed},
    },
};

use pinproof_models::report::Action;
use pinproof_runtime::{SOURCE_FOLDER, event::Site, platform};

use super::{
    execution::{self, Backend, with},
    sabotage,
    tasks::may_switch,
};
use crate::Loads;

pub struct Atomic {
    /// The newest value. That is all that shuttle knows of memory, and all that teardown needs.
    newest: AtomicU64,
    /// The whole history, with what each thread may still see of it.
    loom: Option<loom::sync::atomic::AtomicU64>,
    serial: u64,
    /// Where a user made it. The runtime's own atomics stay out of traces.
    shown: Option<(Site, u64)>,
}

pub fn is_runtimes(site: Site) -> bool {
    site.file().starts_with(SOURCE_FOLDER)
}

impl Atomic {
    /// One scheduling point, and the value that is read there.
    fn step(&self, in_loom: impl FnOnce(&loom::sync::atomic::AtomicU64) -> u64) -> u64 {
        match (execution::step_and_switch(), &self.loom) {
            (Some(Backend::Loom), Some(atomic)) => may_switch(|| in_loom(atomic)),
            _ => self.newest.load(Relaxed),
        }
    }

    /// Does one operation: through `in_loom` if loom is looking, and else on the newest value.
    /// `change` gives what it writes, if anything, for the value that it read.
    #[track_caller]
    fn access(
        &self,
        method: &str,
        asked: Ordering,
        in_loom: impl FnOnce(&loom::sync::atomic::AtomicU64, Ordering) -> u64,
        change: impl FnOnce(u64) -> Option<u64>,
    ) -> u64 {
        let site = Location::caller();
        let order = with(|it| {
            it.check_serial(self.serial);
            it.settings.ordering(site, asked)
        });
        let splits = sabotage::splits(site, method);
        let read = self.step(|atomic| match splits {
            true => atomic.fetch_add(0, order),
            false => in_loom(atomic, order),
        });
        let wrote = change(read).inspect(|&value| {
            if splits {
                self.step(|atomic| atomic.swap(value, order));
            }
            self.newest.store(value, Relaxed);
        });
        if let Some((made_at, number)) = self.shown {
            execution::tell(Some(site), || {
                Action::Atomic {
                    object: format!("atomic {number} of line {}", made_at.line()),
                    method: method.to_owned(),
                    ordering: asked.into(),
                    read: (method != "store").then_some(read),
                    wrote,
                }
                .into()
            });
        }
        read
    }
}

macro_rules! read_modify_write {
    ($($method:ident: $change:expr;)*) => {$(
        #[track_caller]
        fn $method(&self, value: u64, order: Ordering) -> u64 {
            let value = sabotage::operand(Location::caller(), stringify!($method), value);
            let in_loom = |atomic: &loom::sync::atomic::AtomicU64, order| atomic.$method(value, order);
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
            let shown = (!is_runtimes(site)).then(|| (site, it.log.next_atomic()));
            (it.live_backend(), it.serial, shown)
        });
        Self {
            newest: AtomicU64::new(value),
            loom: (backend == Some(Backend::Loom))
                .then(|| loom::sync::atomic::AtomicU64::new(value)),
            serial,
            shown,
        }
    }

    #[track_caller]
    fn load(&self, order: Ordering) -> u64 {
        let loads = with(|it| it.settings.loads);
        let in_loom = |atomic: &loom::sync::atomic::AtomicU64, order| match loads {
            Loads::MayBeStale => atomic.load(order),
            Loads::AsWrites => atomic.fetch_add(0, order),
        };
        self.access("load", order, in_loom, |_| None)
    }

    #[track_caller]
    fn store(&self, value: u64, order: Ordering) {
        let value = sabotage::operand(Location::caller(), "store", value);
        let in_loom = |atomic: &loom::sync::atomic::AtomicU64, order| {
            atomic.store(value, order);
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
        let new = sabotage::operand(Location::caller(), "compare_exchange", new);
        let in_loom = |atomic: &loom::sync::atomic::AtomicU64, order| {
            let failure = if order == success { failure } else { Relaxed };
            let (Ok(read) | Err(read)) = atomic.compare_exchange(current, new, order, failure);
            read
        };
        let change = |read| (read == current).then_some(new);
        let read = self.access("compare_exchange", success, in_loom, change);
        if read == current { Ok(read) } else { Err(read) }
    }

    fn guess(&self) -> u64 {
        self.newest.load(Relaxed)
    }
}
