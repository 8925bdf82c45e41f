//! A sketch as a program, and as a scenario in which each line names its place in Java.

use std::collections::HashSet;

use itertools::Itertools;
use pinproof_core::{Site, ThreadKind};
use pinproof_models::{
    Scenario,
    program::{
        Action, BinaryOp, Block, Body, Expr, Frame, LONG_TIMEOUT, Method, Object, Program, Ref,
        Routine, Span, Statement, Thread,
    },
};
use pinproof_report::text::printable;

use super::{Access, Crowd, ObjectId, ObjectKind, Op, Sketch, Step, Timeout};

const CARRIERS: usize = 2;
/// Stands for the JDK's 256, in a scenario whose waits get spare carriers.
const SMALL_POOL: usize = 3;

/// The program of a sketch, with the same names for all sketches of the same structure.
pub(super) fn structure(sketch: &Sketch) -> Program {
    let mut names = (0..).map(|number| format!("n{number}"));
    Builder::build(sketch, |_| names.next().expect("numbers do not run out")).program
}

/// The scenario of a sketch with names from the Java program, and what each line stands for.
pub(super) fn annotated(sketch: &Sketch) -> (String, Vec<Option<Site>>) {
    let mut taken = HashSet::new();
    let built = Builder::build(sketch, |wish| {
        let wish = identifier(wish);
        let numbered = (2..).map(|number| format!("{wish}{number}"));
        let mut names = [wish.clone()].into_iter().chain(numbered);
        (names.find(|it| taken.insert(it.clone()))).expect("numbers do not run out")
    });
    let text = built.program.to_string();
    let mut sites = vec![None; text.lines().count()];
    for (ours, printed) in built.program.statements().zip(parse(&text).1.statements()) {
        let ends = printed.action.blocks().map(|it| it.end);
        for span in ends.chain([printed.span]) {
            sites[span.line as usize - 1] = built.sites[ours.span.line as usize].cloned();
        }
    }
    let line = |(code, site): (&str, &Option<Site>)| match site {
        Some(site) if !code.ends_with('}') => {
            format!("{code:43} // {}\n", printable(&site.to_string()))
        }
        None if code.starts_with("max_pool") => format!("{code:43} // Stands for the JDK's 256.\n"),
        _ => format!("{code}\n"),
    };
    (text.lines().zip(&sites).map(line).join(""), sites)
}

pub(super) fn parse(text: &str) -> (Scenario, Program) {
    try_parse(text).unwrap_or_else(|error| panic!("a sketch is always a scenario: {error}\n{text}"))
}

fn try_parse(text: &str) -> Result<(Scenario, Program), pinproof_models::Error> {
    let scenario = Scenario::parse("sketch", text)?;
    let program = scenario.program(&Default::default())?;
    Ok((scenario, program))
}

/// What an object of the sketch has become.
#[derive(Clone)]
enum Made {
    /// With the int that says that it has been notified, if any thread waits on it.
    Object(Ref, Option<Ref>),
    Class(usize),
}

struct Builder<'a> {
    sketch: &'a Sketch,
    program: Program,
    made: Vec<Made>,
    /// The site of each statement, whose span has its index here for a line.
    sites: Vec<Option<&'a Site>>,
    /// Those of the body that is being built.
    locals: Vec<String>,
}

impl<'a> Builder<'a> {
    fn build(sketch: &'a Sketch, mut name: impl FnMut(&str) -> String) -> Self {
        let mut builder = Self {
            sketch,
            program: Program::new(CARRIERS),
            made: Vec::new(),
            sites: Vec::new(),
            locals: Vec::new(),
        };
        let waits = |it: &Step| matches!(it.op, Op::Wait(_, Timeout::None));
        builder.program.max_pool = sketch.steps().any(waits).then_some(SMALL_POOL);
        // The one place that says what `Crowd::Many` is: enough to take every carrier.
        let many = builder.program.max_pool.unwrap_or(CARRIERS);
        for (index, (wish, _)) in sketch.objects.iter().enumerate() {
            let made = builder.declare(ObjectId(index), name(wish), many);
            builder.made.push(made);
        }
        for (index, made) in builder.made.clone().into_iter().enumerate() {
            let initialiser = sketch.steps().find_map(|step| match &step.op {
                Op::Hold { object, inside, .. } if object.0 == index && !inside.is_empty() => {
                    Some(inside)
                }
                _ => None,
            });
            if let (Made::Class(class), Some(steps)) = (made, initialiser) {
                builder.program.classes[class].body = builder.body(steps);
            }
        }
        for actor in &sketch.actors {
            let thread = match actor.kind {
                ThreadKind::Virtual => Thread::of_virtual(builder.body(&actor.steps)),
                ThreadKind::Platform => Thread::of_platform(builder.body(&actor.steps)),
            };
            let size = (actor.crowd == Crowd::Many).then_some(many);
            builder
                .program
                .threads
                .declare(&name(&actor.name), size, thread);
        }
        builder
    }

    fn declare(&mut self, object: ObjectId, name: String, many: usize) -> Made {
        let objects = &mut self.program.objects;
        let made = match self.sketch.kind(object) {
            ObjectKind::Monitor => objects.declare(&name, None, Object::Monitor),
            ObjectKind::OwnMonitor => objects
                .declare(&name, Some(many), Object::Monitor)
                .at(Expr::ID),
            ObjectKind::Lock { fair } => objects.declare(&name, None, Object::Lock { fair }),
            ObjectKind::ReadWriteLock => {
                objects.declare(&name, None, Object::RwLock { fair: false })
            }
            ObjectKind::Semaphore { permits, fair } => {
                let permits = permits.try_into().unwrap_or(i32::MAX);
                objects.declare(&name, None, Object::Semaphore { fair, permits })
            }
            ObjectKind::Signal => objects.declare(&name, None, Object::Latch(1)),
            ObjectKind::Class => {
                let body = Body::default();
                self.program.classes.push(Routine { name, body });
                return Made::Class(self.program.classes.len() - 1);
            }
        };
        let is_on_it =
            |it: &Step| matches!(it.op, Op::Wait(on, _) | Op::Notify(on) if on == object);
        let flag = || objects.declare(&format!("{name}$notified"), None, Object::Int(0));
        Made::Object(made, self.sketch.steps().any(is_on_it).then(flag))
    }

    fn body(&mut self, steps: &'a [Step]) -> Body {
        let block = self.block(steps);
        Body {
            locals: std::mem::take(&mut self.locals),
            parameters: 0,
            block,
        }
    }

    fn block(&mut self, steps: &'a [Step]) -> Block {
        let statements = steps.iter().flat_map(|it| self.statements(it)).collect();
        Block {
            statements,
            ..Block::default()
        }
    }

    fn statements(&mut self, step: &'a Step) -> Vec<Statement> {
        let span = Span {
            line: self.sites.len() as u32,
            ..Span::default()
        };
        self.sites.push(step.site.as_ref());
        let here = |action| Statement { span, action };
        let plain = |method| vec![here(invoke(method, None, Timeout::None, None))];
        let (object, timeout) = match &step.op {
            Op::Native(inside) => {
                return vec![here(Action::Native(Frame::Upcall, self.block(inside)))];
            }
            Op::Loader(inside) => {
                return vec![here(Action::Native(Frame::ClassLoader, self.block(inside)))];
            }
            Op::Sleep => return plain(Method::Sleep),
            Op::Socket => return plain(Method::SocketIo),
            Op::File => return plain(Method::FileIo),
            Op::Signal(object) | Op::Notify(object) => (*object, Timeout::None),
            Op::Hold {
                object, timeout, ..
            }
            | Op::Await(object, timeout)
            | Op::Wait(object, timeout) => (*object, *timeout),
        };
        let (it, flag) = match self.made[object.0].clone() {
            Made::Class(class) => return vec![here(Action::Init(class))],
            Made::Object(it, flag) => (it, flag),
        };
        let call = |method, result| here(invoke(method, Some(&it), timeout, result));
        let block = |statements| Block {
            statements,
            ..Block::default()
        };
        match (&step.op, flag) {
            (Op::Wait(..), Some(flag)) => {
                let is_early = Expr::int(flag).with(BinaryOp::Equal, Expr::Number(0));
                vec![here(Action::If(
                    is_early,
                    block(vec![call(Method::Wait, None)]),
                    None,
                ))]
            }
            (Op::Notify(_), Some(int)) => {
                let set = Action::Assign {
                    int,
                    value: Expr::Number(1),
                    compound: false,
                };
                vec![here(set), call(Method::NotifyAll, None)]
            }
            (Op::Hold { access, inside, .. }, _) => {
                let mut inside = self.block(inside);
                let (take, attempt, give) = match (self.sketch.kind(object), access) {
                    (ObjectKind::Lock { .. }, _) => {
                        (Method::Lock, Some(Method::TryLock), Method::Unlock)
                    }
                    (ObjectKind::Semaphore { .. }, _) => {
                        (Method::Acquire, Some(Method::TryAcquire), Method::Release)
                    }
                    (ObjectKind::ReadWriteLock, Access::Shared) => {
                        (Method::ReadLock, None, Method::ReadUnlock)
                    }
                    (ObjectKind::ReadWriteLock, _) => {
                        (Method::WriteLock, None, Method::WriteUnlock)
                    }
                    _ => return vec![here(Action::Synchronized(it, inside))],
                };
                inside.statements.push(here(Action::on(&it, give)));
                let Some(attempt) = attempt.filter(|_| timeout != Timeout::None) else {
                    return [vec![here(Action::on(&it, take))], inside.statements].concat();
                };
                let got = self.locals.len();
                self.locals.push(format!("got${got}"));
                vec![
                    call(attempt, Some(got)),
                    here(Action::If(Expr::local(got), inside, None)),
                ]
            }
            (Op::Await(..), _) => vec![call(Method::AwaitLatch, None)],
            _ => vec![call(Method::CountDown, None)],
        }
    }
}

fn invoke(
    method: Method,
    receiver: Option<&Ref>,
    timeout: Timeout,
    result: Option<usize>,
) -> Action {
    let millis = match timeout {
        Timeout::None | Timeout::Zero => None,
        Timeout::Long => Some(LONG_TIMEOUT.cast_signed()),
        Timeout::Short => Some(10),
    };
    Action::Invoke {
        method,
        receiver: receiver.cloned(),
        arguments: millis.into_iter().map(Expr::Number).collect(),
        result,
    }
}

/// A name that the language accepts, as near to `wish` as it can be.
fn identifier(wish: &str) -> String {
    let words = wish.split(|it: char| !it.is_ascii_alphanumeric());
    let name = words.filter(|it| !it.is_empty()).join("_");
    let name = name.trim_start_matches(|it: char| !it.is_ascii_alphabetic());
    let trial = format!("lock {name} virtual t_ {{ {name}.lock() }}");
    match name.len() > 60 || try_parse(&trial).is_err() {
        true => format!("the_{name:.60}"),
        false => name.to_owned(),
    }
}
