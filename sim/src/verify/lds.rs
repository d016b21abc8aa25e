//! Puts what the [proof of the workgroup](crate::workgroup) finds into a report.

use super::report::{Dependence, Fault, FaultKind, LdsConflict, Repair, Report, Verdict};
use crate::checks::fault::LDS_RACE;
use crate::workgroup::{self, Cure, Doubt, Evidence, Finding, Outcome, Questions};
use analysis::flow::{GapCause, Graph, InstIndex};
use decoder::{Inst, Module, WorkgroupSize};
use hardware::Severity;
use hardware::counters::{AT_BARRIER, COPY_OVERLAP, Counter, Counters, LackingWaits, Waits, Wanted};
use hashbrown::HashSet;
use std::collections::BTreeMap;

hardware::citations! {
    pub COPY_UNPLACED = "lds-copy-unplaced",
        "a copy into or out of LDS is not ordered with other accesses, and the code doesn't show that they are apart",
        "LLVM's AMDGPUUsage and wait insertion";
    BARRIER_PAIRING = "barrier-pairing",
        "a wave must signal the workgroup's barrier and wait for it in turn",
        "AMD's RDNA4 and CDNA5 guides (barriers)";
    pub(super) OVER_BUDGET = "lds-budget",
        "the paths through this function are too many to follow its LDS accesses along all of them",
        "the limits of the verifier";
}

fn explain(doubt: Doubt) -> &'static str {
    match doubt {
        Doubt::Address(..) => "an address depends on a value that the code doesn't show",
        Doubt::SameValue => "both write the same bytes, which is harmless only if they write the same value",
        Doubt::Lanes => "they overlap in lanes that data may switch off",
        Doubt::Path => "it happens on a path that values which were not followed may rule out",
        Doubt::Synchronization => "they overlap, but the waves may wait for each other by means that are not followed",
        Doubt::Size => "they overlap in the largest workgroup, but not in each smaller one; give --workgroup",
        Doubt::UnknownCode => "code that is not followed may touch these bytes after the barrier",
        Doubt::Budget => "the search for conflicts was cut short",
    }
}

fn fault(graph: &Graph, finding: Finding, assumed_size: Option<u32>) -> Fault {
    let address = |index: InstIndex| graph.addresses[index];
    let doubt = if let Evidence::Unproved(doubt) = finding.evidence { Some(doubt) } else { None };
    let (kind, rule, fix) = match finding.cure {
        Cure::Wait { before, counter, count } => {
            let rule = match doubt {
                Some(Doubt::UnknownCode) => &AT_BARRIER,
                _ if before != finding.later => &AT_BARRIER,
                Some(_) => &COPY_UNPLACED,
                None => &COPY_OVERLAP,
            };
            let wait = Waits::NONE.with(counter, Some(count));
            (FaultKind::MissingWait, rule, Repair::Insert(wait.instructions(&graph.target)))
        }
        Cure::Barrier if doubt == Some(Doubt::Budget) => {
            (FaultKind::Race, &OVER_BUDGET, Repair::Manual("check the kernel with `wavesim run`"))
        }
        Cure::Barrier => {
            (FaultKind::Race, &LDS_RACE, Repair::Manual("wait for the first access, and put a barrier between the two"))
        }
        Cure::Pairing => {
            (FaultKind::Race, &BARRIER_PAIRING, Repair::Manual("give each `s_barrier_signal` one `s_barrier_wait`"))
        }
    };
    let is_pair = finding.cure != Cure::Pairing && doubt != Some(Doubt::Budget);
    let (producer, consumer) = (is_pair.then(|| address(finding.earlier)), address(finding.place()));
    let lds = LdsConflict {
        access: address(finding.later),
        assumed_size,
        unknown: if let Some(Doubt::Address(index, reg)) = doubt { Some((address(index), reg)) } else { None },
        overlap: if let Evidence::Overlap(overlap) = finding.evidence { Some(overlap) } else { None },
    };
    Fault {
        kind,
        severity: if doubt.is_some() { Severity::Warning } else { Severity::Error },
        doubt: doubt.map(explain),
        dependence: Dependence { rule: *rule, producer, consumer, registers: None },
        fix,
        witness: None,
        lds: Some(Box::new(lds)),
        seen_in_runs: 0,
    }
}

/// The counters of an `ordering` wait that no register needs at their counts.
fn unexplained(graph: &Graph, wait: &Inst, registers_need: Option<&Inst>) -> impl Iterator<Item = Counter> + use<> {
    let needed = registers_need.map_or(Waits::NONE, |inst| Waits::of(&graph.target, inst));
    let fields = Waits::of(&graph.target, wait).iter();
    fields.filter(move |&(counter, count)| needed.get(counter) != Some(count)).map(|(counter, _)| counter)
}

/// An `ordering` wait is `needed` once each of its counts has a dependence.
fn name_dependences(graph: &Graph, outcome: &Outcome, report: &mut Report) {
    for wait in report.waits.iter_mut().filter(|wait| wait.verdict == Verdict::Ordering) {
        let Some(index) = graph.index_of(wait.address) else { continue };
        let counters = unexplained(graph, &wait.inst, wait.registers_need.as_deref());
        let needs: Option<Vec<_>> = counters.map(|counter| outcome.needs.get(&(index, counter))).collect();
        if let Some([need, ..]) = needs.as_deref() {
            let [producer, consumer] = [need.earlier, need.later].map(|index| graph.addresses[index]);
            let rule = if need.is_same_wave { COPY_OVERLAP } else { AT_BARRIER };
            wait.reason = Some(Dependence { rule, producer: Some(producer), consumer, registers: None });
            (wait.verdict, wait.registers_need) = (Verdict::Needed, None);
        }
    }
}

/// The waits that `graph` lacks to order its accesses to LDS. Each is the weakest that completes all accesses which
/// overlap a later one, or may.
///
/// `graph` is that of a function of `module`, by its index, perhaps with waits added.
pub fn lds_waits(module: &Module, function: usize, graph: &Graph, wanted: Wanted) -> LackingWaits {
    let workgroup = module.functions[function].workgroup;
    let questions =
        Questions { workgroup, barriers_are_drained: false, is_asked: &|_, _| false, only_waits: Some(wanted) };
    let mut guards = BTreeMap::new();
    let Outcome { findings, work, is_cut_short, .. } = workgroup::prove(&Counters::new(graph), &questions);
    for finding in findings {
        if let Cure::Wait { before, counter, count } = finding.cure {
            let guard = guards.entry(before).or_insert(Waits::NONE);
            *guard = guard.and(Waits::NONE.with(counter, Some(count)));
        }
    }
    LackingWaits { waits: guards.into_iter().collect(), work, is_cut_short }
}

/// Adds the faults in LDS to the report on a function of `module`, and the dependences through LDS to its verdicts. For
/// `barriers_are_drained` see [`Questions`].
pub(super) fn check(
    module: &Module,
    function: usize,
    counters: &Counters,
    barriers_are_drained: bool,
    report: &mut Report,
) {
    let graph = counters.graph();
    // With unknown banks the proof would follow the wrong registers. The function is incomplete already.
    if graph.gaps.iter().any(|gap| gap.cause == GapCause::UnknownBanks) {
        return;
    }
    let mut asked = HashSet::new();
    for wait in report.waits.iter().filter(|wait| wait.verdict == Verdict::Ordering) {
        let counters = unexplained(graph, &wait.inst, wait.registers_need.as_deref());
        asked.extend(counters.filter_map(|counter| Some((graph.index_of(wait.address)?, counter))));
    }
    let is_asked = &|index, counter| asked.contains(&(index, counter));
    let workgroup = module.functions[function].workgroup;
    let mut outcome =
        workgroup::prove(counters, &Questions { workgroup, barriers_are_drained, is_asked, only_waits: None });
    if graph.gaps.is_empty() {
        name_dependences(graph, &outcome, report);
        report.is_left_to_run = outcome.is_left_to_run;
    } else {
        // An error on a known path stands. Of the rest, the report says already that it is incomplete.
        outcome.findings.retain(Finding::is_proven);
        outcome.conflicts.retain(Finding::is_proven);
    }

    // The counters alone warn of any DS access in flight at a barrier. The addresses know better.
    let is_settled = outcome.is_complete && workgroup != WorkgroupSize::Unstated;
    let found: Vec<Fault> =
        outcome.findings.into_iter().map(|finding| fault(graph, finding, outcome.assumed_size)).collect();
    report.lds_conflicts = outcome.conflicts.into_iter().map(|it| fault(graph, it, outcome.assumed_size)).collect();
    let places: HashSet<u64> = found.iter().map(|fault| fault.dependence.consumer).collect();
    report.faults.retain(|fault| {
        fault.dependence.rule != AT_BARRIER || !is_settled && !places.contains(&fault.dependence.consumer)
    });
    report.faults.extend(found);
    report.faults.sort_by_key(|fault| fault.dependence.consumer);
}
