//! What counts as progress between two dumps. Each case is a few threads, beside its near twin.

use std::{fs, ops::Range};

use itertools::Itertools;
use serde_json::{Value, json};

use crate::pinproof;

const PARK: &str = "jdk.internal.misc.Unsafe.park! java.util.concurrent.locks.LockSupport.park";
const VIRTUAL_PARK: &str =
    "java.lang.VirtualThread.park java.util.concurrent.locks.LockSupport.park";
const VIRTUAL_TIMED: &str =
    "java.lang.VirtualThread.parkNanos java.util.concurrent.locks.LockSupport.parkNanos";
const SLEEP: &str = "java.lang.Thread.sleep0! java.lang.Thread.sleep";
const VIRTUAL_SLEEP: &str = "java.lang.VirtualThread.parkNanos java.lang.Thread.sleep";
const READ: &str = "sun.nio.ch.SocketDispatcher.read0!";
const POLL: &str = "sun.nio.ch.Poller.poll";
const GET: &str = "java.util.concurrent.FutureTask.get";
const TASK: &str =
    "java.util.concurrent.FutureTask.run java.util.concurrent.ThreadPoolExecutor.runWorker";
const REQUEST: &str = "Shop.handle jakarta.servlet.http.HttpServlet.service";
const VIRTUAL: &str = "java.lang.VirtualThread.run";
const CARRIER: &str = "ForkJoinPool-1-worker";

/// Threads with one stack. A method that ends in `!` is native.
#[derive(Clone)]
struct Threads {
    ids: Range<u64>,
    name: &'static str,
    methods: String,
    /// The milliseconds of CPU time that each has used.
    cpu: u32,
    /// The class of what they wait on. Only a print names it.
    waits_on: Option<&'static str>,
}

fn threads(ids: Range<u64>, name: &'static str, methods: &[&str]) -> Threads {
    let methods = methods.join(" ");
    Threads {
        ids,
        name,
        methods,
        cpu: 1,
        waits_on: None,
    }
}

impl Threads {
    fn after_running(&self) -> Self {
        Self {
            cpu: self.cpu + 50,
            ..self.clone()
        }
    }

    fn with_ids(&self, ids: Range<u64>) -> Self {
        Self {
            ids,
            ..self.clone()
        }
    }

    fn frames(&self) -> Vec<String> {
        let frame = |it: &str| match it.strip_suffix('!') {
            Some(native) => format!("{native}(Native Method)"),
            None => format!("{it}(File.java:1)"),
        };
        self.methods.split(' ').map(frame).collect()
    }
}

fn carrier() -> Threads {
    let idle = "java.util.concurrent.ForkJoinPool.awaitWork java.util.concurrent.ForkJoinPool.runWorker \
        java.util.concurrent.ForkJoinWorkerThread.run";
    threads(2..3, CARRIER, &[PARK, idle])
}

fn full_dump(second: u32, all: &[Threads]) -> String {
    let each = all.iter().flat_map(|it| {
        let one = move |id| json!({"tid": format!("{id}"), "name": format!("{}-{id}", it.name), "stack": it.frames()});
        it.ids.clone().map(one)
    });
    let each = each.collect_vec();
    let root =
        json!({"container": "<root>", "threadCount": each.len().to_string(), "threads": each});
    let time = format!("2026-03-01T10:00:{second:02}.500Z");
    json!({"threadDump": {"processId": "7", "time": time, "runtimeVersion": "21.0.10+7", "threadContainers": [root]}}).to_string()
}

fn print(second: u32, all: &[Threads]) -> String {
    let mut text = format!(
        "7:\n2026-03-01 10:00:{second:02}\nFull thread dump OpenJDK 64-Bit Server VM (21.0.10+7 mixed mode):\n\n"
    );
    for it in all.iter().filter(|it| !it.methods.ends_with(VIRTUAL)) {
        let mut frames = it.frames();
        if let Some(class) = it.waits_on {
            frames[0] += &format!("\n\t- waiting on <0x1> (a {class})");
        }
        let (name, cpu, frames) = (it.name, it.cpu, frames.join("\n\tat "));
        let state = if it.methods.starts_with(READ) {
            "RUNNABLE"
        } else {
            "WAITING"
        };
        for id in it.ids.clone() {
            text += &format!(
                "\"{name}-{id}\" #{id} [{id}] prio=5 os_prio=0 cpu={cpu}.00ms elapsed={}.00s tid=0x1 nid={id} runnable\n   \
                 java.lang.Thread.State: {state}\n\tat {frames}\n\n",
                second + 60
            );
        }
    }
    text + "JNI global refs: 1, weak refs: 0\n"
}

/// The reports from two full dumps, and from those with two prints, of a process that listens on a socket.
fn reports(then: &[Threads], now: &[Threads]) -> [Value; 2] {
    let folder = tempfile::tempdir().unwrap();
    let acceptor = threads(3..4, "acceptor", &["sun.nio.ch.Net.accept! Shop.listen"]);
    for (second, own) in [(0, then), (10, now)] {
        let mut all = [own, std::slice::from_ref(&acceptor)].concat();
        all.extend(own.iter().all(|it| it.name != CARRIER).then(carrier));
        fs::write(
            folder.path().join(format!("{second}.json")),
            full_dump(second, &all),
        )
        .unwrap();
        fs::write(
            folder.path().join(format!("{second}.txt")),
            print(second, &all),
        )
        .unwrap();
    }
    ["0.json 10.json", "0.txt 0.json 10.txt 10.json"].map(|files| {
        let paths = files
            .split(' ')
            .map(|it| folder.path().join(it).display().to_string())
            .join(" ");
        let ran = pinproof(&format!("diagnose --format json {paths}"), "");
        serde_json::from_str(&ran.out).unwrap_or_else(|_| panic!("{}", ran.err))
    })
}

#[track_caller]
fn assert_verdicts(then: &[Threads], now: &[Threads], expected: [&str; 2]) {
    let reports = reports(then, now);
    let verdicts = reports.each_ref().map(|it| it["verdict"].as_str().unwrap());
    assert_eq!(
        verdicts, expected,
        "{}\n{}",
        reports[0]["summary"], reports[1]["summary"]
    );
}

#[track_caller]
fn assert_advises(stuck: &[Threads], phrase: &str) {
    let [_, report] = reports(stuck, stuck);
    assert!(
        report["advice"][0]
            .as_str()
            .is_some_and(|it| it.contains(phrase)),
        "{report}"
    );
}

#[test]
fn requests_that_arrive_are_no_sign_of_progress_unless_some_leave() {
    let polling = threads(10..14, "web", &[VIRTUAL_SLEEP, REQUEST, VIRTUAL]);
    let pooled = threads(10..14, "web", &[SLEEP, REQUEST, TASK]);
    let reading = threads(10..14, "web", &[VIRTUAL_PARK, POLL, REQUEST, VIRTUAL]);
    for (requests, verdict) in [
        (polling, "inconclusive"),
        (pooled, "inconclusive"),
        (reading, "stalled"),
    ] {
        let [first, more, others] = [10..14, 10..20, 30..34].map(|it| [requests.with_ids(it)]);
        assert_verdicts(&first, &more, [verdict; 2]);
        assert_verdicts(&first, &others, ["healthy"; 2]);
    }
}

#[test]
fn requests_that_time_out_are_no_sign_that_their_pool_works() {
    let requests = threads(20..24, "web", &[VIRTUAL_TIMED, GET, REQUEST, VIRTUAL]);
    let pool = threads(10..12, "pool", &[READ, "Shop.fetch", TASK]);
    let then = [requests.clone(), pool.clone()];
    let later = requests.with_ids(40..44);
    assert_verdicts(&then, &[later.clone(), pool.clone()], ["inconclusive"; 2]);
    assert_verdicts(
        &then,
        &[later, pool.after_running()],
        ["inconclusive", "healthy"],
    );
}

#[test]
fn every_timed_wait_may_end_in_a_timeout_whatever_a_heartbeat_does() {
    let calling = threads(10..11, "beat", &[VIRTUAL_PARK, POLL, "Shop.beat", VIRTUAL]);
    let sleeping = threads(10..11, "beat", &[VIRTUAL_SLEEP, "Shop.beat", VIRTUAL]);
    let served = threads(12..14, "web", &[VIRTUAL_PARK, POLL, REQUEST, VIRTUAL]);
    for wait in [
        GET,
        "java.util.concurrent.Semaphore.tryAcquire",
        "java.util.concurrent.CountDownLatch.await",
        "java.util.concurrent.locks.ReentrantLock.tryLock",
        "java.util.concurrent.ArrayBlockingQueue.offer",
    ] {
        let first = threads(20..40, "web", &[VIRTUAL_TIMED, wait, REQUEST, VIRTUAL]);
        let later = first.with_ids(60..80);
        for (then, now, verdict) in [
            (&calling, &sleeping, "inconclusive"),
            (&sleeping, &calling, "inconclusive"),
            (&served, &served.with_ids(50..52), "healthy"),
        ] {
            let (then, now) = ([first.clone(), then.clone()], [later.clone(), now.clone()]);
            assert_verdicts(&then, &now, [verdict; 2]);
        }
    }
}

#[test]
fn a_pool_whose_tasks_wait_for_futures_of_another_kind_is_only_doubted() {
    let requests = threads(20..24, "web", &[VIRTUAL_SLEEP, REQUEST, VIRTUAL]);
    let join = "java.util.concurrent.CompletableFuture.join Shop.subscribe";
    let supplies = "java.util.concurrent.CompletableFuture$AsyncSupply.run \
        java.util.concurrent.ThreadPoolExecutor.runWorker";
    for (task, verdict) in [(TASK, "inconclusive"), (supplies, "stalled")] {
        let pool = threads(10..12, "pool", &[PARK, join, task]);
        let then = [requests.clone(), pool.clone()];
        let now = [requests.with_ids(40..44), pool];
        assert_verdicts(&then, &now, ["inconclusive", verdict]);
    }
}

#[test]
fn a_task_that_has_not_run_is_doubted_and_a_listener_is_not() {
    let task = [threads(10..11, "pool", &[READ, "Shop.refresh", TASK])];
    assert_verdicts(&task, &task, ["inconclusive"; 2]);
    assert_verdicts(
        &task,
        &[task[0].after_running()],
        ["inconclusive", "healthy"],
    );
    let listener = [threads(
        10..11,
        "feed",
        &[READ, "Shop.subscribe java.lang.Thread.run"],
    )];
    assert_verdicts(&listener, &listener, ["healthy"; 2]);
}

#[test]
fn requests_that_are_served_do_not_hide_a_pool_that_waits_on_itself() {
    let requests = threads(20..24, "web", &[VIRTUAL_SLEEP, REQUEST, VIRTUAL]);
    let pool = threads(10..13, "pool", &[PARK, GET, "Shop.mail", TASK]);
    let then = [requests.clone(), pool.clone()];
    let later = requests.with_ids(40..44);
    assert_verdicts(
        &then,
        &[later.clone(), pool.clone()],
        ["inconclusive", "stalled"],
    );
    assert_verdicts(
        &then,
        &[later, pool.after_running()],
        ["inconclusive", "healthy"],
    );
}

#[test]
fn a_heartbeat_that_calls_a_peer_does_not_hide_a_main_that_is_stuck() {
    let acquire = "java.util.concurrent.Semaphore.acquire Shop.main";
    let main = threads(1..2, "main", &[PARK, acquire]);
    let calling = threads(10..11, "beat", &[VIRTUAL_PARK, POLL, "Shop.beat", VIRTUAL]);
    let sleeping = threads(10..11, "beat", &[VIRTUAL_SLEEP, "Shop.beat", VIRTUAL]);
    let [calling, sleeping] = [calling, sleeping].map(|it| [main.clone(), it]);
    assert_verdicts(&calling, &sleeping, ["inconclusive"; 2]);
    assert_verdicts(&sleeping, &calling, ["inconclusive"; 2]);
}

#[test]
fn a_shutdown_or_a_child_process_that_does_not_end_is_not_healthy() {
    let join =
        "java.lang.Object.wait0! java.lang.Object.wait java.lang.Object.wait java.lang.Thread.join";
    let exits = [threads(
        10..11,
        "job",
        &[
            join,
            "java.lang.ApplicationShutdownHooks.runHooks Shop.quit",
        ],
    )];
    assert_verdicts(&exits, &exits, ["inconclusive", "stalled"]);
    assert_advises(&exits, "A hook must not join");
    let flushes = threads(11..12, "hook", &[READ, "Shop.flush java.lang.Thread.run"]);
    let drains = threads(11..12, "hook", &[SLEEP, "Shop.drain java.lang.Thread.run"]);
    for (then, now, verdict) in [
        (&flushes, &flushes, "stalled"),
        (&flushes, &flushes.after_running(), "inconclusive"),
        (&drains, &drains, "inconclusive"),
    ] {
        let [then, now] = [then, now].map(|it| [exits[0].clone(), it.clone()]);
        assert_verdicts(&then, &now, ["inconclusive", verdict]);
    }

    let child = "java.lang.ProcessImpl.waitFor";
    for caller in ["Shop.main".into(), format!("{REQUEST} {TASK}")] {
        let waits = [threads(10..11, "job", &[PARK, child, &caller])];
        assert_ne!(reports(&waits, &waits)[0]["verdict"], "healthy", "{caller}");
        assert_advises(&waits, "either pipe is full");
    }
}

#[test]
fn a_timed_wait_is_a_long_poll_only_in_the_programs_own_code() {
    let wait = "java.lang.Object.wait0! java.lang.Object.wait";
    for (caller, verdict) in [
        ("org.h2.Rows.lock", "inconclusive"),
        ("Shop.news", "healthy"),
    ] {
        let first = threads(10..14, "web", &[wait, caller, REQUEST, TASK]);
        let later = first.with_ids(20..24);
        assert_verdicts(&[first], &[later], [verdict; 2]);
    }
}

#[test]
fn requests_that_poll_and_never_leave_are_doubted_while_others_are_served() {
    let served = threads(20..22, "web", &[VIRTUAL_PARK, POLL, REQUEST, VIRTUAL]);
    let condition = "java.util.concurrent.locks.AbstractQueuedSynchronizer$ConditionObject.await";
    for wait in [VIRTUAL_SLEEP.into(), format!("{VIRTUAL_TIMED} {condition}")] {
        let polls = threads(10..14, "web", &[&wait, "Shop.poll", REQUEST, VIRTUAL]);
        let then = [polls.clone(), served.clone()];
        for (ids, verdict) in [(10..14, "inconclusive"), (11..15, "healthy")] {
            let now = [polls.with_ids(ids), served.with_ids(40..42)];
            assert_verdicts(&then, &now, [verdict; 2]);
        }
    }

    let wait = "java.lang.Object.wait0! java.lang.Object.wait Shop.borrow";
    let pooled = [threads(10..14, "web", &[wait, REQUEST, TASK])];
    assert_verdicts(&pooled, &[pooled[0].after_running()], ["inconclusive"; 2]);
}

#[test]
fn a_timed_wait_for_a_future_is_a_long_poll_unless_requests_gather_there() {
    let polls = [threads(
        10..15,
        "web",
        &[VIRTUAL_TIMED, GET, REQUEST, VIRTUAL],
    )];
    assert_verdicts(&polls, &polls, ["inconclusive"; 2]);
    assert_verdicts(&polls, &[polls[0].with_ids(10..30)], ["stalled"; 2]);
}

#[test]
fn an_event_loop_may_have_answered_the_workers_that_wait_again() {
    let pool = threads(10..14, "pool", &[PARK, GET, "Shop.call", TASK]);
    let select = "sun.nio.ch.EPoll.wait! sun.nio.ch.SelectorImpl.lockAndDoSelect";
    let event_loop = threads(
        5..6,
        "loop",
        &[select, "io.netty.channel.nio.NioEventLoop.run"],
    );
    let (alone, both) = ([pool.clone()], [pool, event_loop]);
    assert_verdicts(&alone, &alone, ["stalled"; 2]);
    assert_verdicts(&both, &both, ["inconclusive", "stalled"]);
}

#[test]
fn a_request_that_may_be_streaming_is_not_stalled() {
    let take = "java.util.concurrent.LinkedBlockingQueue.take";
    for wait in [take, POLL] {
        let streams = threads(10..14, "web", &[VIRTUAL_PARK, wait, REQUEST, VIRTUAL]);
        let (lone, still) = ([streams.with_ids(10..11)], [streams.clone(), carrier()]);
        assert_verdicts(&lone, &lone, ["inconclusive"; 2]);
        assert_verdicts(&lone, &[streams.with_ids(10..12)], ["inconclusive"; 2]);
        assert_verdicts(&still, &still, ["stalled"; 2]);
        assert_verdicts(
            &still,
            &[streams, carrier().after_running()],
            ["stalled", "inconclusive"],
        );
    }
}

#[test]
fn a_standby_is_not_stalled_while_its_leader_works() {
    let lock = "java.util.concurrent.locks.ReentrantLock.lock";
    let standbys = threads(
        11..13,
        "poller",
        &[PARK, lock, "Shop.lead java.lang.Thread.run"],
    );
    let leader = threads(
        10..11,
        "poller",
        &[READ, "Shop.poll Shop.lead java.lang.Thread.run"],
    );
    let then = [standbys.clone(), leader.clone()];
    assert_eq!(reports(&then, &then)[1]["verdict"], "stalled");
    assert_eq!(
        reports(&then, &[standbys, leader.after_running()])[1]["verdict"],
        "inconclusive"
    );
}

#[test]
fn a_main_is_idle_if_it_waits_for_a_close_and_not_for_a_write() {
    let promise = "io.netty.util.concurrent.DefaultPromise.await";
    let sync = "io.netty.channel.DefaultChannelPromise.sync";
    for (class, verdict) in [
        ("io.netty.channel.AbstractChannel$CloseFuture", "healthy"),
        ("io.netty.channel.DefaultChannelPromise", "inconclusive"),
    ] {
        let main = [Threads {
            waits_on: Some(class),
            ..threads(1..2, "main", &[PARK, promise, sync, "Shop.main"])
        }];
        assert_verdicts(&main, &main, ["inconclusive", verdict]);
    }
}

#[test]
fn the_advice_for_a_wait_depends_on_where_it_is() {
    let stuck = |methods: &[&str]| [threads(10..14, "job", &[&[PARK], methods].concat())];
    let event_loop = "Shop.read io.netty.channel.nio.NioEventLoop.run";
    assert_advises(&stuck(&[GET, event_loop]), "blocks an event loop");
    assert_advises(
        &stuck(&[GET, "Rules.<clinit>", REQUEST]),
        "out of the initialiser",
    );
    let barrier = "java.util.concurrent.CyclicBarrier.await Shop.step";
    assert_advises(&stuck(&[barrier, TASK]), "A party has not come");
    let row = "org.h2.mvstore.tx.Transaction.waitFor";
    assert_advises(&stuck(&[row, REQUEST]), "a row's lock");
    let lease = "org.apache.http.pool.AbstractConnPool.getPoolEntryBlocking \
        org.apache.http.impl.conn.PoolingHttpClientConnectionManager$1.get";
    assert_advises(&stuck(&[lease, REQUEST]), "Close each response");
}
