//! JEP 491's monitor, but the lock stack stays behind when its thread unmounts. The next thread on
//! that carrier finds the monitor on the stack, and takes itself for the holder.

use std::{collections::HashMap, marker::PhantomData, sync};

use super::jep_491::{Jep491, LockStacks};
use crate::kit::*;

/// A mistake: a carrier keeps the lock stack.
pub type StackOnCarrier<P> = Jep491<P, PerCarrier<P>>;

/// The `std` mutex stands for a field of the carrier, so the checkers need not see it.
pub struct PerCarrier<P>(sync::Mutex<HashMap<u64, Vec<usize>>>, PhantomData<P>);

impl<P> Default for PerCarrier<P> {
    fn default() -> Self {
        Self(sync::Mutex::default(), PhantomData)
    }
}

impl<P: Platform> LockStacks for PerCarrier<P> {
    fn with<R>(&self, access: impl FnOnce(&mut Vec<usize>) -> R) -> R {
        // The mistake. `Thread::current_id` would be right.
        let carrier = Thread::<P>::current_carrier_id();
        self.0.with(|stacks| access(stacks.entry(carrier).or_default()))
    }
}
