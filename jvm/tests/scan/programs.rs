use pinproof_jvm::hazard::Verdict;
use pinproof_models::{Overrides, Scenario, explorer};

use crate::{classes, fixture, listed, overwrite, scan, scan_bytes, zip};

#[test]
fn each_program_gets_the_verdicts_and_sites_of_its_comment() {
    let survey = scan(&[fixture("programs.jar")], &[]).run().unwrap();
    // Only a program that is by itself can have no second thread that pins.
    let mut throttled = classes("programs.jar", "");
    throttled.retain(|it| !it.0.contains('$') || it.0.contains("$OneAtATime"));
    let throttled = scan_bytes("throttled.jar", &zip(&throttled)).unwrap();
    let lines = Vec::from_iter(include_str!("java/Programs.java").lines());
    let labelled = lines.windows(2).filter_map(|it| {
        Some((
            it[0].strip_prefix("    // ")?,
            it[1].split_whitespace().nth(2)?,
        ))
    });
    let mut programs = 0;
    for (label, name) in labelled {
        let (verdicts, site) = label.split_once(": ").unwrap_or((label, ""));
        let survey = if name == "OneAtATime" {
            &throttled
        } else {
            &survey
        };
        for (outcome, expected) in survey.results.iter().zip(verdicts.split(' ')) {
            let mut found = listed(outcome);
            found.retain(|it| it.split(['$', '.']).nth(1) == Some(name));
            let is_right = match expected {
                "hangs" => found.contains(&format!("may-hang Programs${site}")),
                "pins" => {
                    found.contains(&format!("pins Programs${site}"))
                        && found.iter().all(|it| it.starts_with("pins"))
                }
                _ => found.is_empty(),
            };
            assert!(
                is_right,
                "{name} {expected} on {}, not {found:?}",
                outcome.profile
            );
        }
        programs += 1;
    }
    assert_eq!(
        programs,
        lines.iter().filter(|it| it.contains("void main(")).count()
    );

    for outcome in &survey.results {
        for finding in outcome
            .findings
            .iter()
            .filter(|it| it.verdict == Verdict::MayHang)
        {
            let hang = finding
                .hang
                .as_ref()
                .unwrap_or_else(|| panic!("no scenario for {}", finding.resource));
            let program = Scenario::parse("scan", &hang.scenario)
                .unwrap()
                .program(&Overrides::default())
                .unwrap();
            assert!(
                explorer::check(&program, outcome.profile, &explorer::Options::default())
                    .verdict
                    .is_violation()
            );
            assert!(!finding.assumes.is_empty());
        }
    }
}

#[test]
fn a_loader_that_only_java_calls_pins_as_a_monitor_does() {
    let mut loader = classes("programs.jar", "");
    loader.retain(|it| !it.0.contains('$') || it.0.contains("$Loader"));
    let verdicts = |loader: &[_]| {
        let survey = scan_bytes("loader.jar", &zip(loader)).unwrap();
        Vec::from_iter(survey.results.iter().map(|it| survey.verdict(it)))
    };
    assert_eq!(verdicts(&loader), [Verdict::MayHang; 2]);
    let caller = loader.iter_mut().find(|it| it.0.ends_with("$Loader.class"));
    overwrite(&mut caller.unwrap().1, b"forName", b"byLabel");
    assert_eq!(verdicts(&loader), [Verdict::MayHang, Verdict::NothingFound]);
}

#[test]
fn kotlin_is_read_like_java() {
    let survey = scan(&[fixture("kotlin.jar")], &[]).run().unwrap();
    let mut found = listed(&survey.results[0]);
    found.sort();
    assert_eq!(
        found,
        ["may-hang Cache.size", "pins Cache.load", "pins Cache.pause"]
    );
}
