//! What `litmus` found.

use crate::escape::json_text;
use crate::{Format, SCHEMA, printable};
use serde::Serialize;
use sim::caches::{Event, Happening, Level};
use std::collections::BTreeMap;

/// What one test showed.
#[derive(Serialize)]
pub struct Test<'a> {
    /// Its name.
    pub name: &'a str,
    /// The chip.
    pub target: &'a str,
    /// How many states were reached.
    pub states: usize,
    /// Whether those are all that there are.
    pub complete: bool,
    /// If it names a weak outcome, whether that was seen.
    pub weak_seen: Option<bool>,
    /// The outcomes seen.
    pub outcomes: Vec<Outcome<'a>>,
    /// The instructions of each wave, if they are to be shown.
    pub code: Vec<Vec<String>>,
}

/// The final values of some executions.
#[derive(Serialize)]
pub struct Outcome<'a> {
    /// By register or location.
    pub values: BTreeMap<&'a str, u8>,
    /// Whether the test forbids it.
    pub forbidden: bool,
    /// Whether the test names it as weak.
    pub weak: bool,
    /// How it comes about, if that is to be shown.
    pub schedule: Vec<Step>,
}

/// One step of a schedule.
#[derive(Serialize)]
pub struct Step {
    wave: usize,
    text: String,
}

impl Step {
    /// Words an event. `code` has the instructions of each wave.
    pub fn new(&Event { wave, what }: &Event, code: &[Vec<String>], locations: &[String]) -> Step {
        let text = match what {
            Happening::Issues { index } => code[wave][index].clone(),
            Happening::Completes { index } => format!("  `{}` is done", code[wave][index]),
            Happening::Accesses { location, level, read, written, .. } => {
                let (name, place) = (&locations[location], level.map_or("LDS", Level::name));
                match (read, written) {
                    (Some(old), Some(new)) => format!("  its atomic takes {name} from {old} to {new} in {place}"),
                    (_, Some(new)) => format!("  its store puts {name}={new} in {place}"),
                    (old, None) => format!("  its load finds {name}={} in {place}", old.unwrap_or_default()),
                }
            }
            Happening::Fills { level, location, value } => {
                format!("  {} takes in {}={value}", level.name(), locations[location])
            }
            Happening::WritesBack { location, value } => {
                format!("  L2 writes {}={value} to memory", locations[location])
            }
        };
        Step { wave, text }
    }
}

impl Test<'_> {
    /// Whether it shows a forbidden outcome.
    pub fn fails(&self) -> bool {
        self.outcomes.iter().any(|outcome| outcome.forbidden)
    }

    fn write(&self, lines: &mut Vec<String>) {
        let verdict = match self.weak_seen {
            _ if self.fails() => "a forbidden outcome is seen",
            _ if !self.complete => "incomplete: there are too many states",
            Some(true) => "no forbidden outcome; a weak one is seen",
            Some(false) => "no forbidden outcome, and no weak one",
            None => "no forbidden outcome",
        };
        lines.push(format!("{} on {}, {} states: {verdict}", self.name, self.target, self.states));
        for (wave, code) in self.code.iter().enumerate() {
            lines.push(format!("  wave {wave}:"));
            lines.extend(code.iter().map(|inst| format!("      {inst}")));
        }
        for Outcome { values, forbidden, weak, schedule } in &self.outcomes {
            let marks =
                [(forbidden, " forbidden"), (weak, " weak")].into_iter().filter(|it| *it.0).map(|it| it.1.into());
            let words: Vec<_> = values.iter().map(|(name, value)| format!("{name}={value}")).chain(marks).collect();
            lines.push(format!("  {}", words.join(" ")));
            lines.extend(schedule.iter().map(|step| format!("      wave {}  {}", step.wave, step.text)));
        }
        lines.push(String::new());
    }
}

fn text(lines: Vec<String>) -> String {
    lines.iter().map(|line| printable(line).into_owned() + "\n").collect()
}

/// The report on `tests`. A `summary` has a line for each shape in place of the tests that pass.
pub fn render(tests: &[Test], summary: bool, format: Format) -> String {
    let failures = tests.iter().filter(|test| test.fails()).count();
    let incomplete = tests.iter().filter(|test| !test.complete).count();
    if format != Format::Text {
        let document = serde_json::json!({
            "schema": SCHEMA, "tests": tests.len(), "failures": failures, "incomplete": incomplete, "results": tests,
        });
        return json_text(&document) + "\n";
    }
    let mut lines = Vec::new();
    tests.iter().filter(|test| !summary || test.fails() || !test.complete).for_each(|test| test.write(&mut lines));
    if summary {
        let mut shapes = BTreeMap::<_, Vec<_>>::new();
        for test in tests {
            shapes.entry(test.name.split('/').take(2).collect::<Vec<_>>().join("/")).or_default().push(test);
        }
        lines.push(format!("{:34}{:>6}{:>11}  weak outcome seen", "shape", "tests", "forbidden"));
        for (shape, tests) in shapes {
            let count = |select: fn(&Test) -> bool| tests.iter().filter(|test| select(test)).count();
            let (seen, asked) = (count(|it| it.weak_seen == Some(true)), count(|it| it.weak_seen.is_some()));
            let weak = if asked == 0 { String::new() } else { format!("  in {seen} of {asked}") };
            lines.push(format!("{shape:34}{:6}{:11}{weak}", tests.len(), count(|it| it.fails())));
        }
        lines.push(String::new());
    }
    lines.push(format!("tests: {}, with a forbidden outcome: {failures}, incomplete: {incomplete}", tests.len()));
    text(lines)
}

/// Whether one step of the legalizer is needed.
#[derive(Serialize)]
pub struct Need<'a> {
    /// The chip.
    pub target: &'a str,
    /// Its mode.
    pub mode: &'a str,
    /// The scope and the job of the step.
    pub job: &'a str,
    /// The step.
    pub step: &'a str,
    /// A test that fails without it.
    pub witness: Option<&'a str>,
    /// Why there is none.
    pub reason: Option<&'a str>,
}

/// The report on the steps of some `tests`.
pub fn render_needs(needs: &[Need], tests: usize, format: Format) -> String {
    let failures = needs.iter().filter(|need| need.witness.or(need.reason).is_none()).count();
    if format != Format::Text {
        let document = serde_json::json!({ "schema": SCHEMA, "tests": tests, "failures": failures, "steps": needs });
        return json_text(&document) + "\n";
    }
    let line = |Need { target, mode, job, step, witness, reason }: &Need| match witness {
        Some(test) => format!("{target} {mode}, {job}, {step}: needed by {test}"),
        None => format!("{target} {mode}, {job}, {step}: not shown; {}", reason.unwrap_or("no reason is known")),
    };
    let needed = needs.iter().filter(|need| need.witness.is_some()).count();
    let explained = needs.len() - needed - failures;
    let totals = format!("steps: {}, needed: {needed}, explained: {explained}, neither: {failures}", needs.len());
    text(needs.iter().map(line).chain([totals]).collect())
}
