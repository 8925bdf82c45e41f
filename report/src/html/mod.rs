//! A report as one page that needs no network.
//!
//! The page is fixed text but for one block of JSON, and its script only ever makes text nodes of
//! that, so nothing in a scenario can become markup.

mod graph;
mod lesson;
mod shapes;

use itertools::Itertools;
use serde_json::{Value, json};

use crate::{
    CheckResult, Finding, InWords, Place, Report, Source, Summary,
    review::{Alert, Case, Level, Review},
    story::{Story, cycle_in_words, phrase::count},
    summary::{self, label},
};

/// The whole HTML file, for the results of one check.
pub fn page(report: &Report) -> String {
    let sources: Vec<&Source> = report.scenario.iter().chain(&report.sources).collect();
    let position = |result: Option<&CheckResult>| report.results.element_offset(result?);
    let conclusions = report.by_profile().into_iter().map(|results| {
        let smallest = position(report.smallest_failure(results.iter().copied()));
        json!({ "profile": results[0].profile, "text": report.conclusion(&results), "smallest": smallest })
    });
    with_data(&json!({
        "title": report.scenario.as_ref().map_or("Rust code", |it| &it.name),
        "sources": sources,
        "first": position(report.featured().first().copied()),
        "sweep": (!report.sweep.is_empty()).then(|| json!({ "names": report.sweep, "conclusions": conclusions.collect_vec() })),
        "results": report.results.iter().map(|it| result(report, it)).collect_vec(),
    }))
}

/// The same page for findings that have stacks or chains of calls in place of a trace.
pub fn review_page(review: &Review) -> String {
    let alert = |it: &Alert| {
        let accepted = if it.is_accepted { " (accepted)" } else { "" };
        let places = it.sites.iter().map(|it| &it.name).unique().take(2);
        json!({
            "label": format!("{}{accepted}", it.verdict), "apart": places.collect_vec(), "headline": it.message,
            "sites": it.sites, "paths": it.paths, "advice": it.advice,
        })
    };
    let subjects = review.cases.iter().map(|it| &it.subject);
    let subject = subjects
        .chain(review.errors.iter().map(|it| &it.file))
        .all_equal_value()
        .ok();
    let case = |it: &Case| {
        let size = if subject.is_some() {
            count(it.alerts.len(), "finding")
        } else {
            it.subject.clone()
        };
        json!({
            "profile": it.profile, "jdk": it.profile.in_words(), "size": size, "label": it.verdict,
            "level": review.level_of(it), "notes": it.notes, "lesson": lesson::rules(it.profile), "remedies": [],
            "findings": it.alerts.iter().map(alert).collect_vec(),
        })
    };
    with_data(&json!({
        "title": format!("{} {}", review.command, subject.map_or("", |it| it)),
        "sources": [],
        "errors": review.errors,
        "first": review.cases.iter().position(|it| review.level_of(it) == review.level()),
        "results": review.cases.iter().map(case).collect_vec(),
    }))
}

fn with_data(data: &Value) -> String {
    format!(
        include_str!("page.html"),
        style = include_str!("page.css"),
        script = concat!(
            include_str!("dom.js"),
            include_str!("graph.js"),
            include_str!("lanes.js"),
            include_str!("player.js"),
            include_str!("page.js")
        ),
        // Only `<` can end a script element, and in JSON it stands only inside strings.
        data = data.to_string().replace('<', "\\u003c"),
    )
}

fn result(report: &Report, result: &CheckResult) -> Value {
    let remedies = result.remedies.iter().map(|remedy| {
        let (answer, detail) = summary::outcome(remedy);
        let level = if summary::is_fragile(remedy) { Level::Warning } else { remedy.verdict.into() };
        json!({ "advice": summary::advice(remedy), "answer": answer, "detail": detail, "level": level })
    });
    let stories = result
        .findings
        .iter()
        .map(|it| Story::new(result, it))
        .collect_vec();
    let findings = stories.iter().zip(shapes::apart(&stories));
    let on_findings = result
        .findings
        .iter()
        .flat_map(crate::note::on_finding)
        .unique();
    let notes = [
        result.notes(true),
        report.notes_on(result),
        on_findings.collect(),
    ];
    json!({
        "profile": result.profile,
        "jdk": result.profile.in_words(),
        "size": result.size_in_words(),
        "at": report.sweep.iter().map(|name| result.size(name)).collect_vec(),
        "verdict": result.verdict,
        "level": Level::from(result.verdict),
        "label": label(result.verdict, result.cause),
        "meaning": summary::meaning(result),
        "lesson": lesson::of(report, result),
        "notes": notes.concat(),
        "remedies": remedies.collect_vec(),
        "findings": findings.map(|(story, apart)| finding(report, story, &apart)).collect_vec(),
    })
}

fn finding(report: &Report, story: &Story, apart: &[String]) -> Value {
    let Finding {
        verdict,
        cause,
        trace,
        lap,
        ..
    } = story.finding;
    let place = |place: Option<&Place>| {
        place.map(|it| json!({ "label": it.to_string(), "line": it.line, "source": report.source_of(it).map(|it| &it.name) }))
    };
    let steps = story.lines.iter().map(|line| {
        let sentence = line.in_context(&line.sentence.to_string());
        json!({ "thread": line.step.thread, "sentence": sentence, "place": place(line.step.place.as_ref()) })
    });
    let stuck = story.stuck_groups().into_iter();
    let stuck =
        stuck.map(|it| json!({ "who": it.who, "place": place(it.place), "sentence": it.sentence }));
    let graph = story.wait_graph();
    json!({
        "label": format!("{} in {}", label(*verdict, *cause), count(trace.len(), "step")),
        "apart": apart,
        "headline": story.headline(),
        "steps": steps.collect_vec(),
        "lap": lap,
        "timeline": story.timeline(),
        "stuck": stuck.collect_vec(),
        "aside": story.aside(),
        "cycle": cycle_in_words(&graph),
        "graph": graph::folded(&graph),
        "dump": story.thread_dump().filter(|_| report.scenario.is_some()),
    })
}
