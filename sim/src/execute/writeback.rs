//! The results of memory instructions. A load reads memory when it issues, and its result is written back later.

use super::memory::{Footprint, lanes_of};
use super::{Context, Executor, Observer};
use crate::alu::Lanes;
use decoder::{Reg, Regs};
use hardware::counters::Slot;

/// The data of one memory instruction: up to four words for each lane.
pub type Block = [Lanes; 4];

/// Blocks for all waves. The one that was freed last is used next, so few are in use at all.
#[derive(Default)]
pub struct Pool {
    pub blocks: Vec<Block>,
    free: Vec<usize>,
}

impl Pool {
    /// A block with whatever its last user left in it.
    #[inline]
    pub fn take(&mut self) -> usize {
        self.free.pop().unwrap_or_else(|| self.grow())
    }

    #[cold]
    fn grow(&mut self) -> usize {
        self.blocks.push([Lanes::ZERO; 4]);
        self.blocks.len() - 1
    }

    #[inline]
    pub fn give_back(&mut self, block: usize) {
        self.free.push(block);
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Destination {
    /// Each row of the block goes to one register, but only the `bits` of each lane.
    Vector { regs: Regs, bits: u32 },
    /// The first row has a word for each register.
    Scalar(Regs),
    /// The first row of the block `addresses` says where each lane's `bytes` go.
    Lds { addresses: u32, bytes: u32 },
}

/// A result in a block of the pool, and where it goes.
#[derive(Clone, Copy, Debug)]
pub struct Writeback {
    pub lanes: u64,
    pub block: u32,
    pub to: Destination,
}

impl Writeback {
    /// Writes the result, and frees its blocks.
    #[inline(always)]
    pub fn apply(self, cx: &mut Context) {
        let Writeback { lanes, block, to } = self;
        let (registers, pool) = (&mut cx.wave.registers, &mut *cx.pool);
        let rows = &pool.blocks[block as usize];
        match to {
            Destination::Vector { regs, bits: u32::MAX } => {
                for (number, row) in (regs.first.0..regs.end()).zip(rows) {
                    registers.store(Reg(number), lanes, row);
                }
            }
            Destination::Vector { regs, bits } => {
                for (reg, row) in regs.iter().zip(rows) {
                    let to = &mut registers.vector_mut(reg).0;
                    lanes_of(lanes).for_each(|lane| to[lane] = to[lane] & !bits | row.0[lane] & bits);
                }
            }
            Destination::Scalar(regs) => {
                regs.iter().zip(&rows[0].0).for_each(|(reg, &word)| registers.set_scalar(reg, word));
            }
            Destination::Lds { addresses, bytes } => {
                Footprint::new(&pool.blocks[addresses as usize][0], lanes, bytes).store(cx.lds, rows);
                pool.give_back(addresses as usize);
            }
        }
        pool.give_back(block as usize);
    }
}

impl<O: Observer> Executor<'_, '_, O> {
    /// Writes a block back, unless an observer holds it until the instruction leaves `slot`.
    #[inline(always)]
    pub(super) fn deliver(&mut self, slot: Slot, block: usize, lanes: u64, to: Destination) {
        let writeback = Writeback { lanes, block: block as u32, to };
        if !self.observer.defers(&self.cx, slot, writeback) {
            writeback.apply(&mut self.cx);
        }
    }

    /// Delivers scalar results. If no counter follows the instruction, nothing can hold them back.
    pub(super) fn deliver_scalars(&mut self, regs: Regs, words: &[u32]) {
        let Some(&slot) = self.cx.slots.first() else {
            return regs.iter().zip(words).for_each(|(reg, &word)| self.cx.wave.registers.set_scalar(reg, word));
        };
        let block = self.cx.pool.take();
        self.cx.pool.blocks[block][0].0[..words.len()].copy_from_slice(words);
        self.deliver(slot, block, 1, Destination::Scalar(regs));
    }
}
