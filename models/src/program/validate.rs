//! The rules that make a program fit to run, whichever front end built it.

use std::collections::HashSet;
use std::fmt;
use std::ops::RangeInclusive;

use pinproof_core::{Edition, graph};

use super::{
    Action, Block, Body, Expr, Kind, Object, Program, Ref, Routine, Slot, Span, Statement, Takes,
    Variable, limits,
};

/// Words that name nothing, as in Java.
pub(crate) const RESERVED: [&str; 12] = [
    "assert",
    "break",
    "class",
    "const",
    "else",
    "false",
    "if",
    "native",
    "return",
    "synchronized",
    "true",
    "while",
];

/// Threads past this index meet a bad time as they would in Java: when they reach it.
const IDS_CHECKED: usize = 256;

/// Why a program is not fit to run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Invalid {
    /// The statement, or the default if it is about a declaration.
    pub span: Span,
    /// What is wrong.
    pub message: String,
    /// What to do about it, if that is known.
    pub help: Option<String>,
}

impl Invalid {
    fn new(span: Span, message: impl Into<String>) -> Self {
        Self {
            span,
            message: message.into(),
            help: None,
        }
    }

    fn help(self, help: impl Into<String>) -> Self {
        let help = Some(help.into());
        Self { help, ..self }
    }
}

impl fmt::Display for Invalid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Invalid {}

type Valid = Result<(), Invalid>;

fn require(holds: bool, span: Span, rule: impl fmt::Display) -> Valid {
    (holds.then_some(())).ok_or_else(|| Invalid::new(span, rule.to_string()))
}

/// What to say if `number`, which is `what`, does not lie in `range`.
pub(crate) fn out_of_range(number: i128, what: &str, range: RangeInclusive<i32>) -> Option<String> {
    let (least, most) = range.into_inner();
    let allowed = match most {
        i32::MAX => format!("at least {least}"),
        _ => format!("from {least} to {most}"),
    };
    let fits = (least.into()..=most.into()).contains(&number);
    (!fits).then(|| format!("{what} must be {allowed}, and this is {number}"))
}

impl Program {
    /// Checks every rule that the engines and the printer rely on.
    pub fn validate(&self) -> Valid {
        self.validate_declarations()?;
        let mut outlines = Vec::new();
        for (position, body) in self.bodies().enumerate() {
            let function = self.functions.get(position);
            let mut walk = Walk {
                program: self,
                body,
                has_result: function.is_some_and(Routine::has_result),
                visible: HashSet::from_iter(0..body.parameters),
                declared: HashSet::from_iter(0..body.parameters),
                outline: Outline::default(),
            };
            let (end, most) = (body.block.end, function.map_or(0, |_| body.locals.len()));
            require(
                body.parameters <= most,
                end,
                "only a method has parameters, each with a name",
            )?;
            validate_names(body.locals.iter())?;
            walk.block(&body.block, 1, false)?;
            let ends_well = !walk.has_result || !body.block.completes();
            require(
                ends_well,
                end,
                "this method can end without returning a value",
            )?;
            outlines.push(walk.outline);
        }
        self.validate_calls(outlines)?;
        self.validate_times()
    }

    fn validate_declarations(&self) -> Valid {
        let (objects, nowhere) = (self.objects.declarations(), Span::default());
        let threads = self.threads.declarations().iter().map(|it| &it.name);
        let constants = self.constants.iter().map(|(name, _)| name);
        let mut variables = (objects.iter().map(|it| &it.name).chain(threads)).chain(constants);
        validate_names(variables.clone())?;
        let hides = variables.any(|it| it == "id" || it == "carriers");
        require(!hides, nowhere, "`id` and `carriers` are built in")?;
        validate_names(self.functions.iter().map(|it| &it.name))?;
        validate_names(self.classes.iter().map(|it| &it.name))?;
        let sizes = [self.carriers, self.max_pool.unwrap_or(1)];
        let fits = sizes.iter().all(|it| (1..=limits::CARRIERS).contains(it));
        require(fits, nowhere, "`carriers` or `max_pool` is out of range")?;
        require(
            self.classes.len() <= limits::CLASSES,
            nowhere,
            "there are too many classes",
        )?;
        let threads = self.threads.declarations().iter();
        let sizes = (objects
            .iter()
            .filter(|it| it.is_many)
            .map(|it| it.numbers.len()))
        .chain(threads.filter(|it| it.is_many).map(|it| it.numbers.len()));
        require(
            { sizes }.all(|it| it > 0 && Some(it) == self.many()),
            nowhere,
            "the `[many]` arrays must have one size, from 1",
        )?;
        for declared in objects {
            let is_sound = match declared.spec {
                Object::Queue(room) => (1..=i32::MAX as u32).contains(&room),
                Object::Latch(count) => i32::try_from(count).is_ok(),
                Object::Condition { lock } if !declared.numbers.is_empty() => {
                    lock < declared.numbers.start && {
                        let (locks, index) = self.objects.locate(lock);
                        let are_paired =
                            index == 0 && locks.numbers.len() == declared.numbers.len();
                        locks.spec.kind() == Kind::Lock
                            && locks.is_many == declared.is_many
                            && (!declared.is_array || are_paired)
                    }
                }
                _ => true,
            };
            require(
                is_sound,
                nowhere,
                format_args!("`{}` cannot be made so", declared.name),
            )?;
        }
        Ok(())
    }

    /// Refuses recursion, and nesting that is too deep once calls are counted.
    fn validate_calls(&self, mut outlines: Vec<Outline>) -> Valid {
        let callees = |caller: usize| outlines[caller].calls.iter().map(|call| call.function);
        let order = graph::dependencies_first(outlines.len(), callees).map_err(|ring| {
            let mut calls = outlines[ring[ring.len() - 1]].calls.iter();
            let call = calls.find(|it| it.function == ring[0]);
            let message = format!(
                "this call of `{}` is recursive",
                self.functions[ring[0]].name
            );
            Invalid::new(call.map(|it| it.span).unwrap_or_default(), message)
                .help("a method cannot call itself: use `while` or `for`")
        })?;
        for caller in order {
            for call in std::mem::take(&mut outlines[caller].calls) {
                let depth = call.depth + outlines[call.function].depth;
                let most = limits::NESTING;
                let rule = format_args!("blocks and calls are nested more than {most} deep");
                require(depth <= most, call.span, rule)?;
                outlines[caller].depth = outlines[caller].depth.max(depth);
            }
        }
        Ok(())
    }

    /// Refuses a time that is too short for some `id`, in the blocks that such a thread can reach.
    fn validate_times(&self) -> Valid {
        let (threads, bodies) = (self.threads.declarations(), Vec::from_iter(self.bodies()));
        let most = threads.iter().map(|it| it.numbers.len()).max();
        for id in 0..most.unwrap_or(0).min(IDS_CHECKED) {
            let with_id = threads.iter().filter(|it| id < it.numbers.len());
            let mut pending = Vec::from_iter(with_id.map(|it| &it.spec.body.block));
            let mut seen = HashSet::new();
            while let Some(block) = pending.pop() {
                for Statement { span, action } in &block.statements {
                    if let Some((time, least)) = action.time()
                        && let Some(millis) = time.fixed(id)
                        && let Some(message) = out_of_range(
                            millis.into(),
                            "a time in milliseconds",
                            least as i32..=i32::MAX,
                        )
                    {
                        let help = format!("that is when `id` is {id}");
                        return Err(Invalid::new(*span, message).help(help));
                    }
                    let routine = match action {
                        &Action::Call { function, .. } => function,
                        &Action::Init(class) => self.functions.len() + class,
                        Action::If(test, then, otherwise) if let Some(value) = test.fixed(id) => {
                            pending.extend(if value != 0 {
                                Some(then)
                            } else {
                                otherwise.as_ref()
                            });
                            continue;
                        }
                        _ => {
                            pending.extend(action.blocks());
                            continue;
                        }
                    };
                    pending.extend(seen.insert(routine).then(|| &bodies[routine].block));
                }
            }
        }
        Ok(())
    }
}

/// Each must be a word that can stand in a scenario and in a Java string, or several with dots
/// between them. No two may be the same.
fn validate_names<'a>(names: impl Iterator<Item = &'a String>) -> Valid {
    let is_allowed = |it: char| match it.is_ascii() {
        true => it.is_ascii_alphanumeric() || matches!(it, '_' | '$' | '.'),
        false => !it.is_whitespace() && !it.is_control(),
    };
    let mut seen = HashSet::new();
    for name in names {
        let is_word = name.starts_with(|it: char| !it.is_ascii_digit())
            && name.chars().all(is_allowed)
            && !RESERVED.contains(&&**name);
        require(
            is_word,
            Span::default(),
            format_args!("{name:?} cannot be a name"),
        )?;
        require(
            seen.insert(name),
            Span::default(),
            format_args!("`{name}` is declared twice"),
        )?;
    }
    Ok(())
}

/// How deep one body goes, and whom it calls.
#[derive(Default)]
struct Outline {
    depth: usize,
    calls: Vec<CallSite>,
}

struct CallSite {
    function: usize,
    span: Span,
    depth: usize,
}

/// A visit to each statement of one body.
struct Walk<'a> {
    program: &'a Program,
    body: &'a Body,
    has_result: bool,
    visible: HashSet<Slot>,
    declared: HashSet<Slot>,
    outline: Outline,
}

impl Walk<'_> {
    fn block(&mut self, block: &Block, depth: usize, in_loop: bool) -> Valid {
        let most = limits::NESTING;
        require(
            depth <= most,
            block.end,
            format_args!("blocks are nested more than {most} deep"),
        )?;
        self.outline.depth = self.outline.depth.max(depth);
        let mut own = Vec::new();
        for &Statement { span, ref action } in &block.statements {
            self.values(span, action)?;
            self.action(span, action, in_loop)?;
            if let Action::Call { function, .. } = *action {
                self.outline.calls.push(CallSite {
                    function,
                    span,
                    depth,
                });
            }
            if let Some(slot) = action.sets().filter(|it| !self.visible.contains(it)) {
                let is_new = slot < self.body.locals.len() && self.declared.insert(slot);
                require(is_new, span, "this sets a local that is not in scope")?;
                self.visible.insert(slot);
                own.push(slot);
            }
            let in_loop = in_loop || matches!(action, Action::While(..) | Action::Repeat(..));
            (action.blocks()).try_for_each(|inner| self.block(inner, depth + 1, in_loop))?;
        }
        own.iter().for_each(|slot| _ = self.visible.remove(slot));
        Ok(())
    }

    fn values(&self, span: Span, action: &Action) -> Valid {
        let ints = Vec::from_iter(action.values().iter().flat_map(Expr::ints));
        (ints.iter()).try_for_each(|int| self.object(span, int, Kind::Int))?;
        let most = match action {
            _ if self.program.edition == Edition::First => usize::MAX,
            Action::Invoke { .. } | Action::Call { .. } | Action::Return(_) => 0,
            _ => 1,
        };
        let is_split = ints.len() <= most && !action.indices().any(Expr::reads_ints);
        require(
            is_split,
            span,
            "each shared int here must first be read into a local",
        )?;
        let is_known =
            |it: &Variable| !matches!(it, Variable::Local(it) if !self.visible.contains(it));
        require(
            action.variables().all(is_known),
            span,
            "this reads a local that is not in scope",
        )
    }

    fn action(&self, span: Span, action: &Action, in_loop: bool) -> Valid {
        let program = self.program;
        let (holds, rule) = match action {
            Action::Invoke {
                method,
                receiver,
                arguments,
                result,
            } => {
                let signature = method.signature();
                if let (Some(receiver), Some(kind)) = (receiver, signature.receiver) {
                    self.object(span, receiver, kind)?;
                }
                let takes = match signature.takes {
                    Takes::Values(count) => arguments.len() == count,
                    Takes::Time(_) => arguments.len() <= 1,
                };
                let gives = result.is_none() || method.has_result(arguments.len());
                let is_on = receiver.is_some() == signature.receiver.is_some();
                (takes && gives && is_on, "this call does not fit its method")
            }
            Action::Call {
                function,
                arguments,
                result,
            } => {
                let fits = |it: &Routine| {
                    it.body.parameters == arguments.len() && (result.is_none() || it.has_result())
                };
                let callee = program.functions.get(*function);
                (
                    callee.is_some_and(fits),
                    "this call does not fit its method",
                )
            }
            Action::Init(class) => (*class < program.classes.len(), "there is no such class"),
            Action::Assign { int, .. } => return self.object(span, int, Kind::Int),
            Action::Synchronized(monitor, _) => return self.object(span, monitor, Kind::Monitor),
            Action::Repeat(count, _) => (
                count.variables().all(|it| *it == Variable::Id),
                "the count of a `repeat` may look up only `id`",
            ),
            Action::Break | Action::Continue => (in_loop, "this is not inside a loop"),
            Action::Return(None) => (
                !self.has_result,
                "this `return` needs a value, as the others have",
            ),
            Action::Return(Some(_)) => (self.has_result, "only a method can return a value"),
            _ => return Ok(()),
        };
        require(holds, span, rule)
    }

    fn object(&self, span: Span, named: &Ref, kind: Kind) -> Valid {
        let (program, is_element) = (self.program, named.index.is_some());
        let fits = match kind {
            Kind::Thread => (program.threads.declarations().get(named.declaration))
                .is_some_and(|it| it.is_array || !is_element),
            _ => (program.objects.declarations().get(named.declaration))
                .is_some_and(|it| it.spec.kind() == kind && it.is_array == is_element),
        };
        require(fits, span, format_args!("this does not name {kind}"))
    }
}
