//! Games of waiting and waking.

use std::{
    cell::Cell,
    io::{Read, Write},
    num::NonZero,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use fastrand::Rng;
use pinproof_runtime::{
    BlockingQueue, Interrupted, Latch, Local, Monitor, ReentrantLock, Scope, ScopedValue,
    Semaphore, Thread, net::TcpStream, scope::Failure,
};

use super::{PLAYERS, TURNS, dawdle, moment, play};

/// The players take turns in a ring.
pub fn monitor_wait(rng: &mut Rng) -> u64 {
    let (monitor, turn) = (Monitor::new(), AtomicU64::new(0));
    play(rng, PLAYERS, move |me, rng| {
        for mine in (0..TURNS / 4).map(|lap| lap * PLAYERS + me) {
            monitor.enter();
            while turn.load(Relaxed) != mine {
                match rng.u8(..4) {
                    0 => drop(monitor.wait_for(moment(rng)).unwrap().unwrap()),
                    _ => monitor.wait().unwrap().unwrap(),
                }
            }
            turn.store(mine + 1, Relaxed);
            monitor.notify_all().unwrap();
            monitor.exit().unwrap();
        }
        TURNS / 4
    })
}

/// Half the players give tokens, with one signal each, and half take them.
pub fn condition(rng: &mut Rng) -> u64 {
    let (lock, tokens) = (ReentrantLock::new(), AtomicU64::new(0));
    let given = lock.condition(None);
    play(rng, PLAYERS, move |me, rng| {
        for _ in 0..TURNS {
            dawdle(rng);
            lock.lock();
            if me % 2 == 0 {
                tokens.fetch_add(1, Relaxed);
                given.signal().unwrap();
            } else {
                while tokens.load(Relaxed) == 0 {
                    match rng.u8(..4) {
                        0 => drop(given.wait_for(moment(rng)).unwrap().unwrap()),
                        _ => given.wait().unwrap().unwrap(),
                    }
                }
                tokens.fetch_sub(1, Relaxed);
            }
            lock.unlock().unwrap();
        }
        TURNS
    })
}

/// Half the players put the numbers from 1 up, and half add up what they take.
pub fn queue(rng: &mut Rng) -> u64 {
    let queue = BlockingQueue::new(NonZero::new(rng.usize(1..4)).unwrap());
    let taken = play(rng, PLAYERS, move |me, rng| {
        let turn = |item| match (me % 2, rng.bool()) {
            (0, timed) => {
                if !timed || queue.offer_for(item, moment(rng)).is_err() {
                    queue.put(item).unwrap();
                }
                0
            }
            (_, true) => {
                (queue.poll_for(moment(rng)).unwrap()).unwrap_or_else(|| queue.take().unwrap())
            }
            (_, false) => queue.take().unwrap(),
        };
        (1..=TURNS).map(turn).sum()
    });
    assert_eq!(taken, PLAYERS / 2 * (1..=TURNS).sum::<u64>());
    PLAYERS * TURNS
}

/// Two players, each of whom is told the other's thread.
fn duel(rng: &mut Rng, player: impl Fn(u64, &Thread, &mut Rng) + Send + Sync + 'static) -> u64 {
    let (threads, met) = ([const { OnceLock::new() }; 2], Latch::new(2));
    play(rng, 2, move |me, rng| {
        threads[me as usize].get_or_init(Thread::current);
        met.count_down();
        met.wait().unwrap();
        player(me, threads[1 - me as usize].get().unwrap(), rng);
        TURNS
    })
}

/// One permit goes back and forth.
pub fn park(rng: &mut Rng) -> u64 {
    duel(rng, |me, other, rng| {
        for _ in 0..TURNS {
            if me == 0 {
                other.unpark();
            }
            if rng.bool() || !Thread::park_timeout(moment(rng)) {
                Thread::park();
            }
            dawdle(rng);
            if me == 1 {
                other.unpark();
            }
        }
        assert!(
            !Thread::park_timeout(Duration::ZERO),
            "a permit was doubled"
        );
    })
}

/// One player waits in every way that only an interrupt can end, and the other interrupts it.
pub fn interrupt(rng: &mut Rng) -> u64 {
    let (ready, never, lock) = (Semaphore::new(0), Semaphore::new(0), ReentrantLock::new());
    let (monitor, condition) = (Monitor::new(), lock.condition(None));
    duel(rng, move |me, other, rng| {
        for _ in 0..TURNS {
            if me == 0 {
                ready.acquire().unwrap();
                dawdle(rng);
                other.interrupt();
                continue;
            }
            ready.release();
            let waited = match rng.u8(..5) {
                0 => never.acquire(),
                1 => Thread::sleep(Duration::from_secs(3600)),
                2 => monitor.synchronized(|| monitor.wait()).unwrap().unwrap(),
                3 => lock.locked(|| condition.wait()).unwrap().unwrap(),
                _ => {
                    Thread::park();
                    Thread::check_interrupt()
                }
            };
            assert_eq!(
                (waited, Thread::check_interrupt()),
                (Err(Interrupted), Ok(()))
            );
        }
    })
}

/// One child fails at some moment, and the rest would wait for ever.
pub fn cancellation(rng: &mut Rng) -> u64 {
    static ROUND: ScopedValue<u64> = ScopedValue::new();
    static NUMBER: Local<Cell<u64>> = Local::new(Cell::default);
    let (round, culprit) = (rng.u64(..), rng.u64(..PLAYERS));
    let wrong = Arc::new(AtomicU64::new(0));
    let fork_all = |scope: &Scope<u64>| {
        for number in 0..PLAYERS {
            let (mut its_rng, wrong) = (rng.fork(), wrong.clone());
            scope.fork(move || {
                NUMBER.with(|mine| mine.set(number));
                let waited = match number == culprit {
                    true => Thread::sleep(moment(&mut its_rng)),
                    false => Latch::new(1).wait(),
                };
                let seen = (waited.is_ok(), NUMBER.with(Cell::get), ROUND.get());
                wrong.fetch_add(
                    (seen != (number == culprit, number, Some(round))).into(),
                    Relaxed,
                );
                Err::<(), _>(number)
            });
            dawdle(rng);
        }
        Ok(())
    };
    let outcome = ROUND.bind(round, || Scope::run(fork_all));
    assert!(matches!(outcome, Err(Failure::Failed(number)) if number == culprit));
    assert_eq!((wrong.load(Relaxed), Arc::strong_count(&wrong)), (0, 1));
    PLAYERS
}

/// Each end sends the numbers from 0 up, and waits for the other's before the next.
pub fn sockets(rng: &mut Rng, connection: Arc<[TcpStream; 2]>) -> u64 {
    duel(rng, move |me, _, rng| {
        let mut end = &connection[me as usize];
        end.as_std().set_nodelay(true).unwrap();
        for number in 0..TURNS as u8 {
            dawdle(rng);
            end.write_all(&[number]).unwrap();
            let mut heard = [0];
            end.set_read_timeout(rng.bool().then(|| moment(rng)));
            if end.read_exact(&mut heard).is_err() {
                end.set_read_timeout(None);
                end.read_exact(&mut heard).unwrap();
            }
            assert_eq!(heard, [number]);
        }
    })
}
