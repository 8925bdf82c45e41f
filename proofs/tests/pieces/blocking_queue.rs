//! The bounded queue.

use std::{num::NonZero, sync::atomic::Ordering::Acquire};

use pinproof_proofs::{BlockingQueue, Outcome, Plain, Sabotage::*, Verdict::*};

use crate::{bits::*, cast::*, proof::Proof};

/// Through one slot, so that both sides have to wait.
fn a_stream_of(items: usize) -> Proof {
    Proof::of(move |runtime| {
        let cast = Cast::sharing(BlockingQueue::new(NonZero::<usize>::MIN));
        cast.add(runtime, "producer", move |queue, _| {
            for number in 1..=items {
                let item = Plain::new("item", 0);
                item.set(number);
                assert!(queue.put(item).is_ok());
            }
        });
        cast.add(runtime, "consumer", move |queue, _| {
            (1..=items).for_each(|number| assert_eq!(queue.take().unwrap().get(), number));
        });
    })
}

#[test]
fn items_arrive_once_and_in_order() {
    a_stream_of(2).holds(&[Outcome::CONTENDED]);
    a_stream_of(6).shuttle_only().holds(&[Outcome::CONTENDED]);
}

#[test]
fn twin_a_signal_that_does_not_tell_the_lock() {
    a_stream_of(2).breaks(LoseBits(WAIT_QUEUE, HEAD_ASLEEP), Deadlock);
}

#[test]
fn twin_a_lock_that_orders_nothing() {
    a_stream_of(1).breaks(Relax(WAIT_QUEUE, Acquire), DataRace);
}

const TOOK_IT: &str = "took the item";
const GAVE_UP: &str = "gave up";

/// If the hasty taker gets the only item, it puts it back for the other.
#[test]
fn a_taker_that_times_out_never_strands_an_item() {
    let proof = Proof::of(|runtime| {
        let cast = Cast::sharing(BlockingQueue::new(NonZero::<usize>::MIN));
        cast.add(runtime, "hasty", |queue, cast| {
            let item = queue.poll_for(SOON).unwrap();
            cast.mark(if item.is_some() { TOOK_IT } else { GAVE_UP });
            item.into_iter().for_each(|item| queue.put(item).unwrap());
        });
        cast.add(runtime, "patient", |queue, _| {
            assert_eq!(queue.take(), Ok(7));
        });
        cast.add_as(Kind::Platform, runtime, "producer", |queue, _| {
            queue.put(7).unwrap();
        });
    });
    proof.carriers(1).holds(&[TOOK_IT, GAVE_UP]);
}
