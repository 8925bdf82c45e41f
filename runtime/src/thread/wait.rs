//! What a blocked thread waits for, as dumps and wakers see it.
//!
//! A thread often makes one wait again and again, and to publish it and take it back costs four
//! atomic instructions. So the last wait stays in the record, and a flag says whether it is current.

use std::{
    ptr,
    sync::{Arc, atomic::Ordering::Relaxed},
};

use super::{Running, ThreadId, record::Record};
use crate::{
    Platform,
    event::{Effect, Label, Op, Site},
    platform::Mutex,
};

/// Something that threads wait for.
pub(crate) trait Resource: Send + Sync + 'static {
    fn label(&self) -> &Label;

    /// Who had it a moment ago.
    fn holders(&self) -> Vec<ThreadId> {
        Vec::new()
    }
}

pub(crate) struct Wait<P: Platform> {
    pub op: Op,
    pub resource: Option<Arc<dyn Resource>>,
    pub effect: Effect,
    pub site: Site,
    /// What it sleeps on, unless it unmounts.
    pub parker: Option<Arc<P::Parker>>,
}

/// What a thread remembers of the wait that is in its record.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum LastWait {
    None,
    /// The record keeps the resource, so no other can come to have its address.
    Unmounted {
        op: Op,
        resource: usize,
        site: usize,
    },
    OnOsThread,
}

impl<P: Platform> Running<P> {
    /// Publishes a wait for which the thread unmounts.
    #[inline]
    pub(super) fn publish_unmounted(&self, op: Op, resource: &Arc<impl Resource>, site: Site) {
        let this = LastWait::Unmounted {
            op,
            resource: Arc::as_ptr(resource).addr(),
            site: ptr::from_ref(site).addr(),
        };
        if self.last_wait.replace(this) != this {
            self.thread.0.replace_wait(Some(Wait {
                op,
                resource: Some(resource.clone()),
                effect: Effect::Unmounts,
                site,
                parker: None,
            }));
        }
        self.thread.0.is_waiting.store(true, Relaxed);
    }

    pub(super) fn publish_on_os_thread(&self, wait: Wait<P>) {
        self.last_wait.set(LastWait::OnOsThread);
        self.thread.0.replace_wait(Some(wait));
        self.thread.0.is_waiting.store(true, Relaxed);
    }

    #[inline]
    pub(super) fn end_wait(&self) {
        self.thread.0.is_waiting.store(false, Relaxed);
    }

    /// Lets go of the last wait's resource.
    #[inline]
    pub(super) fn forget_wait(&self) {
        if self.last_wait.replace(LastWait::None) != LastWait::None {
            self.thread.0.replace_wait(None);
        }
    }
}

impl<P: Platform> Record<P> {
    #[inline]
    fn replace_wait(&self, wait: Option<Wait<P>>) {
        drop(self.wait.with(|slot| std::mem::replace(slot, wait)));
    }

    /// Shows `look` the wait that the thread was in a moment ago.
    pub fn with_wait<R>(&self, look: impl FnOnce(&Wait<P>) -> Option<R>) -> Option<R> {
        (self.wait).with(|wait| look(wait.as_ref().filter(|_| self.is_waiting.load(Relaxed))?))
    }
}
