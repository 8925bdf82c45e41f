//! Atomics of every type, nodes and the futex, on the checker and on real threads.

use std::{
    ptr,
    sync::{self, Arc, atomic::Ordering::*},
    time::Duration,
};

use pinproof_proofs::{
    Atomic, Checker, Room, Search, Thread,
    Verdict::*,
    kit::{Atomic as _, Os, Platform},
    primitives::*,
};

use crate::{assert_says, both, jdk25};

/// Makes the same seeded calls on one of ours and on its namesake in `std`.
macro_rules! compare {
    ($ours:expr, $theirs:ty, $draw:expr, $($method:ident)*) => {{
        let mut rng = fastrand::Rng::with_seed(491);
        let first = $draw(&mut rng);
        let (ours, theirs) = ($ours(first), <$theirs>::new(first));
        for _ in 0..6 {
            $(
                let value = $draw(&mut rng);
                assert_eq!(ours.$method(value, AcqRel), theirs.$method(value, AcqRel), stringify!($method));
            )*
            let (now, new) = (theirs.load(SeqCst), $draw(&mut rng));
            for old in [new, now] {
                assert_eq!(ours.compare_exchange(old, new, SeqCst, SeqCst), theirs.compare_exchange(old, new, SeqCst, SeqCst));
            }
            let change = |old| (old > now).then_some(now);
            assert_eq!(ours.try_update(SeqCst, SeqCst, change), theirs.try_update(SeqCst, SeqCst, change));
            assert_eq!(ours.update(SeqCst, SeqCst, |it| !it), theirs.update(SeqCst, SeqCst, |it| !it));
        }
        assert_eq!(ours.into_inner(), theirs.into_inner());
    }};
}

fn agree_with_std<P: Platform>() {
    macro_rules! integers {
        ($($ours:expr, $theirs:ident, $draw:ident;)*) => {$(
            compare!(
                $ours, sync::atomic::$theirs, |rng: &mut fastrand::Rng| rng.$draw(..),
                swap fetch_add fetch_sub fetch_or fetch_xor fetch_and fetch_nand fetch_max fetch_min
            );
        )*};
    }
    integers! {
        P::Atomic::new, AtomicU64, u64;
        AtomicU8::<P>::new, AtomicU8, u8;
        AtomicI32::<P>::new, AtomicI32, i32;
    }
    compare!(AtomicBool::<P>::new, sync::atomic::AtomicBool, fastrand::Rng::bool, swap fetch_or fetch_xor fetch_and fetch_nand);

    let node = Node::<P, u8>::new(7);
    let pointer = AtomicPtr::<P, u8>::new(node.as_ptr());
    pointer.fetch_or(0b101, Relaxed);
    assert_eq!(
        pointer.fetch_byte_sub(1, Relaxed).addr() as u64,
        node.address() | 0b101
    );
    pointer.fetch_and(!0b111, Relaxed);
    let same = Node::<P, u8>::from_ptr(pointer.into_inner()).unwrap();
    assert_eq!(
        (Some(same), None),
        (Node::at(node.address()), Node::<P, u8>::at(0))
    );
    // SAFETY: nobody else has it.
    unsafe {
        assert_eq!(*same.get(), 7);
        same.free();
    }
    assert!((0..20).all(|_| random::<P>(1) == 0));
}

#[test]
fn every_method_agrees_with_std() {
    agree_with_std::<Os>();
    jdk25()
        .carriers(1)
        .run(&Search::shuttle(8), agree_with_std::<Checker>)
        .assert_passed();
}

#[test]
fn a_write_through_get_mut_is_seen() {
    both(
        Passed,
        || (),
        &[|()| {
            let mut word = Atomic::new(1);
            word.store(2, SeqCst);
            *word.get_mut() += 1;
            assert_eq!(word.load(SeqCst), 3);
        }],
    );
}

#[test]
fn only_a_weak_exchange_fails_for_no_reason() {
    let word = || Atomic::new(0);
    both(
        Passed,
        word,
        &[|it| assert!(it.compare_exchange(0, 1, Acquire, Relaxed).is_ok())],
    );
    both(
        Passed,
        word,
        &[|it| while it.compare_exchange_weak(0, 1, Acquire, Relaxed).is_err() {}],
    );
    let text = both(
        AssertionFailed,
        word,
        &[|it| assert!(it.compare_exchange_weak(0, 1, Acquire, Relaxed).is_ok())],
    );
    assert_says(&text, &["reads 0, and fails spuriously"]);
}

#[test]
fn an_ordering_that_std_refuses_is_refused() {
    let refused: [fn(&Atomic); 4] = [
        |it| _ = it.load(Release),
        |it| it.store(1, Acquire),
        |it| _ = it.compare_exchange(0, 1, AcqRel, AcqRel),
        |_| Checker::fence(Relaxed),
    ];
    for part in refused {
        assert_says(
            &both(AssertionFailed, || Atomic::new(0), &[part]),
            &["cannot be"],
        );
    }
}

struct Waiter {
    granted: Atomic,
    other: Atomic,
}

type Shared = Node<Checker, Waiter>;

fn waiter() -> Shared {
    Node::new(Waiter {
        granted: Atomic::new(0),
        other: Atomic::new(0),
    })
}

fn get(node: &Shared) -> &Waiter {
    // SAFETY: under a check a freed node is kept.
    unsafe { node.get() }
}

fn free(node: &Shared) {
    // SAFETY: the same.
    unsafe { node.free() }
}

fn frees_once_granted(node: &Shared) {
    while get(node).granted.load(Acquire) == 0 {}
    free(node);
}

#[test]
fn a_node_may_be_freed_once_its_last_use_is_published() {
    both(
        Passed,
        waiter,
        &[|it| get(it).granted.store(1, Release), frees_once_granted],
    );
    let text = both(
        DataRace,
        waiter,
        &[|it| get(it).granted.store(1, Relaxed), frees_once_granted],
    );
    assert_says(
        &text,
        &["A data race on node#1", "node#1.granted.store(Relaxed)"],
    );
}

#[test]
fn a_use_after_free_is_a_finding() {
    let misuses: [fn(&Shared); 3] = [
        |it| _ = (free(it), get(it)),
        |it| _ = (free(it), free(it)),
        |it| {
            let kept = get(it);
            free(it);
            kept.other.load(Relaxed);
        },
    ];
    for part in misuses {
        assert_says(
            &both(Misuse, waiter, &[part]),
            &["a uses node#1 after a's free at"],
        );
    }
}

/// The waker's last look at the node conflicts with no access of the waiter's, so only the free shows it.
#[test]
fn so_is_a_use_after_the_grant() {
    let grants: fn(&Shared) = |it| {
        get(it).granted.store(1, Release);
        get(it);
    };
    let outcome = crate::threads(
        jdk25(),
        &Search::loom(1),
        waiter,
        &[grants, frees_once_granted],
    );
    assert!(matches!(outcome.verdict(), DataRace | Misuse), "{outcome}");
}

#[test]
fn and_a_use_of_an_atomic_that_has_been_dropped() {
    let text = both(
        Misuse,
        || (),
        &[|()| {
            let mut word = std::mem::ManuallyDrop::new(Atomic::new(0));
            // SAFETY: its bytes stay where they are, and it owns no memory.
            unsafe { ptr::drop_in_place(&raw mut *word) };
            word.load(Relaxed);
        }],
    );
    assert_says(&text, &["a uses word after a's free"]);
}

#[test]
fn a_pointer_with_its_tag_left_on_is_not_followed() {
    let text = both(
        AssertionFailed,
        waiter,
        &[|it| _ = get(&Node::at(it.address() | 1).unwrap())],
    );
    assert_says(&text, &["tag bits"]);
}

#[test]
fn every_node_is_dropped_once_by_the_end_of_its_execution() {
    let token = Arc::new(());
    let shared = token.clone();
    let outcome = jdk25().run(&Search::loom(1), move || {
        let [freed, _] = [(); 2].map(|()| Node::<Checker, _>::new(shared.clone()));
        // SAFETY: nobody else has it.
        unsafe { freed.free() };
    });
    outcome.assert_passed();
    assert_eq!(Arc::strong_count(&token), 1);
}

struct FutexLock {
    state: AtomicU32<Checker>,
    futex: Futex<Checker>,
    room: Room,
}

impl FutexLock {
    fn new() -> Self {
        Self {
            state: AtomicU32::new(0),
            futex: Futex::new(),
            room: Room::new("the lock"),
        }
    }

    fn visit<const AFTER_A_WAIT: u32>(&self) {
        if self.state.compare_exchange(0, 1, Acquire, Relaxed).is_err()
            && self.state.swap(2, Acquire) != 0
        {
            self.futex.wait(&self.state, 2);
            while self.state.swap(AFTER_A_WAIT, Acquire) != 0 {
                self.futex.wait(&self.state, AFTER_A_WAIT);
            }
        }
        self.room.visit(|| ());
        if self.state.swap(0, Release) == 2 {
            self.futex.wake(1);
        }
    }
}

#[test]
fn a_futex_loses_no_wake_up_but_its_user_can() {
    both(
        Passed,
        FutexLock::new,
        &[FutexLock::visit::<2> as fn(&_); 3],
    );
    both(
        Deadlock,
        FutexLock::new,
        &[FutexLock::visit::<1> as fn(&_); 3],
    );
}

#[test]
fn a_wait_that_timed_out_was_not_counted_by_a_wake() {
    both(
        Passed,
        || (),
        &[|()| {
            let shared = Arc::new((Atomic::new(0), Futex::<Checker>::new()));
            let its_own = shared.clone();
            let waker = Thread::spawn(move || its_own.1.wake(usize::MAX));
            let is_woken = shared.1.wait_timeout(&shared.0, 0, Duration::from_secs(1));
            assert_eq!(waker.join().unwrap(), usize::from(is_woken));
        }],
    );
}
