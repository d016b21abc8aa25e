//! An instruction as assignments: each result register, with just the registers that it depends on.

use super::truth_table::TruthTable;
use crate::alu::AluOp;
use decoder::class::Arith;
use decoder::reg::Mode;
use decoder::{Access, Inst, Kind, Operand, Reg, Role, Target, Traits, Unit};
use smallvec::SmallVec;
use std::cell::OnceCell;
use std::rc::Rc;

/// Scalar operations that make each bit from the same bit of their sources, by the word after `s_`.
const BITWISE: [&str; 14] =
    ["mov", "not", "and", "or", "xor", "nand", "nor", "xnor", "andn1", "andn2", "orn1", "orn2", "cselect", "cmov"];

/// The integer operations of VOPD, whose pairs have no [`Kind`].
const PAIRED: [(&str, Arith); 4] = [
    ("v_dual_mov_b32", Arith::Move),
    ("v_dual_add_nc_u32", Arith::Add),
    ("v_dual_and_b32", Arith::And),
    ("v_dual_lshlrev_b32", Arith::ShiftLeftRev),
];

/// How a result follows from its inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    /// It is data, or the ALU can't compute it.
    Unknown,
    /// A scalar load, which gives the same words for the same address.
    ScalarLoad,
    Scalar,
    /// A scalar operation that works on lane masks too.
    Bitwise,
    /// Each active lane gets a function of its own inputs.
    Lanewise,
    /// The same for a bit of a lane mask. Inactive lanes get zero.
    LaneMask,
    /// Lanes read each other, so EXEC and the old result are inputs too.
    CrossLane,
    ReadFirstLane,
    ReadLane,
    WriteLane,
}

#[derive(Clone, Copy, Debug)]
pub struct Input {
    pub reg: Reg,
    pub role: Role,
}

#[derive(Clone)]
pub struct Assignment {
    pub output: Reg,
    /// The output's place in its operand: 1 for the high half of a pair.
    pub part: u16,
    pub rule: Rule,
    /// The integer operation that gives the output, if it is a plain one.
    pub arith: Option<Arith>,
    /// Which operation of a VOPD pair it is.
    pub half: usize,
    pub inputs: SmallVec<[Input; 6]>,
    /// Whether an LDS address may be computed from the output.
    pub feeds_address: bool,
    /// If it [only combines masks](Assignment::combines_masks): what the ALU has shown it to do, once that is asked.
    pub truth_table: OnceCell<Option<TruthTable>>,
    /// What the ALU executes for it, if it can, once that is asked.
    pub op: OnceCell<Option<Rc<AluOp>>>,
}

impl Assignment {
    /// Whether the bits of its inputs stand for the same lanes as those of its output. In a wave of 64, the lanes of a
    /// mask's half go by whether its register is even or odd.
    pub fn keeps_halves(&self, target: &Target) -> bool {
        let mut words = self.inputs.iter().filter(|input| input.reg != Reg::SCC);
        !target.is_wave64() || words.all(|input| input.reg.0 % 2 == self.output.0 % 2)
    }

    /// Whether it treats all bits alike, and has one or two registers for inputs.
    pub fn combines_masks(&self, target: &Target, inst: &Inst) -> bool {
        let is_fill = |role| match inst.operand(role) {
            Some(Operand::Const(value)) => {
                matches!((value >> (32 * self.part)) as u32, 0 | u32::MAX) && inst.literal().is_none()
            }
            _ => true,
        };
        self.rule == Rule::Bitwise
            && (1..=2).contains(&self.inputs.len())
            && self.inputs.iter().all(|input| input.reg != Reg::SCC)
            && self.keeps_halves(target)
            && [Role::Src0, Role::Src1].into_iter().all(is_fill)
    }

    /// Whether the result is unknown in all lanes, given which inputs are, by their places. Much of a slice is like that.
    pub fn is_made_from_data(&self, is_data: impl Fn(usize) -> bool) -> bool {
        let needs_all_inputs = match self.rule {
            Rule::Unknown => return true,
            Rule::Lanewise => !matches!(self.arith, Some(Arith::Select | Arith::Compare(_))),
            rule => rule == Rule::LaneMask,
        };
        needs_all_inputs && self.inputs.iter().enumerate().any(|(place, it)| it.role != Role::MaskIn && is_data(place))
    }
}

/// Whether an instruction picks bits out of a word by a constant, as `i % 2` does.
pub fn picks_bits(inst: &Inst) -> bool {
    let is_constant = |role| matches!(inst.operand(role), Some(Operand::Const(_)));
    matches!(stem(inst), "and" | "bfe" | "bitcmp0" | "bitcmp1" | "dual" | "bitop3")
        && (is_constant(Role::Src0) || is_constant(Role::Src1))
}

pub fn is_exec(reg: Reg) -> bool {
    matches!(reg, Reg::EXEC_LO | Reg::EXEC_HI)
}

/// The word after the `s_` or `v_` of an instruction's name.
pub fn stem(inst: &Inst) -> &'static str {
    let rest = inst.mnemonic().get(2..).unwrap_or_default();
    &rest[..rest.bytes().position(|byte| byte == b'_').unwrap_or(rest.len())]
}

fn rule(inst: &Inst, result: Access) -> Rule {
    let is_indexed = inst.accesses().iter().any(|access| access.mode.contains(Mode::INDEXED));
    let unfollowed = Traits::MFMA | Traits::WMMA | Traits::INTERP | Traits::MAY_BE_SKIPPED | Traits::STAND_IN;
    match (inst.unit(), inst.kind()) {
        // A literal that no linker has filled in is no constant.
        _ if is_indexed || inst.is(unfollowed | Traits::UNRESOLVED) => Rule::Unknown,
        (Unit::Smem, _) if inst.is(Traits::LOAD) && !inst.is(Traits::ATOMIC | Traits::COHERENT) => Rule::ScalarLoad,
        (Unit::Salu, _) if result.regs().first != Reg::SCC && BITWISE.contains(&stem(inst)) => Rule::Bitwise,
        (Unit::Salu, Kind::Plain | Kind::Arith(_)) => Rule::Scalar,
        (Unit::Valu, Kind::ReadFirstLane) => Rule::ReadFirstLane,
        (Unit::Valu, Kind::ReadLane) => Rule::ReadLane,
        (Unit::Valu, Kind::WriteLane) => Rule::WriteLane,
        (Unit::Valu, Kind::PermLane | Kind::PermLaneSwap) => Rule::CrossLane,
        (Unit::Valu, _) if inst.is(Traits::DPP) => Rule::CrossLane,
        (Unit::Valu, _) if result.regs().first.is_vector() => Rule::Lanewise,
        (Unit::Valu, _) if result.role == Role::MaskOut || is_exec(result.regs().first) => Rule::LaneMask,
        _ => Rule::Unknown,
    }
}

/// Whether the low word of a 64-bit result needs only the low words of the sources. Compilers leave the others unset.
fn carries_upwards(inst: &Inst) -> bool {
    matches!(inst.kind(), Kind::Arith(Arith::Add | Arith::Sub))
        || ["_u64_u32", "_i64_i32", "lshl_add_u64", "lshlrev_b64", "s_lshl_b64"]
            .iter()
            .any(|end| inst.mnemonic().ends_with(end))
}

/// The assignment of `output`, which is one of the registers of `result`.
pub fn assignment(target: &Target, inst: &Inst, result: Access, output: Reg) -> Assignment {
    let (rule, part) = (rule(inst, result), output.0 - result.regs().first.0);
    let half = usize::from(result.mode.contains(Mode::SECOND));
    let arith = arith(inst, result, half).filter(|&arith| part == 0 || matches!(arith, Arith::Move | Arith::Select));
    let mut assignment = Assignment {
        output,
        part,
        rule,
        arith,
        half,
        inputs: SmallVec::new(),
        feeds_address: false,
        truth_table: OnceCell::new(),
        op: OnceCell::new(),
    };
    if rule == Rule::Unknown {
        return assignment;
    }
    let is_partwise = rule == Rule::Bitwise || inst.kind() == Kind::Arith(Arith::Move);
    let is_low_word = part == 0 && result.role == Role::Dst && result.regs().count == 2 && carries_upwards(inst);
    let in_same_half = |source: &Access| source.mode.contains(Mode::SECOND) == result.mode.contains(Mode::SECOND);
    // An implicit VCC of a VOPD pair may be listed once for both halves.
    for source in inst.sources().filter(|source| in_same_half(source) || source.mode.contains(Mode::IMPLICIT)) {
        let is_implicit_exec = source.role == Role::State && is_exec(source.regs().first);
        if is_implicit_exec && inst.is_valu() || !in_same_half(&source) && arith != Some(Arith::Select) {
            continue;
        }
        let is_one_word =
            source.role == Role::MaskIn && !target.is_wave64() || is_low_word && source.role != Role::MaskIn;
        let parts = match source.regs().count {
            2 if is_partwise => part..part + 1,
            _ if is_one_word => 0..1,
            count => 0..count,
        };
        assignment.inputs.extend(parts.map(|part| Input { reg: Reg(source.regs().first.0 + part), role: source.role }));
    }
    if !result.is_whole() || rule == Rule::CrossLane || inst.is(Traits::SHIFTED_RESULT) && output.is_vector() {
        assignment.inputs.push(Input { reg: output, role: Role::Dst });
    }
    if matches!(rule, Rule::CrossLane | Rule::ReadFirstLane) {
        assignment.inputs.extend([Reg::EXEC_LO, Reg::EXEC_HI].map(|reg| Input { reg, role: Role::State }));
    }
    // An aperture, or a flag that follows from other registers.
    if assignment.inputs.iter().any(|input| input.reg > Reg::SCC && !input.reg.is_vector()) {
        return Assignment { rule: Rule::Unknown, inputs: SmallVec::new(), ..assignment };
    }
    assignment
}

fn arith(inst: &Inst, result: Access, half: usize) -> Option<Arith> {
    let name = inst.halves().nth(half)?.mnemonic();
    match inst.kind() {
        Kind::Arith(compare @ Arith::Compare(_)) => Some(compare),
        _ if result.role != Role::Dst || inst.is(Traits::MODIFIED | Traits::SDWA | Traits::DPP) => None,
        // Of the vector products only the slow one has all 32 bits of its sources.
        Kind::Arith(Arith::Mul) if inst.is_valu() && !inst.is(Traits::SLOW_MULTIPLY) => None,
        Kind::Arith(arith) => Some(arith),
        _ if name.ends_with("cndmask_b32") => Some(Arith::Select),
        _ => PAIRED.iter().find(|(paired, _)| *paired == name).map(|&(_, arith)| arith),
    }
}
