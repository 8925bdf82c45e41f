//! A scenario as one Java source file, which runs it on a real JVM.
//!
//! The file is a header, the class `Scenario`, and the fixed code in `support/`. Its last line of
//! output is `result: WORD`, which [`Ending::of`] reads.

mod body;
mod class;
mod library;
mod names;
mod reorder;
mod schedule;
mod symbols;

use names::commented;
use pinproof_models::Scenario;
use pinproof_models::program::{Action, Frame, Program};
use pinproof_report::{Cause, CheckResult, Summary, Verdict, label};
use schedule::Plan;

/// What the source must be saved as.
pub const FILE_NAME: &str = "Scenario.java";

/// An argument of `java` with which the program ends as soon as its standard input does.
pub const ENDS_WITH_INPUT: &str = "-Dscenario.endsWithInput=true";

/// What the last line of its output starts with.
pub(crate) const RESULT: &str = "result: ";

const HARNESS: &str = include_str!("support/Harness.java");
const SUPPORT: [&str; 9] = [
    HARNESS,
    include_str!("support/Actor.java"),
    include_str!("support/Director.java"),
    include_str!("support/Meeting.java"),
    include_str!("support/Watchdog.java"),
    include_str!("support/Loop.java"),
    include_str!("support/Left.java"),
    include_str!("support/Library.java"),
    include_str!("support/Io.java"),
];
/// It is left out where it can be, because JDK 21 has its API only as a preview.
const NATIVE_FRAME: &str = include_str!("support/NativeFrame.java");
const GUIDE: &str = "\
// The rest of this file does not depend on the scenario. It only delays threads, which makes no
// schedule that the JVM could not take by itself, and watches them.
";
const IMPORTS: &str = include_str!("support/imports.java");

/// The Java for `program`, which is `scenario` at one size. It steers toward the first finding of
/// `result`, if there is one.
pub fn export(scenario: &Scenario, program: &Program, result: &CheckResult) -> String {
    let mut parts = vec![
        header(scenario, program, result),
        IMPORTS.to_owned(),
        class::write(program, &Plan::new(program, result.findings.first())),
        GUIDE.to_owned(),
    ];
    parts.extend(SUPPORT.map(str::to_owned));
    parts.extend(has_native_frame(program).then(|| NATIVE_FRAME.to_owned()));
    parts.join("\n")
}

/// The arguments with which the `java` of that feature version runs the file.
pub fn arguments(program: &Program, result: &CheckResult, version: u32) -> Vec<&'static str> {
    let mut arguments = Vec::new();
    if has_native_frame(program) {
        if version == 21 {
            arguments.extend(["--enable-preview", "--source", "21"]);
        }
        // Without this there is a warning.
        arguments.push("--enable-native-access=ALL-UNNAMED");
    }
    if result.cause == Some(Cause::WakeUpLost) {
        // The race is with these two. Interpreted, as in a JVM's first moments, they take longer.
        arguments.extend([
            "-XX:CompileCommand=quiet",
            "-XX:CompileCommand=exclude,java.util.concurrent.ForkJoinPool::scan",
            "-XX:CompileCommand=exclude,java.util.concurrent.ForkJoinPool::awaitWork",
        ]);
    }
    arguments.push(FILE_NAME);
    arguments
}

/// How a run of the file ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// Every thread that must end did so, and the others were idle or kept going round.
    Finished,
    /// The watchdog saw no progress. It does not tell a deadlock from a livelock.
    Hang,
    /// Every carrier was held until a long timeout.
    Stall,
    /// An `assert` was false.
    AssertionFailed,
    /// The JDK threw.
    Misuse,
}

impl Ending {
    /// Reads the standard output of a run. None if it did not get as far as a result.
    pub fn of(output: &str) -> Option<Self> {
        let mut lines = output.lines().rev();
        match lines.find_map(|line| line.strip_prefix(RESULT))? {
            "finished" => Some(Self::Finished),
            "hang" => Some(Self::Hang),
            "stall" => Some(Self::Stall),
            "assertion-failed" => Some(Self::AssertionFailed),
            "misuse" => Some(Self::Misuse),
            _ => None,
        }
    }

    /// Whether it is a failure of the kind that `verdict` names.
    pub fn shows(self, verdict: Verdict) -> bool {
        matches!(
            (self, verdict),
            (Self::Hang, Verdict::Deadlock | Verdict::Livelock)
                | (Self::Stall, Verdict::Stall)
                | (Self::AssertionFailed, Verdict::AssertionFailed)
                | (Self::Misuse, Verdict::Misuse)
        )
    }
}

fn header(scenario: &Scenario, program: &Program, result: &CheckResult) -> String {
    // `naive` is JDK 25 but for the owner of a monitor.
    let version = result.profile.jdk().map_or(25, |it| *it.versions.end());
    let verdict = label(result.verdict, result.cause);
    let mut lines = vec![
        format!("Exported by pinproof from {}", scenario.name()),
        format!(
            "The verdict on {} with {}: {verdict}.",
            result.profile,
            result.size_in_words()
        ),
        String::new(),
        format!("Save this as {FILE_NAME}, and run it on JDK {version}:"),
        String::new(),
        format!("    java {}", arguments(program, result, version).join(" ")),
        String::new(),
        "It exits with 1 if threads hang, stall, throw or fail an assertion, and with 0 if they end."
            .into(),
        "Each at(N) marks line N of the scenario:".into(),
        String::new(),
    ];
    let numbered = scenario.text().lines().zip(1..);
    lines.extend(numbered.map(|(text, number)| format!("{number:>4}  {text}")));
    let comment = |line: &String| format!("// {}", commented(line)).trim_end().to_owned() + "\n";
    lines.iter().map(comment).collect()
}

fn has_native_frame(program: &Program) -> bool {
    (program.statements()).any(|it| matches!(it.action, Action::Native(Frame::Upcall, _)))
}
