//! How accesses to memory and LDS are described to observers.

use super::{Footprint, StridedOffsets};
use crate::alu::Lanes;
use hardware::counters::Slot;

/// What an access does to memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Use {
    /// It only reads, as a load does.
    Read,
    /// It only writes, as a store does.
    Write,
    /// It is an atomic.
    Update,
}

/// A part of the address space.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Area {
    /// The buffer of the argument with this index.
    Argument(usize),
    /// The buffer with this number among those that arguments only point to.
    Buffer(usize),
    /// The code object.
    Image,
    /// The kernel arguments.
    Kernarg,
    /// The dispatch packet.
    Packet,
    /// The HSA queue of the dispatch.
    Queue,
    /// The buffer through which the wave calls the host, as `printf` does.
    Hostcall,
    /// The wave's scratch.
    Scratch,
    /// The workgroup's LDS.
    Lds,
    /// Nothing is near the address.
    Unmapped,
}

/// The bytes of LDS that an instruction asks for, whether or not the workgroup has them.
pub struct LdsReach {
    pub addresses: Lanes,
    pub lanes: u64,
    /// What each of its two accesses adds to the addresses. For one access they are equal.
    pub offsets: [u32; 2],
    /// For each lane and access.
    pub bytes: u32,
}

/// An access of some lanes that lies inside LDS.
#[derive(Clone, Copy)]
pub struct LdsAccess<'a> {
    pub footprint: Footprint<'a>,
    /// The same offsets in short, if they are known to have that form.
    pub strided: Option<StridedOffsets>,
    /// What a second access adds to the same offsets. Its data follows that of the first.
    pub second: Option<u32>,
    pub purpose: Use,
    /// The slot by which a wait shows that it is complete.
    pub slot: Slot,
    /// Whether it is the write of a load into LDS, which takes effect only with the load's writeback.
    pub is_copy_into_lds: bool,
}

/// An access of some lanes that lies inside one region of the memory that all waves share.
#[derive(Clone, Copy)]
pub struct BufferAccess<'a> {
    /// The region's place in [`Memory::regions`](super::Memory::regions).
    pub region: usize,
    pub footprint: Footprint<'a>,
}

/// The values that a load has read.
pub enum Loaded<'a> {
    /// A row for each word of a lane.
    Vector(&'a mut [Lanes]),
    Scalar(&'a mut [u32]),
}

impl Loaded<'_> {
    pub fn word_mut(&mut self, lane: usize, word: usize) -> &mut u32 {
        match self {
            Loaded::Vector(rows) => &mut rows[word].0[lane],
            Loaded::Scalar(words) => &mut words[word],
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum RefusalCause {
    OutOfBounds,
    ReadOnly,
    Misaligned,
}

/// The first lane of an access that was turned away. Such a lane loads zero and stores nothing.
#[derive(Clone, Copy, Debug)]
pub struct Refusal {
    pub cause: RefusalCause,
    pub lane: usize,
    pub purpose: Use,
    pub bytes: u32,
    /// What lies nearest to the lane's address, the distance in bytes from the start of that, and its size.
    pub area: Area,
    pub offset: i64,
    pub size: u64,
}
