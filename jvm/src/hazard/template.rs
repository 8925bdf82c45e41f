//! The sketches of hazards that are known only by their kind, with no record of other threads.

use pinproof_core::{
    Cause, Site,
    ThreadKind::{self, Platform, Virtual},
};

use super::{Access, Crowd, ObjectKind, Op, Sketch, Step, Timeout};

/// What a thread is inside when it blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Region {
    /// A monitor that all requests enter.
    SharedMonitor,
    /// A monitor of the request's own.
    OwnMonitor,
    /// A monitor that all requests enter, though it is a platform thread that blocks in it.
    PlatformMonitor,
    /// The initialiser of a class that all requests use.
    Initialiser,
    /// A class loader that the JVM called.
    Loader,
}

/// What it blocks on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "each variant describes its fields")]
pub enum Blocker {
    /// A lock, permit or monitor of this `kind`, which a virtual and a platform thread also take
    /// outside any region. If `holder_blocks`, they sleep while they have it.
    Shared {
        kind: ObjectKind,
        access: Access,
        holder_blocks: bool,
    },
    /// A future, latch, condition, queue or join, which this kind of thread ends.
    Signal(ThreadKind),
    /// `Object.wait`, which this kind of thread ends.
    Notify(ThreadKind),
    /// A sleep.
    Sleep,
    /// A socket.
    Socket,
    /// A file.
    File,
}

/// Many virtual threads enter `region` at `entry`, and block at `site` on what `name` stands for.
pub fn blocked(
    (region, entry): (Region, &Site),
    (blocker, site): (Blocker, &Site),
    name: &str,
    timeout: Timeout,
) -> Sketch {
    let mut sketch = Sketch::new(Cause::CarriersExhausted);
    let kind = match region {
        Region::OwnMonitor if !matches!(blocker, Blocker::Notify(_)) => ObjectKind::OwnMonitor,
        Region::Initialiser => ObjectKind::Class,
        _ => ObjectKind::Monitor,
    };
    let outer = sketch.object(simple_name(&entry.class), kind);
    let op = match blocker {
        Blocker::Shared {
            kind,
            access,
            holder_blocks,
        } => {
            let object = sketch.object(name, kind);
            let inside = Vec::from_iter(holder_blocks.then(|| Op::Sleep.at(None)));
            let take = vec![Op::hold(object, inside).at(None)];
            sketch.actor("other", Virtual, Crowd::One, take.clone());
            sketch.actor("background", Platform, Crowd::One, take);
            Op::Hold {
                object,
                access,
                timeout,
                inside: Vec::new(),
            }
        }
        Blocker::Signal(by) => {
            let signal = sketch.object(name, ObjectKind::Signal);
            sketch.actor(
                "provider",
                by,
                Crowd::One,
                vec![Op::Signal(signal).at(None)],
            );
            Op::Await(signal, timeout)
        }
        Blocker::Notify(by) => {
            let monitor = match region {
                Region::SharedMonitor | Region::OwnMonitor => outer,
                _ => sketch.object(name, ObjectKind::Monitor),
            };
            let notify = Op::hold(monitor, vec![Op::Notify(monitor).at(None)]);
            sketch.actor("notifier", by, Crowd::One, vec![notify.at(None)]);
            match monitor == outer {
                true => Op::Wait(monitor, timeout),
                false => Op::hold(monitor, vec![Op::Wait(monitor, timeout).at(site)]),
            }
        }
        Blocker::Sleep => Op::Sleep,
        Blocker::Socket => Op::Socket,
        Blocker::File => Op::File,
    };
    let mut step = Op::hold(outer, vec![op.at(site)]).at(entry);
    if region == Region::Loader {
        step = Op::Loader(vec![step]).at(entry);
    }
    if region == Region::PlatformMonitor {
        sketch.actor("holder", Platform, Crowd::One, vec![step]);
        step = Op::hold(outer, Vec::new()).at(None);
    }
    sketch.actor("request", Virtual, Crowd::Many, vec![step]);
    sketch
}

/// One link of a cycle: a thread that holds an object, and asks for that of the next link.
#[derive(Clone, Copy, Debug)]
pub struct Link<'a> {
    /// What to call the object.
    pub name: &'a str,
    /// A monitor, a lock, a semaphore or a class; or a signal, for a task that others await.
    pub kind: ObjectKind,
    /// Where the thread takes it.
    pub holds: &'a Site,
    /// Where it asks for the next.
    pub wants: &'a Site,
}

/// A thread for each link of a cycle of monitors, locks, class initialisers or tasks.
pub fn cycle(links: &[Link<'_>]) -> Sketch {
    let is_task = |link: &Link<'_>| link.kind == ObjectKind::Signal;
    // Nobody owns a task or a permit, so the explorer sees no ring.
    let has_no_owner =
        |link: &Link<'_>| is_task(link) || matches!(link.kind, ObjectKind::Semaphore { .. });
    let mut sketch = Sketch::new(match links.iter().any(has_no_owner) {
        true => Cause::NeverSignalled,
        false => Cause::LockCycle,
    });
    let objects = Vec::from_iter(links.iter().map(|it| sketch.object(it.name, it.kind)));
    for (index, link) in links.iter().enumerate() {
        let next = (index + 1) % links.len();
        let wants = match is_task(&links[next]) {
            true => Op::Await(objects[next], Timeout::None).at(link.wants),
            false => Op::hold(objects[next], Vec::new()).at(link.wants),
        };
        let steps = match is_task(link) {
            true => vec![wants, Op::Signal(objects[index]).at(None)],
            false => vec![Op::hold(objects[index], vec![wants]).at(link.holds)],
        };
        sketch.actor("user", Platform, Crowd::One, steps);
    }
    sketch
}

/// Threads that each have one of a pool's permits, workers or items, and ask for a second.
pub fn exhausted(name: &str, holds: &Site, wants: &Site) -> Sketch {
    let mut sketch = Sketch::new(Cause::NeverSignalled);
    let kind = ObjectKind::Semaphore {
        permits: 2,
        fair: false,
    };
    let pool = sketch.object(name, kind);
    let second = Op::hold(pool, Vec::new()).at(wants);
    let first = Op::hold(pool, vec![second]).at(holds);
    sketch.actor("task", Platform, Crowd::Many, vec![first]);
    sketch
}

/// A thread that has a read lock, and asks for the write lock.
pub fn upgrade(name: &str, holds: &Site, wants: &Site) -> Sketch {
    let mut sketch = Sketch::new(Cause::LockCycle);
    let object = sketch.object(name, ObjectKind::ReadWriteLock);
    let read = Op::Hold {
        object,
        access: Access::Shared,
        timeout: Timeout::None,
        inside: vec![Op::hold(object, Vec::new()).at(wants)],
    };
    sketch.actor("user", Platform, Crowd::One, vec![read.at(holds)]);
    sketch
}

/// The same sketch with no names or sites of its own, so that alike hazards can share it.
pub fn anonymous(mut sketch: Sketch) -> Sketch {
    fn forget(steps: &mut [Step]) {
        for step in steps {
            step.site = None;
            if let Op::Hold { inside, .. } | Op::Native(inside) | Op::Loader(inside) = &mut step.op
            {
                forget(inside);
            }
        }
    }
    sketch
        .objects
        .iter_mut()
        .for_each(|it| it.0 = "object".into());
    sketch
        .actors
        .iter_mut()
        .for_each(|it| forget(&mut it.steps));
    sketch
}

/// `Inner`, for `com.example.Outer$Inner`. An anonymous class is named after its outer one.
pub fn simple_name(class: &str) -> &str {
    let mut parts = class.rsplit(['.', '$']);
    (parts.find(|it| it.starts_with(|it: char| !it.is_ascii_digit()))).unwrap_or(class)
}

#[cfg(test)]
mod tests {
    use pinproof_core::Profile::{self, Jdk21, Jdk25};

    use super::{super::Checker, *};

    fn site(class: &str) -> Site {
        Site {
            class: class.into(),
            method: "run".into(),
            file: Some("a\n}.java".into()),
            line: Some(7),
        }
    }

    fn hangs_on(sketch: &Sketch) -> Vec<Profile> {
        let hangs = |profile: &Profile| Checker::default().hang(sketch, *profile).is_some();
        [Jdk21, Jdk25].into_iter().filter(hangs).collect()
    }

    #[test]
    fn each_template_hangs_where_the_jdk_does() {
        let lock = Blocker::Shared {
            kind: ObjectKind::Lock { fair: false },
            access: Access::Exclusive,
            holder_blocks: true,
        };
        let cases: [(_, _, &[Profile]); 9] = [
            (Region::OwnMonitor, lock, &[Jdk21]),
            (Region::Initialiser, lock, &[Jdk21, Jdk25]),
            (Region::Loader, Blocker::Signal(Virtual), &[Jdk21, Jdk25]),
            (Region::SharedMonitor, Blocker::Signal(Platform), &[]),
            (Region::SharedMonitor, Blocker::Notify(Virtual), &[Jdk21]),
            (Region::SharedMonitor, Blocker::Notify(Platform), &[]),
            (Region::SharedMonitor, Blocker::Sleep, &[]),
            (Region::SharedMonitor, Blocker::Socket, &[]),
            (Region::Initialiser, Blocker::Socket, &[Jdk25]),
        ];
        let site = site("a.B");
        for (region, blocker, expected) in cases {
            let sketch = blocked((region, &site), (blocker, &site), "it", Timeout::None);
            assert_eq!(hangs_on(&sketch), expected, "{region:?}, {blocker:?}");
        }
    }

    #[test]
    fn a_cycle_hangs_everywhere_whatever_its_objects_are_called() {
        let site = site("a.B");
        let link = |(name, kind)| Link {
            name,
            kind,
            holds: &site,
            wants: &site,
        };
        let objects = [
            ("while", ObjectKind::Monitor),
            ("", ObjectKind::Class),
            ("1 */ 名", ObjectKind::Lock { fair: true }),
            ("carriers", ObjectKind::Monitor),
        ];
        assert_eq!(hangs_on(&cycle(&objects.map(link))), [Jdk21, Jdk25]);
    }
}
