//! Solves a forward analysis, and collects what a walk of each block notes from its final state.

use analysis::flow::{BlockIndex, Graph};

/// The notes on each block, in the order of the blocks. `walk` takes a state through a block, and adds to the notes if
/// it is given any. `join` is as for [`Graph::solve`].
///
/// Most blocks have their final state when they are first walked, so that walk takes notes. Only a block whose state
/// changes afterwards is walked once more, at the fixpoint.
pub(super) fn final_notes<State: Clone, Note>(
    graph: &Graph,
    start: &State,
    mut walk: impl FnMut(BlockIndex, &mut State, Option<&mut Vec<Note>>),
    join: impl FnMut(&mut State, &State) -> bool,
) -> Vec<Note> {
    let mut walks = vec![0u32; graph.blocks.len()];
    let (mut notes, mut of_block) = (Vec::new(), Vec::new());
    let through = |block: BlockIndex, state: &mut State| {
        walks[block.position()] += 1;
        walk(block, state, (walks[block.position()] == 1).then_some(&mut of_block));
        notes.extend(of_block.drain(..).map(|note| (block, note)));
    };
    let final_states = graph.solve(start, through, join);

    let has_changed = |block: BlockIndex| walks[block.position()] > 1;
    notes.retain(|&(block, _)| !has_changed(block));
    for (block, state) in BlockIndex::enumerate(final_states) {
        if let Some(mut state) = state.filter(|_| has_changed(block)) {
            walk(block, &mut state, Some(&mut of_block));
            notes.extend(of_block.drain(..).map(|note| (block, note)));
        }
    }
    notes.sort_by_key(|&(block, _)| block);
    notes.into_iter().map(|(_, note)| note).collect()
}
