//! Runs both analyses, and keeps what the verdicts and the cross-checks need of them.

use super::open::{self, OpenHazard};
use super::pending::{self, CounterAnalysis, CounterObserver, CounterState, InFlightOp, PendingOps};
use super::search::ProgramPoint;
use crate::{Op, Program};
use analysis::flow::{BlockIndex, InstIndex};
use hardware::counters::{Counter, Waits};
use hardware::hazards::mitigations::Mitigation;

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
    /// The first LDS access that is trusted not to touch a copy in flight.
    pub trusted_pipeline: Option<InstIndex>,
    retirements: Vec<Retirement>,
    open_at_sites: Vec<(ProgramPoint, OpenHazard)>,
}

struct ProofCollector<'a> {
    program: Program<'a>,
    proof: &'a mut Proof,
}

impl CounterObserver for ProofCollector<'_> {
    fn before_wait(&mut self, wait: ProgramPoint, waits: Waits, state: &CounterState) {
        for (counter, count) in waits.iter() {
            self.proof.retirements.extend(state.pending.iter().filter_map(|pending| {
                Some(Retirement { wait, counter, flight: pending.youngest_retired(counter, count)?, pending: *pending })
            }));
        }
    }

    fn check(&mut self, _: BlockIndex, op: Op, state: &mut CounterState) {
        let counters = self.program.counters;
        if state.pending.iter().any(|pending| pending::fault(counters, pending, op).is_some()) {
            self.proof.missing_waits.push(op.step.index);
        }
        let is_trusted = |PendingOps { claim, youngest, .. }: &PendingOps| {
            counters.trusts_pipeline(claim, op.step) && youngest.completed_by(counters, claim).is_none()
        };
        if self.proof.trusted_pipeline.is_none() && state.pending.iter().any(is_trusted) {
            self.proof.trusted_pipeline = Some(op.step.index);
        }
    }
}

impl Proof {
    pub fn of(program: Program) -> Proof {
        let mut proof = Proof {
            missing_waits: Vec::new(),
            hazards: Vec::new(),
            trusted_pipeline: None,
            retirements: Vec::new(),
            open_at_sites: Vec::new(),
        };
        let analysis = CounterAnalysis::new(program);
        analysis.review(analysis.solve(), &mut ProofCollector { program, proof: &mut proof });

        if program.hazards.has_rules() {
            open::review(program, open::solve(program, |_, _, _| {}), |block, op, state| {
                let point = ProgramPoint { block, index: op.step.index };
                let mut clashes = false;
                state.open.iter().for_each(|open| open.progress.clashes(program.hazards, op, |_| clashes = true));
                proof.hazards.extend(clashes.then_some(point.index));
                if Mitigation::of(&program.graph.target, op.step.inst).is_some() {
                    proof.open_at_sites.extend(state.open.iter().map(|&open| (point, open)));
                }
            });
        }
        for consumers in [&mut proof.missing_waits, &mut proof.hazards] {
            consumers.sort_unstable();
            consumers.dedup();
        }
        proof.retirements.sort_by_key(|retirement| retirement.wait.index);
        proof.open_at_sites.sort_by_key(|(point, _)| point.index);
        proof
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
