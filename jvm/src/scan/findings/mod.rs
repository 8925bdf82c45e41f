//! Turns pins and cycles into ranked findings, with a checked scenario for each that may hang.

mod blocking;
mod ordering;
mod words;

use std::collections::{BTreeSet, HashMap};

use itertools::Itertools;
use pinproof_core::{Profile, Site};

use super::{Analysis, cycles, flow::Point, pins, routes::Routes, waits};
use crate::hazard::{Checker, Finding, Hang, Outcome, Sketch, template};

/// How many findings of a profile get a scenario in their own names. The rest share one for each
/// kind of hang, since checking the remedies takes most of a large scan's time.
const NAMED_SCENARIOS: usize = 20;

/// A finding whose scenario is not yet checked.
#[derive(Clone)]
struct Candidate {
    finding: Finding,
    /// The lower, the more it is worth a look.
    rank: u32,
    sketch: Option<Sketch>,
}

pub fn outcomes(
    analysis: &Analysis<'_>,
    routes: &Routes,
    profiles: &[Profile],
    seen_shared: &BTreeSet<(String, String)>,
) -> Vec<Outcome> {
    let waits = waits::find(analysis);
    let mut names = indexmap::IndexSet::new();
    let resources = waits
        .iter()
        .map(|it| names.insert_full(words::resource(analysis, it)).0)
        .collect_vec();
    let pins = pins::find(analysis, &waits, &resources);
    let cycles = ordering::candidates(analysis, routes, &cycles::find(analysis, &waits));
    let mut checker = Checker::default();
    let outcome = |&profile: &Profile| {
        let mut candidates = blocking::candidates(analysis, routes, &pins, profile, &mut checker);
        candidates.extend(cycles.iter().cloned());
        rank(&mut candidates, seen_shared);
        Outcome::new(profile, check(candidates, profile, &mut checker))
    };
    profiles.iter().map(outcome).collect()
}

fn rank(candidates: &mut [Candidate], seen_shared: &BTreeSet<(String, String)>) {
    let is_seen = |finding: &Finding| {
        finding
            .sites
            .iter()
            .any(|it| seen_shared.contains(&(it.class.clone(), it.method.clone())))
    };
    candidates.sort_by_cached_key(|it| {
        (
            !is_seen(&it.finding),
            it.rank,
            it.finding.resource.clone(),
            it.finding.sites.first().cloned(),
        )
    });
    let seen = candidates
        .iter()
        .take_while(|it| is_seen(&it.finding))
        .count();
    for candidate in &mut candidates[..seen] {
        candidate.finding.assumes.insert(
            0,
            "`watch` saw threads share what this place waits for.".into(),
        );
    }
    // What decides the verdict is always among the findings that are shown.
    if let Some(first) = candidates
        .iter()
        .position(|it| it.sketch.is_some())
        .filter(|&it| it > seen)
    {
        candidates[seen..=first].rotate_right(1);
    }
}

fn check(candidates: Vec<Candidate>, profile: Profile, checker: &mut Checker) -> Vec<Finding> {
    let mut shared = HashMap::<String, Option<Hang>>::new();
    let finish = |(
        number,
        Candidate {
            mut finding,
            sketch,
            ..
        },
    )| {
        finding.hang = match sketch {
            Some(sketch) if number < NAMED_SCENARIOS => checker.hang(&sketch, profile),
            Some(sketch) => {
                let sketch = template::anonymous(sketch);
                shared
                    .entry(format!("{sketch:?}"))
                    .or_insert_with(|| checker.hang(&sketch, profile))
                    .clone()
            }
            None => None,
        };
        finding
    };
    candidates.into_iter().enumerate().map(finish).collect()
}

/// The frames of a path, without those of the classes that the JVM makes for lambdas.
fn frames(analysis: &Analysis<'_>, path: &[Point]) -> Vec<Site> {
    let mut shown = path
        .iter()
        .filter(|&&it| !analysis.class(it).is_lambda())
        .peekable();
    let last = path.last().filter(|_| shown.peek().is_none());
    shown.chain(last).map(|&it| analysis.site(it)).collect()
}
