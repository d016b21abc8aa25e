//! Checks the code of a function that no path from its entry reaches, as if a wave could start there.

use super::report::{Fault, Remark, Report};
use super::{Options, Proved, builds, check_lds, examine};
use analysis::flow::{GapCause, Graph, Unreached};
use decoder::Module;

/// Adds the findings to `report`, which is on `graph`, the function's own.
pub(super) fn check(module: &Module, function: usize, graph: &Graph, report: &mut Report) {
    let Some(unreached) = unreached_code(module, function, graph) else { return };
    report.assumptions.extend(unreached.presumed_data.first().map(|data| Remark {
        address: data.start,
        text: "no path reaches these bytes, and they are not all instructions, so they are taken to be data".to_owned(),
    }));
    let Some(paths) = unreached.graph(module, function, graph) else { return };
    let other =
        examine(module, function, &Proved::of(&paths), &Options::PROOF_ONLY, &mut [], |counters, proof, other| {
            check_lds(module, function, counters, proof, other);
        });
    builds::confine(report, &other, &builds::UNREACHED_CODE);

    let is_new = |fault: &Fault| {
        let consumer = &fault.dependence.consumer;
        is_about(&unreached, fault)
            && report.faults.binary_search_by_key(consumer, |it| it.dependence.consumer).is_err()
    };
    let faults: Vec<Fault> = other.faults.into_iter().filter(is_new).collect();
    report.faults.extend(faults);
    report.faults.sort_by_key(|fault| fault.dependence.consumer);
    if report.is_complete() {
        report.incomplete = other.incomplete;
    }
    report.assumptions.extend(other.assumptions.into_iter().filter(|remark| unreached.contains(remark.address)));
}

/// The faults that `report_on` finds in the unreached code of a function, whose own graph is `graph`.
pub(super) fn faults(
    module: &Module,
    function: usize,
    graph: &Graph,
    report_on: impl Fn(&Graph) -> Report,
) -> Vec<Fault> {
    let Some(unreached) = unreached_code(module, function, graph) else { return Vec::new() };
    let all = unreached.graph(module, function, graph).into_iter().flat_map(|paths| report_on(&paths).faults);
    all.filter(|fault| is_about(&unreached, fault)).collect()
}

fn unreached_code(module: &Module, function: usize, graph: &Graph) -> Option<Unreached> {
    // After any other gap, the rest of the function is not known to start where it seems to, or in the usual modes.
    let is_jump = |cause| matches!(cause, GapCause::UnresolvedJump | GapCause::HiddenCallee | GapCause::HiddenTarget);
    graph.gaps.iter().all(|gap| is_jump(gap.cause)).then(|| Unreached::of(module, function, graph))
}

/// Whether a fault has an end in unreached code. Of the others, the function's own graph knows better which are possible.
fn is_about(unreached: &Unreached, fault: &Fault) -> bool {
    let ends = [fault.dependence.producer, Some(fault.dependence.consumer)];
    ends.into_iter().flatten().any(|address| unreached.contains(address))
}
