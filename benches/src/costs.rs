//! The table of what a switch, a freeze and a thaw cost, and what criterion shares with it.

use std::time::{Duration, Instant};

use pinproof_runtime::continuation::Pages;

use crate::suspended::{self, Suspended, live_bytes};

/// The depths of the suspended stacks, in frames.
pub const DEPTHS: [usize; 4] = [1, 16, 256, 4096];
/// The two kinds of freeze, as every output names them.
pub const PAGES: [(&str, Pages); 2] = [
    ("pages kept", Pages::Keep),
    ("pages released", Pages::Release),
];
/// What those names mean.
pub const LEGEND: &str = "\
A switch is a resume and a suspend, and copies nothing. A freeze copies the live frames to the heap; a thaw copies them back.
pages kept:     the stack keeps its memory, so this is the cost of the copy alone.
pages released: the freeze also gives the stack's memory back (a system call), and the thaw faults it in again.
";
/// A freeze or a thaw alone is shorter than a look at the clock, so this many share one.
pub const BATCH: usize = 64;

/// Times `step` on each continuation, after a `prepare` of each that is not timed.
pub fn time_batch(
    batch: &mut [Suspended],
    prepare: impl Fn(&mut Suspended),
    step: impl Fn(&mut Suspended),
) -> Duration {
    batch.iter_mut().for_each(prepare);
    let start = Instant::now();
    batch.iter_mut().for_each(step);
    start.elapsed()
}

/// The table as Markdown, each cell the median of so many `rounds`.
pub fn table(rounds: usize) -> String {
    let median = |steps: usize, round: &mut dyn FnMut() -> Duration| {
        let mut times = Vec::from_iter((0..rounds).map(|_| round()));
        times.sort();
        format!("{:.1}", times[rounds / 2].as_nanos() as f64 / steps as f64)
    };
    let mut heading = ["Frames", "Live bytes", "Switch"]
        .map(String::from)
        .to_vec();
    heading.extend(
        PAGES
            .iter()
            .flat_map(|(name, _)| ["Freeze", "Thaw"].map(|it| format!("{it}, {name}"))),
    );
    let mut lines = vec![heading.clone(), vec!["---:".into(); heading.len()]];
    for depth in DEPTHS {
        let mut batch = Vec::from_iter((0..BATCH).map(|_| suspended::at_depth(depth)));
        let switches = |it: &mut Suspended| (0..1000).for_each(|_| _ = it.resume(()));
        let mut cells = vec![
            depth.to_string(),
            live_bytes(&mut batch[0]).to_string(),
            median(1000, &mut || time_batch(&mut batch[..1], |_| (), switches)),
        ];
        for (_, pages) in PAGES {
            let freeze = |it: &mut Suspended| it.freeze(pages);
            cells.push(median(BATCH, &mut || {
                time_batch(&mut batch, Suspended::thaw, freeze)
            }));
            cells.push(median(BATCH, &mut || {
                time_batch(&mut batch, freeze, Suspended::thaw)
            }));
        }
        lines.push(cells);
    }
    let line = |cells: &Vec<String>| {
        let padded =
            (cells.iter().zip(&heading)).map(|(cell, name)| format!("{cell:>0$}", name.len()));
        format!("| {} |\n", Vec::from_iter(padded).join(" | "))
    };
    format!(
        "Nanoseconds for each:\n\n{}\n{LEGEND}",
        String::from_iter(lines.iter().map(line))
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_has_a_figure_in_each_cell_and_explains_its_headings() {
        let table = table(1);
        let figures = |line: &str| {
            line.split('|')
                .filter(|it| it.trim().parse::<f64>().is_ok())
                .count()
        };
        let rows = Vec::from_iter(table.lines().map(figures).filter(|&count| count > 0));
        assert_eq!(rows, [7; DEPTHS.len()]);
        for (name, _) in PAGES {
            assert!(
                table.contains(&format!("Thaw, {name}")) && table.contains(&format!("\n{name}: "))
            );
        }
    }
}
