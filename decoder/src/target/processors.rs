//! One row for each processor.

use super::family::{Families, Family, Family::*, Generation};
use super::features::{Feature, FeatureSet};

/// A chip, or a generic target that stands for several.
#[derive(Debug, PartialEq, Eq)]
pub struct Processor {
    /// LLVM's name for it.
    pub name: &'static str,
    /// Its `EF_AMDGPU_MACH` number.
    pub elf_machine: u8,
    /// The family whose figures it has.
    pub family: Family,
    pub(super) generation: Generation,
    /// That family, and any other on whose chips its code must run too.
    pub(super) families: Families,
    features: FeatureSet,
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

    /// Whether it stands for several chips.
    pub fn is_generic(&self) -> bool {
        self.name.ends_with("-generic")
    }

    /// Whether it is a generic target whose code may run on another processor, by their instruction sets.
    pub fn may_stand_for(&self, other: &Processor) -> bool {
        self.is_generic() && self != other && self.generation == other.generation
    }

    /// Whether it has a feature.
    #[inline]
    pub fn has(&self, feature: Feature) -> bool {
        self.features.contains(feature)
    }

    /// Adds a feature that the rest of its family lacks.
    const fn with(self, feature: Feature) -> Processor {
        Processor { features: self.features.with(feature), ..self }
    }

    /// Gives a generic target the features and hazards of a second family. It comes before any [`Processor::with`].
    const fn also_for(self, family: Family) -> Processor {
        let families = self.families.and(family.only());
        Processor { families, features: FeatureSet::of(families), ..self }
    }
}

const fn row(name: &'static str, elf_machine: u8, family: Family) -> Processor {
    let families = family.only();
    Processor {
        name,
        elf_machine,
        family,
        generation: family.generation(),
        families,
        features: FeatureSet::of(families),
    }
}

/// Every processor that wavesim knows.
pub static PROCESSORS: &[Processor] = &[
    row("gfx600", 0x20, Gfx6),
    row("gfx601", 0x21, Gfx6),
    row("gfx602", 0x3a, Gfx6),
    row("gfx700", 0x22, Gfx7),
    row("gfx701", 0x23, Gfx7),
    row("gfx702", 0x24, Gfx7),
    row("gfx703", 0x25, Gfx7),
    row("gfx704", 0x26, Gfx7),
    row("gfx705", 0x3b, Gfx7),
    row("gfx801", 0x28, Gfx8).with(Feature::Xnack),
    row("gfx802", 0x29, Gfx8).with(Feature::SgprInitBug),
    row("gfx803", 0x2a, Gfx8),
    row("gfx805", 0x3c, Gfx8).with(Feature::SgprInitBug),
    row("gfx810", 0x2b, Gfx8).with(Feature::Xnack),
    row("gfx900", 0x2c, Vega),
    row("gfx902", 0x2d, Vega),
    row("gfx904", 0x2e, Vega),
    row("gfx909", 0x31, Vega),
    row("gfx90c", 0x32, Vega),
    row("gfx9-generic", 0x51, Vega),
    row("gfx906", 0x2f, Vega20),
    row("gfx908", 0x30, Cdna1),
    row("gfx90a", 0x3f, Cdna2),
    row("gfx942", 0x4c, Cdna3),
    row("gfx950", 0x4f, Cdna4),
    row("gfx9-4-generic", 0x5f, Cdna3),
    row("gfx1010", 0x33, Rdna1),
    row("gfx1011", 0x34, Rdna1),
    row("gfx1012", 0x35, Rdna1),
    row("gfx1013", 0x42, Rdna1),
    row("gfx10-1-generic", 0x52, Rdna1),
    row("gfx1030", 0x36, Rdna2),
    row("gfx1031", 0x37, Rdna2),
    row("gfx1032", 0x38, Rdna2),
    row("gfx1033", 0x39, Rdna2),
    row("gfx1034", 0x3e, Rdna2),
    row("gfx1035", 0x3d, Rdna2),
    row("gfx1036", 0x45, Rdna2),
    row("gfx10-3-generic", 0x53, Rdna2),
    row("gfx1100", 0x41, Rdna3).with(Feature::MoreVgprs),
    row("gfx1101", 0x46, Rdna3).with(Feature::MoreVgprs),
    row("gfx1102", 0x47, Rdna3),
    row("gfx1103", 0x44, Rdna3),
    row("gfx1150", 0x43, Rdna3_5),
    row("gfx1151", 0x4a, Rdna3_5).with(Feature::MoreVgprs),
    row("gfx1152", 0x55, Rdna3_5),
    row("gfx1153", 0x58, Rdna3_5),
    row("gfx11-generic", 0x54, Rdna3).also_for(Rdna3_5),
    row("gfx1200", 0x48, Rdna4).with(Feature::MoreVgprs),
    row("gfx1201", 0x4e, Rdna4).with(Feature::MoreVgprs),
    row("gfx12-generic", 0x59, Rdna4),
    row("gfx1250", 0x49, Cdna5),
    row("gfx1251", 0x5a, Cdna5).with(Feature::SlowWmma),
];
