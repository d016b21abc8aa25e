//! What may be in flight on each counter.
//!
//! Of the operations with one claim only the youngest is kept: a wait that completes it completes
//! the others.

use crate::planted;
use crate::trace::Fate;
use analysis::flow::{Exit, Step};
use decoder::RegSet;
use hardware::counters::{Claim, Conflict, Counter, Counters, Nature, Release, Slot, Waits, Weight};

/// An operation in flight. Its ages count the younger operations in the queues of its two slots.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Score {
    pub claim: Claim,
    or_age: u8,
    age: u8,
}

impl Score {
    fn slots(&self) -> impl Iterator<Item = (Slot, u8)> {
        [(self.claim.slot, self.age)].into_iter().chain(self.claim.or_slot.map(|slot| (slot, self.or_age)))
    }

    /// The weakest count on a counter that completes it, if any does.
    pub fn count_on(&self, counter: Counter) -> Option<u8> {
        self.slots().find(|(slot, _)| slot.counter == counter).map(|(slot, age)| slot.proving_count(age))
    }

    /// The weakest wait that completes it.
    pub fn wait(&self) -> Waits {
        Waits::NONE.with(self.claim.slot.counter, Some(self.claim.slot.proving_count(self.age)))
    }

    pub fn is_completed_by(&self, waits: Waits) -> bool {
        self.slots().any(|(slot, age)| waits.get(slot.counter).is_some_and(|count| count <= slot.proving_count(age)))
    }

    /// The operation as `step` is about to touch its operands, unless it is complete by then.
    fn when_reached(mut self, counters: &Counters, step: Step) -> Option<Score> {
        let effect = counters.effect(step.index);
        if !effect.is_active && step.exit != Exit::Return {
            return Some(self);
        }
        let may_release = effect.may_release || step.exit == Exit::Return;
        if self.is_completed_by(effect.waits) || may_release && counters.release(&self.claim, step) != Release::No {
            return None;
        }
        let grows = |slot: Slot, age| {
            u8::from(slot.queue.is_ordered() && effect.enters(slot.queue) || counters.finds_full(step.index, slot, age))
        };
        self.age += grows(self.claim.slot, self.age);
        self.or_age += self.claim.or_slot.map_or(0, |slot| grows(slot, self.or_age));
        self.slots().all(|(slot, age)| age < counters.capacity(slot.counter)).then_some(self)
    }

    /// The operation after `step`, whether or not they are in conflict.
    pub fn after(self, counters: &Counters, step: Step) -> Option<Score> {
        let score = self.when_reached(counters, step)?;
        (step.exit != Exit::UnknownCall || !score.is_completed_by(counters.call_drains())).then_some(score)
    }

    pub fn is_met_too_soon(&self, counters: &Counters, step: Step) -> bool {
        let counts =
            |conflict: Conflict| conflict.weight > Weight::Disputed && !planted::hides_conflict(conflict, step);
        counters.conflict(&self.claim, step).is_some_and(counts) && self.when_reached(counters, step).is_some()
    }

    pub fn fate(self, counters: &Counters, step: Step) -> Fate<Score> {
        match self.is_met_too_soon(counters, step) {
            true => Fate::Fault,
            false => self.after(counters, step).map_or(Fate::Ends, Fate::Continues),
        }
    }
}

/// Whether any instruction can be in conflict with a claim.
pub(super) fn can_conflict(claim: &Claim) -> bool {
    claim.regs.count > 0 || claim.nature.intersects(Nature::MEETS_MEMORY)
}

#[derive(Clone)]
pub(super) struct Scoreboard {
    /// Sorted, and so grouped by counter.
    scores: Vec<Score>,
    /// Which claims are worth keeping.
    is_tracked: fn(&Claim) -> bool,
    /// The registers that they claim.
    claimed: RegSet,
}

impl Scoreboard {
    pub fn at_entry(counters: &Counters, is_tracked: fn(&Claim) -> bool) -> Scoreboard {
        let mut board = Scoreboard { scores: Vec::new(), is_tracked, claimed: RegSet::default() };
        board.begin(&counters.claims_at_entry());
        board
    }

    pub fn scores(&self) -> &[Score] {
        &self.scores
    }

    /// Adds an operation unless a younger one has its claim, and tells whether it did.
    fn add(&mut self, new: Score) -> bool {
        match self.scores.binary_search_by(|known| (&known.claim, known.or_age).cmp(&(&new.claim, new.or_age))) {
            Ok(at) if self.scores[at].age <= new.age => return false,
            Ok(at) => self.scores[at] = new,
            Err(at) => self.scores.insert(at, new),
        }
        self.claimed.insert(new.claim.regs);
        true
    }

    fn begin(&mut self, claims: &[Claim]) {
        for &claim in claims {
            if (self.is_tracked)(&claim) {
                self.add(Score { claim, or_age: 0, age: 0 });
            }
        }
    }

    pub fn join(&mut self, other: &Scoreboard) -> bool {
        other.scores.iter().fold(false, |changed, &score| self.add(score) | changed)
    }

    fn update(&mut self, later: impl Fn(Score) -> Option<Score>) {
        let count = self.scores.len();
        self.scores.retain_mut(|score| later(*score).map(|later| *score = later).is_some());
        if self.scores.len() < count {
            self.claimed = RegSet::default();
            self.scores.iter().for_each(|score| self.claimed.insert(score.claim.regs));
        }
    }

    pub fn wait(&mut self, waits: Waits) {
        if !waits.is_none() {
            self.update(|score| (!score.is_completed_by(waits)).then_some(score));
        }
    }

    /// The weakest wait that completes the operations which `select` picks.
    pub fn wait_for(&self, select: impl Fn(&Score) -> bool) -> Waits {
        self.scores.iter().filter(|score| select(score)).fold(Waits::NONE, |all, score| all.and(score.wait()))
    }

    /// The weakest wait that `step` needs before it.
    pub fn demand(&self, counters: &Counters, step: Step) -> Waits {
        let may_conflict = step.exit != Exit::Local
            || counters.effect(step.index).meets_memory
            || step.inst.accesses().iter().any(|access| self.claimed.overlaps(access.reach()));
        if may_conflict { self.wait_for(|score| score.is_met_too_soon(counters, step)) } else { Waits::NONE }
    }

    pub fn step(&mut self, counters: &Counters, step: Step) {
        if counters.effect(step.index).is_active || step.exit != Exit::Local {
            self.update(|score| score.after(counters, step));
            self.begin(counters.claims(step.index));
        }
        if matches!(step.exit, Exit::Call | Exit::UnknownCall) {
            self.begin(&counters.claims_after(step.exit));
        }
    }
}
