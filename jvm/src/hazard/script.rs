//! A sketch as a scenario that people can read and edit: one statement to a line, each with the
//! place in Java that it stands for.

use std::collections::HashSet;

use itertools::Itertools;
use pinproof_core::{Site, ThreadKind};
use pinproof_models::Scenario;
use pinproof_report::text::printable;

use super::{Access, Crowd, ObjectId, ObjectKind, Op, Sketch, Step, Timeout};

/// The size of a [`Crowd::Many`]: enough to take every carrier.
const MANY: &str = "carriers";
/// Stands for the JDK's 256, in a scenario whose waits get spare carriers. A crowd fills it.
const SMALL_POOL: &str = "3";

/// The lines of a scenario, each with its site.
pub(super) struct Script<'a> {
    sketch: &'a Sketch,
    names: Vec<String>,
    pub lines: Vec<(String, Option<&'a Site>)>,
    depth: usize,
}

impl<'a> Script<'a> {
    /// With names from the program.
    pub fn named(sketch: &'a Sketch) -> Self {
        let mut taken = HashSet::new();
        Self::new(sketch, |wish| {
            let wish = identifier(wish);
            let numbered = (2..).map(|number| format!("{wish}{number}"));
            let mut names = [wish.clone()].into_iter().chain(numbered);
            let free = names.find(|it| taken.insert(it.clone()));
            free.expect("numbers do not run out")
        })
    }

    /// A text that is the same for all sketches of the same structure.
    pub fn structure(sketch: &'a Sketch) -> String {
        let mut count = 0;
        let script = Self::new(sketch, |_| {
            count += 1;
            format!("n{count}")
        });
        script.lines.iter().map(|it| &it.0).join("\n")
    }

    /// The scenario, with each site in a comment.
    pub fn text(&self) -> String {
        let line = |(code, site): &(String, Option<&Site>)| match site {
            Some(site) if !code.ends_with('}') || code.contains('{') => {
                format!("{code:43} // {}\n", printable(&site.to_string()))
            }
            _ => format!("{code}\n"),
        };
        self.lines.iter().map(line).collect()
    }

    fn new(sketch: &'a Sketch, mut name: impl FnMut(&str) -> String) -> Self {
        let mut script = Self {
            sketch,
            names: sketch.objects.iter().map(|it| name(&it.0)).collect(),
            lines: Vec::new(),
            depth: 0,
        };
        script.line("carriers 2".into(), None);
        let waits = |it: &Step| matches!(it.op, Op::Wait(_, Timeout::None));
        let many = if sketch.steps().any(waits) {
            let remark = "// The JDK's default is 256: the hang takes that many waiters.";
            script.line(format!("max_pool {SMALL_POOL} {remark}"), None);
            SMALL_POOL
        } else {
            MANY
        };
        script.line(String::new(), None);
        for object in (0..sketch.objects.len()).map(ObjectId) {
            script.declare(object, many);
        }
        for actor in &sketch.actors {
            let kind = match actor.kind {
                ThreadKind::Virtual => "virtual",
                ThreadKind::Platform => "platform",
            };
            let head = match actor.crowd {
                Crowd::One => format!("{kind} {}", name(&actor.name)),
                Crowd::Many => format!("{kind} {}[{many}]", name(&actor.name)),
            };
            script.line(String::new(), None);
            script.block(&head, None, |it| it.steps(&actor.steps));
        }
        script
    }

    fn declare(&mut self, object: ObjectId, many: &str) {
        let name = self.names[object.0].clone();
        let fairness = |fair| if fair { "fair " } else { "" };
        let declaration = match self.sketch.kind(object) {
            ObjectKind::Monitor => format!("monitor {name}"),
            ObjectKind::OwnMonitor => format!("monitor {name}[{many}]"),
            ObjectKind::Lock { fair } => format!("{}lock {name}", fairness(fair)),
            ObjectKind::ReadWriteLock => format!("rwlock {name}"),
            ObjectKind::Semaphore { permits, fair } => {
                format!("{}semaphore {name} = {permits}", fairness(fair))
            }
            ObjectKind::Signal => format!("latch {name} = 1"),
            ObjectKind::Class => return self.initialiser(object),
        };
        self.line(declaration, None);
        let uses_flag =
            |it: &Step| matches!(it.op, Op::Wait(on, _) | Op::Notify(on) if on == object);
        if self.sketch.steps().any(uses_flag) {
            self.line(format!("int {name}_notified = 0"), None);
        }
    }

    fn initialiser(&mut self, class: ObjectId) {
        let body = self.sketch.steps().find_map(|step| match &step.op {
            Op::Hold { object, inside, .. } if *object == class && !inside.is_empty() => {
                Some((&inside[..], step.site.as_ref()))
            }
            _ => None,
        });
        let (steps, site) = body.unwrap_or_default();
        let head = format!("class {}", self.names[class.0]);
        self.block(&head, site, |it| it.steps(steps));
    }

    fn steps(&mut self, steps: &'a [Step]) {
        for step in steps {
            let site = step.site.as_ref();
            let name = |object: &ObjectId| match self.sketch.kind(*object) {
                ObjectKind::OwnMonitor => format!("{}[id]", self.names[object.0]),
                _ => self.names[object.0].clone(),
            };
            let flag = |object: &ObjectId| format!("{}_notified", self.names[object.0]);
            let statement = match &step.op {
                Op::Hold {
                    object,
                    access,
                    timeout,
                    inside,
                } => {
                    let (name, kind) = (name(object), self.sketch.kind(*object));
                    self.hold(&name, kind, *access, *timeout, inside, site);
                    continue;
                }
                Op::Native(inside) => {
                    self.block("native", site, |it| it.steps(inside));
                    continue;
                }
                Op::Await(signal, Timeout::None) => format!("{}.await()", name(signal)),
                Op::Await(signal, timeout) => {
                    format!("if ({}.await({})) {{ }}", name(signal), millis(*timeout))
                }
                Op::Signal(signal) => format!("{}.countDown()", name(signal)),
                Op::Wait(monitor, timeout) => {
                    let (flag, name, millis) = (flag(monitor), name(monitor), millis(*timeout));
                    format!("if ({flag} == 0) {{ {name}.wait({millis}) }}")
                }
                Op::Notify(monitor) => {
                    format!("{} = 1; {}.notifyAll()", flag(monitor), name(monitor))
                }
                Op::Sleep => "sleep()".into(),
                Op::Socket => "socketIo()".into(),
                Op::File => "fileIo()".into(),
            };
            self.line(statement, site);
        }
    }

    fn hold(
        &mut self,
        name: &str,
        kind: ObjectKind,
        access: Access,
        timeout: Timeout,
        inside: &'a [Step],
        site: Option<&'a Site>,
    ) {
        let (take, attempt, give) = match (kind, access) {
            (ObjectKind::Class, _) => return self.line(format!("init({name})"), site),
            (ObjectKind::Monitor | ObjectKind::OwnMonitor, _) => {
                let head = format!("synchronized ({name})");
                return self.block(&head, site, |it| it.steps(inside));
            }
            (ObjectKind::Signal, _) => unreachable!("nobody holds a signal"),
            (ObjectKind::Lock { .. }, _) => ("lock", Some("tryLock"), "unlock"),
            (ObjectKind::Semaphore { .. }, _) => ("acquire", Some("tryAcquire"), "release"),
            (ObjectKind::ReadWriteLock, Access::Shared) => ("readLock", None, "readUnlock"),
            (ObjectKind::ReadWriteLock, Access::Exclusive) => ("writeLock", None, "writeUnlock"),
        };
        let rest = |script: &mut Self| {
            script.steps(inside);
            script.line(format!("{name}.{give}()"), site);
        };
        match attempt.filter(|_| timeout != Timeout::None) {
            Some(attempt) => {
                let head = format!("if ({name}.{attempt}({}))", millis(timeout));
                self.block(&head, site, rest);
            }
            None => {
                self.line(format!("{name}.{take}()"), site);
                rest(self);
            }
        }
    }

    fn block(&mut self, head: &str, site: Option<&'a Site>, body: impl FnOnce(&mut Self)) {
        self.line(format!("{head} {{"), site);
        self.depth += 1;
        body(self);
        self.depth -= 1;
        self.line("}".into(), site);
    }

    fn line(&mut self, code: String, site: Option<&'a Site>) {
        self.lines.push(("    ".repeat(self.depth) + &code, site));
    }
}

const fn millis(timeout: Timeout) -> &'static str {
    match timeout {
        Timeout::None | Timeout::Zero => "",
        Timeout::Long => "1000",
        Timeout::Short => "10",
    }
}

/// A name that the language accepts, as near to `wish` as it can be.
fn identifier(wish: &str) -> String {
    let words = wish.split(|it: char| !it.is_ascii_alphanumeric());
    let name = words.filter(|it| !it.is_empty()).join("_");
    let name = name.trim_start_matches(|it: char| !it.is_ascii_alphabetic());
    let is_taken = || {
        let trial = format!("lock {name} virtual t_ {{ {name}.lock() }}");
        (Scenario::parse("", &trial).and_then(|it| it.program(&Default::default()))).is_err()
    };
    match name.len() > 60 || is_taken() {
        true => format!("the_{name:.60}"),
        false => name.to_owned(),
    }
}
