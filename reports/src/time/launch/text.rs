//! The time of a launch for people, alone or beside another.

use super::figures::{self, NONE};
use super::{Report, places};
use crate::time::text::{doubts, shares};
use crate::wording::{columns, count, digits, printable_lines};

const MOST_PLACES: usize = 12;

pub(super) fn document(report: &Report, other: Option<&Report>, is_listed: bool) -> String {
    let reports = Vec::from_iter([report].into_iter().chain(other));
    let mut lines = Vec::from_iter(reports.iter().map(|it| it.subject.heading()));
    lines.push(String::new());
    lines.extend(columns(&figure_rows(&reports), 0..0));
    if let Some(other) = other {
        lines.extend([String::new(), comparison(report, other)]);
    }
    for report in &reports {
        lines.push(String::new());
        lines.extend(other.map(|_| format!("{}:", report.file.display())));
        if is_listed {
            lines.extend(costliest(report));
            lines.push(String::new());
        }
        lines.extend(remarks(report).into_iter().map(|(label, text)| format!("{label:>10}: {text}")));
    }
    printable_lines(lines)
}

/// A column of labels and one for each launch, without the rows in which none has a figure.
fn figure_rows(reports: &[&Report]) -> Vec<Vec<String>> {
    let all = Vec::from_iter(reports.iter().map(|it| figures::groups(it.timed)));
    let mut rows = Vec::new();
    for (number, group) in all[0].iter().enumerate() {
        let names = reports.iter().filter(|_| number == 0 && reports.len() > 1).map(|it| it.file.display().to_string());
        rows.push([group.title.to_owned()].into_iter().chain(names).collect());
        for (row, (label, _)) in group.rows.iter().enumerate() {
            let values = Vec::from_iter(all.iter().map(|groups| groups[number].rows[row].1.clone()));
            if values.iter().any(|value| value != NONE) {
                rows.push([format!("  {label}")].into_iter().chain(values).collect());
            }
        }
        rows.pop_if(|row: &mut Vec<String>| row[0] == group.title);
    }
    rows
}

fn comparison(first: &Report, second: &Report) -> String {
    let (own, other) = (first.timed.time.microseconds, second.timed.time.microseconds);
    format!("{} takes {} times as long as {}.", second.file.display(), digits(other / own), first.file.display())
}

fn costliest(report: &Report) -> Vec<String> {
    let (subject, graph) = (&report.subject, report.graph);
    let places = places::costliest(subject, graph, &report.timed.time, MOST_PLACES);
    let heading = places::COLUMNS.into_iter().chain(["costliest places"]).map(str::to_owned).collect();
    let rows = places.iter().map(|it| it.cells().into_iter().chain([it.name(subject, graph)]).collect());
    columns(&Vec::from_iter([heading].into_iter().chain(rows)), 0..places::COLUMNS.len())
}

fn remarks(report: &Report) -> Vec<(&'static str, String)> {
    let (time, totals) = (&report.timed.time, &report.verdicts.totals);
    let mut lines = vec![
        ("waves", shares(&time.waves)),
        ("sampled", figures::sampled(time)),
        ("model", figures::trust(report.timed, report.graph.target.processor.name)),
    ];
    if totals.errors + totals.warnings > 0 {
        let (errors, warnings) = (count(totals.errors, "error"), count(totals.warnings, "warning"));
        lines
            .push(("faults", format!("`wavesim verify` finds {errors} and {warnings}. It is timed as it is written.")));
    }
    lines.extend(doubts(&report.subject, &report.verdicts.report));
    lines
}
