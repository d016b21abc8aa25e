//! What an instruction is to the issue stage: its way out, and the other units' work that the chip makes it wait for.

use super::{SLEEP_CYCLES, Timing, Work};
use crate::hazards::{AluField, AluWaits, wait_states};
use decoder::class::Condition;
use decoder::{Inst, Kind, Operand, Reg, Regs, Role, Target, Unit};

/// The id by which `s_barrier_signal` and `s_barrier_wait` name the barrier of the whole workgroup.
pub const WORKGROUP_BARRIER: i16 = -1;

/// A way out of the issue stage, which one wave of a SIMD can take at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names are the units")]
pub enum Port {
    Vector,
    Scalar,
    Memory,
    Lds,
    Branch,
}

/// What an instruction is to its wave.
#[derive(Clone, Copy, Debug)]
pub enum Form {
    /// A VALU, with what it asks of the pipelines.
    Valu(Work),
    /// An instruction of the scalar ALU.
    Salu,
    /// Any other that a unit executes.
    Sent,
    /// A branch, a jump or a call.
    Branch,
    /// The issue stage executes this and all below itself.
    Internal,
    /// A nop or a sleep of this many cycles.
    Idle(u64),
    /// `s_delay_alu`.
    Delay(u16),
    /// `s_wait_alu`.
    WaitAlu(AluWaits),
    /// `s_setprio`.
    Priority(u8),
    /// The workgroup's barrier, or one half of it.
    Barrier {
        /// Whether the wave arrives.
        signals: bool,
        /// Whether it waits for the others.
        waits: bool,
    },
}

bitflags::bitflags! {
    /// What a wave keeps count of between its units: see [`super::Drains`].
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Pending: u8 {
        /// VALUs, until their VGPRs are written.
        const VALU_VGPR = 1;
        /// VALUs, until their SGPRs are written.
        const VALU_SGPR = 1 << 1;
        /// The same for VCC.
        const VALU_VCC = 1 << 2;
        /// The same for EXEC.
        const VALU_EXEC = 1 << 3;
        /// VALUs, until they have read their scalar operands.
        const VALU_READ = 1 << 4;
        /// SALUs, until their SGPRs are written.
        const SALU_SGPR = 1 << 5;
        /// The same for EXEC.
        const SALU_EXEC = 1 << 6;
        /// Memory instructions, until they have read their VGPRs.
        const SEND = 1 << 7;
    }
}

impl Pending {
    /// VALUs, until any scalar register that they write is written.
    pub const VALU_SCALAR: Pending = Pending::VALU_SGPR.union(Pending::VALU_VCC).union(Pending::VALU_EXEC);

    /// The count that holds a VALU's write of `regs`.
    fn of_valu_write(regs: Regs) -> Pending {
        match () {
            _ if regs.overlaps(Regs::EXEC) => Pending::VALU_EXEC,
            _ if regs.overlaps(Regs::VCC) => Pending::VALU_VCC,
            _ if regs.first.is_scalar() => Pending::VALU_SGPR,
            _ => Pending::empty(),
        }
    }

    /// What a field of `s_wait_alu` counts.
    pub fn of_field(field: AluField) -> Pending {
        match field {
            AluField::VaVdst => Pending::VALU_VGPR,
            AluField::VaSdst => Pending::VALU_SGPR,
            AluField::VaSsrc => Pending::VALU_READ,
            AluField::HoldCnt => Pending::empty(),
            AluField::VmVsrc => Pending::SEND,
            AluField::VaVcc => Pending::VALU_VCC,
            AluField::SaSdst => Pending::SALU_SGPR,
        }
    }
}

/// How one instruction passes the issue stage.
#[derive(Clone, Copy, Debug)]
pub struct Issue {
    /// What it is to its wave.
    pub form: Form,
    /// Its way out, unless the issue stage executes it itself.
    pub port: Option<Port>,
    /// The counts that the chip lets fall to zero before it issues.
    pub drains: Pending,
    /// The counts that it raises.
    pub raises: Pending,
    /// For a branch, the register that it tests.
    pub tested: Option<Reg>,
}

impl Timing {
    /// How an instruction passes the issue stage.
    pub fn issue_of(&self, target: &Target, inst: &Inst) -> Issue {
        let (form, port) = form(target, self, inst);
        let drains = if self.interlocks { drains_on_rdna(inst, form) } else { drains_on_gcn(inst, form) };
        Issue { form, port, drains, raises: raises(inst, form), tested: tested(inst) }
    }
}

fn form(target: &Target, timing: &Timing, inst: &Inst) -> (Form, Option<Port>) {
    use Kind::*;
    let barrier = |signals, waits| (Form::Barrier { signals, waits }, None);
    match (inst.kind(), inst.unit()) {
        (_, Unit::Valu) => (Form::Valu(timing.work(target, inst)), Some(Port::Vector)),
        (Branch | BranchIf(_) | Call | SetPc | SwapPc | AddPc | ForkJoin, _) => (Form::Branch, Some(Port::Branch)),
        (DelayAlu, _) => (Form::Delay(inst.immediate()), None),
        (WaitAlu, _) => (Form::WaitAlu(AluWaits::on(target, inst)), None),
        (SetPrio, _) => (Form::Priority(inst.immediate() as u8 & 3), None),
        (Barrier, _) => barrier(true, true),
        (BarrierSignal, _) if names_workgroup(inst) => barrier(true, false),
        (BarrierWait, _) if names_workgroup(inst) => barrier(false, true),
        (Nop, _) => (Form::Idle(u64::from(timing.issue) * u64::from(wait_states(target, inst))), None),
        (Sleep, Unit::Control) => (Form::Idle(u64::from(inst.immediate() & 0x7f) * SLEEP_CYCLES), None),
        (Wait(_) | BarrierSignal, _) | (_, Unit::Control) => (Form::Internal, None),
        (_, Unit::Salu) => (Form::Salu, Some(Port::Scalar)),
        (_, Unit::Smem) => (Form::Sent, Some(Port::Scalar)),
        (_, Unit::Ds | Unit::LdsDir) => (Form::Sent, Some(Port::Lds)),
        _ => (Form::Sent, Some(Port::Memory)),
    }
}

/// Named barriers and those of a cluster have members that a path doesn't show, and are passed at once.
fn names_workgroup(barrier: &Inst) -> bool {
    match barrier.operand(Role::Src0) {
        _ if barrier.kind() == Kind::BarrierWait => barrier.immediate() as i16 == WORKGROUP_BARRIER,
        operand => matches!(operand, Some(Operand::Const(id)) if id as i16 == WORKGROUP_BARRIER),
    }
}

fn tested(inst: &Inst) -> Option<Reg> {
    match inst.kind() {
        Kind::BranchIf(Condition::Scc(_)) => Some(Reg::SCC),
        Kind::BranchIf(Condition::VccZero(_)) => Some(Reg::VCC_LO),
        Kind::BranchIf(Condition::ExecZero(_)) => Some(Reg::EXEC_LO),
        _ => None,
    }
}

fn scalar_writes(inst: &Inst) -> Pending {
    inst.results().map(|result| Pending::of_valu_write(result.regs())).collect()
}

/// On GCN the scalar unit stands still while any VALU has a scalar register to write.
fn drains_on_gcn(inst: &Inst, form: Form) -> Pending {
    match (form, inst.unit()) {
        (Form::Salu | Form::Branch, _) | (_, Unit::Smem) => Pending::VALU_SCALAR,
        (Form::Sent, _) => Pending::VALU_VGPR,
        _ => Pending::empty(),
    }
}

fn drains_on_rdna(inst: &Inst, form: Form) -> Pending {
    let exec = Pending::VALU_EXEC | Pending::SALU_EXEC;
    let scalars = Pending::VALU_SGPR | Pending::VALU_VCC | Pending::SALU_SGPR;
    let only_if = |condition, pending| if condition { pending } else { Pending::empty() };
    match (form, inst.unit()) {
        (Form::Valu(_), _) => {
            Pending::SALU_EXEC | Pending::SEND | only_if(!scalar_writes(inst).is_empty(), Pending::SALU_SGPR)
        }
        (Form::Salu, _) => {
            let touched: Pending = inst.accesses().iter().map(|it| Pending::of_valu_write(it.regs())).collect();
            touched | only_if(!scalar_writes(inst).is_empty(), Pending::VALU_READ)
        }
        (Form::Branch, _) => exec | only_if(tested(inst) == Some(Reg::VCC_LO), Pending::VALU_VCC),
        (_, Unit::Smem) => scalars,
        (_, Unit::LdsDir) => exec,
        (Form::Sent, unit) => Pending::VALU_VGPR | exec | only_if(unit.is_vmem(), scalars),
        _ => only_if(inst.kind() == Kind::Nop, Pending::SEND),
    }
}

fn raises(inst: &Inst, form: Form) -> Pending {
    let mut raises = Pending::empty();
    match form {
        Form::Valu(_) => {
            raises = Pending::VALU_VGPR | scalar_writes(inst);
            raises.set(
                Pending::VALU_READ,
                inst.sources().any(|it| it.role != Role::State && it.regs().first.is_scalar()),
            );
        }
        Form::Salu => {
            raises.set(Pending::SALU_EXEC, inst.writes(Regs::EXEC));
            raises.set(Pending::SALU_SGPR, inst.results().any(|result| !result.regs().overlaps(Regs::EXEC)));
        }
        _ => raises.set(Pending::SEND, inst.is_vmem_or_ds()),
    }
    raises
}
