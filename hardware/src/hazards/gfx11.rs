//! The hazards that came with RDNA 3, apart from those of scalar writes.

use super::Exposure;
use super::alu_waits::{AluField, AluWaits, drains_valu};
use super::gfx10::{BOTH, own_counter, sources_are_read};
use super::rule::*;
use super::tags::*;
use crate::counters::{Counter, Waits};
use analysis::flow::Step;
use decoder::Family::*;
use decoder::reg::Mode;
use decoder::{Access, Field, Inst, Kind, Regs, Role, Target, Traits, Unit};

fn wait_for_valu(_: &Target, _: Shortfall, _: &Inst) -> Cure {
    Cure::AluWait(AluWaits::only(AluField::VaVdst))
}

pub(super) fn vector_operands(inst: &Inst) -> impl Iterator<Item = Access> {
    inst.accesses().iter().copied().filter(|access| access.regs().first.is_vector())
}

/// Whether a matrix instruction takes any of `regs` as A, B or the index.
pub(super) fn multiplies(inst: &Inst, regs: Regs) -> bool {
    inst.sources().any(|source| {
        source.role != Role::Src2 && is_matrix(inst, source) && !source.writes() && source.regs().overlaps(regs)
    })
}

/// Whether an operand of a WMMA is one of its matrices or its sparse index. No source guards the scales.
pub(super) fn is_matrix(wmma: &Inst, operand: Access) -> bool {
    operand.regs().first.is_vector() && (operand.role != Role::Index || wmma.is(Traits::SPARSE))
}

fn half(access: Access) -> u8 {
    (access.mode & (Mode::LOW_HALF | Mode::HIGH_HALF)).bits()
}

// `trans-use` keeps the half that was written in its state, and this bit once another TRANS has passed.
const SECOND_TRANS: u8 = 1;

fn reads_trans_result(_: &Target, mark: Mark, step: Step) -> Sources {
    let readers = step.inst.sources().filter(|source| source.regs().overlaps(mark.regs));
    // LLVM tells the halves of a register apart, and ACO does not.
    let other_half = |source| (half(source) | mark.state & !SECOND_TRANS).count_ones() == 2;
    readers.fold(Sources::empty(), |all, source| all | (Sources::all() - Sources::LLVM.when(other_half(source))))
}

fn after_trans(_: &Target, mark: Mark, inst: &Inst) -> Option<Mark> {
    match inst.is(Traits::TRANS) {
        _ if drains_valu(inst) => None,
        true if mark.state & SECOND_TRANS != 0 => None,
        is_trans => mark.in_state(mark.state | u8::from(is_trans)).counting(u8::from(inst.is_valu()), 6),
    }
}

// `partial-forward`: a mark for each number of VALUs that may come between the two writes counts them
// down. Once the second write is in `other`, it counts the VALUs after that.
const EXEC_CHANGED: u8 = 1;

fn mark_first_write(_: &Target, inst: &Inst, _: &Exposure, mark: &mut dyn FnMut(Mark)) {
    for result in inst.results().filter(|&result| writes_vector(result)) {
        (0..=2).for_each(|count| mark(Mark { count, ..Mark::on(result.regs()) }));
    }
}

fn reads_both_writes(_: &Target, mark: Mark, step: Step) -> Sources {
    let named = || step.inst.sources().map(Access::regs);
    let reads_first = named().any(|regs| regs.overlaps(mark.regs) && !regs.overlaps(mark.other));
    mark.sources.when(reads_first && named().any(|regs| regs.overlaps(mark.other)))
}

fn after_first_write(_: &Target, mark: Mark, inst: &Inst) -> Option<Mark> {
    match inst.unit() {
        _ if drains_valu(inst) => None,
        Unit::Salu if inst.writes(Regs::EXEC) => Some(mark.in_state(EXEC_CHANGED)),
        Unit::Valu if inst.writes(mark.regs) || inst.writes(mark.other) => None,
        Unit::Valu if mark.other != Regs::NONE => mark.counting(1, 5),
        Unit::Valu if mark.count > 0 => Some(Mark { count: mark.count - 1, ..mark }),
        Unit::Valu => {
            let second = inst.results().find(|&result| writes_vector(result) && mark.state == EXEC_CHANGED)?;
            Some(Mark { other: second.regs(), ..mark })
        }
        _ => Some(mark),
    }
}

// The state of `ldsdir-valu`: whether the producer or a VALU since is a TRANS, and whether it is one that only reads.
const TRANS_SINCE: u8 = 1;
const TRANS_READER: u8 = 1 << 1;

fn mark_valu_operands(_: &Target, inst: &Inst, _: &Exposure, mark: &mut dyn FnMut(Mark)) {
    for used in vector_operands(inst).flat_map(|operand| operand.regs().iter()).map(Regs::one) {
        let reader = if inst.writes(used) { 0 } else { TRANS_READER };
        mark(Mark::on(used).in_state(if inst.is(Traits::TRANS) { TRANS_SINCE | reader } else { 0 }));
    }
}

/// A later VALU that uses the register takes the hazard over, since it can't finish before the producer. Only a plain
/// read may overtake a transcendental one.
fn after_valu_operand(_: &Target, mark: Mark, inst: &Inst) -> Option<Mark> {
    match inst.unit() {
        Unit::Valu if inst.writes(mark.regs) || inst.reads(mark.regs) && mark.state & TRANS_READER == 0 => None,
        Unit::Valu if inst.is(Traits::TRANS) => mark.in_state(mark.state | TRANS_SINCE).counting(1, 15),
        Unit::Valu => mark.counting(1, 15),
        Unit::Control | Unit::LdsDir => mark.ended_for(Sources::OTHER.when(drains_valu(inst))),
        _ => (!drains_valu(inst)).then_some(mark),
    }
}

/// The most VALUs that may still be in flight when an LDSDIR overwrites the mark's registers. A
/// transcendental finishes out of order, so after one no count will do.
fn valus_allowed(mark: Mark) -> u8 {
    if mark.state == 0 { mark.count } else { 0 }
}

// `export-priority`: the state is how far the sequence has come, and the count its wait states.
const LOWERED: u8 = 1;
const AWAITED: u8 = 2;

fn continues_export_sequence(target: &Target, mark: Mark, inst: &Inst) -> Option<Mark> {
    match (mark.state, inst.kind()) {
        (0, Kind::SetPrio) if inst.immediate() == 0 => Some(mark.in_state(LOWERED)),
        (LOWERED, Kind::Wait(_)) if Waits::of(target, inst).get(Counter::Exp) == Some(0) => {
            Some(mark.in_state(AWAITED))
        }
        (LOWERED | AWAITED, Kind::Nop) => Some(Mark { count: (mark.count + wait_states(target, inst)).min(2), ..mark }),
        _ => None,
    }
}

fn leaves_export_sequence(target: &Target, mark: Mark, Step { inst, .. }: Step) -> Sources {
    let goes_on =
        mark.state == 0 && inst.unit() == Unit::Export || continues_export_sequence(target, mark, inst).is_some();
    let is_over = mark.count == 2 && (mark.state == AWAITED || inst.kind() == Kind::EndPgm);
    mark.sources.when(!goes_on && !is_over)
}

fn finish_export_sequence(target: &Target, shortfall: Shortfall, next: &Inst) -> Cure {
    let mark = shortfall.mark();
    let goes_on = next.kind() != Kind::EndPgm;
    let lines = [
        ("s_setprio 0", mark.state == 0),
        ("s_waitcnt_expcnt null, 0", goes_on && mark.state != AWAITED),
        ("s_nop 0", mark.count < 2),
        ("s_nop 0", mark.count < 1),
        ("s_setprio 2", goes_on && mark.state == 0),
    ];
    Cure::text(target, &lines.iter().filter(|line| line.1).map(|line| line.0).collect::<Vec<_>>())
}

pub(super) static RULES: &[Rule] = &[
    Rule::new(
        "trans-use",
        "a transcendental result needs va_vdst(0), 6 VALUs or 2 transcendentals before a VALU reads it",
        BOTH,
    )
    .on(Rdna3.only())
    .between(TRANS, VALU)
    .until(
        |_, inst, _, mark| inst.results().for_each(|result| mark(Mark::on(result.regs()).in_state(half(result)))),
        reads_trans_result,
        after_trans,
    )
    .cured_by(wait_for_valu),
    Rule::new(
        "partial-forward",
        "in wave64, a VALU may not soon read results from before and after an SALU write of EXEC",
        BOTH,
    )
    .on(Rdna3.to(Gfx11_7))
    .in_wave64()
    .given(Precondition::Some(SALU_WRITES_EXEC))
    .between(VALU_WRITES_VECTOR, VALU)
    .until(mark_first_write, reads_both_writes, after_first_write)
    .harmed_by_valus()
    .cured_by(wait_for_valu),
    Rule::new("ldsdir-valu", "an LDS parameter load must wait for the VALUs that still use its destination", BOTH)
        .on(Rdna3.to(Rdna4).and(Gfx13.only()))
        .between(VALU, LDSDIR)
        .until(
            mark_valu_operands,
            |_, mark, Step { inst, .. }| {
                let allows = inst.field(Field::WaitVdst).unwrap_or(0);
                mark.sources.when(inst.writes(mark.regs) && allows > i64::from(valus_allowed(mark)))
            },
            after_valu_operand,
        )
        .cured_by(|target, shortfall, load| {
            let waiting = load.with_field(target, Field::WaitVdst, i64::from(valus_allowed(shortfall.mark())));
            Cure::Rewrite(Box::new(waiting.unwrap_or(*load)))
        }),
    Rule::new(
        "ldsdir-vmem",
        "an LDS parameter load must let older memory instructions read its destination first",
        BOTH,
    )
    .on(Rdna3.to(Rdna4).and(Gfx13.only()))
    .between(MEMORY, LDSDIR)
    .until(
        |target, inst, _, mark| {
            vector_operands(inst)
                .for_each(|used| mark(Mark::on(used.regs()).in_state(own_counter(target, inst) as u8)));
        },
        |_, mark, Step { inst, .. }| {
            mark.sources.when(inst.writes(mark.regs) && inst.field(Field::WaitVmVsrc) != Some(0))
        },
        |target, mark, inst| {
            let ends =
                inst.unit() == Unit::Export || inst.unit() == Unit::LdsDir && inst.field(Field::WaitVmVsrc) == Some(0);
            mark.ended_for(sources_are_read(target, mark.state, inst)).filter(|_| !ends)
        },
    )
    .cured_by(|target, _, load| match load.with_field(target, Field::WaitVmVsrc, 0) {
        Some(waiting) => Cure::Rewrite(Box::new(waiting)),
        None => Cure::AluWait(AluWaits::only(AluField::VmVsrc)),
    }),
    Rule::new("wmma-chain", "a WMMA's result needs one VALU before it is matrix A, B or the index of another", BOTH)
        .on(Rdna3.and_later())
        .between(WMMA, WMMA)
        .until(
            |_, inst, _, mark| inst.results().for_each(|result| mark(Mark::on(result.regs()))),
            |_, mark, step| mark.sources.when(multiplies(step.inst, mark.regs)),
            |_, mark, inst| (!inst.is_valu()).then_some(mark),
        )
        .changed_by(VALU)
        .prunable()
        .cured_by(|_, _, _| Cure::Valus(1)),
    Rule::new("dealloc-nop", "the message that frees the VGPRs needs an s_nop directly before it", BOTH)
        .on(Rdna3.to(Rdna4))
        .given(Precondition::NoProducer)
        .between(NOT_NOP, MESSAGE)
        .wait_states(1, |t, _, c| always(1, c.frees_vgprs(t))),
    Rule::new(
        "export-priority",
        "after its exports a shader drops to priority 0, waits for them and spends 2 wait states",
        "LLVM 22",
    )
    .on(Rdna3_5.only())
    .between(EXPORT, ANY)
    .until(|_, _, _, mark| mark(Mark::on(Regs::NONE)), leaves_export_sequence, continues_export_sequence)
    .cured_by(finish_export_sequence),
];
