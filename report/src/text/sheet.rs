//! Lines, paragraphs and tables of a given width. All text passes through [`Sheet::paint`].

use anstyle::{AnsiColor, Style};
use itertools::Itertools;
use textwrap::core::display_width;

use super::{Options, printable};

/// For running text.
pub const PLAIN: Style = Style::new();
/// For headings.
pub const BOLD: Style = Style::new().bold();
/// For what can be skipped.
pub const DIM: Style = Style::new().dimmed();
/// For a failure or a pin.
pub const BAD: Style = AnsiColor::Red.on_default().bold();
/// For a check that found nothing.
pub const GOOD: Style = AnsiColor::Green.on_default().bold();
/// For an answer with a catch.
pub const UNSURE: Style = AnsiColor::Yellow.on_default().bold();
/// For threads.
pub const NAME: Style = AnsiColor::Cyan.on_default();

const GAP: &str = "  ";
/// Before the later lines of a cell.
const HANG: &str = "  ";
const SHORT_CLIP: usize = 14;
/// A table that is too wide narrows its columns down to these widths, in this order.
const NARROWING: [(Fit, usize); 4] = [
    (Fit::Clip, 23),
    (Fit::Wrap, 30),
    (Fit::Clip, 8),
    (Fit::Wrap, 16),
];

/// How a column takes its text.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fit {
    /// Is padded on the right.
    Left,
    /// Is padded on the left.
    Right,
    /// Goes on in the next line.
    Wrap,
    /// Is cut short, and dimmed.
    Clip,
}

/// Text in the making.
pub struct Sheet {
    pub(super) options: Options,
    text: String,
}

impl Sheet {
    /// An empty one.
    pub const fn new(options: Options) -> Self {
        Self {
            options,
            text: String::new(),
        }
    }

    /// All that was written.
    pub fn finish(self) -> String {
        self.text
    }
    /// Styles each word by itself, so that no style runs on past a line break.
    pub fn paint(&self, style: Style, text: &str) -> String {
        let text = printable(text);
        match self.options.color && style != PLAIN && !text.is_empty() {
            true => text
                .split(' ')
                .map(|word| format!("{style}{word}{style:#}"))
                .join(" "),
            false => text,
        }
    }

    /// An empty line, unless there is one already.
    pub fn gap(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    /// Wraps `painted` text, with `indent` before its first line and `hang` before the others.
    pub fn paragraph(&mut self, indent: &str, hang: &str, painted: &str) {
        let options = wrapping(self.options.width)
            .initial_indent(indent)
            .subsequent_indent(hang);
        for line in textwrap::wrap(painted, options) {
            self.line(&line);
        }
    }

    /// A `subject` and its `painted` answer, which is not split between two lines.
    pub fn title(&mut self, subject: &str, painted: &str) {
        let subject = self.paint(BOLD, subject);
        if display_width(&subject) + 1 + display_width(painted) <= self.options.width {
            self.line(&format!("{subject} {painted}"));
        } else {
            self.paragraph("", "  ", &subject);
            self.paragraph("  ", "  ", painted);
        }
    }

    /// A bold line, after an empty one.
    pub fn heading(&mut self, title: &str) {
        self.gap();
        self.line(&self.paint(BOLD, title));
    }

    /// Cells are painted already, except in a [`Fit::Clip`] column.
    pub fn table(&mut self, indent: &str, fits: &[Fit], rows: &[Vec<String>]) {
        let widths = self.widths(indent, fits, rows);
        for row in rows {
            let cells = row
                .iter()
                .zip(fits)
                .zip(&widths)
                .filter(|(_, width)| **width > 0);
            let cells =
                cells.map(|((cell, &fit), &width)| (self.fit(cell, fit, width), fit, width));
            let cells = cells.collect_vec();
            for depth in 0..cells
                .iter()
                .map(|(lines, ..)| lines.len())
                .max()
                .unwrap_or(0)
            {
                let mut parts = cells.iter().map(|(lines, fit, width)| {
                    pad(
                        lines.get(depth).map_or("", |it| it),
                        *width,
                        *fit == Fit::Right,
                    )
                });
                self.line(&format!("{indent}{}", parts.join(GAP)));
            }
        }
    }

    fn widths(&self, indent: &str, fits: &[Fit], rows: &[Vec<String>]) -> Vec<usize> {
        let widest = |column: usize| {
            let cells = rows.iter().filter_map(|row| row.get(column));
            cells.map(|cell| display_width(cell)).max().unwrap_or(0)
        };
        let mut widths = (0..fits.len()).map(widest).collect_vec();
        let gaps = widths
            .iter()
            .filter(|&&width| width > 0)
            .count()
            .saturating_sub(1)
            * GAP.len();
        let mut excess =
            (indent.len() + gaps + widths.iter().sum::<usize>()).saturating_sub(self.options.width);
        let longest_word = |column: usize| {
            let words = rows
                .iter()
                .filter_map(|row| row.get(column))
                .flat_map(|cell| cell.split(' '));
            words.map(display_width).max().unwrap_or(0) + HANG.len()
        };
        // If that is enough, a short source is better than a sentence in two lines.
        for column in fits.iter().positions(|&it| it == Fit::Clip) {
            if widths[column] >= SHORT_CLIP + excess {
                widths[column] -= std::mem::take(&mut excess);
            }
        }
        for (round, (fit, least)) in NARROWING.into_iter().enumerate() {
            for column in fits.iter().positions(|&it| it == fit) {
                // Only the last resort splits a word.
                let keeps_words = fit == Fit::Wrap && round + 1 < NARROWING.len();
                let least = if keeps_words {
                    least.max(longest_word(column))
                } else {
                    least
                };
                let cut = excess.min(widths[column].saturating_sub(least));
                widths[column] -= cut;
                excess -= cut;
            }
        }
        widths
    }

    fn fit(&self, cell: &str, fit: Fit, width: usize) -> Vec<String> {
        match fit {
            Fit::Left | Fit::Right => vec![cell.to_owned()],
            Fit::Wrap => {
                let lines = textwrap::wrap(cell, wrapping(width).subsequent_indent(HANG));
                lines.into_iter().map(String::from).collect()
            }
            Fit::Clip => vec![self.paint(DIM, &clip(&printable(cell), width))],
        }
    }

    fn line(&mut self, painted: &str) {
        self.text += painted.trim_end();
        self.text.push('\n');
    }
}

/// Breaks only at spaces, so that names, paths and options stay whole.
fn wrapping(width: usize) -> textwrap::Options<'static> {
    textwrap::Options::new(width).word_splitter(textwrap::WordSplitter::NoHyphenation)
}

pub(super) fn pad(painted: &str, width: usize, to_the_right: bool) -> String {
    let blank = " ".repeat(width.saturating_sub(display_width(painted)));
    if to_the_right {
        blank + painted
    } else {
        format!("{painted}{blank}")
    }
}

fn clip(text: &str, width: usize) -> String {
    if display_width(text) <= width {
        return text.to_owned();
    }
    let mut used = 0;
    let fits = |letter: &char| {
        used += display_width(letter.encode_utf8(&mut [0; 4]));
        used < width
    };
    let kept: String = text.chars().take_while(fits).collect();
    // A stub of a word says nothing.
    let end = kept.rfind(' ').filter(|at| kept.len() - at <= 5);
    format!("{}…", &kept[..end.map_or(kept.len(), |at| at + 1)])
}
