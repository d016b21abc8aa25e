//! The words that a load brings and nothing reads. Compilers widen loads, and what a kernel never sees can't race.

use analysis::flow::{BlockIndex, Exit, Graph};
use analysis::liveness::Liveness;
use decoder::{Inst, Regs, Role, Traits};

/// For each instruction, a bit for each word of a lane that it loads into a dead register.
pub(super) fn dead_words(graph: &Graph) -> Vec<u32> {
    let mut dead = vec![0; graph.insts.len()];
    let mut at_starts = vec![Liveness::default(); graph.blocks.len()];
    let mut has_grown = true;
    while std::mem::take(&mut has_grown) {
        for index in graph.block_indices().rev() {
            let mut state = at_end(graph, index, &at_starts);
            for place in graph.blocks[index].insts.positions().rev() {
                dead[place] = dead_results(&graph.insts[place], &state);
                state.step_back(&graph.insts[place], &[Regs::ALL]);
            }
            has_grown |= join(&mut at_starts[index], &state);
        }
    }
    dead
}

/// Whether what an instruction writes to `regs` may be read, given what is live after it.
pub(super) fn is_read(regs: Regs, after: &Liveness) -> bool {
    if regs.first.is_vector() { after.active.overlaps(regs) } else { after.live.overlaps(regs) }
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

fn dead_results(inst: &Inst, after: &Liveness) -> u32 {
    let is_load = inst.is(Traits::LOAD) && !inst.is(Traits::ATOMIC);
    let has_word_each = |regs: &Regs| inst.access_bytes().div_ceil(4) == u32::from(regs.count);
    let Some(regs) = inst.regs(Role::Dst).filter(|regs| is_load && has_word_each(regs)) else { return 0 };
    let dead = (0..u32::BITS).zip(regs.iter()).filter(|&(_, reg)| !is_read(Regs::one(reg), after));
    dead.fold(0, |words, (word, _)| words | 1 << word)
}
