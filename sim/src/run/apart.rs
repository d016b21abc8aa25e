//! Executes each workgroup apart from the others, on any number of threads, if they turn out to be independent.
//!
//! A workgroup (in a launch with clusters, a cluster) gets a machine with every check, and the memory that the launch
//! started with. What it writes goes to a [`Draft`], and a [`Ledger`] merges those in a fixed order. If one touches a byte
//! that another writes, or stops before its end, all that is dropped, and the caller runs them together on one chip.
//!
//! So nothing here depends on the threads: not what a workgroup does, nor the order of the drafts, nor which way is taken.

use super::prepared::{HazardSearch, Prepared, Run, checks};
use super::{Fault, Options, Outcome, Printed, Stop};
use crate::checks::FaultLog;
use crate::checks::races::{Races, Unmixed};
use crate::checks::writers::{WaveSets, Writers};
use crate::execute::abi::LaunchSetup;
use crate::execute::code::Action;
use crate::execute::control::Control;
use crate::execute::memory::{Draft, Ledger, Memory, Merged, Obstacle, Regions};
use crate::machine::{EXACT_INSTRUCTIONS, Machine, Occupation, Residency, TimedWaves, Timeline};
use crate::ordered;
use crate::schedule::Seeded;
use decoder::Traits;
use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};

/// The clusters of a batch take turns on one machine. A grid is cut into this many at least, whatever the threads are.
const LEAST_BATCHES: u64 = 256;
const LARGEST_BATCH: u64 = 64;
/// Each attempt watches one more region.
const MOST_ATTEMPTS: usize = 16;
/// A cluster that waits for another would use up the budget, so it gets only one part in this many.
const BUDGET_SHARE: u64 = 8;
/// In a kernel that can read a flag, or invalidates a cache, that is likely, so it gets no more instructions than this.
const BUDGET_WITH_FLAGS: u64 = 1 << 21;

/// The host memory that the drafts of one thread can take, with those that wait for their turn.
pub(super) const THREAD_BYTES: u64 = (ordered::UNITS_AHEAD * Draft::MOST_HOST_BYTES) as u64;

/// A cluster, and the cluster slot of the chip that it gets.
#[derive(Clone, Copy)]
struct Placed {
    number: u32,
    slot: usize,
}

/// What one cluster has done. Its cycles count from its own start.
struct Part {
    slot: usize,
    draft: Draft,
    faults: Vec<Fault>,
    instructions: u64,
    cycles: u64,
    occupations: Vec<Occupation>,
    printed: Printed,
    writers: WaveSets,
    stop: Option<Stop>,
}

/// The parts so far.
struct Total<'r, 'm> {
    ledger: Ledger<'r, 'm>,
    timeline: Timeline,
    log: FaultLog,
    writers: WaveSets,
    printed: Printed,
    instructions: u64,
    clusters: u64,
}

/// Why an attempt ends early.
enum Ending {
    Obstacle(Obstacle),
    Cancelled(Stop),
}

impl Total<'_, '_> {
    fn add(&mut self, part: Result<Part, Obstacle>) -> Result<(), Ending> {
        let Part { slot, draft, faults, instructions, cycles, occupations, printed, writers, stop } =
            part.map_err(Ending::Obstacle)?;
        self.ledger.add(draft).map_err(Ending::Obstacle)?;
        let start = self.timeline.add(slot, cycles, &occupations);
        faults.into_iter().for_each(|fault| self.log.merge(Fault { cycle: start + fault.cycle, ..fault }));
        self.instructions += instructions;
        self.clusters += 1;
        self.printed.append(printed);
        self.writers.join(&writers);
        match stop {
            None => Ok(()),
            Some(stop @ Stop::Cancelled { .. }) => Err(Ending::Cancelled(stop)),
            // The reason may be something that another workgroup would have written by now.
            Some(_) => Err(Ending::Obstacle(Obstacle::NeedsOneChip)),
        }
    }
}

pub(super) struct Apart<'r> {
    prepared: &'r Prepared<'r>,
    setup: &'r LaunchSetup<'r>,
    /// With the budget of one cluster.
    options: Options,
    cancel: &'r AtomicBool,
    idle_loads: &'r WaveSets,
    search: HazardSearch<'r>,
    /// That of the whole chip.
    residency: Residency,
    clusters: u64,
    jobs: usize,
}

impl<'r> Apart<'r> {
    /// `None` if the launch has only one cluster, or its code shows that it must run together.
    pub fn of<'a: 'r>(
        &Run { prepared, setup, options, cancel, .. }: &Run<'a, '_>,
        jobs: NonZeroUsize,
        idle_loads: &'r WaveSets,
        search: HazardSearch<'r>,
    ) -> Option<Apart<'r>> {
        let (residency, can_read_flag) = (Residency::of(setup, options), prepared.cache_actions.can_read_flag());
        let clusters = setup.workgroup_count() / u64::from(residency.cluster_size);
        // The check of stale caches, which the workgroups of a cluster need among each other, can't read a draft.
        let needs_caches = can_read_flag && residency.cluster_size > 1;
        let insts = &prepared.code.kernel.graph.insts;
        // Apart, each workgroup's time would start at zero.
        let reads_clock = prepared.code.insts.iter().any(|it| matches!(it.action, Action::Control(Control::Clock(_))));
        if clusters == 1 || needs_caches || reads_clock || prepared.race_facts.polls_buffers() {
            return None;
        }
        let may_wait = can_read_flag || insts.iter().any(|inst| inst.is(Traits::INVALIDATE));
        let budget = (options.budget / BUDGET_SHARE).min(if may_wait { BUDGET_WITH_FLAGS } else { u64::MAX });
        let options = Options { budget, ..*options };
        Some(Apart { prepared, setup, options, cancel, idle_loads, search, residency, clusters, jobs: jobs.get() })
    }

    /// The outcome without its buffers, what is to be written to `memory`, and the waves that have written. `None` if the
    /// workgroups must run together.
    pub fn run(&self, memory: &Memory, progress: &mut dyn FnMut(f64)) -> Option<(Outcome<'static>, Merged, WaveSets)> {
        let (mut watched, mut wasted) = (Regions::new(), 0);
        while watched.len() < MOST_ATTEMPTS && wasted <= self.clusters {
            let (ledger, timeline) = (Ledger::new(memory, &watched), Timeline::new(self.residency));
            let mut total = Total {
                ledger,
                timeline,
                log: FaultLog::default(),
                writers: WaveSets::default(),
                printed: Printed::default(),
                instructions: 0,
                clusters: 0,
            };
            let stop = match self.attempt(memory, &watched, &mut total, progress) {
                ControlFlow::Continue(()) => None,
                ControlFlow::Break(Ending::Cancelled(stop)) => Some(stop),
                ControlFlow::Break(Ending::Obstacle(Obstacle::NeedsOneChip)) => return None,
                ControlFlow::Break(Ending::Obstacle(Obstacle::Unwatched(region))) => {
                    watched.insert(region);
                    wasted += total.clusters;
                    continue;
                }
            };
            let Total { ledger, timeline, log, printed, writers, instructions, .. } = total;
            let (cycles, faults) = (timeline.end(), log.take_sorted());
            return Some((
                Outcome { instructions, cycles, faults, stop, printed, buffers: Vec::new() },
                ledger.close(),
                writers,
            ));
        }
        None
    }

    fn attempt(
        &self,
        memory: &Memory,
        watched: &Regions,
        total: &mut Total,
        progress: &mut dyn FnMut(f64),
    ) -> ControlFlow<Ending> {
        let size = (self.clusters / LEAST_BATCHES).clamp(1, LARGEST_BATCH);
        let mut order = self.order();
        let batches =
            (0..self.clusters.div_ceil(size)).map(|_| vec![Vec::from_iter(order.by_ref().take(size as usize))]);
        let is_over = AtomicBool::new(false);
        let is_cancelled = || is_over.load(Ordering::Relaxed) || self.cancel.load(Ordering::Relaxed);
        let execute = |batch: Vec<Placed>| self.execute(&batch, memory, watched, &is_cancelled);
        ordered::stream(batches, self.jobs.min(self.clusters as usize), execute, |parts| {
            if let Err(ending) = parts.into_iter().try_for_each(|part| total.add(part)) {
                is_over.store(true, Ordering::Relaxed);
                return ControlFlow::Break(ending);
            }
            progress(total.clusters as f64 / self.clusters as f64);
            ControlFlow::Continue(())
        })
    }

    /// The clusters in the order of their drafts. That decides the order of their atomics, so with any of those it is
    /// random among the clusters that are on the chip at one time.
    fn order(&self) -> impl Iterator<Item = Placed> {
        let has_atomics = self.prepared.code.has_atomics;
        let (mut draws, slots) = (Seeded::of_atomics(self.options.seed), self.residency.cluster_slots());
        (0..self.clusters).step_by(slots).flat_map(move |first| {
            let numbers = (first..self.clusters).take(slots).enumerate();
            let mut resident = Vec::from_iter(numbers.map(|(slot, number)| Placed { number: number as u32, slot }));
            if has_atomics {
                draws.shuffle(&mut resident);
            }
            resident
        })
    }

    /// Executes the clusters of a batch, up to the first that doesn't reach its end.
    fn execute(
        &self,
        batch: &[Placed],
        memory: &Memory,
        watched: &Regions,
        is_cancelled: &dyn Fn() -> bool,
    ) -> Vec<Result<Part, Obstacle>> {
        let (Prepared { code, cache_actions, race_facts, .. }, setup) = (self.prepared, self.setup);
        let (log, residency, seed) = (&FaultLog::default(), self.residency.for_one_cluster(), self.options.seed);
        let clock = TimedWaves::new(log, code, self.search.timed, setup, residency, seed);
        let races = Races::new(
            log,
            race_facts,
            setup,
            residency.workgroup_slots,
            watched,
            self.idle_loads,
            Unmixed::LeftToDraft,
        );
        let cache_actions = cache_actions.for_one_workgroup();
        let observers = (clock, checks(log, races, &cache_actions, self.search.paths, residency));
        let mut machine = Machine::new(code, setup, memory.drafting(watched), residency, &self.options, log, observers);
        machine.exact_instructions = EXACT_INSTRUCTIONS / self.clusters;

        let mut parts = Vec::new();
        for &Placed { number, slot } in batch {
            machine.restart_with_cluster(number, slot, seed);
            let stop = machine.run(&mut |_| {}, is_cancelled);
            let (clock, ((races, _), (_, Writers(writers)))) = &mut machine.observers;
            let writers = std::mem::take(writers);
            races.forget_buffers();
            let by_races = races.needs_other_workgroups().then_some(Obstacle::NeedsOneChip);
            let (draft, faults, occupations) =
                (machine.memory.take_draft(), log.take_sorted(), clock.take_occupations());
            let (instructions, cycles, printed) =
                (machine.instructions, machine.cycles, std::mem::take(&mut machine.printed));
            let obstacle = machine.memory.obstacle().or(by_races);
            let has_ended = stop.is_none() && obstacle.is_none();
            parts.push(obstacle.map_or(
                Ok(Part { slot, draft, faults, instructions, cycles, occupations, printed, writers, stop }),
                Err,
            ));
            if !has_ended {
                break;
            }
        }
        parts
    }
}
