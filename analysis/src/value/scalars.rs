//! Sets of scalar registers as bit masks. SCC takes the place between M0 and EXEC, where there is no register.

use decoder::{Inst, Reg, Regs};

const SCC_POSITION: u16 = Reg::M0.0 + 1;

/// The set of those of `regs` that are scalar.
pub(crate) fn of(regs: Regs) -> u128 {
    if regs.count == 1 { bit(regs.first) } else { regs.scalar_mask() & !(1 << SCC_POSITION) }
}

/// The set of one register, which is empty for a vector register.
pub(crate) fn bit(reg: Reg) -> u128 {
    position(reg).map_or(0, |position| 1 << position)
}

/// The bit that stands for a register, if it is scalar.
pub(crate) fn position(reg: Reg) -> Option<usize> {
    match reg {
        Reg::SCC => Some(SCC_POSITION.into()),
        Reg(SCC_POSITION) => None,
        _ => reg.is_scalar().then_some(reg.0.into()),
    }
}

/// The registers of a set, the lowest bit first.
pub(crate) fn iter(mut set: u128) -> impl Iterator<Item = Reg> {
    std::iter::from_fn(move || {
        let position = set.trailing_zeros() as u16;
        set &= set.checked_sub(1)?;
        Some(if position == SCC_POSITION { Reg::SCC } else { Reg(position) })
    })
}

/// The scalar registers that an instruction may write.
pub(crate) fn written_by(inst: &Inst) -> u128 {
    let mut written = 0;
    for access in inst.accesses() {
        if access.writes() && access.regs().first <= Reg::SCC {
            written |= of(access.reach());
        }
    }
    written
}
