//! The syntax tree. A name is the [`Span`] of its text.

use super::source::Span;
use crate::program::{BinaryOp, Frame, UnaryOp};
use crate::report::{Profile, Verdict};

/// The calls that run their block in a new virtual thread, and in a new platform thread.
pub(super) const STARTS: [&str; 2] = ["startVirtual", "startPlatform"];

#[derive(Clone, Debug)]
pub(super) enum Declaration {
    Carriers(Span, Expr),
    MaxPool(Span, Expr),
    PollerMode(Span, Expr),
    Expect(Span, Profile, Verdict),
    Const(Span, Expr),
    /// The index of the [`Place`] is the size of an array.
    Object(Place, Object),
    Class(Span, Block),
    Function(Function),
    Type(Type),
}

/// The monitor of every `synchronized fn`. It needs no declaration. In a type, each object has its own.
pub(super) const THIS: &str = "this";

/// `type name(parameter = default) { ... }`
#[derive(Clone, Debug)]
pub(super) struct Type {
    pub name: Span,
    pub parameter: Option<(Span, Option<Expr>)>,
    pub fields: Vec<(Place, Object)>,
    pub methods: Vec<Function>,
    /// It says `this` or has a `synchronized fn`, so each of its objects is a monitor too.
    pub has_monitor: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Function {
    pub name: Span,
    pub parameters: Vec<Span>,
    /// What a method of a type calls the block that it takes.
    pub block: Option<Span>,
    /// Only the other methods of its type can call it.
    pub is_private: bool,
    /// The keyword, if it has it.
    pub synchronized: Option<Span>,
    pub body: Block,
}

#[derive(Clone, Debug)]
pub(super) enum Object {
    Int(Expr),
    Monitor,
    Lock {
        fair: bool,
    },
    Condition(Place),
    RwLock {
        fair: bool,
    },
    Semaphore {
        fair: bool,
        permits: Expr,
    },
    Latch(Expr),
    Future,
    Queue(Option<Expr>),
    /// An object of the type with this name, and the number that it is made with.
    Instance(String, Option<Expr>),
    Thread {
        is_virtual: bool,
        daemon: bool,
        unstarted: bool,
        body: Block,
    },
}

/// `name` or `name[E]`.
#[derive(Clone, Debug)]
pub(super) struct Place {
    pub name: Span,
    pub index: Option<Box<Expr>>,
}

#[derive(Clone, Debug)]
pub(super) struct Block {
    pub statements: Vec<Statement>,
    pub close: Span,
}

#[derive(Clone, Debug)]
pub(super) struct Statement {
    /// All of it up to its first block.
    pub head: Span,
    pub kind: StatementKind,
}

#[derive(Clone, Debug)]
pub(super) enum StatementKind {
    Synchronized(Place, Block),
    Native(Frame, Block),
    Call(Call),
    Local(Span, Option<Expr>),
    /// With the operator of `+=`, `++` and the like.
    Assign(Place, Option<BinaryOp>, Expr),
    If(Expr, Block, Option<Block>),
    While(Expr, Block),
    For {
        start: Option<Box<Statement>>,
        test: Option<Expr>,
        update: Option<Box<Statement>>,
        body: Block,
    },
    Repeat(Expr, Block),
    Try(Block, Block),
    Break,
    Continue,
    Return(Option<Expr>),
    Assert(Expr),
}

impl StatementKind {
    /// The blocks directly inside it.
    pub fn blocks(&self) -> impl Iterator<Item = &Block> {
        let blocks = match self {
            Self::If(_, then, otherwise) => [Some(then), otherwise.as_ref()],
            Self::Try(body, finally) => [Some(body), Some(finally)],
            Self::Synchronized(_, body)
            | Self::Native(_, body)
            | Self::While(_, body)
            | Self::For { body, .. }
            | Self::Repeat(_, body) => [Some(body), None],
            _ => [None, None],
        };
        blocks.into_iter().flatten()
    }
}

impl Block {
    /// Whether some `return` in it has a value.
    pub fn returns_value(&self) -> bool {
        self.statements.iter().any(|it| {
            matches!(it.kind, StatementKind::Return(Some(_)))
                || it.kind.blocks().any(Self::returns_value)
        })
    }
}

/// The block of a call, with the whole of its text.
pub(super) type Braces = (Span, Block);

/// `name(...)` or `receiver.name(...)`, which may have a block.
#[derive(Clone, Debug)]
pub(super) struct Call {
    pub receiver: Option<Place>,
    pub name: Span,
    pub arguments: Vec<Expr>,
    pub block: Option<Braces>,
    /// A call on the task that this one starts.
    pub then: Option<Box<Call>>,
}

#[derive(Clone, Debug)]
pub(super) struct Expr {
    pub span: Span,
    /// The height of this tree, which the parser limits.
    pub height: usize,
    pub kind: ExprKind,
}

#[derive(Clone, Debug)]
pub(super) enum ExprKind {
    Number(i32),
    Place(Place),
    Call(Call),
    Unary(UnaryOp, Box<Expr>),
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
}

impl ExprKind {
    /// The expressions directly inside this one.
    pub fn operands(&self) -> Vec<&Expr> {
        match self {
            Self::Number(_) => Vec::new(),
            Self::Place(place) => place.index.as_deref().into_iter().collect(),
            Self::Call(call) => {
                let index = call.receiver.iter().flat_map(|on| on.index.as_deref());
                let later = call.then.iter().flat_map(|it| &it.arguments);
                index.chain(&call.arguments).chain(later).collect()
            }
            Self::Unary(_, operand) => vec![operand],
            Self::Binary(_, left, right) => vec![left, right],
        }
    }
}
