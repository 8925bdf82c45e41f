//! Dumps in logs, from other tools and from newer JDKs, and excerpts.

use serde_json::json;

use super::{assert_answer, assert_says, diagnose, dump, report};

const CYCLE: &str = "deadlock lock-cycle certain";
const UNDECIDED: &str = "inconclusive possible";

#[test]
fn a_prefix_on_each_line_changes_nothing() {
    type Wrap = fn(usize, &str) -> String;
    let logs: [(&str, Wrap); 10] = [
        ("kubectl", |n, it| {
            format!("2027-01-02T12:00:{}.{n}Z {it}\n", n % 60)
        }),
        ("kubectl --prefix", |n, it| {
            format!("[pod/shop-7d9/app] {it}\n[pod/db-0/db] line {n}\n")
        }),
        ("compose", |n, it| {
            format!("\x1b[36mshop-1  |\x1b[0m {it}\ndb-1    | line {n}\n")
        }),
        ("CRI", |n, it| {
            format!("2027-01-02T12:00:00.{n}Z stdout F {it}\n")
        }),
        ("CRI in parts", |n, it| {
            match it.len() > 90 && !it.starts_with('"') {
                true => format!(
                    "2027-01-02T12:00:00.{n}Z stdout P {}\n2027-01-02T12:00:00.{n}Z stdout F {}\n",
                    &it[..60],
                    &it[60..]
                ),
                false => format!("2027-01-02T12:00:00.{n}Z stdout F {it}\n"),
            }
        }),
        ("Docker's file", |_, it| {
            format!(
                "{}\n",
                json!({"log": format!("{it}\n"), "stream": "stdout"})
            )
        }),
        ("journal", |n, it| {
            format!("Jan 02 12:{:02}:00 host java[17]: {it}\n", n % 60)
        }),
        ("logger", |n, it| {
            format!("[2027-01-02 12:00:00,{n}] INFO a.Dumper - {it}\n")
        }),
        ("pasted", |_, it| {
            format!("shop | {it}\n").replace(' ', "\u{a0}")
        }),
        ("quoted", |_, it| format!("> {it}\n")),
    ];
    for name in [
        "tracer-21.json",
        "monitor-cycle-25.plain.txt",
        "class-init-25.print.txt",
        "pins-21.jfr.txt",
    ] {
        let text = dump(name);
        let clean = report("-", &text);
        for (how, wrap) in logs {
            let lines = ["Started", "order #12 \"late\" by 3 s"]
                .into_iter()
                .chain(text.lines());
            let log: String = lines.enumerate().map(|(n, it)| wrap(n, it)).collect();
            assert_eq!(report("-", log), clean, "{name}, {how}");
        }
    }
}

#[test]
fn log_lines_that_name_a_carrier_do_not_hide_the_dump_after_them() {
    let text = dump("class-init-25.print.txt");
    let log = "INFO on Thread[#30,ForkJoinPool-1-worker-1,5,CarrierThreads]\n".repeat(12) + &text;
    let log: String = log
        .lines()
        .map(|it| format!("2027-01-02T12:00:00Z {it}\n"))
        .collect();
    assert_eq!(report("-", log)["threads"], report("-", text)["threads"]);
}

#[test]
fn a_form_feed_is_white_space() {
    let text = dump("tracer-21.json");
    assert_eq!(
        report("-", text.replace("\n ", "\n\x0c")),
        report("-", text)
    );
}

#[test]
fn other_tools_name_the_holders_of_a_cycle() {
    assert_answer("platformLockCycle-25.mxbean.txt", "", CYCLE);
    assert_answer("lockCycle-25.jhsdb.txt", "", CYCLE);
    assert_says(
        "lockCycle-25.jhsdb.txt",
        "",
        &["on JDK 25", "Cases.takeA(line 9)"],
    );
    // Without `--locks`, only its own report of the deadlock does.
    let text = dump("lockCycle-25.jhsdb.txt");
    let lines: Vec<_> = text.lines().filter(|it| !it.contains(">, (a")).collect();
    assert_answer("-", &lines.join("\n"), CYCLE);

    let twice = dump("platformLockCycle-25.mxbean.txt").repeat(2);
    assert_eq!(report("-", twice)["dumps"].as_array().unwrap().len(), 2);
}

#[test]
fn the_actuator_is_read_in_both_its_forms() {
    let text = |id: u32, other: u32| {
        format!(
            "\"t{id}\" - Thread t@{id}\n   java.lang.Thread.State: BLOCKED\n\tat app//Bank.pay(Bank.java:{id})\n\
             \t- waiting to lock <{other}a> (a java.lang.Object) owned by \"t{other}\" t@{other}\n\
             \tat java.base@21.0.10/java.lang.Thread.run(Thread.java:1583)\n\n   Locked ownable synchronizers:\n\t- None\n\n"
        )
    };
    let object = |id: u32, other: u32| {
        json!({
            "threadName": format!("t{id}"), "threadId": id, "threadState": "BLOCKED", "lockOwnerId": other,
            "lockInfo": {"className": "java.lang.Object", "identityHashCode": other}, "lockedMonitors": [],
            "stackTrace": [{"className": "Bank", "methodName": "pay", "fileName": "Bank.java", "lineNumber": id}],
        })
    };
    let title = "2027-01-02 12:00:00\nFull thread dump OpenJDK 64-Bit Server VM (21.0.10+7 mixed mode):\n\n";
    for (second, answer) in [(21, CYCLE), (99, UNDECIDED)] {
        let json = json!({"threads": [object(21, 22), object(22, second)]});
        for form in [
            format!("{title}{}{}", text(21, 22), text(22, second)),
            json.to_string(),
            format!("{json:#}"),
        ] {
            assert_answer("-", &form, answer);
            let report = report("-", &form);
            assert_eq!(
                (&report["dumps"][0]["form"], &report["warnings"]),
                (&json!("management"), &json!([]))
            );
            assert_eq!(report["threads"][0]["frame"], "Bank.pay(Bank.java:21)");
        }
    }
}

#[test]
fn newer_jdks_name_the_owners_of_locks_and_unmount_class_waiters() {
    assert_answer("lockCycle-26.json", "", CYCLE);
    assert_answer("classCycle-26.json", "", "deadlock lock-cycle likely");
    assert_says("classCycle-26.json", "", &["Cases$Config.<clinit>"]);

    let plain = dump("monitorAndLock-25.plain.txt");
    let left = plain
        .lines()
        .find(|it| it.contains("\"right\""))
        .unwrap()
        .split(' ')
        .next()
        .unwrap();
    let owned = |it: &str| match it.contains("parking to wait for") && it.contains("ReentrantLock")
    {
        true => format!("{it}, owner {left}\n"),
        false => format!("{it}\n"),
    };
    assert_answer("-", &plain.lines().map(owned).collect::<String>(), CYCLE);

    // JDK 27 writes numbers as numbers, and renames its poller.
    let numeric = dump("lockCycle-26.json")
        .replace("26.0.1+8", "27")
        .replace("\"23\"", "23")
        .replace("\"21\"", "21");
    assert_answer("-", &numeric, CYCLE);
    assert_says(
        "-",
        &numeric.replace("\"27\"", "\"99\""),
        &["JDK 99 is newer than any"],
    );
    let renamed = dump("nativeSocketReads-25.plain.txt").replace("MasterPoller", "Master-Poller");
    assert_answer("-", &renamed, "deadlock carriers-exhausted likely");
}

#[test]
fn an_excerpt_says_what_it_shows_and_what_to_collect() {
    let (plain, json) = (dump("tracer-21.plain.txt"), dump("tracer-21.json"));
    let thread = plain
        .split("\n\n")
        .find(|it| it.contains("\"request-0\""))
        .unwrap();
    let (_, frames) = thread.split_once('\n').unwrap();
    let at = json.find("\"request-0\"").unwrap();
    let (start, end) = (
        json[..at].rfind('{').unwrap(),
        at + json[at..].find('}').unwrap() + 1,
    );
    let profiler = format!(
        "线程 'worker-1'\n{frames}\n\tjdk.internal.vm.Continuation.run(Continuation.java:248)\n\
        \tjava.lang.VirtualThread.runContinuation(VirtualThread.java:221)\n"
    );
    let excerpts = [
        format!("It hangs here:\n```\n{thread}\n```\n"),
        frames.to_owned(),
        frames.replace("      ", "\tat "),
        profiler,
        format!("...\n{},\n...", &json[start..end]),
        json[start..end].replace('\n', ""),
        json[start..end].replace(
            "\"java.base\\/java.lang.VirtualThread.run(",
            "...,\n\"java.lang.VirtualThread.run(",
        ),
        json[at..end].to_owned(),
        json[at + json[at..].find('[').unwrap() + 1..end].to_owned(),
    ];
    for text in excerpts {
        assert_answer("-", &text, UNDECIDED);
        let phrases = [
            "this is an excerpt",
            "a ReentrantLock in Tracer.report",
            "Move to JDK 24",
            "--pid PID",
        ];
        assert_says("-", &text, &phrases);
        // It adds nothing to a whole dump, and takes nothing away.
        assert_answer("- healthy-21.json", &text, "healthy likely");
    }
    let exception =
        "java.lang.IllegalStateException: closed\n\tat a.B.c(B.java:1)\n\tat a.B.main(B.java:2)\n";
    diagnose("", "-", exception).assert_refused("stack trace of an exception");
}
