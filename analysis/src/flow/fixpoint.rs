//! The driver of forward analyses.

use super::Block;

/// Gives the state at the start of each block that is reached. It is quickest if `blocks` are in reverse postorder.
pub(super) fn solve<S: Clone>(
    blocks: &[Block],
    entries: &[u32],
    start: &S,
    mut through: impl FnMut(u32, &mut S),
    mut join: impl FnMut(&mut S, &S) -> bool,
) -> Vec<Option<S>> {
    let mut states: Vec<Option<S>> = vec![None; blocks.len()];
    let mut stale = vec![false; blocks.len()];
    for &entry in entries {
        states[entry as usize] = Some(start.clone());
        stale[entry as usize] = true;
    }
    // Whole sweeps: going back at each back edge would redo an outer loop for every inner one.
    let mut state = start.clone();
    let mut sweep_from = 0;
    while sweep_from < blocks.len() {
        let first = std::mem::replace(&mut sweep_from, blocks.len());
        for block in first..blocks.len() {
            let Some(known) = states[block].as_ref().filter(|_| stale[block]) else { continue };
            stale[block] = false;
            state.clone_from(known);
            through(block as u32, &mut state);
            for next in blocks[block].next.iter().map(|&next| next as usize) {
                let changed = match &mut states[next] {
                    Some(known) => join(known, &state),
                    unseen => unseen.replace(state.clone()).is_none(),
                };
                stale[next] |= changed;
                if changed && next <= block {
                    sweep_from = sweep_from.min(next);
                }
            }
        }
    }
    states
}
