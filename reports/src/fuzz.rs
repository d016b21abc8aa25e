//! The results of a fuzzing campaign.

use crate::escape::json_text;
use crate::wording::{count, grouped};
use crate::{Format, SCHEMA, printable};
use serde::Serialize;
use std::collections::BTreeMap;

/// What a campaign tried and found.
#[derive(Serialize)]
pub struct Campaign<'a> {
    /// The seed.
    pub seed: u64,
    /// How many programs were tried.
    pub programs: u64,
    /// Their instructions.
    pub instructions: u64,
    /// How many of them failed.
    pub failures: u64,
    /// Whether a signal ended it.
    pub interrupted: bool,
    /// The weakened waits and nops.
    pub mutants: Mutants,
    /// Other things that were counted, by their names.
    pub counts: &'a BTreeMap<String, u64>,
    /// The failures, by cause.
    pub causes: Vec<Cause>,
    /// What the programs met.
    pub coverage: Coverage,
}

/// Added waits and nops that were removed or weakened.
#[derive(Serialize)]
pub struct Mutants {
    /// Those that must give a fault.
    pub tried: u64,
    /// Those of them for which the simulator showed one.
    pub caught: u64,
    /// Those that no two instructions can show.
    pub exempt: u64,
}

/// The failures with one cause.
#[derive(Serialize)]
pub struct Cause {
    /// A few words for it.
    pub cause: String,
    /// What happens in the smallest program.
    pub message: String,
    /// How many programs had it.
    pub programs: u64,
    /// Their targets.
    pub targets: Vec<String>,
    /// The instructions of the smallest program.
    pub instructions: u64,
    /// The files that show it.
    pub files: Vec<String>,
    /// The command that finds it again.
    pub replay: String,
}

/// The rules and the counter states that programs met.
#[derive(Default, Serialize)]
pub struct Coverage {
    /// Each row of the tables, by name.
    pub rules: Vec<Rule>,
    /// By name.
    pub counters: BTreeMap<&'static str, Counter>,
}

/// How often one rule was met.
#[derive(Serialize)]
pub struct Rule {
    /// Its name.
    pub name: &'static str,
    /// Who says so. This tells apart the rows that share a name.
    pub evidence: &'static str,
    /// A program broke it, and its repair did not.
    pub broken: u64,
    /// A repair kept it so narrowly that one step less broke it.
    pub boundary: u64,
    /// The chips that have it, on which that never happened.
    pub missed_on: Vec<&'static str>,
}

/// The counts that added waits asked of one counter.
#[derive(Serialize)]
pub struct Counter {
    /// Those that were asked for.
    pub seen: Vec<u8>,
    /// How many it has.
    pub possible: u8,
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
            for Rule { name, broken, boundary, missed_on, .. } in &self.rules {
                let line =
                    format!("{name:30}{:>12}{:>12}  {}", grouped(*broken), grouped(*boundary), missed_on.join(" "));
                lines.push(line.trim_end().to_owned());
            }
        }
    }
}

impl Campaign<'_> {
    /// The report. The text lists each rule only `in_detail`.
    pub fn render(&self, format: Format, in_detail: bool) -> String {
        if format != Format::Text {
            #[derive(Serialize)]
            struct Document<'a> {
                schema: u32,
                #[serde(flatten)]
                campaign: &'a Campaign<'a>,
            }
            return json_text(&Document { schema: SCHEMA, campaign: self }) + "\n";
        }
        let mut lines = Vec::new();
        for Cause { cause, message, programs, targets, instructions, files, replay } in &self.causes {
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
        lines.iter().flat_map(|line| line.split('\n')).map(|line| printable(line).into_owned() + "\n").collect()
    }
}
