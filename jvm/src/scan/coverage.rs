//! What a scan read and followed, and what it could not.

use std::collections::BTreeSet;

use itertools::Itertools;
use pinproof_classfile::Access;
use pinproof_report::phrase::count;
use rustc_hash::FxHashSet;
use serde::Serialize;

use super::{
    Analysis,
    archive::{Inventory, Role},
    code::{MethodId, Op},
    jdk::{self, Act},
    routes::Routes,
};

#[derive(Debug, Serialize)]
pub struct Coverage {
    classes: usize,
    application_classes: usize,
    entry_points: usize,
    methods: usize,
    /// Those that a virtual thread can reach.
    methods_on_virtual_threads: usize,
    public_methods_are_entry_points: bool,
    threads_taken_as_virtual: bool,
    /// Damaged classes and archives.
    skipped: Vec<String>,
    /// What virtual threads reach, and the scan cannot follow.
    missing_classes: BTreeSet<String>,
    reflective_calls: BTreeSet<String>,
    native_methods: BTreeSet<String>,
    calls_with_too_many_targets: usize,
    methods_behind_too_many_guesses: usize,
}

impl Coverage {
    pub fn new(analysis: &Analysis<'_>, routes: &Routes, inventory: &Inventory) -> Self {
        let Analysis {
            flows,
            threads,
            graph,
            ..
        } = analysis;
        let code = flows.code;
        let is_virtual = |instance| routes.cost(instance).is_some();
        let is_distant =
            |&it: &_| !is_virtual(it) && threads.of(it).is_some_and(|it| it.is_virtual());
        let reached = flows
            .instances
            .iter_enumerated()
            .filter(|it| is_virtual(it.0))
            .map(|it| it.1.method);
        let reached: FxHashSet<MethodId> = reached
            .filter(|&it| !code.class_of(it).is_lambda())
            .collect();
        let called = reached
            .iter()
            .flat_map(|&it| &code.methods[it].body.steps)
            .filter_map(|step| match step.op {
                Op::Call(_, member) => Some(code.names[member].class),
                _ => None,
            });
        let extended = reached
            .iter()
            .filter_map(|&it| code.class_of(it).superclass);
        let missing = called
            .chain(extended)
            .filter(|&it| code.class(it).is_none())
            .collect::<FxHashSet<_>>();
        let name = |method| {
            let site = code.site(method, 0);
            format!("{}.{}", site.class, site.method)
        };
        let reflective = flows
            .uses
            .iter()
            .filter(|it| it.act == Act::Reflects && is_virtual(it.at.instance));
        let classes = || code.classes.iter().filter(|it| !it.is_lambda());
        Self {
            classes: classes().count(),
            application_classes: classes().filter(|it| it.role == Role::Application).count(),
            entry_points: flows.entries.len(),
            methods: classes().map(|it| it.methods().count()).sum(),
            methods_on_virtual_threads: reached.len(),
            public_methods_are_entry_points: flows.is_open,
            threads_taken_as_virtual: threads.is_before_move,
            skipped: inventory.skipped.iter().map(ToString::to_string).collect(),
            missing_classes: missing
                .into_iter()
                .filter(|&it| !jdk::is_jdk(&code.names[it]))
                .map(|it| code.binary_name(it))
                .collect(),
            reflective_calls: reflective
                .map(|it| name(flows.instances[it.at.instance].method))
                .collect(),
            native_methods: reached
                .iter()
                .copied()
                .filter(|&it| code.methods[it].access.has(Access::NATIVE))
                .map(name)
                .collect(),
            calls_with_too_many_targets: graph.unfollowed,
            methods_behind_too_many_guesses: flows.instances.indices().filter(is_distant).count(),
        }
    }

    pub fn notes(&self) -> Vec<String> {
        let entries = match self.public_methods_are_entry_points {
            true => "Every public method of a public class is taken to run on one.",
            false => {
                "Methods that a framework calls are taken to run on one; code that only platform threads run is not listed."
            }
        };
        let classes = if self.classes == 1 {
            "1 class".into()
        } else {
            format!("{} classes", self.classes)
        };
        let read = format!(
            "Read {classes}. Virtual threads reach {} of {}. {entries}",
            self.methods_on_virtual_threads,
            count(self.methods, "method")
        );
        let moved = "The application starts no virtual thread yet, so its own threads are taken to be virtual.";
        let (many, distant) = (
            self.calls_with_too_many_targets,
            self.methods_behind_too_many_guesses,
        );
        let notes = [
            Some(read),
            self.threads_taken_as_virtual.then(|| moved.into()),
            some("Damaged, and skipped", &self.skipped, "; "),
            some(
                "Not followed, since the class is missing (--lib adds jars)",
                &self.missing_classes,
                ", ",
            ),
            some("Not followed: reflection in", &self.reflective_calls, ", "),
            some("Not followed: native code in", &self.native_methods, ", "),
            (many > 0).then(|| {
                format!(
                    "Not followed: {} with too many possible targets.",
                    count(many, "call")
                )
            }),
            (distant > 0).then(|| {
                format!(
                    "Not listed: places in {} that only a long chain of guesses leads to.",
                    count(distant, "method")
                )
            }),
            Some(
                "Bytecode cannot show which objects threads share, so a scan proves no code safe."
                    .into(),
            ),
        ];
        notes.into_iter().flatten().collect()
    }
}

/// A sentence that names the first few of `items`.
fn some<'a>(
    title: &str,
    items: impl IntoIterator<Item = &'a String, IntoIter: ExactSizeIterator>,
    separator: &str,
) -> Option<String> {
    const NAMED: usize = 3;
    let items = items.into_iter();
    let (all, colon) = (items.len(), if title.ends_with(" in") { "" } else { ":" });
    let rest = (all > NAMED).then(|| format!(" and {} more", all - NAMED));
    (all > 0).then(|| {
        format!(
            "{title}{colon} {}{}.",
            items.take(NAMED).join(separator),
            rest.unwrap_or_default()
        )
    })
}
