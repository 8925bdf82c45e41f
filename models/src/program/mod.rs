//! A checked scenario: what every engine runs.
//!
//! Names are resolved, constants are replaced by their values, and nothing is expanded. An array
//! is a declaration and a count, and a call stays a call, so a program is as small as its text.
//!
//! [`Scenario::program`](crate::Scenario::program) makes one from text. Another front end builds
//! one and validates it:
//!
//! ```
//! use pinproof_models::program::{Action, Block, Expr, Method, Object, Program, Thread};
//! use pinproof_models::report::{Profile, Verdict};
//!
//! let mut program = Program::new(2);
//! let span = program.objects.declare("span", Some(2), Object::Monitor);
//! let sent = program.objects.declare("sent", None, Object::Latch(1));
//! let waits = Block::from_iter([Action::on(&sent, Method::AwaitLatch)]);
//! let request = Block::from_iter([Action::Synchronized(span.at(Expr::ID), waits)]);
//! let sender = Block::from_iter([Action::on(&sent, Method::CountDown)]);
//! program.threads.declare("request", Some(2), Thread::of_virtual(request));
//! program.threads.declare("sender", None, Thread::of_virtual(sender));
//! program.validate()?;
//!
//! let result = pinproof_models::explorer::check(&program, Profile::Jdk21, &Default::default());
//! assert_eq!(result.verdict, Verdict::Deadlock);
//! assert!(program.to_string().contains("synchronized (span[id]) {"));
//! # Ok::<(), pinproof_models::program::Invalid>(())
//! ```

mod built_in;
mod expression;
mod library;
pub mod limits;
mod many;
mod print;
mod statement;
mod table;
mod validate;

pub use built_in::{Gives, Kind, LONG_TIMEOUT, Method, Object, Signature, Takes};
pub use expression::{BinaryOp, Expr, UnaryOp, Variable};
pub use library::{Library, LibraryCall, LibraryObject, Task};
pub use many::MANY;
use pinproof_core::policy::{Policy, PoolSize, SocketPoller};
use pinproof_core::{Edition, Profile, Verdict};
pub use print::{Notes, Part};
pub use statement::{Action, Block, Body, Frame, Slot, Span, Statement};
pub use table::{Declared, Ref, Table};
pub use validate::Invalid;
pub(crate) use validate::{RESERVED, out_of_range};

/// A scenario at one size. An engine may panic on one that does not [`validate`](Self::validate).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Program {
    /// The number of carriers asked for, even if `max_pool` is lower.
    pub carriers: usize,
    /// The limit on carriers, spares included, if the scenario sets one.
    pub max_pool: Option<usize>,
    /// Platform threads poll sockets on every JDK, as off Linux or with `-Djdk.pollerMode=1`.
    pub platform_pollers: bool,
    /// The `expect` lines, at most one for each profile.
    pub expectations: Vec<(Profile, Verdict)>,
    /// Each constant and its value, in the order of the file.
    pub constants: Vec<(String, i32)>,
    /// Ints, monitors, locks and the rest.
    pub objects: Table<Object>,
    /// Threads.
    pub threads: Table<Thread>,
    /// Methods, which [`Action::Call`] names by position. None calls itself, even indirectly.
    pub functions: Vec<Routine>,
    /// Static initialisers, which [`Action::Init`] names by position.
    pub classes: Vec<Routine>,
    /// Which of its objects and methods stand for classes of the JDK. No engine needs this.
    pub library: Library,
    /// The rules of the language that it was written in.
    pub edition: Edition,
}

impl Program {
    /// A program with nothing in it yet.
    pub fn new(carriers: usize) -> Self {
        Self {
            carriers,
            max_pool: None,
            platform_pollers: false,
            expectations: Vec::new(),
            constants: Vec::new(),
            objects: Table::default(),
            threads: Table::default(),
            functions: Vec::new(),
            classes: Vec::new(),
            library: Library::default(),
            edition: Edition::default(),
        }
    }

    /// The scheduler's pool, as the JDK would size it.
    pub fn pool(&self) -> PoolSize {
        PoolSize::new(self.carriers, self.max_pool)
    }

    /// `policy`, with what the program sets for itself.
    pub fn adapt(&self, mut policy: Policy) -> Policy {
        if self.platform_pollers {
            policy.socket_poller = SocketPoller::Platform;
        }
        policy
    }

    /// How many of its threads are platform threads.
    pub fn platform_threads(&self) -> usize {
        let declarations = self.threads.declarations().iter();
        let platform = declarations.filter(|it| !it.spec.is_virtual);
        platform.map(|it| it.numbers.len()).sum()
    }

    /// The verdict that the scenario says it expects under `profile`.
    pub fn expected(&self, profile: Profile) -> Option<Verdict> {
        let line = self.expectations.iter().find(|line| line.0 == profile);
        line.map(|line| line.1)
    }

    /// The number of the lock that goes with the condition of this number.
    pub fn lock_of(&self, condition: usize) -> Option<usize> {
        match self.objects.locate(condition) {
            (
                Declared {
                    spec: Object::Condition { lock },
                    ..
                },
                index,
            ) => Some(lock + index),
            _ => None,
        }
    }

    /// Whether `action` is a loop that the thread with this `id` need not leave, but must keep
    /// going round.
    pub fn serves(&self, action: &Action, id: usize) -> bool {
        self.edition > Edition::First && action.is_service_loop(id)
    }

    /// The bodies of its methods, then of its initialisers, and then of its threads.
    pub fn bodies(&self) -> impl Iterator<Item = &Body> {
        let routines = self.functions.iter().chain(&self.classes);
        let threads = self.threads.declarations().iter();
        (routines.map(|it| &it.body)).chain(threads.map(|it| &it.spec.body))
    }

    /// The same, to change them.
    pub fn bodies_mut(&mut self) -> impl Iterator<Item = &mut Body> {
        let routines = self.functions.iter_mut().chain(&mut self.classes);
        (routines.map(|it| &mut it.body)).chain(self.threads.specs_mut().map(|it| &mut it.body))
    }

    /// Every statement of every body.
    pub fn statements(&self) -> impl Iterator<Item = &Statement> {
        self.bodies().flat_map(|it| it.block.walk())
    }

    /// The program without its places and the names of its locals. Two scenarios mean the same if
    /// these are equal.
    #[must_use]
    pub fn without_source(mut self) -> Self {
        for body in self.bodies_mut() {
            body.locals.fill(String::new());
            body.block.edit(&mut |block| {
                block.end = Span::default();
                for statement in &mut block.statements {
                    statement.span = Span::default();
                    if let Action::Assign { compound, .. } = &mut statement.action {
                        *compound = false;
                    }
                }
            });
        }
        self
    }
}

/// What the threads of one declaration have in common.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Thread {
    /// Whether it needs a carrier; otherwise it is a platform thread.
    pub is_virtual: bool,
    /// Whether it need not end, and may wait for work for ever.
    pub daemon: bool,
    /// Whether it waits for `start()`.
    pub unstarted: bool,
    /// What it runs.
    pub body: Body,
}

impl Thread {
    /// A virtual thread that starts by itself and must end.
    pub fn of_virtual(body: impl Into<Body>) -> Self {
        Self {
            is_virtual: true,
            daemon: false,
            unstarted: false,
            body: body.into(),
        }
    }

    /// A platform thread that starts by itself and must end.
    pub fn of_platform(body: impl Into<Body>) -> Self {
        Self {
            is_virtual: false,
            ..Self::of_virtual(body)
        }
    }
}

/// A method or a static initialiser.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Routine {
    /// Its name in the scenario.
    pub name: String,
    /// What it runs.
    pub body: Body,
}

impl Routine {
    /// Whether it returns a value.
    pub fn has_result(&self) -> bool {
        (self.body.block.walk()).any(|it| matches!(it.action, Action::Return(Some(_))))
    }
}
