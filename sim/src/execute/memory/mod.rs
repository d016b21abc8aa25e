//! Memory: the address space of a launch, and the instructions that reach it or LDS.
//!
//! Every access takes effect when it issues, so memory always has the newest values.

mod access;
mod atomic;
mod changes;
mod draft;
mod ds;
mod format;
pub mod hostcall;
mod lanes;
mod layout;
mod ledger;
mod lines;
mod part_of_word;
mod pointers;
mod resource;
mod scalar;
mod shuffle;
mod space;
pub mod tensor;
mod transfer;
mod vector;

pub use access::{Area, BufferAccess, LdsAccess, LdsReach, Loaded, Refusal, RefusalCause, Use};
pub use atomic::{is_exchange, is_min_or_max};
pub use changes::Changes;
pub use draft::{Draft, Obstacle};
pub use ds::DsOp;
pub use lanes::{Footprint, StridedOffsets, lanes_of};
pub use layout::{Layout, Placement};
pub use ledger::{Ledger, Merged};
pub use lines::{LINE_BYTES, Piece};
pub use scalar::ScalarOp;
pub use space::{Bytes, Memory, Regions};
pub use tensor::TensorOp;
pub use vector::VectorOp;

use crate::alu::Lanes;
use crate::execute::{Executor, Observer, WaveState};
use decoder::Role;
use lanes::MemoryOperation;
use space::Extent;

/// Each area lies in the middle of a zone of its own, so that a stray address still shows what it was meant for.
const ZONE_BITS: u32 = 34;

const fn zone(number: usize) -> u64 {
    (2 * number as u64 + 1) << (ZONE_BITS - 1)
}

pub const SCRATCH: u64 = zone(1);
const FIRST_REGION: usize = 2;
pub const IMAGE: u64 = zone(FIRST_REGION);
pub const KERNARG: u64 = zone(FIRST_REGION + 1);
pub const PACKET: u64 = zone(FIRST_REGION + 2);
pub const QUEUE: u64 = zone(FIRST_REGION + 3);
/// The regions before the buffers.
const FIXED_REGIONS: usize = 4;
/// The most buffers that the arguments of one launch may bring with them.
pub const MAX_BUFFERS: u64 = 4096;
/// The most buffers that can have their addresses before a launch: those of a device, or those named in a launch file.
pub const MAX_LASTING_BUFFERS: usize = 4000;
// Every address must fit the 47 bits of a buffer resource.
const _: () = assert!(buffer_address(MAX_LASTING_BUFFERS + MAX_BUFFERS as usize) < 1 << 47);

/// Where each wave finds a [hostcall buffer](hostcall) of its own. It is past the zones of all buffers.
pub const HOSTCALL: u64 = zone(1 << 13);
pub const SHARED_APERTURE: u64 = 0x1000 << 48;
pub const PRIVATE_APERTURE: u64 = 0x2000 << 48;

/// The address of the buffer with this number, in the order of [`Launch::with_buffers`](crate::run::Launch::with_buffers).
pub const fn buffer_address(number: usize) -> u64 {
    zone(FIRST_REGION + FIXED_REGIONS + number)
}

/// The number of the buffer that would hold `address`, and the offset in it.
pub fn buffer_at(address: u64) -> Option<(usize, usize)> {
    let number = ((address >> ZONE_BITS) as usize).checked_sub(FIRST_REGION + FIXED_REGIONS)?;
    Some((number, address.checked_sub(buffer_address(number))?.try_into().ok()?))
}

/// The number of the zone that an address lies in. Each buffer has its own, and so does all scratch.
pub fn zone_of(address: u64) -> u64 {
    address >> ZONE_BITS
}

pub fn is_scratch(address: u64) -> bool {
    zone_of(address) == zone_of(SCRATCH)
}

/// The scratch of one wave.
pub struct Scratch {
    pub address: u64,
    pub bytes: Vec<u8>,
}

/// An access of some lanes to the address space.
#[derive(Clone, Copy)]
struct MemoryRequest<'a> {
    addresses: &'a [u64; 64],
    lanes: u64,
    bytes: u32,
    /// From one word of a lane to its next.
    step: u32,
}

impl<O: Observer> Executor<'_, '_, O> {
    /// Moves data between memory and `rows`. A lane that is refused loads zero and stores nothing.
    fn access_device(&mut self, request: MemoryRequest, operation: MemoryOperation, rows: &mut [Lanes]) {
        self.cx.wave.registers.simd.run(
            #[inline(always)]
            || self.access_regions(request, operation, rows),
        );
    }

    #[inline(always)]
    fn access_regions(&mut self, request: MemoryRequest, mut operation: MemoryOperation, rows: &mut [Lanes]) {
        if let MemoryOperation::Atomic(atomic) = &mut operation {
            *atomic = atomic.with_mode(self.cx.wave.registers.mode, false);
        }
        let mut left = request.lanes;
        while left != 0 {
            let first = request.addresses[left.trailing_zeros() as usize];
            let extent = self.cx.memory.extent(first, &self.cx.wave.scratch);
            let mut offsets = Lanes::ZERO;
            let mut far = 0;
            for (lane, (offset, address)) in offsets.0.iter_mut().zip(request.addresses).enumerate() {
                let distance = address.wrapping_sub(extent.address);
                *offset = distance as u32;
                far |= distance & 0_u64.wrapping_sub(left >> lane & 1);
            }
            let mut footprint = Footprint { step: request.step, ..Footprint::new(&offsets, left, request.bytes) };
            let is_plain = far >> 32 == 0
                && footprint.outside(extent.size) == 0
                && (operation == MemoryOperation::Load || extent.is_all_writable())
                && (operation.purpose() != Use::Update
                    || footprint.misaligned(request.bytes) == 0 && extent.address.is_multiple_of(request.bytes.into()));
            if is_plain {
                left = 0;
            } else {
                let lanes = self.lanes_near(MemoryRequest { lanes: left, ..request }, &extent);
                left &= !lanes;
                footprint.lanes =
                    self.admit(MemoryRequest { lanes, ..request }, &extent, footprint.reach(), operation, rows);
            }
            if footprint.lanes == 0 {
                continue;
            }
            if operation != MemoryOperation::Load {
                self.observer.writes(&self.cx);
            }
            match extent.region.map(|region| BufferAccess { region, footprint }) {
                None if extent.area == Area::Hostcall => self.call_host(footprint, operation, rows),
                None => footprint.apply(operation, &mut self.cx.wave.scratch.bytes, rows),
                Some(access) if operation == MemoryOperation::Load => {
                    self.cx.memory.load(access, rows);
                    self.prefetch_next_trip(access);
                    self.observer.loaded(&self.cx, access, &mut Loaded::Vector(rows));
                }
                Some(access) => {
                    self.observer.stores(&self.cx, access, rows);
                    let returns = operation != MemoryOperation::Store && self.cx.inst().regs(Role::Dst).is_some();
                    self.cx.memory.write(access, operation, returns, rows);
                }
            }
        }
    }

    /// Has the host fetch what the load at hand will read next, if it moves on as far as it did last. The rows of a tile
    /// lie too far apart for the host to guess that.
    #[inline(always)]
    fn prefetch_next_trip(&mut self, BufferAccess { region, footprint }: BufferAccess) {
        let WaveState { load_starts, registers, .. } = &mut *self.cx.wave;
        let (offsets, bytes) = (&footprint.offsets.0, &self.cx.memory.regions[region].bytes[..]);
        let place = usize::from(self.cx.code.insts[self.cx.index].load_stream) % load_starts.len();
        let last = std::mem::replace(&mut load_starts[place], offsets[0]);
        let lanes_per_line = if footprint.bytes > 8 { 4 } else { 16 };
        for lane in (0..registers.lane_count()).step_by(lanes_per_line) {
            if let Some(byte) = bytes.get(offsets[lane].wrapping_add(offsets[0].wrapping_sub(last)) as usize) {
                registers.simd.prefetch(byte);
            }
        }
    }

    /// An access to the wave's hostcall buffer, which the host answers at once.
    #[cold]
    fn call_host(&mut self, footprint: Footprint, operation: MemoryOperation, rows: &mut [Lanes]) {
        let hostcall = self.cx.wave.hostcall.get_or_insert_default();
        footprint.apply(operation, &mut hostcall.bytes, rows);
        hostcall.serve();
    }

    /// The lanes of a request whose addresses are nearest to `extent`.
    #[cold]
    fn lanes_near(&self, request: MemoryRequest, extent: &Extent) -> u64 {
        let extent_of = |lane: usize| self.cx.memory.extent(request.addresses[lane], &self.cx.wave.scratch);
        let near = lanes_of(request.lanes).filter(|&lane| extent_of(lane).address == extent.address);
        near.fold(0, |all, lane| all | 1 << lane)
    }

    /// The lanes of a request that may go ahead. All of them are nearest to `extent`.
    #[cold]
    fn admit(
        &mut self,
        request: MemoryRequest,
        extent: &Extent,
        reach: u32,
        operation: MemoryOperation,
        rows: &mut [Lanes],
    ) -> u64 {
        let (purpose, mut admitted, mut refusal) = (operation.purpose(), 0, None);
        for lane in lanes_of(request.lanes) {
            let offset = request.addresses[lane].wrapping_sub(extent.address);
            let end = offset.saturating_add(reach.into());
            let cause = match purpose {
                _ if self.is_part_of_word(request, lane, extent)
                    && self.access_part_of_word(lane, offset, extent, operation, rows) =>
                {
                    continue;
                }
                _ if end > extent.size => RefusalCause::OutOfBounds,
                Use::Write | Use::Update if offset < extent.writable.start || end > extent.writable.end => {
                    RefusalCause::ReadOnly
                }
                Use::Update if !request.addresses[lane].is_multiple_of(request.bytes.into()) => {
                    RefusalCause::Misaligned
                }
                _ => {
                    admitted |= 1 << lane;
                    continue;
                }
            };
            refusal.get_or_insert((cause, lane, offset));
            rows.iter_mut().take(request.bytes.div_ceil(4) as usize).for_each(|row| row.0[lane] = 0);
        }
        if let Some((cause, lane, offset)) = refusal {
            let (bytes, area, offset, size) = (request.bytes, extent.area, offset as i64, extent.size);
            self.observer.refused(&self.cx, Refusal { cause, lane, purpose, bytes, area, offset, size });
        }
        admitted
    }
}
