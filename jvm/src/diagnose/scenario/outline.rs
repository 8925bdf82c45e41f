//! Scenarios in which no thread is pinned.

use super::{
    script::{Script, method_name, remark},
    waits::{self, Wait},
};
use crate::diagnose::{
    report::words,
    scene::{
        Crowd, Scene,
        activity::{Activity, Need},
    },
};

const MOST_GROUPS: usize = 3;

/// A wait that nobody ends.
pub fn forsaken(script: &mut Script, scene: &Scene<'_>, crowd: &Crowd<'_>) {
    script.setting(&remark(
        "carriers 2",
        "enough that only the wait is at fault",
    ));
    let Wait { waits, mut ends } = waits::declare(script, crowd, crowd.activity, "1");
    let opening = format!(
        "{} {}",
        thread_kind(crowd),
        thread_name(script, scene, crowd)
    );
    script.define(&words::whole(scene, crowd), &opening, waits);
    // A permit is taken and not given back; any other signal is simply left out.
    let kept = usize::from(crowd.activity.need() == Some(Need::Permit));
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
pub fn largest(script: &mut Script, scene: &Scene<'_>, crowds: &[&Crowd<'_>]) {
    script.setting(&remark("carriers 2", "GUESS"));
    for crowd in crowds.iter().take(MOST_GROUPS) {
        let activity = if crowd.activity.is_busy() {
            Activity::Running
        } else {
            crowd.activity
        };
        let size = crowd.count.min(2).to_string();
        let Wait { waits, ends } = waits::declare(script, crowd, activity, &size);
        let name = thread_name(script, scene, crowd);
        script.define(
            &words::whole(scene, crowd),
            &format!("{} {name}[{size}]", thread_kind(crowd)),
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
    if crowds.is_empty() {
        script.define(
            "GUESS: the dump shows none of the program's code",
            "virtual worker",
            vec!["sleep()".into()],
        );
    }
}

pub fn thread_name(script: &mut Script, scene: &Scene<'_>, crowd: &Crowd<'_>) -> String {
    let entry = crowd.frames.iter().copied().rfind(|it| !it.is_jdk());
    let family = Some(scene.stem(crowd.sample[0])).filter(|it| !it.is_empty());
    script.name_or(family.unwrap_or(method_name(entry)), "worker")
}

pub fn thread_kind(crowd: &Crowd<'_>) -> &'static str {
    if crowd.stack.is_virtual {
        "virtual"
    } else {
        "platform"
    }
}
