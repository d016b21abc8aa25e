//! Sets of scalar registers as bit masks. EXEC is left out, and SCC takes the place of its high half.

use decoder::{Inst, Reg, Regs};

const EXEC_BITS: u128 = 3 << Reg::EXEC_LO.0;
const SCC_BIT: u128 = 1 << Reg::EXEC_HI.0;

fn mask(regs: Regs) -> u128 {
    if regs.first == Reg::SCC { SCC_BIT } else { regs.scalar_mask() & !EXEC_BITS }
}

/// The set of one register, which is empty for EXEC and for a vector register.
pub(crate) fn bit(reg: Reg) -> u128 {
    mask(Regs::one(reg))
}

/// The scalar registers that an instruction may write.
pub(crate) fn written_by(inst: &Inst) -> u128 {
    inst.results().fold(0, |all, result| all | mask(result.reach()))
}
