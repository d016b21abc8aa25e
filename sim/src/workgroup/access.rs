//! One access to LDS, as the [history](super::history) of a path keeps it.

use super::facts::{Facts, Outcome};
use super::footprint::{Footprint, Footprints};
use super::symbols::{Birth, Symbols};
use super::tables::WaveSet;
use super::values::Value;
use crate::execute::memory::Use;
use analysis::flow::InstIndex;
use hardware::counters::Slot;
use std::cmp::Ordering;

/// An access remembers this many of the barriers that it was in flight at, the latest.
const REMEMBERED_BARRIERS: usize = 3;

/// The barriers that were signalled while an access was in flight, the latest first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Crossings {
    /// How many there were, up to [`REMEMBERED_BARRIERS`].
    count: u8,
    /// One is forgotten once all waves have passed the next, since no access can then start directly behind it.
    barriers: [Option<InstIndex>; REMEMBERED_BARRIERS],
    /// The access's age at each.
    ages: [u8; REMEMBERED_BARRIERS],
}

impl Crossings {
    /// How many there were, unless they are too many to remember.
    pub fn count(&self) -> Option<u32> {
        (usize::from(self.count) < REMEMBERED_BARRIERS).then_some(self.count.into())
    }

    /// The barrier that has so many `later` ones, and the access's age there.
    pub fn get(&self, later: usize) -> Option<(InstIndex, u8)> {
        Some(((*self.barriers.get(later)?)?, self.ages[later]))
    }

    pub fn push(&mut self, barrier: InstIndex, age: u8) {
        self.count = (self.count + 1).min(REMEMBERED_BARRIERS as u8);
        self.barriers.rotate_right(1);
        self.ages.rotate_right(1);
        (self.barriers[0], self.ages[0]) = (Some(barrier), age);
    }

    /// Forgets all but the `latest` few.
    pub fn keep(&mut self, latest: usize) {
        for place in latest..REMEMBERED_BARRIERS {
            (self.barriers[place], self.ages[place]) = (None, 0);
        }
    }
}

/// What some waves, which have all been through the same barriers, do at one address of one instruction.
///
/// The ages come last, so that accesses which differ only in those are sorted together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Access {
    pub index: InstIndex,
    /// There is none if the address is unknown.
    pub footprint: Option<Footprint>,
    pub waves: WaveSet,
    pub purpose: Use,
    pub is_copy: bool,
    /// The first word that each lane of a store writes, if that is followed and has no symbol.
    pub stored: Option<Value>,
    /// Whether unknown data decides which lanes or waves take part.
    pub is_masked: bool,
    /// Some outcomes of conditions that all the lanes which take part have.
    pub lanes_where: [Option<Outcome>; 3],
    pub slot: Slot,
    pub start: u32,
    pub end: u32,
    /// If this is the access as it would be were a wait one step weaker: that wait.
    pub weakened_wait: Option<InstIndex>,
    pub crossings: Crossings,
    /// While it is in flight, how many younger operations its queue has.
    pub age: Option<u8>,
}

impl Access {
    /// Whether it stood for a weaker wait, and is complete without having met a barrier. The real access says as much.
    pub fn is_idle_hypothesis(&self) -> bool {
        self.weakened_wait.is_some() && self.age.is_none() && self.crossings.count == 0
    }

    /// The first in order of the accesses that differ from it in nothing but their ages.
    pub fn without_ages(&self) -> Access {
        Access { age: None, crossings: Crossings { ages: Default::default(), ..self.crossings }, ..*self }
    }

    pub fn differs_only_in_ages(&self, other: &Access) -> bool {
        (self.index, self.footprint) == (other.index, other.footprint) && self.without_ages() == other.without_ages()
    }
}

#[derive(Clone, Debug)]
pub struct Record {
    pub access: Access,
    /// What holds on the paths that have it.
    pub facts: Facts,
    /// The trip through the innermost loop, from 1, on which it was first seen; 0 outside loops.
    pub trip: u32,
}

impl Record {
    /// The latest birth of the conditions and the symbol that it speaks of.
    pub fn birth(&self, footprints: &Footprints, symbols: &Symbols) -> Birth {
        let outcomes = self.facts.outcomes().iter().chain(self.access.lanes_where.iter().flatten());
        let base = self.access.footprint.and_then(|footprint| footprints.base(footprint));
        let of_base = base.map_or(Birth::ENTRY, |base| symbols.properties(base).birth);
        outcomes.map(|&(condition, _)| symbols.birth(condition)).fold(of_base, Birth::max)
    }

    /// The order of a [tidy](super::history::History::tidy) history.
    pub fn order(&self, other: &Record) -> Ordering {
        self.access.cmp(&other.access)
    }

    /// Whether it shows all that `other` can, which differs only in its ages and facts. A younger access is in flight for
    /// as long as an older one, and needs as strong a wait.
    pub fn covers(&self, other: &Record) -> bool {
        let (own, theirs) = (&self.access, &other.access);
        own.age.is_some() == theirs.age.is_some()
            && own.age <= theirs.age
            && own.crossings.ages.iter().zip(theirs.crossings.ages).all(|(&own, theirs)| own <= theirs)
            && self.facts.follow_from(&other.facts)
    }

    /// Whether `old` is complete, and otherwise the same but for its instruction.
    pub fn repeats(&self, old: &Record) -> bool {
        old.access.footprint == self.access.footprint
            && old.access == Access { index: old.access.index, age: None, ..self.access }
            && old.facts == self.facts
    }
}
