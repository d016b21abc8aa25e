//! The instructions that must execute for a wave to take its real path and touch its real addresses.
//!
//! Going backwards, each register has a *demand*: 0 if its value doesn't matter, and 1 if the next whole write meets the
//! demand. A vector write leaves inactive lanes alone, so inside a branch it meets no demand from after that branch. Each
//! restore of EXEC therefore adds one to the demands of vector registers, and the save that belongs to it takes one off.

use crate::execute::code::{Action, Decoded};
use crate::profile::reaches_memory;
use analysis::flow::{Exit, Graph, InstIndex};
use decoder::class::{Arith, Condition};
use decoder::reg::Mode;
use decoder::{Access, Inst, Kind, Reg, Regs, Role, Traits, Unit};
use std::collections::BTreeSet;

/// Demands stop growing here, so that loops come to rest.
const DEEPEST: u8 = 8;

#[derive(Clone)]
struct Demands([u8; Reg::COUNT]);

impl Demands {
    fn of(&mut self, regs: Regs) -> &mut [u8] {
        &mut self.0[regs.first.0.into()..usize::from(regs.end()).min(Reg::COUNT)]
    }

    fn read(&mut self, regs: Regs) {
        let regs = if regs.first == Reg::VCCZ { Regs::VCC } else { regs };
        self.of(regs).iter_mut().for_each(|demand| *demand = (*demand).max(1));
    }

    fn wants(&mut self, result: Access) -> bool {
        result.regs().overlaps(Regs::EXEC) || self.of(result.reach()).iter().any(|&demand| demand > 0)
    }

    /// Tells whether any has grown.
    fn join(&mut self, other: &Demands) -> bool {
        let before = self.0;
        self.0.iter_mut().zip(other.0).for_each(|(own, other)| *own = other.max(*own));
        self.0 != before
    }

    fn step_over_exec(&mut self, inst: &Inst) {
        let writes = inst.writes(Regs::EXEC);
        let change: fn(u8) -> u8 = match inst.kind() {
            Kind::Arith(Arith::Move) if !writes && inst.unit() == Unit::Salu && inst.reads(Regs::EXEC) => one_less,
            _ if !writes => return,
            Kind::Arith(Arith::AndSaveExec | Arith::Xor) => one_less,
            // From one arm of a branch to the other.
            Kind::Arith(Arith::AndNotSaveExec) => |demand| demand.max(2),
            Kind::Arith(Arith::And | Arith::AndNot) if inst.reads(Regs::EXEC) => return,
            _ if inst.is(Traits::CMPX) => return,
            _ => |demand| (demand + 1).min(DEEPEST),
        };
        let vectors = self.0[Reg::AGPR0.0.into()..].iter_mut();
        vectors.filter(|demand| **demand > 0).for_each(|demand| *demand = change(*demand));
    }
}

fn one_less(demand: u8) -> u8 {
    (demand - 1).max(1)
}

/// For each instruction, whether it must execute. Those in `stores` must, since some load reads what they write.
pub(super) fn needed(graph: &Graph, code: &[Decoded], stores: &BTreeSet<InstIndex>, has_lds: bool) -> Vec<bool> {
    if is_open(graph) {
        return vec![true; code.len()];
    }
    let mut needed: Vec<bool> = graph.insts.iter().zip(code).map(|(inst, decoded)| steers(inst, decoded)).collect();
    stores.iter().for_each(|&index| needed[index] = true);
    // Scalar stores and integer atomics are nearly always flags and counters, and cheap to compute.
    for (inst, needed) in graph.insts.iter().zip(&mut needed).filter(|_| !stores.is_empty()) {
        let is_counter = reaches_memory(inst) && inst.is(Traits::ATOMIC) && !inst.is(Traits::FLOAT_ATOMIC);
        *needed |= is_counter || inst.unit() == Unit::Smem && inst.is(Traits::STORE);
    }
    close(graph, code, &mut needed);
    let reads_lds = |inst: &Inst| inst.is(Traits::FROM_LDS) || inst.is(Traits::LOAD) && may_use_lds(inst);
    if has_lds && graph.insts.iter().zip(&needed).any(|(inst, &needed)| needed && reads_lds(inst)) {
        for (inst, needed) in graph.insts.iter().zip(&mut needed) {
            *needed |= inst.is(Traits::TO_LDS) || inst.is(Traits::STORE) && may_use_lds(inst);
        }
        close(graph, code, &mut needed);
    }
    needed
}

/// For each instruction, whether it steers the wave, or its result can reach an address or one of the instructions that
/// `is_root` selects.
pub(crate) fn feeding(graph: &Graph, code: &[Decoded], is_root: impl Fn(usize) -> bool) -> Vec<bool> {
    let (insts, is_open) = (graph.insts.iter().zip(code).enumerate(), is_open(graph));
    let mut needed =
        Vec::from_iter(insts.map(|(place, (inst, decoded))| is_open || is_root(place) || steers(inst, decoded)));
    close(graph, code, &mut needed);
    needed
}

/// Whether it can go on to code that it doesn't have.
fn is_open(graph: &Graph) -> bool {
    graph.blocks.iter().any(|block| matches!(block.exit, Exit::UnknownCall | Exit::Leave | Exit::Lost))
}

fn may_use_lds(inst: &Inst) -> bool {
    matches!(inst.unit(), Unit::Ds | Unit::Flat)
}

/// Whether it passes control on or changes a mode, and so matters whatever its results are.
fn steers(inst: &Inst, decoded: &Decoded) -> bool {
    match decoded.action {
        Action::Control(_) => true,
        Action::Unsupported(_) => matches!(inst.unit(), Unit::Control | Unit::Salu),
        Action::Alu(_) => {
            matches!(inst.kind(), Kind::IndexOn | Kind::IndexMode) || !inst.is_valu() && inst.results().next().is_none()
        }
        _ => false,
    }
}

/// Adds what feeds the instructions that are needed so far, and the addresses of all accesses.
fn close(graph: &Graph, code: &[Decoded], needed: &mut [bool]) {
    let mut at_start = vec![Demands([0; Reg::COUNT]); graph.blocks.len()];
    let mut has_grown = true;
    while std::mem::take(&mut has_grown) {
        for number in graph.block_indices().rev() {
            let (block, mut demands) = (&graph.blocks[number], Demands([0; Reg::COUNT]));
            block.next.iter().for_each(|&next| _ = demands.join(&at_start[next]));
            for index in block.insts.iter().rev() {
                step_back(&graph.insts[index], &code[index], &mut needed[index], &mut demands);
            }
            has_grown |= at_start[number].join(&demands);
        }
    }
}

fn step_back(inst: &Inst, decoded: &Decoded, needed: &mut bool, demands: &mut Demands) {
    // One half of a VOPD pair often has an address, and the other nothing but data.
    let half = |access: Access| usize::from(inst.is(Traits::DUAL) && access.mode.contains(Mode::SECOND));
    let mut wanted = [*needed && !inst.is(Traits::DUAL); 2];
    inst.results().for_each(|result| wanted[half(result)] |= demands.wants(result));
    *needed |= wanted.contains(&true);
    let keeps_bits = inst.is(Traits::DPP | Traits::SDWA | Traits::MAY_BE_SKIPPED | Traits::NARROWING)
        || inst.is(Traits::SHIFTED_RESULT | Traits::HALF_RESULT);
    for result in inst.results().filter(|result| result.is_whole() && !result.mode.contains(Mode::INDEXED)) {
        let is_met = |demand: &&mut u8| **demand == 1 && !keeps_bits;
        demands.of(result.regs()).iter_mut().filter(is_met).for_each(|demand| *demand = 0);
    }
    demands.step_over_exec(inst);

    let has_addresses = reaches_memory(inst) || matches!(&decoded.action, Action::Ds(op) if op.addressing().is_some());
    for source in inst.sources() {
        if wanted[half(source)]
            || *needed && source.regs().first.is_scalar()
            || has_addresses && !matches!(source.role, Role::Data | Role::Dst)
        {
            demands.read(source.reach());
        }
    }
    match inst.kind() {
        Kind::BranchIf(Condition::Scc(_)) => demands.read(Regs::one(Reg::SCC)),
        Kind::BranchIf(Condition::VccZero(_)) => demands.read(Regs::VCC),
        _ => {}
    }
}
