//! The Java of each statement.
//!
//! `at(LINE)` stands wherever the model begins a step, so that a trace can be followed gate by gate.

use super::symbols::{Fields, Symbols};
use pinproof_models::program::{Action, Attempt, Block, Condition, Expr, Millis, Ref, Statement};

/// Writes indented lines of Java.
pub(super) struct Writer<'a> {
    pub symbols: &'a Symbols,
    pub text: String,
    depth: usize,
    /// Whether a lambda stands between here and the loop, or the method, that a jump would leave.
    native_in_loop: bool,
    native_in_method: bool,
}

impl<'a> Writer<'a> {
    pub fn new(symbols: &'a Symbols) -> Self {
        Self {
            symbols,
            text: String::new(),
            depth: 0,
            native_in_loop: false,
            native_in_method: false,
        }
    }

    pub fn line(&mut self, line: &str) {
        if !line.is_empty() {
            self.text += &"    ".repeat(self.depth);
        }
        self.text += line;
        self.text.push('\n');
    }

    pub fn nested<T>(&mut self, open: &str, close: &str, inside: impl FnOnce(&mut Self) -> T) -> T {
        self.line(open);
        let result = self.indented(inside);
        self.line(close);
        result
    }

    fn indented<T>(&mut self, inside: impl FnOnce(&mut Self) -> T) -> T {
        self.depth += 1;
        let result = inside(self);
        self.depth -= 1;
        result
    }

    /// Says whether Java thinks that the end can be reached: it refuses code that cannot.
    pub fn block(&mut self, block: &Block) -> bool {
        block.statements.iter().all(|it| self.statement(it))
    }

    /// A block whose end is a step: that of a monitor or an initialiser.
    pub fn gated_block(&mut self, block: &Block) -> bool {
        let completes = self.block(block);
        if completes {
            self.line(&format!("at({});", block.end_line));
        }
        completes
    }

    fn statement(&mut self, statement: &Statement) -> bool {
        let (line, symbols, depth) = (statement.line, self.symbols, self.depth);
        match &statement.action {
            Action::Synchronized(monitor, body) => {
                let monitor = symbols.object(&symbols.monitors, monitor);
                let open = format!("at({line}); synchronized ({monitor}) {{");
                return self.nested(&open, "}", |this| this.gated_block(body));
            }
            Action::If(test, then, otherwise) => {
                self.line(&format!("if ({}) {{", self.condition(line, test)));
                let then = self.indented(|this| this.block(then));
                let Some(otherwise) = otherwise else {
                    self.line("}");
                    return true;
                };
                return self.nested("} else {", "}", |this| this.block(otherwise)) || then;
            }
            Action::While(test, body) => {
                let test = self.condition(line, test);
                let open = format!("while (loop${depth}.lap({line}) && {test}) {{");
                let watch = format!("try (Loop loop${depth} = new Loop()) {{");
                self.nested(&watch, "}", |this| this.repetition(&open, body));
            }
            Action::Repeat(count, body) => {
                let (left, count) = (format!("left${depth}"), symbols.int(count));
                let open = format!("for (int {left} = {count}; {left} > 0; {left}--) {{");
                self.repetition(&open, body);
            }
            Action::Native(body) => self.native(body),
            Action::Break | Action::Return => {
                self.line(self.jump(&statement.action));
                return false;
            }
            Action::Call(function) => self.line(&format!("{}(id);", symbols.functions[*function])),
            action => self.line(&format!("at({line}); {};", self.operation(line, action))),
        }
        true
    }

    fn repetition(&mut self, open: &str, body: &Block) {
        let outer = std::mem::replace(&mut self.native_in_loop, false);
        self.nested(open, "}", |this| this.block(body));
        self.native_in_loop = outer;
    }

    fn jump(&self, action: &Action) -> &'static str {
        match action {
            Action::Break if self.native_in_loop => "return NativeFrame.Left.BY_BREAK;",
            Action::Break => "break;",
            _ if self.native_in_method => "return NativeFrame.Left.BY_RETURN;",
            _ => "return;",
        }
    }

    /// No jump can leave a lambda, so it says how it was left, and the jump is made again outside.
    fn native(&mut self, body: &Block) {
        let jumps = [(Action::Break, "BY_BREAK"), (Action::Return, "BY_RETURN")];
        let jumps: Vec<_> = jumps.iter().filter(|it| leaves(body, &it.0)).collect();
        if jumps.is_empty() {
            self.nested("NativeFrame.run(() -> {", "});", |this| this.block(body));
            return;
        }
        // The length of the text so far tells it from others in the same block.
        let how = format!("how${}", self.text.len());
        let outer = (self.native_in_loop, self.native_in_method);
        (self.native_in_loop, self.native_in_method) = (true, true);
        let open = format!("var {how} = NativeFrame.call(() -> {{");
        self.nested(&open, "});", |this| {
            if this.block(body) {
                this.line("return NativeFrame.Left.AT_END;");
            }
        });
        (self.native_in_loop, self.native_in_method) = outer;
        for (action, name) in jumps {
            let jump = self.jump(action);
            self.line(&format!("if ({how} == NativeFrame.Left.{name}) {jump}"));
        }
    }

    fn operation(&self, line: u32, action: &Action) -> String {
        let it = self.symbols;
        let call = |fields, object, method| self.call(fields, object, method, &None);
        match action {
            Action::Wait(monitor, Some(millis)) => {
                let monitor = it.object(&it.monitors, monitor);
                format!("{monitor}.wait(waitTimeout({}))", it.int(&millis.value))
            }
            Action::Wait(monitor, None) => call(&it.monitors, monitor, "wait"),
            Action::Notify(monitor) => call(&it.monitors, monitor, "notify"),
            Action::NotifyAll(monitor) => call(&it.monitors, monitor, "notifyAll"),
            Action::Lock(lock) => call(&it.locks, lock, "lock"),
            Action::Unlock(lock) => call(&it.locks, lock, "unlock"),
            Action::Await(condition, millis) => {
                self.call(&it.conditions, condition, "await", millis)
            }
            Action::Signal(condition) => call(&it.conditions, condition, "signal"),
            Action::SignalAll(condition) => call(&it.conditions, condition, "signalAll"),
            Action::ReadLock(lock) => call(&it.rwlocks, lock, "readLock().lock"),
            Action::ReadUnlock(lock) => call(&it.rwlocks, lock, "readLock().unlock"),
            Action::WriteLock(lock) => call(&it.rwlocks, lock, "writeLock().lock"),
            Action::WriteUnlock(lock) => call(&it.rwlocks, lock, "writeLock().unlock"),
            Action::Acquire(semaphore) => call(&it.semaphores, semaphore, "acquire"),
            Action::Release(semaphore) => call(&it.semaphores, semaphore, "release"),
            Action::AwaitLatch(latch) => call(&it.latches, latch, "await"),
            Action::CountDown(latch) => call(&it.latches, latch, "countDown"),
            Action::Put(queue) => call(&it.queues, queue, "put"),
            Action::Take(queue) => call(&it.queues, queue, "take"),
            Action::Start(threads) => format!("start({})", it.object(&it.threads, threads)),
            Action::Join(threads) => format!("join({})", it.object(&it.threads, threads)),
            Action::Sleep(None) => "sleep()".to_owned(),
            Action::Sleep(Some(millis)) => format!("sleep({})", it.int(&millis.value)),
            Action::SocketIo => "socketIo()".to_owned(),
            Action::FileIo => "fileIo()".to_owned(),
            Action::Yield => "threadYield()".to_owned(),
            Action::Init(class) => format!("{}.use()", it.classes[*class]),
            Action::Assign(int, value) => {
                let (int, computed) = (it.object(&it.ints, int), it.snapshot(value));
                match value.reads_ints() {
                    true => format!("{int}.set(at({line}, {computed}))"),
                    false => format!("{int}.set({computed})"),
                }
            }
            Action::Add(int, amount) => {
                let add = format!("{}.add({})", it.object(&it.ints, int), it.int(amount));
                in_one_step("inOneStep", add, &[amount])
            }
            Action::Assert(value) => format!("check({})", it.test(value)),
            Action::Synchronized(..)
            | Action::Native(_)
            | Action::Call(_)
            | Action::If(..)
            | Action::While(..)
            | Action::Repeat(..)
            | Action::Break
            | Action::Return => unreachable!("`statement` writes these"),
        }
    }

    fn condition(&self, line: u32, condition: &Condition) -> String {
        match condition {
            Condition::Value(value) if !value.reads_ints() => self.symbols.test(value),
            Condition::Value(value) => format!("at({line}) && {}", self.symbols.test(value)),
            Condition::Attempt { attempt, negated } => {
                let not = if *negated { "!" } else { "" };
                format!("at({line}) && {not}{}", self.attempt(attempt))
            }
        }
    }

    fn attempt(&self, attempt: &Attempt) -> String {
        let it = self.symbols;
        match attempt {
            Attempt::TryLock(lock, millis) => self.call(&it.locks, lock, "tryLock", millis),
            Attempt::TryAcquire(semaphore, millis) => {
                self.call(&it.semaphores, semaphore, "tryAcquire", millis)
            }
            Attempt::Offer(queue, millis) => self.call(&it.queues, queue, "offer", millis),
            Attempt::Poll(queue, millis) => self.call(&it.queues, queue, "poll", millis),
            Attempt::AwaitLatch(latch, millis) => {
                self.call(&it.latches, latch, "await", &Some(millis.clone()))
            }
            Attempt::CompareAndSet(int, expected, new) => {
                let int = it.object(&it.ints, int);
                let swap = format!("{int}.compareAndSet({}, {})", it.int(expected), it.int(new));
                in_one_step("testInOneStep", swap, &[expected, new])
            }
            Attempt::Maybe => "maybe()".to_owned(),
        }
    }

    fn call(&self, fields: &Fields, object: &Ref, method: &str, millis: &Option<Millis>) -> String {
        let timeout =
            |it: &Millis| format!("timeout({}), MILLISECONDS", self.symbols.int(&it.value));
        let arguments = millis.as_ref().map(timeout).unwrap_or_default();
        let object = self.symbols.object(fields, object);
        format!("{object}.{method}({arguments})")
    }
}

/// An update of an int is one step with whatever its `arguments` read.
fn in_one_step(wrapper: &str, update: String, arguments: &[&Expr]) -> String {
    match arguments.iter().any(|it| it.reads_ints()) {
        true => format!("{wrapper}(() -> {update})"),
        false => update,
    }
}

/// Whether a `jump`, which is `break` or `return`, leads out of `block`.
fn leaves(block: &Block, jump: &Action) -> bool {
    block.statements.iter().any(|it| match &it.action {
        Action::While(..) | Action::Repeat(..) if *jump == Action::Break => false,
        action => action == jump || action.blocks().any(|inner| leaves(inner, jump)),
    })
}
