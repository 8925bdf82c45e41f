//! Makes the machine's objects as the code names them, so that a huge array costs nothing.

use std::collections::HashMap;

use crate::machine::{Kind, Object, ObjectId, ThreadId};
use crate::program::{Program, Table};

/// The most holds of a lock, and the most permits that a loop may add to a semaphore.
const MOST_HOLDS: i32 = i8::MAX as i32;

/// An object of the program, or a part of one, by its number in the table of its kind.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Key {
    Int(usize),
    Monitor(usize),
    Lock(usize),
    Condition(usize),
    RwLock(usize),
    ReadHolds(usize, ThreadId),
    Semaphore(usize),
    Latch(usize),
    Items(usize),
    QueueLock(usize),
    NotEmpty(usize),
    NotFull(usize),
    Class(usize),
    End(ThreadId),
    ThreadMonitor(ThreadId),
}

pub(super) struct Objects<'p> {
    program: &'p Program,
    list: Vec<Object>,
    known: HashMap<Key, ObjectId>,
}

impl<'p> Objects<'p> {
    pub fn new(program: &'p Program) -> Self {
        Self {
            program,
            list: Vec::new(),
            known: HashMap::new(),
        }
    }

    pub fn get(&mut self, key: Key) -> ObjectId {
        if let Some(&object) = self.known.get(&key) {
            return object;
        }
        let object = self.list.len();
        self.list.push(make(self.program, key));
        self.known.insert(key, object);
        if let Key::ReadHolds(rwlock, thread) = key {
            let rwlock = self.get(Key::RwLock(rwlock));
            self.list[rwlock].readers.push((thread, object));
        }
        object
    }

    pub fn into_list(self) -> Vec<Object> {
        self.list
    }
}

fn make(program: &Program, key: Key) -> Object {
    fn spec<T: Copy>(table: &Table<T>, number: usize) -> T {
        table.locate(number).0.spec
    }
    let part = |queue, part| format!("{}.{part}", program.queues.name(queue));
    let seats = program.pool().max_pool() as i32;
    let (name, kind, initial, range) = match key {
        Key::Int(n) => (
            program.ints.name(n),
            Kind::Int,
            spec(&program.ints, n).into(),
            -128..=127,
        ),
        Key::Monitor(n) => (program.monitors.name(n), Kind::Monitor, 0, 0..=seats),
        Key::ThreadMonitor(n) => (program.threads.name(n), Kind::Monitor, 0, 0..=seats),
        Key::Lock(n) => {
            let fair = spec(&program.locks, n).fair;
            (
                program.locks.name(n),
                Kind::Lock { fair },
                0,
                0..=MOST_HOLDS,
            )
        }
        Key::Condition(n) => (program.conditions.name(n), Kind::Condition, 0, 0..=0),
        Key::RwLock(n) => (program.rwlocks.name(n), Kind::RwLock, 0, 0..=MOST_HOLDS),
        Key::ReadHolds(n, _) => (program.rwlocks.name(n), Kind::ReadHolds, 0, 0..=MOST_HOLDS),
        Key::Semaphore(n) => {
            let semaphore = spec(&program.semaphores, n);
            let (kind, permits) = (
                Kind::Semaphore {
                    fair: semaphore.fair,
                },
                semaphore.permits,
            );
            let most = permits.max(0).saturating_add(MOST_HOLDS);
            (
                program.semaphores.name(n),
                kind,
                permits,
                permits.min(0)..=most,
            )
        }
        Key::Latch(n) => {
            let count = spec(&program.latches, n) as i32;
            (program.latches.name(n), Kind::Latch, count, 0..=count)
        }
        Key::Items(n) => (
            program.queues.name(n),
            Kind::Items,
            0,
            0..=spec(&program.queues, n) as i32,
        ),
        Key::QueueLock(n) => (part(n, "lock"), Kind::Lock { fair: false }, 0, 0..=1),
        Key::NotEmpty(n) => (part(n, "notEmpty"), Kind::Condition, 0, 0..=0),
        Key::NotFull(n) => (part(n, "notFull"), Kind::Condition, 0, 0..=0),
        Key::Class(n) => (program.classes[n].name.clone(), Kind::Class, 0, 0..=1),
        Key::End(n) => (program.threads.name(n), Kind::End(n), 1, 0..=1),
    };
    let (least, most) = range.into_inner();
    Object {
        name,
        kind,
        initial,
        least,
        most,
        readers: Vec::new(),
    }
}
