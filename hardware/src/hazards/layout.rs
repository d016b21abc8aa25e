//! Rules about how code is laid out, which have no producer and hold whatever the path.

use super::rule::Cure;
use crate::Citation;
use analysis::flow::{Graph, InstIndex, InstRange};
use decoder::{Feature, Inst, Kind, Reg, Role, Traits, Unit};
use std::cell::LazyCell;

citations! {
    pub MALFORMED_CLAUSE = "malformed-clause",
        "a clause may hold no counter wait, SALU, branch, export or message, and on gfx10.1 no NSA image instruction",
        "AMD's RDNA guides; LLVM 22";
    pub BRANCH_OFFSET = "branch-offset-3f", "a branch whose offset field is 0x3f misbehaves", "LLVM 22 and Mesa's ACO";
    SHIFT_AMOUNT = "shift64-high-reg",
        "a 64-bit shift may not take its amount from the last VGPR of a group of 8 if the next is not allocated",
        "LLVM 22";
}

/// An instruction that breaks a rule by where it stands, or by its own operands.
#[derive(Clone, Debug)]
pub struct LayoutViolation {
    /// Its index in the graph.
    pub index: InstIndex,
    /// The layout rule that it breaks.
    pub rule: &'static Citation,
    /// The change to it that helps, or what to do instead.
    pub cure: Result<Cure, &'static str>,
}

/// The instructions that an `s_clause` covers.
pub fn clause_members(graph: &Graph, clause: InstIndex) -> InstRange {
    let length = u32::from(graph.insts[clause].immediate() & 0x3f) + 1;
    let first = clause.next();
    first.up_to(first.plus(length).min(graph.own_end()))
}

/// Whether an instruction may stand inside a clause.
pub fn fits_clause(graph: &Graph, inst: &Inst) -> bool {
    match inst.unit() {
        Unit::Control => {
            matches!(inst.kind(), Kind::Nop | Kind::DelayAlu | Kind::WaitAlu | Kind::SetVgprMsb | Kind::Sleep)
        }
        Unit::Salu | Unit::Export => false,
        _ => !(inst.is(Traits::NSA) && graph.target.has(Feature::NsaClauseBug)),
    }
}

/// The violations among a function's own instructions, reachable or not.
pub fn violations(graph: &Graph) -> Vec<LayoutViolation> {
    let target = &graph.target;
    let operands = || graph.insts.iter().flat_map(|inst| inst.accesses());
    let registers_end = LazyCell::new(|| operands().map(|access| access.regs().end()).max().unwrap_or(0));
    let mut found = Vec::new();
    for (index, inst) in graph.own_insts() {
        match inst.kind() {
            Kind::Clause => {
                let fitting = clause_members(graph, index).iter().take_while(|&i| fits_clause(graph, &graph.insts[i]));
                let fitting = fitting.count();
                if fitting < clause_members(graph, index).len() {
                    let shorter = (fitting >= 2).then(|| Inst::fixed(target, &format!("s_clause {}", fitting - 1)));
                    let cure = shorter.map(|shorter| Cure::Rewrite(Box::new(shorter))).ok_or("delete the s_clause");
                    found.push(LayoutViolation { index, rule: &MALFORMED_CLAUSE, cure });
                }
            }
            Kind::Branch | Kind::BranchIf(_) if target.has(Feature::BranchOffsetBug) && inst.immediate() == 0x3f => {
                let cure = Err("put an `s_nop 0` after the branch and make its offset 0x40");
                found.push(LayoutViolation { index, rule: &BRANCH_OFFSET, cure });
            }
            Kind::Shift64
                if target.has(Feature::Shift64Bug) && shifts_by_last_register(graph, inst, *registers_end) =>
            {
                let cure = Err("move the shift amount to another VGPR, or allocate 8 more");
                found.push(LayoutViolation { index, rule: &SHIFT_AMOUNT, cure });
            }
            _ => {}
        }
    }
    found
}

/// `registers_end` is the number after the highest register that the function names.
fn shifts_by_last_register(graph: &Graph, shift: &Inst, registers_end: u16) -> bool {
    let Some(amount) = shift.regs(Role::Src0).filter(|regs| regs.first.is_vgpr()) else { return false };
    let next = amount.end() - Reg::VGPR0.0;
    next.is_multiple_of(8)
        && registers_end <= amount.end()
        && graph.descriptor.is_none_or(|descriptor| descriptor.vector_registers(&graph.target) <= next)
}

/// The most instructions in a range of [`spacers`]: those of a clause, or of 0x40 words.
pub const LONGEST_SPACER: u32 = 64;

/// The instructions whose deletion would make another break a layout rule, with that one and its rule.
pub fn spacers(graph: &Graph) -> Vec<(InstRange, InstIndex, &'static Citation)> {
    let mut found = Vec::new();
    for (index, inst) in graph.own_insts() {
        match inst.kind() {
            // The clause would take in the next instruction.
            Kind::Clause => {
                let members = clause_members(graph, index);
                if !fits_clause(graph, &graph.insts[members.end]) {
                    found.push((members, index, &MALFORMED_CLAUSE));
                }
            }
            Kind::Branch | Kind::BranchIf(_)
                if graph.target.has(Feature::BranchOffsetBug) && inst.immediate() == 0x40 =>
            {
                let end = inst.branch_target(graph.addresses[index]).and_then(|to| graph.index_of(to));
                let end = end.unwrap_or(graph.own_end()).min(index.next().plus(LONGEST_SPACER));
                found.push((index.next().up_to(end), index, &BRANCH_OFFSET));
            }
            _ => {}
        }
    }
    found
}
