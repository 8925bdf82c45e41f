//! A few threads and what they lock and wait for, with the places in Java that they stand for.

use pinproof_core::{Cause, Site, ThreadKind};

/// The outline of one scenario.
#[derive(Clone, Debug)]
pub struct Sketch {
    /// The kind of hang that it is meant to show. Any other comes of what it leaves out.
    pub(super) suspects: Cause,
    pub(super) objects: Vec<(String, ObjectKind)>,
    /// Its threads.
    pub actors: Vec<Actor>,
}

/// An object of a [`Sketch`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ObjectId(pub(super) usize);

/// What an object is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the fields are Java's")]
pub enum ObjectKind {
    /// One monitor for all threads.
    Monitor,
    /// A monitor for each thread of one actor.
    OwnMonitor,
    /// A `ReentrantLock`.
    Lock { fair: bool },
    /// A `ReentrantReadWriteLock`.
    ReadWriteLock,
    /// A semaphore whose permits go back to it from the threads that took them.
    Semaphore { permits: u32, fair: bool },
    /// Whatever one thread waits for and another provides: a future, an item, a thread's end.
    Signal,
    /// A class. Its initialiser is the inside of the first [`Op::Hold`] that has one.
    Class,
}

/// Threads that run the same steps.
#[derive(Clone, Debug, PartialEq)]
pub struct Actor {
    /// Any text. The scenario gets a name that is made from it.
    pub name: String,
    /// Whether they need carriers.
    pub kind: ThreadKind,
    /// How many there are.
    pub crowd: Crowd,
    /// What each does.
    pub steps: Vec<Step>,
}

/// How many threads an [`Actor`] has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Crowd {
    /// One.
    One,
    /// As many as the load brings.
    Many,
}

/// An operation, and where the program does it.
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    /// What is done.
    pub op: Op,
    /// Where, if that is known.
    pub site: Option<Site>,
}

/// What a thread does.
#[derive(Clone, Debug, PartialEq)]
#[expect(missing_docs, reason = "each variant describes its fields")]
pub enum Op {
    /// Takes a monitor, lock or permit, runs `inside`, and gives it back. For a class, uses it.
    Hold {
        object: ObjectId,
        access: Access,
        timeout: Timeout,
        inside: Vec<Step>,
    },
    /// Runs these steps in a call back from native code.
    Native(Vec<Step>),
    /// Runs these steps in a class loader that the JVM has called.
    Loader(Vec<Step>),
    /// Waits for a signal.
    Await(ObjectId, Timeout),
    /// Gives a signal.
    Signal(ObjectId),
    /// `Object.wait` on a monitor that it holds, unless that has been notified.
    Wait(ObjectId, Timeout),
    /// `notifyAll` on a monitor that it holds.
    Notify(ObjectId),
    /// Blocks for a time that no other thread can lengthen.
    Sleep,
    /// Reads a socket.
    Socket,
    /// Reads a file.
    File,
}

/// How a lock is held.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    /// By one thread.
    Exclusive,
    /// By any number of readers.
    Shared,
}

/// When a thread gives up waiting. The least is the most patient.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Timeout {
    /// Never.
    None,
    /// After a second or more.
    Long,
    /// Within a second.
    Short,
    /// At once, as `tryLock()` does.
    Zero,
}

impl Sketch {
    /// An empty one, for a hang with this cause.
    pub const fn new(suspects: Cause) -> Self {
        Self {
            suspects,
            objects: Vec::new(),
            actors: Vec::new(),
        }
    }

    /// Adds an object. Its `name` is any text.
    pub fn object(&mut self, name: &str, kind: ObjectKind) -> ObjectId {
        self.objects.push((name.to_owned(), kind));
        ObjectId(self.objects.len() - 1)
    }

    /// Adds threads. Their `name` is any text.
    pub fn actor(&mut self, name: &str, kind: ThreadKind, crowd: Crowd, steps: Vec<Step>) {
        self.actors.push(Actor {
            name: name.to_owned(),
            kind,
            crowd,
            steps,
        });
    }

    /// What `object` is.
    pub fn kind(&self, object: ObjectId) -> ObjectKind {
        self.objects[object.0].1
    }

    /// Every step, each before those inside it.
    pub(super) fn steps(&self) -> impl Iterator<Item = &Step> {
        let mut left: Vec<_> = (self.actors.iter().flat_map(|it| &it.steps).rev()).collect();
        std::iter::from_fn(move || {
            let step = left.pop()?;
            if let Op::Hold { inside, .. } | Op::Native(inside) | Op::Loader(inside) = &step.op {
                left.extend(inside.iter().rev());
            }
            Some(step)
        })
    }
}

impl Op {
    /// Holds `object` alone, however long that takes.
    pub const fn hold(object: ObjectId, inside: Vec<Step>) -> Self {
        Self::Hold {
            object,
            access: Access::Exclusive,
            timeout: Timeout::None,
            inside,
        }
    }

    /// This operation, done at `site`.
    pub fn at<'a>(self, site: impl Into<Option<&'a Site>>) -> Step {
        Step {
            op: self,
            site: site.into().cloned(),
        }
    }
}
