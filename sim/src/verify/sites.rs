//! Which instructions get a verdict, and which of them look idle but are not.

use super::inherited;
use super::witness::Lead;
use analysis::flow::Graph;
use analysis::loops;
use decoder::class::Arith;
use decoder::pc_relative::PcTracker;
use decoder::{Feature, Inst, Kind, Module, Operand, Regs, Role, Target, Traits, Unit};
use hardware::Citation;
use hardware::hazards::layout;
use std::collections::BTreeMap;
use std::ops::Range;

hardware::citations! {
    pub COUNT_IN_REGISTER = "count-in-register", "its threshold is in a register, so it may be anything", "AMD's RDNA guides";
    pub WAITS_FOR_ALL = "wait-idle", "it waits for all activity, not only for the counters", "AMD's RDNA guides";
    pub UNMODELLED_FIELD = "unmodelled-field", "no rule that wavesim knows uses this field alone", "LLVM 22";
    pub EXPERT_FIELD = "expert-mode-field", "in expert mode it may stand in for an interlock that no rule describes", "LLVM 22";
    pub VSRC_ORDER = "order-vm-vsrc", "in CU mode it is how a release orders memory", "Mesa's ACO";
    pub UNKNOWN_NEIGHBOUR = "unknown-neighbour",
        "the code on the other side of a call, a return or the function's start may rely on it", "Mesa's ACO";
    PC_RELATIVE = "pc-relative", "the offset that is added to the result of s_getpc allows for its 4 bytes", "LLVM 22";
    DS_NOP_RUN = "ds-nop-run", "a run of ds_nop makes the chip forget which SGPRs a VALU has read", "LLVM 22";
    LATER_LLVM = "later-llvm", "later LLVM, or ROCm's, puts a v_nop here", "LLVM after 22";
}

/// A kind of instruction that gets a verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Site {
    Wait,
    AluWait,
    Nop,
    /// An instruction with no effect, which has no weaker form.
    Filler,
}

impl Site {
    #[inline]
    pub fn of(target: &Target, inst: &Inst) -> Option<Site> {
        match inst.kind() {
            Kind::Wait(_) => Some(Site::Wait),
            Kind::WaitAlu => Some(Site::AluWait),
            Kind::Nop => Some(Site::Nop),
            Kind::VNop => Some(Site::Filler),
            Kind::DsNop if target.has(Feature::SgprReadHazard) => Some(Site::Filler),
            Kind::Arith(Arith::Move) if is_mitigating_move(target, inst) => Some(Site::Filler),
            _ => None,
        }
    }
}

/// `v_mov_b32 vN, vN`, `s_mov_b32 null, 0` and `s_mov_b64 vcc, vcc`, where a rule asks for them.
fn is_mitigating_move(target: &Target, inst: &Inst) -> bool {
    let (result, source) = (inst.regs(Role::Dst), inst.regs(Role::Src0));
    match inst.unit() {
        Unit::Salu if target.has(Feature::ScalarWarHazards) => inst.operand(Role::Dst) == Some(Operand::Null),
        Unit::Salu => target.has(Feature::PartialVccHazard) && result == Some(Regs::VCC) && source == result,
        _ => {
            let is_whole = || inst.accesses().iter().all(|access| access.is_whole());
            let is_plain = || !inst.is(Traits::MODIFIED | Traits::DPP | Traits::SDWA) && is_whole();
            target.has(Feature::CmpxPermlaneHazard) && source == result && is_plain()
        }
    }
}

/// What the code around a site says of deleting it.
pub(super) struct Surroundings<'a> {
    graph: &'a Graph,
    fill: &'a [Range<u64>],
    spacers: Vec<(Range<u32>, u32, &'static Citation)>,
    /// The instructions between an `s_getpc` and the last add that uses a literal, sorted.
    after_get_pc: Vec<(Range<u32>, u32)>,
    loop_heads: Vec<u32>,
    /// The instructions that unknown code may have left a hazard open for, sorted.
    after_unknown: Vec<u32>,
}

impl<'a> Surroundings<'a> {
    pub fn new(module: &'a Module, graph: &'a Graph) -> Surroundings<'a> {
        Surroundings {
            graph,
            fill: &module.fill,
            spacers: layout::spacers(graph),
            after_get_pc: pc_relative_spans(graph),
            loop_heads: loops::tops(graph),
            after_unknown: inherited::mitigations(graph),
        }
    }

    /// The layout rule that deleting an instruction would break.
    pub fn spacer(&self, index: u32) -> Option<Lead> {
        // They are sorted by their starts, and none is longer than a clause.
        let near =
            &self.spacers[self.spacers.partition_point(|spacer| spacer.0.start + layout::LONGEST_SPACER <= index)..];
        near.iter()
            .take_while(|spacer| spacer.0.start <= index)
            .find(|spacer| spacer.0.contains(&index))
            .map(|&(_, misfit, rule)| Lead::at(rule, misfit))
    }

    /// Whether an instruction is there to align what follows.
    pub fn is_fill(&self, index: u32) -> bool {
        let graph = self.graph;
        let address = graph.addresses[index as usize];
        if self
            .fill
            .get(self.fill.partition_point(|fill| fill.end <= address))
            .is_some_and(|fill| fill.contains(&address))
        {
            return true;
        }
        // In a binary: a run of `s_nop 0` up to an aligned loop head, or up to the preload entry.
        let is_filler = |&index: &u32| {
            graph.insts[index as usize].kind() == Kind::Nop && graph.insts[index as usize].immediate() == 0
        };
        let end = index + (index..graph.own).take(64).take_while(is_filler).count() as u32;
        let is_entry = || graph.entries.iter().any(|&entry| graph.blocks[entry as usize].insts.start == end);
        end > index
            && graph.addresses[end as usize].is_multiple_of(32)
            && (self.loop_heads.binary_search(&end).is_ok() || is_entry())
    }

    /// The unmodelled point that speaks against deleting an instruction.
    pub fn keeps(&self, index: u32) -> Option<Lead> {
        let Graph { insts, target, .. } = self.graph;
        let spans = &self.after_get_pc[self.after_get_pc.partition_point(|(span, _)| span.end <= index)..];
        if let Some((_, add)) = spans.first().filter(|(span, _)| span.contains(&index)) {
            return Some(Lead::at(&PC_RELATIVE, *add));
        }
        let neighbours = || insts[index.saturating_sub(1) as usize..].iter().take(4).map(Inst::kind);
        let near_entry = self.graph.is_entry && index < 4;
        match insts[index as usize].kind() {
            Kind::DsNop => Some(Lead::at(&DS_NOP_RUN, index)),
            Kind::VNop if target.has(Feature::CoexecutionHazards) => {
                let is_asked_for = near_entry || neighbours().any(|kind| matches!(kind, Kind::PermPk16 | Kind::SetReg));
                is_asked_for.then(|| Lead::at(&LATER_LLVM, index))
            }
            _ => None,
        }
    }

    /// Whether other code may have left a hazard open that an instruction helps to end.
    pub fn follows_unknown_code(&self, index: u32) -> bool {
        self.after_unknown.binary_search(&index).is_ok()
    }

    /// The barrier or release that directly follows a wait, but for other waits.
    pub fn release_after(&self, index: u32) -> Option<u32> {
        let graph = self.graph;
        let next =
            (index + 1..graph.own).find(|&next| Site::of(&graph.target, &graph.insts[next as usize]).is_none())?;
        let inst = &graph.insts[next as usize];
        (matches!(inst.kind(), Kind::Barrier | Kind::BarrierSignal) || inst.is(Traits::ATOMIC | Traits::COHERENT))
            .then_some(next)
    }
}

/// For each `s_getpc`, the instructions up to the last add of a literal to its result, and that add.
fn pc_relative_spans(graph: &Graph) -> Vec<(Range<u32>, u32)> {
    let (mut tracker, mut last_adds) = (PcTracker::default(), BTreeMap::new());
    for (index, (inst, &address)) in (0..graph.own).zip(graph.insts.iter().zip(&graph.addresses)) {
        if let Some(used) = tracker.step(inst, address)
            && matches!(inst.kind(), Kind::Arith(Arith::Add | Arith::AddCarry))
            && inst.size() > 4
        {
            last_adds.extend(graph.index_of(used.get_pc).map(|get_pc| (get_pc, index)));
        }
    }
    last_adds.into_iter().map(|(get_pc, add)| (get_pc + 1..add, add)).collect()
}
