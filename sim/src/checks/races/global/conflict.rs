//! Whether two accesses to one byte of a buffer may meet.

use super::super::clock::WaveNumber;
use super::super::code::RaceFacts;
use super::super::order::{Order, Place, WaveOrder};
use crate::barrier::WaveInGroup;
use crate::caches::{Level, Scope};
use crate::execute::WaveState;
use crate::execute::memory::Use;
use analysis::flow::InstIndex;
use hardware::counters::Queue;

/// One execution of a memory instruction by one wave.
#[derive(Clone, Copy)]
pub(super) struct Access {
    pub time: u64,
    pub wave: WaveNumber,
    pub index: InstIndex,
    pub queue: Option<Queue>,
    pub place: Place,
    /// Whether it must be complete before its wave can pass it on to one that uses another queue.
    pub must_complete: bool,
    pub purpose: Use,
    /// Among which waves it shows that it is atomic.
    pub shown: Scope,
    /// Among which waves it could be a relaxed atomic all the same.
    pub plausible: Scope,
}

impl Access {
    #[inline]
    pub fn is_tensor_copy(&self) -> bool {
        self.queue == Some(Queue::Tensor)
    }
}

/// What is wrong between two accesses.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Conflict {
    /// Nothing orders them.
    Unordered,
    /// The same, and one polls a line that its cache may keep for ever.
    CachedPoll,
    /// A barrier or a flag comes between them, but the first was still in flight at that.
    InFlight,
    /// The second is a load, and this cache may have a line from before the first.
    StaleLine(Level),
    /// They are a tensor copy and another access of one wave, and no wait has completed the first.
    Overtaken,
}

/// The access at hand, with what its wave is sure to come after.
#[derive(Clone, Copy)]
pub(super) struct Current<'a> {
    pub access: Access,
    pub wave: &'a WaveState,
    pub order: &'a WaveOrder,
    pub all_waves: &'a Order<'a>,
    /// The first wave of its workgroup, and how many that has.
    pub first_wave: WaveNumber,
    pub waves: usize,
    /// Whether those use one queue, which keeps an access ahead of whatever follows a barrier.
    pub shares_queue: bool,
    pub code: &'a RaceFacts<'a>,
}

impl Current<'_> {
    /// Whether it is sure to issue after `earlier`.
    #[inline]
    pub fn follows(&self, earlier: &Access) -> bool {
        self.access.wave == earlier.wave || self.order.clock.time_of(earlier.wave) >= earlier.time
    }

    /// What is wrong if it touches a byte that `earlier` has, and one of the two writes. `has_landed` tells whether a
    /// wave has read what `earlier` wrote, so that it is no longer in flight.
    #[inline]
    pub fn conflict_with(&self, earlier: &Access, has_landed: impl FnOnce() -> bool) -> Option<Conflict> {
        let (own, scope) = (&self.access, self.scope_with(earlier));
        if own.wave == earlier.wave {
            let may_overtake = own.is_tensor_copy() != earlier.is_tensor_copy();
            let awaited = self.code.awaited(self.wave, earlier.queue.filter(|_| may_overtake)?)?;
            return (earlier.place > awaited).then_some(Conflict::Overtaken);
        }
        if self.is_atomic(own, earlier, scope) || self.is_atomic(earlier, own, scope) {
            return None;
        }
        if !self.follows(earlier) {
            let polls_cache = |it: &Access| self.code.insts[it.index.position()].polls && it.shown < scope;
            return Some(if polls_cache(own) || polls_cache(earlier) {
                Conflict::CachedPoll
            } else {
                Conflict::Unordered
            });
        }
        let queue = earlier.queue.filter(|_| earlier.must_complete);
        let Some(neighbour) = self.neighbour(earlier) else {
            // The check of stale caches judges the fences after a write.
            let is_open =
                |queue| self.all_waves.is_published_early(&self.order.clock, earlier.wave, queue, earlier.place);
            return (earlier.purpose == Use::Read && queue.is_some_and(is_open)).then_some(Conflict::InFlight);
        };
        let is_open = |queue| earlier.place > self.order.completed.of(queue)[neighbour];
        if !self.shares_queue && queue.is_some_and(is_open) && !has_landed() {
            return Some(Conflict::InFlight);
        }
        let cache = self.code.insts[own.index.position()].own_cache?;
        (self.order.fresh(cache).time_of(earlier.wave) < earlier.time).then_some(Conflict::StaleLine(cache))
    }

    /// Whether a pair of atomics could have the same code as it and `other`, so that a conflict proves no fault.
    pub fn may_be_atomic_with(&self, other: &Access) -> bool {
        self.access.plausible.min(other.plausible) >= self.scope_with(other)
    }

    /// The number of the other's wave in the workgroup, if the two share one.
    #[inline]
    fn neighbour(&self, other: &Access) -> Option<WaveInGroup> {
        let number = other.wave.0.wrapping_sub(self.first_wave.0);
        ((number as usize) < self.waves).then_some(WaveInGroup(number as u8))
    }

    /// The narrowest scope that has both waves.
    #[inline]
    fn scope_with(&self, other: &Access) -> Scope {
        if self.neighbour(other).is_some() { Scope::Workgroup } else { Scope::Agent }
    }

    /// Whether `one` shows that it is atomic in `scope`, and `other` can be taken to be so too.
    #[inline]
    fn is_atomic(&self, one: &Access, other: &Access, scope: Scope) -> bool {
        let reads_flag = || {
            let may_be_atomic_store = self.code.insts[other.index.position()].possible >= scope;
            self.code.insts[one.index.position()].polls || one.purpose == Use::Read && may_be_atomic_store
        };
        one.shown >= scope && (other.shown >= scope || other.purpose == Use::Write && reads_flag())
    }
}
