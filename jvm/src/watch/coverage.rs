//! What a record shows and what it cannot, and whether that is enough for a verdict.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use itertools::Itertools;
use pinproof_agent::OLDEST_JDK;
use pinproof_core::{Profile, Site};
use pinproof_report::phrase::{count, list};
use serde::Serialize;

use super::{
    presence::Presence,
    run::{Act, Held, Run},
};
use crate::hazard::Checker;

/// The most names in a note. JSON has them all.
const NAMES: usize = 3;

#[derive(Default, Serialize)]
pub struct Coverage {
    jvms: usize,
    /// Those that are too old for virtual threads.
    old_jvms: usize,
    /// Those in which the agent could not start.
    unwatched_jvms: usize,
    /// Those that are a build tool's own, and so were not judged.
    build_tool_jvms: usize,
    /// Those that were stopped or killed.
    cut_short_jvms: usize,
    jdks: BTreeSet<u32>,
    virtual_threads: u64,
    /// Two virtual threads could run at once.
    concurrent: bool,
    unwatched_threads: u64,
    classes: usize,
    skipped_classes: BTreeSet<String>,
    /// The places at which virtual threads entered a monitor of the program's.
    regions: usize,
    /// Those that no two could have been in at once.
    regions_run_alone: Vec<Site>,
    /// The places that met more objects than the record tells apart.
    crowded_places: usize,
    /// The record's room ran out.
    full: bool,
    scenarios: usize,
    scenarios_cut_short: usize,
}

impl Coverage {
    pub fn of(runs: &[Run<'_>], checker: &Checker) -> Self {
        let mut all = Self {
            jvms: runs.len(),
            scenarios: checker.checked(),
            scenarios_cut_short: checker.cut_short,
            ..Self::default()
        };
        let mut regions = IndexMap::<&Site, bool>::new();
        for run in runs {
            let jvm = run.jvm;
            let is_old = jvm.jdk < OLDEST_JDK;
            all.old_jvms += usize::from(is_old);
            all.unwatched_jvms += usize::from(!is_old && jvm.main.is_none());
            all.build_tool_jvms += usize::from(jvm.is_only_a_build_tool());
            all.cut_short_jvms += usize::from(jvm.main.is_some() && jvm.is_cut_short());
            all.jdks.insert(jvm.jdk);
            all.virtual_threads = all.virtual_threads.saturating_add(jvm.virtual_threads);
            all.unwatched_threads = all.unwatched_threads.saturating_add(jvm.unwatched);
            all.classes += jvm.classes.len();
            all.skipped_classes.extend(jvm.skipped.iter().cloned());
            all.full |= jvm.is_full;
            let mut threads = Presence::default();
            run.cohorts.iter().for_each(|it| threads.merge(it));
            all.concurrent |= threads.is_crowd();

            let mut own = IndexMap::<&Site, Presence>::new();
            for event in run.events().filter(|it| matches!(it.act(), Act::Hold(_))) {
                all.crowded_places += usize::from(event.key().is_none());
                let top = event.stack().frames().next().filter(|it| !it.is_jdk);
                if let Some(top) =
                    top.filter(|_| event.is_virtual() && event.act() == Act::Hold(Held::Monitor))
                {
                    own.entry(&top.site).or_default().merge(event.presence());
                }
            }
            own.iter()
                .for_each(|(site, it)| *regions.entry(site).or_default() |= it.is_crowd());
        }
        all.regions = regions.len();
        all.regions_run_alone = regions
            .into_iter()
            .filter(|it| !it.1)
            .map(|it| it.0.clone())
            .collect();
        all
    }

    /// Why no verdict can rest on this record. A run that `looks_hung` had a cause that was missed.
    pub fn doubt(&self, looks_hung: bool) -> Option<String> {
        let more = "Run the code from four or more virtual threads at once.";
        Some(if self.jvms == 0 {
            "No JVM recorded anything. The command must start one on this machine, and pass JAVA_TOOL_OPTIONS on to it.".into()
        } else if self.old_jvms == self.jvms {
            format!(
                "Virtual threads need JDK {OLDEST_JDK} or later, and this ran on {}.",
                self.versions()
            )
        } else if self.unwatched_jvms > 0 {
            format!(
                "The agent could not start in {}.",
                count(self.unwatched_jvms, "JVM")
            )
        } else if looks_hung {
            "Threads were still blocked when the run ended, and no cause was found. If it had hung, run `pinproof diagnose --pid` on it while it does.".into()
        } else if self.virtual_threads == 0 {
            format!("No virtual thread ran, so only cycles could be found. {more}")
        } else if !self.concurrent {
            format!(
                "No two virtual threads could run at once, which is too little to learn from. {more}"
            )
        } else if self.full {
            "The record or the disk became full, and the rest of the run was not seen. Watch a shorter one.".into()
        } else if self.scenarios_cut_short > 0 {
            format!(
                "{} had too many states to check.",
                count(self.scenarios_cut_short, "scenario")
            )
        } else {
            return None;
        })
    }

    pub fn notes(&self) -> Vec<String> {
        if self.old_jvms == self.jvms {
            return Vec::new();
        }
        let seen = format!(
            "Watched {} in {} on {}, and checked {}. This covers only the code that ran and the waits that happened, so it never shows that a program is safe.",
            count(self.virtual_threads, "virtual thread"),
            count(self.jvms - self.old_jvms, "JVM"),
            self.versions(),
            count(self.scenarios, "scenario"),
        );
        let (alone, skipped) = (&self.regions_run_alone, &self.skipped_classes);
        let gaps = [
            (!alone.is_empty()).then(|| {
                let names = some(alone.iter().map(super::stack::short).unique());
                let regions = count(self.regions, "synchronized region");
                format!(
                    "Of {regions} that virtual threads ran, {} had only one at a time: {names}.",
                    alone.len()
                )
            }),
            (self.cut_short_jvms > 0).then(|| {
                format!(
                    "{} did not run to the end, so no verdict covers what would have come next.",
                    count(self.cut_short_jvms, "JVM")
                )
            }),
            (self.build_tool_jvms > 0).then(|| {
                format!(
                    "Not judged: {} of the build tool itself, in which no virtual thread ran.",
                    count(self.build_tool_jvms, "JVM")
                )
            }),
            (self.old_jvms > 0).then(|| {
                format!(
                    "Not watched: {} older than JDK {OLDEST_JDK}.",
                    count(self.old_jvms, "JVM")
                )
            }),
            (!skipped.is_empty()).then(|| {
                format!(
                    "Left alone, wholly or in part: {} of {} classes ({}).",
                    skipped.len(),
                    self.classes,
                    some(skipped.iter().cloned())
                )
            }),
            (self.unwatched_threads > 0).then(|| {
                format!(
                    "Not watched: {}, since too many were alive at once.",
                    count(self.unwatched_threads, "thread")
                )
            }),
            (self.crowded_places > 0).then(|| {
                format!(
                    "At {}, only the first objects were told apart.",
                    count(self.crowded_places, "place")
                )
            }),
        ];
        let newer = self
            .jdks
            .iter()
            .filter_map(|&it| Profile::warning_for_version(it));
        [seen]
            .into_iter()
            .chain(gaps.into_iter().flatten())
            .chain(newer)
            .collect()
    }

    fn versions(&self) -> String {
        format!("JDK {}", list(self.jdks.iter().map(u32::to_string)))
    }
}

fn some(names: impl Iterator<Item = String>) -> String {
    let mut names = names.collect_vec();
    if names.len() > NAMES {
        let more = format!("{} more", names.len() - NAMES);
        names.splice(NAMES.., [more]);
    }
    list(names)
}
