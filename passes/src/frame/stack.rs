//! Keeps frames clear of the stack that calls use.

use super::flow::Flow;
use super::layout::STACK_ALIGNMENT;
use super::root::{Directives, Root, STACK_POINTER};
use super::setup::Initial;
use super::{Lowering, Refusal, parse};
use analysis::flow::{Exit, Graph};
use decoder::class::Arith;
use decoder::{Feature, Inst, Kind, Operand, Reg, Regs, Role, Unit};

const POINTER: Regs = Regs::one(STACK_POINTER);

/// Whether the calling convention is that of `scratch_*`, whose stack pointer counts the bytes of one lane. With buffer
/// instructions it counts those of the wave.
pub(super) fn is_flat(roots: &[Root]) -> bool {
    let target = &roots[0].graph.target;
    let by_kernel = roots.iter().find_map(Root::directives).map(|directives| !Initial::of(directives).has_resource);
    let by_code = || roots.iter().flat_map(|root| &root.graph.insts).any(|inst| inst.unit() == Unit::Scratch);
    target.has(Feature::ArchitectedScratch)
        || target.has(Feature::GlobalAndScratch) && by_kernel.unwrap_or_else(by_code)
}

fn scale(roots: &[Root]) -> u32 {
    if is_flat(roots) { 1 } else { roots[0].graph.target.lanes() }
}

/// Gives the function of an open root `bytes` at its stack pointer, by moving that during its calls.
pub(super) fn reserve(flow: &Flow, number: usize, bytes: u32, lowering: &mut Lowering) -> Result<(), Refusal> {
    let (root, distance) = (&flow.roots[number], bytes * scale(flow.roots));
    if root.own().any(|(inst, _)| inst.reads(POINTER) || inst.writes(POINTER)) {
        return Err(Refusal::NoScratch(
            "unknown code may call this function, and nothing says how much of the stack at s32 it uses already",
        ));
    }
    let nodes = || flow.nodes.iter().filter(|node| node.root == number);
    for call in nodes().filter(|node| node.insts.end <= root.graph.own_end()) {
        let leaves = |&next: &usize| flow.nodes[next].insts.start > root.graph.own_end();
        if call.exit != Exit::UnknownCall && !(call.exit == Exit::Call && call.next.iter().any(leaves)) {
            continue;
        }
        let returns = nodes().filter(|node| node.insts.start == call.insts.end);
        let mut around = call.next.iter().map(|&next| &flow.nodes[next]).chain(returns);
        if around.any(|node| node.live.overlaps(Regs::one(Reg::SCC))) {
            return Err(Refusal::NoScratch("SCC is live across a call, where the stack pointer has to move"));
        }
        let edit = lowering.beside.entry(root.graph.addresses[call.insts.last()]).or_default();
        edit.before = vec![parse(&root.graph.target, &format!("s_add_u32 s32, s32, {distance}"))?];
        edit.after = vec![parse(&root.graph.target, &format!("s_sub_u32 s32, s32, {distance}"))?];
    }
    lowering.stacks.insert(root.function, bytes);
    Ok(())
}

fn constant_start(inst: &Inst) -> Option<u64> {
    match (inst.kind(), inst.regs(Role::Dst), inst.operand(Role::Src0)) {
        (Kind::Arith(Arith::Move), Some(POINTER), Some(Operand::Const(start))) => Some(start),
        _ => None,
    }
}

/// Where a kernel's stack starts, if it treats s32 as the calling convention does: it sets that to one place within its
/// scratch, and changes it only if its stack is dynamic.
pub(super) fn start(kernel: &Graph) -> Option<u32> {
    let target = &kernel.target;
    let directives = Directives(kernel.descriptor.and_then(|it| it.directives(target)).unwrap_or_default());
    let mut writers =
        kernel.insts[..kernel.own as usize].iter().filter(|inst| inst.writes(POINTER)).map(constant_start);
    let (start, is_dynamic) = (writers.clone().flatten().next()?, directives.get("uses_dynamic_stack") != 0);
    let scale = if target.has(Feature::ArchitectedScratch) { 1 } else { target.lanes() };
    let is_within =
        start % 4 == 0 && start <= u64::from(directives.get("private_segment_fixed_size")) * u64::from(scale);
    (is_within && writers.all(|other| other.map_or(is_dynamic, |other| other == start))).then_some(start as u32)
}

/// Starts a stack of unknown size above a frame that ends at `end`. Gives how far it has moved.
pub(super) fn lift(roots: &[Root], root: &Root, end: u32, lowering: &mut Lowering) -> Result<u32, Refusal> {
    let (top, scale) = (end.next_multiple_of(STACK_ALIGNMENT), scale(roots));
    let why = "the kernel's stack is dynamic, and no `s_mov_b32 s32` shows its start";
    let start = start(&root.graph).ok_or(Refusal::NoScratch(why))?;
    for (_, address) in root.own().filter(|(inst, _)| constant_start(inst).is_some()) {
        let set = parse(&root.graph.target, &format!("s_mov_b32 s32, {}", top * scale))?;
        lowering.beside.entry(address).or_default().after = vec![set];
    }
    Ok(top.saturating_sub(start / scale))
}
