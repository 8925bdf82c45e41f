//! The mutants of `cargo mutants`, each against a named subset of the tests.

use std::{collections::BTreeMap, ops::Range, process::Command};

use anyhow::Result;
use serde::Deserialize;

use crate::{
    Options,
    cargo::{Build, Files, Snapshot, output_of},
    process::{Failure, Run},
    root,
    suite::{Part, Suite, Test, first_to_catch},
    switches::{CHOSEN, Switches},
    tally::Tally,
};

/// Some code, and the tests that are to catch its mutants.
struct Group {
    name: &'static str,
    /// Files and folders.
    paths: &'static [&'static str],
    parts: &'static [Part],
    /// The fewer that meet a mutant with no switch, which has a build of its own.
    unoptimised: Part,
}

const GROUPS: [Group; 2] = [
    Group {
        name: "The runtime's synchronisation",
        paths: &["runtime/src/sync/", "runtime/src/thread/park_word.rs"],
        parts: &[OS, UNITS, SCENARIOS, PIECES],
        unoptimised: OS,
    },
    Group {
        name: "The model's rules",
        paths: &[
            "models/src/machine/rules/",
            "models/src/machine/carriers.rs",
            "models/src/machine/waits.rs",
            "core/src/policy.rs",
        ],
        parts: &[EXPLORER, SCENARIOS],
        unoptimised: Part {
            skip: &["reductions::", "limits::", "traces::", "unreduced"],
            ..EXPLORER
        },
    },
];

// No twin is among them: one that fails shows only that its own fault has moved.
const EXPLORER: Part = Part {
    name: "explorer",
    folder: "models",
    target: "--workspace --test explorer",
    skip: &["with_one_worker_or_many"],
    with_ignored: false,
};
const SCENARIOS: Part = Part {
    name: "scenarios",
    folder: "proofs",
    target: "--workspace --test scenarios",
    skip: &[
        "twin",
        "live::",
        "neither_checker",
        "fails_only_as_the_model_can",
    ],
    with_ignored: false,
};
const OS: Part = Part {
    name: "os",
    folder: "runtime",
    target: "--workspace --test os",
    skip: &["exhaustion::", "allocation::", "stress"],
    with_ignored: false,
};
const UNITS: Part = Part {
    name: "runtime",
    folder: "runtime",
    target: "-p pinproof-runtime --lib",
    skip: &[],
    with_ignored: false,
};
const PIECES: Part = Part {
    name: "pieces",
    folder: "proofs",
    target: "--workspace --test pieces",
    skip: &["twin", "litmus::", "stealing::"],
    with_ignored: false,
};
const BOUND: (&str, &str) = ("PINPROOF_BOUND", "2");

/// The least share of a whole run's mutants that must be caught.
const PERCENT: usize = 95;

/// As `cargo mutants --list --json` gives it.
#[derive(Deserialize)]
struct Listed {
    name: String,
    file: String,
    function: Option<Function>,
    genre: String,
    span: Span,
    replacement: String,
}

#[derive(Deserialize)]
struct Function {
    return_type: String,
    span: Span,
}

#[derive(Clone, Copy, Deserialize)]
struct Span {
    start: Position,
    end: Position,
}

#[derive(Clone, Copy, Deserialize)]
struct Position {
    line: usize,
    column: usize,
}

impl Span {
    fn bytes(self, text: &str) -> Range<usize> {
        let offset = |Position { line, column }| {
            let lines = text.split_inclusive('\n').take(line - 1);
            let start: usize = lines.map(str::len).sum();
            let before = text[start..].chars().take(column - 1);
            start + before.map(char::len_utf8).sum::<usize>()
        };
        offset(self.start)..offset(self.end)
    }
}

pub struct Mutant {
    pub number: usize,
    /// It has no line number, so that it outlasts changes elsewhere in the file.
    name: String,
    line: usize,
    pub file: String,
    pub bytes: Range<usize>,
    replacement: String,
    /// The body of its function, if it can have a switch. One in a constant cannot, nor can one in
    /// a function that returns `impl Trait`, whose type it would change.
    pub body: Option<Range<usize>>,
}

impl Mutant {
    /// The bytes of `source` that are `around` it, with the change made.
    pub fn applied(&self, source: &str, around: Range<usize>) -> String {
        let before = &source[around.start..self.bytes.start];
        let after = &source[self.bytes.end..around.end];
        format!("{before}{} {after}", self.replacement)
    }

    /// Tells its function from any other.
    pub fn function(&self) -> String {
        format!("{} {:?}", self.file, self.body)
    }
}

fn list(project: &Snapshot) -> Result<Vec<Mutant>> {
    let mut command = Command::new("cargo");
    (command.current_dir(root())).args(["mutants", "--list", "--json", "--no-shuffle"]);
    for path in GROUPS.iter().flat_map(|group| group.paths) {
        let below = if path.ends_with('/') { "**" } else { "" };
        command.arg(format!("--file={path}{below}"));
    }
    let listed: Vec<Listed> = serde_json::from_str(&output_of(&mut command)?)?;
    let mut bodies = BTreeMap::new();
    for it in &listed {
        if let Some(function) = &it.function
            && it.genre == "FnValue"
            && !function.return_type.contains("impl ")
        {
            bodies.insert((&it.file, function.span.start.line), it.span);
        }
    }
    let mutant = |(number, it): (usize, &Listed)| {
        let source = project.text(&it.file)?;
        let bytes = it.span.bytes(source);
        let (_, change) = it.name.split_once(": ").unwrap_or_default();
        let mut name = format!("{}: {change}", it.file);
        if it.genre.ends_with("Operator") {
            let rest = source[bytes.start..].lines().next().unwrap_or_default();
            name = format!("{name}, at `{rest}`");
        }
        let body = (it.function.as_ref()).and_then(|f| bodies.get(&(&it.file, f.span.start.line)));
        Ok(Mutant {
            number,
            name,
            line: it.span.start.line,
            file: it.file.clone(),
            bytes,
            replacement: it.replacement.clone(),
            body: body.map(|span| span.bytes(source)),
        })
    };
    listed.iter().enumerate().map(mutant).collect()
}

enum Fate {
    DoesNotCompile,
    Caught(Failure, String),
    Survives,
}

impl From<Option<(&Test, Run)>> for Fate {
    fn from(catch: Option<(&Test, Run)>) -> Self {
        let caught =
            catch.and_then(|(test, run)| Some(Self::Caught(run.failure?, test.to_string())));
        caught.unwrap_or(Self::Survives)
    }
}

/// Runs the tests that call the function of a mutant with a switch.
fn switch_on(mutant: &Mutant, suite: &Suite, only_quick: bool) -> Result<Fate> {
    let (function, number) = (mutant.function(), mutant.number.to_string());
    let tests = (suite.reaching(&function)).filter(|test| test.is_quick() || !only_quick);
    Ok(first_to_catch(tests, &[BOUND, (CHOSEN, &number)])?.into())
}

/// Builds a mutant that has no switch into the binary of `suite`, and runs that.
fn build_in(mutant: &Mutant, project: &Snapshot, part: Part, suite: &Suite) -> Result<Fate> {
    let source = project.text(&mutant.file)?;
    let change = (mutant.file.clone(), mutant.applied(source, 0..source.len()));
    let tree = project.copy(Build::Quick, &Files::from([change]))?;
    Ok(match part.build(&tree)? {
        Ok(_) => first_to_catch(&suite.0, &[])?.into(),
        Err(_) => Fate::DoesNotCompile,
    })
}

#[derive(Default)]
struct Figures {
    do_not_compile: usize,
    fail: usize,
    never_end: usize,
    explained: usize,
    unexplained: usize,
}

impl Figures {
    const HEADING: &str = "\
        | Code | Subset | Mutants | Caught | Of those, by never ending | Explained | Unexplained | Do not compile |\n\
        |---|---|---|---|---|---|---|---|";

    fn count(&mut self, fate: &Fate, is_explained: bool) {
        *match fate {
            Fate::DoesNotCompile => &mut self.do_not_compile,
            Fate::Caught(Failure::Fails, _) => &mut self.fail,
            Fate::Caught(..) => &mut self.never_end,
            Fate::Survives if is_explained => &mut self.explained,
            Fate::Survives => &mut self.unexplained,
        } += 1;
    }

    fn caught(&self) -> usize {
        self.fail + self.never_end
    }

    fn viable(&self) -> usize {
        self.caught() + self.explained + self.unexplained
    }

    fn row(&self, code: &str, subset: &str) -> String {
        let (viable, caught) = (self.viable(), self.caught());
        let percent = 100.0 * caught as f64 / viable.max(1) as f64;
        format!(
            "| {code} | {subset} | {viable} | {caught} ({percent:.1}%) | {} | {} | {} | {} |",
            self.never_end, self.explained, self.unexplained, self.do_not_compile
        )
    }
}

/// Prints the figures, and returns what is wrong.
pub fn run(options: &Options) -> Result<Vec<String>> {
    let project = Snapshot::take()?;
    let mutants = list(&project)?;
    let names: Vec<_> = mutants.iter().map(|it| it.name.as_str()).collect();
    let tally = Tally::new(options, "tools/seeded/mutants.txt")?;
    let mut complaints = tally.strays(&names);
    let switches = Switches::that_compile(&project, &mutants)?;
    let (mut rows, mut all) = (Vec::new(), Figures::default());
    for group in GROUPS {
        let (switched, lone): (Vec<_>, Vec<_>) = (mutants.iter())
            .filter(|it| group.paths.iter().any(|path| it.file.starts_with(path)))
            .filter(|it| options.selects(&it.name))
            .partition(|it| it.body.is_some());
        if switched.is_empty() && lone.is_empty() {
            continue;
        }
        let (mut figures, mut subset) = (Figures::default(), String::new());
        let mut settle = |Mutant { name, line, .. }: &Mutant, fate| {
            match &fate {
                Fate::DoesNotCompile => eprintln!("unviable {name} (line {line})"),
                Fate::Caught(how, test) => eprintln!("caught   {name} (line {line}): {test} {how}"),
                Fate::Survives => eprintln!("SURVIVES {name} (line {line})"),
            }
            if !matches!(fate, Fate::DoesNotCompile) {
                complaints.extend(tally.objection(name, matches!(fate, Fate::Caught(..))));
            }
            figures.count(&fate, tally.explains(name));
            all.count(&fate, tally.explains(name));
        };
        if !switched.is_empty() {
            let suite = Suite::measure(&switches.tree()?, group.parts, &[BOUND])?;
            for mutant in switched {
                let fate = match switches.has(mutant) {
                    true => switch_on(mutant, &suite, tally.spares_slow_tests(&mutant.name))?,
                    false => Fate::DoesNotCompile,
                };
                settle(mutant, fate);
            }
            subset = suite.to_string();
        }
        if !lone.is_empty() {
            let tree = project.copy(Build::Quick, &Files::new())?;
            let suite = Suite::measure(&tree, &[group.unoptimised], &[])?;
            for mutant in lone {
                settle(
                    mutant,
                    build_in(mutant, &project, group.unoptimised, &suite)?,
                );
            }
        }
        rows.push(figures.row(group.name, &subset));
    }
    rows.push(all.row("All", ""));
    println!("{}\n{}", Figures::HEADING, rows.join("\n"));
    if options.filters.is_empty() && 100 * all.caught() < PERCENT * all.viable() {
        complaints.push(format!("fewer than {PERCENT}% are caught"));
    }
    Ok(complaints)
}
