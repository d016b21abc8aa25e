//! A kernel that is decoded for all its launches, and the observers that each kind of run has.

use super::{Fault, Options, Outcome};
use crate::checks::FaultLog;
use crate::checks::bounds::Bounds;
use crate::checks::lds_races::LdsRaces;
use crate::checks::races::{Atomicities, Races};
use crate::checks::stale_caches::{CacheActions, StaleCaches};
use crate::checks::unwritten::{OTHER_UNSET, Refill, UnwrittenValues};
use crate::execute::Observer;
use crate::execute::abi::{LaunchSetup, UNSET};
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
    atomicities: Atomicities,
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
        Prepared { timed, cache_actions: CacheActions::of(kernel), atomicities: Atomicities::of(&code), code }
    }
}

impl<'m> Run<'_, 'm> {
    /// Runs under a random timing with every check. `extra` observes too, and is given back.
    pub fn checked<O: Observer>(self, extra: O) -> (Outcome<'m>, O) {
        self.checked_into(&FaultLog::default(), extra)
    }

    /// The same, with a warning for each store of [`UNSET`], which [`Run::refilled`] has yet to confirm.
    pub fn checked_for_unset(self) -> Outcome<'m> {
        let log = &FaultLog::default();
        self.checked_into(log, UnwrittenValues { log, unset: UNSET }).0
    }

    fn checked_into<O: Observer>(self, log: &FaultLog, extra: O) -> (Outcome<'m>, O) {
        let residency = Residency::of(self.setup, self.options);
        let Prepared { code, timed, cache_actions, atomicities } = self.prepared;
        let clock = TimedWaves::new(log, code, timed, self.setup, residency, self.options.seed);
        let lds_races = LdsRaces::new(log, residency.workgroup_slots, self.setup.lds_bytes);
        let races = Races::new(log, atomicities, residency.workgroup_slots, residency.waves_per_workgroup);
        let caches = StaleCaches::new(log, cache_actions, residency.compute_units, residency.workgroup_slots);
        let checks = (Bounds(log), ((lds_races, races), caches));
        let (outcome, (_, extra)) = self.observed(log, clock, (checks, extra));
        (outcome, extra)
    }

    /// Runs with no timing, and checks only bounds.
    pub fn in_order(self) -> Outcome<'m> {
        let log = &FaultLog::default();
        let clock = InstructionClock::new(log, Residency::of(self.setup, self.options).wave_slots());
        self.observed(log, clock, Bounds(log)).0
    }

    /// Runs with no timing and with [`OTHER_UNSET`] in all that nothing has written, and gives the stores of that.
    pub fn refilled(self) -> Vec<Fault> {
        let log = &FaultLog::default();
        let clock = InstructionClock::new(log, Residency::of(self.setup, self.options).wave_slots());
        self.observed(log, clock, (Refill::default(), UnwrittenValues { log, unset: OTHER_UNSET })).0.faults
    }

    fn observed<O: Observer>(self, log: &FaultLog, clock: impl Clock, observer: O) -> (Outcome<'m>, O) {
        let Run { prepared, setup, memory, options, progress, cancel } = self;
        let mut machine = Machine::new(&prepared.code, setup, memory, options, log, (clock, observer));
        let stop = machine.run(progress, cancel);
        let Machine { memory, observers: (_, observer), instructions, cycles, .. } = machine;
        (Outcome { instructions, cycles, faults: log.take_sorted(), stop, buffers: memory.into_buffers() }, observer)
    }
}
