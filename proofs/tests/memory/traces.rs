//! What a trace says of weak memory, and that it replays.

use std::sync::atomic::Ordering::*;

use pinproof_proofs::{
    Atomic, Checker, Plain, Room, Search,
    Verdict::*,
    kit::{Atomic as _, Platform},
    primitives::{AtomicBool, AtomicI8, Node},
};
use pinproof_runtime::platform::Cell as _;

use crate::{assert_says, both, jdk25, threads};

fn words() -> [Atomic; 2] {
    let data = Atomic::new(0);
    let flag = Atomic::new(0);
    [data, flag]
}

const FIRST_STORE: u32 = line!() + 2;
fn writes([data, flag]: &[Atomic; 2]) {
    (1..=3).for_each(|it| data.store(it, Relaxed));
    flag.store(1, Relaxed);
}

fn reads([data, flag]: &[Atomic; 2]) {
    assert!(flag.load(Relaxed) == 0 || data.load(Relaxed) != 1);
}

#[test]
fn a_stale_load_is_marked_with_the_write_that_it_missed() {
    let text = both(AssertionFailed, words, &[writes, reads]);
    assert_says(
        &text,
        &[&format!(
            "data.load(Relaxed) reads 1, STALE: it misses a's write of 2 at traces.rs:{FIRST_STORE}"
        )],
    );
}

#[test]
fn so_is_a_store_that_takes_effect_before_an_earlier_one() {
    let text = both(
        AssertionFailed,
        words,
        &[writes, |[data, flag]| {
            if flag.load(Relaxed) == 1 {
                data.store(9, Relaxed);
                assert_eq!(data.swap(0, Relaxed), 9);
            }
        }],
    );
    assert_says(&text, &["writes 9, OVERWRITTEN by a's write of"]);
}

#[test]
fn a_failure_on_one_of_several_old_values_replays() {
    for passes in [&Search::loom(2)[..], &Search::shuttle(2_000)] {
        let found = threads(jdk25(), passes, words, &[writes, reads]);
        let again = threads(
            jdk25().replay(&found.schedule().unwrap()),
            passes,
            words,
            &[writes, reads],
        );
        let trace = &found.findings()[0].trace;
        assert_eq!(trace.iter().filter(|it| it.missed.is_some()).count(), 1);
        assert_eq!(
            (again.findings(), again.executions()),
            (found.findings(), 1)
        );
    }
}

#[test]
fn a_race_names_both_accesses() {
    let line = line!() + 1;
    let writes: fn(&Plain<u8>) = |it| it.set(1);
    let reads: fn(&Plain<u8>) = |it| _ = it.get();
    let text = both(DataRace, || Plain::new("data", 0), &[writes, reads]);
    let accesses = [
        format!("a's write at traces.rs:{line}"),
        format!("b's read at traces.rs:{}", line + 1),
    ];
    assert_says(&text, &["A data race on data", &accesses[0], &accesses[1]]);
}

#[test]
fn a_cell_goes_by_its_name() {
    struct Links {
        next: <Checker as Platform>::Cell<u8>,
    }
    // SAFETY: the checker refuses an access that would overlap another.
    let writes: fn(&Links) = |it| unsafe { it.next.with_mut(|next| *next = 1) };
    let make = || {
        let next = <Checker as Platform>::Cell::new(0);
        Links { next }
    };
    assert_says(
        &both(DataRace, make, &[writes; 2]),
        &["A data race on next", "writes next"],
    );
}

#[test]
fn an_atomic_that_is_used_before_it_is_published_is_a_race_with_its_making() {
    type Slot = (Atomic, std::sync::OnceLock<Atomic>);
    let makes: fn(&Slot) = |(ready, slot)| {
        let fresh = Atomic::new(0);
        slot.get_or_init(|| fresh);
        ready.store(1, Relaxed);
    };
    let uses: fn(&Slot) = |(ready, slot)| {
        if ready.load(Acquire) == 1 {
            slot.get().unwrap().load(Relaxed);
        }
    };
    let text = both(
        DataRace,
        || (Atomic::new(0), Default::default()),
        &[makes, uses],
    );
    assert_says(&text, &["A data race on fresh", "after a's write"]);
    assert!(!text.contains("Causality"));
}

#[test]
fn values_are_shown_as_what_they_stand_for() {
    let text = both(
        AssertionFailed,
        || (),
        &[|()| {
            let state = Atomic::new(1 << 40);
            let (node, boxed) = (Node::<Checker, _>::new(0_u64), Box::new(0_u64));
            state.swap(node.address() | 3, Relaxed);
            state.store(&raw const *boxed as u64 | 1, Relaxed);
            AtomicI8::<Checker>::new(0).fetch_sub(2, Relaxed);
            AtomicBool::<Checker>::new(false).swap(true, Relaxed);
            panic!("this gives a trace");
        }],
    );
    assert_says(
        &text,
        &[
            "reads 1099511627776, writes node#1|0b11",
            "writes node#2|0b1",
            "reads 0, writes -2",
            "reads false, writes true",
        ],
    );
}

#[test]
fn an_atomic_that_is_made_with_no_name_goes_by_that_of_its_first_use() {
    let text = both(
        AssertionFailed,
        || [0, 0].map(Atomic::new),
        &[|flags: &[Atomic; 2]| assert_eq!(flags[1].load(Relaxed), 1)],
    );
    assert_says(&text, &["flags.load(Relaxed) reads 0"]);
}

#[test]
fn a_race_in_a_room_is_a_step_of_its_own() {
    let enters: fn(&(Atomic, Room)) = |(turn, room)| {
        if turn.swap(1, Relaxed) == 0 {
            room.visit(|| ());
            turn.store(0, Relaxed);
        }
    };
    let text = both(DataRace, || (Atomic::new(0), Room::new("it")), &[enters; 2]);
    assert_says(&text, &["writes what it guards, in a data race"]);
}
