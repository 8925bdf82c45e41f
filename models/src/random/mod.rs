//! Random scenarios over the whole language, for property tests. It needs the feature `random`.
//!
//! They are small enough to search with no reduction, and a failing one shrinks to a few lines.

mod topics;

use std::fmt::{self, Write};

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use self::topics::{CARRIERS, OBJECTS, TOPICS, Topic};
use crate::{Overrides, Program, Scenario};

/// A well-formed scenario. It prints, with `Debug` too, as a `.pin` file.
#[derive(Clone)]
pub struct RandomScenario {
    carriers: usize,
    max_pool: Option<usize>,
    fair: bool,
    permits: i32,
    threads: Vec<Thread>,
    function: Vec<Statement>,
    class: Vec<Statement>,
}

#[derive(Clone, Debug)]
struct Thread {
    modifiers: &'static str,
    count: usize,
    body: Vec<Statement>,
}

#[derive(Clone, Debug)]
enum Statement {
    Simple(&'static str),
    /// What opens it, the statements inside, and what closes it.
    Around(&'static str, Vec<Statement>, &'static str),
    /// `start` or `join`, of the whole array at a position or of its first thread.
    OnThread(&'static str, usize, bool),
}

const MOST_THREADS: usize = 4;

/// The strategy.
pub fn scenarios() -> impl Strategy<Value = RandomScenario> {
    // To shrink the topics would start again from another scenario.
    let topics = vec(select(Vec::from_iter(TOPICS)), 1..=3).no_shrink();
    topics.prop_flat_map(|topics| {
        let modifiers = prop_oneof![
            12 => Just("virtual"),
            3 => Just("platform"),
            3 => select(&["daemon virtual", "daemon platform", "unstarted virtual", "unstarted platform"][..]),
        ];
        let count = prop_oneof![3 => Just(1), 2 => Just(2), 1 => Just(3)];
        let thread = (modifiers, count, vec(statements(&topics), 1..=2))
            .prop_map(|(modifiers, count, body)| Thread { modifiers, count, body });
        let pool = (prop_oneof![3 => Just(1), 4 => Just(2), 1 => Just(3)], prop::option::weighted(0.15, 1..=3usize));
        let routines = (vec(statements(&topics), 0..=1), vec(statements(&topics), 0..=1));
        (pool, any::<bool>(), -1..=2, vec(thread, 1..=3), routines).prop_map(
            |((carriers, max_pool), fair, permits, mut threads, (function, class))| {
                let mut room = MOST_THREADS - threads.len();
                for thread in &mut threads {
                    thread.count = thread.count.min(room + 1);
                    room -= thread.count - 1;
                }
                RandomScenario { carriers, max_pool, fair, permits, threads, function, class }
            },
        )
    })
}

fn statements(topics: &[&'static Topic]) -> BoxedStrategy<Statement> {
    let simple: Vec<_> = topics.iter().flat_map(|it| it.simple).copied().collect();
    let around: Vec<_> = topics.iter().flat_map(|it| it.around).copied().collect();
    let leaf = prop_oneof![
        7 => select(CARRIERS.simple).prop_map(Statement::Simple),
        14 => select(simple).prop_map(Statement::Simple),
        1 => (prop_oneof![4 => Just("join"), 1 => Just("start")], 0..3usize, any::<bool>())
            .prop_map(|(method, position, whole)| Statement::OnThread(method, position, whole)),
    ];
    let nested = leaf.prop_recursive(2, 6, 2, move |inner| {
        let around = prop_oneof![1 => select(CARRIERS.around), 2 => select(around.clone())];
        (around, vec(inner, 1..=2))
            .prop_map(|((open, close), body)| Statement::Around(open, body, close))
    });
    nested.boxed()
}

impl RandomScenario {
    /// The scenario, checked.
    pub fn program(&self) -> Program {
        let scenario = Scenario::parse("random.pin", &self.to_string());
        let program = scenario.and_then(|it| it.program(&Overrides::default()));
        program.expect("a random scenario is well formed")
    }

    fn write_body(&self, out: &mut String, head: &str, body: &[Statement]) -> fmt::Result {
        writeln!(out, "{head} {{")?;
        self.write_statements(out, body, 1)?;
        writeln!(out, "}}")
    }

    fn write_statements(
        &self,
        out: &mut String,
        statements: &[Statement],
        depth: usize,
    ) -> fmt::Result {
        let indent = "    ".repeat(depth);
        for statement in statements {
            match *statement {
                Statement::Simple(text) => writeln!(out, "{indent}{text}")?,
                Statement::Around(open, ref body, close) => {
                    writeln!(out, "{indent}{open}")?;
                    self.write_statements(out, body, depth + 1)?;
                    writeln!(out, "{indent}{close}")?;
                }
                Statement::OnThread(method, position, whole) => {
                    let (position, index) = (
                        position % self.threads.len(),
                        if whole { "" } else { "[0]" },
                    );
                    writeln!(out, "{indent}t{position}{index}.{method}()")?;
                }
            }
        }
        Ok(())
    }
}

fn names(text: &str, name: &str) -> bool {
    text.split(|c: char| !c.is_alphanumeric())
        .any(|word| word == name)
}

impl fmt::Display for RandomScenario {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut code = String::new();
        for (position, thread) in self.threads.iter().enumerate() {
            // Each thread starts the next if that needs it, and a platform thread joins it too.
            let next = self.threads.get(position + 1);
            let on_next = |method| Statement::OnThread(method, position + 1, true);
            let start = next.filter(|it| it.modifiers.contains("unstarted") && thread.count == 1);
            let join = next.filter(|_| thread.modifiers == "platform");
            let start = start.map(|_| on_next("start")).into_iter();
            let (first, rest) = thread.body.split_at(1);
            let body = (start.chain(first.iter().cloned())).chain(join.map(|_| on_next("join")));
            let body = body.chain(rest.iter().cloned());
            let head = format!("{} t{position}[{}]", thread.modifiers, thread.count);
            self.write_body(&mut code, &head, &Vec::from_iter(body))?;
        }
        let (mut function, mut class) = (String::new(), String::new());
        self.write_body(&mut function, "", &self.function)?;
        self.write_body(&mut class, "class C", &self.class)?;
        let function = format!("fn f(){}", function.replace("f()", "init(C)"));
        let calls = names(&code, "f") || (names(&code, "C") && names(&class, "f"));
        code += if calls { &function } else { "" };
        code += if names(&code, "C") { &class } else { "" };

        writeln!(f, "carriers {}", self.carriers)?;
        self.max_pool
            .map_or(Ok(()), |max_pool| writeln!(f, "max_pool {max_pool}"))?;
        let fair = if self.fair { "fair " } else { "" };
        if names(&code, "l") || names(&code, "c") {
            writeln!(f, "{fair}lock l")?;
        }
        if names(&code, "s") {
            writeln!(f, "{fair}semaphore s = {}", self.permits)?;
        }
        let mut used = OBJECTS.iter().filter(|(name, _)| names(&code, name));
        used.try_for_each(|(_, declaration)| writeln!(f, "{declaration}"))?;
        f.write_str(&code)
    }
}

impl fmt::Debug for RandomScenario {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\n{self}")
    }
}
