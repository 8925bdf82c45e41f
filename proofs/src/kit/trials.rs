//! The small programs that stand for each property.

use std::sync::Arc;

use super::{
    Evidence, Property,
    guarded::{Guarded, Subject},
    parts::*,
};
use crate::{
    Check, Outcome, Runtime, Verdict,
    checker::state::Loops,
    interchangeable,
    session::{Effort, Session},
};

/// So many threads with one name, and what each does.
type Role = (usize, &'static str, fn(&Guarded));

struct Trial {
    about: &'static str,
    carriers: usize,
    roles: &'static [Role],
    effort: Effort,
}

/// What one pass of loom should take, so that a whole report takes a few seconds.
const BOTH: Effort = Effort {
    loom: 200_000,
    schedules: 0,
};
const STALE: Effort = BOTH;
const NEWEST: Effort = BOTH;
const SAMPLE: Effort = Effort {
    loom: 0,
    schedules: 400,
};

/// Smallest first, so that a failure is shown with no more threads than it needs.
fn trials(property: Property) -> Vec<Trial> {
    let trial = |about, carriers, roles, effort| Trial {
        about,
        carriers,
        roles,
        effort,
    };
    const PAIR: &[Role] = &[(2, "worker", once)];
    const TRIO: &[Role] = &[(3, "worker", once)];
    const RETURN: &[Role] = &[(1, "regular", twice), (1, "worker", once)];
    const STRAY: &[Role] = &[(2, "worker", has_a_permit)];
    const CROWD: &[Role] = &[(4, "regular", twice)];
    match property {
        Property::Exclusion | Property::Progress => vec![
            trial("2 threads on 2 carriers", 2, PAIR, BOTH),
            trial("2 on 2, and one comes back", 2, RETURN, BOTH),
            trial("2 on 2, with stray permits", 2, STRAY, NEWEST),
            trial("3 on 3", 3, TRIO, NEWEST),
            trial("4 on 4, twice each", 4, CROWD, SAMPLE),
        ],
        Property::Visibility => vec![
            trial("2 threads on 2 carriers", 2, PAIR, BOTH),
            trial("2 on 2, and one comes back", 2, RETURN, STALE),
            trial("3 on 3", 3, TRIO, STALE),
        ],
        Property::Migration => vec![
            trial("2 on 2 yield inside", 2, &[(2, "worker", yields)], NEWEST),
            trial("3 on 2", 2, &[(3, "worker", yields)], SAMPLE),
        ],
        Property::FewCarriers => vec![
            trial(
                "2 threads on 1 carrier yield inside",
                1,
                &[(2, "worker", yields)],
                NEWEST,
            ),
            trial("3 on 1", 1, &[(3, "worker", yields)], NEWEST),
            trial("5 on 2", 2, &[(5, "worker", yields)], SAMPLE),
        ],
        Property::BesidePinned => vec![
            trial(
                "1 pinned thread and 1 other on 2 carriers",
                2,
                &[(1, "worker", yields), (1, "pinned", pinned)],
                NEWEST,
            ),
            trial(
                "1 pinned and 3 others on 2",
                2,
                &[(3, "worker", yields), (1, "pinned", pinned)],
                SAMPLE,
            ),
        ],
        Property::Reentrant => vec![
            trial("1 thread, 3 deep", 1, &[(1, "nester", nests)], NEWEST),
            trial(
                "2 threads on 2 carriers",
                2,
                &[(2, "nester", nests)],
                NEWEST,
            ),
            trial("3 on 2", 2, &[(3, "nester", nests)], SAMPLE),
        ],
        Property::FirstCome => vec![
            trial(
                "1 waiter, and the holder comes back",
                2,
                &[(1, "holder", lets_queue::<1>)],
                NEWEST,
            ),
            trial("2 waiters", 3, &[(1, "holder", lets_queue::<2>)], NEWEST),
            trial("4 waiters", 5, &[(1, "holder", lets_queue::<4>)], SAMPLE),
        ],
        Property::TryLock => vec![
            trial(
                "a free lock, then one that stays held",
                1,
                &[(1, "holder", outlasts::<false>)],
                NEWEST,
            ),
            trial(
                "1 trier and 1 other on 2",
                2,
                &[(1, "trier", tries::<false>), (1, "worker", once)],
                BOTH,
            ),
            trial(
                "2 triers and 2 others on 4",
                4,
                &[(2, "trier", tries::<false>), (2, "worker", once)],
                SAMPLE,
            ),
            trial(
                TRY_SEES,
                2,
                &[(1, "trier", tries::<false>), (1, "worker", once)],
                STALE,
            ),
        ],
        Property::Timeouts => vec![
            trial(
                "a free lock, then one that stays held",
                1,
                &[(1, "holder", outlasts::<true>)],
                NEWEST,
            ),
            trial(
                "1 trier and 1 regular on 2",
                2,
                &[(1, "trier", tries::<true>), (1, "regular", twice)],
                BOTH,
            ),
            trial(
                "1 trier and 2 others on 1",
                1,
                &[(1, "trier", tries::<true>), (2, "worker", yields)],
                NEWEST,
            ),
            trial(
                "2 triers and 2 others on 4",
                4,
                &[(2, "trier", tries::<true>), (2, "worker", once)],
                SAMPLE,
            ),
            trial(
                TRY_SEES,
                2,
                &[(1, "trier", tries::<true>), (1, "worker", once)],
                STALE,
            ),
        ],
        Property::AllPinned => vec![
            trial(
                "1 pinned, 1 other and 1 platform on 1",
                1,
                &[
                    (1, "reporter", once),
                    (1, "pinned", pinned),
                    (1, PLATFORM, once),
                ],
                BOTH,
            ),
            trial(
                "2 pinned, 1 other and 1 platform on 2",
                2,
                &[
                    (1, "reporter", once),
                    (2, "pinned", pinned),
                    (1, PLATFORM, once),
                ],
                NEWEST,
            ),
            trial(
                "4 pinned, 2 others and 1 platform on 4",
                4,
                &[
                    (2, "reporter", once),
                    (4, "pinned", pinned),
                    (1, PLATFORM, once),
                ],
                SAMPLE,
            ),
        ],
    }
}

/// The trials of visibility call only `lock`, so each other way in answers for its own.
const TRY_SEES: &str = "1 trier sees what 1 other wrote";

/// The role of this name needs no carrier.
const PLATFORM: &str = "platform";

/// Runs the trials of a property, up to the first that does not pass.
pub fn gather(property: Property, subject: Subject, loops: &Arc<Loops>) -> Vec<Evidence> {
    let mut evidence = Vec::new();
    for trial in trials(property) {
        let outcome = trial.run(property, subject, loops.clone());
        let passed = outcome.verdict() == Verdict::Passed;
        evidence.push(Evidence {
            about: trial.about,
            outcome,
        });
        if !passed {
            break;
        }
    }
    evidence
}

impl Trial {
    fn run(&self, property: Property, subject: Subject, loops: Arc<Loops>) -> Outcome {
        // A lock that hangs may still exclude, and the other properties say that it hangs.
        let is_safety = matches!(property, Property::Exclusion | Property::Visibility);
        let check = Check::new(subject.policy).carriers(self.carriers);
        // A race would hide a second thread inside, so the tries have a last trial for it.
        let finds_races = property == Property::Visibility || self.about == TRY_SEES;
        let roles = self.roles;
        let setup = move |runtime: &Runtime| {
            let lock = subject.make(finds_races);
            for &(count, name, part) in roles {
                let start = |index| {
                    let mut builder = runtime.builder().name(numbered(name, index, count));
                    if name == PLATFORM {
                        builder = builder.platform();
                    }
                    start(builder, &lock, part)
                };
                interchangeable(&Vec::from_iter((0..count).map(start)));
            }
        };
        Session::new(&check.allow_hangs(is_safety), loops, setup).explore(self.effort)
    }
}
