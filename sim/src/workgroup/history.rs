//! The accesses of a path that a later one may yet conflict with.
//!
//! Barriers divide a wave's time into epochs. An access starts in the epoch after the last barrier that its wave has
//! passed, and ends in the epoch before the first that its wave signals once a wait has shown it complete. Accesses of
//! different waves are ordered only if those spans are apart. That holds in whatever order the waves are followed, so
//! none ever has to stop at a barrier.

use super::access::{Access, Record};
use super::facts::Facts;
use super::footprint::Footprints;
use super::settled::{CHUNK, Settled};
use super::symbols::Symbols;
use super::tables::{WaveSet, waves_of};
use crate::execute::memory::Use;
use analysis::flow::InstIndex;
use decoder::Target;
use hardware::counters::{Counters, Slot, Waits};
use itertools::{EitherOrBoth, Itertools};
use std::rc::Rc;

/// Past so many accesses that stay in flight only to show the need for a wait, no more waits are asked about. They keep
/// the verdict `ordering`.
const MOST_HYPOTHESES: usize = 128;
const MOST_WAVES: usize = Target::LARGEST_WORKGROUP as usize / 32;

/// How many barriers one wave has signalled, and how many it has passed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Epochs {
    pub signalled: u32,
    pub passed: u32,
}

#[derive(Clone, Default)]
pub struct History {
    pub settled: Settled,
    /// The accesses that are not in `settled`, among them all that are in flight.
    pub records: Vec<Record>,
    /// By wave, counted from the last barrier that all have passed. States share them until a barrier.
    pub epochs: Rc<[Epochs; MOST_WAVES]>,
}

impl History {
    pub fn has_writes(&self) -> bool {
        self.settled.has_writes() || self.records.iter().any(|record| record.access.purpose != Use::Read)
    }

    /// Moves the complete accesses to `settled`, as far as they fill chunks.
    #[inline]
    pub fn settle(&mut self, footprints: &Footprints, symbols: &Symbols) {
        if self.records.len() < CHUNK {
            return;
        }
        let is_complete = |record: &Record| record.access.age.is_none();
        let chunks = self.records.iter().filter(|record| is_complete(record)).count() / CHUNK;
        let mut complete = self.records.extract_if(.., |record| is_complete(record));
        for _ in 0..chunks {
            self.settled.push(complete.by_ref().take(CHUNK).collect(), footprints, symbols);
        }
    }

    /// Moves all but the oldest `depth` chunks of `settled` back to `records`, where they can be changed.
    #[inline]
    pub fn unsettle(&mut self, depth: usize) {
        if self.settled.depth() > depth {
            self.records.splice(..0, self.settled.split_off(depth));
        }
    }

    /// Leaves two histories the same settled part, and makes both [tidy](History::tidy), so that they can be compared.
    pub fn align(&mut self, other: &mut History) {
        let depth = self.settled.shared_depth(&other.settled);
        for history in [self, other] {
            history.unsettle(depth);
            history.tidy();
        }
    }

    /// Divides `waves` into those that have been through the same barriers.
    pub fn cohorts(&self, mut waves: WaveSet) -> impl Iterator<Item = (WaveSet, Epochs)> + use<> {
        let all = self.epochs.clone();
        std::iter::from_fn(move || {
            let epochs = all[waves_of(waves).next()?];
            let alike = all.iter().enumerate().fold(0, |set, (wave, &own)| set | WaveSet::from(own == epochs) << wave);
            let cohort = waves & alike;
            waves &= !cohort;
            Some((cohort, epochs))
        })
    }

    /// Prepares for `waves` to go their own way: no access in flight has both some of them and others.
    pub fn separate(&mut self, waves: WaveSet) {
        for place in 0..self.records.len() {
            let record = &mut self.records[place];
            let (inside, outside) = (record.access.waves & waves, record.access.waves & !waves);
            if record.access.age.is_some() && inside != 0 && outside != 0 {
                record.access.waves = inside;
                let other = Record { access: Access { waves: outside, ..record.access }, ..record.clone() };
                self.records.push(other);
            }
        }
    }

    /// What `waves` have in flight.
    fn in_flight(&mut self, waves: WaveSet) -> impl Iterator<Item = &mut Access> {
        let all = self.records.iter_mut().map(|record| &mut record.access);
        all.filter(move |access| access.age.is_some() && access.waves & waves != 0)
    }

    /// Takes in the wait at `index`. For each access that it only just completes on a counter that `is_asked` about,
    /// another stays in flight, to show what a weaker wait would do.
    pub fn wait(&mut self, waves: WaveSet, index: InstIndex, waits: Waits, is_asked: impl Fn(Slot) -> bool) {
        let has_room = self.records.len() < MOST_HYPOTHESES
            || self.in_flight(WaveSet::MAX).filter(|access| access.weakened_wait.is_some()).count() < MOST_HYPOTHESES;
        let mut has_idle_hypothesis = false;
        for place in 0..self.records.len() {
            let access = &mut self.records[place].access;
            let Some((age, count)) = access.age.zip(waits.get(access.slot.counter)) else { continue };
            let (proving, before) = (access.slot.proving_count(age), *access);
            if access.waves & waves == 0 || count + u8::from(access.weakened_wait == Some(index)) > proving {
                continue;
            }
            access.age = None;
            has_idle_hypothesis |= access.is_idle_hypothesis();
            let can_show_need = has_room && before.weakened_wait.is_none() && before.footprint.is_some();
            if count == proving && can_show_need && is_asked(before.slot) {
                let access = Access { weakened_wait: Some(index), ..before };
                self.records.push(Record { access, ..self.records[place].clone() });
            }
        }
        if has_idle_hypothesis {
            self.records.retain(|record| !record.access.is_idle_hypothesis());
        }
    }

    /// Ages what is in flight by the instruction at `index`. A full counter stalls issue, so the oldest may complete.
    pub fn issue(&mut self, waves: WaveSet, counters: &Counters, index: InstIndex) {
        let effect = counters.effect(index);
        for access in self.in_flight(waves).filter(|access| access.slot.queue.is_ordered()) {
            let (slot, Some(age)) = (access.slot, access.age) else { continue };
            let older = age + u8::from(effect.enters(slot.queue) || counters.finds_full(index, slot, age));
            access.age = (older < counters.capacity(slot.counter)).then_some(older);
        }
    }

    /// The waves signal the barrier at `index`, which draws out what they have in flight.
    pub fn signal(&mut self, waves: WaveSet, index: InstIndex) {
        let epochs = Rc::make_mut(&mut self.epochs);
        waves_of(waves).for_each(|wave| epochs[wave].signalled += 1);
        for access in self.in_flight(waves) {
            access.end += 1;
            access.age.into_iter().for_each(|age| access.crossings.push(index, age));
        }
    }

    /// The waves pass this many barriers.
    pub fn pass(&mut self, waves: WaveSet, barriers: u32) {
        let epochs = Rc::make_mut(&mut self.epochs);
        waves_of(waves).for_each(|wave| epochs[wave].passed += barriers);
    }

    /// Takes in a new access. A write replaces the complete ones that it repeats: what conflicts with those conflicts
    /// with it too, and what orders it orders them.
    pub fn add(&mut self, footprints: &Footprints, new: Record) {
        if new.access.purpose != Use::Read {
            let (near, _) = self.settled.near(&new, footprints);
            let holder = near.into_iter().find(|chunk| chunk.records.iter().any(|old| new.repeats(old)));
            if let Some(depth) = holder.map(|chunk| chunk.depth) {
                self.unsettle(depth);
            }
            self.records.retain(|old| !new.repeats(old));
        }
        self.records.push(new);
    }

    /// The waves end, which waits for all that they have in flight.
    pub fn end(&mut self, waves: WaveSet) {
        self.in_flight(waves).for_each(|access| access.age = None);
    }

    /// Drops what is ordered before all that the `live` waves may yet do, and counts epochs from there.
    pub fn advance(&mut self, live: WaveSet) {
        let passed_by_all = waves_of(live).map(|wave| self.epochs[wave].passed).min().unwrap_or(0);
        if passed_by_all == 0 {
            return;
        }
        for Epochs { signalled, passed } in Rc::make_mut(&mut self.epochs) {
            (*signalled, *passed) = (signalled.saturating_sub(passed_by_all), passed.saturating_sub(passed_by_all));
        }
        self.unsettle(0);
        self.records.retain_mut(|Record { access, .. }| {
            let Some(end) = access.end.checked_sub(passed_by_all) else { return false };
            (access.start, access.end) = (access.start.saturating_sub(passed_by_all), end);
            access.crossings.keep(end as usize + 1);
            true
        });
    }

    /// Sorts the records, makes one of those with equal accesses, and drops those that another [covers](Record::covers).
    pub fn tidy(&mut self) {
        let records = &mut self.records;
        if !records.is_sorted_by(|a, b| a.order(b).is_le()) {
            records.sort_by(Record::order);
        }
        // The records before `kept` are done. Those from `alike` on differ from the latest only in their ages.
        let (mut alike, mut kept) = (0, 0);
        for at in 0..records.len() {
            let (done, new) = (&records[alike..kept], &records[at]);
            match done.last() {
                Some(last) if !last.access.differs_only_in_ages(&new.access) => alike = kept,
                Some(last) if last.access == new.access => {
                    records[kept - 1].facts = last.facts.or(&new.facts);
                    continue;
                }
                _ if done.iter().any(|known| known.covers(new)) => continue,
                _ => {}
            }
            if kept < at {
                records.swap(kept, at);
            }
            kept += 1;
        }
        records.truncate(kept);
    }

    /// Takes in the records of `other`. The two must be [aligned](History::align). If their `paths` have different facts,
    /// a record that the two don't share holds only on its own path, and is dropped if that rules it out.
    pub fn merge(&mut self, symbols: &Symbols, other: History, paths: [&Facts; 2]) {
        let [mut own_path, mut their_path] = paths.map(|facts| OnPath { symbols, facts, last: None });
        let own = std::mem::replace(&mut self.records, Vec::with_capacity(other.records.len()));
        for pair in own.into_iter().merge_join_by(other.records, Record::order) {
            let is_shared = matches!(&pair, EitherOrBoth::Both(own, theirs) if own.facts == theirs.facts);
            let (mut own, mut theirs) = pair.left_and_right();
            if !is_shared && paths[0] != paths[1] {
                (own, theirs) = (own.and_then(|it| own_path.confine(it)), theirs.and_then(|it| their_path.confine(it)));
            }
            self.records.extend(match (own, theirs) {
                (Some(own), Some(theirs)) => Some(Record { facts: own.facts.or(&theirs.facts), ..own }),
                (own, theirs) => own.or(theirs),
            });
        }
    }

    /// The records that each of two histories has and the other lacks. They must be [aligned](History::align).
    pub fn differences<'a>(&'a self, other: &'a History) -> [Vec<&'a Record>; 2] {
        let (mut only_own, mut only_theirs) = (Vec::new(), Vec::new());
        for pair in self.records.iter().merge_join_by(&other.records, |a, b| a.order(b)) {
            match pair {
                EitherOrBoth::Left(own) => only_own.push(own),
                EitherOrBoth::Right(theirs) => only_theirs.push(theirs),
                EitherOrBoth::Both(..) => {}
            }
        }
        [only_own, only_theirs]
    }

    /// Whether it [covers](Record::covers) each record of `other`. The two must be [aligned](History::align).
    pub fn covers(&self, other: &History) -> bool {
        let mut rest = &self.records[..];
        other.records.iter().all(|new| {
            let first = new.access.without_ages();
            rest = &rest[rest.iter().take_while(|known| known.access.cmp(&first).is_lt()).count()..];
            let mut alike = rest.iter().take_while(|known| known.access.differs_only_in_ages(&new.access));
            alike.any(|known| known.covers(new))
        })
    }
}

/// Adds the facts of a path to those of its records.
struct OnPath<'a> {
    symbols: &'a Symbols,
    facts: &'a Facts,
    /// The facts of the last record, before and after. Neighbours mostly have the same.
    last: Option<(Facts, Option<Facts>)>,
}

impl OnPath<'_> {
    /// There is no result if the path rules the record out.
    fn confine(&mut self, record: Record) -> Option<Record> {
        self.last.take_if(|(before, _)| *before != record.facts);
        let (_, both) =
            self.last.get_or_insert_with(|| (record.facts.clone(), record.facts.and(self.symbols, self.facts)));
        Some(Record { facts: both.clone()?, ..record })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::workgroup::access::Crossings;
    use crate::workgroup::symbols::{Birth, Meaning};
    use hardware::counters::{Counter, Queue};

    /// A copy that had `age_at_barrier` at one barrier, and has `age` now.
    fn copy(age_at_barrier: u8, age: Option<u8>, facts: &Facts) -> Record {
        let mut crossings = Crossings::default();
        crossings.push(InstIndex::new(1), age_at_barrier);
        let access = Access {
            index: InstIndex::FIRST,
            footprint: None,
            waves: 0b11,
            purpose: Use::Write,
            is_copy: true,
            stored: None,
            is_masked: false,
            lanes_where: Default::default(),
            slot: Slot { counter: Counter::Load, queue: Queue::Vector },
            start: 0,
            end: 1,
            weakened_wait: None,
            crossings,
            age,
        };
        Record { access, facts: facts.clone(), trip: 0 }
    }

    fn tidied(records: &[Record]) -> History {
        let mut history = History { records: records.to_vec(), ..History::default() };
        history.tidy();
        history
    }

    fn ages(history: &History) -> Vec<(u8, Option<u8>)> {
        history.records.iter().map(|Record { access, .. }| (access.crossings.get(0).unwrap().1, access.age)).collect()
    }

    #[test]
    fn an_access_goes_only_if_another_is_as_young_at_each_barrier_and_now() {
        let copies = [(2, Some(5)), (1, Some(4)), (1, Some(5)), (3, Some(3)), (2, None), (3, None)];
        let history = tidied(&copies.map(|(at_barrier, now)| copy(at_barrier, now, &Facts::none())));
        assert_eq!(ages(&history), [(1, Some(4)), (2, None), (3, Some(3))]);
        assert!(history.covers(&tidied(&[copy(3, Some(4), &Facts::none())])));
        assert!(!history.covers(&tidied(&[copy(2, Some(3), &Facts::none())])));
    }

    #[test]
    fn an_older_access_stays_if_the_younger_is_on_fewer_or_doubtful_paths() {
        let mut symbols = Symbols::default();
        let definition = symbols.fresh();
        let condition = symbols.condition(Meaning::InLane(definition, Birth::ENTRY));
        let everywhere = Facts::none();
        for narrower in [everywhere.with(&[(condition, true)]), everywhere.doubted()] {
            assert_eq!(tidied(&[copy(0, Some(0), &narrower), copy(0, Some(1), &everywhere)]).records.len(), 2);
            assert_eq!(tidied(&[copy(0, Some(0), &everywhere), copy(0, Some(1), &narrower)]).records.len(), 1);
        }
    }
}
