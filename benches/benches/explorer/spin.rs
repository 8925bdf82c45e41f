//! Runs Spin on a model.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

/// A compiled verifier for one model at one size.
pub struct Verifier(PathBuf);

impl Verifier {
    pub fn build(model: &str, defines: &[&str]) -> io::Result<Self> {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("spin");
        std::fs::create_dir_all(&folder)?;
        std::fs::write(folder.join("model.pml"), model)?;
        run(&folder, "spin", &[defines, &["-a", "model.pml"]].concat())?;
        run(
            &folder,
            "gcc",
            &["-O2", "-w", "-DSAFETY", "-DNOFAIR", "-o", "pan", "pan.c"],
        )?;
        Ok(Self(folder))
    }

    /// The states stored, and the time of the search alone.
    pub fn search(&self) -> io::Result<(u64, Duration)> {
        let start = Instant::now();
        let output = run(&self.0, &self.0.join("pan").to_string_lossy(), &["-w25"])?;
        let time = start.elapsed();
        let is_proof = output.contains("errors: 0") && !output.contains("depth too small");
        let stored = output.lines().find(|line| line.contains("states, stored"));
        let states = stored.and_then(|line| line.split_whitespace().next()?.parse().ok());
        let states = states.filter(|_| is_proof);
        let no_proof = || io::Error::other(format!("Spin proved nothing:\n{output}"));
        Ok((states.ok_or_else(no_proof)?, time))
    }
}

fn run(folder: &Path, program: &str, arguments: &[&str]) -> io::Result<String> {
    let output = Command::new(program)
        .args(arguments)
        .current_dir(folder)
        .output();
    let output =
        output.map_err(|error| io::Error::other(format!("cannot run `{program}`: {error}")))?;
    match output.status.success() {
        true => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        false => Err(io::Error::other(format!(
            "`{program}` failed: {}",
            String::from_utf8_lossy(&output.stderr)
        ))),
    }
}
