//! Follows the result of `s_getpc_b64` down the text, to the instructions that make an address of it.
//!
//! Their offsets count bytes of code. So a listing has to spell them with labels, and an edit has to adjust them.

use crate::class::Arith;
use crate::{Inst, Kind, Operand, Reg, Regs, Role, Unit};

/// What an instruction does with the result of an `s_getpc_b64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Usage {
    /// It adds to the low half or to the whole pair, or subtracts from it.
    Offset,
    /// It adds to the high half with a carry, or subtracts with a borrow.
    Carry,
    /// It accesses memory with the pair as its base.
    Base,
}

/// One use of the result of an `s_getpc_b64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PcUse {
    /// The address of the `s_getpc_b64`.
    pub get_pc: u64,
    /// The register that got the low half.
    pub low: Reg,
    /// What is done with it.
    pub usage: Usage,
}

impl PcUse {
    /// The value of the pair: the address after the `s_getpc_b64`.
    pub fn pc(&self) -> u64 {
        self.get_pc + GET_PC_BYTES
    }
}

const GET_PC_BYTES: u64 = 4;

/// The constant of a scalar addition or subtraction.
#[derive(Clone, Copy, Debug)]
pub struct Addend {
    /// Its bits, as wide as the operation.
    pub value: u64,
    /// Whether the instruction subtracts it.
    pub is_subtracted: bool,
    /// The operand that holds it.
    pub role: Role,
}

impl Addend {
    /// That of `s_add`, `s_sub` and their forms with a carry. If both operands are constants, it is the second.
    pub fn of(inst: &Inst) -> Option<Addend> {
        let (is_subtracted, roles): (bool, &[Role]) = match (inst.unit(), inst.kind()) {
            (Unit::Salu, Kind::Arith(Arith::Add | Arith::AddCarry)) => (false, &[Role::Src1, Role::Src0]),
            (Unit::Salu, Kind::Arith(Arith::Sub | Arith::SubBorrow)) => (true, &[Role::Src1]),
            _ => return None,
        };
        roles.iter().find_map(|&role| match inst.operand(role)? {
            Operand::Const(value) => Some(Addend { value, is_subtracted, role }),
            _ => None,
        })
    }
}

/// A register pair that an `s_getpc_b64` has written.
struct Pair {
    get_pc: u64,
    regs: Regs,
    /// Whether the low half still holds the PC. The high half counts until the carry has been added to it.
    has_low: bool,
}

/// Takes instructions in the order of the text, and forgets all at one that doesn't fall through.
#[derive(Default)]
pub struct PcTracker {
    /// The oldest first.
    pairs: Vec<Pair>,
}

impl PcTracker {
    /// The value of the latest `s_getpc_b64` whose result may still be used.
    pub fn latest_pc(&self) -> Option<u64> {
        self.pairs.last().map(|pair| pair.get_pc + GET_PC_BYTES)
    }

    /// Takes in the instruction at `address`, and gives its use of a PC.
    #[inline]
    pub fn step(&mut self, inst: &Inst, address: u64) -> Option<PcUse> {
        let mut found = None;
        self.pairs.retain_mut(|pair| {
            let (low, high) = (Regs::one(pair.regs.first), Regs::one(Reg(pair.regs.end() - 1)));
            let (reads_low, reads_high) = (pair.has_low && inst.reads(low), inst.reads(high));
            let usage = match inst.kind() {
                Kind::Arith(Arith::AddCarry | Arith::SubBorrow) if reads_high => Some(Usage::Carry),
                Kind::Arith(Arith::Add | Arith::Sub) if reads_low => Some(Usage::Offset),
                _ => (reads_low && inst.regs(Role::Base) == Some(pair.regs)).then_some(Usage::Base),
            };
            found = usage.map(|usage| PcUse { get_pc: pair.get_pc, low: low.first, usage }).or(found);
            let takes_carry = !pair.has_low && reads_high;
            pair.has_low &= !inst.writes(low);
            pair.has_low || !takes_carry && !inst.writes(high)
        });
        match inst.kind() {
            Kind::GetPc => {
                self.pairs.extend(inst.regs(Role::Dst).map(|regs| Pair { get_pc: address, regs, has_low: true }));
            }
            Kind::Branch | Kind::SetPc | Kind::EndPgm => self.pairs.clear(),
            _ => {}
        }
        found
    }
}

impl Inst {
    /// The address after it, if it stands at `address`.
    #[inline]
    pub fn next_pc(&self, address: u64) -> u64 {
        address + u64::from(self.size())
    }
}

/// The address within 2 GiB of `here` whose low half is `low`.
pub fn nearest_address(here: u64, low: u32) -> u64 {
    let distance = low.wrapping_sub(here as u32) as i32;
    here.wrapping_add_signed(distance.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// For each line that uses a PC, its number, that of the `s_getpc_b64`, and the usage.
    fn uses(lines: &[&str]) -> Vec<(u64, u64, Usage)> {
        let (target, mut tracker) = ("gfx950".parse().unwrap(), PcTracker::default());
        let step = |(line, text): (u64, &&str)| Some((line, tracker.step(&Inst::fixed(&target, text), line)?));
        (0..).zip(lines).filter_map(step).map(|(line, used)| (line, used.get_pc, used.usage)).collect()
    }

    #[test]
    fn interleaved_pairs_are_told_apart_and_end_with_their_carry() {
        let found = uses(&[
            "s_getpc_b64 s[0:1]",
            "s_getpc_b64 s[2:3]",
            "s_add_u32 s0, s0, 0x100",
            "s_addc_u32 s1, s1, 0",
            "s_load_dword s4, s[2:3], 0x40",
            "s_load_dword s5, s[0:1], 0",
            "s_add_u32 s0, s0, 0x100",
            "s_branch 0",
            "s_add_u32 s2, s2, 0x100",
        ]);
        assert_eq!(found, [(2, 0, Usage::Offset), (3, 0, Usage::Carry), (4, 1, Usage::Base)]);
    }
}
