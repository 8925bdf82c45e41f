//! Random scenarios over the whole language, for property tests. It needs the feature `random`.
//!
//! They are small enough to search with no reduction, and a failing one shrinks to a few lines.

mod text;
mod topics;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use self::topics::{CARRIERS, COMPUTATIONS, OPERANDS, OPERATORS, TOPICS, Topic};
use crate::{Overrides, Program, Scenario};

/// A well-formed scenario. It prints, with `Debug` too, as a `.pin` file.
#[derive(Clone)]
pub struct RandomScenario {
    carriers: usize,
    max_pool: Option<usize>,
    /// It has an `expect` line, which need not be true.
    expects: bool,
    fair: bool,
    permits: i32,
    /// Of its latches and its queue.
    size: u32,
    threads: Vec<Thread>,
    function: Vec<Statement>,
    class: Vec<Statement>,
    /// Its arrays of threads are `[many]`, and so are those that give each thread an object.
    has_many: bool,
}

#[derive(Clone, Debug)]
struct Thread {
    modifiers: &'static str,
    /// None if it is no array.
    count: Option<usize>,
    body: Vec<Statement>,
}

impl Thread {
    fn how_many(&self) -> usize {
        self.count.unwrap_or(1)
    }
}

#[derive(Clone, Debug)]
enum Statement {
    Simple(&'static str),
    /// One of [`COMPUTATIONS`], and its expression.
    Computes(&'static str, String),
    /// What opens it, the statements inside, and what closes it.
    Around(&'static str, Vec<Statement>, &'static str),
    /// `start` or `join`, of the whole array at a position or of its first thread.
    OnThread(&'static str, usize, bool),
}

const MOST_THREADS: usize = 4;
const MOST_SHRINKS: usize = 2_000;
const RARE_MODIFIERS: &[&str] = &[
    "daemon virtual",
    "daemon platform",
    "unstarted virtual",
    "unstarted platform",
    "daemon unstarted virtual",
];

/// The strategy.
pub fn scenarios() -> impl Strategy<Value = RandomScenario> {
    // To shrink the topics would start again from another scenario.
    let topics = vec(select(Vec::from_iter(TOPICS)), 1..=3).no_shrink();
    topics.prop_flat_map(|topics| {
        let statement = statements(&topics);
        let carriers = prop_oneof![3 => Just(1), 4 => Just(2), 1 => Just(3)];
        let max_pool = prop::option::weighted(0.15, 1..=3usize);
        let size = prop_oneof![3 => Just(1), 1 => Just(2)];
        let objects = (any::<bool>(), -1..=2, size);
        let routines = (vec(statement.clone(), 0..=1), vec(statement.clone(), 0..=1));
        let settings = (carriers, max_pool, prop::bool::weighted(0.05));
        (threads(statement), routines, settings, objects).prop_map(
            |(threads, (function, class), (carriers, max_pool, expects), (fair, permits, size))| {
                RandomScenario {
                    carriers,
                    max_pool,
                    expects,
                    fair,
                    permits,
                    size,
                    threads,
                    function,
                    class,
                    has_many: false,
                }
            },
        )
    })
}

/// The scenario that the strategy draws with this seed.
pub fn numbered(number: u64) -> RandomScenario {
    tree(number).current()
}

/// The smallest scenario that still `fails`, starting from the [`numbered`] one, which must.
pub fn shrink(number: u64, fails: impl Fn(&RandomScenario) -> bool) -> RandomScenario {
    let mut tree = tree(number);
    let (mut smallest, mut failed) = (tree.current(), true);
    for _ in 0..MOST_SHRINKS {
        let has_moved = match failed {
            true => tree.simplify(),
            false => tree.complicate(),
        };
        if !has_moved {
            break;
        }
        failed = fails(&tree.current());
        if failed {
            smallest = tree.current();
        }
    }
    smallest
}

fn tree(seed: u64) -> impl ValueTree<Value = RandomScenario> {
    let mut runner = TestRunner::new(Config {
        rng_seed: RngSeed::Fixed(seed),
        ..Config::default()
    });
    let tree = scenarios().new_tree(&mut runner);
    tree.expect("the strategy rejects nothing")
}

fn threads(statement: BoxedStrategy<Statement>) -> impl Strategy<Value = Vec<Thread>> {
    let modifiers = prop_oneof![
        12 => Just("virtual"),
        1 => Just("daemon virtual"),
        3 => Just("platform"),
        3 => select(RARE_MODIFIERS),
    ];
    let count =
        prop_oneof![5 => Just(None), 1 => Just(Some(1)), 4 => Just(Some(2)), 2 => Just(Some(3))];
    let thread = (modifiers, count, vec(statement, 1..=2));
    let thread = thread.prop_map(|(modifiers, count, body)| Thread {
        modifiers,
        count,
        body,
    });
    vec(thread, 1..=3).prop_map(|mut threads| {
        let mut room = MOST_THREADS - threads.len();
        for thread in &mut threads {
            thread.count = thread.count.map(|count| count.min(room + 1));
            room -= thread.how_many() - 1;
        }
        threads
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
        1 => (select(COMPUTATIONS), expressions())
            .prop_map(|(text, value)| Statement::Computes(text, value)),
    ];
    let nested = leaf.prop_recursive(2, 6, 2, move |inner| {
        let around = prop_oneof![1 => select(CARRIERS.around), 2 => select(around.clone())];
        (around, vec(inner, 1..=2))
            .prop_map(|((open, close), body)| Statement::Around(open, body, close))
    });
    nested.boxed()
}

/// As text, so that only the parser knows how tightly an operator binds.
fn expressions() -> impl Strategy<Value = String> {
    let operand = select(OPERANDS).prop_map(str::to_owned);
    operand.prop_recursive(3, 12, 2, |inner| {
        let binary = (inner.clone(), select(OPERATORS), inner.clone());
        let unary = (select(&["", "-", "!"][..]), inner);
        prop_oneof![
            2 => binary.prop_map(|(left, op, right)| format!("{left} {op} {right}")),
            1 => unary.prop_map(|(op, operand)| format!("{op}({operand})")),
        ]
    })
}

impl RandomScenario {
    /// The same scenario with `[many]` threads in place of each array, and of its last thread.
    #[must_use]
    pub fn with_many(mut self) -> Self {
        self.has_many = true;
        self.threads
            .last_mut()
            .into_iter()
            .for_each(|it| it.count = Some(2));
        self
    }

    /// The scenario, checked.
    pub fn program(&self) -> Program {
        let scenario = Scenario::parse("random.pin", &self.to_string());
        let program = scenario.and_then(|it| it.program(&Overrides::default()));
        program.expect("a random scenario is well formed")
    }
}
