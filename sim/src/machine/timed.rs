//! The clock of `run`: each wave is a timed [`Wave`] with random latencies, and its results arrive late.
//!
//! What a timed wave runs into goes to the check for it: [`LateResults`] or [`HazardCheck`].
//!
//! A kernel is *sound* if no path has a missing wait or a hazard, which holds for most. There is then nothing to run into,
//! and nothing can tell when a register gets its result. So it gets that at once, and time passes in a simpler way, by
//! [`Pace`]. Copies into LDS are still late, since it depends on their addresses whether anything runs into them.

use super::awaited::awaits_everything;
use super::{Clock, Occupation, Residency};
use crate::barrier::BarrierId;
use crate::checks::FaultLog;
use crate::checks::hazards::HazardCheck;
use crate::checks::late_results::{LateResult, LateResults};
use crate::counter_queues::CounterQueues;
use crate::execute::abi::LaunchSetup;
use crate::execute::code::{Action, Code, Decoded};
use crate::execute::memory::{Footprint, LdsAccess, Use};
use crate::execute::writeback::{Block, Destination, Writeback};
use crate::execute::{Context, NewWorkgroup, Observer, WaveSlot, WaveState};
use crate::program::Program;
use crate::schedule::{Latencies, Seeded};
use crate::verify::HazardsAhead;
use crate::wave::{Breach, Sighting, Violation, Wave};
use analysis::flow::{Exit, InstIndex, Step};
use decoder::{Inst, Traits};
use hardware::counters::{Counter, Queue, Slot};
use hardware::hazards::Exposure;
use hardware::occupancy::SIMDS;
use hardware::timing::{Pipeline, SLEEP_CYCLES, Timing};

/// Waves start, and leave a barrier, within this many cycles of each other.
const JITTER: u32 = 16;

/// What an instruction of a sound kernel does with a counter.
#[derive(Clone, Copy)]
enum CounterStep {
    /// It waits until no more than so many operations are left there.
    Awaits(Counter, u8),
    /// It waits for room, and stays there for a random time.
    Enters(Slot),
}

/// What this clock needs to know of one instruction; in a sound kernel, of the whole run of arithmetic that one starts.
struct Pace {
    /// The cycles until its wave can issue the next.
    issue: u64,
    /// The cycles for which it keeps the other waves of its SIMD from the vector unit, and from the matrix unit.
    occupation: Occupation,
    /// A load from LDS enters none, and so takes no time in a sound kernel, unless that spins on LDS.
    counter_steps: Box<[CounterStep]>,
}

impl Pace {
    fn of(program: Program, index: InstIndex, inst: &Inst, polls_lds: bool) -> Pace {
        let (cost, counters) = (program.cost(index), program.counters);
        let occupation = match cost.pipeline {
            Some((Pipeline::Matrix, held)) => [cost.issue, held],
            Some((_, held)) => [cost.issue.max(held), 0],
            None => [if inst.is_valu() { cost.issue } else { 0 }, 0],
        };
        let only_loads = inst.is(Traits::LOAD) && !inst.is(Traits::STORE | Traits::ATOMIC);
        let waits = counters.effect(index).waits.iter().map(|(counter, count)| CounterStep::Awaits(counter, count));
        let slots = counters.slots(index).iter().filter(|slot| slot.queue != Queue::Lds || !only_loads || polls_lds);
        let counter_steps = waits.chain(slots.map(|&slot| CounterStep::Enters(slot))).collect();
        Pace { issue: cost.issue.into(), occupation: occupation.map(u64::from), counter_steps }
    }
}

/// What this clock needs to know of a kernel, for all its launches.
pub struct TimedCode {
    /// One for each instruction.
    paces: Vec<Pace>,
    /// A kernel that reads a clock doesn't count as sound, so that it sees every stall.
    pub is_sound: bool,
    /// Whether a hazard may need old values or the latest instructions, so that a run has to keep those.
    pub needs_history: bool,
}

impl TimedCode {
    /// `polls_lds` says that some loop waits for a value in LDS.
    pub(crate) fn new(code: &Code, hazards: HazardsAhead, polls_lds: bool) -> TimedCode {
        let program = code.facts.program();
        let pace = |(index, inst)| Pace::of(program, index, inst, polls_lds);
        let mut paces = Vec::from_iter(InstIndex::enumerate(&program.graph.insts).map(pace));
        let tells_time = |it: &Decoded| matches!(it.action, Action::Control(control) if control.tells_time());
        let is_sound = hazards == HazardsAhead::None && !code.insts.iter().any(tells_time) && awaits_everything(code);
        for first in (0..paces.len()).rev().filter(|&first| is_sound && code.insts[first].arithmetic_run > 1) {
            let Pace { issue, occupation, .. } = paces[first + 1];
            paces[first].issue += issue;
            add(&mut paces[first].occupation, occupation);
        }
        TimedCode { paces, is_sound, needs_history: hazards == HazardsAhead::WithHistory }
    }
}

#[inline(always)]
fn add(sum: &mut Occupation, [vector, matrix]: Occupation) {
    *sum = [sum[0] + vector, sum[1] + matrix];
}

/// The time of the wave in one slot.
struct TimedSlot {
    wave: Wave,
    /// The machine's cycle in which `wave` started.
    origin: u64,
    /// In a sound kernel `wave` issues nothing and only keeps the time, and these are its counters.
    counters: CounterQueues<()>,
    results: LateResults,
    /// How long all the waves in the slot have kept the units of their SIMD busy.
    occupied: Occupation,
}

impl TimedSlot {
    #[inline]
    fn cycle(&self) -> u64 {
        self.origin + self.wave.cycle()
    }

    fn hold_until(&mut self, cycle: u64) {
        self.wave.hold_until(cycle.saturating_sub(self.origin));
    }

    /// Starts the instruction at hand in [`TimedSlot::counters`], as soon as there is room.
    #[inline(never)]
    fn enter(&mut self, cx: &Context, slot: Slot, stream: &mut Seeded) {
        if let Some(oldest) = self.counters.make_room(slot.counter, cx.counters.capacity(slot.counter)) {
            self.wave.hold_until(oldest.cycle);
        }
        let latency = stream.latency(cx.index, slot.queue, Timing::of(cx.target()).memory(slot.queue));
        self.counters.add(slot, self.wave.cycle() + latency, ());
    }

    /// Lets the time of an instruction pass, and gives the wave's cycle before that.
    #[inline(always)]
    fn advance(&mut self, pace: &Pace) -> u64 {
        let cycle = self.wave.cycle();
        self.wave.hold_until(cycle + pace.issue);
        cycle
    }
}

pub struct TimedWaves<'r> {
    log: &'r FaultLog,
    program: Program<'r>,
    paces: &'r [Pace],
    is_sound: bool,
    seed: u64,
    /// The random stream of the workgroup in each slot.
    streams: Vec<Seeded>,
    slots: Vec<TimedSlot>,
    hazards: HazardCheck,
    /// What the instruction at hand ran into.
    violations: Vec<Violation>,
    /// For each SIMD, until when the work so far keeps its vector unit and its matrix unit busy.
    busy_until: Vec<Occupation>,
    /// The cycles for which the slice at hand has occupied those two.
    occupied: Occupation,
    horizon: u64,
}

impl<'r> TimedWaves<'r> {
    pub fn new(
        log: &'r FaultLog,
        code: &'r Code,
        timed: &'r TimedCode,
        setup: &LaunchSetup,
        residency: Residency,
        seed: u64,
    ) -> Self {
        let program = code.facts.program();
        let slot = |_| TimedSlot {
            wave: Wave::new(&program.graph.target),
            origin: 0,
            counters: CounterQueues::new(),
            results: LateResults::default(),
            occupied: [0; 2],
        };
        let with_history = || HazardCheck::with_history(&setup.registers, residency.wave_slots());
        TimedWaves {
            log,
            program,
            paces: &timed.paces,
            is_sound: timed.is_sound,
            seed,
            streams: (0..residency.workgroup_slots).map(|number| Seeded::of_workgroup(seed, number)).collect(),
            slots: (0..residency.wave_slots()).map(slot).collect(),
            hazards: timed.needs_history.then(with_history).unwrap_or_default(),
            violations: Vec::new(),
            busy_until: vec![[0; 2]; (residency.compute_units * SIMDS) as usize],
            occupied: [0; 2],
            horizon: 0,
        }
    }

    /// Gives how long the waves in each slot have kept their SIMD busy, and gets ready for waves that start in cycle 0.
    pub fn take_occupations(&mut self) -> Vec<Occupation> {
        self.busy_until.fill([0; 2]);
        self.slots.iter_mut().map(|slot| std::mem::take(&mut slot.occupied)).collect()
    }

    /// Issues the instruction at hand, and checks that it doesn't come too early.
    #[inline(never)]
    fn issue_and_check(&mut self, cx: &mut Context, decoded: &Decoded) {
        let (slot, index) = (&mut self.slots[cx.wave.slot], cx.index);
        let program = self.program.with_counters(cx.counters);
        let exit = if decoded.ends_wave() { Exit::End } else { Exit::Local };
        let op = program.as_written(Step { index, inst: cx.inst(), exit });
        let stream = &mut self.streams[cx.wave.workgroup_slot];
        let issued = slot.wave.issue(program, op, stream, &mut |violation| self.violations.push(violation));
        self.log.cycle.set(slot.origin + issued.cycle);
        slot.results.write_due(cx, issued.cycle);
        if !self.violations.is_empty() {
            self.report_violations(cx);
        }
        if self.hazards.keeps_history() {
            self.hazards.before(cx, matches!(decoded.action, Action::Alu(_)));
        }
    }

    /// Issues the instruction at hand in a sound kernel.
    #[inline(always)]
    fn issue_unchecked(&mut self, cx: &mut Context, pace: &Pace) {
        let slot = &mut self.slots[cx.wave.slot];
        for &counter_step in &pace.counter_steps {
            match counter_step {
                CounterStep::Awaits(counter, count) => {
                    if let Some(last) = slot.counters.fall_to(counter, count) {
                        slot.wave.hold_until(last.cycle);
                    }
                }
                CounterStep::Enters(entered) => slot.enter(cx, entered, &mut self.streams[cx.wave.workgroup_slot]),
            }
        }
        let cycle = slot.advance(pace);
        self.log.cycle.set(slot.origin + cycle);
        slot.results.write_due(cx, cycle);
    }

    /// Hands what the instruction at hand ran into to the checks.
    #[cold]
    fn report_violations(&mut self, cx: &Context) {
        for violation in self.violations.drain(..) {
            if let Breach::InFlight { conflict, counter, value, cycles } = violation.breach {
                let saw = Sighting::InFlight { counter: counter.name(cx.target()), value, cycles };
                let results = &mut self.slots[cx.wave.slot].results;
                results.report_missing_wait(self.log, cx, violation.producer, conflict, counter, saw);
            } else {
                self.hazards.report(self.log, cx, violation);
            }
        }
    }
}

impl Observer for TimedWaves<'_> {
    fn workgroup_starts(&mut self, workgroup: &NewWorkgroup) {
        let stream = &mut self.streams[workgroup.slot];
        *stream = Seeded::of_workgroup(self.seed, workgroup.number);
        for wave in workgroup.waves {
            let slot = &mut self.slots[wave.slot];
            slot.wave.restart(Exposure::at_entry(&self.program.graph.target, true));
            slot.counters = CounterQueues::new();
            slot.origin = workgroup.cycle + u64::from(stream.below(JITTER));
            self.hazards.restart(wave.slot);
        }
    }

    #[inline(always)]
    fn takes_run(&mut self, cx: &Context) -> bool {
        if self.is_sound {
            let pace = &self.paces[cx.wave.pc];
            add(&mut self.occupied, pace.occupation);
            self.slots[cx.wave.slot].advance(pace);
        }
        self.is_sound
    }

    #[inline(always)]
    fn before(&mut self, cx: &mut Context, decoded: &Decoded) {
        let pace = &self.paces[cx.index];
        add(&mut self.occupied, pace.occupation);
        if self.is_sound { self.issue_unchecked(cx, pace) } else { self.issue_and_check(cx, decoded) }
    }

    #[inline(always)]
    fn after(&mut self, cx: &mut Context) {
        self.hazards.after(cx);
    }

    #[inline(always)]
    fn defers(&mut self, cx: &Context, Slot { queue, .. }: Slot, writeback: Writeback) -> bool {
        if self.is_sound && !matches!(writeback.to, Destination::Lds { .. }) {
            return false;
        }
        let slot = &mut self.slots[cx.wave.slot];
        let due = if self.is_sound { slot.counters.youngest(queue) } else { slot.wave.completion(queue) };
        let result = LateResult::new(cx, due, writeback);
        slot.results.add(result, queue == Queue::Lds);
        true
    }

    fn follows_copies(&mut self, cx: &mut Context, slot: Slot) {
        self.slots[cx.wave.slot].results.show_copies(cx, slot);
    }

    fn announces_copies(&mut self, cx: &mut Context, slot: Slot) {
        self.slots[cx.wave.slot].results.announce_copies(cx, slot);
    }

    fn passes_barrier(&mut self, wave: &WaveState, _: BarrierId) {
        self.slots[wave.slot].results.hear_of_copies();
    }

    #[inline(always)]
    fn accesses_lds(&mut self, cx: &Context, access: &LdsAccess, _: &Block) {
        let results = &mut self.slots[cx.wave.slot].results;
        if results.copies > 0 && !access.is_copy_into_lds {
            // A read of one place may be the look at a barrier in LDS.
            if results.has_announced
                && access.purpose == Use::Read
                && access.footprint.bounds().len() <= size_of::<u64>()
            {
                results.hear_of_copies();
            }
            results.check_copies(self.log, cx, access.footprint);
            if let Some(add) = access.second {
                results.check_copies(self.log, cx, Footprint { add, ..access.footprint });
            }
        }
    }

    #[inline]
    fn jumps(&mut self, cx: &Context) {
        self.slots[cx.wave.slot].wave.jump();
    }

    fn sleeps(&mut self, cx: &Context, units: u32) {
        let slot = &mut self.slots[cx.wave.slot];
        slot.hold_until(slot.cycle() + u64::from(units) * SLEEP_CYCLES);
    }

    fn wave_ends(&mut self, cx: &mut Context) {
        self.slots[cx.wave.slot].results.write_due(cx, u64::MAX);
    }

    #[inline(always)]
    fn interrupts(&self, cx: &Context) -> bool {
        self.cycle(cx.wave.slot) > self.horizon
    }

    fn timestamp(&self) -> u64 {
        self.log.cycle.get()
    }
}

impl Clock for TimedWaves<'_> {
    #[inline(always)]
    fn cycle(&self, wave: WaveSlot) -> u64 {
        self.slots[wave].cycle()
    }

    fn begin_slice(&mut self, horizon: u64) {
        (self.horizon, self.occupied) = (horizon, [0; 2]);
    }

    /// The waves of a SIMD queue for its units: a slice can't end before the work ahead of it and its own is done. Their
    /// idle time is lost only once every wave is past it.
    fn end_slice(&mut self, wave: &WaveState, settled: u64) {
        let (units, slot) = (&mut self.busy_until[wave.hw_id.simd_on_chip()], &mut self.slots[wave.slot]);
        add(&mut slot.occupied, self.occupied);
        for (busy, &occupied) in units.iter_mut().zip(&self.occupied) {
            if occupied == 0 {
                continue;
            }
            let is_contended = *busy > settled;
            *busy = settled.max(*busy) + occupied;
            if is_contended {
                slot.hold_until(*busy);
            }
        }
    }

    fn leave_barrier(&mut self, wave: &WaveState, cycle: u64) -> u64 {
        self.slots[wave.slot].hold_until(cycle);
        self.cycle(wave.slot) + u64::from(self.streams[wave.workgroup_slot].below(JITTER))
    }
}
