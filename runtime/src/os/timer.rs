//! Alarms: a queue for each OS thread that sets them, and one timer thread for the whole process.
//!
//! A carrier rings the alarms of its own queue between two threads, so a sleeper stays on its
//! carrier. The timer thread answers for every queue all the same, and merely comes later to one
//! that its carrier has been ringing.
//!
//! 1. An alarm rings with its queue's lock held, so once `cancel` has that lock it has rung or
//!    never will. Proved by `park::a_carrier_and_the_timer_thread_ring_an_alarm_once`.
//! 2. The timer thread looks at a queue by its `next_look`. Whoever lowers that unparks the thread,
//!    and an unpark that comes before the park is kept.

use std::{
    io, mem,
    sync::{
        self, LazyLock, OnceLock,
        atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed},
    },
    thread::{self, Thread},
    time::{Duration, Instant},
};

use crossbeam_utils::CachePadded;

use super::{BriefLock, GRACE, Os, deadlines::Deadlines};
use crate::{
    platform::Mutex,
    thread::{Alarm, WakeUp},
};

/// Nanoseconds since the first use of this clock.
pub type Time = u64;

const NEVER: Time = Time::MAX;
/// How many alarms ring between two chances for others to take the lock.
const BATCH: usize = 32;

pub fn time_of(instant: Instant) -> Time {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    let since = instant.saturating_duration_since(*START);
    since.as_nanos().try_into().unwrap_or(NEVER)
}

/// What cancels an alarm.
pub struct Key {
    queue: &'static Queue,
    entry: Entry,
}

/// The deadline, and a number that tells equal deadlines apart.
type Entry = (Time, u64);

struct Queue {
    alarms: BriefLock<Alarms>,
    /// No deadline is earlier. It is written under the lock, and only spares a carrier that lock.
    earliest: AtomicU64,
}

struct Alarms {
    pending: Deadlines<Entry, Alarm<Os>>,
    issued: u64,
    next_look: Time,
    /// A carrier has rung some since the timer thread's last look.
    polled: bool,
}

/// OS threads beyond so many share a queue.
static QUEUES: [CachePadded<Queue>; 64] = [const {
    CachePadded::new(Queue {
        alarms: BriefLock::new(Alarms {
            pending: Deadlines::new(),
            issued: 0,
            next_look: NEVER,
            polled: false,
        }),
        earliest: AtomicU64::new(NEVER),
    })
}; _];

static TIMER_THREAD: OnceLock<Thread> = OnceLock::new();

// Inlined, the address of the thread-local could be kept across a move to another carrier.
#[inline(never)]
fn own_queue() -> &'static Queue {
    static USERS: AtomicUsize = AtomicUsize::new(0);
    thread_local!(static OWN: &'static Queue = &QUEUES[USERS.fetch_add(1, Relaxed) % QUEUES.len()]);
    OWN.with(|queue| *queue)
}

impl Alarms {
    fn earliest(&self) -> Time {
        self.pending.first().map_or(NEVER, |(deadline, _)| deadline)
    }

    /// Returns whether the timer thread must be unparked for that.
    #[must_use]
    fn look_by(&mut self, time: Time) -> bool {
        let is_sooner = time < self.next_look;
        self.next_look = self.next_look.min(time);
        is_sooner
    }
}

impl Queue {
    fn ring_due(&self, now: Time, by_carrier: bool) {
        while self.earliest.load(Relaxed) <= now {
            let mut wake_ups: [WakeUp<Os>; BATCH] = Default::default();
            self.alarms.with(|alarms| {
                (0..BATCH)
                    .map_while(|place| alarms.pending.peek(place))
                    .for_each(Alarm::prefetch);
                for wake_up in &mut wake_ups {
                    let due = alarms.pending.first().filter(|entry| entry.0 <= now);
                    let Some(alarm) = due.and_then(|entry| alarms.pending.remove(entry)) else {
                        break;
                    };
                    *wake_up = alarm.ring();
                    alarms.polled |= by_carrier;
                }
                self.earliest.store(alarms.earliest(), Relaxed);
            });
        }
    }

    /// The timer thread's look. Returns the time of its next.
    fn look(&self, now: Time) -> Time {
        self.ring_due(now, false);
        self.alarms.with(|alarms| {
            alarms.pending.shrink();
            let grace = if mem::take(&mut alarms.polled) {
                GRACE
            } else {
                Duration::ZERO
            };
            alarms.next_look = alarms.earliest().max(now + grace.as_nanos() as Time);
            alarms.next_look
        })
    }
}

pub fn start() -> io::Result<()> {
    static STARTING: sync::Mutex<()> = sync::Mutex::new(());
    STARTING.with(|()| {
        if TIMER_THREAD.get().is_none() {
            let started = thread::Builder::new()
                .name("pinproof-timer".into())
                .spawn(run)?;
            TIMER_THREAD.get_or_init(|| started.thread().clone());
        }
        Ok(())
    })
}

fn run() {
    loop {
        let now = time_of(Instant::now());
        let next = QUEUES
            .iter()
            .map(|queue| queue.look(now))
            .fold(NEVER, Time::min);
        match next {
            NEVER => thread::park(),
            _ => thread::park_timeout(Duration::from_nanos(
                next.saturating_sub(time_of(Instant::now())),
            )),
        }
    }
}

#[cold]
fn unpark_timer_thread() {
    // It is running already, unless the process has never made a runtime.
    start().expect("timed waits need one OS thread, and the system refused it");
    TIMER_THREAD.wait().unpark();
}

pub fn set(deadline: Instant, alarm: Alarm<Os>) -> Key {
    let (queue, deadline) = (own_queue(), time_of(deadline));
    let (entry, must_unpark) = queue.alarms.with(|alarms| {
        alarms.issued += 1;
        let entry = (deadline, alarms.issued);
        alarms.pending.insert(entry, alarm);
        queue
            .earliest
            .store(deadline.min(queue.earliest.load(Relaxed)), Relaxed);
        (entry, alarms.look_by(deadline))
    });
    if must_unpark {
        unpark_timer_thread();
    }
    Key { queue, entry }
}

pub fn cancel(Key { queue, entry }: Key) {
    drop(queue.alarms.with(|alarms| {
        let cancelled = alarms.pending.remove(entry);
        if alarms.pending.first().is_none() {
            queue.earliest.store(NEVER, Relaxed);
        }
        cancelled
    }));
}

/// Rings the alarms of this carrier that are due.
pub fn poll() {
    let queue = own_queue();
    if queue.earliest.load(Relaxed) != NEVER {
        queue.ring_due(time_of(Instant::now()), true);
    }
}

/// This OS thread is about to sleep, so the timer thread must be on time for its alarms.
pub fn hand_over() {
    let queue = own_queue();
    let hand_over = |alarms: &mut Alarms| {
        alarms.polled = false;
        alarms.look_by(alarms.earliest())
    };
    if queue.earliest.load(Relaxed) != NEVER && queue.alarms.with(hand_over) {
        unpark_timer_thread();
    }
}
