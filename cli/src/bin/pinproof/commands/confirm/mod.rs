mod signals;

use std::{path::PathBuf, time::Duration};

use anstyle::{AnsiColor, Style};
use clap::ValueHint;
use pinproof_jvm::{
    confirm::{Conclusion, Jdk, Run},
    export::Ending,
};
use pinproof_models::report::{
    CheckResult, Engine, Profile, Report, Summary, Verdict, label, text::printable,
};

use self::signals::Signals;
use pinproof::{
    Status,
    check::{Budget, Options, Search},
};

use crate::{
    failure::Failure,
    input::{ScenarioArgs, seconds},
    output, progress,
};

/// Check a scenario, run it on a real JVM, and compare the two
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    scenario: ScenarioArgs,
    /// The `java` of JDK 21 or later, whose version decides the profile
    #[arg(long, value_name = "PATH", default_value = "java", value_hint = ValueHint::ExecutablePath)]
    java: PathBuf,
    /// The most time for the search, and as much again for the JVM
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = seconds)]
    timeout: Duration,
}

pub fn run(args: &Args) -> Result<Status, Failure> {
    let (size, scenario) = (args.scenario.overrides(), args.scenario.read()?);
    let program = scenario.program(&size)?;
    let no_signals = |error| Failure::new(format!("cannot handle signals: {error}"));
    let signals = Signals::new().map_err(no_signals)?;
    let found = signals.hold_during(|must_stop| Jdk::find(&args.java, must_stop));
    let jdk = found.map_err(no_signals)?.map_err(|error| {
        Failure::new(format!(
            "{error}; give --java the path of bin/java in JDK 21 or later"
        ))
    })?;

    let budget = Budget::Full { checks_to_come: 0 };
    let search = Search::new(Options {
        timeout: Some(args.timeout),
        ..progress::interactive()?
    });
    let result = search.check(Engine::States, &program, &size, jdk.profile, budget);
    drop(search);

    let ran = signals
        .hold_during(|must_stop| jdk.run((&scenario, &program), &result, args.timeout, must_stop));
    let ran = ran.map_err(no_signals)?.map_err(|error| {
        Failure::new(error.message).quoting(error.said.iter().take(20).map(String::as_str))
    })?;

    let (conclusion, least) = explain(&ran, result.verdict);
    let heading = format!("{} with {}", scenario.name(), result.size_in_words());
    let style = match (result.verdict, least) {
        (Verdict::Safe, Status::Violation) => AnsiColor::BrightRed.on_default().bold(),
        _ => Style::new().bold(),
    };
    let conclusion = textwrap::fill(conclusion, output::text_options().width);
    output::print_styled(&format!(
        "{}\n\n{}\n{style}{conclusion}{style:#}\n",
        printable(&heading),
        witnesses(&jdk, &result, &ran, args.timeout),
    ))?;
    Ok(Status::of(&Report::new(None, vec![result])).max(least))
}

/// What the model said and what the JVM did.
fn witnesses(jdk: &Jdk, result: &CheckResult, ran: &Run, limit: Duration) -> String {
    let verdict = label(result.verdict, result.cause);
    let mut lines = vec![format!("The model of {}: {verdict}", result.profile)];
    lines.extend(
        result
            .assumes
            .iter()
            .map(|it| format!("  It assumes {it}.")),
    );
    lines.extend(
        result
            .expected
            .map(|it| format!("  The scenario expects {it}.")),
    );
    lines.extend(Profile::warning_for_version(jdk.feature).map(|it| format!("  {it}")));
    let outcome = match ran.ending {
        Some(Ending::Finished) => "finished".to_owned(),
        Some(Ending::Hang) => "hung".to_owned(),
        Some(Ending::Stall) => "stalled".to_owned(),
        Some(Ending::AssertionFailed) => "failed an assertion".to_owned(),
        Some(Ending::Misuse) => "threw an exception".to_owned(),
        None => format!("stopped after {} s", limit.as_secs_f64()),
    };
    lines.push(format!("JDK {}: {outcome}", jdk.version));
    lines.extend(ran.said.iter().map(|line| format!("  {line}")));
    lines.iter().map(|line| printable(line) + "\n").collect()
}

/// What the two show together, and the least status for it.
fn explain(ran: &Run, verdict: Verdict) -> (&'static str, Status) {
    match ran.conclusion(verdict) {
        Conclusion::NotRunToAnEnd => (
            "Not run to an end: the JVM had neither finished nor hung. Try a longer --timeout.",
            Status::Inconclusive,
        ),
        Conclusion::NotShown => (
            "Not shown: the model has a schedule that fails, and this JVM did not take it. That \
             does not make the scenario safe.",
            Status::NothingFound,
        ),
        Conclusion::Consistent => (
            "Consistent: no schedule of the model fails, and none that the JVM took did.",
            Status::NothingFound,
        ),
        Conclusion::Undecided => (
            "Undecided: the search was cut short, and the JVM took only some schedules.",
            Status::Inconclusive,
        ),
        Conclusion::Confirmed if ran.ending == Some(Ending::Hang) => (
            "Confirmed: the model has a schedule that hangs, and the JVM hung. The cause is the \
             model's; the threads above are the JVM's.",
            Status::NothingFound,
        ),
        Conclusion::Confirmed => (
            "Confirmed: the JVM failed in the way that the model's verdict names.",
            Status::NothingFound,
        ),
        Conclusion::Disagreement => (
            "DISAGREEMENT: THE JVM FAILED WHERE THE MODEL SAYS SAFE. Do not rely on that verdict. \
             Unless an assumption above was broken, this is a fault in pinproof: please report it \
             with the scenario and this output.",
            Status::Violation,
        ),
        Conclusion::AnotherFailure => (
            "Another failure: the JVM failed, but not in the way that the model found first. \
             `pinproof check --all` lists every way that the model has.",
            Status::Violation,
        ),
        Conclusion::ShownByJvmAlone => (
            "Shown by the JVM alone: it failed, and the search was cut short before it found how.",
            Status::Violation,
        ),
    }
}
