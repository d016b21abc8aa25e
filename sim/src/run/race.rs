//! Tells the [shadow](super::shadow) of LDS when a wave's waits have shown its accesses complete, and reports the races
//! that it finds.

use super::FaultKind;
use super::shadow::{Origin, Race};
use super::turn::Turn;
use crate::checks::fault::LDS_RACE;
use hardware::counters::{Queue, Slot};

/// The queues of the operations that touch LDS.
pub(super) const LDS_QUEUES: [Queue; 5] =
    [Queue::Lds, Queue::FlatLds, Queue::Vector, Queue::AsyncLoad, Queue::AsyncStore];

/// More accesses than all those queues can hold.
const LONGEST_LOG: usize = 512;

/// For each queue, how many operations a wave has issued, and how many of them its waits have shown complete.
#[derive(Default)]
pub(super) struct Progress {
    issued: [u64; Queue::COUNT],
    awaited: [u64; Queue::COUNT],
}

impl Progress {
    #[inline]
    pub fn enter(&mut self, queue: Queue) {
        self.issued[queue as usize] += 1;
    }

    pub fn issued(&self, queue: Queue) -> u64 {
        self.issued[queue as usize]
    }

    /// Whether the operation with this number is complete: by a wait, or since a full counter stalls issue.
    pub fn has_left(&self, queue: Queue, number: u64, capacity: u8) -> bool {
        number <= self.awaited[queue as usize] || number + u64::from(capacity) <= self.issued(queue)
    }

    /// Takes in a wait that leaves at most `count` operations on the queue's counter.
    #[inline]
    pub fn wait(&mut self, queue: Queue, count: u8) {
        if queue.is_ordered() || count == 0 {
            let (issued, awaited) = (self.issued[queue as usize], &mut self.awaited[queue as usize]);
            *awaited = issued.saturating_sub(count.into()).max(*awaited);
        }
    }
}

impl Turn<'_, '_> {
    /// Who makes the access at hand, and by which of its slots a wait shows that it is complete.
    #[inline(always)]
    pub fn origin(&mut self, slot: Slot) -> Origin {
        if self.group.shadow.logged(self.wave.id.wave) >= LONGEST_LOG {
            self.retire_lds_accesses(false);
        }
        let number = self.wave.progress.issued[slot.queue as usize];
        Origin { wave: self.wave.id.wave, index: self.index, queue: slot.queue, number }
    }

    /// At a barrier signal, or at the end of the wave, which waits for everything.
    pub fn publish_lds_accesses(&mut self, has_ended: bool) {
        self.retire_lds_accesses(has_ended);
        self.group.shadow.signal(self.wave.id.wave, has_ended);
    }

    /// When the run stops early. An access in flight lasts at least until now.
    pub fn check_unfinished_lds_accesses(&mut self) {
        if self.group.shadow.logged(self.wave.id.wave) > 0 {
            self.retire_lds_accesses(true);
        }
    }

    fn retire_lds_accesses(&mut self, all: bool) {
        let (progress, counters) = (&mut self.wave.progress, self.launch.facts.program().counters);
        for queue in LDS_QUEUES {
            // A full counter stalls issue.
            let capacity = counters.capacity(Slot::of(&self.launch.kernel.graph.target, queue).counter);
            let (issued, awaited) = (progress.issued[queue as usize], &mut progress.awaited[queue as usize]);
            let room = if queue.is_ordered() { u64::from(capacity) } else { LONGEST_LOG as u64 / 2 };
            *awaited = issued.saturating_sub(room).max(*awaited);
        }
        let is_complete = |origin: &Origin| all || origin.number <= progress.awaited[origin.queue as usize];
        self.group.shadow.retire(self.wave.id.wave.into(), is_complete);
        let at_hand = self.index;
        for Race { index, lane, other_index, detail } in std::mem::take(&mut self.group.shadow.races) {
            self.index = index;
            self.report(FaultKind::Race, &LDS_RACE, Some(other_index), Some(lane), detail);
        }
        self.index = at_hand;
    }
}
