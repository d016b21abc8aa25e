//! Judges each pair of accesses that nothing orders, and collects what comes of it.

use super::facts::Facts;
use super::findings::{Cure, Doubt, Evidence, Finding, Need, Overlap};
use super::footprint::{Footprint, Footprints, Pairs};
use super::history::{Access, Record};
use super::operations::Operations;
use super::results::{ResultUse, Waypoint, result_use};
use super::state::State;
use super::symbols::Condition;
use super::tables::{WaveSet, waves_of};
use super::values::Values;
use crate::execute::memory::Use;
use analysis::flow::{Graph, InstIndex};
use hardware::counters::{Counter, Queue};
use hashbrown::{HashMap, HashSet};
use std::collections::{BTreeMap, BTreeSet};

/// What one search has found.
#[derive(Default)]
pub struct Found {
    /// By the two instructions, and where a wait would cure it.
    pub findings: BTreeMap<(InstIndex, InstIndex, Option<InstIndex>), Finding>,
    /// The accesses and branches that only a run can judge.
    pub left_to_run: BTreeSet<InstIndex>,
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
    graph: &'a Graph,
    operations: &'a Operations,
    pub footprints: Footprints,
    pub found: Found,
    /// Whether the waves may wait for each other by means that are not followed.
    has_own_synchronization: bool,
    result_uses: HashMap<(InstIndex, Option<Waypoint>), ResultUse>,
    /// How many pairs have been looked at, as a measure of work.
    pub pairs: u64,
    /// Likewise for the instructions that were searched for the use of a result.
    pub searched_instructions: u64,
}

/// Where two accesses are compared.
#[derive(Clone, Copy)]
struct Path<'a> {
    facts: &'a Facts,
    /// There is none if the accesses come from two states.
    state: Option<&'a State>,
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
    let crossing = (*earlier.crossings.get(earlier.end.checked_sub(later.start)? as usize)?)?;
    let (counter, count) = (earlier.slot.counter, earlier.slot.proving_count(crossing.age));
    Some(Cure::Wait { before: crossing.barrier, counter, count })
}

impl<'a> Conflicts<'a> {
    pub fn new(graph: &'a Graph, operations: &'a Operations, has_own_synchronization: bool) -> Conflicts<'a> {
        let (footprints, found, result_uses) = (Footprints::new(&graph.target), Found::default(), HashMap::new());
        Conflicts {
            graph,
            operations,
            footprints,
            found,
            has_own_synchronization,
            result_uses,
            pairs: 0,
            searched_instructions: 0,
        }
    }

    /// Checks an access that is about to issue against the history, and against itself in other waves.
    pub fn check_new(&mut self, values: &Values, state: &State, new: &Record) {
        let (history, path) = (&state.history, Path { facts: &new.facts, state: Some(state) });
        self.found.footprints.insert((new.access.footprint, new.access.purpose != Use::Read));
        self.pairs += history.records.len() as u64;
        for old in history.records.iter().filter(|old| may_conflict(&old.access, &new.access)) {
            if let Some(age) = old.access.age.filter(|_| !is_in_order(&old.access, &new.access)) {
                let (counter, count) = (old.access.slot.counter, old.access.slot.proving_count(age));
                let cure = Cure::Wait { before: new.access.index, counter, count };
                self.judge(values, [old, new], true, cure, path);
            }
            self.check_across_waves(values, [old, new], path);
        }
        if new.access.purpose == Use::Write {
            self.check_across_waves(values, [new, new], path);
        }
    }

    /// Checks what `waves` have just drawn into another epoch against what other waves have done there already.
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

    /// Judges two accesses that only `cure` would order, on `path`.
    #[inline]
    fn judge(&mut self, values: &Values, records: [&Record; 2], is_same_wave: bool, cure: Cure, path: Path) {
        let [earlier, later] = records.map(|record| &record.access);
        // A mask on one of the two is there to let some lanes through. It may also be what keeps two waves apart.
        let excuses = |access: &Access| access.is_masked && !access.is_copy && cure == Cure::Barrier;
        let is_masked = earlier.is_masked && later.is_masked || excuses(earlier) || excuses(later);
        let are_alike_writes = earlier.purpose == later.purpose && earlier.is_copy == later.is_copy;
        let is_doubtful = is_masked
            || are_alike_writes
            || path.facts.is_doubtful
            || records.iter().any(|it| it.facts.is_doubtful || it.access.footprint.is_none());
        // A doubtful pair that lacks a barrier can only be left to a run, and once is enough.
        let is_left_to_run = |found: &Found| cure == Cure::Barrier && found.left_to_run.contains(&later.index);
        if is_doubtful && is_left_to_run(&self.found) {
            return;
        }
        let pairs = Pairs { waves: [earlier.waves, later.waves], is_same_wave };
        let footprints = earlier.footprint.zip(later.footprint).map(<[Footprint; 2]>::from);
        let meet = footprints.and_then(|footprints| self.footprints.meet(values, footprints, pairs));
        if meet == Some(false) || !pairs.exist() {
            return;
        }
        // Asynchronous loads may write LDS out of order, but compilers issue them in runs and never to one place.
        if meet.is_none() && is_same_wave && earlier.slot.queue == later.slot.queue && earlier.is_copy && later.is_copy
        {
            return;
        }
        let is_hypothesis = earlier.weakened_wait.or(later.weakened_wait).is_some();
        let adds_nothing = meet.is_none() && is_left_to_run(&self.found);
        if adds_nothing || is_hypothesis && (meet.is_none() || earlier.weakened_wait.is_none() || cure == Cure::Barrier)
        {
            return;
        }
        let agree = |a: &Facts, b: &Facts| a.agree_with(&values.symbols, b);
        if !agree(path.facts, &records[0].facts) || !agree(&records[1].facts, &records[0].facts) {
            return;
        }
        if is_same_wave
            && are_in_other_lanes(earlier, later)
            && footprints.is_some_and(|both| self.footprints.meet_only_in_own_lane(both))
        {
            return;
        }
        // To read the bytes of a copy that has not been waited for is a mistake, whatever becomes of them.
        let reads_too_early = earlier.is_copy && cure != Cure::Barrier;
        let later_use = if reads_too_early { ResultUse::Surely } else { self.use_of(later, path.state) };
        let uses = [self.use_of(earlier, path.state), later_use];
        if uses.contains(&ResultUse::Never) {
            return;
        }
        let is_path_sure =
            path.facts.is_sure(&values.symbols) && records.iter().all(|record| record.facts.is_sure(&values.symbols));
        let doubt = match meet {
            None => Some(self.unplaced(earlier, later)),
            _ if are_alike_writes => Some(Doubt::SameValue),
            _ if is_masked || uses.contains(&ResultUse::Perhaps) => Some(Doubt::Lanes),
            _ if !is_path_sure => Some(Doubt::Path),
            _ if self.has_own_synchronization && (cure != Cure::Barrier && earlier.is_copy || !is_same_wave) => {
                Some(Doubt::Synchronization)
            }
            _ => None,
        };
        if let Some(wait) = earlier.weakened_wait {
            if doubt.is_none() {
                let need = Need { earlier: earlier.index, later: later.index, is_same_wave };
                self.found.needs.entry((wait, earlier.slot.counter)).or_insert(need);
            }
            return;
        }
        let evidence = match doubt {
            Some(_) if cure == Cure::Barrier => {
                self.found.left_to_run.insert(later.index);
                return;
            }
            Some(doubt) => Evidence::Unproved(doubt),
            None => match self.found.findings.get(&(earlier.index, later.index, cure.place())) {
                Some(known) if known.is_proven() => known.evidence.clone(),
                _ => {
                    let Some(shared) = footprints.and_then(|both| self.footprints.shared_bytes(both, pairs)) else {
                        return;
                    };
                    Evidence::Overlap(Overlap { shared, trips: records.map(|record| record.trip) })
                }
            },
        };
        self.found.add(Finding { earlier: earlier.index, later: later.index, cure, evidence });
    }

    /// Which address is to blame if two can't be compared.
    fn unplaced(&self, earlier: &Access, later: &Access) -> Doubt {
        let is_absolute = earlier.footprint.is_some_and(|footprint| self.footprints.base(footprint).is_none());
        let is_later = is_absolute || later.footprint.is_none() && earlier.footprint.is_some();
        let index = if is_later { later.index } else { earlier.index };
        // Any word of a tensor descriptor may be the unknown one.
        let inputs = self.operations.at(index).map_or(&[][..], |operation| &operation.inputs);
        Doubt::Address(index, if let &[reg] = inputs { Some(reg) } else { None })
    }

    /// Whether what an access reads is used, on the way to where its waves are in `state` or from there on.
    fn use_of(&mut self, access: &Access, state: Option<&State>) -> ResultUse {
        if access.purpose != Use::Read || access.is_copy {
            return ResultUse::Surely;
        }
        // The epoch of its issue may lie before the one that epochs are now counted from.
        let crossed = access.crossings.iter().flatten().count() as u32;
        let waypoint = |wave: usize| {
            let group = state?.groups.iter().find(|group| group.waves >> wave & 1 != 0)?;
            // Past the barriers that an access remembers, it may have been issued at any time.
            let is_recent = access.crossings.contains(&None);
            let signalled = state?.history.epochs[wave].signalled;
            let barriers = (signalled + crossed).checked_sub(access.end).filter(|_| is_recent)?;
            Some(Waypoint { block: group.block, barriers })
        };
        let use_in = |wave| {
            let waypoint = waypoint(wave);
            let search = || result_use(self.graph, access.index, waypoint, &mut self.searched_instructions);
            *self.result_uses.entry((access.index, waypoint)).or_insert_with(search)
        };
        waves_of(access.waves).map(use_in).max().unwrap_or(ResultUse::Never)
    }
}
