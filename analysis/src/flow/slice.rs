//! The instructions and the scalar registers that may decide a branch.

use super::{Block, BlockIndex, Exit, Graph, InstIndex};
use crate::value::{is_followed, is_plain_alu, scalars};
use decoder::class::Condition;
use decoder::{Inst, Kind, Operand, Reg, Regs, Role, Traits};
use smallvec::SmallVec;
use std::ops::Range;

/// How an instruction's scalar results follow from its sources.
#[derive(Clone, Copy)]
pub(super) enum Effect {
    Unknown,
    /// It is scalar arithmetic.
    Computes,
    /// It gives the active lanes of a mask, or those that the mask lacks. LLVM copies and inverts a uniform flag so: by
    /// `v_cndmask_b32` of 0 and 1, and then `v_cmp_ne_u32`.
    CopiesMask {
        mask: Regs,
        inverts: bool,
    },
}

/// An instruction that writes scalar registers.
pub(super) struct Write {
    pub index: InstIndex,
    pub effect: Effect,
    pub written: u128,
    /// Those of `written` that may decide a branch.
    pub used: u128,
}

impl Write {
    /// The [`scalars`] that its results follow from.
    fn read(&self, graph: &Graph) -> u128 {
        match self.effect {
            Effect::Unknown => 0,
            Effect::Computes => {
                graph.insts[self.index].sources().fold(0, |all, source| all | scalars::of(source.regs()))
            }
            Effect::CopiesMask { mask, .. } => scalars::of(mask) | scalars::of(lane_mask(graph, Reg::EXEC_LO)),
        }
    }
}

/// What a conditional branch with two sides tests.
#[derive(Clone, Copy)]
pub(super) struct Tested {
    pub regs: Regs,
    pub jumps_if_zero: bool,
}

impl Tested {
    pub fn at(graph: &Graph, block: &Block) -> Option<Tested> {
        let (regs, jumps_if_zero) = match graph.insts[block.insts.last()].kind() {
            _ if block.next.len() != 2 => return None,
            Kind::BranchIf(Condition::Scc(jumps_on)) => (Regs::one(Reg::SCC), !jumps_on),
            Kind::BranchIf(Condition::VccZero(is_zero)) => (lane_mask(graph, Reg::VCC_LO), is_zero),
            Kind::BranchIf(Condition::ExecZero(is_zero)) => (lane_mask(graph, Reg::EXEC_LO), is_zero),
            _ => return None,
        };
        Some(Tested { regs, jumps_if_zero })
    }

    /// Whether a side of the branch may be dropped. A branch on EXEC only shows that some lane is on.
    pub fn can_be_decided(self) -> bool {
        self.regs.first != Reg::EXEC_LO
    }
}

/// The registers from `first` on that have a bit for each lane.
pub(super) fn lane_mask(graph: &Graph, first: Reg) -> Regs {
    Regs::new(first, 1 + u16::from(graph.target.is_wave64()))
}

pub(super) struct Slice {
    writes: Vec<Write>,
    /// For each block, its part of `writes`.
    of_block: Vec<Range<usize>>,
    /// For each block, the [`scalars`] that may yet decide a branch at its start.
    pub live: Vec<u128>,
}

impl Slice {
    pub fn of(graph: &Graph) -> Slice {
        let count = graph.blocks.len();
        let mut slice = Slice { writes: Vec::new(), of_block: Vec::with_capacity(count), live: vec![0; count] };
        graph.blocks.iter().for_each(|block| slice.add(graph, block));
        // A sweep from the last block to the first has missed nothing unless a loop's header changed in it.
        let (mut is_read_early, mut is_stale) = (vec![false; count], true);
        while std::mem::take(&mut is_stale) {
            for (number, block) in BlockIndex::enumerate(&graph.blocks).rev() {
                block.next.iter().for_each(|&next| is_read_early[next] |= next <= number);
                let tested = Tested::at(graph, block).filter(|tested| tested.can_be_decided());
                let mut live = slice.live_after(block) | tested.map_or(0, |tested| scalars::of(tested.regs));
                for write in slice.writes[slice.of_block[number].clone()].iter_mut().rev() {
                    write.used = write.written & live;
                    if write.used != 0 {
                        live = live & !write.written | write.read(graph);
                    }
                }
                is_stale |= std::mem::replace(&mut slice.live[number], live) != live && is_read_early[number];
            }
        }
        slice
    }

    pub fn writes(&self, block: BlockIndex) -> &[Write] {
        &self.writes[self.of_block[block].clone()]
    }

    /// The [`scalars`] that may decide a branch in a later block.
    pub fn live_after(&self, block: &Block) -> u128 {
        block.next.iter().fold(0, |all, &next| all | self.live[next])
    }

    fn add(&mut self, graph: &Graph, block: &Block) {
        let (first, exec) = (self.writes.len(), scalars::of(lane_mask(graph, Reg::EXEC_LO)));
        // The VGPRs that hold 1 in the active lanes of a mask and 0 in the other active lanes, each with its mask.
        let mut flags: SmallVec<[(Regs, Regs); 4]> = SmallVec::new();
        for (index, inst) in block.insts.iter().zip(&graph.insts[block.insts]) {
            let runs_other_code =
                inst.kind() == Kind::Trap || block.exit == Exit::UnknownCall && index == block.insts.last();
            let written = if runs_other_code { u128::MAX } else { scalars::written_by(inst) };
            if written != 0 {
                let effect = match copied_mask(inst, &flags) {
                    Some((mask, inverts)) => Effect::CopiesMask { mask, inverts },
                    None if is_followed(inst) => Effect::Computes,
                    None => Effect::Unknown,
                };
                self.writes.push(Write { index, effect, written, used: 0 });
            }
            if !flags.is_empty() {
                let is_overwritten = |vgpr| inst.results().any(|result| result.reach().overlaps(vgpr));
                flags.retain(|&mut (vgpr, mask)| written & (scalars::of(mask) | exec) == 0 && !is_overwritten(vgpr));
            }
            if let Some(flag) = flag_in_vgpr(inst) {
                flags.push(flag);
            }
        }
        self.of_block.push(first..self.writes.len());
    }
}

fn is_plain(inst: &Inst, kind: Kind) -> bool {
    inst.kind() == kind && is_plain_alu(inst) && !inst.is(Traits::MAY_BE_SKIPPED | Traits::UNRESOLVED)
}

/// The VGPR and the mask of `v_cndmask_b32 VGPR, 0, 1, MASK`.
fn flag_in_vgpr(inst: &Inst) -> Option<(Regs, Regs)> {
    let is_flag = is_plain(inst, Kind::CndMask)
        && inst.regs(Role::Src1).is_none()
        && inst.operand(Role::Src0) == Some(Operand::Const(0))
        && inst.operand(Role::Src1) == Some(Operand::Const(1));
    is_flag.then(|| inst.regs(Role::Dst).zip(inst.regs(Role::MaskIn).filter(|mask| mask.first.is_scalar())))?
}

/// The mask that a `v_cmp_ne_u32` of 0 or 1 with one of `flags` gives back, and whether it inverts it.
fn copied_mask(inst: &Inst, flags: &[(Regs, Regs)]) -> Option<(Regs, bool)> {
    let compared = is_plain(inst, Kind::CmpNe).then(|| inst.regs(Role::Src1))??;
    let &(_, mask) = flags.iter().find(|flag| flag.0 == compared)?;
    let Operand::Const(number @ (0 | 1)) = inst.operand(Role::Src0)? else { return None };
    Some((mask, number == 1))
}
