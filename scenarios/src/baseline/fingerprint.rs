//! Names a finding by what it is about, with no address or line.
//!
//! Baselines and code-scanning services keep these hashes. A change to what goes into one needs a new
//! [`VERSION`](super::VERSION).

use decoder::{Inst, Module, Unit};
use hardware::Severity;
use hashbrown::HashMap;
use sim::verify::{Dependence, Fault, Judgement};
use twox_hash::XxHash64;

/// A fault, or a piece of advice on a wait.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Finding {
    /// The name of the rule or the verdict.
    pub rule: &'static str,
    is_error: bool,
    producer: Option<u64>,
    /// The address of the consumer, or of the wait.
    pub address: u64,
}

impl Finding {
    pub fn of_fault(fault: &Fault) -> Finding {
        let Dependence { rule, producer, consumer, .. } = fault.dependence;
        Finding { rule: rule.name, is_error: fault.severity == Severity::Error, producer, address: consumer }
    }

    /// What a fault finds too early: its consumer, for its producer. In LDS, it is each of the two accesses, for any other.
    pub fn of_instructions(fault: &Fault) -> impl Iterator<Item = Finding> {
        let whole = Finding::of_fault(fault);
        let alone = |address| Finding { rule: fault.kind.name(), producer: None, address, ..whole };
        let findings = match &fault.lds {
            Some(conflict) => [whole.producer.map(alone), Some(alone(conflict.access))],
            None => [Some(whole), None],
        };
        findings.into_iter().flatten()
    }

    pub fn of_advice(wait: &Judgement) -> Finding {
        Finding { rule: wait.verdict.name(), is_error: false, producer: None, address: wait.address }
    }

    /// A hash of the function's name and processor, the rule, the severity and the two instructions.
    pub fn fingerprint(&self, module: &Module, function: usize) -> u64 {
        let function = &module.functions[function];
        let decode = |address| Inst::decode(&function.target, module.bytes_from(address)?).ok();
        let names = [&function.name, function.target.processor.name, self.rule].map(|name| hash(name.as_bytes()));
        let insts =
            [self.producer, Some(self.address)].map(|at| at.and_then(decode).map_or(0, |inst| of_instruction(&inst)));
        combined(names.into_iter().chain(insts).chain([self.is_error.into()]))
    }
}

fn hash(bytes: &[u8]) -> u64 {
    XxHash64::oneshot(0, bytes)
}

/// One hash of a sequence of numbers, the same on every host.
pub(super) fn combined(parts: impl IntoIterator<Item = u64>) -> u64 {
    parts.into_iter().fold(0, |so_far, part| XxHash64::oneshot(so_far, &part.to_le_bytes()))
}

/// A hash of an instruction's encoding, less the offset of a branch and the literal of a scalar instruction. Those may
/// be distances, which change when other code moves.
pub(super) fn of_instruction(inst: &Inst) -> u64 {
    const OFFSET_BITS: u32 = 16;
    match inst.words() {
        [word, ..] if inst.branch_target(0).is_some() => combined([u64::from(word >> OFFSET_BITS)]),
        [word, ..] if matches!(inst.unit(), Unit::Salu | Unit::Control) => combined([u64::from(*word)]),
        words => combined(words.iter().copied().map(u64::from)),
    }
}

/// A name for each of the faults of one function, which stays the same when other code is edited or moved.
///
/// It is a hash of the function, the rule and the two instructions. After a colon comes the fault's number among
/// those with that hash, in the order of their addresses.
pub fn fingerprints<'a>(module: &Module, function: usize, faults: impl IntoIterator<Item = &'a Fault>) -> Vec<String> {
    let mut findings = Vec::from_iter(faults.into_iter().map(Finding::of_fault).enumerate());
    findings.sort_by_key(|(_, finding)| finding.address);
    let (mut names, mut seen) = (vec![String::new(); findings.len()], HashMap::<u64, u32>::new());
    for (position, finding) in findings {
        let fingerprint = finding.fingerprint(module, function);
        let number = seen.entry(fingerprint).or_default();
        *number += 1;
        names[position] = format!("{fingerprint:016x}:{number}");
    }
    names
}
