//! Instructions that come too early: what they read, and how that is reported.
//!
//! Each is weighed as `verify` weighs it, on the path that the wave took. Only an error makes a hazard give an old value.

use super::code::{Action, Decoded, NOWHERE};
use super::late::{Destination, Landing};
use super::memory::{Spread, lanes_of};
use super::turn::{Pause, Turn};
use super::{Detail, FaultKind, Holder, Stale};
use crate::alu::{Lanes, Registers};
use crate::verify::Sighting;
use crate::{Breach, Program, Violation};
use decoder::reg::Mode;
use decoder::{Access, Reg, Regs};
use hardware::Severity;
use hardware::counters::{COPY_OVERLAP, Conflict, Counter};
use hardware::hazards::{LONGEST_RULE, Sources};
use hardware::weighing::{self, Between, Dependence, Values, weigh};
use std::collections::VecDeque;

/// What each register held before the ALU last wrote it, and which instruction that was.
#[derive(Clone)]
pub(super) struct History {
    before: Registers,
    writers: Vec<u32>,
    /// The instructions that the wave executed last, the latest first, as far back as a rule counts wait states.
    latest: VecDeque<u32>,
    /// Nothing comes too early. A wave with a history takes the slow way already, so others don't pay for this.
    is_in_order: bool,
}

impl History {
    pub fn new(registers: &Registers) -> History {
        let (before, writers) = (registers.clone(), vec![NOWHERE; Reg::COUNT]);
        History { before, writers, latest: VecDeque::new(), is_in_order: false }
    }

    pub fn in_order(registers: &Registers) -> History {
        History { is_in_order: true, ..History::new(registers) }
    }

    pub fn forget(&mut self) {
        self.writers.fill(NOWHERE);
        self.latest.clear();
    }

    /// What the instructions that gave the last `wait_states` do to a hazard.
    fn between(&self, program: Program, dependence: &Dependence, mut wait_states: u8) -> Between {
        let mut between = Between::default();
        for &index in &self.latest {
            let Some(left) = wait_states.checked_sub(program.hazards.roles(index).wait_states) else { break };
            (wait_states, between) = (left, dependence.passing(between, &program.graph.insts[index as usize]));
        }
        between
    }

    fn writer(&self, reg: Reg) -> u32 {
        self.writers[usize::from(reg.0)]
    }
}

/// A scalar register is the same in every lane.
fn read(registers: &Registers, reg: Reg) -> Lanes {
    if reg.is_vector() { *registers.vector(reg) } else { Lanes([registers.scalar(reg); 64]) }
}

fn write(registers: &mut Registers, reg: Reg, value: &Lanes) {
    if reg.is_vector() { *registers.vector_mut(reg) = *value } else { registers.set_scalar(reg, value.0[0]) }
}

/// Of some stale values, the first that is wrong, or else the first.
fn telling(values: impl Iterator<Item = (Option<usize>, Stale)>) -> (Option<usize>, Option<Stale>) {
    let mut first = None;
    for (lane, value) in values {
        if value.stale != value.right {
            return (lane, Some(value));
        }
        first.get_or_insert((lane, Some(value)));
    }
    first.unwrap_or_default()
}

fn compare(reg: Reg, lanes: u64, stale: Lanes, right: Lanes) -> impl Iterator<Item = (Option<usize>, Stale)> {
    lanes_of(if reg.is_vector() { lanes } else { 1 }).map(move |lane| {
        let value = Stale { holder: Holder::Register(reg), stale: stale.0[lane], right: right.0[lane] };
        (reg.is_vector().then_some(lane), value)
    })
}

impl<'r> Turn<'_, 'r> {
    /// Reports what the instruction ran into, and executes it with the old value of each result that it is too
    /// early for.
    #[cold]
    pub fn execute_carefully(&mut self, program: Program<'r>, decoded: &Decoded) -> Result<(), Pause> {
        if self.wave.history.as_ref().is_some_and(|history| history.is_in_order) {
            self.shared.violations.clear();
            let result = self.execute(program, decoded);
            self.land(u64::MAX);
            return result;
        }
        let mut hidden = Vec::new();
        let mut violations = std::mem::take(&mut self.shared.violations);
        for Violation { producer, breach, .. } in violations.drain(..) {
            match breach {
                Breach::InFlight { conflict, counter, value, cycles } => {
                    let saw = Sighting::InFlight { counter: counter.name(self.target()), value, cycles };
                    self.missing_wait(producer, conflict, counter, saw);
                }
                Breach::WaitStates { rule, passed, needed } => {
                    let saw = Sighting::WaitStates { passed: passed.into(), needed: needed.into() };
                    hidden.extend(self.hazard(program, producer, rule, Sources::all(), Some(saw))?);
                }
                Breach::Open { rule, sources } => hidden.extend(self.hazard(program, producer, rule, sources, None)?),
            }
        }
        self.shared.violations = violations;
        let (inst, registers) = (self.inst(), &mut self.wave.registers);
        let Some(history) = &mut self.wave.history else { return self.execute(program, decoded) };
        history.latest.truncate(LONGEST_RULE.into());
        history.latest.push_front(self.index);

        let right: Vec<Lanes> = hidden.iter().map(|&reg| read(registers, reg)).collect();
        let stale: Vec<Lanes> = hidden.iter().map(|&reg| read(&history.before, reg)).collect();
        let is_alu = matches!(decoded.action, Action::Alu(_));
        for reg in inst.results().flat_map(|result| result.regs().iter()) {
            history.writers[usize::from(reg.0)] = if is_alu { self.index } else { NOWHERE };
            write(&mut history.before, reg, &read(registers, reg));
        }
        hidden.iter().zip(&stale).for_each(|(&reg, stale)| write(registers, reg, stale));
        let active = registers.exec();
        let result = self.execute(program, decoded);
        for (&reg, mut value) in hidden.iter().zip(right) {
            if is_alu && inst.writes(Regs::one(reg)) {
                let own = read(&self.wave.registers, reg);
                lanes_of(if reg.is_vector() { active } else { 1 }).for_each(|lane| value.0[lane] = own.0[lane]);
            }
            write(&mut self.wave.registers, reg, &value);
        }
        result
    }

    /// The registers that an operand stands for, now that M0 is known.
    fn operand(&self, access: Access) -> Regs {
        let index = if access.mode.contains(Mode::INDEXED) { self.wave.registers.scalar(Reg::M0) & 0xff } else { 0 };
        Regs::new(Reg(access.regs().first.0 + index as u16), access.regs().count)
    }

    fn missing_wait(&mut self, producer: u32, conflict: Conflict, counter: Counter, saw: Sighting) {
        let registers = conflict.regs;
        let meets = |regs| self.inst().accesses().iter().any(|&access| self.operand(access).overlaps(regs));
        let values = Values::Known { registers_meet: registers.is_some_and(meets) };
        let code = self.launch.kernel.graph.insts.get(producer as usize..self.index as usize).unwrap_or_default();
        let violation = weighing::Violation::MissingWait { conflict, counter, code, values };
        let Some(weighing) = weigh(self.target(), violation) else { return };
        let landings = self.wave.landings.iter().filter(|landing| landing.producer == producer);
        let sources = || self.inst().sources().flat_map(|source| self.operand(source).iter());
        let values = landings.flat_map(|landing| sources().map(move |reg| (landing, reg)));
        let (lane, value) = telling(values.flat_map(|(landing, reg)| {
            let stale = read(&self.wave.registers, reg);
            let right = self.awaited(landing, reg, &stale);
            right.into_iter().flat_map(move |right| compare(reg, landing.lanes, stale, right))
        }));
        let detail = Detail::Early { registers, saw: Some(saw), value };
        self.report_weighed(FaultKind::MissingWait, weighing, Some(producer), lane, detail);
    }

    /// What `reg` will hold once `landing` has arrived, if that writes it.
    fn awaited(&self, landing: &Landing, reg: Reg, now: &Lanes) -> Option<Lanes> {
        let rows = &self.shared.pool.blocks[landing.block as usize];
        let place = |regs: Regs| regs.iter().position(|other| other == reg);
        match landing.to {
            Destination::Vector { regs, bits } => {
                let row = &rows[place(regs)?];
                Some(Lanes(std::array::from_fn(|lane| now.0[lane] & !bits | row.0[lane] & bits)))
            }
            Destination::Scalar(regs) => Some(Lanes([rows[0].0[place(regs)?]; 64])),
            Destination::Lds { .. } => None,
        }
    }

    /// Reports a hazard, and gives the registers whose new values the instruction does not see yet.
    fn hazard(
        &mut self,
        program: Program,
        producer: u32,
        rule: u8,
        sources: Sources,
        saw: Option<Sighting>,
    ) -> Result<Vec<Reg>, Pause> {
        let (rule, insts, consumer) = (program.hazards.rule(rule), &program.graph.insts, self.inst());
        let earlier = &insts[producer as usize];
        let between = match (Dependence::of(self.target(), rule, earlier, consumer), saw) {
            (Some(dependence), Some(Sighting::WaitStates { passed, .. })) => {
                self.require_history()?.between(program, &dependence, passed as u8)
            }
            _ => Between::default(),
        };
        let Some(weighing) = weigh(self.target(), weighing::Violation::Hazard { rule, sources, between }) else {
            return Ok(Vec::new());
        };
        let common = |a: Access| consumer.accesses().iter().map(move |b| a.regs().common(b.regs()));
        let registers = earlier.results().flat_map(common).find(|regs| regs.count > 0);
        let (mut hidden, mut lane, mut value) = (Vec::new(), None, None);
        if weighing.severity == Severity::Error {
            self.require_history()?;
        }
        if let Some(history) = self.wave.history.as_ref().filter(|_| weighing.severity == Severity::Error) {
            let read_regs = consumer.sources().flat_map(|source| source.regs().iter());
            hidden.extend(read_regs.filter(|&reg| history.writer(reg) == producer));
            let (now, lanes) = (&self.wave.registers, self.wave.registers.all_lanes());
            (lane, value) =
                telling(hidden.iter().flat_map(|&reg| compare(reg, lanes, read(&history.before, reg), read(now, reg))));
        }
        self.report_weighed(FaultKind::Hazard, weighing, Some(producer), lane, Detail::Early { registers, saw, value });
        Ok(hidden)
    }

    /// The wave's history. If it has none, the run stops, and starts again with one.
    fn require_history(&mut self) -> Result<&History, Pause> {
        self.shared.needs_history |= self.wave.history.is_none();
        self.wave.history.as_deref().ok_or(Pause::Stopped)
    }

    /// Reports the wave's own copies that have yet to write some of the LDS that it now touches.
    pub fn check_copies(&mut self, access: Spread) {
        let bounds = access.bounds();
        let mut found = Vec::new();
        for landing in self.wave.landings.iter() {
            let Destination::Lds { addresses, bytes } = landing.to else { continue };
            let blocks = &self.shared.pool.blocks;
            let copy = Spread::new(&blocks[addresses as usize][0], landing.lanes, bytes);
            let reach = copy.bounds();
            if reach.end <= bounds.start || bounds.end <= reach.start {
                continue;
            }
            let pairs = lanes_of(access.lanes).flat_map(|lane| lanes_of(copy.lanes).map(move |from| (lane, from)));
            let (lane, value) = telling(pairs.filter_map(|(lane, from)| {
                let (read, written) = (access.span(lane), copy.span(from));
                let first = read.start.max(written.start);
                if first >= read.end.min(written.end) {
                    return None;
                }
                let (word, size) = ((first - written.start) / 4, bytes.min(4) as usize);
                let address = written.start + 4 * word;
                let mut stale = [0; 4];
                stale[..size].copy_from_slice(&self.group.lds[address..][..size]);
                let right = blocks[landing.block as usize][word].0[from] & u32::MAX >> (32 - 8 * size);
                Some((
                    Some(lane),
                    Stale { holder: Holder::Lds(address as u32), stale: u32::from_le_bytes(stale), right },
                ))
            }));
            found.extend(value.map(|value| (landing.producer, lane, value)));
        }
        for (producer, lane, value) in found {
            let value = self.inst().results().next().map(|_| value);
            let detail = Detail::Early { registers: None, saw: None, value };
            self.report(FaultKind::MissingWait, &COPY_OVERLAP, Some(producer), lane, detail);
        }
    }
}
