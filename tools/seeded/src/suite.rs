//! The tests that are to catch a fault: what each costs, what it reaches, and which fails first.

use std::{collections::BTreeSet, fmt, path::PathBuf, process::Command, time::Duration};

use anyhow::{Result, bail, ensure};

use crate::{
    cargo::{Tree, output_of},
    process::{self, Cost, Run},
};

/// Starts a line by which a test says that it has come to a place.
pub const REACHED: &str = "reached: ";

/// Some of the tests of one binary.
#[derive(Clone, Copy)]
pub struct Part {
    pub name: &'static str,
    /// The folder of its package.
    pub folder: &'static str,
    /// How `cargo test` is told of it.
    pub target: &'static str,
    /// Tests with one of these in their names are left out.
    pub skip: &'static [&'static str],
    pub with_ignored: bool,
}

impl Part {
    /// Its binary, or else the compiler's errors.
    pub fn build(&self, tree: &Tree) -> Result<Result<PathBuf, String>> {
        let built = tree.cargo(&format!("test --no-run {}", self.target))?;
        let errors = || built.errors.iter().map(|it| &*it.rendered).collect();
        Ok(built.test.ok_or_else(errors))
    }
}

pub struct Test {
    part: Part,
    name: String,
    binary: PathBuf,
    folder: PathBuf,
    cost: Cost,
    pub reaches: BTreeSet<String>,
}

impl fmt::Display for Test {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.part.name, self.name)
    }
}

pub type Variables<'a> = &'a [(&'a str, &'a str)];

impl Test {
    fn run(&self, variables: Variables<'_>, limit: Cost) -> Result<Run> {
        let mut command = Command::new(&self.binary);
        command.current_dir(&self.folder).env_clear();
        command.args(["--exact", &self.name, "--nocapture"]);
        command.args(self.part.with_ignored.then_some("--include-ignored"));
        command.env("PROPTEST_MAX_SHRINK_ITERS", "0");
        process::run(command.envs(variables.iter().copied()), limit)
    }

    pub fn is_quick(&self) -> bool {
        self.cost.busy <= Duration::from_millis(100)
    }

    /// Its failure under `variables`, if it fails twice running. Once could be chance.
    pub fn catches(&self, variables: Variables<'_>) -> Result<Option<Run>> {
        let run = || self.run(variables, self.cost.limit());
        Ok(match run()?.failure {
            Some(_) => Some(run()?).filter(|again| again.failure.is_some()),
            None => None,
        })
    }
}

/// Tests that pass when there is no fault, the cheapest first.
pub struct Suite(pub Vec<Test>);

impl Suite {
    /// Builds `parts`, and runs each test with `variables`, which make it say what it reaches.
    pub fn measure(tree: &Tree, parts: &[Part], variables: Variables<'_>) -> Result<Self> {
        let mut tests = Vec::new();
        for &part in parts {
            eprintln!("building and running {} with no fault", part.name);
            let binary = part.build(tree)?.map_err(anyhow::Error::msg)?;
            let skips = part.skip.iter().flat_map(|&name| ["--skip", name]);
            let list = output_of(Command::new(&binary).arg("--list").args(skips))?;
            let before = tests.len();
            for name in list.lines().filter_map(|line| line.strip_suffix(": test")) {
                let mut test = Test {
                    part,
                    name: name.to_owned(),
                    binary: binary.clone(),
                    folder: tree.path.join(part.folder),
                    cost: Cost::A_MINUTE,
                    reaches: BTreeSet::new(),
                };
                let run = test.run(variables, test.cost)?;
                if let Some(failure) = run.failure {
                    bail!("with no fault, {test} {failure}:\n{}", run.output);
                }
                let places = run.output.lines().filter_map(|it| it.split_once(REACHED));
                test.reaches = places.map(|(_, place)| place.to_owned()).collect();
                test.cost = run.cost;
                tests.push(test);
            }
            ensure!(tests.len() > before, "{} has no tests", part.name);
        }
        tests.sort_by_key(|test| test.cost.busy + test.cost.asleep);
        Ok(Self(tests))
    }

    pub fn reaching<'a>(&'a self, place: &'a str) -> impl Iterator<Item = &'a Test> {
        self.0.iter().filter(move |it| it.reaches.contains(place))
    }
}

impl fmt::Display for Suite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let costs = self.0.iter().map(|it| it.cost.busy + it.cost.asleep);
        let seconds = costs.sum::<Duration>().as_secs_f64();
        write!(f, "{} tests in {seconds:.0} s", self.0.len())
    }
}

/// The first of `tests` to catch the fault that `variables` name.
pub fn first_to_catch<'a>(
    tests: impl IntoIterator<Item = &'a Test>,
    variables: Variables<'_>,
) -> Result<Option<(&'a Test, Run)>> {
    for test in tests {
        if let Some(run) = test.catches(variables)? {
            return Ok(Some((test, run)));
        }
    }
    Ok(None)
}
