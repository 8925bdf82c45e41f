//! Rare orders in which the runtime and the model must still agree, step for step.

use pinproof_models::{
    explorer::Simulation,
    report::{Action, Profile, Step},
};
use pinproof_proofs::scenario;

use crate::{explore, program};

const SCHEDULES: usize = 800;

/// Many schedules of the runtime, each as it tells them and as the model does.
#[track_caller]
fn follow_all(profile: Profile, text: &str) -> Vec<(Vec<Step>, Vec<Step>)> {
    let program = program(text);
    let follow = |trace: Vec<Step>| {
        let model = scenario::follow_on_model(&program, profile, false, &trace).unwrap();
        (trace, model.trace().to_vec())
    };
    let traces = scenario::sample(&program, profile, SCHEDULES).traces;
    traces.into_iter().map(follow).collect()
}

#[track_caller]
fn replay_all(profile: Profile, text: &str) {
    let program = program(text);
    let model = explore(&program, profile);
    assert!(!model.findings.is_empty());
    for finding in &model.findings {
        scenario::replay(&program, &model, finding).unwrap();
    }
}

#[test]
fn blocks_that_do_not_overlap_earn_no_spare() {
    follow_all(Profile::Jdk21, "virtual t[3] { fileIo() }");
}

#[test]
fn a_wait_that_has_its_monitor_again_earns_no_spare() {
    follow_all(
        Profile::Jdk21,
        "carriers 1  monitor own[4]  virtual t[4] { synchronized (own[id]) { own[id].wait(5) } }",
    );
}

#[test]
fn a_wait_asks_for_its_spare_before_it_lets_another_waiter_go() {
    let text = "carriers 1  max_pool 2  monitor m
        virtual t[2] { synchronized (m) { m.notify() m.wait(5) } }";
    let waits = |trace: Vec<Step>| {
        let waits = (trace.into_iter()).filter(|it| matches!(it.action, Action::Wait { .. }));
        Vec::from_iter(waits.filter_map(|it| it.effect))
    };
    for (runtime, model) in follow_all(Profile::Jdk21, text) {
        assert_eq!(waits(runtime), waits(model));
    }
}

#[test]
fn a_wait_names_its_successor_even_if_another_thread_fails_just_then() {
    follow_all(
        Profile::Jdk25,
        "monitor m  platform t[3] { synchronized (m) { m.wait() } }
        platform p { repeat (6) { sleep() } assert (false) }",
    );
}

#[test]
fn a_spare_that_was_added_while_nobody_was_queued_can_be_mounted_on() {
    replay_all(
        Profile::Jdk21,
        "carriers 1  int x = 0
        virtual t { fileIo() late.start() assert (x == 0) }  unstarted virtual late { x = 1 }",
    );
}

#[test]
fn a_spare_that_only_the_jdk_would_keep_is_a_limit_and_no_difference() {
    let program = program(
        "carriers 4  int inside = 0  virtual reader[3] { fileIo() }
        virtual t[5] { inside.addAndGet(1)  assert (inside < 5)  inside.addAndGet(-1) }",
    );
    let model = explore(&program, Profile::Jdk21);
    assert_eq!(
        scenario::confirm(&program, &model, &model.findings[0]),
        None
    );
}

#[test]
fn a_notified_waiter_is_in_a_ring_though_its_timeout_is_still_to_fire() {
    replay_all(
        Profile::Jdk25,
        "carriers 1  monitor m  monitor n  latch never = 1
        virtual waiter { synchronized (n) { synchronized (m) { m.wait(5) } } }
        virtual notifier { synchronized (m) { m.notify() synchronized (n) { } } }
        virtual hog { native { never.await() } }",
    );
}

#[test]
fn an_alarm_may_ring_just_before_a_signal() {
    follow_all(
        Profile::Jdk21,
        "carriers 1  queue q = 1  platform p { q.put() }  virtual t { if (q.poll(5)) { } }",
    );
}

#[test]
fn an_assertion_that_reads_no_int_is_a_step() {
    let text = "virtual t[2] { assert (id == 0) }";
    follow_all(Profile::Jdk25, text);
    replay_all(Profile::Jdk25, "virtual t { assert (true) assert (false) }");
}

#[test]
fn a_thread_that_mounts_for_its_timeout_and_is_then_woken_replays() {
    replay_all(
        Profile::Naive,
        "monitor m  latch go = 1  virtual a { synchronized (m) { if (!go.await(5)) { go.await() } } }
        virtual b { native { go.countDown() } }",
    );
}

#[test]
fn only_a_thread_that_was_woken_before_it_mounted_can_wait_again() {
    let text =
        "semaphore s = 0  virtual t { if (s.tryAcquire(5)) { } }  platform p { s.release() }";
    let next_after = |turns: [&str; 4]| {
        let mut model = Simulation::new(&program(text), Profile::Jdk25.policy(), false).unwrap();
        let of = |model: &Simulation, thread| {
            Vec::from_iter(model.enabled().into_iter().filter(|it| it.thread == thread))
        };
        for thread in turns {
            model.apply(&of(&model, thread)[0]).unwrap();
        }
        Vec::from_iter(of(&model, "t").into_iter().map(|it| it.action))
    };
    assert_eq!(
        next_after(["t", "t", "p", "t"]),
        [Action::Retry, Action::Timeout]
    );
    assert_eq!(next_after(["t", "t", "t", "p"]), [Action::Timeout]);
}

#[test]
fn a_pinned_contender_can_be_the_successor_on_jdk_25_alone() {
    let names_one = |profile| {
        let text = "monitor m  virtual t[2] { native { synchronized (m) { sleep() } } }";
        let traces = scenario::sample(&program(text), profile, 40).traces;
        traces.iter().flatten().any(|step| !step.woke.is_empty())
    };
    assert_eq!(
        [Profile::Jdk21, Profile::Jdk25].map(names_one),
        [false, true]
    );
}
