use pinproof_models::Overrides;
use pinproof_models::catalogue::EXAMPLES;

#[test]
fn every_example_checks_and_says_what_it_shows() {
    for example in EXAMPLES {
        example.scenario().program(&Overrides::default()).unwrap();
        assert_ne!(example.description(), "", "{}", example.name);
    }
}
