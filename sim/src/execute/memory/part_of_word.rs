//! Atomics on a byte or a half at the edge of a buffer.
//!
//! The chip has none, so compilers load the aligned word around it and swap that in a loop. The word may reach past the
//! buffer, which does no harm while those bytes stay as they are. Here they read as zero.

use super::atomic::is_compare_and_swap;
use super::lanes::MemoryOperation;
use super::space::Extent;
use super::{BufferAccess, Footprint, Loaded, MemoryRequest};
use crate::alu::Lanes;
use crate::execute::{Executor, Observer};
use decoder::{Field, Inst, Role, Traits};

const WORD_BYTES: i64 = 4;

impl<O: Observer> Executor<'_, '_, O> {
    /// Whether a lane asks for an aligned word of which only some bytes lie in `extent`.
    pub(super) fn is_part_of_word(&self, request: MemoryRequest, lane: usize, extent: &Extent) -> bool {
        let (address, size) = (request.addresses[lane], extent.size.cast_signed());
        let offset = address.wrapping_sub(extent.address).cast_signed();
        let is_word = i64::from(request.bytes) == WORD_BYTES && address.is_multiple_of(WORD_BYTES as u64);
        let is_cut = (1 - WORD_BYTES..size).contains(&offset) && !(0..=size - WORD_BYTES).contains(&offset);
        is_word && is_cut && size > 0
    }

    /// Whether the next write to memory after this load is a compare-and-swap of the same address.
    fn starts_swap_loop(&self) -> bool {
        let (graph, load) = (&self.cx.code.kernel.graph, self.cx.inst());
        let address = [Role::Address, Role::Base, Role::Offset];
        let is_of_address = |regs| address.iter().filter_map(|&role| load.regs(role)).any(|it| it.overlaps(regs));
        for (distance, inst) in graph.insts.iter().skip(self.cx.index.position()).enumerate() {
            if distance > 0 && inst.is_vmem_or_ds() && inst.is(Traits::STORE | Traits::ATOMIC) {
                // The load may be a scalar one, which has no address in a VGPR.
                let has_same_registers =
                    address.iter().all(|&role| load.regs(role).is_none_or(|it| inst.regs(role) == Some(it)));
                let offset = |inst: &Inst| inst.field(Field::Offset).unwrap_or(0);
                return has_same_registers && offset(inst) == offset(load) && is_compare_and_swap(inst, &graph.target);
            }
            if inst.results().any(|result| is_of_address(result.regs())) {
                break;
            }
        }
        false
    }

    /// Loads or updates that word. It does nothing, and says so, for a plain load or store, or for a change outside the
    /// buffer.
    pub(super) fn access_part_of_word(
        &mut self,
        lane: usize,
        offset: u64,
        extent: &Extent,
        operation: MemoryOperation,
        rows: &mut [Lanes],
    ) -> bool {
        let is_of_atomic = match operation {
            MemoryOperation::Atomic(_) => true,
            MemoryOperation::Load => self.starts_swap_loop(),
            MemoryOperation::Store => false,
        };
        let Some(region) = extent.region.filter(|_| extent.is_all_writable() && is_of_atomic) else {
            return false;
        };
        let place = |byte: usize| Some(offset.wrapping_add(byte as u64)).filter(|&at| at < extent.size);
        let mut old = [0; WORD_BYTES as usize];
        for (byte, value) in old.iter_mut().enumerate() {
            if let Some(at) = place(byte) {
                self.cx.memory.load_bytes(region, at as usize, std::slice::from_mut(value));
            }
        }
        let mut new = old;
        Footprint::new(&Lanes::ZERO, 1 << lane, WORD_BYTES as u32).apply(operation, &mut new, rows);
        let changed = (0..new.len()).filter(|&byte| new[byte] != old[byte]);
        let Some(stores) = changed.map(|byte| Some((place(byte)?, new[byte]))).collect::<Option<Vec<_>>>() else {
            return false;
        };
        let bytes_at = |at: u64, bytes: usize| {
            let footprint = Footprint { add: at as u32, ..Footprint::new(&Lanes::ZERO, 1 << lane, bytes as u32) };
            BufferAccess { region, footprint }
        };
        // Observers hear of all the bytes that lie inside, whether they change or not.
        let before_start = (0..new.len()).take_while(|&byte| place(byte).is_none()).count();
        let inside = bytes_at(offset.wrapping_add(before_start as u64), (0..new.len()).filter_map(place).count());
        let mut data = [Lanes([u32::from_le_bytes(new) >> (8 * before_start); 64])];
        if operation == MemoryOperation::Load {
            self.observer.loaded(&self.cx, inside, &mut Loaded::Vector(&mut data));
            // An observer may have put a stale value there.
            rows[0].0[lane] = data[0].0[lane] << (8 * before_start);
        } else {
            self.observer.writes(&self.cx);
            self.observer.stores(&self.cx, inside, &data);
        }
        for (at, value) in stores {
            self.cx.memory.write(bytes_at(at, 1), MemoryOperation::Store, false, &mut [Lanes([value.into(); 64])]);
        }
        true
    }
}
