//! Scenarios in which no thread is pinned.

use super::{
    script::{Script, method_name, remark},
    waits::{self, Wait},
};
use crate::diagnose::{
    known::Need,
    report::words,
    snapshot::{Group, Snapshot},
};

/// A wait that nobody ends.
pub fn unsignalled(script: &mut Script, snapshot: &Snapshot<'_>, group: &Group<'_>) {
    script.setting(&remark(
        "carriers 2",
        "enough that only the wait is at fault",
    ));
    let Wait { waits, mut ends } = waits::declare(script, group, group.activity, "1");
    let opening = format!(
        "{} {}",
        thread_kind(group),
        thread_name(script, snapshot, group)
    );
    script.define(&words::whole(snapshot, group), &opening, waits);
    // A permit is taken and not given back; any other signal is simply left out.
    let kept = usize::from(matches!(
        group.activity.need(),
        Some(Need::Permit | Need::Pooled)
    ));
    ends[kept..]
        .iter_mut()
        .for_each(|line| *line = remark("", line));
    let releaser = script.name("", "releaser");
    script.define(
        "GUESS: some thread should have done what is commented out",
        &format!("platform {releaser}"),
        ends,
    );
}

/// A wait that does not end although carriers are to be had.
pub fn model(script: &mut Script, snapshot: &Snapshot<'_>, group: &Group<'_>) {
    let mut holders = group
        .holders
        .groups()
        .into_iter()
        .map(|it| &snapshot.groups[it]);
    let nested = holders.find(|it| it.activity.need() == Some(Need::Pooled));
    let (holder, what, second) = match (nested, snapshot.blocked_executor().first()) {
        (Some(nested), _) => (
            nested,
            "pool",
            "GUESS: it borrows again before it gives the first back",
        ),
        (None, Some(&worker))
            if matches!(group.activity.need(), Some(Need::Future | Need::Latch)) =>
        {
            (
                worker,
                "workers",
                "GUESS: the task that it waits for needs a worker of the same executor",
            )
        }
        _ => return unsignalled(script, snapshot, group),
    };
    script.setting(&remark(
        "carriers 2",
        "enough that only the wait is at fault",
    ));
    let permits = script.name("", what);
    script.declare(&remark(
        &format!("semaphore {permits} = 2"),
        "GUESS: its size",
    ));
    let [take, give] = ["acquire", "release"].map(|it| format!("{permits}.{it}()"));
    let body = vec![take.clone(), remark(&take, second), give.clone(), give];
    let opening = format!(
        "{} {}[2]",
        thread_kind(holder),
        thread_name(script, snapshot, holder)
    );
    script.define(&words::whole(snapshot, holder), &opening, body);
}

pub fn thread_name(script: &mut Script, snapshot: &Snapshot<'_>, group: &Group<'_>) -> String {
    let entry = group.frames.iter().copied().rfind(|it| !it.is_jdk());
    let family = Some(snapshot.stem(group.sample[0])).filter(|it| !it.is_empty());
    script.name_or(family.unwrap_or(method_name(entry)), "worker")
}

pub fn thread_kind(group: &Group<'_>) -> &'static str {
    if group.stack.is_virtual {
        "virtual"
    } else {
        "platform"
    }
}
