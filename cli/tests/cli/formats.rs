use serde_json::Value;

use crate::{command, example, feed, finish, pinproof};

#[test]
fn netflix_at_four_carriers_fits_one_screen_without_colour() {
    let text = pinproof("check ../models/scenarios/netflix.pin --carriers 4", "").out;
    assert!(
        text.contains("4 × request") && text.contains("[r0][r1][r2][r3]"),
        "{text}"
    );
    assert!(
        text.contains("waits for reporter; PINNED in span[0..3]"),
        "{text}"
    );
    assert!(text.lines().count() <= 40, "{text}");
    assert!(
        text.lines().all(|line| line.chars().count() <= 100),
        "{text}"
    );
    assert!(!text.contains('\x1b'));
}

#[test]
fn colour_adds_nothing_but_colour() {
    let mut child = command("check -")
        .env("CLICOLOR_FORCE", "1")
        .env_remove("NO_COLOR")
        .spawn()
        .unwrap();
    feed(&mut child, example("netflix"));
    let coloured = finish(child).out;
    assert!(coloured.contains('\x1b'));
    assert_eq!(
        anstream::adapter::strip_str(&coloured).to_string(),
        pinproof("check -", example("netflix")).out
    );
}

#[test]
fn json_keeps_the_contract() {
    let json: Value =
        serde_json::from_str(&pinproof("check - --format json", example("netflix")).out).unwrap();
    assert_eq!(json["version"], 2);
    let (hangs, safe) = (&json["results"][0], &json["results"][1]);
    for (field, value) in [
        ("profile", "jdk21"),
        ("engine", "states"),
        ("verdict", "deadlock"),
        ("cause", "carriers-exhausted"),
    ] {
        assert_eq!(hangs[field], value);
    }
    assert_eq!(hangs["carriers"], 2);
    assert_eq!(hangs["findings"][0]["cause"], "carriers-exhausted");
    assert_eq!(hangs["findings"][0]["trace"][0]["action"], "mount");
    assert_eq!(
        (safe.get("cause"), &safe["complete"]),
        (Some(&Value::Null), &Value::Bool(true))
    );
    assert!(safe["explored"].as_u64() > Some(1));
    assert_eq!(
        [&safe["assumes"], &safe["findings"]],
        [&Value::Array(Vec::new()); 2]
    );
}

#[test]
fn perfetto_has_a_track_for_each_carrier_with_its_pin() {
    let json: Value = serde_json::from_str(
        &pinproof(
            "check - --profile jdk21 --format perfetto",
            example("netflix"),
        )
        .out,
    )
    .unwrap();
    let events = json["traceEvents"].as_array().unwrap();
    for carrier in ["carrier 0", "carrier 1"] {
        let track = events
            .iter()
            .find(|it| it["name"] == "thread_name" && it["args"]["name"] == carrier)
            .unwrap();
        let last = events
            .iter()
            .rfind(|it| it["ph"] == "X" && it["tid"] == track["tid"])
            .unwrap();
        assert!(
            last["name"]
                .as_str()
                .unwrap()
                .starts_with("pinned by request[")
        );
        assert!(last["dur"].as_f64() > Some(0.0));
    }
}

#[test]
#[cfg(unix)]
fn the_replay_command_runs_whatever_the_file_is_called() {
    use std::{fs, path::Path, process::Command};

    let folder = tempfile::tempdir().unwrap();
    let name = "-it's $(a) \"b\".pin";
    fs::write(
        folder.path().join(name),
        format!("const N = 1\n{}", example("timeout-hides-stall")),
    )
    .unwrap();
    let mut check = command("check --no-timeouts --set N=2 --");
    let text = finish(check.arg(name).current_dir(&folder).spawn().unwrap()).out;
    let (_, line) = text.split_once("Replay: ").unwrap();
    let bin = Path::new(env!("CARGO_BIN_EXE_pinproof")).parent().unwrap();
    let mut shell = Command::new("/bin/sh");
    let replayed = crate::other(
        shell
            .args(["-c", line])
            .env("PATH", bin)
            .current_dir(&folder),
    );
    assert_eq!(replayed.status, 1, "{}", replayed.err);
    assert!(replayed.out.contains("N = 2, no timeouts: deadlock"));
}
