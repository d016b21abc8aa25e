//! The fixpoint of a forward analysis, over any graph whose nodes are numbered from 0.

/// Gives the state at the start of each of `count` nodes, or `None` where no path from `entries` leads.
///
/// `through` takes a state through a node. `join` adds one state to another, and tells whether that changed it. It is
/// quickest if the nodes are in reverse postorder.
pub fn solve<S: Clone, Successors: Iterator<Item = usize>>(
    count: usize,
    successors: impl Fn(usize) -> Successors,
    entries: impl IntoIterator<Item = usize>,
    start: &S,
    mut through: impl FnMut(usize, &mut S),
    mut join: impl FnMut(&mut S, &S) -> bool,
) -> Vec<Option<S>> {
    let mut states: Vec<Option<S>> = vec![None; count];
    let mut stale = vec![false; count];
    for entry in entries {
        states[entry] = Some(start.clone());
        stale[entry] = true;
    }
    // Whole sweeps: going back at each back edge would redo an outer loop for every inner one.
    let mut state = start.clone();
    let mut sweep_from = 0;
    while sweep_from < count {
        let first = std::mem::replace(&mut sweep_from, count);
        for node in first..count {
            let Some(known) = states[node].as_ref().filter(|_| stale[node]) else { continue };
            stale[node] = false;
            state.clone_from(known);
            through(node, &mut state);
            for next in successors(node) {
                let changed = match &mut states[next] {
                    Some(known) => join(known, &state),
                    unseen => unseen.replace(state.clone()).is_none(),
                };
                stale[next] |= changed;
                if changed && next <= node {
                    sweep_from = sweep_from.min(next);
                }
            }
        }
    }
    states
}
