//! Results on their way: a load reads memory when it issues, and writes its destination when it completes.

use super::memory::{Spread, lanes_of};
use super::turn::Turn;
use crate::alu::Lanes;
use decoder::{Reg, Regs};
use hardware::counters::{Queue, Slot};

/// A queue that never empties is tidied up once this many have landed.
const MOST_LANDED: usize = 64;

/// The data of one memory instruction: up to four words for each lane.
pub(super) type Block = [Lanes; 4];

/// Blocks for all waves. The one that was freed last is used next, so few are in use at all.
#[derive(Default)]
pub(super) struct Pool {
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
pub(super) enum Destination {
    /// Each row of the block goes to one register, but only the `bits` of each lane.
    Vector { regs: Regs, bits: u32 },
    /// The first row has a word for each register.
    Scalar(Regs),
    /// The first row of the block `addresses` says where each lane's `bytes` go.
    Lds { addresses: u32, bytes: u32 },
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Landing {
    /// The wave's cycle in which it completes.
    due: u64,
    pub lanes: u64,
    pub producer: u32,
    pub block: u32,
    pub to: Destination,
}

/// What a wave has yet to receive.
pub(super) struct Landings {
    /// What comes from LDS, and all else, each with the soonest first. Apart, they are nearly always added in order.
    queues: [Vec<Landing>; 2],
    /// How many at the start of each have landed.
    heads: [usize; 2],
    next_due: u64,
    /// How many go to LDS.
    pub copies: u32,
}

impl Default for Landings {
    fn default() -> Landings {
        Landings { queues: Default::default(), heads: [0; 2], next_due: u64::MAX, copies: 0 }
    }
}

impl Landings {
    #[inline]
    pub fn is_due(&self, cycle: u64) -> bool {
        self.next_due <= cycle
    }

    pub fn iter(&self) -> impl Iterator<Item = &Landing> {
        self.queues.iter().zip(self.heads).flat_map(|(queue, head)| &queue[head..])
    }

    /// Of two that are due together, the older lands first.
    #[inline(always)]
    fn add(&mut self, landing: Landing, is_from_lds: bool) {
        self.next_due = self.next_due.min(landing.due);
        self.copies += u32::from(matches!(landing.to, Destination::Lds { .. }));
        let (queue, head) = (&mut self.queues[usize::from(is_from_lds)], &mut self.heads[usize::from(is_from_lds)]);
        if *head == queue.len() {
            queue.clear();
            *head = 0;
        } else if *head >= MOST_LANDED {
            queue.drain(..std::mem::take(head));
        }
        let (due, mut place) = (landing.due, queue.len());
        queue.push(landing);
        while place > *head && queue[place - 1].due > due {
            queue.swap(place - 1, place);
            place -= 1;
        }
    }

    #[inline(always)]
    fn take_due(&mut self, cycle: u64) -> Option<Landing> {
        let due = |side: usize| self.queues[side].get(self.heads[side]).map_or(u64::MAX, |next| next.due);
        let (other, from_lds) = (due(0), due(1));
        self.next_due = other.min(from_lds);
        let side = usize::from(from_lds < other);
        let landing = *self.queues[side].get(self.heads[side]).filter(|next| next.due <= cycle)?;
        self.heads[side] += 1;
        Some(landing)
    }
}

impl Turn<'_, '_> {
    /// Sends a block on its way. It arrives when the instruction at hand leaves `slot`.
    #[inline(always)]
    pub fn deliver(&mut self, slot: Slot, block: usize, lanes: u64, to: Destination) {
        let due = self.wave.timed.completion(slot.queue);
        self.wave
            .landings
            .add(Landing { due, lanes, producer: self.index, block: block as u32, to }, slot.queue == Queue::Lds);
    }

    /// Writes scalar results: late if a counter follows the instruction, and otherwise at once.
    pub fn deliver_scalars(&mut self, regs: Regs, words: &[u32]) {
        let Some(&slot) = self.slots.first() else {
            return regs.iter().zip(words).for_each(|(reg, &word)| self.wave.registers.set_scalar(reg, word));
        };
        let block = self.shared.pool.take();
        self.shared.pool.blocks[block][0].0[..words.len()].copy_from_slice(words);
        self.deliver(slot, block, 1, Destination::Scalar(regs));
    }

    /// Writes all that is due by the wave's `cycle`.
    pub fn land(&mut self, cycle: u64) {
        self.wave.registers.simd.run(
            #[inline(always)]
            || self.land_due(cycle),
        );
    }

    #[inline(always)]
    fn land_due(&mut self, cycle: u64) {
        let (landings, registers, pool) = (&mut self.wave.landings, &mut self.wave.registers, &mut self.shared.pool);
        while let Some(Landing { lanes, block, to, .. }) = landings.take_due(cycle) {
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
                    Spread::new(&pool.blocks[addresses as usize][0], lanes, bytes).store(&mut self.group.lds, rows);
                    pool.give_back(addresses as usize);
                    landings.copies -= 1;
                }
            }
            pool.give_back(block as usize);
        }
    }
}
