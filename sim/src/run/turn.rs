//! One wave's turn: it executes instructions until it ends, reaches a barrier or is too far ahead.

use super::code::{Action, Decoded, NOWHERE};
use super::control::Control;
use super::machine::{Group, Resident, Shared};
use super::{Detail, Fault, FaultKind, Launch, Stop};
use crate::alu::Unsupported;
use crate::checks::fault::{NO_CODE, UNALLOCATED};
use crate::{Issued, Program};
use analysis::flow::{Exit, Step};
use decoder::{Inst, Target};
use hardware::counters::Slot;
use hardware::weighing::Weighing;
use hardware::{Citation, Severity};

/// Why a turn is over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Pause {
    Overtaken,
    AtBarrier,
    Ended,
    /// The whole run is over.
    Stopped,
}

pub(super) struct Turn<'t, 'r> {
    pub launch: &'r Launch<'r>,
    pub wave: &'t mut Resident,
    pub group: &'t mut Group,
    pub shared: &'t mut Shared<'r>,
    /// The instruction at hand, the cycle of its issue, and its places on the counters.
    pub index: u32,
    pub cycle: u64,
    pub slots: &'r [Slot],
    /// The sum of [`Decoded::work`].
    pub work: [u64; 2],
    /// After this cycle other waves come first.
    horizon: u64,
}

impl<'t, 'r> Turn<'t, 'r> {
    pub fn new(
        launch: &'r Launch<'r>,
        wave: &'t mut Resident,
        group: &'t mut Group,
        shared: &'t mut Shared<'r>,
        horizon: u64,
    ) -> Turn<'t, 'r> {
        let cycle = wave.cycle();
        Turn { launch, wave, group, shared, index: 0, cycle, slots: &[], work: [0; 2], horizon }
    }

    pub fn run(&mut self) -> Pause {
        let (program, code) = (self.launch.facts.program(), &self.launch.code);
        if self.wave.pc == NOWHERE {
            return self.lose_control(code.entry_address);
        }
        // Whatever its clock says, the wave was chosen to go first.
        self.horizon = self.horizon.max(self.wave.cycle());
        loop {
            let Some(decoded) = code.insts.get(self.wave.pc as usize) else {
                return self.lose_control(self.address_after());
            };
            if decoded.is_shared && self.wave.cycle() > self.horizon {
                return Pause::Overtaken;
            }
            self.index = std::mem::replace(&mut self.wave.pc, decoded.next);
            match self.step(program, decoded) {
                Ok(()) => {}
                Err(Pause::AtBarrier) if decoded.next == NOWHERE => return self.lose_control(self.address_after()),
                Err(Pause::Ended) => {
                    self.record_jump(None);
                    self.wave.pc = self.index;
                    self.land(u64::MAX);
                    return Pause::Ended;
                }
                Err(pause) => return pause,
            }
        }
    }

    #[inline(always)]
    fn issue(&mut self, program: &mut Program<'r>, decoded: &Decoded) -> Issued {
        let mut exit = Exit::Local;
        match (&decoded.action, &self.launch.outside_lds) {
            (Action::Vector(op), Some(counters)) if !op.reaches_lds(&self.wave.registers) => {
                *program = program.with_counters(counters);
            }
            (Action::Control(Control::End), _) => exit = Exit::End,
            _ => {}
        }
        let step = Step { index: self.index, inst: self.inst(), exit };
        let Shared { schedule, violations, .. } = &mut *self.shared;
        self.wave.timed.issue(*program, program.as_written(step), schedule, &mut |it| violations.push(it))
    }

    #[inline(always)]
    fn step(&mut self, mut program: Program<'r>, decoded: &Decoded) -> Result<(), Pause> {
        let plain = program.plain[self.index as usize].as_ref();
        let issued = match plain.and_then(|plain| self.wave.timed.issue_plain(self.index, plain)) {
            Some(issued) => issued,
            None => self.issue(&mut program, decoded),
        };
        self.cycle = self.wave.origin + issued.cycle;
        self.shared.instructions += 1;
        self.work = [self.work[0] + u64::from(decoded.work[0]), self.work[1] + u64::from(decoded.work[1])];
        if self.wave.landings.is_due(issued.cycle) {
            self.land(issued.cycle);
        }
        if self.shared.violations.is_empty() && self.wave.history.is_none() {
            self.execute(program, decoded)
        } else {
            self.execute_carefully(program, decoded)
        }
    }

    #[inline(always)]
    pub fn execute(&mut self, program: Program<'r>, decoded: &Decoded) -> Result<(), Pause> {
        if let Action::Alu(op) = &decoded.action {
            op.execute(&mut self.wave.registers);
            return Ok(());
        }
        if !matches!(decoded.action, Action::Wait(_)) {
            self.slots = program.counters.slots(self.index);
            self.slots.iter().for_each(|slot| self.wave.progress.enter(slot.queue));
        }
        match &decoded.action {
            Action::Nothing | Action::Alu(_) => {}
            Action::Wait(left) => left.iter().for_each(|&(queue, count)| self.wave.progress.wait(queue, count)),
            Action::Control(control) => return self.control(*control, decoded.target),
            Action::Scalar(op) => self.scalar_memory(op),
            Action::Vector(op) => self.vector_memory(op),
            Action::Ds(op) => self.data_share(op),
            Action::Maintain => self.maintain_caches(),
            Action::Settle(left) => self.settle(left),
            &Action::Unallocated(regs) => {
                self.report(FaultKind::BadAccess, &UNALLOCATED, None, None, Detail::Unallocated(regs));
                return Err(self.stop(Stop::Fault));
            }
            &Action::Unsupported(cause) => return Err(self.refuse(cause)),
        }
        Ok(())
    }

    /// Takes a jump.
    #[inline]
    pub fn go_to(&mut self, place: u32) -> Result<(), Pause> {
        self.record_jump(Some(place));
        self.wave.pc = place;
        self.wave.timed.jump();
        if self.wave.cycle() > self.horizon { Err(Pause::Overtaken) } else { Ok(()) }
    }

    #[inline]
    pub fn target(&self) -> &'r Target {
        &self.launch.kernel.graph.target
    }

    #[inline]
    pub fn inst(&self) -> &'r Inst {
        &self.launch.kernel.graph.insts[self.index as usize]
    }

    pub fn address(&self) -> u64 {
        self.address_of(self.index)
    }

    pub fn address_of(&self, index: u32) -> u64 {
        self.launch.kernel.graph.addresses[index as usize]
    }

    pub fn address_after(&self) -> u64 {
        self.address() + u64::from(self.inst().size())
    }

    /// An error of the instruction at hand.
    #[cold]
    pub fn report(
        &mut self,
        kind: FaultKind,
        rule: &'static Citation,
        producer: Option<u32>,
        lane: Option<usize>,
        detail: Detail,
    ) {
        self.report_weighed(kind, Weighing { severity: Severity::Error, rule, doubt: None }, producer, lane, detail);
    }

    /// A fault of the instruction at hand that may be only a warning.
    #[cold]
    pub fn report_weighed(
        &mut self,
        kind: FaultKind,
        Weighing { severity, rule, doubt }: Weighing,
        producer: Option<u32>,
        lane: Option<usize>,
        detail: Detail,
    ) {
        let (consumer, producer) = (self.address(), producer.map(|index| self.address_of(index)));
        let (wave, lane, cycle) = (self.wave.id, lane.map(|lane| lane as u8), self.cycle);
        self.shared.faults.add(Fault {
            kind,
            severity,
            doubt,
            rule,
            consumer,
            producer,
            wave,
            lane,
            cycle,
            times: 1,
            detail,
        });
    }

    #[cold]
    pub fn stop(&mut self, stop: Stop) -> Pause {
        self.shared.stop = Some(stop);
        Pause::Stopped
    }

    #[cold]
    pub fn refuse(&mut self, cause: Unsupported) -> Pause {
        self.stop(Stop::Unsupported { address: self.address(), cause })
    }

    /// Ends the run at a module address where no instruction is known.
    #[cold]
    pub fn lose_control(&mut self, address: u64) -> Pause {
        let module = &self.launch.kernel.module;
        let bytes = module.function_at(address).and(module.bytes_from(address));
        if bytes.is_some_and(|bytes| Inst::decode(self.target(), bytes).is_err()) {
            return self.stop(Stop::Undecodable { address });
        }
        self.report(FaultKind::BadAccess, &NO_CODE, None, None, Detail::NoCode(address));
        self.stop(Stop::Fault)
    }
}
