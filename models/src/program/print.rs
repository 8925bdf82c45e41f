//! A program as a scenario again.

use std::collections::{HashMap, HashSet};
use std::fmt::{self, Display, Formatter};

use itertools::Itertools;

use super::{
    Action, Block, Body, Declared, Expr, Frame, Kind, MANY, Object, Program, Ref, Slot, Span,
    UnaryOp, Variable,
};

/// What a front end adds to the text of a program, for people who will edit it.
#[derive(Clone, Debug, Default)]
pub struct Notes {
    /// One line each.
    pub comments: HashMap<Part, String>,
    /// The parts whose size is written in terms of `carriers`, so that it grows with them.
    pub scaled: HashSet<Part>,
}

/// A part of a program that can have [`Notes`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Part {
    /// The `carriers` line.
    Carriers,
    /// The `max_pool` line.
    MaxPool,
    /// The declaration of objects at this position.
    Object(usize),
    /// The method at this position.
    Function(usize),
    /// The class at this position.
    Class(usize),
    /// The declaration of threads at this position.
    Thread(usize),
    /// The statements at this place.
    Statement(Span),
}

impl Notes {
    /// What ends the line of `part`.
    fn after(&self, part: Part) -> String {
        (self.comments.get(&part)).map_or_else(String::new, |it| format!(" // {it}"))
    }

    fn size(&self, part: Part, size: usize, carriers: usize) -> String {
        match carriers
            .checked_sub(size)
            .filter(|_| self.scaled.contains(&part))
        {
            None => size.to_string(),
            Some(0) => "carriers".into(),
            Some(fewer) => format!("carriers - {fewer}"),
        }
    }

    fn sized<T>(&self, part: Part, declared: &Declared<T>, carriers: usize) -> String {
        match declared.is_array {
            true if declared.is_many => format!("{}[{MANY}]", declared.name),
            true => format!(
                "{}[{}]",
                declared.name,
                self.size(part, declared.numbers.len(), carriers)
            ),
            false => declared.name.clone(),
        }
    }
}

/// A scenario that gives the same program, with the value of each constant in its place.
impl Display for Program {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        self.with_notes(&Notes::default()).fmt(out)
    }
}

impl Program {
    /// Its text, with `notes`.
    pub fn with_notes(&self, notes: &Notes) -> impl Display {
        fmt::from_fn(|out| self.with_plain_names().print(out, notes))
    }

    /// The names of the parts of an object have dots, which those in a scenario cannot.
    fn with_plain_names(&self) -> Self {
        let mut plain = self.clone();
        let functions = plain.functions.iter_mut().map(|it| &mut it.name);
        (plain.objects.names_mut().chain(plain.threads.names_mut()))
            .chain(functions)
            .for_each(|name| *name = name.replace('.', "$"));
        plain
    }

    fn print(&self, out: &mut Formatter<'_>, notes: &Notes) -> fmt::Result {
        writeln!(
            out,
            "carriers {}{}",
            self.carriers,
            notes.after(Part::Carriers)
        )?;
        if let Some(limit) = self.max_pool {
            let limit = notes.size(Part::MaxPool, limit, self.carriers);
            writeln!(out, "max_pool {limit}{}", notes.after(Part::MaxPool))?;
        }
        out.write_str(word("poller_mode 1\n", self.platform_pollers))?;
        for (profile, verdict) in &self.expectations {
            writeln!(out, "expect {profile} {verdict}")?;
        }
        for (name, value) in &self.constants {
            writeln!(out, "const {name} = {value}")?;
        }
        for (part, declared) in (0..).map(Part::Object).zip(self.objects.declarations()) {
            let name = notes.sized(part, declared, self.carriers);
            writeln!(
                out,
                "{}{}",
                self.declaration(&name, declared),
                notes.after(part)
            )?;
        }
        let functions = self.functions.iter().map(|it| {
            let parameters = it.body.locals[..it.body.parameters].join(", ");
            format!("fn {}({parameters})", it.name)
        });
        let classes = self.classes.iter().map(|it| format!("class {}", it.name));
        let threads = self
            .threads
            .declarations()
            .iter()
            .enumerate()
            .map(|(position, it)| {
                let daemon = word("daemon ", it.spec.daemon);
                let unstarted = word("unstarted ", it.spec.unstarted);
                let kind = if it.spec.is_virtual {
                    "virtual"
                } else {
                    "platform"
                };
                format!(
                    "{daemon}{unstarted}{kind} {}",
                    notes.sized(Part::Thread(position), it, self.carriers)
                )
            });
        let heads = (functions.zip((0..).map(Part::Function)))
            .chain(classes.zip((0..).map(Part::Class)))
            .chain(threads.zip((0..).map(Part::Thread)));
        heads
            .zip(self.bodies())
            .try_for_each(|((head, part), body)| {
                (notes.comments.get(&part).iter()).try_for_each(|it| writeln!(out, "\n// {it}"))?;
                write!(out, "{head} ")?;
                Printer::new(self, body, notes).block(out, &body.block, 0, "")?;
                writeln!(out)
            })
    }

    fn declaration(&self, name: &str, declared: &Declared<Object>) -> String {
        match declared.spec {
            Object::Int(value) => format!("int {name} = {value}"),
            Object::Monitor => format!("monitor {name}"),
            Object::Lock { fair } => format!("{}lock {name}", word("fair ", fair)),
            Object::Condition { lock } if declared.is_array => {
                let is_paired = |it: &&Declared<Object>| {
                    it.spec.kind() == Kind::Lock
                        && it.numbers == (lock..lock + declared.numbers.len())
                };
                let locks = self.objects.declarations().iter().find(is_paired);
                format!("condition {name} on {}", locks.map_or("", |it| &it.name))
            }
            Object::Condition { lock } => {
                format!("condition {name} on {}", self.objects.name(lock))
            }
            Object::RwLock { fair } => format!("{}rwlock {name}", word("fair ", fair)),
            Object::Future => format!("future {name}"),
            Object::Semaphore { fair, permits } => {
                format!("{}semaphore {name} = {permits}", word("fair ", fair))
            }
            Object::Latch(count) => format!("latch {name} = {count}"),
            Object::Queue(room) => format!("queue {name} = {room}"),
        }
    }
}

struct Printer<'a> {
    program: &'a Program,
    body: &'a Body,
    notes: &'a Notes,
    declared: HashSet<Slot>,
    /// For each local, how often it is set or read.
    uses: Vec<usize>,
}

impl<'a> Printer<'a> {
    fn new(program: &'a Program, body: &'a Body, notes: &'a Notes) -> Self {
        let mut uses = vec![0; body.locals.len()];
        (body.block.walk().flat_map(|it| it.action.locals())).for_each(|slot| uses[slot] += 1);
        Self {
            program,
            body,
            notes,
            declared: HashSet::from_iter(0..body.parameters),
            uses,
        }
    }

    /// `comment` ends the line of its opening brace.
    fn block(
        &mut self,
        out: &mut Formatter<'_>,
        block: &Block,
        depth: usize,
        comment: &str,
    ) -> fmt::Result {
        let indent = "    ".repeat(depth);
        writeln!(out, "{{{comment}")?;
        let mut statements = block.statements.iter().peekable();
        while let Some(statement) = statements.next() {
            let mut action = &statement.action;
            let mut comment = self.notes.after(Part::Statement(statement.span));
            let head = match statements
                .peek()
                .and_then(|next| self.tested_call(action, &next.action))
            {
                Some(head) => {
                    action = &statements.next().expect("it was there to peek at").action;
                    head
                }
                None => self.target(action.sets()) + &self.head(action),
            };
            write!(out, "{indent}    {head}")?;
            let second = if matches!(action, Action::Try(..)) {
                " finally "
            } else {
                " else "
            };
            for (gap, inner) in [" ", second].into_iter().zip(action.blocks()) {
                out.write_str(gap)?;
                self.block(out, inner, depth + 1, &std::mem::take(&mut comment))?;
            }
            writeln!(out, "{comment}")?;
        }
        write!(out, "{indent}}}")
    }

    /// `if (call)`, where the result of `call` is used only by the `if` that comes `next`.
    fn tested_call(&self, call: &Action, next: &Action) -> Option<String> {
        let is_its_own = |slot: &Slot| self.uses[*slot] == 2 && !self.declared.contains(slot);
        let result = Expr::local(call.sets().filter(is_its_own)?);
        match (call, next) {
            (Action::Invoke { .. } | Action::Call { .. }, Action::If(test, ..)) => {
                let is_negated = *test == result.clone().negated();
                (is_negated || *test == result)
                    .then(|| format!("if ({}{})", word("!", is_negated), self.head(call)))
            }
            _ => None,
        }
    }

    /// What stands before the value of a statement that sets a local.
    fn target(&mut self, slot: Option<Slot>) -> String {
        slot.map_or_else(String::new, |slot| {
            let keyword = word("int ", self.declared.insert(slot));
            format!("{keyword}{} = ", self.body.locals[slot])
        })
    }

    /// A statement without its blocks, or the local that it sets.
    fn head(&self, action: &Action) -> String {
        let values = action.values().iter().map(|it| self.value(it)).join(", ");
        let program = self.program;
        match action {
            Action::Invoke {
                method, receiver, ..
            } => {
                let signature = method.signature();
                let receiver = receiver.as_ref().map(|it| match signature.receiver {
                    Some(Kind::Thread) => self.element(&program.threads[it].name, it) + ".",
                    _ => self.object(it) + ".",
                });
                format!(
                    "{}{}({values})",
                    receiver.unwrap_or_default(),
                    signature.name
                )
            }
            Action::Call { function, .. } => {
                format!("{}({values})", program.functions[*function].name)
            }
            Action::Init(class) => format!("init({})", program.classes[*class].name),
            Action::Let(..) => values,
            Action::Assign { int, .. } => format!("{} = {values}", self.object(int)),
            Action::Assert(_) => format!("assert ({values})"),
            Action::Synchronized(monitor, _) => format!("synchronized ({})", self.object(monitor)),
            Action::Native(Frame::Upcall, _) => "native".into(),
            Action::Native(Frame::ClassLoader, _) => "loadClass".into(),
            Action::If(..) => format!("if ({values})"),
            Action::While(..) => format!("while ({values})"),
            Action::Repeat(..) => format!("repeat ({values})"),
            Action::Try(..) => "try".into(),
            Action::Break => "break".into(),
            Action::Continue => "continue".into(),
            Action::Return(None) => "return".into(),
            Action::Return(Some(_)) => format!("return {values}"),
        }
    }

    fn object(&self, named: &Ref) -> String {
        self.element(&self.program.objects[named].name, named)
    }

    fn element(&self, name: &str, named: &Ref) -> String {
        match &named.index {
            Some(index) => format!("{name}[{}]", self.value(index)),
            None => name.to_owned(),
        }
    }

    fn value(&self, value: &Expr) -> String {
        let operand = |it: &Expr, least| match it {
            Expr::Binary(op, ..) if op.precedence() < least => format!("({})", self.value(it)),
            _ => self.value(it),
        };
        match value {
            Expr::Number(number) => number.to_string(),
            Expr::Variable(Variable::Id) => "id".into(),
            Expr::Variable(Variable::Local(slot)) => self.body.locals[*slot].clone(),
            Expr::Variable(Variable::Int(int)) => self.object(int),
            // `-1` is a number, and `--` is another token.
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

fn word(word: &str, applies: bool) -> &str {
    if applies { word } else { "" }
}
