//! Runs pinproof beside its peers, and writes the tables and plots of `docs/performance.md`.

#![forbid(unsafe_code)]

mod cell;
mod page;
mod peers;
mod plots;
mod results;
mod rows;
mod tables;

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    process::ExitCode,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
use clap::Parser;

use cell::Cell;
use peers::Peers;
use results::{Machine, Results};
use rows::{Filter, Group, Row};

const WORKSPACE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

/// Runs pinproof beside its peers, and writes the tables and plots of docs/performance.md.
///
/// JDK21, JDK25 and GO name the `java` and `go` programs. Otherwise they are looked for on PATH.
#[derive(Parser)]
struct Args {
    /// Runs only these rows, and keeps the saved figures of the rest
    ///
    /// Each is `NAME[:ARG][@CARRIERS]`, such as `yield`, `switch:256` or `lock:0@2`. NAME is a
    /// workload, or one of the groups programs, bare, scheduler, memory, million and solo.
    rows: Vec<Filter>,
    /// Prints the rows, and runs nothing
    #[arg(long)]
    list: bool,
    /// Writes the tables and plots from the saved figures, and runs nothing
    #[arg(long, conflicts_with_all = ["rows", "list"])]
    redraw: bool,
    /// Keeps the figures, the plots and a copy of the page here, and leaves docs/ alone
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// How long one program may take on one row
    #[arg(long, value_name = "SECONDS", default_value_t = 120)]
    timeout: u32,
}

impl Args {
    fn wanted(&self) -> impl Iterator<Item = (Group, Row)> {
        rows::all().filter(|(group, row)| {
            self.rows.is_empty() || self.rows.iter().any(|it| it.keeps(*group, row))
        })
    }
}

fn main() -> ExitCode {
    let outcome = compare(&Args::parse()).inspect_err(|cause| eprintln!("error: {cause:#}"));
    ExitCode::from(u8::from(outcome.is_err()))
}

fn compare(args: &Args) -> Result<()> {
    if args.list {
        args.wanted().for_each(|(_, row)| println!("{row}"));
        return Ok(());
    }
    let docs = fs::canonicalize(WORKSPACE)?.join("docs");
    let out = args.out.as_ref().unwrap_or(&docs);
    let folder = out.join("performance");
    let file = folder.join("results.json");
    let (results, broken) = match Results::load(&file)? {
        Some(saved) if args.redraw => (saved, Vec::new()),
        None if args.redraw => bail!("there are no saved figures at {file:?}"),
        saved => {
            fs::create_dir_all(&folder).with_context(|| format!("cannot make {folder:?}"))?;
            measure(args, saved, &file)?
        }
    };
    let page = fs::read_to_string(docs.join("performance.md"))?;
    let (page, path) = (
        page::fill(&page, &tables::parts(&results))?,
        out.join("performance.md"),
    );
    fs::write(&path, page)?;
    plots::draw(&results, &folder)?;
    eprintln!("Wrote {path:?} and the plots in {folder:?}.");
    ensure!(broken.is_empty(), "{}", broken.join("; "));
    Ok(())
}

/// Saves after each row. Also returns a phrase for each program that hung or failed.
fn measure(args: &Args, saved: Option<Results>, file: &Path) -> Result<(Results, Vec<String>)> {
    let peers = Peers::find(Path::new(WORKSPACE))?;
    let machine = Machine::this(peers.versions.clone())?;
    let mut results = match saved {
        Some(saved) if saved.machine == machine => saved,
        Some(saved) if !args.rows.is_empty() => bail!(
            "the saved figures are from another machine or other peers, so run all rows or give \
             --out\nsaved: {:?}\n here: {machine:?}",
            saved.machine
        ),
        _ => Results::new(machine),
    };
    peers.build()?;
    let (limit, mut broken) = (Duration::from_secs(args.timeout.into()), Vec::new());
    for (group, row) in args.wanted() {
        let (began, mut cells) = (Instant::now(), BTreeMap::new());
        eprint!("{:22}", row.to_string());
        for &peer in group.peers() {
            let cell = match peers.command(peer, group, &row) {
                Some(command) => Cell::run(command, limit)?,
                None => Cell::NotInstalled,
            };
            eprint!("  {peer} {cell}");
            if matches!(cell, Cell::TimedOut | Cell::Failed) {
                broken.push(format!("{peer} {cell} on {row}"));
            }
            cells.insert(peer, cell);
        }
        results.set(&row, cells);
        results.save(file)?;
        if let Some(standing) = results.standing(group, &row) {
            eprint!(
                "  => {} {}",
                tables::times(standing.ratio),
                standing.verdict
            );
        }
        eprintln!("  ({:.0} s)", began.elapsed().as_secs_f64());
    }
    Ok((results, broken))
}
