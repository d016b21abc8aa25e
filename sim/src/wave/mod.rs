//! One wave in time. It has no interlock that the chip lacks: an instruction that comes too early
//! issues all the same, and is reported.

mod hazards;
mod memory;

use crate::program::{Op, Plain, Program};
use crate::schedule::{Latencies, Schedule};
use analysis::flow::{Exit, InstIndex, Step};
use decoder::{Target, Traits};
use hardware::counters::{Claim, Conflict, Counter, Queue};
use hardware::hazards::{Exposure, Mark, Sources};
use hardware::timing::Timing;
use hazards::Window;
use memory::MemoryOps;

/// An instruction that came too early.
#[derive(Clone, Copy, Debug)]
pub struct Violation {
    /// The earlier instruction's place in the graph.
    pub producer: InstIndex,
    /// That of the one that came too early.
    pub consumer: InstIndex,
    /// What it ran into.
    pub breach: Breach,
}

/// What an instruction ran into.
#[derive(Clone, Copy, Debug)]
pub enum Breach {
    /// A memory operation that was still in flight.
    InFlight {
        /// The rule, and the registers that the two instructions share.
        conflict: Conflict,
        /// The counter that held the operation.
        counter: Counter,
        /// The value of that counter.
        value: u32,
        /// The cycles since the operation issued.
        cycles: u64,
    },
    /// A hazard that lasts for a number of wait states.
    WaitStates {
        /// The rule's number.
        rule: u8,
        /// How many had passed.
        passed: u8,
        /// How many it asks for.
        needed: u8,
    },
    /// A hazard that nothing had ended.
    Open {
        /// The rule's number.
        rule: u8,
        /// Who holds that it is open.
        sources: Sources,
    },
}

/// What the simulator saw when an instruction came too early.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sighting {
    /// The producer was still in flight.
    InFlight {
        /// The counter that held it, as the target's waits spell it.
        counter: &'static str,
        /// The counter's value.
        value: u32,
        /// The cycles since the producer issued.
        cycles: u64,
    },
    /// Too few wait states had passed.
    WaitStates {
        /// How many had.
        passed: u32,
        /// How many the rule asks for.
        needed: u32,
    },
    /// Nothing had ended the hazard.
    Unmitigated {
        /// The instructions between the two.
        between: u32,
    },
    /// Another wave's access to LDS was in flight, and no barrier held this wave back.
    NoBarrier,
}

/// When an instruction executed.
#[derive(Clone, Copy, Debug)]
pub struct Issued {
    /// The cycle of its issue; for a wait, of its release.
    pub cycle: u64,
    /// The cycles for which it was held back.
    pub stall: u64,
}

/// The timing state of one wave.
///
/// Times are kept on a clock that never goes back, so that a new run needs no register cleared.
#[derive(Clone)]
pub struct Wave {
    timing: &'static Timing,
    now: u64,
    started: u64,
    /// When each ALU result can be read, on chips that wait for it.
    ready: Box<[u64]>,
    pipelines: [u64; 3],
    memory: MemoryOps,
    window: Window,
}

impl Wave {
    /// A wave with nothing in flight.
    pub fn new(target: &Target) -> Wave {
        let timing = Timing::of(target);
        Wave {
            timing,
            now: 0,
            started: 0,
            ready: vec![0; if timing.interlocks { Plain::SLOTS } else { 0 }].into(),
            pipelines: [0; 3],
            memory: MemoryOps::new(),
            window: Window::default(),
        }
    }

    /// Lets everything finish, and starts counting cycles again.
    pub fn restart(&mut self, exposure: Exposure) {
        self.now = self.memory.drain_all(self.now) + u64::from(u16::MAX);
        self.started = self.now;
        self.window.reset(exposure);
    }

    /// The cycles since the start.
    #[inline]
    pub fn cycle(&self) -> u64 {
        self.now - self.started
    }

    /// The cycle in which the youngest operation of a queue completes.
    #[inline]
    pub fn completion(&self, queue: Queue) -> u64 {
        self.memory.completion(queue) - self.started
    }

    /// Keeps the wave from issuing before `cycle`, as a barrier or another wave does.
    pub fn hold_until(&mut self, cycle: u64) {
        self.now = self.now.max(self.started + cycle);
    }

    /// Takes the branch that has just issued.
    #[inline]
    pub fn jump(&mut self) {
        self.now += u64::from(self.timing.jump - self.timing.branch);
    }

    /// The value of a counter.
    pub fn counter(&self, counter: Counter) -> u32 {
        self.memory.value(counter, self.now)
    }

    /// Whether an operation that the instruction at `producer` issued still has `claim`.
    pub(crate) fn has_in_flight(&self, producer: InstIndex, claim: &Claim) -> bool {
        self.memory.has_in_flight(producer, claim, self.now)
    }

    /// Whether the instruction at `producer` has left a hazard of `rule` that is still open, as `mark`.
    pub(crate) fn has_mark(&self, producer: InstIndex, rule: u8, mark: Mark) -> bool {
        self.window.has_mark(producer, rule, mark)
    }

    /// Runs a function from its start for as long as `schedule` leads on. `observe` gets each
    /// instruction's place as it issues, and `report` each one that comes too early.
    pub fn run(
        &mut self,
        program: Program,
        schedule: &mut impl Schedule,
        mut observe: impl FnMut(InstIndex, Issued),
        mut report: impl FnMut(Violation),
    ) {
        let graph = program.graph;
        self.restart(Exposure::at_entry(&graph.target, graph.is_entry));
        let mut next = schedule.next_block(None, &graph.entries);
        while let Some(block) = next {
            let left = &graph.blocks[block];
            let mut index = left.insts.start;
            // The last instruction may meet other code, and any patched one is not what it was.
            let plain_end = if left.exit == Exit::Local { left.insts.end } else { left.insts.last() };
            let mut detour = program.next_patched(index).min(plain_end);
            loop {
                for plain in &program.plain[index.up_to(detour)] {
                    let Some(issued) = plain.as_ref().and_then(|plain| self.issue_plain(index, plain)) else { break };
                    observe(index, issued);
                    index = index.next();
                }
                if index == left.insts.end {
                    break;
                }
                let exit = if index.next() == left.insts.end { left.exit } else { Exit::Local };
                let step = Step { index, inst: &graph.insts[index], exit };
                let op = if index == detour { program.op(step) } else { Some(program.as_written(step)) };
                if let Some(op) = op {
                    observe(index, self.issue_in_full(program, op, schedule, &mut report));
                }
                index = index.next();
                if index > detour {
                    detour = program.next_patched(index).min(plain_end).max(index);
                }
            }
            next = schedule.next_block(Some(block), &left.next);
            if next.is_some_and(|next| graph.blocks[next].insts.start != left.insts.end) {
                self.jump();
            }
        }
    }

    /// Does what [`Wave::issue_in_full`] would, unless the instruction may run into something.
    #[inline(always)]
    fn issue_plain(&mut self, index: InstIndex, plain: &Plain) -> Option<Issued> {
        if self.memory.may_claim(plain.touched) || !self.window.step_plain(index, plain) {
            return None;
        }
        let (arrived, mut now) = (self.now, self.now);
        if let Some(ready) = self.ready.first_chunk_mut::<{ Plain::SLOTS }>() {
            let slot = |reg: u16| usize::from(reg) % Plain::SLOTS;
            now = plain.sources.iter().fold(arrived, |now, &source| now.max(ready[slot(source)]));
            plain.results.iter().for_each(|&result| ready[slot(result)] = now + u64::from(plain.latency));
        }
        self.now = now + u64::from(plain.issue);
        Some(Issued { cycle: now - self.started, stall: now - arrived })
    }

    /// Executes one instruction.
    #[inline(always)]
    pub fn issue(
        &mut self,
        program: Program,
        op: Op,
        schedule: &mut impl Latencies,
        report: &mut impl FnMut(Violation),
    ) -> Issued {
        match program.plain_of(op).and_then(|plain| self.issue_plain(op.step.index, plain)) {
            Some(issued) => issued,
            None => self.issue_in_full(program, op, schedule, report),
        }
    }

    /// The same with no short cut.
    #[inline(always)]
    fn issue_in_full(
        &mut self,
        program: Program,
        op: Op,
        schedule: &mut impl Latencies,
        report: &mut impl FnMut(Violation),
    ) -> Issued {
        let Op { step, cost, .. } = op;
        let arrived = self.now;
        let may_be_skipped = step.inst.is(Traits::MAY_BE_SKIPPED);
        let is_skipped = may_be_skipped && schedule.skips(step.index);
        let effect = program.counters.effect(step.index);
        let is_active = effect.is_active && !is_skipped;
        if is_active {
            self.now = self.memory.admit(program.counters, op, self.now);
        }
        if self.timing.interlocks {
            self.await_operands(op);
        }
        if let Some((pipeline, held)) = cost.pipeline {
            let free = &mut self.pipelines[pipeline as usize];
            self.now = self.now.max(*free);
            *free = self.now + u64::from(held);
        }
        let issued = Issued { cycle: self.cycle(), stall: self.now - arrived };

        self.memory.check(program.counters, step, self.now, report);
        if program.hazards.has_rules() {
            self.window.step(program.hazards, op, may_be_skipped && !is_skipped, report);
        }
        if is_active && effect.takes_slots {
            self.memory.launch(program.counters, step.index, self.now, self.timing, schedule);
        }
        if cost.latency > 0 && self.timing.interlocks {
            let ready = self.now + u64::from(cost.latency);
            for regs in step.inst.results().map(|result| result.regs()) {
                self.ready[usize::from(regs.first.0)..usize::from(regs.end())].fill(ready);
            }
        }
        self.now += u64::from(cost.issue);
        match step.exit {
            Exit::UnknownCall => self.now = self.memory.wait(&program.counters.call_drains(), self.now),
            Exit::End => self.now = self.memory.drain_all(self.now),
            _ => {}
        }
        issued
    }

    #[inline]
    fn await_operands(&mut self, op: Op) {
        for regs in op.step.inst.sources().map(|source| source.regs()) {
            // Nearly all are ready, and a search for one that isn't is quicker than a maximum.
            let ready = &self.ready[usize::from(regs.first.0)..usize::from(regs.end())];
            while let Some(&later) = ready.iter().rev().find(|&&ready| ready > self.now) {
                self.now = later;
            }
        }
    }
}
