//! An atomic word under a checker: a scheduling point, a choice of outcome, and a step of the trace.

use std::{
    panic::Location,
    ptr,
    sync::atomic::{
        AtomicBool, AtomicU64,
        Ordering::{self, Relaxed},
    },
};

use pinproof_core::{Action, Fault};
use pinproof_runtime::{event::Site, platform};

use super::{
    dpor,
    execution::{Execution, Phase, try_with, with},
    memory::{Access, AtomicId, Choice, Kind, Race},
    spin,
    state::{self, Backend, Move, OrderingSite, Pace, Sabotage, is_in, is_users},
    steering, step,
};
use crate::trace::{AtomicAccess, Format};

pub struct Atomic {
    /// The value that is last in modification order. That is all that teardown needs.
    newest: AtomicU64,
    id: AtomicId,
    serial: u64,
    /// Its number, if a user made it. The runtime's own atomics stay out of traces.
    shown: Option<u64>,
    /// `get_mut` may have changed `newest` behind the model's back.
    was_lent: AtomicBool,
}

/// One call of a method.
#[derive(Clone, Copy)]
struct Request {
    site: Site,
    method: &'static str,
    kind: Kind,
    order: Ordering,
    failure: Ordering,
}

/// What is written, given what was there.
type Change<'a> = &'a mut dyn FnMut(u64) -> u64;

impl Atomic {
    /// One that traces do not show.
    pub(crate) fn unseen(value: u64) -> Self {
        platform::Atomic::new(value)
    }

    pub(crate) fn show_as(&self, format: Format) {
        (self.shown).inspect(|&number| with(|it| it.log.object(number).format = format));
    }

    /// Gives what was read: as `Ok` if it wrote.
    #[track_caller]
    fn call(
        &self,
        method: &'static str,
        kind: Kind,
        [order, failure]: [Ordering; 2],
        change: Change<'_>,
    ) -> Result<u64, u64> {
        let site = Location::caller();
        let asked = OrderingSite::new(site, method, order);
        let on_failure = OrderingSite {
            order: failure,
            on_failure: true,
            ..asked
        };
        let is_exchange = matches!(kind, Kind::Exchange { .. });
        assert!(asked.is_allowed(), "`{method}` cannot be `{order:?}`");
        assert!(
            !is_exchange || on_failure.is_allowed(),
            "`{method}` cannot be `{failure:?}` on failure"
        );
        let (order, failure, splits) = with(|it| {
            it.check_serial(self.serial);
            let order = it.settings.ordering(asked);
            let splits =
                matches!(it.settings.sabotage, Some(Sabotage::Split(file)) if is_in(site, file));
            (
                order,
                if is_exchange {
                    it.settings.ordering(on_failure)
                } else {
                    order
                },
                splits,
            )
        });
        let request = Request {
            site,
            method,
            kind,
            order,
            failure,
        };
        if splits && !matches!(kind, Kind::Load | Kind::Store) {
            let update = Request {
                kind: Kind::Update,
                ..request
            };
            let (Ok(read) | Err(read)) = self.access(update, None, &mut |old| old);
            let write = || self.access(update, None, &mut |_| change(read));
            return kind.writes_over(read).then(write).map(|_| read).ok_or(read);
        }
        let pace = match self.shown {
            Some(number) => spin::before(site, number, self.movement(request, change)),
            None if kind == Kind::Load => spin::before_poll(site, self.id),
            None => None,
        };
        self.access(request, pace, change)
    }

    /// What a call is to the loop that it may be in.
    fn movement(&self, request: Request, change: Change<'_>) -> Move {
        let old = self.newest.load(Relaxed);
        let new = if request.kind.writes_over(old) {
            change(old)
        } else {
            old
        };
        let one = || (self.shown).map_or(1, |number| with(|it| it.log.object(number).format.one()));
        match request.method {
            _ if new == old => Move::Look,
            "fetch_add" | "fetch_sub" => Move::Count,
            "store" if new == old.wrapping_add(one()) => Move::Count,
            _ => Move::Write,
        }
    }

    fn access(&self, request: Request, pace: Option<Pace>, change: Change<'_>) -> Result<u64, u64> {
        let Request { site, kind, .. } = request;
        if pace == Some(Pace::Skip) {
            return self.skip(request, change);
        }
        let (id, shown) = (self.id, self.shown);
        let backend = step::step_and_switch();
        if backend == Some(Backend::Loom) && with(|it| it.phase == Phase::Exploring) {
            dpor::access(id, kind != Kind::Load);
        }
        if let Some(number) = shown {
            refuse_if_dropped(number, request);
        }
        let before = self.newest.load(Relaxed);
        let Some((access, choice, is_weak)) = self.choose(request, pace) else {
            let write = || self.newest.store(change(before), Relaxed);
            return kind
                .writes_over(before)
                .then(write)
                .map(|()| before)
                .ok_or(before);
        };
        let wrote = choice.writes.then(|| change(choice.value));
        let (missed, fault) = with(|it| {
            let (missed, fault) = (it.memory.missed(&access, choice), self.fault(it, request));
            let origin = it.origin(Some(site));
            it.memory
                .commit(&access, choice, wrote.unwrap_or_default(), origin);
            (missed, fault)
        });
        let newest = wrote.filter(|_| missed.is_none());
        newest.inspect(|&value| self.newest.store(value, Relaxed));
        if let Some(number) = self.shown {
            let access = AtomicAccess {
                number,
                method: request.method,
                ordering: if choice.writes {
                    request.order
                } else {
                    request.failure
                },
                read: (kind != Kind::Store).then_some(choice.value),
                wrote,
                missed,
                fails_spuriously: !choice.writes && kind.writes_over(choice.value),
            };
            steering::await_turn();
            with(|it| {
                it.log.object(number).used(ptr::from_ref(self).addr(), site);
                if it.phase == Phase::Exploring {
                    it.log.accessed(it.current, site, access);
                }
            });
        }
        if let Some(fault) = fault {
            with(|it| it.blame(fault));
        }
        if is_weak && pace.is_some() {
            spin::read_stale();
        }
        if self.shown.is_some() && newest.is_some_and(|value| value != before) {
            spin::changed(self.shown);
        }
        wrote.map(|_| choice.value).ok_or(choice.value)
    }

    fn in_model(&self, it: &mut Execution, request: Request) -> Access {
        let task = it.current.0;
        if self.was_lent.load(Relaxed) {
            self.was_lent.store(false, Relaxed);
            let origin = it.origin(None);
            it.memory
                .reset(task, self.id, self.newest.load(Relaxed), origin);
        }
        let Request {
            kind,
            order,
            failure,
            ..
        } = request;
        Access {
            task,
            atomic: self.id,
            kind,
            order,
            failure,
        }
    }

    /// How the access goes, and whether that is a weak outcome. None once the verdict is in.
    fn choose(&self, request: Request, pace: Option<Pace>) -> Option<(Access, Choice, bool)> {
        let (access, newest, options, events) = with(|it| {
            let access = (it.phase <= Phase::Exploring).then(|| self.in_model(it, request))?;
            let options = match pace {
                Some(Pace::Insist) => Vec::new(),
                _ => it.weak_options(&access),
            };
            Some((access, it.memory.newest(&access), options, it.memory.len()))
        })?;
        if options.is_empty() {
            return Some((access, newest, false));
        }
        let weak = step::choose_weak(options.len()).map(|option| options[option]);
        with(|it| {
            // Beside a task that unwinds, loom can switch at a toss, which outdates the options.
            let weak = weak.filter(|_| it.memory.len() == events);
            it.has_failed_spuriously |=
                weak.is_some_and(|it| !it.writes && access.kind.writes_over(it.value));
            let choice = weak.unwrap_or_else(|| it.memory.newest(&access));
            (it.phase == Phase::Exploring).then_some((access, choice, weak.is_some()))
        })
    }

    /// The atomic may be in a node that is gone, or its making may not have been published.
    fn fault(&self, it: &mut Execution, request: Request) -> Option<Fault> {
        let in_node = it.use_field(ptr::from_ref(self).addr(), request.site);
        in_node.or_else(|| {
            let origin = it.memory.unpublished(it.current.0, self.id)?;
            let object = it.log.name_or(self.shown, "an atomic of the runtime");
            let (made, used) = (
                Race {
                    origin,
                    write: true,
                },
                it.origin(Some(request.site)),
            );
            Some(it.log.race(object, made, used, request.kind != Kind::Load))
        })
    }

    /// A turn of a loop that the checker is not to see. It changes nothing but the loop's own count.
    fn skip(&self, request: Request, change: Change<'_>) -> Result<u64, u64> {
        let old = self.newest.load(Relaxed);
        if !request.kind.writes_over(old) {
            return Err(old);
        }
        let new = change(old);
        if new != old {
            self.newest.store(new, Relaxed);
            with(|it| {
                let (access, origin) = (self.in_model(it, request), it.origin(Some(request.site)));
                if !it.memory.amend(&access, new) {
                    it.memory
                        .commit(&access, it.memory.newest(&access), new, origin);
                }
            });
            spin::changed(self.shown);
        }
        Ok(old)
    }
}

/// Stops a thread that has kept a pointer to an atomic too long, before it writes through it.
fn refuse_if_dropped(number: u64, Request { site, method, .. }: Request) {
    let fault = with(|it| {
        let dropped = it
            .log
            .object(number)
            .dropped
            .filter(|_| !it.is_unwinding())?;
        let object = it.log.name_or(Some(number), "");
        Some((object.clone(), it.log.use_after_free(object, dropped)))
    });
    if let Some((object, fault)) = fault {
        let method = method.to_owned();
        step::tell(Some(site), || {
            Action::Call {
                object: object.into(),
                method,
            }
            .into()
        });
        step::fail(fault);
    }
}

impl Drop for Atomic {
    fn drop(&mut self) {
        if let Some(number) = self.shown {
            try_with(|it| {
                if it.serial == self.serial {
                    it.log.object(number).dropped = Some(it.origin(None));
                }
            });
        }
    }
}

fn operand(site: Site, method: &str, asked: u64) -> u64 {
    with(|it| state::operand(it.settings.sabotage.as_ref(), site, method, asked))
}

macro_rules! read_modify_write {
    ($($method:ident: $change:expr;)*) => {$(
        #[track_caller]
        fn $method(&self, value: u64, order: Ordering) -> u64 {
            let method = stringify!($method);
            let value = operand(Location::caller(), method, value);
            let (Ok(read) | Err(read)) = self.call(method, Kind::Update, [order; 2], &mut |old| $change(old, value));
            read
        }
    )*};
}

macro_rules! exchange {
    ($($method:ident: $is_weak:literal),*) => {$(
        #[track_caller]
        fn $method(&self, old: u64, new: u64, set: Ordering, get: Ordering) -> Result<u64, u64> {
            let new = operand(Location::caller(), "compare_exchange", new);
            let kind = Kind::Exchange { expected: old, is_weak: $is_weak };
            self.call(stringify!($method), kind, [set, get], &mut |_| new)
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
        fetch_xor: std::ops::BitXor::bitxor;
        fetch_nand: |old: u64, value: u64| !(old & value);
        fetch_max: u64::max;
        fetch_min: u64::min;
    }

    #[track_caller]
    fn new(value: u64) -> Self {
        let site = Location::caller();
        with(|it| Self {
            newest: AtomicU64::new(value),
            id: it
                .memory
                .new_atomic(it.current.0, value, it.origin(Some(site))),
            serial: it.serial,
            shown: is_users(site).then(|| it.log.new_object(site)),
            was_lent: AtomicBool::new(false),
        })
    }

    #[track_caller]
    fn load(&self, order: Ordering) -> u64 {
        let (Ok(read) | Err(read)) = self.call("load", Kind::Load, [order; 2], &mut |old| old);
        read
    }

    #[track_caller]
    fn store(&self, value: u64, order: Ordering) {
        let value = operand(Location::caller(), "store", value);
        _ = self.call("store", Kind::Store, [order; 2], &mut |_| value);
    }

    exchange!(compare_exchange: false, compare_exchange_weak: true);

    /// The exchanges that fail on the way only read, and relaxed, so they add no outcome.
    #[track_caller]
    fn modify(&self, order: Ordering, mut change: impl FnMut(u64) -> u64) -> u64 {
        let site = Location::caller();
        let change = &mut |old| operand(site, "compare_exchange", change(old));
        let (Ok(read) | Err(read)) = self.call("modify", Kind::Update, [order; 2], change);
        read
    }

    fn get_mut(&mut self) -> &mut u64 {
        *self.was_lent.get_mut() = true;
        self.newest.get_mut()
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
