//! Why a virtual thread keeps its carrier, and the events that record it.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::{
    dump::Stack,
    frame::{self, Frame, FrameId, Frames},
    known::{Meaning, Need},
    snapshot::activity::{self, Activity},
};

/// The name of JFR's event.
pub const EVENT: &str = "jdk.VirtualThreadPinned";

/// Why a virtual thread that blocks cannot unmount.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pin<'a> {
    Monitor,
    Initialiser(&'a Frame),
    ClassLoading,
    Native,
    /// It blocks as its carrier, in code that an agent has put into the scheduler.
    Carrier,
}

impl<'a> Pin<'a> {
    /// The innermost of `frames` that pins on every JDK.
    pub fn among(frames: &[&'a Frame]) -> Option<Self> {
        frames
            .iter()
            .enumerate()
            .find_map(|(depth, frame)| match depth {
                _ if frame.is_initialiser() => Some(Self::Initialiser(frame)),
                _ if frame.means(Meaning::ClassLoader) => Some(Self::ClassLoading),
                1.. if frame.is_native() && !activity::is_machinery(frame) => Some(Self::Native),
                _ => None,
            })
    }
}

/// The innermost frame that is known to hold a monitor, and the way round it.
pub fn known_monitor<'a>(frames: &[&'a Frame]) -> Option<(&'a Frame, &'static str)> {
    frames.iter().find_map(|frame| match frame.meaning {
        Some(Meaning::Synchronized(remedy)) => Some((*frame, remedy)),
        _ => None,
    })
}

/// The pin events of one file.
#[derive(Debug, Default)]
pub struct Pins {
    pub source: String,
    /// The line at which it breaks off.
    pub truncated: Option<u64>,
    pub frames: Frames,
    stacks: IndexMap<PinStack, Held, FxBuildHasher>,
}

#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub struct PinStack {
    /// The innermost first.
    pub frames: Vec<FrameId>,
    /// Those that are marked as holding a monitor.
    pub monitors: Vec<FrameId>,
    /// In the JVM's words. JFR gives these from JDK 24 on.
    pub reason: String,
    pub operation: String,
}

/// How often carriers were held, and for how many seconds. `tracePinnedThreads` gives no times.
#[derive(Clone, Copy, Debug, Default)]
pub struct Held {
    pub events: usize,
    pub total: f64,
    pub longest: f64,
}

impl Held {
    pub fn plus(self, other: Self) -> Self {
        Self {
            events: self.events + other.events,
            total: self.total + other.total,
            longest: self.longest.max(other.longest),
        }
    }
}

impl Pins {
    pub fn add(&mut self, stack: PinStack, seconds: Option<f64>) {
        let seconds = seconds.unwrap_or(0.0);
        let held = self.stacks.entry(stack).or_default();
        *held = held.plus(Held {
            events: 1,
            total: seconds,
            longest: seconds,
        });
    }
}

/// A part of a duration, as `jfr print` writes it.
pub fn seconds(amount: &str, unit: &str) -> Option<f64> {
    let units = [
        ("ns", 1e-9),
        ("us", 1e-6),
        ("ms", 1e-3),
        ("s", 1.0),
        ("m", 60.0),
        ("h", 3600.0),
        ("d", 86400.0),
    ];
    let amount = amount
        .parse::<f64>()
        .ok()
        .filter(|it| (0.0..1e12).contains(it))?;
    Some(amount * units.iter().find(|it| it.0 == unit)?.1)
}

/// The events that one frame pins.
pub struct PinSite<'a> {
    pub pin: Pin<'a>,
    /// The frame that pins, if the evidence or the table of known frames says which.
    pub frame: Option<&'a Frame>,
    pub held: Held,
    /// Of the stack that was held longest, and what it was blocked in.
    pub frames: Vec<&'a Frame>,
    pub activity: Activity,
}

/// Those that held carriers longest come first.
pub fn sites(files: &[Pins]) -> Vec<PinSite<'_>> {
    let stacks = files
        .iter()
        .flat_map(|pins| pins.stacks.iter().map(move |it| (pins, it)));
    let mut each: Vec<_> = stacks
        .map(|(pins, (stack, &held))| site(pins, stack, held))
        .collect();
    let longest_first = |a: &PinSite<'_>, b: &PinSite<'_>| {
        (b.held.total.total_cmp(&a.held.total)).then(b.held.events.cmp(&a.held.events))
    };
    each.sort_by(longest_first);
    let mut sites = IndexMap::<_, PinSite<'_>>::new();
    for site in each {
        // The frame that blocks is often a helper that many callers share, so its caller counts too.
        let first = frame::site(site.frames.iter().copied());
        let mut callers = site
            .frames
            .iter()
            .copied()
            .skip_while(|&it| Some(it) != first);
        let places = site.frame.map_or_else(
            || [callers.next(), callers.find(|it| !it.is_jdk())],
            |it| [Some(it), None],
        );
        let key = (
            std::mem::discriminant(&site.pin),
            places.map(|it| it.map(Frame::method)),
        );
        let held = site.held;
        sites
            .entry(key)
            .and_modify(|it| it.held = it.held.plus(held))
            .or_insert(site);
    }
    sites.sort_by(|_, a, _, b| longest_first(a, b));
    sites.into_values().collect()
}

fn site<'a>(pins: &'a Pins, stack: &PinStack, held: Held) -> PinSite<'a> {
    let frames = stack.frames.iter().filter_map(|&it| pins.frames.get(it));
    // The frames that record the event lie above those that block.
    let records = |it: &&Frame| it.is_jdk() && it.name().contains("Pinned");
    let frames: Vec<_> = frames.skip_while(records).collect();
    let marked = stack.monitors.iter().find_map(|&it| pins.frames.get(it));
    let is_monitor = matches!(stack.reason.as_str(), "" | "MONITOR");
    let pin = match Pin::among(&frames) {
        Some(pin) => pin,
        None if is_monitor => Pin::Monitor,
        None => Pin::Native,
    };
    let frame = match pin {
        Pin::Monitor => marked.or_else(|| Some(known_monitor(&frames)?.0)),
        Pin::Initialiser(frame) => Some(frame),
        Pin::ClassLoading | Pin::Native | Pin::Carrier => None,
    };
    let activity = match activity::classify(&frames, &Stack::default()) {
        _ if stack.reason.starts_with("Waited for initialization") => {
            Activity::Waiting(Need::Class)
        }
        _ if stack.operation == "Contended monitor enter" => Activity::Waiting(Need::Monitor),
        activity => activity,
    };
    PinSite {
        pin,
        frame,
        held,
        frames,
        activity,
    }
}
