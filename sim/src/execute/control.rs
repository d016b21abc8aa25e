//! Instructions that steer a wave or ask about it: branches, barriers, messages and hardware registers.

use super::barriers::BarrierOp;
use super::code::{Action, LDS_QUEUES, MEMORY_QUEUES, NOWHERE, ScalarOperand};
use super::memory::{IMAGE, PRIVATE_APERTURE, SHARED_APERTURE};
use super::{Executor, Halt, HwId, Observer, Pause, WaveState};
use crate::alu::UnsupportedCause;
use analysis::flow::InstIndex;
use decoder::class::Condition;
use decoder::isa::HwReg;
use decoder::{Feature, Inst, Kind, Reg, Regs, Role, Target};
use hardware::counters::{Slot, Waits};
use hardware::hwreg::Register;

pub use super::barriers::workgroup_barrier;

const OTHER_REGISTER: UnsupportedCause = UnsupportedCause::Unmodelled("uses this hardware register");
const OTHER_MESSAGE: UnsupportedCause = UnsupportedCause::Unmodelled("sends this message");
const GET_REALTIME: u32 = 131;
/// The bit of MODE that makes a wave skip its vector instructions, up to gfx9.
pub(super) const VSKIP: u32 = 1 << 28;
const DEBUG_TRAP: u16 = 3;

/// Hints and requests that change neither a value nor the order of anything.
const HINTS: [&str; 8] = [
    "s_incperflevel",
    "s_decperflevel",
    "s_inst_prefetch",
    "s_set_inst_prefetch_distance",
    "s_setprio_inc_wg",
    "s_ttracedata_imm",
    "s_wakeup",
    "s_wakeup_barrier",
];

#[derive(Clone, Copy, Debug)]
pub enum Control {
    Branch(Option<Condition>),
    /// Writes the address of the next instruction to `link`, then goes to `to`.
    Jump {
        link: Option<Reg>,
        to: JumpTarget,
    },
    Barrier(BarrierOp),
    Sleep(ScalarOperand),
    Clock(Regs),
    Get(Register, u32, Option<Reg>),
    Set(Register, u32, ScalarOperand),
    /// Sets VSKIP to one bit of a word: the word, and the number of the bit.
    SetVskip(ScalarOperand, ScalarOperand),
    Trap,
    End,
}

#[derive(Clone, Copy, Debug)]
pub enum JumpTarget {
    Next,
    Label,
    Address(ScalarOperand),
    Offset(ScalarOperand),
}

fn wait(inst: &Inst, target: &Target) -> Result<Action, UnsupportedCause> {
    if Waits::is_in_register(inst) {
        return Err(UnsupportedCause::Unmodelled("takes its count from a register"));
    }
    let waits = Waits::of(target, inst);
    let left = |queue| Some((queue, waits.get(Slot::of(target, queue).counter)?));
    Ok(Action::Wait(LDS_QUEUES.into_iter().chain(MEMORY_QUEUES).filter_map(left).collect()))
}

fn hardware_register(inst: &Inst, target: &Target) -> Result<Control, UnsupportedCause> {
    let HwReg { id, bits } = HwReg::of(inst).ok_or(UnsupportedCause::NoSemantics)?;
    match Register::of(id, target).ok_or(OTHER_REGISTER)? {
        register if inst.kind() == Kind::GetReg => {
            Ok(Control::Get(register, bits, inst.regs(Role::Dst).map(|regs| regs.first)))
        }
        Register::Scratch(_) if target.has(Feature::ArchitectedScratch) => Err(OTHER_REGISTER),
        register @ (Register::Mode | Register::Scratch(_) | Register::Zero) => {
            Ok(Control::Set(register, bits, ScalarOperand::of(inst.operand(Role::Src0))?))
        }
        _ => Err(OTHER_REGISTER),
    }
}

impl Control {
    /// Whether it can turn VSKIP on.
    pub fn sets_vskip(self) -> bool {
        matches!(self, Control::SetVskip(..))
            || matches!(self, Control::Set(Register::Mode, bits, _) if bits & VSKIP != 0)
    }

    /// Whether the wave gets the time from it.
    pub fn tells_time(self) -> bool {
        matches!(self, Control::Clock(_) | Control::Get(Register::Cycles(_), ..))
    }

    /// What a scalar instruction does, unless it is the ALU's.
    pub fn action(inst: &Inst, target: &Target) -> Option<Result<Action, UnsupportedCause>> {
        let source = || ScalarOperand::of(inst.operand(Role::Src0));
        let jump = |to| Control::Jump { link: inst.regs(Role::Dst).map(|regs| regs.first), to };
        let immediate = ScalarOperand::Const(inst.immediate().into());
        let clock = || inst.regs(Role::Dst).map(Control::Clock).ok_or(UnsupportedCause::NoSemantics);
        let control = match (inst.kind(), inst.mnemonic()) {
            (Kind::Wait(_), _) => return Some(wait(inst, target)),
            (Kind::Nop | Kind::WaitAlu | Kind::WaitEvent | Kind::DelayAlu | Kind::Clause, _)
            | (Kind::SetPrio | Kind::Version | Kind::TraceData | Kind::SetVgprMsb, _) => {
                return Some(Ok(Action::Nothing));
            }
            (Kind::InvalidateCode, _) => return Some(Ok(Action::Nothing)),
            (Kind::Plain, name) if HINTS.contains(&name) => return Some(Ok(Action::Nothing)),
            (Kind::Message, _) if inst.frees_vgprs(target) => return Some(Ok(Action::Nothing)),
            (Kind::Trap, _) if inst.immediate() & 0xff == DEBUG_TRAP => return Some(Ok(Action::Nothing)),
            // No debugger is attached.
            (Kind::BranchIf(_), name) if name.starts_with("s_cbranch_cdbg") => return Some(Ok(Action::Nothing)),
            (Kind::BranchIf(Condition::Other), _) => Err(UnsupportedCause::NoSemantics),
            (Kind::BranchIf(condition), _) => Ok(Control::Branch(Some(condition))),
            (Kind::Branch, _) => Ok(Control::Branch(None)),
            (Kind::GetPc, _) => Ok(jump(JumpTarget::Next)),
            (Kind::Call, _) => Ok(jump(JumpTarget::Label)),
            (Kind::SetPc | Kind::SwapPc, _) => source().map(JumpTarget::Address).map(jump),
            (Kind::AddPc, _) => source().map(JumpTarget::Offset).map(jump),
            (Kind::EndPgm, _) => Ok(Control::End),
            (Kind::Trap | Kind::CodeEnd, _) | (_, "s_sethalt") => Ok(Control::Trap),
            (_, "s_sleep_var") => source().map(Control::Sleep),
            (Kind::Sleep, _) => Ok(Control::Sleep(immediate)),
            (Kind::Clock, _) => clock(),
            (Kind::MessageReturn, _) if inst.words()[0] & 0xff == GET_REALTIME => clock(),
            (Kind::Message | Kind::MessageReturn, _) => Err(OTHER_MESSAGE),
            (Kind::SetVskip, _) => {
                source().and_then(|word| Ok(Control::SetVskip(word, ScalarOperand::of(inst.operand(Role::Src1))?)))
            }
            (Kind::GetReg | Kind::SetReg, _) => hardware_register(inst, target),
            _ => return BarrierOp::action(inst, target),
        };
        Some(control.map(Action::Control))
    }
}

impl<O: Observer> Executor<'_, '_, O> {
    /// Executes a control instruction. `target` is where its label points.
    #[inline]
    pub(super) fn control(&mut self, control: Control, target: InstIndex) -> Result<(), Pause> {
        let WaveState { registers, hostcall, .. } = &mut *self.cx.wave;
        match control {
            Control::Branch(condition) => {
                let is_taken = match condition {
                    Some(Condition::Scc(value)) => registers.scc() == value,
                    Some(Condition::VccZero(zero)) => (registers.vcc() == 0) == zero,
                    Some(Condition::ExecZero(zero)) => (registers.exec() == 0) == zero,
                    Some(Condition::Other) | None => true,
                };
                if is_taken {
                    return self.go_to_label(target);
                }
            }
            Control::Jump { link, to } => return self.jump(link, to, target),
            Control::Barrier(op) => return self.barrier(op),
            Control::Sleep(_) if hostcall.as_ref().is_some_and(|it| it.is_unanswered) => {
                return Err(self.unmodelled("waits for a service of the host other than `printf`, such as `malloc`"));
            }
            Control::Sleep(units) => {
                let units = units.word(registers) & 0x7f;
                self.observer.sleeps(&self.cx, units);
            }
            Control::Clock(regs) => {
                let time = self.observer.timestamp();
                self.deliver_scalars(regs, &[time as u32, (time >> 32) as u32]);
            }
            Control::Get(register, bits, to) => {
                let value = (self.hardware(register) & bits) >> bits.trailing_zeros();
                to.into_iter().for_each(|to| self.cx.wave.registers.set_scalar(to, value));
            }
            Control::Set(register, bits, value) => {
                let value = value.word(registers) << bits.trailing_zeros() & bits | self.hardware(register) & !bits;
                match register {
                    Register::Mode => self.cx.wave.registers.mode = value,
                    Register::Scratch(shift) => {
                        let kept = self.cx.wave.flat_scratch & !(u64::from(u32::MAX) << shift);
                        self.cx.wave.flat_scratch = kept | u64::from(value) << shift;
                    }
                    _ => {}
                }
            }
            Control::SetVskip(word, bit) => {
                let skips = word.word(registers) >> (bit.word(registers) % 32) & 1 != 0;
                registers.mode = registers.mode & !VSKIP | if skips { VSKIP } else { 0 };
            }
            Control::Trap => return Err(Pause::Halted(Halt::Trap)),
            Control::End => {
                self.observer.ends_program(&self.cx);
                return Err(Pause::Ended);
            }
        }
        Ok(())
    }

    fn jump(&mut self, link: Option<Reg>, to: JumpTarget, label: InstIndex) -> Result<(), Pause> {
        let after = self.cx.address_after();
        let address = match to {
            JumpTarget::Address(source) => Some(source.pair(&self.cx.wave.registers).wrapping_sub(IMAGE)),
            JumpTarget::Offset(source) => Some(after.wrapping_add(source.pair(&self.cx.wave.registers))),
            JumpTarget::Next | JumpTarget::Label => None,
        };
        link.into_iter().for_each(|link| self.cx.wave.registers.set_pair(link, IMAGE + after));
        match (to, address) {
            (JumpTarget::Label, _) => self.go_to_label(label),
            (_, Some(address)) => match self.cx.code.place(address) {
                NOWHERE => Err(self.lose_control(address)),
                place => self.go_to(place),
            },
            _ => Ok(()),
        }
    }

    #[inline]
    fn go_to_label(&mut self, place: InstIndex) -> Result<(), Pause> {
        if place == NOWHERE {
            let address = self.cx.inst().branch_target(self.cx.address());
            return Err(self.lose_control(address.unwrap_or_default()));
        }
        self.go_to(place)
    }

    #[inline]
    fn go_to(&mut self, place: InstIndex) -> Result<(), Pause> {
        self.cx.wave.pc = place;
        self.observer.jumps(&self.cx);
        if self.observer.interrupts(&self.cx) { Err(Pause::Interrupted) } else { Ok(()) }
    }

    fn hardware(&self, register: Register) -> u32 {
        match register {
            Register::Mode => self.cx.wave.registers.mode,
            Register::Scratch(shift) => (self.cx.wave.flat_scratch >> shift) as u32,
            Register::Apertures => (PRIVATE_APERTURE >> 48 | SHARED_APERTURE >> 32) as u32,
            // Before gfx12 the counter has 20 bits.
            Register::Cycles(_) if !self.cx.target().has(Feature::WideCycleCounter) => {
                self.observer.timestamp() as u32 & 0xf_ffff
            }
            Register::Cycles(shift) => (self.observer.timestamp() >> shift) as u32,
            Register::HwId([wave_shift, simd_shift, unit_shift]) => {
                let HwId { compute_unit, simd, wave, .. } = self.cx.wave.hw_id;
                (wave & 15) << wave_shift | simd << simd_shift | (compute_unit & 15) << unit_shift
            }
            Register::Cluster => self.cx.wave.cluster_status,
            Register::Zero => 0,
        }
    }
}
