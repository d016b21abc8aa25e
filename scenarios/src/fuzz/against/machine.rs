//! Gives a machine program with no waits to another compiler, and judges what comes back.

use super::cause::Verified;
use super::compare::Padded;
use super::process::Failure;
use crate::fuzz::listing::{Listing, ReadError};
use crate::fuzz::{Finding, Outcome, Reproducer, own};
use hardware::Severity;
use hardware::counters::AT_BARRIER;
use sim::verify::{Fault, FaultKind, Sighting};

/// Wait and hazard passes that are not ours.
pub trait Compiler {
    /// Has them add the waits and nops.
    fn compile(&self, program: &Listing) -> Compiled;

    /// Whether they leave it to the program's fences to complete its LDS accesses before a barrier.
    fn relies_on_fences(&self) -> bool {
        false
    }
}

/// What became of a program.
pub struct Compiled {
    /// The part of it that the compiler was given.
    pub given: Listing,
    /// The mnemonic of each instruction that could not be put in the compiler's language.
    pub left_out: Vec<&'static str>,
    /// `given` in that language.
    pub input: Reproducer,
    /// `given` with the additions.
    pub padded: Result<Padded, NoOutput>,
}

/// Why there is no output to verify.
pub enum NoOutput {
    /// The compiler gave none.
    Failed(Failure),
    /// This output is no kernel.
    Unreadable(ReadError, String),
    /// This output lacks a line of the program, or computes something else before it.
    Changed(usize, String),
}

impl NoOutput {
    fn finding(self, given: &Listing, input: Reproducer) -> Finding {
        let (cause, message, output) = match self {
            NoOutput::Failed(failure) => return failure.finding(input),
            NoOutput::Unreadable(error, output) => ("unreadable output", error.to_string(), output),
            NoOutput::Changed(line, output) => {
                let inst = given.lines[line].inst.text(&given.target);
                ("changes the program", format!("the output differs from the input at `{inst}`"), output)
            }
        };
        Finding { cause: cause.to_owned(), message, files: vec![input, Reproducer::assembly("s", output)] }
    }
}

fn verified(listing: &Listing) -> Verified {
    Verified::new(&listing.code().module(), 0)
}

/// What our passes make of a program.
fn ours(program: &Listing) -> Option<Padded> {
    let input = program.code();
    let (code, _) = own::repaired(&input, &input.module()).ok()?;
    Padded::new(program, Listing::new(&code).ok()?).ok()
}

/// Compiles and verifies a program. Faults below `least` are only counted.
pub fn judge(compiler: &impl Compiler, program: &Listing, least: Severity) -> Outcome {
    let Compiled { given, left_out, input, padded } = compiler.compile(program);
    let Outcome { mut tally, mut findings } = Outcome::default();
    tally.instructions = given.lines.len() as u64;
    left_out.iter().for_each(|mnemonic| tally.count(format!("left out: {mnemonic}"), 1));
    let padded = match padded {
        Ok(padded) => padded,
        Err(no_output) => return Outcome { tally, findings: vec![no_output.finding(&given, input)] },
    };

    let output = verified(&padded.listing);
    let finding = |(cause, message)| {
        let case = Reproducer::case(&given.target, &as_case(&padded.listing, &output));
        Finding { cause, message, files: vec![input.clone(), case] }
    };
    findings.extend(output.gap().map(finding));
    let mut seen = Vec::new();
    for fault in output.faults(least) {
        if is_fault_of_program(compiler, fault) {
            tally.count(format!("races of the program: {}", fault.dependence.rule.name), 1);
            continue;
        }
        let (cause, path) = (output.cause(fault), output.path(fault));
        let has_join = fault.severity == Severity::Error && path.iter().skip(1).any(|&at| padded.listing.is_join(at));
        if seen.contains(&(cause.clone(), has_join)) {
            continue;
        }
        seen.push((cause.clone(), has_join));
        let path = Vec::from_iter(path.into_iter().filter_map(|at| padded.origin(at)));
        let is_fault_of_join = has_join && pads_straight_code(compiler, &given, &path, &cause, least);
        findings.push(finding((if is_fault_of_join { at_join(fault, &cause) } else { cause }, output.describe(fault))));
    }
    output.count_doubts(least, &mut tally);
    match ours(&given) {
        Some(ours) => padded.compared_with(&ours).for_each(|(how, what)| tally.count(format!("{what}: {how}"), 1)),
        None => tally.count("programs that were not compared", 1),
    }
    Outcome { tally, findings }
}

/// Whether a fault is not the compiler's to cure. A random program has barriers in any place, and no fences.
fn is_fault_of_program(compiler: &impl Compiler, fault: &Fault) -> bool {
    fault.kind == FaultKind::Race || compiler.relies_on_fences() && fault.dependence.rule == AT_BARRIER
}

/// All rules that count wait states share one search for the producer, so they make one group.
fn at_join(fault: &Fault, cause: &str) -> String {
    match fault.witness.as_ref().map(|witness| witness.saw) {
        Some(Sighting::WaitStates { .. }) => "wait states on the shorter of two paths".to_owned(),
        _ => format!("{cause}, where paths join"),
    }
}

/// Whether the compiler avoids a fault once the lines of its path stand in a row. If so, it knows the rule.
fn pads_straight_code(
    compiler: &impl Compiler,
    program: &Listing,
    path: &[usize],
    cause: &str,
    least: Severity,
) -> bool {
    let shows = |listing: &Listing| {
        let verified = verified(listing);
        verified.faults(least).any(|fault| verified.cause(fault) == cause)
    };
    // Some rules hold only for registers that a VALU has read before.
    let valus = (0..program.lines.len()).filter(|&at| program.lines[at].inst.is_valu());
    let starts = [Vec::new(), valus.collect()];
    let mut straight = starts.iter().filter_map(|start| program.straight(start.iter().chain(path).copied()));
    straight.find(shows).is_some_and(|faulty| compiler.compile(&faulty).padded.is_ok_and(|it| !shows(&it.listing)))
}

/// The output as a case file, with a mark on each fault.
fn as_case(listing: &Listing, output: &Verified) -> String {
    listing.text(|at| {
        let here = output.report.faults.iter().filter(|fault| output.place(fault.dependence.consumer) == Some(at));
        let fault = here.max_by_key(|fault| fault.severity)?;
        let severity = if fault.severity == Severity::Error { "error" } else { "warning" };
        Some(format!("EXPECT {} {severity} {}", fault.kind.name(), fault.dependence.rule.name))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Adds nothing.
    struct Idle {
        relies_on_fences: bool,
    }

    impl Compiler for Idle {
        fn compile(&self, program: &Listing) -> Compiled {
            let (given, input) = (program.clone(), Reproducer::assembly("in.s", String::new()));
            Compiled { padded: Ok(Padded::new(program, given.clone()).unwrap()), given, left_out: Vec::new(), input }
        }

        fn relies_on_fences(&self) -> bool {
            self.relies_on_fences
        }
    }

    #[test]
    fn a_race_of_the_program_is_no_fault_of_the_compiler() {
        let causes = |between: &str, relies_on_fences| {
            let text = format!(
                "v_lshlrev_b32 v1, 2, v0\nds_write_b32 v1, v0\n{between}\nds_read_b32 v2, v1 offset:256
                s_waitcnt lgkmcnt(0)\ns_barrier\nglobal_store_dword v1, v2, s[0:1]\ns_endpgm"
            );
            let program = Listing::read("gfx942:xnack-".parse().unwrap(), &text).unwrap();
            assert_eq!(verified(&program).faults(Severity::Error).count(), 1);
            let findings = judge(&Idle { relies_on_fences }, &program, Severity::Error).findings;
            Vec::from_iter(findings.into_iter().map(|finding| finding.cause))
        };
        assert_eq!(causes("s_waitcnt lgkmcnt(0)", false), [""; 0]);
        assert_eq!(causes("s_barrier", true), [""; 0]);
        assert_eq!(causes("s_barrier", false), [AT_BARRIER.name]);
    }
}
