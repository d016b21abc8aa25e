//! Runs both analyses, and keeps what the verdicts and the cross-checks need of them.

use super::open::{self, HazardProgress, OpenHazard};
use super::pending::{self, CounterAnalysis, CounterObserver, CounterState, InFlightOp, PendingOps};
use super::search::ProgramPoint;
use crate::{Op, Program};
use analysis::flow::InstIndex;
use hardware::counters::{Counter, Counters, Waits};
use hardware::hazards::RuleSet;
use hardware::hazards::mitigations::Mitigation;
use hashbrown::HashSet;

/// An operation that a wait retires.
pub(super) struct Retirement {
    pub wait: ProgramPoint,
    pub counter: Counter,
    pub pending: PendingOps,
    /// The youngest operation of `pending` that it retires.
    pub flight: InFlightOp,
}

/// What holds on all paths of a program as it is written.
pub(super) struct Proof {
    /// The instructions that may run into a pending operation, sorted.
    pub missing_waits: Vec<InstIndex>,
    /// Those that may run into an open hazard, sorted.
    pub hazards: Vec<InstIndex>,
    /// The rules of those hazards that are marks.
    broken_rules: RuleSet,
    /// The producers of those that count wait states.
    early_producers: HashSet<InstIndex>,
    retirements: Vec<Retirement>,
    open_at_sites: Vec<(ProgramPoint, OpenHazard)>,
}

/// What the analysis of the counters finds at one instruction.
enum CounterNote {
    Retires(Retirement),
    LacksWait(InstIndex),
}

/// What the analysis of the hazards finds at one instruction.
enum HazardNote {
    Clashes(InstIndex, HazardProgress),
    OpenAtSite(ProgramPoint, OpenHazard),
}

struct ProofCollector<'a> {
    counters: &'a Counters<'a>,
}

impl CounterObserver for ProofCollector<'_> {
    type Note = CounterNote;
    const REPAIRS: bool = false;

    fn before_wait(&self, wait: ProgramPoint, waits: Waits, state: &CounterState, notes: &mut Vec<CounterNote>) {
        for (counter, count) in waits.iter() {
            let retirements = state.pending.iter().filter_map(|pending| {
                Some(Retirement { wait, counter, flight: pending.youngest_retired(counter, count)?, pending: *pending })
            });
            notes.extend(retirements.map(CounterNote::Retires));
        }
    }

    fn check(&self, op: Op, state: &mut CounterState) -> Option<CounterNote> {
        let counters = self.counters;
        let lacks_wait = state.pending.iter().any(|pending| pending::fault(counters, pending, op).is_some());
        lacks_wait.then_some(CounterNote::LacksWait(op.step.index))
    }
}

fn hazard_notes(program: Program) -> Vec<HazardNote> {
    if !program.hazards.has_rules() {
        return Vec::new();
    }
    open::solve(
        program,
        |_| true,
        |point, op, state, notes| {
            let Some(notes) = notes else { return };
            if !op.roles.consumes.is_empty() {
                for &OpenHazard { progress, .. } in &state.open {
                    progress.clashes(program.hazards, op, |_| notes.push(HazardNote::Clashes(point.index, progress)));
                }
            }
            if Mitigation::of(&program.graph.target, op.step.inst).is_some() {
                notes.extend(state.open.iter().map(|&open| HazardNote::OpenAtSite(point, open)));
            }
        },
    )
}

impl Proof {
    pub fn of(program: Program) -> Proof {
        let mut proof = Proof {
            missing_waits: Vec::new(),
            hazards: Vec::new(),
            broken_rules: RuleSet::default(),
            early_producers: HashSet::new(),
            retirements: Vec::new(),
            open_at_sites: Vec::new(),
        };
        for note in CounterAnalysis::new(program).solve(&ProofCollector { counters: program.counters }) {
            match note {
                CounterNote::Retires(retirement) => proof.retirements.push(retirement),
                CounterNote::LacksWait(index) => proof.missing_waits.push(index),
            }
        }
        for note in hazard_notes(program) {
            match note {
                HazardNote::Clashes(index, progress) => {
                    proof.hazards.push(index);
                    match progress {
                        HazardProgress::Timed { producer, .. } => _ = proof.early_producers.insert(producer),
                        HazardProgress::Marked { rule, .. } => proof.broken_rules.insert(rule),
                    }
                }
                HazardNote::OpenAtSite(point, open) => proof.open_at_sites.push((point, open)),
            }
        }
        for consumers in [&mut proof.missing_waits, &mut proof.hazards] {
            consumers.sort_unstable();
            consumers.dedup();
        }
        proof.retirements.sort_by_key(|retirement| retirement.wait.index);
        proof.open_at_sites.sort_by_key(|(point, _)| point.index);
        proof
    }

    /// Whether some instruction may come too early.
    pub fn has_fault(&self) -> bool {
        !self.missing_waits.is_empty() || !self.hazards.is_empty()
    }

    /// Whether some instruction may run into a hazard that begins so.
    pub fn may_clash(&self, origin: HazardProgress) -> bool {
        match origin {
            HazardProgress::Timed { producer, .. } => self.early_producers.contains(&producer),
            HazardProgress::Marked { rule, .. } => self.broken_rules.contains(rule),
        }
    }

    /// What a wait retires, in all copies of its block.
    pub fn retirements(&self, wait: InstIndex) -> &[Retirement] {
        at_index(&self.retirements, wait, |retirement| retirement.wait.index)
    }

    /// The hazards that are open at a wait or nop, in all copies of its block.
    pub fn open_at(&self, site: InstIndex) -> &[(ProgramPoint, OpenHazard)] {
        at_index(&self.open_at_sites, site, |(point, _)| point.index)
    }
}

fn at_index<T>(sorted: &[T], index: InstIndex, key: impl Fn(&T) -> InstIndex) -> &[T] {
    let rest = &sorted[sorted.partition_point(|item| key(item) < index)..];
    &rest[..rest.iter().take_while(|item| key(item) == index).count()]
}
