//! What the order of copies and barriers shows of a software pipeline.

use analysis::flow::{BlockIndex, Exit, Graph, InstIndex};
use decoder::{Inst, Kind, Traits, Unit};
use hashbrown::{HashMap, HashSet};

/// A search from a barrier gives up after this many instructions, which keeps all of them linear.
const LONGEST_PHASE: usize = 4096;

/// The copies that some path reaches with no copy before them.
pub(super) fn first_copies(graph: &Graph) -> Vec<InstIndex> {
    let is_copy = |inst: &Inst| inst.is(Traits::TO_LDS | Traits::FROM_LDS);
    let mut first = Vec::new();
    if graph.insts.iter().any(is_copy) {
        let through = |block, none_yet: &mut bool| {
            if let Some(copy) = graph.steps(block).find(|step| *none_yet && is_copy(step.inst)) {
                first.push(copy.index);
                *none_yet = false;
            }
        };
        graph.solve(&true, through, |known, &other| other && !std::mem::replace(known, true));
    }
    first
}

fn is_barrier(inst: &Inst) -> bool {
    matches!(inst.kind(), Kind::Barrier | Kind::BarrierSignal)
}

/// For each barrier from which every path leads to another, the accesses on the way that may reach LDS.
pub(super) fn accesses_between_barriers(graph: &Graph) -> HashMap<InstIndex, Vec<InstIndex>> {
    let mut found: HashMap<InstIndex, Option<Vec<InstIndex>>> = HashMap::new();
    for block in graph.block_indices() {
        for barrier in graph.steps(block).filter(|step| is_barrier(step.inst)) {
            // What one copy of a block shows must hold for all of them.
            let known = found.entry(barrier.index).or_insert(Some(Vec::new()));
            *known = known.take().and_then(|accesses| up_to_barriers(graph, block, barrier.index.next(), accesses));
        }
    }
    found.into_iter().filter_map(|(barrier, accesses)| Some((barrier, accesses?))).collect()
}

fn up_to_barriers(
    graph: &Graph,
    block: BlockIndex,
    first: InstIndex,
    mut accesses: Vec<InstIndex>,
) -> Option<Vec<InstIndex>> {
    let (mut open, mut seen, mut budget) = (vec![(block, first)], HashSet::new(), LONGEST_PHASE);
    'paths: while let Some((block, first)) = open.pop() {
        for step in graph.steps_from(block, first) {
            budget = budget.checked_sub(1)?;
            if is_barrier(step.inst) {
                continue 'paths;
            }
            if matches!(step.inst.unit(), Unit::Ds | Unit::Flat) && step.inst.is(Traits::LOAD | Traits::STORE) {
                accesses.push(step.index);
            }
        }
        let block = &graph.blocks[block];
        if !matches!(block.exit, Exit::Local | Exit::Call | Exit::Return) {
            return None;
        }
        let unseen = block.next.iter().filter(|&&next| seen.insert(next));
        open.extend(unseen.map(|&next| (next, graph.blocks[next].insts.start)));
    }
    Some(accesses)
}
