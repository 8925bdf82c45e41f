//! Times the explorer against Spin, and on scenarios of other kinds at growing sizes.
//!
//! `cargo bench -p pinproof-benches --bench explorer [-- NAME]`, where NAME is `spin` or one of
//! the cases below. It prints Markdown tables.

mod spin;

use std::cell::Cell;
use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

use pinproof_models::explorer::{self, Options, Progress, Reductions};
use pinproof_models::report::{CheckResult, Profile, Verdict};
use pinproof_models::{Overrides, Scenario, catalogue};

/// With only the reductions that can also say how a scenario fails.
const NO_OUTLINE: Reductions = Reductions {
    outline: false,
    counting: false,
    ..Reductions::ALL
};

/// A name, a scenario and its model for Spin; a size that Spin proves in seconds, and a real one.
const EVERYDAY: [(&str, &str, &str, i32, i32); 3] = [
    (
        "prodcons",
        include_str!("prodcons.pin"),
        include_str!("prodcons.pml"),
        36,
        64,
    ),
    (
        "logger",
        include_str!("logger.pin"),
        include_str!("logger.pml"),
        64,
        64,
    ),
    (
        "philosophers",
        include_str!("philosophers.pin"),
        include_str!("philosophers.pml"),
        13,
        32,
    ),
];

struct Case {
    name: &'static str,
    text: &'static str,
    profile: Profile,
    reductions: Reductions,
    /// The values of the constant `N` or, if there is none, of `carriers`.
    sizes: &'static [i32],
}

fn case(name: &'static str, text: &'static str, profile: Profile, sizes: &'static [i32]) -> Case {
    // These time the search, which a proof by counting would cut short.
    let reductions = Reductions {
        counting: false,
        ..Reductions::ALL
    };
    Case {
        name,
        text,
        profile,
        reductions,
        sizes,
    }
}

fn netflix() -> &'static str {
    catalogue::find("netflix").unwrap().text
}

fn cases() -> [Case; 7] {
    [
        case("netflix", netflix(), Profile::Jdk25, &[6, 8, 16, 32]),
        Case {
            reductions: NO_OUTLINE,
            ..case("netflix-no-outline", netflix(), Profile::Jdk25, &[6, 8])
        },
        case("netflix-hang", netflix(), Profile::Jdk21, &[4, 8, 16, 64]),
        case(
            "wait-notify-pool",
            include_str!("pool.pin"),
            Profile::Jdk25,
            &[4, 8, 16],
        ),
        case(
            "bounded-queue",
            include_str!("queue.pin"),
            Profile::Jdk25,
            &[2, 3, 4],
        ),
        case(
            "readers-writers",
            include_str!("readers.pin"),
            Profile::Jdk25,
            &[2, 4, 6],
        ),
        case(
            "fork-join",
            include_str!("fork-join.pin"),
            Profile::Jdk21,
            &[8, 16, 32, 64],
        ),
    ]
}

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    // `cargo test --benches` runs this without the flag.
    if !arguments.iter().any(|it| it == "--bench") {
        return;
    }
    let only = arguments.iter().find(|it| !it.starts_with('-'));
    let is_wanted = |name: &str| only.is_none_or(|only| only == name);
    if is_wanted("spin") {
        against_spin();
    }
    let cases: Vec<_> = cases()
        .into_iter()
        .filter(|case| is_wanted(case.name))
        .collect();
    if !cases.is_empty() {
        println!("| Scenario | Profile | N | Verdict | States | Seconds | MB |");
        println!("| --- | --- | ---: | --- | ---: | ---: | ---: |");
    }
    for case in cases {
        for &size in case.sizes {
            let options = Options {
                reductions: case.reductions,
                ..Options::default()
            };
            let Measured {
                result,
                time,
                bytes,
            } = measure(case.text, case.profile, size, options);
            let (name, profile, states) = (case.name, case.profile, result.coverage.explored);
            let (verdict, seconds, megabytes) =
                (result.verdict, time.as_secs_f64(), bytes as f64 / 1e6);
            println!(
                "| {name} | {profile} | {size} | {verdict} | {states} | {seconds:.3} | {megabytes:.1} |"
            );
        }
    }
}

fn against_spin() {
    const CARRIERS: usize = 6;
    let defines = [&*format!("-DC={CARRIERS}"), "-DPIN=0"];
    let verifier = spin::Verifier::build(include_str!("netflix.pml"), &defines);
    let (spin_states, spin_time) = match verifier.and_then(|it| it.search()) {
        Ok(searched) => searched,
        Err(error) => {
            return println!("No comparison with Spin, which needs `spin` and `gcc`: {error}\n");
        }
    };
    println!("| Netflix on jdk25, {CARRIERS} carriers | States | Seconds | Times faster |");
    println!("| --- | ---: | ---: | ---: |");
    let row = |name: &str, states: u64, time: Duration| {
        let (seconds, ratio) = (time.as_secs_f64(), spin_time.div_duration_f64(time));
        println!("| {name} | {states} | {seconds:.3} | {ratio:.0} |");
    };
    row("Spin, symmetry by hand", spin_states, spin_time);
    for (name, reductions, workers) in [
        ("pinproof", Reductions::ALL, None),
        ("pinproof, no outline or counting", NO_OUTLINE, None),
        ("the same, on one core", NO_OUTLINE, NonZeroUsize::new(1)),
    ] {
        let options = Options {
            reductions,
            workers,
            ..Options::default()
        };
        let Measured { result, time, .. } =
            measure(netflix(), Profile::Jdk25, CARRIERS as i32, options);
        assert_eq!(result.verdict, Verdict::Safe);
        row(name, result.coverage.explored, time);
    }
    println!("\n| Scenario | N | Spin's states | Spin, seconds | pinproof, seconds |");
    println!("| --- | ---: | ---: | ---: | ---: |");
    for (name, text, model, spin_size, size) in EVERYDAY {
        let verifier = spin::Verifier::build(model, &[&format!("-DN={spin_size}")]);
        let (states, time) = verifier.and_then(|it| it.search()).unwrap();
        let ours = |size| {
            let measured = measure(text, Profile::Jdk25, size, Options::default());
            assert_eq!(measured.result.verdict, Verdict::Safe);
            measured.time.as_secs_f64()
        };
        let (theirs, same) = (time.as_secs_f64(), ours(spin_size));
        println!("| {name} | {spin_size} | {states} | {theirs:.3} | {same:.3} |");
        if size > spin_size {
            println!("| {name} | {size} | | | {:.3} |", ours(size));
        }
    }
    println!();
}

struct Measured {
    result: CheckResult,
    /// From the text to the result.
    time: Duration,
    /// The most that the search claimed.
    bytes: u64,
}

fn measure(text: &str, profile: Profile, size: i32, options: Options<'_>) -> Measured {
    let bytes = Cell::new(0);
    let note = |progress: Progress| bytes.set(bytes.get().max(progress.bytes));
    let start = Instant::now();
    let scenario = Scenario::parse("benchmark.pin", text).unwrap();
    let name = if text.contains("const N") {
        "N"
    } else {
        "carriers"
    };
    let program = scenario
        .program(&Overrides::default().set(name, size))
        .unwrap();
    let result = explorer::check(
        &program,
        profile,
        &Options {
            progress: Some(&note),
            ..options
        },
    );
    Measured {
        result,
        time: start.elapsed(),
        bytes: bytes.get(),
    }
}
