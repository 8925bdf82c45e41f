//! The program of the first two theorems: each worker blocks once inside one shared monitor.

use std::time::Duration;

use pinproof_proofs::{Fault, Monitor, Room, Runtime, Thread, fail, interchangeable, witness};

pub const MOVED_INSIDE: &str = "moved inside the monitor";

pub fn workers(count: usize) -> impl Fn(&Runtime) + Send + Sync + 'static {
    move |runtime| {
        let (monitor, room) = (Monitor::with(Some("m")), Room::new("m"));
        let spawn = |index| {
            let (monitor, room) = (monitor.clone(), room.clone());
            let worker = runtime.builder().name(format!("worker[{index}]"));
            worker.spawn(move || work(&monitor, &room)).thread().clone()
        };
        interchangeable(&(0..count).map(spawn).collect::<Vec<_>>());
    }
}

fn work(monitor: &Monitor, room: &Room) {
    monitor.enter();
    room.enter();
    let entered_on = Thread::current_carrier_id();
    Thread::sleep(Duration::from_millis(1)).expect("nobody interrupts");
    let moved = Thread::current_carrier_id() != entered_on;
    if moved {
        witness(MOVED_INSIDE);
    }
    room.leave();
    if monitor.exit().is_err() {
        let object = "m".into();
        fail(match moved {
            true => Fault::WrongCarrier { object },
            false => Fault::NotOwner { object },
        });
    }
}
