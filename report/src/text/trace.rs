//! One finding: its cause, its steps, and who is stuck.

use itertools::Itertools;

use super::{
    carriers::CarrierColumns,
    printable,
    sheet::{BAD, BOLD, DIM, Fit, NAME, PLAIN, Sheet},
};
use crate::{
    Place, Report,
    story::{Block, PINNED, Row, Sentence, Story, cycle_in_words, phrase::count},
};

impl Sheet {
    pub(super) fn story(&mut self, report: &Report, story: &Story) {
        self.paragraph("", "", &self.paint(PLAIN, &story.headline()));
        if !story.lines.is_empty() {
            self.steps(report, story);
        }
        if !story.finding.stuck.is_empty() {
            self.stuck(story);
        }
        for note in crate::note::on_finding(story.finding) {
            self.gap();
            self.paragraph("", "", &self.paint(PLAIN, &note));
        }
        if let Some(dump) = story.thread_dump().filter(|_| report.scenario.is_some()) {
            self.gap();
            let title = self.paint(BOLD, "A thread dump would show");
            self.paragraph("", "  ", &format!("{title} {}", self.paint(PLAIN, &dump)));
        }
    }

    fn steps(&mut self, report: &Report, story: &Story) {
        let columns = CarrierColumns::new(story, self.options.width);
        let titles = ["step", "thread", "what it does", ""].map(|it| self.paint(BOLD, it));
        let mut rows = vec![
            [const { String::new() }; 5]
                .into_iter()
                .chain([self.paint(BOLD, columns.title())])
                .collect(),
            titles
                .into_iter()
                .chain(["line".into(), columns.numbers(self)])
                .collect(),
        ];
        let remark = |text: &str| vec![String::new(), String::new(), self.paint(BOLD, text)];
        let mut speaker = String::new();
        for block in story.folded() {
            if story.finding.lap == Some(block.steps.start) {
                rows.push(remark("and then, round and round for ever:"));
                speaker.clear();
            }
            for (index, row) in block.rows.iter().enumerate() {
                // A name is given again after a block that folds threads, since they may differ.
                let is_new = speaker != row.who || (index == 0 && row.who.contains('×'));
                speaker.clone_from(&row.who);
                rows.push(vec![
                    if index == 0 {
                        self.paint(DIM, &numbers(&block))
                    } else {
                        String::new()
                    },
                    if is_new {
                        self.paint(NAME, &row.who)
                    } else {
                        String::new()
                    },
                    self.sentence(&row.sentence, story.fails_in(&block)),
                    self.paint(PLAIN, &row.place.map(Place::to_string).unwrap_or_default()),
                    source(report, row),
                    columns.row(self, &row.on_carriers),
                ]);
            }
            if let Some(rounds) = block.rounds {
                let these = match block.rows.len() {
                    1 => "this step".into(),
                    steps => format!("these {}", count(steps, "step")),
                };
                rows.push(remark(&format!("({these}, {})", count(rounds, "time"))));
            }
        }
        let fits = [
            Fit::Right,
            Fit::Left,
            Fit::Wrap,
            Fit::Right,
            Fit::Clip,
            Fit::Left,
        ];
        self.table("", &fits, &rows);
        if let Some(legend) = columns.legend() {
            self.paragraph("", "", &self.paint(DIM, &legend));
        }
    }

    fn sentence(&self, sentence: &Sentence, fails: bool) -> String {
        let paint = |text: &str| self.paint(if fails { BAD } else { PLAIN }, text);
        let pin = |it: &String| format!("; {}{}", self.paint(BAD, PINNED), paint(it));
        paint(&sentence.text) + &sentence.pin.as_ref().map(pin).unwrap_or_default()
    }

    fn stuck(&mut self, story: &Story) {
        self.heading(if story.finding.verdict == crate::Verdict::Stall {
            "Held until a timeout"
        } else {
            "Stuck for good"
        });
        let rows = story.stuck_groups().into_iter().map(|group| {
            let place = group.place.map(|place| match place.file {
                Some(_) => place.to_string(),
                None => format!("line {place}"),
            });
            vec![
                self.paint(NAME, &group.who),
                self.paint(DIM, &place.unwrap_or_default()),
                self.paint(PLAIN, &group.sentence),
            ]
        });
        self.table(
            "  ",
            &[Fit::Left, Fit::Left, Fit::Wrap],
            &rows.collect_vec(),
        );
        if let Some(aside) = story.aside() {
            self.paragraph("  ", "    ", aside);
        }
        if let Some(cycle) = cycle_in_words(&story.wait_graph()) {
            let title = self.paint(BOLD, "The cycle:");
            self.paragraph(
                "  ",
                "    ",
                &format!("{title} {}", self.paint(PLAIN, &cycle)),
            );
        }
    }
}

fn numbers(block: &Block) -> String {
    match block.steps.len() {
        1 => block.steps.end.to_string(),
        _ => format!("{}-{}", block.steps.start + 1, block.steps.end),
    }
}

fn source(report: &Report, row: &Row) -> String {
    let shown = row
        .place
        .and_then(|it| report.statement_at(it))
        .unwrap_or_default();
    printable(&shown.replace('\t', " "))
}
