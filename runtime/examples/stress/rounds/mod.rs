//! A round plays every game at once on one runtime, while its caller freezes and dumps the players.
//!
//! Each game checks its own counts, and has waits with no timeout, so a lost wake-up stalls it.

mod locks;
mod waits;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use fastrand::Rng;
use pinproof_runtime::{
    Config, JoinError, Latch, Policy, Runtime, Scope, Thread,
    continuation::Pages,
    net::{TcpListener, TcpStream},
};

/// A round needs milliseconds, so one that takes this long has hung.
const STALL: Duration = Duration::from_secs(120);
const PLAYERS: u64 = 6;
const TURNS: u64 = 40;

/// Returns how many operations it checked.
type Game = fn(&mut Rng) -> u64;

const GAMES: [Game; 11] = [
    locks::monitor,
    locks::reentrant_lock,
    locks::read_write_lock,
    locks::semaphore,
    locks::class_init,
    waits::monitor_wait,
    waits::condition,
    waits::queue,
    waits::park,
    waits::interrupt,
    waits::cancellation,
];

/// The runtimes and the connection, which last from round to round so that a leak adds up.
pub struct Arena {
    runtimes: [Runtime; 4],
    connection: Arc<[TcpStream; 2]>,
}

fn runtime(config: Config) -> Runtime {
    // SAFETY: no game keeps anything of an OS thread across a wait, or lends from its stack.
    unsafe { Runtime::new(config) }.expect("the system can start a runtime")
}

impl Arena {
    pub fn new() -> Self {
        let (jdk21, jdk25) = (Config::new(Policy::JDK21), Config::new(Policy::JDK25));
        let configs = [
            jdk25.clone().carriers(3).eager_freeze(Pages::Scribble),
            jdk21.carriers(2).eager_freeze(Pages::Scribble),
            jdk25.clone().carriers(2).eager_freeze(Pages::Release),
            jdk25.carriers(2),
        ];
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let caller = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        Self {
            runtimes: configs.map(|config| {
                // Every pin is an event, so the logs of those are full at once and grow no more.
                let config = config.pin_threshold(Duration::ZERO);
                runtime(config.freeze_after(Duration::from_millis(1)))
            }),
            connection: Arc::new([caller, listener.accept().unwrap().0]),
        }
    }

    pub fn trim(&self) {
        self.runtimes.iter().for_each(Runtime::trim);
    }

    /// Returns how many operations it checked. The seed fixes what each player does.
    pub fn play_round(&self, seed: u64) -> u64 {
        let runtime = &self.runtimes[seed as usize % self.runtimes.len()];
        let (mut rng, connection) = (Rng::with_seed(seed), self.connection.clone());
        let round = runtime.spawn(move || {
            let mut games = Vec::from(GAMES.map(|game| {
                let mut rng = rng.fork();
                Thread::spawn(move || game(&mut rng))
            }));
            games.push(Thread::spawn(move || waits::sockets(&mut rng, connection)));
            games
                .into_iter()
                .map(|game| game.join().unwrap())
                .sum::<u64>()
        });
        let start = Instant::now();
        while round.thread().is_alive() {
            runtime.trim();
            let dump = runtime.dump();
            assert!(start.elapsed() < STALL, "round {seed} has hung:\n{dump}");
            Thread::sleep(Duration::from_millis(2)).unwrap();
        }
        let operations = round
            .join()
            .unwrap_or_else(|error| panic!("round {seed}: {error}"));
        operations + shut_down_a_runtime()
    }
}

fn shut_down_a_runtime() -> u64 {
    let (doomed, never) = (runtime(Config::default().carriers(2)), Latch::new(1));
    let waiter = |_| {
        let never = never.clone();
        doomed.spawn(move || never.wait())
    };
    let waiters: Vec<_> = (0..PLAYERS).map(waiter).collect();
    doomed.trim();
    drop(doomed);
    for waiter in waiters {
        assert!(matches!(waiter.join(), Err(JoinError::Stopped)));
    }
    PLAYERS
}

/// Runs `players` threads, each given its number, and returns the sum of their results. Now and
/// then one is a platform thread.
fn play(
    rng: &mut Rng,
    players: u64,
    player: impl Fn(u64, &mut Rng) -> u64 + Send + Sync + 'static,
) -> u64 {
    let player = Arc::new(player);
    let total = Scope::<String>::run(|scope| {
        let fork = |number| {
            let builder = match rng.u8(..12) {
                0 => Thread::builder().platform(),
                _ => Thread::builder(),
            };
            let (player, mut rng) = (player.clone(), rng.fork());
            scope.fork_with(builder, move || Ok(player(number, &mut rng)))
        };
        let forked: Vec<_> = (0..players).map(fork).collect();
        forked.into_iter().map(|player| player.join()).sum()
    });
    total.unwrap()
}

/// A timeout that is as likely as not to race with what it waits for.
fn moment(rng: &mut Rng) -> Duration {
    Duration::from_micros(rng.u64(..200))
}

/// Lets others in, in some way that ends by itself even when pinned.
fn dawdle(rng: &mut Rng) {
    match rng.u8(..64) {
        0 => Thread::sleep(moment(rng)).unwrap(),
        1 => Thread::native(|| Thread::sleep(moment(rng))).unwrap(),
        2 => Thread::file_io(std::thread::yield_now),
        3..40 => Thread::yield_now(),
        _ => {}
    }
}
