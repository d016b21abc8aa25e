//! The shape of a function's control flow, as far as it steers the search: loops, an order, and where branches rejoin.

use super::barriers::is_barrier;
use super::operations::Operations;
use crate::execute::memory::Use;
use analysis::flow::{BlockIndex, Exit, Graph};
use analysis::loops;
use hashbrown::{HashMap, HashSet};
use smallvec::SmallVec;

/// Stands for the block after the end of a wave.
pub const END: BlockIndex = BlockIndex::new(u32::MAX as usize);

pub struct Loop {
    /// Its blocks, sorted. The first is its header.
    blocks: Vec<BlockIndex>,
    /// The highest rank among them.
    pub last_rank: u32,
    /// Whether it has an LDS access or a barrier.
    pub uses_lds: bool,
    pub has_barrier: bool,
    /// Whether it has no write to LDS, no barrier and no call to unknown code.
    pub only_reads: bool,
    /// Whether a loop inside it has a barrier.
    pub has_inner_barrier_loop: bool,
}

impl Loop {
    pub fn contains(&self, block: BlockIndex) -> bool {
        self.blocks.binary_search(&block).is_ok()
    }

    pub fn blocks(&self) -> &[BlockIndex] {
        &self.blocks
    }
}

pub struct Layout {
    pub predecessors: Vec<SmallVec<[BlockIndex; 4]>>,
    /// For each block, whether some path from its start meets an LDS access or a barrier.
    pub leads_to_lds: Vec<bool>,
    /// For each block, whether no path from its start meets a write to LDS, a barrier or a call to unknown code.
    pub only_reads_follow: Vec<bool>,
    /// By header: each block that is the target of an edge from itself or a later one.
    pub loops: HashMap<BlockIndex, Loop>,
    /// Each block's place in an order that finishes a loop before it goes on to the loop's exits.
    pub ranks: Vec<u32>,
    /// For each block, the first that all paths from it reach, or [`END`].
    post_dominators: Vec<BlockIndex>,
    pub has_barrier: Vec<bool>,
    /// For each block, whether it has an LDS access or a barrier.
    pub uses_lds: Vec<bool>,
}

/// The blocks that `starts` reach over `edges`, with themselves. It gives up when `work_left` runs out.
fn reach<I: Iterator<Item = BlockIndex>>(
    starts: &[BlockIndex],
    edges: impl Fn(BlockIndex) -> I,
    work_left: &mut u64,
) -> Option<Vec<BlockIndex>> {
    let mut seen: HashSet<BlockIndex> = HashSet::new();
    let mut found: Vec<BlockIndex> = starts.iter().copied().filter(|&block| seen.insert(block)).collect();
    let mut done = 0;
    while let Some(&block) = found.get(done) {
        *work_left = work_left.checked_sub(1)?;
        found.extend(edges(block).filter(|&other| seen.insert(other)));
        done += 1;
    }
    Some(found)
}

/// For each block, whether it is one of `targets`, or some path from it comes to one.
fn leading_to(predecessors: &[SmallVec<[BlockIndex; 4]>], mut targets: Vec<BlockIndex>) -> Vec<bool> {
    let mut leads = vec![false; predecessors.len()];
    while let Some(block) = targets.pop() {
        if !std::mem::replace(&mut leads[block], true) {
            targets.extend_from_slice(&predecessors[block]);
        }
    }
    leads
}

impl Layout {
    /// There is no result if `work_left` runs out.
    pub fn of(graph: &Graph, operations: &Operations, work_left: &mut u64) -> Option<Layout> {
        let count = graph.blocks.len();
        let all = || (0..count).map(BlockIndex::new);
        let predecessors = loops::predecessors(&graph.blocks);
        let has_barrier: Vec<bool> = all().map(|block| graph.steps(block).any(|step| is_barrier(step.inst))).collect();
        let accesses = |block: BlockIndex| graph.blocks[block].insts.iter().filter_map(|index| operations.at(index));
        let uses_lds: Vec<bool> = all().map(|block| has_barrier[block] || accesses(block).next().is_some()).collect();
        let leads_to_lds = leading_to(&predecessors, all().filter(|&block| uses_lds[block]).collect());
        let does_more_than_read = |&block: &BlockIndex| {
            has_barrier[block]
                || graph.blocks[block].exit == Exit::UnknownCall
                || accesses(block).any(|access| access.purpose != Use::Read)
        };
        let writers: Vec<BlockIndex> = all().filter(does_more_than_read).collect();
        let only_reads_follow = leading_to(&predecessors, writers.clone()).into_iter().map(|leads| !leads).collect();

        let mut loops: HashMap<BlockIndex, Loop> = HashMap::new();
        for loops::Loop { blocks, .. } in loops::find(&graph.blocks).into_iter().rev() {
            *work_left = work_left.checked_sub(blocks.len() as u64)?;
            let uses_lds = blocks.iter().any(|block| uses_lds[*block]);
            let has_barrier = blocks.iter().any(|&block| has_barrier[block]);
            let has_inner_barrier_loop =
                blocks.iter().any(|block| loops.get(block).is_some_and(|inner| inner.has_barrier));
            let only_reads = blocks.iter().all(|block| writers.binary_search(block).is_err());
            loops.insert(
                blocks[0],
                Loop { blocks, last_rank: 0, uses_lds, has_barrier, only_reads, has_inner_barrier_loop },
            );
        }
        let (ranks, post_dominators) = (Vec::new(), Vec::new());
        let mut layout = Layout {
            predecessors,
            leads_to_lds,
            only_reads_follow,
            loops,
            ranks,
            post_dominators,
            has_barrier,
            uses_lds,
        };
        layout.rank(graph);
        layout.find_post_dominators(graph, work_left)?;
        Some(layout)
    }

    /// For each block, whether it is one of `targets`, or some path from it comes to one.
    pub fn leading_to(&self, targets: Vec<BlockIndex>) -> Vec<bool> {
        leading_to(&self.predecessors, targets)
    }

    /// The block that a wave is at once control passes to `block`. Where nothing more matters, it has as good as ended.
    pub fn arrival(&self, block: BlockIndex) -> BlockIndex {
        if self.leads_to_lds[block] { block } else { END }
    }

    /// A reverse postorder whose search takes the exits of a loop first, which puts them last.
    fn rank(&mut self, graph: &Graph) {
        let mut exits: HashMap<(BlockIndex, BlockIndex), u32> = HashMap::new();
        for found in self.loops.values() {
            for &block in &found.blocks {
                for &next in graph.blocks[block].next.iter().filter(|&&next| !found.contains(next)) {
                    *exits.entry((block, next)).or_default() += 1;
                }
            }
        }
        self.ranks = vec![0; graph.blocks.len()];
        let (mut seen, mut rank) = (vec![false; graph.blocks.len()], graph.blocks.len() as u32);
        let mut stack: Vec<(BlockIndex, bool)> = graph.entries.iter().map(|&entry| (entry, false)).collect();
        while let Some((block, is_finished)) = stack.pop() {
            if is_finished {
                rank -= 1;
                self.ranks[block] = rank;
            } else if !std::mem::replace(&mut seen[block], true) {
                let mut next = graph.blocks[block].next.clone();
                next.sort_by_key(|&next| exits.get(&(block, next)));
                stack.push((block, true));
                stack.extend(next.into_iter().map(|next| (next, false)));
            }
        }
        for found in self.loops.values_mut() {
            found.last_rank = found.blocks.iter().map(|&block| self.ranks[block]).max().unwrap_or(0);
        }
    }

    /// The algorithm of Cooper, Harvey and Kennedy, on the reversed graph.
    fn find_post_dominators(&mut self, graph: &Graph, work_left: &mut u64) -> Option<()> {
        let count = graph.blocks.len();
        let successors = |block: BlockIndex| {
            let next = &graph.blocks[block].next;
            next.iter().map(|&next| self.arrival(next)).chain(next.is_empty().then_some(END))
        };
        let relevant = (0..count).map(BlockIndex::new).filter(|&block| self.leads_to_lds[block]);
        let mut stack: Vec<_> =
            relevant.filter(|&it| successors(it).any(|next| next == END)).map(|it| (it, false)).collect();
        let (mut postorder, mut numbers) = (Vec::new(), vec![None; count]);
        while let Some((block, is_finished)) = stack.pop() {
            if is_finished {
                numbers[block] = Some(postorder.len());
                postorder.push(block);
            } else if numbers[block].is_none() {
                numbers[block] = Some(0);
                stack.push((block, true));
                stack.extend(self.predecessors[block].iter().map(|&before| (before, false)));
            }
        }
        let number = |block: BlockIndex| if block == END { Some(count) } else { numbers[block] };
        let mut found: Vec<Option<BlockIndex>> = vec![None; count];
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for &block in postorder.iter().rev() {
                let mut common = None;
                for mut next in successors(block).filter(|&next| next == END || found[next].is_some()) {
                    let mut other = common.unwrap_or(next);
                    while next != other {
                        *work_left = work_left.checked_sub(1)?;
                        let lower = if number(next) < number(other) { &mut next } else { &mut other };
                        *lower = found[*lower].unwrap_or(END);
                    }
                    common = Some(next);
                }
                has_changed |= std::mem::replace(&mut found[block], common) != common;
            }
        }
        self.post_dominators = found.into_iter().map(|block| block.unwrap_or(END)).collect();
        Some(())
    }

    /// Where the two sides of the branch that ends `block` meet again.
    pub fn rejoins_at(&self, block: BlockIndex) -> BlockIndex {
        self.post_dominators[block]
    }

    /// The blocks on the way there. There is no result if `work_left` runs out.
    pub fn before_rejoining(&self, graph: &Graph, block: BlockIndex, work_left: &mut u64) -> Option<Vec<BlockIndex>> {
        let is_inside = |&next: &BlockIndex| next != self.rejoins_at(block) && self.leads_to_lds[next];
        let successors = |block: BlockIndex| graph.blocks[block].next.iter().copied().filter(is_inside);
        reach(&successors(block).collect::<Vec<_>>(), successors, work_left)
    }
}
