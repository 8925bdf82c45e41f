//! A run queue from which the checker picks the next thread.
//!
//! With one first-in, first-out order, neither checker finds the Netflix hang. The JDK promises no
//! order, so every one must be tried. One lock guards everything, which keeps the search small.

use pinproof_runtime::{
    internals::{Activation, Carrier, Carriers, Pool, RunQueue, Runnable, Stealing},
    platform::{Mutex as _, Parker},
    policy::PoolSize,
};

use super::{Checker, execution::with, mutex::Mutex, steering, step};
use crate::Queue;

pub struct AnyOrder(Mutex<Shared>);

struct Shared {
    runnable: Vec<Runnable<Checker>>,
    pool: Pool<Checker>,
}

enum Next {
    Run(Runnable<Checker>),
    Sleep,
    Exit,
}

impl Shared {
    /// Each thread that is queued or taken calls one more carrier, so all get one who can.
    /// The JDK adds a spare even if no thread is queued, and a replay may mount on that later.
    fn call(&mut self) -> Option<Activation<Checker>> {
        let is_wanted = !self.runnable.is_empty() || with(|it| it.steered().is_some());
        is_wanted.then(|| self.pool.activate()).flatten()
    }

    fn take(&mut self, carrier: &Carrier<Checker>) -> Next {
        if !self.runnable.is_empty() && !self.pool.is_surplus() {
            let distinct = with(|it| it.log.distinct(self.runnable.iter().map(Runnable::id)));
            return Next::Run(self.runnable.remove(distinct[step::choose(distinct.len())]));
        }
        match self.pool.deactivate(carrier) {
            true => Next::Sleep,
            false => Next::Exit,
        }
    }
}

impl AnyOrder {
    fn change<R>(
        &self,
        carriers: Carriers<'_, Checker>,
        change: impl FnOnce(&mut Shared) -> R,
    ) -> R {
        let (result, call) = self.0.with(|shared| (change(shared), shared.call()));
        call.into_iter().for_each(|call| carriers.wake(call));
        result
    }

    fn push(&self, thread: Runnable<Checker>, carriers: Carriers<'_, Checker>) {
        steering::queued(thread.id());
        self.change(carriers, |shared| shared.runnable.push(thread));
    }

    fn next(
        &self,
        carrier: &Carrier<Checker>,
        yielded: Option<Runnable<Checker>>,
    ) -> Option<Runnable<Checker>> {
        // A step of its own, or no other carrier could ever take a thread that yields.
        if let Some(thread) = yielded {
            self.push(thread, carrier.carriers());
        }
        loop {
            if let Some(id) = steering::await_mount(carrier.index()) {
                return self.change(carrier.carriers(), |shared| {
                    let place = shared
                        .runnable
                        .iter()
                        .position(|thread| thread.id().get() == id);
                    Some(
                        shared
                            .runnable
                            .remove(place.expect("a replay mounts only what is queued")),
                    )
                });
            }
            match self.change(carrier.carriers(), |shared| shared.take(carrier)) {
                Next::Run(thread) => return Some(thread),
                Next::Sleep => carrier.parker().park(),
                Next::Exit => return None,
            }
        }
    }
}

/// The run queue that the check asked for.
pub enum Chosen {
    AnyOrder(AnyOrder),
    Stealing(Box<Stealing<Checker>>),
}

impl RunQueue<Checker> for Chosen {
    fn new(size: PoolSize) -> Self {
        match with(|it| it.settings.queue) {
            Queue::Stealing => Self::Stealing(Box::new(Stealing::new(size))),
            Queue::AnyOrder => Self::AnyOrder(AnyOrder(Mutex::new(Shared {
                runnable: Vec::new(),
                pool: Pool::new(size),
            }))),
        }
    }

    fn push(
        &self,
        thread: Runnable<Checker>,
        from: Option<&Carrier<Checker>>,
        carriers: Carriers<'_, Checker>,
    ) {
        match self {
            Self::AnyOrder(queue) => queue.push(thread, carriers),
            Self::Stealing(queue) => queue.push(thread, from, carriers),
        }
    }

    fn next(
        &self,
        carrier: &Carrier<Checker>,
        yielded: Option<Runnable<Checker>>,
    ) -> Option<Runnable<Checker>> {
        match self {
            Self::AnyOrder(queue) => queue.next(carrier, yielded),
            Self::Stealing(queue) => queue.next(carrier, yielded),
        }
    }

    fn adjust<R>(
        &self,
        carriers: Carriers<'_, Checker>,
        change: impl FnOnce(&mut Pool<Checker>) -> R,
    ) -> R {
        match self {
            Self::AnyOrder(queue) => queue.change(carriers, |shared| change(&mut shared.pool)),
            Self::Stealing(queue) => queue.adjust(carriers, change),
        }
    }
}
