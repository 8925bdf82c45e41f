//! The Java of each statement.
//!
//! `at(LINE)` stands wherever the model begins a step, so that a trace can be followed gate by gate.

use std::mem;

use itertools::Itertools;
use pinproof_models::program::{
    Action, Block, Body, Expr, Frame, Gives, Kind, Method, Program, Ref, Statement,
};

use super::symbols::{Scope, Symbols};

/// Writes indented lines of Java.
pub(super) struct Writer<'a> {
    program: &'a Program,
    pub scope: Scope<'a>,
    pub text: String,
    depth: usize,
    /// Whether a lambda stands between here and the loop, or the method, that a jump would leave.
    lambda_in_loop: bool,
    lambda_in_method: bool,
    /// Whether the method returns a value, which a lambda leaves in `result$`.
    has_result: bool,
}

impl<'a> Writer<'a> {
    pub fn new(program: &'a Program, symbols: &'a Symbols) -> Self {
        Self {
            program,
            scope: Scope {
                symbols,
                locals: &[],
                is_boxed: false,
            },
            text: String::new(),
            depth: 0,
            lambda_in_loop: false,
            lambda_in_method: false,
            has_result: false,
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

    /// The body at this `position` of the program's, after a head that ends with the parameters
    /// that `open` is given. It says whether Java thinks that the end can be reached.
    pub fn body(
        &mut self,
        position: usize,
        body: &Body,
        open: impl FnOnce(&str) -> String,
        close: &str,
        has_result: bool,
    ) {
        let locals = &self.scope.symbols.locals[position];
        let is_boxed = body
            .block
            .walk()
            .any(|it| matches!(it.action, Action::Native(..)));
        (self.scope.locals, self.scope.is_boxed, self.has_result) = (locals, is_boxed, has_result);
        let given = |name: &String| {
            if is_boxed {
                format!("{name}$")
            } else {
                name.clone()
            }
        };
        let parameters = locals[..body.parameters]
            .iter()
            .map(|it| format!(", int {}", given(it)));
        let is_initialiser = (self.program.functions.len()..)
            .take(self.program.classes.len())
            .contains(&position);
        self.nested(&open(&parameters.format("").to_string()), close, |this| {
            for (slot, name) in locals.iter().enumerate() {
                match (slot < body.parameters, is_boxed) {
                    (true, true) => this.line(&format!("int[] {name} = {{{name}$}};")),
                    (true, false) => {}
                    (false, true) => this.line(&format!("int[] {name} = {{0}};")),
                    (false, false) => this.line(&format!("int {name} = 0;")),
                }
            }
            if has_result && is_boxed {
                this.line("int[] result$ = {0};");
            }
            match this.block(&body.block) {
                true if has_result => this.line("throw new IllegalStateException();"),
                true if is_initialiser => this.line(&format!("at({});", body.block.end.line)),
                _ => {}
            }
        });
    }

    /// Says whether Java thinks that the end can be reached: it refuses code that cannot.
    fn block(&mut self, block: &Block) -> bool {
        block.statements.iter().all(|it| self.statement(it))
    }

    fn statement(&mut self, statement: &Statement) -> bool {
        let (line, scope, depth) = (statement.span.line, self.scope, self.depth);
        let action = &statement.action;
        let target = action
            .sets()
            .map(|it| scope.local(it) + " = ")
            .unwrap_or_default();
        match action {
            Action::Synchronized(monitor, body) => {
                let open = format!("at({line}); synchronized ({}) {{", scope.object(monitor));
                return self.nested(&open, "}", |this| {
                    let completes = this.block(body);
                    if completes {
                        this.line(&format!("at({});", body.end.line));
                    }
                    completes
                });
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
                let locals = (0..scope.locals.len())
                    .map(|it| format!(", {}", scope.local(it)))
                    .join("");
                let open = format!(
                    "while (loop${depth}.lap({line}{locals}) && {}) {{",
                    self.condition(line, test)
                );
                let watch = format!(
                    "try (Loop loop${depth} = new Loop({})) {{",
                    self.serves(action)
                );
                self.nested(&watch, "}", |this| this.repetition(&open, body));
            }
            Action::Repeat(count, body) => {
                let (left, count) = (format!("left${depth}"), scope.int(count));
                self.repetition(
                    &format!("for (int {left} = {count}; {left} > 0; {left}--) {{"),
                    body,
                );
            }
            Action::Try(body, finally) => {
                self.line("try {");
                let body = self.indented(|this| this.block(body));
                return self.nested("} finally {", "}", |this| this.block(finally)) && body;
            }
            Action::Native(frame, body) => self.native(*frame, body),
            Action::Break | Action::Continue | Action::Return(_) => {
                let value = action.values().first().map(|it| scope.int(it));
                self.line(&self.jump(Jump::of(action).expect("it is a jump"), value));
                return false;
            }
            Action::Call {
                function,
                arguments,
                ..
            } => {
                let arguments = arguments
                    .iter()
                    .map(|it| format!(", {}", scope.int(it)))
                    .join("");
                self.line(&format!(
                    "{target}{}(id{arguments});",
                    scope.symbols.functions[*function]
                ));
            }
            Action::Let(_, value) if !value.reads_ints() => {
                self.line(&format!("{target}{};", scope.int(value)))
            }
            _ => self.line(&format!(
                "at({line}); {target}{};",
                self.operation(line, action)
            )),
        }
        true
    }

    /// Whether `action` is a service loop, as Java that may depend on `id`.
    fn serves(&self, action: &Action) -> String {
        let ids = self
            .program
            .threads
            .declarations()
            .iter()
            .map(|it| it.numbers.len())
            .max();
        let answers = (0..ids.unwrap_or(0)).map(|id| (id, self.program.serves(action, id)));
        let changes = answers.dedup_by(|a, b| a.1 == b.1).collect_vec();
        let later = changes
            .windows(2)
            .map(|it| format!("id < {} ? {} : ", it[1].0, it[0].1));
        later
            .chain([changes.last().is_some_and(|it| it.1).to_string()])
            .collect()
    }

    fn repetition(&mut self, open: &str, body: &Block) {
        let outer = mem::replace(&mut self.lambda_in_loop, false);
        self.nested(open, "}", |this| this.block(body));
        self.lambda_in_loop = outer;
    }

    fn jump(&self, jump: Jump, value: Option<String>) -> String {
        let is_in_lambda = if jump == Jump::Return {
            self.lambda_in_method
        } else {
            self.lambda_in_loop
        };
        let by_lambda = format!("return Left.{};", jump.name().to_uppercase());
        match (is_in_lambda, value) {
            (true, Some(value)) => format!("{{ result$[0] = {value}; {by_lambda} }}"),
            (true, None) => by_lambda,
            (false, Some(value)) => format!("return {value};"),
            (false, None) => format!("{};", jump.name()),
        }
    }

    /// No jump can leave a lambda, so it says how it was left, and the jump is made again outside.
    fn native(&mut self, frame: Frame, body: &Block) {
        let class = match frame {
            Frame::Upcall => "NativeFrame",
            Frame::ClassLoader => "Loader",
        };
        let jumps = [Jump::Break, Jump::Continue, Jump::Return];
        let jumps = jumps.into_iter().filter(|it| it.leaves(body)).collect_vec();
        if jumps.is_empty() {
            self.nested(&format!("{class}.run(() -> {{"), "});", |this| {
                this.block(body)
            });
            return;
        }
        // The length of the text so far tells it from others in the same block.
        let how = format!("how${}", self.text.len());
        let outer = (self.lambda_in_loop, self.lambda_in_method);
        (self.lambda_in_loop, self.lambda_in_method) = (true, true);
        self.nested(
            &format!("var {how} = Left.of({class}::run, () -> {{"),
            "});",
            |this| {
                if this.block(body) {
                    this.line("return Left.END;");
                }
            },
        );
        (self.lambda_in_loop, self.lambda_in_method) = outer;
        for jump in jumps {
            let value = (jump == Jump::Return && self.has_result).then(|| "result$[0]".to_owned());
            let (name, again) = (jump.name().to_uppercase(), self.jump(jump, value));
            self.line(&format!("if ({how} == Left.{name}) {again}"));
        }
    }

    fn operation(&self, line: u32, action: &Action) -> String {
        let scope = self.scope;
        match action {
            Action::Invoke {
                method,
                receiver,
                arguments,
                result,
            } => {
                let call = self.invocation(*method, receiver.as_ref(), arguments);
                let is_boolean = result.is_some() && method.signature().gives != Gives::Number;
                if is_boolean { call + " ? 1 : 0" } else { call }
            }
            Action::Init(class) => format!("{}.use()", scope.symbols.classes[*class]),
            Action::Let(_, value) => scope.int(value),
            Action::Assign { int, value, .. } if value.reads_ints() => {
                format!(
                    "{}.set(at({line}, {}))",
                    scope.object(int),
                    scope.int(value)
                )
            }
            Action::Assign { int, value, .. } => {
                format!("{}.set({})", scope.object(int), scope.int(value))
            }
            Action::Assert(value) => format!("check({})", scope.test(value)),
            _ => unreachable!("`statement` writes the others"),
        }
    }

    fn invocation(&self, method: Method, receiver: Option<&Ref>, arguments: &[Expr]) -> String {
        let (scope, signature) = (self.scope, method.signature());
        let values = arguments.iter().map(|it| scope.int(it)).join(", ");
        let name = match method {
            Method::ReadLock => "readLock().lock",
            Method::ReadUnlock => "readLock().unlock",
            Method::WriteLock => "writeLock().lock",
            Method::WriteUnlock => "writeLock().unlock",
            Method::Yield => "threadYield",
            _ => signature.name,
        };
        let Some(receiver) = receiver else {
            return format!("{name}({values})");
        };
        if signature.receiver == Some(Kind::Thread) {
            return format!(
                "{name}({})",
                scope.element(&scope.symbols.threads, receiver)
            );
        }
        let object = scope.object(receiver);
        match method {
            Method::Wait | Method::Await | Method::Acquire | Method::AwaitLatch | Method::Get
                if values.is_empty() =>
            {
                format!("forWork({object}).{name}()")
            }
            Method::Wait => format!("{object}.wait(waitTimeout({values}))"),
            _ if values.is_empty() || signature.receiver == Some(Kind::Int) => {
                format!("{object}.{name}({values})")
            }
            _ => format!("{object}.{name}(timeout({values}), MILLISECONDS)"),
        }
    }

    fn condition(&self, line: u32, test: &Expr) -> String {
        match test.reads_ints() {
            true => format!("at({line}) && {}", self.scope.test(test)),
            false => self.scope.test(test),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Jump {
    Break,
    Continue,
    Return,
}

impl Jump {
    const fn of(action: &Action) -> Option<Self> {
        match action {
            Action::Break => Some(Self::Break),
            Action::Continue => Some(Self::Continue),
            Action::Return(_) => Some(Self::Return),
            _ => None,
        }
    }

    const fn name(self) -> &'static str {
        match self {
            Self::Break => "break",
            Self::Continue => "continue",
            Self::Return => "return",
        }
    }

    /// Whether such a jump leads out of `block`.
    fn leaves(self, block: &Block) -> bool {
        block.statements.iter().any(|it| match &it.action {
            Action::While(..) | Action::Repeat(..) if self != Self::Return => false,
            action => Self::of(action) == Some(self) || action.blocks().any(|it| self.leaves(it)),
        })
    }
}
