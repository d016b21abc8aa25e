//! The sums of a run.

use super::{Issue, StallCause};
use analysis::flow::InstIndex;
use std::ops::AddAssign;

/// The time that waves spent on some instructions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// How many instructions executed.
    pub executions: u64,
    /// The cycles in which they issued.
    pub issuing: u64,
    /// The cycles lost to each cause, by [`StallCause::number`].
    pub stalls: [u64; StallCause::ALL.len()],
}

impl Tally {
    /// All of the stalled cycles.
    pub fn stalled(&self) -> u64 {
        self.stalls.iter().sum()
    }

    /// All of the cycles.
    pub fn cycles(&self) -> u64 {
        self.issuing + self.stalled()
    }

    /// The causes that cost anything, the costliest first.
    pub fn causes(&self) -> Vec<(StallCause, u64)> {
        let mut causes: Vec<_> =
            StallCause::ALL.into_iter().zip(self.stalls).filter(|&(_, cycles)| cycles > 0).collect();
        causes.sort_by_key(|&(_, cycles)| std::cmp::Reverse(cycles));
        causes
    }

    pub(super) fn count(&mut self, issue: &Issue) {
        self.executions += 1;
        self.issuing += issue.end - issue.start;
        for stall in issue.stalls {
            self.issuing -= stall.cycles;
            self.stalls[stall.cause.number()] += stall.cycles;
        }
    }
}

impl AddAssign<&Tally> for Tally {
    fn add_assign(&mut self, other: &Tally) {
        self.executions += other.executions;
        self.issuing += other.issuing;
        self.stalls.iter_mut().zip(other.stalls).for_each(|(sum, cycles)| *sum += cycles);
    }
}

/// The time that waves spent in one loop, with the loops inside it and the functions that it calls.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoopTotal {
    /// The instruction with which each trip starts.
    pub header: InstIndex,
    /// Its first instruction by address.
    pub first: InstIndex,
    /// Its last instruction by address.
    pub last: InstIndex,
    /// How many loops are around it.
    pub depth: u32,
    /// The trips of all waves.
    pub trips: u64,
    /// The cycles of all those trips.
    pub tally: Tally,
}

/// The sums of one run, over all of its waves.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Profile {
    /// When the last wave ended.
    pub cycles: u64,
    /// For each instruction of the graph, the time spent on it.
    pub insts: Vec<Tally>,
    /// The loops that some wave entered, by their first addresses.
    pub loops: Vec<LoopTotal>,
    /// The sum of `insts`, which is that of the waves' lifetimes.
    pub total: Tally,
}

/// The cycles of some runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sample(Vec<u64>);

impl Sample {
    /// Takes the cycles in any order.
    pub fn new(mut cycles: Vec<u64>) -> Sample {
        cycles.sort_unstable();
        Sample(cycles)
    }

    /// The cycles, the fewest first.
    pub fn sorted(&self) -> &[u64] {
        &self.0
    }

    /// Their mean, to the nearest cycle; none if there was no run.
    pub fn mean(&self) -> Option<u64> {
        let runs = self.0.len() as u64;
        (self.0.iter().sum::<u64>() + runs / 2).checked_div(runs)
    }

    /// The fewest cycles that `percent` of the runs stayed within.
    pub fn percentile(&self, percent: u32) -> Option<u64> {
        self.0.get((self.0.len() * percent.min(100) as usize).div_ceil(100).saturating_sub(1)).copied()
    }
}
