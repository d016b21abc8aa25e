//! Code in memory, whatever file it came from.

use crate::Target;
use crate::asm::FrameRequest;
use crate::builds::OtherBuilds;
use std::collections::BTreeMap;
use std::ops::Range;

/// The code of one code object or assembly file, laid out and relocated as if it were linked.
#[derive(Clone, Debug)]
pub struct Module {
    /// The chip. Wave size and the other per-kernel modes are in [`Function::target`].
    pub target: Target,
    /// The executable sections, by address.
    pub sections: Vec<Section>,
    /// The functions, by address. They don't overlap.
    pub functions: Vec<Function>,
    /// Addresses of literals and branches that refer to a symbol defined elsewhere, sorted.
    pub unresolved: Vec<u64>,
    /// The code that an assembler put in for alignment, sorted. A binary doesn't say.
    pub fill: Vec<Range<u64>>,
    /// What is known to be data in the executable sections, sorted. A binary says so only by object symbols.
    pub data: Vec<Range<u64>>,
    /// How other builds of its source may differ.
    pub other_builds: OtherBuilds,
    /// Each [`crate::Inst::image_address`] that text has given, by the instruction's address. A binary doesn't say.
    pub image_addresses: BTreeMap<u64, u16>,
    /// Each `spill`, `restore` and `frame_address` that is yet to be lowered, by the address of its stand-in.
    pub frame_requests: BTreeMap<u64, FrameRequest>,
}

/// An executable section.
#[derive(Clone, Debug)]
pub struct Section {
    /// Its name.
    pub name: String,
    /// The address of its first byte.
    pub address: u64,
    /// Its contents.
    pub bytes: Vec<u8>,
}

impl Section {
    /// The bytes of a range of addresses that lies inside it.
    pub(crate) fn bytes_in(&self, range: &Range<u64>) -> &[u8] {
        &self.bytes[(range.start - self.address) as usize..(range.end - self.address) as usize]
    }
}

/// A kernel, a shader or a callable function.
#[derive(Clone, Debug)]
pub struct Function {
    /// Its symbol, as it is stored.
    pub name: String,
    /// Its code. This may end in padding or data, where the file does not give a size.
    pub range: Range<u64>,
    /// Whether a wave starts here, with nothing in flight.
    pub is_entry: bool,
    /// The module's target with this function's wave size and modes.
    pub target: Target,
    /// Its kernel descriptor, if it has one.
    pub descriptor: Option<Descriptor>,
}

/// The 64 bytes of an HSA kernel descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Descriptor(pub [u8; 64]);

impl Descriptor {
    /// Firmware that preloads kernel arguments skips this much of the kernel.
    pub const PRELOAD_PROLOGUE_BYTES: u64 = 256;

    /// How many SGPRs the firmware fills with kernel arguments. If any, it enters the kernel 256
    /// bytes in, and the code before that is a prologue for older firmware.
    pub fn preloaded_sgprs(&self) -> u16 {
        u16::from_le_bytes([self.0[58], self.0[59]]) & 0x7f
    }

    /// How many work-item ids a wave starts with.
    pub fn workitem_dimensions(&self) -> u8 {
        (self.0[53] >> 3 & 3) + 1
    }

    /// Whether the kernel has the queue pointer, or arguments enough to hold the hidden ones of
    /// code object v5. Before gfx9 those are where the LDS and scratch apertures are found.
    pub fn can_learn_apertures(&self) -> bool {
        const HIDDEN_SHARED_BASE_END: u32 = 200;
        self.0[56] & 4 != 0
            || u32::from_le_bytes([self.0[8], self.0[9], self.0[10], self.0[11]]) >= HIDDEN_SHARED_BASE_END
    }

    /// The VGPRs and AGPRs that a wave is given.
    pub fn vector_registers(&self, target: &Target) -> u16 {
        (u16::from(self.0[48] & 0x3f) + 1) * target.vgpr_granule()
    }

    /// The SGPRs that a wave is given, with VCC and the other special ones. From gfx10 on this means nothing.
    pub fn scalar_registers(&self) -> u16 {
        8 * ((u16::from_le_bytes([self.0[48], self.0[49]]) >> 6 & 15) + 1)
    }

    /// How many waves its registers let one SIMD hold.
    pub fn waves_per_simd(&self, target: &Target) -> u32 {
        let by_vgprs = target.waves_by_vector_registers(self.vector_registers(target).into());
        by_vgprs.min(target.waves_by_scalar_registers(self.scalar_registers().into()))
    }
}

impl Module {
    /// The bytes from `address` to the end of its section.
    pub fn bytes_from(&self, address: u64) -> Option<&[u8]> {
        let section = self.sections[..self.sections.partition_point(|s| s.address <= address)].last()?;
        section.bytes.get(usize::try_from(address - section.address).ok()?..)
    }

    /// The index of the function that holds `address`.
    pub fn function_at(&self, address: u64) -> Option<usize> {
        let index = self.functions.partition_point(|f| f.range.start <= address).checked_sub(1)?;
        self.functions[index].range.contains(&address).then_some(index)
    }
}
