//! The executor: it computes a wave's values, and tells an [`Observer`] what each instruction did.
//!
//! It knows nothing of time or faults. Left alone it is a chip that needs no wait and no nop: a result is written
//! before the next instruction, and a lane whose address is not its to use loads zero and stores nothing.

pub mod abi;
mod barriers;
pub mod cluster;
pub mod code;
pub mod control;
pub mod image;
pub mod kernel;
pub mod memory;
mod observer;
pub mod signature;
pub mod source_type;
mod state;
pub mod writeback;

pub use observer::{NewWorkgroup, Observer};
pub use state::{HwId, WaitProgress, WaveId, WaveSlot, WaveState, WorkgroupSlot};

use crate::alu::{Unsupported, UnsupportedCause};
use crate::barrier::{Barrier, BarrierId, CountedBarrier, NamedBarriers};
use analysis::flow::{Graph, InstIndex};
use code::{Action, Code, Decoded, NOWHERE};
use decoder::{Inst, Regs, Target};
use hardware::counters::{Counters, Slot};
use memory::Memory;
use writeback::Pool;

/// Why the executor hands a wave back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pause {
    /// An observer has asked for that, so that another wave can go first.
    Interrupted,
    AtBarrier(BarrierId),
    Ended,
    Halted(Halt),
}

/// Why a wave can't go on. Addresses are those of the module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Halt {
    Trap,
    /// The instruction names vector registers that the wave lacks.
    Unallocated(Regs),
    /// Control has passed to an address at which no instruction starts.
    NoCode(u64),
    /// Control has passed to bytes of a function that are no instruction of the target.
    Undecodable(u64),
    Unsupported(Unsupported),
}

/// A wave at one instruction, with all that the instruction can reach. This is what observers see.
pub struct Context<'c, 'm> {
    pub code: &'c Code<'c>,
    pub graph: &'c Graph,
    pub wave: &'c mut WaveState,
    pub lds: &'c mut [u8],
    pub memory: &'c mut Memory<'m>,
    pub pool: &'c mut Pool,
    /// The instruction's place in the graph.
    pub index: InstIndex,
    /// The counter facts that hold for it, which for a flat access depend on whether it reaches LDS.
    pub counters: &'c Counters<'c>,
    /// The counters that it raises, unless it is an ALU instruction.
    pub slots: &'c [Slot],
}

impl<'c> Context<'c, '_> {
    #[inline]
    pub fn target(&self) -> &'c Target {
        &self.graph.target
    }

    #[inline]
    pub fn inst(&self) -> &'c Inst {
        &self.graph.insts[self.index]
    }

    pub fn address(&self) -> u64 {
        self.address_of(self.index)
    }

    pub fn address_of(&self, index: InstIndex) -> u64 {
        self.graph.addresses[index]
    }

    /// Whether the wave's operation number `place` in the queue of `slot` is complete under any timing.
    pub fn has_completed(&self, slot: Slot, place: u64) -> bool {
        place <= self.wave.progress.completed(slot.queue, self.counters.capacity(slot.counter).into())
    }

    fn address_after(&self) -> u64 {
        self.address() + u64::from(self.inst().size())
    }
}

/// Executes one wave until it ends, waits at a barrier or is interrupted.
pub struct Executor<'c, 'm, O> {
    pub cx: Context<'c, 'm>,
    pub barrier: &'c mut Barrier,
    pub named: &'c mut NamedBarriers,
    /// The barrier of the wave's cluster.
    pub cluster: &'c mut CountedBarrier,
    pub observer: &'c mut O,
    /// How many instructions it has executed.
    pub instructions: u64,
}

impl<O: Observer> Executor<'_, '_, O> {
    pub fn run(&mut self) -> Pause {
        let code = self.cx.code;
        if self.cx.wave.pc == NOWHERE {
            return self.lose_control(code.entry_address);
        }
        loop {
            let Some(decoded) = code.insts.get(self.cx.wave.pc.position()) else {
                return self.lose_control(self.cx.address_after());
            };
            if decoded.arithmetic_run > 0 && self.observer.takes_run(&self.cx) {
                self.execute_run(decoded.arithmetic_run);
                continue;
            }
            // A skipped instruction is never issued: it adds to no counter and is no wait state, so no observer hears of it.
            if self.cx.wave.registers.mode & decoded.skipped_by != 0 {
                self.cx.index = std::mem::replace(&mut self.cx.wave.pc, decoded.next);
                continue;
            }
            if decoded.is_shared && self.observer.interrupts(&self.cx) {
                return Pause::Interrupted;
            }
            self.cx.index = std::mem::replace(&mut self.cx.wave.pc, decoded.next);
            self.instructions += 1;
            match self.step(decoded) {
                Ok(()) => {}
                Err(Pause::AtBarrier(_)) if decoded.next == NOWHERE => {
                    return self.lose_control(self.cx.address_after());
                }
                Err(Pause::Ended) => {
                    self.cx.wave.pc = self.cx.index;
                    return Pause::Ended;
                }
                Err(pause) => return pause,
            }
        }
    }

    #[inline(always)]
    fn execute_run(&mut self, count: u32) {
        let (code, wave) = (self.cx.code, &mut *self.cx.wave);
        self.cx.index = wave.pc.plus(count - 1);
        for decoded in &code.insts[wave.pc.position()..][..count as usize] {
            if let Action::Alu(op) = &decoded.action {
                op.execute(&mut wave.registers);
            }
            wave.pc = decoded.next;
        }
        self.instructions += u64::from(count);
    }

    #[inline(always)]
    fn step(&mut self, decoded: &Decoded) -> Result<(), Pause> {
        let code = self.cx.code;
        if let Some(outside_lds) = &code.outside_lds {
            let misses_lds = matches!(&decoded.action, Action::Vector(op) if !op.reaches_lds(&self.cx.wave.registers));
            self.cx.counters = if misses_lds { outside_lds } else { code.facts.program().counters };
        }
        self.observer.before(&mut self.cx, decoded);
        let result = self.execute(decoded);
        self.observer.after(&mut self.cx);
        result
    }

    #[inline(always)]
    fn execute(&mut self, decoded: &Decoded) -> Result<(), Pause> {
        let cx = &mut self.cx;
        if let Action::Alu(op) = &decoded.action {
            op.execute(&mut cx.wave.registers);
            return Ok(());
        }
        if !matches!(decoded.action, Action::Wait(_)) {
            cx.slots = cx.counters.slots(cx.index);
            cx.slots.iter().for_each(|slot| cx.wave.progress.enter(slot.queue));
        }
        match &decoded.action {
            Action::Nothing | Action::Alu(_) => {}
            Action::Wait(left) => {
                left.iter().for_each(|&(queue, count)| cx.wave.progress.wait(queue, count));
                self.observer.waited(cx);
            }
            Action::Control(control) => return self.control(*control, decoded.target),
            Action::Scalar(op) => self.scalar_memory(op),
            Action::Vector(op) => self.vector_memory(op),
            Action::Ds(op) => self.data_share(op),
            Action::Tensor(op) => return self.tensor_copy(op),
            Action::CacheControl => self.observer.controls_caches(cx),
            &Action::Unallocated(regs) => return Err(Pause::Halted(Halt::Unallocated(regs))),
            &Action::Unsupported(cause) => return Err(Pause::Halted(Halt::Unsupported(cause))),
        }
        Ok(())
    }

    /// Halts at an instruction that, with these values, does `what` the simulator doesn't model.
    #[cold]
    fn unmodelled(&self, what: &'static str) -> Pause {
        let cause = UnsupportedCause::Unmodelled(what);
        Pause::Halted(Halt::Unsupported(Unsupported { mnemonic: self.cx.inst().mnemonic(), cause }))
    }

    /// Halts at a module address where no instruction is known.
    #[cold]
    fn lose_control(&self, address: u64) -> Pause {
        let module = &self.cx.code.kernel.module;
        let bytes = module.function_at(address).and(module.bytes_from(address));
        let is_undecodable = bytes.is_some_and(|bytes| Inst::decode(self.cx.target(), bytes).is_err());
        Pause::Halted(if is_undecodable { Halt::Undecodable(address) } else { Halt::NoCode(address) })
    }
}
