use pinproof_report::text;

use crate::{classes, listed, overwrite, scan_bytes, zip};

#[test]
fn a_damaged_class_is_skipped_and_named() {
    let mut files = classes("pool.jar", "");
    files.push(("Cut.class".into(), files[0].1[..40].into()));
    files.push(("cut.jar".into(), b"PK".into()));
    let survey = scan_bytes("a.jar", &zip(&files)).unwrap();
    assert!(listed(&survey.results[0]).contains(&"pins pool.Pool.drain".into()));
    let note = survey
        .notes
        .iter()
        .find(|it| it.starts_with("Damaged"))
        .unwrap();
    assert!(
        note.contains("a.jar!/Cut.class: it is cut short")
            && note.contains("a.jar!/cut.jar: it is not a jar"),
        "{note}"
    );
}

#[test]
fn a_class_with_any_one_byte_changed_is_read_or_skipped() {
    let (_, class) = classes("shop.jar", "")
        .into_iter()
        .find(|it| it.0.ends_with("Basket.class"))
        .unwrap();
    let changed = |at: usize| {
        let mut bytes = class.clone();
        // Each gets a name of its own, since only the first of a name is read.
        overwrite(&mut bytes, b"Basket", format!("B{at:05}").as_bytes());
        bytes[at] = bytes[at].wrapping_add(1 + (at % 3) as u8 * 100);
        (format!("{at}.class"), bytes)
    };
    let coverage = scan_bytes(
        "a.jar",
        &zip(&Vec::from_iter((0..class.len()).map(changed))),
    )
    .unwrap()
    .coverage;
    let (read, skipped) = (
        coverage["classes"].as_u64().unwrap() as usize,
        coverage["skipped"].as_array().unwrap().len(),
    );
    assert!(read > 0 && skipped > 0);
    assert_eq!(read + skipped, class.len());
}

#[test]
fn names_stay_text_in_every_format() {
    let mut files = [classes("shop.jar", ""), classes("pool.jar", "")].concat();
    for (_, bytes) in files.iter_mut().filter(|it| it.0.ends_with("Basket.class")) {
        overwrite(bytes, b"checkout", b"\x1b[2J\n<b>");
        overwrite(bytes, b"Basket", b"}\"<i>\x07");
    }
    let survey = scan_bytes("a.jar", &zip(&files)).unwrap();
    let review = survey.review();
    let json: serde_json::Value = serde_json::from_str(&survey.json()).unwrap();
    assert_eq!(
        json["results"][0]["findings"][0]["sites"][0]["method"],
        "\x1b[2J\n<b>"
    );
    assert!(serde_json::from_str::<serde_json::Value>(&review.to_sarif()).is_ok());
    let marked_up = [
        review.to_junit(),
        pinproof_report::html::review_page(&review),
    ];
    assert!(
        marked_up
            .iter()
            .all(|it| !it.contains("\"<i>") && !it.contains("\n<b>"))
    );
    let scenarios = survey
        .scenarios()
        .into_iter()
        .flat_map(|(name, text)| [name, text]);
    for output in marked_up
        .into_iter()
        .chain([survey.text(text::Options::default())])
        .chain(scenarios)
    {
        assert!(
            !output.contains("\x1b[2J") && !output.contains('\x07'),
            "{output}"
        );
    }
}
