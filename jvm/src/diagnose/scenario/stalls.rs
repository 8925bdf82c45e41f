//! Scenarios in which no thread is pinned.

use pinproof_models::program::{Block, Object, Thread};

use super::{
    builder::{Builder, Size, between},
    waits::{self, BORROW, Wait},
};
use crate::diagnose::{
    known::Need,
    snapshot::{Group, Snapshot},
};

const ENOUGH: &str = "enough that only the wait is at fault";

/// A wait that nobody ends.
pub fn unsignalled(snapshot: &Snapshot<'_>, group: &Group<'_>) -> Builder {
    let mut builder = Builder::new(2, ENOUGH);
    let Wait {
        waits, mut ends, ..
    } = waits::declare(&mut builder, group, group.activity);
    builder.group(snapshot, group, Size::Single, "", waits);
    let (kept, guess) = match group.activity.need().is_some_and(Need::is_borrowed) {
        true => (1, "GUESS: some thread takes one, and does not give it back"),
        false => (0, "GUESS: some thread should end that wait, and does not"),
    };
    ends.statements.truncate(kept);
    builder.thread("careless", Size::Single, guess, Thread::of_platform(ends));
    builder
}

/// A wait that does not end although carriers are to be had.
pub fn model(snapshot: &Snapshot<'_>, group: &Group<'_>) -> Builder {
    let mut holders = group
        .holders
        .groups()
        .into_iter()
        .map(|it| &snapshot.groups[it]);
    let nested = holders.find(|it| it.activity.need() == Some(Need::Pooled));
    let (holder, role, guess) = match (nested, snapshot.blocked_executor().first()) {
        (Some(nested), _) => (
            nested,
            "pool",
            "GUESS: it borrows again before it gives the first back",
        ),
        (None, Some(&worker))
            if matches!(group.activity.need(), Some(Need::Future | Need::Latch)) =>
        {
            (
                worker,
                "workers",
                "GUESS: the task that it waits for needs a worker of the same executor",
            )
        }
        _ => return unsignalled(snapshot, group),
    };
    let mut builder = Builder::new(2, ENOUGH);
    let permits = builder.guessed_object(
        "",
        role,
        Object::Semaphore {
            fair: false,
            permits: 2,
        },
        "its size",
    );
    let again = builder.remark(between(&permits, BORROW, Block::default()), guess);
    builder.group(
        snapshot,
        holder,
        Size::Array(2),
        "",
        between(&permits, BORROW, again),
    );
    builder
}
