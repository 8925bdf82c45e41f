//! The JVMTI agent of `pinproof watch`, and the format of what it records.
//!
//! The agent rewrites each class as it loads (`rewrite`), so that locking and waiting call
//! `PinproofHook.java`. What it keeps is no log of events but a tree of *contexts* (`tree`): a
//! node is one operation on one object, and its parent is what the thread held at the time. The
//! hook caches the tree's edges, so a program that repeats itself never leaves compiled Java.
//!
//! Each JVM writes two files, both of which outlive a `SIGKILL`: a [`log`] of what never changes,
//! and a [`table`] of what does.

#![deny(unsafe_code)]
#![cfg_attr(not(unix), allow(dead_code))]

pub mod event;
#[cfg(unix)]
#[expect(unsafe_code, reason = "the JVM calls it, and it calls the JVM")]
mod jvmti;
pub mod log;
pub mod recorder;
pub mod rewrite;
pub mod table;
mod tree;

/// The agent as a shared library. It is empty on a system that it does not support.
#[cfg(not(in_jvm))]
pub const LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/agent"));

/// The agent copies this variable to `JAVA_TOOL_OPTIONS`. A JVM that got the agent as an argument
/// thus passes it on to those that it starts, and is spared the JVM's "Picked up" line itself.
pub const FORKS_VARIABLE: &str = "PINPROOF_FORK_OPTIONS";

/// The oldest JDK that has virtual threads. On an older one, the agent records only the version.
pub const OLDEST_JDK: u32 = 21;

/// `PinproofHook.java`, as javac 21 compiles it. `.ci/watch-test` checks that.
const HOOK_CLASS: &[u8] = include_bytes!("PinproofHook.class");
const HOOK_NAME: &str = "java/lang/PinproofHook";

/// A hash that is the same in every process (FNV-1a).
pub fn hash(bytes: impl IntoIterator<Item = u8>) -> u32 {
    let mix = |hash: u32, byte: u8| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
    bytes.into_iter().fold(0x811c_9dc5, mix)
}

#[cfg(test)]
mod tests {
    use pinproof_classfile::{Class, Constant};

    use super::{event::*, table::*};

    #[test]
    fn the_hook_and_the_agent_agree_on_their_constants() {
        let class = Class::parse(super::HOOK_CLASS).unwrap();
        let java = |name: &str| {
            let is_named = |it: &&pinproof_classfile::Member| class.pool.utf8(it.name) == Ok(name);
            let field = class.fields.iter().find(is_named).expect(name);
            match class.pool.get(field.attributes[0].reader().u16().unwrap()) {
                Constant::Integer(value) => *value as usize,
                other => panic!("{name} is {other:?}"),
            }
        };
        let place = |op| Place::new(op).0 as usize;
        let timeout = |timeout| Place(0).within(timeout).0 as usize;
        for (name, rust) in [
            ("SLOTS", SLOTS),
            ("SLOT_BYTES", SLOT_WORDS * 8),
            ("STRIDE", STRIDE),
            ("BOUNDED", Place(0).labelled(Place::BOUNDED).0 as usize),
            ("FIRST_SLOT", FIRST_SLOT * 8),
            ("FIRST_NODE", FIRST_NODE * 8),
            ("USES_CALLER", Place(0).using_caller().0 as usize),
            ("LONG", timeout(Timeout::Long)),
            ("SHORT", timeout(Timeout::Short)),
            ("LEAVE", place(Op::Leave)),
            ("WAKE", place(Op::Wake)),
            ("PERMITS", place(Op::Permits)),
            ("VIRTUAL", Root::Virtual as usize),
            ("PLATFORM", Root::Platform as usize),
            ("IGNORED", Root::Ignored as usize),
        ] {
            assert_eq!(java(name), rust, "{name}");
        }
    }
}
