//! Scenarios in which no thread is pinned.

use super::{
    script::{Script, method_name, remark},
    waits::{self, Wait},
};
use crate::diagnose::{
    report::words,
    snapshot::{
        Group, Snapshot,
        activity::{Activity, Need},
    },
};

const MOST_GROUPS: usize = 3;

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
    let kept = usize::from(group.activity.need() == Some(Need::Permit));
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

/// The largest groups, none of them pinned.
pub fn largest(script: &mut Script, snapshot: &Snapshot<'_>, groups: &[&Group<'_>]) {
    script.setting(&remark("carriers 2", "GUESS"));
    for group in groups.iter().take(MOST_GROUPS) {
        let activity = if group.activity.is_busy() {
            Activity::Running
        } else {
            group.activity
        };
        let size = group.count.min(2).to_string();
        let Wait { waits, ends } = waits::declare(script, group, activity, &size);
        let name = thread_name(script, snapshot, group);
        script.define(
            &words::whole(snapshot, group),
            &format!("{} {name}[{size}]", thread_kind(group)),
            waits,
        );
        if !ends.is_empty() {
            let name = script.name(&name, "releaser");
            script.define(
                "GUESS: who ends that wait",
                &format!("platform {name}"),
                ends,
            );
        }
    }
    if groups.is_empty() {
        script.define(
            "GUESS: the dump shows none of the program's code",
            "virtual worker",
            vec!["sleep()".into()],
        );
    }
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
