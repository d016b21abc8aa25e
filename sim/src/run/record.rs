//! Writes down what the waves of the first compute unit do, for the profiler to time.
//!
//! Only jumps and LDS accesses are noted, so an instruction that is neither costs a run nothing.

use super::machine::Resident;
use super::turn::Turn;
use super::{Launch, Options, Outcome};
use crate::profile::{Group, Occupancy, WavePlan, Workload, bank_cycles};
use analysis::flow::Graph;
use decoder::Reg;
use hashbrown::HashMap;
use std::sync::Arc;

/// After this many instructions no further workgroup is recorded. Those before it stand for the rest.
const ENOUGH_INSTRUCTIONS: u64 = 4 << 20;
/// After this many the recording ends, wherever the waves are.
const MOST_INSTRUCTIONS: u64 = 16 << 20;
/// Likewise for waves, each of which takes some memory however short it is.
const ENOUGH_WAVES: usize = 1 << 14;

#[derive(Default)]
pub(super) struct Recorder {
    groups: Vec<Group>,
    /// For the wave in each SIMD and slot: its group, its number in that, and where its last jump led.
    open: HashMap<(u32, u32), (usize, usize, u32)>,
    waves: usize,
    instructions: u64,
    is_partial: bool,
    /// Whether the workgroup whose waves are starting is left out.
    skips: bool,
}

impl Recorder {
    /// A wave starts. The waves of a workgroup do so in order.
    pub fn start(&mut self, place: u32, wave: &Resident) {
        if wave.seat.unit != 0 {
            return;
        }
        if wave.id.wave == 0 {
            self.skips = self.instructions >= ENOUGH_INSTRUCTIONS || self.waves >= ENOUGH_WAVES;
            self.is_partial |= self.skips;
            self.groups.extend((!self.skips).then(|| Group { place, id: wave.id.workgroup, waves: Vec::new() }));
        }
        let number = self.groups.len().saturating_sub(1);
        if let Some(group) = self.groups.last_mut().filter(|_| !self.skips) {
            self.open.insert((wave.seat.simd, wave.seat.slot), (number, group.waves.len(), wave.pc));
            group.waves.push(WavePlan { simd: wave.seat.simd, path: Arc::default(), lds_cycles: Vec::new() });
            self.waves += 1;
        }
    }

    fn plan(&mut self, wave: &Resident) -> Option<(&mut WavePlan, &mut u32)> {
        let seat = Some(wave.seat).filter(|seat| seat.unit == 0)?;
        let (group, number, from) = self.open.get_mut(&(seat.simd, seat.slot))?;
        Some((&mut self.groups[*group].waves[*number], from))
    }

    /// A wave has come to the instruction at `last` with no jump, and goes on at `to` or ends.
    #[cold]
    fn jump(&mut self, launch: &Launch, wave: &Resident, last: u32, to: Option<u32>) {
        let Some((plan, from)) = self.plan(wave) else { return };
        let path = Arc::make_mut(&mut plan.path);
        let before = path.instructions();
        // One function may run on into another, which need not follow it in the graph.
        let next = |&index: &u32| launch.code.insts.get(index as usize).filter(|_| index != last).map(|it| it.next);
        path.extend(std::iter::successors(Some(*from), next));
        *from = to.unwrap_or(last);
        self.instructions += path.instructions() - before;
        if to.is_none() {
            self.open.remove(&(wave.seat.simd, wave.seat.slot));
        }
        if self.instructions >= MOST_INSTRUCTIONS {
            self.is_partial |= !self.open.is_empty();
            self.open.clear();
        }
    }

    #[cold]
    fn lds_access(&mut self, graph: &Graph, index: u32, wave: &Resident, address: Reg, offsets: &[u32], bytes: u32) {
        let Some((plan, _)) = self.plan(wave) else { return };
        let (addresses, active) = (&wave.registers.vector(address).0, wave.registers.exec());
        let lanes = (0..graph.target.lanes()).zip(addresses).filter(|&(lane, _)| active >> lane & 1 != 0);
        let each = |&offset: &u32| {
            let lanes = lanes.clone().map(|(lane, address)| (lane, address.wrapping_add(offset)));
            bank_cycles(&graph.target, &graph.insts[index as usize], bytes, lanes)
        };
        let cycles: u32 = offsets.iter().map(each).sum();
        plan.lds_cycles.push(cycles as u16);
    }
}

impl Turn<'_, '_> {
    #[inline]
    pub fn record_jump(&mut self, to: Option<u32>) {
        if let Some(recorder) = &mut self.shared.recorder {
            recorder.jump(self.launch, self.wave, self.index, to);
        }
    }

    /// To be called for each DS instruction that loads or stores, before it does.
    #[inline]
    pub fn record_lds_access(&mut self, address: Option<Reg>, offsets: &[u32], bytes: u32) {
        if let (Some(recorder), Some(address)) = (&mut self.shared.recorder, address) {
            recorder.lds_access(&self.launch.kernel.graph, self.index, self.wave, address, offsets, bytes);
        }
    }
}

impl<'a> Launch<'a> {
    /// As [`Launch::run`], and gives what the waves of the first compute unit did. Its places are those of
    /// [`Launch::graph`].
    pub fn record(&self, options: &Options, progress: &mut dyn FnMut(f64)) -> (Outcome<'_>, Workload) {
        let mut machine = self.execute(options, |machine| *machine.recorder() = Some(Box::default()), progress);
        let Recorder { groups, open, is_partial, .. } = *machine.recorder().take().unwrap_or_default();
        let is_partial = is_partial || !open.is_empty();
        (machine.finish(), Workload { groups, stands_for_all_simds: false, is_partial })
    }

    /// The kernel's instructions, with all that it may call.
    pub fn graph(&self) -> &'a Graph {
        &self.kernel.graph
    }

    /// How many of its waves are resident at once, if the grid has enough.
    pub fn occupancy(&self) -> Occupancy {
        self.setup.occupancy()
    }
}
