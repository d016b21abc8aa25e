//! The results of a fuzzing campaign.

use crate::escape::json_text;
use crate::wording::{count, grouped, printable_lines};
use crate::{Format, SCHEMA};
use scenarios::fuzz::{Failure, Mutants, Results, RuleCoverage, Saved, Summary};
use scenarios::generate::target_words;
use serde::Serialize;
use std::collections::BTreeMap;

/// The JSON document, from which the text is made too.
#[derive(Serialize)]
struct Document<'a> {
    schema: u32,
    seed: u64,
    programs: u64,
    instructions: u64,
    failures: u64,
    interrupted: bool,
    mutants: Mutants,
    counts: &'a BTreeMap<String, u64>,
    causes: Vec<FailureGroup<'a>>,
    coverage: Coverage,
}

/// The failures with one cause. The message and the instructions are those of the smallest program.
#[derive(Serialize)]
struct FailureGroup<'a> {
    cause: &'a str,
    message: &'a str,
    programs: u64,
    targets: Vec<String>,
    instructions: u64,
    files: Vec<String>,
    replay: &'a str,
}

#[derive(Serialize)]
struct Coverage {
    rules: Vec<RuleCoverage>,
    counters: BTreeMap<&'static str, Counter>,
}

/// The counts that added waits asked of one counter, and how many it has.
#[derive(Serialize)]
struct Counter {
    seen: Vec<u8>,
    possible: u8,
}

/// The report as text, or else as JSON. The text lists each rule only `in_detail`.
pub fn render(results: &Results, format: Format, in_detail: bool) -> String {
    let Summary { tally, failed, failures } = &results.summary;
    let counters = tally.coverage.counts.iter().map(|(&name, &(seen, possible))| {
        let seen = (0..possible).filter(|count| (seen >> count) & 1 == 1).collect();
        (name, Counter { seen, possible })
    });
    let document = Document {
        schema: SCHEMA,
        seed: results.campaign.seed,
        programs: tally.programs,
        instructions: tally.instructions,
        failures: *failed,
        interrupted: results.is_interrupted,
        mutants: tally.mutants,
        counts: &tally.counts,
        causes: failures.iter().zip(&results.saved).map(failure_group).collect(),
        coverage: Coverage { rules: tally.coverage.by_rule(&results.campaign.targets), counters: counters.collect() },
    };
    if format == Format::Text { document.text(in_detail) } else { json_text(&document) + "\n" }
}

fn failure_group<'a>((failure, saved): (&'a Failure, &'a Saved)) -> FailureGroup<'a> {
    FailureGroup {
        cause: &failure.finding.cause,
        message: &failure.finding.message,
        programs: failure.programs,
        targets: failure.targets.iter().map(target_words).collect(),
        instructions: failure.instructions,
        files: saved.files.iter().map(|path| path.display().to_string()).collect(),
        replay: &saved.replay,
    }
}

impl Coverage {
    fn write(&self, lines: &mut Vec<String>, in_detail: bool) {
        if self.rules.is_empty() {
            return;
        }
        let met = self.rules.iter().filter(|rule| rule.boundary > 0).count();
        let everywhere = self.rules.iter().filter(|rule| rule.missed_on.is_empty()).count();
        let total = self.rules.len();
        lines.push(format!("rules met on both sides of their boundary: {met} of {total}; on every chip: {everywhere}"));
        let counters = self.counters.iter().map(|(name, it)| format!("{name} {} of {}", it.seen.len(), it.possible));
        lines.push(format!("counts waited for: {}", Vec::from_iter(counters).join(", ")));
        if in_detail {
            lines.push(format!("\n{:30}{:>12}{:>12}  not at its boundary on", "rule", "broken", "boundary"));
            for RuleCoverage { name, broken, boundary, missed_on, .. } in &self.rules {
                let line =
                    format!("{name:30}{:>12}{:>12}  {}", grouped(*broken), grouped(*boundary), missed_on.join(" "));
                lines.push(line.trim_end().to_owned());
            }
        }
    }
}

impl Document<'_> {
    fn text(&self, in_detail: bool) -> String {
        let mut lines = Vec::new();
        for FailureGroup { cause, message, programs, targets, instructions, files, replay } in &self.causes {
            lines.push(format!("failure: {cause}"));
            lines.push(format!("  {message}"));
            lines.push(format!("  in {} for {}", count(*programs, "program"), targets.join(", ")));
            lines.push(format!("  saved with {}: {}", count(*instructions, "instruction"), files.join(", ")));
            lines.extend([format!("  replay: {replay}"), String::new()]);
        }
        let (programs, instructions) = (count(self.programs, "program"), count(self.instructions, "instruction"));
        let verdict = match self.failures {
            0 => "no failure".to_owned(),
            failed => format!("{} failed, from {}", grouped(failed), count(self.causes.len() as u64, "cause")),
        };
        let ending = if self.interrupted { ", until interrupted" } else { "" };
        lines.push(format!("{programs} with {instructions}{ending}: {verdict}"));
        let Mutants { tried, caught, exempt } = self.mutants;
        if tried + exempt > 0 {
            let [tried, caught, exempt] = [tried, caught, exempt].map(grouped);
            lines.push(format!("mutants caught: {caught} of {tried}; exempt: {exempt}"));
        }
        let counts = self.counts.iter().map(|(what, &number)| (what.split_once(": ").unwrap_or((what, "")), number));
        for rows in Vec::from_iter(counts).chunk_by(|((a, _), _), ((b, _), _)| a == b) {
            let cells = rows.iter().map(|&((_, row), number)| format!("{} {row}", grouped(number)));
            lines.push(format!("{}: {}", rows[0].0.0, Vec::from_iter(cells).join(", ").trim_end()));
        }
        self.coverage.write(&mut lines, in_detail);
        printable_lines(lines.iter().flat_map(|line| line.split('\n')))
    }
}
