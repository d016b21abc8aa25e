//! A kernel that is decoded for all its launches, and the observers that each kind of run has.

use super::replay::Comparison;
use super::{FaultKind, Options, Outcome};
use crate::checks::FaultLog;
use crate::checks::bounds::Bounds;
use crate::checks::races::{RaceFacts, Races, Regions};
use crate::checks::stale_caches::{CacheActions, StaleCaches};
use crate::checks::unwritten::{Refill, Replayed, StoreComparer, StoreRecorder, Stores, StoresOfUnset};
use crate::execute::Observer;
use crate::execute::abi::LaunchSetup;
use crate::execute::code::Code;
use crate::execute::kernel::Kernel;
use crate::execute::memory::Memory;
use crate::machine::{Clock, InstructionClock, Machine, Residency, TimedCode, TimedWaves};
use crate::verify::hazards_need_history;
use std::sync::atomic::AtomicBool;

pub(super) struct Prepared<'k> {
    pub code: Code<'k>,
    pub timed: TimedCode,
    pub cache_actions: CacheActions,
    race_facts: RaceFacts,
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

impl<'k> Prepared<'k> {
    pub fn new(kernel: &'k Kernel) -> Prepared<'k> {
        let code = Code::new(kernel);
        let program = code.facts.program();
        // A run can't go back for an old value, and keeping them all is slow. So the proof says which kernels need them.
        let timed = TimedCode::new(program, hazards_need_history(program));
        Prepared { timed, cache_actions: CacheActions::of(kernel), race_facts: RaceFacts::of(&code), code }
    }
}

impl<'m> Run<'_, 'm> {
    /// Runs under a random timing with every check. `extra` observes too, and is given back.
    pub fn checked<O: Observer>(self, extra: O) -> (Outcome<'m>, O) {
        let (outcome, extra, _) = self.checked_into(&FaultLog::default(), &Regions::new(), extra);
        (outcome, extra)
    }

    /// The same, with a warning for each store that a replay should look at. The race check keeps
    /// all accesses to the regions in `watched`, and gives those for which it should have.
    pub fn checked_for_unset(self, watched: &Regions) -> (Outcome<'m>, Regions) {
        let log = &FaultLog::default();
        let (outcome, _, partly_checked) = self.checked_into(log, watched, StoresOfUnset(log));
        (outcome, partly_checked)
    }

    fn checked_into<O: Observer>(self, log: &FaultLog, watched: &Regions, extra: O) -> (Outcome<'m>, O, Regions) {
        let residency = Residency::of(self.setup, self.options);
        let Prepared { code, timed, cache_actions, race_facts } = self.prepared;
        let clock = TimedWaves::new(log, code, timed, self.setup, residency, self.options.seed);
        let races = Races::new(log, race_facts, self.setup, residency.workgroup_slots, watched);
        let caches = StaleCaches::new(log, cache_actions, residency.compute_units, residency.workgroup_slots);
        let (outcome, ((races, _), extra)) = self.observed(log, clock, None, ((races, (Bounds(log), caches)), extra));
        (outcome, extra, races.partly_checked())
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
        let clock = InstructionClock::new(log, Residency::of(self.setup, self.options).wave_slots());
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
        let mut machine = Machine::new(&prepared.code, setup, memory, options, log, (clock, observer));
        machine.only = only;
        let stop = machine.run(progress, cancel);
        let Machine { memory, observers: (_, observer), instructions, cycles, .. } = machine;
        (Outcome { instructions, cycles, faults: log.take_sorted(), stop, buffers: memory.into_buffers() }, observer)
    }
}
