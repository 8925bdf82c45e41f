//! A finding in one sentence, and what would settle it.

use pinproof_report::phrase::count;

use super::words::{self, every_carrier, some};
use crate::diagnose::{
    history::Motion,
    judge::{Confidence, Finding, Kind, Member, Verdict},
    snapshot::{Gap, Placement, Snapshot, activity::Activity, total},
};

const TAKE_JSON: &str = "`jcmd PID Thread.dump_to_file -format=json FILE`";

pub fn sentence(snapshot: &Snapshot<'_>, finding: &Finding<'_>) -> String {
    let answer = match (finding.verdict(), finding.confidence) {
        (Verdict::Healthy, _) => "Healthy",
        (Verdict::AtRisk, _) => "At risk",
        (Verdict::Inconclusive, _) => "Cannot tell",
        (_, Confidence::Certain) => "Hung",
        (_, Confidence::Likely) => "Probably hung",
        (_, Confidence::Possible) => "Perhaps hung",
    };
    format!("{answer}: {}", reason(snapshot, finding))
}

pub fn reason(snapshot: &Snapshot<'_>, finding: &Finding<'_>) -> String {
    let culprits = || finding.culprits.iter().map(|&it| &snapshot.groups[it]);
    let these = some(culprits().map(|it| words::whole(snapshot, it)), "group");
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
        Kind::Exhausted => {
            let suspect = culprits()
                .flat_map(|it| snapshot.roots(it))
                .next()
                .and_then(|it| match it.placement {
                    Placement::Unmounted => Some(it),
                    _ => snapshot.releaser(it),
                });
            let suspect =
                suspect.map(|it| format!(" (the best guess is {})", words::who(snapshot, it)));
            format!(
                "{held}, and the thread that would release them{} has no carrier to run on",
                suspect.unwrap_or_default()
            )
        }
        Kind::WakeUpLost => format!(
            "a thread waits to start beside an idle carrier, and the other carriers are held by {these}"
        ),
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
        Kind::Healthy => healthy(snapshot),
    };
    match finding.motion {
        Motion::Still(seconds) if !matches!(finding.kind, Kind::Healthy) => {
            format!("{reason}; the dumps show no change in {seconds:.0} s.")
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
        Gap::Print => "Thread.print and jstack leave out virtual threads".into(),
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

/// What would confirm or refute the finding. Nothing if it is certain.
pub fn settle(snapshot: &Snapshot<'_>, finding: &Finding<'_>) -> Option<String> {
    let print = "`jcmd PID Thread.print -l`";
    let again = "take another dump 10 s later and pass both; threads that have not moved are stuck";
    let heap = "a heap dump (`jcmd PID GC.heap_dump FILE`) shows a lock's holder as `exclusiveOwnerThread`, and its queue";
    let is_unclear = finding.culprits.iter().any(|&it| {
        let group = &snapshot.groups[it];
        group.is_guessed || group.activity == Activity::Unclear
    });
    let is_alone = finding.motion == Motion::Unknown;
    Some(match (&finding.kind, snapshot.gap) {
        _ if finding.confidence == Confidence::Certain => return None,
        (_, Some(Gap::Print)) => format!("run {TAKE_JSON}, and pass that file too."),
        (_, Some(Gap::Truncated)) => format!("run {TAKE_JSON} again, and pass the whole file. If it breaks off at a thread's name, use -format=plain."),
        (_, Some(Gap::Untracked(_))) => format!("start the JVM without -Djdk.trackAllThreads=false, and run {TAKE_JSON}."),
        (_, Some(Gap::PerhapsUntracked | Gap::Unseen)) => format!("run {TAKE_JSON}; that form counts the threads that it omits."),
        (Kind::Healthy, _) if is_alone => format!("{again}, unless they wait for work."),
        (Kind::Healthy, _) => "a wait for a signal that never comes looks like a wait for work, so check that those listed are idle.".into(),
        _ if is_unclear => format!("run {print} too, and pass both; it tells threads that are blocked from those that run."),
        _ if is_alone => format!("{again}."),
        (Kind::Spinning | Kind::UnclearRunners, _) => "read the loop at that line; it is a hang if only another virtual thread can end it.".into(),
        (Kind::SuspectedCycle | Kind::Abandoned | Kind::UnclearHolder, _) => format!("{heap}."),
        (Kind::Saturated | Kind::Pinned, _) => "read the code at that line; a sleep or a timed wait is a hang if a loop repeats it until another virtual thread acts.".into(),
        (Kind::UnclearSignal, _) => "find what should end those waits; it is a hang if that task has ended, or can never start.".into(),
        (Kind::Silent, _) => "it is idle, and not hung, only if something outside Java is to wake it.".into(),
        _ => "find what ends those waits; it is a hang only if that needs a virtual thread to run.".into(),
    })
}
