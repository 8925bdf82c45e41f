//! The calls into Java's library, each as the steps that it takes there.

use super::objects::Key;
use super::statements::Compiled;
use super::{Compiler, Hole};
use crate::machine::code::Patience;
use crate::machine::{Mode, ObjectId, Op, ThreadId};
use crate::program::{Action, Block, Ref};

impl Compiler<'_, '_> {
    pub(super) fn thread(&mut self, body: &Block) {
        self.body(body);
        self.line = body.end_line;
        let end = self.objects.get(Key::End(self.number));
        if self.is_virtual {
            self.emit(Op::End, &[end]);
            return;
        }
        let monitor = self.objects.get(Key::ThreadMonitor(self.number));
        self.synchronized(monitor, body.end_line, |this| {
            this.emit(Op::Notify { all: true }, &[monitor, end]);
        });
        self.emit(Op::End, &[]);
    }

    /// A statement with no block.
    pub(super) fn operation(&mut self, action: &Action) -> Compiled {
        let program = self.program;
        let lock = |this: &mut Self, lock| this.object(lock, &program.locks, Key::Lock);
        let rwlock = |this: &mut Self, lock| this.object(lock, &program.rwlocks, Key::RwLock);
        let semaphore = |this: &mut Self, it| this.object(it, &program.semaphores, Key::Semaphore);
        let latch = |this: &mut Self, latch| this.object(latch, &program.latches, Key::Latch);
        let int = |this: &mut Self, int| this.object(int, &program.ints, Key::Int);
        let take = |mode| Op::Acquire(mode, Patience::Endless);
        let (op, objects) = match action {
            Action::Notify(monitor) => (Op::Notify { all: false }, vec![self.monitor(monitor)?]),
            Action::NotifyAll(monitor) => (Op::Notify { all: true }, vec![self.monitor(monitor)?]),
            Action::Lock(it) => (take(Mode::Lock), vec![lock(self, it)?]),
            Action::Unlock(it) => (Op::Release(Mode::Lock), vec![lock(self, it)?]),
            Action::Signal(it) => (
                Op::Signal { all: false },
                self.condition_and_lock(it).into(),
            ),
            Action::SignalAll(it) => (Op::Signal { all: true }, self.condition_and_lock(it).into()),
            Action::ReadLock(it) => (take(Mode::Read), self.rwlock_and_holds(it).into()),
            Action::ReadUnlock(it) => (Op::Release(Mode::Read), self.rwlock_and_holds(it).into()),
            Action::WriteLock(it) => (take(Mode::Write), vec![rwlock(self, it)?]),
            Action::WriteUnlock(it) => (Op::Release(Mode::Write), vec![rwlock(self, it)?]),
            Action::Acquire(it) => (take(Mode::Permit), vec![semaphore(self, it)?]),
            Action::Release(it) => (Op::Release(Mode::Permit), vec![semaphore(self, it)?]),
            Action::AwaitLatch(it) => (take(Mode::Latch), vec![latch(self, it)?]),
            Action::CountDown(it) => (Op::Release(Mode::Latch), vec![latch(self, it)?]),
            Action::Sleep(time) if self.millis(time.as_ref())? == Some(0) => (Op::Yield, vec![]),
            Action::Sleep(_) => (Op::Sleep, vec![]),
            Action::SocketIo => (Op::SocketIo, vec![]),
            Action::Yield => (Op::Yield, vec![]),
            Action::FileIo => {
                self.emit(Op::FileIo, &[]);
                (Op::FileDone, vec![])
            }
            Action::Assign(target, value) if value.reads_ints() => {
                let (target, read) = (int(self, target)?, Op::Read(self.value(value)));
                self.emit(read, &[]);
                (Op::Write(None), vec![target])
            }
            Action::Assign(target, value) => (
                Op::Write(Some(self.fixed(value)?)),
                vec![int(self, target)?],
            ),
            Action::Add(target, amount) => (Op::Add(self.value(amount)), vec![int(self, target)?]),
            Action::Assert(test) => (Op::Assert(self.value(test)), vec![]),
            _ => return self.longer_operation(action),
        };
        self.emit(op, &objects);
        Ok(())
    }

    fn longer_operation(&mut self, action: &Action) -> Compiled {
        match action {
            Action::Wait(monitor, time) => {
                let monitor = self.monitor(monitor)?;
                self.wait(&[monitor], self.is_timed(time.as_ref())?);
            }
            Action::Await(condition, time) => {
                let objects = self.condition_and_lock(condition);
                let timed_out = self.await_signal(objects, self.is_timed(time.as_ref())?);
                self.land(timed_out);
            }
            Action::Put(queue) | Action::Take(queue) => {
                let test = if matches!(action, Action::Put(_)) {
                    Op::Put
                } else {
                    Op::Take
                };
                self.queue(test, queue, Patience::Endless)?;
            }
            Action::Start(threads) | Action::Join(threads) => {
                for thread in self.numbers(threads, &self.program.threads)? {
                    match action {
                        _ if !self.spend(0) => break,
                        Action::Start(_) => _ = self.emit(Op::Start(thread), &[]),
                        _ => self.join(thread),
                    }
                }
            }
            _ => unreachable!("the other statements have blocks, or take one step"),
        }
        Ok(())
    }

    fn condition_and_lock(&mut self, condition: &Ref) -> [ObjectId; 2] {
        let condition = condition.numbers.start;
        let lock = self.program.conditions.locate(condition).0.spec;
        [Key::Condition(condition), Key::Lock(lock)].map(|key| self.objects.get(key))
    }

    fn rwlock_and_holds(&mut self, rwlock: &Ref) -> [ObjectId; 2] {
        let rwlock = rwlock.numbers.start;
        [Key::RwLock(rwlock), Key::ReadHolds(rwlock, self.number)].map(|key| self.objects.get(key))
    }

    /// Code that goes on with the object, and else to the hole.
    pub(super) fn acquire(&mut self, mode: Mode, patience: Patience, objects: &[ObjectId]) -> Hole {
        let acquire = self.emit(Op::Acquire(mode, patience), objects);
        match patience {
            Patience::Endless => self.never(),
            _ => acquire,
        }
    }

    /// A hole that no thread goes through.
    fn never(&mut self) -> Hole {
        let past = self.jump();
        let hole = self.jump();
        self.land([past]);
        hole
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
        let relock = Op::Acquire(Mode::Relock, Patience::Endless);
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
    pub(super) fn queue(&mut self, test: Op, queue: &Ref, patience: Patience) -> Compiled<Hole> {
        let queue = self.numbers(queue, &self.program.queues)?.start;
        let parts = [Key::Items, Key::QueueLock, Key::NotEmpty, Key::NotFull];
        let [items, lock, not_empty, not_full] = parts.map(|part| self.objects.get(part(queue)));
        let (awaited, signalled) = match test {
            Op::Put => (not_full, not_empty),
            _ => (not_empty, not_full),
        };
        self.emit(Op::Acquire(Mode::Lock, Patience::Endless), &[lock]);
        let first_test = self.emit(test.clone(), &[items]);
        let mut moved = vec![self.jump()];
        self.land([first_test]);
        if patience != Patience::None {
            let timed_out = self.await_signal([awaited, lock], patience == Patience::Timed);
            self.jump_to(first_test);
            self.land(timed_out);
            let last_test = self.emit(test, &[items]);
            moved.push(self.jump());
            self.land([last_test]);
        }
        self.emit(Op::Release(Mode::Lock), &[lock]);
        let refused = self.jump();
        self.land(moved);
        self.emit(Op::Signal { all: false }, &[signalled, lock]);
        self.emit(Op::Release(Mode::Lock), &[lock]);
        Ok(refused)
    }

    fn join(&mut self, thread: ThreadId) {
        let end = self.objects.get(Key::End(thread));
        if self.program.threads.locate(thread).0.spec.is_virtual {
            self.emit(Op::Acquire(Mode::Join, Patience::Endless), &[end]);
            return;
        }
        let monitor = self.objects.get(Key::ThreadMonitor(thread));
        self.synchronized(monitor, self.line, |this| {
            let test = this.emit(Op::HasEnded, &[end]);
            let ended = this.jump();
            this.land([test]);
            this.wait(&[monitor, end], false);
            this.jump_to(test);
            this.land([ended]);
        });
    }
}
