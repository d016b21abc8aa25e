//! The addresses of the buffers that exist before a launch.
//!
//! A buffer has a zone of its own, unless it is *placed*: given an address by the caller. Host memory is placed at its
//! own address, so that a pointer means the same to the kernel and to the host.

use super::{FIRST_REGION, FIXED_REGIONS, HOSTCALL, MAX_BUFFERS, SCRATCH, zone_of};
use crate::execute::signature::Mismatch;
use std::ops::Range;

/// The bits of an address that a buffer resource can hold.
const ADDRESS_BITS: u32 = 48;
/// A stray address is put down to a placed buffer if it misses that by less than this, or than the buffer's size.
const NEAR_BYTES: u64 = 64 << 10;

/// Where a buffer lies, and what a kernel may do to it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Placement {
    /// By default, the [`buffer_address`](super::buffer_address) of its number.
    pub address: Option<u64>,
    /// Whether a store to it is a fault.
    pub is_read_only: bool,
}

/// Addresses that lead to the region with this number.
#[derive(Clone, Debug)]
pub(super) struct Placed {
    pub addresses: Range<u64>,
    pub region: usize,
}

#[derive(Clone, Debug, Default)]
pub struct Layout {
    /// One for each buffer.
    pub(super) placements: Vec<Placement>,
    /// By address. They don't overlap.
    placed: Vec<Placed>,
}

impl Layout {
    /// For buffers of these placements and sizes. `arguments` more may follow them, in zones of their own.
    pub fn new(buffers: impl Iterator<Item = (Placement, usize)>, arguments: usize) -> Result<Layout, Mismatch> {
        let (mut placements, mut placed) = (Vec::new(), Vec::new());
        for (region, (placement, size)) in (FIXED_REGIONS..).zip(buffers) {
            Mismatch::limit_buffer(size)?;
            placements.push(placement);
            placed.extend(placement.address.map(|start| {
                let addresses = start..start.saturating_add(size as u64);
                Placed { addresses, region }
            }));
        }
        placed.sort_by_key(|it| (it.addresses.start, it.addresses.end));

        let first_buffer = (FIRST_REGION + FIXED_REGIONS) as u64;
        let zones = placements.len() + arguments.min(MAX_BUFFERS as usize);
        let lies_in_own_zone = |buffer: usize| placements.get(buffer).is_none_or(|it| it.address.is_none());
        let is_taken = |zone: u64| {
            let is_fixed = (zone_of(SCRATCH)..first_buffer).contains(&zone) || zone == zone_of(HOSTCALL);
            let buffer = zone.checked_sub(first_buffer).map(|number| number as usize).filter(|&number| number < zones);
            is_fixed || buffer.is_some_and(lies_in_own_zone)
        };
        let mut free_from = 1;
        for Placed { addresses: Range { start, end }, .. } in &placed {
            if *start < free_from || *end > 1 << ADDRESS_BITS || (zone_of(*start)..=zone_of(*end)).any(is_taken) {
                return Err(Mismatch::Address(*start));
            }
            free_from = *end;
        }
        Ok(Layout { placements, placed })
    }

    /// How many buffers it has.
    pub fn buffers(&self) -> usize {
        self.placements.len()
    }

    /// Has `addresses`, which lead to no placed buffer, lead to the kernel's code object too.
    pub fn mirror_image(&mut self, addresses: Range<u64>) {
        let place = self.placed.partition_point(|it| it.addresses.start < addresses.start);
        self.placed.insert(place, Placed { addresses, region: 0 });
    }

    /// The placed buffer that holds `address`, or else one that it misses narrowly.
    #[inline]
    pub(super) fn nearest(&self, address: u64) -> Option<&Placed> {
        if self.placed.is_empty() || address >> ADDRESS_BITS != 0 {
            return None;
        }
        let after = self.placed.partition_point(|it| it.addresses.start <= address);
        let miss = |Placed { addresses, .. }: &Placed| match addresses.start.checked_sub(address) {
            Some(below @ 1..) => below,
            _ => (address + 1).saturating_sub(addresses.end),
        };
        let is_near = |it: &&Placed| miss(it) < NEAR_BYTES.max(it.addresses.end - it.addresses.start);
        let below_and_above = self.placed[after.saturating_sub(1)..].iter().take(2);
        below_and_above.filter(is_near).min_by_key(|it| miss(it))
    }
}
