//! The order of a diagram's variables. It stays small if those that change together are near.

use std::collections::{BTreeSet, VecDeque};

use itertools::Itertools;

use super::net::{Net, VariableId};

/// An object with more classes of user than this says nothing of who is next to whom.
const MOST_NEIGHBOURS: usize = 4;

/// The variables that `net` uses, from the top: each class's places together, classes that share
/// objects next to each other, and each object amid its users.
pub(super) fn variables(net: &Net) -> Vec<VariableId> {
    let first_place = net.variable_of(0);
    let classes = net.places.iter().map(|it| it.class + 1).max().unwrap_or(0);
    let mut users = vec![BTreeSet::new(); first_place];
    let mut uses = vec![BTreeSet::new(); classes];
    let guards = net
        .places
        .iter()
        .flat_map(|it| &it.enabled)
        .chain(&net.alarms);
    let guards = guards.chain(net.places.iter().flat_map(|it| &it.unhindered));
    for effects in net.transitions.iter().map(|it| &it.effects).chain(guards) {
        // The first effect is on the thread's own place.
        let place = effects[0].variable - first_place;
        for object in effects
            .iter()
            .map(|it| it.variable)
            .filter(|&it| it < first_place)
        {
            users[object].insert(net.places[place].class);
            uses[net.places[place].class].insert(object);
        }
    }

    let (mut ranks, mut ranked) = (vec![None; classes], 0);
    for root in 0..classes {
        let mut pending = VecDeque::from([root]);
        while let Some(class) = pending.pop_front() {
            if ranks[class].is_none() {
                (ranks[class], ranked) = (Some(ranked), ranked + 1);
                let neighbours = uses[class].iter().map(|&it| &users[it]);
                pending.extend(
                    neighbours
                        .filter(|it| it.len() <= MOST_NEIGHBOURS)
                        .flatten(),
                );
            }
        }
    }
    let rank = |class: usize| f64::from(ranks[class].unwrap_or(0));
    let objects = users.iter().enumerate().filter(|it| !it.1.is_empty());
    let objects = objects.map(|(object, users)| {
        let middle = users.iter().map(|&it| rank(it)).sum::<f64>() / users.len() as f64;
        (middle, object)
    });
    let places = net.places.iter().enumerate();
    let places = places.map(|(place, it)| (rank(it.class), first_place + place));
    let all = objects.chain(places).sorted_by(|a, b| a.0.total_cmp(&b.0));
    all.map(|it| it.1).collect()
}
