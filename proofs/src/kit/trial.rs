//! The small programs that a design is checked in, and the means to write more.
//!
//! ```
//! use pinproof_proofs::{
//!     kit::{Property, Suite, trial::Trial},
//!     zoo::Ticket,
//! };
//!
//! let crowd = Trial::on_carriers(3, "6 threads on 3 carriers").sampled(1);
//! let crowd = crowd.threads(6, "worker", |lock| lock.pass());
//! let suite = Suite::lock::<Ticket<_>>().only(&[]);
//! suite.with(Property::Progress, crowd).check().assert_passed();
//! ```

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

pub use super::guarded::{Guarded, require};
use super::{Mutex as _, guarded::Watch, property::Kind, subject::Subject};
use crate::{Runtime, Thread, checker::spin, interchangeable};

type Body = Arc<dyn Fn(&Guarded) + Send + Sync>;

/// Some threads, and what they do with a new lock.
#[derive(Clone)]
#[must_use]
pub struct Trial {
    about: String,
    /// `None` if all its threads are platform threads.
    carriers: Option<usize>,
    permits: u32,
    roles: Vec<Role>,
    afterwards: Option<Body>,
    pub(super) shares: Shares,
}

/// So many threads with one name, and what each does.
#[derive(Clone)]
struct Role {
    count: usize,
    name: String,
    is_virtual: bool,
    body: Body,
}

/// How many shares of the effort each checker gets.
#[derive(Clone, Copy)]
pub(super) struct Shares {
    pub loom: u32,
    pub shuttle: u32,
}

impl Trial {
    /// One with virtual threads. `about` says what happens in it.
    pub fn on_carriers(carriers: usize, about: impl Into<String>) -> Self {
        Self {
            carriers: Some(carriers),
            ..Self::on_os_threads(about)
        }
    }

    /// One with platform threads. With no run queue, a search gets much further, and the queue's
    /// own locking hides no race.
    pub fn on_os_threads(about: impl Into<String>) -> Self {
        Self {
            about: about.into(),
            carriers: None,
            permits: 1,
            roles: Vec::new(),
            afterwards: None,
            shares: Shares {
                loom: 1,
                shuttle: 0,
            },
        }
    }

    /// Adds `count` threads, each of which runs `body`. All start together.
    pub fn threads(
        mut self,
        count: usize,
        name: &str,
        body: impl Fn(&Guarded) + Send + Sync + 'static,
    ) -> Self {
        self.roles.push(Role {
            count,
            name: name.to_owned(),
            is_virtual: self.carriers.is_some(),
            body: Arc::new(body),
        });
        self
    }

    /// Adds one thread.
    pub fn thread(self, name: &str, body: impl Fn(&Guarded) + Send + Sync + 'static) -> Self {
        self.threads(1, name, body)
    }

    /// Adds one thread that needs no carrier.
    pub fn platform_thread(
        self,
        name: &str,
        body: impl Fn(&Guarded) + Send + Sync + 'static,
    ) -> Self {
        let mut trial = self.thread(name, body);
        trial.roles.last_mut().expect("just added").is_virtual = false;
        trial
    }

    /// Has the last of these threads to finish run `body`, once the others have ended.
    pub fn afterwards(mut self, body: impl Fn(&Guarded) + Send + Sync + 'static) -> Self {
        self.afterwards = Some(Arc::new(body));
        self
    }

    /// How many permits a semaphore starts with: one unless set.
    pub fn permits(mut self, permits: u32) -> Self {
        self.permits = permits;
        self
    }

    /// Gives loom and shuttle so many shares of the effort. Unless set, loom has one. A trial with
    /// more threads than loom can run goes to shuttle.
    pub fn shares(mut self, loom: u32, shuttle: u32) -> Self {
        self.shares = Shares { loom, shuttle };
        self
    }

    /// Leaves it to shuttle, with so many shares of the effort.
    pub fn sampled(self, shares: u32) -> Self {
        self.shares(0, shares)
    }

    /// What happens in it.
    pub fn about(&self) -> &str {
        &self.about
    }

    /// Whether the two are clones, so that a run of one serves for the other.
    pub(super) fn is(&self, other: &Self) -> bool {
        let same = |(a, b): (&Role, &Role)| Arc::ptr_eq(&a.body, &b.body);
        (&self.about, self.roles.len()) == (&other.about, other.roles.len())
            && self.roles.iter().zip(&other.roles).all(same)
    }

    pub(super) fn carriers(&self) -> usize {
        self.carriers.unwrap_or(1)
    }

    /// Makes the lock and starts the threads of one execution.
    pub(super) fn set_up(&self, subject: Subject, watch: Watch, runtime: &Runtime) {
        let name = match subject.kind {
            Kind::Semaphore => "semaphore",
            _ => "lock",
        };
        let lock = Guarded::new(subject, watch, name, self.permits);
        let finish = Arc::new(Finish {
            afterwards: self.afterwards.clone(),
            running: AtomicUsize::new(self.roles.iter().map(|it| it.count).sum()),
            finished: Mutex::default(),
        });
        for role in &self.roles {
            let start = |index| {
                let name = numbered(&role.name, index, role.count);
                let mut builder = runtime.builder().name(name);
                if !role.is_virtual {
                    builder = builder.platform();
                }
                let (body, finish) = (role.body.clone(), finish.clone());
                lock.start(builder, move |lock| {
                    body(lock);
                    finish.arrive(lock);
                })
            };
            interchangeable(&Vec::from_iter((0..role.count).map(start)));
        }
    }
}

/// Finds the last thread to finish. A thread of its own for that would make the search larger.
struct Finish {
    afterwards: Option<Body>,
    running: AtomicUsize,
    finished: Mutex<Vec<Thread>>,
}

impl Finish {
    fn arrive(&self, lock: &Guarded) {
        let Some(afterwards) = &self.afterwards else {
            return;
        };
        if self.running.fetch_sub(1, Relaxed) > 1 {
            return self.finished.with(|all| all.push(Thread::current()));
        }
        self.finished.with(std::mem::take).iter().for_each(join);
        afterwards(lock);
    }
}

/// Sleeps, keeping the carrier, until every other thread has blocked, ended or begun to spin.
pub fn settle() {
    spin::settle();
}

pub(super) fn join(thread: &Thread) {
    thread
        .join()
        .expect("nobody interrupts a thread that joins");
}

pub(super) fn numbered(name: &str, index: usize, count: usize) -> String {
    match count {
        1 => name.to_owned(),
        _ => format!("{name}[{index}]"),
    }
}
