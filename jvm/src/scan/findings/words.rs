//! How findings name what is waited for and held, and say what they assume.

use pinproof_classfile::calls::Family;

use crate::{
    hazard::template::Region,
    scan::{
        Analysis,
        things::Thing,
        waits::{Blocked, Wait},
    },
};

/// What a wait is for. Waits are grouped by it, so a lock and its conditions have one name.
pub fn resource(analysis: &Analysis<'_>, wait: &Wait) -> String {
    let identities = analysis.identities;
    let site = analysis.site(wait.at);
    let noun = match wait.blocked {
        Blocked::Console => "the lock of",
        Blocked::Log => return "the logging backend".into(),
        Blocked::Database => return "the database, through JDBC".into(),
        // A driver or a client reads and writes its socket in many classes.
        Blocked::Socket if analysis.has_libraries && analysis.is_own(wait.at) => {
            return format!("a socket in {}", site.class);
        }
        Blocked::Socket => {
            return format!(
                "a socket in {}",
                site.class
                    .splitn(4, '.')
                    .take(3)
                    .collect::<Vec<_>>()
                    .join(".")
            );
        }
        Blocked::Remote => {
            return format!(
                "a process or an HTTP reply in {}.{}",
                site.class, site.method
            );
        }
        Blocked::Sleep => return format!("a sleep in {}.{}", site.class, site.method),
        Blocked::Callback => {
            return format!(
                "its caller's code in {}",
                site.class.split('$').next().unwrap_or_default()
            );
        }
        Blocked::Lock
        | Blocked::ReadLock
        | Blocked::Signal(Family::Lock | Family::Condition | Family::Synchronizer) => "the lock",
        Blocked::Permit | Blocked::Signal(Family::Semaphore) => "the semaphore",
        Blocked::Signal(Family::Latch) => "the latch",
        Blocked::Signal(Family::Barrier) => "the barrier",
        Blocked::Signal(Family::Queue) => "the queue",
        Blocked::Signal(Family::Future) => "the future",
        Blocked::Signal(Family::Thread) => "the thread",
        Blocked::Signal(Family::Executor) => "the tasks of the executor",
        Blocked::Signal(Family::Parker) => "an unpark in",
        Blocked::Signal(Family::Object) => "a notify on",
    };
    format!(
        "{noun} {}",
        identities.name(identities.whole(wait.thing.unwrap_or(Thing::Console)))
    )
}

pub const fn region(region: Region) -> &'static str {
    match region {
        Region::SharedMonitor | Region::OwnMonitor | Region::PlatformMonitor => "a monitor",
        Region::Initialiser => "a class initialiser",
        Region::Loader => "a class loader",
    }
}

pub fn message(held: Region, wait: &Wait, resource: &str, hangs: bool) -> String {
    let inside = region(held);
    let stop = if wait.is_timed {
        ", up to a timeout,"
    } else {
        ""
    };
    match (held, wait.blocked, hangs) {
        (Region::PlatformMonitor, ..) => format!(
            "A platform thread waits for {resource} inside a monitor. Virtual threads that queue for the monitor keep their carriers, and the wait may need one to end."
        ),
        (_, Blocked::Socket | Blocked::Database, true) if wait.need.is_none() => format!(
            "A virtual thread waits for {resource} inside {inside}, and keeps its carrier. This JDK needs a free carrier to tell it that data has come."
        ),
        (_, Blocked::Signal(Family::Object), true) => format!(
            "A virtual thread waits for {resource} inside {inside}, and keeps its carrier. Once the scheduler can add no more, the virtual thread that notifies may get none."
        ),
        (_, _, true) => format!(
            "A virtual thread waits for {resource} inside {inside}, and keeps its carrier. Once all carriers are kept, the virtual thread that would end the wait cannot run."
        ),
        (_, Blocked::Callback, false) => format!(
            "A virtual thread runs {resource} inside {inside}, and keeps its carrier if that code blocks."
        ),
        (_, Blocked::Log, false) => format!(
            "A virtual thread logs inside {inside}, and keeps its carrier if the logging backend blocks."
        ),
        (_, _, false) => format!(
            "A virtual thread waits for {resource}{stop} inside {inside}, and keeps its carrier."
        ),
    }
}

/// The title of the path to where another thread does what a wait needs.
pub const fn need(blocked: Blocked) -> &'static str {
    match blocked {
        Blocked::Lock | Blocked::ReadLock | Blocked::Console => {
            "It may be waiting behind a virtual thread that is not pinned, at"
        }
        _ => "It may be waiting for, or behind, a virtual thread at",
    }
}

pub fn assumptions(held: Region, wait: &Wait) -> Vec<String> {
    let crowd = match (held, wait.blocked) {
        (Region::SharedMonitor | Region::OwnMonitor, Blocked::Signal(Family::Object)) => {
            "Assumes that as many threads wait here at once as the scheduler may have carriers, 256 by default."
        }
        (Region::Initialiser, _) => {
            "Assumes that the class is first used under load, by as many virtual threads as there are carriers."
        }
        _ => "Assumes that as many virtual threads arrive at once as there are carriers.",
    };
    let other = match (wait.blocked, wait.need) {
        (Blocked::Socket, None) => None,
        (Blocked::Socket, _) => {
            Some("Assumes that the application's own server is at the other end.")
        }
        (Blocked::Database, _) => Some("Assumes that the JDBC driver uses a socket."),
        (Blocked::Log, _) => Some(
            "Assumes that the message is written, to an appender that unpinned virtual threads also use.",
        ),
        (_, Some(need)) if need.at.is_none() => {
            Some("Assumes that a virtual thread completes the future, whose maker was not found.")
        }
        (_, Some(need)) if need.is_sure => Some("Assumes that both threads use the same object."),
        _ => Some(
            "Assumes that both threads use the same object, and that the other is virtual too.",
        ),
    };
    [crowd].into_iter().chain(other).map(String::from).collect()
}
