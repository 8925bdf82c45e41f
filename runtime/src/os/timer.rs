//! One thread for the whole process that rings alarms.
//!
//! An alarm rings with the lock held, so once `cancel` has the lock it has rung or never will.

use std::{
    collections::BTreeMap,
    io,
    sync::{Condvar, Mutex, MutexGuard, PoisonError},
    thread,
    time::Instant,
};

use super::Os;
use crate::thread::Alarm;

/// The deadline, and a number that tells equal deadlines apart.
pub type Key = (Instant, u64);

struct Timers {
    alarms: BTreeMap<Key, Alarm<Os>>,
    issued: u64,
    /// When the thread will look again by itself; `None` if it waits to be told.
    next_look: Option<Instant>,
    started: bool,
}

static TIMERS: Mutex<Timers> = Mutex::new(Timers {
    alarms: BTreeMap::new(),
    issued: 0,
    next_look: None,
    started: false,
});
static EARLIER: Condvar = Condvar::new();

/// How many alarms ring between two chances for others to take the lock.
const BATCH: usize = 64;

fn timers() -> MutexGuard<'static, Timers> {
    TIMERS.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Timers {
    fn start(&mut self) -> io::Result<()> {
        if !self.started {
            thread::Builder::new()
                .name("pinproof-timer".into())
                .spawn(run)?;
            self.started = true;
        }
        Ok(())
    }
}

pub fn start() -> io::Result<()> {
    timers().start()
}

pub fn set(deadline: Instant, alarm: Alarm<Os>) -> Key {
    let mut timers = timers();
    // It is running already, unless the process has never made a runtime.
    (timers.start()).expect("timed waits need one OS thread, and the system refused it");
    timers.issued += 1;
    let key = (deadline, timers.issued);
    timers.alarms.insert(key, alarm);
    if timers.next_look.is_none_or(|look| deadline < look) {
        timers.next_look = Some(deadline);
        EARLIER.notify_one();
    }
    key
}

pub fn cancel(key: Key) {
    timers().alarms.remove(&key);
}

fn run() {
    let mut wake_ups = Vec::with_capacity(BATCH);
    loop {
        let mut timers = timers();
        let now = Instant::now();
        while wake_ups.len() < BATCH
            && let Some(due) = timers.alarms.first_entry().filter(|due| due.key().0 <= now)
        {
            wake_ups.push(due.remove().ring());
        }
        if !wake_ups.is_empty() {
            drop(timers);
            wake_ups.clear();
            continue;
        }
        timers.next_look = timers.alarms.first_key_value().map(|(key, _)| key.0);
        match timers.next_look {
            Some(look) => drop(EARLIER.wait_timeout(timers, look - now)),
            None => drop(EARLIER.wait(timers)),
        }
    }
}
