//! Registers, and how an instruction touches them.

use std::fmt;

/// One 32-bit register, in a numbering that is the same on every target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Reg(pub u16);

impl Reg {
    /// The low half of VCC.
    pub const VCC_LO: Reg = Reg(106);
    /// The high half of VCC.
    pub const VCC_HI: Reg = Reg(107);
    /// The first of 16 trap temporaries. Up to gfx8 the first four are TBA and TMA.
    pub const TTMP0: Reg = Reg(108);
    /// M0, which holds LDS addresses, register indices and the data of messages.
    pub const M0: Reg = Reg(124);
    /// The low half of EXEC.
    pub const EXEC_LO: Reg = Reg(126);
    /// The high half of EXEC.
    pub const EXEC_HI: Reg = Reg(127);
    /// The scalar condition code, `src_scc` included.
    pub const SCC: Reg = Reg(128);
    /// `src_vccz`, and what `s_cbranch_vcc*` tests.
    pub const VCCZ: Reg = Reg(129);
    /// `src_execz`.
    pub const EXECZ: Reg = Reg(130);
    /// `src_lds_direct`.
    pub const LDS_DIRECT: Reg = Reg(131);
    /// `src_shared_base`, whatever the operand's width.
    pub const SHARED_BASE: Reg = Reg(132);
    /// `src_private_base`, whatever the operand's width.
    pub const PRIVATE_BASE: Reg = Reg(133);
    /// `src_flat_scratch_base_lo`.
    pub const SCRATCH_BASE_LO: Reg = Reg(134);
    /// `src_flat_scratch_base_hi`.
    pub const SCRATCH_BASE_HI: Reg = Reg(135);
    /// `a0`. There are 256 AGPRs.
    pub const AGPR0: Reg = Reg(256);
    /// `v0`. There are up to 1,024 VGPRs.
    pub const VGPR0: Reg = Reg(512);
    /// One more than the highest register number.
    pub const COUNT: usize = 1536;

    /// SGPR `n`. `flat_scratch` and `xnack_mask` go by the SGPR numbers that encode them.
    #[inline]
    pub const fn sgpr(n: u16) -> Reg {
        Reg(n)
    }

    /// VGPR `n`.
    #[inline]
    pub const fn vgpr(n: u16) -> Reg {
        Reg(Self::VGPR0.0 + n)
    }

    /// AGPR `n`.
    #[inline]
    pub const fn agpr(n: u16) -> Reg {
        Reg(Self::AGPR0.0 + n)
    }

    /// Whether this is an SGPR, VCC, a trap temporary, M0 or EXEC.
    #[inline]
    pub const fn is_scalar(self) -> bool {
        self.0 < Self::SCC.0
    }

    /// Whether this is a VGPR or an AGPR.
    #[inline]
    pub const fn is_vector(self) -> bool {
        self.0 >= Self::AGPR0.0
    }

    /// Whether this is a VGPR.
    #[inline]
    pub const fn is_vgpr(self) -> bool {
        self.0 >= Self::VGPR0.0
    }

    /// Whether this is an AGPR.
    #[inline]
    pub const fn is_agpr(self) -> bool {
        self.is_vector() && !self.is_vgpr()
    }
}

/// Registers of one file that follow each other, such as `v[4:7]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Regs {
    /// The lowest register.
    pub first: Reg,
    /// How many there are.
    pub count: u16,
}

impl Regs {
    /// The empty range, which overlaps nothing.
    pub const NONE: Regs = Regs::new(Reg(0), 0);
    /// The registers of all files at once.
    pub const ALL: Regs = Regs::new(Reg(0), Reg::COUNT as u16);
    /// Where LLVM's calling convention passes the return address.
    pub const RETURN_ADDRESS: Regs = Regs::new(Reg::sgpr(30), 2);
    /// Both halves of VCC.
    pub const VCC: Regs = Regs::new(Reg::VCC_LO, 2);
    /// Both halves of EXEC.
    pub const EXEC: Regs = Regs::new(Reg::EXEC_LO, 2);
    /// M0 alone, as a range.
    pub const M0: Regs = Regs::one(Reg::M0);

    /// `count` registers from `first` on.
    #[inline]
    pub const fn new(first: Reg, count: u16) -> Regs {
        Regs { first, count }
    }

    /// A single register.
    #[inline]
    pub const fn one(reg: Reg) -> Regs {
        Regs::new(reg, 1)
    }

    /// One past the number of the last register.
    #[inline]
    pub const fn end(self) -> u16 {
        self.first.0 + self.count
    }

    /// Whether the two share a register.
    #[inline]
    pub fn overlaps(self, other: Regs) -> bool {
        self.first.0.max(other.first.0) < self.end().min(other.end())
    }

    /// The registers that both hold.
    #[inline]
    pub fn common(self, other: Regs) -> Regs {
        let first = self.first.max(other.first);
        Regs::new(first, self.end().min(other.end()).saturating_sub(first.0))
    }

    /// A bit for each of them that is an SGPR, VCC, a trap temporary, M0 or EXEC.
    #[inline]
    pub fn scalar_mask(self) -> u128 {
        let below = |end: u16| 1u128.checked_shl(u32::from(end)).map_or(u128::MAX, |bit| bit - 1);
        if self.first.is_scalar() { below(self.end()) & !below(self.first.0) } else { 0 }
    }

    /// Each register, lowest first.
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = Reg> {
        (self.first.0..self.end()).map(Reg)
    }
}

/// The name for messages. The instruction printer knows each target's own spelling.
impl fmt::Display for Regs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = match (self.first, self.count) {
            (Reg::VCC_LO, 2) => "vcc",
            (Reg::VCC_LO, 1) => "vcc_lo",
            (Reg::VCC_HI, 1) => "vcc_hi",
            (Reg::EXEC_LO, 2) => "exec",
            (Reg::EXEC_LO, 1) => "exec_lo",
            (Reg::EXEC_HI, 1) => "exec_hi",
            (Reg::M0, _) => "m0",
            (Reg::SCC, _) => "scc",
            (Reg::VCCZ, _) => "vccz",
            (Reg::EXECZ, _) => "execz",
            (Reg::LDS_DIRECT, _) => "src_lds_direct",
            (Reg::SHARED_BASE, _) => "src_shared_base",
            (Reg::PRIVATE_BASE, _) => "src_private_base",
            (Reg::SCRATCH_BASE_LO, _) => "src_flat_scratch_base_lo",
            (Reg::SCRATCH_BASE_HI, _) => "src_flat_scratch_base_hi",
            (first, count) => {
                let (file, base) = [("v", Reg::VGPR0), ("a", Reg::AGPR0), ("ttmp", Reg::TTMP0)]
                    .into_iter()
                    .find(|&(_, base)| first >= base)
                    .unwrap_or(("s", Reg(0)));
                let low = first.0 - base.0;
                return match count {
                    0 | 1 => write!(f, "{file}{low}"),
                    _ => write!(f, "{file}[{low}:{}]", low + count - 1),
                };
            }
        };
        f.write_str(name)
    }
}

/// A set of registers.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RegSet([u64; Reg::COUNT / 64]);

impl RegSet {
    /// The words that `regs` covers, each with its mask.
    #[inline]
    fn spans(regs: Regs) -> impl Iterator<Item = (usize, u64)> {
        let (first, end) = (usize::from(regs.first.0), usize::from(regs.end()));
        (first / 64..end.div_ceil(64).min(Reg::COUNT / 64)).map(move |word| {
            let low = first.saturating_sub(word * 64);
            let high = (end - word * 64).min(64);
            (word, (u64::MAX << low) & (u64::MAX >> (64 - high)))
        })
    }

    /// Adds `regs`.
    #[inline]
    pub fn insert(&mut self, regs: Regs) {
        Self::spans(regs).for_each(|(word, mask)| self.0[word] |= mask);
    }

    /// Takes `regs` out.
    #[inline]
    pub fn remove(&mut self, regs: Regs) {
        Self::spans(regs).for_each(|(word, mask)| self.0[word] &= !mask);
    }

    /// Adds the registers of another set, and tells whether any was new.
    #[inline]
    pub fn join(&mut self, other: &RegSet) -> bool {
        let mut new = 0;
        for (word, other) in self.0.iter_mut().zip(other.0) {
            new |= other & !*word;
            *word |= other;
        }
        new != 0
    }

    /// Whether one register is in the set.
    #[inline]
    pub fn contains(&self, reg: Reg) -> bool {
        self.0.get(usize::from(reg.0 / 64)).is_some_and(|word| word >> (reg.0 % 64) & 1 != 0)
    }

    /// Whether any of `regs` is in the set.
    #[inline]
    pub fn overlaps(&self, regs: Regs) -> bool {
        Self::spans(regs).any(|(word, mask)| self.0[word] & mask != 0)
    }
}

/// A summary of some registers. If two summaries don't meet, neither do their registers.
///
/// Vector registers stand in it twice. One by one they tell the registers of a small kernel apart, and in groups the
/// tiles of a matrix kernel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RegDigest {
    /// Registers that are 64 apart share a bit, here and in `vector`.
    scalar: u64,
    vector: u64,
    /// A bit for each [`RegDigest::GROUP`] of vector registers, which those 512 apart share.
    vector_groups: u64,
}

impl RegDigest {
    const GROUP: u16 = 8;

    /// The summary of `regs`.
    #[inline]
    pub fn of(regs: Regs) -> RegDigest {
        let bits = |first: u16, count: u16| (!u64::MAX.unbounded_shl(count.into())).rotate_left(first.into());
        let each = bits(regs.first.0, regs.count);
        let (first_group, end_group) = (regs.first.0 / Self::GROUP, regs.end().div_ceil(Self::GROUP));
        let (has_scalar, has_vector) = (!regs.first.is_vector(), regs.end() > Reg::AGPR0.0);
        RegDigest {
            scalar: if has_scalar { each } else { 0 },
            vector: if has_vector { each } else { 0 },
            vector_groups: if has_vector { bits(first_group, end_group - first_group) } else { 0 },
        }
    }

    /// The summary of the registers of both.
    #[inline]
    #[must_use]
    pub fn and(self, other: RegDigest) -> RegDigest {
        RegDigest {
            scalar: self.scalar | other.scalar,
            vector: self.vector | other.vector,
            vector_groups: self.vector_groups | other.vector_groups,
        }
    }

    /// Whether the two may share a register.
    #[inline]
    pub fn meets(self, other: RegDigest) -> bool {
        let may_share_vector = (self.vector & other.vector != 0) & (self.vector_groups & other.vector_groups != 0);
        may_share_vector | (self.scalar & other.scalar != 0)
    }
}

/// What an operand is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The result: `vdst`, `sdst`, or the destination of a load or returning atomic. For
    /// `v_readlane` and `v_readfirstlane` it is the SGPR.
    Dst,
    /// A lane mask that a VALU writes: a compare result or a carry-out, VCC included.
    MaskOut,
    /// The first ALU source; matrix A.
    Src0,
    /// The second ALU source; matrix B; a lane select.
    Src1,
    /// The third ALU source; matrix C. An accumulator that is tied to the result is `Dst`.
    Src2,
    /// A lane mask that a VALU reads: `v_cndmask`, a carry-in, the VCC of `v_div_fmas`.
    MaskIn,
    /// The sparsity index or a scale of a matrix instruction.
    Index,
    /// A vector address, or part of one.
    Address,
    /// A scalar base address (`saddr`, `sbase`), or a buffer, image or tensor descriptor.
    Base,
    /// A sampler descriptor.
    Sampler,
    /// A scalar offset.
    Offset,
    /// What a store, an atomic, a DS instruction or an export sends.
    Data,
    /// EXEC, SCC, M0 or VCC, touched without being named and in none of the roles above.
    State,
}

bitflags::bitflags! {
    /// How an operand is touched.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Mode: u8 {
        /// Read at issue. With `WRITE`: a tied operand, such as the accumulator of `v_fmac` or
        /// SMFMAC, the old value of DPP, `UNUSED_PRESERVE`, `v_writelane`, `s_cmov` or `s_bitset`,
        /// or both operands of a swap. A d16 load does not read its destination.
        const READ = 1;
        /// Written, in part or under a condition perhaps.
        const WRITE = 1 << 1;
        /// Only bits 15:0: a d16 load that keeps the other half, or a true16 `.l` operand.
        const LOW_HALF = 1 << 2;
        /// Only bits 31:16.
        const HIGH_HALF = 1 << 3;
        /// Not selected by any field of the encoding.
        const IMPLICIT = 1 << 4;
        /// Only a base, to which M0 is added at run time (`*_movrel*`, VGPR indexing).
        const INDEXED = 1 << 5;
        /// An operand of the second half of a VOPD pair.
        const SECOND = 1 << 6;
    }
}

/// One register operand of an instruction, named or implicit.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(Rust, packed)]
pub struct Access {
    /// The first register. The top four bits say how many may follow the last.
    first: u16,
    count: u8,
    /// What it is for.
    pub role: Role,
    /// How it is touched.
    pub mode: Mode,
}

impl Access {
    /// An access to at most 255 registers.
    #[inline]
    pub const fn new(regs: Regs, role: Role, mode: Mode) -> Access {
        Access { first: regs.first.0, count: regs.count as u8, role, mode }
    }

    /// The same access, which may also touch up to `further` (at most 15) registers after its own.
    pub(crate) const fn open_ended(self, further: u16) -> Access {
        Access { first: self.regs().first.0 | further << 12, ..self }
    }

    /// The registers that the encoding names.
    #[inline]
    pub const fn regs(self) -> Regs {
        Regs::new(Reg(self.first & 0xfff), self.count as u16)
    }

    /// The registers that it may touch: for an indexed operand, the rest of the register file; for an image address
    /// before gfx10, as many as the image with the most dimensions takes.
    #[inline]
    pub fn reach(self) -> Regs {
        let regs = self.regs();
        if !self.mode.contains(Mode::INDEXED) {
            return Regs::new(regs.first, regs.count + (self.first >> 12));
        }
        let end = if regs.first.is_vector() { Reg::COUNT as u16 } else { Reg::VCC_LO.0 };
        Regs::new(regs.first, end.max(regs.end()) - regs.first.0)
    }

    /// Whether it touches all 32 bits of each register.
    #[inline]
    pub fn is_whole(self) -> bool {
        !self.mode.intersects(Mode::LOW_HALF | Mode::HIGH_HALF)
    }

    /// Whether the instruction reads it.
    #[inline]
    pub const fn reads(self) -> bool {
        self.mode.contains(Mode::READ)
    }

    /// Whether the instruction writes it.
    #[inline]
    pub const fn writes(self) -> bool {
        self.mode.contains(Mode::WRITE)
    }
}

impl fmt::Debug for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} {} {:?}", self.role, self.regs(), self.mode)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digests_meet_wherever_registers_do() {
        let counts = [1, 2, 3, 16, 63, 64, 65, 512];
        let ranges = (0..Reg::COUNT as u16).flat_map(|first| counts.map(|count| Regs::new(Reg(first), count)));
        for regs in ranges.map(|regs| regs.common(Regs::ALL)) {
            assert!(regs.iter().all(|reg| RegDigest::of(regs).meets(RegDigest::of(Regs::one(reg)))), "{regs:?}");
        }
    }

    #[test]
    fn digests_tell_neighbours_and_tiles_apart() {
        let meet = |a, b| RegDigest::of(a).meets(RegDigest::of(b));
        assert!(!meet(Regs::one(Reg::vgpr(1)), Regs::one(Reg::vgpr(2))));
        assert!(!meet(Regs::new(Reg::vgpr(0), 16), Regs::new(Reg::vgpr(128), 16)));
        assert!(!meet(Regs::new(Reg::vgpr(0), 16), Regs::new(Reg::AGPR0, 16)));
    }
}
