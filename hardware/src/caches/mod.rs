//! The caches of each family, and what an instruction does in them.
//!
//! The facts are those of AMD's ISA guides and of the memory model in LLVM's AMDGPUUsage.

mod policy;

pub use policy::{Action, Policy, Scope};

use decoder::{Family, Target};

/// A place that holds data, the nearest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    /// The scalar cache, which no vector store updates.
    Scalar,
    /// The vector cache of a CU: L1 up to gfx9, then L0. On gfx1250 a WGP has one.
    Vector,
    /// The cache of a shader array, on gfx10 and gfx11.
    Gl1,
    /// The only cache that holds dirty lines.
    L2,
    /// Where all agents agree.
    Memory,
}

impl Level {
    /// Its name in a sentence.
    pub fn name(self) -> &'static str {
        match self {
            Level::Scalar => "the scalar cache",
            Level::Vector => "the vector cache",
            Level::Gl1 => "GL1",
            Level::L2 => "L2",
            Level::Memory => "memory",
        }
    }
}

/// Who shares an L2, and how it agrees with the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum L2 {
    /// It never holds what agents share, so it is as good as memory.
    Coherent,
    /// One for each agent. No bit bypasses it, so atomics must be in fine-grained pages, which do.
    ByPage,
    /// One for each agent. Scope bits bypass it.
    PerAgent,
    /// One for each die, of which an agent may have several. Scope bits bypass it.
    PerDie,
}

/// What a vector cache keeps in order between the waves that share it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SharedOrder {
    /// Nothing: it has more than one request queue.
    None,
    /// Accesses to one address.
    Address,
    /// Those, and all acknowledgements.
    Completion,
}

/// The instruction bits that choose a level.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Bits {
    /// `glc` misses every cache before L2.
    Glc,
    /// `glc` misses the nearest cache, and `dlc` misses GL1.
    GlcDlc,
    /// `sc0` and `sc1` give a scope.
    Sc,
    /// The `scope` field does.
    Scope,
}

/// The caches of one family.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hierarchy {
    /// Whether a cache stands between the vector caches and L2. On gfx12 there is only a buffer.
    pub has_gl1: bool,
    /// Who shares an L2, and how it agrees with the others.
    pub l2: L2,
    /// The order in its vector caches.
    pub order: SharedOrder,
    /// Whether a write-back stays behind its wave's earlier accesses, and later ones behind an invalidate.
    pub orders_maintenance: bool,
    bits: Bits,
}

impl Hierarchy {
    /// That of a target.
    pub fn of(target: &Target) -> Hierarchy {
        use Family::*;
        use SharedOrder::{Address, Completion};
        #[rustfmt::skip]
        let (has_gl1, l2, order, orders_maintenance, bits) = match target.family() {
            Gfx6 | Gfx7 | Gfx8 | Vega | Vega20 | Cdna1
                            => (false, L2::Coherent, Completion,        true,  Bits::Glc),
            Cdna2           => (false, L2::ByPage,   Completion,        true,  Bits::Glc),
            Cdna3 | Cdna4   => (false, L2::PerDie,   Completion,        true,  Bits::Sc),
            Rdna1 | Rdna2   => (true,  L2::Coherent, Address,           true,  Bits::GlcDlc),
            Rdna3 | Rdna3_5 | Gfx11_7
                            => (true,  L2::Coherent, Address,           true,  Bits::Glc),
            Rdna4           => (false, L2::PerAgent, Address,           true,  Bits::Scope),
            Cdna5 | Gfx13   => (false, L2::PerDie,   SharedOrder::None, false, Bits::Scope),
        };
        Hierarchy { has_gl1, l2, order, orders_maintenance, bits }
    }
}
