//! Takes the steps of a saved result again.

use pinproof_models::{
    Overrides, Program, Scenario,
    explorer::{self, Mismatch},
    report::{CheckResult, Coverage, Engine, Finding, Report},
};

use crate::Error;

/// What happens when each finding of `saved` is replayed on `engine`, or on the one that found it.
/// A step that cannot be taken is an error, and so is a failure other than the saved one.
pub fn replay(saved: Report, engine: Option<Engine>) -> Result<Report, Error> {
    let Some(source) = &saved.scenario else {
        let reason = "it has no scenario; a failure in Rust code is replayed by its test";
        return Err(Error::Refused(reason.into()));
    };
    let scenario = Scenario::parse(&source.name, &source.text)?.in_edition(saved.edition);
    let mut results = Vec::new();
    for result in saved.results.iter().filter(|it| !it.findings.is_empty()) {
        let program = scenario.program(&Overrides {
            carriers: Some(result.carriers),
            constants: result.set.clone().into_iter().collect(),
        })?;
        let (profile, engine) = (result.profile, engine.unwrap_or(result.engine));
        Error::unless_available(engine)?;
        let findings = result.findings.iter().zip(1..).map(|(finding, number)| {
            let misfit = |why| Error::Refused(format!("in finding {number} on {profile}, {why}"));
            replay_finding(engine, &program, result, finding).map_err(misfit)
        });
        let findings = findings.collect::<Result<Vec<_>, _>>()?;
        results.push(CheckResult {
            max_pool: program.max_pool,
            set: result.set.clone(),
            no_timeouts: result.no_timeouts,
            replayed: true,
            ..CheckResult::new(
                profile,
                result.carriers,
                engine,
                Coverage::default(),
                findings,
            )
        });
    }
    Ok(Report {
        edition: saved.edition,
        ..Report::new(saved.scenario, results)
    })
}

fn replay_finding(
    engine: Engine,
    program: &Program,
    result: &CheckResult,
    finding: &Finding,
) -> Result<Finding, Mismatch> {
    match engine {
        #[cfg(unix)]
        Engine::Loom | Engine::Shuttle => {
            let on_runtime = |it| pinproof_proofs::scenario::replay(program, result, it);
            match finding.shows_on_runtime() {
                true => on_runtime(finding),
                // The runtime would take the file's word for the verdict.
                false => on_runtime(&explorer::replay(program, result, finding)?),
            }
        }
        _ => explorer::replay(program, result, finding),
    }
}
