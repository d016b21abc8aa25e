//! Follows all waves of a workgroup along every path, until their states repeat.
//!
//! Waves that are at one block execute it together, as a group. A branch that known values decide differently splits
//! the group; one that an unknown value decides makes two states. States are taken in the order of the code, so that
//! those which come to one place can be merged there.
//!
//! Where only a barrier can be lacking, a doubt can do no more than leave the function to `run`. After the first, the
//! search [is abridged](Search::is_abridged): it passes over all that could only be another doubt.

mod block;
mod bounds;
mod branch;
mod shortcut;

use super::arms::Arms;
use super::conflicts::{Conflicts, Found};
use super::entry;
use super::evaluate::Evaluator;
use super::facts::Facts;
use super::footprint::Footprints;
use super::history::History;
use super::layout::END;
use super::state::{Divergence, Group, Position, State, Stay};
use super::subject::Subject;
use super::symbols::{Condition, Symbol};
use super::tables::{WaveSet, waves_of};
use super::taint::Taint;
use super::trips::Trips;
use super::values::{Value, Values};
use analysis::flow::{BlockIndex, InstIndex};
use hardware::counters::Counter;
use hashbrown::{HashMap, HashSet};
use std::cell::OnceCell;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::rc::Rc;

/// At one position this many states are kept apart. The rest are merged, and what follows from that is not sure.
const MOST_STATES: usize = 24;
/// The same in an abridged search, which proves nothing. An error shows on most paths to it.
const MOST_STATES_ABRIDGED: usize = 4;
/// Groups in different loops start their trips together if they are at most so many barriers apart.
const MOST_LAG: u32 = 3;
/// For each finding, the work between two looks at whether the [`Goal`] is reached.
const WORK_BETWEEN_LOOKS: u64 = 16;

/// The search has run past its budget, or has reached its goal.
pub struct CutShort;

/// Which reads a search finds the addresses of.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reads {
    /// All, for [`Found::footprints`].
    All,
    /// Those that a write may conflict with. A path ends where none can.
    NearWrites,
    /// Likewise, but what changes in a loop that only reads is unknown after one trip.
    Skimmed,
}

/// What a search is for.
#[derive(Clone, Copy)]
pub struct Goal<'a> {
    /// Whether to find out what a wait is needed for on a counter.
    pub is_asked: &'a dyn Fn(InstIndex, Counter) -> bool,
    /// Whether so much is found that the rest doesn't matter. The search may then end, and is not complete.
    pub is_reached: &'a dyn Fn(&Found) -> bool,
}

impl Goal<'_> {
    /// Every conflict, and nothing about the waits.
    pub const CONFLICTS: Goal<'static> = Goal { is_asked: &|_, _| false, is_reached: &|_| false };
}

/// What a search has found, also if it ran past its budget.
pub struct Searched {
    pub found: Found,
    pub footprints: Footprints,
    pub is_complete: bool,
    /// See [`Search::is_abridged`]. If so, [`Found::footprints`] lacks some.
    pub is_abridged: bool,
}

impl Searched {
    /// Whether it has met no conflict, no doubt and nothing to leave to a run, as far as it came.
    fn is_clean(&self) -> bool {
        self.found.findings.is_empty() && !self.found.is_left_to_run
    }
}

/// The code between a branch that each wave may take or not, and the block where its sides rejoin.
#[derive(Clone, Copy)]
struct Region {
    waves: WaveSet,
    until: BlockIndex,
    /// Whether it has all waves that are left, and they do nothing after it.
    is_last: bool,
}

/// The states that have yet to be followed, in the whole function or in one region.
#[derive(Default)]
struct Agenda {
    region: Option<Region>,
    /// By what each does next, and where it is.
    states: BTreeMap<(Turn, Position), Vec<State>>,
    /// What the trips so far have started with, by position and registers.
    trips: HashMap<(Position, Vec<Value>), (Facts, History)>,
}

/// What a state does next, in the order in which states are taken.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Turn {
    /// The sum of the ranks of the waves.
    progress: u64,
    action: Action,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Action {
    /// The group with this place in the state executes its block.
    Execute(usize),
    /// These waves start another trip. Inner loops, whose headers come later, go first.
    StartTrip(Reverse<BlockIndex>, WaveSet),
    /// All waves of the region have come to its end.
    Rejoin,
}

struct Search<'a> {
    subject: &'a Subject<'a>,
    size: entry::Size,
    reads: Reads,
    values: Values,
    evaluator: Evaluator<'a>,
    conflicts: Conflicts<'a>,
    goal: Goal<'a>,
    /// The work after which the goal is next looked at. That costs as much as there are findings.
    next_look: u64,
    /// By the block that ends in the branch.
    arms: HashMap<BlockIndex, Rc<Arms>>,
    /// By header: see [`tests_of_counters`](super::counted::tests_of_counters).
    tests_of_counters: HashMap<BlockIndex, HashSet<BlockIndex>>,
    /// For each branch that can leave a loop and each symbol that has had a say in it, the first condition on that.
    exit_tests: HashMap<(InstIndex, Symbol), Condition>,
    /// The symbols that such a branch has tested in several ways, as against a counter. They tell how many trips there
    /// are. One that is new on each trip, or always meets the same test, does not.
    loop_bounds: HashSet<Symbol>,
    /// It is found once the search is abridged.
    taint: OnceCell<Taint>,
    steps: u64,
    /// Those of `steps` that went into the search for [shortcuts](shortcut).
    shortcut_steps: u64,
}

/// Follows a workgroup of this `size`, a second time with [`Reads::Skimmed`] if only the budget keeps it from a proof.
pub fn search(subject: &Subject, size: entry::Size, goal: Goal) -> Searched {
    let exact = search_with(subject, size, Reads::NearWrites, goal);
    let can_skim = subject.layout.loops.values().any(|shape| shape.uses_lds && shape.only_reads);
    if exact.is_complete || !exact.is_clean() || !can_skim {
        return exact;
    }
    // The trips of nested loops multiply. But where barriers keep all writes away, it doesn't matter what is read.
    let mut skimmed = search_with(subject, size, Reads::Skimmed, goal);
    if !skimmed.is_complete || !skimmed.is_clean() {
        return exact;
    }
    skimmed.found.needs.extend(exact.found.needs);
    skimmed
}

/// One search, with a budget of its own.
pub fn search_with(subject: &Subject, size: entry::Size, reads: Reads, goal: Goal) -> Searched {
    let (values, registers) = entry::registers(subject, size);
    let graph = subject.graph;
    let mut agenda = Agenda::default();
    let waves = values.tables.all_waves();
    let group = Group { waves, block: END, registers, has_looped: false, stays: Vec::new() };
    let mut search = Search {
        subject,
        size,
        reads,
        values,
        evaluator: Evaluator::new(graph, &subject.slice),
        conflicts: Conflicts::new(subject),
        goal,
        next_look: 0,
        arms: HashMap::new(),
        tests_of_counters: HashMap::new(),
        exit_tests: HashMap::new(),
        loop_bounds: HashSet::new(),
        taint: OnceCell::new(),
        steps: 0,
        shortcut_steps: 0,
    };
    for &block in &graph.entries {
        let mut group = group.clone();
        search.enter(&mut group, None, block);
        search.add(
            &mut agenda,
            State { groups: vec![group], history: History::default(), facts: Facts::none(), skipped: None },
        );
    }
    let is_complete = search.follow(agenda).is_ok();
    let is_abridged = search.is_abridged();
    subject.work.update(|work| work + search.work());
    Searched { found: search.conflicts.found, footprints: search.conflicts.footprints, is_complete, is_abridged }
}

impl Search<'_> {
    /// The work so far, in units of about one instruction.
    fn work(&self) -> u64 {
        let Conflicts { pairs, footprints, result_uses, agreements, found, .. } = &self.conflicts;
        self.steps
            + result_uses.steps
            + 16 * found.findings.len() as u64
            + pairs / 8
            + agreements.compared / 64
            + footprints.handled_runs / 4
            + self.values.tables.computed_words / 8
    }

    fn check_budget(&self) -> Result<(), CutShort> {
        if self.work() > self.subject.budget { Err(CutShort) } else { Ok(()) }
    }

    fn check_goal(&mut self) -> Result<(), CutShort> {
        let (work, found) = (self.work(), &self.conflicts.found);
        if work < self.next_look {
            return Ok(());
        }
        self.next_look = work + WORK_BETWEEN_LOOKS * (1 + found.findings.len() as u64);
        if (self.goal.is_reached)(found) { Err(CutShort) } else { Ok(()) }
    }

    /// Whether only an error could still change the result. That takes a sure path, known addresses and no mask.
    fn is_abridged(&self) -> bool {
        self.conflicts.found.is_left_to_run && self.subject.can_only_lack_barriers && self.reads != Reads::All
    }

    /// Whether two accesses may yet be known to lack a barrier on some path from a state.
    fn may_lead_to_error(&self, state: &State) -> bool {
        if state.facts.is_doubtful {
            return false;
        }
        let taint = self.taint.get_or_init(|| Taint::of(self.subject, self.size));
        let leads = if state.history.has_writes() { &taint.leads_to_known_access } else { &taint.leads_to_known_write };
        state.groups.iter().any(|group| leads[group.block])
    }

    /// Takes a group to the start of `block`, from the end of another unless the wave starts there.
    fn enter(&self, group: &mut Group, from: Option<BlockIndex>, block: BlockIndex) {
        let layout = &self.subject.layout;
        group.block = layout.arrival(block);
        if group.block == END {
            return;
        }
        group.has_looped = from.is_some_and(|from| block <= from);
        group.stays.retain(|stay| stay.header <= block && layout.loops[&stay.header].contains(block));
        if layout.loops.contains_key(&block) && group.stays.last().is_none_or(|stay| stay.header != block) {
            group.stays.push(Stay { header: block, trips: vec![group.registers[..].into()], is_open_ended: false });
        }
    }

    fn add(&mut self, agenda: &mut Agenda, mut state: State) {
        state.regroup(&mut self.values, &self.subject.slice, agenda.region.map_or(0, |region| region.waves));
        // In a region, the reads of one side have yet to be compared with the writes of the other.
        if self.reads != Reads::All && agenda.region.is_none() && self.is_past_all_writes(&state) {
            return;
        }
        // The sides of a region are merged at its end, so that none may be missing.
        if self.is_abridged() && agenda.region.is_none() && !self.may_lead_to_error(&state) {
            return;
        }
        let turn = self.turn(&state, agenda.region);
        if turn.action != Action::Rejoin || agenda.region.is_some() {
            agenda.states.entry((turn, state.position())).or_default().push(state);
        }
    }

    /// Whether every write is ordered before all that the waves may yet do, which is only to read.
    fn is_past_all_writes(&self, state: &State) -> bool {
        state.groups.iter().all(|group| self.subject.layout.only_reads_follow[group.block])
            && !state.history.has_writes()
    }

    /// Groups in different code keep in step, so that a test which one has made is still known when the other makes it.
    /// None runs far ahead in barriers, and in loops with barriers they go round together, one trip at a time.
    fn turn(&self, state: &State, region: Option<Region>) -> Turn {
        let layout = &self.subject.layout;
        let is_moving = |group: &Group| region.is_none_or(|it| group.waves & it.waves != 0 && group.block != it.until);
        let moving = || state.groups.iter().enumerate().filter(|(_, group)| is_moving(group));
        let waits_for_others = |group: &Group| group.has_looped && layout.loops[&group.block].has_barrier;
        let is_any_free = moving().any(|(_, group)| !waits_for_others(group));
        let candidates = || moving().filter(|(_, group)| !is_any_free || !waits_for_others(group));
        // A group that is alone has none to wait for.
        let signalled = |group: &Group| match state.groups.len() {
            1 => Some(0),
            _ => waves_of(group.waves).map(|wave| state.history.epochs[wave].signalled).min(),
        };
        let Some(fewest) = candidates().filter_map(|(_, group)| signalled(group)).min() else {
            return Turn { progress: u64::MAX, action: Action::Rejoin };
        };
        // Waves may be one barrier apart for good, as where two halves of a workgroup take turns.
        let due = || candidates().filter(|(_, group)| signalled(group) <= Some(fewest + 1));
        // A group that has looped comes after all of its loop, and after one that has looped further inside.
        let rank = |group: &Group| match group.has_looped {
            true => (2 * layout.loops[&group.block].last_rank + 1, Reverse(group.block)),
            false => (2 * layout.ranks[group.block], Reverse(group.block)),
        };
        let action = match due().min_by_key(|(_, group)| rank(group)) {
            Some((place, group)) if !group.has_looped => Action::Execute(place),
            Some((_, group)) if is_any_free => Action::StartTrip(Reverse(group.block), group.waves),
            first => {
                let header = first.map_or(END, |(_, group)| group.block);
                let near = candidates().filter(|(_, group)| signalled(group) <= Some(fewest + MOST_LAG));
                Action::StartTrip(Reverse(header), near.fold(0, |all, (_, group)| all | group.waves))
            }
        };
        let ended = (self.values.tables.all_waves() & !state.live_waves()).count_ones();
        let ranks = state.groups.iter().map(|group| u64::from(rank(group).0) * u64::from(group.waves.count_ones()));
        Turn { progress: ranks.sum::<u64>() + u64::from(ended) * 2 * layout.ranks.len() as u64, action }
    }

    /// Follows all states to the end of the agenda's region, and gives them as they are there.
    fn follow(&mut self, mut agenda: Agenda) -> Result<Vec<State>, CutShort> {
        let mut rejoined = Vec::new();
        while let Some(((turn, _), states)) = agenda.states.pop_first() {
            if self.is_abridged() && agenda.region.is_some_and(|region| region.is_last) {
                return Ok(Vec::new());
            }
            let divergence = if agenda.region.is_some() { Divergence::ByWave } else { Divergence::Uniform };
            for mut state in self.merge(states, divergence) {
                self.steps += 8 + state.history.records.len() as u64 / 4;
                self.check_budget()?;
                self.check_goal()?;
                match turn.action {
                    Action::Execute(group) => {
                        self.execute(&mut state, group, agenda.region.is_some())?;
                        self.leave_block(&mut agenda, state, group)?;
                    }
                    Action::StartTrip(_, waves) => self.start_trip(&mut agenda, state, waves),
                    Action::Rejoin => rejoined.push(state),
                }
            }
        }
        Ok(rejoined)
    }

    /// Makes fewer of some states that have one position.
    fn merge(&mut self, mut states: Vec<State>, divergence: Divergence) -> Vec<State> {
        if states.len() == 1 {
            return states;
        }
        let slice = &self.subject.slice;
        // Those that have skipped the most came first, and are best merged last.
        states.reverse();
        states.sort_by_key(|state| state.skipped.is_some());
        // Triton has several waves store one value. That leaves a kernel to a run, though its paths and addresses are known.
        let is_data_driven = self.is_abridged() && self.conflicts.found.overlapping_stores.is_empty();
        let most_states = if is_data_driven { MOST_STATES_ABRIDGED } else { MOST_STATES };
        let mut kept: Vec<State> = Vec::new();
        for mut state in states {
            self.steps += (slice.registers.len() * kept.len() / 16) as u64;
            state.groups.iter_mut().for_each(|group| group.forget_dead(slice));
            let is_partner =
                |known: &State| divergence == Divergence::ByWave || known.is_like(&state, &self.values, slice);
            let partner = kept.iter().position(is_partner);
            let Some(place) = partner.or((kept.len() >= most_states).then(|| kept.len() - 1)) else {
                kept.push(state);
                continue;
            };
            kept[place].history.align(&mut state.history);
            self.steps += (kept[place].history.records.len() + state.history.records.len()) as u64;
            if divergence == Divergence::ByWave && !self.is_abridged() {
                let [own, theirs] = kept[place].history.differences(&state.history);
                self.conflicts.check_sides(&self.values, [&own, &theirs], &kept[place].facts.or(&state.facts));
            }
            kept[place].merge(&mut self.values, slice, state, divergence);
            kept[place].facts.is_doubtful |= partner.is_none();
        }
        kept
    }

    /// Goes on with the next trip, unless an earlier one has started with all that this one has.
    fn start_trip(&mut self, agenda: &mut Agenda, mut state: State, waves: WaveSet) {
        let Subject { slice, layout, operations, picks_bits, counted_exits, .. } = self.subject;
        // Groups that go round at different times can't tell that their loops end on the same trip.
        let awaits_trip = |group: &&Group| {
            let is_open_ended = group.stays.last().is_some_and(|stay| stay.is_open_ended);
            group.has_looped && is_open_ended && layout.loops[&group.block].has_barrier
        };
        let waiting = state.groups.iter().filter(awaits_trip).fold(0, |all, group| all | group.waves);
        state.facts.is_doubtful |= waiting & waves != 0 && waiting & !waves != 0;
        let below = self.counters_below_bounds(&state);
        let (values, footprints) = (&mut self.values, &self.conflicts.footprints);
        let is_hasty = self.subject.can_only_lack_barriers && agenda.region.is_some();
        let skims_reads = self.reads == Reads::Skimmed;
        Trips {
            is_hasty,
            skims_reads,
            values,
            slice,
            layout,
            footprints,
            has_copies: operations.has_copies,
            picks_bits,
            counted_exits,
        }
        .start(&mut state, waves);
        self.keep_below_bounds(&mut state, &below);
        self.add_unless_repeated(agenda, state);
    }

    /// Adds a state that has come round a loop, unless an earlier one has been there with all that it has.
    fn add_unless_repeated(&mut self, agenda: &mut Agenda, mut state: State) {
        self.steps += (self.subject.slice.registers.len() + state.history.records.len()) as u64;
        let registers = state.groups.iter().flat_map(|group| group.registers.iter().copied()).collect();
        let key = (state.position(), registers);
        if let Some((facts, history)) = agenda.trips.get_mut(&key) {
            history.align(&mut state.history);
            self.steps += history.records.len() as u64;
            if facts.follow_from(&state.facts) && history.covers(&state.history) {
                return;
            }
            state.facts = facts.or(&state.facts);
            state.history.records.splice(..0, history.records.iter().cloned());
            state.history.tidy();
        }
        agenda.trips.insert(key, (state.facts.clone(), state.history.clone()));
        self.add(agenda, state);
    }
}
