//! JUnit XML, in the form that Maven's Surefire writes and CI servers read.

use std::io;

use itertools::Itertools;
use quick_xml::{
    Writer,
    events::{BytesDecl, BytesText, Event},
};

use super::{Alert, Case, Review, baseline::Identity};
use crate::text::printable;

struct Test {
    class: String,
    name: String,
    outcome: Outcome,
    message: String,
    details: String,
}

#[derive(Clone, Copy, PartialEq)]
enum Outcome {
    Passed,
    Skipped,
    Failure(&'static str),
    Error(&'static str),
}

impl Review {
    /// One suite, with a test for each alert and for each case that has none or is cut short.
    pub fn to_junit(&self) -> String {
        let cases = self.cases.iter().flat_map(|it| self.tests_of(it));
        let errors = self.errors.iter().map(|it| Test {
            class: "input".into(),
            name: it.file.clone(),
            outcome: Outcome::Error("bad-input"),
            message: format!("{} could not be checked", it.file),
            details: it.message.clone(),
        });
        let mut tests = cases.chain(errors).collect_vec();
        // Readers take tests of one name for runs of one test.
        let mut seen = std::collections::HashMap::new();
        for test in &mut tests {
            let count = seen
                .entry((test.class.clone(), test.name.clone()))
                .or_insert(0);
            *count += 1;
            if *count > 1 {
                test.name += &format!(" #{count}");
            }
        }
        let mut xml = Writer::new_with_indent(Vec::new(), ' ', 2);
        write_suite(&mut xml, &format!("pinproof.{}", self.command), &tests)
            .expect("it writes to memory");
        String::from_utf8(xml.into_inner()).expect("it wrote strings") + "\n"
    }

    fn tests_of(&self, case: &Case) -> Vec<Test> {
        let test = |name, outcome, message, details| Test {
            class: case.profile.to_string(),
            name,
            outcome,
            message,
            details,
        };
        let of_alert = |alert: &Alert| {
            let outcome = match () {
                () if alert.is_accepted => Outcome::Skipped,
                () if self.fails(alert) => Outcome::Failure(alert.verdict),
                () => Outcome::Passed,
            };
            let name = Identity::of(self, case, alert).in_one_line();
            test(name, outcome, alert.message.clone(), details(case, alert))
        };
        let mut tests = case.alerts.iter().map(of_alert).collect_vec();
        if case.is_cut_short || tests.is_empty() {
            let outcome = if case.is_cut_short {
                Outcome::Error("inconclusive")
            } else {
                Outcome::Passed
            };
            let said = format!("{}: {}", case.verdict, case.notes.join("; "));
            tests.push(test(case.subject.clone(), outcome, case.doubt(), said));
        }
        tests
    }
}

fn details(case: &Case, alert: &Alert) -> String {
    let mut lines = vec![
        format!("{} on {}: {}", case.subject, case.profile, alert.verdict),
        alert.message.clone(),
    ];
    lines.extend(alert.sites.iter().map(|it| format!("  at {it}")));
    for path in &alert.paths {
        lines.push(format!("\n{}", path.title));
        lines.extend(path.frames.iter().map(|it| format!("  {it}")));
    }
    lines.extend(alert.advice.iter().map(|it| format!("\n{it}")));
    lines.join("\n")
}

fn write_suite(xml: &mut Writer<Vec<u8>>, suite: &str, tests: &[Test]) -> io::Result<()> {
    let count =
        |is: fn(Outcome) -> bool| tests.iter().filter(|it| is(it.outcome)).count().to_string();
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    let head = xml.create_element("testsuite").with_attributes([
        ("name", suite),
        ("tests", &count(|_| true)),
        ("failures", &count(|it| matches!(it, Outcome::Failure(_)))),
        ("errors", &count(|it| matches!(it, Outcome::Error(_)))),
        ("skipped", &count(|it| it == Outcome::Skipped)),
        ("time", "0"),
    ]);
    head.write_inner_content(|xml| tests.iter().try_for_each(|it| write_test(xml, suite, it)))?;
    Ok(())
}

fn write_test(xml: &mut Writer<Vec<u8>>, suite: &str, test: &Test) -> io::Result<()> {
    let (class, name) = (format!("{suite}.{}", test.class), legal(&test.name));
    let (message, details) = (
        legal(&test.message),
        test.details.lines().map(legal).join("\n"),
    );
    let (tag, attributes) = match test.outcome {
        Outcome::Passed => ("system-out", vec![]),
        Outcome::Skipped => ("skipped", vec![("message", "accepted in the baseline")]),
        Outcome::Failure(kind) => ("failure", vec![("type", kind), ("message", &message)]),
        Outcome::Error(kind) => ("error", vec![("type", kind), ("message", &message)]),
    };
    let head = xml.create_element("testcase");
    let head = head.with_attributes([("classname", &*class), ("name", &name), ("time", "0")]);
    head.write_inner_content(|xml| {
        let element = xml.create_element(tag).with_attributes(attributes);
        element
            .write_text_content(BytesText::new(&details))
            .map(drop)
    })?;
    Ok(())
}

/// XML has no way to write most control characters, or these two.
fn legal(text: &str) -> String {
    printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
