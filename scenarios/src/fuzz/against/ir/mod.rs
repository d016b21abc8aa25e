//! Random LLVM IR through the whole of llc. Its output is verified, run, and compared with a reference.

mod evaluate;
mod generate;
mod kernel;
mod operations;
mod print;

use super::cause::Verified;
use super::llc::Llc;
use crate::fuzz::listing;
use crate::fuzz::{Finding, Outcome, Reproducer, Tally};
use decoder::asm::Assembly;
use decoder::object::CodeObject;
use hardware::Severity;
pub use kernel::Kernel;
use kernel::{Space, VARIABLES};
use sim::run::{self, Argument, Dispatch, Launch, Number, Stop};

/// The work-items of a workgroup: two waves at least.
const ITEMS: usize = 128;
const GROUPS: usize = 2;
const ALL_ITEMS: usize = ITEMS * GROUPS;
/// What a work-item has to itself, in each kind of memory.
const OWN_BYTES: usize = 32;
/// The output buffer holds each work-item's own bytes, then a word for each to exchange, then each variable.
const SHARED: usize = OWN_BYTES * ALL_ITEMS;
const RESULTS: usize = SHARED + 4 * ALL_ITEMS;
const OUTPUT_BYTES: usize = RESULTS + 4 * ALL_ITEMS * VARIABLES;
const INPUT_WORDS: u32 = 256;
const INPUT_STEP: u32 = 0x00fe_dcb7;
/// The kernel's third argument, from which its uniform variables start.
const SIZE_ARGUMENT: u32 = 5;
const TIMINGS: u64 = 2;
/// Far more instructions than three nested loops of four turns execute.
const BUDGET: u64 = 5_000_000;

fn input_word(index: u32) -> u32 {
    (index + 1) * INPUT_STEP
}

fn input() -> Vec<u8> {
    (0..INPUT_WORDS).flat_map(|index| input_word(index).to_le_bytes()).collect()
}

/// A variable starts as this multiple of the work-item's or the workgroup's number.
fn factor(variable: usize) -> u32 {
    0x9e37_79b1_u32.wrapping_mul(2 * variable as u32 + 1)
}

/// How much of a space a work-item can reach.
fn bytes_of(space: Space) -> usize {
    match space {
        Space::Input => 4 * INPUT_WORDS as usize,
        Space::Constant => 64,
        _ => OWN_BYTES,
    }
}

/// A cause, and a message.
type Complaint = (String, String);

/// Compiles, verifies and runs a kernel. Faults below `least` are only counted.
pub fn judge(llc: &Llc, kernel: &Kernel, least: Severity) -> Outcome {
    let options = ["-mtriple=amdgcn-amd-amdhsa", kernel.level];
    let text = format!(
        "{}; To run it: {GROUPS} workgroups of {ITEMS}, %n = {SIZE_ARGUMENT}, %in[i] = (i + 1) * {INPUT_STEP:#x} for \
         {INPUT_WORDS} words, {OUTPUT_BYTES} zero bytes at %out\n{kernel}",
        llc.header(&kernel.target, &options, ';')
    );
    let (input, mut tally) = (Reproducer { extension: "ll", comment: ";", text }, Tally::default());
    let output = match llc.compile(&kernel.target, &options, &input.text) {
        Ok(output) => output,
        Err(failure) => {
            // With no output, those of the IR stand in.
            tally.instructions = input.text.lines().filter(|line| line.starts_with("  ")).count() as u64;
            return Outcome { tally, findings: vec![failure.finding(input)] };
        }
    };
    let complaints = match listing::assemble(&kernel.target, &output) {
        Ok(assembly) => check(kernel, &assembly, least, &mut tally),
        Err(error) => vec![("unreadable output".to_owned(), error.to_string())],
    };
    let files = vec![input, Reproducer::assembly("s", output)];
    let findings = complaints.into_iter().map(|(cause, message)| Finding { cause, message, files: files.clone() });
    Outcome { tally, findings: findings.collect() }
}

fn check(kernel: &Kernel, assembly: &Assembly, least: Severity, tally: &mut Tally) -> Vec<Complaint> {
    let (mut complaints, mut has_error) = (Vec::new(), false);
    for function in 0..assembly.module.functions.len() {
        let output = Verified::new(&assembly.module, function);
        tally.instructions += (output.report.instructions - output.report.waits.len()) as u64;
        has_error |= output.report.count(Severity::Error) > 0;
        complaints.extend(output.faults(least).map(|fault| (output.cause(fault), output.describe(fault))));
        complaints.extend(output.gap());
        output.count_doubts(least, tally);
        output.report.waits.iter().for_each(|wait| tally.count(format!("verdicts: {}", wait.verdict.name()), 1));
    }
    // A run would only show the consequences of an error again, under other names.
    if !has_error {
        complaints.extend(execute(kernel, assembly, least).err());
        tally.count("kernels executed with values", 1);
    }
    complaints
}

fn execute(kernel: &Kernel, assembly: &Assembly, least: Severity) -> Result<(), Complaint> {
    let unloadable = |error: &dyn std::fmt::Display| ("can't be launched".to_owned(), error.to_string());
    let bytes = assembly.to_code_object().map_err(|error| unloadable(&error))?;
    let object = CodeObject::parse(&bytes).map_err(|error| unloadable(&error))?;
    let function = assembly.module.functions.iter().position(|function| function.is_entry);
    let function = function.ok_or_else(|| unloadable(&"there is no kernel"))?;
    let loaded = run::Kernel::load(&assembly.module, function, &object).map_err(|error| unloadable(&error))?;
    let (input, zeros) = (input(), vec![0; OUTPUT_BYTES]);
    let size = Argument::Value(SIZE_ARGUMENT.to_le_bytes().to_vec(), Some(Number::Integer));
    let arguments = vec![Argument::Buffer(&input), Argument::Buffer(&zeros), size];
    let dispatch =
        Dispatch { grid: [ALL_ITEMS as u32, 1, 1], workgroup: [ITEMS as u32, 1, 1], lds_bytes: 0, arguments };
    let launch = Launch::new(&loaded, &dispatch).map_err(|error| unloadable(&error))?;

    let expected = kernel.evaluate();
    let line = |address| crate::cases::line_of(assembly, address);
    for seed in 0..TIMINGS {
        let ended = launch.run(&run::Options { seed, budget: BUDGET, ..run::Options::default() }, &mut |_| {});
        let is_counted_by_verify = |fault: &&run::Fault| {
            matches!(fault.kind, run::FaultKind::Hazard | run::FaultKind::MissingWait) && fault.severity < least
        };
        if let Some(run::Fault { rule, consumer, .. }) = ended.faults.iter().find(|it| !is_counted_by_verify(it)) {
            let message = format!(
                "with timing {seed}, line {} of the output breaks `{}`: {}",
                line(*consumer),
                rule.name,
                rule.summary
            );
            return Err((format!("{} when run", rule.name), message));
        }
        match ended.stop {
            Some(Stop::Unsupported { address, cause }) => {
                return Err((
                    "can't be simulated".to_owned(),
                    format!("line {} of the output: {cause}", line(address)),
                ));
            }
            Some(_) => {
                return Err(("doesn't end".to_owned(), format!("the run with timing {seed} did not reach its end")));
            }
            None => difference(&ended.buffers[1], &expected, seed)?,
        }
    }
    Ok(())
}

fn difference(found: &[u8], expected: &[u8], seed: u64) -> Result<(), Complaint> {
    let [found, expected] = [found, expected].map(|bytes| bytes.as_chunks().0.iter().map(|&it| u32::from_le_bytes(it)));
    found.zip(expected).enumerate().find(|(_, (found, expected))| found != expected).map_or(
        Ok(()),
        |(at, (found, expected))| {
            let message = format!("word {at} of %out is {found:#x} with timing {seed}, and should be {expected:#x}");
            Err(("wrong result".to_owned(), message))
        },
    )
}
