//! What is drawn inside a pair of axes.

use super::{Area, Chart, Drawn, TEXT_EM, font};
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use std::ops::Range;

type Point = (f64, f64);

/// Tells lines apart without their colours.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Marker {
    Dot,
    Square,
    Triangle,
}

pub(crate) enum Shape {
    /// It is never thinner than a pixel.
    Bar {
        fill: RGBColor,
        x: Range<f64>,
        y: Range<f64>,
    },
    /// The area between `base` and `base + height`, for equal parts of `x`.
    Steps {
        fill: RGBColor,
        x: Range<f64>,
        base: f64,
        heights: Vec<f64>,
    },
    Line {
        ink: RGBColor,
        points: Vec<Point>,
    },
    /// A dashed line from the bottom to the top.
    Rule {
        x: f64,
    },
    Markers {
        ink: RGBColor,
        marker: Marker,
        points: Vec<Point>,
    },
    /// Text to the right of a point. It may reach into the margin.
    Note {
        at: Point,
        text: String,
    },
}

impl Marker {
    pub(super) fn draw(self, area: &Area, (x, y): (i32, i32), ink: RGBColor) -> Drawn {
        match self {
            Marker::Dot => area.draw(&Circle::new((x, y), 4, ink.filled())),
            Marker::Square => area.draw(&Rectangle::new([(x - 4, y - 4), (x + 4, y + 4)], ink.filled())),
            Marker::Triangle => area.draw(&Polygon::new([(x - 4, y - 4), (x + 4, y - 4), (x, y + 3)], ink)),
        }
    }
}

impl Shape {
    /// `root` is the whole figure, in which `chart` lies.
    pub(super) fn draw(&self, root: &Area, chart: &mut Chart) -> Drawn {
        let pixel = |point: Point| chart.backend_coord(&point);
        match self {
            Shape::Bar { fill, x, y } => {
                let (from, to) = (pixel((x.start, y.start)), pixel((x.end, y.end)));
                let (top, bottom) = (from.1.min(to.1), from.1.max(to.1));
                let corners = [(from.0, top.min(bottom - 1)), (to.0.max(from.0 + 1), bottom)];
                root.draw(&Rectangle::new(corners, fill.filled()))
            }
            Shape::Steps { fill, x, base, heights } => {
                let edge = |part: usize| x.start + (x.end - x.start) * part as f64 / heights.len() as f64;
                let floor = pixel((x.start, *base)).1;
                let step = |(part, height)| (pixel((edge(part), base + height)), pixel((edge(part + 1), *base)).0);
                let steps: Vec<_> = heights.iter().enumerate().map(step).collect();
                let mut hills = steps.split(|((_, top), _)| *top == floor).filter(|hill| !hill.is_empty());
                hills.try_for_each(|hill| root.draw(&Polygon::new(outline(hill, floor), fill)))
            }
            Shape::Line { ink, points } => {
                chart.draw_series(LineSeries::new(points.iter().copied(), ink.stroke_width(2))).map(drop)
            }
            Shape::Rule { x } => {
                let y = chart.y_range();
                dashes(root, pixel((*x, y.end)), pixel((*x, y.start)).1)
            }
            Shape::Markers { ink, marker, points } => {
                points.iter().try_for_each(|&point| marker.draw(root, pixel(point), *ink))
            }
            Shape::Note { at, text } => {
                let (x, y) = pixel(*at);
                root.draw_text(text, &font(TEXT_EM).pos(Pos::new(HPos::Left, VPos::Center)), (x + 6, y))
            }
        }
    }
}

pub(super) fn dashes(area: &Area, (x, top): (i32, i32), bottom: i32) -> Drawn {
    (top..bottom).step_by(8).try_for_each(|y| area.draw(&PathElement::new([(x, y), (x, bottom.min(y + 5))], BLACK)))
}

/// The corners around steps that stand on `floor`. Each is its upper left corner and its right edge.
fn outline(steps: &[((i32, i32), i32)], floor: i32) -> Vec<(i32, i32)> {
    let levels = steps.chunk_by(|(a, _), (b, _)| a.1 == b.1);
    let tops = levels.flat_map(|level| [level[0].0, (level[level.len() - 1].1, level[0].0.1)]);
    tops.chain([(steps[steps.len() - 1].1, floor), (steps[0].0.0, floor)]).collect()
}
