//! What loom and shuttle say they covered, and what stops them.

use pinproof_models::{
    catalogue,
    report::{Action, Cause, CheckResult, Engine, Limit, Profile, Verdict, Wait},
};
use pinproof_proofs::scenario::{self, Options};

use crate::{explore, kinds, kinds_of, program};

fn check(text: &str, engine: Engine) -> CheckResult {
    let options = Options {
        budget: 60_000,
        ..Options::default()
    };
    scenario::check(&program(text), Profile::Jdk21, engine, &options)
}

const BOTH: [Engine; 2] = [Engine::Loom, Engine::Shuttle];

#[test]
fn both_find_the_classic_failures() {
    let deadlock = |cause| (Verdict::Deadlock, Some(cause));
    let rows = [
        (
            "netflix",
            Profile::Jdk21,
            deadlock(Cause::CarriersExhausted),
        ),
        ("reentry", Profile::Naive, (Verdict::ExclusionBroken, None)),
        (
            "lock-order-cycle",
            Profile::Jdk21,
            deadlock(Cause::LockCycle),
        ),
        (
            "lock-order-cycle",
            Profile::Jdk25,
            deadlock(Cause::LockCycle),
        ),
    ];
    for (name, profile, expected) in rows {
        for engine in BOTH {
            let program = program(catalogue::find(name).unwrap().text);
            let result = scenario::check(&program, profile, engine, &Options::default());
            assert_eq!(
                (result.verdict, result.cause),
                expected,
                "{name}, {profile}, {engine}"
            );
        }
    }
}

#[test]
fn loom_says_how_far_it_got() {
    let small = check("lock l  virtual t[2] { l.lock() l.unlock() }", Engine::Loom);
    assert_eq!(
        (small.verdict, small.coverage.complete),
        (Verdict::Passed, true)
    );
    assert_eq!(small.coverage.preemption_bound, None);

    let larger = check(
        "lock l  virtual t[3] { l.lock() sleep() l.unlock() }",
        Engine::Loom,
    );
    assert_eq!(larger.verdict, Verdict::Passed);
    assert!(larger.coverage.preemption_bound.is_some());

    let too_large = check("virtual t[9] { sleep(1 + id) sleep() }", Engine::Loom);
    assert_eq!(
        (too_large.verdict, too_large.coverage.limit),
        (Verdict::Inconclusive, Some(Limit::Budget))
    );
}

#[test]
fn loom_names_shuttle_when_it_lacks_threads() {
    let spares = "carriers 1  monitor m  virtual t[5] { synchronized (m) { m.wait() } }";
    for text in ["carriers 4  platform p { }", spares] {
        let result = check(text, Engine::Loom);
        assert_eq!(result.verdict, Verdict::Inconclusive);
        assert_eq!(
            result.coverage.limit,
            Some(Limit::Threads { needs: 5, max: 4 })
        );
        assert_eq!(result.coverage.try_instead, Some(Engine::Shuttle));
    }
}

#[test]
fn a_schedule_that_never_ends_is_cut_off_and_counted() {
    let endless = [
        "int x = 0  virtual t { while (x == 0) { } }",
        "int x = 0  virtual t { while (x < 2) { x = 1 - x } }",
    ];
    for (text, engine) in endless
        .into_iter()
        .flat_map(|text| BOTH.map(|engine| (text, engine)))
    {
        let result = check(text, engine);
        assert_eq!(result.verdict, Verdict::Inconclusive, "{text}");
        assert!(result.coverage.cut_off > 0 && !result.coverage.complete);
    }
}

#[test]
fn a_polling_loop_that_ends_is_not_cut_off() {
    let text =
        "carriers 1  int go = 0  virtual a { while (go == 0) { sleep() } }  virtual b { go = 1 }";
    for engine in BOTH {
        let result = check(text, engine);
        assert_eq!(
            (result.verdict, result.coverage.cut_off),
            (Verdict::Passed, 0),
            "{engine}"
        );
    }
}

#[test]
fn a_daemon_that_goes_round_hides_no_hang_and_makes_none() {
    let heartbeat = "latch go = 1  lock l  daemon virtual beat { while (true) { l.lock() l.unlock() sleep() } }";
    for engine in BOTH {
        let hang = check(&format!("{heartbeat}  virtual t {{ go.await() }}"), engine);
        assert_eq!(
            (hang.verdict, hang.cause),
            (Verdict::Deadlock, Some(Cause::NeverSignalled))
        );
        assert_eq!(hang.findings[0].stuck[0].wait, Wait::Nothing);

        let late = "daemon platform late { repeat (5) { sleep() } go.countDown() }";
        let fine = check(
            &format!("{heartbeat}  {late}  virtual t {{ go.await() }}"),
            engine,
        );
        assert_eq!(fine.findings, []);
    }
}

#[test]
fn a_read_that_has_yet_to_unmount_is_no_hang_behind_a_daemon() {
    for readers in [
        "virtual t { repeat (2) { socketIo() } }",
        "virtual t { }  daemon virtual d { while (true) { socketIo() } }",
    ] {
        let beat = "daemon platform beat { while (true) { sleep() } }";
        let program = program(&format!("carriers 1  {beat}  {readers}"));
        let findings = scenario::sample(&program, Profile::Jdk25, 200).findings;
        assert!(findings.is_empty(), "{readers}");
    }
}

#[test]
fn a_daemon_that_another_can_starve_gives_the_hang_the_cause_that_the_model_does() {
    for hog in ["while (true) { yield() }", "sleep() while (true) { }"] {
        let program = program(&format!(
            "carriers 1  latch never = 1  platform p {{ never.await() }}
            daemon virtual hog {{ {hog} }}  daemon virtual beat {{ while (true) {{ sleep() }} }}"
        ));
        let found = kinds_of(&scenario::sample(&program, Profile::Jdk25, 40).findings);
        assert_eq!(found, kinds(&explore(&program, Profile::Jdk25)), "{hog}");
    }
}

#[test]
fn daemons_that_have_not_met_at_their_monitor_yet_starve_nobody() {
    let program = program(
        "monitor m  virtual t { sleep() }
        daemon virtual d[2] { while (true) { synchronized (m) { } } }",
    );
    assert_eq!(explore(&program, Profile::Jdk25).verdict, Verdict::Safe);
    let sample = scenario::sample(&program, Profile::Jdk25, 60);
    assert!(sample.findings.is_empty());
}

#[test]
fn a_hang_behind_a_daemon_that_keeps_choosing_replays() {
    let program = program(
        "platform p { d.join() }  daemon virtual d { while (true) { if (maybe()) { sleep() } } }",
    );
    let model = explore(&program, Profile::Jdk21);
    assert_eq!(
        scenario::replay(&program, &model, &model.findings[0])
            .unwrap()
            .verdict,
        Verdict::Deadlock
    );
}

#[test]
fn an_int_that_leaves_its_range_is_inconclusive() {
    let result = check("int x = 127  virtual t { x += 1 }", Engine::Shuttle);
    let object = "x".to_owned();
    assert_eq!(
        result.coverage.limit,
        Some(Limit::Range { object, line: 1 })
    );
}

#[test]
fn a_replay_refuses_steps_that_the_runtime_does_not_take() {
    let program = program(catalogue::find("netflix").unwrap().text);
    let model = explore(&program, Profile::Jdk21);
    let finding = &model.findings[0];

    let mut wrong = finding.clone();
    wrong.trace[1].action = Action::Yield;
    assert_eq!(
        scenario::replay(&program, &model, &wrong).unwrap_err().step,
        Some(1)
    );

    let on_25 = CheckResult {
        profile: Profile::Jdk25,
        ..model.clone()
    };
    let mismatch = scenario::replay(&program, &on_25, finding).unwrap_err();
    assert!(mismatch.reason.contains("no failure"), "{mismatch}");
}

#[test]
fn a_notified_waiter_that_lost_its_try_and_its_timeout_is_stuck_and_not_spinning() {
    let text = "carriers 3  monitor m  latch never = 1
        virtual waiter { synchronized (m) { m.wait(5) } }
        virtual notifier { synchronized (m) { m.notify() } }
        virtual hog { synchronized (m) { never.await() } }";
    let options = Options {
        all: true,
        budget: 100_000,
        raw_traces: true,
        ..Options::default()
    };
    let result = scenario::check(&program(text), Profile::Jdk21, Engine::Shuttle, &options);
    assert!(!result.findings.is_empty());
    assert!(
        result
            .findings
            .iter()
            .all(|it| it.verdict == Verdict::Deadlock)
    );
}
