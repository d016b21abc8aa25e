//! A kernel that is decoded for all its launches, and the observers that each kind of run has.

use super::apart::Apart;
use super::hindsight::{Hindsight, Notes};
use super::replay::Comparison;
use super::{FaultKind, Options, Outcome};
use crate::checks::FaultLog;
use crate::checks::bounds::Bounds;
use crate::checks::hazards::gives_old_value;
use crate::checks::path_hazards::{PathHazards, PathTree};
use crate::checks::races::{RaceFacts, Races, Unmixed};
use crate::checks::stale_caches::{CacheActions, StaleCaches};
use crate::checks::unwritten::{Refill, Replayed, StoreComparer, StoreRecorder, Stores, StoresOfUnset};
use crate::checks::writers::Writers;
use crate::execute::Observer;
use crate::execute::abi::LaunchSetup;
use crate::execute::code::Code;
use crate::execute::kernel::Kernel;
use crate::execute::memory::Memory;
use crate::machine::{Clock, InstructionClock, Machine, Residency, TimedCode, TimedWaves};
use crate::verify::HazardsAhead;
use std::num::NonZeroUsize;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

/// In a smaller launch, too few waves take the same path to pay for a [`PathTree`].
const LEAST_WAVES_TO_SHARE_PATHS: u64 = 16;

pub(super) struct Prepared<'k> {
    pub code: Code<'k>,
    pub timed: TimedCode,
    timed_without_hazards: OnceLock<Option<TimedCode>>,
    pub cache_actions: CacheActions,
    pub race_facts: RaceFacts<'k>,
}

/// All that one run is given.
pub(super) struct Run<'r, 'm> {
    pub prepared: &'r Prepared<'r>,
    pub setup: &'r LaunchSetup<'r>,
    pub memory: Memory<'m>,
    pub options: &'r Options,
    pub progress: &'r mut dyn FnMut(f64),
    pub cancel: &'r AtomicBool,
}

/// Who looks for the hazards of a run: its clock, or else a tree of paths.
#[derive(Clone, Copy)]
pub(super) struct HazardSearch<'r> {
    /// The code for the clock. With `paths` it is that of a kernel with no hazards.
    pub timed: &'r TimedCode,
    pub paths: Option<&'r PathTree>,
}

/// The checks of a timed run beside those of its clock.
pub(super) type Checks<'r> =
    ((Races<'r>, (Bounds<'r>, StaleCaches<'r>)), ((StoresOfUnset<'r>, PathHazards<'r>), Writers));

pub(super) fn checks<'r>(
    log: &'r FaultLog,
    races: Races<'r>,
    cache_actions: &'r CacheActions,
    paths: Option<&'r PathTree>,
    residency: Residency,
) -> Checks<'r> {
    let caches = StaleCaches::new(log, cache_actions, residency.compute_units, residency.workgroup_slots);
    let hazards = PathHazards::new(log, paths, residency.wave_slots());
    ((races, (Bounds(log), caches)), ((StoresOfUnset(log), hazards), Writers::default()))
}

impl<'k> Prepared<'k> {
    pub fn new(kernel: &'k Kernel) -> Prepared<'k> {
        let mut code = Code::new(kernel);
        // Hazards depend on the path and not on timing, so the proof can tell a run what it need not look for. It can't
        // go back for an old value, and keeping them all is slow.
        let ahead = HazardsAhead::of(code.facts.program());
        if ahead == HazardsAhead::None {
            code.facts.leave_hazards_out();
        }
        let race_facts = RaceFacts::of(&code);
        let timed = TimedCode::new(&code, ahead, race_facts.polls_lds());
        let timed_without_hazards = if ahead == HazardsAhead::None { OnceLock::from(None) } else { OnceLock::new() };
        Prepared { timed, timed_without_hazards, cache_actions: CacheActions::of(kernel), race_facts, code }
    }

    /// The code for the quicker clock, if only hazards keep the kernel from that.
    fn timed_without_hazards(&self) -> Option<&TimedCode> {
        let timed = || TimedCode::new(&self.code, HazardsAhead::None, self.race_facts.polls_lds());
        self.timed_without_hazards.get_or_init(|| Some(timed()).filter(|timed| timed.is_sound)).as_ref()
    }
}

impl<'m> Run<'_, 'm> {
    /// Runs under a random timing with every check, on up to `jobs` threads. It gives a warning for each store that a
    /// replay should look at.
    pub fn checked(self, jobs: NonZeroUsize, known: &Hindsight) -> (Outcome<'m>, Notes) {
        let Prepared { code, timed, .. } = self.prepared;
        let may_share_paths = self.setup.wave_count() >= LEAST_WAVES_TO_SHARE_PATHS && !known.needs_old_values;
        let Some(quick) = may_share_paths.then(|| self.prepared.timed_without_hazards()).flatten() else {
            return self.apart_or_together(jobs, known, HazardSearch { timed, paths: None });
        };
        let search = HazardSearch { timed: quick, paths: Some(&PathTree::new(code)) };
        let (outcome, notes) = self.apart_or_together(jobs, known, search);
        // Each thread has abandoned a log of its own, so only the faults tell of that here.
        let mut hazards = outcome.faults.iter().filter(|fault| fault.kind == FaultKind::Hazard);
        let lacks_old_values = hazards.any(|fault| gives_old_value(code, fault.severity, fault.rule));
        (outcome, Notes { lacks_old_values, ..notes })
    }

    fn apart_or_together(
        mut self,
        jobs: NonZeroUsize,
        known: &Hindsight,
        search: HazardSearch,
    ) -> (Outcome<'m>, Notes) {
        // Only a run of all workgroups together gives regions to watch.
        let apart = Apart::of(&self, jobs, &known.idle_loads, search).filter(|_| known.watched.is_empty());
        if let Some((outcome, merged, writers)) = apart.and_then(|it| it.run(&self.memory, self.progress)) {
            merged.write_to(&mut self.memory);
            return (Outcome { buffers: self.memory.into_buffers(), ..outcome }, Notes { writers, ..Notes::default() });
        }
        self.together(known, search)
    }

    /// With all workgroups on one chip.
    fn together(self, Hindsight { watched, idle_loads, .. }: &Hindsight, search: HazardSearch) -> (Outcome<'m>, Notes) {
        let (log, residency) = (&FaultLog::default(), Residency::of(self.setup, self.options));
        let Prepared { code, cache_actions, race_facts, .. } = self.prepared;
        let clock = TimedWaves::new(log, code, search.timed, self.setup, residency, self.options.seed);
        let races =
            Races::new(log, race_facts, self.setup, residency.workgroup_slots, watched, idle_loads, Unmixed::Wait);
        let checks = checks(log, races, cache_actions, search.paths, residency);
        let (outcome, ((races, _), (_, Writers(writers)))) = self.observed(log, clock, None, checks);
        (outcome, Notes { partly_checked: races.partly_checked(), writers, ..Notes::default() })
    }

    /// Runs with no timing, and checks only bounds.
    pub fn in_order(self) -> Outcome<'m> {
        let log = &FaultLog::default();
        self.untimed(log, None, Bounds(log)).0
    }

    /// Runs these workgroups with no timing, and gives their stores.
    pub fn recorded(self, workgroups: &[u32]) -> Stores {
        let log = &FaultLog::default();
        let mut recorder = StoreRecorder { log, stores: Stores::default() };
        self.untimed(log, Some(workgroups), Replayed(&mut recorder));
        recorder.stores
    }

    /// Runs them again with `fill` in all that nothing has written, and compares their stores with `stores`.
    pub fn compared(self, workgroups: &[u32], fill: u32, stores: &Stores) -> Comparison {
        let log = &FaultLog::default();
        let mut observers = (Refill::new(fill), StoreComparer::new(log, &self.setup.parameters, fill, stores));
        let mut faults = self.untimed(log, Some(workgroups), Replayed(&mut observers)).0.faults;
        faults.retain(|fault| fault.kind == FaultKind::Unwritten);
        Comparison { warnings: faults, compared: observers.1.compared }
    }

    fn untimed<O: Observer>(self, log: &FaultLog, only: Option<&[u32]>, observer: O) -> (Outcome<'m>, O) {
        let clock = InstructionClock::new(log, Residency::of(self.setup, self.options).wave_slots(), &[]);
        self.observed(log, clock, only, observer)
    }

    /// Executes the grid, or `only` some workgroups of it.
    fn observed<O: Observer>(
        self,
        log: &FaultLog,
        clock: impl Clock,
        only: Option<&[u32]>,
        observer: O,
    ) -> (Outcome<'m>, O) {
        let Run { prepared, setup, memory, options, progress, cancel } = self;
        let residency = Residency::of(setup, options);
        let mut machine = Machine::new(&prepared.code, setup, memory, residency, options, log, (clock, observer));
        machine.only = only.map(<[u32]>::to_vec);
        let stop = machine.run(progress, &|| cancel.load(Ordering::Relaxed));
        let Machine { memory, observers: (_, observer), instructions, cycles, printed, .. } = machine;
        (
            Outcome { instructions, cycles, faults: log.take_sorted(), stop, printed, buffers: memory.into_buffers() },
            observer,
        )
    }
}
