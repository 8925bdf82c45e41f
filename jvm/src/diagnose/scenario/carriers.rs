//! Scenarios in which threads hold carriers.

use indexmap::IndexMap;
use itertools::Itertools;
use pinproof_models::program::{Action, Block, Expr, Frame, Object, Thread};

use super::{
    builder::{Builder, Size, only},
    names::{class_name, method_name, place},
    waits::{self, Wait},
};
use crate::diagnose::{
    judge::Kind,
    known::Need,
    pins::Pin,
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

pub fn model<'a>(snapshot: &Snapshot<'a>, kind: &Kind<'_>, mounted: &[&Group<'a>]) -> Builder {
    let is_spin = matches!(kind, Kind::Spinning);
    let roles = roles(snapshot, mounted, is_spin);
    let idle = usize::from(matches!(kind, Kind::WakeUpLost));
    let seen = snapshot.busy_carriers + snapshot.idle_carriers;
    let carriers = seen.clamp(roles.len() + idle, MOST_CARRIERS);
    let comment = (carriers != seen).then(|| format!("the dump has {seen}"));
    let mut builder = Builder::new(carriers, &comment.unwrap_or_default());

    let model = Model { snapshot, kind };
    let only_waits = roles
        .iter()
        .all(|it| model.activity(it.root).need() == Some(Need::Notify));
    if only_waits && snapshot.monitors_pin && matches!(kind, Kind::Exhausted | Kind::Starved) {
        builder.forbid_spares("GUESS: the pool is at its limit, or its spare carrier has retired");
    }
    for (index, role) in roles.iter().enumerate() {
        let size = match index {
            0 => Size::Scaled(carriers + 1 - roles.len() - idle),
            _ => Size::Array(1),
        };
        model.add_role(&mut builder, role, size);
    }
    builder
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

    fn add_role(&self, builder: &mut Builder, role: &Role<'_, 'a>, size: Size) {
        let (snapshot, activity) = (self.snapshot, self.activity(role.root));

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
        let wait = waits::declare(builder, role.root, activity);

        let mut body = wait.waits.clone();
        if let Some(follower) = queuer {
            let shared = builder.object(
                method_name(follower.site()),
                "monitor",
                Size::Single,
                Object::Monitor,
            );
            let guess = format!(
                "GUESS: they share the monitor at {}",
                place(follower.site())
            );
            body = builder.remark(only(Action::Synchronized(shared, body)), &guess);
        }
        let holds_anyway = match activity {
            _ if queuer.is_none() && (activity.is_busy() || activity == Activity::Native) => true,
            _ if pin != Pin::Monitor || !self.snapshot.monitors_pin => false,
            _ => queuer.is_some() || matches!(activity.need(), Some(Need::Monitor | Need::Notify)),
        };
        if !holds_anyway || matches!(pin, Pin::Initialiser(_)) {
            body = pinned(builder, role.root, pin, body, size);
        }
        builder.group(snapshot, role.mounted, size, "", body);
        if !wait.ends.statements.is_empty() {
            // An initialiser runs once, however many threads use its class.
            let is_each = wait.ends_one && !matches!(pin, Pin::Initialiser(_));
            self.add_others(
                builder,
                role.root,
                wait,
                if is_each { size } else { Size::Single },
            );
        }
    }

    /// The threads that would end the wait of `root`, and a platform thread that shares that wait.
    fn add_others(
        &self,
        builder: &mut Builder,
        root: &Group<'a>,
        Wait { waits, ends, .. }: Wait,
        size: Size,
    ) {
        let snapshot = self.snapshot;
        let holders = root.holders.groups();
        let helpers = snapshot
            .placed(Placement::Platform)
            .filter(|it| !self.is_hung() && it.is_active());
        let helper = helpers.min_by_key(|it| (!holders.contains(&it.id), it.is_main()));
        match helper.or_else(|| snapshot.releaser(root)) {
            Some(other) => builder.group(
                snapshot,
                other,
                size,
                "GUESS: this is who they wait for: ",
                ends,
            ),
            None => builder.thread(
                "releaser",
                size,
                "GUESS: a thread that the dump does not show",
                Thread::of_virtual(ends),
            ),
        }
        if root.activity.need().is_some_and(Need::is_lock)
            && let Some(other) = snapshot
                .placed(Placement::Platform)
                .find(|it| it.queues_with(root))
        {
            builder.group(snapshot, other, Size::Single, "", waits);
        }
    }
}

/// `body`, under whatever pins `group`.
fn pinned(
    builder: &mut Builder,
    group: &Group<'_>,
    pin: Pin<'_>,
    body: Block,
    size: Size,
) -> Block {
    let (action, comment) = match pin {
        Pin::Initialiser(frame) => {
            return only(Action::Init(builder.class(
                class_name(frame.class()),
                frame.short(),
                body,
            )));
        }
        Pin::Monitor => {
            // The next class out is the best guess at who is `synchronized`.
            let origin = group.site().map(|it| it.origin);
            let classes = group
                .frames
                .iter()
                .filter(|it| Some(it.origin) == origin)
                .map(|it| it.class());
            let class = classes.dedup().take(2).last().unwrap_or_default();
            let monitor = builder.object(class_name(class), "monitor", size, Object::Monitor);
            (
                Action::Synchronized(monitor.at(Expr::ID), body),
                "GUESS: a monitor of its own pins it; this JDK's dump names none",
            )
        }
        Pin::ClassLoading => (
            Action::Native(Frame::ClassLoader, body),
            "it is loading a class",
        ),
        Pin::Carrier => (
            Action::Native(Frame::Upcall, body),
            "it blocks its carrier, as under a native frame",
        ),
        Pin::Native if group.visible_pin().is_some() => (
            Action::Native(Frame::Upcall, body),
            "a native frame is on its stack",
        ),
        Pin::Native => (
            Action::Native(Frame::Upcall, body),
            "GUESS: a native frame pins it",
        ),
    };
    builder.remark(only(action), comment)
}
