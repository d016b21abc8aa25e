//! What a wave is: its ids, its registers and scratch, and how far its waits have come.

use super::memory::Scratch;
use super::memory::hostcall::Hostcall;
use crate::alu::Registers;
use crate::barrier::WaveInGroup;
use analysis::flow::InstIndex;
use hardware::counters::Queue;
use hardware::occupancy::SIMDS;
use std::ops::{Index, IndexMut};

/// A wave of the grid.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct WaveId {
    /// The position of its workgroup in the grid, counted in workgroups.
    pub workgroup: [u32; 3],
    /// Its place in the workgroup.
    pub wave: u8,
}

macro_rules! slot_types {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub struct $name(pub u32);

        impl<T> Index<$name> for Vec<T> {
            type Output = T;

            #[inline(always)]
            fn index(&self, slot: $name) -> &T {
                &self[slot.0 as usize]
            }
        }

        impl<T> IndexMut<$name> for Vec<T> {
            #[inline(always)]
            fn index_mut(&mut self, slot: $name) -> &mut T {
                &mut self[slot.0 as usize]
            }
        }
    )*};
}

slot_types! {
    /// Room for one workgroup on the chip. When a workgroup ends, the next one of the grid takes its slot.
    WorkgroupSlot;
    /// Room for one wave on the chip. The slots of one workgroup's waves follow each other.
    WaveSlot;
}

/// Where on the chip a wave executes, as the register `HW_ID` tells it.
#[derive(Clone, Copy, Debug)]
pub struct HwId {
    /// The workgroups of a cluster share one, and so an L2. In a launch with no clusters each compute unit counts as one.
    pub shader_engine: u32,
    pub compute_unit: u32,
    pub simd: u32,
    /// Its place among the waves of that SIMD.
    pub wave: u32,
}

impl HwId {
    /// The number of its SIMD among those of all compute units.
    #[inline]
    pub fn simd_on_chip(self) -> usize {
        (self.compute_unit * SIMDS + self.simd) as usize
    }
}

/// The wave in one [`WaveSlot`].
pub struct WaveState {
    pub id: WaveId,
    pub slot: WaveSlot,
    pub workgroup_slot: WorkgroupSlot,
    pub hw_id: HwId,
    /// The place in the graph of its next instruction.
    pub pc: InstIndex,
    pub registers: Registers,
    pub progress: WaitProgress,
    pub scratch: Scratch,
    /// For each [stream of loads](super::code::Decoded::load_stream), the offset at which it last started. This only
    /// guides the host's caches.
    pub load_starts: [u32; 64],
    /// It has one from its first hostcall on.
    pub hostcall: Option<Box<Hostcall>>,
    /// The address of its scratch, on chips that don't keep that in SGPRs.
    pub flat_scratch: u64,
    /// What IB_STS2 says of its cluster. It is zero outside one.
    pub cluster_status: u32,
    /// How many completions of its cluster's barrier it has waited for.
    pub cluster_completions: u32,
}

impl WaveState {
    #[inline(always)]
    pub fn in_group(&self) -> WaveInGroup {
        WaveInGroup(self.id.wave)
    }
}

/// For each queue, how many operations a wave has issued, and how many of them its waits have shown complete.
///
/// This holds under any timing, whereas [`CounterQueues`](crate::counter_queues::CounterQueues) holds under one.
#[derive(Default)]
pub struct WaitProgress {
    issued: [u64; Queue::COUNT],
    awaited: [u64; Queue::COUNT],
}

impl WaitProgress {
    #[inline]
    pub(super) fn enter(&mut self, queue: Queue) {
        self.issued[queue as usize] += 1;
    }

    /// Takes in a wait that leaves at most `count` operations on the queue's counter.
    #[inline]
    pub(super) fn wait(&mut self, queue: Queue, count: u8) {
        if queue.is_ordered() || count == 0 {
            self.awaited[queue as usize] = self.completed(queue, count.into());
        }
    }

    #[inline]
    pub fn issued(&self, queue: Queue) -> u64 {
        self.issued[queue as usize]
    }

    /// How many operations are complete: by a wait, or since no more than `capacity` can be in flight.
    #[inline]
    pub fn completed(&self, queue: Queue, capacity: u64) -> u64 {
        self.issued(queue).saturating_sub(capacity).max(self.awaited[queue as usize])
    }
}
