//! The HSA kernel descriptor: where its fields are, and what they say. The layout is that of LLVM's AMDGPUUsage.

use crate::{Feature, Target, WaveSize};

// The first bit of each word that holds fields.
pub(crate) const RSRC3: usize = 44 * 8;
pub(crate) const RSRC1: usize = 48 * 8;
pub(crate) const RSRC2: usize = 52 * 8;
const PROPERTIES: usize = 56 * 8;
const PRELOAD: usize = 58 * 8;

/// Where the distance from the descriptor to the code is, in bytes.
pub(crate) const ENTRY_OFFSET: usize = 16;

/// A bit field of a descriptor: its first bit and its width.
#[derive(Clone, Copy)]
pub(crate) struct Bits(pub usize, pub usize);

pub(crate) const GROUP_SEGMENT_SIZE: Bits = Bits(0, 32);
pub(crate) const PRIVATE_SEGMENT_SIZE: Bits = Bits(32, 32);
pub(crate) const KERNARG_SIZE: Bits = Bits(64, 32);
pub(crate) const ACCUM_BLOCKS: Bits = Bits(RSRC3, 6);
/// In blocks of four.
pub(crate) const NAMED_BARRIER_BLOCKS: Bits = Bits(RSRC3 + 14, 3);
pub(crate) const TG_SPLIT: Bits = Bits(RSRC3 + 16, 1);
pub(crate) const VGPR_BLOCKS: Bits = Bits(RSRC1, 6);
pub(crate) const SGPR_BLOCKS: Bits = Bits(RSRC1 + 6, 4);
/// The two rounding modes and the two denormal modes, as they stand in MODE.
const FLOAT_MODE: Bits = Bits(RSRC1 + 12, 8);
pub(crate) const DX10_CLAMP: Bits = Bits(RSRC1 + 21, 1);
pub(crate) const IEEE_MODE: Bits = Bits(RSRC1 + 23, 1);
pub(crate) const FP16_OVERFLOW: Bits = Bits(RSRC1 + 26, 1);
pub(crate) const WGP_MODE: Bits = Bits(RSRC1 + 29, 1);
pub(crate) const MEM_ORDERED: Bits = Bits(RSRC1 + 30, 1);
pub(crate) const WORKITEM_ID: Bits = Bits(RSRC2 + 11, 2);
pub(crate) const WAVE32: Bits = Bits(PROPERTIES + 10, 1);
pub(crate) const DYNAMIC_STACK: Bits = Bits(PROPERTIES + 11, 1);
pub(crate) const PRELOAD_LENGTH: Bits = Bits(PRELOAD, 7);
pub(crate) const PRELOAD_OFFSET: Bits = Bits(PRELOAD + 7, 9);

pub(crate) fn user_sgpr_count(target: &Target) -> Bits {
    Bits(RSRC2 + 1, if target.has(Feature::ManyUserSgprs) { 6 } else { 5 })
}

impl Bits {
    pub fn get(self, bytes: &[u8]) -> u64 {
        let Bits(first, width) = self;
        let covering = bytes[first / 8..(first + width).div_ceil(8)].iter().rev();
        let value = covering.fold(0_u128, |high, &byte| high << 8 | u128::from(byte));
        (value >> (first % 8)) as u64 & u64::MAX >> (64 - width)
    }

    /// Writes the bits of `value` that fit.
    pub fn set(self, bytes: &mut [u8], value: u64) {
        for bit in 0..self.1 {
            let (byte, shift) = (&mut bytes[(self.0 + bit) / 8], (self.0 + bit) % 8);
            *byte = *byte & !(1 << shift) | (((value >> bit) & 1) as u8) << shift;
        }
    }
}

/// What a kernel can ask for in its first SGPRs, in the order in which they arrive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names are those of the directives `.amdhsa_user_sgpr_*`")]
pub enum UserSgpr {
    PrivateSegmentBuffer,
    DispatchPtr,
    QueuePtr,
    KernargSegmentPtr,
    DispatchId,
    FlatScratchInit,
    PrivateSegmentSize,
}

impl UserSgpr {
    pub(crate) const fn bits(self) -> Bits {
        Bits(PROPERTIES + self as usize, 1)
    }
}

/// What it can ask for in the SGPRs after those, in the order in which they arrive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names are those of the directives `.amdhsa_system_sgpr_*`")]
pub enum SystemSgpr {
    WorkgroupIdX,
    WorkgroupIdY,
    WorkgroupIdZ,
    WorkgroupInfo,
    PrivateSegmentWavefrontOffset,
}

impl SystemSgpr {
    pub(crate) const fn bits(self) -> Bits {
        match self {
            SystemSgpr::PrivateSegmentWavefrontOffset => Bits(RSRC2, 1),
            _ => Bits(RSRC2 + 7 + self as usize, 1),
        }
    }
}

/// The 64 bytes of an HSA kernel descriptor. An `amd_kernel_code_t` has its entry and its modes at the same places.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Descriptor(pub [u8; 64]);

impl Descriptor {
    /// Firmware that preloads arguments enters a kernel this many bytes in, where the chip has a prologue for that.
    pub const PRELOAD_PROLOGUE_BYTES: u64 = 256;

    fn get(&self, field: Bits) -> u32 {
        field.get(&self.0) as u32
    }

    fn is_set(&self, flag: Bits) -> bool {
        self.get(flag) != 0
    }

    /// The distance in bytes from the descriptor to the kernel's code, in two's complement.
    pub(crate) fn entry_offset(&self) -> u64 {
        Bits(8 * ENTRY_OFFSET, 64).get(&self.0)
    }

    /// The same descriptor with zero for the distance to its code, which is all that tells copies of a kernel apart.
    #[must_use]
    pub fn without_entry_offset(mut self) -> Descriptor {
        Bits(8 * ENTRY_OFFSET, 64).set(&mut self.0, 0);
        self
    }

    /// The wave size and MEM_ORDERED, for [`Target::with_modes`].
    pub(crate) fn modes(&self) -> (WaveSize, bool) {
        (if self.is_set(WAVE32) { WaveSize::Wave32 } else { WaveSize::Wave64 }, self.is_set(MEM_ORDERED))
    }

    /// The bytes of LDS that a workgroup has before any that its launch adds.
    pub fn group_segment_bytes(&self) -> u32 {
        self.get(GROUP_SEGMENT_SIZE)
    }

    /// The bytes of scratch that a work-item has before any dynamic stack.
    pub fn private_segment_bytes(&self) -> u32 {
        self.get(PRIVATE_SEGMENT_SIZE)
    }

    /// Whether the kernel needs more stack than it can state, as for recursion.
    pub fn uses_dynamic_stack(&self) -> bool {
        self.is_set(DYNAMIC_STACK)
    }

    /// The bytes of its arguments, hidden ones included. Zero states nothing.
    pub fn kernarg_bytes(&self) -> u32 {
        self.get(KERNARG_SIZE)
    }

    /// Whether a wave starts with this in its user SGPRs.
    pub fn has_user_sgpr(&self, which: UserSgpr) -> bool {
        self.is_set(which.bits())
    }

    /// How many user SGPRs there are, and so the number of the first system SGPR.
    pub fn user_sgprs(&self, target: &Target) -> u16 {
        self.get(user_sgpr_count(target)) as u16
    }

    /// Whether a wave starts with this in its system SGPRs.
    pub fn has_system_sgpr(&self, target: &Target, which: SystemSgpr) -> bool {
        // With architected scratch, the offset's bit only turns scratch on.
        let is_offset = which == SystemSgpr::PrivateSegmentWavefrontOffset;
        self.is_set(which.bits()) && !(is_offset && target.has(Feature::ArchitectedScratch))
    }

    /// The words of the arguments that firmware loads into the user SGPRs after the others.
    pub fn preloaded_words(&self) -> std::ops::Range<usize> {
        let first = self.get(PRELOAD_OFFSET) as usize;
        first..first + self.get(PRELOAD_LENGTH) as usize
    }

    /// The bytes at the start of the kernel that firmware skips when it preloads arguments, if there are any.
    pub fn preload_prologue_bytes(&self, target: &Target) -> Option<u64> {
        (target.has(Feature::PreloadPrologue) && self.is_set(PRELOAD_LENGTH)).then_some(Self::PRELOAD_PROLOGUE_BYTES)
    }

    /// How many work-item ids a wave starts with.
    pub fn workitem_dimensions(&self) -> u8 {
        self.get(WORKITEM_ID) as u8 + 1
    }

    /// The value of the register MODE with which a wave starts.
    pub fn initial_mode(&self, target: &Target) -> u32 {
        let ieee_bits = self.get(DX10_CLAMP) << 8 | self.get(IEEE_MODE) << 9;
        self.get(FLOAT_MODE) | self.get(FP16_OVERFLOW) << 23 | if target.has(Feature::IeeeMode) { ieee_bits } else { 0 }
    }

    /// Whether a workgroup may run on both compute units of a workgroup processor.
    pub fn is_wgp_mode(&self, target: &Target) -> bool {
        target.has(Feature::WgpMode) && self.is_set(WGP_MODE)
    }

    /// Whether the waves of a workgroup may run on any compute units.
    pub fn is_tg_split(&self, target: &Target) -> bool {
        target.has(Feature::TgSplit) && self.is_set(TG_SPLIT)
    }

    /// How many named barriers a workgroup gets.
    pub fn named_barriers(&self, target: &Target) -> u8 {
        const MOST: u32 = 16;
        if target.has(Feature::NamedBarriers) { (4 * self.get(NAMED_BARRIER_BLOCKS)).min(MOST) as u8 } else { 0 }
    }

    /// Whether the kernel has the queue pointer, or arguments enough to hold the hidden ones of code object v5.
    /// Without [`Feature::ApertureRegisters`], those are where the apertures of LDS and scratch are found.
    pub fn can_learn_apertures(&self) -> bool {
        const HIDDEN_SHARED_BASE_END: u32 = 200;
        self.has_user_sgpr(UserSgpr::QueuePtr) || self.kernarg_bytes() >= HIDDEN_SHARED_BASE_END
    }

    /// The VGPRs and AGPRs that a wave is given.
    pub fn vector_registers(&self, target: &Target) -> u16 {
        (self.get(VGPR_BLOCKS) as u16 + 1) * target.vgpr_granule()
    }

    /// Where AGPRs and VGPRs share a file, how many of its registers come before the first AGPR.
    pub fn accum_offset(&self) -> u16 {
        4 * (self.get(ACCUM_BLOCKS) as u16 + 1)
    }

    /// The SGPRs that a wave is given, with VCC and the other special ones, if the chip has
    /// [`Feature::SgprAllocation`].
    pub fn scalar_registers(&self) -> u16 {
        8 * (self.get(SGPR_BLOCKS) as u16 + 1)
    }
}
