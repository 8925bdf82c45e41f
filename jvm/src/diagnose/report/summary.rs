//! A finding in one sentence.

use itertools::Itertools;
use pinproof_report::phrase::count;

use super::words::{self, every_carrier, some};
use crate::diagnose::{
    dump::Form,
    history::Motion,
    judge::{Confidence, Finding, Kind, Member, Verdict},
    snapshot::{Gap, Placement, Snapshot, activity::Activity, total},
};

pub fn sentence(snapshot: &Snapshot<'_>, finding: &Finding<'_>) -> String {
    let answer = match (finding.verdict(), finding.confidence) {
        (Verdict::Healthy, _) => "Healthy",
        (Verdict::AtRisk, _) => "At risk",
        (Verdict::Inconclusive, _) => "Cannot tell",
        (Verdict::Stalled, Confidence::Likely) => "Stalled",
        (Verdict::Stalled, _) => "Perhaps stalled",
        (_, Confidence::Certain) => "Hung",
        (_, Confidence::Likely) => "Probably hung",
        (_, Confidence::Possible) => "Perhaps hung",
    };
    format!("{answer}: {}", reason(snapshot, finding))
}

pub fn reason(snapshot: &Snapshot<'_>, finding: &Finding<'_>) -> String {
    let culprits = || finding.culprits.iter().map(|&it| &snapshot.groups[it]);
    let these = words::wholes(snapshot, &culprits().collect_vec());
    // Thread.print may show the carriers and not their threads.
    let these = if these.is_empty() {
        "threads that the dump does not show".into()
    } else {
        these
    };
    let held = format!(
        "{} {} held by {these}",
        every_carrier(snapshot),
        if snapshot.busy_carriers == 1 {
            "is"
        } else {
            "are"
        }
    );
    let is_unclear = culprits().any(|it| it.activity == Activity::Unclear);
    let reason = match &finding.kind {
        Kind::Cycle {
            members,
            more_cycles,
        } => cycle(members, *more_cycles),
        Kind::SuspectedCycle => {
            format!("the holders of what these threads want seem to be among them: {these}")
        }
        Kind::Exhausted if culprits().any(|it| snapshot.needs_poller(it)) => {
            format!(
                "{held}, and the JDK's socket pollers, which are virtual threads, have no carrier to wake them from"
            )
        }
        Kind::Exhausted
            if let Some((helper, queue)) = culprits()
                .take(1)
                .find_map(|it| snapshot.stranded_helper(it)) =>
        {
            format!(
                "{held}, and {}, which may be the one to release them, queues for a lock behind {}, with no carrier to run on",
                words::who(snapshot, &[helper]),
                words::who(snapshot, &[queue])
            )
        }
        Kind::Exhausted => {
            let suspect = culprits()
                .flat_map(|it| snapshot.roots(it))
                .next()
                .and_then(|it| match it.placement {
                    Placement::Unmounted => Some(it),
                    _ => snapshot.releaser(it),
                });
            let suspect =
                suspect.map(|it| format!(" (the best guess is {})", words::who(snapshot, &[it])));
            format!(
                "{held}, and the thread that would release them{} has no carrier to run on",
                suspect.unwrap_or_default()
            )
        }
        Kind::WakeUpLost => format!(
            "a thread waits to start beside an idle carrier, and the other carriers are held by {these}"
        ),
        Kind::Starved if finding.culprits.is_empty() => {
            format!("{held}, and no carrier has run between the dumps")
        }
        Kind::Starved => format!("{held}, and other threads get no carrier to run on"),
        Kind::Stalled if finding.motion.is_still() => format!("work has stopped at {these}"),
        Kind::Stalled => format!("no thread is at work that could give anything back to {these}"),
        Kind::UnclearCarriers => {
            format!("{held}, and it is hung if what ends those waits needs a virtual thread to run")
        }
        Kind::UnclearProgress if finding.motion.is_still() => {
            format!("this may be stuck, or may only be slow or idle: {these}")
        }
        Kind::UnclearProgress => format!("nothing shows that this work gets on: {these}"),
        Kind::Abandoned => format!("no thread is on its way to release {these}"),
        Kind::Silent => format!(
            "no thread runs, sleeps or listens on a socket, so nothing is left to wake {these}"
        ),
        Kind::Spinning => format!(
            "{held}, and if that is a busy loop, the thread that would end it has no carrier to run on"
        ),
        Kind::Partial(gap) => partial(snapshot, *gap),
        Kind::Saturated if finding.motion == Motion::Moving => {
            format!("{held}, but threads do get through, so it is slow and not stuck")
        }
        Kind::Saturated if culprits().all(|it| it.activity == Activity::Socket) => format!(
            "{held}, so no other virtual thread runs until a peer answers, and it is hung if that peer is a virtual thread of this JVM"
        ),
        Kind::Saturated => {
            format!("{held}, so no other virtual thread runs until one of those waits ends")
        }
        Kind::UnclearRunners if is_unclear => {
            format!(
                "before JDK 25 this form shows a computation, a busy loop and a wait for a monitor alike, and it has {these}"
            )
        }
        Kind::UnclearRunners => format!("{held}, which may be a busy loop or a long computation"),
        Kind::UnclearHolder => format!("the dump shows no thread on its way to release {these}"),
        Kind::UnclearSignal => format!(
            "no thread of the program is at work, so only a timer or a peer could release {these}"
        ),
        Kind::Pinned => {
            format!("carriers are held by {these}, and enough such threads would hold them all")
        }
        Kind::Healthy { has_moved: true } => {
            format!("work has moved on between the dumps, {}", healthy(snapshot))
        }
        Kind::Healthy { .. } => healthy(snapshot),
    };
    match finding.motion {
        Motion::Still(seconds) if !matches!(finding.kind, Kind::Healthy { .. }) => {
            format!("{reason}; threads have stayed there for {seconds:.0} s.")
        }
        _ => reason + ".",
    }
}

fn cycle(members: &[Member<'_>], more_cycles: usize) -> String {
    let names = some(members.iter().map(|it| it.dump.label(it.thread)), "thread");
    let each = if members.len() == 2 {
        "the other"
    } else {
        "the next"
    };
    let place = members[0]
        .site()
        .map(|it| format!(", in {}", it.short()))
        .unwrap_or_default();
    let more = match more_cycles {
        0 => String::new(),
        more => format!(" (with {})", count(more, "more such cycle")),
    };
    format!("{names} each wait for something that {each} holds{place}{more}")
}

fn partial(snapshot: &Snapshot<'_>, gap: Gap) -> String {
    let left_out = match gap {
        Gap::Print => match snapshot.dump.form {
            Form::Management => {
                "ThreadMXBean and Spring Boot's actuator leave out virtual threads".into()
            }
            _ => {
                "Thread.print, jstack and jhsdb leave out the virtual threads that have no carrier"
                    .into()
            }
        },
        Gap::Excerpt => {
            let groups = snapshot
                .groups
                .iter()
                .filter(|it| !it.placement.is_carrier());
            let groups = groups
                .sorted_by_key(|it| (it.placement != Placement::Mounted, it.is_idle()))
                .collect_vec();
            let shown = if groups.is_empty() {
                "only carriers".into()
            } else {
                words::wholes(snapshot, &groups)
            };
            return format!(
                "this is an excerpt, so it does not show whether any carrier is free or any work moves. It has {shown}"
            );
        }
        Gap::Untracked(unlisted) => {
            format!("the dump leaves out {}", count(unlisted, "virtual thread"))
        }
        Gap::PerhapsUntracked => {
            "the dump lists none of the program's virtual threads, and may leave them out".into()
        }
        Gap::Unseen => "the dump does not show the thread on each carrier".into(),
        Gap::Truncated => "the dump is truncated, and the rest may show a hang".into(),
    };
    match snapshot.is_saturated() {
        true => format!(
            "with {} busy it may be hung, but {left_out}",
            every_carrier(snapshot)
        ),
        false => left_out,
    }
}

fn healthy(snapshot: &Snapshot<'_>) -> String {
    let queued = total(
        snapshot
            .groups
            .iter()
            .filter(|it| it.activity.is_locked_out() && it.site().is_some()),
    );
    let locks = match queued {
        0 => "no thread waits for a lock".into(),
        _ => format!(
            "nothing shows that the {} queued for locks will not get them",
            count(queued, "thread")
        ),
    };
    match snapshot
        .placed(Placement::Mounted)
        .chain(snapshot.placed(Placement::Unmounted))
        .next()
    {
        Some(_) => format!("no carrier is held by a blocked thread, and {locks}"),
        None => format!("there are no virtual threads, and {locks}"),
    }
}
