//! Random runs: what each wait costs, how often each fault shows, and a check on the proof.

use super::proof::Proof;
use super::report::FaultKind;
use crate::schedule::{Random, Weights};
use crate::{Breach, Issued, Program, Violation, Wave};
use analysis::flow::InstIndex;
use decoder::Kind;
use hashbrown::HashMap;

/// What a series of runs saw.
#[derive(Default)]
pub(super) struct RunStatistics {
    /// The length of each run.
    cycles: Vec<u64>,
    /// For each consumer, in how many runs it came too early, and the last of them.
    faults: HashMap<(InstIndex, FaultKind), (u32, u32)>,
    /// The first fault that the proof did not find.
    pub unproved: Option<Violation>,
    /// For each instruction, the cycles that it stalled and its executions.
    stalls: Vec<(u64, u32)>,
}

impl RunStatistics {
    pub fn runs_with(&self, consumer: InstIndex, kind: FaultKind) -> u32 {
        self.faults.get(&(consumer, kind)).map_or(0, |seen| seen.0)
    }

    /// The mean cycles for which a wait held the wave back, or that a nop took.
    pub fn mean_cost(&self, program: Program, index: InstIndex) -> u64 {
        let Some(&(stalls, times @ 1..)) = self.stalls.get(index.position()) else { return 0 };
        match program.graph.insts[index].kind() {
            Kind::Wait(_) => stalls / u64::from(times),
            _ => program.cost(index).issue.into(),
        }
    }

    /// The mean length of the first `runs` runs.
    pub fn mean_cycles(&self, runs: u32) -> u64 {
        self.cycles.iter().take(runs as usize).sum::<u64>().checked_div(runs.into()).unwrap_or(0)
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
pub(super) struct RandomRuns<'a> {
    pub weights: Weights<'a>,
    pub seed: u64,
    /// Stands for the function in the seed, whichever others are verified with it.
    pub function: u64,
    pub proof: &'a Proof,
}

impl RandomRuns<'_> {
    /// Makes the first `runs` runs.
    pub fn make(&self, wave: &mut Wave, program: Program, runs: u32) -> RunStatistics {
        let mut statistics = RunStatistics::default();
        let mut stalls = vec![(0, 0); if runs > 0 { program.graph.insts.len() } else { 0 }];
        for run in 0..runs {
            let mut schedule = Random::new(&self.weights, self.seed, self.function, run);
            let observe = |index: InstIndex, issued: Issued| {
                let (cycles, times): &mut (u64, u32) = &mut stalls[index];
                (*cycles, *times) = (*cycles + issued.stall, times.saturating_add(1));
            };
            wave.run(program, &mut schedule, observe, |violation| statistics.note(violation, run, self.proof));
            statistics.cycles.push(wave.cycle());
        }
        RunStatistics { stalls, ..statistics }
    }
}

/// FNV-1a: seeds must not change between releases, so the standard hasher won't do.
pub(super) fn name_hash(name: &str) -> u64 {
    name.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}
