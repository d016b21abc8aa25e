//! The short questions that analyses and rules ask of one instruction.

use crate::{Access, Feature, Field, Inst, Kind, Regs, Role, Target, Traits, Unit};

impl Inst {
    /// An instruction whose text is written in wavesim's own source for `target`, and so is known to be valid there.
    ///
    /// # Panics
    /// If it is not. Text from a user goes to [`Inst::parse`].
    pub fn fixed(target: &Target, text: &str) -> Inst {
        Inst::parse(target, text).unwrap_or_else(|error| unreachable!("`{text}` on {target}: {error}"))
    }

    /// Whether it is `s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)`.
    pub fn frees_vgprs(&self, target: &Target) -> bool {
        self.kind() == Kind::Message && target.has(Feature::DeallocVgprs) && self.immediate() & 0xff == 3
    }

    /// Whether it has any of `traits`.
    #[inline]
    pub fn is(&self, traits: Traits) -> bool {
        self.traits().intersects(traits)
    }

    /// Whether it is any `v_*`.
    #[inline]
    pub fn is_valu(&self) -> bool {
        self.unit() == Unit::Valu
    }

    /// Whether it is a vector memory or DS instruction.
    #[inline]
    pub fn is_vmem_or_ds(&self) -> bool {
        self.unit().is_vmem() || self.unit() == Unit::Ds
    }

    /// The operands that it reads.
    #[inline]
    pub fn sources(&self) -> impl Iterator<Item = Access> + Clone {
        self.accesses().iter().copied().filter(|access| access.reads())
    }

    /// The operands that it writes.
    #[inline]
    pub fn results(&self) -> impl Iterator<Item = Access> + Clone {
        self.accesses().iter().copied().filter(|access| access.writes())
    }

    /// Whether it reads any of `regs`.
    #[inline]
    pub fn reads(&self, regs: Regs) -> bool {
        self.sources().any(|access| access.regs().overlaps(regs))
    }

    /// Whether it writes any of `regs`.
    #[inline]
    pub fn writes(&self, regs: Regs) -> bool {
        self.results().any(|access| access.regs().overlaps(regs))
    }

    /// The registers of its first operand in a role.
    #[inline]
    pub fn regs(&self, role: Role) -> Option<Regs> {
        self.accesses().iter().find(|access| access.role == role).map(|access| access.regs())
    }

    /// The 16 bits of a SOPP or SOPK instruction.
    #[inline]
    pub fn immediate(&self) -> u16 {
        self.field(Field::Simm16).unwrap_or(0) as u16
    }

    /// Where it goes if it stands at `address`, and is a branch or an `s_call` with a 16-bit offset.
    #[inline]
    pub fn branch_target(&self, address: u64) -> Option<u64> {
        if !matches!(self.kind(), Kind::Branch | Kind::BranchIf(_) | Kind::Call) {
            return None;
        }
        let words = self.field(Field::Simm16)? as i16;
        Some(address.wrapping_add(4).wrapping_add_signed(4 * i64::from(words)))
    }
}
