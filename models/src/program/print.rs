//! A program as a scenario again, and what it means for two programs to be the same.

use std::fmt::{self, Display, Formatter};

use super::{
    Action, Attempt, BinaryOp, Block, Condition, Declared, Expr, Millis, Program, Ref, Table,
    UnaryOp,
};

/// A scenario that gives the same program, with the value of each constant in its place.
impl Display for Program {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        writeln!(out, "carriers {}", self.carriers)?;
        (self.max_pool.iter()).try_for_each(|it| writeln!(out, "max_pool {it}"))?;
        for (profile, verdict) in &self.expectations {
            writeln!(out, "expect {profile} {verdict}")?;
        }
        for (name, value) in &self.constants {
            writeln!(out, "const {name} = {value}")?;
        }
        self.print_objects(out)?;
        let functions = self
            .functions
            .iter()
            .map(|it| (format!("fn {}()", it.name), &it.body));
        let classes = self
            .classes
            .iter()
            .map(|it| (format!("class {}", it.name), &it.body));
        let threads = self.threads.declarations().iter().map(|it| {
            let daemon = word("daemon ", it.spec.daemon);
            let unstarted = word("unstarted ", it.spec.unstarted);
            let kind = if it.spec.is_virtual {
                "virtual"
            } else {
                "platform"
            };
            (
                format!("{daemon}{unstarted}{kind} {}", sized(it)),
                &it.spec.body,
            )
        });
        let mut bodies = functions.chain(classes).chain(threads);
        bodies.try_for_each(|(head, body)| self.print_block(out, &head, body, 0))
    }
}

impl Program {
    /// The program without its lines and the text of its statements. Two scenarios mean the same
    /// if these are equal.
    #[must_use]
    pub fn without_source(mut self) -> Self {
        self.ints.forget_lines();
        self.monitors.forget_lines();
        self.locks.forget_lines();
        self.conditions.forget_lines();
        self.rwlocks.forget_lines();
        self.semaphores.forget_lines();
        self.latches.forget_lines();
        self.queues.forget_lines();
        self.threads.forget_lines();
        (self.threads.specs_mut()).for_each(|it| forget_source(&mut it.body));
        for routine in self.functions.iter_mut().chain(&mut self.classes) {
            routine.line = 0;
            forget_source(&mut routine.body);
        }
        self
    }

    fn print_objects(&self, out: &mut Formatter<'_>) -> fmt::Result {
        fn each<T>(
            out: &mut Formatter<'_>,
            table: &Table<T>,
            line: impl Fn(String, &T) -> String,
        ) -> fmt::Result {
            let mut declarations = table.declarations().iter();
            declarations.try_for_each(|it| writeln!(out, "{}", line(sized(it), &it.spec)))
        }
        each(out, &self.ints, |name, value| {
            format!("int {name} = {value}")
        })?;
        each(out, &self.monitors, |name, ()| format!("monitor {name}"))?;
        each(out, &self.locks, |name, it| {
            format!("{}lock {name}", word("fair ", it.fair))
        })?;
        each(out, &self.conditions, |name, &lock| {
            format!("condition {name} on {}", self.locks.name(lock))
        })?;
        each(out, &self.rwlocks, |name, ()| format!("rwlock {name}"))?;
        each(out, &self.semaphores, |name, it| {
            format!(
                "{}semaphore {name} = {}",
                word("fair ", it.fair),
                it.permits
            )
        })?;
        each(out, &self.latches, |name, count| {
            format!("latch {name} = {count}")
        })?;
        each(out, &self.queues, |name, room| {
            format!("queue {name} = {room}")
        })
    }

    fn print_block(
        &self,
        out: &mut Formatter<'_>,
        head: &str,
        block: &Block,
        depth: usize,
    ) -> fmt::Result {
        let indent = "    ".repeat(depth);
        writeln!(out, "{indent}{head} {{")?;
        for action in block.statements.iter().map(|it| &it.action) {
            let head = self.head(action);
            if action.blocks().next().is_none() {
                writeln!(out, "{indent}    {head}")?;
            }
            for (head, inner) in [&head, "else"].into_iter().zip(action.blocks()) {
                self.print_block(out, head, inner, depth + 1)?;
            }
        }
        writeln!(out, "{indent}}}")
    }

    /// A statement without its blocks.
    fn head(&self, action: &Action) -> String {
        match action {
            Action::Synchronized(it, _) => {
                format!("synchronized ({})", self.object(&self.monitors, it))
            }
            Action::Wait(it, millis) => self.call(&self.monitors, it, "wait", millis.as_ref()),
            Action::Notify(it) => self.call(&self.monitors, it, "notify", None),
            Action::NotifyAll(it) => self.call(&self.monitors, it, "notifyAll", None),
            Action::Lock(it) => self.call(&self.locks, it, "lock", None),
            Action::Unlock(it) => self.call(&self.locks, it, "unlock", None),
            Action::Await(it, millis) => self.call(&self.conditions, it, "await", millis.as_ref()),
            Action::Signal(it) => self.call(&self.conditions, it, "signal", None),
            Action::SignalAll(it) => self.call(&self.conditions, it, "signalAll", None),
            Action::ReadLock(it) => self.call(&self.rwlocks, it, "readLock", None),
            Action::ReadUnlock(it) => self.call(&self.rwlocks, it, "readUnlock", None),
            Action::WriteLock(it) => self.call(&self.rwlocks, it, "writeLock", None),
            Action::WriteUnlock(it) => self.call(&self.rwlocks, it, "writeUnlock", None),
            Action::Acquire(it) => self.call(&self.semaphores, it, "acquire", None),
            Action::Release(it) => self.call(&self.semaphores, it, "release", None),
            Action::AwaitLatch(it) => self.call(&self.latches, it, "await", None),
            Action::CountDown(it) => self.call(&self.latches, it, "countDown", None),
            Action::Put(it) => self.call(&self.queues, it, "put", None),
            Action::Take(it) => self.call(&self.queues, it, "take", None),
            Action::Start(it) => self.call(&self.threads, it, "start", None),
            Action::Join(it) => self.call(&self.threads, it, "join", None),
            Action::Sleep(millis) => format!("sleep({})", self.time(millis.as_ref())),
            Action::SocketIo => "socketIo()".into(),
            Action::FileIo => "fileIo()".into(),
            Action::Yield => "yield()".into(),
            Action::Native(_) => "native".into(),
            Action::Init(class) => format!("init({})", self.classes[*class].name),
            Action::Call(function) => format!("{}()", self.functions[*function].name),
            Action::Assign(it, new) => {
                format!("{} = {}", self.object(&self.ints, it), self.value(new))
            }
            Action::Add(it, more) => {
                format!("{} += {}", self.object(&self.ints, it), self.value(more))
            }
            Action::If(test, ..) => format!("if ({})", self.condition(test)),
            Action::While(test, _) => format!("while ({})", self.condition(test)),
            Action::Repeat(count, _) => format!("repeat ({})", self.value(count)),
            Action::Break => "break".into(),
            Action::Return => "return".into(),
            Action::Assert(test) => format!("assert ({})", self.value(test)),
        }
    }

    fn condition(&self, condition: &Condition) -> String {
        let (attempt, negated) = match condition {
            Condition::Value(value) => return self.value(value),
            Condition::Attempt { attempt, negated } => (attempt, *negated),
        };
        let call = match attempt {
            Attempt::TryLock(it, millis) => self.call(&self.locks, it, "tryLock", millis.as_ref()),
            Attempt::TryAcquire(it, millis) => {
                self.call(&self.semaphores, it, "tryAcquire", millis.as_ref())
            }
            Attempt::Offer(it, millis) => self.call(&self.queues, it, "offer", millis.as_ref()),
            Attempt::Poll(it, millis) => self.call(&self.queues, it, "poll", millis.as_ref()),
            Attempt::AwaitLatch(it, millis) => self.call(&self.latches, it, "await", Some(millis)),
            Attempt::CompareAndSet(it, expected, new) => {
                let (expected, new) = (self.value(expected), self.value(new));
                format!(
                    "{}.compareAndSet({expected}, {new})",
                    self.object(&self.ints, it)
                )
            }
            Attempt::Maybe => "maybe()".into(),
        };
        format!("{}{call}", word("!", negated))
    }

    fn call<T>(&self, table: &Table<T>, it: &Ref, method: &str, millis: Option<&Millis>) -> String {
        format!("{}.{method}({})", self.object(table, it), self.time(millis))
    }

    fn time(&self, millis: Option<&Millis>) -> String {
        millis.map(|it| self.value(&it.value)).unwrap_or_default()
    }

    fn object<T>(&self, table: &Table<T>, object: &Ref) -> String {
        let mut declarations = table.declarations().iter();
        let declared = declarations.find(|it| it.numbers == object.numbers);
        let name = &declared.expect("a reference is to a declaration").name;
        match &object.index {
            Some(index) => format!("{name}[{}]", self.value(index)),
            None => name.clone(),
        }
    }

    fn value(&self, value: &Expr) -> String {
        let operand = |it: &Expr, least| match it {
            Expr::Binary(op, ..) if op.precedence() < least => format!("({})", self.value(it)),
            _ => self.value(it),
        };
        match value {
            Expr::Number(number) => number.to_string(),
            Expr::Id => "id".into(),
            Expr::Int(int) => self.object(&self.ints, int),
            // `-1` is a number, and `--` is no token.
            Expr::Unary(UnaryOp::Negate, it) => format!("-({})", self.value(it)),
            Expr::Unary(UnaryOp::Not, it) => format!("!{}", operand(it, u8::MAX)),
            Expr::Binary(op, left, right) => {
                let level = op.precedence();
                format!(
                    "{} {op} {}",
                    operand(left, level),
                    operand(right, level + 1)
                )
            }
        }
    }
}

impl Display for BinaryOp {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::Remainder => "%",
            Self::Less => "<",
            Self::LessOrEqual => "<=",
            Self::Greater => ">",
            Self::GreaterOrEqual => ">=",
            Self::Equal => "==",
            Self::NotEqual => "!=",
            Self::And => "&&",
            Self::Or => "||",
        })
    }
}

fn word(word: &str, applies: bool) -> &str {
    if applies { word } else { "" }
}

fn sized<T>(declared: &Declared<T>) -> String {
    match declared.is_array {
        true => format!("{}[{}]", declared.name, declared.numbers.len()),
        false => declared.name.clone(),
    }
}

fn forget_source(block: &mut Block) {
    block.end_line = 0;
    for statement in &mut block.statements {
        (statement.line, statement.text) = (0, String::new());
        match &mut statement.action {
            Action::If(_, then, otherwise) => {
                forget_source(then);
                otherwise.iter_mut().for_each(forget_source);
            }
            Action::Synchronized(_, body)
            | Action::Native(body)
            | Action::While(_, body)
            | Action::Repeat(_, body) => forget_source(body),
            _ => {}
        }
    }
}
