//! Whether the y or z id of a work-item feeds the slice, so that the shape of the workgroup matters.
//!
//! Packed ids take two questions. A test such as `y == 1` shows in the code, while a search with one other value of y could
//! miss it. What an address keeps of those bits shows only in a search, since compilers fold the mask that drops them into
//! any arithmetic.

use super::assignment::{Assignment, Rule};
use super::entry::Size;
use super::search::{Goal, Searched, search};
use super::slice::Slice;
use super::subject::Subject;
use analysis::flow::{Graph, Step};
use decoder::class::Arith;
use decoder::{Feature, Inst, Operand, Reg, Regs, Role};
use hashbrown::HashSet;
use std::collections::BTreeMap;

/// The bits of the packed ids that hold y and z.
const Y_AND_Z: u32 = 0x3fff_fc00;

/// For each register that has any, the bits that may depend on y or z.
type Dependent = BTreeMap<Reg, u32>;

/// Whether the slice reads the y or z id. Where the ids are packed, that is whether it tests or extracts those bits. If it
/// only moves them into an address, [`moves_footprints`] sees that.
pub fn needs_shape(graph: &Graph, slice: &Slice) -> bool {
    let dimensions = graph.descriptor.map_or(1, |descriptor| descriptor.workitem_dimensions());
    if dimensions == 1 {
        return false;
    }
    if !graph.target.has(Feature::PackedIds) {
        let others = Regs::new(Reg::vgpr(1), u16::from(dimensions) - 1);
        return graph.entries.iter().any(|&entry| slice.live[entry].all.overlaps(others));
    }
    let execute = |dependent: &mut Dependent, Step { index, inst, .. }: Step| {
        if dependent.is_empty() || slice.assignments[index].is_empty() {
            return;
        }
        let results = slice.assignments[index].iter().map(|it| (it.output, dependent_bits(inst, it, dependent)));
        for (output, bits) in Vec::from_iter(results) {
            match bits {
                0 => dependent.remove(&output),
                _ => dependent.insert(output, bits),
            };
        }
    };
    let join = |own: &mut Dependent, other: &Dependent| {
        let mut has_grown = false;
        for (&reg, &bits) in other {
            let known = own.entry(reg).or_default();
            has_grown |= bits & !*known != 0;
            *known |= bits;
        }
        has_grown
    };
    let (at_entry, mut is_needed) = (Dependent::from([(Reg::VGPR0, Y_AND_Z)]), false);
    graph.for_each_state(&at_entry, execute, join, |_, Step { index, inst, .. }, dependent| {
        is_needed |= slice.assignments[index].iter().any(|it| {
            let is_test = it.rule == Rule::LaneMask || it.output == Reg::SCC;
            let shifts_down = matches!(it.arith, Some(Arith::BitField | Arith::ShiftRightRev));
            (is_test || shifts_down) && dependent_bits(inst, it, dependent) & 1 != 0
        });
    });
    is_needed
}

/// Whether the y and z bits of the packed ids change what a workgroup of one dimension was `searched` to touch.
pub fn moves_footprints(subject: &Subject, size: Size, searched: &Searched) -> bool {
    let graph = subject.graph;
    let has_y = graph.descriptor.is_some_and(|descriptor| descriptor.workitem_dimensions() > 1);
    let footprints = |searched: &Searched| -> HashSet<_> {
        let bytes = |footprint| Vec::from_iter(searched.footprints.bytes(footprint));
        searched.found.footprints.iter().map(|&(footprint, is_write)| (footprint.map(bytes), is_write)).collect()
    };
    // With unknown ids the function would be left to a run all the more.
    let has_nothing_to_lose =
        searched.is_abridged && searched.found.findings.is_empty() && searched.found.overlapping_stores.is_empty();
    size.has_ids
        && !has_nothing_to_lose
        && has_y
        && graph.target.has(Feature::PackedIds)
        && footprints(searched) != footprints(&search(subject, Size { probed_bits: Y_AND_Z, ..size }, Goal::CONFLICTS))
}

/// The bits of an assignment's output that may depend on y or z.
fn dependent_bits(inst: &Inst, assignment: &Assignment, dependent: &Dependent) -> u32 {
    let of_inputs = |is_chosen: &dyn Fn(Role) -> bool| {
        let inputs = assignment.inputs.iter().filter(|input| is_chosen(input.role));
        inputs.fold(0, |all, input| all | dependent.get(&input.reg).unwrap_or(&0))
    };
    let any = of_inputs(&|_| true);
    if any == 0 || matches!(assignment.rule, Rule::Unknown | Rule::ScalarLoad) {
        return 0;
    }
    // The operands of the second half of a VOPD pair have roles of their own.
    let constant = |role| match inst.operand(role) {
        Some(Operand::Const(value)) if assignment.half == 0 => Some(value as u32),
        _ => None,
    };
    let mask = || constant(Role::Src0).or(constant(Role::Src1)).unwrap_or(u32::MAX);
    let bits = match (assignment.arith, constant(Role::Src0), constant(Role::Src1)) {
        _ if assignment.rule == Rule::ReadFirstLane => any,
        (Some(Arith::Move | Arith::Or | Arith::Or3 | Arith::Xor | Arith::TruthTable), ..) => any,
        (Some(Arith::And), ..) => any & mask(),
        (Some(Arith::AndOr), ..) => any & mask() | of_inputs(&|role| role == Role::Src2),
        (Some(Arith::ShiftLeftRev), Some(shift), _) | (Some(Arith::ShiftLeft), _, Some(shift)) => any << (shift % 32),
        (Some(Arith::ShiftRightRev), Some(shift), _) | (Some(Arith::ShiftRight), _, Some(shift)) => any >> (shift % 32),
        (Some(Arith::BitField), _, Some(shift)) if let Some(width) = constant(Role::Src2) => {
            any >> (shift % 32) & !(u32::MAX << (width % 32))
        }
        // A carry goes only upwards.
        (Some(Arith::Add | Arith::Add3 | Arith::Sub | Arith::Mul | Arith::MulAdd), ..) => {
            u32::MAX << any.trailing_zeros()
        }
        _ => u32::MAX,
    };
    let is_flag = assignment.rule == Rule::LaneMask || assignment.output == Reg::SCC;
    if is_flag && bits != 0 { u32::MAX } else { bits }
}
