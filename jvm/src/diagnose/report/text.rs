//! The report for a terminal.

use pinproof_report::{
    phrase::count,
    text::{
        Options,
        sheet::{BAD, DIM, Fit, GOOD, NAME, PLAIN, Sheet, UNSURE},
    },
};

use super::{pins, summary, words};
use crate::diagnose::{
    Diagnosis, Verdict,
    judge::{Analysis, Confidence},
    snapshot::{Group, Placement, total},
};

/// How many groups, and how many sites of pins, are listed. The JSON has more.
const LISTED: usize = 20;

impl Diagnosis<'_> {
    /// The report for a terminal. `scenario_command` is how to get the scenario of the same dumps.
    pub fn text(&self, options: Options, scenario_command: &str) -> String {
        let mut sheet = Sheet::new(options);
        self.headline(&mut sheet);
        if let Some(analysis) = &self.analysis {
            analysis.sections(&mut sheet);
        }
        self.pins(&mut sheet);

        sheet.heading("What to do");
        for it in self.advice() {
            sheet.paragraph("  - ", "    ", &sheet.paint(PLAIN, &it));
        }
        if self.analysis.as_ref().is_some_and(Analysis::has_model) {
            sheet.paragraph(
                "  - ",
                "    ",
                "To check a fix before you ship it, start from:",
            );
            // A table does not wrap it, so it can be copied.
            sheet.table(
                "      ",
                &[Fit::Left],
                &[vec![sheet.paint(PLAIN, scenario_command)]],
            );
        }
        sheet.finish()
    }

    fn headline(&self, sheet: &mut Sheet) {
        let subject = match &self.analysis {
            Some(analysis) => {
                let dump = analysis.snapshot.dump;
                let jdk = dump.jdk.map(|it| format!(" on JDK {}", it.feature));
                let others = (self.evidence.dumps.len() > 1)
                    .then(|| format!(" and {}", count(self.evidence.dumps.len() - 1, "more dump")));
                format!(
                    "{}{}{}",
                    dump.source,
                    others.unwrap_or_default(),
                    jdk.unwrap_or_default()
                )
            }
            None => words::some(
                self.evidence.pins.iter().map(|it| it.source.clone()),
                "file",
            ),
        };
        let verdict = self.verdict();
        let style = match verdict {
            Verdict::Deadlock | Verdict::Livelock | Verdict::Stalled => BAD,
            Verdict::Inconclusive | Verdict::AtRisk => UNSURE,
            Verdict::Healthy => GOOD,
        };
        let mut answer = sheet.paint(style, verdict.name());
        answer.extend(
            self.decisive()
                .and_then(|it| it.finding.cause())
                .map(|it| format!(" ({it})")),
        );
        if verdict != Verdict::Inconclusive {
            answer += &format!(", {}", self.confidence().name());
        }
        sheet.title(&format!("{subject}:"), &answer);
        sheet.paragraph("", "", &sheet.paint(PLAIN, &self.summary()));
        for it in self.warnings() {
            sheet.paragraph("", "  ", &sheet.paint(UNSURE, &it));
        }
    }

    fn pins(&self, sheet: &mut Sheet) {
        if self.pin_sites.is_empty() {
            return;
        }
        sheet.heading("Pins, by the frame that pins");
        for site in self.pin_sites.iter().take(LISTED) {
            let times = pins::duration(site.held.total).zip(pins::duration(site.held.longest));
            let times =
                times.map(|(total, longest)| format!(", {total} in all, the longest {longest},"));
            let place = sheet.paint(NAME, &pins::place(site));
            sheet.paragraph(
                "  ",
                "    ",
                &format!(
                    "{}{} {place}",
                    count(site.held.events, "pin"),
                    times.unwrap_or_default()
                ),
            );
            sheet.paragraph("    ", "    ", &sheet.paint(PLAIN, &pins::detail(site)));
        }
        if let more @ 1.. = self.pin_sites.len().saturating_sub(LISTED) {
            sheet.paragraph(
                "  ",
                "  ",
                &sheet.paint(
                    DIM,
                    &format!("and {} (see --format json)", count(more, "more frame")),
                ),
            );
        }
    }
}

impl<'a> Analysis<'a> {
    fn sections(&self, sheet: &mut Sheet) {
        // The summary of an excerpt says all that it shows.
        for it in self
            .others
            .iter()
            .filter(|_| !self.snapshot.dump.is_excerpt)
        {
            let also = format!(
                "Also ({}): {}",
                it.confidence.name(),
                summary::reason(&self.snapshot, it)
            );
            sheet.paragraph("", "  ", &sheet.paint(DIM, &also));
        }
        let (work, background) = self.ranked();
        let mut rows = words::alike(&self.snapshot, &work);
        let rest = rows.split_off(rows.len().min(LISTED));
        if !self.snapshot.dump.is_excerpt {
            self.carriers(sheet, &rows);
        }
        sheet.heading("Threads, by stack");
        rows.iter().for_each(|it| self.threads(sheet, it));
        let and = if rows.is_empty() { "" } else { "and " };
        let more = [
            (
                total(rest.into_iter().flatten()),
                "with other stacks (see --format json)",
            ),
            (total(background), "idle or in the background"),
        ];
        for (number, which) in more.into_iter().filter(|it| it.0 > 0) {
            sheet.paragraph(
                "  ",
                "  ",
                &sheet.paint(DIM, &format!("{and}{} {which}", count(number, "thread"))),
            );
        }
        self.who_waits(sheet, &rows.concat());
    }

    fn carriers(&self, sheet: &mut Sheet, rows: &[Vec<&Group<'a>>]) {
        let snapshot = &self.snapshot;
        sheet.heading(&match snapshot.busy_carriers + snapshot.idle_carriers {
            0 => "Carriers: none in the dump".to_owned(),
            all => format!("Carriers: {} of {all} held", snapshot.busy_carriers),
        });
        if snapshot.busy_carriers == 0 {
            return;
        }
        for groups in rows
            .iter()
            .filter(|it| it[0].placement == Placement::Mounted)
        {
            let group = groups[0];
            let why = words::why_pinned(snapshot, group)
                .map(|it| format!("; {it}"))
                .unwrap_or_default();
            let what = format!("{}{why}", words::doing(snapshot, group));
            let line = format!(
                "{}: {}",
                sheet.paint(NAME, &words::who(snapshot, groups)),
                sheet.paint(PLAIN, &what)
            );
            sheet.paragraph("  ", "    ", &line);
        }
        if snapshot.spare_carriers > 0 {
            let line = format!(
                "not counted: {}, taken to be beyond the parallelism, where the pool wakes none",
                count(snapshot.spare_carriers, "idle carrier")
            );
            sheet.paragraph("  ", "    ", &line);
        }
        let unseen = snapshot
            .busy_carriers
            .saturating_sub(total(snapshot.placed(Placement::Mounted)));
        if unseen > 0 {
            let line = format!(
                "{} that the dump does not show there",
                count(unseen, "virtual thread")
            );
            sheet.paragraph("  ", "    ", &line);
        }
    }

    /// No table, in which long names would be split.
    fn threads(&self, sheet: &mut Sheet, groups: &[&Group<'a>]) {
        let (snapshot, group) = (&self.snapshot, groups[0]);
        let mut doing = format!(
            "{}, {}",
            group.placement.name(),
            words::doing(snapshot, group)
        );
        match groups.iter().map(|it| self.tallies[it.id].stayed).sum() {
            0 => {}
            stayed if stayed == total(groups.iter().copied()) => {
                doing += "; as in the earlier dump"
            }
            stayed => doing += &format!("; {stayed} as in the earlier dump"),
        }
        let who = sheet.paint(NAME, &words::who(snapshot, groups));
        sheet.paragraph(
            "  ",
            "    ",
            &format!("{who}: {}", sheet.paint(PLAIN, &doing)),
        );
        if let Some(site) = group.site() {
            sheet.table(
                "    ",
                &[Fit::Left],
                &[vec![sheet.paint(PLAIN, &format!("at {}", site.short()))]],
            );
        }
    }

    fn who_waits(&self, sheet: &mut Sheet, shown: &[&Group<'a>]) {
        let waits = self.waits(shown);
        if !waits.is_empty() {
            sheet.heading("Who waits for whom");
        }
        for wait in waits {
            let holder = match wait.holder {
                Some((holder, Confidence::Certain)) => format!(" → {holder}"),
                Some((holder, confidence)) => format!(" → {holder} ({})", confidence.name()),
                None => " → the dump does not say".into(),
            };
            let rest = sheet.paint(PLAIN, &(wait.wants + &holder));
            sheet.paragraph(
                "  ",
                "    ",
                &format!("{} → {rest}", sheet.paint(NAME, &wait.waiter)),
            );
        }
    }
}
