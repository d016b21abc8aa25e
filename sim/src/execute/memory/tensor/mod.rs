//! Tensor loads and stores, which copy a tile between memory and LDS.
//!
//! A tile is cut into pieces, and these go 64 at a time the way of a vector copy's lanes. So each check sees them.

pub mod descriptor;
pub mod packing;

use super::lanes::MemoryOperation;
use super::{Footprint, MemoryRequest, lanes_of};
use crate::alu::{Lanes, Registers, UnsupportedCause};
use crate::execute::{Executor, Observer, Pause};
use decoder::{Inst, Regs, Role, Traits};
use descriptor::Descriptor;
use std::ops::Range;

/// The sizes of pieces, the largest first.
const PIECE_BYTES: [u32; 4] = [16, 4, 2, 1];
/// Only a descriptor that iterates over the same LDS again and again can copy more than this and stay in bounds.
const MOST_BYTES: u64 = 1 << 22;

#[derive(Clone, Copy, Debug)]
pub struct TensorOp {
    groups: [Regs; 4],
    is_load: bool,
}

impl TensorOp {
    pub fn new(inst: &Inst) -> Result<TensorOp, UnsupportedCause> {
        if !inst.is(Traits::TO_LDS | Traits::FROM_LDS) {
            return Err(UnsupportedCause::NoSemantics);
        }
        let mut groups = TensorOp::groups(inst);
        let groups = std::array::from_fn(|_| groups.next().unwrap_or(Regs::NONE));
        Ok(TensorOp { groups, is_load: inst.is(Traits::TO_LDS) })
    }

    fn descriptor(&self, registers: &Registers) -> Descriptor {
        let mut descriptor = Descriptor::default();
        for (words, regs) in descriptor.groups.iter_mut().zip(self.groups) {
            words.iter_mut().zip(regs.iter()).for_each(|(word, reg)| *word = registers.scalar(reg));
        }
        descriptor
    }

    /// Visits the bytes of memory that it would touch, row by row, and executes nothing.
    pub fn for_each_span(&self, registers: &Registers, mut visit: impl FnMut(Range<u64>)) {
        let (descriptor, mut copied) = (self.descriptor(registers), 0);
        for row in descriptor.rows(descriptor.tile(self.is_load)) {
            copied += (row.data.end - row.data.start).max(1);
            if descriptor.is_off() || copied > MOST_BYTES {
                return;
            }
            visit(row.global_address..row.global_address.saturating_add(row.bytes_inside));
        }
    }

    /// The two or four groups of SGPRs that hold an instruction's descriptor.
    pub fn groups(inst: &Inst) -> impl Iterator<Item = Regs> {
        inst.sources().filter(|source| source.role != Role::State).map(|source| source.regs())
    }
}

/// Up to 64 pieces of one size, which stand in for lanes.
struct Pieces {
    bytes: u32,
    count: usize,
    lds_addresses: Lanes,
    global_addresses: [u64; 64],
    /// Those that lie inside the tensor.
    inside: u64,
}

impl Pieces {
    fn new(bytes: u32) -> Pieces {
        Pieces { bytes, count: 0, lds_addresses: Lanes::ZERO, global_addresses: [0; 64], inside: 0 }
    }
}

impl<O: Observer> Executor<'_, '_, O> {
    #[inline(never)]
    pub fn tensor_copy(&mut self, op: &TensorOp) -> Result<(), Pause> {
        let descriptor = op.descriptor(&self.cx.wave.registers);
        if descriptor.is_off() {
            return Ok(());
        }
        if !op.is_load {
            let slot = self.cx.slots[0];
            self.observer.follows_copies(&mut self.cx, slot);
        }

        let (tile, lds_bytes) = (descriptor.tile(op.is_load), self.cx.lds.len() as u64);
        let (mut batches, mut copied) = (PIECE_BYTES.map(Pieces::new), 0);
        'rows: for row in descriptor.rows(tile) {
            let edge = row.data.start + row.bytes_inside;
            let mut global_address = row.global_address;
            let outside = if op.is_load { edge..row.data.end } else { 0..0 };
            for (data, is_inside) in [(row.data.start..edge, true), (outside, false)] {
                for run in tile.place(data) {
                    let (start, bytes) = (descriptor.lds_address() + run.start, run.end - run.start);
                    // The first piece past the end is reported, and stands for all the rest.
                    let bytes = bytes.min(lds_bytes.saturating_sub(start) + 1);
                    let lds_address = start.min(i32::MAX as u64) as u32;
                    self.cut_run(op, &mut batches, lds_address, is_inside.then_some(global_address), bytes as u32);
                    global_address = global_address.wrapping_add(bytes);
                    if start + bytes > lds_bytes {
                        break 'rows;
                    }
                }
            }
            copied += row.data.end - row.data.start;
            if copied > MOST_BYTES {
                return Err(self.unmodelled("copies more than 4 MiB"));
            }
        }
        batches.iter_mut().filter(|pieces| pieces.count > 0).for_each(|pieces| self.copy_pieces(op, pieces));
        if let Some(address) = descriptor.barrier_address() {
            self.arrive_after_copies(&Lanes::ZERO, address, 1);
        }
        Ok(())
    }

    /// Adds bytes that follow each other on both sides to the batches, and copies each batch that gets full.
    fn cut_run(&mut self, op: &TensorOp, batches: &mut [Pieces], lds_address: u32, global: Option<u64>, bytes: u32) {
        let mut done = 0;
        for pieces in batches {
            while done + pieces.bytes <= bytes {
                pieces.lds_addresses.0[pieces.count] = lds_address + done;
                pieces.global_addresses[pieces.count] = global.unwrap_or(0).wrapping_add(done.into());
                pieces.inside |= u64::from(global.is_some()) << pieces.count;
                pieces.count += 1;
                done += pieces.bytes;
                if pieces.count == u64::BITS as usize {
                    self.copy_pieces(op, pieces);
                }
            }
        }
    }

    fn copy_pieces(&mut self, op: &TensorOp, pieces: &mut Pieces) {
        let (all, bytes) = (u64::MAX >> (u64::BITS as usize - pieces.count), pieces.bytes);
        let in_lds = Footprint::new(&pieces.lds_addresses, all, bytes);
        let request = MemoryRequest { addresses: &pieces.global_addresses, lanes: pieces.inside, bytes, step: 4 };
        if op.is_load {
            self.copy_into_lds(in_lds, |this, block| {
                this.access_device(request, MemoryOperation::Load, block);
                lanes_of(all & !request.lanes).for_each(|lane| block.iter_mut().for_each(|row| row.0[lane] = 0));
            });
        } else {
            let mut data = self.copy_from_lds(in_lds);
            self.access_device(request, MemoryOperation::Store, &mut data);
        }
        (pieces.count, pieces.inside) = (0, 0);
    }
}
