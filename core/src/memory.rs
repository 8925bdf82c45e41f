//! What a trace of Rust code says of memory.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Place, is_default};

/// The value of an atomic.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Word {
    /// A number from 0 up.
    Unsigned(u64),
    /// A number below 0.
    Negative(i64),
    /// That of an `AtomicBool`.
    Bool(bool),
    /// An address, which differs from run to run, by the name of what lies there.
    Pointer {
        /// None for null.
        node: Option<String>,
        /// The bits beside the address.
        tag: u64,
    },
}

impl Word {
    /// Its value, unless it is a pointer.
    pub fn number(&self) -> Option<i64> {
        match *self {
            Self::Unsigned(number) => Some(number.cast_signed()),
            Self::Negative(number) => Some(number),
            Self::Bool(value) => Some(value.into()),
            Self::Pointer { .. } => None,
        }
    }
}

impl From<i64> for Word {
    fn from(number: i64) -> Self {
        u64::try_from(number).map_or(Self::Negative(number), Self::Unsigned)
    }
}

/// A pointer is `node#2`, or with tag bits `node#2|0b11`.
impl fmt::Display for Word {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unsigned(number) => number.fmt(f),
            Self::Negative(number) => number.fmt(f),
            Self::Bool(value) => value.fmt(f),
            Self::Pointer { node, tag } => {
                f.write_str(node.as_deref().unwrap_or("null"))?;
                match tag {
                    0 => Ok(()),
                    1..8 => write!(f, "|{tag:#b}"),
                    _ => write!(f, "|{tag:#x}"),
                }
            }
        }
    }
}

/// A read or a write, as a later step or a fault refers to it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct MemoryAccess {
    /// Who made it. None for the runtime itself, between two threads.
    #[serde(default, skip_serializing_if = "is_default")]
    pub thread: Option<super::Name>,
    /// Where.
    #[serde(default, skip_serializing_if = "is_default")]
    pub place: Option<Place>,
    /// Making or freeing an object is a write too.
    pub write: bool,
}

/// A write that ran before some access to the same atomic, and takes effect only after it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct MissedWrite {
    /// The write.
    pub by: MemoryAccess,
    /// What it wrote.
    pub value: Word,
}
