//! Picks the faults to report.
//!
//! One missing wait makes every later use of the result early. So once a fault is found, the
//! analysis goes on as if its smallest repair were in place, and reports only what that leaves.
//! Errors are found first, with no warning repaired, so that a warning never hides one.
//! A repair brings no fault about, so only the consumers and the hazards that the proof found are looked at.

use super::open::{self, Clash, HazardProgress, OpenHazard};
use super::pending::{self, CounterAnalysis, CounterObserver, CounterState, PendingOps};
use super::proof::Proof;
use super::report::{FaultKind, Repair};
use super::search::{Search, SearchState, SearchStep};
use super::witness::DependenceEdge;
use crate::{Op, Program};
use analysis::flow::{InstIndex, Step};
use decoder::{Inst, Unit};
use hardware::Severity;
use hardware::counters::{Counters, Waits, Weight};
use hardware::hazards::{self, Cure, Shortfall, layout};
use hardware::weighing::{Between, Dependence, Values, Violation, Weighing, weigh};
use smallvec::SmallVec;
use std::collections::BTreeMap;

/// More rounds than any consumer has rules to break.
const MOST_CURES: usize = 16;

/// What a fault is reported once for: its consumer, and where no repair is assumed, also its producer and its rule.
type FaultKey = (InstIndex, Option<(Option<InstIndex>, &'static str)>);

fn key(program: Program, edge: &DependenceEdge) -> FaultKey {
    let origin = (edge.producer.map(|producer| producer.index), edge.rule.name);
    (edge.consumer, (!program.assumes_repairs).then_some(origin))
}

/// A fault, before its witness.
pub(super) struct ProvedFault {
    pub kind: FaultKind,
    pub severity: Severity,
    pub doubt: Option<&'static str>,
    pub edge: DependenceEdge,
    pub fix: Repair,
    /// It was found under the assumption that flat accesses go to global memory.
    pub assumes_global: bool,
}

impl ProvedFault {
    fn new(
        kind: FaultKind,
        edge: DependenceEdge,
        Weighing { severity, rule, doubt }: Weighing,
        fix: Repair,
    ) -> ProvedFault {
        ProvedFault { kind, severity, doubt, edge: DependenceEdge { rule, ..edge }, fix, assumes_global: false }
    }
}

/// The findings, by consumer. `flat_as_global` are the counter facts if flat accesses go to global memory.
pub(super) fn find(program: Program, flat_as_global: Option<&Counters>, proof: &Proof) -> Vec<ProvedFault> {
    let mut findings = Vec::new();
    if !proof.missing_waits.is_empty() {
        let assuming_global = flat_as_global.map_or(program, |counters| program.with_counters(counters));
        let proved = Some(&proof.missing_waits[..]);
        let errors = missing_waits(
            assuming_global,
            Severity::Error,
            Values::Unknown,
            proved.filter(|_| flat_as_global.is_none()),
        );
        // An error that the first pass did not find holds only under the other assumption, or follows from a listed one.
        let values = if flat_as_global.is_some() { Values::NeedsFlatInLds } else { Values::Unknown };
        let mut all = missing_waits(program, Severity::Warning, values, proved);
        all.retain(|_, finding| finding.severity == Severity::Warning);
        let errors = errors
            .into_iter()
            .map(|(at, error)| (at, ProvedFault { assumes_global: flat_as_global.is_some(), ..error }));
        findings.extend(merge(errors, all));
    }
    if !proof.hazards.is_empty() {
        findings.extend(merge(
            open_hazards(program, proof, Severity::Error).into_iter(),
            open_hazards(program, proof, Severity::Warning),
        ));
    }
    let mut reached = None;
    for broken in layout::violations(program.graph) {
        if reached.get_or_insert_with(|| program.graph.reached())[broken.index] {
            let fix = broken
                .cure
                .map_or_else(Repair::Manual, |cure| repair(cure.instructions(&program.graph.target), Some(cure)));
            let edge = DependenceEdge::at(broken.rule, broken.index);
            findings.push(ProvedFault {
                kind: FaultKind::Hazard,
                severity: if broken.doubt.is_some() { Severity::Warning } else { Severity::Error },
                doubt: broken.doubt,
                edge,
                fix,
                assumes_global: false,
            });
        }
    }
    findings.sort_by_key(|finding| (finding.edge.consumer, finding.kind));
    findings
}

/// An error takes the place of a warning at the same instruction.
fn merge(
    errors: impl Iterator<Item = (FaultKey, ProvedFault)>,
    mut all: BTreeMap<FaultKey, ProvedFault>,
) -> impl Iterator<Item = ProvedFault> {
    all.extend(errors);
    all.into_values()
}

fn repair(before: Vec<Inst>, last: Option<Cure>) -> Repair {
    match last {
        Some(Cure::Rewrite(inst)) if before.is_empty() => Repair::Replace(inst),
        _ => Repair::Insert(before),
    }
}

/// A conflict with a pending operation, and its weight.
#[derive(Clone, Copy)]
struct WeighedConflict {
    edge: DependenceEdge,
    weighing: Weighing,
    /// Orders conflicts: by severity, then by how sure the code alone makes them.
    rank: (Severity, Weight),
}

/// Repairs and notes each missing wait of at least some severity.
struct WaitRepairer<'a> {
    program: Program<'a>,
    least: Severity,
    values: Values,
    /// The only instructions that can lack a wait, sorted, where the proof has shown that for these counter facts.
    consumers: Option<&'a [InstIndex]>,
}

impl WaitRepairer<'_> {
    /// The fault that `op` commits against a pending operation, if it is severe enough.
    fn weighed(&self, pending: &PendingOps, op: Op) -> Option<WeighedConflict> {
        let Program { graph, counters, .. } = self.program;
        let conflict = pending::fault(counters, pending, op)?;
        let code = pending.producer.and_then(|from| graph.insts.get(from.index.up_to(op.step.index).positions()));
        let (counter, values) = (pending.claim.slot.counter, self.values);
        let violation = Violation::MissingWait { conflict, counter, code: code.unwrap_or_default(), values };
        let weighing = weigh(&graph.target, violation).filter(|weighing| weighing.severity >= self.least)?;
        let edge = DependenceEdge::of_conflict(pending, conflict, op.step.index);
        Some(WeighedConflict { edge, weighing, rank: (weighing.severity, conflict.weight) })
    }
}

impl CounterObserver for WaitRepairer<'_> {
    /// The weightiest conflict at a consumer, or each if no repair is assumed, and the waits that end them all.
    type Note = (SmallVec<[WeighedConflict; 1]>, Waits);
    const REPAIRS: bool = true;

    fn check(&self, op: Op, state: &mut CounterState) -> Option<Self::Note> {
        if self.consumers.is_some_and(|consumers| consumers.binary_search(&op.step.index).is_err()) {
            return None;
        }
        let enters = |queue| self.program.counters.effect(op.step.index).enters(queue);
        let (mut before, mut after_issue) = (Waits::NONE, Waits::NONE);
        let (mut worst, mut each) = (None, SmallVec::new());
        for pending in &state.pending {
            let Some(weighed) = self.weighed(pending, op) else { continue };
            let (slot, age) = (pending.claim.slot, pending.youngest.age);
            let count = slot.proving_count(age);
            let wait_for = |count| Waits::NONE.with(slot.counter, Some(count));
            // The state has already counted this instruction, but the wait goes before it.
            before = before.and(wait_for(count.saturating_sub(u8::from(enters(slot.queue)))));
            after_issue = after_issue.and(wait_for(count));
            each.extend((!self.program.assumes_repairs).then_some(weighed));
            let rank = (weighed.rank, std::cmp::Reverse(count));
            if worst.is_none_or(|(known, _)| rank > known) {
                worst = Some((rank, weighed));
            }
        }
        let (_, worst) = worst?;
        if self.program.assumes_repairs {
            state.wait(after_issue);
            each.push(worst);
        }
        Some((each, before))
    }
}

fn missing_waits(
    program: Program,
    least: Severity,
    values: Values,
    consumers: Option<&[InstIndex]>,
) -> BTreeMap<FaultKey, ProvedFault> {
    // A consumer has a note for each copy of its block.
    let mut found = BTreeMap::new();
    for (conflicts, before) in CounterAnalysis::new(program).solve(&WaitRepairer { program, least, values, consumers })
    {
        for conflict in conflicts {
            let (known, waits) = found.entry(key(program, &conflict.edge)).or_insert((conflict, before));
            *waits = waits.and(before);
            if conflict.rank > known.rank {
                *known = conflict;
            }
        }
    }
    let finding = |(WeighedConflict { edge, weighing, .. }, waits): (WeighedConflict, Waits)| {
        ProvedFault::new(
            FaultKind::MissingWait,
            edge,
            weighing,
            Repair::Insert(waits.instructions(&program.graph.target)),
        )
    };
    found.into_iter().map(|(key, found)| (key, finding(found))).collect()
}

/// The most severe clash at `op`, and of those the one that lacks the most.
fn worst_clash(program: Program, op: Op, state: &open::HazardState, least: Severity) -> Option<(ProvedFault, Clash)> {
    let mut worst: Option<((Severity, u8), ProvedFault, Clash)> = None;
    for open in &state.open {
        open.progress.clashes(program.hazards, op, |clash| {
            let Some(weighing) = weigh_on_worst_path(program, op, open, clash) else { return };
            let rank = (weighing.severity, if let Shortfall::WaitStates(count) = clash.shortfall { count } else { 0 });
            if weighing.severity >= least && worst.as_ref().is_none_or(|known| rank > known.0) {
                let edge = DependenceEdge::of_clash(program, open, clash, op.step.index);
                worst = Some((
                    rank,
                    ProvedFault::new(FaultKind::Hazard, edge, weighing, Repair::Insert(Vec::new())),
                    clash,
                ));
            }
        });
    }
    worst.map(|(_, finding, clash)| (finding, clash))
}

impl SearchState for (HazardProgress, Between) {
    fn covers(&self, other: &Self) -> bool {
        self.0.covers(&other.0) && self.1 == other.1
    }
}

/// Weighs a clash on each path from its producer that is short enough for it, and gives the heaviest.
fn weigh_on_worst_path(program: Program, op: Op, open: &OpenHazard, clash: Clash) -> Option<Weighing> {
    let Program { graph, hazards, .. } = program;
    let rule = hazards.rule(clash.rule);
    let weigh_with = |between| weigh(&graph.target, Violation::Hazard { rule, sources: clash.sources, between });
    let heaviest = weigh_with(Between::default());
    let Some(producer) = open.producer else { return heaviest };
    let Some(dependence) = Dependence::of(&graph.target, rule, &graph.insts[producer.index], op.step.inst) else {
        return heaviest;
    };
    let mut lighter = None;
    let step = |(progress, between): (HazardProgress, Between), next: Op| {
        if next.step.index == op.step.index && progress.breaks(hazards, next, clash.rule) {
            match weigh_with(between) {
                weighing if weighing == heaviest => return SearchStep::Hit(()),
                weighing => lighter = lighter.or(weighing),
            }
        }
        let between = dependence.passing(between, next.step.inst);
        progress.after(hazards, next).map_or(SearchStep::Ends, |progress| SearchStep::Continues((progress, between)))
    };
    let start = (open.origin, Between::default());
    let found = Search::default().run(program, producer, start, |_, state| SearchStep::Continues(state), step);
    lighter.filter(|_| found.is_none()).or(heaviest)
}

/// Cures every clash at `op` of at least some severity, and gives the worst with all the cures.
fn cure(program: Program, op: Op, state: &mut open::HazardState, least: Severity) -> Option<ProvedFault> {
    let (hazards, target) = (program.hazards, &program.graph.target);
    let mut first = None;
    let (mut before, mut rewritten) = (Vec::new(), None);
    let mut consumer = *op.step.inst;
    for _ in 0..MOST_CURES {
        let op = Op { step: Step { inst: &consumer, ..op.step }, ..op };
        let Some((finding, clash)) = worst_clash(program, op, state, least) else { break };
        first.get_or_insert(finding);
        let cure = hazards.rule(clash.rule).cure(target, clash.shortfall, &consumer);
        for inst in cure.instructions(target) {
            state.pass_cure(hazards, &inst);
            append(&mut before, inst, program);
        }
        if let Cure::Rewrite(inst) = &cure {
            consumer = **inst;
            rewritten = Some(cure);
        }
    }
    first.map(|finding| ProvedFault { fix: repair(before, rewritten), ..finding })
}

/// Adds an instruction to a repair; two ALU waits make one.
fn append(before: &mut Vec<Inst>, inst: Inst, program: Program) {
    let is_alu_wait = |inst: &Inst| inst.unit() == Unit::Control && inst.kind() == decoder::Kind::WaitAlu;
    match before.pop_if(|last| is_alu_wait(last) && is_alu_wait(&inst)) {
        Some(last) => {
            let both = hazards::AluWaits::of(&last).and(hazards::AluWaits::of(&inst));
            before.extend(both.instruction(&program.graph.target));
        }
        None => before.push(inst),
    }
}

fn open_hazards(program: Program, proof: &Proof, least: Severity) -> BTreeMap<FaultKey, ProvedFault> {
    let findings = open::solve(
        program,
        |origin| proof.may_clash(origin),
        |_, op, state, notes| {
            if proof.hazards.binary_search(&op.step.index).is_err() {
                return;
            }
            let cured = match program.assumes_repairs {
                true => Vec::from_iter(cure(program, op, state, least)),
                false => state.each_alone().filter_map(|mut alone| cure(program, op, &mut alone, least)).collect(),
            };
            if let Some(notes) = notes {
                notes.extend(cured);
            }
        },
    );
    let mut found: BTreeMap<FaultKey, ProvedFault> = BTreeMap::new();
    for finding in findings {
        let key = key(program, &finding.edge);
        if found.get(&key).is_none_or(|known| finding.severity > known.severity) {
            found.insert(key, finding);
        }
    }
    found
}
