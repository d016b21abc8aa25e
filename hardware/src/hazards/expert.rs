//! The hazards of expert scheduling mode, which turns off the interlocks between VALUs and memory instructions.

use super::Exposure;
use super::alu_waits::{AluField, AluWaits};
use super::gfx10::own_counter;
use super::gfx11::vector_operands;
use super::rule::*;
use super::tags::*;
use crate::counters::{Counter, Waits};
use analysis::flow::Step;
use decoder::isa::HwReg;
use decoder::{Feature, Inst, Kind, Role, Target, Traits, Unit};

// The state of a VALU's mark is its pipeline and these two bits.
/// The VALU only reads the registers.
const SOURCE: u8 = 1;
/// An ordinary VALU has read the result of a transcendental, which is then over when that one is.
const CONSUMED: u8 = 1 << 3;

const TRANS_PIPELINE: u8 = 2;

/// VALUs finish in order only within one of these pipelines. The numbers leave the other bits of the state free.
fn pipeline(valu: &Inst) -> u8 {
    let pipelines = [(Traits::TRANS, TRANS_PIPELINE), (Traits::WMMA, 4), (Traits::F64, 6)];
    pipelines.into_iter().find(|&(traits, _)| valu.is(traits)).map_or(0, |(_, number)| number)
}

/// Each register is marked by itself, since a later VALU may take over some registers of a tuple.
fn mark_valu_operands(_: &Target, valu: &Inst, _: &Exposure, mark: &mut dyn FnMut(Mark)) {
    for used in vector_operands(valu) {
        for part in Mark::on_each(used.regs()) {
            mark(part.in_state(pipeline(valu) | if used.writes() { 0 } else { SOURCE }));
        }
    }
}

/// The places that a VALU takes on `va_vdst`. The chip runs a scaled WMMA as two instructions.
fn places_on_va_vdst(target: &Target, valu: &Inst) -> u8 {
    let is_scaled = valu.is(Traits::WMMA) && !valu.is(Traits::SPARSE) && valu.size() == 16;
    1 + u8::from(is_scaled && target.has(Feature::ScaledWmmaCountsTwice))
}

// `count` holds the younger VALUs of the mark's own pipeline. Triton's LLVM counts those of the others too, unless the
// producer is a transcendental whose result is yet to be read; `other` holds that number.
fn after_valu(target: &Target, mut mark: Mark, inst: &Inst) -> Option<Mark> {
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
    let own = mark.state & !(SOURCE | CONSUMED);
    let (follows, places) = (pipeline(inst) == own, places_on_va_vdst(target, inst));
    if mark.state == TRANS_PIPELINE && !follows && mark.remaining_in(inst.sources()) != 0 {
        (mark.state, mark.other.count) = (mark.state | CONSUMED, 0);
    } else if follows || mark.state & !SOURCE != TRANS_PIPELINE {
        mark.other.count = (mark.other.count + u16::from(places)).min(FULL.into());
    }
    mark.counting(places * u8::from(follows), FULL)?.ended_for(Sources::OTHER.when(mark.other.count == FULL.into()))
}

fn wait_for_valu(_: &Target, shortfall: Shortfall, _: &Inst) -> Cure {
    Cure::AluWait(AluWaits::NONE.with(AluField::VaVdst, Some(shortfall.mark().count)))
}

const DS_GROUP: u8 = 1;

/// Memory instructions read their sources in order only within one of these groups.
fn memory_group(inst: &Inst) -> u8 {
    match inst.unit() {
        Unit::Ds => DS_GROUP,
        Unit::Flat | Unit::Global | Unit::Scratch => 2,
        Unit::Buffer | Unit::Image => 3,
        _ => 0,
    }
}

// The state holds the group and the counter; `other` counts the younger operations on that counter.
fn after_memory_read(target: &Target, mut mark: Mark, inst: &Inst) -> Option<Mark> {
    let group = mark.state >> 4;
    let own = Counter::ALL[usize::from(mark.state & 0xf)];
    let awaited = AluWaits::of(inst).get(AluField::VmVsrc).is_some_and(|allowed| allowed <= mark.count);
    let complete = Waits::of(target, inst).get(own).is_some_and(|allowed| u16::from(allowed) <= mark.other.count);
    // What is translated may lose its sources, so it has read them. An asynchronous copy may not count on xcnt.
    let is_on_xcnt = group != DS_GROUP && own != Counter::Async;
    let is_translated = is_on_xcnt && Waits::of(target, inst).get(Counter::X) == Some(0);
    let follows = memory_group(inst) == group;
    mark.other.count += u16::from(follows && own_counter(target, inst) == own);
    mark.counting(u8::from(follows), 7).filter(|_| !awaited && !complete && !is_translated)
}

const VALU_FIRST: &str = "in expert mode a memory instruction must wait for the VALUs that use its registers";
const EXPERT: &str = "LLVM 22, with -amdgpu-expert-scheduling-mode";

pub(super) static RULES: &[Rule] = &[
    Rule::new(
        "expert-mode",
        VALU_FIRST,
        "LLVM 22 for results; LLVM after 23 for sources too, after wrong values on gfx1250",
    )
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
    .if_only_llvm("LLVM 22 and 23 count only the VALUs of one pipeline here, but Triton 3.9 counts the others too")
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
