//! The one queue under every lock and every join: Java's `AbstractQueuedSynchronizer`.
//!
//! A release wakes only the head, and hands nothing over. Only the head, or a newcomer, may take;
//! a head that loses stays head. So a head that has no carrier strands everyone behind it.
//!
//! The word is a state that each lock reads its own way, and two flags that describe the head:
//!
//! | `HEAD_ASLEEP` | `DEFER` | Means                                                     |
//! | ------------- | ------- | --------------------------------------------------------- |
//! | 0             | 0       | nobody waits, or the head is on its way and allows barging |
//! | 1             | any     | a release must take the queue's lock and wake the head    |
//! | any           | 1       | a newcomer must queue behind it                           |
//!
//! # No wake-up is lost
//!
//! The race: a thread finds the lock taken, the holder releases and sees nobody to wake, and the
//! thread sleeps. But the failed try and the setting of `HEAD_ASLEEP` are one write, made under the
//! queue's lock. A release is either before it, and the try succeeds, or after it, and sees the
//! flag. Proved by `lock::a_lock_excludes_and_loses_no_wake_up`.

use std::sync::{
    Arc,
    atomic::Ordering::{Acquire, Relaxed, Release as Publish},
};

use super::{Claim, QueuePolicy, Release};
use crate::{
    Interrupted, Platform,
    event::{Event, Label, Op, OpEvent, Outcome},
    platform::{Atomic, Mutex},
    policy::Operation,
    sync::WaitList,
    thread::{Blocked, GaveUp, Resource, Running, Signals, Thread, WaitLimit, WakeUp, Woken},
};

const HEAD_ASLEEP: u64 = 1;
const DEFER: u64 = 2;
const FLAGS: u64 = HEAD_ASLEEP | DEFER;
const STATE_SHIFT: u32 = 2;

/// The claim of a head that is leaving whatever the state.
struct Never;

impl Claim for Never {
    const SHARED: bool = false;

    fn take(&self, _: u64, _: bool) -> Option<u64> {
        None
    }
}

struct Waiter {
    shared: bool,
    /// It has been woken, and has not tried yet.
    woken: bool,
}

impl Waiter {
    fn asleep(shared: bool) -> Self {
        Self {
            shared,
            woken: false,
        }
    }
}

fn wake<P: Platform>((thread, waiter): &mut (Thread<P>, Waiter)) -> WakeUp<P> {
    waiter.woken = true;
    P::observe(Event::Woke(thread.id()));
    thread.raise(Signals::READY)
}

pub(crate) struct WaitQueue<P: Platform> {
    word: P::Atomic,
    /// Made at the first wait: every thread has a queue for its joiners, and few have any.
    waiters: P::Mutex<Option<Box<WaitList<P, Waiter>>>>,
    policy: QueuePolicy,
    label: Label,
}

#[inline]
fn state(word: u64) -> u64 {
    word >> STATE_SHIFT
}

#[inline]
fn pack(state: u64, flags: u64) -> u64 {
    state << STATE_SHIFT | flags
}

#[inline]
fn taken<C: Claim>(claim: &C, word: u64, may_defer: bool) -> Option<u64> {
    claim.take(state(word), may_defer && word & DEFER != 0)
}

impl<P: Platform> WaitQueue<P> {
    #[inline]
    pub fn new(label: Label, policy: QueuePolicy, state: u64) -> Self {
        Self {
            word: Atomic::new(pack(state, 0)),
            waiters: Mutex::new(None),
            policy,
            label,
        }
    }

    #[inline]
    pub fn label(&self) -> &Label {
        &self.label
    }

    fn with_waiters<R>(&self, section: impl FnOnce(&mut WaitList<P, Waiter>) -> R) -> R {
        (self.waiters)
            .with(|waiters| section(waiters.get_or_insert_with(|| Box::new(WaitList::new()))))
    }

    /// A recent state, for dumps.
    #[inline]
    pub fn guess(&self) -> u64 {
        state(self.word.guess())
    }

    /// A state that is exact about anything that only the caller changes, such as its own holds.
    #[inline]
    pub fn own_view(&self) -> u64 {
        state(self.word.load(Relaxed))
    }

    /// Changes the state in a way that frees nobody, and returns the old one.
    pub fn change(&self, change: impl Fn(u64) -> u64) -> u64 {
        P::observe(Event::SchedulePoint);
        // Acquire, paired with `release`: who finds a thread ended, or a latch open, sees the work.
        state((self.word).modify(Acquire, |word| pack(change(state(word)), word & FLAGS)))
    }

    /// The flags for a head with a claim that is `shared` or not.
    fn flags(&self, shared: bool, woken: bool) -> u64 {
        let defer = match self.policy {
            QueuePolicy::Barging => false,
            QueuePolicy::Fair => true,
            QueuePolicy::PreferWriter => !shared,
        };
        (u64::from(defer) * DEFER) | (u64::from(!woken) * HEAD_ASLEEP)
    }

    /// One try. The flags become `won` or `lost` in the same write, if those are given.
    #[inline]
    fn try_once<C: Claim>(
        &self,
        claim: &C,
        may_defer: bool,
        (won, lost): (Option<u64>, Option<u64>),
    ) -> Option<u64> {
        // Acquire, paired with `release`: we see what the last holder wrote.
        let old = self
            .word
            .modify(Acquire, |word| match taken(claim, word, may_defer) {
                Some(state) => pack(state, won.unwrap_or(word & FLAGS)),
                None => pack(state(word), lost.unwrap_or(word & FLAGS)),
            });
        taken(claim, old, may_defer)
    }

    /// Takes it in one instruction, if its state is 0 and there is no head to wake or defer to.
    /// Otherwise the caller must [`acquire`](Self::acquire) it.
    #[inline(always)]
    pub fn take_alone(&self, held: u64) -> bool {
        P::observe(Event::SchedulePoint);
        // Acquire, paired with a release: we see what the last holder wrote.
        self.word.guess() == 0
            && (self.word)
                .compare_exchange(0, pack(held, 0), Acquire, Relaxed)
                .is_ok()
    }

    /// Undoes that, on the same terms. Otherwise the caller must [`release`](Self::release) it.
    #[inline(always)]
    pub fn give_back_alone(&self, held: u64) -> bool {
        P::observe(Event::SchedulePoint);
        let word = pack(held, 0);
        // Release, paired with a take: the next holder sees what we wrote.
        self.word.guess() == word
            && (self.word)
                .compare_exchange(word, 0, Publish, Relaxed)
                .is_ok()
    }

    /// Whether the state is `last`, which it never leaves. It writes nothing, and may say no late.
    #[inline]
    pub fn has_reached(&self, last: u64) -> bool {
        P::observe(Event::SchedulePoint);
        // Acquire, paired with `release`: we see what came before that state.
        self.guess() == last && state(self.word.load(Acquire)) == last
    }

    /// Takes it if that needs no waiting. Only success is reported.
    #[inline]
    fn attempt<C: Claim>(&self, claim: &C, may_defer: bool, event: OpEvent<'_>) -> bool {
        let state = self.try_once(claim, may_defer, (None, None));
        state
            .inspect(|&state| succeeded::<P, C>(event, state))
            .is_some()
    }

    /// Takes it if it is free, even ahead of a fair queue.
    #[inline]
    pub fn barge<C: Claim>(&self, claim: &C, event: OpEvent<'_>) -> bool {
        P::observe(Event::SchedulePoint);
        let took = self.attempt(claim, false, event);
        if !took {
            event.went(Outcome::Refused).report::<P>();
        }
        took
    }

    /// Takes it, waiting as long as `limit` allows. Returns false on a timeout.
    #[inline]
    pub fn acquire<C: Claim>(
        &self,
        me: &Running<P>,
        claim: &C,
        limit: WaitLimit,
        event: OpEvent<'_>,
        resource: &Arc<impl Resource>,
    ) -> Result<bool, Interrupted> {
        if limit.interruptible {
            me.check_interrupt()?;
        }
        P::observe(Event::SchedulePoint);
        // A try that is bound to fail is an atomic instruction too, and another follows.
        if taken(claim, self.word.guess(), true).is_some() && self.attempt(claim, true, event) {
            return Ok(true);
        }
        self.acquire_contended(me, claim, limit, event, resource)
    }

    #[cold]
    fn acquire_contended<C: Claim>(
        &self,
        me: &Running<P>,
        claim: &C,
        limit: WaitLimit,
        event: OpEvent<'_>,
        resource: &Arc<impl Resource>,
    ) -> Result<bool, Interrupted> {
        if self.take_or_queue(me, claim, event) {
            return Ok(true);
        }
        let blocked = me.block_for(Operation::Park, event, resource);
        let gave_up = self.acquire_queued(me, &blocked, claim, limit, event);
        drop(blocked);
        me.conclude(gave_up)
    }

    /// A newcomer's last try. If that fails, it is in the queue and must `acquire_queued`.
    pub fn take_or_queue<C: Claim>(&self, me: &Running<P>, claim: &C, event: OpEvent<'_>) -> bool {
        P::observe(Event::SchedulePoint);
        self.with_waiters(|waiters| {
            let as_head = waiters.is_empty().then(|| self.flags(C::SHARED, false));
            let Some(state) = self.try_once(claim, true, (None, as_head)) else {
                waiters.push_back(me.handle(), Waiter::asleep(C::SHARED));
                event.went(Outcome::Queued).report::<P>();
                return false;
            };
            succeeded::<P, C>(event, state);
            true
        })
    }

    /// Queues a thread that is asleep already, for a lock that the caller holds.
    pub fn append(&self, thread: Thread<P>) {
        self.with_waiters(|waiters| {
            if waiters.is_empty() {
                self.word.fetch_or(self.flags(false, false), Relaxed);
            }
            waiters.push_back(thread, Waiter::asleep(false));
        });
    }

    /// Sleeps and tries until the caller has it or gives up; either way it has left the queue.
    #[inline(always)]
    pub fn acquire_queued<C: Claim>(
        &self,
        me: &Running<P>,
        blocked: &Blocked<'_, P>,
        claim: &C,
        limit: WaitLimit,
        event: OpEvent<'_>,
    ) -> Option<GaveUp> {
        loop {
            let woken = blocked.sleep(Signals::READY, limit);
            match self.retry(me, claim, woken, event) {
                Outcome::Succeeded => return None,
                Outcome::Refused => return woken.gave_up,
                Outcome::Queued => {}
            }
        }
    }

    /// The try of a queued thread that has woken. Unless it is `Queued` again, it has left the queue.
    #[inline]
    pub fn retry<C: Claim>(
        &self,
        me: &Running<P>,
        claim: &C,
        woken: Woken,
        event: OpEvent<'_>,
    ) -> Outcome {
        let (outcome, _wake_up) =
            self.with_waiters(|waiters| self.retry_among(waiters, me, claim, woken, event));
        outcome
    }

    #[inline]
    fn retry_among<C: Claim>(
        &self,
        waiters: &mut WaitList<P, Waiter>,
        me: &Running<P>,
        claim: &C,
        woken: Woken,
        event: OpEvent<'_>,
    ) -> (Outcome, WakeUp<P>) {
        let was_head = waiters.is_first(&me.thread);
        let (thread, waiter) = waiters
            .remove(&me.thread)
            .expect("only a waiter removes itself");
        me.keep(Some(thread));
        if waiter.woken && !woken.signalled {
            me.clear_ready();
        }
        let leaving = woken.gave_up.is_some();
        let event = event.then(if leaving { Op::Timeout } else { Op::Retry });
        if !was_head {
            event.went(Outcome::Refused).report::<P>();
            return (Outcome::Refused, WakeUp::default());
        }

        // A head that leaves empty-handed may have had the only wake-up, so it passes one on.
        let next = waiters.front_mut().map(|(_, next)| next.shared);
        let passes_on = |won: bool| next.is_some_and(|shared| !won || C::SHARED && shared);
        let behind = |won| next.map_or(0, |shared| self.flags(shared, passes_on(won)));
        let lost = match leaving {
            true => behind(false),
            false => self.flags(C::SHARED, false),
        };
        let flags = (Some(behind(true)), Some(lost));
        let took = match woken.gave_up {
            None | Some(GaveUp::TimedOut) => self.try_once(claim, false, flags),
            Some(GaveUp::Interrupted | GaveUp::Stopped) => self.try_once(&Never, false, flags),
        };
        let outcome = match (took, leaving) {
            (Some(_), _) => Outcome::Succeeded,
            (None, true) => Outcome::Refused,
            (None, false) => Outcome::Queued,
        };
        event
            .went(outcome)
            .leaving(took.and_then(C::shown))
            .report::<P>();
        if outcome == Outcome::Queued {
            waiters.push_front(me.handle(), Waiter::asleep(C::SHARED));
            return (outcome, WakeUp::default());
        }
        let next = waiters.front_mut().filter(|_| passes_on(took.is_some()));
        (outcome, next.map(wake).unwrap_or_default())
    }

    /// Gives something back, unless `change` refuses, and wakes the head if it says so. `done` is
    /// told the new state at the instant that it holds.
    #[inline]
    pub fn release<E>(
        &self,
        change: impl Fn(u64) -> Result<Release, E>,
        done: impl FnOnce(u64),
    ) -> Result<(), E> {
        P::observe(Event::SchedulePoint);
        let must_wake = |word: u64, release: &Release| release.wakes && word & HEAD_ASLEEP != 0;
        let seen = self.word.guess();
        if change(state(seen)).is_ok_and(|release| must_wake(seen, &release)) {
            return self.release_and_wake(change, done);
        }
        // Release, paired with `try_once`: the next holder sees what we wrote.
        let old = self.word.modify(Publish, |word| match change(state(word)) {
            Ok(release) if !must_wake(word, &release) => pack(release.state, word & FLAGS),
            _ => word,
        });
        let release = change(state(old))?;
        if must_wake(old, &release) {
            return self.release_and_wake(change, done);
        }
        done(release.state);
        Ok(())
    }

    #[cold]
    fn release_and_wake<E>(
        &self,
        change: impl Fn(u64) -> Result<Release, E>,
        done: impl FnOnce(u64),
    ) -> Result<(), E> {
        let wake_up = self.with_waiters(|waiters| {
            // Release, paired with `try_once`: a barger sees what we wrote.
            let old = self.word.modify(Publish, |word| match change(state(word)) {
                Ok(Release { state, wakes }) => {
                    pack(state, word & if wakes { DEFER } else { FLAGS })
                }
                Err(_) => word,
            });
            let release = change(state(old))?;
            done(release.state);
            let head = waiters
                .front_mut()
                .filter(|(_, head)| release.wakes && !head.woken);
            Ok(head.map(wake))
        });
        wake_up.map(drop)
    }
}

#[inline]
fn succeeded<P: Platform, C: Claim>(event: OpEvent<'_>, state: u64) {
    event
        .went(Outcome::Succeeded)
        .leaving(C::shown(state))
        .report::<P>();
}

/// For the locks that have no holder.
impl<P: Platform> Resource for WaitQueue<P> {
    fn label(&self) -> &Label {
        &self.label
    }
}

#[cfg(test)]
mod tests;
