//! What `litmus` found.

use crate::escape::json_text;
use crate::wording::printable_lines;
use crate::{Format, SCHEMA};
use scenarios::litmus::{self, Findings, Judgement, Necessity, Need, Results};
use serde::Serialize;
use sim::caches::{Event, Happening, Level};
use std::collections::BTreeMap;

/// How much a report says of each test.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// In text, a line for each shape stands for the tests that pass.
    Summary,
    /// Each test has its outcomes, and a schedule for each that is forbidden.
    Outcomes,
    /// Each test also has its instructions, and a schedule for each weak outcome.
    Schedules,
}

/// A test as the JSON has it, from which the text is made too.
#[derive(Serialize)]
struct Test<'a> {
    name: &'a str,
    target: &'a str,
    states: usize,
    complete: bool,
    /// If it names a weak outcome, whether that was seen.
    weak_seen: Option<bool>,
    outcomes: Vec<Outcome<'a>>,
    /// The instructions of each wave, if they are to be shown.
    code: Vec<Vec<String>>,
}

#[derive(Serialize)]
struct Outcome<'a> {
    values: BTreeMap<&'a str, u8>,
    forbidden: bool,
    weak: bool,
    schedule: Vec<Step>,
}

#[derive(Serialize)]
struct Step {
    wave: usize,
    text: String,
}

impl Step {
    /// Words an event. `code` has the instructions of each wave.
    fn new(&Event { wave, what }: &Event, code: &[Vec<String>], locations: &[String]) -> Step {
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

impl<'a> Test<'a> {
    fn new(test: &'a litmus::Test, findings: &'a Findings, details: bool) -> Test<'a> {
        let is_shown = details || findings.shows(Judgement::Forbidden);
        let waves = findings.code.iter().filter(|_| is_shown);
        let code: Vec<Vec<_>> =
            waves.map(|wave| wave.iter().map(|it| it.text(&test.target).to_string()).collect()).collect();
        let outcomes = findings.outcomes.iter().map(|outcome| {
            let forbidden = outcome.judgement == Judgement::Forbidden;
            let events = outcome.schedule.iter().filter(|_| details || forbidden);
            Outcome {
                values: outcome.values.iter().map(|(name, value)| (name.as_str(), *value)).collect(),
                forbidden,
                weak: outcome.judgement == Judgement::Weak,
                schedule: events.map(|event| Step::new(event, &code, &test.locations)).collect(),
            }
        });
        Test {
            name: &test.name,
            target: test.target.processor.name,
            states: findings.states,
            complete: findings.is_complete,
            weak_seen: test.asks_for(Judgement::Weak).then(|| findings.shows(Judgement::Weak)),
            outcomes: outcomes.collect(),
            code: if details { code } else { Vec::new() },
        }
    }

    /// Whether it shows a forbidden outcome.
    fn fails(&self) -> bool {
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

/// The report as text, or else as JSON.
pub fn render(results: &Results, detail: Detail, format: Format) -> String {
    let (summary, details) = (detail == Detail::Summary, detail == Detail::Schedules);
    let tests = &Vec::from_iter(results.0.iter().map(|(test, findings)| Test::new(test, findings, details)));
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
    printable_lines(lines)
}

/// The report on the steps of the legalizer: as text, or else as JSON.
pub fn render_necessity(necessity: &Necessity, format: Format) -> String {
    let (needs, tests, failures) = (&necessity.steps, necessity.tests, necessity.failures());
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
    printable_lines(needs.iter().map(line).chain([totals]))
}
