//! Executes the outline of a kernel in some of its workgroups.
//!
//! Each executes alone, unless the workgroups of the launch depend on each other. Then the grid runs from its start on a
//! chip of the real size, until those that are wanted have ended.

use super::outline::Outline;
use super::recorder::{Detail, GroupTrace, Recorder};
use super::{NoTime, Subject};
use crate::checks::FaultLog;
use crate::checks::fault::Stop;
use crate::machine::{InstructionClock, Machine, Options, Residency};
use analysis::flow::InstIndex;
use decoder::Traits;
use std::cell::Cell;
use std::collections::BTreeSet;
use std::sync::atomic::Ordering;

/// After so many stores were found missing, one by one, all execute.
const MOST_RESTARTS: u32 = 8;

/// What some workgroups have done.
pub(super) struct Traces {
    /// In the order in which they were asked for.
    pub groups: Vec<GroupTrace>,
    /// For each instruction, its executions in all of them.
    pub executions: Vec<u64>,
    /// How many of those were stops.
    pub stops: u64,
    /// With [`Detail::Counts`], about how many lines their accesses touch.
    pub lines: u64,
}

/// How one execution of the outline has ended.
enum Attempt {
    Done(Traces),
    /// The slice has turned out to lack these stores.
    Lacks(Vec<InstIndex>),
}

pub(super) struct Tracer<'s> {
    subject: &'s Subject<'s>,
    /// The compute units of the chip; on RDNA, its workgroup processors.
    units: u32,
    budget: u64,
    outline: Outline<'s>,
    stores: BTreeSet<InstIndex>,
    restarts: u32,
}

impl<'s> Tracer<'s> {
    pub fn new(subject: &'s Subject, units: u32, budget: u64) -> Tracer<'s> {
        let stores = BTreeSet::new();
        let outline = Outline::new(subject.code.kernel, &stores, subject.setup.lds_bytes > 0);
        Tracer { subject, units, budget, outline, stores, restarts: 0 }
    }

    /// Whether each trace executes the whole grid.
    pub fn runs_together(&self) -> bool {
        self.outline.communicates || self.subject.setup.clusters.size() > 1
    }

    /// The instructions that a stop stands for.
    pub fn covered_by(&self, stop: InstIndex) -> impl Iterator<Item = InstIndex> {
        stop.up_to(stop.plus(self.outline.lengths[stop])).into_iter()
    }

    /// Traces the workgroups with these `numbers`, of which no two are the same.
    pub fn trace(&mut self, numbers: &[u32], detail: Detail) -> Result<Traces, NoTime> {
        loop {
            match self.attempt(numbers, detail)? {
                Attempt::Done(traces) => return Ok(traces),
                Attempt::Lacks(missed) => self.add_stores(missed),
            }
        }
    }

    fn add_stores(&mut self, missed: Vec<InstIndex>) {
        let (kernel, has_lds) = (self.subject.code.kernel, self.subject.setup.lds_bytes > 0);
        self.restarts += 1;
        self.stores.extend(missed);
        if self.restarts > MOST_RESTARTS {
            self.stores.extend(kernel.graph.inst_indices().filter(|&it| kernel.graph.insts[it].is(Traits::STORE)));
        }
        self.outline = Outline::new(kernel, &self.stores, has_lds);
    }

    fn attempt(&self, numbers: &[u32], detail: Detail) -> Result<Attempt, NoTime> {
        let (Subject { code, setup, memory, cancel }, together) = (self.subject, self.runs_together());
        let options = Options { seed: 0, compute_units: if together { self.units } else { 1 }, budget: self.budget };
        let residency = Residency::of(setup, &options);
        let residency = if together { residency } else { residency.for_one_cluster() };
        let (log, is_done) = (&FaultLog::default(), &Cell::new(false));
        let clock = InstructionClock::new(log, residency.wave_slots(), &self.outline.cycles);
        let observers = (clock, Recorder::new(&self.outline, code, log, numbers, detail, is_done));
        let mut machine = Machine::new(&self.outline.code, setup, memory.view(), residency, &options, log, observers);
        machine.only = (!together).then(|| numbers.to_vec());
        machine.exact_instructions = if together { u64::MAX } else { 0 };
        let stop = machine.run(&mut |_| {}, &|| is_done.get() || cancel.load(Ordering::Relaxed));

        let (instructions, lines) = (machine.instructions, machine.observers.1.lines());
        let Recorder { zones, groups, executions: of_stops, .. } = machine.observers.1;
        let missed = Vec::from_iter(zones.missed_stores());
        if !missed.is_empty() {
            return Ok(Attempt::Lacks(missed));
        }
        if let Some(stop) = stop.filter(|stop| !(is_done.get() && matches!(stop, Stop::Cancelled { .. }))) {
            return Err(NoTime::Stopped { stop, faults: log.take_sorted(), instructions });
        }
        let mut executions = vec![0; of_stops.len()];
        for (stop, &times) in InstIndex::enumerate(&of_stops).filter(|&(_, &times)| times > 0) {
            self.covered_by(stop).for_each(|index| executions[index] += times);
        }
        Ok(Attempt::Done(Traces { groups, executions, stops: of_stops.iter().sum(), lines }))
    }
}
