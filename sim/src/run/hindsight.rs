//! What the checks can only know once a run has ended, and for which the run is then repeated.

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
    /// For each load that another wave makes use of, the waves in which its result leads to no write, address or branch.
    /// Those only repeat that wave's load, and can't race.
    pub idle_loads: WaveSets,
    /// Whether some wave runs into a hazard for which it must read an old value.
    pub needs_old_values: bool,
    /// The writes that `idle_loads` follows from, once some load has been passed over.
    assumed_writers: Option<WaveSets>,
}

impl Hindsight {
    /// Learns which regions to watch, if it knows of none yet. It gives whether the run must be repeated for that.
    fn watch(&mut self, partly_checked: Regions) -> bool {
        let is_news = self.watched.is_empty() && !partly_checked.is_empty();
        self.watched.extend(partly_checked);
        is_news
    }

    /// Learns which loads are idle. It gives whether the run must be repeated for that.
    fn find_idle_loads(&mut self, code: &Code, waves: u32, outcome: &Outcome, mut writers: WaveSets) -> bool {
        let mut racing = outcome.faults.iter().filter_map(racing_load).peekable();
        if let Some(assumed) = &self.assumed_writers {
            // If a repeat has written more than the run before, some load that it has passed over may matter.
            writers.join(assumed);
            if writers == *assumed {
                return false;
            }
        } else if outcome.stop.is_some() || racing.peek().is_none() {
            return false;
        }
        let idle = idle_loads(code, waves, &writers);
        let is_idle = |(address, wave)| idle.has(code.place(address).position(), wave);
        let is_repeated = self.assumed_writers.is_some() || racing.any(is_idle);
        if is_repeated {
            (self.idle_loads, self.assumed_writers) = (idle, Some(writers));
        }
        is_repeated
    }
}

/// What a run has noted for a [`Hindsight`].
#[derive(Default)]
pub(super) struct Notes {
    /// The regions of which it has dropped early accesses that later ones could race with.
    pub partly_checked: Regions,
    pub writers: WaveSets,
    /// Whether it has found a hazard too late to give its consumer an old value, and was abandoned.
    pub lacks_old_values: bool,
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
        let ((outcome, Notes { partly_checked, writers, lacks_old_values }), rest) = run(&known);
        if lacks_old_values {
            known = Hindsight { needs_old_values: true, ..Hindsight::default() };
            continue;
        }
        let has_new_regions = known.watch(partly_checked);
        let has_new_idle_loads = known.find_idle_loads(code, waves, &outcome, writers);
        if !has_new_regions && !has_new_idle_loads {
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
    let all_waves = 0..waves as u8;
    let is_used_by_any = chip::feeding(graph, &code.insts, |at| all_waves.clone().any(|wave| writers.has(at, wave)));
    for wave in all_waves {
        let is_used = chip::feeding(graph, &code.insts, |position| writers.has(position, wave));
        let is_left_to_others = |position: usize| is_used_by_any[position] && !is_used[position];
        for (position, inst) in graph.insts.iter().enumerate().filter(|&(position, _)| is_left_to_others(position)) {
            if inst.is(Traits::LOAD) && !inst.is(Traits::TO_LDS) && inst.regs(Role::Dst).is_some() {
                idle.add(position, 1 << wave);
            }
        }
    }
    idle
}
