//! The trials of conditions. The lock's count is a number of items, which consumers wait for.

use super::{A_WHILE, GAVE_UP, ample_time, queue_up};
use crate::{
    Thread, choose,
    kit::{
        Property,
        subject::Subject,
        trial::{Guarded, Trial, require, settle},
    },
    witness,
};

pub fn notify(subject: Subject) -> Vec<Trial> {
    let pairs = |count, trial: Trial| {
        let trial = trial.threads(count, "consumer", consumes);
        trial.threads(count, "producer", produces)
    };
    let mut trials = vec![
        pairs(
            1,
            Trial::on_carriers(2, "1 waits and 1 notifies, on 2 carriers"),
        ),
        pairs(1, Trial::on_carriers(1, "the same on 1")),
        Trial::on_os_threads("the waiter has a stray permit")
            .thread("consumer", consumes_with_a_permit)
            .thread("producer", produces),
        Trial::on_os_threads("the notifier waits next").thread("first", takes_turns),
        Trial::on_os_threads("2 wait, and 1 notifies twice")
            .threads(2, "consumer", consumes)
            .thread("producer", |lock| (0..2).for_each(|_| produces(lock)))
            .shares(2, 2),
        Trial::on_os_threads("2 wait for notify_all")
            .threads(2, "consumer", consumes)
            .thread("producer", produces_for_all::<2>)
            .shares(2, 1),
        Trial::on_os_threads("4 do")
            .threads(4, "consumer", consumes)
            .thread("producer", produces_for_all::<4>)
            .sampled(2),
        Trial::on_os_threads("3 wait, some with stray permits, and 3 notify")
            .threads(3, "consumer", |it| {
                [consumes, consumes_with_a_permit][choose(2)](it)
            })
            .threads(3, "producer", produces)
            .sampled(4),
        pairs(3, Trial::on_carriers(2, "3 and 3 on 2 carriers")).sampled(1),
    ];
    if subject.claims(Property::Reentrant) {
        let trial = Trial::on_os_threads("the waiter is 3 deep").thread("producer", produces);
        trials.push(trial.thread("consumer", |it| it.hold(|| it.hold(|| consumes(it)))));
    }
    trials
}

fn consumes(lock: &Guarded) {
    lock.hold(|| {
        while lock.count() == 0 {
            lock.wait(None);
        }
        lock.add(-1);
    });
}

fn consumes_with_a_permit(lock: &Guarded) {
    Thread::current().unpark();
    consumes(lock);
}

fn produces(lock: &Guarded) {
    lock.hold(|| {
        lock.add(1);
        lock.notify_one();
    });
}

fn produces_for_all<const CONSUMERS: i32>(lock: &Guarded) {
    lock.hold(|| {
        lock.add(CONSUMERS);
        lock.notify_all();
    });
}

/// A thread that begins to wait after a notify must not take it from one that waited before.
fn takes_turns(lock: &Guarded) {
    let plays = |lock: &Guarded, turns: &[u32]| {
        lock.hold(|| {
            for &turn in turns {
                while lock.count() != turn {
                    lock.wait(None);
                }
                lock.add(1);
                lock.notify_one();
            }
        });
    };
    lock.spawn("second", move |lock| plays(lock, &[1, 3]));
    plays(lock, &[0, 2]);
}

pub fn timed_wait(subject: Subject) -> Vec<Trial> {
    let times_out = |lock: &Guarded| lock.hold(|| _ = waits_a_while(lock));
    let mut trials = vec![
        Trial::on_carriers(2, "nobody notifies")
            .thread("waiter", times_out)
            .thread("worker", Guarded::pass),
        Trial::on_os_threads("1 has ample time, and must be woken")
            .thread("producer", wakes_in_time),
        Trial::on_os_threads("a timeout races a notify, with 1 more waiting")
            .thread("impatient", passes_notify_on)
            .thread("consumer", consumes)
            .thread("producer", produces)
            .shares(2, 4),
        Trial::on_os_threads("2 timeouts race 2 notifies")
            .threads(2, "impatient", passes_notify_on)
            .threads(2, "consumer", consumes)
            .threads(2, "producer", produces)
            .sampled(4),
        Trial::on_os_threads("a timeout races notify_all, with 1 more waiting")
            .thread("impatient", times_out)
            .thread("consumer", consumes)
            .thread("producer", produces_for_all::<1>)
            .shares(1, 2),
    ];
    if subject.claims(Property::Reentrant) {
        let trial = Trial::on_os_threads("the waiter is 2 deep").thread("producer", produces);
        trials.push(trial.thread("waiter", move |it| it.hold(|| times_out(it))));
    }
    trials
}

fn waits_a_while(lock: &Guarded) -> bool {
    let notified = lock.wait(Some(A_WHILE));
    if !notified {
        witness(GAVE_UP);
    }
    notified
}

/// It wants no item, so a notify that it admits to is sent on. One that it hides is lost.
fn passes_notify_on(lock: &Guarded) {
    lock.hold(|| {
        if waits_a_while(lock) {
            lock.notify_one();
        }
    });
}

fn wakes_in_time(lock: &Guarded) {
    let timeout = ample_time();
    queue_up(lock, 1, "consumer", move |lock| {
        lock.hold(|| {
            while lock.count() == 0 {
                require(lock.wait(timeout), "has given up long before its timeout");
            }
            lock.add(-1);
        });
    });
    produces(lock);
    settle();
    let is_taken = lock.count() == 0;
    require(is_taken, "finds that a timed wait goes on after a notify");
}
