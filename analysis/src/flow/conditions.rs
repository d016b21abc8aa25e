//! Drops the paths that repeated tests of one scalar condition make impossible.
//!
//! A branch on `s_cmp` teaches something about an SGPR. While a later test can still use it, the
//! blocks in between are copied for each outcome, and an edge that contradicts it is left out.

use super::{Block, BlockIndex, Exit, Graph};
use crate::value::{Comparison, Outcome, scalars};
use decoder::Kind;
use decoder::class::Condition;
use hashbrown::HashMap;
use smallvec::SmallVec;

const MOST_FACTS: usize = 4;
/// A block with this many copies gets no further one that knows so many facts. The path forgets its
/// oldest instead: tests of a loop count follow each other closely, those of an option don't.
const MOST_COPIES: [u8; MOST_FACTS + 1] = [u8::MAX, 20, 14, 8, 6];

/// What the branches on a path have shown, the oldest first.
type Facts = SmallVec<[Outcome; MOST_FACTS]>;

/// What the search needs of a block.
#[derive(Default)]
struct Summary {
    /// The [`scalars`] that it may write.
    written: u128,
    /// The tests that its branch makes of registers as they are at its end, and the outcome that jumps.
    tests: SmallVec<[Outcome; 2]>,
}

fn summarize(graph: &Graph, block: &Block) -> Summary {
    let insts = &graph.insts[block.insts];
    let mut summary = Summary::default();
    let mut compare = None;
    for inst in insts {
        let written = scalars::written_by(inst);
        summary.written |= written;
        let still_holds = |test: &Comparison| written & (test.regs() | Comparison::SCC.regs()) == 0;
        compare = Comparison::of(inst).or(compare.filter(still_holds));
    }
    if block.exit == Exit::UnknownCall {
        summary.written = u128::MAX;
    }
    if let (Some(Kind::BranchIf(Condition::Scc(jumps_on))), 2) = (insts.last().map(|i| i.kind()), block.next.len()) {
        summary.tests.extend([Some(Comparison::SCC), compare].into_iter().flatten().map(|test| (test, jumps_on)));
    }
    summary
}

/// For each block, the registers that some branch may yet test unchanged.
fn still_tested(graph: &Graph, summaries: &[Summary]) -> Vec<u128> {
    let mut tested = vec![0; graph.blocks.len()];
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (number, (block, summary)) in graph.blocks.iter().zip(summaries).enumerate().rev() {
            let later = block.next.iter().fold(0, |all, &next| all | tested[next]);
            let now = summary.tests.iter().fold(later, |all, (test, _)| all | test.regs()) & !summary.written;
            changed |= std::mem::replace(&mut tested[number], now) != now;
        }
    }
    tested
}

/// Splits the graph, if that removes a path. The blocks are then out of order.
pub(super) fn split(graph: &mut Graph) -> bool {
    let tests_scc =
        |block: &&Block| matches!(graph.insts[block.insts.last()].kind(), Kind::BranchIf(Condition::Scc(_)));
    if graph.blocks.iter().filter(tests_scc).count() < 2 {
        return false;
    }
    let summaries: Vec<Summary> = graph.blocks.iter().map(|block| summarize(graph, block)).collect();
    let tested = still_tested(graph, &summaries);

    // The first pass finds which registers ever decide a branch; the second copies for those alone.
    let (_, decisive) = copy_blocks(graph, &summaries, &tested, u128::MAX);
    if decisive == 0 {
        return false;
    }
    graph.replace_blocks(copy_blocks(graph, &summaries, &tested, decisive).0);
    true
}

/// Gives the copies, the entries first, and the registers whose facts removed an edge.
fn copy_blocks(graph: &Graph, summaries: &[Summary], tested: &[u128], followed: u128) -> (Vec<Block>, u128) {
    let mut sources: Vec<(BlockIndex, Facts)> = graph.entries.iter().map(|&entry| (entry, Facts::new())).collect();
    let mut numbers: HashMap<(BlockIndex, Facts), BlockIndex> =
        BlockIndex::enumerate(&sources).map(|(number, source)| (source.clone(), number)).collect();
    let mut copies = vec![0; graph.blocks.len()];
    let mut blocks = Vec::new();
    let mut decisive = 0;
    while let Some((source, mut known)) = sources.get(blocks.len()).cloned() {
        let (block, summary) = (&graph.blocks[source], &summaries[source]);
        known.retain(|(test, _)| test.regs() & summary.written == 0);
        let mut next = SmallVec::new();
        for (way, &to) in block.next.iter().enumerate() {
            // The fall-through edge comes first.
            let learnt = summary.tests.iter().map(|&(test, jumps_on)| (test, jumps_on == (way == 1)));
            let is_contradicted = |&(test, holds): &Outcome| !known.is_empty() && !test.can_be(holds, &known);
            if let Some((test, _)) = learnt.clone().find(is_contradicted) {
                decisive |= test.regs();
                continue;
            }
            let mut facts = known.clone();
            facts.extend(learnt.filter(|fact| !known.contains(fact)));
            facts.retain(|(test, _)| test.regs() & !(tested[to] & followed) == 0);
            facts.drain(..facts.len().saturating_sub(MOST_FACTS));
            let mut key = (to, facts);
            // Where the block has too many copies, the path forgets its oldest facts.
            while copies[to] >= MOST_COPIES[key.1.len()] && !numbers.contains_key(&key) {
                key.1.remove(0);
            }
            next.push(*numbers.entry(key.clone()).or_insert_with(|| {
                copies[to] += 1;
                sources.push(key);
                BlockIndex::new(sources.len() - 1)
            }));
        }
        blocks.push(Block { insts: block.insts, exit: block.exit, next });
    }
    (blocks, decisive)
}
