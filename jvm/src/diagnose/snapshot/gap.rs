//! What a dump leaves out. The plain form has no end mark and no counts, so there it is inferred.

use super::{Group, Holders, Placement, Snapshot};
use crate::diagnose::{
    dump::{Form, State},
    history::History,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gap {
    /// `Thread.print` and `ThreadMXBean` have no unmounted threads.
    Print,
    /// It is some threads out of a dump.
    Excerpt,
    /// A JSON dump of the process counts this many threads that it does not list.
    Untracked(u64),
    /// The scheduler has run, and a plain dump does not count the threads that it omits.
    PerhapsUntracked,
    /// Carriers are busy, and fewer threads are seen on them.
    Unseen,
    Truncated,
}

impl Snapshot<'_> {
    pub(super) fn find_gap(&self, history: &History<'_>) -> Option<Gap> {
        // A JVM tracks all its threads or does not, so any dump that counts them speaks for the rest.
        let counting = history
            .all()
            .filter(|it| it.form == Form::Json && it.truncated.is_none());
        match (self.dump.form, counting.map(|it| it.unlisted).max()) {
            _ if self.dump.is_excerpt => Some(Gap::Excerpt),
            _ if self.dump.truncated.is_some() || self.is_cut() => Some(Gap::Truncated),
            (Form::Print | Form::Management, _) => self
                .dump
                .jdk
                .is_none_or(|it| it.feature >= 19)
                .then_some(Gap::Print),
            (_, Some(0)) => None,
            (_, Some(unlisted)) => Some(Gap::Untracked(unlisted)),
            (_, None) => self.find_untracked(),
        }
    }

    /// Whether a plain dump lacks a thread that the threads in it imply.
    fn is_cut(&self) -> bool {
        let any = |test: &dyn Fn(&Group<'_>) -> bool| self.groups.iter().any(test);
        // The thread that writes the dump comes before every virtual thread.
        let lost_writer = || !any(&|it| it.stack.is_virtual || it.writes_dump());
        // Idle carriers retire, but not while a thread runs or a monitor changes hands.
        let needs_carrier = |it: &Group<'_>| match it.placement {
            Placement::Unmounted if it.stack.state == Some(State::Blocked) => {
                it.holders == Holders::Unknown
            }
            placement => placement == Placement::Mounted,
        };
        let lost_carriers = || self.busy_carriers + self.idle_carriers == 0 && any(&needs_carrier);
        let lost_timer = || {
            self.placed(Placement::Unmounted)
                .any(|it| it.calls("parkNanos"))
                && !self.has_platform_thread("VirtualThread-unparker")
                && !any(&|it| it.is_in("java.util.concurrent.DelayScheduler"))
        };
        self.dump.form == Form::Plain && (lost_writer() || lost_carriers() || lost_timer())
    }

    /// `-Djdk.trackAllThreads=false` omits the virtual threads that no executor or scope started.
    fn find_untracked(&self) -> Option<Gap> {
        let is_listed = |it: &&Group<'_>| it.stack.is_virtual && it.site().is_some();
        let mut listed = self.groups.iter().filter(is_listed).peekable();
        let has_scheduler = self.busy_carriers > 0
            || self.has_platform_thread("VirtualThread-")
            || (self.monitors_pin && self.groups.iter().any(|it| it.stack.pool.is_some()));
        if listed.peek().is_none() {
            return has_scheduler.then_some(Gap::PerhapsUntracked);
        }
        // One carrier with nobody on it is common, since threads are sampled in turn.
        let is_unseen = self.busy_carriers > 1 && self.placed(Placement::Mounted).next().is_none();
        let is_task = |it: &Group<'_>| {
            it.is_in("java.util.concurrent.ThreadPerTaskExecutor")
                || it.is_in("java.util.concurrent.FutureTask")
        };
        (is_unseen && listed.all(is_task)).then_some(Gap::Unseen)
    }
}
