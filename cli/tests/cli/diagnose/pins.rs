//! Pin events, in each form that a JDK gives them.

use serde_json::{Value, json};

use super::{assert_answer, assert_says, diagnose, dump, report};

fn column(report: &Value, key: &str) -> Value {
    report["pins"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it[key].clone())
        .collect()
}

#[test]
fn events_are_grouped_by_the_frame_that_pins_and_ranked_by_time() {
    for file in ["pins-21.jfr", "pins-21.jfr.txt"] {
        assert_answer(file, "", "at-risk likely");
        let report = report(file, "");
        let frames = json!([
            "java.util.concurrent.ConcurrentHashMap.computeIfAbsent(line 1708)",
            "Pins$Rates.<clinit>(line 6)",
            null
        ]);
        assert_eq!(column(&report, "pinning_frame"), frames, "{file}");
        assert_eq!(column(&report, "events"), json!([1, 1, 2]), "{file}");
        assert_says(
            file,
            "",
            &[
                "1.2 s in all",
                "keep a future in the map",
                "Pins$Cart.save(line 11)",
                "a pin that never ends leaves no event",
            ],
        );
    }
    assert_says(
        "pins-25.jfr.json",
        "",
        &[
            "1 pin, 404 ms in all",
            "Do not block in Pins$Rates.<clinit>",
        ],
    );
    let json = dump("pins-25.jfr.json");
    assert_says(
        "-",
        &json.replace("\"lineNumber\": 6,", "\"lineNumber\": 6.0,"),
        &["<clinit>(line 6)"],
    );
    assert_says("-", &json[..json.len() / 2], &["events may be missing"]);
    let local = dump("pins-21.jfr.txt").replace("1.20 s", "1 m 1,20 s");
    assert_says("-", &local, &["61.2 s in all"]);
}

#[test]
fn a_traced_pin_names_the_frame_that_holds_the_monitor() {
    let text = dump("pins-21.trace.txt");
    let headless: Vec<_> = text
        .lines()
        .filter(|it| it.contains("<=="))
        .take(1)
        .collect();
    for text in [text.clone(), headless.concat()] {
        assert_answer("-", &text, "at-risk likely");
        assert_says(
            "-",
            &text,
            &["ReentrantLock in its place in Pins$Cart.save(Pins.java:11)"],
        );
    }
}

#[test]
fn stacks_that_jfr_print_has_cut_ask_for_more() {
    assert_says("pins-25.jfr.txt", "", &["--stack-depth 64"]);
}

#[test]
fn events_add_to_dumps_and_never_outweigh_a_hang() {
    assert_answer("pins-21.jfr healthy-21.json", "", "at-risk likely");
    let log = dump("pins-21.trace.txt") + &dump("tracer-21.plain.txt");
    assert_answer("-", &log, "deadlock carriers-exhausted likely");
    assert_says("-", &log, &["Pins, by the frame that pins"]);
}

#[test]
fn a_recording_with_no_event_shows_no_health() {
    assert_answer(
        "-",
        r#"{"recording": {"events": []}}"#,
        "inconclusive possible",
    );
}

#[test]
fn a_recording_may_have_several_chunks_and_a_damaged_one_is_refused() {
    let bytes = std::fs::read("tests/dumps/pins-21.jfr").unwrap();
    assert_eq!(
        column(&report("-", bytes.repeat(2)), "events"),
        json!([2, 2, 4])
    );
    for end in [4, 67, 68, bytes.len() / 2, bytes.len() - 1] {
        diagnose("", "-", &bytes[..end]).assert_refused("damaged in the chunk at byte 0");
    }
}
