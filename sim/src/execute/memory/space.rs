//! The memory that all waves share: the regions of a launch, and their contents.

use super::changes::Changes;
use super::draft::{Draft, Drafter, Obstacle};
use super::hostcall;
use super::lanes::MemoryOperation;
use super::layout::{Layout, Placed, Placement};
use super::{Area, BufferAccess, FIRST_REGION, FIXED_REGIONS, HOSTCALL, Scratch, is_scratch, zone, zone_of};
use crate::alu::Lanes;
use crate::execute::abi::LaunchSetup;
use crate::execute::kernel::Kernel;
use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::{Deref, Range};

/// Places in [`Memory::regions`].
pub type Regions = BTreeSet<usize>;

/// The contents of a region.
pub enum Bytes<'a> {
    /// A run copies them before it first writes, so any number of runs can share them.
    Shared(&'a [u8]),
    /// The same for bytes that are all zero. Their copy takes only the pages that are touched.
    Zeros(&'a [u8]),
    Copied(Vec<u8>),
    InPlace(&'a mut [u8]),
}

impl Bytes<'_> {
    #[inline]
    pub(super) fn for_writing(&mut self) -> &mut [u8] {
        match self {
            Bytes::Shared(bytes) => *self = Bytes::Copied(bytes.to_vec()),
            Bytes::Zeros(bytes) => *self = Bytes::Copied(vec![0; bytes.len()]),
            Bytes::Copied(_) | Bytes::InPlace(_) => {}
        }
        match self {
            Bytes::Copied(bytes) => bytes,
            Bytes::InPlace(bytes) => bytes,
            Bytes::Shared(_) | Bytes::Zeros(_) => unreachable!("they have just been copied"),
        }
    }
}

impl Deref for Bytes<'_> {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match self {
            Bytes::Shared(bytes) | Bytes::Zeros(bytes) => bytes,
            Bytes::Copied(bytes) => bytes,
            Bytes::InPlace(bytes) => bytes,
        }
    }
}

/// Bytes that follow each other in the address space.
pub struct Region<'a> {
    pub area: Area,
    /// While writes go to a [`Draft`], these stay as the launch found them.
    pub bytes: Bytes<'a>,
    pub writable: Range<u64>,
}

/// The memory that all waves share.
pub struct Memory<'a> {
    pub regions: Vec<Region<'a>>,
    layout: &'a Layout,
    /// If there is one, it keeps what is overwritten in place.
    pub changes: Option<&'a mut Changes>,
    /// If there is one, it takes all writes.
    drafter: Option<Drafter>,
}

/// The area nearest to an address.
pub(super) struct Extent {
    pub area: Area,
    /// Its place in [`Memory::regions`], if all waves share it.
    pub region: Option<usize>,
    pub address: u64,
    pub size: u64,
    pub writable: Range<u64>,
}

impl Extent {
    #[inline]
    pub fn is_all_writable(&self) -> bool {
        self.writable.start == 0 && self.writable.end >= self.size
    }
}

impl<'a> Memory<'a> {
    /// The memory of one run. `image` is the kernel's code object, and `lasting` has the buffers whose addresses come
    /// before those of the arguments.
    pub fn new(kernel: &Kernel, setup: &'a LaunchSetup, image: Bytes<'a>, lasting: Vec<Bytes<'a>>) -> Memory<'a> {
        let read_only = |area, bytes| Region { area, bytes: Bytes::Shared(bytes), writable: 0..0 };
        let fixed: [Region; FIXED_REGIONS] = [
            Region { area: Area::Image, bytes: image, writable: kernel.image.writable.clone() },
            read_only(Area::Kernarg, &setup.kernarg[..]),
            read_only(Area::Packet, &setup.packet[..]),
            Region { writable: setup.writable_queue.clone(), ..read_only(Area::Queue, &setup.queue[..]) },
        ];
        let lasting = lasting.into_iter().zip(&setup.layout.placements).enumerate();
        let lasting = lasting.map(|(number, (bytes, Placement { is_read_only, .. }))| {
            let writable = if *is_read_only { 0..0 } else { 0..u64::MAX };
            Region { area: Area::Buffer(number), bytes, writable }
        });
        let argument = |&(index, bytes)| Region {
            area: Area::Argument(index),
            bytes: Bytes::Shared(bytes),
            writable: 0..u64::MAX,
        };
        let regions = fixed.into_iter().chain(lasting).chain(setup.buffers.iter().map(argument)).collect();
        Memory { regions, layout: &setup.layout, changes: None, drafter: None }
    }

    /// The address that the same byte would have if no buffer were placed. Unlike the host's, it is the same each time.
    #[inline]
    pub fn in_own_zone(&self, address: u64) -> u64 {
        match self.layout.nearest(address) {
            Some(placed) => {
                zone(FIRST_REGION + placed.region).wrapping_add(address.wrapping_sub(placed.addresses.start))
            }
            None => address,
        }
    }

    /// The size of the region in a zone, if there is one.
    pub fn bytes_in_zone(&self, zone: u64) -> Option<u64> {
        Some(self.regions.get((zone as usize).checked_sub(FIRST_REGION)?)?.bytes.len() as u64)
    }

    /// Takes the shared buffer with this number to hold only zeros.
    pub fn assume_zeros(&mut self, buffer: usize) {
        if let Some(Region { bytes, .. }) = self.regions.get_mut(FIXED_REGIONS + buffer)
            && let Bytes::Shared(zeros) = *bytes
        {
            *bytes = Bytes::Zeros(zeros);
        }
    }

    /// A view of it whose writes go to copies.
    pub fn view(&self) -> Memory<'_> {
        let regions = self.regions.iter().map(|Region { area, bytes, writable }| Region {
            area: *area,
            bytes: if let Bytes::Zeros(zeros) = bytes { Bytes::Zeros(zeros) } else { Bytes::Shared(bytes) },
            writable: writable.clone(),
        });
        Memory { regions: regions.collect(), layout: self.layout, changes: None, drafter: None }
    }

    /// A view of it whose writes go to drafts. The loads from the regions in `watched` are noted there too.
    pub fn drafting(&self, watched: &Regions) -> Memory<'_> {
        Memory { drafter: Some(Drafter::new(self.regions.len(), watched)), ..self.view() }
    }

    /// Gives the draft so far. The next accesses find memory as the launch did.
    pub fn take_draft(&mut self) -> Draft {
        self.drafter.as_mut().map(Drafter::take).unwrap_or_default()
    }

    /// What an access has done that a draft can't hold. The values from there on may be wrong.
    #[inline]
    pub fn obstacle(&self) -> Option<Obstacle> {
        self.drafter.as_ref()?.obstacle
    }

    /// The contents of the buffers, but for those that were changed in place.
    pub fn into_buffers(self) -> Vec<Cow<'a, [u8]>> {
        let contents = |region: Region<'a>| match region.bytes {
            Bytes::Shared(bytes) | Bytes::Zeros(bytes) => Some(Cow::Borrowed(bytes)),
            Bytes::Copied(bytes) => Some(Cow::Owned(bytes)),
            Bytes::InPlace(_) => None,
        };
        self.regions.into_iter().skip(FIXED_REGIONS).filter_map(contents).collect()
    }

    /// What a load would get, without counting as one.
    #[inline(always)]
    pub fn peek(&self, access: BufferAccess, rows: &mut [Lanes]) {
        let bytes = &self.regions[access.region].bytes;
        if !self.drafter.as_ref().is_some_and(|drafter| drafter.peek(bytes, access, rows)) {
            access.footprint.load(bytes, rows);
        }
    }

    #[inline(always)]
    pub(super) fn load(&mut self, access: BufferAccess, rows: &mut [Lanes]) {
        let bytes = &self.regions[access.region].bytes;
        if !self.drafter.as_mut().is_some_and(|drafter| drafter.load(bytes, access, rows)) {
            access.footprint.load(bytes, rows);
        }
    }

    /// Fills `to` from `offset` of a region on.
    #[inline]
    pub(super) fn load_bytes(&mut self, region: usize, offset: usize, to: &mut [u8]) {
        let bytes = &self.regions[region].bytes;
        to.copy_from_slice(&bytes[offset..][..to.len()]);
        if let Some(drafter) = &mut self.drafter {
            drafter.load_bytes(bytes, region, offset, to);
        }
    }

    /// A store or an atomic. Only if it `returns` a value are `rows` sure to have that afterwards.
    #[inline(always)]
    pub(super) fn write(
        &mut self,
        access: BufferAccess,
        operation: MemoryOperation,
        returns: bool,
        rows: &mut [Lanes],
    ) {
        let bytes = &mut self.regions[access.region].bytes;
        match &mut self.drafter {
            Some(drafter) => drafter.write(bytes, access, operation, returns, rows),
            None => {
                if let (Some(changes), Bytes::InPlace(old)) = (&mut self.changes, &bytes) {
                    changes.keep_under(access.region, access.footprint, old);
                }
                access.footprint.apply(operation, bytes.for_writing(), rows);
            }
        }
    }

    /// The number of the region that holds `address` or is nearest to it, and the address at which that starts.
    #[inline]
    fn locate(&self, address: u64) -> Option<(usize, u64)> {
        if let Some(Placed { addresses, region }) = self.layout.nearest(address) {
            return Some((*region, addresses.start));
        }
        let number = (zone_of(address) as usize).wrapping_sub(FIRST_REGION);
        let placement = self.layout.placements.get(number.wrapping_sub(FIXED_REGIONS));
        let is_in_own_zone = number < self.regions.len() && placement.is_none_or(|it| it.address.is_none());
        is_in_own_zone.then(|| (number, zone(FIRST_REGION + number)))
    }

    #[inline]
    pub(super) fn extent(&self, address: u64, scratch: &Scratch) -> Extent {
        let of_wave = |area, address, size| Extent { area, region: None, address, size, writable: 0..size };
        match self.locate(address) {
            Some((number, address)) => {
                let Region { area, bytes, writable } = &self.regions[number];
                let (region, size) = (Some(number), bytes.len() as u64);
                Extent { area: *area, region, address, size, writable: writable.clone() }
            }
            None if is_scratch(address) => of_wave(Area::Scratch, scratch.address, scratch.bytes.len() as u64),
            None if zone_of(address) == zone_of(HOSTCALL) => of_wave(Area::Hostcall, HOSTCALL, hostcall::BYTES as u64),
            None => of_wave(Area::Unmapped, 0, 0),
        }
    }
}
