//! What a thread is doing, read from the top of its stack.

use crate::diagnose::{
    dump::{Stack, State},
    frame::{Frame, unqualified},
    known::{Meaning, Need, Origin},
};

/// How many of a library's frames may lie between a wait and the method that it stands for.
const WRAPPERS: usize = 3;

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
    /// In `Selector.select`.
    Selecting,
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
        "java.lang.VirtualThread$",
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
    // What a library makes of the JDK's wait counts for more: its future, its queue or its pool.
    let waiting = |plain: Need, is_timed| {
        let wrappers = callers
            .iter()
            .take(WRAPPERS)
            .take_while(|it| it.origin == Origin::Library);
        let needs = calls
            .iter()
            .chain(wrappers)
            .filter_map(|it| match it.meaning {
                Some(Meaning::Waits(need)) => Some(need),
                _ => None,
            });
        let need = match needs.last().unwrap_or(plain) {
            need if !need.has_holder() && pool(frames).is_some() => Need::Pooled,
            need => need,
        };
        match is_timed {
            true if need == Need::Unpark => Activity::Sleeping,
            true => Activity::TimedWaiting(need),
            false => Activity::Waiting(need),
        }
    };
    let is_parked = called(&["park", "parkNanos", "parkUntil", "parkOnCarrierThread"]);
    let selects = || {
        let mut inner = frames.iter().take_while(|it| it.is_jdk() || it.is_native());
        inner.any(|it| it.means(Meaning::Selector))
    };

    // From JDK 26 on, a thread that waits for a class may unmount, with no frame to show for it.
    let is_preempted =
        stack.is_virtual && stack.state == Some(State::Waiting) && may_initialise(top);
    if stack.waits_for_class || is_preempted {
        Activity::Waiting(Need::Class)
    } else if stack.state == Some(State::Blocked) {
        Activity::Waiting(Need::Monitor)
    } else if (is_parked || called(&["sleep"])) && !is_at_rest(calls, stack) {
        Activity::Running
    } else if called(&["sleep", "sleepNanos"]) {
        pool(frames).map_or(Activity::Sleeping, |_| Activity::TimedWaiting(Need::Pooled))
    } else if called(&["yield", "tryYield", "onSpinWait"]) {
        Activity::Spinning
    } else if is_object_wait(top) {
        // The forms with no argument call those with one. `wait(0)` looks timed and is not.
        let is_timed = match stack.state {
            Some(state) => state == State::TimedWaiting,
            None => count("java.lang.Object.wait") < 2 && count("java.lang.Thread.join") < 2,
        };
        waiting(Need::Notify, is_timed)
    } else if (is_parked || top.is_native()) && selects() {
        Activity::Selecting
    } else if is_parked {
        // `close` waits a day at a time, for ever.
        let is_timed = called(&["parkNanos", "parkUntil"]) && !called(&["close"]);
        let mut in_jdk = callers.iter().take_while(|it| it.is_jdk());
        match callers.first() {
            // Of several acceptors, all but one wait for the socket's own lock.
            _ if in_jdk.any(|it| it.means(Meaning::Acceptor)) => Activity::Socket,
            Some(it) if it.means(Meaning::Peer) || it.class() == "sun.nio.ch.Poller" => {
                Activity::Socket
            }
            Some(it) if it.means(Meaning::Process) => Activity::Native,
            _ => waiting(Need::Unpark, is_timed),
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

/// The name of the pool that the innermost call from the user's code borrows from.
pub fn pool(frames: &[&Frame]) -> Option<&'static str> {
    let inner = frames.iter().take_while(|it| it.origin != Origin::Own);
    let names = inner.filter_map(|it| match it.meaning {
        Some(Meaning::Pool(name)) => Some(name),
        _ => None,
    });
    names.last()
}

pub fn is_object_wait(top: &Frame) -> bool {
    top.method().starts_with("java.lang.Object.wait")
}

/// Whether it parks as a platform thread does. A virtual thread does so only under its carrier's name.
pub fn parks_as_carrier(frames: &[&Frame]) -> bool {
    matches!(frames, [top, caller, ..] if top.method() == "jdk.internal.misc.Unsafe.park"
        && caller.class() == "java.util.concurrent.locks.LockSupport")
}

/// Whether it has really blocked, and is not on its way into or out of `calls`.
fn is_at_rest(calls: &[&Frame], stack: &Stack) -> bool {
    let is_pinned =
        calls.iter().any(|it| it.name() == "parkOnCarrierThread") || parks_as_carrier(calls);
    match calls[0].name() {
        _ if stack.is_virtual && !is_pinned && (stack.is_mounted || calls[0].is_native()) => false,
        name => ["park", "sleep", "yield"]
            .iter()
            .any(|it| name.starts_with(it)),
    }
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
