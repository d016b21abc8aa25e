//! What the report on a function must say because its code comes from the text of another tool.

use super::catching_panics;
use analysis::flow::{Exit, Graph};
use decoder::input::Input;
use decoder::{Kind, Module};
use hardware::Severity;
use hardware::counters::AT_BARRIER;
use sim::verify::{Fault, Options, Remark, Report, Verdict, verify};
use std::collections::BTreeSet;

const INFERRED: &str = "this text has no kernel descriptor, so the proof for LDS knows only what the code shows of its \
    launch; give --workgroup, or check the code object or the output of `llvm-objdump -d -s`";

const DOUBT: &str =
    "it depends on the wave size or on an SGPR that a wave starts with, which only the descriptor tells";

const WAVE_SIZE: &str = "this is a fault in wave32 alone, and the listing does not show the wave size; give --wave64, or \
    check the output of `llvm-objdump -d -s`";

const CUT: &str = "the listing stops here, before the end of the function";

/// Adds to `report` what the text lacks of a function, where that matters.
pub(super) fn note_what_is_lacking(input: &Input, function: usize, mut report: Report) -> Report {
    let is_about_lds = |fault: &Fault| fault.lds.is_some() || fault.dependence.rule == AT_BARRIER;
    if input.has_inferred_descriptor(function) && (report.is_left_to_run || report.faults.iter().any(is_about_lds)) {
        let address = input.module().functions[function].range.start;
        report.assumptions.push(Remark { address, text: INFERRED.to_owned() });
    }
    doubt_what_may_not_hold(input, function, &mut report);
    if input.is_listing()
        && let Some(address) = last_before_cut(input.module(), function)
    {
        make_incomplete(&mut report, address, CUT);
    }
    report
}

fn make_incomplete(report: &mut Report, address: u64, why: &str) {
    report.incomplete.push(Remark { address, text: why.to_owned() });
    report.needless_cycles = 0;
    report.waits.iter_mut().for_each(|wait| (wait.verdict, wait.suggestion) = (Verdict::Unknown, None));
}

/// Leaves as errors only those that hold whatever the lacking descriptor says. The others are unproved if they are in
/// LDS, and else make the function incomplete.
fn doubt_what_may_not_hold(input: &Input, function: usize, report: &mut Report) {
    let is_error = |fault: &Fault| fault.severity == Severity::Error;
    let lenient = report.faults.iter().any(is_error).then(|| input.most_lenient_module(function));
    let Some(lenient) = lenient.flatten() else { return };
    let is_wider = lenient.functions[function].target != input.module().functions[function].target;
    let is_open = |fault: &Fault| is_error(fault) && (is_wider || fault.lds.is_some());
    if !report.faults.iter().any(is_open) {
        return;
    }
    let other = catching_panics(lenient, function, || verify(lenient, function, &Options::PROOF_ONLY));
    let place = |fault: &Fault| (fault.kind, fault.dependence.consumer);
    let sure =
        BTreeSet::from_iter(other.faults.iter().chain(&other.lds_conflicts).filter(|it| is_error(it)).map(place));
    let mut in_wave32_alone = None;
    for fault in report.faults.iter_mut().chain(&mut report.lds_conflicts) {
        if is_open(fault) && !sure.contains(&place(fault)) {
            (fault.severity, fault.doubt) = (Severity::Warning, Some(DOUBT));
            in_wave32_alone = in_wave32_alone.or(fault.lds.is_none().then_some(fault.dependence.consumer));
        }
    }
    if let Some(address) = in_wave32_alone {
        make_incomplete(report, address, WAVE_SIZE);
    }
}

/// The address of the last instruction, if control runs on past it. Compiled code may end in a trap or a call.
fn last_before_cut(module: &Module, function: usize) -> Option<u64> {
    let graph = Graph::build_pruning_up_to(module, function, module.functions[function].target, 0);
    let (index, last) = graph.own_insts().last()?;
    let runs_off = graph.blocks.iter().any(|block| block.exit == Exit::RunOff);
    (runs_off && !matches!(last.kind(), Kind::Trap | Kind::SwapPc | Kind::Call)).then(|| graph.addresses[index])
}
