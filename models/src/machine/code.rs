//! The machine's instructions and objects.
//!
//! Each thread has code of its own, with `id` filled in, calls inlined and `repeat` unrolled. So
//! a program counter says all that a stack would: which monitors are held, and whether it pins.

use pinproof_core::policy::{Blocking, Operation};

use super::ThreadId;
use crate::program::Expr;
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
    /// Whether every lap of some `while` loop passes here.
    pub starts_loop: bool,
    pub line: u32,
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
        match &mut self.op {
            Op::Read(value) | Op::Add(value) | Op::Test(value) | Op::Assert(value) => {
                rename_ints(&mut value.expr, renamed);
            }
            Op::CompareAndSet(expected, new) => {
                rename_ints(&mut expected.expr, renamed);
                rename_ints(&mut new.expr, renamed);
            }
            _ => {}
        }
    }
}

fn rename_ints(expr: &mut Expr, renamed: &mut impl FnMut(ObjectId) -> ObjectId) {
    match expr {
        Expr::Int(int) if int.index.is_none() => {
            let object = renamed(int.numbers.start);
            int.numbers = object..object + 1;
        }
        Expr::Number(_) | Expr::Id | Expr::Int(_) => {}
        Expr::Unary(_, operand) => rename_ints(operand, renamed),
        Expr::Binary(_, left, right) => {
            rename_ints(left, renamed);
            rename_ints(right, renamed);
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
    Acquire(Mode, Patience),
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
    FileIo,
    FileDone,
    /// Goes to `next` to run the initialiser, and to `otherwise` past it.
    Init,
    Initialised,

    /// The first step of `x = E`.
    Read(Box<Value>),
    /// Stores this constant, or else what `Read` got.
    Write(Option<i32>),
    Add(Box<Value>),
    CompareAndSet(Box<Value>, Box<Value>),
    Test(Box<Value>),
    Assert(Box<Value>),
    Maybe,
    /// A lap of a loop that has no other step.
    Spin,

    /// A statement that can only fail, such as one with a bad index.
    Fail(Box<Fault>),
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
            Self::Acquire(_, Patience::None) => None,
            Self::Acquire(..) | Self::Await { .. } => Some(Operation::Park),
            Self::Sleep | Self::Yield | Self::SocketIo => Some(Operation::Park),
            Self::FileIo => Some(Operation::FileIo),
            Self::Init => Some(Operation::ClassWait),
            _ => None,
        }
    }

    pub fn is_timed(&self) -> bool {
        matches!(
            self,
            Self::Wait { timed: true }
                | Self::Await { timed: true }
                | Self::Acquire(_, Patience::Timed)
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
pub(crate) enum Patience {
    None,
    Timed,
    Endless,
}

/// An expression for one thread. Each int is an [`ObjectId`], unless its index is bad.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Value {
    pub expr: Expr,
    /// The faults of the bad indices, which `&&` and `||` may never reach.
    pub bad_indices: Vec<Fault>,
}

#[derive(Clone, Debug)]
pub(crate) struct Object {
    pub name: String,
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
    /// The thread inside, and the seat that the monitor recorded for it.
    Monitor,
    /// The owner and its holds.
    Lock {
        fair: bool,
    },
    /// Nothing: its waiters say where they stand.
    Condition,
    /// The writer and its holds.
    RwLock,
    /// One thread's read holds.
    ReadHolds,
    Semaphore {
        fair: bool,
    },
    Latch,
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
            Self::Monitor | Self::Lock { .. } | Self::RwLock | Self::Class
        )
    }

    /// Whether traces show its value.
    pub fn is_counted(self) -> bool {
        matches!(
            self,
            Self::Int | Self::Semaphore { .. } | Self::Latch | Self::Items
        )
    }
}
