//! Applies the modes that change what an instruction does: VGPR banks and M0 indexing.

use super::{Gap, GapCause, Graph, Step};
use decoder::isa::HwReg;
use decoder::reg::Mode;
use decoder::{Feature, Field, Inst, Kind, Operand, Role, Target, Traits, Unit};

#[derive(Clone, Copy, Default, PartialEq)]
struct Modes {
    /// Two bits for each of src0, src1, src2 and the destination.
    banks: u8,
    banks_unknown: bool,
    /// One bit for each of them: whether M0 is added.
    indexed: u8,
}

/// The banks that a write of MODE takes from its constant, whichever field it names.
fn banks_from_constant(target: &Target, inst: &Inst) -> Option<u8> {
    HwReg::of(inst).filter(|reg| reg.id == HwReg::MODE && target.has(Feature::SetregSetsBanks))?;
    let Operand::Const(value) = inst.operand(Role::Src0)? else { return None };
    // MODE holds the destination's bank first, and `s_set_vgpr_msb` holds it last.
    Some(((value >> HwReg::BANK_BITS.trailing_zeros()) as u8).rotate_right(2))
}

impl Modes {
    fn step(&mut self, target: &Target, Step { inst, .. }: Step) {
        let constant_banks = banks_from_constant(target, inst);
        let immediate = || inst.field(Field::Simm16).unwrap_or(0) as u8;
        match inst.kind() {
            Kind::SetVgprMsb => (self.banks, self.banks_unknown) = (immediate(), false),
            Kind::SetReg if constant_banks.is_some() => {
                // Some chips of a generic target keep their banks.
                let may_keep_others = self.banks_unknown || constant_banks != Some(self.banks);
                self.banks_unknown = target.processor.is_generic() && may_keep_others;
                self.banks = constant_banks.unwrap_or(0);
            }
            Kind::SetReg
                if HwReg::of(inst).is_some_and(|reg| reg.id == HwReg::MODE && reg.bits & HwReg::BANK_BITS != 0) =>
            {
                self.banks_unknown |= self.banks != 0 || inst.operand(Role::Src0) != Some(Operand::Const(0));
            }
            Kind::IndexOn => {
                self.indexed = if let Some(Operand::Const(bits)) = inst.operand(Role::Src1) { bits as u8 } else { 0xf };
            }
            Kind::IndexMode => self.indexed |= immediate(),
            Kind::IndexOff => self.indexed = 0,
            _ => {}
        }
    }

    fn join(&mut self, other: &Modes) -> bool {
        let before = *self;
        self.banks_unknown |= other.banks_unknown || other.banks != self.banks;
        self.indexed |= other.indexed;
        *self != before
    }
}

pub(super) fn apply(graph: &mut Graph) {
    let has_banks = graph.target.has(Feature::VgprBanks);
    let sets_mode = |inst: &Inst| match inst.kind() {
        Kind::SetVgprMsb | Kind::IndexOn => true,
        Kind::SetReg => has_banks,
        _ => false,
    };
    if !graph.insts.iter().any(sets_mode) {
        return;
    }
    // Copies of a block share their instructions, so they must agree too.
    let mut at: Vec<Option<Modes>> = vec![None; graph.insts.len()];
    let step = |modes: &mut Modes, step: Step| modes.step(&graph.target, step);
    graph.for_each_state(&Modes::default(), step, Modes::join, |_, step, modes| {
        at[step.index].get_or_insert(*modes).join(modes);
    });
    let mut unknown = None;
    for ((inst, modes), &address) in graph.insts.iter_mut().zip(at).zip(&graph.addresses) {
        let Some(modes) = modes else { continue };
        if inst.is(Traits::STAND_IN) {
            let banks_unknown = has_banks && modes.banks_unknown;
            if banks_unknown || modes.banks != 0 || modes.indexed != 0 {
                inst.add_traits(Traits::IN_MODE);
            }
            continue;
        }
        if has_banks && modes.banks_unknown && inst.accesses().iter().any(|access| access.regs().first.is_vgpr()) {
            unknown.get_or_insert(address);
        } else if modes.banks != 0 {
            inst.apply_vgpr_msb(modes.banks);
        }
        if modes.indexed != 0 && inst.unit() == Unit::Valu {
            for access in inst.accesses_mut().iter_mut().filter(|access| access.regs().first.is_vector()) {
                let slot = [Role::Src0, Role::Src1, Role::Src2, Role::Dst].iter().position(|&role| role == access.role);
                if slot.is_some_and(|slot| modes.indexed >> slot & 1 != 0) {
                    access.mode |= Mode::INDEXED;
                }
            }
        }
    }
    graph.gaps.extend(unknown.map(|address| Gap { address, cause: GapCause::UnknownBanks }));
}
