//! The statements that call into the runtime.
//!
//! Nobody interrupts a scenario's threads, so that way for a wait to end is ignored.

use std::time::Duration;

use pinproof_models::{
    program::{Action, Method, Ref},
    report::{self, Fault},
};
use pinproof_runtime::{
    Misuse,
    event::Label,
    policy::{Blocking, Frames, Operation},
    thread::Thread,
};

use super::{
    interpreter::{Hold, Interpreter},
    ints::verdict,
    stage::Stage,
    world::Shared,
};

/// How long `sleep()` and each kind of I/O take in real time.
pub const MOMENT: Duration = Duration::from_millis(1);

/// How long a call may wait.
#[derive(Clone, Copy)]
enum Time {
    NotGiven,
    AtMost(Duration),
    /// It was given, but is 0 or may not expire.
    Unlimited,
}

impl<S: Stage> Interpreter<'_, S> {
    /// Runs an [`Action::Invoke`], and gives its result if it has one.
    pub fn invoke(&mut self, action: &Action) -> i32 {
        let Action::Invoke {
            method,
            receiver,
            arguments,
            ..
        } = action
        else {
            unreachable!("only a call of the library comes here")
        };
        let Some(receiver) = receiver else {
            return self.without_receiver(*method, action).into();
        };
        match method {
            Method::Start | Method::Join => self.on_threads(*method, receiver),
            Method::AddAndGet => return self.add(receiver, &arguments[0]),
            Method::CompareAndSet => {
                return self
                    .compare_and_set(receiver, &arguments[0], &arguments[1])
                    .into();
            }
            _ => {
                let number = self.resolve(receiver);
                let time = match self.duration(action).map(|it| self.timeout(it)) {
                    None => Time::NotGiven,
                    Some(timeout) => timeout.map_or(Time::Unlimited, Time::AtMost),
                };
                return self.on_object(*method, number, time).into();
            }
        }
        0
    }

    /// Gives whether the call succeeded.
    fn on_object(&mut self, method: Method, number: usize, time: Time) -> bool {
        use {Method as M, Time::*};
        let world = self.world;
        let (succeeded, changes) = match &world.objects[number] {
            Shared::Monitor(monitor) => {
                let (monitor, hold) = (&monitor.object, Hold::Monitor(number));
                match (method, time) {
                    (M::Notify, _) => self.as_owner(monitor.notify(), hold, monitor.label()),
                    (M::NotifyAll, _) => self.as_owner(monitor.notify_all(), hold, monitor.label()),
                    (_, AtMost(time)) => {
                        self.outside(hold, monitor.label(), || monitor.wait(Some(time)))
                    }
                    _ => self.outside(hold, monitor.label(), || monitor.wait(None)),
                }
                (true, method != M::Wait)
            }
            Shared::Lock(lock) => {
                let (lock, hold) = (&lock.object, Hold::Lock(number));
                if method == M::Unlock {
                    self.lose(hold);
                    self.as_owner(lock.unlock(), hold, lock.label());
                    return true;
                }
                let locked = match (method, time) {
                    (M::TryLock, NotGiven) => lock.try_lock(),
                    (_, AtMost(time)) => lock.try_lock_for(time) == Ok(true),
                    _ => {
                        lock.lock();
                        true
                    }
                };
                if locked {
                    self.gain(hold);
                }
                (locked, false)
            }
            Shared::Condition(condition) => {
                let hold = Hold::Lock(world.program.lock_of(number).expect("it is a condition"));
                let lock = world.watched(hold).expect("it is a lock").1;
                match (method, time) {
                    (M::Signal, _) => self.as_owner(condition.signal(), hold, lock),
                    (M::SignalAll, _) => self.as_owner(condition.signal_all(), hold, lock),
                    (_, AtMost(time)) => {
                        return self.outside(hold, lock, || condition.wait_for(time)) == Ok(true);
                    }
                    _ => self.outside(hold, lock, || condition.wait().map(drop)),
                }
                (true, method != M::Await)
            }
            Shared::RwLock(lock) => {
                let (read, write) = (Hold::Read(number), Hold::Write(number));
                match method {
                    M::ReadLock => lock.read_lock(),
                    M::WriteLock => lock.write_lock(),
                    M::ReadUnlock => self.as_owner(lock.read_unlock(), read, lock.label()),
                    _ => self.as_owner(lock.write_unlock(), write, lock.label()),
                }
                match method {
                    M::ReadLock => self.gain(read),
                    M::WriteLock => self.gain(write),
                    M::ReadUnlock => self.lose(read),
                    _ => self.lose(write),
                }
                (true, false)
            }
            Shared::Semaphore(semaphore) => {
                let moved = match (method, time) {
                    (M::Release, _) => {
                        semaphore.release();
                        true
                    }
                    (M::TryAcquire, NotGiven) => semaphore.try_acquire(),
                    (_, AtMost(time)) => semaphore.try_acquire_for(time) == Ok(true),
                    _ => semaphore.acquire().is_ok(),
                };
                (moved, moved)
            }
            Shared::Latch(latch) => match (method, time) {
                (M::CountDown, _) => {
                    latch.count_down();
                    (true, true)
                }
                (_, AtMost(time)) => (latch.wait_for(time) == Ok(true), false),
                _ => (latch.wait().is_ok(), false),
            },
            Shared::Future(future) => match (method, time) {
                (M::Complete, _) => {
                    future.complete();
                    (true, true)
                }
                (_, AtMost(time)) => (future.wait_for(time) == Ok(true), false),
                _ => (future.wait().is_ok(), false),
            },
            Shared::Queue(queue) => {
                let moved = match (method, time) {
                    (M::Offer, NotGiven) => queue.offer(()).is_ok(),
                    (M::Offer, AtMost(time)) => queue.offer_for((), time).is_ok(),
                    (M::Offer | M::Put, _) => queue.put(()).is_ok(),
                    (M::Poll, NotGiven) => queue.poll().is_some(),
                    (_, AtMost(time)) => queue.poll_for(time) == Ok(Some(())),
                    _ => queue.take().is_ok(),
                };
                (moved, moved)
            }
            Shared::Int => unreachable!("`invoke` works on ints itself"),
        };
        if changes {
            self.changed();
        }
        succeeded
    }

    fn without_receiver(&mut self, method: Method, action: &Action) -> bool {
        let (stage, policy) = (&self.world.stage, self.world.policy);
        match method {
            Method::Yield => Thread::<S::P>::yield_now(),
            Method::SocketIo => stage.socket_io(),
            Method::FileIo => Thread::<S::P>::file_io(|| stage.file_io()),
            Method::Select
                if policy.blocking(Operation::Select, Frames::default()) != Blocking::Spare =>
            {
                self.sleep(MOMENT);
            }
            Method::SystemIo | Method::Select => Thread::<S::P>::system_io(|| stage.file_io()),
            Method::Sleep => self.sleep(self.duration(action).unwrap_or(MOMENT)),
            _ => {
                stage.approach();
                let holds = stage.maybe();
                stage.tell(|| verdict(report::Action::Maybe, holds));
                // Its next lap may go the other way.
                self.changed();
                return holds;
            }
        }
        true
    }

    fn sleep(&self, duration: Duration) {
        if duration.is_zero() {
            return Thread::<S::P>::yield_now();
        }
        self.world.stage.sleeps(self.number, duration);
        let _ = Thread::<S::P>::sleep(duration);
    }

    /// Fails if the runtime took the thread for a stranger.
    fn as_owner<T>(&self, result: Result<T, Misuse>, hold: Hold, label: &Label) -> T {
        result.unwrap_or_else(|_| {
            let object = pinproof_core::Name::read(&label.to_string());
            self.fail(match hold {
                Hold::Monitor(_) if self.holds.contains(&hold) => Fault::WrongCarrier { object },
                _ => Fault::NotOwner { object },
            })
        })
    }

    /// Runs a wait, during which the thread is not inside.
    fn outside<T>(&self, hold: Hold, label: &Label, wait: impl FnOnce() -> Result<T, Misuse>) -> T {
        if self.holds.contains(&hold) {
            self.occupy(hold, false);
        }
        let result = self.as_owner(wait(), hold, label);
        self.occupy(hold, true);
        result
    }

    fn on_threads(&mut self, method: Method, named: &Ref) {
        let world = self.world;
        world.stage.await_all_started();
        let declared = &world.program.threads[named];
        let one = named
            .index
            .as_ref()
            .map(|it| self.or_fail(self.private(it).and_then(|it| declared.element(it))));
        for number in one.map_or(declared.numbers.clone(), |it| it..it + 1) {
            if method == Method::Join {
                let _ = world.threads[number].join();
                continue;
            }
            self.changed();
            if world.start(number).is_err() {
                let object = world.program.threads.name(number);
                let action = report::Action::Start {
                    object: object.clone(),
                };
                world.stage.tell(|| action.into());
                self.fail(Fault::SecondStart { object });
            }
        }
    }
}
