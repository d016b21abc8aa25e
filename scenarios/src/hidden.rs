//! The faults that hide behind others.
//!
//! `verify` reports a fault only if the repairs of those before it would leave it. But a fault that is allowed, or that a
//! baseline covers, will not be repaired. So what it hides is looked for, and judged by itself.

use crate::sweep::catching_panics;
use decoder::input::Input;
use hardware::counters::AT_BARRIER;
use hashbrown::HashSet;
use sim::verify::{Fault, Report, every_early_instruction};
use std::collections::BTreeSet;

/// A fault for each instruction of a function that comes too early, and each of its producers, whether `report` has it or not.
///
/// If the search fails, that makes `report` incomplete.
pub fn every_fault(input: &Input, function: usize, report: &mut Report) -> Vec<Fault> {
    let module = input.module_to_verify();
    let early = catching_panics(module, function, || every_early_instruction(module, function));
    if report.is_complete() {
        report.incomplete = early.incomplete;
    }
    // The proof for LDS has the last word on what is in flight at a barrier.
    let in_registers = early.faults.into_iter().filter(|fault| fault.dependence.rule != AT_BARRIER);
    in_registers.chain(report.lds_conflicts.iter().cloned()).collect()
}

/// Adds to `report` those of the `candidates` that only the `excused` faults can be hiding, one for each rule and producer.
///
/// A fault hides none of another kind, nor one that is more severe. While `report` has one that may hide a candidate, the
/// candidate waits for the repair of that.
pub fn reveal<'a>(report: &mut Report, excused: &[Fault], candidates: impl IntoIterator<Item = &'a Fault>) {
    let weights = |faults: &[Fault]| BTreeSet::from_iter(faults.iter().map(|fault| (fault.kind, fault.severity)));
    let (by_excused, by_counted) = (weights(excused), weights(&report.faults));
    let pair = |fault: &Fault| (fault.dependence.rule.name, fault.dependence.producer, fault.dependence.consumer);
    let (known, mut seen) = (HashSet::<_>::from_iter(excused.iter().map(pair)), HashSet::new());
    for fault in candidates {
        let may_hide = |&(kind, severity): &_| kind == fault.kind && severity >= fault.severity;
        let is_hidden = by_excused.iter().any(may_hide) && !by_counted.iter().any(may_hide);
        if is_hidden && !known.contains(&pair(fault)) && seen.insert(origin(fault)) {
            // `--replay` finds only the faults that are not hidden, so none is offered.
            report.faults.push(Fault { witness: None, ..fault.clone() });
        }
    }
    report.faults.sort_by_key(|fault| fault.dependence.consumer);
}

/// The rule and the producer, which the faults have in common that follow from one mistake.
pub fn origin(fault: &Fault) -> (&'static str, Option<u64>) {
    (fault.dependence.rule.name, fault.dependence.producer)
}
