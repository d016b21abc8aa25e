//! The chip: workgroups on compute units, their barriers, and the order in which waves take turns.
//!
//! Each wave has its own clock. The workgroup with the earliest wave runs next, and in it the earliest wave. Each may
//! get ahead of the others by a random lead before it has to stop at a memory access or a jump. Long leads keep a
//! workgroup in the host's caches.

use super::abi::UNSET;
use super::early::History;
use super::late::{Landings, Pool};
use super::memory::{Caches, Memory, SCRATCH, Scratch, View};
use super::race::Progress;
use super::record::Recorder;
use super::shadow::Shadow;
use super::turn::{Pause, Turn};
use super::{Detail, FaultKind, Launch, Options, Outcome, Stop, WaveId};
use crate::alu::Registers;
use crate::barrier::Barrier;
use crate::checks::fault::{ENDLESS_WAIT, Faults};
use crate::schedule::Seeded;
use crate::{Violation, Wave};
use decoder::Feature;
use hardware::hazards::Exposure;
use hardware::occupancy::SIMDS;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// For this many instructions no wave gets a lead, so that small kernels see the finest interleavings.
const EXACT_INSTRUCTIONS: u64 = 1 << 16;
const LONGEST_WAVE_LEAD: u32 = 1 << 12;
const LONGEST_GROUP_LEAD: u32 = 1 << 16;
const NEVER: u64 = u64::MAX;
/// Waves start, and leave a barrier, within this many cycles of each other.
const JITTER: u32 = 16;
/// A wave that is alone is still interrupted after this many cycles, for the budget and the progress.
const LONGEST_TURN: u64 = 1 << 20;
const INSTRUCTIONS_PER_REPORT: u64 = 1 << 20;

/// Where a wave sits.
#[derive(Clone, Copy, Debug)]
pub(super) struct Seat {
    pub unit: u32,
    pub simd: u32,
    pub slot: u32,
}

/// A wave on the chip. The next workgroup in its place takes it over.
pub(super) struct Resident {
    pub id: WaveId,
    pub seat: Seat,
    pub timed: Wave,
    /// The machine's cycle in which `timed` started.
    pub origin: u64,
    pub pc: u32,
    pub registers: Registers,
    pub landings: Landings,
    pub progress: Progress,
    pub scratch: Scratch,
    /// The address of its scratch, on chips that don't keep that in SGPRs.
    pub flat_scratch: u64,
    pub history: Option<Box<History>>,
    /// The barrier wait at which it stands.
    blocked_at: Option<u32>,
}

impl Resident {
    #[inline]
    pub fn cycle(&self) -> u64 {
        self.origin + self.timed.cycle()
    }

    pub fn hold_until(&mut self, cycle: u64) {
        self.timed.hold_until(cycle.saturating_sub(self.origin));
    }
}

/// What the waves of a workgroup share.
#[derive(Default)]
pub(super) struct Group {
    pub lds: Vec<u8>,
    pub shadow: Shadow,
    pub barrier: Barrier,
    pub view: View,
}

/// What all waves share.
pub(super) struct Shared<'a> {
    pub memory: Memory<'a>,
    pub caches: Caches,
    pub pool: Pool,
    pub schedule: Seeded,
    pub faults: Faults,
    pub stop: Option<Stop>,
    pub needs_history: bool,
    pub instructions: u64,
    /// What the instruction at hand ran into.
    pub violations: Vec<Violation>,
    pub recorder: Option<Box<Recorder>>,
}

/// What a run keeps only once it has turned out to be needed.
#[derive(Clone, Copy, Default)]
pub(super) struct Kept {
    /// What ALU instructions overwrote, which a hazard reads.
    pub history: bool,
    /// What stores overwrote, which a stale cache holds.
    pub old_values: bool,
}

pub(super) struct Machine<'r, 'a> {
    launch: &'r Launch<'a>,
    options: Options,
    shared: Shared<'r>,
    /// Those of group `n` start at `n * waves_per_group`.
    waves: Vec<Resident>,
    waves_per_group: usize,
    groups: Vec<Group>,
    /// For each SIMD, until when the work so far keeps its vector unit and its matrix unit busy.
    busy_until: Vec<[u64; 2]>,
    /// When each wave can run next.
    ready_at: Vec<u64>,
    /// The groups that can run, by their earliest waves.
    ready: BinaryHeap<Reverse<(u64, usize)>>,
    workgroups: u64,
    started: u64,
    ended: u64,
    cycles: u64,
}

impl<'r, 'a> Machine<'r, 'a> {
    pub fn new(launch: &'r Launch<'a>, options: &Options, keeps: Kept) -> Machine<'r, 'a> {
        let (setup, units) = (&launch.setup, options.compute_units.max(1));
        let (workgroups, groups) = (setup.workgroup_count(), setup.resident_workgroups(units));
        let (waves_per_group, scratch_stride) = (setup.most_waves(), setup.scratch_stride());
        let resident = |number: u32| {
            let (group, wave) = (number / waves_per_group, number % waves_per_group);
            let on_unit = group / units * waves_per_group + wave;
            let address = SCRATCH + u64::from(number) * u64::from(scratch_stride);
            Resident {
                id: WaveId::default(),
                seat: Seat { unit: group % units, simd: on_unit % SIMDS, slot: on_unit / SIMDS },
                timed: Wave::new(&launch.kernel.graph.target),
                origin: 0,
                pc: 0,
                registers: setup.registers.clone(),
                landings: Landings::default(),
                progress: Progress::default(),
                scratch: Scratch { address, bytes: vec![0; setup.scratch_bytes() as usize] },
                flat_scratch: 0,
                history: keeps.history.then(|| Box::new(History::new(&setup.registers))),
                blocked_at: None,
            }
        };
        let memory = Memory::new(launch);
        Machine {
            launch,
            options: *options,
            shared: Shared {
                caches: Caches::new(launch.kernel, units.min(groups), &memory, keeps.old_values),
                memory,
                pool: Pool::default(),
                schedule: Seeded::new(options.seed, 0, 0),
                faults: Faults::default(),
                stop: None,
                needs_history: false,
                instructions: 0,
                violations: Vec::new(),
                recorder: None,
            },
            waves: (0..groups * waves_per_group).map(resident).collect(),
            waves_per_group: waves_per_group as usize,
            groups: (0..groups).map(|_| Group::default()).collect(),
            busy_until: vec![[0; 2]; (units.min(groups) * SIMDS) as usize],
            ready_at: vec![NEVER; (groups * waves_per_group) as usize],
            ready: BinaryHeap::new(),
            workgroups,
            started: 0,
            ended: 0,
            cycles: 0,
        }
    }

    /// Has every result arrive at once.
    pub fn keep_order(&mut self) {
        let history = History::in_order(&self.launch.setup.registers);
        self.waves.iter_mut().for_each(|wave| wave.history = Some(Box::new(history.clone())));
    }

    pub fn recorder(&mut self) -> &mut Option<Box<Recorder>> {
        &mut self.shared.recorder
    }

    /// What the run lacked, if it ended for that.
    pub fn lacks(&self) -> Option<Kept> {
        let (history, old_values) = (self.shared.needs_history, self.shared.caches.needs_old_values);
        (history || old_values).then_some(Kept { history, old_values })
    }

    pub fn run(&mut self, progress: &mut dyn FnMut(f64)) {
        for group in 0..self.groups.len() {
            self.start_workgroup(group, 0);
            self.ready.push(Reverse((self.earliest(group).0, group)));
        }
        let (mut last_end, mut last_report) = (0, 0);
        while let Some(Reverse((_, group))) = self.ready.pop() {
            let others = self.ready.peek().map_or(NEVER, |&Reverse((cycle, _))| cycle);
            let horizon = others.saturating_add(self.lead(LONGEST_GROUP_LEAD));
            while let (cycle, number) = self.earliest(group)
                && cycle != NEVER
            {
                if cycle > horizon {
                    self.ready.push(Reverse((cycle, group)));
                    break;
                }
                self.ready_at[number] = NEVER;
                let own_horizon = self.earliest(group).0.saturating_add(self.lead(LONGEST_WAVE_LEAD));
                match self.take_turn(number, horizon.min(own_horizon), others) {
                    Pause::Overtaken => self.ready_at[number] = self.waves[number].cycle(),
                    Pause::AtBarrier => {}
                    Pause::Ended => {
                        last_end = self.shared.instructions;
                        self.end_wave(number);
                    }
                    Pause::Stopped => return,
                }
                if self.shared.caches.needs_old_values {
                    return;
                }
                self.release_waves(group);
                if self.shared.instructions - last_end > self.options.budget {
                    let Resident { id: wave, pc, .. } = self.waves[number];
                    let address = self.launch.kernel.graph.addresses[pc as usize];
                    self.shared.stop =
                        Some(Stop::Budget { address, wave, has_backlog: self.started < self.workgroups });
                    return;
                }
                if self.shared.instructions - last_report >= INSTRUCTIONS_PER_REPORT {
                    last_report = self.shared.instructions;
                    progress(self.ended as f64 / self.workgroups as f64);
                }
            }
        }
        self.report_deadlocks();
    }

    /// The wave of a group that can run first, and when.
    fn earliest(&self, group: usize) -> (u64, usize) {
        let first = group * self.waves_per_group;
        self.ready_at[first..][..self.waves_per_group].iter().copied().zip(first..).min().unwrap_or((NEVER, first))
    }

    fn lead(&mut self, longest: u32) -> u64 {
        let is_exact = self.shared.instructions < EXACT_INSTRUCTIONS;
        // One in five is none.
        if is_exact { 0 } else { self.shared.schedule.below(longest + longest / 4).saturating_sub(longest / 4).into() }
    }

    fn report_deadlocks(&mut self) {
        for number in 0..self.waves.len() {
            if let Some(index) = self.waves[number].blocked_at {
                let mut turn = self.turn(number, 0);
                turn.index = index;
                turn.report(FaultKind::Deadlock, &ENDLESS_WAIT, None, None, Detail::None);
                turn.stop(Stop::Fault);
            }
        }
    }

    pub fn finish(mut self) -> Outcome<'r> {
        if self.shared.stop.is_some() {
            // What has been accessed so far may be the reason.
            for number in 0..self.waves.len() {
                let mut turn = self.turn(number, 0);
                turn.check_unfinished_lds_accesses();
                turn.leave_caches();
            }
        }
        let Shared { memory, faults, stop, instructions, .. } = self.shared;
        Outcome { instructions, cycles: self.cycles, faults: faults.sorted(), stop, buffers: memory.into_buffers() }
    }

    fn turn(&mut self, number: usize, horizon: u64) -> Turn<'_, 'r> {
        let group = &mut self.groups[number / self.waves_per_group];
        Turn::new(self.launch, &mut self.waves[number], group, &mut self.shared, horizon)
    }

    /// `others` is the earliest clock in the other groups.
    fn take_turn(&mut self, number: usize, horizon: u64, others: u64) -> Pause {
        let start = self.waves[number].cycle();
        let mut turn = self.turn(number, horizon.min(start + LONGEST_TURN.min(self.options.budget)));
        let pause = turn.run();
        let (work, index) = (turn.work, turn.index);

        // The waves of a SIMD queue for its units: a turn can't end before the work ahead of it and its own is done.
        // Their idle time is lost only once every wave is past it.
        let settled = start.min(others);
        let wave = &mut self.waves[number];
        for (busy, work) in self.busy_until[(wave.seat.unit * SIMDS + wave.seat.simd) as usize].iter_mut().zip(work) {
            if work > 0 {
                let is_contended = *busy > settled;
                *busy = settled.max(*busy) + work;
                if is_contended {
                    wave.hold_until(*busy);
                }
            }
        }
        wave.blocked_at = (pause == Pause::AtBarrier).then_some(index);
        self.cycles = self.cycles.max(wave.cycle());
        pause
    }

    /// Lets the waves go on whose barrier has completed.
    fn release_waves(&mut self, group: usize) {
        let Group { barrier, shadow, .. } = &mut self.groups[group];
        if !barrier.lets_any_pass() {
            return;
        }
        let first = group * self.waves_per_group;
        let waves = &mut self.waves[first..][..self.waves_per_group];
        let waiting = waves.iter().filter(|wave| wave.blocked_at.is_some());
        // A wave that queued for its SIMD reached the barrier later than its signal says.
        let completed_at = waiting.map(Resident::cycle).fold(barrier.completed_at(), u64::max);
        for (number, wave) in waves.iter_mut().enumerate() {
            if wave.blocked_at.is_some() && barrier.pass(number) {
                wave.blocked_at = None;
                shadow.pass_barrier(number);
                wave.hold_until(completed_at);
                let jitter = u64::from(self.shared.schedule.below(JITTER));
                self.ready_at[first + number] = wave.cycle() + jitter;
            }
        }
    }

    fn end_wave(&mut self, number: usize) {
        let mut turn = self.turn(number, 0);
        turn.publish_lds_accesses(true);
        turn.leave_caches();
        let (group, cycle) = (number / self.waves_per_group, self.waves[number].cycle());
        let barrier = &mut self.groups[group].barrier;
        if let Some(cycle) = barrier.leave(number % self.waves_per_group, cycle) {
            self.ended += 1;
            if self.started < self.workgroups {
                self.start_workgroup(group, cycle);
            }
        }
    }

    fn start_workgroup(&mut self, place: usize, cycle: u64) {
        let (setup, target) = (&self.launch.setup, &self.launch.kernel.graph.target);
        let ([width, height, _], linear) = (setup.workgroups, self.started as u32);
        let workgroup = [linear % width, linear / width % height, linear / width / height];
        self.started += 1;
        let (count, group) = (setup.waves(workgroup), &mut self.groups[place]);
        group.lds.resize(setup.lds_bytes as usize, 0);
        unset(&mut group.lds);
        group.shadow.restart(count as usize, setup.lds_bytes);
        group.barrier = Barrier::new(count);
        group.view = View::default();
        for (number, wave) in (place * self.waves_per_group..).zip(0..count as u8) {
            let resident = &mut self.waves[number];
            resident.id = WaveId { workgroup, wave };
            resident.timed.restart(Exposure::at_entry(target, true));
            resident.origin = cycle + u64::from(self.shared.schedule.below(JITTER));
            resident.pc = self.launch.code.entry;
            resident.progress = Progress::default();
            resident.flat_scratch = if target.has(Feature::ArchitectedScratch) { resident.scratch.address } else { 0 };
            resident.history.iter_mut().for_each(|history| history.forget());
            unset(&mut resident.scratch.bytes);
            setup.start(&mut resident.registers, resident.id, resident.scratch.address);
            self.ready_at[number] = resident.origin;
            self.shared.recorder.iter_mut().for_each(|recorder| recorder.start(place as u32, resident));
        }
    }
}

fn unset(bytes: &mut [u8]) {
    let (words, rest) = bytes.as_chunks_mut();
    words.fill(UNSET.to_le_bytes());
    rest.fill(u8::MAX);
}
