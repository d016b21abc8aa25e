//! Picks the faults to report.
//!
//! One missing wait makes every later use of the result early. So once a fault is found, the
//! analysis goes on as if its smallest repair were in place, and reports only what that leaves.
//! Errors are found first, with no warning repaired, so that a warning never hides one.

use super::open::{self, Clash, Open, Progress};
use super::pending::{self, Analysis, State, Watcher};
use super::proof::Proof;
use super::report::{FaultKind, Repair};
use super::search::{Place, Search};
use super::witness::{Lead, Thread};
use crate::{Op, Program};
use analysis::flow::Step;
use decoder::{Inst, RegSet, Regs, Traits, Unit};
use hardware::Severity;
use hardware::counters::{Counters, Queue, Waits, Weight};
use hardware::hazards::{self, Cure, OLDER_MFMA, Shortfall, layout};
use std::collections::BTreeMap;

const FLAT_DOUBT: &str = "it holds only if a flat address points into LDS, which the code doesn't show";
const OVERWRITTEN_DOUBT: &str =
    "an SALU writes the register in between, which ends a hazard for Mesa's ACO but not for LLVM 22";
const TRANSLATED_DOUBT: &str = "a load in between overwrites the source of an access, after which LLVM takes that one and all older for translated";
/// More rounds than any consumer has rules to break.
const MOST_CURES: usize = 16;

/// A fault, before its witness.
pub(super) struct Finding {
    pub kind: FaultKind,
    pub severity: Severity,
    pub doubt: Option<&'static str>,
    pub lead: Lead,
    pub fix: Repair,
    /// It was found under the assumption that flat accesses go to global memory.
    pub assumes_global: bool,
}

/// The findings, by consumer. `hopeful` are the facts if flat accesses go to global memory.
pub(super) fn find(program: Program, hopeful: Option<&Counters>, proof: &Proof) -> Vec<Finding> {
    let mut findings = Vec::new();
    if !proof.missing_waits.is_empty() {
        let errors =
            missing_waits(hopeful.map_or(program, |counters| program.with_counters(counters)), Severity::Error);
        let mut all = missing_waits(program, Severity::Warning);
        // What the first pass did not find is an error only under the other assumption, or follows from a listed one.
        all.retain(|consumer, finding| {
            finding.severity == Severity::Warning || hopeful.is_some() || errors.contains_key(consumer)
        });
        for finding in all.values_mut().filter(|finding| finding.severity == Severity::Error) {
            (finding.severity, finding.doubt) = (Severity::Warning, Some(FLAT_DOUBT));
        }
        let errors = errors.into_iter().map(|(at, error)| (at, Finding { assumes_global: hopeful.is_some(), ..error }));
        findings.extend(merge(errors, all));
    }
    if !proof.hazards.is_empty() {
        findings.extend(merge(
            open_hazards(program, Severity::Error).into_iter(),
            open_hazards(program, Severity::Warning),
        ));
    }
    let mut reached = None;
    for misfit in layout::misfits(program.graph) {
        if reached.get_or_insert_with(|| program.graph.reached())[misfit.index as usize] {
            let fix = misfit
                .cure
                .map_or_else(Repair::Manual, |cure| repair(cure.instructions(&program.graph.target), Some(cure)));
            let lead = Lead::at(misfit.rule, misfit.index);
            findings.push(Finding {
                kind: FaultKind::Hazard,
                severity: Severity::Error,
                doubt: None,
                lead,
                fix,
                assumes_global: false,
            });
        }
    }
    findings.sort_by_key(|finding| (finding.lead.consumer, finding.kind));
    findings
}

/// Whether a lead is about a replay that LLVM holds to be over: in the straight code before the
/// consumer, a vector load overwrites a source of the producer or of a younger access.
fn is_translated_for_llvm(program: Program, lead: &Lead) -> bool {
    let (Some(producer), Some(Thread::Claim(claim))) = (lead.producer, lead.thread) else { return false };
    claim.slot.queue == Queue::VectorReplay
        && straight_code(program, producer, lead.consumer).is_some_and(overwrites_a_source)
}

/// The instructions from `producer` up to `consumer`, if that comes later in the same block.
fn straight_code<'a>(program: Program<'a>, producer: Place, consumer: u32) -> Option<&'a [Inst]> {
    let follows = (producer.index + 1..program.graph.blocks[producer.block as usize].insts.end).contains(&consumer);
    follows.then(|| &program.graph.insts[producer.index as usize..consumer as usize])
}

/// Whether a vector load of `insts` overwrites a source of a vector access before it.
pub(crate) fn overwrites_a_source(insts: &[Inst]) -> bool {
    let mut held = RegSet::default();
    insts.iter().filter(|inst| inst.unit().is_vmem()).any(|inst| {
        let overwrites = inst.results().any(|result| held.overlaps(result.regs()));
        inst.sources().for_each(|source| held.insert(source.regs()));
        overwrites
    })
}

/// An error takes the place of a warning at the same instruction.
fn merge(
    errors: impl Iterator<Item = (u32, Finding)>,
    mut all: BTreeMap<u32, Finding>,
) -> impl Iterator<Item = Finding> {
    all.extend(errors);
    all.into_values()
}

fn repair(before: Vec<Inst>, last: Option<Cure>) -> Repair {
    match last {
        Some(Cure::Rewrite(inst)) if before.is_empty() => Repair::Replace(inst),
        _ => Repair::Insert(before),
    }
}

/// Repairs and notes each missing wait of at least some severity.
struct WaitRepairer<'a> {
    program: Program<'a>,
    least: Weight,
    /// The weightiest conflict at each consumer, and the waits that end all of them.
    found: Option<BTreeMap<u32, (Weight, Lead, Waits)>>,
}

impl Watcher for WaitRepairer<'_> {
    fn meet(&mut self, _: u32, op: Op, state: &mut State) {
        let counters = self.program.counters;
        let enters = |queue| counters.effect(op.step.index).enters(queue);
        let (mut before, mut after_issue) = (Waits::NONE, Waits::NONE);
        let mut worst = None;
        for pending in &state.pending {
            let Some(conflict) = pending::fault(counters, pending, op) else { continue };
            let lead = Lead::of_conflict(pending, conflict, op.step.index);
            let most = if is_translated_for_llvm(self.program, &lead) { Weight::Possible } else { Weight::Certain };
            let weight = conflict.weight.min(most);
            if weight < self.least {
                continue;
            }
            let (slot, age) = (pending.claim.slot, pending.youngest.age);
            let count = slot.proving_count(age);
            // The state has already counted this instruction, but the wait goes before it.
            before =
                before.and(Waits::NONE.with(slot.counter, Some(count.saturating_sub(u8::from(enters(slot.queue))))));
            after_issue = after_issue.and(Waits::NONE.with(slot.counter, Some(count)));
            let rank = (weight, std::cmp::Reverse(count));
            if worst.is_none_or(|(known, _)| rank > known) {
                worst = Some((rank, lead));
            }
        }
        let Some(((weight, _), lead)) = worst else { return };
        state.wait(after_issue);
        if let Some(found) = &mut self.found {
            let known = found.entry(op.step.index).or_insert((weight, lead, before));
            *known = if weight > known.0 {
                (weight, lead, known.2.and(before))
            } else {
                (known.0, known.1, known.2.and(before))
            };
        }
    }
}

fn missing_waits(program: Program, least: Severity) -> BTreeMap<u32, Finding> {
    let least = if least == Severity::Error { Weight::Certain } else { Weight::Order };
    let mut repairer = WaitRepairer { program, least, found: None };
    let analysis = Analysis::new(program);
    let starts = analysis.solve_with(&mut repairer);
    repairer.found = Some(BTreeMap::new());
    analysis.review(starts, &mut repairer);
    let finding = |(weight, lead, waits): (Weight, Lead, Waits)| Finding {
        kind: FaultKind::MissingWait,
        severity: if weight == Weight::Certain { Severity::Error } else { Severity::Warning },
        doubt: is_translated_for_llvm(program, &lead).then_some(TRANSLATED_DOUBT),
        lead,
        fix: Repair::Insert(waits.instructions(&program.graph.target)),
        assumes_global: false,
    };
    repairer.found.into_iter().flatten().map(|(consumer, found)| (consumer, finding(found))).collect()
}

/// The most severe clash at `op`, and of those the one that lacks the most.
fn worst_clash(program: Program, op: Op, state: &open::State, least: Severity) -> Option<(Finding, Clash)> {
    let mut worst: Option<((Severity, u8), Finding, Clash)> = None;
    for open in &state.open {
        open.progress.clashes(program.hazards, op, |clash| {
            let (mut severity, mut doubt) = program.hazards.weigh(program.hazards.rule(clash.rule), clash.sources);
            let mut lead = Lead::of_clash(program, open, clash, op.step.index);
            if is_behind_nearer_mfma(program, op, open, clash) {
                (severity, lead.rule) = (Severity::Warning, &OLDER_MFMA);
            }
            if severity == Severity::Error && is_overwritten_by_salu(program, op, open, clash) {
                (severity, doubt) = (Severity::Warning, Some(OVERWRITTEN_DOUBT));
            }
            let rank = (severity, if let Shortfall::WaitStates(count) = clash.shortfall { count } else { 0 });
            if severity >= least && worst.as_ref().is_none_or(|known| rank > known.0) {
                let fix = Repair::Insert(Vec::new());
                worst = Some((
                    rank,
                    Finding { kind: FaultKind::Hazard, severity, doubt, lead, fix, assumes_global: false },
                    clash,
                ));
            }
        });
    }
    worst.map(|(_, finding, clash)| (finding, clash))
}

/// Whether the SGPRs that a VALU wrote are an SALU's by the time that `op`, in the same block, reads them.
fn is_overwritten_by_salu(program: Program, op: Op, open: &Open, clash: Clash) -> bool {
    let (Progress::Timed { .. }, Some(producer)) = (open.progress, open.producer) else { return false };
    let Some([writer, between @ ..]) = straight_code(program, producer, op.step.index) else { return false };
    let is_rewritten = |reg| between.iter().any(|inst| inst.unit() == Unit::Salu && inst.writes(Regs::one(reg)));
    clash.regs.count > 0 && writer.is_valu() && clash.regs.iter().all(is_rewritten)
}

/// Whether a nearer MFMA hides the producer on every path that is short enough for a clash.
fn is_behind_nearer_mfma(program: Program, op: Op, open: &Open, clash: Clash) -> bool {
    let (Progress::Timed { .. }, Some(producer)) = (open.progress, open.producer) else { return false };
    let older = &program.graph.insts[producer.index as usize];
    let hides = |nearer: &Inst| hazards::hides_older_mfma(nearer, older, op.step.inst, clash.regs);
    older.is(Traits::MFMA)
        && Search::default()
            .path_to_clash(program, (producer, open.origin), (op.step.index, clash.rule), hides)
            .is_none()
}

/// Cures every clash at `op` of at least some severity, and gives the worst with all the cures.
fn cure(program: Program, op: Op, state: &mut open::State, least: Severity) -> Option<Finding> {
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
    first.map(|finding| Finding { fix: repair(before, rewritten), ..finding })
}

/// Adds an instruction to a repair; two ALU waits make one.
fn append(before: &mut Vec<Inst>, inst: Inst, program: Program) {
    let is_alu_wait = |inst: &Inst| inst.unit() == Unit::Control && inst.kind() == decoder::Kind::WaitAlu;
    match before.pop_if(|last| is_alu_wait(last) && is_alu_wait(&inst)) {
        Some(last) => before
            .extend(hazards::AluWaits::of(&last).and(hazards::AluWaits::of(&inst)).instruction(&program.graph.target)),
        None => before.push(inst),
    }
}

fn open_hazards(program: Program, least: Severity) -> BTreeMap<u32, Finding> {
    let starts = open::solve(program, |_, op, state| drop(cure(program, op, state, least)));
    let mut found: BTreeMap<u32, Finding> = BTreeMap::new();
    open::review(program, starts, |_, op, state| {
        if let Some(finding) = cure(program, op, state, least)
            && found.get(&op.step.index).is_none_or(|known| finding.severity > known.severity)
        {
            found.insert(op.step.index, finding);
        }
    });
    found
}
