//! The slots of the chip, and where on it each lies.

use super::Options;
use crate::execute::abi::LaunchSetup;
use crate::execute::memory::{SCRATCH, Scratch};
use crate::execute::{HwId, WaitProgress, WaveId, WaveSlot, WaveState, WorkgroupSlot};
use analysis::flow::InstIndex;
use hardware::occupancy::SIMDS;
use std::ops::Range;

/// How much of a launch is on the chip at a time. Observers size their tables by this.
#[derive(Clone, Copy)]
pub struct Residency {
    /// The compute units that get any workgroup.
    pub compute_units: u32,
    pub workgroup_slots: u32,
    pub waves_per_workgroup: u32,
    /// How many workgroups start together, in slots that follow each other.
    pub cluster_size: u32,
}

impl Residency {
    pub fn of(setup: &LaunchSetup, options: &Options) -> Residency {
        // Each workgroup of a cluster has a compute unit of its own, and two clusters at least are on different dies.
        let cluster_size = setup.clusters.size();
        let engines = (options.compute_units / cluster_size).max(if cluster_size > 1 { 2 } else { 1 });
        let workgroup_slots = setup.resident_workgroups(engines * cluster_size);
        let compute_units = workgroup_slots.min(engines * cluster_size);
        Residency { compute_units, workgroup_slots, waves_per_workgroup: setup.most_waves(), cluster_size }
    }

    /// The same chip with room for only one cluster.
    pub fn for_one_cluster(self) -> Residency {
        Residency { workgroup_slots: self.cluster_size, ..self }
    }

    pub fn cluster_slots(self) -> usize {
        (self.workgroup_slots / self.cluster_size) as usize
    }

    /// The number of the cluster slot that a workgroup slot belongs to.
    pub(super) fn cluster_of(self, workgroup: WorkgroupSlot) -> usize {
        (workgroup.0 / self.cluster_size) as usize
    }

    pub(super) fn workgroups_of(self, cluster: usize) -> impl Iterator<Item = WorkgroupSlot> {
        (cluster as u32 * self.cluster_size..).take(self.cluster_size as usize).map(WorkgroupSlot)
    }

    pub fn wave_slots(self) -> u32 {
        self.workgroup_slots * self.waves_per_workgroup
    }

    /// The numbers of the wave slots that belong to a workgroup slot.
    pub(super) fn waves_of(self, workgroup: WorkgroupSlot) -> Range<usize> {
        let first = (workgroup.0 * self.waves_per_workgroup) as usize;
        first..first + self.waves_per_workgroup as usize
    }

    /// Workgroups are dealt out to the compute units, and the waves of a unit to its SIMDs.
    pub(super) fn hw_id(self, slot: WaveSlot) -> HwId {
        let (workgroup, wave) = (slot.0 / self.waves_per_workgroup, slot.0 % self.waves_per_workgroup);
        let on_unit = workgroup / self.compute_units * self.waves_per_workgroup + wave;
        let (compute_unit, simd) = (workgroup % self.compute_units, on_unit % SIMDS);
        HwId { shader_engine: compute_unit / self.cluster_size, compute_unit, simd, wave: on_unit / SIMDS }
    }

    /// The wave slots of a cluster slot.
    pub(super) fn waves_of_cluster(self, cluster: usize) -> impl Iterator<Item = WaveSlot> {
        let count = self.cluster_size * self.waves_per_workgroup;
        (cluster as u32 * count..).take(count as usize).map(WaveSlot)
    }

    pub(super) fn empty_wave(self, setup: &LaunchSetup, slot: WaveSlot) -> WaveState {
        let address = SCRATCH + u64::from(slot.0) * u64::from(setup.scratch_stride());
        WaveState {
            id: WaveId::default(),
            slot,
            workgroup_slot: WorkgroupSlot(slot.0 / self.waves_per_workgroup),
            hw_id: self.hw_id(slot),
            pc: InstIndex::FIRST,
            registers: setup.registers.clone(),
            progress: WaitProgress::default(),
            scratch: Scratch { address, bytes: vec![0; setup.scratch_bytes() as usize] },
            load_starts: [0; _],
            hostcall: None,
            flat_scratch: 0,
            cluster_status: 0,
            cluster_completions: 0,
        }
    }
}
