//! Short names for the threads on the carriers.

use std::collections::HashMap;

use itertools::Itertools;

use super::{Mounted, Story};
use crate::Name;

impl<'a> Story<'a> {
    /// One for each thread that mounts: `r0` for `request[0]`.
    pub fn tags(&self) -> HashMap<&'a Name, String> {
        let families = self
            .finding
            .threads
            .iter()
            .map(|it| it.name.family())
            .unique()
            .collect_vec();
        let threads = self.all_mounted().map(|it| it.thread).unique();
        threads.map(|it| (it, tag(it, &families))).collect()
    }

    /// Who is on each carrier after each step.
    pub fn all_mounted(&self) -> impl Iterator<Item = Mounted<'a>> {
        self.lines
            .iter()
            .flat_map(|line| line.on_carriers.iter().flatten().copied())
    }
}

/// The shortest form of `thread` that no other of the `families` has: its first letters, or else
/// its first and last, as for `worker1` and `worker2`. Then its index.
fn tag(thread: &Name, families: &[&str]) -> String {
    let forms = |name: &str| {
        let first = |count| name.chars().take(count).collect::<String>();
        let ends = first(1).chars().chain(name.chars().last()).collect();
        [first(1), first(2), first(3), ends]
    };
    let (name, index) = (thread.family(), thread.suffix());
    let others = families
        .iter()
        .filter(|&&it| it != name)
        .flat_map(|it| forms(it))
        .collect_vec();
    let form = forms(name)
        .into_iter()
        .find(|it| !others.contains(it))
        .unwrap_or(name.to_owned());
    match form.ends_with(|it: char| it.is_ascii_digit()) {
        true => form + index,
        false => form + thread.index(),
    }
}
