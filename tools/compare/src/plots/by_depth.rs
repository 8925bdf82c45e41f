//! Plots of cost against the depth of a stack.

use anyhow::Result;
use plotters::{prelude::*, style::text_anchor::HPos};

use super::{Area, BLUE, GREY, GRID, INK, SKY, VERMILION, colour, key, span, text, tick};
use crate::{
    peers::Peer,
    results::Results,
    rows::{DEPTHS, Group, Row},
    tables::hotspot_switch,
};

struct Curve {
    colour: RGBColor,
    /// Frames and nanoseconds.
    points: Vec<(f64, f64)>,
}

impl Curve {
    fn new(colour: RGBColor, cost: impl Fn(usize) -> Option<f64>) -> Self {
        let point = |depth| Some((depth as f64, cost(depth)?));
        let points = DEPTHS.into_iter().filter_map(point).collect();
        Self { colour, points }
    }
}

/// `switch` and `dive`, side by side.
pub fn bare(results: &Results, above: &Area, body: &Area) -> Result<()> {
    let peers = Group::Bare.peers();
    key(above, peers.iter().map(|&it| (it.to_string(), colour(it))))?;
    for (workload, half) in ["switch", "dive"]
        .into_iter()
        .zip(body.split_evenly((1, 2)))
    {
        let curve = |&peer: &Peer| {
            let cost = |depth| results.cell(&Row::new(workload, depth, 1), peer).value();
            Curve::new(colour(peer), cost)
        };
        let curves = Vec::from_iter(peers.iter().map(curve));
        panel(&half, &format!("nanoseconds for a {workload}"), &curves)?;
    }
    Ok(())
}

/// A freeze and a thaw, beside the copying in them and beside HotSpot.
pub fn freeze(results: &Results, above: &Area, body: &Area) -> Result<()> {
    let ours = |workload| move |depth| results.ours(&Row::new(workload, depth, 1));
    let hotspot = |depth| hotspot_switch(results, depth);
    let named = [
        ("pages kept", Curve::new(BLUE, ours("freeze-kept"))),
        ("pages released", Curve::new(SKY, ours("freeze-released"))),
        (
            "two copies of the live bytes",
            Curve::new(GREY, ours("copy-twice")),
        ),
        ("HotSpot's switch", Curve::new(VERMILION, hotspot)),
    ];
    key(
        above,
        named.iter().map(|(name, it)| (name.to_string(), it.colour)),
    )?;
    panel(body, "nanoseconds", &named.map(|(_, curve)| curve))
}

/// The first curve is drawn on top. The rest are broader, so that they show from behind it.
fn panel(area: &Area, unit: &str, curves: &[Curve]) -> Result<()> {
    let (costs, round) = span(curves.iter().flat_map(|it| &it.points).map(|it| it.1));
    let depths = DEPTHS.map(|depth| depth as f64);
    let frames = (0.7..1.5 * depths[depths.len() - 1]).log_scale();
    let mut chart = ChartBuilder::on(area)
        .margin(8)
        .x_label_area_size(44)
        .y_label_area_size(76)
        .build_cartesian_2d(
            frames.with_key_points(depths.into()),
            costs.log_scale().with_key_points(round),
        )?;
    (chart.configure_mesh())
        .bold_line_style(GRID)
        .axis_style(INK)
        .label_style(text(15, HPos::Center))
        .x_label_formatter(&tick)
        .y_label_formatter(&tick)
        .x_desc("frames")
        .y_desc(unit)
        .draw()?;
    for (index, Curve { colour, points }) in curves.iter().enumerate().rev() {
        let radius = if index == 0 { 4 } else { 6 };
        chart.draw_series(LineSeries::new(points.clone(), colour.stroke_width(2)))?;
        chart.draw_series((points.iter()).map(|&it| Circle::new(it, radius, colour.filled())))?;
    }
    Ok(())
}
