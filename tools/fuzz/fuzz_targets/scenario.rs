//! Any bytes give a scenario or an error that prints. A scenario that is small is searched too:
//! its findings must replay, and be the same with every reduction off.

#![no_main]

use std::collections::BTreeSet;
use std::num::NonZeroUsize;

use pinproof_models::explorer::{self, Options, Reductions};
use pinproof_models::report::{CheckResult, Profile};
use pinproof_models::{Overrides, Scenario};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let scenario = Scenario::read("fuzz.pin", bytes);
    let program = match scenario.and_then(|it| it.program(&Overrides::default())) {
        Ok(program) => program,
        Err(error) => return assert!(error.to_string().starts_with("error")),
    };
    if program.threads.len() > 6 || program.carriers > 4 {
        return;
    }
    let profile = Profile::ALL[bytes.len() % Profile::ALL.len()];
    let search = |reductions| {
        let options = Options {
            all: true,
            verdict_only: true,
            max_states: Some(300),
            workers: NonZeroUsize::new(1),
            reductions,
            ..Options::default()
        };
        explorer::check(&program, profile, &options)
    };
    let reduced = search(Reductions::ALL);
    if !reduced.coverage.complete {
        return;
    }
    for finding in &reduced.findings {
        explorer::replay(&program, &reduced, finding).unwrap();
    }
    let plain = search(Reductions::NONE);
    if plain.coverage.complete {
        let found = |it: &CheckResult| {
            BTreeSet::from_iter(it.findings.iter().map(|it| (it.verdict, it.cause)))
        };
        assert_eq!(found(&reduced), found(&plain));
    }
});
