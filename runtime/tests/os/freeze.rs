//! Random call stacks survive freezing, thawing and moving between OS threads.

use std::{
    hint::black_box,
    sync::{Arc, Mutex},
    thread,
};

use pinproof_runtime::continuation::{Continuation, Pages, Suspender};
use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};

/// One frame of a call stack.
#[derive(Clone, Debug)]
struct Frame {
    fill: u8,
    large: bool,
    suspends_going_down: bool,
    suspends_coming_back: bool,
}

/// What is done to the continuation at one suspension.
#[derive(Clone, Copy, Debug)]
struct Treatment {
    freeze: Option<Pages>,
    thaw_early: bool,
    migrate: bool,
}

/// A frame's data: bytes, a pointer to them, and a pointer into the frame above.
struct Local<'a> {
    depth: usize,
    fill: u8,
    bytes: &'a [u8],
    parent: Option<&'a Local<'a>>,
    drops: Drops,
}

/// Each frame's depth, and whether it and all above it were whole, as it was dropped.
type Drops = Arc<Mutex<Vec<(usize, bool)>>>;

fn byte(fill: u8, index: usize) -> u8 {
    fill.wrapping_add((index * 7) as u8)
}

impl Local<'_> {
    fn is_whole(&self) -> bool {
        let mut bytes = black_box(self.bytes).iter().enumerate();
        bytes.all(|(index, &found)| found == byte(self.fill, index))
            && black_box(self.parent).is_none_or(Local::is_whole)
    }
}

impl Drop for Local<'_> {
    fn drop(&mut self) {
        self.drops
            .lock()
            .unwrap()
            .push((self.depth, self.is_whole()));
    }
}

fn descend(
    frames: &[Frame],
    parent: Option<&Local<'_>>,
    drops: &Drops,
    out: &Suspender<(), usize>,
) {
    match frames.first() {
        Some(frame) if frame.large => frame_of::<5000>(frames, parent, drops, out),
        Some(_) => frame_of::<24>(frames, parent, drops, out),
        None => out.suspend(parent.map_or(0, |parent| parent.depth + 1)),
    }
}

#[inline(never)]
fn frame_of<const N: usize>(
    frames: &[Frame],
    parent: Option<&Local<'_>>,
    drops: &Drops,
    out: &Suspender<(), usize>,
) {
    let frame = &frames[0];
    let bytes: [u8; N] = std::array::from_fn(|index| byte(frame.fill, index));
    let local = Local {
        depth: parent.map_or(0, |parent| parent.depth + 1),
        fill: frame.fill,
        bytes: black_box(&bytes),
        parent,
        drops: drops.clone(),
    };
    if frame.suspends_going_down {
        out.suspend(local.depth + 1);
    }
    descend(&frames[1..], Some(black_box(&local)), drops, out);
    if frame.suspends_coming_back {
        out.suspend(local.depth + 1);
    }
}

fn stack_of(frames: Vec<Frame>, drops: Drops) -> Continuation<(), usize> {
    // SAFETY: the frames use no thread-local, and only they point into their stack.
    unsafe { Continuation::new(move |out, ()| descend(&frames, None, &drops, out)) }.unwrap()
}

fn frames() -> impl Strategy<Value = Vec<Frame>> {
    let frame = any::<(u8, bool, bool, bool)>().prop_map(|(fill, large, down, back)| Frame {
        fill,
        large,
        suspends_going_down: down,
        suspends_coming_back: back,
    });
    prop::collection::vec(frame, 0..20)
}

fn treatments() -> impl Strategy<Value = Vec<Treatment>> {
    let pages = prop::sample::select(&[Pages::Release, Pages::Scribble, Pages::Keep]);
    let treatment = (prop::option::weighted(0.8, pages), any::<(bool, bool)>());
    let treatment = treatment.prop_map(|(freeze, (thaw_early, migrate))| Treatment {
        freeze,
        thaw_early,
        migrate,
    });
    // Fewer treatments than suspensions leave a continuation to be dropped half-way.
    prop::collection::vec(treatment, 0..45)
}

proptest! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(491),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn every_byte_and_every_drop_survives(frames in frames(), treatments in treatments()) {
        let drops = Drops::default();
        let mut stack = stack_of(frames.clone(), drops.clone());
        let mut deepest = 0;
        for treatment in treatments {
            let depth = match treatment.migrate {
                true => thread::scope(|scope| scope.spawn(|| stack.resume(())).join().unwrap()),
                false => stack.resume(()),
            };
            let Some(depth) = depth else { break };
            deepest = deepest.max(depth);
            if let Some(pages) = treatment.freeze {
                stack.freeze(pages);
                let data = frames[..depth].iter().map(|it| if it.large { 5000 } else { 24 });
                prop_assert!(stack.frozen_bytes().unwrap() > data.sum());
            }
            if treatment.thaw_early {
                stack.thaw();
                prop_assert_eq!(stack.frozen_bytes(), None);
            }
        }
        drop(stack);
        let innermost_first: Vec<_> = (0..deepest).rev().map(|depth| (depth, true)).collect();
        prop_assert_eq!(&*drops.lock().unwrap(), &innermost_first);
    }
}

/// The twin of the property: without it, a freeze that left the stack alone would pass.
#[test]
fn a_freeze_really_takes_the_frames_away() {
    for pages in [Pages::Scribble, Pages::Release] {
        // SAFETY: the body uses no thread-local. The test reads its stack, but never writes to it.
        let mut holder = unsafe {
            Continuation::new(|out, ()| {
                let secret = 0x1234_5678_u64;
                out.suspend(std::ptr::from_ref(black_box(&secret)).expose_provenance());
                out.suspend(*black_box(&secret) as usize);
            })
        }
        .unwrap();
        let address = std::ptr::with_exposed_provenance::<u64>(holder.resume(()).unwrap());
        holder.freeze(pages);
        // SAFETY: the range stays mapped while the continuation lives, and nothing runs on it.
        let left_behind = unsafe { address.read_volatile() };
        // Only Linux promises that released pages read as zero.
        if pages == Pages::Scribble || cfg!(target_os = "linux") {
            assert_ne!(left_behind, 0x1234_5678);
        }
        assert_eq!(holder.resume(()), Some(0x1234_5678));
    }
}

#[test]
fn a_continuation_with_a_large_closure_freezes_before_it_starts() {
    let table = [7_u8; 4096];
    // SAFETY: the body uses no thread-local, and lends nothing.
    let mut sum = unsafe {
        Continuation::new(move |out, ()| {
            out.suspend(table.iter().map(|&n| u32::from(n)).sum::<u32>())
        })
    }
    .unwrap();
    sum.freeze(Pages::Scribble);
    assert!(sum.frozen_bytes().is_some());
    assert_eq!(sum.resume(()), Some(7 * 4096));
}
