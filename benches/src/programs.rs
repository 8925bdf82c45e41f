//! Whole programs, spawning and joining included. `tools/peers/README.md` defines them.

use std::{
    io::{Read, Write},
    num::NonZero,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use pinproof_runtime::{
    BlockingQueue, JoinHandle, Latch, Monitor, Semaphore, Thread,
    net::{TcpListener, TcpStream},
};

/// One run, on a virtual thread. It returns nanoseconds for an operation.
pub type Program = fn() -> f64;

/// The program of that name.
pub fn named(name: &str) -> Option<Program> {
    Some(match name {
        "tree" => || timed(1_111_110, || assert_eq!(tree(6), 1_000_000)),
        "permits" => || timed(1_000_000, permits),
        "queue" => || timed(1_000_000, queue),
        "burst" => || timed(100_000, || open(held_at_a_gate())),
        "echo" => echo,
        "timers" => || timed(1_000_000, timers),
        "cold" => cold,
        "pipeline" => || timed(1_000_000, pipeline),
        "deadlines" => || timed(1_000_000, deadlines),
        "barrier" => || timed(200_000, barrier),
        _ => return None,
    })
}

/// The median of three runs, after one to warm up.
pub fn measure(program: Program) -> f64 {
    let [_, mut times @ ..] = [(); 4].map(|()| program());
    times.sort_by(f64::total_cmp);
    times[1]
}

fn timed(operations: u32, work: impl FnOnce()) -> f64 {
    let began = Instant::now();
    work();
    began.elapsed().as_nanos() as f64 / f64::from(operations)
}

fn spawn(threads: usize, body: impl Fn(usize) + Clone + Send + 'static) -> Vec<JoinHandle<()>> {
    let member = |index| {
        let body = body.clone();
        Thread::spawn(move || body(index))
    };
    (0..threads).map(member).collect()
}

fn join(all: Vec<JoinHandle<()>>) {
    all.into_iter().for_each(|one| one.join().unwrap());
}

fn tree(depth: u32) -> u64 {
    if depth == 0 {
        return 1;
    }
    let children = Vec::from_iter((0..10).map(|_| Thread::spawn(move || tree(depth - 1))));
    children.into_iter().map(|it| it.join().unwrap()).sum()
}

fn permits() {
    let permits = Semaphore::new(10);
    join(spawn(10_000, move |_| {
        for _ in 0..100 {
            permits.acquire().unwrap();
            Thread::yield_now();
            permits.release();
        }
    }));
}

fn bounded(capacity: usize) -> BlockingQueue<usize> {
    BlockingQueue::new(NonZero::new(capacity).unwrap())
}

fn queue() {
    let queue = bounded(64);
    join(spawn(200, move |index| {
        for item in 0..10_000 {
            match index % 2 {
                0 => queue.put(item).unwrap(),
                _ => _ = queue.take().unwrap(),
            }
        }
    }));
}

fn held_at_a_gate() -> (Latch, Vec<JoinHandle<()>>) {
    let (arrived, gate) = (Latch::new(100_000), Latch::new(1));
    let shared = (arrived.clone(), gate.clone());
    let all = spawn(100_000, move |_| {
        shared.0.count_down();
        shared.1.wait().unwrap();
    });
    arrived.wait().unwrap();
    (gate, all)
}

fn open((gate, all): (Latch, Vec<JoinHandle<()>>)) {
    gate.count_down();
    join(all);
}

fn cold() -> f64 {
    let held = held_at_a_gate();
    Thread::sleep(Duration::from_secs(3)).unwrap();
    timed(100_000, || open(held))
}

fn echo() -> f64 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let connect = |_| {
        [
            TcpStream::connect(address).unwrap(),
            listener.accept().unwrap().0,
        ]
    };
    let ends = Vec::from_iter((0..400).flat_map(connect));
    let talk = |(index, mut end): (usize, TcpStream)| {
        Thread::spawn(move || {
            let mut message = [0; 64];
            for step in 0..500 {
                match step % 2 == index % 2 {
                    true => end.write_all(&message).unwrap(),
                    false => end.read_exact(&mut message).unwrap(),
                }
            }
        })
    };
    timed(100_000, || {
        join(ends.into_iter().enumerate().map(talk).collect())
    })
}

fn timers() {
    let nap = Duration::from_millis(1);
    join(spawn(50_000, move |_| {
        (0..20).for_each(|_| Thread::sleep(nap).unwrap())
    }));
}

fn pipeline() {
    let queues: Arc<[_]> = (0..100).map(|_| bounded(16)).collect();
    join(spawn(101, move |stage| {
        for item in 0..10_000 {
            if stage > 0 {
                assert_eq!(queues[stage - 1].take(), Ok(item));
            }
            if stage < 100 {
                queues[stage].put(item).unwrap();
            }
        }
    }));
}

fn deadlines() {
    let turns: Arc<[_]> = (0..2000).map(|index| Semaphore::new(index % 2)).collect();
    join(spawn(2000, move |index| {
        for _ in 0..500 {
            assert_eq!(
                turns[index].try_acquire_for(Duration::from_secs(60)),
                Ok(true)
            );
            turns[index ^ 1].release();
        }
    }));
}

fn barrier() {
    let (monitor, arrivals) = (Monitor::new(), Arc::new(AtomicUsize::new(0)));
    join(spawn(100, move |_| {
        for phase in 1..=2000 {
            let arrive = || {
                arrivals.store(arrivals.load(Relaxed) + 1, Relaxed);
                if arrivals.load(Relaxed) == phase * 100 {
                    monitor.notify_all().unwrap();
                }
                while arrivals.load(Relaxed) < phase * 100 {
                    monitor.wait().unwrap().unwrap();
                }
            };
            monitor.synchronized(arrive).unwrap();
        }
    }));
}
