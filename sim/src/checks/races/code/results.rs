//! What becomes of the results of loads and atomics.

use super::AccessFacts;
use analysis::flow::{BlockIndex, Exit, Graph};
use analysis::liveness::Liveness;
use decoder::class::Condition;
use decoder::{Inst, Kind, Regs, Role, Traits, Unit};

/// Marks the words that each load brings and nothing reads. Compilers widen loads, and what a kernel never sees can't
/// race.
pub(super) fn mark_dead_words(graph: &Graph, facts: &mut [AccessFacts]) {
    // An instruction of a function has a block for each call, and a word must be dead after all of them.
    facts.iter_mut().for_each(|it| it.dead_words = u32::MAX);
    let mut is_reached = vec![false; facts.len()];
    go_backwards(graph, |place, live| {
        facts[place].dead_words &= dead_results(&graph.insts[place], live);
        is_reached[place] = true;
        live.step_back(&graph.insts[place], &[Regs::ALL]);
    });
    facts.iter_mut().zip(is_reached).filter(|(_, is_reached)| !is_reached).for_each(|(it, _)| it.dead_words = 0);
}

/// Marks the atomics whose results can decide what a wave goes on to read: by a branch, by the address of a load, or by
/// way of LDS or scratch. One that only counts, or hands out places to store to, is no read of a flag.
pub(super) fn mark_acquiring_atomics(graph: &Graph, facts: &mut [AccessFacts]) {
    let is_open = |inst: &Inst, facts: &AccessFacts| inst.is(Traits::ATOMIC) && facts.returns && !facts.acquires;
    if !graph.insts.iter().zip(&*facts).any(|(inst, facts)| is_open(inst, facts)) {
        return;
    }
    go_backwards(graph, |place, needed| {
        let inst = &graph.insts[place];
        let has_needed_result = is_needed(inst, needed);
        facts[place].acquires |= has_needed_result && is_open(inst, &facts[place]);
        let is_load = inst.is(Traits::LOAD) && !inst.is(Traits::ATOMIC);
        let is_jump = matches!(inst.kind(), Kind::SetPc | Kind::SwapPc | Kind::AddPc);
        if matches!(inst.kind(), Kind::BranchIf(_)) {
            need_condition(inst, needed);
        } else if has_needed_result || is_load || is_jump || inst.writes(Regs::EXEC) {
            needed.step_back(inst, &[Regs::ALL]);
        } else if inst.is(Traits::STORE | Traits::ATOMIC) && may_stay_in_workgroup(inst.unit()) {
            inst.sources().filter(|source| source.role == Role::Data).for_each(|source| needed.read(source.regs()));
        }
    });
}

/// Whether the unit can store to LDS or scratch, which older targets reach through a buffer resource.
fn may_stay_in_workgroup(unit: Unit) -> bool {
    unit != Unit::Global
}

/// Whether any result of an instruction is among what is needed after it.
pub(super) fn is_needed(inst: &Inst, after: &Liveness) -> bool {
    inst.results().any(|result| is_read(result.regs(), after))
}

/// Goes back over a conditional branch.
pub(super) fn need_condition(branch: &Inst, needed: &mut Liveness) {
    if matches!(branch.kind(), Kind::BranchIf(Condition::ExecZero(_))) {
        needed.read(Regs::EXEC);
    }
    needed.step_back(branch, &[Regs::ALL]);
}

fn is_read(regs: Regs, after: &Liveness) -> bool {
    if regs.first.is_vector() { after.active.overlaps(regs) } else { after.live.overlaps(regs) }
}

/// Has `step` take what is live back over each instruction, given by its place, until that no longer grows.
fn go_backwards(graph: &Graph, mut step: impl FnMut(usize, &mut Liveness)) {
    let mut at_starts = vec![Liveness::default(); graph.blocks.len()];
    let mut has_grown = true;
    while std::mem::take(&mut has_grown) {
        for index in graph.block_indices().rev() {
            let mut state = at_end(graph, index, &at_starts);
            graph.blocks[index].insts.positions().rev().for_each(|place| step(place, &mut state));
            has_grown |= join(&mut at_starts[index], &state);
        }
    }
}

fn at_end(graph: &Graph, index: BlockIndex, at_starts: &[Liveness]) -> Liveness {
    let (block, mut state) = (&graph.blocks[index], Liveness::default());
    for &next in &block.next {
        join(&mut state, &at_starts[next]);
    }
    if block.exit.meets_unknown() || block.exit == Exit::Lost {
        state.read(Regs::ALL);
    }
    state
}

/// Adds what is live in `other`, and tells whether any of that is new.
fn join(state: &mut Liveness, other: &Liveness) -> bool {
    state.live.join(&other.live) | state.active.join(&other.active)
}

/// As [`AccessFacts::dead_words`].
fn dead_results(inst: &Inst, after: &Liveness) -> u32 {
    let is_load = inst.is(Traits::LOAD) && !inst.is(Traits::ATOMIC);
    let Some(regs) = inst.regs(Role::Dst).filter(|_| is_load) else { return 0 };
    if !is_read(regs, after) {
        return u32::MAX;
    }
    if inst.access_bytes().div_ceil(4) != u32::from(regs.count) {
        return 0;
    }
    let dead = (0..u32::BITS).zip(regs.iter()).filter(|&(_, reg)| !is_read(Regs::one(reg), after));
    dead.fold(0, |words, (word, _)| words | 1 << word)
}
