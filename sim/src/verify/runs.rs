//! Random runs: what each wait costs, how often each fault shows, and a check on the proof.

use super::Options;
use super::proof::Proof;
use super::report::FaultKind;
use crate::schedule::{Random, Weights};
use crate::{Breach, Program, Violation, Wave};
use decoder::Kind;
use hashbrown::HashMap;

/// What a series of runs saw.
#[derive(Default)]
pub(super) struct Tally {
    /// The cycles of all runs together.
    pub cycles: u64,
    /// For each consumer, in how many runs it came too early, and the last of them.
    faults: HashMap<(u32, FaultKind), (u32, u32)>,
    /// The first fault that the proof did not find.
    pub unproved: Option<Violation>,
    /// For each instruction, its cycles and its executions.
    costs: Vec<(u64, u32)>,
}

impl Tally {
    pub fn runs_with(&self, consumer: u32, kind: FaultKind) -> u32 {
        self.faults.get(&(consumer, kind)).map_or(0, |seen| seen.0)
    }

    /// The mean cycles for which a wait held the wave back, or that a nop took.
    pub fn mean_cost(&self, index: u32) -> u64 {
        self.costs.get(index as usize).and_then(|&(cycles, times)| cycles.checked_div(times.into())).unwrap_or(0)
    }

    fn note(&mut self, violation: Violation, run: u32, proof: &Proof) {
        let (kind, proved) = match violation.breach {
            Breach::InFlight { .. } => (FaultKind::MissingWait, &proof.missing_waits),
            _ => (FaultKind::Hazard, &proof.hazards),
        };
        let seen = self.faults.entry((violation.consumer, kind)).or_insert((1, run));
        *seen = (seen.0 + u32::from(seen.1 != run), run);
        if proved.binary_search(&violation.consumer).is_err() {
            self.unproved.get_or_insert(violation);
        }
    }
}

/// The random runs of one function.
pub(super) struct Runs<'a> {
    pub weights: Weights<'a>,
    pub options: &'a Options,
    /// Stands for the function in the seed, whichever others are verified with it.
    pub function: u64,
    pub proof: &'a Proof,
}

impl Runs<'_> {
    pub fn make(&self, wave: &mut Wave, program: Program) -> Tally {
        let mut tally = Tally::default();
        let mut costs = vec![(0, 0); if self.options.runs > 0 { program.graph.insts.len() } else { 0 }];
        for run in 0..self.options.runs {
            let mut schedule = Random::new(&self.weights, self.options.seed, self.function, run);
            let observe = |op: crate::Op, issued: crate::Issued| {
                let cycles = match op.step.inst.kind() {
                    Kind::Wait(_) => issued.stall,
                    Kind::Nop | Kind::VNop | Kind::WaitAlu | Kind::DsNop | Kind::Arith(decoder::class::Arith::Move) => {
                        op.cost.issue.into()
                    }
                    _ => return,
                };
                let cost = &mut costs[op.step.index as usize];
                *cost = (cost.0 + cycles, cost.1 + 1);
            };
            wave.run(program, &mut schedule, observe, |violation| tally.note(violation, run, self.proof));
            tally.cycles += wave.cycle();
        }
        Tally { costs, ..tally }
    }
}

/// FNV-1a: seeds must not change between releases, so the standard hasher won't do.
pub(super) fn name_hash(name: &str) -> u64 {
    name.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}
