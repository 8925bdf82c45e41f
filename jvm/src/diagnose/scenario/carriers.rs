//! Scenarios in which threads hold carriers.

use indexmap::IndexMap;
use itertools::Itertools;

use super::{
    script::{Code, Script, block, class_name, method_name, place, remark},
    stalls::{thread_kind, thread_name},
    waits::{self, Wait},
};
use crate::diagnose::{
    judge::Kind,
    known::Need,
    pins::Pin,
    report::words,
    snapshot::{Group, Outlook, Placement, Snapshot, activity::Activity},
};

/// A hang at this size is the same hang at any, and a fix is proved in a moment.
const MOST_CARRIERS: usize = 4;
const MOST_ROLES: usize = 3;

/// The threads on the carriers that one wait keeps there, its own and those queued behind them.
struct Role<'s, 'a> {
    /// The largest group of them.
    mounted: &'s Group<'a>,
    /// The group whose wait it is.
    root: &'s Group<'a>,
    /// A group that waits for what `root` holds.
    follower: Option<&'s Group<'a>>,
}

pub fn model<'a>(
    script: &mut Script,
    snapshot: &Snapshot<'a>,
    kind: &Kind<'_>,
    mounted: &[&Group<'a>],
) {
    let is_spin = matches!(kind, Kind::Spinning);
    let roles = roles(snapshot, mounted, is_spin);
    let idle = usize::from(matches!(kind, Kind::WakeUpLost));
    let seen = snapshot.busy_carriers + snapshot.idle_carriers;
    let carriers = seen.clamp(roles.len() + idle, MOST_CARRIERS);
    script.setting(&match carriers == seen {
        true => format!("carriers {carriers}"),
        false => remark(
            &format!("carriers {carriers}"),
            &format!("the dump has {seen}"),
        ),
    });

    let model = Model { snapshot, kind };
    let only_waits = roles
        .iter()
        .all(|it| model.activity(it.root).need() == Some(Need::Notify));
    if only_waits && snapshot.monitors_pin && matches!(kind, Kind::Exhausted | Kind::Starved) {
        script.setting(&remark(
            "max_pool carriers",
            "GUESS: the pool is at its limit, or its spare carrier has retired",
        ));
    }
    for (index, role) in roles.iter().enumerate() {
        let size = match (index, roles.len() - 1 + idle) {
            (0, 0) => "carriers".to_owned(),
            (0, others) => format!("carriers - {others}"),
            _ => "1".to_owned(),
        };
        model.cast(script, role, &size);
    }
}

fn roles<'s, 'a>(
    snapshot: &'s Snapshot<'a>,
    groups: &[&'s Group<'a>],
    is_spin: bool,
) -> Vec<Role<'s, 'a>> {
    let mut roles: IndexMap<_, Role<'s, 'a>> = IndexMap::new();
    // A livelock needs its loop among the roles that are kept.
    for &mounted in groups
        .iter()
        .sorted_by_key(|it| is_spin && !it.activity.is_busy())
        .take(64)
    {
        // The holder of a lock is modelled as whoever ends the wait for it.
        let mut root = mounted;
        for _ in 0..MOST_ROLES {
            if matches!(
                root.activity,
                Activity::Waiting(Need::Monitor | Need::Class)
            ) && let Some(holder) = root
                .holders
                .groups()
                .first()
                .map(|&it| &snapshot.groups[it])
                && (holder.placement != Placement::Unmounted
                    && (matches!(holder.activity, Activity::Waiting(_))
                        || snapshot.outlook(mounted) != Outlook::Stuck))
            {
                root = holder;
            }
        }
        // Before JDK 24 a monitor's holder is never unmounted, so it is most likely on a carrier too.
        if snapshot.monitors_pin && !is_spin && may_enter_monitor(root) {
            let is_parked = |it: &&&Group<'a>| {
                matches!(it.activity, Activity::Waiting(_))
                    && !may_enter_monitor(it)
                    && it.holders.groups().is_empty()
            };
            root = groups.iter().find(is_parked).unwrap_or(&root);
        }
        let key = (root.activity, root.site().map(|it| it.text()));
        let role = roles.entry(key).or_insert(Role {
            mounted,
            root,
            follower: None,
        });
        if mounted.id != root.id {
            role.follower.get_or_insert(mounted);
        }
    }
    roles.into_values().take(MOST_ROLES).collect()
}

fn may_enter_monitor(group: &Group<'_>) -> bool {
    matches!(
        group.activity,
        Activity::Unclear | Activity::Waiting(Need::Monitor)
    )
}

struct Model<'s, 'a> {
    snapshot: &'s Snapshot<'a>,
    kind: &'s Kind<'s>,
}

impl<'a> Model<'_, 'a> {
    fn is_hung(&self) -> bool {
        !matches!(self.kind, Kind::Saturated | Kind::Pinned)
    }

    /// What the finding takes the group to be doing.
    fn activity(&self, group: &Group<'_>) -> Activity {
        match (self.kind, group.activity) {
            (Kind::Spinning, it) if it.is_busy() => Activity::Spinning,
            (Kind::Exhausted, it) if it.is_busy() => Activity::Waiting(Need::Monitor),
            // With a spare carrier to come, JDK 21's defect would not show.
            (Kind::WakeUpLost, _) => Activity::Waiting(Need::Latch),
            // All that matters of these is that they hold a carrier and ask for a spare.
            (Kind::Exhausted | Kind::Starved, _) if self.snapshot.gets_spare(group) => {
                Activity::Waiting(Need::Notify)
            }
            (_, Activity::Unclear | Activity::Spinning) => Activity::Running,
            (_, it) => it,
        }
    }

    fn cast(&self, script: &mut Script, role: &Role<'_, 'a>, size: &str) {
        let (snapshot, activity) = (self.snapshot, self.activity(role.root));
        let name = thread_name(script, snapshot, role.mounted);
        let (activity, queuer) = match activity {
            // On JDK 21 this lasts only if the monitor's holder is itself blocked. A latch stands for that.
            Activity::Waiting(Need::Monitor) if self.is_hung() && self.snapshot.monitors_pin => {
                (Activity::Waiting(Need::Latch), Some(role.root))
            }
            _ => (activity, role.follower.filter(|it| may_enter_monitor(it))),
        };
        let pin = match snapshot.pin(role.root) {
            pin @ Pin::Initialiser(_) => pin,
            pin => queuer.map_or(pin, |it| snapshot.pin(it)),
        };
        let times = if matches!(pin, Pin::Initialiser(_)) {
            "1"
        } else {
            size
        };
        let Wait { waits, ends } = waits::declare(script, role.root, activity, times);

        let mut body = waits.clone();
        if let Some(follower) = queuer {
            let shared = script.name(method_name(follower.site()), "monitor");
            script.declare(&format!("monitor {shared}"));
            body = block(&format!("synchronized ({shared})"), body);
            body[0] = remark(
                &body[0],
                &format!(
                    "GUESS: they share the monitor at {}",
                    place(follower.site())
                ),
            );
        }
        let holds_anyway = match activity {
            _ if queuer.is_none() && (activity.is_busy() || activity == Activity::Native) => true,
            _ if pin != Pin::Monitor || !self.snapshot.monitors_pin => false,
            _ => queuer.is_some() || matches!(activity.need(), Some(Need::Monitor | Need::Notify)),
        };
        if !holds_anyway || matches!(pin, Pin::Initialiser(_)) {
            body = self.pinned(script, role.root, pin, body, size);
        }
        script.define(
            &words::whole(snapshot, role.mounted),
            &format!("virtual {name}[{size}]"),
            body,
        );
        if !ends.is_empty() {
            self.cast_others(script, role.root, waits, ends);
        }
    }

    fn pinned(
        &self,
        script: &mut Script,
        group: &Group<'a>,
        pin: Pin<'a>,
        body: Code,
        size: &str,
    ) -> Code {
        let (opening, comment) = match pin {
            Pin::Initialiser(frame) => {
                let class = script.name_or(class_name(frame.class()), "Initialised");
                script.define(frame.short(), &format!("class {class}"), body);
                return vec![format!("init({class})")];
            }
            Pin::Monitor => {
                // The next class out is the best guess at who is `synchronized`.
                let mut outer = group
                    .frames
                    .iter()
                    .filter(|it| !it.is_jdk())
                    .map(|it| it.class())
                    .dedup();
                let (first, second) = (outer.next(), outer.next());
                let monitor =
                    script.name(class_name(second.or(first).unwrap_or_default()), "monitor");
                script.declare(&format!("monitor {monitor}[{size}]"));
                (
                    format!("synchronized ({monitor}[id])"),
                    "GUESS: a monitor of its own pins it; this JDK's dump names none",
                )
            }
            Pin::ClassLoading => ("native".into(), "class loading pins as a native frame does"),
            Pin::Carrier => (
                "native".into(),
                "it blocks its carrier, as under a native frame",
            ),
            Pin::Native if group.visible_pin().is_some() => {
                ("native".into(), "a native frame is on its stack")
            }
            Pin::Native => ("native".into(), "GUESS: a native frame pins it"),
        };
        let mut code = block(&opening, body);
        code[0] = remark(&code[0], comment);
        code
    }

    /// The thread that would end the wait of `root`, and a platform thread that shares that wait.
    fn cast_others(&self, script: &mut Script, root: &Group<'a>, waits: Code, ends: Code) {
        let snapshot = self.snapshot;
        let holders = root.holders.groups();
        let helpers = snapshot
            .placed(Placement::Platform)
            .filter(|it| !self.is_hung() && it.is_active());
        let helper = helpers.min_by_key(|it| (!holders.contains(&it.id), it.is_main()));
        let (opening, comment) = match helper.or_else(|| snapshot.releaser(root)) {
            Some(other) => {
                let last = other.sample[other.sample.len() - 1];
                let name = script.name_or(snapshot.stem(last), "releaser");
                (
                    format!("{} {name}", thread_kind(other)),
                    format!(
                        "GUESS: this is who they wait for: {}",
                        words::whole(snapshot, other)
                    ),
                )
            }
            None => (
                format!("virtual {}", script.name("", "releaser")),
                "GUESS: a thread that the dump does not show".to_owned(),
            ),
        };
        script.define(&comment, &opening, ends);

        if root.activity.need().is_some_and(Need::is_lock)
            && let Some(other) = snapshot
                .placed(Placement::Platform)
                .find(|it| it.queues_with(root))
        {
            let name = thread_name(script, snapshot, other);
            script.define(
                &words::whole(snapshot, other),
                &format!("platform {name}"),
                waits,
            );
        }
    }
}
