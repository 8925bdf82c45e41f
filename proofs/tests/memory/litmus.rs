//! The outcomes that the checker reaches are exactly those that the axioms allow.

use std::{
    collections::BTreeSet,
    ops::Range,
    sync::{Arc, Mutex},
};

use pinproof_proofs::{Atomic, Check, Checker, Policy, Search, Verdict};
use pinproof_runtime::{Platform, platform::Atomic as _};

use crate::{
    axioms,
    program::{LOCATIONS, Op, Outcome, Program},
};

/// One execution. It hands in its outcome when the last thread has let go of it.
struct Run {
    memory: [Atomic; LOCATIONS],
    reads: Mutex<Vec<Vec<(u64, bool)>>>,
    outcomes: Arc<Mutex<BTreeSet<Outcome>>>,
}

impl Run {
    fn thread(&self, index: usize, ops: &[Op]) {
        let read = |&op: &Op| match op {
            Op::Load(at, order) => Some((self.memory[at].load(order), false)),
            Op::Swap(at, new, order) => Some((self.memory[at].swap(new, order), true)),
            Op::Add(at, more, order) => Some((self.memory[at].fetch_add(more, order), true)),
            Op::Exchange {
                at,
                expected,
                new,
                success,
                failure,
                is_weak,
            } => {
                let result = match is_weak {
                    true => self.memory[at].compare_exchange_weak(expected, new, success, failure),
                    false => self.memory[at].compare_exchange(expected, new, success, failure),
                };
                Some((result.unwrap_or_else(|it| it), result.is_ok()))
            }
            Op::Store(at, new, order) => {
                self.memory[at].store(new, order);
                None
            }
            Op::Fence(order) => {
                Checker::fence(order);
                None
            }
        };
        let reads = ops.iter().filter_map(read).collect();
        self.reads.lock().unwrap()[index] = reads;
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        self.outcomes.lock().unwrap().insert(Outcome {
            reads: self.reads.lock().unwrap().concat(),
            memory: self.memory.each_mut().map(|it| *it.get_mut()),
        });
    }
}

/// How many carriers. The threads beyond them are bare OS threads, which leave far less to search.
const ONE_CARRIER: usize = 1;

fn reached(program: &Program, passes: &[Search], carriers: usize) -> BTreeSet<Outcome> {
    let outcomes = Arc::<Mutex<BTreeSet<_>>>::default();
    let (threads, shared) = (Arc::new(program.0.clone()), outcomes.clone());
    let check = Check::new(Policy::JDK25).carriers(carriers);
    let outcome = check.run_threads(passes, move |runtime| {
        let run = Arc::new(Run {
            memory: [0; LOCATIONS].map(Atomic::new),
            reads: Mutex::new(vec![Vec::new(); threads.len()]),
            outcomes: shared.clone(),
        });
        for index in 0..threads.len() {
            let (run, threads) = (run.clone(), threads.clone());
            let body = move || run.thread(index, &threads[index]);
            match index < carriers {
                true => drop(runtime.spawn(body)),
                false => _ = Checker::spawn(String::new(), Box::new(body)).unwrap(),
            }
        }
    });
    assert_eq!(outcome.verdict(), Verdict::Passed, "{program:?}\n{outcome}");
    outcomes.lock().unwrap().clone()
}

#[track_caller]
fn assert_same(name: &str, reached: &BTreeSet<Outcome>, allowed: &BTreeSet<Outcome>) {
    let (missed, wrong) = (allowed - reached, reached - allowed);
    assert!(
        reached == allowed,
        "{name}\nnever reached: {missed:?}\nnot allowed: {wrong:?}"
    );
}

/// A name, a program, an outcome, and whether RC11 allows that. The outcome is what is read, and
/// after a `/` what memory ends as.
#[rustfmt::skip]
const CLASSICS: &[(&str, &str, &str, bool)] = &[
    ("SB",                  "Wx1.rel Ry.acq | Wy1.rel Rx.acq",                       "00",      true),
    ("SB+sc",               "Wx1.sc Ry.sc | Wy1.sc Rx.sc",                           "00",      false),
    ("SB+rel+sc",           "Wx1.rel Ry.sc | Wy1.sc Rx.sc",                          "00",      true),
    ("SB+acq+sc",           "Wx1.sc Ry.acq | Wy1.sc Rx.sc",                          "00",      true),
    ("SB+fences",           "Wx1 F.sc Ry | Wy1 F.sc Rx",                             "00",      false),
    ("SB+fence+sc",         "Wx1 F.sc Ry | Wy1.sc Rx.sc",                            "00",      false),
    ("SB+fence",            "Wx1 F.sc Ry | Wy1 F.ar Rx",                             "00",      true),
    ("SB+swaps",            "Sx1.ar Ry.acq | Sy1.ar Rx.acq",                         "0000",    true),
    ("SB+failure",          "Wx1.sc Cy12.sc | Wy1.sc Rx.sc",                         "00",      true),
    ("SB+sc failure",       "Wx1.sc Cy12.sc.sc | Wy1.sc Rx.sc",                      "00",      false),
    ("SB+rfis",             "Wx1 Rx.sc Ry.sc | Wy1 Ry.sc Rx.sc",                     "1010",    true),
    ("3.SB",                "Wx1.sc Ry.sc | Wy1.sc Rz.sc | Wz1 F.sc Rx",             "000",     false),
    ("MP",                  "Wx1 Wy1 | Ry Rx",                                       "10",      true),
    ("MP+rel+acq",          "Wx1 Wy1.rel | Ry.acq Rx",                               "10",      false),
    ("MP+fences",           "Wx1 F.rel Wy1 | Ry F.acq Rx",                           "10",      false),
    ("MP+failure",          "Wx1 Wy1.rel | Cy02.acq Rx",                             "10",      true),
    ("MP+acq failure",      "Wx1 Wy1.rel | Cy02.acq.acq Rx",                         "10",      false),
    ("MP+update",           "Wx1 Wy1.rel | Ay1 | Ry.acq Rx",                         "120",     false),
    ("MP+own store",        "Wx1 Wy1.rel Wy2 | Ry.acq Rx",                           "20",      true),
    ("LB",                  "Rx Wy1 | Ry Wx1",                                       "11",      false),
    ("S",                   "Wx2 Wy1 | Ry Wx1",                                      "1/21",    true),
    ("S+rel+acq",           "Wx2 Wy1.rel | Ry.acq Wx1",                              "1/21",    false),
    ("R",                   "Wx1.sc Wy1.sc | Wy2.rel Rx.sc",                         "0/12",    true),
    ("R+fences",            "Wx1 F.sc Wy1 | Wy2 F.sc Rx",                            "0/12",    false),
    ("2+2W",                "Wx1.rel Wy2.rel | Wy1.rel Wx2.rel",                     "/11",     true),
    ("2+2W+sc",             "Wx1.sc Wy2.sc | Wy1.sc Wx2.sc",                         "/11",     false),
    ("CoRR",                "Wx1 Wx2 | Rx Rx",                                       "21",      false),
    ("CoRR2",               "Wx1 | Wx2 | Rx Rx | Rx Rx",                             "1221",    false),
    ("CoWR",                "Wx1 Rx | Wx2",                                          "2/1",     false),
    ("two adds",            "Ax1 | Ax1",                                             "00",      false),
    ("unlock and swap",     "Wx0.rel | Sx1.acq",                                     "0/0",     true),
    ("eight stores",        "Wx1 Wx2 Wx3 Wx4 Wx5 Wx6 Wx7 Wx8 Wy1 | Ry Rx",           "10",      true),
    ("WRC",                 "Wx1 | Rx Wy1 | Ry.acq Rx",                              "110",     true),
    ("WRC+rel+acq",         "Wx1 | Rx Wy1.rel | Ry.acq Rx",                          "110",     false),
    ("ISA2",                "Wx1 Wy1.rel | Ry F.ar Wz1 | Rz.acq Rx",                 "110",     false),
    ("RWC+fences",          "Wx1 | Rx F.sc Ry | Wy1 F.sc Rx",                        "100",     false),
    ("W+RWC",               "Wx1 Wz1.rel | Rz.acq F.sc Ry | Wy1 F.sc Rx",            "100",     false),
    ("Z6.U",                "Wx1.sc Wy1.rel | Ay1.sc Ry | Wy3.sc Rx.sc",             "130",     true),
    ("WWmerge",             "Rx.acq Ry.sc | Wx1.sc Wx2.sc | Wy1.sc Rx.sc",           "200",     true),
    ("IRIW+acq",            "Wx1.sc | Wy1.sc | Rx.acq Ry.acq | Ry.acq Rx.acq",       "1010",    true),
    ("IRIW+acq+sc",         "Wx1.sc | Wy1.sc | Rx.acq Ry.sc | Ry.acq Rx.sc",         "1010",    true),
    ("IRIW+sc",             "Wx1.sc | Wy1.sc | Rx.sc Ry.sc | Ry.sc Rx.sc",           "1010",    false),
    ("IRIW+fences",         "Wx1 | Wy1 | Rx F.sc Ry | Ry F.sc Rx",                   "1010",    false),
    ("sc through rel+acq",  "Wx1.sc Wz1.rel | Rz.acq Ry.sc | Wy1.sc Rx.sc",          "100",     false),
];

#[test]
fn the_axioms_give_the_known_answers() {
    for &(name, program, outcome, is_allowed) in CLASSICS {
        let is_it = |it: &Outcome| {
            let (reads, memory) = (
                it.reads.iter().map(|it| it.0.to_string()),
                it.memory.map(|it| it.to_string()),
            );
            format!("{}/{}", String::from_iter(reads), memory.concat()).starts_with(outcome)
        };
        let outcomes = axioms::outcomes(&Program::parse(program));
        assert_eq!(outcomes.iter().any(is_it), is_allowed, "{name}");
    }
}

#[test]
fn each_checker_reaches_just_the_allowed_outcomes_of_the_classic_shapes() {
    for &(name, program, ..) in CLASSICS {
        let program = Program::parse(program);
        let allowed = axioms::outcomes(&program);
        assert_same(
            name,
            &reached(&program, &Search::loom_unbounded(), ONE_CARRIER),
            &allowed,
        );
        let schedules = 20 * allowed.len() * allowed.len().clamp(5, 16);
        assert_same(
            name,
            &reached(&program, &Search::shuttle(schedules), ONE_CARRIER),
            &allowed,
        );
    }
}

#[test]
fn and_so_do_virtual_threads() {
    for &(name, program, ..) in CLASSICS {
        let program = Program::parse(program);
        if program.0.len() == 2 {
            let reached = reached(&program, &Search::loom_unbounded(), 2);
            assert_same(name, &reached, &axioms::outcomes(&program));
        }
    }
}

/// loom reaches every allowed outcome and no other, and shuttle no other.
fn agree_on(seeds: Range<u64>) {
    let (mut weak, mut outcomes) = (0, 0);
    for seed in seeds.clone() {
        let program = Program::random(seed);
        let (allowed, name) = (
            axioms::outcomes(&program),
            format!("seed {seed}: {program:?}"),
        );
        assert_same(
            &name,
            &reached(&program, &Search::loom_unbounded(), ONE_CARRIER),
            &allowed,
        );
        assert_same(
            &name,
            &(&reached(&program, &Search::shuttle(20), ONE_CARRIER) | &allowed),
            &allowed,
        );
        weak += usize::from(allowed != axioms::outcomes(&program.strengthened()));
        outcomes += allowed.len();
    }
    println!("{outcomes} outcomes; {weak} programs have one that no interleaving gives");
    assert!(
        weak * 20 > seeds.count(),
        "too few programs are about weak memory"
    );
}

#[test]
fn random_programs_have_just_the_allowed_outcomes() {
    agree_on(0..300);
}

#[test]
#[ignore = "takes some four minutes of CPU"]
fn ten_thousand_random_programs_have_just_the_allowed_outcomes() {
    agree_on(0..10_000);
}
