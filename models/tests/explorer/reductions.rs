//! No reduction, and no number of workers, changes what is found.
//!
//! `PROPTEST_CASES=100000` makes it a long run, and `PROPTEST_RNG_SEED` another one.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroUsize;

use pinproof_models::explorer::{self, Options, Reductions};
use pinproof_models::random::scenarios;
use pinproof_models::report::{CheckResult, Finding, Limit, Profile, Wait};
use pinproof_models::{Overrides, Program, catalogue};

use crate::support::{CYCLE, EXHAUSTED, FAILS, all, check, label, reachable, seeded, verdicts};

/// Scenarios that the unreduced search cannot finish within this are passed over.
const MAX_STATES: u64 = 20_000;

const ONE_AT_A_TIME: [Reductions; 4] = [
    Reductions {
        symmetry: true,
        ..Reductions::NONE
    },
    Reductions {
        forgetting: true,
        ..Reductions::NONE
    },
    Reductions {
        fusion: true,
        ..Reductions::NONE
    },
    Reductions {
        symmetry: true,
        outline: true,
        ..Reductions::NONE
    },
];

/// All that must not depend on the reductions: each shape, with the length of its trace where
/// that is the shortest.
fn essence(result: &CheckResult) -> impl PartialEq + std::fmt::Debug + use<> {
    let shape = |finding: &Finding| {
        let failed = finding.trace.last().filter(|_| finding.fault.is_some());
        let failed = failed.map(|step| {
            (
                step.thread.family().to_owned(),
                step.place.as_ref().map(|it| it.line),
                None,
            )
        });
        let stuck = finding.stuck.iter().map(|it| {
            let place = it
                .place
                .as_ref()
                .map(|it| it.line)
                .filter(|_| it.wait != Wait::Nothing);
            (
                it.thread.family().to_owned(),
                place,
                Some(it.wait == Wait::Carrier),
            )
        });
        let length = finding.lap.is_none().then_some(finding.trace.len());
        (
            label(finding),
            BTreeSet::from_iter(stuck.chain(failed)),
            length,
        )
    };
    let mut shapes: Vec<_> = result.findings.iter().map(shape).collect();
    shapes.sort();
    (
        result.verdict,
        shapes,
        result.assumes.clone(),
        result.coverage.complete,
    )
}

/// Gives the unreduced result, if it is within reach.
fn compare(program: &Program, profile: Profile, others: &[Reductions]) -> Option<CheckResult> {
    let options = |reductions| Options {
        reductions,
        max_states: Some(MAX_STATES),
        ..all()
    };
    let plain = check(program, profile, &options(Reductions::NONE));
    if plain.coverage.limit == Some(Limit::Budget) {
        return None;
    }
    for &reductions in others {
        let reduced = check(program, profile, &options(reductions));
        assert_eq!(
            essence(&reduced),
            essence(&plain),
            "{profile}, {reductions:?}"
        );
    }
    let first = check(program, profile, &Options::default());
    let (first, every) = (reachable(&first), reachable(&plain));
    assert!(
        every.split(',').any(|it| it == first),
        "{profile}: {first} is not in {every}"
    );
    Some(plain)
}

#[test]
fn random_scenarios_fail_in_the_same_shapes_with_every_reduction_on_and_off() {
    let tally = RefCell::new(BTreeMap::<String, usize>::new());
    let outcome = seeded().run(&scenarios(), |scenario| {
        let program = scenario.program();
        let one = ONE_AT_A_TIME[scenario.to_string().len() % ONE_AT_A_TIME.len()];
        for &profile in Profile::ALL {
            let labels = compare(&program, profile, &[Reductions::ALL, one])
                .map_or("too large".into(), |it| reachable(&it));
            assert!(!profile.is_real() || !labels.contains("exclusion-broken"));
            for label in labels.split(',') {
                *tally.borrow_mut().entry(label.to_owned()).or_default() += 1;
            }
        }
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
    let tally = tally.into_inner();
    println!("{tally:#?}");
    let common = [
        "safe",
        "exclusion-broken",
        "assertion-failed",
        "misuse",
        "deadlock/lock-cycle",
        "deadlock/carriers-exhausted",
        "deadlock/never-signalled",
        "deadlock/wake-up-lost",
        "livelock/carriers-exhausted",
        "livelock/never-signalled",
    ];
    for label in common {
        assert!(tally.contains_key(label), "no random scenario gave {label}");
    }
    assert!(
        tally
            .get("too large")
            .is_none_or(|&skipped| skipped * 2 < tally["safe"])
    );
}

#[test]
fn so_does_the_catalogue() {
    for example in catalogue::EXAMPLES {
        let program = example.scenario().program(&Overrides::default()).unwrap();
        for &profile in Profile::ALL {
            compare(&program, profile, &[Reductions::ALL]);
        }
    }
}

#[test]
fn any_number_of_workers_gives_the_very_same_result() {
    // Unreduced, these have batches that are large enough to be shared.
    for name in [
        "netflix",
        "spin-lock",
        "pool-lease-inside-monitor",
        "drop-when-full",
    ] {
        let scenario = catalogue::find(name).unwrap().scenario();
        let program = scenario.program(&Overrides::default()).unwrap();
        for (profile, all) in [
            (Profile::Jdk21, true),
            (Profile::Jdk21, false),
            (Profile::Jdk25, true),
        ] {
            let with = |workers| {
                let (workers, reductions) = (NonZeroUsize::new(workers), Reductions::NONE);
                explorer::check(
                    &program,
                    profile,
                    &Options {
                        all,
                        workers,
                        reductions,
                        ..Options::default()
                    },
                )
            };
            assert_eq!(with(1), with(5), "{name} on {profile}");
        }
    }
}

#[test]
fn each_reduction_keeps_its_strength() {
    let states = |name: &str, reductions| {
        let overrides = Overrides::default().set("carriers", 3);
        let program = catalogue::find(name)
            .unwrap()
            .scenario()
            .program(&overrides)
            .unwrap();
        explorer::check(
            &program,
            Profile::Jdk25,
            &Options {
                reductions,
                ..all()
            },
        )
        .coverage
        .explored
    };
    let no_outline = Reductions {
        outline: false,
        counting: false,
        ..Reductions::ALL
    };
    let no_fusion = Reductions {
        fusion: false,
        ..no_outline
    };
    let no_symmetry = Reductions {
        symmetry: false,
        ..no_outline
    };
    let counts =
        |name| [Reductions::ALL, no_outline, no_fusion, no_symmetry].map(|it| states(name, it));
    assert_eq!(
        [counts("netflix"), counts("guarded-counter")],
        [[307, 3223, 93914, 83505], [56, 955, 1657, 955]]
    );
}

/// The outline lets a platform thread join a whole array at once only where that changes nothing.
#[test]
fn the_outline_loses_no_failure_that_the_order_of_joins_causes() {
    let scenarios = [
        // Another thread starts them, so the join can miss one.
        ("int done = 0  unstarted virtual w[2] { assert (!done) }
          platform s { w.start() }  platform j { w.join() done = 1 }", FAILS),
        // A virtual joiner with no carrier strands the platform one behind it.
        ("carriers 1  latch done = 1  virtual w[2] { }  virtual v { w.join() }  platform j { w.join() done.countDown() }
          unstarted virtual hog { native { done.await() } }  platform s { w.join() hog.start() }", EXHAUSTED),
        // It needs a carrier after its join, and keeps one if it is pinned.
        ("carriers 1  latch done = 1  virtual w[2] { }  virtual v { w.join() done.countDown() }  virtual hog { native { done.await() } }", EXHAUSTED),
        ("carriers 1  virtual w[2] { }  virtual v { native { w.join() } }", EXHAUSTED),
        ("lock l  virtual w[2] { l.lock() l.unlock() }  virtual j { l.lock() w.join() }", CYCLE),
        ("lock l  virtual w[2] { l.lock() l.unlock() }  platform j { l.lock() w.join() }", CYCLE),
    ];
    for (text, expected) in scenarios {
        assert_eq!(verdicts(Profile::Jdk25, text), expected);
    }
}

#[test]
fn random_scenarios_give_the_very_same_result_with_one_worker_or_many() {
    let large = Cell::new(0);
    let outcome = seeded().run(&scenarios(), |scenario| {
        let profile = Profile::ALL[scenario.to_string().len() % Profile::ALL.len()];
        for reductions in [Reductions::NONE, Reductions::ALL] {
            let with = |workers| {
                let options = Options {
                    workers: NonZeroUsize::new(workers),
                    reductions,
                    max_states: Some(MAX_STATES),
                    ..all()
                };
                explorer::check(&scenario.program(), profile, &options)
            };
            let alone = with(1);
            assert_eq!(alone, with(4), "{profile}, {reductions:?}");
            large.set(large.get() + usize::from(alone.coverage.explored >= MAX_STATES / 2));
        }
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
    // A small search has no batch that is worth sharing.
    assert!(large.get() >= 10, "only {} were large", large.get());
}
