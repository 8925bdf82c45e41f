//! Pin events, from `jfr print --json`.

use std::io::Read;

use super::tokens::Step;
use crate::diagnose::{
    frame::{Frame, FrameId},
    pins::{self, PinStack, Pins},
    read::{input::Input, lossy},
};

/// The value of `recording`.
pub fn read(input: &mut Input<impl Read>, pins: &mut Option<Pins>) -> Step {
    input.object(|input, key| match key {
        b"events" => {
            let pins = pins.get_or_insert_default();
            let outcome = input.objects(|input| event(input, pins));
            pins.truncated = outcome.is_err().then_some(input.line);
            outcome
        }
        _ => input.skip(),
    })
}

fn event(input: &mut Input<impl Read>, pins: &mut Pins) -> Step {
    let (mut kind, mut duration, mut stack) = (String::new(), String::new(), PinStack::default());
    input.fields(|input, key| match key {
        b"type" => input.text(&mut kind),
        b"values" if kind.is_empty() || kind == pins::EVENT => {
            input.object(|input, key| match key {
                b"duration" => input.text(&mut duration),
                b"pinnedReason" => input.text(&mut stack.reason),
                b"blockingOperation" => input.text(&mut stack.operation),
                b"stackTrace" => input.object(|input, key| match key {
                    b"frames" => input.objects(|input| frame(input, pins, &mut stack.frames)),
                    _ => input.skip(),
                }),
                _ => input.skip(),
            })
        }
        _ => input.skip(),
    })?;
    if kind == pins::EVENT {
        pins.add(stack, seconds(&duration));
    }
    Ok(())
}

fn frame(input: &mut Input<impl Read>, pins: &mut Pins, frames: &mut Vec<FrameId>) -> Step {
    let [mut class, mut method, mut line, mut kind] = [const { String::new() }; 4];
    input.fields(|input, key| match key {
        b"lineNumber" => input.text(&mut line),
        b"type" => input.text(&mut kind),
        b"method" => input.object(|input, key| match key {
            b"name" => input.text(&mut method),
            b"type" => input.object(|input, key| match key {
                b"name" => input.text(&mut class),
                _ => input.skip(),
            }),
            _ => input.skip(),
        }),
        _ => input.skip(),
    })?;
    let method = format!("{}.{method}", class.replace('/', "."));
    let text = Frame::spell(&method, line.parse().ok(), kind == "Native");
    frames.push(pins.frames.intern(text.as_bytes(), lossy));
    Ok(())
}

/// From `PT1M0.29S`.
fn seconds(duration: &str) -> Option<f64> {
    let parts = duration
        .strip_prefix("PT")?
        .split_inclusive(['H', 'M', 'S']);
    let seconds = |part: &str| {
        let (amount, unit) = part.split_at_checked(part.len() - 1)?;
        pins::seconds(amount, &unit.to_ascii_lowercase())
    };
    parts.map(seconds).sum()
}
