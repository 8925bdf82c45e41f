//! Threads of which the form does not say whether they are virtual.

use crate::diagnose::{
    dump::{Draft, Dump, Form, MADE_UP, Stack, ThreadId},
    known,
};

impl Dump {
    /// Before JDK 25 only the stack says so. Of the empty stacks, the JVM's own have fixed names.
    pub(super) fn add_unlabelled(&mut self, draft: &mut Draft) {
        let Draft { stack, name, .. } = draft;
        if stack.state.is_none() {
            let is_virtual = match self.frames(stack).next_back() {
                Some(root) => {
                    root.method() == "java.lang.VirtualThread.run"
                    // A stack is cut after 1,024 frames, and then only its top can tell.
                    || self.frames(stack).take(3).any(|it| it.method().starts_with("java.lang.VirtualThread.park"))
                }
                None => !known::STACKLESS_THREADS
                    .iter()
                    .any(|it| name.starts_with(it.as_bytes())),
            };
            stack.is_virtual |= is_virtual;
        }
        self.add(draft);
    }

    /// Adds a thread that may lack its id.
    pub(super) fn add_piece(&mut self, draft: &mut Draft) {
        if draft.id == 0 {
            draft.id = self.made_up_id();
        }
        match self.form {
            Form::Management => self.add(draft),
            _ => self.add_merged(draft, Self::add_unlabelled),
        }
    }

    /// Profilers and `jhsdb` show a carrier and its virtual thread as one stack. This adds two.
    pub(super) fn add_merged(&mut self, draft: &mut Draft, add: fn(&mut Self, &mut Draft)) {
        let frames = &mut draft.stack.frames;
        let position = |method| {
            let is_it = |&id| self.frames.get(id).is_some_and(|it| it.method() == method);
            frames.iter().position(is_it)
        };
        if let Some(carrier) = position("java.lang.VirtualThread.runContinuation")
            && let Some(root) = position("java.lang.VirtualThread.run").filter(|&it| it < carrier)
        {
            let stack = Stack {
                frames: frames.drain(..carrier).take(root + 1).collect(),
                is_virtual: true,
                is_mounted: true,
                ..Stack::default()
            };
            let (wants, holds) = (draft.wants.take(), std::mem::take(&mut draft.holds));
            self.add(&mut Draft {
                id: self.made_up_id() + 1,
                stack,
                wants,
                holds,
                ..Draft::default()
            });
        }
        add(self, draft);
    }

    fn made_up_id(&self) -> ThreadId {
        MADE_UP + 2 * self.threads.len() as ThreadId
    }
}
