//! Makes the machine's objects as the code names them, so that a huge array costs nothing.

use std::collections::HashMap;

use crate::machine::{Kind, Object, ObjectId, ThreadId};
use crate::program::{self, Program};

/// The most holds of a lock, and the most permits that a loop may add to a semaphore.
const MOST_HOLDS: i32 = i8::MAX as i32;

/// An object of the program, or a part of one, by its number in its table.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Key {
    /// For a queue, its items.
    Object(usize),
    ReadHolds(usize, ThreadId),
    QueueLock(usize),
    NotEmpty(usize),
    NotFull(usize),
    Class(usize),
    End(ThreadId),
    ThreadMonitor(ThreadId),
    Local(ThreadId, usize),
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
            let rwlock = self.get(Key::Object(rwlock));
            self.list[rwlock].readers.push((thread, object));
        }
        object
    }

    pub fn into_list(self) -> Vec<Object> {
        self.list
    }
}

fn make(program: &Program, key: Key) -> Object {
    let own = |number| program.objects.name(number);
    let part = |queue, part| own(queue).part(part);
    let (byte, holds) = (i8::MIN.into()..=i8::MAX.into(), 0..=MOST_HOLDS);
    let owners = 0..=program.pool().max_pool() as i32;
    let (name, kind, initial, range) = match key {
        Key::Object(n) => {
            let (kind, initial, range) = match program.objects.locate(n).0.spec {
                program::Object::Int(value) => (Kind::Int, value.into(), byte),
                program::Object::Monitor => (Kind::Monitor, 0, owners),
                program::Object::Lock { fair } => (Kind::Lock { fair }, 0, holds),
                program::Object::Condition { .. } => (Kind::Condition, 0, 0..=0),
                program::Object::RwLock { fair } => (Kind::RwLock { fair }, 0, holds),
                program::Object::Future => (Kind::Future, 1, 0..=1),
                program::Object::Semaphore { fair, permits } => {
                    let most = permits.max(0).saturating_add(MOST_HOLDS);
                    (Kind::Semaphore { fair }, permits, permits.min(0)..=most)
                }
                program::Object::Latch(count) => (Kind::Latch, count as i32, 0..=count as i32),
                program::Object::Queue(room) => (Kind::Items, 0, 0..=room as i32),
            };
            (own(n), kind, initial, range)
        }
        Key::ReadHolds(n, _) => (own(n), Kind::ReadHolds, 0, holds),
        Key::QueueLock(n) => (part(n, "lock"), Kind::Lock { fair: false }, 0, 0..=1),
        Key::NotEmpty(n) => (part(n, "notEmpty"), Kind::Condition, 0, 0..=0),
        Key::NotFull(n) => (part(n, "notFull"), Kind::Condition, 0, 0..=0),
        Key::Class(n) => (
            program.classes[n].name.clone().into(),
            Kind::Class,
            0,
            0..=1,
        ),
        Key::End(n) => (program.threads.name(n), Kind::End(n), 1, 0..=1),
        Key::ThreadMonitor(n) => (program.threads.name(n), Kind::Monitor, 0, owners),
        Key::Local(..) => ("a local".into(), Kind::Local, 0, byte),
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
