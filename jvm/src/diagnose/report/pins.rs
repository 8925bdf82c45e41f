//! Pin events in words.

use itertools::Itertools;
use pinproof_report::phrase::count;

use super::{advice, words};
use crate::diagnose::{
    frame::{self, Frame},
    known::{Need, Origin},
    pins::{Held, Pin, PinSite},
    snapshot::activity::Activity,
};

/// How many sites get advice.
const ADVISED: usize = 5;

pub const SETTLE: &str = "a pin that never ends leaves no event in JFR, and `tracePinnedThreads` does not \
    say whether a pin ended, so pin events cannot show a hang. If the service has stopped, run \
    `pinproof diagnose --pid PID`.";

pub fn sentence(sites: &[PinSite<'_>]) -> String {
    let Some(first) = sites.first() else {
        return "Cannot tell: the recording has no pin event. By default JFR keeps only pins of 20 ms or more.".into();
    };
    let all = sites
        .iter()
        .map(|it| it.held)
        .fold(Held::default(), Held::plus);
    let time = duration(all.total)
        .map(|it| format!(" for {it} in all"))
        .unwrap_or_default();
    let most = if sites.len() > 1 { "mostly " } else { "" };
    format!(
        "At risk: {} held carriers{time}, {most}{}.",
        count(all.events, "pin"),
        place(first)
    )
}

/// "in Cache.load(Cache.java:9)"
pub fn place(site: &PinSite<'_>) -> String {
    match (site.frame, frame::site(site.frames.iter().copied())) {
        (Some(frame), _) => format!("in {}", frame.short()),
        (None, Some(frame)) => format!("at {}", frame.short()),
        (None, None) => "in frames that are cut off".into(),
    }
}

/// "pinned by synchronized, waiting on a socket in A.read(line 2), called from B.get(line 5)"
pub fn detail(site: &PinSite<'_>) -> String {
    let first =
        |test: fn(&Frame) -> bool| site.frames.iter().find(|it| test(it)).map(|it| it.short());
    let (callee, own) = (
        first(|it| !it.is_jdk()),
        first(|it| it.origin == Origin::Own),
    );
    let doing = match site.activity {
        Activity::Running
        | Activity::Unclear
        | Activity::Service
        | Activity::Waiting(Need::Unpark) => "blocked".into(),
        activity => words::activity(activity, &site.frames, None),
    };
    let callee_words = callee.map(|it| format!(" in {it}")).unwrap_or_default();
    let caller = own
        .filter(|&it| Some(it) != callee)
        .map(|it| format!(", called from {it}"))
        .unwrap_or_default();
    format!("{}; {doing}{callee_words}{caller}", why(site))
}

pub fn why(site: &PinSite<'_>) -> String {
    match site.activity {
        Activity::Waiting(Need::Class) => words::CLASS_WAIT.into(),
        _ => words::pinned_by(site.pin),
    }
}

/// Nothing for no time, which is what a form without times gives.
pub fn duration(seconds: f64) -> Option<String> {
    (seconds > 0.0).then(|| match seconds {
        1.0.. => format!("{seconds:.1} s"),
        _ => format!("{:.0} ms", (seconds * 1e3).ceil()),
    })
}

pub fn fix(site: &PinSite<'_>) -> String {
    match site.activity {
        _ if site.frames.iter().all(|it| it.is_jdk()) && site.frame.is_none() => {
            "The stacks end inside the JDK. Pass the .jfr file itself, or use `jfr print --stack-depth 64`.".into()
        }
        Activity::Waiting(Need::Class) => format!(
            "Initialise the class that is first used {} at start-up, on a platform thread.", place(site)
        ),
        _ => advice::unpin(site.pin, &site.frames, site.frame.filter(|_| site.pin == Pin::Monitor)),
    }
}

pub fn advice(sites: &[PinSite<'_>]) -> Vec<String> {
    sites.iter().take(ADVISED).map(fix).unique().collect()
}
