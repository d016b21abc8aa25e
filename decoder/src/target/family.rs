//! The families of chips, and sets of them.

/// Chips that share their pipelines, counters and caches, in the order in which their instruction sets descend from
/// each other.
///
/// A family picks a row in a table of facts. Any other code asks for a [`super::Feature`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Family {
    /// GCN 1: gfx600 to gfx602.
    Gfx6,
    /// GCN 2: gfx700 to gfx705.
    Gfx7,
    /// GCN 3 and 4: gfx801 to gfx810.
    Gfx8,
    /// gfx900, and the APUs of gfx9.
    Vega,
    /// gfx906, as in MI50 and MI60.
    Vega20,
    /// gfx908, as in MI100.
    Cdna1,
    /// gfx90a, as in MI210 and MI250.
    Cdna2,
    /// gfx942, as in MI300 and MI325.
    Cdna3,
    /// gfx950, as in MI350 and MI355.
    Cdna4,
    /// gfx10.1.
    Rdna1,
    /// gfx10.3.
    Rdna2,
    /// gfx11.0.
    Rdna3,
    /// gfx11.5.
    Rdna3_5,
    /// gfx11.7: the encodings and counters of gfx11, with the WMMAs, fp8 and float rules of gfx12.
    Gfx11_7,
    /// gfx12.0.
    Rdna4,
    /// gfx12.5, whose instruction set descends from RDNA 4's.
    Cdna5,
    /// gfx13, which has RDNA 4's graphics and many of gfx12.5's instructions.
    Gfx13,
}

/// The major version of an instruction set, which picks its encodings and its table of opcodes.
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
    Gfx13,
}

impl Generation {
    /// How many SGPRs its encodings name by a number.
    #[inline]
    pub(crate) fn numbered_sgprs(self) -> u16 {
        match self {
            Generation::Gfx6 | Generation::Gfx7 => 104,
            Generation::Gfx8 | Generation::Gfx9 => 102,
            Generation::Gfx10 | Generation::Gfx11 | Generation::Gfx12 | Generation::Gfx13 => 106,
        }
    }
}

impl Family {
    /// The instruction set of its chips.
    pub const fn generation(self) -> Generation {
        use Family::*;
        match self {
            Gfx6 => Generation::Gfx6,
            Gfx7 => Generation::Gfx7,
            Gfx8 => Generation::Gfx8,
            Vega | Vega20 | Cdna1 | Cdna2 | Cdna3 | Cdna4 => Generation::Gfx9,
            Rdna1 | Rdna2 => Generation::Gfx10,
            Rdna3 | Rdna3_5 | Gfx11_7 => Generation::Gfx11,
            Rdna4 | Cdna5 => Generation::Gfx12,
            Gfx13 => Generation::Gfx13,
        }
    }

    /// The set of this family alone.
    pub const fn only(self) -> Families {
        Families(1 << self as u32)
    }

    /// This family and all later ones, also those that are yet to be added.
    pub const fn and_later(self) -> Families {
        Families(u32::MAX << self as u32)
    }

    /// The families from this one to `last`, both included.
    pub const fn to(self, last: Family) -> Families {
        Families(self.and_later().0 & !(last.and_later().0 << 1))
    }
}

/// The families for which a row of facts holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Families(u32);

impl Families {
    /// No family, for what only single chips have.
    pub const NONE: Families = Families(0);

    /// The families of both sets.
    #[must_use]
    pub const fn and(self, other: Families) -> Families {
        Families(self.0 | other.0)
    }

    /// Whether some family is in both sets.
    pub const fn intersects(self, other: Families) -> bool {
        self.0 & other.0 != 0
    }
}
