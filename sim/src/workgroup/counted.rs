//! The branches that test the counter of a loop, and those among them that end it at a bound.

use super::assignment::{Rule, is_exec};
use super::layout::{Layout, Loop};
use super::slice::{Slice, tested};
use analysis::flow::{BlockIndex, Graph, InstIndex};
use decoder::class::{Arith, Relation};
use decoder::{Inst, Kind, Operand, Reg, RegSet, Regs, Role};
use hashbrown::{HashMap, HashSet};

/// The compare for a branch is looked for in this many blocks.
const MOST_BLOCKS_TO_COMPARE: usize = 4;

/// A test of `counter < bound` on which a loop may end. It only tells the search where to look, and the facts of a path
/// say what holds there.
#[derive(Clone, Copy)]
pub struct CountedExit {
    pub header: BlockIndex,
    /// The block that ends with the branch.
    pub block: BlockIndex,
    pub compare: InstIndex,
    pub counter: Reg,
    /// What SCC is while the counter is less.
    pub scc_if_less: bool,
    /// What the loop adds to the counter at a time.
    pub step: u32,
}

/// Those of all loops that use LDS.
pub fn exits(graph: &Graph, layout: &Layout, slice: &Slice) -> Vec<CountedExit> {
    let loops = layout.loops.values().filter(|shape| shape.uses_lds);
    let mut exits = Vec::from_iter(loops.flat_map(|shape| {
        let leaving = shape.blocks().iter().filter(|&&it| graph.blocks[it].next.iter().any(|&to| !shape.contains(to)));
        leaving.filter_map(|&block| exit_at(graph, shape, block)).filter(|it| !slice.assignments[it.compare].is_empty())
    }));
    exits.sort_by_key(|exit| (exit.block, exit.header));
    exits
}

/// What sets SCC for the branch that ends `block`. A label or a jump may stand between the two.
fn compare_for(graph: &Graph, shape: &Loop, mut block: BlockIndex) -> Option<InstIndex> {
    let scc = Regs::one(Reg::SCC);
    if tested(&graph.insts[graph.blocks[block].insts.last()]) != scc {
        return None;
    }
    for _ in 0..MOST_BLOCKS_TO_COMPARE {
        if let Some(compare) = graph.blocks[block].insts.iter().rev().find(|&it| graph.insts[it].writes(scc)) {
            return Some(compare);
        }
        block = shape.blocks().iter().copied().find(|&it| graph.blocks[it].next[..] == [block])?;
    }
    None
}

fn exit_at(graph: &Graph, shape: &Loop, block: BlockIndex) -> Option<CountedExit> {
    let compare = compare_for(graph, shape, block)?;
    let (role, scc_if_less) = match graph.insts[compare].kind() {
        Kind::Arith(Arith::Compare(Relation::Lt { .. })) => (Role::Src0, true),
        Kind::Arith(Arith::Compare(Relation::Ge { .. })) => (Role::Src0, false),
        Kind::Arith(Arith::Compare(Relation::Gt { .. })) => (Role::Src1, true),
        Kind::Arith(Arith::Compare(Relation::Le { .. })) => (Role::Src1, false),
        _ => return None,
    };
    let [a, b] = [Role::Src0, Role::Src1].map(|role| graph.insts[compare].regs(role));
    let counter = graph.insts[compare].regs(role).filter(|_| a != b)?;
    let mut in_loop = shape.blocks().iter().flat_map(|&block| &graph.insts[graph.blocks[block].insts]);
    let step = in_loop.find(|inst| inst.writes(counter)).and_then(added_constant)?;
    Some(CountedExit { header: shape.blocks()[0], block, compare, counter: counter.first, scc_if_less, step })
}

/// The positive constant that an instruction adds.
fn added_constant(inst: &Inst) -> Option<u32> {
    let constant = |role| if let Operand::Const(value) = inst.operand(role)? { Some(value as i32) } else { None };
    let is_sum = matches!(inst.kind(), Kind::Arith(Arith::Add | Arith::AddTo));
    constant(Role::Src0).or_else(|| constant(Role::Src1)).filter(|&step| is_sum && step > 0).map(i32::unsigned_abs)
}

/// The blocks of a loop whose branches test what it carries from trip to trip, or something computed from that. What it loads
/// is data, whatever the address. The instructions that are looked at are added to `steps`.
pub fn tests_of_counters(graph: &Graph, shape: &Loop, slice: &Slice, steps: &mut u64) -> HashSet<BlockIndex> {
    let (header, mut carried) = (shape.blocks()[0], RegSet::default());
    let insts = shape.blocks().iter().flat_map(|&block| &graph.insts[graph.blocks[block].insts]);
    let written = insts.flat_map(|inst| inst.results()).flat_map(|result| result.regs().iter());
    written
        .filter(|&reg| !is_exec(reg) && slice.live[header].all.contains(reg))
        .for_each(|reg| carried.insert(Regs::one(reg)));

    let (mut at_starts, mut found, mut has_grown) = (HashMap::new(), HashSet::new(), true);
    at_starts.insert(header, carried);
    while std::mem::take(&mut has_grown) {
        for &block in shape.blocks() {
            let (mut counting, insts) = (at_starts.entry(block).or_default().clone(), graph.blocks[block].insts);
            *steps += insts.len() as u64;
            for index in insts.iter().filter(|&index| !slice.assignments[index].is_empty()) {
                let before = counting.clone();
                for assignment in &slice.assignments[index] {
                    counting.remove(Regs::one(assignment.output));
                    if assignment.rule != Rule::ScalarLoad && assignment.inputs.iter().any(|it| before.contains(it.reg))
                    {
                        counting.insert(Regs::one(assignment.output));
                    }
                }
            }
            if counting.overlaps(tested(&graph.insts[insts.last()])) {
                found.insert(block);
            }
            for &next in graph.blocks[block].next.iter().filter(|&&next| next != header && shape.contains(next)) {
                has_grown |= at_starts.entry(next).or_default().join(&counting) && next <= block;
            }
        }
    }
    found
}
