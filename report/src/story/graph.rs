//! The wait-for graph in words.

use pinproof_core::analysis::{Node, Relation, WaitGraph};

use crate::InWords;

impl InWords for Node<'_> {
    fn in_words(&self) -> String {
        match self {
            Self::Thread(name) | Self::Object(name) => &***name,
            Self::Carriers => "a carrier",
            Self::Poller => "the socket poller",
        }
        .into()
    }
}

impl InWords for Relation {
    fn in_words(&self) -> String {
        match self {
            Self::WaitsFor => "waits for",
            Self::Joins => "joins",
            Self::Needs => "needs",
            Self::HeldBy => "held by",
            Self::FreeFor => "free, but next is",
            Self::Behind => "first in line is",
            Self::PinnedBy => "pinned by",
            Self::BusyWith => "kept busy by",
        }
        .into()
    }
}

/// "a → waits for l → held by b → needs a carrier → pinned by a"
pub fn cycle_in_words(waits: &WaitGraph) -> Option<String> {
    let name = |node: usize| waits.graph.nodes()[node].in_words();
    let start = name(waits.cycle.first()?.from);
    Some(waits.cycle.iter().fold(start, |text, edge| {
        format!("{text} → {} {}", edge.label.in_words(), name(edge.to))
    }))
}
