//! Finds the monitors, initialisers and loaders from which each wait is reached, and the way there.

use std::{cmp::Reverse, collections::BinaryHeap, iter};

use rustc_hash::FxHashMap;

use super::{
    Analysis,
    flow::{InstanceId, Point},
    holds::{Held, Hold},
    threads::Kinds,
    waits::{Blocked, Wait},
};

// Past these, a path through a library is more often false than true. They do not bound a path
// through code that is analysed at the finer grain.
const MAX_FRAMES: u8 = 12;
const MAX_DOUBTS: u8 = 3;

/// How long and how uncertain a path is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Length {
    frames: u8,
    doubts: u8,
}

impl Length {
    pub fn cost(self) -> u32 {
        u32::from(self.frames) + 3 * u32::from(self.doubts)
    }
}

/// A wait that is reached while something that can pin is held.
pub struct Pin<'a> {
    pub hold: &'a Hold,
    pub wait: &'a Wait,
    /// Its number among the things that are waited for.
    pub resource: usize,
    /// From the step in the holder's method to the wait.
    pub path: Vec<Point>,
    pub length: Length,
    /// No other monitor is entered on the way.
    pub is_innermost: bool,
}

/// A path from a step to a wait.
#[derive(Clone, Copy)]
struct Trail {
    at: Point,
    wait: usize,
    /// The rest of it, by number.
    next: Option<usize>,
    length: Length,
    is_innermost: bool,
}

/// Searches backwards from all waits at once, the shortest paths first. A method passes on only the
/// nearest few resources of each kind, which keeps the work linear in the size of the call graph.
/// `resources` has the number of what each wait is for.
pub fn find<'a>(
    analysis: &'a Analysis<'a>,
    waits: &'a [Wait],
    resources: &[usize],
) -> Vec<Pin<'a>> {
    let Analysis {
        flows,
        graph,
        holds,
        threads,
        ..
    } = analysis;
    let is_fine = |at: Point| flows.instances[at.instance].is_fine;
    let longer = |length: Length, at: Point, is_doubtful: bool| match is_fine(at) {
        // The application's call of a library is one step to its author, however deep it goes.
        true => Length {
            frames: length.frames.min(2),
            doubts: length.doubts.min(1) + u8::from(is_doubtful),
        },
        false => Length {
            frames: length.frames + 1,
            doubts: length.doubts + u8::from(is_doubtful) + u8::from(flows.step(at).at.failing),
        },
    };
    let first = |(wait, it): (usize, &Wait)| Trail {
        at: it.at,
        wait,
        next: None,
        length: longer(Length::default(), it.at, false),
        is_innermost: true,
    };
    let mut trails = Vec::from_iter(waits.iter().enumerate().map(first));
    let mut queue = BinaryHeap::from_iter(
        trails
            .iter()
            .enumerate()
            .map(|(number, it)| Reverse((it.length.cost(), number))),
    );

    let has_room = |known: &[usize], wait: usize, at: Point| {
        let sort = |it: usize| (waits[it].blocked, waits[it].need.map(|it| it.is_in_monitor));
        let room = if waits[wait].need.is_some() { 4 } else { 1 } * if is_fine(at) { 4 } else { 1 };
        let alike = known.iter().filter(|&&it| sort(it) == sort(wait));
        alike.clone().count() < room && alike.clone().all(|&it| resources[it] != resources[wait])
    };
    let mut passed = FxHashMap::<InstanceId, Vec<usize>>::default();
    let mut reached = FxHashMap::<(Point, bool), Vec<usize>>::default();
    let mut pins = Vec::new();
    while let Some(Reverse((_, number))) = queue.pop() {
        let Trail {
            at,
            wait,
            length,
            mut is_innermost,
            ..
        } = trails[number];
        let regions = Vec::from_iter(
            holds
                .at(at)
                .filter(|it| !matches!(it.held, Held::Lock { .. })),
        );
        for &hold in regions.iter().rev() {
            let known = reached
                .entry((hold.at, hold.held == Held::Monitor))
                .or_default();
            if has_room(known, wait, at) {
                known.push(wait);
                let path = iter::successors(Some(number), |&it| trails[it].next)
                    .map(|it| trails[it].at)
                    .collect();
                pins.push(Pin {
                    hold,
                    wait: &waits[wait],
                    resource: resources[wait],
                    path,
                    length,
                    is_innermost,
                });
            }
            is_innermost = false;
        }
        let is_under_more = is_fine(at)
            || threads
                .of(at.instance)
                .is_some_and(|it| it.kinds.intersects(Kinds::PINNED));
        let known = passed.entry(at.instance).or_default();
        if !is_under_more || !has_room(known, wait, at) {
            continue;
        }
        known.push(wait);
        // What a caller passes in, and what is logged, matter only close by.
        let slack = if matches!(
            waits[wait].blocked,
            Blocked::Callback | Blocked::Log | Blocked::Console
        ) {
            2
        } else {
            1
        };
        for link in graph.callers(at.instance).filter(|it| it.is_call()) {
            let length = longer(length, link.from, link.is_doubtful);
            if length.frames <= MAX_FRAMES / slack && length.doubts <= MAX_DOUBTS / slack {
                queue.push(Reverse((length.cost(), trails.len())));
                trails.push(Trail {
                    at: link.from,
                    wait,
                    next: Some(number),
                    length,
                    is_innermost,
                });
            }
        }
    }
    pins
}
