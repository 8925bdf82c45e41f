//! Spare carriers, and `max_pool`.

use std::{collections::BTreeSet, sync::Mutex};

use pinproof_proofs::{Cause, Monitor, Plain, Policy, Queue, Sabotage::*, Thread, Verdict::*};

use crate::{bits::*, cast::*, proof::Proof};

const WAITED: &str = "waited";
const BOTH_WAITED: &str = "two waited";

/// On one carrier of JDK 21, each waiter keeps a carrier and the notifier needs another.
fn waiters(count: usize, queue: Queue) -> Proof {
    let proof = Proof::on(Policy::JDK21, move |runtime| {
        let cast = Cast::sharing((Monitor::new(), Plain::new("open", false)));
        cast.add_crowd(count, runtime, "waiter", |(monitor, open), cast| {
            monitor.enter();
            if !open.get() {
                cast.mark_if(cast.saw(WAITED), BOTH_WAITED);
                cast.mark(WAITED);
                monitor.wait().unwrap().unwrap();
            }
            monitor.exit().unwrap();
        });
        cast.add(runtime, "notifier", |(monitor, open), _| {
            monitor.enter();
            open.set(true);
            monitor.notify_all().unwrap();
            monitor.exit().unwrap();
        });
    });
    proof.carriers(1).queue(queue)
}

#[test]
fn a_wait_that_keeps_its_carrier_gets_a_spare() {
    waiters(1, Queue::Stealing).max_pool(2).holds(&[WAITED]);
    (waiters(2, Queue::AnyOrder).max_pool(3)).holds(&[BOTH_WAITED]);
    (waiters(2, Queue::Stealing).max_pool(3).shuttle_only()).holds(&[BOTH_WAITED]);
}

#[test]
fn at_max_pool_it_is_a_pin() {
    for queue in [Queue::AnyOrder, Queue::Stealing] {
        (waiters(2, queue).max_pool(2)).hangs(Cause::CarriersExhausted);
    }
}

#[test]
fn twin_counts_that_forget_who_is_compensated() {
    waiters(1, Queue::Stealing).breaks(LoseBits(STEALING, COMPENSATED), Deadlock);
    a_spawn_inside_a_block().breaks(LoseBits(STEALING, COMPENSATED), Deadlock);
}

const CALLED: &str = "ran while its waker was in the block";

/// The only carrier announces nothing that it queues, except from inside a block that has a spare.
fn a_spawn_inside_a_block() -> Proof {
    let proof = Proof::on(Policy::JDK21, |runtime| {
        Cast::sharing(()).add(runtime, "reader", |(), cast| {
            let reader = Thread::current();
            Thread::file_io(|| {
                cast.spawn("helper", move |(), cast| {
                    cast.mark(CALLED);
                    reader.unpark();
                });
                Thread::park();
            });
        });
    });
    proof.carriers(1).queue(Queue::Stealing)
}

#[test]
fn a_spare_is_called_for_what_the_blocked_carrier_queues() {
    a_spawn_inside_a_block().holds(&[CALLED]);
}

const SPARE: &str = "ran on a spare";

#[test]
fn there_are_never_more_carriers_than_max_pool() {
    let proof = Proof::on(Policy::JDK21, |runtime| {
        let cast = Cast::sharing(Mutex::new(BTreeSet::new()));
        cast.add_crowd(3, runtime, "reader", |carriers, cast| {
            let mine = Thread::current_carrier_id();
            carriers.lock().unwrap().insert(mine);
            let seen = carriers.lock().unwrap().len();
            assert!(seen <= 2, "there was a third carrier");
            cast.mark_if(seen == 2, SPARE);
            Thread::file_io(|| ());
        });
    });
    proof.carriers(1).max_pool(2).holds(&[SPARE]);
}

const DONE: &str = "done";

#[test]
fn a_spare_takes_no_thread_once_the_block_is_over() {
    let proof = Proof::on(Policy::JDK21, |runtime| {
        let cast = Cast::sharing(());
        cast.add(runtime, "reader", |(), cast| {
            Thread::file_io(|| ());
            cast.spawn("later", |(), cast| {
                assert!(cast.saw(DONE), "two ran at once")
            });
            // A step at which a spare could take it.
            Thread::current().is_interrupted();
            cast.mark(DONE);
        });
        cast.add(runtime, "other", |(), cast| {
            cast.mark_if(!cast.saw(DONE), SPARE)
        });
    });
    proof.carriers(1).holds(&[SPARE]);
}
