//! The pin events of a flight recording.
//!
//! A recording is a row of chunks that each stand alone. A chunk has a header and then events. One
//! event describes every type, and others hold pools of constants, to which values refer by key.
//! Values carry no lengths, so passing over one means following its type.

use std::{cell::Cell, io::Read};

use rustc_hash::FxHashMap;

use super::{Error, lossy};
use crate::diagnose::{
    frame::{Frame, FrameId},
    pins::{self, PinStack, Pins},
};

pub const MAGIC: &[u8] = b"FLR\0";
const HEADER: usize = 68;
/// Where the header has the chunk's size, the place of its types, and the ticks in a second.
const SIZE_AT: usize = 8;
const TYPES_AT: usize = 24;
const TICKS_AT: usize = 56;
const CONSTANTS_EVENT: u64 = 1;
/// The JDK nests its types and their descriptions five deep at most.
const DEEPEST: usize = 16;
/// A longer string is a description, and no name of a type or a field.
const LONGEST_NAME: usize = 256;
/// How many values may be visited for each byte.
const WORK_PER_BYTE: usize = 256;

pub fn read(mut reader: impl Read) -> Result<Pins, Error> {
    let (mut pins, mut start, mut bytes) = (Pins::default(), 0, Vec::new());
    loop {
        bytes.clear();
        if (&mut reader).take(HEADER as u64).read_to_end(&mut bytes)? == 0 {
            return Ok(pins);
        }
        let size = header_field(&bytes, SIZE_AT).unwrap_or(0);
        (&mut reader)
            .take(size.saturating_sub(HEADER as u64))
            .read_to_end(&mut bytes)?;
        let is_whole = bytes.starts_with(MAGIC) && bytes.len() as u64 == size;
        let chunk = is_whole.then(|| Chunk::new(&bytes)).flatten();
        chunk
            .and_then(|it| it.add_events(&mut pins))
            .ok_or(Error::Recording(start))?;
        start += size;
    }
}

fn header_field(chunk: &[u8], at: usize) -> Option<u64> {
    Some(u64::from_be_bytes(*chunk.get(at..)?.first_chunk()?))
}

/// The bytes that are still to be read.
#[derive(Clone, Copy)]
struct Bytes<'a>(&'a [u8]);

enum Text {
    Here(String),
    /// The key of a constant.
    Pooled(u64),
}

impl<'a> Bytes<'a> {
    fn take(&mut self, length: u64) -> Option<&'a [u8]> {
        self.0.split_off(..usize::try_from(length).ok()?)
    }

    /// Seven bits to a byte, the lowest first. A ninth byte has eight.
    fn number(&mut self) -> Option<u64> {
        let mut number = 0;
        for shift in (0..56).step_by(7) {
            let byte = self.take(1)?[0];
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(number);
            }
        }
        Some(number | u64::from(self.take(1)?[0]) << 56)
    }

    fn text(&mut self) -> Option<Text> {
        let encoding = self.take(1)?[0];
        let number = if encoding < 2 { 0 } else { self.number()? };
        Some(Text::Here(match encoding {
            2 => return Some(Text::Pooled(number)),
            0 | 1 | 3 => lossy(self.take(number)?),
            4 => {
                let units = (0..number).map(|_| Some(self.number()? as u16));
                String::from_utf16_lossy(&units.collect::<Option<Vec<_>>>()?)
            }
            5 => self.take(number)?.iter().copied().map(char::from).collect(),
            _ => return None,
        }))
    }

    /// The type and the fields of the next event.
    fn event(&mut self) -> Option<(u64, Self)> {
        let size = Self(self.0).number()?;
        let mut event = Self(self.take(size)?);
        event.number()?;
        Some((event.number()?, event))
    }
}

#[derive(Default)]
struct Type {
    name: String,
    fields: Vec<Field>,
}

struct Field {
    name: String,
    type_id: u64,
    is_pooled: bool,
    is_array: bool,
}

type Types = FxHashMap<u64, Type>;

fn read_types(mut event: Bytes<'_>) -> Option<Types> {
    // Its start, its duration and its id.
    (0..3).try_for_each(|_| event.number().map(drop))?;
    let strings = (0..event.number()?).map(|_| match event.text()? {
        Text::Here(text) if text.len() <= LONGEST_NAME => Some(text),
        _ => Some(String::new()),
    });
    let (strings, mut types) = (strings.collect::<Option<Vec<_>>>()?, Types::default());
    read_element(&mut event, &strings, &mut types, 0)?;
    Some(types)
}

/// Types are described by a tree of elements, as in XML. Gives the field, if this one is a field.
fn read_element(
    bytes: &mut Bytes<'_>,
    strings: &[String],
    types: &mut Types,
    depth: usize,
) -> Option<Option<Field>> {
    let string = |bytes: &mut Bytes<'_>| {
        Some(
            strings
                .get(usize::try_from(bytes.number()?).ok()?)?
                .as_str(),
        )
    };
    let tag = string(bytes).filter(|_| depth < DEEPEST)?;
    let attributes = (0..bytes.number()?).map(|_| Some((string(bytes)?, string(bytes)?)));
    let attributes = attributes.collect::<Option<FxHashMap<_, _>>>()?;
    let attribute = |key| attributes.get(key).copied().unwrap_or_default();
    let mut fields = Vec::new();
    for _ in 0..bytes.number()? {
        fields.extend(read_element(bytes, strings, types, depth + 1)?);
    }
    let name = attribute("name").to_owned();
    match tag {
        "field" => Some(Some(Field {
            name,
            type_id: attribute("class").parse().ok()?,
            is_pooled: attribute("constantPool") == "true",
            is_array: attribute("dimension") == "1",
        })),
        "class" => {
            types.insert(attribute("id").parse().ok()?, Type { name, fields });
            Some(None)
        }
        _ => Some(None),
    }
}

/// The id of a type, and the bytes from where a value of that type starts.
type Value<'a> = (u64, Bytes<'a>);

struct Chunk<'a> {
    bytes: &'a [u8],
    types: Types,
    /// By type and key.
    constants: FxHashMap<(u64, u64), Bytes<'a>>,
    work_left: Cell<usize>,
}

impl<'a> Chunk<'a> {
    fn new(bytes: &'a [u8]) -> Option<Self> {
        let types_at = usize::try_from(header_field(bytes, TYPES_AT)?).ok()?;
        Some(Self {
            bytes,
            types: read_types(Bytes(bytes.get(types_at..)?).event()?.1)?,
            constants: FxHashMap::default(),
            work_left: Cell::new(bytes.len().saturating_mul(WORK_PER_BYTE)),
        })
    }

    fn add_events(mut self, pins: &mut Pins) -> Option<()> {
        let pinned = self
            .types
            .iter()
            .find(|it| it.1.name == pins::EVENT)
            .map(|it| *it.0);
        let (mut rest, mut events) = (Bytes(self.bytes.get(HEADER..)?), Vec::new());
        while !rest.0.is_empty() {
            match rest.event()? {
                (CONSTANTS_EVENT, fields) => self.add_constants(fields)?,
                event if Some(event.0) == pinned => events.push(event),
                _ => {}
            }
        }
        let ticks_per_second = header_field(self.bytes, TICKS_AT).filter(|&it| it > 0)?;
        // Most events share their stack with many others.
        let mut stacks = FxHashMap::default();
        for event in events {
            let trace = self.field(event, "stackTrace");
            let frames = stacks.entry(trace.map(|it| it.1.0.as_ptr()));
            let frames = frames.or_insert_with(|| {
                trace
                    .and_then(|it| self.frames(it, pins))
                    .unwrap_or_default()
            });
            self.spend(frames.len() / 8)?;
            let stack = PinStack {
                frames: frames.clone(),
                monitors: Vec::new(),
                reason: self.text(event, &["pinnedReason"]).unwrap_or_default(),
                operation: self.text(event, &["blockingOperation"]).unwrap_or_default(),
            };
            let ticks = self.field(event, "duration")?.1.number()?;
            pins.add(stack, Some(ticks as f64 / ticks_per_second as f64));
        }
        Some(())
    }

    fn add_constants(&mut self, mut event: Bytes<'a>) -> Option<()> {
        // Its start, its duration, the way to the one before, and a byte of flags.
        (0..3).try_for_each(|_| event.number().map(drop))?;
        event.take(1)?;
        for _ in 0..event.number()? {
            let type_id = event.number()?;
            for _ in 0..event.number()? {
                self.constants.insert((type_id, event.number()?), event);
                self.skip(type_id, &mut event, 0)?;
            }
        }
        Some(())
    }

    fn frames(&self, trace: Value<'a>, pins: &mut Pins) -> Option<Vec<FrameId>> {
        let (frame_type, mut bytes) = self.field(trace, "frames")?;
        let frames = (0..bytes.number()?).map(|_| {
            let frame = (frame_type, bytes);
            self.skip(frame_type, &mut bytes, 0)?;
            let class = self.text(frame, &["method", "type", "name", "string"])?;
            let name = self.text(frame, &["method", "name", "string"])?;
            let line = self.field(frame, "lineNumber")?.1.number()? as i32;
            let is_native = self
                .text(frame, &["type", "description"])
                .is_some_and(|it| it == "Native");
            let text = Frame::spell(
                &format!("{}.{name}", class.replace('/', ".")),
                line.try_into().ok(),
                is_native,
            );
            Some(pins.frames.intern(text.as_bytes(), lossy))
        });
        frames.collect()
    }

    /// The string at the end of a `path` of fields.
    fn text(&self, value: Value<'a>, path: &[&str]) -> Option<String> {
        let (type_id, mut bytes) = path
            .iter()
            .try_fold(value, |value, name| self.field(value, name))?;
        let text = match bytes.text()? {
            Text::Pooled(key) => Bytes(self.constants.get(&(type_id, key))?.0).text()?,
            text => text,
        };
        match text {
            Text::Here(text) => self.spend(text.len() / 8).map(|()| text),
            Text::Pooled(_) => None,
        }
    }

    /// That field of a value, taken from its pool if it is in one.
    fn field(&self, (type_id, mut bytes): Value<'a>, name: &str) -> Option<Value<'a>> {
        for field in &self.types.get(&type_id)?.fields {
            if field.name != name {
                self.skip_field(field, &mut bytes, 0)?;
            } else if field.is_pooled {
                return Some((
                    field.type_id,
                    *self.constants.get(&(field.type_id, bytes.number()?))?,
                ));
            } else {
                return Some((field.type_id, bytes));
            }
        }
        None
    }

    fn skip_field(&self, field: &Field, bytes: &mut Bytes<'a>, depth: usize) -> Option<()> {
        self.spend(1)?;
        let count = if field.is_array { bytes.number()? } else { 1 };
        (0..count).try_for_each(|_| match field.is_pooled {
            true => self.spend(1).and_then(|()| bytes.number().map(drop)),
            false => self.skip(field.type_id, bytes, depth + 1),
        })
    }

    fn skip(&self, type_id: u64, bytes: &mut Bytes<'a>, depth: usize) -> Option<()> {
        let Type { name, fields } = self.types.get(&type_id).filter(|_| depth < DEEPEST)?;
        let before = bytes.0.len();
        match name.as_str() {
            "boolean" | "byte" => bytes.take(1).map(drop),
            "float" => bytes.take(4).map(drop),
            "double" => bytes.take(8).map(drop),
            "char" | "short" | "int" | "long" => bytes.number().map(drop),
            "java.lang.String" => bytes.text().map(drop),
            _ => fields
                .iter()
                .try_for_each(|it| self.skip_field(it, bytes, depth)),
        }?;
        self.spend(1 + (before - bytes.0.len()) / 16)
    }

    /// Keeps the time linear in the size, whatever a damaged file claims.
    fn spend(&self, work: usize) -> Option<()> {
        self.work_left.set(self.work_left.get().checked_sub(work)?);
        Some(())
    }
}
