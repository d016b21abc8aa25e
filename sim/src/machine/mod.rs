//! The dispatcher: workgroups on compute units, their barriers, and the order in which waves execute.
//!
//! Each wave has its own time, which a [`Clock`] keeps. The workgroup with the earliest wave executes next, and in it
//! the earliest wave. Each may get ahead of the others by a random lead before it has to stop at a memory access or a
//! jump. Long leads keep a workgroup in the host's caches.

mod awaited;
mod clock;
mod residency;
mod timed;
mod timeline;

pub use clock::{Clock, InstructionClock};
pub use residency::Residency;
pub use timed::{TimedCode, TimedWaves};
pub use timeline::{Occupation, Timeline};

use crate::barrier::{Barrier, BarrierId, CountedBarrier, NamedBarriers, WaveInGroup};
use crate::checks::FaultLog;
use crate::checks::fault::{Detail, ENDLESS_WAIT, FaultKind, NO_CODE, Stop, TRAPPED, UNALLOCATED};
use crate::execute::abi::{LaunchSetup, fill_unset};
use crate::execute::code::Code;
use crate::execute::memory::Memory;
use crate::execute::memory::hostcall::Printed;
use crate::execute::writeback::Pool;
use crate::execute::{Context, Executor, Halt, NewWorkgroup, Observer, Pause};
use crate::execute::{WaveId, WaveSlot, WaveState, WorkgroupSlot};
use crate::schedule::Seeded;
use analysis::flow::InstIndex;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// For this many instructions no wave gets a lead, so that small kernels see the finest interleavings.
pub const EXACT_INSTRUCTIONS: u64 = 1 << 16;
const LONGEST_WAVE_LEAD: u32 = 1 << 12;
const LONGEST_WORKGROUP_LEAD: u32 = 1 << 16;
const NEVER: u64 = u64::MAX;
/// A wave that is alone is still interrupted after this many cycles, for the budget, the progress and a cancellation.
const LONGEST_SLICE: u64 = 1 << 20;
const INSTRUCTIONS_PER_REPORT: u64 = 1 << 20;

/// The machine and the timing of one run.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// It decides every latency, and the order of the waves.
    pub seed: u64,
    /// How many compute units (on RDNA, workgroup processors) share the workgroups.
    pub compute_units: u32,
    /// The run stops after this many instructions in which no wave has ended.
    pub budget: u64,
}

impl Default for Options {
    fn default() -> Options {
        Options { seed: 0, compute_units: 4, budget: 100_000_000 }
    }
}

/// What the waves of a workgroup share.
#[derive(Default)]
struct Workgroup {
    lds: Vec<u8>,
    barrier: Barrier,
    named: NamedBarriers,
    /// Whether it is among the [`ReadyWorkgroups`].
    is_queued: bool,
}

/// The workgroups that have a wave which can execute, by the cycle of their earliest.
type ReadyWorkgroups = BinaryHeap<Reverse<(u64, WorkgroupSlot)>>;

/// What the workgroups of a cluster share.
#[derive(Clone, Default)]
struct Cluster {
    /// Its members are the workgroups that have not ended.
    barrier: CountedBarrier,
    last_end: u64,
}

/// One run of a launch. `C` keeps its time, and `O` is whatever else observes it.
pub struct Machine<'r, 'm, C, O> {
    code: &'r Code<'r>,
    setup: &'r LaunchSetup<'r>,
    residency: Residency,
    budget: u64,
    log: &'r FaultLog,
    pub memory: Memory<'m>,
    pub observers: (C, O),
    pool: Pool,
    leads: Seeded,
    clusters: Vec<Cluster>,
    workgroups: Vec<Workgroup>,
    waves: Vec<WaveState>,
    /// For each wave slot, the cycle in which it can execute next.
    ready_at: Vec<u64>,
    /// For each wave slot, the barrier wait at which it stands, and the barrier.
    blocked_at: Vec<Option<(InstIndex, BarrierId)>>,
    /// The numbers of the workgroups to execute, if not all of the grid.
    pub only: Option<Vec<u32>>,
    /// For this many instructions no wave gets a lead.
    pub exact_instructions: u64,
    /// How many workgroups of the grid have started, and how many have ended.
    started: u64,
    ended: u64,
    pub instructions: u64,
    /// The latest cycle that any wave has come to.
    pub cycles: u64,
    pub printed: Printed,
}

impl<'r, 'm, C: Clock, O: Observer> Machine<'r, 'm, C, O> {
    pub fn new(
        code: &'r Code<'r>,
        setup: &'r LaunchSetup<'r>,
        memory: Memory<'m>,
        residency: Residency,
        options: &Options,
        log: &'r FaultLog,
        observers: (C, O),
    ) -> Self {
        let empty_workgroup = |_| Workgroup { lds: vec![0; setup.lds_bytes as usize], ..Workgroup::default() };
        Machine {
            code,
            setup,
            residency,
            budget: options.budget,
            log,
            memory,
            observers,
            pool: Pool::default(),
            leads: Seeded::of_dispatcher(options.seed, 0),
            clusters: vec![Cluster::default(); residency.cluster_slots()],
            workgroups: (0..residency.workgroup_slots).map(empty_workgroup).collect(),
            waves: (0..residency.wave_slots()).map(|slot| residency.empty_wave(setup, WaveSlot(slot))).collect(),
            ready_at: vec![NEVER; residency.wave_slots() as usize],
            blocked_at: vec![None; residency.wave_slots() as usize],
            only: None,
            exact_instructions: EXACT_INSTRUCTIONS,
            started: 0,
            ended: 0,
            instructions: 0,
            cycles: 0,
            printed: Printed::default(),
        }
    }

    /// Gets a machine that has room for one cluster ready to execute the one with this `number`, from cycle 0. It stands
    /// in the cluster slot `slot` of the whole chip.
    pub fn restart_with_cluster(&mut self, number: u32, slot: usize, seed: u64) {
        self.only = Some(self.setup.clusters.members(number).collect());
        self.leads = Seeded::of_dispatcher(seed, number);
        (self.started, self.ended, self.instructions, self.cycles) = (0, 0, 0, 0);
        for (wave, on_chip) in self.waves.iter_mut().zip(self.residency.waves_of_cluster(slot)) {
            wave.hw_id = self.residency.hw_id(on_chip);
        }
    }

    /// Executes the grid, and tells why if it stops before the end. Now and then `progress` is told what share of the
    /// workgroups has ended. `is_cancelled` is asked before each slice. An obstacle to a draft counts as that too, and so does
    /// a log that is abandoned.
    pub fn run(&mut self, progress: &mut dyn FnMut(f64), is_cancelled: &dyn Fn() -> bool) -> Option<Stop> {
        let stop = self.dispatch(progress, is_cancelled).err().or_else(|| self.report_deadlocks())?;
        // What the waves have accessed so far may be the reason.
        for slot in (0..self.residency.wave_slots()).map(WaveSlot) {
            let wave = &self.waves[slot];
            // A slot that has never had a wave has no id yet.
            let number = WaveInGroup((slot.0 % self.residency.waves_per_workgroup) as u8);
            if self.workgroups[wave.workgroup_slot].barrier.is_member(number) {
                self.tell_of_end(slot);
            }
        }
        Some(stop)
    }

    /// Executes waves until none can go on.
    fn dispatch(&mut self, progress: &mut dyn FnMut(f64), is_cancelled: &dyn Fn() -> bool) -> Result<(), Stop> {
        let (mut ready, total) = (ReadyWorkgroups::new(), self.total());
        for cluster in 0..self.clusters.len() {
            self.start_cluster(cluster, 0);
            for workgroup in self.residency.workgroups_of(cluster) {
                self.enqueue(&mut ready, workgroup);
            }
        }
        let (mut last_end, mut last_report) = (0, 0);
        while let Some(Reverse((_, workgroup))) = ready.pop() {
            self.workgroups[workgroup].is_queued = false;
            let others = ready.peek().map_or(NEVER, |&Reverse((cycle, _))| cycle);
            let horizon = others.saturating_add(self.lead(LONGEST_WORKGROUP_LEAD));
            while let (cycle, slot) = self.earliest(workgroup)
                && cycle != NEVER
            {
                if cycle > horizon {
                    self.enqueue(&mut ready, workgroup);
                    break;
                }
                if is_cancelled() || self.memory.obstacle().is_some() || self.log.is_abandoned.get() {
                    return Err(Stop::Cancelled { address: self.address_of(slot) });
                }
                self.ready_at[slot] = NEVER;
                let own_horizon = self.earliest(workgroup).0.saturating_add(self.lead(LONGEST_WAVE_LEAD));
                if self.execute_slice(slot, horizon.min(own_horizon), others)? == Pause::Ended {
                    last_end = self.instructions;
                    self.end_wave(slot);
                }
                self.release_waves(workgroup);
                if self.instructions - last_end > self.budget {
                    let (address, wave) = (self.address_of(slot), self.waves[slot].id);
                    return Err(Stop::Budget { address, wave, has_backlog: self.started < total });
                }
                if self.instructions - last_report >= INSTRUCTIONS_PER_REPORT {
                    last_report = self.instructions;
                    progress(self.ended as f64 / total as f64);
                }
                // The horizon was set without the workgroups that wake now.
                if self.residency.cluster_size > 1 && self.wake_cluster(&mut ready, workgroup) {
                    self.enqueue(&mut ready, workgroup);
                    break;
                }
            }
        }
        Ok(())
    }

    /// Adds a workgroup to `ready`, and tells so, unless it is there already or has no wave that can execute.
    fn enqueue(&mut self, ready: &mut ReadyWorkgroups, workgroup: WorkgroupSlot) -> bool {
        let cycle = self.earliest(workgroup).0;
        let is_new = cycle != NEVER && !self.workgroups[workgroup].is_queued;
        if is_new {
            self.workgroups[workgroup].is_queued = true;
            ready.push(Reverse((cycle, workgroup)));
        }
        is_new
    }

    /// Lets the other workgroups of a cluster go on, after its barrier or its start. Tells whether any was idle.
    fn wake_cluster(&mut self, ready: &mut ReadyWorkgroups, executing: WorkgroupSlot) -> bool {
        let mut has_woken = false;
        for other in self.residency.workgroups_of(self.residency.cluster_of(executing)).filter(|&it| it != executing) {
            self.release_waves(other);
            has_woken |= self.enqueue(ready, other);
        }
        has_woken
    }

    /// How many workgroups it is to execute.
    fn total(&self) -> u64 {
        self.only.as_ref().map_or(self.setup.workgroup_count(), |only| only.len() as u64)
    }

    /// Where in the module a wave stands.
    fn address_of(&self, slot: WaveSlot) -> u64 {
        let addresses = &self.code.kernel.graph.addresses;
        addresses.get(self.waves[slot].pc.position()).copied().unwrap_or(self.code.entry_address)
    }

    /// The wave of a workgroup that can execute first, and when.
    fn earliest(&self, workgroup: WorkgroupSlot) -> (u64, WaveSlot) {
        let slots = self.residency.waves_of(workgroup);
        let (mut earliest, mut chosen) = (NEVER, slots.start);
        for slot in slots {
            if self.ready_at[slot] < earliest {
                (earliest, chosen) = (self.ready_at[slot], slot);
            }
        }
        (earliest, WaveSlot(chosen as u32))
    }

    fn lead(&mut self, longest: u32) -> u64 {
        let is_exact = self.instructions < self.exact_instructions;
        // One in five is none.
        if is_exact { 0 } else { self.leads.below(longest + longest / 4).saturating_sub(longest / 4).into() }
    }

    fn executor(&mut self, slot: WaveSlot) -> Executor<'_, 'm, (C, O)> {
        self.log.cycle.set(self.observers.0.cycle(slot));
        let wave = &mut self.waves[slot];
        let Workgroup { lds, barrier, named, .. } = &mut self.workgroups[wave.workgroup_slot];
        let cluster = &mut self.clusters[self.residency.cluster_of(wave.workgroup_slot)].barrier;
        let (code, memory, pool) = (self.code, &mut self.memory, &mut self.pool);
        let (graph, counters) = (&code.kernel.graph, code.facts.program().counters);
        let cx = Context { code, graph, wave, lds, memory, pool, index: InstIndex::FIRST, counters, slots: &[] };
        Executor { cx, barrier, named, cluster, observer: &mut self.observers, instructions: 0 }
    }

    /// Lets a wave execute up to about the cycle `horizon`. `others` is the earliest cycle in the other workgroups.
    fn execute_slice(&mut self, slot: WaveSlot, horizon: u64, others: u64) -> Result<Pause, Stop> {
        let (log, start) = (self.log, self.observers.0.cycle(slot));
        // Whatever its clock says, the wave was chosen to go first.
        self.observers.0.begin_slice(horizon.clamp(start, start + LONGEST_SLICE.min(self.budget)));
        let mut executor = self.executor(slot);
        let pause = executor.run();
        let result =
            if let Pause::Halted(halt) = pause { Err(report_halt(log, &executor.cx, halt)) } else { Ok(pause) };
        let (index, instructions) = (executor.cx.index, executor.instructions);

        self.instructions += instructions;
        if let Some(hostcall) = &mut self.waves[slot].hostcall {
            self.printed.append(std::mem::take(&mut hostcall.printed));
        }
        self.observers.0.end_slice(&self.waves[slot], start.min(others));
        let end = self.observers.0.cycle(slot);
        self.cycles = self.cycles.max(end);
        match pause {
            Pause::Interrupted => self.ready_at[slot] = end,
            Pause::AtBarrier(barrier) => self.blocked_at[slot] = Some((index, barrier)),
            Pause::Ended | Pause::Halted(_) => {}
        }
        result
    }

    /// Lets the waves go on whose barrier has completed.
    fn release_waves(&mut self, workgroup: WorkgroupSlot) {
        let Workgroup { barrier, named, .. } = &mut self.workgroups[workgroup];
        if !barrier.lets_any_pass() && named.allocated() == 0 && self.residency.cluster_size == 1 {
            return;
        }
        let cluster = &self.clusters[self.residency.cluster_of(workgroup)].barrier;
        let waves = &mut self.waves[self.residency.waves_of(workgroup)];
        let waiting = waves.iter().filter(|wave| matches!(self.blocked_at[wave.slot], Some((_, BarrierId::Workgroup))));
        // A wave that queued for its SIMD reached the barrier later than its signal says.
        let completed_at = waiting.map(|wave| self.observers.0.cycle(wave.slot)).fold(barrier.completed_at(), u64::max);
        for wave in waves {
            let Some((_, awaited)) = self.blocked_at[wave.slot] else { continue };
            let released_at = match awaited {
                BarrierId::Workgroup => barrier.pass(wave.in_group()).then_some(completed_at),
                BarrierId::Cluster => cluster.pass(&mut wave.cluster_completions),
                BarrierId::Named(_) => named.pass(wave.in_group()),
            };
            if let Some(cycle) = released_at {
                self.blocked_at[wave.slot] = None;
                self.observers.passes_barrier(wave, awaited);
                self.ready_at[wave.slot] = self.observers.0.leave_barrier(wave, cycle);
            }
        }
    }

    fn report_deadlocks(&mut self) -> Option<Stop> {
        let (log, mut stop) = (self.log, None);
        for slot in (0..self.residency.wave_slots()).map(WaveSlot) {
            if let Some((index, _)) = self.blocked_at[slot] {
                let cx = Context { index, ..self.executor(slot).cx };
                log.add(log.fault(&cx, FaultKind::Deadlock, &ENDLESS_WAIT, Detail::None));
                stop = Some(Stop::Fault);
            }
        }
        stop
    }

    fn tell_of_end(&mut self, slot: WaveSlot) {
        let Executor { mut cx, observer, .. } = self.executor(slot);
        observer.wave_ends(&mut cx);
    }

    fn end_wave(&mut self, slot: WaveSlot) {
        self.tell_of_end(slot);
        let (number, workgroup_slot) = (self.waves[slot].in_group(), self.waves[slot].workgroup_slot);
        let barrier = &mut self.workgroups[workgroup_slot].barrier;
        let Some(cycle) = barrier.leave(number, self.observers.0.cycle(slot)) else { return };
        self.ended += 1;
        let number = self.residency.cluster_of(workgroup_slot);
        let cluster = &mut self.clusters[number];
        cluster.last_end = cluster.last_end.max(cycle);
        if cluster.barrier.leave(cycle) {
            self.observers.completes_barrier(workgroup_slot, BarrierId::Cluster);
        }
        if cluster.barrier.members == 0 {
            let free_at = cluster.last_end;
            self.start_cluster(number, free_at);
        }
    }

    /// Starts the next cluster of the grid in a cluster slot, if there is one.
    fn start_cluster(&mut self, cluster: usize, cycle: u64) {
        if self.started < self.total() {
            self.clusters[cluster] =
                Cluster { barrier: CountedBarrier::new(self.residency.cluster_size), last_end: cycle };
            self.residency.workgroups_of(cluster).for_each(|slot| self.start_workgroup(slot, cycle));
        }
    }

    fn start_workgroup(&mut self, slot: WorkgroupSlot, cycle: u64) {
        let in_order = || self.setup.clusters.dispatched(self.started as u32);
        let number = self.only.as_ref().map_or_else(in_order, |only| only[self.started as usize]);
        let workgroup = self.setup.workgroup_at(number);
        self.started += 1;
        let count = self.setup.waves(workgroup);
        fill_unset(&mut self.workgroups[slot].lds);
        self.workgroups[slot].barrier = Barrier::new(count);
        self.workgroups[slot].named = NamedBarriers::new(self.setup.named_barriers(), count);
        let waves = &mut self.waves[self.residency.waves_of(slot)][..count as usize];
        for (wave, state) in (0..).zip(waves.iter_mut()) {
            self.setup.start(state, WaveId { workgroup, wave }, self.code.entry);
        }
        self.observers.workgroup_starts(&NewWorkgroup { slot, number, waves, cycle });
        waves.iter().for_each(|wave| self.ready_at[wave.slot] = self.observers.0.cycle(wave.slot));
    }
}

/// Reports the fault for which a wave has halted, if it is one, and tells why the run stops.
#[cold]
fn report_halt(log: &FaultLog, cx: &Context, halt: Halt) -> Stop {
    let (kind, rule, detail) = match halt {
        Halt::Undecodable(address) => return Stop::Undecodable { address },
        Halt::Unsupported(cause) => return Stop::Unsupported { address: cx.address(), cause },
        Halt::Trap => (FaultKind::Trap, &TRAPPED, Detail::None),
        Halt::Unallocated(regs) => (FaultKind::BadAccess, &UNALLOCATED, Detail::Unallocated(regs)),
        Halt::NoCode(address) => (FaultKind::BadAccess, &NO_CODE, Detail::NoCode(address)),
    };
    log.add(log.fault(cx, kind, rule, detail));
    Stop::Fault
}
