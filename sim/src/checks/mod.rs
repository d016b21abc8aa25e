//! The checks of a run. Each is told what the executor does, reports to the one [`FaultLog`], and knows nothing of the
//! others.

pub mod bounds;
pub mod fault;
pub mod hazards;
pub mod late_results;
mod overlap;
pub mod path_hazards;
pub mod races;
pub mod stale_caches;
mod stale_values;
pub mod unwritten;
pub mod writers;

use crate::execute::{Context, WaveId};
use analysis::flow::InstIndex;
use fault::{Detail, Fault, FaultKey, FaultKind};
use hardware::weighing::Weighing;
use hardware::{Citation, Severity};
use hashbrown::HashMap;
use std::cell::{Cell, RefCell};

/// The wave and the cycle in which a fault was last seen.
type Sighted = (WaveId, u64);

/// The faults of a run: the first of each rule at each instruction.
#[derive(Default)]
pub struct FaultLog {
    faults: RefCell<HashMap<FaultKey, (Fault, Option<Sighted>)>>,
    /// The cycle of the instruction at hand, which the run's clock keeps up to date.
    pub cycle: Cell<u64>,
    /// Whether a check has found a fault that it can't do justice to. The run then stops, to be repeated in another way.
    pub is_abandoned: Cell<bool>,
}

impl FaultLog {
    /// An error of the instruction at hand, with no producer and no lane.
    #[cold]
    pub fn fault(&self, cx: &Context, kind: FaultKind, rule: &'static Citation, detail: Detail) -> Fault {
        let (consumer, wave, cycle) = (cx.address(), cx.wave.id, self.cycle.get());
        let (severity, doubt) = (Severity::Error, None);
        Fault { kind, severity, doubt, rule, consumer, producer: None, wave, lane: None, cycle, times: 1, detail }
    }

    /// A fault, which may be only a warning, by which the instruction at hand comes too early for `producer`.
    #[cold]
    pub fn weighed(
        &self,
        cx: &Context,
        kind: FaultKind,
        weighing: Weighing,
        producer: InstIndex,
        detail: Detail,
    ) -> Fault {
        let Weighing { severity, rule, doubt } = weighing;
        Fault { severity, doubt, producer: Some(cx.address_of(producer)), ..self.fault(cx, kind, rule, detail) }
    }

    /// Counts a fault that is known already. A later sighting takes the place of one that weighs less, or that shows no
    /// wrong value.
    #[cold]
    pub fn add(&self, fault: Fault) {
        let now = (fault.wave, fault.cycle);
        self.count(fault, |last| u64::from(last.replace(now) != Some(now)));
    }

    /// Takes in a fault from the log of other waves, with all its sightings.
    pub fn merge(&self, fault: Fault) {
        let times = fault.times;
        self.count(fault, |_| times);
    }

    fn count(&self, fault: Fault, new_sightings: impl FnOnce(&mut Option<Sighted>) -> u64) {
        let shows_harm = |fault: &Fault| match fault.detail {
            Detail::Early { value, .. } => value.is_some_and(|value| value.stale != value.right),
            _ => true,
        };
        let mut faults = self.faults.borrow_mut();
        let (known, last) = faults.entry(fault.key()).or_insert((Fault { times: 0, ..fault }, None));
        if (fault.severity, shows_harm(&fault)) > (known.severity, shows_harm(known)) {
            *known = Fault { times: known.times, ..fault };
        }
        known.times += new_sightings(last);
    }

    /// Empties the log, and gives its faults by address.
    pub fn take_sorted(&self) -> Vec<Fault> {
        let mut faults: Vec<Fault> = self.faults.take().into_values().map(|(fault, _)| fault).collect();
        faults.sort_by_key(Fault::key);
        faults
    }
}
