//! The statement tree of a checked program.

use super::{Expr, Fault, Ref};

/// The statements between two braces.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Block {
    /// The statements, in order.
    pub statements: Vec<Statement>,
    /// The line of the closing brace, where a monitor is left or a thread ends.
    pub end_line: u32,
}

/// One statement and its place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Statement {
    /// The line that it starts on.
    pub line: u32,
    /// How it is written, on one line and without its blocks: `assert (count == 2)`.
    pub text: String,
    /// What it does.
    pub action: Action,
}

/// What a statement does. Each [`Ref`] is into the table of the kind that its variant names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    /// `synchronized (m) { ... }`
    Synchronized(Ref, Block),
    /// `m.wait()` or `m.wait(MS)`. A time of 0 is no timeout.
    Wait(Ref, Option<Millis>),
    /// `m.notify()`
    Notify(Ref),
    /// `m.notifyAll()`
    NotifyAll(Ref),
    /// `l.lock()`
    Lock(Ref),
    /// `l.unlock()`
    Unlock(Ref),
    /// `c.await()` or `c.await(MS)` on a condition.
    Await(Ref, Option<Millis>),
    /// `c.signal()`
    Signal(Ref),
    /// `c.signalAll()`
    SignalAll(Ref),
    /// `r.readLock()`
    ReadLock(Ref),
    /// `r.readUnlock()`
    ReadUnlock(Ref),
    /// `r.writeLock()`
    WriteLock(Ref),
    /// `r.writeUnlock()`
    WriteUnlock(Ref),
    /// `s.acquire()`
    Acquire(Ref),
    /// `s.release()`
    Release(Ref),
    /// `l.await()` on a latch.
    AwaitLatch(Ref),
    /// `l.countDown()`
    CountDown(Ref),
    /// `q.put()`
    Put(Ref),
    /// `q.take()`
    Take(Ref),
    /// `t.start()`, for each of [`Ref::resolve_all`] in order.
    Start(Ref),
    /// `t.join()`, for each of [`Ref::resolve_all`] in order.
    Join(Ref),
    /// `sleep()` or `sleep(MS)`. A time of 0 is a yield.
    Sleep(Option<Millis>),
    /// `socketIo()`
    SocketIo,
    /// `fileIo()`
    FileIo,
    /// `yield()`
    Yield,
    /// `native { ... }`
    Native(Block),
    /// `init(C)`, with the position of `C` in [`Program::classes`](super::Program::classes).
    Init(usize),
    /// `f()`, with the position of `f` in [`Program::functions`](super::Program::functions).
    Call(usize),
    /// `x = E`: reads, then writes.
    Assign(Ref, Expr),
    /// `x += E` in one atomic step. `x -= E` is `x += -E`.
    Add(Ref, Expr),
    /// `if (...) { ... }`, with the block after `else` if it has one.
    If(Condition, Block, Option<Block>),
    /// `while (...) { ... }`
    While(Condition, Block),
    /// `repeat (E) { ... }`. The count reads no shared int.
    Repeat(Expr, Block),
    /// `break`, which is always inside a loop of the same body.
    Break,
    /// `return`
    Return,
    /// `assert (E)`
    Assert(Expr),
}

impl Action {
    /// The blocks directly inside it.
    pub fn blocks(&self) -> impl Iterator<Item = &Block> {
        let blocks = match self {
            Self::If(_, then, otherwise) => [Some(then), otherwise.as_ref()],
            Self::Synchronized(_, body)
            | Self::Native(body)
            | Self::While(_, body)
            | Self::Repeat(_, body) => [Some(body), None],
            _ => [None, None],
        };
        blocks.into_iter().flatten()
    }
}

/// What an `if` or a `while` tests.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Condition {
    /// True unless it is 0.
    Value(Expr),
    /// An operation that may fail.
    Attempt {
        /// The operation.
        attempt: Attempt,
        /// Whether the condition is true when it fails.
        negated: bool,
    },
}

/// An operation that says whether it succeeded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Attempt {
    /// `l.tryLock()` or `l.tryLock(MS)`
    TryLock(Ref, Option<Millis>),
    /// `s.tryAcquire()` or `s.tryAcquire(MS)`
    TryAcquire(Ref, Option<Millis>),
    /// `q.offer()` or `q.offer(MS)`
    Offer(Ref, Option<Millis>),
    /// `q.poll()` or `q.poll(MS)`
    Poll(Ref, Option<Millis>),
    /// `l.await(MS)` on a latch.
    AwaitLatch(Ref, Millis),
    /// `x.compareAndSet(expected, new)`
    CompareAndSet(Ref, Expr, Expr),
    /// `maybe()`
    Maybe,
}

/// A time in milliseconds. It reads no shared int, but may depend on `id`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Millis {
    /// The time.
    pub value: Expr,
    /// The least that is allowed: 0 for `wait` and `sleep`, otherwise 1.
    pub least: u32,
}

impl Millis {
    /// The time for the thread with this `id`.
    pub fn resolve(&self, id: usize) -> Result<u32, Fault> {
        let millis = self.value.evaluate_fixed(id)?;
        let allowed = u32::try_from(millis).ok().filter(|&ms| ms >= self.least);
        allowed.ok_or(Fault::BadTime(millis))
    }
}
