//! The statements that call into the runtime.
//!
//! Nobody interrupts a scenario's threads, so that way for a wait to end is ignored.

use std::time::Duration;

use pinproof_models::{
    program::{Action, Attempt, Condition, Millis, Ref},
    report::{self, Fault},
};
use pinproof_runtime::{Misuse, event::Label, thread::Thread};

use super::{
    interpreter::{Hold, Interpreter, array_name},
    ints::verdict,
    stage::Stage,
};

/// How long `sleep()`, `socketIo()` and `fileIo()` take in real time.
pub const MOMENT: Duration = Duration::from_millis(1);

/// Resolves a reference into the program's table of one kind, and gives its number and object.
macro_rules! find {
    ($thread:expr, $kind:ident, $reference:expr) => {{
        let world = $thread.world;
        let number = $thread.resolve(&world.program.$kind, $reference);
        (number, &world.$kind[number])
    }};
}

impl<S: Stage> Interpreter<'_, S> {
    /// Runs a statement that has no block and does not jump.
    pub fn operate(&mut self, action: &Action) {
        match action {
            Action::Wait(monitor, millis) => self.wait(monitor, millis.as_ref()),
            Action::Notify(monitor) | Action::NotifyAll(monitor) => {
                let (number, monitor) = find!(self, monitors, monitor);
                let notified = match action {
                    Action::Notify(_) => monitor.object.notify(),
                    _ => monitor.object.notify_all(),
                };
                self.as_owner(notified, Hold::Monitor(number), monitor.object.label());
                self.changed();
            }
            Action::Lock(lock) => {
                let (number, lock) = find!(self, locks, lock);
                lock.object.lock();
                self.gain(Hold::Lock(number));
            }
            Action::Unlock(lock) => {
                let (number, lock) = find!(self, locks, lock);
                self.lose(Hold::Lock(number));
                self.as_owner(
                    lock.object.unlock(),
                    Hold::Lock(number),
                    lock.object.label(),
                );
            }
            Action::Await(condition, millis) => self.await_signal(condition, millis.as_ref()),
            Action::Signal(condition) | Action::SignalAll(condition) => {
                let (number, condition) = find!(self, conditions, condition);
                let signalled = match action {
                    Action::Signal(_) => condition.signal(),
                    _ => condition.signal_all(),
                };
                let (hold, lock) = self.lock_of(number);
                self.as_owner(signalled, hold, &lock);
                self.changed();
            }
            Action::ReadLock(lock) => {
                let (number, lock) = find!(self, rwlocks, lock);
                lock.read_lock();
                self.gain(Hold::Read(number));
            }
            Action::WriteLock(lock) => {
                let (number, lock) = find!(self, rwlocks, lock);
                lock.write_lock();
                self.gain(Hold::Write(number));
            }
            Action::ReadUnlock(lock) => {
                let (number, lock) = find!(self, rwlocks, lock);
                self.lose(Hold::Read(number));
                self.as_owner(lock.read_unlock(), Hold::Read(number), lock.label());
            }
            Action::WriteUnlock(lock) => {
                let (number, lock) = find!(self, rwlocks, lock);
                self.lose(Hold::Write(number));
                self.as_owner(lock.write_unlock(), Hold::Write(number), lock.label());
            }
            Action::Acquire(semaphore) => {
                self.changes_with(find!(self, semaphores, semaphore).1.acquire())
            }
            Action::Release(semaphore) => {
                find!(self, semaphores, semaphore).1.release();
                self.changed();
            }
            Action::AwaitLatch(latch) => drop(find!(self, latches, latch).1.wait()),
            Action::CountDown(latch) => {
                find!(self, latches, latch).1.count_down();
                self.changed();
            }
            Action::Put(queue) => self.changes_with(find!(self, queues, queue).1.put(())),
            Action::Take(queue) => self.changes_with(find!(self, queues, queue).1.take()),
            Action::Start(threads) => self.threads(threads).for_each(|number| self.start(number)),
            Action::Join(threads) => {
                for number in self.threads(threads) {
                    let _ = self.world.threads[number].join();
                }
            }
            Action::Sleep(millis) => match millis.as_ref().map_or(MOMENT, |it| self.duration(it)) {
                Duration::ZERO => Thread::<S::P>::yield_now(),
                duration => {
                    self.world.stage.waits(self.number, duration);
                    let _ = Thread::<S::P>::sleep(duration);
                }
            },
            Action::SocketIo => self.world.stage.socket_io(),
            Action::FileIo => Thread::<S::P>::file_io(|| self.world.stage.file_io()),
            Action::Yield => Thread::<S::P>::yield_now(),
            Action::Assign(int, value) => self.assign(int, value),
            Action::Add(int, amount) => self.add(int, amount),
            Action::Assert(test) => self.assert(test),
            _ => unreachable!("`statement` runs blocks and jumps itself"),
        }
    }

    pub fn test(&mut self, condition: &Condition) -> bool {
        match condition {
            Condition::Value(test) => self.holds_true(test),
            Condition::Attempt { attempt, negated } => self.attempt(attempt) != *negated,
        }
    }

    fn attempt(&mut self, attempt: &Attempt) -> bool {
        let timeout = |millis: &Option<Millis>| millis.as_ref().map(|it| self.timeout(Some(it)));
        let succeeded = match attempt {
            Attempt::TryLock(lock, millis) => {
                let (number, lock) = find!(self, locks, lock);
                let locked = match timeout(millis) {
                    None => lock.object.try_lock(),
                    Some(Some(timeout)) => lock.object.try_lock_for(timeout) == Ok(true),
                    Some(None) => lock.object.lock_interruptibly().is_ok(),
                };
                if locked {
                    self.gain(Hold::Lock(number));
                }
                return locked;
            }
            Attempt::TryAcquire(semaphore, millis) => {
                match (find!(self, semaphores, semaphore).1, timeout(millis)) {
                    (semaphore, None) => semaphore.try_acquire(),
                    (semaphore, Some(Some(timeout))) => {
                        semaphore.try_acquire_for(timeout) == Ok(true)
                    }
                    (semaphore, Some(None)) => semaphore.acquire().is_ok(),
                }
            }
            Attempt::Offer(queue, millis) => {
                match (find!(self, queues, queue).1, timeout(millis)) {
                    (queue, None) => queue.offer(()).is_ok(),
                    (queue, Some(Some(timeout))) => queue.offer_for((), timeout).is_ok(),
                    (queue, Some(None)) => queue.put(()).is_ok(),
                }
            }
            Attempt::Poll(queue, millis) => match (find!(self, queues, queue).1, timeout(millis)) {
                (queue, None) => queue.poll().is_some(),
                (queue, Some(Some(timeout))) => queue.poll_for(timeout) == Ok(Some(())),
                (queue, Some(None)) => queue.take().is_ok(),
            },
            Attempt::AwaitLatch(latch, millis) => {
                return match (find!(self, latches, latch).1, self.timeout(Some(millis))) {
                    (latch, Some(timeout)) => latch.wait_for(timeout) == Ok(true),
                    (latch, None) => latch.wait().is_ok(),
                };
            }
            Attempt::CompareAndSet(int, expected, new) => {
                return self.compare_and_set(int, expected, new);
            }
            Attempt::Maybe => {
                self.world.stage.approach();
                let holds = self.world.stage.maybe();
                self.world
                    .stage
                    .tell(|| verdict(report::Action::Maybe, holds));
                // Its next lap may go the other way.
                self.changed();
                return holds;
            }
        };
        if succeeded {
            self.changed();
        }
        succeeded
    }

    fn changes_with<E>(&mut self, _: Result<(), E>) {
        self.changed();
    }

    /// Fails if the runtime took the thread for a stranger.
    fn as_owner<T>(&self, result: Result<T, Misuse>, hold: Hold, label: &Label) {
        if result.is_err() {
            let object = label.to_string();
            self.fail(match hold {
                Hold::Monitor(_) if self.holds.contains(&hold) => Fault::WrongCarrier { object },
                _ => Fault::NotOwner { object },
            });
        }
    }

    /// Runs a wait, during which the thread is not inside.
    fn outside<T>(&self, hold: Hold, label: &Label, wait: impl FnOnce() -> Result<T, Misuse>) {
        if self.holds.contains(&hold) {
            self.occupy(hold, false);
        }
        self.as_owner(wait(), hold, label);
        self.occupy(hold, true);
    }

    fn wait(&self, monitor: &Ref, millis: Option<&Millis>) {
        let (number, monitor) = find!(self, monitors, monitor);
        let (monitor, timeout) = (&monitor.object, self.timeout(millis));
        self.outside(Hold::Monitor(number), monitor.label(), || match timeout {
            Some(timeout) => monitor.wait_for(timeout).map(drop),
            None => monitor.wait().map(drop),
        });
    }

    fn await_signal(&self, condition: &Ref, millis: Option<&Millis>) {
        let (number, condition) = find!(self, conditions, condition);
        let ((hold, lock), timeout) = (self.lock_of(number), self.timeout(millis));
        self.outside(hold, &lock, || match timeout {
            Some(timeout) => condition.wait_for(timeout).map(drop),
            None => condition.wait().map(drop),
        });
    }

    fn lock_of(&self, condition: usize) -> (Hold, Label) {
        let lock = self.world.program.conditions.locate(condition).0.spec;
        (
            Hold::Lock(lock),
            self.world.locks[lock].object.label().clone(),
        )
    }

    fn threads(&self, threads: &Ref) -> std::ops::Range<usize> {
        self.world.stage.await_all_started();
        let name = || array_name(&self.world.program.threads, threads);
        threads
            .resolve_all(self.id)
            .unwrap_or_else(|fault| self.meet(fault, name()))
    }

    fn start(&mut self, number: usize) {
        self.changed();
        if self.world.start(number).is_err() {
            let object = self.world.program.threads.name(number);
            let action = report::Action::Start {
                object: object.clone(),
            };
            self.world.stage.tell(|| action.into());
            self.fail(Fault::SecondStart { object });
        }
    }
}
