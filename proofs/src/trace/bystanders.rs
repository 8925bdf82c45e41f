//! Finds the threads that have no part in a failure, so that its trace can leave them out.

use pinproof_models::report::Action;
use pinproof_runtime::event::{Op, Outcome};

use super::log::{Entry, Log, What};

/// What a step can pass something on through.
#[derive(PartialEq)]
enum Link<'a> {
    Id(u64),
    Atomic(u64),
    Name(&'a str),
}

impl Entry {
    /// The thread that this step does no more to than start it, or find that it has ended.
    pub(super) fn only_manages(&self) -> Option<u64> {
        match self.what {
            What::Start(thread) => Some(thread),
            What::Op {
                op: Op::Join,
                outcome: Some(Outcome::Succeeded),
                object,
                ..
            } => object,
            _ => None,
        }
    }

    fn objects(&self) -> Vec<Link<'_>> {
        match &self.what {
            _ if self.only_manages().is_some() => Vec::new(),
            What::Op { object, lock, .. } => {
                object.iter().chain(lock).copied().map(Link::Id).collect()
            }
            What::Atomic(access) => vec![Link::Atomic(access.number)],
            What::Section(number) => vec![Link::Atomic(*number)],
            What::Told(told) => match &told.action {
                Action::Access { object, .. } | Action::Call { object, .. } => {
                    vec![Link::Name(object)]
                }
                _ => Vec::new(),
            },
            _ => Vec::new(),
        }
    }
}

impl Log {
    /// Leaves out of findings each thread that shares nothing, even through others, with the thread
    /// at fault or with those that are stuck.
    pub fn leave_out_bystanders(&mut self, hang: bool) {
        let steps = |id: u64| self.entries.iter().filter(move |it| it.thread == id);
        let threads = (1..).zip(&self.known).filter(|(_, it)| it.started);
        let is_needed = |id, ended: bool| match hang {
            true => !ended,
            // One that touches nothing in sight must be there for what it does out of sight.
            false => {
                let unseen = steps(id).all(|it| it.objects().is_empty());
                self.culprit.is_none_or(|it| it == id) || unseen && steps(id).next().is_some()
            }
        };
        let (mut needed, mut rest) = (Vec::new(), Vec::new());
        for (id, thread) in threads {
            match is_needed(id, thread.ended) {
                true => needed.push(id),
                false => rest.push(id),
            }
        }
        while let Some(id) = needed.pop() {
            let links: Vec<_> = steps(id).flat_map(Entry::objects).collect();
            let is_linked = |other: &mut u64| {
                let reaches = |step: &Entry| {
                    let shared = |it: &Link| *it == Link::Id(id) || links.contains(it);
                    matches!(step.what, What::Start(child) if child == id)
                        || step.objects().iter().any(shared)
                };
                links.contains(&Link::Id(*other)) || steps(*other).any(reaches)
            };
            needed.extend(rest.extract_if(.., is_linked));
        }
        for id in rest {
            self.known(id).bystander = true;
        }
    }
}
