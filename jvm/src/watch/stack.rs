//! What a stack says of an event: whose code it is in, and through which part of the JDK.

use itertools::Itertools;
use pinproof_classfile::calls::{Call, Family};
use pinproof_core::Site;

use crate::hazard::{Path, template::simple_name};

/// The classes whose monitors are `ReentrantLock`s on JDK 21 to 23.
const STREAMS: [&str; 7] = [
    "java.io.Buffered",
    "java.io.Print",
    "java.io.Reader",
    "java.io.Writer",
    "sun.nio.cs.Stream",
    "java.util.logging.StreamHandler",
    "java.util.logging.FileHandler",
];
const LOCKS: &str = "java.util.concurrent.locks.";

pub struct Frame {
    pub site: Site,
    pub is_jdk: bool,
    pub is_native: bool,
}

#[derive(Clone, Copy)]
pub struct Stack<'a> {
    all: &'a [Frame],
    indices: &'a [u32],
    /// That of the event's object.
    pub class: &'a str,
}

impl<'a> Stack<'a> {
    pub const fn new(all: &'a [Frame], indices: &'a [u32], class: &'a str) -> Self {
        Self {
            all,
            indices,
            class,
        }
    }

    /// Innermost first.
    pub fn frames(self) -> impl Iterator<Item = &'a Frame> + Clone {
        self.indices.iter().map(|&it| &self.all[it as usize])
    }

    /// The frames that are not the JDK's.
    pub fn callers(self) -> impl Iterator<Item = &'a Site> + Clone {
        self.frames().filter(|it| !it.is_jdk).map(|it| &it.site)
    }

    /// The JDK's frames above the first caller.
    pub fn inside_jdk(self) -> impl Iterator<Item = &'a Site> + Clone {
        self.frames().take_while(|it| it.is_jdk).map(|it| &it.site)
    }

    pub fn top(self) -> Option<&'a Site> {
        self.frames().next().map(|it| &it.site)
    }

    /// The first caller, or the top of a stack that is all the JDK's.
    pub fn site(self) -> Option<&'a Site> {
        self.callers().next().or_else(|| self.top())
    }

    /// Whether it passes through a JDK class whose name, with its method's, has one of `words`.
    pub fn is_within(self, words: &[&str]) -> bool {
        let has = |site: &Site, word: &&str| match word.split_once('#') {
            Some((class, method)) => site.class.contains(class) && site.method.starts_with(method),
            None => site.class.contains(word),
        };
        self.inside_jdk()
            .any(|site| words.iter().any(|word| has(site, word)))
    }

    /// Whether its event is one of those by which the JDK runs virtual threads.
    pub fn is_in_scheduler(self) -> bool {
        let schedules =
            |it: &Site| it.class == "java.lang.VirtualThread" && !it.method.starts_with("run");
        self.inside_jdk().any(schedules) || self.is_within(&["ForkJoinPool#submissionQueue"])
    }

    /// Whether its lock or monitor, on this version of the JDK, is that of a JDK stream.
    pub fn is_stream(self, jdk: u32) -> bool {
        let taker = self.frames().find(|it| !it.site.class.starts_with(LOCKS));
        let class = taker.map_or("", |it| &it.site.class);
        let is_stream = STREAMS.iter().any(|it| class.starts_with(it));
        let is_lock = self.top().is_some_and(|it| it.class.starts_with(LOCKS));
        // A subclass of a stream keeps the monitor.
        class == "jdk.internal.misc.InternalLock"
            || is_stream && (is_lock || jdk >= 24 && self.class.starts_with("java."))
    }

    /// Whether the program called the JDK's method on top itself.
    pub fn is_direct(self) -> bool {
        self.inside_jdk().count() <= 1
    }

    /// Whether it puts into a JDK queue, or takes from one.
    pub fn puts(self) -> Option<bool> {
        self.inside_jdk()
            .find_map(|site| match family(site)?.call(&site.method, "()V")? {
                Call::Put(_) => Some(true),
                Call::Take(_) => Some(false),
                _ => None,
            })
    }

    /// A native method of the program's that has called back into Java.
    pub fn upcall(self) -> Option<&'a Site> {
        (self.frames().find(|it| it.is_native && !it.is_jdk)).map(|it| &it.site)
    }

    /// The program's method that the innermost `loadClass` called.
    pub fn loader(self) -> Option<&'a Site> {
        let above = self
            .frames()
            .take_while(|it| !(it.is_jdk && it.site.method == "loadClass"));
        let has_one = above.clone().count() < self.indices.len();
        above
            .filter(|it| has_one && !it.is_jdk)
            .last()
            .map(|it| &it.site)
    }

    /// Whether it is inside the JDK's `loadClass` that takes a monitor, and not only inside the one
    /// that calls an override of that.
    pub fn is_under_loader_lock(self) -> bool {
        self.frames().tuple_windows().any(|(callee, caller)| {
            let is_override = !callee.is_jdk && callee.site.method == "loadClass";
            caller.is_jdk && caller.site.method.starts_with("loadClass") && !is_override
        })
    }

    /// The JDK's method that the program called, as in `FutureTask.get`.
    pub fn call(self) -> Option<String> {
        let called = match self.callers().next() {
            Some(_) => self.inside_jdk().last(),
            None => self.top(),
        };
        called.map(short)
    }

    /// Where what this stack took is held from, given the stack of something done under it. That
    /// looks past the JDK, and past a helper that took a lock and returned.
    pub fn holder(self, inner: Self) -> Option<&'a Site> {
        let top = self.frames().next()?;
        if !top.is_jdk {
            return Some(&top.site);
        }
        let mut from_top = inner
            .frames()
            .skip_while(|it| !is_same_method(&it.site, &top.site));
        let has_gone_on = |site: &&Site| {
            inner
                .callers()
                .any(|it| is_same_method(it, site) && it != *site)
        };
        match top.site.class.starts_with("java.util.concurrent.") && family(&top.site).is_some() {
            true => self.callers().find(has_gone_on),
            false => from_top.find(|it| !it.is_jdk).map(|it| &it.site),
        }
        .or_else(|| self.site())
    }

    /// The caller of `holder`, if this stack has entered that again, as it does a wrapper that runs
    /// a function under a lock.
    pub fn around_wrapper(self, holder: &Site) -> Option<&'a Site> {
        let mut callers = self.callers();
        callers.find(|it| is_same_method(it, holder))?;
        callers.find(|it| is_same_method(it, holder))?;
        callers.next()
    }

    /// The JDK's method that was called, and the callers.
    pub fn path(self, title: String) -> Path {
        let frames = match self.callers().next() {
            Some(_) => self
                .inside_jdk()
                .last()
                .into_iter()
                .chain(self.callers())
                .cloned()
                .collect(),
            None => self.inside_jdk().cloned().collect(),
        };
        Path { title, frames }
    }
}

pub fn is_same_method(one: &Site, other: &Site) -> bool {
    one.method == other.method && one.class == other.class
}

/// As in `Inner.method`.
pub fn short(site: &Site) -> String {
    format!("{}.{}", simple_name(&site.class), site.method)
}

fn family(site: &Site) -> Option<Family> {
    Family::of(&site.class.replace('.', "/"))
}
