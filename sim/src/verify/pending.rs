//! The proof for memory counters: which operations may be pending at each instruction.
//!
//! **State.** For each [`Claim`], the set of ages that an operation with that claim may have, where
//! an age counts the younger operations of its own queue. Operations with equal claims behave
//! alike, so the state is as large as the register file at most, whatever the code's length.
//!
//! **Join.** The union. The lowest age decides what is a fault. The higher ones tell which waits
//! retire something, and so may order memory. Around a loop they are soon widened to "all older",
//! which can only make a wait look more necessary.
//!
//! **Instructions.** As [`hardware::counters`] lays down. An operation as old as its counter's
//! capacity is complete, but stays in the state so that a wait which retires it can be `kept`.
//!
//! **Unproved.** Every branch may go either way, but for repeated scalar tests, and every lane is
//! taken to be active.

use super::fixpoint::final_notes;
use super::search::{ProgramPoint, SearchState};
use crate::{Op, Program};
use analysis::flow::{BlockIndex, Exit};
use decoder::RegDigest;
use hardware::Citation;
use hardware::counters::{
    Claim, Conflict, Counter, Counters, IMPLIED_DRAIN, Nature, Queue, Release, SATURATION, Slot, Waits, Weight,
};

/// A block's state is widened once this many joins have changed it.
const EXACT_JOINS: u8 = 6;

/// One operation in flight.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct InFlightOp {
    /// Its age in the queue of [`Claim::slot`].
    pub age: u8,
    /// Its age in that of [`Claim::or_slot`].
    pub other_age: u8,
    /// An instruction has released it, according to some sources.
    pub drained: bool,
}

impl SearchState for InFlightOp {
    fn covers(&self, other: &InFlightOp) -> bool {
        self.age <= other.age && self.other_age <= other.other_age && self.drained <= other.drained
    }
}

impl InFlightOp {
    /// The weakest wait on `counter` that retires it, if the counter has to do with it.
    #[inline]
    pub fn proving_count(self, claim: &Claim, counter: Counter) -> Option<u8> {
        match claim.or_slot {
            _ if claim.slot.counter == counter => Some(claim.slot.proving_count(self.age)),
            Some(slot) if slot.counter == counter => Some(slot.proving_count(self.other_age)),
            _ => None,
        }
    }

    /// The counter by which `waits` retire it.
    #[inline]
    pub fn retired_by(self, claim: &Claim, waits: Waits) -> Option<Counter> {
        let retires = |slot: &Slot, age| waits.get(slot.counter).is_some_and(|count| count <= slot.proving_count(age));
        let by_own = Some(claim.slot).filter(|slot| retires(slot, self.age));
        by_own.or(claim.or_slot.filter(|slot| retires(slot, self.other_age))).map(|slot| slot.counter)
    }

    /// The operation once `op`, whose waits don't retire it, is about to touch its operands.
    #[inline]
    pub fn passing(self, counters: &Counters, claim: &Claim, op: Op) -> Option<InFlightOp> {
        let effect = counters.effect(op.step.index);
        if effect.may_release || op.step.exit == Exit::Return {
            match counters.release(claim, op.step) {
                Release::Yes => return None,
                Release::Disputed => return Some(InFlightOp { drained: true, ..InFlightOp::default() }),
                Release::No => {}
            }
        }
        let older = |slot: Slot, age: u8| {
            let ages =
                slot.queue.is_ordered() && effect.enters(slot.queue) || counters.finds_full(op.step.index, slot, age);
            let ages = ages && !self.drained;
            (age + u8::from(ages)).min(counters.capacity(slot.counter))
        };
        let other_age = claim.or_slot.map_or(0, |slot| older(slot, self.other_age));
        Some(InFlightOp { age: older(claim.slot, self.age), other_age, ..self })
    }

    /// The disputed point thanks to which it is complete, if any.
    #[inline]
    pub fn completed_by(self, counters: &Counters, claim: &Claim) -> Option<&'static Citation> {
        let is_full = |slot: Slot, age| age >= counters.capacity(slot.counter);
        let saturated =
            is_full(claim.slot, self.age) || claim.or_slot.is_some_and(|slot| is_full(slot, self.other_age));
        if self.drained { Some(&IMPLIED_DRAIN) } else { saturated.then_some(&SATURATION) }
    }
}

/// The operations with one claim.
#[derive(Clone, Copy, Debug)]
pub(super) struct PendingOps {
    pub claim: Claim,
    /// The youngest of them.
    pub youngest: InFlightOp,
    /// A bit for each age.
    pub ages: u64,
    /// An instruction that may have issued the youngest. Unknown code has none.
    pub producer: Option<ProgramPoint>,
}

impl PendingOps {
    fn new(claim: Claim, producer: Option<ProgramPoint>) -> PendingOps {
        PendingOps { claim, youngest: InFlightOp::default(), ages: 1, producer }
    }

    fn is_like(&self, other: &PendingOps) -> bool {
        self.claim.regs == other.claim.regs
            && self.claim == other.claim
            && (self.youngest.other_age, self.youngest.drained) == (other.youngest.other_age, other.youngest.drained)
    }

    /// Takes in the operations of `other`, and tells whether that changed anything.
    fn absorb(&mut self, other: &PendingOps) -> bool {
        if other.youngest.age < self.youngest.age {
            (self.youngest, self.producer) = (other.youngest, other.producer);
        }
        let is_new = other.ages & !self.ages != 0;
        self.ages |= other.ages;
        is_new
    }

    /// The youngest operation that a wait for `count` on `counter` retires.
    pub fn youngest_retired(&self, counter: Counter, count: u8) -> Option<InFlightOp> {
        if self.claim.slot.counter == counter && self.claim.slot.queue.is_ordered() {
            let retired = self.ages >> count << count;
            return (retired != 0).then(|| InFlightOp { age: retired.trailing_zeros() as u8, ..self.youngest });
        }
        self.youngest.proving_count(&self.claim, counter).filter(|&proving| count <= proving).map(|_| self.youngest)
    }
}

/// What may be pending at one point.
#[derive(Debug, Default)]
pub(super) struct CounterState {
    /// Sorted by the first register claimed.
    pub pending: Vec<PendingOps>,
    joins: u8,
}

impl Clone for CounterState {
    fn clone(&self) -> CounterState {
        CounterState { pending: self.pending.clone(), joins: 0 }
    }

    fn clone_from(&mut self, other: &CounterState) {
        self.pending.clone_from(&other.pending);
    }
}

impl CounterState {
    /// Adds operations. Gives their entry if that changed it.
    fn add(&mut self, new: &PendingOps) -> Option<&mut PendingOps> {
        let reg = new.claim.regs.first;
        let start = self.pending.partition_point(|known| known.claim.regs.first < reg);
        let mut same_register = self.pending[start..].iter().take_while(|known| known.claim.regs.first == reg);
        if let Some(offset) = same_register.position(|known| known.is_like(new)) {
            let known = &mut self.pending[start + offset];
            return known.absorb(new).then_some(known);
        }
        self.pending.insert(start, *new);
        Some(&mut self.pending[start])
    }

    /// Does in place what adding each entry to an empty state would.
    fn merge_alike(&mut self) {
        let entries = &mut self.pending;
        // The entries before `kept` are done. Those from `same_register` on have the first register of the latest.
        let (mut same_register, mut kept) = (0, 0);
        for at in 0..entries.len() {
            let new = entries[at];
            if entries[same_register].claim.regs.first != new.claim.regs.first {
                same_register = kept;
            }
            match entries[same_register..kept].iter_mut().find(|known| known.is_like(&new)) {
                Some(known) => _ = known.absorb(&new),
                None => {
                    if same_register < kept {
                        entries.copy_within(same_register..kept, same_register + 1);
                    }
                    entries[same_register] = new;
                    kept += 1;
                }
            }
        }
        entries.truncate(kept);
    }

    fn join(&mut self, other: &CounterState, counters: &Counters) -> bool {
        let widens = self.joins >= EXACT_JOINS;
        let mut changed = false;
        for new in &other.pending {
            if let Some(known) = self.add(new) {
                changed = true;
                if widens && known.ages.count_ones() > 1 {
                    let all = u64::MAX >> (63 - counters.capacity(known.claim.slot.counter));
                    known.ages = all >> known.youngest.age << known.youngest.age;
                }
            }
        }
        self.joins = self.joins.saturating_add(u8::from(changed));
        changed
    }

    pub fn wait(&mut self, waits: Waits) {
        self.pending.retain_mut(|pending| {
            if let Some(count) = waits.get(pending.claim.slot.counter) {
                pending.ages &= (1 << count) - 1;
            }
            pending.youngest.retired_by(&pending.claim, waits).is_none()
        });
    }
}

/// Looks at the states of a walk through a block, and takes notes.
pub(super) trait CounterObserver {
    type Note;

    /// Whether [`CounterObserver::check`] may change the state. If not, it is called only where its notes are wanted.
    const REPAIRS: bool;

    /// A wait is about to execute.
    fn before_wait(&self, _wait: ProgramPoint, _waits: Waits, _state: &CounterState, _notes: &mut Vec<Self::Note>) {}

    /// An instruction may be in conflict with the state.
    fn check(&self, op: Op, state: &mut CounterState) -> Option<Self::Note>;
}

/// The analysis of one program.
pub(super) struct CounterAnalysis<'a> {
    pub program: Program<'a>,
    /// The counters that some instruction waits for.
    awaited: Waits,
}

impl<'a> CounterAnalysis<'a> {
    pub fn new(program: Program<'a>) -> CounterAnalysis<'a> {
        let effects = program.graph.inst_indices().map(|index| program.counters.effect(index));
        let awaited = effects.filter(|effect| effect.is_active).fold(Waits::NONE, |all, effect| all.and(effect.waits));
        CounterAnalysis { program, awaited }
    }

    /// What `observer` notes at the fixpoint, in the order of the blocks.
    pub fn solve<O: CounterObserver>(&self, observer: &O) -> Vec<O::Note> {
        let Program { graph, counters, .. } = self.program;
        let mut start = CounterState::default();
        counters.claims_at_entry().into_iter().for_each(|claim| self.begin(&mut start, claim, None));
        final_notes(
            graph,
            &start,
            |block, state, notes| self.walk(block, state, observer, notes),
            |known, other| known.join(other, counters),
        )
    }

    fn begin(&self, state: &mut CounterState, claim: Claim, producer: Option<ProgramPoint>) {
        // A store that nothing waits for and nothing can run into would only slow the fixpoint.
        let can_conflict = claim.regs.count > 0 || claim.nature.intersects(Nature::MEETS_MEMORY);
        if can_conflict || self.awaited.get(claim.slot.counter).is_some() {
            state.add(&PendingOps::new(claim, producer));
        }
    }

    fn walk<O: CounterObserver>(
        &self,
        block: BlockIndex,
        state: &mut CounterState,
        observer: &O,
        mut notes: Option<&mut Vec<O::Note>>,
    ) {
        let checks = O::REPAIRS || notes.is_some();
        let counters = self.program.counters;
        let digest = |state: &CounterState| {
            let claims = state.pending.iter().filter(|_| checks);
            claims.fold(RegDigest::default(), |all, pending| all.and(RegDigest::of(pending.claim.regs)))
        };
        let mut claimed = digest(state);
        for op in self.program.ops(block) {
            let Op { step, waits, .. } = op;
            let point = ProgramPoint { block, index: step.index };
            let effect = counters.effect(step.index);
            let is_active = effect.is_active || step.exit != Exit::Local;
            if is_active && !state.pending.is_empty() {
                if !waits.is_none() {
                    if let Some(notes) = &mut notes {
                        observer.before_wait(point, *waits, state, notes);
                    }
                    state.wait(*waits);
                    claimed = digest(state);
                }
                self.age(state, op);
            }
            if checks
                && !state.pending.is_empty()
                && counters.may_conflict(claimed, step)
                && let Some(note) = observer.check(op, state)
                && let Some(notes) = &mut notes
            {
                notes.push(note);
            }
            if is_active {
                for &claim in counters.claims(step.index) {
                    self.begin(state, claim, Some(point));
                    claimed = claimed.and(RegDigest::of(claim.regs));
                }
                self.leave(state, step.exit);
            }
        }
    }

    fn age(&self, state: &mut CounterState, op: Op) {
        let counters = self.program.counters;
        let effect = counters.effect(op.step.index);
        if counters.claims(op.step.index).is_empty() && !effect.may_release && op.step.exit != Exit::Return {
            return;
        }
        let mut may_be_alike = effect.may_release;
        state.pending.retain_mut(|pending| {
            let Some(flight) = pending.youngest.passing(counters, &pending.claim, op) else { return false };
            let Slot { counter, queue } = pending.claim.slot;
            if flight.drained {
                pending.ages = 1;
            } else if queue.is_ordered() && effect.enters(queue) {
                let oldest = 1 << counters.capacity(counter);
                pending.ages = (pending.ages & !oldest) << 1 | pending.ages & oldest;
            } else if let Some(last) = counters.capacity(counter).checked_sub(1)
                && pending.ages >> last & 1 != 0
                && counters.finds_full(op.step.index, pending.claim.slot, last)
            {
                pending.ages = pending.ages & !(1 << last) | 2 << last;
            }
            pending.youngest = flight;
            // Which bytes a complete copy wrote decides nothing, and would keep an entry for each copy of the function.
            let is_copy = pending.claim.nature.intersects(Nature::TO_LDS | Nature::FROM_LDS);
            if is_copy && flight.age >= counters.capacity(counter) {
                may_be_alike |= pending.claim.subject.take().is_some();
            }
            true
        });
        if may_be_alike {
            // Entries that differed only in their ages or their bytes may have become alike.
            state.merge_alike();
        }
    }

    fn leave(&self, state: &mut CounterState, exit: Exit) {
        let counters = self.program.counters;
        if exit == Exit::UnknownCall {
            state.wait(counters.call_drains());
        }
        if matches!(exit, Exit::Call | Exit::UnknownCall) {
            counters.claims_after(exit).into_iter().for_each(|claim| self.begin(state, claim, None));
        }
    }
}

/// The fault that `op` commits against a pending operation, if any.
#[inline]
pub(super) fn fault(counters: &Counters, pending: &PendingOps, op: Op) -> Option<Conflict> {
    if pending.youngest.completed_by(counters, &pending.claim).is_some() {
        return None;
    }
    counters.conflict(&pending.claim, op.step).filter(|conflict| conflict.weight > Weight::Disputed)
}

/// The operation as `op` is about to touch its operands, unless `op` retires or releases it.
#[inline]
pub(super) fn follow(counters: &Counters, claim: &Claim, flight: InFlightOp, op: Op) -> Option<InFlightOp> {
    if !counters.effect(op.step.index).is_active && op.step.exit == Exit::Local {
        return Some(flight);
    }
    flight.retired_by(claim, *op.waits).map_or_else(|| flight.passing(counters, claim, op), |_| None)
}

/// Whether an operation outlives the exit of `op`.
#[inline]
pub(super) fn survives_exit(counters: &Counters, claim: &Claim, flight: InFlightOp, op: Op) -> bool {
    op.step.exit != Exit::UnknownCall || flight.retired_by(claim, counters.call_drains()).is_none()
}

/// The queues in which a witness holds an operation back.
pub(super) fn held_queues(claim: &Claim) -> [Option<Queue>; 2] {
    [Some(claim.slot.queue), claim.or_slot.map(|slot| slot.queue)]
}
