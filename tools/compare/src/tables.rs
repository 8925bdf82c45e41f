//! The generated parts of the page, as Markdown.

use std::collections::BTreeMap;

use crate::{
    cell::{Cell, figure, whole},
    peers::Peer,
    results::{Results, Verdict},
    rows::{CARRIERS, DEPTHS, Group, MILLION, Row, SCALED, SLEEPERS},
};

/// The most that a switch may cost, as a multiple of bare corosensei's.
const OVER_COROSENSEI: f64 = 1.5;
/// The most nanoseconds that a freeze and a thaw may add to copying their bytes twice.
const OVER_COPYING: f64 = 20.0;
/// The most that an operation may cost at a million threads, as a multiple of its cost at 100,000.
const OVER_A_TENTH: f64 = 3.0;

/// Each part, under the name that its markers have.
pub fn parts(results: &Results) -> [(&'static str, String); 10] {
    [
        ("machine", machine(results)),
        ("programs", against_rivals(results, Group::Programs)),
        ("bare", against_rivals(results, Group::Bare)),
        ("overhead", overhead(results)),
        ("scheduler", against_rivals(results, Group::Scheduler)),
        ("memory", against_rivals(results, Group::Memory)),
        ("idle", idle(results)),
        ("million", million(results)),
        ("freeze", freeze(results)),
        ("wake", wake(results)),
    ]
}

/// A table whose first column is flush left and the rest flush right. Cells are joined by ` | `.
fn table(heading: &str, lines: impl IntoIterator<Item = String>) -> String {
    let rule = " | ---:".repeat(heading.matches('|').count());
    let all = [heading.into(), format!("---{rule}")]
        .into_iter()
        .chain(lines);
    all.map(|line| format!("| {line} |\n")).collect()
}

fn joined<T: ToString>(items: impl IntoIterator<Item = T>, separator: &str) -> String {
    Vec::from_iter(items.into_iter().map(|it| it.to_string())).join(separator)
}

/// Anything but success stands out.
fn marked(verdict: Verdict) -> String {
    match verdict {
        Verdict::Met => verdict.to_string(),
        _ => format!("**{verdict}**"),
    }
}

/// Rounded down, so that a ratio that misses its target never reads as one that meets it.
pub fn times(ratio: f64) -> String {
    match ratio {
        ..10.0 => format!("{:.2}×", (ratio * 100.0).floor() / 100.0),
        _ => format!("{}×", ratio.floor()),
    }
}

/// Two cells: `ours` over `base`, and whether that is at most `limit`.
fn multiple(ours: &Cell, base: &Cell, limit: f64) -> String {
    let ratio = (ours.value().zip(base.value())).map(|(ours, base)| ours / base);
    let shown = ratio.map(|it| format!("{:.2}×", (it * 100.0).ceil() / 100.0));
    let verdict = marked(Verdict::at_most(limit, ratio));
    format!("{} | {verdict}", shown.unwrap_or_default())
}

fn machine(results: &Results) -> String {
    let it = &results.machine;
    let versions = it.versions.iter().map(|(peer, version)| match peer {
        Peer::Pinproof => format!("Rust {version}"),
        Peer::Jdk21 | Peer::Jdk25 => format!("JDK {version}"),
        _ => format!("{peer} {version}"),
    });
    let (cores, processor, memory, system) = (it.cores, &it.processor, it.memory_gib, &it.system);
    let versions = joined(versions, ", ");
    format!("{cores} cores of {processor}, {memory} GiB, {system}.\n{versions}.\n")
}

fn against_rivals(results: &Results, group: Group) -> String {
    let (peers, has_carriers) = (
        group.peers(),
        !matches!(group, Group::Bare | Group::Programs),
    );
    let line = |row: Row| {
        let standing = results.standing(group, &row);
        let cell = |&peer| match (results.cell(&row, peer), &standing) {
            (cell, Some(standing)) if standing.rival == peer => format!("*{cell}*"),
            (cell, _) => cell.to_string(),
        };
        let carriers = has_carriers.then(|| format!(" | {}", row.carriers));
        format!(
            "`{}`{} | {} | {} | {}× | {}",
            row.name(),
            carriers.unwrap_or_default(),
            joined(peers.iter().map(cell), " | "),
            standing
                .as_ref()
                .map_or(String::new(), |it| times(it.ratio)),
            row.target(),
            marked(standing.as_ref().map_or(Verdict::Open, |it| it.verdict)),
        )
    };
    let carriers = if has_carriers { " | Carriers" } else { "" };
    let names = joined(peers, " | ");
    let heading = format!("Workload{carriers} | {names} | Ratio | Target | Result");
    table(&heading, group.rows().into_iter().map(line)) + &excuses(results, group)
}

/// Why each `n/a` is one.
fn excuses(results: &Results, group: Group) -> String {
    let mut peers_by_reason = BTreeMap::<_, Vec<_>>::new();
    for &peer in group.peers() {
        for row in group.rows() {
            if let Cell::Unsupported(why) = results.cell(&row, peer) {
                peers_by_reason.entry(why).or_default().push(peer);
            }
        }
    }
    let lines = peers_by_reason.into_iter().map(|(why, mut peers)| {
        peers.dedup();
        format!("- n/a for {}: {why}.\n", joined(peers, " and "))
    });
    match String::from_iter(lines) {
        list if list.is_empty() => list,
        list => format!("\n{list}"),
    }
}

fn overhead(results: &Results) -> String {
    let line = |depth| {
        let cell = |peer| results.cell(&Row::new("switch", depth, 1), peer);
        let over = multiple(
            cell(Peer::Pinproof),
            cell(Peer::Corosensei),
            OVER_COROSENSEI,
        );
        let [dive, calls] = ["dive", "calls"]
            .map(|workload| results.cell(&Row::new(workload, depth, 1), Peer::Pinproof));
        format!("{} | {over} | {dive} | {calls}", whole(depth))
    };
    let heading = format!(
        "Frames | `switch` over corosensei's | At most {OVER_COROSENSEI}× | `dive` | Its calls, with no switch"
    );
    table(&heading, DEPTHS.map(line))
}

fn idle(results: &Results) -> String {
    let line = |carriers| {
        let idle = results.cell(&Row::new("parked-idle", MILLION, carriers), Peer::Pinproof);
        let parked = Row::new("parked", MILLION, carriers);
        let standing = results.standing(Group::Memory, &parked);
        let best = standing.map_or(&Cell::NotRun, |it| results.cell(&parked, it.rival));
        format!("{carriers} | {idle} | {}", multiple(idle, best, 1.0))
    };
    let heading = "Carriers | Bytes, with no `trim` | Over the best rival | At most 1×";
    table(heading, CARRIERS.map(line))
}

fn million(results: &Results) -> String {
    let line = |workload, carriers| {
        let [tenth, all] = [MILLION / 10, MILLION]
            .map(|threads| results.cell(&Row::new(workload, threads, carriers), Peer::Pinproof));
        let growth = multiple(all, tenth, OVER_A_TENTH);
        format!("`{workload}` | {carriers} | {tenth} | {all} | {growth}")
    };
    let lines = SCALED.map(|workload| CARRIERS.map(|carriers| line(workload, carriers)));
    let heading = format!(
        "Workload | Carriers | 100,000 threads | A million | Growth | At most {OVER_A_TENTH}×"
    );
    table(&heading, lines.concat())
}

fn freeze(results: &Results) -> String {
    let line = |depth| {
        let [bytes, copy, kept, released] =
            ["live-bytes", "copy-twice", "freeze-kept", "freeze-released"]
                .map(|workload| results.cell(&Row::new(workload, depth, 1), Peer::Pinproof));
        let bytes = bytes
            .value()
            .map_or(bytes.to_string(), |it| whole(it as usize));
        let extra = (kept.value().zip(copy.value())).map(|(kept, copy)| kept - copy);
        let verdict = marked(Verdict::at_most(OVER_COPYING, extra));
        let extra = extra.map(figure).unwrap_or_default();
        let hotspot = hotspot_switch(results, depth);
        let versus = |cell: &Cell| match cell.value().zip(hotspot) {
            Some((ours, theirs)) if ours > theirs => format!("{cell} {}", marked(Verdict::Lost)),
            _ => cell.to_string(),
        };
        format!(
            "{} | {bytes} | {copy} | {} | {extra} | {verdict} | {} | {}",
            whole(depth),
            versus(kept),
            versus(released),
            hotspot.map(figure).unwrap_or_default(),
        )
    };
    let heading = format!(
        "Frames | Live bytes | Two copies | Pages kept | Over the copies | At most {OVER_COPYING} \
         | Pages released | HotSpot's `switch`"
    );
    table(&heading, DEPTHS.map(line))
}

/// On the faster JDK.
pub fn hotspot_switch(results: &Results, depth: usize) -> Option<f64> {
    let switch = |jdk| results.cell(&Row::new("switch", depth, 1), jdk).value();
    let both = [Peer::Jdk21, Peer::Jdk25].into_iter().filter_map(switch);
    both.min_by(f64::total_cmp)
}

fn wake(results: &Results) -> String {
    let line = |carriers| {
        let [warm, frozen] = ["wake", "wake-frozen"]
            .map(|workload| results.cell(&Row::new(workload, SLEEPERS, carriers), Peer::Pinproof));
        format!("{carriers} | {warm} | {frozen}")
    };
    table("Carriers | With its pages | Frozen", CARRIERS.map(line))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_near_miss_does_not_round_to_its_target() {
        assert_eq!(times(1.999), "1.99×");
        let over = multiple(&Cell::Measured(3.001), &Cell::Measured(1.0), 3.0);
        assert_eq!(over, "3.01× | **missed**");
    }

    #[test]
    fn with_no_figures_no_target_is_met() {
        for (name, part) in parts(&Results::default()) {
            assert!(!part.contains(" met "), "{name}: {part}");
        }
    }
}
