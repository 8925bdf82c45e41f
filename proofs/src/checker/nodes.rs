//! Heap nodes under a checker. A use after the free is a finding, and so is one that races with it.
//!
//! A free only marks its node, so the faulty use reads sound memory, and no address comes back.

use std::{alloc, ptr::NonNull};

use pinproof_core::{Action, Fault};
use pinproof_runtime::event::Site;

use super::{
    execution::{Execution, Phase, with},
    spin,
    state::{Move, Node},
    step, tasks,
};
use crate::trace::node_name;

/// Takes charge of a node until the end of the execution.
///
/// # Safety
///
/// It is from `Box::into_raw`, is not of size 0, and nobody else drops it.
pub unsafe fn adopt<T: 'static>(node: NonNull<T>, site: Site) {
    spin::made_node();
    with(|it| {
        let origin = it.origin(Some(site));
        let node = Node {
            start: node.cast(),
            layout: alloc::Layout::new::<T>(),
            // SAFETY: `drop_all` passes `start`, once.
            drop_value: |start| unsafe { start.cast::<T>().drop_in_place() },
            plain: it.memory.new_plain(it.current.0, origin),
            freed: None,
        };
        it.log.nodes.push(node.addresses());
        it.node_at.insert(node.addresses().start, it.nodes.len());
        it.nodes.push(node);
    });
}

/// Follows a pointer to a node, or frees it.
pub fn follow(address: usize, site: Site, frees: bool) {
    if frees {
        spin::before(site, 0, Move::Write);
        step::step_and_switch();
    }
    let is_a_node = with(|it| {
        if it.phase > Phase::Exploring {
            return true;
        }
        let Some(index) = it.node_at.get(&address).copied() else {
            return false;
        };
        let fault = it.use_node(index, site, frees);
        if frees || fault.is_some() {
            let (object, method) = (
                node_name(index),
                if frees { "free" } else { "get" }.to_owned(),
            );
            it.log.tell(
                it.current,
                Some(site),
                Action::Call {
                    object: object.into(),
                    method,
                }
                .into(),
            );
        }
        fault.into_iter().for_each(|fault| it.blame(fault));
        true
    });
    assert!(
        is_a_node,
        "it follows a pointer that is not a node's: are its tag bits cleared?"
    );
}

impl Execution {
    /// What is wrong with an access to the object at `address`, if that lies in a node or a stack.
    pub(super) fn use_field(&mut self, address: usize, site: Site) -> Option<Fault> {
        if let Some(fault) = self.use_stack(address) {
            return Some(fault);
        }
        let (_, &index) = self.node_at.range(..=address).next_back()?;
        self.nodes[index]
            .addresses()
            .contains(&address)
            .then_some(())?;
        self.use_node(index, site, false)
    }

    fn use_node(&mut self, index: usize, site: Site, frees: bool) -> Option<Fault> {
        let (origin, node) = (self.origin(Some(site)), &mut self.nodes[index]);
        if let Some(freed) = node.freed {
            return Some(self.log.use_after_free(node_name(index), freed));
        }
        node.freed = frees.then_some(origin);
        let earlier = self
            .memory
            .touch(self.current.0, node.plain, frees, origin)?;
        Some(self.log.race(node_name(index), earlier, origin, frees))
    }
}

/// Drops every node, freed or not, once all threads have ended.
pub fn drop_all() {
    // One's destructor may look at another, so the memory goes last.
    for index in 0.. {
        let Some((drop_value, start)) =
            with(|it| it.nodes.get(index).map(|it| (it.drop_value, it.start)))
        else {
            break;
        };
        // SAFETY: by `adopt`'s contract nobody has dropped it, and each index comes once.
        tasks::contain(|| unsafe { drop_value(start) });
    }
    with(|it| it.node_at.clear());
    for node in with(|it| std::mem::take(&mut it.nodes)) {
        // SAFETY: a box of this layout gave it, and its value has been dropped.
        unsafe { alloc::dealloc(node.start.as_ptr(), node.layout) };
    }
}
