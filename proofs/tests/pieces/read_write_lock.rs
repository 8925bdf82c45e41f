//! The read-write lock.

use std::sync::atomic::Ordering::Release;

use pinproof_proofs::{Outcome, Plain, ReadWriteLock, Sabotage::*, Thread, Verdict::*};

use crate::{bits::*, cast::*, proof::Proof};

type Guarded = (ReadWriteLock, Plain<usize>);

fn guarded() -> Cast<Guarded> {
    Cast::sharing((ReadWriteLock::new(), Plain::new("data", 0)))
}

const READING: &str = "began to read";
const READ: &str = "read";
const WROTE: &str = "wrote";
const TOGETHER: &str = "two read together";

fn readers_inside(cast: &Cast<Guarded>) -> usize {
    cast.count(READING) - cast.count(READ)
}

/// Counts as a reader until it has unlocked, which is a step at which another can come in.
fn read((lock, data): &Guarded, cast: &Cast<Guarded>) -> usize {
    lock.read_lock();
    cast.mark(READING);
    cast.mark_if(readers_inside(cast) > 1, TOGETHER);
    let value = data.get();
    assert_eq!(data.get(), value, "it changed under a reader");
    lock.read_unlock().unwrap();
    cast.mark(READ);
    value
}

fn write((lock, data): &Guarded, cast: &Cast<Guarded>) {
    lock.write_lock();
    data.set(data.get() + 1);
    cast.mark(WROTE);
    lock.write_unlock().unwrap();
}

fn readers_and_writers(readers: usize, writers: usize) -> Proof {
    Proof::of(move |runtime| {
        let cast = guarded();
        cast.add_crowd(readers, runtime, "reader", |it, cast| _ = read(it, cast));
        cast.add_crowd(writers, runtime, "writer", write);
        cast.finally(move |it, cast| assert_eq!(read(it, cast), writers));
    })
}

#[test]
fn readers_share_and_a_writer_is_alone() {
    readers_and_writers(2, 1).holds(&[TOGETHER, Outcome::CONTENDED]);
    readers_and_writers(0, 2).holds(&[Outcome::CONTENDED]);
    (readers_and_writers(4, 3).carriers(3).shuttle_only()).holds(&[TOGETHER]);
}

#[test]
fn twin_an_unlock_that_publishes_nothing() {
    readers_and_writers(1, 1).breaks(Relax(WAIT_QUEUE, Release), DataRace);
}

#[test]
fn twin_a_waiter_that_does_not_tell_the_holder() {
    readers_and_writers(1, 1).breaks(LoseBits(WAIT_QUEUE, HEAD_ASLEEP), Deadlock);
}

#[test]
fn a_writer_that_steps_down_lets_readers_in() {
    let proof = Proof::of(|runtime| {
        guarded().add(runtime, "writer", |(lock, data), cast| {
            lock.write_lock();
            let reader = cast.spawn("reader", |it, cast| assert_eq!(read(it, cast), 1));
            data.set(1);
            lock.read_lock();
            lock.write_unlock().unwrap();
            reader.join().unwrap();
            lock.read_unlock().unwrap();
        });
    });
    proof.holds(&[Outcome::CONTENDED]);
}

const BEHIND: &str = "a reader came after a queued writer";

fn a_queued_writer() -> Proof {
    Proof::of(|runtime| {
        guarded().add(runtime, "holder", |it, cast| {
            it.0.read_lock();
            let writer: Thread = cast.spawn("writer", write);
            if is_asleep(&writer) {
                cast.mark(BEHIND);
                assert_eq!(read(it, cast), 0);
                cast.spawn("newcomer", |it, cast| assert_eq!(read(it, cast), 1));
            }
            it.0.read_unlock().unwrap();
        });
    })
}

#[test]
fn a_queued_writer_holds_back_new_readers_but_not_a_holder() {
    a_queued_writer().holds(&[BEHIND]);
}

#[test]
fn twin_readers_that_do_not_defer() {
    a_queued_writer().breaks(LoseBits(WAIT_QUEUE, DEFER), AssertionFailed);
}
