//! Instructions that come too early: what they read, and how that is reported.
//!
//! Only errors count. What the sources dispute, or the code alone leaves open, is for `verify` to warn of.

use super::code::{Action, Decoded, NOWHERE};
use super::late::{Destination, Landing};
use super::memory::{Spread, lanes_of};
use super::turn::{Pause, Turn};
use super::{Detail, FaultKind, Holder, Stale};
use crate::alu::{Lanes, Registers};
use crate::verify::{Sighting, overwrites_a_source};
use crate::{Breach, Program, Violation};
use decoder::reg::Mode;
use decoder::{Access, Reg, Regs, Unit};
use hardware::Severity;
use hardware::counters::{COPY_OVERLAP, Conflict, Counter, Weight};
use hardware::hazards::{Sources, hides_older_mfma};

/// What each register held before the ALU last wrote it, and which instruction that was.
#[derive(Clone)]
pub(super) struct History {
    before: Registers,
    writers: Vec<u32>,
    /// Nothing comes too early. A wave with a history takes the slow way already, so others don't pay for this.
    is_in_order: bool,
}

impl History {
    pub fn new(registers: &Registers) -> History {
        History { before: registers.clone(), writers: vec![NOWHERE; Reg::COUNT], is_in_order: false }
    }

    pub fn in_order(registers: &Registers) -> History {
        History { is_in_order: true, ..History::new(registers) }
    }

    pub fn forget(&mut self) {
        self.writers.fill(NOWHERE);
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
                Breach::InFlight { counter: Counter::X, .. } if self.is_translated_for_llvm(producer) => {}
                Breach::InFlight { conflict, counter, value, cycles } => {
                    let saw = Sighting::InFlight { counter: counter.name(self.target()), value, cycles };
                    self.missing_wait(producer, conflict, saw);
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

    /// Whether LLVM takes a vector access for translated by now, which leaves `verify` only a warning.
    fn is_translated_for_llvm(&self, producer: u32) -> bool {
        let between = producer as usize..self.index as usize;
        let (insts, decoded) = (&self.launch.kernel.graph.insts, &self.launch.code.insts);
        let is_straight = |stretch: &[Decoded]| !stretch.iter().any(|it| matches!(it.action, Action::Control(_)));
        insts[between.start].unit().is_vmem()
            && decoded.get(between.clone()).is_some_and(is_straight)
            && overwrites_a_source(&insts[between])
    }

    /// The registers that an operand stands for, now that M0 is known.
    fn operand(&self, access: Access) -> Regs {
        let index = if access.mode.contains(Mode::INDEXED) { self.wave.registers.scalar(Reg::M0) & 0xff } else { 0 };
        Regs::new(Reg(access.regs().first.0 + index as u16), access.regs().count)
    }

    fn missing_wait(&mut self, producer: u32, conflict: Conflict, saw: Sighting) {
        let Conflict { rule, regs: registers, weight } = conflict;
        let meets = |regs| self.inst().accesses().iter().any(|&access| self.operand(access).overlaps(regs));
        // Copies into LDS are checked by their real addresses.
        let is_real = weight == Weight::Certain || weight == Weight::Possible && registers.is_some_and(meets);
        if !is_real || std::ptr::eq(rule, &COPY_OVERLAP) {
            return;
        }
        let landings = self.wave.landings.iter().filter(|landing| landing.producer == producer);
        let sources = || self.inst().sources().flat_map(|source| self.operand(source).iter());
        let values = landings.flat_map(|landing| sources().map(move |reg| (landing, reg)));
        let (lane, value) = telling(values.flat_map(|(landing, reg)| {
            let stale = read(&self.wave.registers, reg);
            let right = self.awaited(landing, reg, &stale);
            right.into_iter().flat_map(move |right| compare(reg, landing.lanes, stale, right))
        }));
        self.report(
            FaultKind::MissingWait,
            rule,
            Some(producer),
            lane,
            Detail::Early { registers, saw: Some(saw), value },
        );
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
        if program.hazards.weigh(rule, sources).0 != Severity::Error {
            return Ok(Vec::new());
        }
        let Some(history) = &self.wave.history else {
            self.shared.needs_history = true;
            return Err(Pause::Stopped);
        };
        let earlier = &insts[producer as usize];
        let common = |a: Access| consumer.accesses().iter().map(move |b| a.regs().common(b.regs()));
        let registers = earlier.results().flat_map(common).find(|regs| regs.count > 0);
        let writers = consumer.accesses().iter().flat_map(|it| it.regs().iter()).map(|reg| history.writer(reg));
        let mut nearer = writers.filter(|&writer| writer != producer).filter_map(|writer| insts.get(writer as usize));
        if registers.is_some_and(|regs| nearer.any(|nearer| hides_older_mfma(nearer, earlier, consumer, regs))) {
            return Ok(Vec::new());
        }
        // The consumer then reads a later result, which `verify` only warns of.
        let is_salus = |reg| insts.get(history.writer(reg) as usize).is_some_and(|writer| writer.unit() == Unit::Salu);
        if saw.is_some() && earlier.is_valu() && registers.is_some_and(|regs| regs.iter().all(is_salus)) {
            return Ok(Vec::new());
        }
        let read_regs = consumer.sources().flat_map(|source| source.regs().iter());
        let hidden: Vec<Reg> = read_regs.filter(|&reg| history.writer(reg) == producer).collect();
        let (now, lanes) = (&self.wave.registers, self.wave.registers.all_lanes());
        let (lane, value) =
            telling(hidden.iter().flat_map(|&reg| compare(reg, lanes, read(&history.before, reg), read(now, reg))));
        self.report(FaultKind::Hazard, &rule.citation, Some(producer), lane, Detail::Early { registers, saw, value });
        Ok(hidden)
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
