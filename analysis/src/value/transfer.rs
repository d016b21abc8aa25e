//! The transfer function: what an instruction does to the values of registers.

use super::registers::Registers;
use super::word::{Symbol, Value};
use decoder::class::Arith;
use decoder::{Inst, Kind, Operand, Reg, Regs, Role, Traits, Unit};

/// The operands that an operation takes as its two sources.
pub(crate) fn source_roles(arith: Arith) -> [Role; 2] {
    match arith {
        Arith::AddTo | Arith::MoveIf | Arith::BitSet(_) => [Role::Src0, Role::Dst],
        _ => [Role::Src0, Role::Src1],
    }
}

/// The operands of which SCC selects one: that for 0, and that for 1.
pub(crate) fn selected_roles(inst: &Inst) -> Option<[Role; 2]> {
    let Kind::Arith(arith @ (Arith::Select | Arith::MoveIf)) = inst.kind() else { return None };
    let [if_set, if_clear] = source_roles(arith);
    Some([if_clear, if_set])
}

impl Value {
    /// One 32-bit word of an operand, where word 0 is the lowest. An operand that the instruction lacks is 0.
    pub fn of_operand(inst: &Inst, role: Role, word: u16, register: &dyn Fn(Reg) -> Value) -> Value {
        match inst.operand(role) {
            None | Some(Operand::Null) => Value::constant(0),
            Some(Operand::Const(value)) if !inst.is(Traits::UNRESOLVED) => {
                Value::constant((value >> (32 * word)) as u32)
            }
            Some(Operand::Regs(regs)) if regs.first == Reg::SHARED_BASE => Value::of_symbol(Symbol::LdsAperture),
            Some(Operand::Regs(regs)) if word < regs.count => register(Reg(regs.first.0 + word)),
            Some(_) => Value::ANY,
        }
    }
}

impl Registers {
    /// One word of an instruction's operand, as [`Value::of_operand`] counts them.
    pub fn operand(&self, inst: &Inst, role: Role, word: u16) -> Value {
        Value::of_operand(inst, role, word, &|reg| self.get(reg))
    }

    /// Executes an instruction. `next_pc` is what `s_getpc_b64` or a call would put into the low half of its result.
    pub fn step(&mut self, inst: &Inst, next_pc: Value) {
        let destination = inst.regs(Role::Dst).filter(|regs| regs.count <= 2).unwrap_or(Regs::NONE);
        let words = [0, 1].map(|word| (word < destination.count).then(|| self.result(inst, word, &next_pc)));
        inst.results().for_each(|result| _ = self.forget(result.reach()));
        destination.iter().zip(words.into_iter().flatten()).for_each(|(reg, value)| self.set(reg, value));
        if inst.writes(Regs::EXEC) {
            self.change_exec();
        }
    }

    /// The low (0) or the high (1) word of what an instruction writes to its destination.
    fn result(&self, inst: &Inst, word: u16, next_pc: &Value) -> Value {
        let kind = inst.kind();
        if matches!(kind, Kind::GetPc | Kind::SwapPc | Kind::Call) {
            return if word == 0 { *next_pc } else { Value::ANY };
        }
        if !is_plain_alu(inst) {
            return Value::ANY;
        }
        let roles = if let Kind::Arith(arith) = kind { source_roles(arith) } else { source_roles(Arith::Move) };
        let [a, b] = roles.map(|role| self.operand(inst, role, word));
        let aperture = Value::of_symbol(Symbol::LdsAperture);
        let aperture_if_any = if a == aperture || b == aperture { aperture } else { Value::ANY };
        // The check for null in a cast from LDS selects between the aperture and 0.
        let has_zero = a.as_constant() == Some(0) || b.as_constant() == Some(0);
        match kind {
            Kind::Arith(Arith::Move) => a,
            Kind::Arith(Arith::Select | Arith::MoveIf) => match self.get(Reg::SCC).as_constant() {
                Some(0) => b,
                Some(_) => a,
                None if has_zero => aperture_if_any,
                None => Value::ANY,
            },
            Kind::CndMask if has_zero => aperture_if_any,
            // An offset within LDS carries nothing into the high word.
            Kind::Arith(Arith::AddCarry) => aperture_if_any,
            Kind::Arith(Arith::Add) if word == 1 => aperture_if_any,
            Kind::ReadFirstLane => a,
            Kind::Arith(arith) if word == 0 && inst.unit() == Unit::Salu => Value::apply(arith, &a, &b),
            _ => Value::ANY,
        }
    }
}

/// Whether it is an ALU instruction that takes its operands as they are named, with no modifier or M0 index.
pub(crate) fn is_plain_alu(inst: &Inst) -> bool {
    let has_modifier = inst.is(Traits::MODIFIED | Traits::DPP | Traits::SDWA | Traits::DUAL);
    let is_indexed = || inst.accesses().iter().any(|access| access.reach() != access.regs());
    matches!(inst.unit(), Unit::Salu | Unit::Valu) && !has_modifier && !is_indexed()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(lines: &[&str]) -> Registers {
        let (target, mut registers) = ("gfx950".parse().unwrap(), Registers::with_all_lanes_on());
        lines.iter().for_each(|text| registers.step(&Inst::fixed(&target, text), Value::ANY));
        registers
    }

    #[test]
    fn a_tied_operand_is_a_source() {
        let registers =
            after(&["s_movk_i32 s0, 0x1000", "s_addk_i32 s0, 0xff00", "s_mov_b32 s1, 1", "s_cmov_b32 s1, 2"]);
        assert_eq!([0, 1].map(|number| registers.get(Reg::sgpr(number))), [Value::constant(0xf00), Value::ANY]);
    }

    #[test]
    fn lanes_that_come_back_on_are_unknown() {
        let registers = after(&["v_mov_b32 v1, 1", "s_mov_b64 exec, 3", "v_mov_b32 v2, 2", "s_mov_b64 exec, -1"]);
        assert_eq!([1, 2].map(|number| registers.get(Reg::vgpr(number))), [Value::constant(1), Value::ANY]);
    }
}
