//! What one instruction does in the caches, by its policy and scope bits.

use super::{Bits, Hierarchy, Level, SharedOrder};
use decoder::class::CacheOp;
use decoder::{Field, Inst, Kind, Traits, Unit};

/// What an instruction asks of the caches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// A load. It may hit at this level, and renews the nearer lines.
    Load(Level),
    /// A store. It is acknowledged from this level.
    Store(Level),
    /// A read-modify-write, which is done at this level.
    Atomic(Level),
    /// A cache operation.
    Maintain {
        /// Whether the dirty lines of L2 go to memory.
        writes_back: bool,
        /// The caches whose clean lines it drops, the farthest first.
        invalidates: &'static [Level],
    },
}

/// The waves among which an access is coherent, the fewest first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    /// Only its own, as for a plain access.
    #[default]
    Wave,
    /// Those of its workgroup.
    Workgroup,
    /// All of the dispatch.
    Agent,
}

/// A hierarchy with the settings that change what the bits mean.
#[derive(Clone, Copy, Debug)]
pub struct Policy {
    /// The caches of the target's family.
    pub hierarchy: Hierarchy,
    /// Whether the waves of a workgroup may have different vector caches: in tgsplit or WGP mode.
    pub splits_workgroups: bool,
    /// Whether an agent has more than one L2.
    pub has_several_dies: bool,
}

impl Policy {
    /// Whether the vector requests of a workgroup pass through one queue.
    pub fn shares_queue(&self) -> bool {
        !self.splits_workgroups && self.hierarchy.order != SharedOrder::None
    }

    /// What `inst` does, if it is an access to global memory or a cache operation.
    pub fn action(&self, inst: &Inst) -> Option<Action> {
        if !inst.unit().is_vmem() && !matches!(inst.unit(), Unit::Smem | Unit::Tensor) {
            return None;
        }
        let level = self.level(inst);
        match () {
            _ if inst.is(Traits::INVALIDATE | Traits::WRITE_BACK) => self.maintenance(inst, level),
            // The caches before L2 write through.
            _ if inst.is(Traits::ATOMIC) => Some(Action::Atomic(level.max(Level::L2))),
            _ if inst.is(Traits::STORE) => Some(Action::Store(level.max(Level::L2))),
            _ => inst.is(Traits::LOAD).then_some(Action::Load(level)),
        }
    }

    /// The nearest level that is wide enough for the bits of `inst`.
    pub fn level(&self, inst: &Inst) -> Level {
        let has = |field| inst.field(field).is_some_and(|value| value != 0);
        let nearest = if inst.unit() == Unit::Smem { Level::Scalar } else { Level::Vector };
        let agent = if self.has_several_dies { Level::Memory } else { Level::L2 };
        match self.hierarchy.bits {
            Bits::Scope => [nearest, Level::L2, agent, Level::Memory][inst.field(Field::Scope).unwrap_or(0) as usize],
            // In an atomic, `sc0` asks for the result.
            Bits::Sc if inst.is(Traits::ATOMIC) => [agent, Level::Memory][usize::from(has(Field::Sc1))],
            Bits::Sc if has(Field::Sc1) => [agent, Level::Memory][usize::from(has(Field::Sc0))],
            Bits::Sc if has(Field::Nt) || has(Field::Sc0) && self.splits_workgroups => Level::L2,
            _ if !has(Field::Glc) => nearest,
            Bits::GlcDlc if !has(Field::Dlc) => Level::Gl1,
            _ => Level::L2,
        }
    }

    /// The scope that the bits of a load or a store ask for.
    pub fn scope(&self, inst: &Inst) -> Scope {
        let has = |field| inst.field(field).is_some_and(|value| value != 0);
        match self.hierarchy.bits {
            Bits::Scope if inst.field(Field::Scope) > Some(1) => Scope::Agent,
            Bits::Sc if has(Field::Sc1) => Scope::Agent,
            Bits::GlcDlc if has(Field::Glc) && !has(Field::Dlc) => Scope::Workgroup,
            _ if has(Field::Glc) => Scope::Agent,
            _ if has(Field::Scope) || has(Field::Sc0) => Scope::Workgroup,
            _ => Scope::Wave,
        }
    }

    /// The widest scope at which an atomic load or store can have the same encoding as `inst`, whatever its bits say.
    pub fn scope_without_bits(&self, inst: &Inst) -> Scope {
        let is_copy = inst.is(Traits::TO_LDS | Traits::FROM_LDS);
        if is_copy || inst.unit() == Unit::Smem || inst.access_bytes() > u64::BITS / 8 {
            return Scope::Wave;
        }
        match self.hierarchy.bits {
            Bits::Glc | Bits::GlcDlc if inst.is(Traits::STORE) => Scope::Agent,
            Bits::Glc | Bits::GlcDlc | Bits::Scope if !self.splits_workgroups => Scope::Workgroup,
            _ => Scope::Wave,
        }
    }

    /// A cache operation with a scope covers the caches that are nearer than `level`.
    fn maintenance(&self, inst: &Inst, level: Level) -> Option<Action> {
        let nearer: &[Level] = match level {
            Level::Memory => &[Level::L2, Level::Vector],
            Level::L2 => &[Level::Vector],
            _ => &[],
        };
        let Kind::Cache(operation) = inst.kind() else { return None };
        let (writes_back, invalidates): (bool, &[Level]) = match operation {
            CacheOp::InvalidateScalar => (false, &[Level::Scalar]),
            CacheOp::InvalidateVector => (false, &[Level::Vector]),
            CacheOp::InvalidateGl1 => (false, &[Level::Gl1]),
            CacheOp::InvalidateL2 => (false, &[Level::L2]),
            CacheOp::InvalidateScope => (false, nearer),
            // Where no bit gives a scope, a write-back is always for the system.
            CacheOp::WriteBack => (level == Level::Memory || self.hierarchy.bits == Bits::Glc, &[]),
            CacheOp::WriteBackInvalidate => (level == Level::Memory, nearer),
        };
        Some(Action::Maintain { writes_back, invalidates })
    }
}
