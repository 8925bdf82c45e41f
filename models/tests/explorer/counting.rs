//! The proof by counting covers what it should, and nothing that fails.
//!
//! `PROPTEST_CASES=20000` makes the random tests a long run.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use pinproof_models::explorer::{self, Options, Reductions, prove_by_counting};
use pinproof_models::random::{RandomScenario, scenarios};
use pinproof_models::report::{Limit, Profile, Verdict};
use pinproof_models::{Overrides, Program, catalogue};

use crate::support::{program, seeded, sides};

/// A search that needs more is passed over.
const MAX_STATES: u64 = 10_000;

fn proves(program: &Program, profile: Profile) -> bool {
    let options = Options {
        max_states: Some(300 * program.threads.len().max(4) as u64),
        ..Options::default()
    };
    prove_by_counting(program, profile.policy(), &options)
}

/// The verdict of a search that visits states, or `None` if that is too large.
fn searched(program: &Program, profile: Profile, reductions: Reductions) -> Option<Verdict> {
    let options = Options {
        max_states: Some(MAX_STATES),
        reductions: Reductions {
            counting: false,
            ..reductions
        },
        verdict_only: true,
        workers: NonZeroUsize::new(1),
        ..Options::default()
    };
    let result = explorer::check(program, profile, &options);
    let is_cut = result.findings.is_empty() && result.coverage.limit == Some(Limit::Budget);
    (!is_cut).then_some(result.verdict)
}

/// One profile that pins in monitors, and one that does not.
fn two_profiles(scenario: &RandomScenario) -> [Profile; 2] {
    [true, false].map(|pins| {
        let some = Vec::from_iter(
            Profile::ALL
                .iter()
                .filter(|it| it.policy().monitors_pin == pins),
        );
        *some[scenario.to_string().len() % some.len()]
    })
}

#[derive(Default)]
struct Tally(RefCell<BTreeMap<&'static str, usize>>);

impl Tally {
    fn count(&self, what: &'static str) {
        *self.0.borrow_mut().entry(what).or_default() += 1;
    }

    fn of(&self, what: &str) -> usize {
        self.0.borrow().get(what).copied().unwrap_or(0)
    }
}

#[test]
fn never_proves_a_random_scenario_that_the_unreduced_search_does_not() {
    let tally = Tally::default();
    let outcome = seeded().run(&scenarios(), |scenario| {
        let program = scenario.program();
        tally.count("scenarios");
        for profile in two_profiles(&scenario) {
            if proves(&program, profile) {
                let verdict = searched(&program, profile, Reductions::NONE).or_else(|| {
                    tally.count("proved, and too large to search unreduced");
                    searched(&program, profile, Reductions::ALL)
                });
                assert!(
                    verdict.is_none_or(|it| it == Verdict::Safe),
                    "{profile}: {verdict:?}"
                );
                tally.count("proved");
            } else if profile.is_real() {
                match searched(&program, profile, Reductions::ALL) {
                    Some(Verdict::Safe) => tally.count("safe, and not proved"),
                    _ => tally.count("not safe"),
                }
            }
        }
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
    println!("{:#?}", tally.0.borrow());
    assert!(tally.of("proved") * 2 > tally.of("scenarios"));
    assert!(tally.of("safe, and not proved") * 4 < tally.of("proved"));
}

#[test]
fn never_proves_many_where_a_count_up_to_five_fails() {
    let tally = Tally::default();
    let outcome = seeded().run(&scenarios(), |scenario| {
        let program = scenario.clone().with_many().program();
        tally.count("scenarios");
        for profile in two_profiles(&scenario)
            .into_iter()
            .filter(|&it| proves(&program, it))
        {
            tally.count("proved");
            for count in 1..=5 {
                match searched(&program.with_count(count), profile, Reductions::ALL) {
                    Some(verdict) => {
                        assert!(!verdict.is_violation(), "{profile}, {count}: {verdict}")
                    }
                    None => {
                        tally.count(if count < 5 {
                            "not searched to 4"
                        } else {
                            "searched to 4"
                        });
                        break;
                    }
                }
            }
        }
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
    println!("{:#?}", tally.0.borrow());
    assert!(tally.of("proved") * 10 > tally.of("scenarios"));
    assert!(tally.of("not searched to 4") * 4 < tally.of("proved"));
}

#[test]
fn never_proves_a_thread_that_joins_its_own_array() {
    let joins_itself = program("virtual t[3] { if (id == 0) { t.join() } }");
    assert!(!proves(&joins_itself, Profile::Jdk25));
}

#[test]
fn never_proves_an_example_that_fails() {
    for example in catalogue::EXAMPLES {
        let program = example.scenario().program(&Overrides::default()).unwrap();
        for &profile in Profile::ALL.iter().filter(|&&it| proves(&program, it)) {
            let verdict = searched(&program, profile, Reductions::ALL);
            assert!(
                verdict.is_none_or(|it| it == Verdict::Safe),
                "{} on {profile}",
                example.name
            );
        }
    }
}

/// In `text`, each `‹right|wrong›` is first right, and is proved with `N` at 64. Then it is wrong,
/// is not proved, and fails with `N` at `fails_at`.
#[track_caller]
fn is_proved_unless_broken(profile: Profile, fails_at: usize, text: &str) {
    let [right, wrong] = sides(text);
    let at = |size: usize, text: &str| program(&format!("const N = {size} {text}"));
    assert!(proves(&at(64, &right), profile), "{right}");
    assert!(!proves(&at(fails_at, &wrong), profile), "{wrong}");
    assert!(!proves(&at(64, &wrong), profile), "{wrong}");
    let verdict = searched(&at(fails_at, &wrong), profile, Reductions::ALL);
    assert!(
        verdict.is_some_and(Verdict::is_violation),
        "{wrong}: {verdict:?}"
    );
}

macro_rules! each_is_proved {
    ($($name:ident: $profile:ident, $fails_at:expr, $text:expr;)+) => {$(
        #[test]
        fn $name() {
            is_proved_unless_broken(Profile::$profile, $fails_at, $text);
        }
    )+};
}

each_is_proved! {
    as_many_items_are_taken_as_put: Jdk25, 1,
        "queue q = 2  virtual p[N] { repeat (2) { q.put() } }  virtual c[N ‹|+ 1›] { q.take() socketIo() q.take() }";
    a_buffer_has_a_condition_for_each_side: Jdk25, 2,
        "lock l  condition a on l  condition b on l  int n = 0
         virtual p[N] { l.lock() while (n == 1) { a.await() } n++ ‹b|a›.signal() l.unlock() }
         virtual c[N] { l.lock() while (n == 0) { ‹b|a›.await() } n-- a.signal() l.unlock() }";
    a_buffer_in_a_monitor_notifies_all: Jdk25, 2,
        "monitor m  int n = 0
         virtual p[N] { synchronized (m) { while (n == 1) { m.wait() } n++ m.‹notifyAll|notify›() } }
         virtual c[N] { synchronized (m) { while (n == 0) { m.wait() } n-- m.‹notifyAll|notify›() } }";
    a_buffer_of_semaphores: Jdk25, 3,
        "semaphore room = 2  semaphore items = 0
         virtual p[N] { room.acquire() items.release() }  virtual c[N] { items.acquire() ‹room.release()|› }";
    only_a_daemon_may_be_left_waiting_for_work: Jdk25, 1,
        "queue q = 4  virtual r[N] { q.put() }  ‹daemon|› virtual appender { while (true) { q.take() fileIo() } }";
    a_daemon_that_polls_drains_the_queue: Jdk25, 3,
        "queue q = 2  virtual r[N] { q.put() }
         daemon platform appender { while (true) { if (‹q.poll(100)|maybe()›) { fileIo() } } }";
    a_flusher_that_never_stops_leaves_a_carrier: Jdk25, 1,
        "carriers ‹2|1›  lock l  virtual r[N] { l.lock() socketIo() l.unlock() }
         daemon virtual flusher { while (true) { l.lock() sleep() l.unlock() } }";
    a_poll_ends_once_its_flag_is_set: Jdk25, 1,
        "latch done = N  int stop = 0  virtual w[N] { done.countDown() }
         platform main { done.await() stop = ‹1|0› }  platform poller { while (!stop) { sleep() } }";
    one_philosopher_takes_the_forks_the_other_way: Jdk25, 3,
        "monitor fork[N]  fn eat(a, b) { synchronized (fork[a]) { synchronized (fork[b]) { sleep() } } }
         virtual p[N] { if (‹id == 0|false›) { eat(1, 0) } else { eat(id, (id + 1) % N) } }";
    readers_never_see_a_write: Jdk25, 1,
        "rwlock r  int writing = 0
         virtual reader[N] { r.readLock() socketIo() assert (!writing) r.readUnlock() }
         virtual writer[N] { ‹r.writeLock()|r.readLock()› writing = 1 sleep() writing = 0 ‹r.writeUnlock()|r.readUnlock()› }";
    permits_bound_the_threads_inside: Jdk25, 4,
        "semaphore s = ‹3|4›  int inside = 0
         virtual t[N] { s.acquire() assert (inside.incrementAndGet() <= 3) sleep() inside.decrementAndGet() s.release() }";
    a_main_thread_joins_its_workers: Jdk21, 2,
        "monitor m  monitor own[N]  int n = 0  unstarted virtual w[N] { synchronized (‹m|own[id]›) { n += 1 } }
         platform main { w.start() w.join() assert (n == N) }";
    pinned_threads_wait_only_for_pinned_threads: Jdk21, 2,
        "monitor m  lock l  virtual a[N] { synchronized (m) { l.lock() sleep() l.unlock() } }
         ‹platform|virtual› b { l.lock() sleep() l.unlock() }";
    a_semaphore_keeps_the_pinned_threads_below_the_carriers: Jdk21, 2,
        "carriers 3  semaphore gate = ‹1|2›  monitor span[N]  lock l  virtual b { l.lock() sleep() l.unlock() }
         virtual a[N] { gate.acquire() synchronized (span[id]) { l.lock() l.unlock() } gate.release() }";
    each_waiter_has_a_carrier_of_its_own: Jdk21, 3,
        "carriers ‹N + 1|2›  max_pool ‹N + 1|2›  monitor pool  int free = 1  virtual job[N] {
         synchronized (pool) { while (free == 0) { pool.wait() } free-- }  socketIo()
         synchronized (pool) { free++ pool.notifyAll() } }";
    a_long_timeout_is_a_stall: Jdk25, 2,
        "lock l  virtual a[N] { native { if (l.tryLock(‹5|5000›)) { l.unlock() } } }  virtual b { l.lock() sleep() l.unlock() }";
    a_pinned_read_needs_a_carrier_for_the_poller: Jdk25, 2,
        "virtual t[N] { native { ‹fileIo|socketIo›() } }";
    a_wait_for_a_class_pins: Jdk25, 3,
        "lock l  class C { ‹sleep()|l.lock() l.unlock()› }  virtual t[N] { init(C) }  virtual u { l.lock() sleep() l.unlock() }";
}

#[test]
fn permits_that_pile_up_for_ever_hide_no_hang() {
    let text = "semaphore s = 0  latch never = 1
        daemon platform source { while (true) { s.release() } }  virtual t { never.await() }";
    assert!(!proves(&program(text), Profile::Jdk25));
}

#[test]
fn a_search_that_grows_large_ends_in_a_proof_with_the_same_notes() {
    let at = |size: usize| {
        let text = format!(
            "queue q = 4  virtual request[{size}] {{ q.put() socketIo() q.put() }}
             daemon platform appender {{ while (true) {{ q.take() }} }}"
        );
        explorer::check(&program(&text), Profile::Jdk25, &Options::default())
    };
    let (small, large) = (at(2), at(64));
    assert!(!small.coverage.is_counted && large.coverage.is_counted);
    assert_eq!((large.verdict, &large.notes), (Verdict::Safe, &small.notes));
    assert!(!large.notes.is_empty());
}
