//! How far one wait or nop can be weakened, with the others in place.
//!
//! The proof has recorded what each one retires or leaves behind. Only that is followed, and only
//! until something else retires it, so all the waits together cost about as much as one analysis.

use super::open::{Clash, HazardProgress, OpenHazard};
use super::pending::{self, InFlightOp};
use super::proof::{Proof, Retirement};
use super::search::{ProgramPoint, Search, SearchState, SearchStep};
use super::witness::DependenceEdge;
use crate::{Op, Patch, Program};
use analysis::flow::{BlockIndex, Exit, InstIndex};
use hardware::Citation;
use hardware::counters::{Claim, Counter, Nature, Queue, Waits, Weight, ordering};
use hardware::hazards::mitigations::{Mitigation, UNKNOWN_NEIGHBOUR};
use hardware::hazards::{Exposure, MATRIX_STALL};
use hashbrown::{HashMap, HashSet};
use smallvec::SmallVec;
use std::cell::Cell;

/// A search that enters this many blocks is remembered, so that many waits don't repeat it.
const LONG_SEARCH: usize = 32;

/// What a weakening would break, the weakest reason first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum BlockerKind {
    Disputed,
    Order,
    Dependence,
}

/// The dependence that forbids a weakening, and how firmly.
#[derive(Clone, Copy, Debug)]
pub(super) struct Blocker {
    pub kind: BlockerKind,
    pub edge: DependenceEdge,
}

/// The weakest count that is safe for one field, and what forbids a weaker one.
pub(super) type FieldLimit = Option<(u8, Blocker)>;

/// An instruction that an operation in flight may not reach.
#[derive(Clone, Copy)]
pub(super) struct BlockingInst {
    kind: BlockerKind,
    rule: &'static Citation,
    regs: Option<decoder::Regs>,
    consumer: InstIndex,
}

/// The other waits and nops on which a weakening relies.
#[derive(Default)]
pub(super) struct Reliances {
    /// The waits that retire an operation in its stead.
    pub for_counters: Vec<InstIndex>,
    /// Whether that includes some of [`WeakeningLimits::always_relied_on`].
    pub on_remembered: bool,
    /// Those that a hazard passes while it is open.
    pub for_hazards: Vec<InstIndex>,
}

impl Reliances {
    /// The sites that it names.
    pub fn sites(&self) -> impl Iterator<Item = InstIndex> {
        self.for_counters.iter().chain(&self.for_hazards).copied()
    }
}

/// The worst that an operation runs into from the start of a block on.
#[derive(Clone, Copy)]
enum BlockSummary {
    Harmless,
    AtMostDisputed,
    Meets(BlockingInst),
}

/// Finds how far waits and nops can be weakened, and keeps what long searches have shown for the next.
pub(super) struct WeakeningLimits<'a> {
    program: Program<'a>,
    proof: &'a Proof,
    /// For each instruction, in how many blocks it is.
    copies: Vec<u32>,
    flights: Search<InFlightOp>,
    hazards: Search<HazardProgress>,
    /// What an operation runs into from the start of a block on, by whether only dependences count.
    known: HashMap<(BlockIndex, Claim, bool), (InFlightOp, BlockSummary)>,
    /// The hazards that, from the start of a block on, meet no consumer, no other code and no wait or nop.
    harmless_hazards: HashSet<(BlockIndex, HazardProgress)>,
    /// The clash that a hazard runs into from the start of a block on, with its consumer.
    hazard_clashes: HashMap<(BlockIndex, HazardProgress), (Clash, InstIndex)>,
    /// The first instruction of each block in `hazard_clashes`, with the rule of its clash.
    on_paths_to_clashes: HashSet<(InstIndex, u8)>,
    /// What the searches since the last [`WeakeningLimits::take_reliances`] have relied on.
    reliances: Reliances,
    /// The waits on which a remembered search relied, each with the wait that made it.
    pub always_relied_on: Vec<(InstIndex, InstIndex)>,
}

impl<'a> WeakeningLimits<'a> {
    pub fn new(program: Program<'a>, proof: &'a Proof) -> WeakeningLimits<'a> {
        let mut copies = vec![0; program.graph.insts.len()];
        program.graph.blocks.iter().flat_map(|block| block.insts).for_each(|index| copies[index] += 1);
        WeakeningLimits {
            program,
            proof,
            copies,
            flights: Search::default(),
            hazards: Search::default(),
            known: HashMap::new(),
            harmless_hazards: HashSet::new(),
            hazard_clashes: HashMap::new(),
            on_paths_to_clashes: HashSet::new(),
            reliances: Reliances::default(),
            always_relied_on: Vec::new(),
        }
    }

    /// What the searches have relied on since the last call.
    pub fn take_reliances(&mut self) -> Reliances {
        std::mem::take(&mut self.reliances)
    }

    fn has_copies(&self, wait: ProgramPoint) -> bool {
        self.copies[wait.index] > 1
    }

    /// The limit of each field of a wait, for blockers of at least `least`. They hold all together.
    pub fn of_fields(
        &mut self,
        wait: InstIndex,
        mut waits: Waits,
        least: BlockerKind,
    ) -> SmallVec<[(Counter, u8, FieldLimit); 3]> {
        let fields = waits.iter();
        let weaken = |(counter, count)| {
            let limit = self.of_field(wait, counter, waits.with(counter, None), least);
            waits = waits.with(counter, limit.map(|(most, _)| most));
            (counter, count, limit)
        };
        fields.map(weaken).collect()
    }

    /// `others` are the wait's other fields. On gfx6 either of two may free the data of a store.
    fn of_field(&mut self, wait: InstIndex, counter: Counter, others: Waits, least: BlockerKind) -> FieldLimit {
        let count_of = |retirement: &Retirement| retirement.flight.proving_count(&retirement.pending.claim, counter);
        let retired = self.proof.retirements(wait).iter().filter(|retirement| {
            retirement.counter == counter && retirement.flight.retired_by(&retirement.pending.claim, others).is_none()
        });
        let mut retired: SmallVec<[(u8, &Retirement); 8]> = retired.filter_map(|r| Some((count_of(r)?, r))).collect();
        // The nearest consumer makes the plainest reason, and the shortest search.
        let following = &self.program.graph.insts[wait.next().position()..];
        retired.sort_by_cached_key(|&(count, retirement)| {
            let touches =
                |inst: &decoder::Inst| inst.accesses().iter().any(|a| a.regs().overlaps(retirement.pending.claim.regs));
            (count, following.iter().take(4).position(touches).unwrap_or(4))
        });
        let mut limit: FieldLimit = None;
        // Dependences first: one of them settles a count, and most waits have one.
        for group in retired.chunk_by(|a, b| a.0 == b.0) {
            for only_dependences in [true, false].into_iter().filter(|&only| only || least < BlockerKind::Dependence) {
                for &(count, retirement) in group {
                    let best = if only_dependences { BlockerKind::Dependence } else { BlockerKind::Order };
                    if limit.is_some_and(|(known, blocker)| known < count || known == count && blocker.kind >= best) {
                        break;
                    }
                    let found = self.of_operation(retirement, count, only_dependences);
                    let rank =
                        |limit: &FieldLimit| limit.map(|(count, blocker)| (std::cmp::Reverse(count), blocker.kind));
                    if rank(&found) > rank(&limit) {
                        limit = found;
                    }
                }
            }
        }
        limit
    }

    /// The limit that one retired operation sets, which a wait for `count` still retires.
    fn of_operation(&mut self, retirement: &Retirement, mut count: u8, only_dependences: bool) -> FieldLimit {
        let claim = &retirement.pending.claim;
        let can_depend = claim.slot.queue != Queue::Unknown
            && (claim.regs.count > 0 || claim.nature.intersects(Nature::MEETS_MEMORY));
        if only_dependences && !can_depend {
            return None;
        }
        loop {
            let (blocking, met_again) = self.follow(retirement, count, only_dependences);
            if let Some(BlockingInst { kind, rule, regs, consumer }) = blocking {
                let conflict = hardware::counters::Conflict { rule, regs, weight: Weight::Certain };
                let mut edge = DependenceEdge::of_conflict(&retirement.pending, conflict, consumer);
                if kind != BlockerKind::Dependence {
                    edge.producer = self.producer_of(retirement);
                }
                return Some((count, Blocker { kind, edge }));
            }
            // Another copy of the same wait retired it, so it is safe up to that copy's count. With
            // no copies, a path that meets the wait twice has a shortcut which was followed too.
            count = met_again.filter(|_| self.has_copies(retirement.wait))?;
        }
    }

    /// Follows an operation past a wait for `count + 1`. Gives what it runs into, and the lowest
    /// count at which that same wait retires it later.
    fn follow(
        &mut self,
        retirement: &Retirement,
        count: u8,
        only_dependences: bool,
    ) -> (Option<BlockingInst>, Option<u8>) {
        // What is remembered holds with every other wait in place, which a copy of this one is not.
        let uses_memory = !self.has_copies(retirement.wait);
        let WeakeningLimits { program, flights, known, reliances, .. } = self;
        let Reliances { for_counters: relied_on, on_remembered, .. } = reliances;
        let (counters, claim, wait) = (program.counters, &retirement.pending.claim, retirement.wait);
        let relied_before = relied_on.len();
        let (mut met_again, disputed) = (None::<u8>, Cell::new(None));
        let enter =
            |block, flight: InFlightOp| match known.get(&(block, *claim, only_dependences)).filter(|_| uses_memory) {
                Some((seen, BlockSummary::Harmless)) if seen.covers(&flight) => {
                    *on_remembered = true;
                    SearchStep::Ends
                }
                Some((seen, BlockSummary::AtMostDisputed)) if seen.covers(&flight) && disputed.get().is_some() => {
                    SearchStep::Ends
                }
                Some((seen, BlockSummary::Meets(blocking))) if flight.covers(seen) => {
                    SearchStep::Hit((*blocking, blocking.consumer))
                }
                _ => SearchStep::Continues(flight),
            };
        let found = flights.run(*program, wait, retirement.flight, enter, |flight, op| {
            if op.step.index == wait.index {
                let again = flight.proving_count(claim, retirement.counter).filter(|&again| again > count);
                met_again = again.into_iter().chain(met_again).min();
                return if again.is_some() { SearchStep::Ends } else { SearchStep::Continues(flight) };
            }
            let Some(flight) = pending::follow(counters, claim, flight, op) else {
                relied_on.push(op.step.index);
                return SearchStep::Ends;
            };
            match blocking_at(*program, claim, flight, op, only_dependences) {
                Some(blocking) if blocking.kind > BlockerKind::Disputed => return SearchStep::Hit(blocking),
                blocking => disputed.set(disputed.get().or(blocking)),
            }
            // Once it is complete nothing worse than a disputed point can follow.
            let is_settled =
                flight.completed_by(counters, claim).is_some() && (only_dependences || disputed.get().is_some());
            if is_settled || !pending::survives_exit(counters, claim, flight, op) {
                SearchStep::Ends
            } else {
                SearchStep::Continues(flight)
            }
        });
        let disputed = disputed.get();
        if flights.entered().len() >= LONG_SEARCH && uses_memory {
            let entry = |summary| move |(block, flight)| ((block, *claim, only_dependences), (flight, summary));
            match &found {
                None if met_again.is_some() => {}
                None if disputed.is_some() => known.extend(flights.entered().map(entry(BlockSummary::AtMostDisputed))),
                None => {
                    known.extend(flights.entered().map(entry(BlockSummary::Harmless)));
                    self.always_relied_on.extend(relied_on[relied_before..].iter().map(|&other| (other, wait.index)));
                }
                Some((blocking, _)) => known.extend(flights.hit_path().map(entry(BlockSummary::Meets(*blocking)))),
            }
        }
        (found.map(|(blocking, _)| blocking).or(disputed), met_again)
    }

    /// The instruction that issued a retired operation. The proof names only the youngest with its
    /// claim; an older one is looked for in the code just before.
    fn producer_of(&self, retirement: &Retirement) -> Option<ProgramPoint> {
        let Retirement { wait, pending, flight, .. } = retirement;
        let counters = self.program.counters;
        let mut in_queue =
            wait.index.preceding().take(1024).filter(|&index| counters.effect(index).enters(pending.claim.slot.queue));
        let is_youngest = flight.age == pending.youngest.age;
        let older = if is_youngest { None } else { in_queue.nth(usize::from(flight.age)) };
        older
            .filter(|&index| counters.claims(index).contains(&pending.claim))
            .map(|index| ProgramPoint { index, ..*wait })
            .or(pending.producer)
    }

    /// The hazard that a patch would open.
    pub fn of_patch(&mut self, patch: &Patch) -> Option<Blocker> {
        let patches = std::slice::from_ref(patch);
        let (original, patched) = (self.program, self.program.patched(patches));
        let hazards = original.hazards;
        let mut weakest: Option<Blocker> = None;
        for &(point, open) in self.proof.open_at(patch.index) {
            let step = original.graph.steps_from(point.block, point.index).next()?;
            let after = |op: Op| open.progress.passing(hazards, op.step.inst, op.roles);
            let (before, now) = (original.op(step)?, patched.op(step));
            let mut starts: SmallVec<[(OpenHazard, HazardProgress); 2]> = SmallVec::new();
            let left_by_patch = now.map_or(Some(open.progress), after);
            if left_by_patch != after(before) {
                starts.extend(left_by_patch.map(|left| (open, left)));
            }
            if let Some(now) = now {
                // The weaker form may itself come too soon, as in the sequence after an export.
                let mut clash = None;
                open.progress.clashes(hazards, now, |found| clash = Some(found));
                if clash.is_some() && now.roles == before.roles {
                    open.progress.clashes(hazards, before, |_| clash = None);
                }
                if let Some(clash) = clash {
                    return Some(Blocker {
                        kind: BlockerKind::Dependence,
                        edge: DependenceEdge::of_clash(original, &open, clash, point.index),
                    });
                }
                if now.roles.produces != before.roles.produces {
                    let opened =
                        |origin| starts.push((OpenHazard { progress: origin, producer: Some(point), origin }, origin));
                    HazardProgress::opened_by(hazards, now, &Exposure::ALL, opened);
                }
            }
            for (open, left) in starts {
                match self.follow_hazard(patched, point, &open, left) {
                    Some(blocker) if blocker.kind == BlockerKind::Dependence => return Some(blocker),
                    found => weakest = [found, weakest].into_iter().flatten().max_by_key(|blocker| blocker.kind),
                }
            }
        }
        weakest
    }

    fn follow_hazard(
        &mut self,
        patched: Program,
        site: ProgramPoint,
        open: &OpenHazard,
        left: HazardProgress,
    ) -> Option<Blocker> {
        let (hazards, target) = (patched.hazards, &patched.graph.target);
        let (mut boundary, mut saved_by_stall) = (None, None);
        let relied_before = self.reliances.for_hazards.len();
        let block_start = |block: BlockIndex| patched.graph.blocks[block].insts.start;
        let site_block = block_start(site.block);
        let enter = |block, progress| match self.hazard_clashes.get(&(block, progress)) {
            // A remembered path holds for the code as it is written, so it must not lead through the patched site.
            Some(&(clash, consumer)) if !self.on_paths_to_clashes.contains(&(site_block, clash.rule)) => {
                SearchStep::Hit((clash, consumer))
            }
            _ if self.harmless_hazards.contains(&(block, progress)) => SearchStep::Ends,
            _ => SearchStep::Continues(progress),
        };
        let found = self.hazards.run(patched, site, left, enter, |progress, op| {
            let mut clash = None;
            progress.clashes(hazards, op, |found| clash = Some(found));
            if let Some(clash) = clash {
                return SearchStep::Hit(clash);
            }
            if saved_by_stall.is_none() && progress.clashes_without_stalls(hazards, op) {
                saved_by_stall = Some(op.step.index);
            }
            if op.step.index != site.index && Mitigation::of(target, op.step.inst).is_some() {
                self.reliances.for_hazards.push(op.step.index);
            }
            let Some(progress) = progress.passing(hazards, op.step.inst, op.roles) else {
                return SearchStep::Ends;
            };
            if !matches!(op.step.exit, Exit::Local | Exit::End) {
                boundary.get_or_insert(op.step.index);
            }
            if op.step.exit == Exit::UnknownCall { SearchStep::Ends } else { SearchStep::Continues(progress) }
        });
        let has_met_nothing = found.is_none()
            && boundary.or(saved_by_stall).is_none()
            && self.reliances.for_hazards.len() == relied_before;
        // The search may have passed its own site as patched, and as written that may do harm if it is a VALU.
        let valus_may_harm = matches!(left, HazardProgress::Marked { rule, .. } if hazards.rule(rule).valus_may_harm);
        if has_met_nothing && !valus_may_harm && self.hazards.entered().len() >= LONG_SEARCH {
            self.harmless_hazards.extend(self.hazards.entered());
        }
        match found {
            Some((clash, path)) => {
                if path.blocks.len() >= LONG_SEARCH {
                    for (block, progress) in self.hazards.hit_path_beyond(patched.graph, site.index) {
                        self.hazard_clashes.insert((block, progress), (clash, path.to));
                        self.on_paths_to_clashes.insert((block_start(block), clash.rule));
                    }
                }
                // In a loop, the hazard may owe its being open to the very VALU that is deleted. If so, another
                // producer may have left an equal one, which the proof does not tell apart.
                let is_sure =
                    open.producer.filter(|_| hazards.rule(clash.rule).valus_may_harm).is_none_or(|producer| {
                        let origin = (producer, open.origin);
                        producer.index != site.index
                            && self.hazards.path_to_clash(patched, origin, &[path.to], clash.rule).is_some()
                    });
                let kind = if is_sure { BlockerKind::Dependence } else { BlockerKind::Disputed };
                Some(Blocker { kind, edge: DependenceEdge::of_clash(patched, open, clash, path.to) })
            }
            None => {
                let blocker = |kind, rule, consumer| Blocker {
                    kind,
                    edge: DependenceEdge { producer: open.producer, ..DependenceEdge::at(rule, consumer) },
                };
                let for_neighbour = boundary.map(|exit| blocker(BlockerKind::Order, &UNKNOWN_NEIGHBOUR, exit));
                for_neighbour.or_else(|| Some(blocker(BlockerKind::Disputed, &MATRIX_STALL, saved_by_stall?)))
            }
        }
    }
}

/// What an operation in flight runs into at `op`.
#[inline]
pub(super) fn blocking_at(
    program: Program,
    claim: &Claim,
    flight: InFlightOp,
    op: Op,
    only_dependences: bool,
) -> Option<BlockingInst> {
    let consumer = op.step.index;
    let conflict = program.counters.conflict(claim, op.step).map(|conflict| {
        let kind = match conflict.weight {
            Weight::Certain | Weight::Possible => BlockerKind::Dependence,
            Weight::Order => BlockerKind::Order,
            Weight::Disputed => BlockerKind::Disputed,
        };
        BlockingInst { kind, rule: conflict.rule, regs: conflict.regs, consumer }
    });
    let blocking = match conflict {
        Some(found) if found.kind == BlockerKind::Dependence => found,
        _ if only_dependences => return None,
        Some(found) if found.kind == BlockerKind::Order && found.regs.is_some() => found,
        _ => ordering(claim, op.step)
            .map(|rule| BlockingInst { kind: BlockerKind::Order, rule, regs: None, consumer })
            .or(conflict)?,
    };
    Some(match flight.completed_by(program.counters, claim) {
        Some(_) if only_dependences => return None,
        Some(completed_by) => BlockingInst { kind: BlockerKind::Disputed, rule: completed_by, ..blocking },
        None => blocking,
    })
}
