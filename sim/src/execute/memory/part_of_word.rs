//! Atomics on a byte or a half at the edge of a buffer.
//!
//! The chip has none, so compilers load the aligned word around it and swap that in a loop. The word may reach past the
//! buffer, which does no harm while those bytes stay as they are. Here they read as zero, and no race check sees the word.

use super::lanes::MemoryOperation;
use super::space::Extent;
use super::{BufferAccess, Footprint, MemoryRequest};
use crate::alu::Lanes;
use crate::execute::{Executor, Observer};

const WORD_BYTES: i64 = 4;

impl<O: Observer> Executor<'_, '_, O> {
    /// Whether a lane asks for an aligned word of which only some bytes lie in `extent`, in a kernel that has atomics.
    pub(super) fn is_part_of_word(&self, request: MemoryRequest, lane: usize, extent: &Extent) -> bool {
        let (address, size) = (request.addresses[lane], extent.size.cast_signed());
        let offset = address.wrapping_sub(extent.address).cast_signed();
        let is_word = i64::from(request.bytes) == WORD_BYTES && address.is_multiple_of(WORD_BYTES as u64);
        let is_cut = (1 - WORD_BYTES..size).contains(&offset) && !(0..=size - WORD_BYTES).contains(&offset);
        is_word && is_cut && size > 0 && self.cx.code.has_atomics
    }

    /// Loads or updates that word. It does nothing, and says so, for a store, or for a change outside the buffer.
    pub(super) fn access_part_of_word(
        &mut self,
        lane: usize,
        offset: u64,
        extent: &Extent,
        operation: MemoryOperation,
        rows: &mut [Lanes],
    ) -> bool {
        let is_writable = extent.writable.start == 0 && extent.writable.end >= extent.size;
        let Some(region) = extent.region.filter(|_| is_writable && operation != MemoryOperation::Store) else {
            return false;
        };
        let place = |byte: usize| Some(offset.wrapping_add(byte as u64)).filter(|&at| at < extent.size);
        let mut old = [0; WORD_BYTES as usize];
        for (byte, value) in old.iter_mut().enumerate() {
            place(byte)
                .into_iter()
                .for_each(|at| self.cx.memory.load_bytes(region, at as usize, std::slice::from_mut(value)));
        }
        let mut new = old;
        Footprint::new(&Lanes::ZERO, 1 << lane, WORD_BYTES as u32).apply(operation, &mut new, rows);
        let changed = (0..new.len()).filter(|&byte| new[byte] != old[byte]);
        let Some(stores) = changed.map(|byte| Some((place(byte)?, new[byte]))).collect::<Option<Vec<_>>>() else {
            return false;
        };
        for (at, value) in stores {
            let footprint = Footprint { add: at as u32, ..Footprint::new(&Lanes::ZERO, 1, 1) };
            self.observer.writes(&self.cx);
            let access = BufferAccess { region, footprint };
            self.cx.memory.write(access, MemoryOperation::Store, false, &mut [Lanes([value.into(); 64])]);
        }
        true
    }
}
