//! What `pinproof watch` costs: the CPU that its agent adds to a JVM, and the time to its report.
//!
//! `. .ci/watched && cargo bench -p pinproof --bench watch [-- WORKLOAD...]` prints a Markdown table.
//! The workloads are in `Workloads.java`.

mod measure;

use std::{env, io, process::Command, time::Instant};

use pinproof_core::Profile;
use pinproof_jvm::watch::Watch;

const WORKLOADS: [&str; 6] = ["start", "database", "requests", "spans", "queue", "bare"];
const RUNS: usize = 9;

fn main() -> io::Result<()> {
    let variable =
        |name: &str| env::var(name).map_err(|_| io::Error::other("source .ci/watched first"));
    let asked = Vec::from_iter(
        WORKLOADS
            .into_iter()
            .filter(|&it| env::args().any(|word| word == it)),
    );
    println!(
        "| Workload | JDK | CPU seconds alone | Watched | Extra | Record, KB | Seconds to report |"
    );
    println!("| --- | --- | ---: | ---: | ---: | ---: | ---: |");
    for &workload in if asked.is_empty() {
        &WORKLOADS
    } else {
        &asked[..]
    } {
        for jdk in [21, 25] {
            let java = variable(&format!("JAVA_{jdk}"))?;
            let arguments = [
                "-cp",
                &variable("WATCHED_CLASS_PATH")?,
                "Workloads",
                workload,
            ];
            let mut runs = Vec::new();
            for _ in 0..RUNS {
                let alone = cpu(Command::new(&java).args(arguments))?;
                let watch = Watch::new()?;
                let watched = cpu(watch.command(java.as_ref()).args(arguments))?;
                let ended = Instant::now();
                let record = watch.record(false)?;
                let survey = record.judge(workload, &[Profile::Jdk21, Profile::Jdk25]);
                std::hint::black_box(survey.text(Default::default()));
                runs.push([
                    alone,
                    watched,
                    record.bytes().len() as f64 / 1e3,
                    ended.elapsed().as_secs_f64(),
                ]);
            }
            let [alone, watched, size, report] = std::array::from_fn(|column| {
                runs.sort_by(|a, b| a[column].total_cmp(&b[column]));
                runs[RUNS / 2][column]
            });
            let extra = 100.0 * (watched / alone - 1.0);
            println!(
                "| `{workload}` | {jdk} | {alone:.2} | {watched:.2} | {extra:.0}% | {size:.0} | {report:.2} |"
            );
        }
    }
    Ok(())
}

fn cpu(java: &mut Command) -> io::Result<f64> {
    measure::measure(java, &[0]).map(|(_, cpu, _)| cpu)
}
