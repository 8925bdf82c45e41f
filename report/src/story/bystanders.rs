//! Steps that a hang has only because every thread that can end must do so.

use std::collections::HashSet;

use super::{Story, phrase::family};
use crate::{Action, Step, Wait};

impl<'a> Story<'a> {
    /// For each step, whether its thread goes on from there to its end without touching anything
    /// that matters later. Elements of one array count as one object, which errs towards showing.
    pub(super) fn idle_steps(&self) -> Vec<bool> {
        let mut matters: HashSet<&str> = HashSet::new();
        for stuck in &self.finding.stuck {
            let joined = match &stuck.wait {
                Wait::Join { object } => Some(&**object),
                wait => wait.object(),
            };
            matters.extend(
                joined
                    .into_iter()
                    .chain(stuck.blockers.iter().map(|it| &**it))
                    .map(root),
            );
        }
        let mut leaving: HashSet<&str> = HashSet::new();
        let mut idle = vec![false; self.lines.len()];
        for (line, idle) in self.lines.iter().zip(&mut idle).rev() {
            let (step, thread) = (line.step, &*line.step.thread);
            if step.action == Action::End && !matters.contains(family(thread)) {
                leaving.insert(thread);
            }
            let objects = || {
                other_objects(step)
                    .into_iter()
                    .map(root)
                    .chain([line.clue.object()])
                    .filter(|it| !it.is_empty())
            };
            *idle = leaving.contains(thread)
                && !reaches_out(step)
                && !objects().any(|it| matters.contains(it));
            if !*idle {
                leaving.remove(thread);
                matters.extend(objects());
            }
        }
        idle
    }
}

/// The declaration that an element of an array, or a part of a queue, belongs to.
pub fn root(object: &str) -> &str {
    family(object.split('.').next().unwrap_or(object))
}

/// Those beside the one that its statement is about.
fn other_objects(step: &Step) -> Vec<&str> {
    match &step.action {
        Action::Read { reads } | Action::Assert { reads } => {
            reads.iter().map(|it| &*it.object).collect()
        }
        Action::Await { lock, .. } | Action::Signal { lock, .. } => vec![lock],
        Action::Initialised { object } => vec![object],
        _ => Vec::new(),
    }
}

/// Whether it acts on another thread, or is Rust code, whose objects are not all known.
fn reaches_out(step: &Step) -> bool {
    !step.woke.is_empty()
        || !step.notified.is_empty()
        || matches!(step.action, Action::Start { .. })
        || step.place.as_ref().is_some_and(|it| it.file.is_some())
}
