//! A short cut through the ALU instructions and branches that do nothing but take time, which most of a run is.

use super::Program;
use analysis::flow::InstIndex;
use decoder::{Inst, Kind, Reg, RegDigest, Regs, Unit};
use hardware::hazards::RuleSet;

/// An unused source: it is never written, so it is always ready.
const NO_SOURCE: u16 = Reg::COUNT as u16;
/// An unused result: it is never read.
const NO_RESULT: u16 = NO_SOURCE + 1;

/// All that a wave needs of such an instruction, in one cache line.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(crate) struct Plain {
    pub touched: RegDigest,
    /// The rules that count wait states from it, and the most that they ask for.
    pub produces: RuleSet,
    pub window: u8,
    pub is_consumer: bool,
    pub issue: u16,
    pub latency: u16,
    pub sources: [u16; 8],
    pub results: [u16; 4],
}

const _: () = assert!(size_of::<Option<Plain>>() == 64);

fn slots<const N: usize>(operands: impl Iterator<Item = Regs>, unused: u16) -> Option<[u16; N]> {
    let (mut slots, mut filled) = ([unused; N], 0);
    for regs in operands {
        for reg in regs.iter() {
            *slots.get_mut(filled)? = reg.0;
            filled += 1;
        }
    }
    Some(slots)
}

impl Plain {
    /// The registers of a wave, and the two that stand for an unused source and an unused result. With a power of two, a
    /// mask can take the place of a bounds check.
    pub const SLOTS: usize = (Reg::COUNT + 2).next_power_of_two();

    /// The instruction at `index` of a program as it is written, if it is such an instruction.
    pub(crate) fn of(program: Program, index: InstIndex, inst: &Inst, interlocks: bool) -> Option<Plain> {
        let (hazards, effect) = (program.hazards, program.counters.effect(index));
        let (roles, cost) = (hazards.roles(index), program.cost(index));
        let is_hint = matches!(inst.kind(), Kind::DelayAlu | Kind::WaitAlu | Kind::Clause) && !hazards.has_rules();
        let is_branch = matches!(inst.kind(), Kind::Branch | Kind::BranchIf(_));
        let is_plain = (matches!(inst.unit(), Unit::Salu | Unit::Valu) || is_hint || is_branch)
            && !(effect.is_active || effect.meets_memory || cost.pipeline.is_some())
            && roles.wait_states == 1
            && !hazards.may_leave_marks(index)
            && !hazards.tracks_exposure();
        if !is_plain {
            return None;
        }
        let (mut sources, mut results) = ([NO_SOURCE; 8], [NO_RESULT; 4]);
        if interlocks {
            sources = slots(inst.sources().map(|source| source.regs()), NO_SOURCE)?;
            results = slots(inst.results().filter(|_| cost.latency > 0).map(|result| result.regs()), NO_RESULT)?;
        }
        Some(Plain {
            touched: effect.touched,
            produces: hazards.timed(roles.produces),
            window: roles.window,
            is_consumer: !hazards.timed(roles.consumes).is_empty(),
            issue: cost.issue,
            latency: cost.latency,
            sources,
            results,
        })
    }
}
