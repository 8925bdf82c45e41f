use std::time::Duration;

use pinproof_proofs::scenario::{Ending, Pin, Waiting};
use serde_json::{Value, json};

use super::Record;

impl Record {
    /// For programs.
    pub fn json(&self) -> String {
        let mut json = json!({
            "version": 1,
            "profile": self.profile,
            "carriers": self.program.carriers,
            "outcome": self.outcome(),
            "elapsed_ms": millis(self.run.elapsed),
            "pinned_events": self.run.pins.iter().map(pin).collect::<Value>(),
        });
        if let Some(count) = self.program.many() {
            json["many"] = count.into();
        }
        match &self.run.ending {
            Ending::Finished => {}
            Ending::Hang(threads) | Ending::Stall(threads) | Ending::TimedOut(threads) => {
                json["threads"] = threads.iter().map(waiting).collect()
            }
            Ending::Failed {
                thread,
                line,
                fault,
            } => {
                json["failure"] = json!({ "thread": thread, "line": line, "fault": fault });
            }
        }
        format!("{json:#}\n")
    }
}

pub fn pin(pin: &Pin) -> Value {
    json!({
        "thread": pin.thread,
        "line": pin.line,
        "carrier": pin.carrier,
        "reason": pin.reason,
        "compensated": pin.compensated,
        "start_ms": millis(pin.start),
        "duration_ms": millis(pin.duration),
    })
}

pub fn waiting(thread: &Waiting) -> Value {
    json!({
        "thread": thread.thread,
        "virtual": thread.is_virtual,
        "line": thread.line,
        "carrier": thread.carrier,
        "pinned": thread.pinned,
        "asleep": thread.asleep,
        "waits_for": thread.waits_for,
        "holders": thread.holders,
    })
}

fn millis(duration: Duration) -> f64 {
    duration.as_micros() as f64 / 1000.0
}
