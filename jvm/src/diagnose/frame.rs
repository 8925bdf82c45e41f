//! One line of a stack, the same whichever form of dump it came from.

use indexmap::IndexMap;
use pinproof_core::Site;
use rustc_hash::FxBuildHasher;

use super::{
    known::{self, Meaning, Origin},
    version::Version,
};
use crate::scan::Monitors;

/// An index into [`Frames`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FrameId(u32);

/// The distinct frames of one dump or recording.
#[derive(Debug, Default)]
pub struct Frames {
    by_text: IndexMap<Box<[u8]>, Option<Frame>, FxBuildHasher>,
    /// The number after the last that was asked for. Stacks repeat, so that one often comes next.
    likely: usize,
    /// The version of `java.base`, which some forms write in its frames.
    pub jdk: Option<Version>,
}

impl Frames {
    /// Only a frame that is new is decoded and parsed.
    pub fn intern(&mut self, raw: &[u8], decode: fn(&[u8]) -> String) -> FrameId {
        let is_likely = (self.by_text.get_index(self.likely)).is_some_and(|it| **it.0 == *raw);
        let known = is_likely.then_some(self.likely);
        let index = known
            .or_else(|| self.by_text.get_index_of(raw))
            .unwrap_or_else(|| {
                let text = decode(raw);
                let version = || Version::parse(text.split_once("java.base@")?.1.as_bytes());
                self.jdk = self.jdk.or_else(version);
                self.by_text.insert_full(raw.into(), Frame::parse(&text)).0
            });
        self.likely = index + 1;
        FrameId(index as u32)
    }

    pub fn find_monitors(&mut self, monitors: &Monitors) {
        for frame in self.by_text.values_mut().flatten() {
            frame.monitors = monitors.held_by(frame.class(), frame.name(), frame.line());
        }
    }

    /// Nothing for a hidden frame.
    pub fn get(&self, id: FrameId) -> Option<&Frame> {
        self.by_text[id.0 as usize].as_ref()
    }
}

#[derive(Debug, PartialEq, Eq)]
pub struct Frame {
    /// `a.B.c(B.java:1)`, with no module or class loader; `a.B.c(line 1)` if no file is given.
    text: Box<str>,
    method_end: usize,
    pub origin: Origin,
    pub meaning: Option<Meaning>,
    /// Where it entered each monitor that it holds, if its class was read.
    pub monitors: Vec<Site>,
}

impl Frame {
    /// Takes `module/a.B.c(B.java:1)` and `a.B.c(module/B.java:1)`. Gives nothing for a frame of a
    /// hidden class, which only some forms show.
    fn parse(written: &str) -> Option<Self> {
        let (method, place) = written.rsplit_once('(').unwrap_or((written, ")"));
        if method.contains("/0x") || method.contains("$$Lambda") || method.contains("+0x") {
            return None;
        }
        let [method, place] = [method, place].map(|it| it.rsplit('/').next().unwrap_or(it));
        let origin = known::origin(method);
        Some(Self {
            text: format!("{method}({place}").into(),
            method_end: method.len(),
            origin,
            meaning: (origin != Origin::Own)
                .then(|| known::meaning(method))
                .flatten(),
            monitors: Vec::new(),
        })
    }

    /// A frame as a stack trace would write it, from a form that names no file.
    pub fn spell(method: &str, line: Option<u32>, is_native: bool) -> String {
        match line {
            _ if is_native => format!("{method}(Native Method)"),
            Some(line) => format!("{method}(line {line})"),
            None => format!("{method}(Unknown Source)"),
        }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// `a.B.c`
    pub fn method(&self) -> &str {
        &self.text[..self.method_end]
    }

    /// `a.B`
    pub fn class(&self) -> &str {
        self.method().rsplit_once('.').map_or("", |it| it.0)
    }

    /// `c`
    pub fn name(&self) -> &str {
        unqualified(self.method())
    }

    /// `B.c(B.java:1)`
    pub fn short(&self) -> &str {
        &self.text[self.class().len() - unqualified(self.class()).len()..]
    }

    pub fn line(&self) -> Option<u32> {
        let (_, line) = self.text.strip_suffix(')')?.rsplit_once([':', ' '])?;
        line.parse().ok()
    }

    pub fn is_jdk(&self) -> bool {
        self.origin == Origin::Jdk
    }

    pub fn means(&self, meaning: Meaning) -> bool {
        self.meaning == Some(meaning)
    }

    pub fn is_native(&self) -> bool {
        self.text.ends_with("(Native Method)")
    }

    pub fn is_initialiser(&self) -> bool {
        self.method().ends_with(".<clinit>")
    }
}

/// The first frame of the user's own code or, failing that, of a library.
pub fn site<'a>(frames: impl Iterator<Item = &'a Frame> + Clone) -> Option<&'a Frame> {
    let first = |origin| frames.clone().find(|it| it.origin == origin);
    first(Origin::Own).or_else(|| first(Origin::Library))
}

/// What follows the last dot.
pub fn unqualified(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or(name)
}
