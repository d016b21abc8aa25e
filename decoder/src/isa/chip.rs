//! What encodings need to know of a target, in three bytes, and the scalar registers that each chip has.

use crate::target::PROCESSORS;
use crate::{Families, Family, Feature, Generation, Reg, Setting, Target};

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(super) struct Quirks: u8 {
        /// VGPR tuples start at even numbers.
        const EVEN_TUPLES = 1;
        const GFX942 = 1 << 1;
        /// What gfx1250 brought and gfx13 keeps, such as 64-bit literals, `nv` and `scale_offset`.
        const GFX1250 = 1 << 2;
        const GFX1010 = 1 << 3;
        /// d16 images take a register for each value.
        const UNPACKED_D16 = 1 << 4;
        /// A d16 load may clear the other half of its register, as it does with SRAM ECC.
        const D16_CLEARS = 1 << 5;
        const XNACK = 1 << 6;
        /// DPP can read a scalar register or a constant as `src1`.
        const SCALAR_DPP = 1 << 7;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Chip {
    pub generation: Generation,
    bit: u8,
    quirks: Quirks,
}

/// Source numbers with a meaning of their own.
pub(super) mod code {
    pub const VCC: u16 = 106;
    pub const VCCZ: u16 = 251;
    pub const EXECZ: u16 = 252;
    pub const LDS_DIRECT: u16 = 254;
    /// On gfx1250, which has no `lds_direct`.
    pub const LITERAL64: u16 = 254;
    pub const LITERAL: u16 = 255;
    pub const VGPR: u16 = 256;
}

/// The ELF number of the one gfx8 chip that packs d16 values.
const GFX810: u8 = 0x2b;

impl Chip {
    #[inline]
    pub fn new(target: &Target) -> Chip {
        let (generation, machine) = (target.generation(), target.processor.elf_machine);
        let quirk = |quirk, present: bool| if present { quirk } else { Quirks::empty() };
        let quirks = quirk(Quirks::EVEN_TUPLES, target.has(Feature::AlignedVgprs))
            | quirk(Quirks::GFX942, target.is_in(Family::Cdna3.to(Family::Cdna4)))
            | quirk(Quirks::GFX1250, target.is_in(Family::Cdna5.and_later()))
            | quirk(Quirks::GFX1010, target.family() == Family::Rdna1)
            | quirk(Quirks::UNPACKED_D16, generation == Generation::Gfx8 && machine != GFX810)
            | quirk(Quirks::D16_CLEARS, target.sramecc != Setting::Off)
            | quirk(Quirks::XNACK, target.has(Feature::Xnack))
            | quirk(Quirks::SCALAR_DPP, target.family() != Family::Rdna3);
        Chip { generation, bit: target.processor.number + if target.is_wave64() { 64 } else { 0 }, quirks }
    }

    /// Its place in the tables' sets of processors and wave sizes.
    #[inline]
    pub fn bit(self) -> u8 {
        self.bit % 128
    }

    #[inline]
    pub fn has(self, quirk: Quirks) -> bool {
        self.quirks.contains(quirk)
    }

    /// Whether it is of one of these families, for a difference that too few instructions have to earn a quirk.
    pub fn is_in(self, families: Families) -> bool {
        PROCESSORS[usize::from(self.bit % 64)].family.only().intersects(families)
    }

    /// Whether a tuple of VGPRs may run on past v255, into the next bank.
    pub fn has_banks(self) -> bool {
        self.is_in(Family::Cdna5.only())
    }

    /// Whether it is of this generation or a later one.
    #[inline]
    pub fn since(self, generation: Generation) -> bool {
        self.generation >= generation
    }

    /// The SGPRs of a lane mask.
    #[inline]
    pub fn mask_registers(self) -> u8 {
        1 + self.bit / 64
    }

    #[inline]
    pub fn sgprs(self) -> u16 {
        self.generation.numbered_sgprs()
    }

    /// The source numbers of the trap temporaries.
    pub fn ttmps(self) -> std::ops::Range<u16> {
        (if self.since(Generation::Gfx9) { 108 } else { 112 })..124
    }

    /// The source number of `null`, which gfx10 brought.
    #[inline]
    pub fn null(self) -> u16 {
        if self.since(Generation::Gfx11) { 124 } else { 125 }
    }

    /// The source number of M0.
    pub fn m0(self) -> u16 {
        self.null() ^ 1
    }

    /// The names of the register with this source number, if it has any: alone, and with the next one.
    pub fn names(self, number: u16) -> Option<(&'static str, Option<&'static str>)> {
        use Generation::{Gfx6, Gfx7, Gfx8, Gfx9, Gfx10, Gfx11};
        let any = |name| (name, Some(name));
        Some(match (number, self.generation) {
            (104, Gfx7) | (102, Gfx8 | Gfx9) => ("flat_scratch_lo", Some("flat_scratch")),
            (105, Gfx7) | (103, Gfx8 | Gfx9) => ("flat_scratch_hi", None),
            (104, Gfx8 | Gfx9) => ("xnack_mask_lo", Some("xnack_mask")),
            (105, Gfx8 | Gfx9) => ("xnack_mask_hi", None),
            (106, _) => ("vcc_lo", Some("vcc")),
            (107, _) => ("vcc_hi", None),
            (108, Gfx6 | Gfx7 | Gfx8) => ("tba_lo", Some("tba")),
            (109, Gfx6 | Gfx7 | Gfx8) => ("tba_hi", None),
            (110, Gfx6 | Gfx7 | Gfx8) => ("tma_lo", Some("tma")),
            (111, Gfx6 | Gfx7 | Gfx8) => ("tma_hi", None),
            _ if number == self.m0() => ("m0", None),
            (124 | 125, _) if self.since(Gfx10) => any("null"),
            (126, _) => ("exec_lo", Some("exec")),
            (127, _) => ("exec_hi", None),
            (230, _) if self.has(Quirks::GFX1250) => any("src_flat_scratch_base_lo"),
            (231, _) if self.has(Quirks::GFX1250) => ("src_flat_scratch_base_hi", None),
            (235, _) if self.since(Gfx9) => any("src_shared_base"),
            (236, _) if self.since(Gfx9) => any("src_shared_limit"),
            (237, _) if self.since(Gfx9) => any("src_private_base"),
            (238, _) if self.since(Gfx9) => any("src_private_limit"),
            (239, Gfx9 | Gfx10) => any("src_pops_exiting_wave_id"),
            (251, _) => any("src_vccz"),
            (252, _) => any("src_execz"),
            (253, _) => any("src_scc"),
            (254, _) if !self.since(Gfx11) => ("src_lds_direct", None),
            _ => return None,
        })
    }

    /// The register that analyses know a named source by. `null` and the limits have none.
    #[inline]
    pub fn register(self, number: u16) -> Option<Reg> {
        Some(match number {
            124 | 125 if number == self.null() => return None,
            124 | 125 => Reg::M0,
            0..128 => Reg(number),
            230 => Reg::SCRATCH_BASE_LO,
            231 => Reg::SCRATCH_BASE_HI,
            235 => Reg::SHARED_BASE,
            237 => Reg::PRIVATE_BASE,
            code::VCCZ => Reg::VCCZ,
            code::EXECZ => Reg::EXECZ,
            253 => Reg::SCC,
            code::LDS_DIRECT => Reg::LDS_DIRECT,
            _ => return None,
        })
    }
}
