//! The plots of the page, as SVG.

mod by_depth;
mod by_row;

use std::{fs, ops::Range, path::Path};

use anyhow::Result;
use plotters::{
    coord::Shift,
    prelude::*,
    style::text_anchor::{HPos, Pos, VPos},
};

use crate::{peers::Peer, results::Results};

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;

const WIDTH: u32 = 880;
const INK: RGBColor = RGBColor(0x24, 0x29, 0x2f);
const GRID: RGBColor = RGBColor(0xe1, 0xe4, 0xe8);
// Okabe and Ito's colours, which the colour-blind can tell apart.
const BLUE: RGBColor = RGBColor(0x00, 0x72, 0xb2);
const SKY: RGBColor = RGBColor(0x56, 0xb4, 0xe9);
const ORANGE: RGBColor = RGBColor(0xe6, 0x9f, 0x00);
const VERMILION: RGBColor = RGBColor(0xd5, 0x5e, 0x00);
const GREEN: RGBColor = RGBColor(0x00, 0x9e, 0x73);
const PURPLE: RGBColor = RGBColor(0xcc, 0x79, 0xa7);
const GREY: RGBColor = RGBColor(0x8c, 0x95, 0x9f);

/// Writes them all into `folder`.
pub fn draw(results: &Results, folder: &Path) -> Result<()> {
    let plot = |name, height, title, draw: fn(&Results, &Area, &Area) -> Result<()>| {
        let mut svg = String::new();
        {
            let page = SVGBackend::with_string(&mut svg, (WIDTH, height)).into_drawing_area();
            // A dark page would hide the text.
            page.fill(&WHITE)?;
            page.draw_text(title, &text(19, HPos::Left), (16, 22))?;
            let (key, body) = page.margin(40, 8, 16, 16).split_vertically(28);
            draw(results, &key, &body)?;
            page.present()?;
        }
        anyhow::Ok(fs::write(folder.join(name), svg)?)
    };
    let title = "pinproof against the best of JDK 21, JDK 25, Go and may";
    plot("ratios.svg", 1000, title, by_row::ratios)?;
    let title = "Scheduling and locks, on every peer";
    plot("scheduler.svg", 700, title, by_row::scheduler)?;
    let title = "A bare continuation, against the depth of its stack";
    plot("bare.svg", 440, title, by_depth::bare)?;
    let title = "A freeze and a thaw, against the depth of the stack";
    plot("freeze.svg", 440, title, by_depth::freeze)
}

fn colour(peer: Peer) -> RGBColor {
    match peer {
        Peer::Pinproof => BLUE,
        Peer::Jdk21 => ORANGE,
        Peer::Jdk25 => VERMILION,
        Peer::Go => GREEN,
        Peer::May | Peer::Generator => PURPLE,
        Peer::Tokio | Peer::Corosensei => GREY,
    }
}

fn text(size: u32, anchor: HPos) -> TextStyle<'static> {
    let font = ("sans-serif", size).into_font().color(&INK);
    font.pos(Pos::new(anchor, VPos::Center))
}

/// A line of coloured dots, each with its meaning.
fn key(area: &Area, entries: impl IntoIterator<Item = (String, RGBColor)>) -> Result<()> {
    let mut x = 6;
    for (meaning, colour) in entries {
        area.draw(&Circle::new((x, 12), 5, colour.filled()))?;
        area.draw_text(&meaning, &text(16, HPos::Left), (x + 11, 12))?;
        x += 40 + 13 * meaning.len() as i32 / 2;
    }
    Ok(())
}

/// A range for a logarithmic axis, with a little room around `values`, and its round numbers.
fn span(values: impl IntoIterator<Item = f64>) -> (Range<f64>, Vec<f64>) {
    let ends = values.into_iter().map(|it| (it, it));
    let ends = ends.reduce(|(low, high), (it, _)| (low.min(it), high.max(it)));
    let (low, high) = ends.unwrap_or((1.0, 100.0));
    let range = low / 1.6..high * 1.6;
    let steps: &[f64] = match high / low {
        ..2000.0 => &[1.0, 2.0, 5.0],
        _ => &[1.0, 3.0],
    };
    let round = (-3..9).flat_map(|power| steps.iter().map(move |it| it * 10f64.powi(power)));
    let round = round.filter(|it| range.contains(it)).collect();
    (range, round)
}

/// An axis's label for a round number.
fn tick(value: &f64) -> String {
    match *value {
        ..0.99 => format!("{}", (value * 1000.0).round() / 1000.0),
        _ => crate::cell::whole(value.round() as usize),
    }
}
