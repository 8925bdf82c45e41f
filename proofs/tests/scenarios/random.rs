//! The runtime and the model agree on programs that nobody wrote.

use pinproof_models::{
    random::scenarios,
    report::{Engine, Profile},
};
use pinproof_proofs::scenario::{self, Options};
use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};

use crate::{explore, kinds};

proptest! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(491),
        failure_persistence: None,
        max_shrink_iters: 300,
        ..Config::default()
    })]

    #[test]
    fn the_runtime_fails_only_as_the_model_can(
        scenario in scenarios(),
        profile in prop::sample::select(Profile::ALL),
    ) {
        let program = scenario.program();
        let model = explore(&program, profile);
        let options = Options { all: true, budget: 4_000, raw_traces: true, ..Options::default() };
        for engine in [Engine::Loom, Engine::Shuttle].into_iter().filter(|_| model.coverage.complete) {
            let result = scenario::check(&program, profile, engine, &options);
            let (found, reachable) = (kinds(&result), kinds(&model));
            prop_assert!(found.is_subset(&reachable), "{engine}: {found:?}, not in {reachable:?}");
        }
    }

    #[test]
    fn every_schedule_of_the_runtime_is_a_path_of_the_model(
        scenario in scenarios(),
        profile in prop::sample::select(Profile::ALL),
    ) {
        let program = scenario.program();
        for trace in scenario::sample(&program, profile, 8) {
            let followed = scenario::follow_on_model(&program, profile, false, &trace);
            prop_assert_eq!(followed.err(), None);
        }
    }

    #[test]
    fn every_finding_of_the_explorer_replays_on_the_runtime(
        scenario in scenarios(),
        profile in prop::sample::select(Profile::ALL),
    ) {
        let program = scenario.program();
        let model = explore(&program, profile);
        for finding in &model.findings {
            prop_assert_eq!(scenario::replay(&program, &model, finding).err(), None);
        }
    }
}
