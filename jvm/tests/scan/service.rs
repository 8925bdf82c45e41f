use pinproof_jvm::scan::{Monitors, Scan};

use crate::{fixture, listed, scan};

fn shop() -> Scan {
    scan(&[fixture("shop.jar")], &[fixture("pool.jar")])
}

#[test]
fn annotated_and_overriding_methods_are_entry_points() {
    let survey = shop().run().unwrap();
    assert_eq!(
        listed(&survey.results[0]),
        [
            "may-hang shop.Basket.checkout",
            "pins shop.Report.work",
            "pins shop.Basket.checkout"
        ]
    );
    assert!(survey.results[1].findings.is_empty());
    let finding = &survey.results[0].findings[0];
    assert_eq!(finding.resource, "the lock pool.Pool.lock");
    let lines = Vec::from_iter(
        finding
            .sites
            .iter()
            .chain(&finding.paths[0].frames)
            .map(|it| it.line.unwrap()),
    );
    assert_eq!(lines, [17, 18, 9]);
    assert!(!finding.hang.as_ref().unwrap().result.remedies.is_empty());
}

#[test]
fn with_no_libraries_every_public_method_is_an_entry_point() {
    let survey = scan(&[fixture("shop.jar"), fixture("pool.jar")], &[])
        .run()
        .unwrap();
    let found = listed(&survey.results[0]);
    assert!(
        ["pins shop.Report.unused", "pins pool.Pool.drain"]
            .iter()
            .all(|&it| found.contains(&it.into())),
        "{found:?}"
    );
}

#[test]
fn missing_classes_are_named() {
    let survey = scan(&[fixture("shop.jar")], &[]).run().unwrap();
    assert_eq!(
        survey.coverage["missing_classes"],
        serde_json::json!(["pool.Pool"])
    );
    assert!(survey.notes.iter().any(|it| it.contains("pool.Pool")));
}

#[test]
fn what_was_seen_shared_comes_first() {
    let seen_shared = [("shop.Report".into(), "work".into())].into();
    let survey = Scan {
        seen_shared,
        ..shop()
    }
    .run()
    .unwrap();
    assert_eq!(
        listed(&survey.results[0])[..2],
        ["pins shop.Report.work", "may-hang shop.Basket.checkout"]
    );
}

#[test]
fn a_frame_holds_the_monitors_round_its_line() {
    let monitors = Monitors::read(&[fixture("shop.jar")], 21).unwrap();
    let entered = |class, method, line| {
        Vec::from_iter(
            monitors
                .held_by(class, method, line)
                .iter()
                .filter_map(|it| it.line),
        )
    };
    assert_eq!(entered("shop.Basket", "checkout", Some(18)), [17]);
    assert_eq!(entered("shop.Report", "work", None), [6]);
    // It is still waiting to enter.
    assert!(entered("shop.Basket", "checkout", Some(17)).is_empty());
    assert!(entered("shop.Basket", "search", Some(12)).is_empty());
    assert!(entered("shop.Other", "checkout", Some(18)).is_empty());
}
