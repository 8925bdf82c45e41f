//! Any bytes give an error or a diagnosis. Its reports hold no control character, and its scenario
//! is valid. That of a deadlock or a livelock fails with the same verdict and cause.

#![no_main]

use std::num::NonZeroUsize;

use pinproof_jvm::diagnose::{Diagnosis, Evidence};
use pinproof_models::explorer::{self, Options};
use pinproof_models::report::{Profile, text};
use pinproof_models::{Overrides, Scenario};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut evidence = Evidence::default();
    if let Err(error) = evidence.read("dump", bytes) {
        return assert!(!error.to_string().is_empty());
    }
    let Ok(diagnosis) = Diagnosis::of(&evidence) else {
        return;
    };
    let options = text::Options {
        color: false,
        ..Default::default()
    };
    let json = diagnosis.json(false);
    let scenario = diagnosis.scenario().unwrap_or_default();
    for output in [&diagnosis.text(options, ""), &json, &scenario] {
        assert!(
            !output.contains(|it: char| it.is_control() && it != '\n'),
            "{output:?}"
        );
    }
    if scenario.is_empty() {
        return;
    }
    let program =
        Scenario::parse("dump.pin", &scenario).and_then(|it| it.program(&Overrides::default()));
    let program = program.unwrap_or_else(|error| panic!("{error}\n{scenario}"));

    if diagnosis.verdict().is_hung() {
        let command = scenario.lines().nth(2).unwrap();
        let profile: Profile = command.rsplit(' ').next().unwrap().parse().unwrap();
        let options = Options {
            verdict_only: true,
            workers: NonZeroUsize::new(1),
            ..Options::default()
        };
        let result = explorer::check(&program, profile, &options);
        let json: serde_json::Value = serde_json::from_str(&json).unwrap();
        let found = (
            Some(result.verdict.name()),
            result.cause.map(|it| it.name()),
        );
        match json["cause"].as_str() {
            None => assert!(result.cause.is_some(), "\n{scenario}"),
            cause => assert_eq!(found, (json["verdict"].as_str(), cause), "\n{scenario}"),
        }
    }
});
