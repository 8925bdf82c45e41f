//! What a check has learnt about the loops of its program.

use std::{collections::HashMap, sync::Mutex};

use pinproof_runtime::{event::Site, platform::Mutex as _};

/// The longest that a loop through some line has been seen to go on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Length {
    #[default]
    Short,
    /// More turns in vain than are worth exploring one by one.
    Long,
    Endless,
}

/// loom needs every execution of a search to follow the same rules, so whoever adds to this must
/// start the search again.
#[derive(Debug, Default)]
pub struct Loops(Mutex<HashMap<Site, Length>>);

impl Loops {
    pub fn length(&self, site: Site) -> Length {
        self.0
            .with(|known| known.get(site).copied().unwrap_or_default())
    }

    pub fn learn(&self, sites: impl Iterator<Item = Site>, length: Length) {
        self.0.with(|known| {
            for site in sites {
                let so_far = known.entry(site).or_default();
                *so_far = length.max(*so_far);
            }
        });
    }
}
