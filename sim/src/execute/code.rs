//! Each instruction, decoded once into what a wave does with it.

use super::abi::allocate;
use super::control::{Control, VSKIP};
use super::kernel::{Kernel, bodies};
use super::memory::{DsOp, ScalarOp, TensorOp, VectorOp};
use crate::alu::{self, Registers, Unsupported, UnsupportedCause};
use crate::program::Facts;
use analysis::flow::{GapCause, Graph, InstIndex};
use decoder::isa::HwReg;
use decoder::{Feature, Field, Inst, Kind, Operand, Reg, Regs, Target, Traits, Unit};
use hardware::counters::{Counters, Queue};
use hashbrown::HashMap;
use smallvec::SmallVec;
use std::collections::BTreeMap;

/// The place of an instruction that does not exist.
pub const NOWHERE: InstIndex = InstIndex::MAX;

/// The queues of the operations that can touch LDS.
pub const LDS_QUEUES: [Queue; 6] =
    [Queue::Lds, Queue::FlatLds, Queue::Vector, Queue::AsyncLoad, Queue::AsyncStore, Queue::Tensor];
/// The other queues of the operations that reach memory.
pub const MEMORY_QUEUES: [Queue; 3] = [Queue::Store, Queue::FlatMemory, Queue::Scalar];

pub enum Action {
    /// Only time passes.
    Nothing,
    Alu(alu::AluOp),
    /// A wait, with the most operations that it leaves in each queue through which LDS or memory is reached.
    Wait(Vec<(Queue, u8)>),
    Control(Control),
    Scalar(ScalarOp),
    Vector(VectorOp),
    Ds(DsOp),
    Tensor(TensorOp),
    /// An invalidate or a write-back.
    CacheControl,
    Unallocated(Regs),
    Unsupported(Unsupported),
}

pub struct Decoded {
    pub action: Action,
    /// The instruction after it.
    pub next: InstIndex,
    /// Where it branches to.
    pub target: InstIndex,
    /// Whether other waves can tell when it executes.
    pub is_shared: bool,
    /// The bit of MODE that makes a wave pass over it, if there is one.
    pub skipped_by: u32,
    /// How many instructions from this one on follow each other and touch nothing but registers.
    pub arithmetic_run: u32,
    /// The vector loads that form their addresses alike, as those of an unrolled loop do, have one number here.
    pub load_stream: u8,
}

impl Decoded {
    pub fn ends_wave(&self) -> bool {
        matches!(self.action, Action::Control(Control::End))
    }
}

/// A kernel that is decoded, with one entry in `insts` for each instruction of its graph.
pub struct Code<'k> {
    pub kernel: &'k Kernel,
    pub facts: Facts<'k>,
    /// The counter facts for a flat access that turns out not to reach LDS.
    pub outside_lds: Option<Counters<'k>>,
    pub insts: Vec<Decoded>,
    /// For each queue, whether any instruction can enter it.
    pub uses_queue: [bool; Queue::COUNT],
    /// The registers that a wave has, with nothing written yet.
    pub registers: Registers,
    /// Whether it has any on other memory than LDS.
    pub has_atomics: bool,
    pub entry: InstIndex,
    pub entry_address: u64,
    places: HashMap<u64, InstIndex>,
}

/// A scalar operand of an instruction that the ALU doesn't execute.
#[derive(Clone, Copy, Debug)]
pub enum ScalarOperand {
    Reg(Reg),
    Const(u64),
}

impl ScalarOperand {
    /// A missing operand, like `null`, is zero.
    pub fn of(operand: Option<Operand>) -> Result<ScalarOperand, UnsupportedCause> {
        match operand {
            Some(Operand::Regs(regs)) => Ok(ScalarOperand::Reg(regs.first)),
            Some(Operand::Const(value)) => Ok(ScalarOperand::Const(value)),
            None | Some(Operand::Null) => Ok(ScalarOperand::Const(0)),
            Some(Operand::Other) => Err(UnsupportedCause::Operand),
        }
    }

    #[inline]
    pub fn word(self, registers: &Registers) -> u32 {
        match self {
            ScalarOperand::Reg(reg) => registers.scalar(reg),
            ScalarOperand::Const(value) => value as u32,
        }
    }

    #[inline]
    pub fn pair(self, registers: &Registers) -> u64 {
        match self {
            ScalarOperand::Reg(reg) => registers.pair(reg),
            ScalarOperand::Const(value) => value,
        }
    }
}

fn action(inst: &Inst, target: &Target) -> Result<Action, Unsupported> {
    let own = match inst.unit() {
        _ if inst.is(Traits::INVALIDATE | Traits::WRITE_BACK) => Ok(Action::CacheControl),
        _ if inst.is(Traits::PREFETCH) => Ok(Action::Nothing),
        Unit::Valu => return alu::AluOp::new(inst, target).map(Action::Alu),
        Unit::Salu | Unit::Control => match Control::action(inst, target) {
            Some(action) => action,
            None => return alu::AluOp::new(inst, target).map(Action::Alu),
        },
        Unit::Smem if inst.kind() == Kind::Clock => {
            Control::action(inst, target).unwrap_or(Err(UnsupportedCause::NoSemantics))
        }
        Unit::Smem => ScalarOp::new(inst, target).map(Action::Scalar),
        Unit::Buffer | Unit::Flat | Unit::Global | Unit::Scratch => VectorOp::new(inst, target).map(Action::Vector),
        Unit::Ds if inst.kind() == Kind::DsNop => Ok(Action::Nothing),
        Unit::Ds => DsOp::new(inst, target).map(Action::Ds),
        Unit::Tensor => TensorOp::new(inst).map(Action::Tensor),
        Unit::Image | Unit::LdsDir | Unit::Export => Err(UnsupportedCause::NoSemantics),
    };
    own.map_err(|cause| Unsupported { mnemonic: inst.mnemonic(), cause })
}

/// The instructions of a target that stop a run in their plainest form, by name.
pub fn unsupported(target: &Target) -> Vec<Unsupported> {
    let mut by_name: BTreeMap<&str, Option<Unsupported>> = BTreeMap::new();
    for opcode in decoder::isa::opcodes(target) {
        let Some(inst) = opcode.instance(&mut |_| 0) else { continue };
        // These are supported or not by their operand, and a plain instance names nothing.
        let names_nothing = matches!(inst.kind(), Kind::GetReg | Kind::SetReg | Kind::Message | Kind::MessageReturn)
            || inst.mnemonic().contains("barrier");
        let refusal = action(&inst, target)
            .err()
            .filter(|refusal| !names_nothing || refusal.cause == UnsupportedCause::NoSemantics);
        let refusal = refusal.map(|refusal| Unsupported { mnemonic: opcode.mnemonic(), ..refusal });
        let known = by_name.entry(opcode.mnemonic()).or_insert(refusal);
        *known = known.and(refusal);
    }
    by_name.into_values().flatten().collect()
}

fn reads_banks(inst: &Inst) -> bool {
    inst.kind() == Kind::GetReg
        && HwReg::of(inst).is_some_and(|reg| reg.id == HwReg::MODE && reg.bits & HwReg::BANK_BITS != 0)
}

fn count_arithmetic_runs(insts: &mut [Decoded], counters: &Counters) {
    let mut run = 0;
    for (position, decoded) in insts.iter_mut().enumerate().rev() {
        let index = InstIndex::new(position);
        let is_arithmetic =
            matches!(decoded.action, Action::Alu(_) | Action::Nothing) && !counters.effect(index).is_active;
        let rest = if decoded.next == index.next() { run } else { 0 };
        run = if is_arithmetic { 1 + rest } else { 0 };
        decoded.arithmetic_run = run;
    }
}

fn number_load_streams(insts: &mut [Decoded], graph: &Graph) {
    let mut numbers = HashMap::new();
    // For each vector register, where it was last set afresh. A compiler reuses one for the addresses of several streams.
    let mut origins = vec![NOWHERE; Reg::COUNT];
    for (index, (decoded, inst)) in InstIndex::enumerate(insts.iter_mut().zip(&graph.insts)) {
        if matches!(decoded.action, Action::Vector(_)) && inst.is(Traits::LOAD) {
            let firsts = inst.sources().map(|source| source.regs().first);
            let registers: SmallVec<[_; 4]> = firsts.map(|reg| (reg, origins[usize::from(reg.0)])).collect();
            let next = numbers.len() as u8;
            decoded.load_stream = *numbers.entry((registers, inst.field(Field::Offset))).or_insert(next);
        }
        let results = inst.results().map(|result| result.regs());
        for regs in results.filter(|&regs| regs.first.is_vector() && !inst.reads(regs)) {
            origins[usize::from(regs.first.0)] = index;
        }
    }
}

/// Takes from each wait the queues that no instruction enters.
fn leave_out_unused_queues(insts: &mut [Decoded], used: &[bool; Queue::COUNT]) {
    for decoded in insts {
        if let Action::Wait(left) = &mut decoded.action {
            left.retain(|&(queue, _)| used[queue as usize]);
        }
    }
}

impl<'k> Code<'k> {
    pub fn new(kernel: &'k Kernel) -> Code<'k> {
        let (graph, registers) = (&kernel.graph, allocate(kernel));
        let real = bodies(&kernel.module, graph).into_iter().flat_map(|(_, insts)| insts);
        let places: HashMap<u64, InstIndex> =
            real.map(|index| (graph.addresses[index], InstIndex::new(index))).collect();
        let place = |address: Option<u64>| address.and_then(|at| places.get(&at).copied()).unwrap_or(NOWHERE);
        let sets_banks = graph.insts.iter().any(|inst| inst.kind() == Kind::SetVgprMsb);
        let has_lost_banks = graph.gaps.iter().any(|gap| gap.cause == GapCause::UnknownBanks);
        let reached = graph.reached();
        let decode = |(index, (inst, &address)): (InstIndex, (&Inst, &u64))| {
            let end = address + u64::from(inst.size());
            let refuse = |cause| Action::Unsupported(Unsupported { mnemonic: inst.mnemonic(), cause });
            let mut vectors = inst.accesses().iter().map(|it| it.regs()).filter(|regs| regs.first.is_vector());
            let unresolved = kernel.image.unresolved.get(kernel.image.unresolved.partition_point(|&at| at < address));
            let action = if unresolved.is_some_and(|&at| at < end) {
                refuse(UnsupportedCause::Unmodelled("needs an address from a linker or another file"))
            } else if (has_lost_banks || sets_banks && !reached[index]) && vectors.clone().next().is_some() {
                refuse(UnsupportedCause::Unmodelled(
                    "takes its VGPR banks from a path or a value that is known only at run time",
                ))
            } else if sets_banks && reads_banks(inst) {
                refuse(UnsupportedCause::Unmodelled("reads the VGPR banks in MODE"))
            } else {
                let lacking = vectors.find(|regs| !registers.has_vector(Reg(regs.end() - 1)));
                match (action(inst, &graph.target), lacking) {
                    (Err(refusal), _) => Action::Unsupported(refusal),
                    (Ok(Action::Nothing), _) => Action::Nothing,
                    (Ok(_), Some(regs)) if !VectorOp::is_block(inst) => Action::Unallocated(regs),
                    (Ok(action), _) => action,
                }
            };
            let (next, target) = (place(Some(end)), place(inst.branch_target(address)));
            let is_skippable = graph.target.has(Feature::Vskip) && (inst.is_valu() || inst.is_vmem_or_ds());
            let skipped_by = if is_skippable { VSKIP } else { 0 };
            Decoded {
                action,
                next,
                target,
                is_shared: inst.is(Traits::LOAD | Traits::STORE),
                skipped_by,
                arithmetic_run: 0,
                load_stream: 0,
            }
        };
        let mut insts = Vec::from_iter(InstIndex::enumerate(graph.insts.iter().zip(&graph.addresses)).map(decode));
        let entry_address = kernel.start + kernel.descriptor.preload_prologue_bytes(&graph.target).unwrap_or(0);
        let facts = Facts::new(graph);
        let outside_lds = facts.if_flat_is_global();
        count_arithmetic_runs(&mut insts, facts.program().counters);
        number_load_streams(&mut insts, graph);
        let mut uses_queue = [false; Queue::COUNT];
        for counters in [facts.program().counters].into_iter().chain(&outside_lds) {
            let slots = InstIndex::enumerate(&graph.insts).flat_map(|(index, _)| counters.slots(index));
            slots.for_each(|slot| uses_queue[slot.queue as usize] = true);
        }
        leave_out_unused_queues(&mut insts, &uses_queue);
        let has_atomics = graph.insts.iter().any(|inst| inst.is(Traits::ATOMIC) && inst.unit() != Unit::Ds);
        Code {
            kernel,
            facts,
            outside_lds,
            insts,
            uses_queue,
            registers,
            has_atomics,
            entry: place(Some(entry_address)),
            entry_address,
            places,
        }
    }

    /// The instruction at a module address.
    pub fn place(&self, address: u64) -> InstIndex {
        self.places.get(&address).copied().unwrap_or(NOWHERE)
    }
}
