//! Makes a [`Report`] of what a launch showed.

use super::{Difference, Output, Report, Runs};
use crate::Subject;
use scenarios::Status;
use scenarios::launch::{self, Findings, Plan, Seen};
use sim::run::Options;
use std::path::Path;

fn runs<T>(seen: &Seen<T>) -> (&T, Runs) {
    (&seen.first, Runs { seed: seen.seed, seen_in_runs: seen.runs })
}

fn difference(seen: &Option<Seen<launch::Difference>>) -> Option<Difference<'_>> {
    let (launch::Difference { count, total, index, found, expected }, runs) = runs(seen.as_ref()?);
    Some(Difference { count: *count, total: *total, index, found, expected, runs })
}

impl<'a> Report<'a> {
    /// The report on the launch `file`, whose first run had `options`.
    pub fn new(file: &'a Path, options: &Options, plan: &'a Plan, findings: &'a Findings) -> Report<'a> {
        let outputs = findings.outputs.iter().zip(plan.buffers()).map(|(output, (index, buffer))| Output {
            argument: plan.buffer_name(index).is_none().then_some(index + 1),
            buffer: plan.buffer_name(index),
            saved: buffer.save.as_ref().map(|path| path.display().to_string()),
            checked: buffer.expect.is_some(),
            wrong: difference(&output.wrong),
            varies: difference(&output.varies),
        });
        Report {
            file,
            subject: Subject { input: &plan.input, index: plan.function },
            seed: options.seed,
            runs: findings.runs,
            instructions: findings.instructions,
            cycles: findings.cycles,
            budget: options.budget,
            faults: findings.faults.iter().map(runs).collect(),
            stop: findings.stop.as_ref().map(runs),
            outputs: outputs.collect(),
            buffer_names: plan.named.iter().map(|named| named.name.as_str()).collect(),
        }
    }

    /// How the job ends. A run that stopped is incomplete.
    pub fn status(&self, denies_warnings: bool) -> Status {
        Status::of(self.errors() > 0 || denies_warnings && self.warnings() > 0, self.stop.is_some())
    }
}
