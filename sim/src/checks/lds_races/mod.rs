//! Tells the [`shadow`] of LDS when a wave's waits have shown its accesses complete, and reports the races that it
//! finds.

mod shadow;

use super::FaultLog;
use super::fault::{Fault, FaultKind, LDS_RACE};
use crate::execute::code::LDS_QUEUES;
use crate::execute::memory::LdsAccess;
use crate::execute::writeback::Block;
use crate::execute::{Context, NewWorkgroup, Observer, WaveState};
use hardware::counters::{Queue, Slot};
use shadow::{Origin, Race, Shadow};

/// More accesses than all the queues that reach LDS can hold.
const LONGEST_LOG: usize = 512;

pub struct LdsRaces<'r> {
    log: &'r FaultLog,
    lds_bytes: u32,
    /// One for each workgroup slot.
    shadows: Vec<Shadow>,
}

impl<'r> LdsRaces<'r> {
    pub fn new(log: &'r FaultLog, workgroup_slots: u32, lds_bytes: u32) -> LdsRaces<'r> {
        LdsRaces { log, lds_bytes, shadows: (0..workgroup_slots).map(|_| Shadow::default()).collect() }
    }

    /// Checks the wave's accesses that are known to be complete, or `all` of them.
    fn retire(&mut self, cx: &Context, all: bool) {
        let mut completed = [if all { u64::MAX } else { 0 }; Queue::COUNT];
        for queue in LDS_QUEUES.into_iter().filter(|_| !all) {
            // A full counter stalls issue.
            let capacity = cx.counters.capacity(Slot::of(cx.target(), queue).counter);
            let capacity = if queue.is_ordered() { capacity.into() } else { LONGEST_LOG as u64 / 2 };
            completed[queue as usize] = cx.wave.progress.completed(queue, capacity);
        }
        let shadow = &mut self.shadows[cx.wave.workgroup_slot];
        shadow.retire(cx.wave.id.wave.into(), |origin| origin.number <= completed[origin.queue as usize]);
        for Race { index, lane, other_index, detail } in shadow.races.drain(..) {
            let (consumer, producer) = (cx.address_of(index), Some(cx.address_of(other_index)));
            let fault = self.log.fault(cx, FaultKind::Race, &LDS_RACE, detail);
            self.log.add(Fault { consumer, producer, lane: Some(lane as u8), ..fault });
        }
    }
}

impl Observer for LdsRaces<'_> {
    fn workgroup_starts(&mut self, workgroup: &NewWorkgroup) {
        self.shadows[workgroup.slot].restart(workgroup.waves.len(), self.lds_bytes);
    }

    #[inline(always)]
    fn accesses_lds(&mut self, cx: &Context, access: &LdsAccess, data: &Block) {
        let (wave, queue) = (cx.wave.id.wave, access.slot.queue);
        let origin = Origin { wave, index: cx.index, queue, number: cx.wave.progress.issued(queue) };
        if self.shadows[cx.wave.workgroup_slot].log(origin, access, data) >= LONGEST_LOG {
            self.retire(cx, false);
        }
    }

    fn signals_barrier(&mut self, cx: &Context) {
        self.retire(cx, false);
        self.shadows[cx.wave.workgroup_slot].signal(cx.wave.id.wave, false);
    }

    fn passes_barrier(&mut self, wave: &WaveState) {
        self.shadows[wave.workgroup_slot].pass_barrier(wave.id.wave.into());
    }

    fn wave_ends(&mut self, cx: &mut Context) {
        self.retire(cx, true);
        self.shadows[cx.wave.workgroup_slot].signal(cx.wave.id.wave, true);
    }
}
