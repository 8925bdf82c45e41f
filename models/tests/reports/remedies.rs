use pinproof_models::{
    Overrides, Scenario,
    explorer::{self, Options},
    remedy::remedies,
    report::{Change, Load, Profile, Report, Verdict},
};

use crate::{assert_says, check, example, report};

fn advised_within(text: &str, profile: Profile, max_states: Option<u64>) -> Report {
    let mut result = check(text, profile, &Options::default());
    let (scenario, options) = (
        Scenario::parse("test.pin", text).unwrap(),
        Options {
            max_states,
            ..Options::default()
        },
    );
    result.remedies = remedies(
        &scenario,
        &Overrides::default(),
        &result,
        |program, profile| explorer::check(program, profile, &options),
    );
    report(text, result)
}

fn advised(text: &str, profile: Profile) -> Report {
    advised_within(text, profile, None)
}

#[test]
fn more_carriers_only_move_the_threshold_for_netflix() {
    let report = advised(example("netflix"), Profile::Jdk21);
    let found = report.results[0]
        .remedies
        .iter()
        .filter(|it| !it.change.is_rewrite())
        .map(|it| (it.change.clone(), it.verdict, it.relapse.clone()));
    assert_eq!(
        found.collect::<Vec<_>>(),
        [
            (
                Change::Locks {
                    monitors: vec!["span".into()]
                },
                Verdict::Safe,
                None
            ),
            (
                Change::Profile {
                    profile: Profile::Jdk25
                },
                Verdict::Safe,
                None
            ),
            // Three carriers are not enough: JDK 21 can lose the wake-up of the third.
            (
                Change::Carriers {
                    carriers: 4,
                    max_pool: None
                },
                Verdict::Safe,
                Some(Load {
                    thread: "request".into(),
                    count: 4
                })
            ),
        ]
    );
    assert_says(
        &report,
        &["only moves the threshold: 4 request threads hang again"],
    );
}

#[test]
fn a_remedy_that_does_not_work_is_called_no_fix() {
    assert_says(
        &advised(example("class-init-waiters"), Profile::Jdk21),
        &["move to JDK 24 or 25 no fix deadlock"],
    );
    assert_says(
        &advised(example("class-loading-monitor"), Profile::Jdk25),
        &["make className and archive ReentrantLocks no fix"],
    );
}

#[test]
fn only_the_monitor_that_is_enough_is_advised() {
    let report = advised(example("wait-without-spare"), Profile::Jdk21);
    assert_eq!(
        report.results[0].remedies[0].change,
        Change::Locks {
            monitors: vec!["guard".into()]
        }
    );
}

#[test]
fn wait_becomes_await_and_a_low_max_pool_is_raised() {
    let report = advised(example("pool-wait-hits-max-pool"), Profile::Jdk21);
    assert_says(
        &report,
        &[
            "make pool a ReentrantLock safe",
            "raise max_pool to 256 safe",
            "assumes short-waits",
        ],
    );
}

#[test]
fn wait_0_becomes_an_await_with_no_timeout() {
    let text = "carriers 1 max_pool 1 monitor m
        virtual waiter { synchronized (m) { notifier.start() m.wait(0) } }
        unstarted virtual notifier { }";
    assert_says(
        &advised(text, Profile::Jdk21),
        &["make m a ReentrantLock no fix deadlock (never-signalled)"],
    );
}

#[test]
fn break_and_return_unlock_exactly_the_blocks_that_they_leave() {
    let text = "carriers 1 monitor m semaphore s = 0
        fn leave() { synchronized (m) { synchronized (m) { return } } }
        virtual t[2] {
            synchronized (m) {
                while (true) { synchronized (m) { s.acquire() break } }
                m.notify()
            }
            leave()
        }
        virtual giver { s.release() s.release() }";
    assert_says(
        &advised(text, Profile::Jdk21),
        &["make m a ReentrantLock safe"],
    );
}

#[test]
fn threads_that_would_hang_anyway_are_no_sign_of_a_threshold() {
    // More callbacks would wait for permits that nobody gives, with any number of carriers.
    let report = advised(example("native-pin"), Profile::Jdk25);
    assert_says(&report, &["use 2 carriers safe for this many threads"]);
}

#[test]
fn a_check_that_is_cut_short_says_so_and_is_never_safe() {
    let report = advised_within(example("netflix"), Profile::Jdk21, Some(5));
    assert_eq!(report.results[0].remedies.len(), 3);
    assert!(
        report.results[0]
            .remedies
            .iter()
            .all(|it| it.verdict == Verdict::Inconclusive)
    );
    assert_says(
        &report,
        &["unknown no failure in", "but the check was cut short"],
    );
}

#[test]
fn a_lock_cycle_gets_no_advice_about_carriers() {
    assert_eq!(
        advised(example("lock-order-cycle"), Profile::Jdk21).results[0].remedies,
        []
    );
}

const GATED: &str = "semaphore gate = carriers  latch ready = 1
    virtual a[4] { gate.acquire() native { ready.await() } gate.release() }
    virtual b { ready.countDown() }";

#[test]
fn what_is_computed_from_carriers_grows_with_them() {
    let verdict = |carriers| {
        crate::check(
            &format!("carriers {carriers} {GATED}"),
            Profile::Jdk25,
            &Options::default(),
        )
        .verdict
    };
    assert_eq!(
        [3, 4, 6].map(verdict),
        [Verdict::Deadlock, Verdict::Deadlock, Verdict::Safe]
    );
    assert_says(
        &advised(GATED, Profile::Jdk25),
        &["use 6 carriers safe but only moves the threshold"],
    );
}

#[test]
fn a_remedy_that_needs_the_old_values_says_so() {
    let text = format!("{GATED} virtual idle[carriers] {{ }}");
    assert_says(
        &advised(&text, Profile::Jdk25),
        &[
            "use 3 carriers safe only if all that is computed from `carriers` keeps its value; otherwise deadlock",
        ],
    );
}

#[test]
fn more_carriers_are_tried_with_the_max_pool_that_they_need() {
    let threads =
        "carriers 1 latch l = 1 virtual a { native { l.await() } } virtual b { l.countDown() }";
    for (max_pool, advice) in [
        ("1", "use 2 carriers, with max_pool 256 safe"),
        ("carriers", "use 2 carriers safe"),
    ] {
        assert_says(
            &advised(&format!("max_pool {max_pool} {threads}"), Profile::Jdk25),
            &["raise max_pool to 256 no fix", advice],
        );
    }
}

#[test]
fn a_number_of_carriers_that_stays_unknown_does_not_hide_one_that_is_safe() {
    let scenario = Scenario::parse("test.pin", example("netflix")).unwrap();
    let result = check(example("netflix"), Profile::Jdk21, &Options::default());
    let found = remedies(
        &scenario,
        &Overrides::default(),
        &result,
        |program, profile| {
            let max_states = (program.carriers == 3).then_some(5);
            explorer::check(
                program,
                profile,
                &Options {
                    max_states,
                    ..Options::default()
                },
            )
        },
    );
    assert_eq!(found[2].verdict, Verdict::Safe);
}

#[test]
fn each_change_to_the_code_is_offered_where_it_cures() {
    let rows = [
        ("logback-appender", Profile::Jdk21, "block outside service"),
        (
            "futures",
            Profile::Jdk21,
            "run reactor on a platform thread",
        ),
        ("futures", Profile::Jdk21, "give up within 1 s on line"),
        ("class-init-waiters", Profile::Jdk25, "at start-up"),
        (
            "native-callback-lock",
            Profile::Jdk25,
            "with a Semaphore(1)",
        ),
    ];
    for (name, profile, advice) in rows {
        let report = advised(example(name), profile);
        assert_says(&report, &[advice]);
    }
}

#[test]
fn a_change_that_breaks_the_scenario_is_not_offered() {
    let text = |check| {
        format!(
            "carriers 1  monitor m  future f  int x = 0  virtual u {{ f.complete() }}
            virtual t[2] {{ synchronized (m) {{ x++ f.join() {check} x-- }} }}"
        )
    };
    let offers = |check| {
        let report = advised(&text(check), Profile::Jdk21);
        let mut changes = report.results[0].remedies.iter().map(|it| &it.change);
        changes.any(|it| matches!(it, Change::OutsideMonitor { .. }))
    };
    assert_eq!([offers(""), offers("assert (x == 1)")], [true, false]);
}

#[test]
fn a_timeout_is_offered_only_on_lines_that_can_have_one() {
    let text =
        "carriers 2  future ready\n class Config { ready.get() }\n virtual r[2] { init(Config) }
        virtual loader { ready.complete() }";
    assert_says(
        &advised(text, Profile::Jdk25),
        &["give up within 1 s on line 2 "],
    );
}

#[test]
fn the_thread_that_a_crowd_waits_for_is_moved_before_the_crowd() {
    let text = "carriers 2  queue events = 1  monitor session[4]
        virtual r[4] { synchronized (session[id]) { events.put() } }
        daemon virtual appender { while (true) { events.take() socketIo() } }";
    assert_says(
        &advised(text, Profile::Jdk21),
        &["run appender on a platform thread"],
    );
}
