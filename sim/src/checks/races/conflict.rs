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
    /// Whether its wave has had a value from an atomic before, as the holder of a lock has.
    pub follows_atomic: bool,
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
        let scope = if self.id.workgroup == earlier.id.workgroup { Scope::Workgroup } else { Scope::Agent };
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

    /// Whether this shows that it is atomic in `scope`, and `other` can be taken to be so too.
    fn is_atomic_with(&self, other: &Access, scope: Scope) -> bool {
        let Atomicity { shown, polls, returns, .. } = self.atomicity;
        if shown < scope {
            return false;
        }
        let may_be_atomic = other.atomicity.possible >= scope;
        let is_flag_store = match self.purpose {
            Use::Read => polls || may_be_atomic,
            // A store that frees a lock meets the atomics that try to take it. One that clears a sum must come first.
            Use::Update => polls || may_be_atomic && returns && (other.follows_atomic || scope == Scope::Agent),
            Use::Write => false,
        };
        other.atomicity.shown >= scope || other.purpose == Use::Write && is_flag_store
    }

    /// Whether it is a write that an atomic's first guess may meet.
    pub fn may_change_atomically(&self) -> bool {
        self.purpose == Use::Update || self.follows_atomic || self.atomicity.shown > Scope::Wave
    }
}
