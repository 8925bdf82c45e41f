//! The runtime on real OS threads. Its races are the business of `pinproof-proofs`.
//!
//! No test depends on speed: one that needs a thread to have blocked waits until a dump shows it.
//! Each test that makes a runtime has a [`watchdog`].

mod allocation;
// Its use of `mincore` is Linux's.
#[cfg(target_os = "linux")]
mod cold;
mod diagnostics;
mod exhaustion;
mod forks;
mod freeze;
mod interrupts;
mod io;
mod locks;
mod pinning;
#[path = "../../examples/stress/rounds/mod.rs"]
mod rounds;
mod scopes;
mod shutdown;
mod threads;
mod waits;
mod wake_ups;
mod watchdog;

use std::{
    panic,
    sync::{Arc, Mutex},
    time::Duration,
};

use pinproof_runtime::{Config, JoinHandle, Runtime, Thread, dump::ThreadDump};

/// A timeout that is meant to run out.
const BRIEFLY: Duration = Duration::from_millis(1);
/// A timeout that is not.
const AGES: Duration = Duration::from_secs(3600);

fn runtime(config: Config) -> Runtime {
    watchdog::watch();
    // SAFETY: no test here keeps anything of an OS thread across a wait, or lends from its stack.
    unsafe { Runtime::new(config) }.expect("the system can start a runtime")
}

fn one_carrier() -> Runtime {
    runtime(Config::default().carriers(1))
}

fn until(mut condition: impl FnMut() -> bool) {
    while !condition() {
        std::thread::sleep(Duration::from_micros(200));
    }
}

fn state_of(runtime: &Runtime, thread: &Thread) -> ThreadDump {
    let mut threads = runtime.dump().threads.into_iter();
    threads
        .find(|it| it.label.id == thread.id().get())
        .expect("the thread is alive")
}

/// Returns the thread once it is asleep.
#[track_caller]
fn asleep<T: Send>(runtime: &Runtime, handle: JoinHandle<T>) -> JoinHandle<T> {
    until(|| state_of(runtime, handle.thread()).asleep);
    handle
}

/// Starts a virtual thread, and returns once it is asleep.
#[track_caller]
fn blocked<T: Send + 'static>(
    runtime: &Runtime,
    body: impl FnOnce() -> T + Send + 'static,
) -> JoinHandle<T> {
    asleep(runtime, runtime.spawn(body))
}

fn join_all<T: Send>(handles: impl IntoIterator<Item = JoinHandle<T>>) -> Vec<T> {
    let handles: Vec<_> = handles.into_iter().collect();
    handles.into_iter().map(|it| it.join().unwrap()).collect()
}

/// Panics, and prints nothing.
fn fail() {
    panic::resume_unwind(Box::new("out of stock"));
}

/// What happened, in order.
#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<usize>>>);

impl Log {
    fn note(&self, entry: usize) {
        self.0.lock().unwrap().push(entry);
    }

    fn entries(&self) -> Vec<usize> {
        self.0.lock().unwrap().clone()
    }
}

struct OnDrop<F: FnMut()>(F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}

/// A `move` closure with its own clones of these variables.
macro_rules! with {
    ($($name:ident),+ => $body:expr) => {{
        $(let $name = $name.clone();)+
        move || $body
    }};
}
use with;

#[test]
fn a_short_stress_run_loses_no_count_and_no_wake_up() {
    watchdog::watch();
    let arena = rounds::Arena::new();
    assert!((0..100).all(|seed| arena.play_round(seed) > 1000));
    arena.trim();
}
