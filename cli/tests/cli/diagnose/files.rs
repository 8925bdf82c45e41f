//! Dumps as people save them, and files that are none.

use serde_json::Value;

use super::{assert_answer, diagnose, dump, report};

const FORMS: [&str; 4] = [
    "tracer-21.json",
    "tracer-21.plain.txt",
    "monitor-cycle-25.plain.txt",
    "class-init-25.print.txt",
];

const LOG: &str = "2027-01-02 01:57:50 WARN \"pool\" is slow (again)\n{\"level\": \"info\"}\n#1 \"first\"\n\
    java.lang.IllegalStateException: closed\n";
const STACK_TRACE: &str = "java.lang.Error: late\n\tat a.B.c(B.java:1)\n\tat a.B.main(B.java:2)\n";

fn utf16(text: &str, unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}")
        .encode_utf16()
        .flat_map(unit)
        .collect()
}

#[test]
fn however_it_was_saved_the_result_is_the_same() {
    for name in FORMS {
        let text = dump(name);
        let crlf = text.replace('\n', "\r\n");
        let variants = [
            ("CRLF", crlf.clone().into_bytes()),
            ("CR", text.replace('\n', "\r").into()),
            (
                "colours",
                text.replace('\n', "\x1b[0m\x1b[K\n\x1b[1;32m")
                    .replace("main", "\x1b[31mmain\x1b(B\x1b[m")
                    .into(),
            ),
            ("BOM", format!("\u{feff}{text}").into()),
            ("PowerShell", utf16(&crlf, u16::to_le_bytes)),
            ("UTF-16BE", utf16(&text, u16::to_be_bytes)),
            ("PID line", format!("26915:\n{text}").into()),
            (
                "log",
                format!("{LOG}{text}{STACK_TRACE}{}", LOG.replace("#1", "")).into(),
            ),
            (
                "pasted",
                if name.ends_with(".json") {
                    text.clone()
                } else {
                    text.replace(' ', "\u{a0}")
                }
                .into(),
            ),
            (
                "curly quotes",
                if name.ends_with(".json") {
                    text.replace('"', "”")
                } else {
                    text.replace('"', "“").replace("- ", "– ")
                }
                .into(),
            ),
            ("trimmed", text.trim_end().into()),
            (
                "spaces",
                text.replace('\t', "    ").replace('\n', " \n").into(),
            ),
            ("double spacing", text.replace('\n', "\n\n").into()),
        ];
        let clean = report("-", &text);
        assert_eq!(clean["warnings"], Value::Array(Vec::new()), "{name}");
        for (how, bytes) in variants {
            assert_eq!(report("-", bytes), clean, "{name}, {how}");
        }
    }
}

#[test]
fn json_may_be_on_one_line_with_its_keys_sorted() {
    for name in ["tracer-21.json", "monitor-cycle-25.json"] {
        let text = dump(name);
        let compact = serde_json::from_str::<Value>(&text).unwrap().to_string();
        assert_eq!(report("-", compact), report("-", text));
    }
}

#[test]
fn a_truncated_dump_says_so_and_is_never_healthy() {
    for name in [
        "healthy-21.json",
        "healthy-21.plain.txt",
        "healthy-21.print.txt",
    ] {
        let text = dump(name);
        let in_frames = text
            .match_indices("LockSupport")
            .flat_map(|(at, _)| [at, at + text[at..].find('\n').unwrap() + 1]);
        for end in in_frames.step_by(3).filter(|&it| it > 2500) {
            let report = report("-", &text[..end]);
            assert_eq!(report["verdict"], "inconclusive", "{name} at {end}");
            assert!(
                report["warnings"][0]
                    .as_str()
                    .unwrap()
                    .contains("truncated at line"),
                "{name} at {end}"
            );
        }
        diagnose("", "-", &text[..text.find("main").unwrap()]).assert_refused("truncated at line");
    }
}

#[test]
fn a_hang_is_reported_from_the_part_that_is_left() {
    let text = dump("monitor-cycle-25.json");
    let cut = &text[..text.find("auditor").unwrap()];
    assert_answer("-", cut, "deadlock lock-cycle certain");
    assert!(
        diagnose("", "-", cut)
            .out
            .contains("<stdin> is truncated at line")
    );
}

#[test]
fn a_dump_that_has_lost_its_head_or_its_carriers_is_truncated_too() {
    let text = dump("healthy-21.plain.txt");
    assert_answer(
        "-",
        &text[text.find("#18").unwrap()..],
        "inconclusive possible",
    );
    let text = dump("pool-21.plain.txt");
    let cut = &text[..text[..text.find("ForkJoinPool-1-worker").unwrap()]
        .rfind('#')
        .unwrap()];
    assert!(
        report("-", cut)["summary"]
            .as_str()
            .unwrap()
            .contains("truncated")
    );
}

#[test]
fn other_files_are_refused_with_the_cause() {
    let deep = format!("{{\"threadDump\": {{\"x\": {}", "[".repeat(100_000));
    let refusals: [(&[u8], &str); 7] = [
        (b"", "it is empty"),
        (
            b"26915:\nCreated dump.json\n",
            "jcmd PID Thread.dump_to_file",
        ),
        (b"{\"version\": 1}", "not a thread dump"),
        (STACK_TRACE.as_bytes(), "not a thread dump"),
        (b"\x1f\x8b\x08\0\0", "compressed"),
        (deep.as_bytes(), "before its first thread"),
        (&vec![b'x'; 17 << 20], "line 1 is longer than 16 MiB"),
    ];
    for (bytes, words) in refusals {
        diagnose("", "-", bytes).assert_refused(words);
    }
    diagnose("", "missing.json", "").assert_refused("missing.json");
    diagnose("", "programs", "").assert_refused("cannot read");
}

#[test]
fn names_stay_text_everywhere() {
    let hostile = r#"\u001b[2J\u009b\u202e\"\n} virtual x { assert(false) } /*"#;
    for name in [
        hostile,
        "while",
        "carriers",
        "id",
        "9",
        "",
        "請求-١ 😀",
        "Ⓐ",
        r"\ud800",
    ] {
        for (file, old) in [
            ("tracer-21.json", "request"),
            ("monitor-cycle-25.json", "transfer"),
        ] {
            let text = dump(file).replace(old, name);
            assert_answer("-", &text, &super::answer(&report(file, "")));
            for options in ["", "--scenario", "--format json"] {
                let out = diagnose(options, "-", &text).out;
                let steers = |it: char| (it.is_control() && it != '\n') || it == '\u{202e}';
                assert!(!out.contains(steers), "{out:?}");
            }
        }
    }
}

#[test]
fn a_name_may_span_lines_in_the_forms_that_do_not_escape_it() {
    for name in ["tracer-21.plain.txt", "tracer-21.print.txt"] {
        let text = dump(name).replace("\"flusher\"", "\"flush\n\ner \"2\"\"");
        let report = report("-", text);
        let mut groups = report["threads"].as_array().unwrap().iter();
        let flusher = groups.find(|it| it["names"][0] == "flush\n\ner \"2\"");
        assert_eq!(
            flusher.unwrap()["frame"],
            "Tracer.report(Tracer.java:15)",
            "{name}"
        );
    }
}
