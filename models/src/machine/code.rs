//! The machine's instructions and objects.
//!
//! Each thread has code of its own, with `id` filled in, calls inlined and `repeat` unrolled. So
//! a program counter says all that a stack would: which monitors are held, whether it pins, and the
//! value of each local that did not come from a shared int.

use pinproof_core::Name;
use pinproof_core::policy::{Blocking, Operation};

use super::ThreadId;
use crate::program::{Expr, Span};
use crate::report::{Fault, PinReason};

/// A position in [`Machine::code`](super::Machine::code).
pub(crate) type Pc = u32;

/// A position in [`Machine::objects`](super::Machine::objects).
pub(crate) type ObjectId = usize;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Instruction {
    pub op: Op,
    /// What it acts on, and for some a second object: see [`Op`].
    pub objects: [Option<u32>; 2],
    /// Where the thread goes on.
    pub next: Pc,
    /// Where it goes on if it is refused, times out, or finds its condition false.
    pub otherwise: Pc,
    /// What it does to the carrier if it blocks. A platform thread keeps its own.
    pub blocking: Blocking,
    /// Why, if it keeps the carrier.
    pub pin: PinReason,
    /// Whether a block may unmount all the same, as the JDK chooses.
    pub may_unmount: bool,
    /// Whether a timeout that it waits for is long.
    pub has_long_timeout: bool,
    /// Whether every lap of some `while` loop passes here.
    pub starts_loop: bool,
    pub span: Span,
}

impl Instruction {
    #[inline]
    pub fn object(&self) -> ObjectId {
        self.objects[0].expect("this operation has an object") as ObjectId
    }

    #[inline]
    pub fn second(&self) -> ObjectId {
        self.objects[1].expect("this operation has a second object") as ObjectId
    }

    #[inline]
    pub fn acts_on(&self, object: ObjectId) -> bool {
        self.objects[0] == Some(object as u32)
    }

    /// Whether it gives up the carrier if it blocks.
    pub fn unmounts(&self) -> bool {
        self.blocking == Blocking::Unmount
    }

    /// Every object that it names, with the ints in its expressions.
    pub fn touched(&self) -> Vec<ObjectId> {
        let mut touched = Vec::new();
        self.clone().rename(&mut |object| {
            touched.push(object);
            object
        });
        touched
    }

    /// Replaces each object that it names.
    pub fn rename(&mut self, renamed: &mut impl FnMut(ObjectId) -> ObjectId) {
        for object in self.objects.iter_mut().flatten() {
            *object = renamed(*object as ObjectId) as u32;
        }
        let terms = match &mut self.op {
            Op::Read(it) | Op::Load(it) | Op::Add(it) | Op::Test(it) | Op::Assert(it) => {
                [Some(it), None]
            }
            Op::Set(it) | Op::Branch(it) => [Some(it), None],
            Op::Write(it) | Op::Fail(_, it) => [it.as_mut(), None],
            Op::CompareAndSet(expected, new) => [Some(expected), Some(new)],
            _ => return,
        };
        for term in terms.into_iter().flatten() {
            **term = term.substitute(&mut |operand| {
                Term::Variable(match operand {
                    Operand::Cell(object) => Operand::Cell(renamed(*object)),
                    Operand::Fault(_) => operand.clone(),
                })
            });
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Op {
    Enter,
    /// `last` if the thread is not also inside the monitor further out.
    Exit {
        last: bool,
    },
    /// Goes on to a `Reenter`. In a `join`, the second object is the end that it waits for.
    Wait {
        timed: bool,
    },
    Reenter {
        notified: bool,
    },
    /// As a platform thread ends, the second object is that end.
    Notify {
        all: bool,
    },

    /// For [`Mode::Read`], the second object counts the thread's read holds.
    Acquire(Mode, Waiting),
    Release(Mode),
    /// The second object is the condition's lock. Goes on to an `Acquire` of [`Mode::Relock`].
    Await {
        timed: bool,
    },
    /// The second object is the condition's lock.
    Signal {
        all: bool,
    },
    /// The test of a queue for room, which adds an item if there is some.
    Put,
    /// The test of a queue for an item, which removes one if there is any.
    Take,

    Start(ThreadId),
    /// The test in the `join` of a platform thread.
    HasEnded,
    /// Waits, in no queue, until none of these threads is alive. Only an outline has it.
    JoinAll(ThreadId, ThreadId),
    /// The end of a thread. A virtual one has its end as the object.
    End,
    Sleep,
    Yield,
    SocketIo,
    /// File or system I/O, which blocks the OS thread until its `EndIo`.
    BeginIo(Operation),
    EndIo(Operation),
    /// Goes to `next` to run the initialiser, and to `otherwise` past it.
    Init,
    Initialised,

    /// The first step of `x = E`.
    Read(Box<Term>),
    /// Stores this value, which reads no shared int, or else what `Read` got.
    Write(Option<Box<Term>>),
    /// Reads into the local that is its object.
    Load(Box<Term>),
    /// The second object, if there is one, is the local that takes the sum.
    Add(Box<Term>),
    CompareAndSet(Box<Term>, Box<Term>),
    Test(Box<Term>),
    Assert(Box<Term>),
    Maybe,
    /// A lap of a loop that has no other step.
    Spin,

    /// Sets the local that is its object.
    Set(Box<Term>),
    /// A test of locals.
    Branch(Box<Term>),
    /// The end of a lap of a service loop.
    Round,

    /// A statement that can only fail, with its bad index or time if that was not known.
    Fail(Box<Fault>, Option<Box<Term>>),
    /// The code from here on was too long to compile.
    TooFar(u32),
    /// Goes to `otherwise` in no step. None is left in a compiled machine.
    Jump,
}

impl Op {
    /// The way in which it can block.
    pub fn operation(&self) -> Option<Operation> {
        match self {
            Self::Enter => Some(Operation::MonitorEnter),
            Self::Wait { .. } | Self::Reenter { .. } => Some(Operation::MonitorWait),
            Self::Acquire(_, Waiting::No) => None,
            Self::Acquire(..) | Self::Await { .. } => Some(Operation::Park),
            Self::Sleep | Self::Yield | Self::SocketIo => Some(Operation::Park),
            Self::BeginIo(operation) | Self::EndIo(operation) => Some(*operation),
            Self::Init => Some(Operation::ClassWait),
            _ => None,
        }
    }

    /// The expressions that it works out.
    pub fn terms(&self) -> impl Iterator<Item = &Term> {
        let terms = match self {
            Self::Read(it) | Self::Load(it) | Self::Add(it) | Self::Set(it) => [Some(it), None],
            Self::Test(it) | Self::Assert(it) | Self::Branch(it) => [Some(it), None],
            Self::Write(it) | Self::Fail(_, it) => [it.as_ref(), None],
            Self::CompareAndSet(expected, new) => [Some(expected), Some(new)],
            _ => [None, None],
        };
        terms.into_iter().flatten().map(Box::as_ref)
    }

    /// Whether it works only on the thread's own locals, and so is part of the step before it.
    #[inline]
    pub fn is_local(&self) -> bool {
        matches!(self, Self::Set(_) | Self::Branch(_) | Self::Round)
    }

    /// Whether it asks for a monitor or a lock.
    pub fn takes_lock(&self) -> bool {
        matches!(
            self,
            Self::Enter
                | Self::Reenter { .. }
                | Self::Acquire(Mode::Lock | Mode::Relock | Mode::Read | Mode::Write, _)
        )
    }

    pub fn is_timed(&self) -> bool {
        matches!(
            self,
            Self::Wait { timed: true }
                | Self::Await { timed: true }
                | Self::Acquire(_, Waiting::Timed)
        )
    }
}

/// What a thread asks of an object that has a queue, as in `AbstractQueuedSynchronizer`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Mode {
    Lock,
    /// All the holds that `await` gave up.
    Relock,
    Read,
    Write,
    Permit,
    Latch,
    /// The end of a virtual thread, which is a latch.
    Join,
}

/// How long a thread waits for what it cannot have at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Waiting {
    No,
    Timed,
    Untimed,
}

/// An expression for one thread.
pub(crate) type Term = Expr<Operand>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Operand {
    /// A shared int or a stored local.
    Cell(ObjectId),
    /// An int with a bad index, which `&&` and `||` may never reach.
    Fault(Box<Fault>),
}

impl Term {
    /// Its value, if it reads no cell.
    pub(crate) fn constant(&self) -> Option<Result<i32, Fault>> {
        let reads = self.variables().any(|it| matches!(it, Operand::Cell(_)));
        (!reads).then(|| self.with_cells(|_| 0))
    }

    #[inline]
    pub(crate) fn with_cells(&self, mut cell: impl FnMut(ObjectId) -> i32) -> Result<i32, Fault> {
        self.evaluate(&mut |operand| match operand {
            Operand::Cell(object) => Ok(cell(*object)),
            Operand::Fault(fault) => Err(Fault::clone(fault)),
        })
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Object {
    pub name: Name,
    pub kind: Kind,
    /// The first [`Cell::value`](super::Cell::value), and the range that it stays in.
    pub initial: i32,
    pub least: i32,
    pub most: i32,
    /// For a read-write lock: each thread that may read, and the count of its holds.
    pub readers: Vec<(ThreadId, ObjectId)>,
}

/// The kinds of object, by what their [`Cell`](super::Cell) means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Int,
    /// One thread's local.
    Local,
    /// The thread inside, and whom the monitor recorded as its owner.
    Monitor,
    /// The owner and its holds.
    Lock {
        fair: bool,
    },
    /// Nothing: its waiters say where they stand.
    Condition,
    /// The writer and its holds.
    RwLock {
        fair: bool,
    },
    /// One thread's read holds.
    ReadHolds,
    Semaphore {
        fair: bool,
    },
    Latch,
    /// A latch of 1 that wakes all its waiters at once.
    Future,
    /// The items of a queue.
    Items,
    /// The thread in the initialiser, and 1 once that is over.
    Class,
    /// 1 until this thread ends.
    End(ThreadId),
}

impl Kind {
    pub fn has_owner(self) -> bool {
        matches!(
            self,
            Self::Monitor | Self::Lock { .. } | Self::RwLock { .. } | Self::Class
        )
    }

    /// Whether traces show its value.
    pub fn is_counted(self) -> bool {
        matches!(
            self,
            Self::Int | Self::Semaphore { .. } | Self::Latch | Self::Future | Self::Items
        )
    }
}
