//! What a thread is doing, read from the top of its stack.

use crate::diagnose::{
    dump::{Stack, State},
    frame::{Frame, unqualified},
};

/// What a blocked thread needs from another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Need {
    Monitor,
    Class,
    Lock,
    ReadLock,
    WriteLock,
    Notify,
    Condition,
    Permit,
    Latch,
    Item,
    Room,
    Future,
    Join,
    Unpark,
}

impl Need {
    /// Whether some thread must be holding it. Anybody may give a signal, even a thread to come.
    pub fn has_holder(self) -> bool {
        matches!(self, Self::Monitor | Self::Class) || self.is_lock()
    }

    pub fn is_lock(self) -> bool {
        matches!(self, Self::Lock | Self::ReadLock | Self::WriteLock)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Activity {
    /// A virtual thread that has not had a carrier yet.
    Unstarted,
    /// A virtual thread that has run, could go on, and has no carrier.
    Ready,
    /// A thread of the JVM with no Java frames.
    Service,
    Running,
    /// In `Thread.yield` or `Thread.onSpinWait`.
    Spinning,
    /// Running, entering a monitor or waiting for a class: before JDK 25 these look the same.
    Unclear,
    /// In file I/O or a native library.
    Native,
    Sleeping,
    Socket,
    /// With no timeout.
    Waiting(Need),
    TimedWaiting(Need),
}

impl Activity {
    pub fn need(self) -> Option<Need> {
        match self {
            Self::Waiting(need) | Self::TimedWaiting(need) => Some(need),
            _ => None,
        }
    }

    /// Whether it uses a processor, or may.
    pub fn is_busy(self) -> bool {
        matches!(self, Self::Running | Self::Spinning | Self::Unclear)
    }

    /// Whether it waits, with no timeout, for something that a thread holds.
    pub fn is_locked_out(self) -> bool {
        matches!(self, Self::Waiting(need) if need.has_holder())
    }
}

/// Whether the frame is part of how threads block, rather than of why this one does.
pub fn is_machinery(frame: &Frame) -> bool {
    let class = frame.class();
    let whole = [
        "java.lang.Object",
        "java.lang.Thread",
        "java.lang.VirtualThread",
    ];
    let starts = [
        "java.util.concurrent.",
        "jdk.internal.misc.",
        "jdk.internal.vm.Continuation",
        "java.lang.System$",
    ];
    frame.is_jdk() && (whole.contains(&class) || starts.iter().any(|it| class.starts_with(it)))
}

pub fn classify(frames: &[&Frame], stack: &Stack) -> Activity {
    let Some(top) = frames.first() else {
        return match (stack.is_virtual, stack.is_mounted) {
            (true, true) => Activity::Running,
            (true, false) => Activity::Unstarted,
            (false, _) => Activity::Service,
        };
    };
    let (calls, callers) = frames.split_at(frames.iter().take_while(|it| is_machinery(it)).count());
    let count = |method| calls.iter().filter(|it| it.method() == method).count();
    let called = |names: &[&str]| calls.iter().any(|it| names.contains(&it.name()));
    let waiting = |need, timed| match timed {
        true => Activity::TimedWaiting(need),
        false => Activity::Waiting(need),
    };

    if stack.waits_for_class {
        Activity::Waiting(Need::Class)
    } else if stack.state == Some(State::Blocked) {
        Activity::Waiting(Need::Monitor)
    } else if called(&["park", "parkNanos", "parkUntil", "sleep"]) && !is_at_rest(calls, stack) {
        Activity::Running
    } else if called(&["sleep", "sleepNanos"]) {
        Activity::Sleeping
    } else if called(&["yield", "tryYield", "onSpinWait"]) {
        Activity::Spinning
    } else if top.class() == "java.lang.Object" && top.name().starts_with("wait") {
        // The forms with no argument call those with one.
        let joins = count("java.lang.Thread.join");
        let timed = match stack.state {
            Some(state) => state == State::TimedWaiting,
            None => count("java.lang.Object.wait") < 2 && joins < 2,
        };
        waiting(if joins > 0 { Need::Join } else { Need::Notify }, timed)
    } else if called(&["park", "parkNanos", "parkUntil"]) {
        let caller = callers.first().map_or("", |it| it.class());
        // `close` waits a day at a time, for ever.
        let timed = called(&["parkNanos", "parkUntil"]) && !called(&["close"]);
        match calls.iter().rev().find_map(|it| need(it)) {
            // The JDK's own platform threads end these waits.
            Some(Need::Future) if caller == "jdk.internal.net.http.HttpClientImpl" => {
                Activity::Socket
            }
            Some(Need::Condition) if caller == "java.lang.ProcessImpl" => Activity::Native,
            None if caller == "sun.nio.ch.Poller" => Activity::Socket,
            None if timed => Activity::Sleeping,
            need => waiting(need.unwrap_or(Need::Unpark), timed),
        }
    } else if top.is_native() && is_socket_call(top) && !stack.is_virtual {
        Activity::Socket
    } else if top.is_native() && may_block(top) {
        Activity::Native
    } else if stack.state.is_some() || (top.is_native() && !may_initialise(top)) {
        Activity::Running
    } else {
        Activity::Unclear
    }
}

/// Whether it has really blocked, and is not on its way into or out of `calls`.
fn is_at_rest(calls: &[&Frame], stack: &Stack) -> bool {
    let is_pinned = calls.iter().any(|it| it.name() == "parkOnCarrierThread");
    match calls[0].name() {
        _ if stack.is_virtual && !is_pinned && (stack.is_mounted || calls[0].is_native()) => false,
        name => ["park", "sleep", "yield"]
            .iter()
            .any(|it| name.starts_with(it)),
    }
}

/// What a call of this method of `java.util.concurrent` waits for.
fn need(frame: &Frame) -> Option<Need> {
    let (class, name) = (unqualified(frame.class()), frame.name());
    let is_queue = class.ends_with("Queue") || class.ends_with("Deque");
    Some(match class {
        "VirtualThread" if name == "joinNanos" => Need::Join,
        "ReentrantLock" => Need::Lock,
        "ReentrantReadWriteLock$ReadLock" => Need::ReadLock,
        "ReentrantReadWriteLock$WriteLock" => Need::WriteLock,
        "StampedLock" if name.contains("ead") => Need::ReadLock,
        "StampedLock" => Need::WriteLock,
        "Semaphore" => Need::Permit,
        "CountDownLatch" | "CyclicBarrier" | "Phaser" | "Exchanger" => Need::Latch,
        "CompletableFuture" | "FutureTask" | "ForkJoinTask"
            if name.starts_with("get") || name == "join" =>
        {
            Need::Future
        }
        _ if name == "awaitTermination" || name == "awaitAll" => Need::Join,
        _ if class.ends_with("$ConditionObject") => Need::Condition,
        _ if is_queue && (name.starts_with("take") || name.starts_with("poll")) => Need::Item,
        _ if is_queue => Need::Room,
        _ => return None,
    })
}

fn is_socket_call(frame: &Frame) -> bool {
    let class = unqualified(frame.class());
    let marks = ["Socket", "Poll", "KQueue", "Selector"];
    frame.is_jdk() && (class == "Net" || marks.iter().any(|it| class.contains(it)))
}

fn may_block(frame: &Frame) -> bool {
    let marks = ["File", "sun.nio.fs.", "AddressImpl", "Process"];
    !frame.is_jdk() || marks.iter().any(|it| frame.class().contains(it))
}

/// Whether a thread with this frame on top could be waiting for a class.
pub fn may_initialise(frame: &Frame) -> bool {
    let natives = [
        "forName0",
        "ensureClassInitialized0",
        "allocateInstance",
        "newInstance0",
    ];
    !frame.is_jdk() || natives.contains(&frame.name())
}
