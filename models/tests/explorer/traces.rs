//! Traces are minimal, one for each shape, and replay.

use pinproof_models::explorer::{self, Options, Simulation};
use pinproof_models::report::{Action, Finding, Profile, Step, Wait};
use pinproof_models::{Overrides, Program, catalogue};
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::support::{all, check, label, program};

fn example(name: &str, carriers: Option<usize>) -> Program {
    let overrides = Overrides {
        carriers,
        ..Overrides::default()
    };
    catalogue::find(name)
        .unwrap()
        .scenario()
        .program(&overrides)
        .unwrap()
}

fn first(program: &Program, profile: Profile) -> Finding {
    check(program, profile, &Options::default())
        .findings
        .remove(0)
}

fn switches(trace: &[Step]) -> usize {
    trace.chunk_by(|a, b| a.thread == b.thread).count() - 1
}

#[test]
fn the_netflix_trace_has_no_needless_thread_step_or_switch() {
    for carriers in [2, 4] {
        let trace = first(&example("netflix", Some(carriers)), Profile::Jdk21).trace;
        // The holder mounts, locks and sleeps; each request mounts, enters and queues; and the
        // platform thread, which nothing can keep from running, queues too.
        assert_eq!(trace.len(), 3 + 3 * carriers + 1);
        assert_eq!(switches(&trace), carriers + 1);
    }
}

#[test]
fn a_hang_too_deep_to_reach_nearest_first_is_found_and_is_as_short() {
    let trace = first(&example("netflix", Some(40)), Profile::Jdk21).trace;
    let requests = trace
        .iter()
        .filter(|step| step.thread.starts_with("request"));
    assert_eq!(requests.count(), 3 * 40);
    assert!(trace.len() < 3 * 40 + 12, "{} steps", trace.len());
}

#[test]
fn all_has_the_hang_in_which_the_lock_is_free_and_its_next_holder_has_no_carrier() {
    let findings = check(&example("netflix", None), Profile::Jdk21, &all()).findings;
    let is_the_real_one = |finding: &Finding| {
        let woken = finding.trace.iter().flat_map(|step| &step.woke).next_back();
        let lacks_carrier = |it: &&_| {
            finding
                .stuck
                .iter()
                .any(|s| s.thread == **it && s.wait == Wait::Carrier)
        };
        woken.filter(lacks_carrier).is_some()
            && finding.stuck.iter().all(|it| it.blockers.is_empty())
    };
    assert!(findings.iter().any(is_the_real_one));
    assert!(
        !is_the_real_one(&findings[0]),
        "the shortest has the lock held"
    );
}

#[test]
fn a_fault_leaves_out_the_threads_that_it_does_not_need() {
    let text = "int x = 0  int own = 0  platform idle { sleep() }  virtual a { x = 1 own = 1 own = 2 }  virtual b { assert (!x) }";
    let trace = first(&program(text), Profile::Jdk25).trace;
    assert_eq!(
        Vec::from_iter(trace.iter().map(|step| &*step.thread)),
        ["a", "a", "b", "b"]
    );
}

#[test]
fn a_livelock_is_the_way_in_and_one_lap_by_each_spinner() {
    let finding = first(&example("spin-lock", None), Profile::Jdk25);
    let (way_in, lap) = finding.trace.split_at(finding.lap.unwrap());
    assert_eq!((way_in.len(), lap.len()), (5, 2));
    assert_ne!(lap[0].thread, lap[1].thread);
}

#[test]
fn a_trace_that_does_not_fit_says_where() {
    let netflix = example("netflix", None);
    let result = check(&netflix, Profile::Jdk21, &Options::default());
    let replay = |change: &dyn Fn(&mut Finding)| {
        let mut finding = result.findings[0].clone();
        change(&mut finding);
        explorer::replay(&netflix, &result, &finding).unwrap_err()
    };
    assert_eq!(
        replay(&|it| it.trace[2].action = Action::FileIo).step,
        Some(2)
    );
    assert_eq!(
        replay(&|it| it.trace[0].action = Action::Mount { carrier: 2 }).step,
        Some(0)
    );
    assert!(
        replay(&|it| it.trace[1].thread = "nobody".into())
            .reason
            .contains("no thread `nobody`")
    );
    assert!(
        replay(&|it| _ = it.trace.pop())
            .reason
            .contains("lead to no failure")
    );
    assert!(
        replay(&|it| it.cause = None)
            .reason
            .contains("not to deadlock")
    );
    assert!(replay(&|it| it.lap = Some(1)).reason.contains("lap"));
}

/// The failure at the end of a random schedule, if it has one.
fn wander(program: &Program, profile: Profile, rng: &mut TestRng) -> Option<Finding> {
    let mut simulation = Simulation::new(program, profile.policy(), false).unwrap();
    for _ in 0..120 {
        let steps = simulation.enabled();
        if steps.is_empty() {
            break;
        }
        simulation
            .apply(&steps[rng.next_u32() as usize % steps.len()])
            .unwrap();
    }
    simulation.finding().unwrap()
}

#[test]
fn a_random_schedule_fails_only_as_the_search_says_and_minimises_to_the_shortest() {
    let mut rng = TestRng::deterministic_rng(RngAlgorithm::default());
    let mut minimised = 0;
    for example in catalogue::EXAMPLES {
        let program = program(example.text);
        for &profile in Profile::USUAL {
            let result = check(&program, profile, &all());
            let Some(found) = (0..8).find_map(|_| wander(&program, profile, &mut rng)) else {
                continue;
            };
            let way_in = |it: &Finding| it.lap.unwrap_or(it.trace.len());
            let alike = result
                .findings
                .iter()
                .filter(|it| label(it) == label(&found));
            let shortest = alike.map(way_in).min().expect("the search finds it too");
            let short = explorer::minimise(&program, &result, &found).unwrap();
            assert_eq!(label(&short), label(&found));
            assert!(
                way_in(&short) <= shortest + shortest / 2,
                "{} on {profile}",
                example.name
            );
            explorer::replay(&program, &result, &short).unwrap();
            minimised += usize::from(way_in(&short) < found.trace.len());
        }
    }
    assert!(minimised > 20, "only {minimised} got shorter");
}
