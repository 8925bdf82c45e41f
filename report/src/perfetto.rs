//! Trace Event JSON, which <https://ui.perfetto.dev> and `chrome://tracing` open.
//!
//! [`render`] draws the findings of a check. [`Trace`] draws any tracks, such as those of a run.

use serde_json::{Value, json};

use super::{
    Report, Summary,
    story::{Lane, Phase, Story},
    summary::label,
};

/// A check has no time, so each step is drawn as one millisecond.
const STEP_MICROS: f64 = 1000.0;

/// A file in the making: groups of tracks, with slices on them.
#[derive(Debug, Default)]
pub struct Trace {
    events: Vec<Value>,
    ids: usize,
}

/// What a viewer shows as a process.
#[derive(Clone, Copy, Debug)]
pub struct Group(usize);

/// What a viewer shows as a thread.
#[derive(Clone, Copy, Debug)]
pub struct Track(Group, usize);

impl Trace {
    /// Adds a group of tracks.
    pub fn group(&mut self, name: &str) -> Group {
        self.ids += 1;
        let args = json!({ "name": name });
        self.events
            .push(json!({ "ph": "M", "name": "process_name", "pid": self.ids, "args": args }));
        Group(self.ids)
    }

    /// Adds a track below the others of its group.
    pub fn track(&mut self, group: Group, name: &str) -> Track {
        self.ids += 1;
        let args = json!({ "name": name });
        self.events.push(json!({ "ph": "M", "name": "thread_name", "pid": group.0, "tid": self.ids, "args": args }));
        Track(group, self.ids)
    }

    /// Adds a slice, with times in microseconds. One that lies within another is drawn below it.
    pub fn slice(&mut self, track: Track, name: &str, start: f64, duration: f64, details: Value) {
        let Track(Group(pid), tid) = track;
        self.events.push(json!({
            "ph": "X", "name": name, "pid": pid, "tid": tid,
            "ts": start, "dur": duration, "args": details,
        }));
    }

    /// The file.
    pub fn finish(self) -> String {
        format!(
            "{:#}\n",
            json!({ "displayTimeUnit": "ms", "traceEvents": self.events })
        )
    }

    fn lane(&mut self, group: Group, lane: &Lane, moments: usize, is_object: bool) {
        let track = self.track(group, &lane.name);
        let ends = lane
            .spans
            .iter()
            .skip(1)
            .map(|span| span.from)
            .chain([moments]);
        for (span, end) in lane.spans.iter().zip(ends) {
            if is_object || !matches!(span.phase, None | Some(Phase::New | Phase::Ended)) {
                let details = json!({ "state": span.phase });
                self.slice(
                    track,
                    &span.label,
                    micros(span.from),
                    micros(end - span.from),
                    details,
                );
            }
        }
    }
}

/// A group for each finding, with a track for its steps and one for each carrier, thread and
/// object. A result with no finding is one slice that gives its verdict.
pub fn render(report: &Report) -> String {
    let mut trace = Trace::default();
    for result in &report.results {
        let title = format!("{} with {}", result.profile, result.size_in_words());
        if result.findings.is_empty() {
            let group = trace.group(&format!("{title}: {}", result.verdict));
            let track = trace.track(group, "verdict");
            let details = json!({ "covered": result.coverage_in_words() });
            trace.slice(track, result.verdict.name(), 0.0, STEP_MICROS, details);
        }
        for finding in &result.findings {
            let group = trace.group(&format!(
                "{title}: {}",
                label(finding.verdict, finding.cause)
            ));
            let story = Story::new(result, finding);
            let (timeline, moments) = (story.timeline(), story.lines.len() + 1);

            let steps = trace.track(group, "steps");
            trace.slice(steps, &story.headline(), 0.0, micros(moments), json!({}));
            for (line, number) in story.lines.iter().zip(1..) {
                let name = format!("{} {}", line.step.thread, line.sentence);
                let place = line.step.place.as_ref();
                let source = place.and_then(|it| report.statement_at(it));
                let details = json!({ "step": number, "line": place.map(ToString::to_string), "source": source });
                trace.slice(steps, &name, micros(number), STEP_MICROS, details);
            }
            for lane in timeline.carriers.iter().chain(&timeline.threads) {
                trace.lane(group, lane, moments, false);
            }
            for lane in &timeline.objects {
                trace.lane(group, lane, moments, true);
            }
        }
    }
    trace.finish()
}

fn micros(moments: usize) -> f64 {
    moments as f64 * STEP_MICROS
}
