//! The runtime and the model agree on programs that nobody wrote.

use std::{collections::BTreeSet, env, iter, num::NonZero, ops::Range, sync::Mutex, thread};

use pinproof_models::{
    Program,
    random::{self, RandomScenario},
    report::{CheckResult, Engine, Profile, Verdict},
};
use pinproof_proofs::scenario::{self, Options};

use crate::{
    explore,
    properties::{
        Holds, are_reachable, can_hold_carriers_on_25, excludes, has_carriers_enough,
        is_path_of_model, parses_to, replays,
    },
    tally::{SCHEDULES, Tally},
};

const SEEDED: Range<u64> = 0..300;
/// After so many, a long run has said enough.
const MOST_FAILURES: usize = 10;

/// The smallest form of that program that breaks `property`, and how it does.
fn shrunk(number: u64, property: impl Fn(&Program) -> Holds) -> (RandomScenario, String) {
    let smallest = random::shrink(number, |it| property(&it.program()).is_err());
    let how = property(&smallest.program()).unwrap_err();
    (smallest, how)
}

/// Goes on past a program that fails, so that one run shows each kind of failure.
fn examine_all(numbers: Range<u64>, workers: usize) -> Tally {
    let (numbers, tally, failing) = (
        Mutex::new(numbers),
        Tally::default(),
        Mutex::new(Vec::new()),
    );
    let next = || {
        let has_seen_enough = failing.lock().unwrap().len() >= MOST_FAILURES;
        numbers.lock().unwrap().next().filter(|_| !has_seen_enough)
    };
    let work = || {
        for number in iter::from_fn(next) {
            if number % 10_000 == 9_999 {
                eprintln!("program {}", number + 1);
            }
            if tally.examine(&random::numbered(number).program()).is_err() {
                let (smallest, how) = shrunk(number, |it| Tally::default().examine(it));
                eprintln!("Program {number}: {how}\n{smallest}");
                failing.lock().unwrap().push(number);
            }
        }
    };
    thread::scope(|scope| (0..workers).for_each(|_| drop(scope.spawn(work))));
    assert_eq!(failing.into_inner().unwrap(), [0; 0], "these programs fail");
    tally
}

#[test]
fn every_property_holds_and_every_verdict_is_reached() {
    let tally = examine_all(SEEDED, 2);
    tally.print();
    let labels = [
        "assertion-failed",
        "deadlock (carriers-exhausted)",
        "deadlock (lock-cycle)",
        "deadlock (never-signalled)",
        "deadlock (wake-up-lost)",
        "exclusion-broken",
        "livelock (carriers-exhausted)",
        "livelock (lock-cycle)",
        "livelock (never-signalled)",
        "misuse",
        "safe",
        "stall (carriers-exhausted)",
    ];
    let missing = Vec::from_iter(labels.iter().filter(|&&it| !tally.has_reached(it)));
    assert!(missing.is_empty(), "no program gave {missing:?}");
}

#[test]
fn laps_of_work_on_locals_need_not_show_on_the_runtime() {
    let text = "carriers 1  semaphore turn[2] = 1  int x = 0  virtual t[2] { while (true) { native {
        for (int i = x; i < 2; i++) { if (maybe()) { continue } turn[i].acquire() turn[i].release() } } } }";
    let scenario = pinproof_models::Scenario::parse("test.pin", text).unwrap();
    Tally::default()
        .examine(&scenario.program(&Default::default()).unwrap())
        .unwrap();
}

#[test]
fn they_hold_on_the_other_jdks() {
    for (number, profile) in SEEDED.zip(
        [Profile::Jdk22, Profile::Jdk23, Profile::Jdk26]
            .into_iter()
            .cycle(),
    ) {
        let property = |program: &Program| Tally::default().examine_under(program, profile);
        let holds = property(&random::numbered(number).program()).is_ok();
        assert!(holds, "on {profile}: {:?}", shrunk(number, property));
    }
}

/// `PROGRAMS=A..B` takes others, and `WORKERS` sets how many are examined at once.
#[test]
#[ignore = "a long run, for `.ci/evidence`"]
fn long_run() {
    let numbers = env::var("PROGRAMS").unwrap_or("0..100000".into());
    let (first, end) = numbers.split_once("..").expect("write PROGRAMS as A..B");
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    let workers = env::var("WORKERS").map_or(cores, |it| it.parse().unwrap());
    examine_all(first.parse().unwrap()..end.parse().unwrap(), workers).print();
}

#[test]
fn loom_fails_only_as_the_model_can() {
    let options = Options {
        all: true,
        budget: 4_000,
        raw_traces: true,
        ..Options::default()
    };
    for (number, &profile) in SEEDED.zip(Profile::ALL.iter().cycle()) {
        let property = |program: &Program| {
            let result = scenario::check(program, profile, Engine::Loom, &options);
            are_reachable(&result.findings, &explore(program, profile))
        };
        let holds = property(&random::numbered(number).program()).is_ok();
        assert!(holds, "on {profile}: {:?}", shrunk(number, property));
    }
}

#[test]
fn the_programs_use_the_whole_language() {
    let texts = String::from_iter((0..1_000).map(|it| random::numbered(it).to_string()));
    let forms = "carriers |max_pool |expect |const |\nint |\nmonitor |\nlock |fair lock |condition |\
        \nrwlock |fair rwlock |future |reply.get(5)|\nsemaphore |fair semaphore |latch |queue |class |fn |\nvirtual |\nplatform |\
        \nunstarted |daemon virtual|daemon platform|daemon unstarted|t0 {|t0[2]|\
        synchronized (|.wait()|.wait(5)|.wait(id)|.notify()|.notifyAll()|.lock()|.unlock()|\
        c.await()|c.await(5)|.signal()|.signalAll()|.readLock()|.readUnlock()|.writeLock()|\
        .writeUnlock()|.acquire()|.release()|go.await()|go.await(5)|.countDown()|.put()|.take()|\
        .start()|.join()|[0].join()|sleep()|sleep(id)|socketIo()|fileIo()|yield()|native {|init(|\
        f()|x = |y += |y -= |if (|else {|else if|while (|repeat (|break|return|assert (|\
        .tryLock()|.tryLock(5)|.tryAcquire()|.tryAcquire(5)|.offer()|.offer(5)|.poll()|.poll(5)|\
        .compareAndSet(|.addAndGet(|.incrementAndGet()|y++|--y|systemIo()|select()|loadClass {|(2000)|\
        for (|continue|try {|finally|synchronized fn|int seen|mine[x]|maybe()|true|false|-(|!(|;";
    let operators = "+ - * / % < <= > >= == != && ||"
        .split(' ')
        .map(|it| format!(" {it} "));
    let forms = forms.split('|').map(str::to_owned).chain(operators);
    let missing = BTreeSet::from_iter(forms.filter(|it| !texts.contains(it)));
    assert!(missing.is_empty(), "no program has {missing:?}");
}

/// A seeded program breaks `twin` with these `words`, and shrinks to a few lines.
#[track_caller]
fn assert_caught(words: &str, twin: impl Fn(&Program) -> Holds) {
    let breaks = |&number: &u64| twin(&random::numbered(number).program()).is_err();
    let number = SEEDED.into_iter().find(breaks).expect("the twin got by");
    let (smallest, how) = shrunk(number, twin);
    println!("Program {number}: {how}\n{smallest}");
    assert!(how.contains(words), "{how}");
    assert!(smallest.to_string().lines().count() <= 16, "{smallest}");
}

#[test]
fn twin_naive_does_not_exclude() {
    assert_caught("exclusion is broken", |it| {
        excludes(&explore(it, Profile::Naive).findings)
    });
}

#[test]
fn twin_carriers_run_out_on_21_and_with_a_pin_or_a_loop_on_25() {
    for (profile, can_hold) in [(Profile::Jdk21, false), (Profile::Jdk25, true)] {
        assert_caught("carriers run out", |it| {
            match can_hold_carriers_on_25(it) == can_hold {
                true => has_carriers_enough(&explore(it, profile).findings),
                false => Ok(()),
            }
        });
    }
}

#[test]
fn twin_the_model_of_21_cannot_follow_the_runtime_of_25() {
    assert_caught("the model cannot follow", |it| {
        let traces = scenario::sample(it, Profile::Jdk25, SCHEDULES).traces;
        (traces.iter()).try_for_each(|trace| is_path_of_model(it, Profile::Jdk21, trace))
    });
}

#[test]
fn twin_the_runtime_of_21_fails_as_the_model_of_25_cannot() {
    assert_caught("the model cannot reach", |it| {
        let sample = scenario::sample(it, Profile::Jdk21, SCHEDULES);
        are_reachable(&sample.findings, &explore(it, Profile::Jdk25))
    });
}

#[test]
fn twin_the_runtime_of_25_does_not_hang_as_the_model_of_21() {
    assert_caught("the runtime cannot follow", |it| {
        let misnamed = CheckResult {
            profile: Profile::Jdk25,
            ..explore(it, Profile::Jdk21)
        };
        let mut hangs = (misnamed.findings.iter()).filter(|it| it.verdict == Verdict::Deadlock);
        hangs.try_for_each(|hang| replays(it, &misnamed, hang).map(drop))
    });
}

#[test]
fn twin_a_printer_that_drops_a_word_prints_another_program() {
    for dropped in ["fair ", "daemon "] {
        assert_caught("it prints as another program", |it| {
            parses_to(&it.to_string().replace(dropped, ""), it)
        });
    }
}
