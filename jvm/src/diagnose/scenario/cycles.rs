//! Scenarios in which threads wait for each other's locks.

use super::{
    script::{Code, Script, block, class_name, method_name, place, remark},
    stalls::{thread_kind, thread_name},
};
use crate::diagnose::{
    dump::State,
    frame::Frame,
    judge::Member,
    known::Need,
    pins::Pin,
    report::words,
    snapshot::{Group, Snapshot},
};

/// A longer cycle is shortened to this many threads.
const LONGEST: usize = 5;

/// A thread of a cycle, and the thing that it wants from the next.
struct Link<'a> {
    opening: String,
    comment: String,
    site: Option<&'a Frame>,
    need: Need,
    thing: String,
}

pub fn named(script: &mut Script, members: &[Member<'_>]) {
    if members.len() > LONGEST {
        script.head(&format!(
            "The cycle in the dump has {} threads.",
            members.len()
        ));
    }
    let link = |member: &Member<'_>| {
        let (dump, class) = (member.dump, member.dump.class(member.wants));
        let kind = if dump.stack(member.thread.group()).is_virtual {
            "virtual"
        } else {
            "platform"
        };
        let wish = match member.need.is_lock() || class == "java.lang.Object" {
            true => method_name(member.site()),
            false => class_name(&class),
        };
        let opening = format!(
            "{kind} {}",
            script.name_or(dump.name(member.thread), "worker")
        );
        (
            opening,
            dump.label(member.thread),
            declare(script, member.need, wish),
        )
    };
    let parts: Vec<_> = members.iter().take(LONGEST).map(link).collect();
    let links = parts
        .into_iter()
        .zip(members)
        .map(|((opening, comment, thing), it)| Link {
            opening,
            comment,
            site: it.site(),
            need: it.need,
            thing,
        });
    write(script, &links.collect::<Vec<_>>());
}

/// The dump names no holders, so two of the waiters are taken to hold what the other wants.
pub fn suspected<'a>(script: &mut Script, snapshot: &Snapshot<'a>, groups: &[&Group<'a>]) {
    let mut groups = groups.to_vec();
    // Those in the cycle are few, and have got further than those that queue behind it.
    groups.sort_by_key(|it| (it.count, std::cmp::Reverse(it.site().and_then(Frame::line))));
    let pair = [groups[0], groups[1 % groups.len()]];
    if pair[0].activity.need() == Some(Need::Join) {
        script.setting("carriers 2");
        let names = pair.map(|it| thread_name(script, snapshot, it));
        for (group, (name, other)) in pair.iter().zip(names.iter().zip(names.iter().rev())) {
            let join = remark(&format!("{other}.join()"), "GUESS: whom it joins");
            script.define(
                &words::whole(snapshot, group),
                &format!("virtual {name}"),
                vec![join],
            );
        }
        return;
    }
    let links = [(pair[0], pair[1]), (pair[1], pair[0])].map(|(group, holder)| {
        let (need, wish) = match (group.activity.need(), holder.visible_pin()) {
            (None | Some(Need::Class | Need::Monitor), Some(Pin::Initialiser(frame)))
                if group.stack.state != Some(State::Blocked) =>
            {
                (Need::Class, class_name(frame.class()))
            }
            (need, _) => (
                need.filter(|it| it.is_lock()).unwrap_or(Need::Monitor),
                method_name(group.site()),
            ),
        };
        Link {
            opening: format!(
                "{} {}",
                thread_kind(group),
                thread_name(script, snapshot, group)
            ),
            comment: format!(
                "GUESS: it holds what the other wants: {}",
                words::whole(snapshot, group)
            ),
            site: group.site(),
            need,
            thing: declare(script, need, wish),
        }
    });
    write(script, &links);
}

pub fn abandoned(script: &mut Script, snapshot: &Snapshot<'_>, group: &Group<'_>) {
    script.setting(&remark(
        "carriers 3",
        "enough that only the lock is at fault",
    ));
    let need = group
        .activity
        .need()
        .filter(|it| it.is_lock())
        .unwrap_or(Need::Monitor);
    let thing = declare(script, need, method_name(group.site()));
    let (signal, holder) = (script.name("", "signal"), script.name("", "holder"));
    script.declare(&format!("latch {signal} = 1"));
    let body = holding(need, &thing, vec![format!("{signal}.await()")]);
    script.define(
        "GUESS: the holder waits for a signal that never comes, or has ended without unlocking",
        &format!("virtual {holder}"),
        body,
    );
    let opening = format!(
        "{} {}",
        thread_kind(group),
        thread_name(script, snapshot, group)
    );
    script.define(
        &words::whole(snapshot, group),
        &opening,
        holding(need, &thing, Vec::new()),
    );
}

fn declare(script: &mut Script, need: Need, wish: &str) -> String {
    let (keyword, role) = match need {
        Need::Class => return script.name_or(wish, "Initialised"),
        Need::Lock => ("lock", "lock"),
        Need::ReadLock | Need::WriteLock => ("rwlock", "lock"),
        _ => ("monitor", "monitor"),
    };
    let name = script.name(wish, role);
    script.declare(&format!("{keyword} {name}"));
    name
}

fn write(script: &mut Script, links: &[Link<'_>]) {
    script.setting(&remark(
        &format!("carriers {}", links.len()),
        "one for each thread, so that only the cycle is at fault",
    ));
    for (link, before) in links.iter().zip(links.iter().cycle().skip(links.len() - 1)) {
        let mut inside = holding(link.need, &link.thing, Vec::new());
        inside[0] = remark(&inside[0], place(link.site));
        let body = match before.need {
            Need::Class => {
                script.define(
                    &format!("Initialised by {}", link.opening),
                    &format!("class {}", before.thing),
                    inside,
                );
                holding(Need::Class, &before.thing, Vec::new())
            }
            need => holding(need, &before.thing, inside),
        };
        script.define(&link.comment, &link.opening, body);
    }
}

fn holding(need: Need, thing: &str, inside: Code) -> Code {
    let around = |take: &str, release: &str| {
        [
            vec![format!("{thing}.{take}()")],
            inside.clone(),
            vec![format!("{thing}.{release}()")],
        ]
        .concat()
    };
    match need {
        Need::Class => vec![format!("init({thing})")],
        Need::Lock => around("lock", "unlock"),
        Need::ReadLock | Need::WriteLock => around("writeLock", "writeUnlock"),
        _ if inside.is_empty() => vec![format!("synchronized ({thing}) {{ }}")],
        _ => block(&format!("synchronized ({thing})"), inside),
    }
}
