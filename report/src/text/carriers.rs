//! The columns that show who is on each carrier.

use std::collections::HashMap;

use itertools::Itertools;
use textwrap::core::display_width;

use super::sheet::{BAD, BOLD, DIM, PLAIN, Sheet, UNSURE, pad};
use crate::story::{Mounted, Phase, Story};

pub struct CarrierColumns<'a> {
    story: &'a Story<'a>,
    /// A short name for each thread that mounts: `r0` for `request[0]`.
    tags: HashMap<&'a crate::Name, String>,
    /// That of one carrier's column. None if they would not all fit, and are only counted.
    column_width: Option<usize>,
}

impl<'a> CarrierColumns<'a> {
    pub fn new(story: &'a Story<'a>, line_width: usize) -> Self {
        let tags = story.tags();
        let width = tags
            .values()
            .map(|tag| display_width(tag))
            .max()
            .unwrap_or(1)
            + "[]".len();
        let column_width = (width * story.carriers.len() <= line_width / 4).then_some(width);
        Self {
            story,
            tags,
            column_width,
        }
    }

    pub fn title(&self) -> &'static str {
        match self.story.carriers.len() {
            0 => "",
            1 => "carrier",
            _ => "carriers",
        }
    }

    pub fn numbers(&self, sheet: &Sheet) -> String {
        let Some(width) = self.column_width else {
            return String::new();
        };
        let number = |carrier| {
            pad(
                &format!(" {}", sheet.paint(BOLD, &format!("{carrier}"))),
                width,
                false,
            )
        };
        self.story.carriers.iter().map(number).join("")
    }

    pub fn row(&self, sheet: &Sheet, on_carriers: &[Option<Mounted>]) -> String {
        let Some(width) = self.column_width else {
            let taken = on_carriers.iter().flatten();
            return match taken
                .clone()
                .filter(|mounted| mounted.phase == Phase::Pinned)
                .count()
            {
                0 => format!("{} busy", taken.count()),
                pinned => sheet.paint(BAD, &format!("{pinned} pinned")),
            };
        };
        let cell = |mounted: &Option<Mounted>| match mounted {
            None => format!(" {}", sheet.paint(DIM, "·")),
            Some(mounted) if mounted.phase == Phase::Pinned => {
                sheet.paint(BAD, &self.mark(*mounted))
            }
            Some(mounted) if mounted.phase == Phase::Spare => {
                sheet.paint(UNSURE, &self.mark(*mounted))
            }
            Some(mounted) => format!(" {}", sheet.paint(PLAIN, &self.mark(*mounted))),
        };
        on_carriers
            .iter()
            .map(|mounted| pad(&cell(mounted), width, false))
            .join("")
    }

    /// One example of each mark that the table has.
    pub fn legend(&self) -> Option<String> {
        self.column_width?;
        let examples = self
            .story
            .all_mounted()
            .unique_by(|mounted| mounted.phase)
            .map(|mounted| {
                let (mark, thread) = (self.mark(mounted), mounted.thread);
                match mounted.phase {
                    Phase::Pinned => format!("{mark}: {thread} is blocked but keeps it."),
                    Phase::Spare => {
                        format!("{mark}: {thread} keeps it and asks for a spare.")
                    }
                    _ => format!("{mark}: it runs {thread}."),
                }
            });
        let examples = examples.collect_vec();
        (!examples.is_empty()).then(|| format!("A carrier is an OS thread. {}", examples.join(" ")))
    }

    fn mark(&self, mounted: Mounted) -> String {
        let tag = &self.tags[mounted.thread];
        match mounted.phase {
            Phase::Pinned => format!("[{tag}]"),
            Phase::Spare => format!("({tag})"),
            _ => tag.clone(),
        }
    }
}
