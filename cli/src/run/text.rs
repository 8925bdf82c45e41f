use std::time::Duration;

use indexmap::IndexMap;
use pinproof_models::report::InWords;
use pinproof_models::report::{
    Fault,
    phrase::{carriers, count, merge, skeleton, threads},
    text::{
        Options,
        sheet::{BAD, DIM, Fit, GOOD, NAME, PLAIN, Sheet},
    },
};
use pinproof_proofs::scenario::{Ending, Pin, Waiting};

use super::Record;

impl Record {
    /// For the terminal.
    pub fn text(&self, options: Options) -> String {
        let mut sheet = Sheet::new(options);
        let subject = format!(
            "{} on {} with {}{}:",
            self.source.name,
            self.profile,
            carriers(self.program.carriers, self.program.max_pool),
            (self.program.many()).map_or(String::new(), |it| format!(", many = {it}"))
        );
        let (style, word) = if matches!(self.run.ending, Ending::Finished) {
            (GOOD, "in")
        } else {
            (BAD, "after")
        };
        let answer = format!(
            "{} {word} {}",
            sheet.paint(style, self.outcome()),
            seconds(self.run.elapsed)
        );
        sheet.title(&subject, &answer);

        if let Ending::Failed {
            thread,
            line,
            fault,
        } = &self.run.ending
        {
            let rwlocks = self.program.objects.declarations().iter();
            let mut rwlocks =
                rwlocks.filter(|it| it.spec.kind() == pinproof_models::program::Kind::RwLock);
            let what = match fault {
                // It may well hold the other side.
                Fault::NotOwner { object } if rwlocks.any(|it| it.name == object.family()) => {
                    format!("does not hold the side of {object} that it unlocks")
                }
                _ => fault.in_words(),
            };
            let sentence = format!("On line {line}, {thread} {what}.");
            sheet.paragraph("", "", &sheet.paint(PLAIN, &sentence));
        }
        match (&self.run.pins[..], &self.run.ending) {
            ([], Ending::Finished) => {
                sheet.paragraph("", "", "No thread was pinned for 20 ms or more.")
            }
            ([], _) => {}
            (events, _) => pins(&mut sheet, events),
        }
        if let Ending::Hang(waiting) | Ending::Stall(waiting) | Ending::TimedOut(waiting) =
            &self.run.ending
        {
            dump(&mut sheet, waiting);
        }
        sheet.gap();
        sheet.paragraph(
            "",
            "",
            "A run is one schedule. `pinproof check` searches them all, and explains a failure.",
        );
        sheet.finish()
    }
}

fn pins(sheet: &mut Sheet, pins: &[Pin]) {
    let mut alike: IndexMap<_, Vec<&Pin>> = IndexMap::new();
    for pin in pins {
        alike
            .entry((pin.thread.family(), pin.line, pin.reason, pin.compensated))
            .or_default()
            .push(pin);
    }
    let rows = alike
        .into_iter()
        .map(|((_, line, reason, compensated), pins)| {
            let durations = pins.iter().map(|it| it.duration);
            let (all, longest) = (durations.clone().sum(), durations.max().unwrap_or_default());
            let spare = if compensated {
                ", asking for a spare"
            } else {
                ""
            };
            let how_long = match pins.len() {
                1 => seconds(all),
                times => format!(
                    "{}, {} in all, {} at most",
                    count(times, "time"),
                    seconds(all),
                    seconds(longest)
                ),
            };
            vec![
                sheet.paint(NAME, &threads(pins.iter().map(|it| &it.thread))),
                sheet.paint(DIM, &format!("line {line}")),
                format!("{}{spare}: {how_long}", reason.in_words()),
            ]
        });
    let rows: Vec<_> = rows.collect();
    sheet.heading("Pinned for 20 ms or more");
    sheet.table("  ", &[Fit::Left, Fit::Left, Fit::Wrap], &rows);
}

fn dump(sheet: &mut Sheet, waiting: &[Waiting]) {
    let mut alike: IndexMap<_, Vec<_>> = IndexMap::new();
    for it in waiting {
        let state = state(it);
        let key = (it.thread.family(), it.line, skeleton(&state), &it.holders);
        alike.entry(key).or_default().push((&it.thread, state));
    }
    let rows = alike.into_iter().map(|((_, line, ..), members)| {
        vec![
            sheet.paint(NAME, &threads(members.iter().map(|(name, _)| *name))),
            sheet.paint(
                DIM,
                &line.map(|line| format!("line {line}")).unwrap_or_default(),
            ),
            sheet.paint(PLAIN, &merge(members.iter().map(|(_, state)| &**state))),
        ]
    });
    let rows: Vec<_> = rows.collect();
    sheet.heading("Thread dump");
    sheet.table("  ", &[Fit::Left, Fit::Left, Fit::Wrap], &rows);
}

fn state(it: &Waiting) -> String {
    let lacks_carrier = it.is_virtual && it.carrier.is_none() && !it.asleep;
    let mut state = match (&it.waits_for, lacks_carrier) {
        (None, true) if it.line.is_none() => "needs a carrier to start".into(),
        (None, true) => "needs a carrier".into(),
        (Some(object), true) => format!("is woken for {object}, but needs a carrier"),
        (Some(object), false) => format!("waits for {object}"),
        (None, false) if it.asleep => "sleeps or is parked".into(),
        (None, false) => "goes round a loop".to_owned(),
    };
    if !it.holders.is_empty() && !lacks_carrier {
        state += &format!(", held by {}", threads(it.holders.iter()));
    }
    match (it.carrier, it.pinned) {
        (Some(carrier), Some(reason)) => {
            format!("{state}; pins carrier {carrier} {}", reason.in_words())
        }
        (Some(carrier), None) => format!("{state}; keeps carrier {carrier}"),
        (None, _) => state,
    }
}

fn seconds(duration: Duration) -> String {
    format!("{:.3} s", duration.as_secs_f64())
}
