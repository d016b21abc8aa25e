//! Names what is wrong with another compiler's output, so that faults with one root fall into one group.

use crate::fuzz::Tally;
use analysis::flow::Graph;
use decoder::{Inst, Kind, Module, Traits, Unit};
use hardware::Severity;
use sim::verify::{self, Fault, FaultKind, Report, Sighting};

/// The proof alone decides what is a fault. Random runs would only add timings.
const OPTIONS: verify::Options = verify::Options { seed: 0, runs: 0 };

/// One function of a compiler's output, verified.
pub struct Verified {
    pub graph: Graph,
    pub report: Report,
}

impl Verified {
    pub fn new(module: &Module, function: usize) -> Verified {
        Verified { graph: Graph::build(module, function), report: verify::verify(module, function, &OPTIONS) }
    }

    /// The faults that are at least as severe as `least`.
    pub fn faults(&self, least: Severity) -> impl Iterator<Item = &Fault> {
        self.report.faults.iter().filter(move |fault| fault.severity >= least)
    }

    /// Counts the other faults, by rule.
    pub fn count_doubts(&self, least: Severity, tally: &mut Tally) {
        let doubts = self.report.faults.iter().filter(|fault| fault.severity < least);
        doubts.for_each(|fault| tally.count(format!("warnings: {}", fault.dependence.rule.name), 1));
    }

    /// A cause and a message, if it could not be checked completely.
    pub fn gap(&self) -> Option<(String, String)> {
        let text = &self.report.incomplete.first()?.text;
        Some(("incomplete".to_owned(), format!("`verify` gives up on the output: {text}")))
    }

    /// The place in the graph of the instruction at an address.
    pub fn place(&self, address: u64) -> Option<usize> {
        self.graph.addresses.iter().position(|&at| at == address)
    }

    fn inst(&self, address: u64) -> Option<&Inst> {
        self.graph.insts.get(self.place(address)?)
    }

    /// The places that a fault's witness executes, from its producer to its consumer.
    pub fn path(&self, fault: &Fault) -> Vec<usize> {
        let stretches = fault.witness.iter().flat_map(|witness| &witness.path.stretches);
        let addresses = &self.graph.addresses;
        stretches.flat_map(|it| (0..addresses.len()).filter(|&at| it.addresses.contains(&addresses[at]))).collect()
    }

    /// Its rule. For a result in flight, what was not waited for: whether it was then read or written is chance.
    pub fn cause(&self, fault: &Fault) -> String {
        let doubt = if fault.severity == Severity::Warning { "warning " } else { "" };
        let producer = fault.dependence.producer.and_then(|address| self.inst(address));
        let path = self.path(fault);
        let between = path.get(1..path.len().saturating_sub(1)).unwrap_or_default();
        let passes = |select: fn(&Inst) -> bool| between.iter().any(|&at| select(&self.graph.insts[at]));
        let passes_copy = passes(|inst| inst.is(Traits::TO_LDS));
        let is_plain = doubt.is_empty() && fault.dependence.rule.name.ends_with("-before-load");
        match (fault.kind, producer, fault.witness.as_ref().map(|witness| witness.saw)) {
            (FaultKind::MissingWait, Some(producer), Some(Sighting::InFlight { counter, .. })) if is_plain => {
                let past = if passes_copy && producer.unit() == Unit::Ds { ", past a load into LDS" } else { "" };
                format!("{counter} of {}{past}", kind_of(producer))
            }
            (FaultKind::Hazard, ..) if passes(calls_or_returns) => {
                format!("{doubt}hazard across a call")
            }
            (FaultKind::Hazard, _, Some(Sighting::Unmitigated { .. })) if passes_copy && doubt.is_empty() => {
                "hazard past a load into LDS".to_owned()
            }
            _ => format!("{doubt}{}", fault.dependence.rule.name),
        }
    }

    /// A fault in a sentence.
    pub fn describe(&self, fault: &Fault) -> String {
        let text = |address| self.inst(address).map(|inst| format!("`{}`", inst.text(&self.graph.target)));
        let (rule, consumer) = (&fault.dependence.rule, text(fault.dependence.consumer).unwrap_or_default());
        let after = fault.dependence.producer.and_then(text).map(|it| format!(" after {it}")).unwrap_or_default();
        format!("{consumer}{after} breaks `{}`: {}", rule.name, rule.summary)
    }
}

fn calls_or_returns(inst: &Inst) -> bool {
    matches!(inst.kind(), Kind::Call | Kind::SwapPc | Kind::SetPc)
}

fn kind_of(inst: &Inst) -> &'static str {
    match inst.unit() {
        _ if inst.is(Traits::TO_LDS) => "a load into LDS",
        _ if inst.is(Traits::GDS) => "a GDS access",
        Unit::Ds => "an LDS access",
        Unit::Flat => "a flat access",
        Unit::Image => "an image access",
        Unit::Buffer | Unit::Global | Unit::Scratch | Unit::Tensor => "a vector memory access",
        Unit::Smem => "a scalar memory access",
        Unit::LdsDir => "a direct LDS load",
        Unit::Export => "an export",
        Unit::Salu | Unit::Control | Unit::Valu => "a message or barrier",
    }
}
