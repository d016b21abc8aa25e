//! The figures of one run over time.

use super::charts::ROW_COLUMNS;
use super::palette::{Activity, Amounts, BLACK, BLUE, SKY};
use super::recording::{Bins, CloseUp, Level, Recording};
use crate::Subject;
use crate::plot::{Axis, Figure, Key, Marker, Panel, Shape, label};
use crate::wording::grouped;
use analysis::flow::{Graph, InstIndex};
use hardware::counters::Counter;
use std::ops::Range;

/// Barriers that are closer than this many bins share a mark.
const BINS_PER_MARK: usize = 5;

fn time_axis(cycles: Range<u64>, parts: u64) -> Axis {
    let parts = if cycles.end < 10_000_000 { parts } else { parts / 2 };
    Axis::numbers("time (cycles)", cycles, parts)
}

fn span<T>(bins: &Bins<T>) -> Range<f64> {
    bins.cycles.start as f64..bins.cycles.end as f64
}

/// The amounts on top of each other from `base`, where an amount of one is `unit` high.
fn stacked(bins: &Bins<Amounts>, base: f64, unit: f64) -> impl Iterator<Item = Shape> {
    let occurs = |&activity: &Activity| bins.parts.iter().any(|amounts| amounts[activity as usize] > 0.0);
    // Each layer reaches down to the base, and those before it in the order hide its lower part.
    Activity::ALL.into_iter().rev().filter(occurs).map(move |activity| {
        let height = |amounts: &Amounts| match amounts[activity as usize] {
            0.0 => 0.0,
            _ => unit * amounts[..=activity as usize].iter().sum::<f64>(),
        };
        Shape::Steps { fill: activity.colour(), x: span(bins), base, heights: bins.parts.iter().map(height).collect() }
    })
}

pub(super) fn waves(recording: &Recording, is_launch: bool) -> Figure {
    let lanes = &recording.lanes;
    let depths = lanes.iter().flat_map(|lane| &lane.in_flight.parts).map(|amounts| amounts.iter().sum());
    let deepest = depths.fold(0.0, f64::max);
    let (mut shapes, mut marks, mut y) = (Vec::new(), Vec::new(), Axis::rows(lanes.iter().map(|_| String::new())));
    y.ticks.clear();
    for (top, lane) in (0..).map(f64::from).zip(lanes) {
        let name = format!("wave {}{}", lane.wave, if lane.is_reused { "..." } else { "" });
        y.ticks.push((top + 0.38, if is_launch { format!("SIMD {}, {name}", lane.simd) } else { name }));
        shapes.extend(stacked(&lane.doing, top + 0.6, -0.44));
        if deepest > 0.0 {
            y.ticks.push((top + 0.8, "in flight".to_owned()));
            shapes.extend(stacked(&lane.in_flight, top + 0.95, -0.31 / deepest));
        }
        let (bins, mut free) = (&lane.barriers.parts, 0);
        for (bin, _) in bins.iter().enumerate().filter(|&(_, &is_marked)| is_marked) {
            if bin >= free {
                marks.push(((bin as f64 + 0.5) * span(&lane.barriers).end / bins.len() as f64, top + 0.09));
                free = bin + BINS_PER_MARK;
            }
        }
    }
    let mut legend = Activity::legend(lanes.iter().flat_map(|it| it.doing.parts.iter().chain(&it.in_flight.parts)));
    if !marks.is_empty() {
        let marked = lanes.iter().flat_map(|lane| &lane.barriers.parts).filter(|&&is_marked| is_marked).count();
        let name = if marks.len() < marked { "one or more barriers complete" } else { "a barrier completes" };
        legend.push((Key::Marker(BLACK, Marker::Triangle), name.to_owned()));
        shapes.push(Shape::Markers { ink: BLACK, marker: Marker::Triangle, points: marks });
    }
    let title = match deepest.ceil() as u64 {
        0 => "Timeline of the waves".to_owned(),
        most => format!("Timeline of the waves, and their memory operations in flight (0 to {most})"),
    };
    let height = lanes.len().max(1) as u32 * if lanes.len() > 4 { 50 } else { 76 };
    let panel = Panel { title: String::new(), x: time_axis(0..recording.cycles, 8), y, shapes };
    Figure::single(&title, legend, panel, height)
}

pub(super) fn close_up(subject: &Subject, graph: &Graph, close_up: &CloseUp) -> Figure {
    let CloseUp { wave, operations, release, doing } = close_up;
    let place = |index: InstIndex| subject.brief(graph.addresses[index]);
    let (mut shapes, mut present) = (Vec::from_iter(stacked(doing, 1.8, -1.7)), Amounts::default());
    shapes.extend(release.map(|(_, cycle)| Shape::Rule { x: cycle as f64 }));
    let mut y = Axis::rows((0..operations.len() + 2).map(|_| String::new()));
    y.ticks = vec![(1.0, format!("wave {wave}"))];
    for (top, operation) in (2..).map(f64::from).zip(operations) {
        let (activity, x) = (Activity::of_class(operation.class), operation.issued as f64..operation.completed as f64);
        present[activity as usize] = 1.0;
        let (inst, counter) = (&graph.insts[operation.index], operation.counter.name(&graph.target));
        let name = format!("{}  {} ({counter})", place(operation.index), inst.mnemonic());
        y.ticks.push((top + 0.5, label(&name, ROW_COLUMNS)));
        let text = grouped(operation.completed - operation.issued);
        shapes.push(Shape::Note { at: (span(doing).end, top + 0.5), text });
        shapes.insert(0, Shape::Bar { fill: activity.colour(), x, y: top + 0.2..top + 0.8 });
    }
    let mut legend = Activity::legend(doing.parts.iter().chain([&present]));
    legend
        .extend(release.map(|(wait, _)| (Key::Rule, label(&format!("the wait at {} ends", place(wait)), ROW_COLUMNS))));
    let panel = Panel { title: String::new(), x: time_axis(doing.cycles.clone(), 6), y, shapes };
    let height = 18 * (operations.len() as u32 + 2);
    Figure::single("Single memory operations, with their latencies in cycles", legend, panel, height)
}

/// There is none if no counter rises.
pub(super) fn counters(graph: &Graph, recording: &Recording) -> Option<Figure> {
    let panel = |(counter, levels): &(Counter, Bins<Level>)| {
        let steps = |fill, height: fn(&Level) -> f64| Shape::Steps {
            fill,
            x: span(levels),
            base: 0.0,
            heights: levels.parts.iter().map(height).collect(),
        };
        let peak = levels.parts.iter().map(|level| level.peak).max().unwrap_or(0);
        let (name, capacity) = (counter.name(&graph.target), counter.capacity(&graph.target));
        Panel {
            title: format!("{name}: reaches {peak}, and holds {capacity}"),
            x: time_axis(0..recording.cycles, 8),
            y: Axis::up_to("operations", peak as f64, 4),
            shapes: vec![steps(SKY, |level| level.peak as f64), steps(BLUE, |level| level.mean)],
        }
    };
    let panels: Vec<Panel> = recording.counters.iter().map(panel).collect();
    let legend = vec![(Key::Fill(BLUE), "mean depth".to_owned()), (Key::Fill(SKY), "peak depth".to_owned())];
    let title = "Depth of each counter of the first wave".to_owned();
    (!panels.is_empty()).then_some(Figure { title, legend, panels, columns: 1, height: 90 })
}
