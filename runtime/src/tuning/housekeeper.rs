//! Freezes the threads that stay asleep, and gives back memory that nobody uses.
//!
//! It looks only at the threads that have gone to sleep lately, so those that are frozen cost no
//! time. A thaw costs a page fault, far more than a wake-up, so while memory is plentiful a thread is
//! frozen only after half a minute asleep. Once it is short, one sweep is enough.
//!
//! # No sleeper is overlooked
//!
//! A carrier lists a thread before it lets it sleep, and a sweep takes one off the list only while
//! it has claimed it. Each then holds the thread's `Runnable`, so the two never overlap.
//!
//! It touches a thread only as [`Thread::freeze`] does, so the proof of that covers its wake-ups.

use std::{
    io, mem,
    sync::{
        self, Arc, OnceLock,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use crossbeam_utils::CachePadded;

use super::pressure;
use crate::{
    Platform,
    continuation::{Patterns, stack},
    platform::Mutex,
    scheduler::{Carrier, Scheduler},
    thread::Thread,
};

/// The time between sweeps, unless the settings give one.
const PERIOD: Duration = Duration::from_secs(1);
/// How many sweeps a thread sleeps through before it is frozen, while memory is plentiful. A
/// shortage is remembered for as many periods, so that it ends with every sleeper frozen.
const IDLE_SWEEPS: u8 = 30;
/// With this many threads listed, each with a page or more, sweeps come sooner.
const CROWD: usize = 131_072;
const CROWD_SPEEDUP: u32 = 10;
/// How many stacks are frozen before their pages are given back.
const BATCH: usize = 4096;
/// A busy carrier reports so many ends together.
const ENDS_AT_ONCE: usize = 64;
/// A purge reads every record, so it waits until one in so many may go.
const WORTH_A_PURGE: usize = 16;
/// A housekeeper that comes round this often can be left the stacks of ended threads.
const PROMPT: Duration = Duration::from_secs(5);

// A thread's `age`. Each sweep adds one to that of a listed thread.
const UNLISTED: u8 = 0;
const JUST_ASLEEP: u8 = 1;

pub(crate) struct Housekeeper<P: Platform> {
    period: Duration,
    /// No period was set, so sleepers keep their pages until memory is short.
    adapts: bool,
    freezes: bool,
    listed: CachePadded<sync::Mutex<Vec<Thread<P>>>>,
    /// About how many of those have ended.
    listed_ends: AtomicUsize,
    /// Held for the length of a sweep or a trim.
    working: sync::Mutex<()>,
    /// How many threads have ended since the registry was last purged.
    ends: CachePadded<AtomicUsize>,
    stopped: AtomicBool,
    handle: OnceLock<thread::Thread>,
    os_thread: sync::Mutex<Option<JoinHandle<()>>>,
}

impl<P: Platform> Housekeeper<P> {
    pub fn new(period: Option<Duration>, freezes: bool) -> Self {
        Self {
            period: period.unwrap_or(PERIOD),
            adapts: period.is_none(),
            freezes,
            listed: CachePadded::default(),
            listed_ends: AtomicUsize::new(0),
            working: sync::Mutex::default(),
            ends: CachePadded::default(),
            stopped: AtomicBool::new(false),
            handle: OnceLock::new(),
            os_thread: sync::Mutex::default(),
        }
    }

    /// Comes before each time that `thread` goes to sleep unmounted.
    #[inline]
    pub fn note_sleep(&self, thread: &Thread<P>) {
        let age = &thread.0.age;
        if P::HAS_HOUSEKEEPER && self.freezes {
            let was = age.load(Relaxed);
            age.store(JUST_ASLEEP, Relaxed);
            if was == UNLISTED {
                self.list(thread);
            }
        }
    }

    #[cold]
    fn list(&self, thread: &Thread<P>) {
        let count = self.listed.with(|listed| {
            listed.push(thread.clone());
            listed.len()
        });
        if count == CROWD {
            self.wake();
        }
    }

    #[inline]
    pub fn lists(&self, thread: &Thread<P>) -> bool {
        thread.0.age.load(Relaxed) != UNLISTED
    }

    /// A thread has ended on `carrier`.
    #[inline]
    pub fn note_end(&self, carrier: &Carrier<P>, was_listed: bool) {
        let (all, listed) = carrier.ends.get();
        carrier
            .ends
            .set((all + 1, listed + usize::from(was_listed)));
        if all + 1 == ENDS_AT_ONCE {
            self.report_ends(carrier);
        }
    }

    /// Takes ended threads off the list once they are half of it, so that new threads can have
    /// their records however far apart the sweeps are.
    #[inline(never)]
    fn report_ends(&self, carrier: &Carrier<P>) {
        let (all, were_listed) = carrier.ends.take();
        self.note_ends(all);
        if were_listed > 0 {
            self.listed.with(|listed| {
                if 2 * (self.listed_ends.fetch_add(were_listed, Relaxed) + were_listed)
                    >= listed.len()
                {
                    self.listed_ends.store(0, Relaxed);
                    listed.retain(|thread| !thread.0.is_gone());
                }
            });
        }
    }

    pub fn note_ends(&self, count: usize) {
        self.ends.fetch_add(count, Relaxed);
    }

    /// `carrier` is about to sleep.
    pub fn note_idle(&self, carrier: &Carrier<P>) {
        if P::HAS_HOUSEKEEPER {
            stack::share_cached();
            self.report_ends(carrier);
        }
    }

    fn wake(&self) {
        self.handle.get().inspect(|handle| handle.unpark());
    }

    /// Ends its OS thread. No carrier may be left, since the list must stay empty.
    pub fn stop(&self) {
        self.stopped.store(true, Relaxed);
        self.wake();
        if let Some(os_thread) = self.os_thread.with(Option::take) {
            let _ = os_thread.join();
        }
        // Each listed thread keeps its scheduler, and so this list, alive.
        drop(self.listed.with(mem::take));
    }

    /// Waits until the next sweep is due. Returns false once stopped.
    fn await_sweep(&self) -> bool {
        let since = Instant::now();
        while !self.stopped.load(Relaxed) {
            let pause = match self.listed.with(|listed| listed.len() >= CROWD) {
                true => self.period / CROWD_SPEEDUP,
                false => self.period,
            };
            match pause.checked_sub(since.elapsed()) {
                Some(left) => thread::park_timeout(left),
                None => return true,
            }
        }
        false
    }

    /// Freezes the threads that have slept through so many `sweeps`. Returns how many threads left
    /// the list.
    fn sweep(&self, sweeps: u8) -> usize {
        let mut listed = self.listed.with(mem::take);
        let before = listed.len();
        let mut freezer = Freezer::default();
        listed.retain(|thread| {
            let age = &thread.0.age;
            if thread.0.is_gone() {
                return false;
            }
            let seen = age.load(Relaxed);
            if seen < JUST_ASLEEP + sweeps {
                age.store(seen + 1, Relaxed);
                return true;
            }
            !freezer.freeze(thread, || age.store(UNLISTED, Relaxed))
        });
        drop(freezer);
        let left = before - listed.len();
        self.listed.with(|newer| {
            // The older first, as their stacks are neighbours.
            listed.append(newer);
            listed.shrink_to(2 * listed.len());
            *newer = listed;
        });
        left
    }
}

impl<P: Platform> Scheduler<P> {
    pub fn start_housekeeper(self: &Arc<Self>) -> io::Result<()> {
        if P::HAS_HOUSEKEEPER {
            let scheduler = self.clone();
            let builder = thread::Builder::new().name("housekeeper".into());
            let os_thread = builder.spawn(move || scheduler.run_housekeeper())?;
            let keeper = &self.housekeeper;
            keeper.handle.get_or_init(|| os_thread.thread().clone());
            keeper.os_thread.with(|slot| *slot = Some(os_thread));
        }
        Ok(())
    }

    fn run_housekeeper(&self) {
        let keeper = &self.housekeeper;
        let (mut tidied, mut swept) = (Instant::now(), 0);
        let _deferred = (keeper.period <= PROMPT).then(stack::DeferredRelease::new);
        let mut was_short = None;
        while keeper.await_sweep() {
            if keeper.adapts
                && !keeper.listed.with(|it| it.is_empty())
                && pressure::memory_is_short()
            {
                was_short = Some(Instant::now());
            }
            let is_short = was_short.is_some_and(|at| at.elapsed() < PERIOD * IDLE_SWEEPS.into());
            keeper.working.with(|()| {
                let is_due = tidied.elapsed() >= keeper.period;
                if is_short || !keeper.adapts {
                    swept += keeper.sweep(1);
                } else if is_due {
                    swept += keeper.sweep(IDLE_SWEEPS);
                }
                if is_due {
                    stack::release_stale();
                    let mut freed = mem::take(&mut swept);
                    if WORTH_A_PURGE * keeper.ends.load(Relaxed) >= self.registry.len() {
                        keeper.ends.store(0, Relaxed);
                        freed += self.registry.purge();
                    }
                    if freed >= BATCH {
                        trim_heap();
                    }
                    tidied = Instant::now();
                }
            });
        }
    }

    /// Does at once all that time would do.
    pub fn trim(&self) {
        // It waits for nothing that a checker can see, and must hold no lock across a claim there.
        if !P::HAS_HOUSEKEEPER {
            return freeze_all(&self.registry.live());
        }
        self.housekeeper.working.with(|()| {
            self.housekeeper.sweep(0);
            freeze_all(&self.registry.live());
            stack::share_cached();
            stack::release_unused();
            trim_heap();
        });
    }
}

/// Freezes threads, and gives their pages back a batch at a time.
#[derive(Default)]
struct Freezer {
    patterns: Patterns,
    frozen: usize,
}

impl Freezer {
    /// Returns whether `thread` was asleep. If so, `meanwhile` ran while nothing could wake it.
    fn freeze<P: Platform>(&mut self, thread: &Thread<P>, meanwhile: impl FnOnce()) -> bool {
        let was_asleep = thread.while_asleep(|continuation| {
            continuation.freeze_cold(&mut self.patterns);
            meanwhile();
        });
        self.frozen += usize::from(was_asleep);
        if self.frozen == BATCH {
            self.frozen = 0;
            stack::release_vacant();
        }
        was_asleep
    }
}

impl Drop for Freezer {
    fn drop(&mut self) {
        stack::release_vacant();
    }
}

fn freeze_all<P: Platform>(threads: &[Thread<P>]) {
    let mut freezer = Freezer::default();
    for thread in threads {
        freezer.freeze(thread, || ());
    }
}

/// glibc keeps what is freed in the middle of its heaps until it is asked.
fn trim_heap() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: `malloc_trim` has no preconditions.
    unsafe {
        libc::malloc_trim(0)
    };
}
