//! What each wave of a workgroup is sure to come after, and what it has in flight.

use super::clock::{VectorClock, WaveNumber};
use super::conflict::Access;
use crate::execute::Context;
use hardware::counters::Slot;
use std::rc::Rc;

/// An access that its wave must wait for before it can pass it on.
pub(super) struct InFlight {
    pub slot: Slot,
    /// Its number in the queue.
    pub place: u64,
    pub access: Rc<Access>,
}

#[derive(Default)]
pub(super) struct WaveOrder {
    pub number: WaveNumber,
    pub clock: VectorClock,
    /// Its clock when it last invalidated its vector cache.
    pub fresh: VectorClock,
    pub in_flight: Vec<InFlight>,
    /// How many barriers it has signalled, and how many it has passed.
    signalled: usize,
    passed: usize,
}

impl WaveOrder {
    /// Completes at `time` the accesses that its waits have shown complete, or `all` of them.
    pub fn retire(&mut self, cx: &Context, time: u64, all: bool) {
        let completed = self.in_flight.extract_if(.., |it| all || cx.has_completed(it.slot, it.place));
        completed.for_each(|it| it.access.complete(time));
    }
}

#[derive(Default)]
pub(super) struct WorkgroupOrder {
    pub waves: Vec<WaveOrder>,
    /// What comes before the even barriers, and the odd ones. A wave may signal the next before all have passed one.
    barriers: [VectorClock; 2],
    /// What comes before the writes of flags in LDS, which all count as one flag.
    lds_flag: VectorClock,
}

impl WorkgroupOrder {
    /// A workgroup whose waves have these numbers in the grid. Nothing comes before them.
    pub fn new(numbers: impl Iterator<Item = u32>) -> WorkgroupOrder {
        let waves = numbers.map(|number| WaveOrder { number: WaveNumber(number), ..WaveOrder::default() });
        WorkgroupOrder { waves: waves.collect(), ..WorkgroupOrder::default() }
    }

    /// A wave signals a barrier; or it ends, which counts for all that follow.
    pub fn signal(&mut self, wave: u8, time: u64) {
        let wave = &mut self.waves[usize::from(wave)];
        let barrier = &mut self.barriers[wave.signalled % 2];
        barrier.join(&wave.clock);
        barrier.raise(wave.number, time);
        wave.signalled += 1;
    }

    /// A wave writes what may be a flag in LDS.
    pub fn release_in_lds(&mut self, wave: u8, time: u64) {
        let wave = &self.waves[usize::from(wave)];
        self.lds_flag.join(&wave.clock);
        self.lds_flag.raise(wave.number, time);
    }

    pub fn acquire_in_lds(&mut self, wave: u8) {
        self.waves[usize::from(wave)].clock.join(&self.lds_flag);
    }

    pub fn pass_barrier(&mut self, wave: u8) {
        let wave = &mut self.waves[usize::from(wave)];
        wave.clock.join(&self.barriers[wave.passed % 2]);
        wave.passed += 1;
    }
}
