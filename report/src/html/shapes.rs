//! What sets each of several findings apart.

use indexmap::IndexMap;
use itertools::Itertools;

use crate::{InWords, Wait, story::Story};

/// For each story, how it leaves each declaration of threads that the stories do not all leave alike.
pub fn apart(stories: &[Story]) -> Vec<Vec<String>> {
    let ends = stories.iter().map(end).collect_vec();
    let differs = |name: &&&str| !ends.iter().map(|it| it.get(**name)).all_equal();
    let names = ends
        .iter()
        .flat_map(|it| it.keys())
        .unique()
        .filter(differs)
        .collect_vec();
    let tell = |(story, end): (&Story, &IndexMap<&str, Vec<String>>)| {
        let says = |name: &&&str| match end.get(**name) {
            Some(ways) => Some(format!("{name} {}", ways.join("; another "))),
            None => story
                .finding
                .fault
                .is_none()
                .then(|| format!("{name} is not stuck")),
        };
        names.iter().filter_map(says).collect()
    };
    stories.iter().zip(&ends).map(tell).collect()
}

fn end<'a>(story: &Story<'a>) -> IndexMap<&'a str, Vec<String>> {
    let finding = story.finding;
    let stuck = finding.stuck.iter().map(|it| {
        let what = match &it.wait {
            Wait::Nothing => "runs for ever".into(),
            Wait::Carrier if it.place.is_none() => "never starts".into(),
            Wait::Carrier => "needs a carrier".into(),
            _ => format!("waits for {}", story.lack(it)),
        };
        (&it.thread, &it.place, what)
    });
    let fault = finding.trace.last().zip(finding.fault.as_ref());
    let fault = fault.map(|(step, fault)| (&step.thread, &step.place, fault.in_words()));
    let mut end: IndexMap<_, Vec<_>> = IndexMap::new();
    let ways = stuck.chain(fault).sorted_by_key(|(_, place, _)| *place);
    for (thread, place, what) in ways
        .unique_by(|(thread, place, what)| (thread.family(), *place, crate::phrase::skeleton(what)))
    {
        let at = place
            .as_ref()
            .map_or(String::new(), |it| format!(" (line {it})"));
        end.entry(thread.family()).or_default().push(what + &at);
    }
    end
}
