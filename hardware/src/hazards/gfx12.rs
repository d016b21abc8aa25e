//! The hazards of gfx12.5, and those of expert scheduling mode.

use super::Exposure;
use super::alu_waits::{AluField, AluWaits};
use super::gfx10::own_counter;
use super::gfx11::{multiplies, vector_operands};
use super::rule::*;
use super::tags::*;
use crate::counters::{Counter, Waits};
use analysis::flow::Step;
use decoder::Family::*;
use decoder::isa::HwReg;
use decoder::isa::MatrixInput;
use decoder::{Feature, Field, Inst, Kind, Reg, Regs, Role, Target, Traits, Unit};

const LLVM: &str = "LLVM 22";
const EXPERT: &str = "LLVM 22, with -amdgpu-expert-scheduling-mode";

// The state of a mark of the co-execution rules and of expert mode.
const SOURCE: u8 = 1;

/// The VALUs that must follow a WMMA before one that depends on it.
fn coexecuting_valus(wmma: &Inst) -> u8 {
    let eight_bit = |field| wmma.field(field).is_none_or(|format| format < 2);
    let dense = match wmma.matrix().map(|matrix| matrix.input) {
        Some(MatrixInput::F32 | MatrixInput::F64) | None => 0,
        Some(MatrixInput::Int8 | MatrixInput::Int4) => 8,
        Some(MatrixInput::F8f6f4) if eight_bit(Field::MatrixAFormat) || eight_bit(Field::MatrixBFormat) => 8,
        Some(_) => 4,
    };
    if wmma.is(Traits::SPARSE) { dense / 2 } else { dense }
}

/// Marks that count down the VALUs that LLVM 22 asks for, and the more that later LLVM asks of gfx1251.
fn count_down(target: &Target, wmma: &Inst, extra: u8, plain: Mark, mark: &mut dyn FnMut(Mark)) {
    let valus = coexecuting_valus(wmma);
    if valus > 0 {
        mark(Mark { count: valus + extra, ..plain });
    }
    if valus > 0 && target.has(Feature::SlowWmma) {
        mark(Mark { count: 2 * valus + extra, sources: Sources::OTHER, ..plain });
    }
}

fn after_wmma(_: &Target, mark: Mark, inst: &Inst) -> Option<Mark> {
    Some(Mark { count: mark.count - u8::from(inst.is_valu()), ..mark }).filter(|mark| mark.count > 0)
}

fn remaining_valus(_: &Target, shortfall: Shortfall, _: &Inst) -> Cure {
    Cure::Valus(shortfall.mark().count.max(1))
}

fn mark_wmma_operands(target: &Target, wmma: &Inst, _: &Exposure, mark: &mut dyn FnMut(Mark)) {
    for operand in vector_operands(wmma).filter(|operand| operand.role != Role::Src2) {
        let state = if operand.writes() { 0 } else { SOURCE };
        count_down(target, wmma, 0, Mark::on(operand.regs()).in_state(state), mark);
    }
}

fn disturbs_wmma(_: &Target, mark: Mark, Step { inst, .. }: Step) -> Sources {
    let depends = inst.writes(mark.regs) || mark.state != SOURCE && inst.reads(mark.regs);
    let only_later =
        inst.is(Traits::TRANS) || inst.is(Traits::DUAL) && (mark.state == SOURCE || !inst.reads(mark.regs));
    (mark.sources - Sources::LLVM.when(only_later)).when(depends && !inst.is(Traits::WMMA))
}

fn writes_scalar(inst: &Inst) -> bool {
    matches!(inst.unit(), Unit::Salu | Unit::Valu) && inst.results().any(|result| !result.regs().first.is_vector())
}

fn reads_scratch_base(_: &Target, mark: Mark, Step { inst, .. }: Step) -> Sources {
    const FLAT_SCRATCH_LO: u16 = 20;
    let half = mark.regs.first.0 - SCRATCH_BASE_SGPRS.first.0;
    let by_getreg = HwReg::of(inst).is_some_and(|reg| u16::from(reg.id) == FLAT_SCRATCH_LO + half);
    mark.sources.when(by_getreg || inst.reads(Regs::one(Reg(Reg::SCRATCH_BASE_LO.0 + half))))
}

const TRANS_PIPELINE: u8 = 2;

/// VALUs finish in order only within one of these pipelines. The numbers leave the `SOURCE` bit free.
fn pipeline(valu: &Inst) -> u8 {
    let pipelines = [(Traits::TRANS, TRANS_PIPELINE), (Traits::WMMA, 4), (Traits::F64, 6)];
    pipelines.into_iter().find(|&(traits, _)| valu.is(traits)).map_or(0, |(_, number)| number)
}

/// Each register is marked by itself, since a later VALU may take over some registers of a tuple.
fn mark_valu_operands(_: &Target, valu: &Inst, _: &Exposure, mark: &mut dyn FnMut(Mark)) {
    for used in vector_operands(valu) {
        for part in Mark::on_each(used.regs()) {
            let written = part.in_state(pipeline(valu));
            // Only later LLVM waits before a load overwrites what a VALU has yet to read.
            let read = Mark { sources: Sources::OTHER, state: written.state | SOURCE, ..written };
            mark(if used.writes() { written } else { read });
        }
    }
}

// `count` holds the younger VALUs of the mark's own pipeline. Later LLVM counts those of the others
// too, unless the producer is a transcendental; `other` holds that number.
fn after_valu(_: &Target, mut mark: Mark, inst: &Inst) -> Option<Mark> {
    const FULL: u8 = 15;
    if !inst.is_valu() {
        let Some(allowed) = AluWaits::of(inst).get(AluField::VaVdst) else { return Some(mark) };
        let ended = Sources::all().when(allowed <= mark.count);
        return mark.ended_for(ended | Sources::OTHER.when(u16::from(allowed) <= mark.other.count));
    }
    // VALUs interlock among themselves, so the later writer stands for both.
    mark.remaining &= !mark.remaining_in(inst.results());
    if mark.remaining == 0 {
        return None;
    }
    let own = mark.state & !SOURCE;
    let follows = pipeline(inst) == own;
    mark.other.count = (mark.other.count + u16::from(follows || own != TRANS_PIPELINE)).min(FULL.into());
    mark.counting(u8::from(follows), FULL)?.ended_for(Sources::OTHER.when(mark.other.count == FULL.into()))
}

fn wait_for_valu(_: &Target, shortfall: Shortfall, _: &Inst) -> Cure {
    let mark = shortfall.mark();
    let count = if mark.sources == Sources::OTHER { mark.other.count as u8 } else { mark.count };
    Cure::AluWait(AluWaits::NONE.with(AluField::VaVdst, Some(count)))
}

/// Memory instructions read their sources in order only within one of these groups.
fn memory_group(inst: &Inst) -> u8 {
    match inst.unit() {
        Unit::Ds => 1,
        Unit::Flat => 2,
        unit if unit.is_vmem() => 3,
        _ => 0,
    }
}

// The state holds the group and the counter; `other` counts the younger operations on that counter.
fn after_memory_read(target: &Target, mut mark: Mark, inst: &Inst) -> Option<Mark> {
    let group = mark.state >> 4;
    let own = Counter::ALL[usize::from(mark.state & 0xf)];
    let awaited = AluWaits::of(inst).get(AluField::VmVsrc).is_some_and(|allowed| allowed <= mark.count);
    let complete = Waits::of(target, inst).get(own).is_some_and(|allowed| u16::from(allowed) <= mark.other.count);
    let follows = memory_group(inst) == group;
    mark.other.count += u16::from(follows && own_counter(target, inst) == own);
    mark.counting(u8::from(follows), 7).filter(|_| !awaited && !complete)
}

const ASYNC_ARRIVE: &str = "the asynchronous barrier arrive needs vm_vsrc(0) directly before and after it";
const VALU_FIRST: &str = "in expert mode a memory instruction must wait for the VALUs that use its registers";

fn wait_for_sources(_: &Target, _: Shortfall, _: &Inst) -> Cure {
    Cure::AluWait(AluWaits::only(AluField::VmVsrc))
}

pub(super) static RULES: &[Rule] = &[
    Rule::new("trans-coexec", "the VALU after a transcendental may not read its result or overwrite its sources", LLVM)
        .on_chips_with(Feature::CoexecutionHazards)
        .between(TRANS, VALU)
        .until(
            |_, inst, _, mark| {
                let named = inst.accesses().iter().filter(|access| access.role != Role::State);
                named.for_each(|access| {
                    mark(Mark::on(access.regs()).in_state(if access.writes() { 0 } else { SOURCE }))
                });
            },
            |_, mark, Step { inst, .. }| {
                let depends = if mark.state == SOURCE { inst.writes(mark.regs) } else { inst.reads(mark.regs) };
                mark.sources.when(depends && !inst.is(Traits::TRANS))
            },
            |_, mark, inst| (!inst.is_valu()).then_some(mark),
        )
        .changed_by(VALU)
        .prunable()
        .cured_by(remaining_valus),
    Rule::new(
        "wmma-coexec-valu",
        "VALUs run beside a WMMA, so the first few may not depend on it or overwrite its inputs",
        LLVM,
    )
    .on_chips_with(Feature::CoexecutionHazards)
    .between(WMMA, VALU)
    .until(mark_wmma_operands, disturbs_wmma, after_wmma)
    .changed_by(VALU)
    .prunable()
    .cured_by(remaining_valus),
    Rule::new(
        "wmma-coexec-wmma",
        "a WMMA's result needs several VALUs before it is matrix A, B or the index of another",
        LLVM,
    )
    .on_chips_with(Feature::CoexecutionHazards)
    .between(WMMA, WMMA)
    .until(
        |target, wmma, _, mark| {
            wmma.results().for_each(|result| count_down(target, wmma, 1, Mark::on(result.regs()), mark))
        },
        |_, mark, Step { inst, .. }| mark.sources.when(coexecuting_valus(inst) > 0 && multiplies(inst, mark.regs)),
        after_wmma,
    )
    .changed_by(VALU)
    .prunable()
    .cured_by(remaining_valus),
    Rule::new("getreg-idle", "a read of a status or exception register needs s_wait_alu 0 directly before it", LLVM)
        .on(Cdna5.only())
        .given(Precondition::NoProducer)
        .between(NOT_ALU_IDLE, GETREG)
        .wait_states(1, |_, _, c| {
            always(1, HwReg::of(c).is_some_and(|reg| HwReg::STATUS_AND_EXCEPTIONS.contains(&reg.id)))
        })
        .cured_by(|_, _, _| Cure::AluWait(AluWaits::IDLE)),
    Rule::new("async-arrive", ASYNC_ARRIVE, LLVM)
        .on(Cdna5.only())
        .given(Precondition::NoProducer)
        .between(NOT_VSRC_WAIT, ARRIVE)
        .wait_states(1, |_, _, _| always(1, true))
        .cured_by(wait_for_sources),
    Rule::new("async-arrive", ASYNC_ARRIVE, LLVM)
        .on(Cdna5.only())
        .between(ARRIVE, NOT_VSRC_WAIT)
        .wait_states(1, |_, _, _| always(1, true))
        .cured_by(wait_for_sources),
    Rule::new(
        "scratch-base",
        "the scratch base shows a write of s102 or s103 only after a wait or 10 scalar writes",
        LLVM,
    )
    .on(Cdna5.only())
    .between(WRITES_SCRATCH_BASE, READS_SCRATCH_BASE | GETREG)
    .until(
        |_, inst, _, mark| {
            SCRATCH_BASE_SGPRS.iter().map(Regs::one).filter(|&r| inst.writes(r)).for_each(|r| mark(Mark::on(r)))
        },
        reads_scratch_base,
        |_, mark, inst| {
            let awaited = [AluField::SaSdst, AluField::VaSdst].iter().all(|&field| AluWaits::of(inst).drains(field));
            mark.counting(u8::from(writes_scalar(inst)), 10).filter(|_| !awaited)
        },
    )
    .cured_by(|_, _, _| Cure::AluWait(AluWaits::only(AluField::SaSdst).and(AluWaits::only(AluField::VaSdst)))),
    Rule::new("setreg-mode", "a write of bit 0 of MODE needs two v_nop directly before it", LLVM)
        .on(Cdna5.only())
        .given(Precondition::NoProducer)
        .between(NOT_V_NOP, SETREG)
        .wait_states(2, |_, _, c| always(2, HwReg::of(c) == Some(HwReg { id: HwReg::MODE, bits: 1 })))
        .cured_by(remaining_valus),
    Rule::new(
        "setreg-vgpr-msb",
        "s_set_vgpr_msb is lost directly after s_setreg_imm32_b32 of MODE",
        "LLVM after 22; LLVM 22 has no such rule",
    )
    .warning()
    .on(Cdna5.only())
    .between(SETREG, SET_MSB)
    .wait_states(1, |_, p, _| {
        always(1, p.regs(Role::Src0).is_none() && HwReg::of(p).is_some_and(|reg| reg.id == HwReg::MODE))
    }),
    Rule::new("expert-mode", VALU_FIRST, EXPERT)
        .on_chips_with(Feature::ExpertMode)
        .given(Precondition::ExpertMode)
        .between(VALU, MEMORY)
        .until(
            mark_valu_operands,
            |_, mark, Step { inst, .. }| {
                let minds_reads = mark.state & SOURCE == 0 && !inst.is(Traits::PREFETCH);
                let reads = minds_reads && mark.remaining_in(inst.sources()) != 0;
                mark.sources.when(reads || mark.remaining_in(inst.results()) != 0)
            },
            after_valu,
        )
        .changed_by(VALU | ALU_WAIT)
        .prunable()
        .cured_by(wait_for_valu),
    Rule::new(
        "expert-mode",
        "in expert mode a VALU must let a memory instruction read a source before overwriting it",
        EXPERT,
    )
    .on_chips_with(Feature::ExpertMode)
    .given(Precondition::ExpertMode)
    .between(MEMORY, VALU_WRITES_VECTOR)
    .until(
        |target, inst, _, mark| {
            let state = memory_group(inst) << 4 | own_counter(target, inst) as u8;
            // A prefetch from the wrong address changes no result.
            inst.sources()
                .filter(|&source| reads_vector(source) && !inst.is(Traits::PREFETCH))
                .for_each(|s| mark(Mark::on(s.regs()).in_state(state)));
        },
        |_, mark, step| mark.sources.when(step.inst.writes(mark.regs)),
        after_memory_read,
    )
    .changed_by(MEMORY | WAIT | ALU_WAIT | INTERP)
    .prunable()
    .cured_by(|_, shortfall, _| Cure::AluWait(AluWaits::NONE.with(AluField::VmVsrc, Some(shortfall.mark().count)))),
];

/// Whether an instruction may turn expert scheduling on.
pub(super) fn enters_expert_mode(inst: &Inst) -> bool {
    inst.kind() == Kind::SetReg
        && HwReg::of(inst).is_some_and(|reg| reg.id == HwReg::SCHED_MODE && reg.bits & 3 != 0)
        && inst.operand(Role::Src0) != Some(decoder::Operand::Const(0))
}
