//! The monitor of a `synchronized` block: the runtime's, or a user's design in its place.

use std::{sync::Arc, time::Duration};

use pinproof_runtime::{Misuse, Platform, event::Label, sync, thread::ThreadId};

/// A design that stands in for the runtime's monitor. Each call but `enter` comes from a holder.
pub trait OwnMonitor: Send + Sync {
    fn is_held_by_caller(&self) -> bool;
    fn enter(&self);
    fn exit(&self);
    fn wait(&self, timeout: Option<Duration>);
    fn notify(&self, all: bool);
}

/// Makes one, with this name.
pub type MakeMonitor = Arc<dyn Fn(&str) -> Box<dyn OwnMonitor> + Send + Sync>;

pub struct Monitor<P: Platform> {
    /// It gives its label even when nobody enters it.
    built_in: sync::Monitor<P>,
    own: Option<Box<dyn OwnMonitor>>,
}

impl<P: Platform> Monitor<P> {
    pub fn with(name: Option<&str>, make: Option<&MakeMonitor>) -> Self {
        Self {
            built_in: sync::Monitor::with(name),
            own: make.map(|make| make(name.unwrap_or_default())),
        }
    }

    pub fn label(&self) -> &Label {
        self.built_in.label()
    }

    pub fn holder(&self) -> Option<ThreadId> {
        self.built_in.holder()
    }

    pub fn enter(&self) {
        match &self.own {
            Some(own) => own.enter(),
            None => self.built_in.enter(),
        }
    }

    pub fn exit(&self) -> Result<(), Misuse> {
        self.as_holder(|own| own.exit(), sync::Monitor::exit)
    }

    pub fn wait(&self, timeout: Option<Duration>) -> Result<(), Misuse> {
        let built_in = |it: &sync::Monitor<P>| match timeout {
            Some(timeout) => it.wait_for(timeout).map(drop),
            None => it.wait().map(drop),
        };
        self.as_holder(|own| own.wait(timeout), built_in)
    }

    pub fn notify(&self) -> Result<(), Misuse> {
        self.as_holder(|own| own.notify(false), sync::Monitor::notify)
    }

    pub fn notify_all(&self) -> Result<(), Misuse> {
        self.as_holder(|own| own.notify(true), sync::Monitor::notify_all)
    }

    /// A stranger is left to the runtime's monitor, which refuses it and says so in the trace.
    fn as_holder(
        &self,
        own: impl FnOnce(&dyn OwnMonitor),
        built_in: impl FnOnce(&sync::Monitor<P>) -> Result<(), Misuse>,
    ) -> Result<(), Misuse> {
        match self.own.as_deref().filter(|it| it.is_held_by_caller()) {
            Some(held) => own(held),
            None => built_in(&self.built_in)?,
        }
        Ok(())
    }
}
