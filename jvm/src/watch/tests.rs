//! Runs that are acted out on the agent's recorder, with no JVM. `.ci/watch-test` has real ones.

use std::{
    cell::RefCell,
    fs::{self, File},
    sync::atomic::AtomicU64,
};

use pinproof_agent::{
    event::{Op, Op::*, Order, Place, Root, Root::*, Timeout},
    hash,
    log::Entry,
    recorder::{RawFrame, Recorder, Stack},
    table::{Table, WORDS},
};
use pinproof_classfile::Reader;
use pinproof_core::Profile::{Jdk21, Jdk25};

use tempfile::NamedTempFile;

use super::{ReadError, Record};

const MAIN: u64 = 1;

struct Stage<'a> {
    recorder: Recorder<'a, &'a File>,
    /// Each frame that has been used, as `class method`.
    frames: RefCell<Vec<String>>,
    threads: RefCell<u64>,
}

struct Frames<'a>(&'a RefCell<Vec<String>>, Vec<String>);

impl Stack for Frames<'_> {
    fn frames(&self) -> Vec<RawFrame> {
        let mut all = self.0.borrow_mut();
        let first = all.len();
        all.extend(self.1.iter().cloned());
        (first..all.len()).map(|it| (it, 0)).collect()
    }

    fn describe(&self, (index, _): RawFrame) -> Option<Entry> {
        let all = self.0.borrow();
        let (class, method) = all[index].split_once(' ')?;
        Some(Entry::Frame {
            class: class.into(),
            method: method.into(),
            file: "App.java".into(),
            line: 1,
            native: false,
        })
    }

    fn class(&self) -> String {
        "App".into()
    }
}

/// One thread.
#[derive(Clone, Copy)]
struct Actor<'a>(&'a Stage<'a>, u64);

impl Actor<'_> {
    fn at(self, place: Place, object: u32, method: &str) -> Self {
        let jdk = match place.op().unwrap() {
            Lock | Unlock => "java/util/concurrent/locks/ReentrantLock lock",
            Permit | Release | Permits => "java/util/concurrent/Semaphore acquire",
            Latch | Park | Signal => "java/util/concurrent/CountDownLatch await",
            Sleep => "java/lang/Thread sleep",
            _ => "",
        };
        let frames = Frames(&self.0.frames, vec![jdk.into(), format!("App {method}")]);
        (self.0.recorder).step((self.1, Some(Platform)), place, object, &frames);
        self
    }

    fn does(self, op: Op, object: u32, method: &str) -> Self {
        self.at(
            Place::new(op).labelled(hash(method.bytes())),
            object,
            method,
        )
    }

    fn leaves(self) -> Self {
        self.does(Leave, 0, "")
    }

    fn sleeps_under(self, lock: u32) -> Self {
        self.does(Lock, lock, "log")
            .does(Sleep, 9, "log")
            .leaves()
            .does(Unlock, lock, "log")
    }

    fn parks_on(self, latch: u32, timeout: Timeout) -> Self {
        let waiting = self.at(Place::new(Latch).within(timeout), latch, "fetch");
        waiting.does(Park, 9, "fetch").leaves().leaves()
    }

    fn nests(self, outer: u32, inner: u32, method: &str) -> Self {
        self.does(Monitor, outer, method)
            .does(Monitor, inner, method)
            .leaves()
            .leaves()
    }

    fn ends(self) {
        self.0.recorder.end(self.1);
    }
}

impl<'a> Stage<'a> {
    fn start(&'a self, root: Root) -> Actor<'a> {
        let thread = self.threads.replace_with(|it| *it + 1);
        self.recorder.start(MAIN, thread, root);
        Actor(self, thread)
    }

    /// Four virtual threads, which never meet but are in no order.
    fn crowd(&'a self, work: impl Fn(Actor<'a>) -> Actor<'a>) {
        (0..4).for_each(|_| work(self.start(Virtual)).ends());
    }

    fn join(&self) {
        self.recorder.order(MAIN, Order::Joined, 0);
    }
}

fn record(end: Entry, play: impl for<'a> FnOnce(&'a Stage<'a>)) -> Record {
    let words = Vec::from_iter((0..WORDS).map(|_| AtomicU64::new(0)));
    let (table, log) = (Table::new(&words).unwrap(), NamedTempFile::new().unwrap());
    let stage = Stage {
        recorder: Recorder::new(table, log.as_file()),
        frames: RefCell::default(),
        threads: RefCell::new(MAIN + 1),
    };
    stage.recorder.log(&Entry::Jvm { jdk: 21 });
    stage.recorder.begin(MAIN);
    Actor(&stage, MAIN).leaves();
    play(&stage);
    stage.recorder.log(&end);
    let log = fs::read(log.path()).unwrap();
    let mut reader = Reader::new(&log, 0);
    let entries = std::iter::from_fn(|| Entry::read(&mut reader));
    Record::of(vec![entries.chain(table.entries()).collect()]).unwrap()
}

/// The verdicts on JDK 21 and 25, and the methods of the first finding.
fn summary(record: &Record) -> String {
    let survey = record.judge("test", &[Jdk21, Jdk25]);
    let verdicts = survey.results.iter().map(|it| survey.verdict(it).name());
    let sites = survey.results[0]
        .findings
        .iter()
        .take(1)
        .flat_map(|it| &it.sites);
    Vec::from_iter(verdicts.chain(sites.map(|it| &*it.method))).join(" ")
}

fn judge(play: impl for<'a> FnOnce(&'a Stage<'a>)) -> String {
    summary(&record(Entry::Exits {}, play))
}

fn pays(thread: Actor<'_>) -> Actor<'_> {
    thread.does(Monitor, 1, "pay").sleeps_under(2).leaves()
}

#[test]
fn a_lock_that_is_taken_pinned_hangs_only_beside_a_thread_that_takes_it_unpinned() {
    let beside = judge(|stage| stage.crowd(|it| pays(it.sleeps_under(2))));
    assert_eq!(beside, "deadlock nothing-found pay");
    assert_eq!(judge(|stage| stage.crowd(pays)), "pins nothing-found pay");
    let after = judge(|stage| {
        stage.crowd(|it| it.sleeps_under(2));
        stage.join();
        stage.crowd(pays);
    });
    assert_eq!(after, "pins nothing-found pay");
}

#[test]
fn a_pinned_wait_hangs_only_if_it_is_patient_and_a_virtual_thread_ends_it() {
    let waits = |timeout, opener| {
        judge(|stage| {
            stage.crowd(|it| it.does(Monitor, 1, "load").parks_on(2, timeout).leaves());
            stage.start(opener).does(Signal, 2, "open").ends();
        })
    };
    assert_eq!(waits(Timeout::None, Virtual), "deadlock nothing-found load");
    assert_eq!(waits(Timeout::Short, Virtual), "pins nothing-found load");
    assert_eq!(waits(Timeout::None, Platform), "pins nothing-found load");
}

#[test]
fn a_platform_thread_that_waits_for_a_virtual_one_passes_the_hang_on() {
    let chain = |last| {
        judge(|stage| {
            stage.crowd(|it| {
                it.does(Monitor, 1, "load")
                    .parks_on(2, Timeout::None)
                    .leaves()
            });
            stage
                .start(Platform)
                .parks_on(3, Timeout::None)
                .does(Signal, 2, "relay")
                .ends();
            stage.start(last).does(Signal, 3, "open").ends();
        })
    };
    assert_eq!(chain(Virtual), "deadlock nothing-found load");
    assert_eq!(chain(Platform), "pins nothing-found load");
}

#[test]
fn and_so_it_does_if_the_first_such_thread_had_no_need_to_wait() {
    let verdicts = judge(|stage| {
        for latch in [10, 11, 12] {
            let request = stage.start(Virtual).does(Monitor, 1, "load");
            request.parks_on(latch, Timeout::None).leaves().ends();
            let helper = stage.start(Platform);
            if latch == 12 {
                helper.parks_on(3, Timeout::None);
            }
            helper.does(Signal, latch, "relay").ends();
        }
        stage.start(Virtual).does(Signal, 3, "open").ends();
    });
    assert_eq!(verdicts, "deadlock nothing-found load");
}

#[test]
fn opposite_orders_hang_unless_a_join_or_a_third_lock_keeps_them_apart() {
    let orders = |joins, gate| {
        judge(|stage| {
            stage.crowd(|it| {
                it.does(Lock, 3, "in")
                    .nests(1, 2, "in")
                    .does(Unlock, 3, "in")
            });
            if joins {
                stage.join();
            }
            stage.crowd(|it| {
                it.does(Lock, gate, "out")
                    .nests(2, 1, "out")
                    .does(Unlock, gate, "out")
            });
        })
    };
    assert_eq!(orders(false, 4), "deadlock deadlock in out");
    assert_eq!(orders(true, 4), "nothing-found nothing-found");
    assert_eq!(orders(false, 3), "nothing-found nothing-found");
}

#[test]
fn a_build_tool_s_own_jvm_is_judged_only_if_it_runs_virtual_threads() {
    let cycle_in = |class: &str, threads| {
        judge(|stage| {
            stage.recorder.log(&Entry::Class {
                name: class.into(),
                time: 0,
                by_initialiser: Vec::new(),
                by_others: Vec::new(),
            });
            stage.start(threads).nests(1, 2, "in").ends();
            stage.start(threads).nests(2, 1, "out").ends();
        })
    };
    let (hangs, gradle) = ("deadlock deadlock in out", "org/gradle/launcher/GradleMain");
    assert_eq!(cycle_in(gradle, Platform), "inconclusive inconclusive");
    assert_eq!(cycle_in(gradle, Virtual), hangs);
    assert_eq!(cycle_in("org/gradle/api/Action", Platform), hangs);
}

#[test]
fn two_permits_of_a_pool_hang_unless_fewer_threads_are_let_in() {
    let copies = |let_in| {
        judge(|stage| {
            let main = Actor(stage, MAIN).at(Place::new(Permits).labelled(8), 1, "main");
            main.at(Place::new(Permits).labelled(let_in), 2, "main");
            stage.crowd(|it| {
                it.does(Permit, 2, "gate")
                    .does(Permit, 1, "copy")
                    .does(Permit, 1, "paste")
            });
        })
    };
    assert_eq!(copies(8), "deadlock deadlock copy");
    assert_eq!(copies(7), "nothing-found nothing-found");
}

#[test]
fn an_initialiser_pins_on_every_jdk() {
    let verdicts = judge(|stage| {
        stage.crowd(|it| it.sleeps_under(2));
        let first = stage.start(Virtual).does(Initialiser, 1, "<clinit>");
        first
            .does(Lock, 2, "read")
            .does(Unlock, 2, "read")
            .leaves()
            .ends();
    });
    assert_eq!(verdicts, "deadlock deadlock <clinit>");
}

#[test]
fn threads_that_run_one_after_another_teach_nothing() {
    let verdicts = judge(|stage| {
        for _ in 0..10 {
            pays(stage.start(Virtual).sleeps_under(2)).ends();
            stage.join();
        }
    });
    assert_eq!(verdicts, "inconclusive inconclusive pay");
}

#[test]
fn a_run_that_is_stopped_while_stuck_is_never_cleared() {
    let stuck = |is_parked| {
        let stopped = record(Entry::Stopped {}, |stage| {
            stage.crowd(|it| it);
            stage.start(Virtual).does(Lock, 1, "leak").ends();
            let waiter = stage.start(Virtual).does(Lock, 1, "log");
            if is_parked {
                waiter.does(Park, 9, "log");
            }
        });
        summary(&stopped)
    };
    assert_eq!(stuck(true), "inconclusive inconclusive");
    assert_eq!(stuck(false), "nothing-found nothing-found");
}

#[test]
fn a_thread_that_is_left_in_an_initialiser_is_never_cleared() {
    let verdicts = judge(|stage| {
        stage.crowd(|it| it);
        stage.start(Virtual).does(Initialiser, 1, "<clinit>");
    });
    assert_eq!(verdicts, "inconclusive inconclusive");
}

#[test]
fn a_short_timeout_ends_no_wait_that_a_loop_tries_again() {
    let waits = |label| {
        judge(|stage| {
            let place = Place::new(Latch).within(Timeout::Short).labelled(label);
            stage.crowd(|it| {
                let waiting = it.does(Monitor, 1, "load").at(place, 2, "fetch");
                waiting.does(Park, 9, "fetch").leaves().leaves().leaves()
            });
            stage.start(Virtual).does(Signal, 2, "open").ends();
        })
    };
    assert_eq!(waits(Place::RETRIED), "deadlock nothing-found load");
    assert_eq!(waits(0), "pins nothing-found load");
}

#[test]
fn a_record_opens_whole_or_not_at_all_and_no_damage_causes_a_panic() {
    let record = record(Entry::Exits {}, |stage| {
        stage.crowd(|it| pays(it.sleeps_under(2)))
    });
    let bytes = record.bytes();
    assert_eq!(
        summary(&Record::read(bytes).unwrap()),
        "deadlock nothing-found pay"
    );
    assert_eq!(
        Vec::from_iter(record.shared_sites()),
        [("App".into(), "pay".into())]
    );
    for length in 0..bytes.len() {
        assert!(Record::read(&bytes[..length]).is_err(), "{length}");
    }
    let newer = [b"pinproof record 2", &bytes[17..]].concat();
    assert!(matches!(Record::read(&newer[..]), Err(ReadError::Version)));
    for at in 0..bytes.len() {
        let mut damaged = bytes.to_vec();
        damaged[at] ^= 1 << (at % 4);
        // Names are most of it, and to check a hang is slow.
        if let (Ok(record), false) = (Record::read(&damaged[..]), bytes[at].is_ascii_alphabetic()) {
            assert_eq!(record.judge("test", &[Jdk25]).results.len(), 1);
        }
    }
}
