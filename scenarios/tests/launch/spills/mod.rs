//! Lowered spills, proved by running them.

mod blocks;
mod cases;
mod compiled;
mod counts;
mod generated;
mod program;
mod wave;

use crate::snippet::saved;
use crate::{complaints, plan};
use decoder::asm::{self, SourceFile};
use decoder::{Target, WaveSize};
use scenarios::cases::verify_all;
use scenarios::fix::{self, Fixed};
use scenarios::launch::{Findings, Timings};

const PROOF: sim::verify::Options = sim::verify::Options { seed: 0, runs: 0 };

/// From a name in [`crate::common::TARGETS`].
fn target(name: &str) -> Target {
    let target: Target = name.trim_end_matches("-w64").parse().unwrap();
    if name.ends_with("-w64") { target.with_wave(WaveSize::Wave64).unwrap() } else { target }
}

/// A number from the environment.
fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().expect("a number"))
}

/// Repairs `text`, and checks that the result has no fault and stays as it is. If `is_lean`, no wait may be needless.
fn lowered(text: &str, trim: bool, is_lean: bool) -> Result<Fixed, String> {
    let options = fix::Options { trim, input: asm::Options { takes_pseudos: true, ..Default::default() } };
    let assembly =
        asm::assemble(&SourceFile::new("input.s", text.into()), &options.input).map_err(|it| it.to_string())?;
    let fixed = fix::fix_assembly(assembly, &options).map_err(|error| error.to_string())?;
    let plain = asm::assemble(&SourceFile::new("output.s", fixed.bytes.clone()), &Default::default())
        .map_err(|it| it.to_string())?;
    let line = |address| scenarios::cases::line_of(&plain, address);
    for report in verify_all(&plain, &PROOF) {
        let advice = report.waits.iter().find(|wait| is_lean && wait.verdict.is_advice()).map(|wait| wait.address);
        if let Some(address) = report.faults.first().map(|fault| fault.dependence.consumer).or(advice) {
            return Err(format!("verify objects to line {} of the output", line(address)));
        }
    }
    match fix::fix_assembly(plain, &options) {
        Ok(again) if again.bytes == fixed.bytes => Ok(fixed),
        again => Err(format!("a second repair gives {:?}", again.map(|again| again.changes))),
    }
}

fn text_of(fixed: &Fixed) -> &str {
    str::from_utf8(&fixed.bytes).unwrap()
}

/// Runs a kernel under several timings. They must report nothing, and agree.
fn executed(text: &str, kernel: &str, keys: &str, runs: u32) -> Result<Findings, String> {
    let path = saved(text);
    let plan = plan(&path, kernel, keys);
    // Broken code may loop for ever.
    let options = sim::run::Options { budget: 1_000_000, ..Default::default() };
    let timings = Timings { options, runs: runs.try_into().unwrap(), ..Timings::default() };
    let findings = plan.run(&timings, &mut |_| {}).unwrap();
    std::fs::remove_file(path).unwrap();
    match complaints(&plan, &findings).into_iter().next() {
        Some(complaint) => Err(complaint),
        None if findings.outputs.iter().any(|output| output.varies.is_some()) => Err("it depends on timing".to_owned()),
        None => Ok(findings),
    }
}

/// A failure, with a file that shows it.
fn reported(what: &str, text: &str, cause: &str) -> String {
    format!("{what}: {cause}; the input is {}", saved(text).display())
}
