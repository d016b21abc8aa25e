//! What the hardware registers of each family hold. The numbers are those of AMD's ISA guides.

use decoder::Family::*;
use decoder::isa::HwReg;
use decoder::{Families, Target};

/// A hardware register whose meaning is modelled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Register {
    /// MODE: rounding, denormals and the like.
    Mode,
    /// The half of the address of scratch that starts at this bit.
    Scratch(u32),
    /// SH_MEM_BASES: the upper bits of the apertures of scratch and LDS.
    Apertures,
    /// The half of the cycle counter that starts at this bit.
    Cycles(u32),
    /// Where the wave is: the positions of the fields for its slot, its SIMD and its compute unit.
    HwId([u32; 3]),
    /// IB_STS2: the cluster of the wave, and the place of its workgroup in that.
    Cluster,
    /// It reads as zero, and a write has no effect on a result.
    Zero,
}

#[rustfmt::skip]
const ROWS: &[(u8, Families, Register)] = &[
    (HwReg::MODE,       Gfx6.and_later(),  Register::Mode),
    (4,                 Gfx6.to(Cdna4),    Register::HwId([0, 4, 8])),   // HW_ID
    (15,                Vega.to(Gfx11_7),  Register::Apertures),
    (20,                Cdna3.to(Cdna4),   Register::Zero),              // XCC_ID
    (20,                Rdna1.and_later(), Register::Scratch(0)),
    (21,                Rdna1.and_later(), Register::Scratch(32)),
    (23,                Rdna1.and_later(), Register::HwId([0, 8, 10])),  // HW_ID1
    (HwReg::SCHED_MODE, Rdna4.and_later(), Register::Zero),
    (28,                Cdna5.and_later(), Register::Cluster),
    (29,                Rdna1.and_later(), Register::Cycles(0)),
    (30,                Rdna4.and_later(), Register::Cycles(32)),
];

impl Register {
    /// What the register with this number is on a target, if that is modelled.
    pub fn of(id: u8, target: &Target) -> Option<Register> {
        ROWS.iter().find(|&&(number, families, _)| number == id && target.is_in(families)).map(|row| row.2)
    }
}
