//! Hung services that look busy or idle, and working ones that look hung.

use super::{assert_answer, diagnose, dump};

const UNDECIDED: &str = "inconclusive possible";

fn full_dumps(case: &str) -> String {
    format!("{case}-21.json {case}-21.2.json")
}

fn prints(case: &str) -> String {
    format!("{case}-21.print.txt {case}-21.2.print.txt")
}

#[test]
fn with_no_sign_of_progress_nothing_is_healthy() {
    for case in ["pile", "heartbeat", "retry", "spinning"] {
        assert_answer(&full_dumps(case), "", UNDECIDED);
    }
}

#[test]
fn a_wait_that_may_have_ended_and_begun_again_is_no_hang() {
    for case in ["replies", "rateLimit", "sender"] {
        assert_answer(&full_dumps(case), "", UNDECIDED);
    }
    let all = format!("{} {}", full_dumps("sender"), prints("sender"));
    assert_answer(&all, "", UNDECIDED);
}

#[test]
fn acceptors_that_wait_for_their_turn_are_idle() {
    let all = format!("{} {}", full_dumps("acceptors"), prints("acceptors"));
    assert_answer(&all, "", "healthy likely");
}

/// The prints are of a hang, and the full dump is of an idle process.
#[test]
fn a_calm_full_dump_cancels_no_print_that_may_be_later() {
    let json: serde_json::Value = serde_json::from_str(&dump("acceptors-21.json")).unwrap();
    let [pid, time] = ["processId", "time"].map(|it| json["threadDump"][it].as_str().unwrap());
    let taken = humantime::parse_rfc3339(time).unwrap();
    let status = |print: &str, minutes: u64| {
        let later = taken + std::time::Duration::from_mins(minutes);
        let time = humantime::format_rfc3339_seconds(later).to_string();
        let print = dump(print);
        let threads = print.splitn(3, '\n').last().unwrap();
        let print = format!(
            "{pid}:\n{}\n{threads}",
            time.replace(['T', 'Z'], " ").trim()
        );
        diagnose("", "acceptors-21.json -", print).status
    };
    for minutes in [2, 10, 15, 25, 70, 5 * 60 + 40] {
        assert_eq!(
            status("platformLockCycle-21.print.txt", minutes),
            1,
            "{minutes}"
        );
        assert_eq!(status("heartbeat-21.print.txt", minutes), 3, "{minutes}");
    }
}
