//! Where a virtual thread keeps its carrier while it blocks.

use indexmap::IndexMap;
use itertools::Itertools;
use pinproof_core::{Profile, Site};
use pinproof_report::phrase::list;

use super::{
    run::{Act, Event, Held, Run},
    stack::short,
    starvation::{Starvation, is_shared, rivals},
};
use crate::hazard::{Finding, Verdict};

/// The most ways to block that one finding names.
const WAYS: usize = 3;

/// One finding for each set of sites that has no hang.
pub fn find(run: &Run<'_>, profile: Profile, starvation: &Starvation) -> Vec<Finding> {
    let mut by_sites = IndexMap::<Vec<Site>, Vec<Event<'_>>>::new();
    for spot in run.spots().filter(|it| it.is_pinned(profile)) {
        let pins = |&event: &Event<'_>| match event.is_virtual() {
            true => event.has_blocked() || may_block(event),
            false => event.has_blocked() && keeps_virtual_threads_out(event, profile),
        };
        if let Some(event) = spot.alike().find(pins) {
            by_sites
                .entry(event.pinning_sites(profile))
                .or_default()
                .push(event);
        }
    }
    by_sites.retain(|sites, _| starvation.findings.iter().all(|it| it.sites != *sites));
    let finding = |(sites, mut events): (Vec<Site>, Vec<Event<'_>>)| {
        events.sort_by_key(|it| (!it.is_virtual(), !it.has_blocked()));
        let events = events
            .into_iter()
            .unique_by(|it| it.describe())
            .take(WAYS)
            .collect_vec();
        let (place, resource) = (
            list(sites.iter().map(short)),
            list(events.iter().map(|it| it.describe())),
        );
        let rare = "JDK 21 can lose the wake-up of its last free carrier, and then this hangs. That is rare.";
        Finding {
            verdict: Verdict::Pins,
            message: match events[0].is_virtual() {
                true => format!(
                    "A virtual thread keeps its carrier in {place}, while it waits for {resource}."
                ),
                false => format!(
                    "Virtual threads keep their carriers while they wait for a platform thread in {place}, which waits for {resource}."
                ),
            },
            resource,
            paths: events
                .iter()
                .map(|it| it.stack().path("It blocks at".into()))
                .collect(),
            assumes: Vec::from_iter(starvation.rare.contains(&sites).then(|| rare.into())),
            sites,
            hang: None,
        }
    };
    by_sites.into_iter().map(finding).collect()
}

/// Whether `event` takes a lock of the program's that another thread could have at the time.
fn may_block(event: Event<'_>) -> bool {
    let excludes = |act| !matches!(act, Act::Hold(Held::Read | Held::Permit));
    let is_gated = |rival: Event<'_>| {
        let mut gates = event
            .held()
            .filter(|it| excludes(it.act()) && it.key().is_some());
        // At one spot, only a gate that is the same for all keeps threads apart.
        gates.any(|gate| {
            (rival.spot() != event.spot() || !gate.has_many_objects())
                && rival.held().any(|it| it.key() == gate.key())
        })
    };
    let conflicts = |rival: Event<'_>| excludes(rival.act()) || excludes(event.act());
    matches!(
        event.act(),
        Act::Hold(Held::Lock | Held::Read | Held::Write)
    ) && event.can_wait()
        && event.stack().is_direct()
        && is_shared(event)
        && rivals(event).any(|it| conflicts(it) && !is_gated(it))
}

fn keeps_virtual_threads_out(event: Event<'_>, profile: Profile) -> bool {
    let mut monitors = event
        .held()
        .filter(|it| it.is_monitor(profile) && is_shared(*it));
    profile.policy().monitors_pin && monitors.any(|it| rivals(it).any(Event::is_virtual))
}
