//! Marks the instructions that VSKIP may skip, by the known bits of what is written to MODE.

use super::{Exit, Graph, Step};
use crate::value::{Registers, Value};
use decoder::class::Arith;
use decoder::isa::HwReg;
use decoder::{Feature, Inst, Kind, Role, Traits, Unit};

/// The bit of MODE that is VSKIP, up to gfx9.
const VSKIP_BIT: u32 = 28;

/// Which bit of its SGPR or constant stands for VSKIP, if an `s_getreg` or `s_setreg` covers that.
fn place_in_field(inst: &Inst) -> Option<u32> {
    let field = HwReg::of(inst).filter(|reg| reg.id == HwReg::MODE && reg.bits >> VSKIP_BIT & 1 != 0)?;
    Some(VSKIP_BIT - field.bits.trailing_zeros())
}

fn sets_vskip(inst: &Inst) -> bool {
    inst.kind() == Kind::SetVskip || inst.kind() == Kind::SetReg && place_in_field(inst).is_some()
}

#[derive(Clone, Default)]
struct State {
    may_skip: bool,
    /// Only the scalar ones, since a write of the others may be skipped.
    registers: Registers,
}

impl State {
    fn step(&mut self, Step { inst, exit, .. }: Step) {
        let writes_only_vectors = inst.results().all(|result| result.regs().first.is_vector());
        if writes_only_vectors && !matches!(inst.unit(), Unit::Salu | Unit::Control) {
            return;
        }
        let (place, registers) = (place_in_field(inst), &mut self.registers);
        if sets_vskip(inst) {
            let place = place.map_or_else(|| registers.operand(inst, Role::Src1, 0), Value::constant);
            let shifted = Value::apply(Arith::ShiftRight, &registers.operand(inst, Role::Src0, 0), &place);
            self.may_skip = Value::apply(Arith::And, &shifted, &Value::constant(1)).contains(1);
        }
        registers.step(inst, Value::ANY);
        registers.retain(|reg, _| !reg.is_vector() && exit != Exit::UnknownCall);
        if let (Kind::GetReg, Some(field), Some(saved)) = (inst.kind(), HwReg::of(inst), inst.regs(Role::Dst)) {
            let clear = place.filter(|_| !self.may_skip).map_or(0, |place| 1 << place);
            let possible = field.bits >> field.bits.trailing_zeros() & !clear;
            registers.set(saved.first, Value::apply(Arith::And, &Value::ANY, &Value::constant(possible)));
        }
    }

    fn join(&mut self, other: &State) -> bool {
        let starts_to_skip = other.may_skip && !std::mem::replace(&mut self.may_skip, true);
        self.registers.join_bits(&other.registers) || starts_to_skip
    }
}

pub(super) fn apply(graph: &mut Graph) {
    if !graph.target.has(Feature::Vskip) || !graph.insts.iter().any(sets_vskip) {
        return;
    }
    // Copies of a block share their instructions, so one copy is enough.
    let mut may_skip = vec![false; graph.insts.len()];
    graph.for_each_state(&State::default(), State::step, State::join, |_, step, state| {
        may_skip[step.index] |= state.may_skip;
    });
    for (inst, _) in graph.insts.iter_mut().zip(may_skip).filter(|&(_, may_skip)| may_skip) {
        if inst.is(Traits::STAND_IN) {
            inst.add_traits(Traits::IN_MODE);
        } else if !matches!(inst.unit(), Unit::Salu | Unit::Smem | Unit::Control) {
            inst.add_traits(Traits::MAY_BE_SKIPPED);
        }
    }
}
