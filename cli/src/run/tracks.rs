//! A run for Perfetto: when each thread lived, and when each carrier was pinned.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    time::Duration,
};

use pinproof_models::report::perfetto::Trace;
use pinproof_proofs::scenario::Ending;
use serde_json::json;

use super::{Record, json};

impl Record {
    /// For Perfetto.
    pub fn tracks(&self) -> String {
        let (run, mut trace) = (&self.run, Trace::default());
        let micros = |time: Duration| time.as_micros() as f64;
        let stuck = match &run.ending {
            Ending::Hang(threads) | Ending::Stall(threads) | Ending::TimedOut(threads) => {
                &threads[..]
            }
            Ending::Finished | Ending::Failed { .. } => &[],
        };

        let group = trace.group(&format!(
            "{} on {}: {}",
            self.source.name,
            self.profile,
            self.outcome()
        ));
        let used = run
            .pins
            .iter()
            .map(|it| it.carrier)
            .chain(stuck.iter().filter_map(|it| it.carrier));
        let track = |carrier| (carrier, trace.track(group, &format!("carrier {carrier}")));
        let carriers: BTreeMap<_, _> = BTreeSet::from_iter(used).into_iter().map(track).collect();

        let mut threads = HashMap::new();
        for (number, life) in run.lifetimes.iter().enumerate() {
            let name = self.program.threads.name(number);
            let track = trace.track(group, &name);
            if let Some(began) = life.began {
                let length = life.ended.unwrap_or(run.elapsed).saturating_sub(began);
                trace.slice(
                    track,
                    &name,
                    micros(began),
                    micros(length),
                    json!({ "ended": life.ended.is_some() }),
                );
            }
            threads.insert(name, track);
        }
        for pin in &run.pins {
            let (start, length) = (micros(pin.start), micros(pin.duration));
            let name = format!("pinned by {}", pin.thread);
            trace.slice(carriers[&pin.carrier], &name, start, length, json::pin(pin));
            if let Some(&track) = threads.get(&pin.thread) {
                trace.slice(track, "pinned", start, length, json::pin(pin));
            }
        }
        // A pin is timed only when it ends, so those of a hang are marks at the end of the run.
        for thread in stuck {
            let tracks = threads
                .get(&thread.thread)
                .into_iter()
                .chain(thread.carrier.map(|it| &carriers[&it]));
            for &track in tracks {
                trace.slice(
                    track,
                    &format!("{} is stuck", thread.thread),
                    micros(run.elapsed),
                    0.0,
                    json::waiting(thread),
                );
            }
        }
        trace.finish()
    }
}
