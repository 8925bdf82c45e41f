//! The state that is rebuilt from a trace must be the state that the engine was in.

use pinproof_core::analysis::Want;
use proptest::{
    strategy::{Strategy, ValueTree},
    test_runner::TestRunner,
};

use super::{Phase, Story};
use crate::{Cause, Name, Profile, Report, Wait, html};
use pinproof_models::{
    Overrides, Scenario,
    catalogue::EXAMPLES,
    explorer::{self, Options},
    random,
};

fn agrees(text: &str) -> usize {
    let program = Scenario::parse("test", text)
        .unwrap()
        .program(&Overrides::default())
        .unwrap();
    let options = Options {
        all: true,
        max_states: Some(2000),
        ..Options::default()
    };
    let results = Profile::USUAL
        .iter()
        .map(|&it| explorer::check(&program, it, &options));
    let report = Report::new(None, results.collect());
    assert!(html::page(&report).ends_with("</html>\n"));
    let saved = Report::from_json(&report.to_json()).unwrap();
    assert_eq!(
        saved.to_string(),
        report.to_string(),
        "names are read back with their parts"
    );
    let mut hangs = 0;
    for result in &report.results {
        for finding in result.findings.iter().filter(|it| it.fault.is_none()) {
            let story = Story::new(result, finding);
            let context = || format!("{text}\n{}", Report::new(None, vec![result.clone()]));
            assert_eq!(disagreement(&story), None, "{}", context());
            hangs += 1;
        }
    }
    hangs
}

fn disagreement(story: &Story) -> Option<String> {
    let (finding, world) = (story.finding, &story.end);
    let is_stuck = |name: &Name| finding.stuck.iter().any(|it| it.thread == name);
    let forgotten = world
        .threads
        .iter()
        .find(|(name, it)| it.has_run && it.ended == is_stuck(name));
    if let Some((name, _)) = forgotten {
        return Some(format!("{name} is either stuck or has ended"));
    }
    if finding.cause == Some(Cause::LockCycle) && story.wait_graph().cycle.is_empty() {
        return Some("the cycle is not named".into());
    }
    let wrong = finding.stuck.iter().find(|stuck| {
        let thread = world.thread(&stuck.thread);
        let wants = thread.pending.map(|it| (it.object, it.want));
        let is_behind = |other: &Name| {
            wants.is_some_and(|(object, want)| match want {
                Want::Join | Want::Notify => object == other,
                _ => {
                    world.holds_on(object).iter().any(|it| it.thread == other)
                        || world.queue_of(object).contains(&other)
                }
            })
        };
        let fits = match stuck.wait.object() {
            Some(object) => wants.is_some_and(|(wanted, _)| wanted == object),
            None if stuck.wait == Wait::Carrier => {
                thread.carrier.is_none() && thread.phase() != Phase::Running
            }
            None => true,
        };
        !fits || !stuck.blockers.iter().all(is_behind)
    });
    wrong.map(|stuck| format!("{stuck:?} against {:?}", world.thread(&stuck.thread)))
}

#[test]
fn on_the_catalogue() {
    assert!(EXAMPLES.iter().map(|it| agrees(it.text)).sum::<usize>() > 50);
}

#[test]
fn on_random_scenarios() {
    let (mut runner, scenarios) = (TestRunner::deterministic(), random::scenarios());
    let texts = (0..150).map(|_| {
        scenarios
            .new_tree(&mut runner)
            .unwrap()
            .current()
            .to_string()
    });
    assert!(texts.map(|text| agrees(&text)).sum::<usize>() > 50);
}
