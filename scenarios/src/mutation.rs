//! Tests the verdicts on real code by carrying them out.
//!
//! Each `needed` wait or nop is deleted, and weakened by one step in each field; the whole
//! verifier must then find a new fault. Each suggestion is applied; it must then find none.

use crate::cases::{line_of, verify_all};
use decoder::asm::{self, AsmError, Assembly, SourceFile, StatementKind};
use decoder::{Field, Inst, Kind, Target};
use hardware::Severity;
use hardware::counters::Waits;
use hardware::hazards::{self, AluField, AluWaits};
use sim::verify::{self, FaultKind, Judgement, Repair, Report, Verdict};
use std::collections::BTreeMap;

/// What came of the mutations of some files.
#[derive(Debug, Default)]
pub struct Survey {
    /// How many waits and nops have each verdict.
    pub verdicts: BTreeMap<Verdict, usize>,
    /// How many weakenings of `needed` ones were caught.
    pub caught: usize,
    /// How many suggestions were applied with no new fault.
    pub applied: usize,
    /// Each mutation that came out otherwise, and each function that is incomplete.
    pub failures: Vec<String>,
}

/// A fault by the lines of its producer and consumer, with its repair, so that one which has grown counts as new.
type Signature = (Option<u32>, u32, FaultKind, Severity, Vec<u32>);

fn signatures(assembly: &Assembly, report: &Report) -> Vec<Signature> {
    let words = |repair: &Repair| match repair {
        Repair::Insert(insts) | Repair::Append(insts) => insts.iter().flat_map(Inst::words).copied().collect(),
        Repair::Replace(inst) => inst.words().to_vec(),
        Repair::Manual(_) => Vec::new(),
    };
    let faults = report.faults.iter();
    let line = |address| line_of(assembly, address);
    faults
        .map(|f| (f.dependence.producer.map(line), line(f.dependence.consumer), f.kind, f.severity, words(&f.fix)))
        .collect()
}

/// Each form of a wait or nop that is one step weaker, and still does something.
pub fn weaker_forms(target: &Target, inst: &Inst) -> Vec<Inst> {
    match inst.kind() {
        Kind::Nop => {
            let shorter = hazards::wait_states(target, inst).checked_sub(2);
            Vec::from_iter(shorter.and_then(|count| inst.with_field(target, Field::Simm16, count.into())))
        }
        Kind::Wait(_) if !Waits::is_idle(target, inst) => {
            let waits = Waits::of(target, inst);
            waits.iter().filter_map(|(counter, _)| waits.weakened(target, counter).in_place_of(target, inst)).collect()
        }
        Kind::WaitAlu => {
            let waits = AluWaits::on(target, inst);
            let weaker =
                AluField::ALL.into_iter().filter_map(|field| Some(waits.with(field, Some(waits.get(field)? + 1))));
            weaker.filter(|&weaker| weaker != AluWaits::NONE).filter_map(|it| it.in_place_of(target, inst)).collect()
        }
        _ => Vec::new(),
    }
}

/// Deletion, and each weaker form that must give a fault too.
fn weakenings(target: &Target, wait: &Judgement) -> Vec<Option<Inst>> {
    // A wait that a hazard needs may be there as a wait state, whatever its counts.
    let serves_hazard = wait.reason.as_ref().is_some_and(|reason| {
        let counts_wait_states =
            |rule: &hazards::Rule| rule.citation == reason.rule && rule.citation.name != "async-arrive";
        let is_spacer = reason.producer.is_none();
        is_spacer
            || hazards::rules(target)
                .any(|rule| counts_wait_states(rule) && matches!(rule.span, hazards::Span::WaitStates { .. }))
    });
    let weaker =
        weaker_forms(target, &wait.inst).into_iter().filter(|_| wait.inst.kind() == Kind::Nop || !serves_hazard);
    [None].into_iter().chain(weaker.map(Some)).collect()
}

impl Survey {
    /// Mutates each wait and nop of `source` that stands on a line of its own, outside macros.
    ///
    /// # Errors
    /// If `source` doesn't assemble.
    pub fn add(&mut self, source: &SourceFile, options: &asm::Options) -> Result<(), AsmError> {
        let assembly = asm::assemble(source, options)?;
        for (function, report) in verify_all(&assembly, &verify::Options::PROOF_ONLY).iter().enumerate() {
            let target = assembly.module.functions[function].target;
            let before = signatures(&assembly, report);
            let place = |address| format!("{}:{}", source.path().display(), line_of(&assembly, address));
            self.failures.extend(report.incomplete.iter().map(|gap| format!("{}: {}", place(gap.address), gap.text)));
            for wait in &report.waits {
                *self.verdicts.entry(wait.verdict).or_default() += 1;
                let forms = match wait.verdict {
                    Verdict::Needed => weakenings(&target, wait),
                    Verdict::Redundant | Verdict::TooStrong => vec![wait.suggestion.as_deref().copied()],
                    _ => continue,
                };
                for form in forms {
                    let text = form.map_or_else(String::new, |inst| inst.text(&target).to_string());
                    let Some(mutant) = rewritten(source, &assembly, wait.address, &text) else { continue };
                    let mutant = asm::assemble(&mutant, options)?;
                    let report = verify::verify(&mutant.module, function, &verify::Options::PROOF_ONLY);
                    let is_caught = signatures(&mutant, &report).iter().any(|fault| !before.contains(fault));
                    match (wait.verdict, is_caught) {
                        (Verdict::Needed, true) => self.caught += 1,
                        (Verdict::Redundant | Verdict::TooStrong, false) if report.is_complete() => self.applied += 1,
                        (verdict, _) => {
                            self.failures.push(format!("{}: {}, as `{text}`", place(wait.address), verdict.name()))
                        }
                    }
                }
            }
        }
        Ok(())
    }
}

/// The file with another text for the instruction at `address`, on the same line. There is none if a macro makes it.
pub fn rewritten(source: &SourceFile, assembly: &Assembly, address: u64, text: &str) -> Option<SourceFile> {
    let statement = assembly.map.statement_at(address).filter(|s| s.kind == StatementKind::Instruction)?;
    if assembly.map.stack(statement).next().is_some() {
        return None;
    }
    let (start, span) = (source.line_range(statement.location.line)?.start, statement.location.span());
    let mut edited = source.text().to_owned();
    edited.replace_range(start + span.start..start + span.end, text);
    Some(SourceFile::new(source.path(), edited.into_bytes()))
}
