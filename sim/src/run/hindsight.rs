//! What the race check can only know once a run has ended, and for which the run is then repeated.

use super::{Detail, Fault, Outcome, Use};
use crate::checks::writers::WaveSets;
use crate::chip;
use crate::execute::code::Code;
use crate::execute::memory::Regions;
use decoder::{Role, Traits};

#[derive(Clone, Default)]
pub(super) struct Hindsight {
    /// The regions of which every access is to be kept.
    pub watched: Regions,
    /// For each load, the waves in which its result leads to no write, address or branch. Those can't race.
    pub idle_loads: WaveSets,
    /// The writes that `idle_loads` follows from.
    writers: Option<WaveSets>,
}

/// What a run has noted for a [`Hindsight`].
#[derive(Default)]
pub(super) struct Notes {
    /// The regions of which it has dropped early accesses that later ones could race with.
    pub partly_checked: Regions,
    pub writers: WaveSets,
}

/// Repeats `run` until it has all the hindsight that it needs, and gives what the last one has given. `waves` are those
/// of a workgroup.
pub(super) fn run_with<'m, T>(
    code: &Code,
    waves: u32,
    mut run: impl FnMut(&Hindsight) -> ((Outcome<'m>, Notes), T),
) -> (Outcome<'m>, T) {
    let mut known = Hindsight::default();
    loop {
        let ((outcome, Notes { partly_checked, mut writers }), rest) = run(&known);
        let mut is_repeated = known.watched.is_empty() && !partly_checked.is_empty();
        known.watched.extend(partly_checked);
        known.writers.iter().for_each(|earlier| writers.join(earlier));
        let has_racing_load = || outcome.stop.is_none() && outcome.faults.iter().any(|it| racing_load(it).is_some());
        // If a repeat has written more than the run before, some load that it has passed over may matter.
        if known.writers.as_ref().map_or_else(has_racing_load, |earlier| *earlier != writers) {
            let idle = idle_loads(code, waves, &writers);
            let is_idle = |(address, wave)| idle.has(code.place(address).position(), wave);
            if known.writers.is_some() || outcome.faults.iter().filter_map(racing_load).any(is_idle) {
                (known.idle_loads, known.writers, is_repeated) = (idle, Some(writers), true);
            }
        }
        if !is_repeated {
            return (outcome, rest);
        }
    }
}

/// The address and the wave of the load in a race.
fn racing_load(fault: &Fault) -> Option<(u64, u8)> {
    match fault.detail {
        Detail::GlobalRace { own: Use::Read, .. } => Some((fault.consumer, fault.wave.wave)),
        Detail::GlobalRace { other: Use::Read, other_wave, .. } => Some((fault.producer?, other_wave.wave)),
        _ => None,
    }
}

fn idle_loads(code: &Code, waves: u32, writers: &WaveSets) -> WaveSets {
    let (graph, mut idle) = (&code.kernel.graph, WaveSets::default());
    for wave in 0..waves as u8 {
        let is_used = chip::feeding(graph, &code.insts, |position| writers.has(position, wave));
        for (position, inst) in graph.insts.iter().enumerate().filter(|&(position, _)| !is_used[position]) {
            if inst.is(Traits::LOAD) && !inst.is(Traits::TO_LDS) && inst.regs(Role::Dst).is_some() {
                idle.add(position, 1 << wave);
            }
        }
    }
    idle
}
