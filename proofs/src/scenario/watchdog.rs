//! Tells a hang from a long wait, in real time.
//!
//! A run hangs once nothing has happened for [`QUIET`] after the last sleep or timeout was due.
//! Going round a loop that changes nothing is not something happening, and nor are its sleeps.

use std::{
    collections::BTreeSet,
    sync::{
        self,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use crossbeam_utils::CachePadded;
use pinproof_runtime::platform::Mutex;

pub const QUIET: Duration = Duration::from_millis(2500);
/// The same for when daemons keep changing things, and no other thread moves.
pub const QUIET_BESIDE_DAEMONS: Duration = Duration::from_secs(30);

const NOT_CIRCLING: u64 = u64::MAX;

/// Times are in microseconds from the start.
pub struct Watchdog {
    start: Instant,
    /// Grows whenever something happens that could end somebody's loop.
    epoch: CachePadded<AtomicU64>,
    /// For each thread, the epoch throughout which it made its latest idle lap.
    circled_in: Box<[AtomicU64]>,
    circles: Box<[sync::Mutex<Circle>]>,
    /// For daemons, and for the others: how many statements they have begun while not circling, and
    /// when the last of their waits is due.
    activity: [CachePadded<AtomicU64>; 2],
    due: [AtomicU64; 2],
    /// When the last wait of a circling thread is due.
    polls_due: AtomicU64,
}

/// Where one thread's loops have taken it. Statements go by their address.
#[derive(Default)]
struct Circle {
    epoch: u64,
    /// The statements of its idle laps in that epoch.
    known: BTreeSet<usize>,
    /// The others that it has run since its latest lap.
    new: BTreeSet<usize>,
}

/// What the watcher saw when it last looked.
#[derive(Default)]
pub struct Seen {
    epoch: u64,
    activity: [u64; 2],
    busy_until: [u64; 2],
    /// When the daemons' waits were due, as that stood when the others fell quiet.
    daemons_due: u64,
}

impl Watchdog {
    pub fn new(threads: usize) -> Self {
        Self {
            start: Instant::now(),
            epoch: CachePadded::default(),
            circled_in: (0..threads).map(|_| AtomicU64::new(NOT_CIRCLING)).collect(),
            circles: (0..threads).map(|_| sync::Mutex::default()).collect(),
            activity: Default::default(),
            due: Default::default(),
            polls_due: AtomicU64::new(0),
        }
    }

    fn after(&self, wait: Duration) -> u64 {
        (self.start.elapsed() + wait).as_micros() as u64
    }

    pub fn is_circling(&self, thread: usize) -> bool {
        self.circled_in[thread].load(Relaxed) == self.epoch()
    }

    pub fn epoch(&self) -> u64 {
        self.epoch.load(Relaxed)
    }

    pub fn changed(&self) {
        self.epoch.fetch_add(1, Relaxed);
    }

    pub fn moved(&self, thread: usize, daemon: bool) {
        if !self.is_circling(thread) {
            self.activity[usize::from(daemon)].fetch_add(1, Relaxed);
        }
    }

    /// A thread in a loop that comes to a statement that no idle lap has run is getting somewhere.
    pub fn reached(&self, thread: usize, statement: usize) {
        self.circles[thread].with(|circle| {
            if circle.epoch != self.epoch() || !circle.known.contains(&statement) {
                circle.new.insert(statement);
                self.circled_in[thread].store(NOT_CIRCLING, Relaxed);
            }
        });
    }

    pub fn begin_afresh(&self, thread: usize) {
        self.circles[thread].with(|circle| circle.new.clear());
        self.changed();
    }

    pub fn circled(&self, thread: usize, since_epoch: u64) {
        self.circles[thread].with(|circle| {
            if std::mem::replace(&mut circle.epoch, since_epoch) != since_epoch {
                circle.known.clear();
            }
            circle.known.append(&mut circle.new);
        });
        self.circled_in[thread].store(since_epoch, Relaxed);
    }

    pub fn waits(&self, thread: usize, daemon: bool, timeout: Duration) {
        let due = match self.is_circling(thread) {
            true => &self.polls_due,
            false => &self.due[usize::from(daemon)],
        };
        due.fetch_max(self.after(timeout), Relaxed);
    }

    pub fn hangs(&self, seen: &mut Seen) -> bool {
        let now = self.after(Duration::ZERO);
        for kind in 0..2 {
            let activity = self.activity[kind].load(Relaxed);
            let moved = std::mem::replace(&mut seen.activity[kind], activity) != activity;
            let until = &mut seen.busy_until[kind];
            *until = (*until)
                .max(self.due[kind].load(Relaxed))
                .max(if moved { now } else { 0 });
        }
        // Whoever was polling has yet to see the news.
        if std::mem::replace(&mut seen.epoch, self.epoch()) != seen.epoch {
            seen.busy_until[1] = seen.busy_until[1].max(self.polls_due.load(Relaxed));
        }
        let [others, daemons] = seen
            .busy_until
            .map(|until| Duration::from_micros(now.saturating_sub(until)));
        if others < QUIET {
            seen.daemons_due = seen.busy_until[1];
        }
        let daemons_had_their_turn = now >= seen.daemons_due + QUIET.as_micros() as u64;
        others.min(daemons) >= QUIET || others >= QUIET_BESIDE_DAEMONS && daemons_had_their_turn
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_daemon_that_is_always_asleep_and_always_busy_hides_no_hang() {
        let (mut watchdog, mut seen) = (Watchdog::new(1), Seen::default());
        let hangs_in_each_second = (0..40).map(|_| {
            watchdog.start -= Duration::from_secs(1);
            watchdog.moved(0, true);
            watchdog.waits(0, true, Duration::from_secs(2));
            watchdog.hangs(&mut seen)
        });
        assert_eq!(hangs_in_each_second.take_while(|hangs| !hangs).count(), 29);
    }
}
