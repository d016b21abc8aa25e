//! Reports the hazards that a wave runs into, and has the consumer read the old value of what it is too early for.
//!
//! Each is weighed as `verify` weighs it, on the path that the wave took. Only an error gives an old value.

use super::FaultLog;
use super::fault::{Detail, Fault, FaultKind};
use super::stale_values::{compare, first_wrong, read};
use crate::alu::{Lanes, Registers};
use crate::execute::code::{Code, NOWHERE};
use crate::execute::memory::lanes_of;
use crate::execute::{Context, WaveSlot};
use crate::program::Program;
use crate::wave::{self, Breach, Sighting};
use analysis::flow::{Graph, InstIndex};
use decoder::{Access, Inst, Reg, Regs};
use hardware::hazards::{LONGEST_RULE, Sources};
use hardware::weighing::{Between, Dependence, Violation, Weighing, weigh};
use hardware::{Citation, Severity};
use std::collections::VecDeque;

/// The instructions that a wave executed last, the latest first, as far back as a rule counts wait states.
#[derive(Clone, Default)]
pub struct Latest(VecDeque<InstIndex>);

impl Latest {
    #[inline]
    pub fn add(&mut self, index: InstIndex) {
        self.0.truncate(LONGEST_RULE.into());
        self.0.push_front(index);
    }

    /// What the instructions since `producer` last executed do to a hazard.
    fn between(&self, graph: &Graph, dependence: &Dependence, producer: InstIndex) -> Between {
        let since = self.0.iter().take_while(|&&index| index != producer);
        since.fold(Between::default(), |between, &index| dependence.passing(between, &graph.insts[index]))
    }
}

/// A hazard that a wave has run into, with its weight on the path that the wave took.
#[derive(Clone, Copy)]
pub struct Hazard {
    producer: InstIndex,
    consumer: InstIndex,
    weighing: Weighing,
    registers: Option<Regs>,
    saw: Option<Sighting>,
    /// Whether the consumer reads what its registers held before the producer.
    pub gives_old_value: bool,
}

impl Hazard {
    /// `None` if the violation is no hazard, or has no weight. Without the `latest` instructions it weighs the most.
    pub fn of_violation(code: &Code, latest: Option<&Latest>, violation: wave::Violation) -> Option<Hazard> {
        let (rule, sources, saw) = match violation.breach {
            Breach::InFlight { .. } => return None,
            Breach::WaitStates { rule, passed, needed } => {
                (rule, Sources::all(), Some(Sighting::WaitStates { passed: passed.into(), needed: needed.into() }))
            }
            Breach::Open { rule, sources } => (rule, sources, None),
        };
        let wave::Violation { producer, consumer, .. } = violation;
        let Program { graph, hazards, .. } = code.facts.program();
        let (rule, earlier, later) = (hazards.rule(rule), &graph.insts[producer], &graph.insts[consumer]);
        let between = match (latest, Dependence::of(&graph.target, rule, earlier, later), saw) {
            (Some(latest), Some(dependence), Some(Sighting::WaitStates { .. })) => {
                latest.between(graph, &dependence, producer)
            }
            _ => Between::default(),
        };
        let weighing = weigh(&graph.target, Violation::Hazard { rule, sources, between })?;
        let common = |a: Access| later.accesses().iter().map(move |b| a.regs().common(b.regs()));
        let registers = earlier.results().flat_map(common).find(|regs| regs.count > 0);
        let gives_old_value = gives_old_value(code, weighing.severity, weighing.rule);
        Some(Hazard { producer, consumer, weighing, registers, saw, gives_old_value })
    }

    /// It as a fault of the wave at hand, which shows no value.
    pub fn fault(&self, log: &FaultLog, cx: &Context) -> Fault {
        let detail = Detail::Early { registers: self.registers, saw: self.saw, value: None };
        let fault = log.weighed(cx, FaultKind::Hazard, self.weighing, self.producer, detail);
        Fault { consumer: cx.address_of(self.consumer), ..fault }
    }
}

/// Whether the consumer of a hazard with this weight reads an old value.
pub fn gives_old_value(code: &Code, severity: Severity, rule: &Citation) -> bool {
    severity == Severity::Error && !code.kernel.harmless.contains(&rule.name)
}

/// What each register of a wave held before the ALU last wrote it, and which instruction that was.
#[derive(Clone)]
struct History {
    before: Registers,
    writers: Vec<InstIndex>,
    latest: Latest,
}

impl History {
    /// Keeps the registers that `inst` is about to write. `writer` is its place, if it is an ALU instruction.
    fn keep(&mut self, registers: &Registers, inst: &Inst, writer: InstIndex) {
        for regs in inst.results().map(|result| result.regs()) {
            self.writers[usize::from(regs.first.0)..usize::from(regs.end())].fill(writer);
            match regs.first.is_vector() {
                _ if writer == NOWHERE => {}
                true => registers.simd.run(
                    #[inline(always)]
                    || {
                        for reg in regs.iter() {
                            *self.before.vector_mut(reg) = *registers.vector(reg);
                        }
                    },
                ),
                false => regs.iter().for_each(|reg| self.before.set_scalar(reg, registers.scalar(reg))),
            }
        }
    }

    fn writer(&self, reg: Reg) -> InstIndex {
        self.writers[usize::from(reg.0)]
    }
}

fn write(registers: &mut Registers, reg: Reg, value: &Lanes) {
    if reg.is_vector() { *registers.vector_mut(reg) = *value } else { registers.set_scalar(reg, value.0[0]) }
}

#[derive(Default)]
pub struct HazardCheck {
    /// One for each wave slot; or none, in a kernel that needs none on any path.
    histories: Vec<History>,
    /// The registers whose new values the instruction at hand does not see yet, with those values.
    hidden: Vec<(Reg, Lanes)>,
    /// If that is an ALU instruction, its active lanes.
    alu_lanes: Option<u64>,
}

impl HazardCheck {
    /// A check that keeps old values, which slows every instruction down. The default one only reports.
    pub fn with_history(registers: &Registers, wave_slots: u32) -> HazardCheck {
        let history =
            History { before: registers.clone(), writers: vec![NOWHERE; Reg::COUNT], latest: Latest::default() };
        HazardCheck { histories: vec![history; wave_slots as usize], ..HazardCheck::default() }
    }

    #[inline]
    pub fn keeps_history(&self) -> bool {
        !self.histories.is_empty()
    }

    /// Gets ready for a new wave.
    pub fn restart(&mut self, slot: WaveSlot) {
        if self.keeps_history() {
            self.histories[slot].writers.fill(NOWHERE);
            self.histories[slot].latest.0.clear();
        }
    }

    /// Reports a hazard that the instruction at hand has run into, with the old value that it reads.
    pub fn report(&mut self, log: &FaultLog, cx: &Context, violation: wave::Violation) {
        let history = self.histories.get(cx.wave.slot.0 as usize);
        let latest = history.map(|history| &history.latest);
        let Some(hazard) = Hazard::of_violation(cx.code, latest, violation) else { return };
        let Hazard { producer, registers, saw, .. } = hazard;
        let (mut lane, mut value) = (None, None);
        if let Some(history) = history.filter(|_| hazard.gives_old_value) {
            let (now, known) = (&cx.wave.registers, self.hidden.len());
            let read_regs = cx.inst().sources().flat_map(|source| source.regs().iter());
            self.hidden
                .extend(read_regs.filter(|&reg| history.writer(reg) == producer).map(|reg| (reg, read(now, reg))));
            let compared = |&(reg, right)| compare(reg, now.all_lanes(), read(&history.before, reg), right);
            (lane, value) = first_wrong(self.hidden[known..].iter().flat_map(compared));
        }
        let detail = Detail::Early { registers, saw, value };
        log.add(Fault { lane, detail, ..hazard.fault(log, cx) });
    }

    /// Keeps what the instruction at hand will overwrite, and puts the old values that it must read in their registers.
    pub fn before(&mut self, cx: &mut Context, is_alu: bool) {
        let Some(history) = self.histories.get_mut(cx.wave.slot.0 as usize) else { return };
        history.latest.add(cx.index);
        let (inst, registers) = (cx.inst(), &mut cx.wave.registers);
        let writer = if is_alu { cx.index } else { NOWHERE };
        if self.hidden.is_empty() {
            return history.keep(registers, inst, writer);
        }
        let stale: Vec<Lanes> = self.hidden.iter().map(|&(reg, _)| read(&history.before, reg)).collect();
        history.keep(registers, inst, writer);
        self.hidden.iter().zip(&stale).for_each(|(&(reg, _), stale)| write(registers, reg, stale));
        self.alu_lanes = is_alu.then(|| registers.exec());
    }

    /// Puts the new values back, but for the lanes that the instruction has written itself.
    #[inline(always)]
    pub fn after(&mut self, cx: &mut Context) {
        if !self.hidden.is_empty() {
            self.restore(cx);
        }
    }

    #[cold]
    fn restore(&mut self, cx: &mut Context) {
        for (reg, mut value) in self.hidden.drain(..) {
            if let Some(active) = self.alu_lanes.filter(|_| cx.inst().writes(Regs::one(reg))) {
                let own = read(&cx.wave.registers, reg);
                lanes_of(if reg.is_vector() { active } else { 1 }).for_each(|lane| value.0[lane] = own.0[lane]);
            }
            write(&mut cx.wave.registers, reg, &value);
        }
    }
}
