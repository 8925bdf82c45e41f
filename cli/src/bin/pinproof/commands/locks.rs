use std::{
    env,
    fmt::Write,
    iter,
    num::NonZero,
    sync::{
        OnceLock,
        atomic::{
            AtomicUsize,
            Ordering::{self, Relaxed},
        },
    },
    thread,
};

use anstyle::Style;
use clap::builder::PossibleValuesParser;
use indicatif::ProgressBar;
use pinproof::Status;
use pinproof_proofs::{
    OrderingSite,
    kit::{Advice, Necessity, Property},
    zoo::{DESIGNS, Design},
};
use pinproof_report::{
    Verdict,
    text::{
        self,
        sheet::{BAD, BOLD, Fit, GOOD, PLAIN, Sheet},
    },
};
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
    /// Search so many times as hard
    #[arg(long, value_name = "TIMES", default_value_t = NonZero::<u32>::MIN)]
    effort: NonZero<u32>,
    /// Weaken each memory ordering in turn, and say which ones the checks need
    #[arg(long)]
    orderings: bool,
    /// How to print the result
    #[arg(long, value_enum, default_value_t = TextOrJson::Text)]
    format: TextOrJson,
}

/// A design's report, with advice on its orderings if that was asked for.
type Checked = (&'static Design, Advice);

pub fn run(args: &Args) -> Result<Status, Failure> {
    if env::var_os("PINPROOF_REPLAY").is_some_and(|it| !it.is_empty()) {
        return Err(Failure::new(
            "PINPROOF_REPLAY is set, but a schedule belongs to the test that printed it: unset it for `pinproof locks`",
        ));
    }
    let is_wanted = |it: &&Design| match args.names.is_empty() {
        // A mistake gets no advice.
        true => !args.orderings || it.flaw.is_none(),
        false => args.names.contains(&it.name()),
    };
    let checked = check_all(&Vec::from_iter(DESIGNS.iter().filter(is_wanted)), args);
    match (args.format, &checked[..]) {
        (TextOrJson::Text, all) if args.orderings => {
            let advice = Vec::from_iter(all.iter().map(|(_, advice)| advice.to_string()));
            output::print_styled(&advice.join("\n"))?;
        }
        (TextOrJson::Text, [one]) => output::print_styled(&details(one))?,
        (TextOrJson::Text, all) => output::print_styled(&tables(all))?,
        (TextOrJson::Json, all) => {
            let locks = Vec::from_iter(all.iter().map(|it| entry(it, args)));
            let all = json!({"version": 1, "locks": locks});
            output::print_verbatim(&format!("{all:#}\n"))?;
        }
    }
    let worst = checked.iter().map(status).max();
    Ok(worst.unwrap_or(Status::NothingFound))
}

fn check(design: &'static Design, args: &Args) -> Checked {
    let suite = design.suite().effort(args.effort.get());
    let advice = match args.orderings {
        true => suite.advise(),
        false => Advice {
            report: suite.check(),
            orderings: Vec::new(),
        },
    };
    (design, advice)
}

fn check_all(designs: &[&'static Design], args: &Args) -> Vec<Checked> {
    let checked: Vec<_> = designs.iter().map(|_| OnceLock::new()).collect();
    let (next, bar) = (AtomicUsize::new(0), ProgressBar::new(designs.len() as u64));
    let work = || {
        let places = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
        for place in places.take_while(|&place| place < designs.len()) {
            checked[place].get_or_init(|| check(designs[place], args));
            bar.inc(1);
        }
    };
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    bar.tick();
    thread::scope(|scope| (0..cores.min(designs.len())).for_each(|_| drop(scope.spawn(work))));
    bar.finish_and_clear();
    Vec::from_iter(checked.into_iter().filter_map(OnceLock::into_inner))
}

fn status((design, Advice { report, .. }): &Checked) -> Status {
    let is_open = |it| report.verdict(it) == Some(Verdict::Inconclusive);
    if design.is_as_labelled(report) {
        Status::NothingFound
    } else if report.failures().is_empty() && report.properties().any(is_open) {
        Status::Inconclusive
    } else {
        Status::Violation
    }
}

fn entry((design, Advice { report, orderings }): &Checked, args: &Args) -> Value {
    let verdict = |it: Property| {
        let verdict = report.verdict(it).map_or("not-claimed", Verdict::name);
        (it.to_string(), json!(verdict))
    };
    let finding = |it: Property| Some((it.to_string(), json!(report.finding(it)?)));
    let mut entry = json!({
        "name": design.name(),
        "lesson": design.lesson(),
        "mistake": design.flaw.is_some(),
        "as_labelled": design.is_as_labelled(report),
        "properties": Map::from_iter(Property::ALL.map(verdict)),
        "findings": Map::from_iter(report.properties().filter_map(finding)),
    });
    if args.orderings {
        entry["orderings"] = orderings.iter().map(ordering).collect();
    }
    entry
}

fn ordering((it, necessity): &(OrderingSite, Necessity)) -> Value {
    let name = |ordering: &Ordering| format!("{ordering:?}");
    let (key, value) = match necessity {
        Necessity::Needed(property, _) => ("needed_for", json!(property.name())),
        Necessity::PassesWith(weaker) => ("passes_with", weaker.iter().map(name).collect()),
        Necessity::Undecided(property) => ("undecided_by", json!(property.name())),
    };
    json!({
        "file": it.file,
        "line": it.line,
        "method": it.method,
        "ordering": name(&it.order),
        "on_failure": it.on_failure,
        key: value,
    })
}

fn details((design, Advice { report, .. }): &Checked) -> String {
    let (name, options) = (design.name(), output::text_options());
    let lesson = textwrap::fill(&design.lesson(), options.width);
    let mut text = format!("{BOLD}{name}{BOLD:#}\n{lesson}\n\n{}", report.table());
    for (property, outcome) in report.failures() {
        let trace = text::render(&outcome.report(), options);
        let _ = write!(text, "\n{BOLD}{name} fails {property}.{BOLD:#}\n{trace}");
    }
    text
}

/// The properties are too many for one table, so a new one starts at each of these.
const GROUPS: [(Property, &str); 3] = [
    (Property::Exclusion, "Required of every design"),
    (Property::Reentrant, "Claims, and the three theorems"),
    (
        Property::ReadWrite,
        "Read-write locks, conditions and semaphores",
    ),
];

fn tables(checked: &[Checked]) -> String {
    let mut sheet = Sheet::new(output::text_options());
    let groups = Property::ALL.chunk_by(|_, next| GROUPS.iter().all(|(first, _)| first != next));
    for (properties, (_, title)) in groups.zip(GROUPS) {
        table(&mut sheet, title, properties, checked);
    }
    sheet.finish() + LEGEND
}

/// A numbered column for each property, and a row for each design that was checked for any.
fn table(sheet: &mut Sheet, title: &str, properties: &[Property], checked: &[Checked]) {
    let numbers = (1..=properties.len()).map(|it| it.to_string());
    let mut rows = vec![Vec::from_iter(iter::once(String::new()).chain(numbers))];
    let mut mistakes = Some(vec![sheet.paint(BOLD, "Mistakes")]);
    for (design, Advice { report, .. }) in checked {
        let verdicts = properties.iter().map(|&it| report.verdict(it));
        if verdicts.clone().any(|it| it.is_some()) {
            rows.extend(mistakes.take_if(|_| design.flaw.is_some()));
            let cells = (verdicts.map(cell)).map(|(style, word)| sheet.paint(style, word));
            let remark = (!design.is_as_labelled(report)).then(|| "not as labelled".to_owned());
            rows.push(
                iter::once(design.name())
                    .chain(cells)
                    .chain(remark)
                    .collect(),
            );
        }
    }
    if rows.len() > 1 {
        let names = (1..).zip(properties).map(|(at, it)| format!("{at}:{it}"));
        sheet.heading(title);
        sheet.paragraph("", "", &Vec::from_iter(names).join("  "));
        sheet.table("", &vec![Fit::Left; properties.len() + 2], &rows);
    }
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
        Some(Verdict::Misuse) => (BAD, "GONE"),
        Some(_) => (BAD, "FAIL"),
    }
}

const LEGEND: &str = "
ok passed, within bounds   · not claimed   ? inconclusive
HANG deadlock   SPIN livelock   RACE data race   BOTH two threads inside
GONE use of a freed node or a frozen stack   FAIL a panic or assertion
`pinproof locks NAME` shows what a design teaches, what was covered, and its traces.
";
