//! The conditions under which `time` and `report` time a function.

use super::Latencies;
use analysis::flow::Graph;
use decoder::WorkgroupSize;
use sim::profile::{Conditions, Demand, Occupancy};

/// How many waves share a SIMD.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Waves {
    /// This many, even if fewer fit.
    Count(u32),
    /// As many as the function's occupancy allows.
    Full,
}

/// How to time. A launch decides the waves, the workgroup, its LDS and the trips itself.
#[derive(Clone, Debug)]
pub struct Settings {
    /// How long memory takes.
    pub latencies: Latencies,
    /// The waves on a SIMD; by default one for `time`, and as many as fit for a study.
    pub waves: Option<Waves>,
    /// The work-items of a workgroup; by default the most that the metadata allows.
    pub workgroup: Option<u32>,
    /// The bytes of LDS that a workgroup has beyond what the kernel states.
    pub lds_bytes: Option<u32>,
    /// How often a path that wavesim chooses goes through each loop.
    pub trips: u32,
    /// The seed of the runs with random latencies.
    pub seed: u64,
    /// How many of those runs to make.
    pub runs: u32,
}

impl Default for Settings {
    fn default() -> Settings {
        let latencies = Latencies::default();
        Settings { latencies, waves: None, workgroup: None, lds_bytes: None, trips: 8, seed: 0, runs: 20 }
    }
}

impl Settings {
    /// The conditions for one function. `stated` is what its metadata says of its workgroups.
    pub(crate) fn conditions(&self, graph: &Graph, default_waves: Waves, stated: WorkgroupSize) -> Conditions {
        let mut demand = Demand::of(graph, self.workgroup.or(stated.largest()));
        demand.lds_bytes = demand.lds_bytes.saturating_add(self.lds_bytes.unwrap_or(0));
        let occupancy = Occupancy::of(&graph.target, demand);
        let waves = match self.waves.unwrap_or(default_waves) {
            Waves::Count(count) => count,
            Waves::Full => occupancy.waves,
        };
        Conditions { latencies: self.latencies.on(&graph.target), occupancy, waves, seed: self.seed, runs: self.runs }
    }
}
