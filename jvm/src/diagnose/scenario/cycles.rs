//! Scenarios in which threads wait for each other's locks.

use pinproof_models::program::{Action, Block, Method, Object, Ref, Thread};

use super::{
    builder::{Builder, Size, between, only, thread},
    names::{class_name, method_name, place},
    waits::{LOCK, WRITE},
};
use crate::diagnose::{
    dump::State,
    frame::Frame,
    judge::Member,
    known::Need,
    pins::Pin,
    snapshot::{Group, Snapshot},
};

/// A longer cycle is shortened to this many threads.
const LONGEST: usize = 5;
const ONE_EACH: &str = "one for each thread, so that only the cycle is at fault";

/// Something that one thread holds at a time.
enum Held {
    Class(usize),
    Monitor(Ref),
    Lock(Ref, [Method; 2]),
}

impl Held {
    fn declare(builder: &mut Builder, need: Need, wish: &str) -> Self {
        let mut object = |role, object| builder.object(wish, role, Size::Single, object);
        match need {
            Need::Lock => Self::Lock(object("lock", Object::Lock { fair: false }), LOCK),
            Need::ReadLock | Need::WriteLock => {
                Self::Lock(object("lock", Object::RwLock { fair: false }), WRITE)
            }
            Need::Class => Self::Class(builder.class(wish, "", Block::default())),
            _ => Self::Monitor(object("monitor", Object::Monitor)),
        }
    }

    /// Code that runs `inside` while it holds this. For a class, that becomes its initialiser.
    fn around(&self, builder: &mut Builder, inside: Block) -> Block {
        match self {
            Self::Lock(lock, methods) => between(lock, *methods, inside),
            Self::Monitor(monitor) => only(Action::Synchronized(monitor.clone(), inside)),
            &Self::Class(class) => {
                builder.program.classes[class]
                    .body
                    .block
                    .statements
                    .extend(inside.statements);
                only(Action::Init(class))
            }
        }
    }
}

/// The code of each thread of a cycle: it holds what the one before wants, and wants its own.
fn bodies(builder: &mut Builder, wanted: &[(Need, &str, Option<&Frame>)]) -> Vec<Block> {
    let things: Vec<_> = wanted
        .iter()
        .map(|it| Held::declare(builder, it.0, it.1))
        .collect();
    let body = |index: usize| {
        let wants = things[index].around(builder, Block::default());
        let wants = builder.remark(wants, place(wanted[index].2));
        things[(index + things.len() - 1) % things.len()].around(builder, wants)
    };
    (0..wanted.len()).map(body).collect()
}

pub fn named(all: &[Member<'_>]) -> Builder {
    let members = &all[..all.len().min(LONGEST)];
    let mut builder = match all.len() {
        ..=LONGEST => Builder::new(members.len(), ONE_EACH),
        length => Builder::new(
            LONGEST,
            &format!("{ONE_EACH}; the dump's cycle has {length}"),
        ),
    };
    let classes: Vec<_> = members.iter().map(|it| it.dump.class(it.wants)).collect();
    let wanted = members.iter().zip(&classes).map(|(member, class)| {
        let wish = match member.need.is_lock() || class == "java.lang.Object" {
            true => method_name(member.site()),
            false => class_name(class),
        };
        (member.need, wish, member.site())
    });
    for (member, body) in members
        .iter()
        .zip(bodies(&mut builder, &wanted.collect::<Vec<_>>()))
    {
        let (dump, is_virtual) = (
            member.dump,
            member.dump.stack(member.thread.group()).is_virtual,
        );
        builder.thread(
            dump.name(member.thread),
            Size::Single,
            &dump.label(member.thread),
            thread(is_virtual, body),
        );
    }
    builder
}

/// The dump names no holders, so two of the waiters are taken to hold what the other wants.
pub fn suspected<'a>(snapshot: &Snapshot<'a>, groups: &[&Group<'a>]) -> Builder {
    let mut groups = groups.to_vec();
    // Those in the cycle are few, and have got further than those that queue behind it.
    groups.sort_by_key(|it| (it.count, std::cmp::Reverse(it.site().and_then(Frame::line))));
    let pair = [groups[0], groups[1 % groups.len()]];
    let mut builder = Builder::new(2, ONE_EACH);
    if pair[0].activity.need() == Some(Need::Join) {
        for (group, declaration) in pair.into_iter().zip([1, 0]) {
            let join = only(Action::on(
                &Ref {
                    declaration,
                    index: None,
                },
                Method::Join,
            ));
            let join = builder.remark(join, "GUESS: whom it joins");
            builder.group(snapshot, group, Size::Single, "", join);
        }
        return builder;
    }
    let wanted = [(pair[0], pair[1]), (pair[1], pair[0])].map(|(group, holder)| {
        match (group.activity.need(), holder.visible_pin()) {
            (None | Some(Need::Class | Need::Monitor), Some(Pin::Initialiser(frame)))
                if group.stack.state != Some(State::Blocked) =>
            {
                (Need::Class, class_name(frame.class()), group.site())
            }
            _ => (
                lock_or_monitor(group),
                method_name(group.site()),
                group.site(),
            ),
        }
    });
    for (group, body) in pair.into_iter().zip(bodies(&mut builder, &wanted)) {
        builder.group(
            snapshot,
            group,
            Size::Single,
            "GUESS: it holds what the other wants: ",
            body,
        );
    }
    builder
}

pub fn abandoned(snapshot: &Snapshot<'_>, group: &Group<'_>) -> Builder {
    let mut builder = Builder::new(3, "enough that only the lock is at fault");
    let thing = Held::declare(
        &mut builder,
        lock_or_monitor(group),
        method_name(group.site()),
    );
    let signal = builder.object("", "signal", Size::Single, Object::Latch(1));
    let [holds, wants] = [
        only(Action::on(&signal, Method::AwaitLatch)),
        Block::default(),
    ]
    .map(|it| thing.around(&mut builder, it));
    let guess =
        "GUESS: the holder waits for a signal that never comes, or has ended without unlocking";
    builder.thread("holder", Size::Single, guess, Thread::of_virtual(holds));
    builder.group(snapshot, group, Size::Single, "", wants);
    builder
}

fn lock_or_monitor(group: &Group<'_>) -> Need {
    group
        .activity
        .need()
        .filter(|it| it.is_lock())
        .unwrap_or(Need::Monitor)
}
