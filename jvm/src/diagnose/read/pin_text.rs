//! Pin events, from `jfr print`.

use itertools::Itertools;

use super::{lines, lossy};
use crate::diagnose::pins::{self, PinStack, Pins};

#[derive(Default)]
pub struct Reader {
    pins: Option<Pins>,
    /// The event that is being read, and its duration.
    event: Option<(PinStack, Option<f64>)>,
}

/// Whether it is the first line of a pin event.
pub fn starts(line: &[u8]) -> bool {
    line.strip_prefix(pins::EVENT.as_bytes()) == Some(b" {")
}

impl Reader {
    /// Whether the line was one of its own.
    pub fn line(&mut self, line: &[u8]) -> bool {
        if starts(line) {
            self.end_event();
            self.event = Some(Default::default());
            return true;
        }
        let Some((stack, duration)) = &mut self.event else {
            return false;
        };
        let text = |value: &[u8]| lossy(value).trim_matches('"').to_owned();
        match lines::split(line, b" = ") {
            Some((b"duration", value)) => *duration = seconds(&lossy(value)),
            Some((b"pinnedReason", value)) => stack.reason = text(value),
            Some((b"blockingOperation", value)) => stack.operation = text(value),
            Some(_) => {}
            None if line == b"..." => {}
            None if line.contains(&b'(') => {
                let frames = &mut self.pins.get_or_insert_default().frames;
                stack
                    .frames
                    .push(frames.intern(line, lines::signature_frame));
            }
            None => {
                self.end_event();
                return false;
            }
        }
        true
    }

    pub fn finish(mut self) -> Option<Pins> {
        self.end_event();
        self.pins
    }

    fn end_event(&mut self) {
        if let Some((stack, duration)) = self.event.take() {
            self.pins.get_or_insert_default().add(stack, duration);
        }
    }
}

/// From `290 ms` or `1 m 2 s`, with the decimal mark of any locale.
fn seconds(duration: &str) -> Option<f64> {
    let parts = duration.split_whitespace().tuples();
    parts
        .map(|(amount, unit)| pins::seconds(&amount.replace(',', "."), unit))
        .sum()
}
