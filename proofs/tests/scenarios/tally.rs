//! Checks every property of a program, and counts what that covered.

use std::{collections::BTreeMap, sync::Mutex};

use pinproof_models::{
    Program,
    report::{OnRuntime, Profile, label},
};
use pinproof_proofs::scenario;

use crate::{
    explore, kinds,
    properties::{
        Holds, are_reachable, can_hold_carriers_on_25, excludes, has_carriers_enough,
        is_path_of_model, parses_to, replays,
    },
};

/// For each program and profile: one from each of shuttle's schedulers.
pub const SCHEDULES: usize = 4;

#[derive(Default)]
pub struct Tally(Mutex<Counts>);

#[derive(Default)]
struct Counts {
    programs: usize,
    /// Those that cannot run out of carriers on JDK 25.
    never_holding: usize,
    /// For each verdict and cause, how many programs can reach it under each profile.
    reached: BTreeMap<String, BTreeMap<Profile, usize>>,
    cut_short: usize,
    schedules: usize,
    steps: usize,
    confirmed: usize,
    /// Those that the runtime only followed, by verdict and cause.
    followed: BTreeMap<String, usize>,
}

impl Tally {
    pub fn examine(&self, program: &Program) -> Holds {
        parses_to(&program.to_string(), program)?;
        for &profile in Profile::USUAL {
            (self.examine_under(program, profile)).map_err(|how| format!("on {profile}, {how}"))?;
        }
        let mut counts = self.0.lock().unwrap();
        counts.programs += 1;
        counts.never_holding += usize::from(!can_hold_carriers_on_25(program));
        Ok(())
    }

    pub fn examine_under(&self, program: &Program, profile: Profile) -> Holds {
        let model = explore(program, profile);
        let sample = scenario::sample(program, profile, SCHEDULES);
        for findings in [&model.findings, &sample.findings] {
            if profile.is_real() {
                excludes(findings)?;
            }
            if profile == Profile::Jdk25 && !can_hold_carriers_on_25(program) {
                has_carriers_enough(findings)?;
            }
        }
        are_reachable(&sample.findings, &model)?;
        (sample.traces.iter()).try_for_each(|trace| is_path_of_model(program, profile, trace))?;
        let driven = model.findings.iter().map(|it| replays(program, &model, it));
        let driven = driven.collect::<Holds<Vec<_>>>()?;

        let mut counts = self.0.lock().unwrap();
        counts.cut_short += usize::from(!model.coverage.complete);
        counts.schedules += sample.traces.len();
        counts.steps += sample.traces.iter().map(Vec::len).sum::<usize>();
        for (finding, outcome) in model.findings.iter().zip(driven) {
            let name = label(finding.verdict, finding.cause);
            match outcome {
                OnRuntime::Confirmed => counts.confirmed += 1,
                _ => *counts.followed.entry(name).or_default() += 1,
            }
        }
        let mut reached = kinds(&model);
        reached.insert((model.verdict, model.cause));
        for (verdict, cause) in reached {
            let row = counts.reached.entry(label(verdict, cause)).or_default();
            *row.entry(profile).or_default() += 1;
        }
        Ok(())
    }

    pub fn has_reached(&self, label: &str) -> bool {
        self.0.lock().unwrap().reached.contains_key(label)
    }

    pub fn print(&self) {
        let counts = self.0.lock().unwrap();
        println!("| What | How many |\n| --- | ---: |");
        for (what, count) in [
            ("Programs", counts.programs),
            (
                "Of them, with no native frame, initialiser or `while`",
                counts.never_holding,
            ),
            ("Searches of the model that met a limit", counts.cut_short),
            (
                "Schedules of the runtime followed on the model",
                counts.schedules,
            ),
            ("Steps in those", counts.steps),
            ("Counterexamples confirmed on the runtime", counts.confirmed),
            (
                "Counterexamples only followed",
                counts.followed.values().sum(),
            ),
        ] {
            println!("| {what} | {count} |");
        }
        println!("\n| Can reach | `jdk21` | `jdk25` | `naive` | Counterexamples only followed |");
        println!("| --- | ---: | ---: | ---: | ---: |");
        for (label, row) in &counts.reached {
            let share = |profile| match row.get(profile) {
                Some(&count) => format!(" {:.2}% |", 100.0 * count as f64 / counts.programs as f64),
                None => " none |".to_owned(),
            };
            let shares = String::from_iter(Profile::USUAL.iter().map(share));
            let followed = counts.followed.get(label).unwrap_or(&0);
            println!("| `{label}` |{shares} {followed} |");
        }
    }
}
