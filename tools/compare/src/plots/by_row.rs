//! Plots with a line for each row of a table.

use anyhow::Result;
use plotters::{prelude::*, style::text_anchor::HPos};

use super::{Area, BLUE, GREY, GRID, INK, ORANGE, VERMILION, colour, key, span, text, tick};
use crate::{
    peers::Peer,
    results::{Results, Verdict},
    rows::{Group, Row},
    tables::times,
};

/// The width of the rows' names, and the height of the axis below them.
const NAMES: i32 = 215;
const AXIS: i32 = 44;

/// Rows down the side, and a logarithmic axis along the bottom.
struct Sheet<'a, 'b> {
    area: &'a Area<'b>,
    /// The logarithms of the axis's ends.
    ends: (f64, f64),
    pitch: i32,
}

impl<'a, 'b> Sheet<'a, 'b> {
    fn new(
        area: &'a Area<'b>,
        rows: &[(Group, Row)],
        values: impl IntoIterator<Item = f64>,
        unit: &str,
    ) -> Result<Self> {
        let (width, height) = area.dim_in_pixel();
        let (range, round) = span(values);
        let sheet = Self {
            area,
            ends: (range.start.ln(), range.end.ln()),
            pitch: (height as i32 - AXIS) / rows.len() as i32,
        };
        let mut is_shaded = false;
        for (index, (group, row)) in rows.iter().enumerate() {
            is_shaded ^= index == 0 || rows[index - 1].1.workload != row.workload;
            let top = index as i32 * sheet.pitch;
            if is_shaded {
                let band = [(0, top), (width as i32, top + sheet.pitch)];
                area.draw(&Rectangle::new(band, RGBColor(0xf4, 0xf6, 0xf8).filled()))?;
            }
            let (y, style) = (sheet.y(index), text(15, HPos::Left));
            area.draw_text(&row.name(), &style, (4, y))?;
            if *group != Group::Bare {
                let plural = if row.carriers == 1 { "" } else { "s" };
                let carriers = format!("{} carrier{plural}", row.carriers);
                area.draw_text(&carriers, &style.color(&GREY), (NAMES - 80, y))?;
            }
        }
        let (bottom, style) = (rows.len() as i32 * sheet.pitch, text(15, HPos::Center));
        for value in round {
            let x = sheet.x(value);
            area.draw(&PathElement::new([(x, 0), (x, bottom)], GRID))?;
            area.draw_text(&tick(&value), &style, (x, bottom + 13))?;
        }
        area.draw_text(unit, &style, ((NAMES + width as i32) / 2, bottom + 34))?;
        Ok(sheet)
    }

    fn x(&self, value: f64) -> i32 {
        let (low, high) = self.ends;
        let width = f64::from(self.area.dim_in_pixel().0 as i32 - NAMES - 16);
        NAMES + ((value.ln() - low) / (high - low) * width).round() as i32
    }

    fn y(&self, index: usize) -> i32 {
        index as i32 * self.pitch + self.pitch / 2
    }
}

fn rows_of(groups: &[Group]) -> Vec<(Group, Row)> {
    let rows = crate::rows::all().filter(|(group, _)| groups.contains(group));
    rows.collect()
}

/// A bar from 1 to each row's ratio, and a mark at its target.
pub fn ratios(results: &Results, above: &Area, body: &Area) -> Result<()> {
    let shade = |verdict| match verdict {
        Verdict::Met => BLUE,
        Verdict::Short => ORANGE,
        Verdict::Lost => VERMILION,
        Verdict::Open => GREY,
    };
    let meanings = [
        ("target met", Verdict::Met),
        ("ahead, but target missed", Verdict::Short),
        ("lost", Verdict::Lost),
        ("a rival has no figure", Verdict::Open),
    ];
    let rows = rows_of(&[
        Group::Programs,
        Group::Bare,
        Group::Scheduler,
        Group::Memory,
    ]);
    let standings = Vec::from_iter(
        rows.iter()
            .map(|(group, row)| results.standing(*group, row)),
    );
    let known = || standings.iter().flatten();
    let occurs = |(_, verdict): &(_, _)| known().any(|it| it.verdict == *verdict);
    let entry = |(meaning, verdict): (&str, _)| (meaning.into(), shade(verdict));
    key(above, meanings.into_iter().filter(occurs).map(entry))?;

    // There is room for a label past the longest bar.
    let values = known().flat_map(|it| [it.ratio, 1.5 * it.ratio]);
    let unit = "times as fast, or for parked as small; a black mark is the target";
    let sheet = Sheet::new(body, &rows, values.chain([1.0, 4.0]), unit)?;
    for (index, ((_, row), standing)) in rows.iter().zip(&standings).enumerate() {
        let Some(standing) = standing else { continue };
        let [one, ratio, target] = [1.0, standing.ratio, row.target()].map(|it| sheet.x(it));
        let y = sheet.y(index);
        let bar = [(one.min(ratio), y - 6), (one.max(ratio), y + 6)];
        body.draw(&Rectangle::new(bar, shade(standing.verdict).filled()))?;
        let mark = [(target, y - 9), (target, y + 9)];
        body.draw(&PathElement::new(mark, INK.stroke_width(2)))?;
        let label = format!("{} {}", times(standing.ratio), standing.rival);
        body.draw_text(&label, &text(14, HPos::Left), (ratio.max(target) + 7, y))?;
    }
    Ok(())
}

/// A dot for each peer on each row.
pub fn scheduler(results: &Results, above: &Area, body: &Area) -> Result<()> {
    let (peers, rows) = (Group::Scheduler.peers(), rows_of(&[Group::Scheduler]));
    key(above, peers.iter().map(|&it| (it.to_string(), colour(it))))?;
    let mut dots = Vec::new();
    for (index, (_, row)) in rows.iter().enumerate() {
        let dot = |&peer| Some((index, peer, results.cell(row, peer).value()?));
        dots.extend(peers.iter().filter_map(dot));
    }
    let unit = "nanoseconds for an operation; left is better";
    let sheet = Sheet::new(body, &rows, dots.iter().map(|it| it.2), unit)?;
    for y in (0..rows.len()).map(|index| sheet.y(index)) {
        body.draw(&PathElement::new(
            [(NAMES, y), (body.dim_in_pixel().0 as i32, y)],
            GRID,
        ))?;
    }
    for (index, peer, cost) in dots {
        // Their heights differ, so that equal figures do not hide each other.
        let (radius, lift) = match peer {
            Peer::Pinproof => (7, 0),
            Peer::Jdk21 | Peer::May => (4, 4),
            Peer::Jdk25 | Peer::Tokio => (4, -4),
            _ => (4, 0),
        };
        let centre = (sheet.x(cost), sheet.y(index) - lift);
        body.draw(&Circle::new(centre, radius, colour(peer).filled()))?;
    }
    Ok(())
}
