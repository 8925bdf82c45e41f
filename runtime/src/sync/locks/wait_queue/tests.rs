//! The short cuts. Their callers fall back on the long way, so no other test sees one refuse.

use super::*;
use crate::{Os, event::Kind};

fn queue(state: u64) -> WaitQueue<Os> {
    WaitQueue::new(Label::new::<Os>(Kind::Lock, None), QueuePolicy::Fair, state)
}

#[test]
fn with_no_head_a_holder_comes_and_goes_alone() {
    let queue = queue(0);
    assert_eq!([queue.take_alone(5), queue.take_alone(6)], [true, false]);
    assert_eq!(queue.change(|state| state), 5);
    let given_back = [6, 5, 5].map(|held| queue.give_back_alone(held));
    assert_eq!(given_back, [false, true, false]);
}

#[test]
fn a_state_is_reached_only_once_it_holds() {
    let queue = queue(1);
    assert!(!queue.has_reached(2));
    queue.change(|_| 2);
    assert!(queue.has_reached(2));
}
