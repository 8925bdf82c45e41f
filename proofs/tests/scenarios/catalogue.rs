//! Every scenario of the catalogue, under every profile. The explorer's own tests hold it to the
//! catalogue's labels.

use pinproof_models::{
    Program, catalogue, explorer,
    report::{CheckResult, Engine, Profile},
};
use pinproof_proofs::scenario::{self, Options};

use crate::{explore, kinds, program, shows_on_runtime};

/// Runs `test` on every row, and fails with all the complaints.
fn each_row(test: impl Fn(&Program, &CheckResult) -> Result<(), String>) {
    let mut complaints = Vec::new();
    for example in catalogue::EXAMPLES {
        let program = program(example.text);
        for &profile in Profile::USUAL {
            let complaint = test(&program, &explore(&program, profile)).err();
            complaints.extend(complaint.map(|it| format!("{} on {profile}: {it}", example.name)));
        }
    }
    assert!(complaints.is_empty(), "{}", complaints.join("\n"));
}

#[test]
fn neither_checker_reports_what_the_model_cannot_reach() {
    let options = Options {
        all: true,
        budget: 15_000,
        raw_traces: true,
        ..Options::default()
    };
    each_row(|program, model| {
        for engine in [Engine::Loom, Engine::Shuttle] {
            let found = kinds(&scenario::check(program, model.profile, engine, &options));
            if !found.is_subset(&kinds(model)) {
                return Err(format!("{engine} found {found:?}"));
            }
        }
        Ok(())
    });
}

#[test]
fn shuttle_finds_each_failure_with_a_short_trace_that_replays_on_both() {
    each_row(|program, model| {
        if !kinds(model).iter().any(shows_on_runtime) {
            return Ok(());
        }
        let result = scenario::check(program, model.profile, Engine::Shuttle, &Options::default());
        let found = result.findings.first().ok_or("shuttle found nothing")?;
        let alike = model
            .findings
            .iter()
            .filter(|it| (it.verdict, it.cause) == (found.verdict, found.cause));
        let shortest = alike
            .map(|it| it.trace.len())
            .min()
            .ok_or("the model cannot reach it")?;
        if 2 * found.trace.len() > 3 * shortest {
            return Err(format!(
                "{} steps, where {shortest} will do",
                found.trace.len()
            ));
        }
        explorer::replay(program, &result, found).map_err(|it| format!("on the model, {it}"))?;
        scenario::replay(program, &result, found).map_err(|it| format!("on the runtime, {it}"))?;
        Ok(())
    });
}

#[test]
fn every_finding_of_the_explorer_replays_on_the_runtime() {
    each_row(|program, model| {
        let replays = |finding| scenario::replay(program, model, finding).map(drop);
        model
            .findings
            .iter()
            .try_for_each(replays)
            .map_err(|it| it.to_string())
    });
}

#[test]
fn every_schedule_of_the_runtime_is_a_path_of_the_model() {
    each_row(|program, model| {
        for trace in scenario::sample(program, model.profile, 12).traces {
            scenario::follow_on_model(program, model.profile, false, &trace)
                .map_err(|it| it.to_string())?;
        }
        Ok(())
    });
}
