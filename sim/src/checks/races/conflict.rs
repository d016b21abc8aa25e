//! Whether two accesses to one byte may meet.

use super::atomicity::Atomicity;
use super::clock::{VectorClock, WaveNumber};
use crate::caches::Scope;
use crate::execute::WaveId;
use crate::execute::memory::Use;
use analysis::flow::InstIndex;
use std::cell::Cell;

/// One execution of a memory instruction by one wave.
pub(super) struct Access {
    pub wave: WaveNumber,
    pub id: WaveId,
    pub index: InstIndex,
    pub purpose: Use,
    pub atomicity: Atomicity,
    pub time: u64,
    /// The time from which its wave can pass it on to the others of its workgroup.
    pub completed: Cell<u64>,
    /// What comes before it.
    pub clock: VectorClock,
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
    /// The second is a load whose vector cache may have a line from before the first.
    StaleLine,
}

impl Access {
    /// It is known to be complete at `time`, if not before.
    pub fn complete(&self, time: u64) {
        self.completed.set(self.completed.get().min(time));
    }

    /// Whether this is sure to issue after `earlier`.
    #[inline]
    pub fn follows(&self, earlier: &Access) -> bool {
        self.wave == earlier.wave || self.clock.time_of(earlier.wave) >= earlier.time
    }

    /// What is wrong if this touches a byte that `earlier` has. If it reads through a cache that other waves of its
    /// workgroup don't write through, `fresh` is its wave's clock at the last invalidate.
    #[inline]
    pub fn conflict_with(&self, earlier: &Access, fresh: Option<&VectorClock>) -> Option<Conflict> {
        let commutes = self.purpose == earlier.purpose && self.purpose != Use::Write;
        if commutes || self.wave == earlier.wave {
            return None;
        }
        let scope = self.scope_with(earlier);
        if self.is_atomic_with(earlier, scope) || earlier.is_atomic_with(self, scope) {
            return None;
        }
        let known = self.clock.time_of(earlier.wave);
        let polls_cache = |it: &Access| it.atomicity.polls && it.atomicity.shown < scope;
        match () {
            _ if known < earlier.time && (polls_cache(self) || polls_cache(earlier)) => Some(Conflict::CachedPoll),
            _ if known < earlier.time => Some(Conflict::Unordered),
            // The check of stale caches judges the fences between workgroups.
            _ if scope == Scope::Agent => None,
            _ if known < earlier.completed.get() => Some(Conflict::InFlight),
            _ => fresh.filter(|fresh| fresh.time_of(earlier.wave) < earlier.time).map(|_| Conflict::StaleLine),
        }
    }

    /// The narrowest scope that has both waves.
    fn scope_with(&self, other: &Access) -> Scope {
        if self.id.workgroup == other.id.workgroup { Scope::Workgroup } else { Scope::Agent }
    }

    /// Whether this shows that it is atomic in `scope`, and `other` can be taken to be so too.
    fn is_atomic_with(&self, other: &Access, scope: Scope) -> bool {
        let Atomicity { shown, polls, .. } = self.atomicity;
        let reads_flag = polls || self.purpose == Use::Read && other.atomicity.possible >= scope;
        shown >= scope && (other.atomicity.shown >= scope || other.purpose == Use::Write && reads_flag)
    }

    /// Whether a pair of atomics could have the same code as these two, so that a conflict proves no fault.
    pub fn may_be_atomic_with(&self, other: &Access) -> bool {
        self.atomicity.possible.min(other.atomicity.possible) >= self.scope_with(other)
    }

    /// Whether it is a write that the first guess of a compare-exchange may meet.
    pub fn may_change_atomically(&self) -> bool {
        self.atomicity.possible > Scope::Wave
    }
}
