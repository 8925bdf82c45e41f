//! The statement tree of a program.
//!
//! A statement reads at most one shared int, and calls stand only as statements. So each read and
//! each call has a place of its own in a schedule, as in Java.

use pinproof_core::Place;

use super::{Expr, Method, Ref, Takes, Variable};

/// The position of a parameter or a local in [`Body::locals`].
pub type Slot = usize;

/// A stretch of one line of the scenario. The default is nowhere.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    /// Counted from 1.
    pub line: u32,
    /// How many bytes of the line come before it.
    pub offset: u32,
    /// In bytes.
    pub length: u32,
}

impl Span {
    /// Where a trace says that it is.
    pub fn place(self) -> Place {
        Place {
            column: self.offset + 1,
            length: self.length,
            ..Place::line(self.line)
        }
    }
}

/// What a thread, a method or an initialiser runs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Body {
    /// The names of its parameters, and then of its locals. A local is declared by the first
    /// statement that sets it, and lasts to the end of that statement's block.
    pub locals: Vec<String>,
    /// How many of them are parameters.
    pub parameters: usize,
    /// Its statements.
    pub block: Block,
}

/// The statements between two braces.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Block {
    /// The statements, in order.
    pub statements: Vec<Statement>,
    /// The closing brace, where a monitor is left or a thread ends.
    pub end: Span,
}

/// One statement and its place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Statement {
    /// Where it is written, up to its first block.
    pub span: Span,
    /// What it does.
    pub action: Action,
}

/// What a statement does.
#[derive(Clone, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each variant describes its fields")]
pub enum Action {
    /// Calls a built-in `method`, on `receiver` if it takes one.
    Invoke {
        method: Method,
        receiver: Option<Ref>,
        arguments: Vec<Expr>,
        result: Option<Slot>,
    },
    /// Calls the `function` at this position of [`Program::functions`](super::Program::functions).
    Call {
        function: usize,
        arguments: Vec<Expr>,
        result: Option<Slot>,
    },
    /// `init(C)`, with the position of `C` in [`Program::classes`](super::Program::classes).
    Init(usize),
    /// Sets a local.
    Let(Slot, Expr),
    /// `int = value`: reads, then writes. It is `compound` if it was written as `+=` or the like.
    Assign {
        int: Ref,
        value: Expr,
        compound: bool,
    },
    /// `assert (E)`
    Assert(Expr),
    /// `synchronized (m) { ... }`
    Synchronized(Ref, Block),
    /// A block that runs above a frame that pins on every JDK.
    Native(Frame, Block),
    /// `if (E) { ... }`, with the block after `else` if it has one.
    If(Expr, Block, Option<Block>),
    /// `while (E) { ... }`
    While(Expr, Block),
    /// `repeat (E) { ... }`. The count looks up nothing but `id`.
    Repeat(Expr, Block),
    /// `try { ... } finally { ... }`
    Try(Block, Block),
    /// `break`, which is inside a loop of the same body.
    Break,
    /// `continue`, likewise.
    Continue,
    /// `return`, with its value if the method has one.
    Return(Option<Expr>),
}

/// What lies under the block of an [`Action::Native`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Frame {
    /// `native { ... }`: a JNI or FFM upcall.
    Upcall,
    /// `loadClass { ... }`: the JVM's call of a class loader.
    ClassLoader,
}

impl Action {
    /// `receiver.method()`
    pub fn on(receiver: &Ref, method: Method) -> Self {
        Self::Invoke {
            method,
            receiver: Some(receiver.clone()),
            arguments: Vec::new(),
            result: None,
        }
    }

    /// The blocks directly inside it.
    pub fn blocks(&self) -> impl Iterator<Item = &Block> {
        let blocks = match self {
            Self::If(_, then, otherwise) => [Some(then), otherwise.as_ref()],
            Self::Try(body, finally) => [Some(body), Some(finally)],
            Self::Synchronized(_, body)
            | Self::Native(_, body)
            | Self::While(_, body)
            | Self::Repeat(_, body) => [Some(body), None],
            _ => [None, None],
        };
        blocks.into_iter().flatten()
    }

    /// The same, to change them.
    pub fn blocks_mut(&mut self) -> impl Iterator<Item = &mut Block> {
        let blocks = match self {
            Self::If(_, then, otherwise) => [Some(then), otherwise.as_mut()],
            Self::Try(body, finally) => [Some(body), Some(finally)],
            Self::Synchronized(_, body)
            | Self::Native(_, body)
            | Self::While(_, body)
            | Self::Repeat(_, body) => [Some(body), None],
            _ => [None, None],
        };
        blocks.into_iter().flatten()
    }

    /// The object or threads that it acts on.
    pub fn target(&self) -> Option<&Ref> {
        match self {
            Self::Invoke { receiver, .. } => receiver.as_ref(),
            Self::Assign { int, .. } | Self::Synchronized(int, _) => Some(int),
            _ => None,
        }
    }

    /// The values that it works out, without indices.
    pub fn values(&self) -> &[Expr] {
        match self {
            Self::Invoke { arguments, .. } | Self::Call { arguments, .. } => arguments,
            Self::Let(_, value)
            | Self::Assign { value, .. }
            | Self::Assert(value)
            | Self::If(value, ..)
            | Self::While(value, _)
            | Self::Repeat(value, _) => std::slice::from_ref(value),
            Self::Return(value) => value.as_slice(),
            _ => &[],
        }
    }

    /// The indices of its target and of the ints that it reads.
    pub fn indices(&self) -> impl Iterator<Item = &Expr> {
        let named = (self.values().iter().flat_map(Expr::ints)).chain(self.target());
        named.filter_map(|it| it.index.as_deref())
    }

    /// Everything that it looks up, outside its blocks.
    pub fn variables(&self) -> impl Iterator<Item = &Variable> {
        (self.values().iter().chain(self.indices())).flat_map(Expr::variables)
    }

    /// The local that it sets.
    pub fn sets(&self) -> Option<Slot> {
        match *self {
            Self::Invoke { result, .. } | Self::Call { result, .. } => result,
            Self::Let(slot, _) => Some(slot),
            _ => None,
        }
    }

    /// Each local that it sets or reads, outside its blocks.
    pub fn locals(&self) -> impl Iterator<Item = Slot> {
        let read = self.variables().filter_map(|variable| match *variable {
            Variable::Local(slot) => Some(slot),
            Variable::Id | Variable::Int(_) => None,
        });
        read.chain(self.sets())
    }

    /// The time that it waits for, and the least that is allowed.
    pub fn time(&self) -> Option<(&Expr, u32)> {
        match self {
            Self::Invoke {
                method, arguments, ..
            } if let Takes::Time(least) = method.signature().takes => {
                Some((arguments.first()?, least))
            }
            _ => None,
        }
    }

    /// Whether it is a service loop for the thread with this `id`: a `while (true)` with no way out.
    pub fn is_service_loop(&self, id: usize) -> bool {
        matches!(self, Self::While(test, body)
            if test.fixed(id).is_some_and(|it| it != 0) && !body.is_left(id, true))
    }
}

impl From<Method> for Action {
    /// A call with no receiver and no argument, such as `sleep()`.
    fn from(method: Method) -> Self {
        Self::Invoke {
            method,
            receiver: None,
            arguments: Vec::new(),
            result: None,
        }
    }
}

impl Block {
    /// Every statement inside it, each before those in its blocks.
    pub fn walk(&self) -> impl Iterator<Item = &Statement> {
        let mut pending = vec![self.statements.iter()];
        std::iter::from_fn(move || {
            loop {
                let Some(statement) = pending.last_mut()?.next() else {
                    pending.pop();
                    continue;
                };
                let start = pending.len();
                pending.extend(statement.action.blocks().map(|it| it.statements.iter()));
                pending[start..].reverse();
                return Some(statement);
            }
        })
    }

    /// Calls `edit` on it and then on each block inside it.
    pub fn edit(&mut self, edit: &mut impl FnMut(&mut Self)) {
        edit(self);
        let inner = (self.statements.iter_mut()).flat_map(|it| it.action.blocks_mut());
        inner.for_each(|block| block.edit(edit));
    }

    /// Whether a thread can run past its last statement.
    pub fn completes(&self) -> bool {
        self.statements.iter().all(|it| match &it.action {
            Action::Break | Action::Continue | Action::Return(_) => false,
            Action::If(_, then, Some(otherwise)) => then.completes() || otherwise.completes(),
            Action::While(Expr::Number(1..), body) => body.breaks(),
            Action::If(..) | Action::While(..) | Action::Repeat(..) => true,
            other => other.blocks().all(Self::completes),
        })
    }

    /// Whether it has a `break` out of the loop around it.
    fn breaks(&self) -> bool {
        self.statements.iter().any(|it| match &it.action {
            Action::Break => true,
            Action::While(..) | Action::Repeat(..) => false,
            other => other.blocks().any(Self::breaks),
        })
    }

    /// Whether the thread with this `id` can meet a `return` in it or, if that counts, a `break`.
    fn is_left(&self, id: usize, by_break: bool) -> bool {
        self.statements.iter().any(|it| match &it.action {
            Action::Break => by_break,
            Action::Return(_) => true,
            Action::While(_, body) | Action::Repeat(_, body) => body.is_left(id, false),
            Action::If(test, then, otherwise) if let Some(value) = test.fixed(id) => {
                let taken = if value != 0 {
                    Some(then)
                } else {
                    otherwise.as_ref()
                };
                taken.is_some_and(|it| it.is_left(id, by_break))
            }
            other => other.blocks().any(|it| it.is_left(id, by_break)),
        })
    }
}

impl FromIterator<Action> for Block {
    /// Statements that have no place.
    fn from_iter<I: IntoIterator<Item = Action>>(actions: I) -> Self {
        let span = Span::default();
        let statements = actions.into_iter().map(|action| Statement { span, action });
        Self {
            statements: statements.collect(),
            end: span,
        }
    }
}

impl From<Block> for Body {
    /// A body with no parameter or local.
    fn from(block: Block) -> Self {
        Self {
            block,
            ..Self::default()
        }
    }
}
