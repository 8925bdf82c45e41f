//! The monitor that JEP 491 ships. A free monitor is taken by a bit, and noted on a lock stack that
//! moves with the virtual thread. A contender inflates it, and then the owner is the thread's id.
//!
//! The mark word does not say who holds a fast lock. So a contender that inflates one leaves the
//! owner `ANONYMOUS`, and the holder, which finds the monitor on its lock stack, puts its id there.
//!
//! | Mark       | Owner       | Means                                               |
//! | ---------- | ----------- | --------------------------------------------------- |
//! | `UNLOCKED` | `ANONYMOUS` | free                                                |
//! | `FAST`     | `ANONYMOUS` | held by the thread that has it on its lock stack    |
//! | `INFLATED` | `ANONYMOUS` | the same, and its holder has yet to notice          |
//! | `INFLATED` | `NOBODY`    | free                                                |
//! | `INFLATED` | an id       | held by that thread, and on no lock stack           |
//!
//! Unlike HotSpot's it is never deflated, and a notify wakes its waiter at once.

use std::{
    cell::RefCell,
    collections::VecDeque,
    ptr,
    sync::{
        Arc,
        atomic::Ordering::{Acquire, Relaxed, Release},
    },
    time::Duration,
};

use super::condition::WaitSet;
use crate::kit::*;

const UNLOCKED: u64 = 0;
const FAST: u64 = 1;
const INFLATED: u64 = 2;

const NOBODY: u64 = 0;
const ANONYMOUS: u64 = u64::MAX;

const LOCK_STACK_CAPACITY: usize = 8;
/// How often a pinned contender looks again, in case the thread that was woken has no carrier.
const RECHECK: Duration = Duration::from_millis(1);

/// Where lock stacks are kept.
pub trait LockStacks: Default + Send + Sync + 'static {
    /// Lends the caller's: the addresses of the monitors that it has fast-locked, oldest first.
    fn with<R>(&self, access: impl FnOnce(&mut Vec<usize>) -> R) -> R;
}

/// A lock stack for each thread. HotSpot's sits in the carrier, and is frozen with the frames.
pub struct PerThread<P: Platform>(Local<P, RefCell<Vec<usize>>>);

impl<P: Platform> Default for PerThread<P> {
    fn default() -> Self {
        Self(Local::new(RefCell::default))
    }
}

impl<P: Platform> LockStacks for PerThread<P> {
    fn with<R>(&self, access: impl FnOnce(&mut Vec<usize>) -> R) -> R {
        self.0.with(|stack| access(&mut stack.borrow_mut()))
    }
}

/// A Java monitor whose holder can unmount.
pub struct Jep491<P: Platform, S = PerThread<P>> {
    mark: P::Atomic,
    lock_stacks: Arc<S>,
    // The rest is HotSpot's `ObjectMonitor`.
    owner: P::Atomic,
    /// How many times the owner has entered. Only the owner touches this.
    holds: P::Atomic,
    contenders: P::Mutex<VecDeque<Thread<P>>>,
    waiting: WaitSet<P>,
}

impl<P: Platform, S: LockStacks> Jep491<P, S> {
    fn address(&self) -> usize {
        ptr::from_ref(self).addr()
    }

    /// Inflates it if need be. Returns how many times the caller holds it, now under its own id.
    fn inflate(&self) -> u64 {
        let me = Thread::<P>::current_id().get();
        // Acquire, paired with a fast unlock: whoever gets it next sees what that holder wrote.
        if self.mark.swap(INFLATED, Acquire) == UNLOCKED {
            self.release();
        }
        let on_stack = self.lock_stacks.with(|stack| stack.extract_if(.., |it| *it == self.address()).count());
        if on_stack > 0 {
            self.owner.store(me, Relaxed);
            self.holds.store(on_stack as u64, Relaxed);
        }
        if self.owner.load(Relaxed) == me { self.holds.load(Relaxed) } else { 0 }
    }

    fn acquire(&self) {
        let me = Thread::<P>::current();
        // Acquire, paired with `release`.
        let take = || self.owner.compare_exchange(NOBODY, me.id().get(), Acquire, Relaxed).is_ok();
        if take() {
            return;
        }
        // The mutex orders this with `release`: either that finds us, or we find the monitor free.
        self.contenders.with(|contenders| contenders.push_back(me.clone()));
        while !take() {
            match me.is_virtual() && Thread::<P>::is_pinned() {
                true => _ = Thread::<P>::park_timeout(RECHECK),
                false => Thread::<P>::park(),
            }
        }
        self.contenders.with(|contenders| contenders.retain(|it| it.id() != me.id()));
    }

    fn release(&self) {
        self.owner.store(NOBODY, Release);
        if let Some(successor) = self.contenders.with(|contenders| contenders.front().cloned()) {
            successor.unpark();
        }
    }

    fn wait_at_most(&self, timeout: Option<Duration>) -> bool {
        let holds = self.inflate();
        self.waiting.join();
        self.release();
        let notified = self.waiting.sleep(timeout);
        self.acquire();
        self.holds.store(holds, Relaxed);
        notified
    }
}

impl<P: Platform, S: LockStacks> Lock<P> for Jep491<P, S> {
    const CLAIMS: &[Property] = &[
        Property::Reentrant,
        Property::AllPinned,
        Property::TimedWait,
        Property::MonitorExcludes,
        Property::KnowsOwner,
        Property::FreesCarriers,
    ];

    fn new() -> Self {
        Self {
            mark: Atomic::new(UNLOCKED),
            lock_stacks: global(S::default),
            owner: Atomic::new(ANONYMOUS),
            holds: Atomic::new(0),
            contenders: Mutex::new(VecDeque::new()),
            waiting: WaitSet::new(),
        }
    }

    fn lock(&self) {
        let (depth, top) = self.lock_stacks.with(|stack| (stack.len(), stack.last().copied()));
        // Acquire, paired with a fast unlock.
        let take = || self.mark.compare_exchange(UNLOCKED, FAST, Acquire, Relaxed).is_ok();
        if depth < LOCK_STACK_CAPACITY && (top == Some(self.address()) || take()) {
            return self.lock_stacks.with(|stack| stack.push(self.address()));
        }
        let holds = self.inflate();
        if holds == 0 {
            self.acquire();
        }
        self.holds.store(holds + 1, Relaxed);
    }

    fn unlock(&self) {
        let (is_top, is_nested) = self.lock_stacks.with(|stack| {
            (stack.ends_with(&[self.address()]), stack.ends_with(&[self.address(); 2]))
        });
        let free = || self.mark.compare_exchange(FAST, UNLOCKED, Release, Relaxed).is_ok();
        if is_nested || is_top && free() {
            return self.lock_stacks.with(|stack| _ = stack.pop());
        }
        match self.inflate() {
            0 => panic!("IllegalMonitorStateException: the current thread is not the owner"),
            1 => self.release(),
            holds => self.holds.store(holds - 1, Relaxed),
        }
    }
}

impl<P: Platform, S: LockStacks> ConditionLock<P> for Jep491<P, S> {
    fn wait(&self) {
        self.wait_at_most(None);
    }

    fn wait_for(&self, timeout: Duration) -> bool {
        self.wait_at_most(Some(timeout))
    }

    fn notify_one(&self) {
        self.waiting.notify(1);
    }

    fn notify_all(&self) {
        self.waiting.notify(usize::MAX);
    }
}
