//! `Thread.dump_to_file -format=json`.

use std::io::Read;

use super::tokens::{Step, unescape};
use crate::diagnose::{
    dump::{Draft, Dump, State},
    read::{identity, input::Input, number, seconds},
    version::Version,
};

/// The value of `threadDump`.
pub fn dump(input: &mut Input<impl Read>, dump: &mut Dump) -> Step {
    let mut draft = Draft::default();
    input.object(|input, key| match key {
        b"processId" => input.scalars(|it| dump.pid = number(it)),
        b"time" => input.scalars(|it| dump.time = seconds(it)),
        b"runtimeVersion" => input.scalars(|it| dump.jdk = Version::parse(it)),
        b"threadContainers" => input.objects(|input| container(input, dump, &mut draft)),
        _ => input.skip(),
    })
}

fn container(input: &mut Input<impl Read>, dump: &mut Dump, draft: &mut Draft) -> Step {
    let (before, mut counted) = (dump.threads.len(), 0_u64);
    input.fields(|input, key| match key {
        b"threads" => input.objects(|input| {
            input.fields(|input, key| field(input, key, dump, draft))?;
            dump.add_unlabelled(draft);
            Ok(())
        }),
        b"threadCount" => input.scalars(|it| counted = number(it).unwrap_or(0)),
        _ => input.skip(),
    })?;
    let missing = counted.saturating_sub((dump.threads.len() - before) as u64);
    dump.unlisted = dump.unlisted.saturating_add(missing);
    Ok(())
}

/// One field of a thread.
pub fn field(input: &mut Input<impl Read>, key: &[u8], dump: &mut Dump, draft: &mut Draft) -> Step {
    let stack = &mut draft.stack;
    match key {
        b"tid" => input.scalars(|it| draft.id = number(it).unwrap_or(0)),
        b"name" => input.scalars(|it| draft.name = unescape(it).into_bytes()),
        b"virtual" => input.scalars(|it| stack.is_virtual = it == b"true"),
        b"state" => input.scalars(|it| stack.state = State::parse(it)),
        b"carrier" => input.scalars(|_| stack.is_mounted = true),
        b"stack" => input.scalars(|it| stack.frames.push(dump.frames.intern(it, unescape))),
        b"blockedOn" | b"waitingOn" | b"parkBlocker" => {
            let mut is_owner = false;
            input.scalars(
                |it| match std::mem::replace(&mut is_owner, it == b"owner") {
                    true => draft.owner = number(it),
                    false => draft.wants = identity(dump, it).or(draft.wants),
                },
            )
        }
        b"monitorsOwned" => input.scalars(|it| draft.holds.extend(identity(dump, it))),
        _ => input.skip(),
    }
}

/// Adds the thread in `draft`, if there is one. A log's `"stack"` is one string, and is none.
pub fn add_piece(dump: &mut Dump, draft: &mut Draft) {
    match draft.stack.frames.len() > 1
        || draft.stack.state.is_some()
        || (draft.id != 0 && !draft.name.is_empty())
    {
        true => dump.add_piece(draft),
        false => *draft = Draft::default(),
    }
}
