//! Users' atomics, mutexes and cells in a trace: their names, and those of the nodes that they point to.

use std::{ops::Range, sync::atomic::Ordering};

use pinproof_core::Word;
use pinproof_runtime::event::Site;

use super::{
    log::{Log, What},
    sources,
};
use crate::checker::memory::Origin;

/// A step on one of users' atomics.
#[derive(Clone, Copy, PartialEq)]
pub struct AtomicAccess {
    pub number: u64,
    pub method: &'static str,
    pub ordering: Ordering,
    pub read: Option<u64>,
    pub wrote: Option<u64>,
    /// The first write that ran before it and takes effect after it, with its value.
    pub missed: Option<(Origin, u64)>,
    pub fails_spuriously: bool,
}

/// What the bits of an atomic stand for. A narrow number is in the high bits, above `shift` zeros.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Unsigned { shift: u32 },
    Signed { shift: u32 },
    Bool,
    Pointer,
}

impl Format {
    pub fn one(self) -> u64 {
        match self {
            Self::Unsigned { shift } | Self::Signed { shift } => 1 << shift,
            Self::Bool | Self::Pointer => 1,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Object {
    made_at: Site,
    first_used_at: Option<Site>,
    pub format: Format,
    /// Where it lay when it was last used.
    address: usize,
    pub dropped: Option<Origin>,
}

impl Object {
    pub(super) fn new(made_at: Site) -> Self {
        Self {
            made_at,
            first_used_at: None,
            format: Format::Unsigned { shift: 0 },
            address: 0,
            dropped: None,
        }
    }

    pub fn used(&mut self, address: usize, site: Site) {
        self.address = address;
        self.first_used_at.get_or_insert(site);
    }
}

/// The bits of a word that an aligned address can use. The others are its tag.
const ADDRESS: u64 = 0x0000_ffff_ffff_fff8;
/// A number that is this close to the address of an atomic is taken for an address too.
const NEAR: u64 = 1 << 36;

pub fn node_name(index: usize) -> String {
    format!("node#{}", index + 1)
}

pub(super) struct ObjectNames {
    objects: Vec<(String, Format)>,
    /// The checked nodes, and then whatever else has been pointed to, as it turned up.
    nodes: Vec<Range<usize>>,
}

impl ObjectNames {
    pub fn new(log: &Log) -> Self {
        let stem = |object: &Object| {
            let name = sources::name(object.made_at, object.first_used_at);
            match log.nodes.iter().position(|it| it.contains(&object.address)) {
                Some(node) => format!("{}.{name}", node_name(node)),
                None => name,
            }
        };
        let stems: Vec<_> = log.objects.iter().map(stem).collect();
        let name = |(at, stem): (usize, &String)| {
            let count = |stems: &[String]| stems.iter().filter(|it| *it == stem).count();
            match count(&stems) {
                1 => stem.clone(),
                _ => format!("{stem}#{}", count(&stems[..=at])),
            }
        };
        let formats = log.objects.iter().map(|it| it.format);
        let mut names = Self {
            objects: stems.iter().enumerate().map(name).zip(formats).collect(),
            nodes: log.nodes.clone(),
        };
        if !log.objects.is_empty() {
            names.find_nodes(log);
        }
        names
    }

    fn find_nodes(&mut self, log: &Log) {
        for entry in &log.entries {
            let What::Atomic(access) = &entry.what else {
                continue;
            };
            for value in [access.read, access.wrote].into_iter().flatten() {
                let address = value & ADDRESS;
                let is_near = |it: &Object| {
                    it.address > 0 && address.abs_diff(it.address as u64) < NEAR.min(address / 2)
                };
                let is_pointer = match self.objects[access.number as usize - 1].1 {
                    Format::Pointer => address > 0,
                    Format::Unsigned { shift: 0 } => log.objects.iter().any(is_near),
                    _ => false,
                };
                if is_pointer && self.node_at(value).is_none() {
                    self.nodes.push(address as usize..address as usize + 1);
                }
            }
        }
    }

    fn node_at(&self, value: u64) -> Option<usize> {
        self.nodes
            .iter()
            .position(|it| it.contains(&((value & ADDRESS) as usize)))
    }

    pub fn of(&self, number: u64) -> String {
        self.objects[number as usize - 1].0.clone()
    }

    /// What `value` means in the atomic with this number.
    pub fn word(&self, number: u64, value: u64) -> Word {
        match (self.objects[number as usize - 1].1, self.node_at(value)) {
            (Format::Pointer | Format::Unsigned { shift: 0 }, Some(node)) => Word::Pointer {
                node: Some(node_name(node)),
                tag: value - self.nodes[node].start as u64,
            },
            (Format::Pointer, None) => Word::Pointer {
                node: None,
                tag: value,
            },
            (Format::Unsigned { shift }, _) => Word::Unsigned(value >> shift),
            (Format::Signed { shift }, _) => Word::from(value.cast_signed() >> shift),
            (Format::Bool, _) => Word::Bool(value != 0),
        }
    }
}
