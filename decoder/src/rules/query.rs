//! The questions that rules ask of one instruction.

use crate::{Access, Field, Generation, Inst, Kind, Regs, Role, Target, Traits, Unit};

impl Inst {
    /// An instruction whose text comes from a rule of `target`, and so is known to be valid there.
    pub(crate) fn fixed(target: &Target, text: &str) -> Inst {
        Inst::parse(target, text).unwrap_or_else(|error| unreachable!("`{text}` on {target}: {error}"))
    }

    /// Whether it is `s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)`.
    pub fn frees_vgprs(&self, target: &Target) -> bool {
        self.kind() == Kind::Message && target.generation() >= Generation::Gfx11 && self.immediate() & 0xff == 3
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
}

/// The part of a hardware register that `s_getreg` or `s_setreg` names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HwReg {
    /// The register.
    pub id: u8,
    /// Its bits.
    pub bits: u32,
}

impl HwReg {
    /// MODE.
    pub const MODE: u8 = 1;
    /// TRAPSTS, up to gfx11.
    pub const TRAPSTS: u8 = 3;
    /// SCHED_MODE, from gfx12 on.
    pub const SCHED_MODE: u8 = 26;
    /// STATUS, STATE_PRIV, EXCP_FLAG_PRIV and EXCP_FLAG_USER of gfx12.
    pub const STATUS_AND_EXCEPTIONS: [u8; 4] = [2, 4, 17, 18];
    /// The halves of SHADER_CYCLES.
    pub const SHADER_CYCLES: [u8; 2] = [29, 30];

    /// What an instruction names, if it is one of the two.
    pub fn of(inst: &Inst) -> Option<HwReg> {
        matches!(inst.kind(), Kind::GetReg | Kind::SetReg).then(|| {
            let word = u32::from(inst.immediate());
            HwReg { id: (word & 0x3f) as u8, bits: (u32::MAX >> (31 - (word >> 11))) << (word >> 6 & 0x1f) }
        })
    }
}
