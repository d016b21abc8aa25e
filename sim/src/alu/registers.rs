//! The registers of one wave.

use super::{FloatMode, Simd};
use decoder::{Reg, Target};

/// One vector register. A wave of 32 lanes uses the first half.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(align(64))]
pub struct Lanes(pub [u32; 64]);

impl Lanes {
    /// Zero in every lane.
    pub const ZERO: Lanes = Lanes([0; 64]);

    /// Each lane's number.
    pub(crate) const NUMBERS: Lanes = {
        let (mut numbers, mut lane) = (Lanes::ZERO, 0);
        while lane < 64 {
            numbers.0[lane] = lane as u32;
            lane += 1;
        }
        numbers
    };

    /// Each lane's bit in its word of a lane mask.
    const BITS: Lanes = {
        let (mut bits, mut lane) = (Lanes::ZERO, 0);
        while lane < 64 {
            bits.0[lane] = 1 << (lane % 32);
            lane += 1;
        }
        bits
    };

    /// Whether `mask` has the bit of `lane`, in a form that vectorises.
    #[inline(always)]
    pub(crate) fn is_set(mask: u64, lane: usize) -> bool {
        let word = if lane < 32 { mask as u32 } else { (mask >> 32) as u32 };
        word & Lanes::BITS.0[lane] != 0
    }

    /// Changes the word of each lane. A plain loop, which is inlined and so gets the host's widest vectors.
    #[inline(always)]
    pub(crate) fn update(&mut self, change: impl Fn(u32) -> u32) {
        for word in &mut self.0 {
            *word = change(*word);
        }
    }

    /// The same words in the lanes of `mask`, and zero in the others.
    #[inline(always)]
    pub(crate) fn masked(mut self, mask: u64) -> Lanes {
        for (lane, word) in self.0.iter_mut().enumerate() {
            *word &= u32::from(Lanes::is_set(mask, lane)).wrapping_neg();
        }
        self
    }

    /// The lanes that are all ones, where each is that or zero.
    #[inline(always)]
    pub(crate) fn to_mask(self) -> u64 {
        let mut words = [0u32; 2];
        for (word, half) in words.iter_mut().zip(self.0.as_chunks::<32>().0) {
            for (flag, bit) in half.iter().zip(&Lanes::BITS.0) {
                *word |= flag & bit;
            }
        }
        u64::from(words[0]) | u64::from(words[1]) << 32
    }
}

/// The number of `reg` in the file that starts at `first`. For a register before that it is too high for any file.
#[inline(always)]
fn number(reg: Reg, first: Reg) -> usize {
    usize::from(reg.0).wrapping_sub(first.0.into())
}

/// Every register of one wave that an ALU instruction can read or write.
///
/// As on the chip, a vector register past the allocation reads as `v0`, and a write to it is lost.
#[derive(Clone, Debug)]
pub struct Registers {
    /// By [`Reg`] number. SCC is 0 or 1.
    scalars: [u32; Reg::AGPR0.0 as usize],
    /// It has at least one.
    vgprs: Box<[Lanes]>,
    agprs: Box<[Lanes]>,
    /// It takes the writes that are lost.
    sink: Box<Lanes>,
    all_lanes: u64,
    /// The MODE register.
    pub mode: u32,
    /// The first flat address of LDS: `src_shared_base`. The aperture is 4 GiB long.
    pub shared_base: u64,
    /// The first flat address of scratch: `src_private_base`. The aperture is 4 GiB long.
    pub private_base: u64,
    /// The host instructions that execute the lanes. It changes no result.
    pub simd: Simd,
}

impl Registers {
    /// Registers that are all zero, EXEC too, with the MODE of [`FloatMode::DEFAULT`].
    pub fn new(target: &Target, vgprs: u16, agprs: u16) -> Registers {
        Registers {
            scalars: [0; _],
            vgprs: vec![Lanes::ZERO; vgprs.clamp(1, 1024).into()].into(),
            agprs: vec![Lanes::ZERO; agprs.min(256).into()].into(),
            sink: Box::new(Lanes::ZERO),
            all_lanes: if target.is_wave64() { u64::MAX } else { u32::MAX.into() },
            mode: FloatMode::DEFAULT.0,
            shared_base: 0,
            private_base: 0,
            simd: Simd::best(),
        }
    }

    /// Becomes a copy of `other`, which has the same allocation. Unlike a clone, this takes no new memory.
    pub(crate) fn copy_from(&mut self, other: &Registers) {
        let Registers { scalars, vgprs, agprs, sink: _, all_lanes, mode, shared_base, private_base, simd } = other;
        self.vgprs.copy_from_slice(vgprs);
        self.agprs.copy_from_slice(agprs);
        (self.scalars, self.all_lanes, self.mode, self.simd) = (*scalars, *all_lanes, *mode, *simd);
        (self.shared_base, self.private_base) = (*shared_base, *private_base);
    }

    /// Sets every scalar and vector register to zero, for the next wave. MODE and the apertures stay.
    pub fn clear(&mut self) {
        self.scalars.fill(0);
        self.vgprs.fill(Lanes::ZERO);
        self.agprs.fill(Lanes::ZERO);
    }

    /// 32 or 64.
    #[inline]
    pub fn lane_count(&self) -> usize {
        if self.all_lanes == u64::MAX { 64 } else { 32 }
    }

    /// A bit for each lane of the wave.
    #[inline]
    pub fn all_lanes(&self) -> u64 {
        self.all_lanes
    }

    /// Any register that is not a vector register: SCC, VCCZ and EXECZ too.
    #[inline]
    pub fn scalar(&self, reg: Reg) -> u32 {
        if reg <= Reg::SCC { self.scalars[usize::from(reg.0)] } else { self.derived(reg) }
    }

    fn derived(&self, reg: Reg) -> u32 {
        match reg {
            Reg::VCCZ => (self.vcc() == 0).into(),
            Reg::EXECZ => (self.exec() == 0).into(),
            Reg::SHARED_BASE => (self.shared_base >> 32) as u32,
            Reg::PRIVATE_BASE => (self.private_base >> 32) as u32,
            _ => self.scalars[usize::from(reg.0 as u8)],
        }
    }

    /// Writes a register that is not a vector register.
    #[inline]
    pub fn set_scalar(&mut self, reg: Reg, value: u32) {
        self.scalars[usize::from(reg.0 as u8)] = value;
    }

    /// The 64 bits that start at `reg`, or the base of an aperture.
    #[inline]
    pub fn pair(&self, reg: Reg) -> u64 {
        match reg {
            Reg::SHARED_BASE => self.shared_base,
            Reg::PRIVATE_BASE => self.private_base,
            Reg::SCC | Reg::VCCZ | Reg::EXECZ => self.scalar(reg).into(),
            _ => self.sgpr_pair(reg),
        }
    }

    /// The same for an SGPR, VCC, a trap temporary, M0 or EXEC.
    #[inline]
    pub(super) fn sgpr_pair(&self, reg: Reg) -> u64 {
        let word = |number: u16| u64::from(self.scalars[usize::from(number as u8)]);
        word(reg.0) | word(reg.0 + 1) << 32
    }

    /// Writes `reg` and the next register.
    #[inline]
    pub fn set_pair(&mut self, reg: Reg, value: u64) {
        self.set_scalar(reg, value as u32);
        self.set_scalar(Reg(reg.0 + 1), (value >> 32) as u32);
    }

    /// The lane mask that starts at `reg`: one register or two, by the wave size.
    #[inline]
    pub fn mask(&self, reg: Reg) -> u64 {
        self.pair(reg) & self.all_lanes
    }

    /// Writes a lane mask: one register or two, by the wave size.
    #[inline]
    pub fn set_mask(&mut self, reg: Reg, mask: u64) {
        if self.lane_count() == 64 { self.set_pair(reg, mask) } else { self.set_scalar(reg, mask as u32) }
    }

    /// The active lanes.
    #[inline]
    pub fn exec(&self) -> u64 {
        self.mask(Reg::EXEC_LO)
    }

    /// The wave's part of VCC.
    #[inline]
    pub fn vcc(&self) -> u64 {
        self.mask(Reg::VCC_LO)
    }

    /// The scalar condition code.
    #[inline]
    pub fn scc(&self) -> bool {
        self.scalar(Reg::SCC) != 0
    }

    /// Sets the scalar condition code.
    #[inline]
    pub fn set_scc(&mut self, value: bool) {
        self.set_scalar(Reg::SCC, value.into());
    }

    #[inline]
    fn row(&self, reg: Reg) -> Option<&Lanes> {
        self.vgprs.get(number(reg, Reg::VGPR0)).or_else(|| self.agprs.get(number(reg, Reg::AGPR0)))
    }

    /// Whether the wave has this VGPR or AGPR.
    #[inline]
    pub fn has_vector(&self, reg: Reg) -> bool {
        self.row(reg).is_some()
    }

    /// A VGPR or an AGPR.
    #[inline]
    pub fn vector(&self, reg: Reg) -> &Lanes {
        self.row(reg).unwrap_or_else(|| &self.vgprs[0])
    }

    /// A VGPR or an AGPR, for writing.
    #[inline]
    pub fn vector_mut(&mut self, reg: Reg) -> &mut Lanes {
        let vgpr = self.vgprs.get_mut(number(reg, Reg::VGPR0));
        vgpr.or_else(|| self.agprs.get_mut(number(reg, Reg::AGPR0))).unwrap_or(&mut self.sink)
    }

    /// `count` VGPRs or AGPRs from `first` on, for writing, if the wave has them all.
    #[inline]
    pub(super) fn vectors_mut(&mut self, first: Reg, count: u16) -> Option<&mut [Lanes]> {
        let (file, base) =
            if first >= Reg::VGPR0 { (&mut self.vgprs, Reg::VGPR0) } else { (&mut self.agprs, Reg::AGPR0) };
        file.get_mut(number(first, base)..)?.get_mut(..count.into())
    }

    /// Copies `count` VGPRs or AGPRs, which may overlap their copies, if the wave has them all.
    #[inline(always)]
    pub(super) fn copy_vectors(&mut self, from: Reg, to: Reg, count: u16) -> Option<()> {
        self.vectors_mut(from, count)?;
        self.vectors_mut(to, count)?;
        for step in 0..count {
            let at = if to < from { step } else { count - 1 - step };
            *self.vector_mut(Reg(to.0 + at)) = *self.vector(Reg(from.0 + at));
        }
        Some(())
    }

    /// Writes the `active` lanes of a VGPR or an AGPR.
    #[inline(always)]
    pub fn store(&mut self, reg: Reg, active: u64, values: &Lanes) {
        match active {
            u64::MAX => *self.vector_mut(reg) = *values,
            0xffff_ffff => self.vector_mut(reg).0[..32].copy_from_slice(&values.0[..32]),
            _ => self.store_some(reg, active, values),
        }
    }

    #[inline(never)]
    fn store_some(&mut self, reg: Reg, active: u64, values: &Lanes) {
        let (simd, row) = (self.simd, self.vector_mut(reg));
        simd.run(
            #[inline(always)]
            move || {
                let mut merged = *row;
                for (lane, (old, new)) in merged.0.iter_mut().zip(&values.0).enumerate() {
                    *old ^= (*old ^ new) & u32::from(Lanes::is_set(active, lane)).wrapping_neg();
                }
                *row = merged;
            },
        );
    }
}
