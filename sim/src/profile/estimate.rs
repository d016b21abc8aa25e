//! All that `wavesim time` says of one path.

use super::{Draw, Event, LatencyProfile, Occupancy, Path, Profile, Profiler, Sample, Stall, Workload};
use analysis::flow::InstIndex;
use smallvec::SmallVec;

/// What to time a path under.
#[derive(Clone, Debug)]
pub struct Conditions {
    /// The memory latencies.
    pub latencies: LatencyProfile,
    /// The kernel's occupancy.
    pub occupancy: Occupancy,
    /// The waves that share a SIMD.
    pub waves: u32,
    /// The seed of the runs with random latencies.
    pub seed: u64,
    /// How many of those to make.
    pub runs: u32,
}

/// One execution of an instruction, as in [`super::Issue`].
#[derive(Clone, Debug)]
pub struct Execution {
    /// The instruction's place in the graph.
    pub index: InstIndex,
    /// When it issued; for a wait, when it was released.
    pub cycle: u64,
    /// The cycles that it lost, in order, with their causes.
    pub stalls: SmallVec<[Stall; 1]>,
    /// The memory instruction whose completion ended its stall.
    pub awaited: Option<InstIndex>,
}

/// The time that a path takes.
#[derive(Clone, Debug)]
pub struct Estimate {
    /// What it holds under.
    pub conditions: Conditions,
    /// The run at nominal latencies.
    pub nominal: Profile,
    /// What the first wave did in that run.
    pub executions: Vec<Execution>,
    /// The runs with random latencies.
    pub sample: Sample,
    /// The cycles at nominal latencies with as many waves as the occupancy allows.
    pub cycles_at_occupancy: u64,
}

impl Profiler<'_> {
    /// Times waves that all take `path`.
    pub fn estimate(&self, path: &Path, conditions: Conditions) -> Estimate {
        let Conditions { ref latencies, ref occupancy, waves, seed, runs } = conditions;
        let (workload, mut executions) = (Workload::uniform(path, waves, occupancy), Vec::new());
        let nominal = self.run(&workload, latencies, Draw::Nominal, |event| {
            if let Event::Issue(it @ super::Issue { wave: 0, index, cycle, awaited, .. }) = event {
                executions.push(Execution { index, cycle, stalls: it.stalls.into(), awaited });
            }
        });
        let cycles_at_occupancy = match occupancy.waves {
            full if full == waves => nominal.cycles,
            full => self.cycles(&Workload::uniform(path, full, occupancy), latencies, Draw::Nominal),
        };
        let sample = self.sample(&workload, latencies, seed, runs);
        Estimate { conditions, nominal, executions, sample, cycles_at_occupancy }
    }
}
