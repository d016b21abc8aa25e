//! Judges each pair of accesses that nothing orders, and collects what comes of it.

use super::access::{Access, Record};
use super::facts::{Agreements, Facts};
use super::findings::{Cure, Doubt, Evidence, Finding, Need, Overlap};
use super::footprint::{Footprint, Footprints, Pairs, SharedBytes, StoredValues};
use super::results::{ResultUse, ResultUses, Waypoint};
use super::settled::CHUNK;
use super::state::State;
use super::subject::Subject;
use super::symbols::Condition;
use super::tables::{WaveSet, waves_of};
use super::values::Values;
use crate::execute::memory::Use;
use analysis::flow::InstIndex;
use hardware::counters::{Counter, Queue};
use hashbrown::{HashMap, HashSet};
use std::collections::{BTreeMap, BTreeSet};

/// What one search has found.
#[derive(Default)]
pub struct Found {
    /// By the two instructions, and where a wait would cure it.
    pub findings: HashMap<(InstIndex, InstIndex, Option<InstIndex>), Finding>,
    /// Whether there is some access or branch that only a run can judge.
    pub is_left_to_run: bool,
    /// The pairs of DS stores that conflict unless they write the same values.
    pub overlapping_stores: BTreeSet<[InstIndex; 2]>,
    pub needs: BTreeMap<(InstIndex, Counter), Need>,
    /// Each footprint that was seen, and whether it was written.
    pub footprints: HashSet<(Option<Footprint>, bool)>,
}

impl Found {
    /// Of two findings about one pair, this keeps the surer, with the stronger wait.
    pub fn add(&mut self, mut finding: Finding) {
        let key = (finding.earlier, finding.later, finding.cure.place());
        if let Some(known) = self.findings.get(&key) {
            let cure = finding.cure.min(known.cure);
            if known.is_proven() || !finding.is_proven() {
                finding = known.clone();
            }
            finding.cure = cure;
        }
        self.findings.insert(key, finding);
    }
}

pub struct Conflicts<'a> {
    subject: &'a Subject<'a>,
    pub footprints: Footprints,
    pub found: Found,
    pub result_uses: ResultUses<'a>,
    pub agreements: Agreements,
    /// How many pairs have been looked at, as a measure of work.
    pub pairs: u64,
}

/// Where two accesses are compared.
#[derive(Clone, Copy)]
struct Path<'a> {
    facts: &'a Facts,
    /// There is none if the accesses come from two states.
    state: Option<&'a State>,
}

/// Two accesses that nothing orders, and that are not known to be apart.
#[derive(Clone, Copy)]
struct Pair<'a> {
    /// The earlier, and the later.
    records: [&'a Record; 2],
    pairs: Pairs,
    cure: Cure,
    /// Their footprints, if those are known to overlap.
    meeting: Option<[Footprint; 2]>,
}

impl Pair<'_> {
    fn finding(&self, evidence: Evidence) -> Finding {
        let [earlier, later] = self.records.map(|record| record.access.index);
        Finding { earlier, later, cure: self.cure, evidence }
    }
}

/// Whether data may keep two accesses apart. A mask on just one of them is there to let some lanes through, but it may
/// be what stands in for a barrier.
fn are_masked(a: &Access, b: &Access, cure: Cure) -> bool {
    let excuses = |access: &Access| access.is_masked && !access.is_copy && cure == Cure::Barrier;
    a.is_masked && b.is_masked || excuses(a) || excuses(b)
}

/// Whether two accesses that may conflict are both stores or both copies into LDS, and so may write the same values.
fn are_alike_writes(a: &Access, b: &Access) -> bool {
    a.purpose == b.purpose && a.is_copy == b.is_copy
}

/// Whether both are copies into LDS. What those write is data, so their conflict is always in doubt.
fn are_alike_copies(a: &Access, b: &Access) -> bool {
    a.is_copy && are_alike_writes(a, b)
}

/// Whether each lane takes part in at most one of two accesses.
fn are_in_other_lanes(a: &Access, b: &Access) -> bool {
    let is_opposed = |&(condition, outcome): &(Condition, bool)| b.lanes_where.contains(&Some((condition, !outcome)));
    a.lanes_where.iter().flatten().any(is_opposed)
}

fn may_conflict(a: &Access, b: &Access) -> bool {
    let is_real = a.weakened_wait.is_none() || b.weakened_wait.is_none();
    is_real && (a.purpose != b.purpose || a.purpose == Use::Write)
}

/// Whether two operations of one wave reach LDS in the order of their issue.
fn is_in_order(earlier: &Access, later: &Access) -> bool {
    // Asynchronous copies complete in order, but may touch LDS in any.
    let is_one_queue = earlier.slot.queue == later.slot.queue && earlier.slot.queue != Queue::AsyncLoad;
    !earlier.is_copy && !later.is_copy || earlier.is_copy && later.is_copy && is_one_queue
}

/// The wait before a barrier that would put `earlier` before `later`, if there is such a barrier.
fn wait_at_barrier(earlier: &Access, later: &Access) -> Option<Cure> {
    let (barrier, age) = earlier.crossings.get(earlier.end.checked_sub(later.start)? as usize)?;
    Some(Cure::Wait { before: barrier, counter: earlier.slot.counter, count: earlier.slot.proving_count(age) })
}

impl<'a> Conflicts<'a> {
    pub fn new(subject: &'a Subject<'a>) -> Conflicts<'a> {
        let (footprints, result_uses) = (Footprints::new(&subject.graph.target), ResultUses::new(subject.graph));
        Conflicts {
            subject,
            footprints,
            found: Found::default(),
            result_uses,
            agreements: Agreements::default(),
            pairs: 0,
        }
    }

    /// Checks the accesses of an instruction that is about to issue: one for each case, address and cohort.
    pub fn check_new(&mut self, values: &Values, state: &State, all: &[Record]) {
        for (place, new) in all.iter().enumerate() {
            self.check_against_history(values, state, new);
            // Other waves execute the same instruction, and may reach these bytes by any of its addresses.
            if new.access.purpose == Use::Write {
                self.pairs += place as u64;
                let path = Path { facts: &new.facts, state: Some(state) };
                all[..=place].iter().for_each(|other| self.check_across_waves(values, [other, new], path));
            }
        }
    }

    fn check_against_history(&mut self, values: &Values, state: &State, new: &Record) {
        let (history, path) = (&state.history, Path { facts: &new.facts, state: Some(state) });
        self.found.footprints.insert((new.access.footprint, new.access.purpose != Use::Read));
        let (chunks, seen) = history.settled.near(new, &self.footprints);
        self.pairs += (seen + CHUNK * chunks.len() + history.records.len()) as u64;
        let near = chunks.iter().flat_map(|chunk| &chunk.records).chain(&history.records);
        for old in near.filter(|old| may_conflict(&old.access, &new.access)) {
            if let Some(age) = old.access.age.filter(|_| !is_in_order(&old.access, &new.access)) {
                let (counter, count) = (old.access.slot.counter, old.access.slot.proving_count(age));
                let cure = Cure::Wait { before: new.access.index, counter, count };
                self.judge(values, [old, new], true, cure, path);
            }
            self.check_across_waves(values, [old, new], path);
        }
    }

    /// Checks what `waves` have just drawn into another epoch against what other waves have done there already.
    /// Nothing may be settled.
    pub fn check_signalled(&mut self, values: &Values, state: &State, waves: WaveSet) {
        let (history, path) = (&state.history, Path { facts: &state.facts, state: Some(state) });
        let latest_start = history.records.iter().map(|record| record.access.start).max().unwrap_or(0);
        let is_drawn_out = |it: &Access| it.age.is_some() && it.waves & waves != 0 && it.end <= latest_start;
        for drawn in history.records.iter().filter(|record| is_drawn_out(&record.access)) {
            self.pairs += history.records.len() as u64;
            for other in history.records.iter().filter(|other| other.access.start == drawn.access.end) {
                if may_conflict(&drawn.access, &other.access) {
                    self.check_across_waves(values, [drawn, other], path);
                }
            }
        }
    }

    /// Checks the accesses of one way through a branch against those of the other, where each wave may take either.
    pub fn check_sides(&mut self, values: &Values, sides: [&[&Record]; 2], facts: &Facts) {
        self.pairs += (sides[0].len() * sides[1].len()) as u64;
        let doubted = facts.doubted();
        for &a in sides[0] {
            for &b in sides[1].iter().filter(|b| may_conflict(&a.access, &b.access)) {
                self.check_across_waves(values, [a, b], Path { facts: &doubted, state: None });
            }
        }
    }

    #[inline]
    fn check_across_waves(&mut self, values: &Values, [a, b]: [&Record; 2], path: Path) {
        if a.access.start > b.access.end || b.access.start > a.access.end {
            return;
        }
        match (wait_at_barrier(&a.access, &b.access), wait_at_barrier(&b.access, &a.access)) {
            (Some(cure), _) => self.judge(values, [a, b], false, cure, path),
            (None, Some(cure)) => self.judge(values, [b, a], false, cure, path),
            (None, None) => self.judge(values, [a, b], false, Cure::Barrier, path),
        }
    }

    /// Whether a doubt about a pair with this cure leaves the function to a run, and not unproved. At a barrier that is
    /// not followed, an access may be in flight unseen; only a barrier in LDS keeps its order with DS instructions.
    fn leaves_to_run(&self, [a, b]: [&Access; 2], cure: Cure) -> bool {
        let Subject { operations, may_wait_at_barrier_in_lds, .. } = *self.subject;
        let may_be_in_flight = operations.has_named_barriers || may_wait_at_barrier_in_lds && (a.is_copy || b.is_copy);
        cure == Cure::Barrier && !may_be_in_flight
    }

    /// Judges two accesses that only `cure` would order, on `path`.
    #[inline]
    fn judge(&mut self, values: &Values, records: [&Record; 2], is_same_wave: bool, cure: Cure, path: Path) {
        let [earlier, later] = records.map(|record| &record.access);
        let is_doubtful = are_masked(earlier, later, cure)
            || are_alike_copies(earlier, later)
            || path.facts.is_doubtful
            || records.iter().any(|it| it.facts.is_doubtful || it.access.footprint.is_none());
        let is_hypothesis = earlier.weakened_wait.or(later.weakened_wait).is_some();
        // A weaker wait for the later access, or for one that lacks a barrier too, would change nothing. And one
        // need is enough for each wait.
        let is_open = |wait| !self.found.needs.contains_key(&(wait, earlier.slot.counter));
        let shows_no_need = is_doubtful || cure == Cure::Barrier || !earlier.weakened_wait.is_some_and(is_open);
        // To leave the function to a run once is enough.
        let is_left_already = self.leaves_to_run([earlier, later], cure) && self.found.is_left_to_run;
        if is_hypothesis && shows_no_need || is_doubtful && is_left_already {
            return;
        }
        let pairs = Pairs { waves: [earlier.waves, later.waves], is_same_wave };
        let footprints = earlier.footprint.zip(later.footprint).map(<[Footprint; 2]>::from);
        let meet = footprints.and_then(|footprints| self.footprints.meet(values, footprints, pairs));
        if meet == Some(false) || !pairs.exist() || meet.is_none() && (is_hypothesis || is_left_already) {
            return;
        }
        self.weigh(values, Pair { records, pairs, cure, meeting: meet.and(footprints) }, path);
    }

    /// Reports a pair that may share bytes, unless it is harmless or can't happen.
    fn weigh(&mut self, values: &Values, pair: Pair, path: Path) {
        let Pair { records, pairs, cure, meeting } = pair;
        let [earlier, later] = records.map(|record| &record.access);
        if self.adds_nothing(values, pair, path) {
            return;
        }
        let mut agree = |a: &Facts, b: &Facts| self.agreements.agree(&values.symbols, a, b);
        if !agree(path.facts, &records[0].facts) || !agree(&records[1].facts, &records[0].facts) {
            return;
        }
        if pairs.is_same_wave
            && are_in_other_lanes(earlier, later)
            && meeting.is_some_and(|both| self.footprints.meet_only_in_own_lane(both))
        {
            return;
        }
        // To read the bytes of a copy that has not been waited for is a mistake, whatever becomes of them.
        let reads_too_early = earlier.is_copy && cure != Cure::Barrier;
        let later_use = if reads_too_early { ResultUse::Surely } else { self.use_of(later, path.state, None) };
        let overtaking_copy = (pairs.is_same_wave && later.is_copy).then_some(later.index);
        let least_use = self.use_of(earlier, path.state, overtaking_copy).min(later_use);
        if least_use == ResultUse::Never {
            return;
        }
        let mut doubt = self.doubt(values, pair, path, least_use);
        let mut differing = None;
        if are_alike_writes(earlier, later) && meeting.is_some() {
            match self.stored_values(values, pair) {
                StoredValues::Equal => return,
                StoredValues::Different(place) => differing = Some(place),
                StoredValues::Unknown => {
                    if doubt.is_none() && !earlier.is_copy && earlier.weakened_wait.is_none() {
                        self.found.overlapping_stores.insert([earlier.index, later.index]);
                    }
                    doubt = Some(Doubt::SameValue);
                }
            }
        }
        match (earlier.weakened_wait, doubt) {
            (Some(_), Some(_)) => {}
            (Some(wait), None) => {
                let need = Need { earlier: earlier.index, later: later.index, is_same_wave: pairs.is_same_wave };
                self.found.needs.entry((wait, earlier.slot.counter)).or_insert(need);
            }
            (None, Some(_)) if self.leaves_to_run([earlier, later], cure) => self.found.is_left_to_run = true,
            (None, Some(doubt)) => self.found.add(pair.finding(Evidence::Unproved(doubt))),
            (None, None) => self.add_error(pair, differing),
        }
    }

    /// Whether all that a pair could show has been found. A loop meets the same pair on each trip and each path.
    fn adds_nothing(&self, values: &Values, pair: Pair, path: Path) -> bool {
        let [earlier, later] = pair.records.map(|record| &record.access);
        let is_doubtful =
            || are_alike_copies(earlier, later) || self.doubt(values, pair, path, ResultUse::Surely).is_some();
        if earlier.weakened_wait.is_some() {
            return is_doubtful();
        }
        match self.found.findings.get(&(earlier.index, later.index, pair.cure.place())) {
            Some(known) if known.cure <= pair.cure => known.is_proven() || is_doubtful(),
            _ => self.found.is_left_to_run && self.leaves_to_run([earlier, later], pair.cure) && is_doubtful(),
        }
    }

    /// Why a pair may be no conflict after all, apart from the values that it writes.
    fn doubt(&self, values: &Values, pair: Pair, path: Path, least_use: ResultUse) -> Option<Doubt> {
        let [earlier, later] = pair.records.map(|record| &record.access);
        let is_sure = |facts: &Facts| facts.is_sure(&values.symbols);
        let may_be_signalled = !pair.pairs.is_same_wave || earlier.is_copy && pair.cure != Cure::Barrier;
        if pair.meeting.is_none() {
            Some(self.unplaced(earlier, later))
        } else if are_masked(earlier, later, pair.cure) || least_use == ResultUse::Perhaps {
            Some(Doubt::Lanes)
        } else if !is_sure(path.facts) || !pair.records.iter().all(|record| is_sure(&record.facts)) {
            Some(Doubt::Path)
        } else {
            (self.subject.has_own_synchronization && may_be_signalled).then_some(Doubt::Synchronization)
        }
    }

    fn stored_values(&mut self, values: &Values, pair: Pair) -> StoredValues {
        let stored = pair.records.map(|record| values.as_leaf(record.access.stored?));
        let (Some(footprints), [Some(a), Some(b)]) = (pair.meeting, stored) else { return StoredValues::Unknown };
        self.footprints.compare_stores(values, footprints, [a, b], pair.pairs)
    }

    /// Its witness is `place`, or else the lowest bytes that are shared.
    fn add_error(&mut self, pair: Pair, place: Option<SharedBytes>) {
        let [earlier, later] = pair.records.map(|record| record.access.index);
        let known = self.found.findings.get(&(earlier, later, pair.cure.place())).filter(|known| known.is_proven());
        let evidence = known.map(|known| known.evidence.clone()).or_else(|| {
            let shared = place.or_else(|| self.footprints.shared_bytes(pair.meeting?, pair.pairs))?;
            Some(Evidence::Overlap(Overlap { shared, trips: pair.records.map(|record| record.trip) }))
        });
        evidence.into_iter().for_each(|evidence| self.found.add(pair.finding(evidence)));
    }

    /// Which address is to blame if two can't be compared.
    fn unplaced(&self, earlier: &Access, later: &Access) -> Doubt {
        let is_absolute = earlier.footprint.is_some_and(|footprint| self.footprints.base(footprint).is_none());
        let is_later = is_absolute || later.footprint.is_none() && earlier.footprint.is_some();
        let index = if is_later { later.index } else { earlier.index };
        // Any word of a tensor descriptor may be the unknown one.
        let inputs = self.subject.operations.at(index).map_or(&[][..], |operation| &operation.inputs);
        Doubt::Address(index, if let &[reg] = inputs { Some(reg) } else { None })
    }

    /// Whether what an access reads is used, on the way to where its waves are in `state` or from there on. With an
    /// `overtaking_copy` the way is to that, as in a run, which can't know the branches after it.
    fn use_of(&mut self, access: &Access, state: Option<&State>, overtaking_copy: Option<InstIndex>) -> ResultUse {
        if access.purpose != Use::Read || access.is_copy {
            return ResultUse::Surely;
        }
        let waypoint = |wave: usize| {
            let group = state?.groups.iter().find(|group| group.waves >> wave & 1 != 0)?;
            // Past the barriers that an access remembers, it may have been issued at any time.
            let crossed = access.crossings.count()?;
            // The epoch of its issue may lie before the one that epochs are now counted from.
            let barriers = (state?.history.epochs[wave].signalled + crossed).checked_sub(access.end)?;
            Some(Waypoint { block: group.block, barriers })
        };
        let uses = waves_of(access.waves).map(|wave| match (waypoint(wave), overtaking_copy) {
            (Some(Waypoint { barriers, .. }), Some(copy)) => self.result_uses.past(access.index, copy, barriers),
            (waypoint, _) => self.result_uses.of(access.index, waypoint),
        });
        uses.max().unwrap_or(ResultUse::Never)
    }
}
