//! A scenario on real OS threads, in real time.

use std::{
    io, panic,
    sync::{
        self, Arc, OnceLock,
        atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize, Ordering::Relaxed},
        mpsc::{self, Sender},
    },
    thread,
    time::{Duration, Instant},
};

use pinproof_models::{
    Program,
    program::{LONG_TIMEOUT, Statement},
    report::{Fault, Profile},
};
use pinproof_runtime::{
    Config, Os, Runtime, Thread,
    dump::{Dump, PinnedEvent},
    platform::Mutex,
    thread::{Readiness, Stopped},
};

use super::{
    outcome::{Ending, Lifetime, Pin, Run, Waiting},
    stage::Stage,
    statements::MOMENT,
    watchdog::Watchdog,
    world::{Timeouts, World},
};

/// The most threads that a run may have.
pub const MAX_THREADS: usize = 2_000_000;
/// The most of them that may be platform threads.
pub const MAX_PLATFORM_THREADS: usize = 5_000;

mod judge;

#[derive(Default)]
struct Track {
    line: AtomicU32,
    started: AtomicBool,
    began: OnceLock<Duration>,
    ended: OnceLock<Duration>,
    daemon: bool,
    /// It has come to a service loop.
    serves: AtomicBool,
    /// How often it has gone round that or, if it is a daemon, any loop.
    laps: AtomicU64,
    /// When its sleep or its timeout ends, in microseconds, or 0.
    due: AtomicU64,
    /// That is a long timeout.
    waits_long: AtomicBool,
}

impl Track {
    fn need_not_end(&self) -> bool {
        self.daemon || self.serves.load(Relaxed)
    }

    fn is_alive(&self) -> bool {
        self.started.load(Relaxed) && self.ended.get().is_none()
    }
}

struct Shared {
    program: Arc<Program>,
    start: Instant,
    tracks: Vec<Track>,
    /// The runtime's id of each thread, ascending.
    ids: OnceLock<Vec<u64>>,
    all_started: OnceLock<()>,
    /// Started threads that have neither ended nor need go on for ever, and one more until all have been started.
    unfinished: AtomicUsize,
    over: AtomicBool,
    /// Some daemon or service loop has been slow to go round, so the others pause after each lap.
    is_in_doubt: AtomicBool,
    watchdog: Watchdog,
    pins: sync::Mutex<Vec<Pin>>,
    endings: Sender<(Ending, Duration)>,
}

struct Live {
    shared: Arc<Shared>,
    peer: Sender<(Instant, Readiness<Os>)>,
}

/// Runs `program` once. `sleep()` with no time, and each kind of I/O, take 1 ms.
pub fn run(program: &Program, profile: Profile) -> io::Result<Run> {
    run_for(program, profile, None)
}

/// The same, but for at most `limit`.
pub fn run_for(program: &Program, profile: Profile, limit: Option<Duration>) -> io::Result<Run> {
    let policy = program.adapt(profile.policy());
    check_size(program)?;
    let (endings, ending) = mpsc::channel();
    let track = |daemon| Track {
        daemon,
        ..Track::default()
    };
    let shared = Arc::new(Shared {
        program: Arc::new(program.clone()),
        tracks: program
            .threads
            .iter()
            .map(|(it, _)| track(it.spec.daemon))
            .collect(),
        ids: OnceLock::new(),
        all_started: OnceLock::new(),
        unfinished: AtomicUsize::new(1),
        over: AtomicBool::new(false),
        is_in_doubt: AtomicBool::new(false),
        watchdog: Watchdog::new(program.threads.len()),
        pins: sync::Mutex::default(),
        endings,
        start: Instant::now(),
    });
    let (pool, listener) = (program.pool(), shared.clone());
    let config = Config::new(policy)
        .carriers(pool.parallelism())
        .max_pool(pool.max_pool());
    // SAFETY: the interpreter keeps nothing of an OS thread across a wait, and lends nothing.
    let runtime = unsafe { Runtime::new(config.on_pinned(move |event| listener.pinned(event))) }?;
    let stage = Live {
        shared: shared.clone(),
        peer: remote_peer()?,
    };
    let world = World::new(
        shared.program.clone(),
        stage,
        policy,
        Timeouts::All,
        &runtime,
    );
    shared
        .ids
        .get_or_init(|| world.threads.iter().map(|it| it.id().get()).collect());
    world.start_all();
    shared.all_started.get_or_init(|| ());
    shared.one_less();

    let (ending, elapsed) = judge::await_ending(&shared, &ending, || runtime.dump(), limit)?;
    shared.over.store(true, Relaxed);
    let lifetime = |track: &Track| Lifetime {
        began: track.began.get().copied(),
        ended: track.ended.get().copied(),
    };
    Ok(Run {
        ending,
        elapsed,
        pins: shared.pins.with(std::mem::take),
        lifetimes: shared.tracks.iter().map(lifetime).collect(),
    })
}

fn check_size(program: &Program) -> io::Result<()> {
    let limits = [
        (program.threads.len(), MAX_THREADS, "threads"),
        (
            program.platform_threads(),
            MAX_PLATFORM_THREADS,
            "platform threads",
        ),
    ];
    match limits.into_iter().find(|(needs, max, _)| needs > max) {
        Some((needs, max, what)) => Err(io::Error::other(format!(
            "the scenario has {needs} {what}, and a run may have {max}"
        ))),
        None => Ok(()),
    }
}

/// The other end of every socket: it answers each read when that is due.
fn remote_peer() -> io::Result<Sender<(Instant, Readiness<Os>)>> {
    let (peer, reads) = mpsc::channel::<(Instant, Readiness<Os>)>();
    thread::Builder::new()
        .name("remote peer".into())
        .spawn(move || {
            for (due, readiness) in reads {
                thread::sleep(due.saturating_duration_since(Instant::now()));
                readiness.deliver();
            }
        })?;
    Ok(peer)
}

impl Shared {
    fn number(&self, id: u64) -> Option<usize> {
        self.ids.get()?.binary_search(&id).ok()
    }

    fn one_less(&self) {
        if self.unfinished.fetch_sub(1, Relaxed) == 1 {
            let _ = self.endings.send((Ending::Finished, self.start.elapsed()));
        }
    }

    fn pinned(&self, event: &PinnedEvent) {
        let Some(number) = self.number(event.thread.id) else {
            return;
        };
        let pin = Pin {
            thread: self.program.threads.name(number),
            line: self.tracks[number].line.load(Relaxed),
            carrier: event.carrier,
            reason: event.reason,
            compensated: event.compensated,
            start: self.start.elapsed().saturating_sub(event.duration),
            duration: event.duration,
        };
        self.pins.with(|pins| pins.push(pin));
    }

    /// A thread that the system had no room for is gone without having ended. That is no hang.
    fn waiting(&self, dump: &Dump) -> io::Result<Vec<Waiting>> {
        let name = |id| Some(self.program.threads.name(self.number(id)?));
        let waiting = dump.threads.iter().filter_map(|thread| {
            let number = self.number(thread.label.id)?;
            Some(Waiting {
                thread: self.program.threads.name(number),
                is_virtual: self.program.threads.locate(number).0.spec.is_virtual,
                line: Some(self.tracks[number].line.load(Relaxed)).filter(|&line| line > 0),
                carrier: thread.carrier,
                pinned: thread.pinned,
                asleep: thread.asleep,
                waits_for: thread.waits_for.as_ref().map(ToString::to_string),
                holders: thread
                    .holders
                    .iter()
                    .filter_map(|holder| name(holder.get()))
                    .collect(),
            })
        });
        let waiting: Vec<_> = waiting.collect();
        match self
            .tracks
            .iter()
            .filter(|it| it.is_alive())
            .count()
            .saturating_sub(waiting.len())
        {
            0 => Ok(waiting),
            lost => Err(io::Error::other(format!(
                "the system had no stack or OS thread for {lost} of the threads, or they passed a limit of Java's on holds or permits"
            ))),
        }
    }
}

impl Stage for Live {
    type P = Os;
    /// The watchdog's epoch at its start.
    type Lap = u64;
    const LIMITS_INTS: bool = false;

    fn at(&self, thread: usize, span: pinproof_models::program::Span, looping: bool) {
        let (shared, track) = (&self.shared, &self.shared.tracks[thread]);
        self.repeated();
        track.began.get_or_init(|| shared.start.elapsed());
        track.line.store(span.line, Relaxed);
        if !looping {
            shared.watchdog.changed();
        }
        track.due.store(0, Relaxed);
        track.waits_long.store(false, Relaxed);
        shared.watchdog.moved(thread, track.need_not_end());
    }

    fn loops_through(&self, thread: usize, statement: &Statement) {
        self.shared
            .watchdog
            .reached(thread, std::ptr::from_ref(statement).addr());
    }

    fn changed(&self) {
        self.shared.watchdog.changed();
    }

    fn sleeps(&self, thread: usize, time: Duration) {
        let (shared, track) = (&self.shared, &self.shared.tracks[thread]);
        track
            .due
            .store((shared.start.elapsed() + time).as_micros() as u64, Relaxed);
        shared.watchdog.waits(thread, track.need_not_end(), time);
    }

    fn waits(&self, thread: usize, timeout: Duration) {
        self.sleeps(thread, timeout);
        let is_long = timeout.as_millis() >= LONG_TIMEOUT.into();
        self.shared.tracks[thread]
            .waits_long
            .store(is_long, Relaxed);
    }

    fn await_all_started(&self) {
        self.shared.all_started.wait();
    }

    fn repeated(&self) {
        if self.shared.over.load(Relaxed) {
            panic::resume_unwind(Box::new(Stopped));
        }
    }

    fn begin_lap(&self, _: usize) -> u64 {
        self.shared.watchdog.epoch()
    }

    fn serves(&self, thread: usize) {
        let track = &self.shared.tracks[thread];
        if !track.serves.swap(true, Relaxed) && !track.daemon {
            self.shared.one_less();
        }
    }

    fn end_lap(&self, thread: usize, epoch: u64, idle: bool, serves: bool) {
        let track = &self.shared.tracks[thread];
        track
            .laps
            .fetch_add((serves || track.daemon).into(), Relaxed);
        // One that takes an unfair lock again at once can keep the woken thread from it for seconds.
        if self.shared.is_in_doubt.load(Relaxed) {
            thread::sleep(10 * MOMENT);
        }
        match idle {
            true => self.shared.watchdog.circled(thread, epoch),
            false => self.shared.watchdog.begin_afresh(thread),
        }
    }

    // Its seed is a thread-local.
    #[inline(never)]
    fn maybe(&self) -> bool {
        fastrand::Rng::new().bool()
    }

    fn socket_io(&self) {
        let due = Instant::now() + MOMENT;
        let _ = Thread::await_socket(None, |readiness| drop(self.peer.send((due, readiness))));
    }

    fn file_io(&self) {
        thread::sleep(MOMENT);
    }

    fn fail(&self, thread: usize, fault: Fault) -> ! {
        let failed = Ending::Failed {
            thread: self.shared.program.threads.name(thread),
            line: self.shared.tracks[thread].line.load(Relaxed),
            fault,
        };
        let _ = self
            .shared
            .endings
            .send((failed, self.shared.start.elapsed()));
        panic::resume_unwind(Box::new(Stopped))
    }

    fn started(&self, thread: usize) {
        let track = &self.shared.tracks[thread];
        if !track.started.swap(true, Relaxed) && !track.daemon {
            self.shared.unfinished.fetch_add(1, Relaxed);
        }
    }

    fn ended(&self, thread: usize) {
        let track = &self.shared.tracks[thread];
        track.ended.get_or_init(|| self.shared.start.elapsed());
        if !track.daemon {
            self.shared.one_less();
        }
    }
}
