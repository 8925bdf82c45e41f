use std::{
    env,
    fmt::Write,
    num::NonZero,
    sync::{
        OnceLock,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    thread,
};

use anstyle::Style;
use clap::builder::PossibleValuesParser;
use indicatif::ProgressBar;
use pinproof::Status;
use pinproof_models::report::{Verdict, text};
use pinproof_proofs::{
    kit::{Property, Report},
    zoo::{DESIGNS, Design},
};
use pinproof_report::text::sheet::{BAD, BOLD, Fit, GOOD, PLAIN, Sheet};
use serde_json::{Map, Value, json};

use crate::{
    failure::Failure,
    output::{self, TextOrJson},
};

/// Check the lock designs that come with pinproof, or show one's traces
#[derive(clap::Args)]
pub struct Args {
    /// The design to show, or several for a table
    #[arg(value_name = "NAME", value_parser = PossibleValuesParser::new(DESIGNS.iter().map(Design::name)))]
    names: Vec<String>,
    /// How to print the result
    #[arg(long, value_enum, default_value_t = TextOrJson::Text)]
    format: TextOrJson,
}

type Checked = (&'static Design, Report);

pub fn run(args: &Args) -> Result<Status, Failure> {
    if env::var_os("PINPROOF_REPLAY").is_some_and(|it| !it.is_empty()) {
        return Err(Failure::new(
            "PINPROOF_REPLAY is set, but a schedule belongs to the test that printed it: unset it for `pinproof locks`",
        ));
    }
    let is_wanted = |it: &&Design| args.names.is_empty() || args.names.contains(&it.name());
    let checked = check_all(&Vec::from_iter(DESIGNS.iter().filter(is_wanted)));
    match (args.format, &checked[..]) {
        (TextOrJson::Text, [one]) => output::print_styled(&details(one))?,
        (TextOrJson::Text, all) => output::print_styled(&table(all))?,
        (TextOrJson::Json, all) => {
            let locks = Vec::from_iter(all.iter().map(entry));
            let all = json!({"version": 1, "locks": locks});
            output::print_verbatim(&format!("{all:#}\n"))?;
        }
    }
    Ok(checked
        .iter()
        .map(status)
        .max()
        .unwrap_or(Status::NothingFound))
}

fn check_all(designs: &[&'static Design]) -> Vec<Checked> {
    let reports: Vec<_> = designs.iter().map(|_| OnceLock::new()).collect();
    let (next, bar) = (AtomicUsize::new(0), ProgressBar::new(designs.len() as u64));
    let work = || {
        let places = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
        for place in places.take_while(|&place| place < designs.len()) {
            reports[place].get_or_init(|| (designs[place], designs[place].check()));
            bar.inc(1);
        }
    };
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    bar.tick();
    thread::scope(|scope| (0..cores.min(designs.len())).for_each(|_| drop(scope.spawn(work))));
    bar.finish_and_clear();
    reports
        .into_iter()
        .filter_map(OnceLock::into_inner)
        .collect()
}

fn status((design, report): &Checked) -> Status {
    let is_open = |&it: &Property| report.verdict(it) == Some(Verdict::Inconclusive);
    if design.is_as_labelled(report) {
        Status::NothingFound
    } else if report.failures().is_empty() && Property::ALL.iter().any(is_open) {
        Status::Inconclusive
    } else {
        Status::Violation
    }
}

fn entry((design, report): &Checked) -> Value {
    let verdict = |it: Property| {
        let verdict = report.verdict(it).map_or("not-claimed", Verdict::name);
        (it.to_string(), json!(verdict))
    };
    let finding = |it: Property| Some((it.to_string(), json!(report.finding(it)?)));
    json!({
        "name": design.name(),
        "lesson": design.lesson(),
        "mistake": design.flaw.is_some(),
        "as_labelled": design.is_as_labelled(report),
        "properties": Map::from_iter(Property::ALL.map(verdict)),
        "findings": Map::from_iter(Property::ALL.into_iter().filter_map(finding)),
    })
}

fn details((design, report): &Checked) -> String {
    let (name, options) = (design.name(), output::text_options());
    let lesson = textwrap::fill(&design.lesson(), options.width);
    let mut text = format!("{BOLD}{name}{BOLD:#}\n{lesson}\n\n{}", report.table());
    for (property, outcome) in report.failures() {
        let trace = text::render(&outcome.report(), options);
        let _ = write!(text, "\n{BOLD}{name} fails {property}.{BOLD:#}\n{trace}");
    }
    text
}

/// A row for each design, and a numbered column for each property.
fn table(checked: &[Checked]) -> String {
    let mut sheet = Sheet::new(output::text_options());
    let row = |(design, report): &Checked| {
        let cells = Property::ALL.map(|it| cell(report.verdict(it)));
        let cells = cells.map(|(style, word)| sheet.paint(style, word));
        let remark = (!design.is_as_labelled(report)).then(|| "not as labelled".to_owned());
        Vec::from_iter([design.name()].into_iter().chain(cells).chain(remark))
    };
    let mut rows = Vec::from_iter(checked.iter().map(row));
    if let Some(first) = checked.iter().position(|(it, _)| it.flaw.is_some()) {
        rows.insert(first, vec![sheet.paint(BOLD, "Mistakes")]);
    }
    let numbers = (1..=Property::ALL.len()).map(|it| it.to_string());
    rows.insert(0, [String::new()].into_iter().chain(numbers).collect());
    let names = (1..)
        .zip(Property::ALL)
        .map(|(at, it)| format!("{at}\u{a0}{it}"));
    sheet.paragraph("", "", &Vec::from_iter(names).join("  "));
    sheet.gap();
    sheet.table("", &[Fit::Left; Property::ALL.len() + 2], &rows);
    sheet.finish() + LEGEND
}

fn cell(verdict: Option<Verdict>) -> (Style, &'static str) {
    match verdict {
        None => (PLAIN, "·"),
        Some(Verdict::Passed) => (GOOD, "ok"),
        Some(Verdict::Inconclusive) => (BOLD, "?"),
        Some(Verdict::Deadlock) => (BAD, "HANG"),
        Some(Verdict::Livelock) => (BAD, "SPIN"),
        Some(Verdict::DataRace) => (BAD, "RACE"),
        Some(Verdict::ExclusionBroken) => (BAD, "BOTH"),
        Some(_) => (BAD, "FAIL"),
    }
}

const LEGEND: &str = "
ok passed, within bounds   · not claimed   ? inconclusive
HANG deadlock   SPIN livelock   RACE data race   BOTH two threads inside   FAIL a panic or assertion
`pinproof locks NAME` shows what a design teaches, what was covered, and its traces.
";
