//! Checks the code of a function that no path from its entry reaches, as if a wave could start there.

use super::report::{Fault, Remark, Report};
use super::{Options, Proved, builds, check_lds, examine};
use analysis::flow::{GapCause, Graph, Unreached};
use decoder::Module;

/// Adds the findings to `report`, which is on `graph`, the function's own.
pub(super) fn check(module: &Module, function: usize, graph: &Graph, report: &mut Report) {
    // After any other gap, the rest of the function is not known to start where it seems to, or in the usual modes.
    let is_jump = |cause| matches!(cause, GapCause::UnresolvedJump | GapCause::HiddenCallee | GapCause::HiddenTarget);
    if !graph.gaps.iter().all(|gap| is_jump(gap.cause)) {
        return;
    }
    let unreached = Unreached::of(module, function, graph);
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

    // The function's own graph knows better which paths through the reached code are possible.
    let is_new = |fault: &Fault| {
        let dependence = &fault.dependence;
        let is_known = report.faults.binary_search_by_key(&dependence.consumer, |it| it.dependence.consumer).is_ok();
        !is_known
            && [dependence.producer, Some(dependence.consumer)].into_iter().flatten().any(|at| unreached.contains(at))
    };
    let faults: Vec<Fault> = other.faults.into_iter().filter(is_new).collect();
    report.faults.extend(faults);
    report.faults.sort_by_key(|fault| fault.dependence.consumer);
    if report.is_complete() {
        report.incomplete = other.incomplete;
    }
    report.assumptions.extend(other.assumptions.into_iter().filter(|remark| unreached.contains(remark.address)));
}
