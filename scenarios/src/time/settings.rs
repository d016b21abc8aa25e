//! The conditions under which `time` and `report` time a function.

use super::Latencies;
use analysis::flow::Graph;
use decoder::input::Input;
use decoder::object::CodeObject;
use hashbrown::HashMap;
use sim::profile::{Conditions, Demand, Occupancy};
use std::collections::VecDeque;
use std::sync::{Mutex, PoisonError};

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
    /// The conditions for one function. `largest_workgroup` gives the work-items that its metadata allows.
    pub(crate) fn conditions(
        &self,
        graph: &Graph,
        default_waves: Waves,
        largest_workgroup: impl FnOnce() -> Option<u32>,
    ) -> Conditions {
        let mut demand = Demand::of(graph, self.workgroup.or_else(largest_workgroup));
        demand.lds_bytes = demand.lds_bytes.saturating_add(self.lds_bytes.unwrap_or(0));
        let occupancy = Occupancy::of(&graph.target, demand);
        let waves = match self.waves.unwrap_or(default_waves) {
            Waves::Count(count) => count,
            Waves::Full => occupancy.waves,
        };
        Conditions { latencies: self.latencies.on(&graph.target), occupancy, waves, seed: self.seed, runs: self.runs }
    }
}

/// For each kernel whose metadata says so, the work-items of the largest workgroup that it allows. Metadata that can't
/// be read says nothing.
fn workgroup_sizes(input: &Input) -> HashMap<String, u32> {
    let linked = input.assembly().and_then(|assembly| assembly.to_code_object().ok());
    let sizes = linked.as_deref().or(input.object_bytes()).and_then(|bytes| {
        let metadata = CodeObject::parse(bytes).ok()?.metadata().ok()??;
        sim::run::workgroup_sizes(metadata).ok()
    });
    sizes.into_iter().flatten().collect()
}

/// [`workgroup_sizes`] for a sweep, which asks about each function of a code object in turn and from any thread.
#[derive(Default)]
pub(crate) struct WorkgroupSizes(Mutex<VecDeque<(String, HashMap<String, u32>)>>);

impl WorkgroupSizes {
    /// The code objects that are remembered. A sweep is at work on only a few at a time.
    const KEPT: usize = 16;

    /// The size for one function, by its index.
    pub fn of(&self, input: &Input, function: usize) -> Option<u32> {
        let (mut known, key) = (self.0.lock().unwrap_or_else(PoisonError::into_inner), input.to_string());
        let position = known.iter().position(|(other, _)| *other == key).unwrap_or_else(|| {
            known.truncate(Self::KEPT - 1);
            known.push_front((key, workgroup_sizes(input)));
            0
        });
        known[position].1.get(&input.module().functions[function].name).copied()
    }
}
