//! The calls into Java's library, each as the steps that it takes there.

use pinproof_core::policy::{Blocking, Operation};

use super::locals::{Local, Paths};
use super::objects::Key;
use super::{Compiler, Hole, Scope};
use crate::machine::{Mode, ObjectId, Op, ThreadId, Waiting};
use crate::program::{Action, Body, Expr, LONG_TIMEOUT, Method, Slot};

impl<'p> Compiler<'_, 'p> {
    /// Compiles the thread whose body is at this `position` of all the program's.
    pub(super) fn thread(&mut self, position: usize, body: &'p Body) {
        let paths = self.body(position, body, None);
        let end = self.objects.get(Key::End(self.number));
        self.resume(paths, |this| {
            this.span = body.block.end;
            if this.is_virtual {
                this.emit(Op::End, &[end]);
                return Paths::new();
            }
            let monitor = this.objects.get(Key::ThreadMonitor(this.number));
            this.emit(Op::Enter, &[monitor]);
            this.emit(Op::Notify { all: true }, &[monitor, end]);
            this.emit(Op::Exit { last: true }, &[monitor]);
            this.emit(Op::End, &[]);
            Paths::new()
        });
    }

    pub(super) fn invoke(&mut self, action: &Action) -> Paths {
        let &Action::Invoke {
            method,
            ref receiver,
            ref arguments,
            result,
        } = action
        else {
            unreachable!("only a call of the library comes here")
        };
        let on = |this: &mut Self, number| {
            this.with_time(action.time(), |this, time| {
                let start = this.here() as usize;
                let refused = this.method(method, number, arguments, time, result);
                if time >= Some(LONG_TIMEOUT) {
                    this.code[start..]
                        .iter_mut()
                        .for_each(|at| at.has_long_timeout = true);
                }
                this.outcome(refused, result.filter(|_| method != Method::AddAndGet))
            })
        };
        match (method, receiver) {
            (Method::Start | Method::Join, Some(named)) => {
                self.with_numbers(&self.program.threads[named], named, |this, threads| {
                    for thread in threads {
                        match method {
                            _ if !this.spend(0) => return Paths::new(),
                            Method::Start => _ = this.emit(Op::Start(thread), &[]),
                            _ => this.join(thread),
                        }
                    }
                    this.pause()
                })
            }
            (_, Some(named)) => self.with_object(named, on),
            (_, None) => on(self, 0),
        }
    }

    /// Goes on from here with a `result` of 1, and from `refused` with one of 0.
    fn outcome(&mut self, refused: Option<Hole>, result: Option<Slot>) -> Paths {
        let (locals, mut paths) = (self.locals.clone(), Paths::new());
        for (value, hole) in [(1, None)]
            .into_iter()
            .chain(refused.map(|it| (0, Some(it))))
        {
            self.land(hole);
            self.locals.clone_from(&locals);
            if let Some(slot) = result {
                self.put(self.activation.base + slot, Local::Known(value));
            }
            paths.append(&mut self.pause());
        }
        paths
    }

    /// Code that goes on if the call on the object of this `number` succeeds, and else to the hole.
    fn method(
        &mut self,
        method: Method,
        number: usize,
        arguments: &[Expr],
        time: Option<u32>,
        result: Option<Slot>,
    ) -> Option<Hole> {
        let is_timed = time.is_some_and(|it| it > 0) && !self.no_timeouts;
        let at_most = if is_timed {
            Waiting::Timed
        } else {
            Waiting::Untimed
        };
        let attempt = if time.is_some() { at_most } else { Waiting::No };
        let (take, own) = (
            |mode| Op::Acquire(mode, Waiting::Untimed),
            Key::Object(number),
        );
        let with_lock = || {
            vec![
                own,
                Key::Object(self.program.lock_of(number).expect("it is a condition")),
            ]
        };
        let with_holds = vec![own, Key::ReadHolds(number, self.number)];
        let (op, keys) = match method {
            Method::AddAndGet => {
                let (amount, int) = (self.term(&arguments[0]), self.objects.get(own));
                let sum = result.map(|slot| self.store(self.activation.base + slot));
                self.emit(
                    Op::Add(amount.into()),
                    &Vec::from_iter([int].into_iter().chain(sum)),
                );
                return None;
            }
            Method::CompareAndSet => {
                let [expected, new] = [0, 1].map(|at| Box::new(self.term(&arguments[at])));
                (Op::CompareAndSet(expected, new), vec![own])
            }
            Method::Wait => {
                let monitor = self.objects.get(own);
                self.note_wait(Some(monitor));
                self.wait(&[monitor], is_timed);
                return None;
            }
            Method::Await => {
                let keys = with_lock();
                self.note_wait(None);
                let objects = [0, 1].map(|at| self.objects.get(keys[at]));
                return self.await_signal(objects, is_timed);
            }
            Method::Put => return self.queue(Op::Put, number, Waiting::Untimed),
            Method::Take => return self.queue(Op::Take, number, Waiting::Untimed),
            Method::Offer => return self.queue(Op::Put, number, attempt),
            Method::Poll => return self.queue(Op::Take, number, attempt),
            Method::Notify => (Op::Notify { all: false }, vec![own]),
            Method::NotifyAll => (Op::Notify { all: true }, vec![own]),
            Method::Lock => (take(Mode::Lock), vec![own]),
            Method::TryLock => (Op::Acquire(Mode::Lock, attempt), vec![own]),
            Method::Unlock => (Op::Release(Mode::Lock), vec![own]),
            Method::Signal => (Op::Signal { all: false }, with_lock()),
            Method::SignalAll => (Op::Signal { all: true }, with_lock()),
            Method::ReadLock => (take(Mode::Read), with_holds),
            Method::ReadUnlock => (Op::Release(Mode::Read), with_holds),
            Method::WriteLock => (take(Mode::Write), vec![own]),
            Method::WriteUnlock => (Op::Release(Mode::Write), vec![own]),
            Method::Acquire => (take(Mode::Permit), vec![own]),
            Method::TryAcquire => (Op::Acquire(Mode::Permit, attempt), vec![own]),
            Method::Release => (Op::Release(Mode::Permit), vec![own]),
            Method::AwaitLatch | Method::Get => (Op::Acquire(Mode::Latch, at_most), vec![own]),
            Method::CountDown | Method::Complete => (Op::Release(Mode::Latch), vec![own]),
            Method::Sleep if time == Some(0) => (Op::Yield, vec![]),
            Method::Sleep => (Op::Sleep, vec![]),
            Method::Yield => (Op::Yield, vec![]),
            Method::SocketIo => (Op::SocketIo, vec![]),
            Method::FileIo => self.blocking_io(Operation::FileIo),
            // Where a selection gets no spare it parks, and a platform thread wakes it.
            Method::Select
                if self.policy.blocking(Operation::Select, Default::default())
                    != Blocking::Spare =>
            {
                (Op::Sleep, vec![])
            }
            Method::SystemIo | Method::Select => self.blocking_io(Operation::SystemIo),
            Method::Maybe => (Op::Maybe, vec![]),
            Method::Start | Method::Join => unreachable!("`invoke` takes threads one by one"),
        };
        let may_fail = matches!(
            op,
            Op::Acquire(_, Waiting::No | Waiting::Timed) | Op::CompareAndSet(..) | Op::Maybe
        );
        let objects = Vec::from_iter(keys.into_iter().map(|key| self.objects.get(key)));
        Some(self.emit(op, &objects)).filter(|_| may_fail)
    }

    /// Emits the start of the I/O, and gives its end.
    fn blocking_io(&mut self, operation: Operation) -> (Op, Vec<Key>) {
        self.emit(Op::BeginIo(operation), &[]);
        (Op::EndIo(operation), Vec::new())
    }

    /// Notes a wait on `monitor`, or on a condition, after which no loop tests again.
    fn note_wait(&mut self, monitor: Option<ObjectId>) {
        let nearest = self.scopes.iter().rev().find_map(|scope| match *scope {
            Scope::Loop { tests: true, .. } => Some(true),
            Scope::Monitor(it, _) if Some(it) == monitor => Some(false),
            _ => None,
        });
        if nearest != Some(true) {
            self.bare_waits.insert(self.span);
        }
    }

    fn wait(&mut self, objects: &[ObjectId], timed: bool) {
        let wait = self.emit(Op::Wait { timed }, objects);
        self.emit(Op::Reenter { notified: true }, &objects[..1]);
        if timed {
            let past = self.jump();
            self.land([wait]);
            self.emit(Op::Reenter { notified: false }, &objects[..1]);
            self.land([past]);
        }
    }

    /// Code that goes on with the lock after a signal, and to the hole with it after a timeout.
    fn await_signal(&mut self, [condition, lock]: [ObjectId; 2], timed: bool) -> Option<Hole> {
        let relock = Op::Acquire(Mode::Relock, Waiting::Untimed);
        let waiting = self.emit(Op::Await { timed }, &[condition, lock]);
        self.emit(relock.clone(), &[lock]);
        timed.then(|| {
            let past = self.jump();
            self.land([waiting]);
            self.emit(relock, &[lock]);
            let timed_out = self.jump();
            self.land([past]);
            timed_out
        })
    }

    /// `ArrayBlockingQueue`: lock, `test` (and await, in a loop), signal, unlock. It goes on if
    /// the item moved, and else to the hole.
    fn queue(&mut self, test: Op, queue: usize, waiting: Waiting) -> Option<Hole> {
        let parts = [Key::Object, Key::QueueLock, Key::NotEmpty, Key::NotFull];
        let [items, lock, not_empty, not_full] = parts.map(|part| self.objects.get(part(queue)));
        let (awaited, signalled) = match test {
            Op::Put => (not_full, not_empty),
            _ => (not_empty, not_full),
        };
        self.emit(Op::Acquire(Mode::Lock, Waiting::Untimed), &[lock]);
        let first_test = self.emit(test.clone(), &[items]);
        let mut moved = vec![self.jump()];
        self.land([first_test]);
        if waiting != Waiting::No {
            let timed_out = self.await_signal([awaited, lock], waiting == Waiting::Timed);
            self.jump_to(first_test);
            if timed_out.is_some() {
                self.land(timed_out);
                let last_test = self.emit(test, &[items]);
                moved.push(self.jump());
                self.land([last_test]);
            }
        }
        let refused = (waiting != Waiting::Untimed).then(|| {
            self.emit(Op::Release(Mode::Lock), &[lock]);
            self.jump()
        });
        self.land(moved);
        self.emit(Op::Signal { all: false }, &[signalled, lock]);
        self.emit(Op::Release(Mode::Lock), &[lock]);
        refused
    }

    fn join(&mut self, thread: ThreadId) {
        let end = self.objects.get(Key::End(thread));
        if self.program.threads.locate(thread).0.spec.is_virtual {
            self.emit(Op::Acquire(Mode::Join, Waiting::Untimed), &[end]);
            return;
        }
        let monitor = self.objects.get(Key::ThreadMonitor(thread));
        let paths = self.synchronized(monitor, self.span, |this, paths| {
            this.resume(paths, |this| {
                let test = this.emit(Op::HasEnded, &[end]);
                let ended = this.pause();
                this.land([test]);
                this.wait(&[monitor, end], false);
                this.jump_to(test);
                ended
            })
        });
        self.land(paths.into_iter().map(|it| it.hole));
    }
}
