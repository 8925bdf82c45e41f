//! The long runs on real JDKs, which print figures of `docs/evidence.md`. `.ci/evidence` runs them.

use std::collections::BTreeMap;

use pinproof_models::{
    random,
    report::{Profile, Verdict},
};

use super::{
    Ran, example,
    jdk::{CONFIRMED, CONSISTENT, concludes, confirm_file},
};

const EXPECTED: &str = include_str!("../../../models/scenarios/expected.tsv");
const JDKS: [(Profile, u32); 2] = [(Profile::Jdk21, 21), (Profile::Jdk25, 25)];
const RUNS: usize = 5;
const RANDOM_PROGRAMS: usize = 300;

/// What went wrong, so that one bad run does not waste the others.
#[derive(Default)]
struct Complaints(Vec<String>);

impl Complaints {
    fn add(&mut self, subject: &str, ran: &Ran) {
        eprintln!("{subject}\n{}{}", ran.out, ran.err);
        self.0.push(subject.to_owned());
    }

    fn assert_none(self) {
        assert!(self.0.is_empty(), "{}", self.0.join("\n"));
    }
}

/// How many times a run that finished went through its scenario.
fn rounds(ran: &Ran) -> u64 {
    let count = ran.out.split_once("did so, in ").map(|(_, rest)| rest);
    count.map_or(0, |it| it.split(' ').next().unwrap().parse().unwrap())
}

#[test]
#[ignore = "a long run on JDK 21 and 25"]
fn catalogue() {
    let mut complaints = Complaints::default();
    println!(
        "| JDK | `safe` | The JVM failed | Rounds | Known to fail | Runs that showed it | Fewer than {RUNS} of {RUNS} |"
    );
    println!("| --- | ---: | ---: | ---: | ---: | ---: | --- |");
    for (profile, version) in JDKS {
        let (mut safe, mut failed, mut all_rounds, mut known, mut shown) = (0, 0, 0, 0, 0);
        let mut short = Vec::new();
        let rows = EXPECTED.lines().map(|it| Vec::from_iter(it.split('\t')));
        for row in rows.filter(|it| it[1] == profile.name()) {
            let [file, _, _, reachable, jvm] = row[..] else {
                panic!("{row:?} is not a row")
            };
            let run = || confirm_file(version, file, example(file));
            if reachable == "safe" {
                let ran = run();
                (safe, all_rounds) = (safe + 1, all_rounds + rounds(&ran));
                if !concludes(&ran, CONSISTENT) {
                    failed += 1;
                    complaints.add(&format!("{file} is safe, but not on {version}"), &ran);
                }
                continue;
            }
            let misses = (0..RUNS).map(|_| run());
            let misses = Vec::from_iter(misses.filter(|it| !concludes(it, CONFIRMED)));
            let hits = RUNS - misses.len();
            if jvm == "finished" {
                short.push(format!("`{file}` {hits}, which is not known to fail"));
                continue;
            }
            (known, shown) = (known + 1, shown + hits);
            short.extend((hits < RUNS).then(|| format!("`{file}` {hits}")));
            if let [_, ran, ..] = &misses[..] {
                complaints.add(&format!("{file} showed {hits} times on {version}"), ran);
            }
        }
        let (runs, short) = (known * RUNS, short.join("; "));
        println!(
            "| {version} | {safe} | {failed} | {all_rounds} | {known} | {shown} of {runs} | {short} |"
        );
    }
    complaints.assert_none();
}

/// Only a `safe` can be wrong in this way, so programs that are safe on neither JDK do not count.
#[test]
#[ignore = "a long run on JDK 21 and 25"]
fn random_programs() {
    let mut complaints = Complaints::default();
    let mut tally = BTreeMap::<u32, (u32, u32, u64)>::new();
    let with_safe_jdks = |number| {
        let text = random::numbered(number).to_string();
        let is_safe = |it| pinproof_models::check(&text, it).unwrap().verdict == Verdict::Safe;
        let jdks = Vec::from_iter(JDKS.into_iter().filter(|it| is_safe(it.0)));
        (!jdks.is_empty()).then_some((number, text, jdks))
    };
    for (number, text, jdks) in (0..).filter_map(with_safe_jdks).take(RANDOM_PROGRAMS) {
        for (_, version) in jdks {
            let ran = confirm_file(version, "random.pin", &text);
            let (safe, failed, all_rounds) = tally.entry(version).or_default();
            (*safe, *all_rounds) = (*safe + 1, *all_rounds + rounds(&ran));
            if !concludes(&ran, CONSISTENT) {
                *failed += 1;
                complaints.add(&format!("program {number} on {version}:\n{text}"), &ran);
            }
        }
    }
    println!("| JDK | `safe`, of {RANDOM_PROGRAMS} | The JVM failed | Rounds |");
    println!("| --- | ---: | ---: | ---: |");
    for (version, (safe, failed, rounds)) in tally {
        println!("| {version} | {safe} | {failed} | {rounds} |");
    }
    complaints.assert_none();
}
