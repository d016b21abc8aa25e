//! One row for each chip.

/// The instruction-set generation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[allow(missing_docs, reason = "the names are the generations")]
pub enum Generation {
    Gfx6,
    Gfx7,
    Gfx8,
    Gfx9,
    Gfx10,
    Gfx11,
    Gfx12,
}

bitflags::bitflags! {
    /// What sets a chip apart within its generation. A generic target has the hazards of all its chips.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Features: u32 {
        /// xnack can be turned on and off.
        const XNACK = 1;
        /// xnack is always on.
        const XNACK_ALWAYS = 1 << 1;
        /// SRAM ECC can be turned on and off.
        const SRAMECC = 1 << 2;
        /// The matrix unit of gfx908, which writes only AGPRs.
        const SEPARATE_AGPRS = 1 << 3;
        /// AGPRs and VGPRs share one file, as from gfx90a on.
        const UNIFIED_AGPRS = 1 << 4;
        /// The pipelines of gfx90a.
        const GFX90A = 1 << 5;
        /// The pipelines of gfx942, which gfx950 shares.
        const GFX942 = 1 << 6;
        /// The additions of gfx950.
        const GFX950 = 1 << 7;
        /// The pipelines of gfx10.1.
        const GFX1010 = 1 << 8;
        /// The pipelines of gfx10.3.
        const GFX1030 = 1 << 9;
        /// The pipelines of gfx11.0.
        const GFX1100 = 1 << 10;
        /// The pipelines of gfx11.5.
        const GFX1150 = 1 << 11;
        /// The pipelines of gfx12.0.
        const GFX1200 = 1 << 12;
        /// The pipelines, counters and VGPR banks of gfx12.5.
        const GFX1250 = 1 << 13;
        /// WMMA takes twice as long as on gfx1250.
        const SLOW_WMMA = 1 << 14;
        /// A SIMD has half as many VGPRs again as others of its generation.
        const MORE_VGPRS = 1 << 15;
    }
}

/// A chip, or a generic target that stands for several.
#[derive(Debug, PartialEq, Eq)]
pub struct Processor {
    /// LLVM's name for it.
    pub name: &'static str,
    /// Its `EF_AMDGPU_MACH` number.
    pub elf_machine: u8,
    /// Its generation.
    pub generation: Generation,
    /// Its features.
    pub features: Features,
}

impl Processor {
    /// Finds a processor by its name.
    pub fn named(name: &str) -> Option<&'static Processor> {
        PROCESSORS.iter().find(|p| p.name.eq_ignore_ascii_case(name))
    }

    /// Finds a processor by its `EF_AMDGPU_MACH` number.
    pub fn from_elf_machine(machine: u8) -> Option<&'static Processor> {
        PROCESSORS.iter().find(|p| p.elf_machine == machine)
    }
}

const NONE: Features = Features::empty();
const XNACK: Features = Features::XNACK;
const VEGA20: Features = XNACK.union(Features::SRAMECC);
const CDNA1: Features = VEGA20.union(Features::SEPARATE_AGPRS);
const CDNA2: Features = VEGA20.union(Features::UNIFIED_AGPRS).union(Features::GFX90A);
const CDNA3: Features = VEGA20.union(Features::UNIFIED_AGPRS).union(Features::GFX942);
const CDNA4: Features = CDNA3.union(Features::GFX950);
const RDNA1: Features = XNACK.union(Features::GFX1010);
const RDNA2: Features = Features::GFX1030;
const RDNA3: Features = Features::GFX1100;
const RDNA3_5: Features = Features::GFX1150;
const RDNA4: Features = Features::GFX1200;
const GFX125: Features = Features::GFX1250.union(Features::XNACK_ALWAYS).union(Features::SRAMECC);

const fn row(name: &'static str, elf_machine: u8, generation: Generation, features: Features) -> Processor {
    Processor { name, elf_machine, generation, features }
}

/// Every processor that wavesim knows.
pub static PROCESSORS: &[Processor] = &[
    row("gfx600", 0x20, Generation::Gfx6, NONE),
    row("gfx601", 0x21, Generation::Gfx6, NONE),
    row("gfx602", 0x3a, Generation::Gfx6, NONE),
    row("gfx700", 0x22, Generation::Gfx7, NONE),
    row("gfx701", 0x23, Generation::Gfx7, NONE),
    row("gfx702", 0x24, Generation::Gfx7, NONE),
    row("gfx703", 0x25, Generation::Gfx7, NONE),
    row("gfx704", 0x26, Generation::Gfx7, NONE),
    row("gfx705", 0x3b, Generation::Gfx7, NONE),
    row("gfx801", 0x28, Generation::Gfx8, XNACK),
    row("gfx802", 0x29, Generation::Gfx8, NONE),
    row("gfx803", 0x2a, Generation::Gfx8, NONE),
    row("gfx805", 0x3c, Generation::Gfx8, NONE),
    row("gfx810", 0x2b, Generation::Gfx8, XNACK),
    row("gfx900", 0x2c, Generation::Gfx9, XNACK),
    row("gfx902", 0x2d, Generation::Gfx9, XNACK),
    row("gfx904", 0x2e, Generation::Gfx9, XNACK),
    row("gfx909", 0x31, Generation::Gfx9, XNACK),
    row("gfx90c", 0x32, Generation::Gfx9, XNACK),
    row("gfx9-generic", 0x51, Generation::Gfx9, XNACK),
    row("gfx906", 0x2f, Generation::Gfx9, VEGA20),
    row("gfx908", 0x30, Generation::Gfx9, CDNA1),
    row("gfx90a", 0x3f, Generation::Gfx9, CDNA2),
    row("gfx942", 0x4c, Generation::Gfx9, CDNA3),
    row("gfx950", 0x4f, Generation::Gfx9, CDNA4),
    row("gfx9-4-generic", 0x5f, Generation::Gfx9, CDNA3),
    row("gfx1010", 0x33, Generation::Gfx10, RDNA1),
    row("gfx1011", 0x34, Generation::Gfx10, RDNA1),
    row("gfx1012", 0x35, Generation::Gfx10, RDNA1),
    row("gfx1013", 0x42, Generation::Gfx10, RDNA1),
    row("gfx10-1-generic", 0x52, Generation::Gfx10, RDNA1),
    row("gfx1030", 0x36, Generation::Gfx10, RDNA2),
    row("gfx1031", 0x37, Generation::Gfx10, RDNA2),
    row("gfx1032", 0x38, Generation::Gfx10, RDNA2),
    row("gfx1033", 0x39, Generation::Gfx10, RDNA2),
    row("gfx1034", 0x3e, Generation::Gfx10, RDNA2),
    row("gfx1035", 0x3d, Generation::Gfx10, RDNA2),
    row("gfx1036", 0x45, Generation::Gfx10, RDNA2),
    row("gfx10-3-generic", 0x53, Generation::Gfx10, RDNA2),
    row("gfx1100", 0x41, Generation::Gfx11, RDNA3.union(Features::MORE_VGPRS)),
    row("gfx1101", 0x46, Generation::Gfx11, RDNA3.union(Features::MORE_VGPRS)),
    row("gfx1102", 0x47, Generation::Gfx11, RDNA3),
    row("gfx1103", 0x44, Generation::Gfx11, RDNA3),
    row("gfx1150", 0x43, Generation::Gfx11, RDNA3_5),
    row("gfx1151", 0x4a, Generation::Gfx11, RDNA3_5.union(Features::MORE_VGPRS)),
    row("gfx1152", 0x55, Generation::Gfx11, RDNA3_5),
    row("gfx1153", 0x58, Generation::Gfx11, RDNA3_5),
    row("gfx11-generic", 0x54, Generation::Gfx11, RDNA3.union(RDNA3_5)),
    row("gfx1200", 0x48, Generation::Gfx12, RDNA4.union(Features::MORE_VGPRS)),
    row("gfx1201", 0x4e, Generation::Gfx12, RDNA4.union(Features::MORE_VGPRS)),
    row("gfx12-generic", 0x59, Generation::Gfx12, RDNA4),
    row("gfx1250", 0x49, Generation::Gfx12, GFX125),
    row("gfx1251", 0x5a, Generation::Gfx12, GFX125.union(Features::SLOW_WMMA)),
];
