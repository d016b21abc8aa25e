//! Picks the workgroups that are executed again to find [never-written values](crate::checks::unwritten).

use super::{Fault, FaultKind, Launch, Options, Outcome};
use crate::checks::unwritten::{FILLS, StoreSite};
use crate::execute::abi::LaunchSetup;
use crate::ordered;
use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::sync::{Mutex, PoisonError};

/// A launch of up to this many instructions is replayed whole, and as many are affordable for any other.
const SMALL_LAUNCH: u64 = 1 << 15;
/// A larger one can afford one in this many of its own.
const AFFORDABLE_SHARE: u64 = 32;
/// Of the workgroups that have stored the word of never-written memory, this many are replayed.
const MOST_SUSPECTS: usize = 4;

/// What is executed.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Sample {
    /// The numbers of the workgroups, in order.
    pub workgroups: Vec<u32>,
    compute_units: u32,
    budget: u64,
}

impl Sample {
    /// Its seed is fixed, since that decides the order of the waves.
    pub fn options(&self) -> Options {
        Options { seed: 0, compute_units: self.compute_units, budget: self.budget }
    }
}

/// What the executions of a sample have shown.
#[derive(Clone, Default)]
pub(super) struct Comparison {
    pub warnings: Vec<Fault>,
    /// The stores that the first and another have reached.
    pub compared: BTreeSet<StoreSite>,
}

/// The sum over the fills. Each store keeps the warning of the first fill that shows it.
impl FromIterator<Comparison> for Comparison {
    fn from_iter<I: IntoIterator<Item = Comparison>>(fills: I) -> Comparison {
        let mut all = Comparison::default();
        for Comparison { warnings, compared } in fills {
            all.warnings.extend(warnings);
            all.compared.extend(compared);
        }
        all.warnings.sort_by_key(Fault::key);
        all.warnings.dedup_by_key(|warning| warning.key());
        all
    }
}

/// The latest sample of a launch and its result. No timing changes that, so further runs mostly need no replay.
#[derive(Default)]
pub(super) struct LatestReplay(Mutex<Option<(Sample, Comparison)>>);

impl Comparison {
    /// Replaces the suspected stores of never-written values in `outcome` by those that it has shown.
    pub fn judge(self, outcome: &mut Outcome) {
        let Comparison { warnings, compared } = self;
        // After an error, the run or the replay may have read too early what the kernel does write. Then both must agree.
        let has_error = outcome.faults.iter().any(Fault::is_error);
        let is_judged = |fault: &Fault| has_error || compared.contains(&(fault.wave.workgroup, fault.consumer));
        let cleared = outcome.faults.extract_if(.., |fault| fault.kind == FaultKind::Unwritten && is_judged(fault));
        let cleared = Vec::from_iter(cleared);
        for warning in warnings {
            let is_same = |fault: &&Fault| fault.key() == warning.key();
            if let Some(suspect) = cleared.iter().find(is_same) {
                outcome.faults.push(Fault { doubt: warning.doubt, ..suspect.clone() });
            } else if !has_error && !outcome.faults.iter().any(|fault| is_same(&fault)) {
                outcome.faults.push(warning);
            }
        }
        outcome.faults.sort_by_key(Fault::key);
    }
}

/// All of a small launch. Of another, the suspects, and the last and the first workgroup, where its edges are.
pub(super) fn sample(setup: &LaunchSetup, options: &Options, outcome: &Outcome) -> Option<Sample> {
    let suspects = outcome.faults.iter().filter(|fault| fault.kind == FaultKind::Unwritten).take(MOST_SUSPECTS);
    let mut chosen = BTreeSet::from_iter(suspects.map(|fault| setup.workgroup_number(fault.wave.workgroup)));
    let is_sound = outcome.stop.is_none() && !outcome.faults.iter().any(Fault::is_error);
    let count = setup.workgroup_count();
    let (each, is_small) = (outcome.instructions.div_ceil(count).max(1), outcome.instructions <= SMALL_LAUNCH);
    if is_sound && is_small {
        chosen.extend(0..count as u32);
    } else if is_sound {
        let affordable = SMALL_LAUNCH.max(outcome.instructions / AFFORDABLE_SHARE) / each;
        chosen.extend([count as u32 - 1, 0].into_iter().take(affordable as usize));
    }
    // Only whole clusters can start.
    let clusters = setup.clusters;
    let chosen = BTreeSet::from_iter(chosen.into_iter().map(|workgroup| clusters.of_workgroup(workgroup)));
    let chosen = Vec::from_iter(chosen.into_iter().flat_map(|cluster| clusters.members(cluster)));
    // A workgroup may wait for one that is left out, or loop on the other fill.
    let budget = (2 * each * chosen.len() as u64).next_power_of_two().min(options.budget);
    let compute_units = if is_small { options.compute_units } else { 1 };
    (!chosen.is_empty()).then_some(Sample { workgroups: chosen, compute_units, budget })
}

impl Launch<'_> {
    pub(super) fn replay(&self, sample: Sample, jobs: NonZeroUsize) -> Comparison {
        let mut latest = self.latest_replay.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, comparison)) = latest.as_ref().filter(|(known, _)| *known == sample) {
            return comparison.clone();
        }
        let options = sample.options();
        let stores = self.start(&options, &mut |_| {}).recorded(&sample.workgroups);
        let compare = |&fill: &u32| self.start(&options, &mut |_| {}).compared(&sample.workgroups, fill, &stores);
        let comparison = ordered::map(&FILLS, jobs.get().min(FILLS.len()), compare).into_iter().collect();
        latest.insert((sample, comparison)).1.clone()
    }
}
