//! The report for a terminal.

use pinproof_report::{
    phrase::count,
    text::{
        Options,
        sheet::{BAD, DIM, Fit, GOOD, NAME, PLAIN, Sheet, UNSURE},
    },
};

use super::{is_background, summary, words};
use crate::diagnose::{
    Diagnosis, Verdict,
    judge::Confidence,
    snapshot::{Group, Placement, total},
};

/// How many groups are listed. The JSON has more.
const GROUPS: usize = 20;

impl<'a> Diagnosis<'a> {
    /// `scenario_command` is how to get the scenario of the same dumps.
    pub fn text(&self, options: Options, scenario_command: &str) -> String {
        let mut sheet = Sheet::new(options);
        let ranked = self.ranked();
        let shown: Vec<_> = ranked
            .iter()
            .copied()
            .filter(|it| !is_background(it))
            .take(GROUPS)
            .collect();
        self.headline(&mut sheet);
        self.carriers(&mut sheet, &shown);
        self.threads(&mut sheet, &shown, &ranked);
        self.who_waits(&mut sheet, &shown);

        sheet.heading("What to do");
        for it in self.advice() {
            sheet.paragraph("  - ", "    ", &sheet.paint(PLAIN, &it));
        }
        if self.verdict().is_hung() || self.verdict() == Verdict::AtRisk {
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
        let (dump, finding) = (self.snapshot.dump, &self.finding);
        let jdk = dump
            .jdk
            .map(|it| format!(" on JDK {it}"))
            .unwrap_or_default();
        let others = match self.dumps.len() - 1 {
            0 => String::new(),
            others => format!(" and {}", count(others, "more dump")),
        };
        let style = match finding.verdict() {
            Verdict::Deadlock | Verdict::Livelock => BAD,
            Verdict::Inconclusive | Verdict::AtRisk => UNSURE,
            Verdict::Healthy => GOOD,
        };
        let mut answer = sheet.paint(style, finding.verdict().name());
        answer.extend(finding.cause().map(|it| format!(" ({it})")));
        if finding.verdict() != Verdict::Inconclusive {
            answer += &format!(", {}", finding.confidence.name());
        }
        sheet.title(&format!("{}{others}{jdk}:", dump.source), &answer);
        sheet.paragraph(
            "",
            "",
            &sheet.paint(PLAIN, &summary::sentence(&self.snapshot, finding)),
        );
        for it in self.warnings() {
            sheet.paragraph("", "  ", &sheet.paint(UNSURE, &it));
        }
        for it in &self.others {
            let also = format!(
                "Also ({}): {}",
                it.confidence.name(),
                summary::reason(&self.snapshot, it)
            );
            sheet.paragraph("", "  ", &sheet.paint(DIM, &also));
        }
    }

    fn carriers(&self, sheet: &mut Sheet, shown: &[&Group<'a>]) {
        let snapshot = &self.snapshot;
        sheet.heading(&match snapshot.busy_carriers + snapshot.idle_carriers {
            0 => "Carriers: none in the dump".to_owned(),
            all => format!("Carriers: {} of {all} held", snapshot.busy_carriers),
        });
        if snapshot.busy_carriers == 0 {
            return;
        }
        for group in shown.iter().filter(|it| it.placement == Placement::Mounted) {
            let why = words::why_pinned(snapshot, group)
                .map(|it| format!("; {it}"))
                .unwrap_or_default();
            let what = format!("{}{why}", words::doing(snapshot, group));
            let line = format!(
                "{}: {}",
                sheet.paint(NAME, &words::who(snapshot, group)),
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

    fn threads(&self, sheet: &mut Sheet, shown: &[&Group<'a>], ranked: &[&Group<'a>]) {
        let snapshot = &self.snapshot;
        let row = |group: &&Group<'a>| {
            let first = snapshot.dump.label(group.sample[0]);
            let names = if group.count == 1 {
                first
            } else {
                first + ", …"
            };
            let doing = format!(
                "{}, {}",
                group.placement.name(),
                words::doing(snapshot, group)
            );
            vec![
                group.count.to_string(),
                sheet.paint(NAME, &names),
                sheet.paint(PLAIN, &doing),
                sheet.paint(PLAIN, group.site().map_or("", |it| it.short())),
            ]
        };
        let rows: Vec<_> = shown.iter().map(row).collect();
        sheet.heading("Threads, by stack");
        sheet.table("  ", &[Fit::Right, Fit::Wrap, Fit::Wrap, Fit::Left], &rows);

        let background = total(ranked.iter().copied().filter(|it| is_background(it)));
        let rest = total(ranked.iter().copied()) - background - total(shown.iter().copied());
        let more = [
            (rest, "with other stacks (see --format json)"),
            (background, "in the JDK's own code"),
        ];
        for (number, which) in more.into_iter().filter(|it| it.0 > 0) {
            sheet.paragraph(
                "  ",
                "  ",
                &sheet.paint(DIM, &format!("and {} {which}", count(number, "thread"))),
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
