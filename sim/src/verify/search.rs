//! Follows one pending operation or open hazard forward, along all paths, shortest first.

use crate::{Op, Program};
use analysis::flow::{BlockIndex, Graph, InstIndex};
use hashbrown::HashMap;
use smallvec::{SmallVec, smallvec};
use std::cell::Cell;

/// An instruction in one copy of its block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct ProgramPoint {
    pub block: BlockIndex,
    pub index: InstIndex,
}

/// What becomes of the thing followed at one instruction.
pub(super) enum SearchStep<T, H> {
    Continues(T),
    Ends,
    Hit(H),
}

/// The state of one pending operation or open hazard, as a search carries it along a path.
pub(super) trait SearchState: Copy {
    /// Whether everything that `other` can run into from here, this one can too.
    fn covers(&self, other: &Self) -> bool;
}

/// A way from one instruction to another.
#[derive(Clone, Debug)]
pub(super) struct BlockPath {
    /// The instruction after which it starts.
    pub from: ProgramPoint,
    /// The blocks that it enters.
    pub blocks: SmallVec<[BlockIndex; 4]>,
    /// The instruction at which it ends.
    pub to: InstIndex,
}

struct SearchNode<T> {
    block: BlockIndex,
    state: T,
    parent: Option<u32>,
    /// An earlier node of the same block.
    sibling: Option<u32>,
}

/// A breadth-first search, which keeps its memory from one use to the next.
pub(super) struct Search<T> {
    nodes: Vec<SearchNode<T>>,
    latest: HashMap<BlockIndex, u32>,
    /// The node in which the last search ended with a hit.
    hit: u32,
    /// Where the last [`Search::reach`] first met each of its goals, in the order of the nodes.
    goal_hits: Vec<GoalHit>,
}

/// A goal of [`Search::reach`], as it is met.
#[derive(Clone, Copy)]
pub(super) struct GoalHit {
    /// The position in [`Search::tree`] of the node that ends the shortest path to it.
    pub node: usize,
    /// Its position among the goals.
    pub goal: usize,
}

impl<T> Default for Search<T> {
    fn default() -> Self {
        Search { nodes: Vec::new(), latest: HashMap::new(), hit: 0, goal_hits: Vec::new() }
    }
}

impl<T: SearchState> Search<T> {
    /// Follows `state` from just after `from` until `step` reports a hit. `enter` may settle the
    /// outcome of a block before it is walked.
    pub fn run<H>(
        &mut self,
        program: Program,
        from: ProgramPoint,
        state: T,
        mut enter: impl FnMut(BlockIndex, T) -> SearchStep<T, (H, InstIndex)>,
        mut step: impl FnMut(T, Op) -> SearchStep<T, H>,
    ) -> Option<(H, BlockPath)> {
        self.nodes.clear();
        // Clearing costs as much as the map is large, which one long search must not pass on to all.
        if self.latest.capacity() > 256 {
            self.latest = HashMap::new();
        }
        self.latest.clear();
        self.nodes.push(SearchNode { block: from.block, state, parent: None, sibling: None });
        let graph = program.graph;
        let mut number = 0;
        'nodes: while let Some(&SearchNode { block, mut state, .. }) = self.nodes.get(number) {
            let node = number as u32;
            number += 1;
            let mut first = from.index.next();
            if node > 0 {
                first = graph.blocks[block].insts.start;
                match enter(block, state) {
                    SearchStep::Continues(_) => {}
                    SearchStep::Ends => continue,
                    SearchStep::Hit((hit, index)) => return Some((hit, self.path(from, node, index))),
                }
            }
            for op in graph.steps_from(block, first).filter_map(|step| program.op(step)) {
                match step(state, op) {
                    SearchStep::Continues(next) => state = next,
                    SearchStep::Ends => continue 'nodes,
                    SearchStep::Hit(hit) => return Some((hit, self.path(from, node, op.step.index))),
                }
            }
            for &next in &graph.blocks[block].next {
                self.visit(next, state, node);
            }
        }
        None
    }

    /// Follows `state` until it has met each of `goals`, which are sorted instructions. `meets` tells whether it does so
    /// at one of them, and `passes` gives it after any instruction. If all are met, gives the path to the farthest.
    pub fn reach(
        &mut self,
        program: Program,
        (from, state): (ProgramPoint, T),
        goals: &[InstIndex],
        meets: impl Fn(T, Op) -> bool,
        passes: impl Fn(T, Op) -> Option<T>,
    ) -> Option<BlockPath> {
        let mut goal_hits = std::mem::take(&mut self.goal_hits);
        goal_hits.clear();
        let mut is_met: SmallVec<[bool; 16]> = smallvec![false; goals.len()];
        // Nodes are entered in the order of their numbers.
        let node = Cell::new(0);
        let enter = |_, state| {
            node.set(node.get() + 1);
            SearchStep::Continues(state)
        };
        let found = self.run(program, from, state, enter, |state, op| {
            if let Ok(goal) = goals.binary_search(&op.step.index)
                && !is_met[goal]
                && meets(state, op)
            {
                is_met[goal] = true;
                goal_hits.push(GoalHit { node: node.get(), goal });
                if goal_hits.len() == goals.len() {
                    return SearchStep::Hit(());
                }
            }
            passes(state, op).map_or(SearchStep::Ends, SearchStep::Continues)
        });
        self.goal_hits = goal_hits;
        found.map(|((), path)| path)
    }

    /// The shortest paths of the last [`Search::reach`]: each node's block and its parent, which comes before it. With
    /// them come the goals that were met.
    pub fn tree(&self) -> (Vec<(BlockIndex, Option<u32>)>, Vec<GoalHit>) {
        (self.nodes.iter().map(|node| (node.block, node.parent)).collect(), self.goal_hits.clone())
    }

    fn visit(&mut self, block: BlockIndex, state: T, parent: u32) {
        let sibling = self.latest.get(&block).copied();
        let mut earlier = std::iter::successors(sibling, |&node| self.nodes[node as usize].sibling);
        if !earlier.any(|node| self.nodes[node as usize].state.covers(&state)) {
            self.latest.insert(block, self.nodes.len() as u32);
            self.nodes.push(SearchNode { block, state, parent: Some(parent), sibling });
        }
    }

    /// The nodes from `node` back to the first one in another block than the start's.
    fn ancestry(&self, node: u32) -> impl Iterator<Item = &SearchNode<T>> {
        let nodes = std::iter::successors(self.nodes.get(node as usize), |node| self.nodes.get(node.parent? as usize));
        nodes.filter(|node| node.parent.is_some())
    }

    fn path(&mut self, from: ProgramPoint, node: u32, to: InstIndex) -> BlockPath {
        self.hit = node;
        let mut blocks: SmallVec<[BlockIndex; 4]> = self.ancestry(node).map(|node| node.block).collect();
        blocks.reverse();
        BlockPath { from, blocks, to }
    }

    /// The same as [`Search::entered`], for the blocks on the way to the hit, the last first.
    pub fn hit_path(&self) -> impl Iterator<Item = (BlockIndex, T)> {
        self.ancestry(self.hit).map(|node| (node.block, node.state))
    }

    /// The part of [`Search::hit_path`] after the last block that holds the instruction `site`.
    pub fn hit_path_beyond(&self, graph: &Graph, site: InstIndex) -> impl Iterator<Item = (BlockIndex, T)> {
        self.hit_path().take_while(move |&(block, _)| !graph.blocks[block].insts.contains(site))
    }

    /// Each block that the last search entered, with the state at its start.
    pub fn entered(&self) -> impl ExactSizeIterator<Item = (BlockIndex, T)> {
        self.nodes[1..].iter().map(|node| (node.block, node.state))
    }
}
