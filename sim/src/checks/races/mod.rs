//! Finds races in LDS and in buffers by the order that barriers, flags and locks give, and not by the timing of the run.
//!
//! [`order`] knows what each wave is sure to come after. A barrier joins the vector [`clock`]s of a workgroup, and the
//! read of a flag takes in those of its writers ([`flags`]). Machine code has no mark for an atomic load or store, so
//! [`code`] and [`recent`] tell which accesses are meant as such, by the rules in [`handover`].
//! [`lds`] and [`global`] keep the latest accesses to each
//! byte, and ask the order about those that a new access meets.

mod clock;
mod code;
mod flags;
mod global;
mod handover;
mod lds;
mod order;
mod recent;
mod report;

pub use code::RaceFacts;
pub use global::Unmixed;

use super::FaultLog;
use super::writers::WaveSets;
use crate::alu::Lanes;
use crate::barrier::BarrierId;
use crate::caches::Action;
use crate::execute::abi::LaunchSetup;
use crate::execute::memory::{BufferAccess, LdsAccess, Loaded, Regions};
use crate::execute::writeback::Block;
use crate::execute::{Context, NewWorkgroup, Observer, WaveState, WorkgroupSlot};
use crate::workgroup::ResultUses;
use global::Buffers;
use lds::{Lds, Patterns};
use order::Order;
use recent::RecentAccesses;
use report::Reporter;
use std::cell::RefCell;

/// What the checks of LDS and of buffers both work with.
struct Common<'r> {
    code: &'r RaceFacts<'r>,
    order: Order<'r>,
    /// One for each wave slot.
    recent: Vec<RecentAccesses>,
    patterns: Patterns,
    reporter: Reporter<'r>,
    /// Whether a load that a copy overtakes has its result read. The proof for LDS asks the same.
    result_uses: RefCell<ResultUses<'r>>,
}

pub struct Races<'r> {
    common: Common<'r>,
    /// One for each workgroup slot.
    lds: Vec<Lds>,
    buffers: Buffers<'r>,
    idle_loads: &'r WaveSets,
}

impl<'r> Races<'r> {
    /// Every access to the regions in `watched` is kept from the start, and each of `idle_loads` is passed over.
    pub fn new(
        log: &'r FaultLog,
        code: &'r RaceFacts<'r>,
        setup: &'r LaunchSetup<'r>,
        workgroup_slots: u32,
        watched: &Regions,
        idle_loads: &'r WaveSets,
        unmixed: Unmixed,
    ) -> Self {
        let common = Common {
            code,
            order: Order::new(&code.queues, setup, workgroup_slots),
            recent: (0..workgroup_slots * setup.most_waves()).map(|_| RecentAccesses::default()).collect(),
            patterns: Patterns::new(setup.lds_bytes),
            reporter: Reporter::new(log),
            result_uses: RefCell::new(ResultUses::new(code.graph)),
        };
        let lds = (0..workgroup_slots).map(|_| Lds::default()).collect();
        Races { common, lds, buffers: Buffers::new(setup, watched, unmixed), idle_loads }
    }

    /// An estimate of the host memory that the check takes, for a launch that reads and writes `bytes` of buffers.
    pub fn host_bytes(bytes: u64) -> u64 {
        Buffers::host_bytes(bytes)
    }

    /// Forgets the accesses to buffers so far, for a caller that makes sure that no later wave touches their bytes.
    pub fn forget_buffers(&mut self) {
        self.buffers.forget();
    }

    /// Whether it has logged a race that a workgroup which it has not seen could excuse.
    pub fn needs_other_workgroups(&self) -> bool {
        self.common.reporter.has_unexcused
    }

    /// The regions of which it has dropped early accesses that later ones could race with. Another run can watch them.
    pub fn partly_checked(&self) -> Regions {
        self.buffers.partly_checked()
    }
}

impl Observer for Races<'_> {
    fn workgroup_starts(&mut self, workgroup: &NewWorkgroup) {
        self.common.order.start(workgroup);
        self.lds[workgroup.slot].restart(workgroup.waves.len());
        for wave in workgroup.waves {
            self.common.recent[wave.slot].clear();
            self.common.reporter.wave_starts();
        }
    }

    #[inline(always)]
    fn accesses_lds(&mut self, cx: &Context, access: &LdsAccess, data: &Block) {
        self.lds[cx.wave.workgroup_slot].access(&mut self.common, cx, access, data);
    }

    #[inline(always)]
    fn stores(&mut self, cx: &Context, access: BufferAccess, data: &[Lanes]) {
        self.buffers.write(&mut self.common, cx, access, data);
    }

    #[inline(always)]
    fn loaded(&mut self, cx: &Context, access: BufferAccess, _: &mut Loaded) {
        if !self.idle_loads.has(cx.index.position(), cx.wave.id.wave) {
            self.buffers.load(&mut self.common, cx, access);
        }
    }

    fn controls_caches(&mut self, cx: &Context) {
        if let Some(Action::Maintain { invalidates, .. }) = self.common.code.policy.action(cx.inst()) {
            self.common.order.invalidate(cx.wave, invalidates);
        }
    }

    fn signals_barrier(&mut self, cx: &Context, barrier: BarrierId) {
        self.common.order.signal(cx.wave, barrier);
    }

    fn completes_barrier(&mut self, workgroup: WorkgroupSlot, barrier: BarrierId) {
        self.common.order.complete(workgroup, barrier);
    }

    fn passes_barrier(&mut self, wave: &WaveState, barrier: BarrierId) {
        self.common.order.pass_barrier(wave, barrier);
        self.lds[wave.workgroup_slot].pass_barrier(wave.in_group(), &self.common.order.of(wave).completed);
    }

    fn wave_ends(&mut self, cx: &mut Context) {
        self.common.order.end(cx.wave);
        self.common.reporter.wave_ends();
    }
}
