//! A report as one page that needs no network.
//!
//! The page is fixed text but for one block of JSON, and its script only ever makes text nodes of
//! that, so nothing in a scenario can become markup.

mod graph;

use serde_json::{Value, json};

use super::{
    CheckResult, Finding, InWords, Place, Report, Source, Step, Summary,
    story::{Story, cycle_in_words, phrase::count},
    summary::label,
};

/// The whole HTML file.
pub fn page(report: &Report) -> String {
    let sources: Vec<&Source> = report.scenario.iter().chain(&report.sources).collect();
    let first = report.featured().first().copied();
    let data = json!({
        "title": report.scenario.as_ref().map_or("Rust code", |it| &it.name),
        "sources": sources,
        "first": report.results.iter().position(|it| first.is_some_and(|first| std::ptr::eq(first, it))),
        "results": report.results.iter().map(|it| result(report, it)).collect::<Vec<_>>(),
    });
    format!(
        include_str!("page.html"),
        style = include_str!("page.css"),
        script = concat!(include_str!("graph.js"), include_str!("page.js")),
        // Only `<` can end a script element, and in JSON it stands only inside strings.
        data = data.to_string().replace('<', "\\u003c"),
    )
}

fn result(report: &Report, result: &CheckResult) -> Value {
    let remedies = result.remedies.iter().map(|remedy| {
        let (answer, detail) = crate::summary::outcome(remedy);
        json!({ "advice": crate::summary::advice(remedy), "answer": answer, "detail": detail, "relapses": crate::summary::is_fragile(remedy) })
    });
    json!({
        "profile": result.profile,
        "jdk": result.profile.in_words(),
        "size": result.size_in_words(),
        "verdict": result.verdict,
        "label": label(result.verdict, result.cause),
        "meaning": crate::summary::meaning(result.verdict),
        "notes": result.notes(true),
        "remedies": remedies.collect::<Vec<_>>(),
        "findings": result.findings.iter().map(|it| finding(report, result, it)).collect::<Vec<_>>(),
    })
}

fn finding(report: &Report, result: &CheckResult, finding: &Finding) -> Value {
    let story = Story::new(result, finding);
    let place = |place: Option<&Place>| {
        place.map(|it| json!({ "label": it.to_string(), "line": it.line, "source": report.source_of(it).map(|it| &it.name) }))
    };
    let steps = story.lines.iter().map(|line| {
        let Step { thread, place: at, .. } = line.step;
        json!({ "thread": thread, "sentence": line.in_context(&line.sentence.to_string()), "place": place(at.as_ref()) })
    });
    let stuck = story.stuck_groups().into_iter();
    let stuck =
        stuck.map(|it| json!({ "who": it.who, "place": place(it.place), "sentence": it.sentence }));
    let graph = story.wait_graph();
    json!({
        "label": format!("{} in {}", finding.verdict, count(finding.trace.len(), "step")),
        "headline": story.headline(),
        "steps": steps.collect::<Vec<_>>(),
        "lap": finding.lap,
        "timeline": story.timeline(),
        "stuck": stuck.collect::<Vec<_>>(),
        "aside": story.aside(),
    "cycle": cycle_in_words(&graph),
        "graph": graph::folded(&graph),
        "dump": story.thread_dump().filter(|_| report.scenario.is_some()),
    })
}
