//! `pinproof scan`: finds the places in class files that can pin or hang, without running them.
//!
//! | Stage | Modules |
//! |---|---|
//! | Read the classes, and reduce each method to steps | `archive`, `load`, `code` |
//! | Follow objects to find the call graph | `flow`, `jdk`, `graph` |
//! | Find what is held where, and by which threads | `things`, `holds`, `timeline`, `phases`, `threads` |
//! | Find the waits, the holds above them, and the cycles | `waits`, `pins`, `cycles`, `peers`, `reentry` |
//! | Check, group, rank and word them | `findings`, `routes`, `coverage` |

mod archive;
mod code;
mod coverage;
mod cycles;
mod findings;
mod flow;
mod graph;
mod holds;
mod jdk;
mod load;
mod monitors;
mod peers;
mod phases;
mod pins;
mod reentry;
mod routes;
mod things;
mod threads;
mod timeline;
mod waits;

use std::{collections::BTreeSet, path::PathBuf};

use itertools::Itertools;
use pinproof_core::{Profile, Site};

pub use self::{archive::InputError, monitors::Monitors};
use self::{
    archive::{Inventory, Role},
    code::{Class, Code},
    coverage::Coverage,
    flow::{Flows, InstanceId, Point},
    graph::CallGraph,
    holds::Holds,
    phases::Phases,
    routes::Routes,
    things::Identities,
    threads::Threads,
};
use crate::hazard::{Outcome, Survey};

/// What to scan.
#[derive(Clone, Debug, Default)]
pub struct Scan {
    /// The application's class files, folders and archives.
    pub application: Vec<PathBuf>,
    /// Its libraries. With none, every public method of a public class is an entry point.
    pub libraries: Vec<PathBuf>,
    /// The JDKs to answer for.
    pub profiles: Vec<Profile>,
    /// The classes and methods that `watch` saw wait for something shared. They are ranked first.
    pub seen_shared: BTreeSet<(String, String)>,
}

impl Scan {
    /// Reads the classes, and reports for each profile.
    pub fn run(&self) -> Result<Survey, InputError> {
        let release = |profile: &Profile| profile.jdk().map_or(u32::MAX, |it| *it.versions.end());
        let mut left = self.profiles.clone();
        let (mut results, mut coverage) = (Vec::new(), None);
        while let Some(first) = left.first().map(release) {
            let (code, inventory) = load::load(&self.application, &self.libraries, first)?;
            // One analysis serves all JDKs that take the same classes from multi-release jars.
            let newest = |release| inventory.releases.range(..=release).next_back();
            let profiles = left
                .extract_if(.., |it| newest(release(it)) == newest(first))
                .collect_vec();
            let (outcomes, covered) = self.analyse(&code, &inventory, &profiles)?;
            results.extend(outcomes);
            coverage.get_or_insert(covered);
        }
        results.sort_by_key(|outcome| self.profiles.iter().position(|&it| it == outcome.profile));
        Ok(Survey {
            command: "scan",
            subject: self.subject(),
            results,
            notes: coverage.as_ref().map_or(Vec::new(), Coverage::notes),
            coverage: serde_json::json!(coverage),
            doubt: None,
        })
    }

    fn subject(&self) -> String {
        self.application.iter().map(|it| it.display()).join(" ")
    }

    fn analyse(
        &self,
        code: &Code,
        inventory: &Inventory,
        profiles: &[Profile],
    ) -> Result<(Vec<Outcome>, Coverage), InputError> {
        let has = |role| code.classes.iter().any(|it| it.role == role);
        if !has(Role::Application) {
            return Err(inventory.nothing_in(&self.application));
        }
        let has_libraries = has(Role::Library) || !self.libraries.is_empty();
        let mut flows = Flows::new(code, has_libraries);
        let graph = &CallGraph::new(&mut flows);
        let flows = &flows;
        let identities = &Identities::new(flows);
        let holds = &Holds::new(flows, graph, identities);
        let threads = &Threads::new(flows, graph, holds, identities, has_libraries);
        let analysis = Analysis {
            flows,
            graph,
            identities,
            holds,
            threads,
            phases: Phases::new(flows, identities),
            has_libraries,
        };
        let routes = Routes::new(&analysis);
        let outcomes = findings::outcomes(&analysis, &routes, profiles, &self.seen_shared);
        Ok((outcomes, Coverage::new(&analysis, &routes, inventory)))
    }
}

/// All that is known of the code before any wait is looked at.
struct Analysis<'a> {
    flows: &'a Flows<'a>,
    graph: &'a CallGraph,
    identities: &'a Identities<'a>,
    holds: &'a Holds<'a>,
    threads: &'a Threads<'a>,
    phases: Phases<'a>,
    has_libraries: bool,
}

impl<'a> Analysis<'a> {
    fn class(&self, at: Point) -> &'a Class {
        self.flows
            .code
            .class_of(self.flows.instances[at.instance].method)
    }

    fn site(&self, at: Point) -> Site {
        self.flows.code.site(
            self.flows.instances[at.instance].method,
            self.flows.step(at).at.line,
        )
    }

    /// Whether a step is surely the user's own. A large input with no libraries may be anyone's.
    fn is_own(&self, at: Point) -> bool {
        self.flows.instances[at.instance].is_fine
            || (self.has_libraries && self.class(at).role == Role::Application)
    }

    /// The JVM calls a loader that has defined a class, or that it is given to find one with.
    fn jvm_may_call_loaders(&self) -> bool {
        let names = [
            "defineClass",
            "forName",
            "setContextClassLoader",
            "java/net/URLClassLoader",
        ];
        self.has_libraries
            || names
                .iter()
                .any(|it| self.flows.code.names.find(it).is_some())
    }

    /// Whether a method's name says that it runs as something starts or stops, and so seldom.
    fn is_lifecycle(&self, instance: InstanceId) -> bool {
        const VERBS: &[&str] = &[
            "init",
            "start",
            "stop",
            "shutdown",
            "cancel",
            "abort",
            "destroy",
            "dispose",
            "configure",
            "finalize",
            "refresh",
            "afterProperties",
            "doStart",
            "doStop",
            "main",
        ];
        let code = self.flows.code;
        let name = &code.names[code.methods[self.flows.instances[instance].method].name];
        VERBS.iter().any(|it| name.starts_with(it))
    }
}
