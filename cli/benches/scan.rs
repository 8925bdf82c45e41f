//! Times `pinproof scan` against `jdeps`, and takes their peak memory.
//!
//! `cargo bench -p pinproof --bench scan -- FOLDER...` prints a Markdown table, with a row for each
//! folder of jars. `JAVA_21` is the path of the `java` that `jdeps` lies beside.

mod measure;

use std::{
    env, fs, io,
    path::{Path, PathBuf},
    process::Command,
};

use measure::measure;

fn main() -> io::Result<()> {
    let java = env::var_os("JAVA_21").unwrap_or("java".into());
    let report = Path::new(env!("CARGO_TARGET_TMPDIR")).join("scan.json");
    println!("| Jars | Classes | Command | Seconds | CPU seconds | Peak memory, MB |");
    println!("| --- | ---: | --- | ---: | ---: | ---: |");
    for folder in env::args().skip(1).filter(|it| it != "--bench") {
        let jars = fs::read_dir(&folder)?.map(|it| Ok(it?.path()));
        let jars = jars.collect::<io::Result<Vec<PathBuf>>>()?;
        let mut scan = Command::new(env!("CARGO_BIN_EXE_pinproof"));
        scan.args([
            "scan",
            &folder,
            "--format",
            "json",
            "--fail-on",
            "never",
            "--output",
        ])
        .arg(&report);
        let mut jdeps = Command::new(Path::new(&java).with_file_name("jdeps"));
        jdeps
            .args(["--multi-release", "21", "-summary"])
            .args(&jars);
        let mut rows = vec![("pinproof scan", measure(&mut scan, &[0])?)];
        // It refuses jars that lack a module which one of them requires.
        match measure(&mut jdeps, &[0]) {
            Ok(figures) => rows.push(("jdeps", figures)),
            Err(_) => eprintln!("jdeps failed on {folder}"),
        }
        let survey: serde_json::Value = serde_json::from_slice(&fs::read(&report)?)?;
        let classes = &survey["coverage"]["classes"];
        for (command, (seconds, cpu, memory)) in rows {
            println!(
                "| `{folder}` | {classes} | `{command}` | {seconds:.1} | {cpu:.1} | {memory:.0} |"
            );
        }
    }
    Ok(())
}
