//! Several dumps of one process: which to judge, and what the others add to it.

use std::fmt;

use super::{
    dump::{Dump, Form, Thread, ThreadId},
    known::{self, Need, Origin},
    progress::LONG_ENOUGH,
    snapshot::{
        Group, Placement,
        activity::{Activity, classify},
    },
};

/// Dumps that are closer than this many seconds show one instant.
const INSTANT: f64 = 1.0;
/// Time zones differ by multiples of this many seconds.
const QUARTER_HOUR: f64 = 900.0;
/// No time zone is as near to UTC as this many seconds, but for UTC.
const SAME_ZONE: f64 = 1800.0;
/// Dumps that are within this many seconds, in some time zone, are taken to be so.
const TOGETHER: f64 = 60.0;
/// A carrier that used less than the first share of a processor in its life is blocked, and one
/// that used more than the second is running.
const LIFE_SHARES: (f64, f64) = (0.02, 0.08);
/// The same between two prints. One that runs may get little of a busy machine.
const RECENT_SHARE: f64 = 0.001;

/// How many groups are looked for, by their stacks, in an earlier dump.
const COMPARED: usize = 16;

/// Two dumps of different processes.
#[derive(Debug)]
pub struct Mismatch(String);

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: give dumps of one process", self.0)
    }
}

impl std::error::Error for Mismatch {}

/// What the other dumps say of some threads.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Motion {
    Unknown,
    /// They stayed where they are for at least this many seconds.
    Still(f64),
    /// They are elsewhere in a later dump.
    Moving,
    /// Others stood there in an earlier dump, and have gone on. A hang may have begun since.
    Replaced,
}

impl Motion {
    pub fn is_still(self) -> bool {
        matches!(self, Self::Still(_))
    }
}

pub struct History<'a> {
    /// All that were given.
    pub dumps: &'a [Dump],
    /// The last of the dumps that show the most.
    pub latest: &'a Dump,
    /// With how many seconds after `latest` each was taken, the nearest first.
    pub others: Vec<(&'a Dump, f64)>,
}

impl<'a> History<'a> {
    /// Nothing if there are no dumps.
    pub fn of(dumps: &'a [Dump]) -> Result<Option<Self>, Mismatch> {
        check_same("process", dumps, |it| it.pid)?;
        check_same("JDK", dumps, |it| it.jdk.map(|it| it.feature.into()))?;
        let rank = |it: &Dump| {
            (
                !it.is_excerpt,
                it.form.is_full(),
                it.truncated.is_none(),
                it.time.map(|it| (it * 1e3) as u64),
            )
        };
        let latest = dumps.iter().max_by_key(|it| rank(it));
        Ok(latest.map(|it| Self::around(it, dumps)))
    }

    pub fn around(latest: &'a Dump, dumps: &'a [Dump]) -> Self {
        let others = dumps
            .iter()
            .filter(|it| !std::ptr::eq(*it, latest) && !it.is_excerpt && !latest.is_excerpt);
        let mut others: Vec<_> = others.map(|it| (it, seconds_after(latest, it))).collect();
        others.sort_by(|a, b| a.1.abs().total_cmp(&b.1.abs()));
        Self {
            dumps,
            latest,
            others,
        }
    }

    /// Leaves out the dumps that seem later than `last`, which they may not be.
    pub fn ending_with(last: &'a Dump, dumps: &'a [Dump]) -> Self {
        let mut history = Self::around(last, dumps);
        history.others.retain(|it| it.1 < INSTANT);
        history
    }

    /// The same dumps, around another of them.
    pub fn seen_from(&self, dump: &'a Dump) -> Self {
        let mut history = Self::around(dump, self.dumps);
        (history.others).retain(|other| self.all().any(|it| std::ptr::eq(it, other.0)));
        history
    }

    /// The dump to compare with, and its age in seconds: the latest of the same kind that is old
    /// enough to show a stall or, failing that, the oldest.
    pub fn previous(&self) -> Option<(&'a Dump, f64)> {
        let alike = self
            .others
            .iter()
            .filter(|it| it.0.form.is_full() == self.latest.form.is_full());
        let mut earlier = alike.map(|it| (it.0, -it.1)).filter(|it| it.1 >= INSTANT);
        earlier
            .clone()
            .find(|it| it.1 >= LONG_ENOUGH)
            .or_else(|| earlier.next_back())
    }

    /// The last dump of all, unless it is surely no later than the one that shows the most.
    pub fn later(&self) -> Option<&'a Dump> {
        let may_be_later = |&&(dump, offset): &&(&Dump, f64)| {
            let times = dump.time.zip(self.latest.time);
            let is_in_other_zone = dump.form.is_full() != self.latest.form.is_full()
                && times.is_some_and(|it| (it.0 - it.1).abs() > SAME_ZONE);
            offset >= INSTANT || is_in_other_zone && offset < -TOGETHER
        };
        let time = |it: &Dump| it.time.unwrap_or_default();
        let later = self.others.iter().filter(may_be_later).map(|it| it.0);
        later.max_by(|a, b| time(a).total_cmp(&time(b)))
    }

    /// The last `Thread.print` and, before it, the last that is old enough to show a stall.
    pub fn latest_two_prints(&self) -> Option<[&'a Dump; 2]> {
        let latest_until = |limit: f64| {
            let prints = self
                .prints()
                .filter_map(|it| Some((it, it.time.filter(|&time| time <= limit)?)));
            prints.max_by(|a, b| a.1.total_cmp(&b.1))
        };
        let (now, time) = latest_until(f64::MAX)?;
        Some([latest_until(time - LONG_ENOUGH)?.0, now])
    }

    /// Settles [`Activity::Unclear`], and tells a class waiter from a thread that runs and a close from
    /// a result, by what `Thread.print` says of the same threads or of their carriers.
    pub fn clarify(&self, seen: Activity, threads: &[Thread]) -> Activity {
        if seen == Activity::Waiting(Need::Future)
            && threads.iter().all(|&it| self.awaits_close(it))
        {
            // It is no result that somebody owes.
            return Activity::Waiting(Need::Latch);
        }
        if !matches!(seen, Activity::Unclear | Activity::Running) {
            return seen;
        }
        let mut answers = threads
            .iter()
            .map(|&it| self.printed(it).or_else(|| self.by_cpu(it, seen)));
        match answers.next().flatten() {
            Some(first) if answers.all(|it| it == Some(first)) => first,
            _ => seen,
        }
    }

    fn awaits_close(&self, thread: Thread) -> bool {
        let mut classes = (self.all()).filter_map(|it| Some(it.class(it.wanted_by(thread.id)?)));
        (classes.next()).is_some_and(|it| known::CLOSE_FUTURES.contains(&it.as_str()))
    }

    pub fn all(&self) -> impl Iterator<Item = &'a Dump> {
        let others = self.others.iter().map(|it| it.0);
        [self.latest].into_iter().chain(others)
    }

    fn prints(&self) -> impl Iterator<Item = &'a Dump> {
        self.all().filter(|it| !it.form.is_full())
    }

    /// Whether `Thread.print` lists a thread of `groups`.
    pub fn prints_any(&self, groups: &[&Group<'_>]) -> bool {
        let threads = || groups.iter().flat_map(|it| it.sample);
        self.prints()
            .any(|print| threads().any(|it| print.thread(it.id).is_some()))
    }

    fn printed(&self, thread: Thread) -> Option<Activity> {
        let print = self.prints().next()?;
        let there = print.thread(thread.id)?;
        let is_same_place = top(print, there) == top(self.latest, thread);
        match activity(print, there) {
            blocked @ Activity::Waiting(Need::Monitor | Need::Class) if is_same_place => {
                Some(blocked)
            }
            Activity::Waiting(Need::Monitor | Need::Class) => None,
            // It would have said if the thread were blocked; and if it is elsewhere now, it ran.
            _ => Some(Activity::Running),
        }
    }

    fn by_cpu(&self, thread: Thread, seen: Activity) -> Option<Activity> {
        let mut clocks = self.prints().filter_map(|print| {
            let carrier = print.mount(thread.id)?.carrier;
            Some((carrier, print.clock(carrier)?))
        });
        let (carrier, first) = clocks.next()?;
        let second = clocks
            .find(|it| it.0 == carrier && (it.1.age_seconds - first.age_seconds).abs() >= INSTANT);
        let (share, (blocked, running)) = match second {
            Some((_, second)) => (
                (second.cpu_seconds - first.cpu_seconds) / (second.age_seconds - first.age_seconds),
                (RECENT_SHARE, RECENT_SHARE),
            ),
            // Over a long life, a small share may still hide a loop that began a moment ago.
            None if (INSTANT..LIFE_SHARES.1 * first.age_seconds).contains(&first.cpu_seconds) => {
                return None;
            }
            None => (first.cpu_seconds / first.age_seconds, LIFE_SHARES),
        };
        match seen {
            Activity::Unclear if share < blocked => Some(Activity::Waiting(Need::Monitor)),
            Activity::Unclear if share > running => Some(Activity::Running),
            _ => None,
        }
    }

    /// Whether the threads of `groups` are in the same places in the other dumps.
    pub fn motion(&self, groups: &[&Group<'_>]) -> Motion {
        let (mut before, mut after) = (0.0_f64, 0.0_f64);
        // A thread that yields in a loop may be off its carrier, and so missing from `Thread.print`.
        let yields = groups.iter().any(|it| it.activity == Activity::Spinning);
        for &(other, offset) in self
            .others
            .iter()
            .filter(|it| !yields || it.0.form.is_full())
        {
            let threads = groups
                .iter()
                .flat_map(|group| group.sample.iter().map(move |&it| (*group, it)));
            let stayed: Vec<_> = threads
                .filter_map(|(group, it)| self.stayed(group, it, other))
                .collect();
            if stayed.contains(&false) {
                if after - before >= INSTANT && offset < 0.0 {
                    break;
                }
                let mut compared = groups.iter().take(COMPARED);
                return match offset >= 0.0 {
                    true => Motion::Moving,
                    false if compared.any(|it| self.had_others_there(it, other)) => {
                        Motion::Replaced
                    }
                    false => Motion::Unknown,
                };
            } else if !stayed.is_empty() {
                (before, after) = (before.min(offset), after.max(offset));
            }
        }
        match after - before {
            span if span >= INSTANT => Motion::Still(span),
            _ => Motion::Unknown,
        }
    }

    /// Whether its threads stayed for a while, and none that stood with them has gone on.
    pub fn is_stagnant(&self, group: &Group<'_>) -> bool {
        let mut others = self.others.iter().filter(|it| it.0.form.is_full());
        // Of a larger group, those that left may be among the threads that are not compared.
        group.count == group.sample.len()
            && self.motion(&[group]).is_still()
            && !others.any(|it| self.had_others_there(group, it.0))
    }

    /// Whether a later dump shows the thread somewhere else, or would show it and does not.
    pub fn has_gone_on(&self, thread: Thread) -> bool {
        let mut later = self.others.iter().filter(|it| it.1 > 0.0);
        later.any(|&(other, _)| match other.thread(thread.id) {
            Some(there) => !outer_frames(self.latest, thread).eq(outer_frames(other, there)),
            None => other.form == Form::Json && other.is_whole(),
        })
    }

    /// Nothing if `other` would not show it.
    fn stayed(&self, group: &Group<'_>, thread: Thread, other: &Dump) -> Option<bool> {
        let Some(there) = other.thread(thread.id) else {
            return match other.form {
                Form::Print
                    if group.placement == Placement::Mounted
                        && other.mount(thread.id).is_some() =>
                {
                    Some(true)
                }
                Form::Print if group.placement == Placement::Unmounted => {
                    other.mount(thread.id).map(|_| false)
                }
                Form::Management if group.stack.is_virtual => None,
                // While its thread is inside the scheduler, a carrier is said to carry itself.
                Form::Print
                    if group.stack.is_virtual
                        && other.mounts.iter().any(|it| it.thread == it.carrier) =>
                {
                    None
                }
                _ => other.is_whole().then_some(false),
            };
        };
        // A loop is at another line each time.
        let loops = match (group.activity, activity(other, there)) {
            (Activity::Ready, then) => then == Activity::Spinning,
            (now, then) => now.is_busy() && then.is_busy(),
        };
        let is_same_object = wants_the_same(self.latest, other, thread.id) != Some(false);
        Some(
            loops
                || (is_same_object
                    && outer_frames(self.latest, thread).eq(outer_frames(other, there))),
        )
    }

    /// Whether, in `other`, threads that have since gone on stood where those of `group` do now.
    fn had_others_there(&self, group: &Group<'_>, other: &Dump) -> bool {
        let here = group.sample[0];
        if other.form == Form::Print && group.stack.is_virtual {
            return !other.mounts.is_empty()
                && other
                    .mounts
                    .iter()
                    .all(|it| group.sample.iter().all(|own| own.id != it.thread));
        }
        let groups = other
            .groups
            .values()
            .filter(|it| outer_frames(other, it.sample[0]).eq(outer_frames(self.latest, here)));
        let mut threads = groups.flat_map(|it| &it.sample);
        threads.any(|it| {
            let is_elsewhere =
                |now| !outer_frames(self.latest, now).eq(outer_frames(self.latest, here));
            self.latest.thread(it.id).is_none_or(is_elsewhere)
                || wants_the_same(self.latest, other, it.id) == Some(false)
        })
    }
}

fn check_same(what: &str, dumps: &[Dump], key: fn(&Dump) -> Option<u64>) -> Result<(), Mismatch> {
    let mut known = dumps.iter().filter_map(|it| Some((&it.source, key(it)?)));
    let Some((first, ours)) = known.next() else {
        return Ok(());
    };
    known
        .find(|it| it.1 != ours)
        .map_or(Ok(()), |(second, theirs)| {
            Err(Mismatch(format!(
                "{first:?} is of {what} {ours}, and {second:?} of {what} {theirs}"
            )))
        })
}

/// Between the two kinds of clock it is the least that any time zone would make it.
fn seconds_after(first: &Dump, second: &Dump) -> f64 {
    let Some((from, to)) = first.time.zip(second.time) else {
        return 0.0;
    };
    match (!first.form.is_full(), !second.form.is_full()) {
        (true, true) | (false, false) => to - from,
        // `Thread.print` drops the fraction of its second.
        (is_first, _) => {
            let apart = to - from + if is_first { -0.5 } else { 0.5 };
            match apart.abs() > SAME_ZONE {
                true => apart - (apart / QUARTER_HOUR).round() * QUARTER_HOUR,
                false => apart,
            }
        }
    }
}

pub fn activity(dump: &Dump, thread: Thread) -> Activity {
    let stack = dump.stack(thread.group());
    classify(&dump.frames(stack).collect::<Vec<_>>(), stack)
}

fn top(dump: &Dump, thread: Thread) -> Option<&str> {
    dump.frames(dump.stack(thread.group()))
        .next()
        .map(|it| it.text())
}

/// Where a thread stands. Threads at one place may differ in the JDK's frames, but not in their wait.
pub fn place(dump: &Dump, thread: Thread) -> (Activity, Vec<&str>) {
    let activity = activity(dump, thread);
    // A library may have several ways into one wait.
    let frames = dump
        .frames(dump.stack(thread.group()))
        .filter(|it| !it.is_jdk());
    let has_own = activity.need().is_some() && frames.clone().any(|it| it.origin == Origin::Own);
    let inside = frames.skip_while(|it| has_own && it.origin != Origin::Own);
    (activity, inside.map(|it| it.text()).collect())
}

/// Whether the thread waits for the same object in both. Nothing if they do not say: `Thread.print`
/// gives addresses, which change.
pub fn wants_the_same(first: &Dump, second: &Dump, id: ThreadId) -> Option<bool> {
    let identity = |dump: &Dump| dump.wanted_by(id).filter(|_| dump.form.is_full())?.identity;
    Some(identity(first)? == identity(second)?)
}

/// The frames that every form shows alike.
fn outer_frames(dump: &Dump, thread: Thread) -> impl Iterator<Item = &str> {
    let frames = dump.frames(dump.stack(thread.group()));
    frames.filter(|it| !it.is_jdk()).map(|it| it.text())
}
