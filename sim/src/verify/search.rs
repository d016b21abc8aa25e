//! Follows one pending operation or open hazard forward, along all paths, shortest first.

use crate::{Op, Program};
use hashbrown::HashMap;
use smallvec::{SmallVec, smallvec};
use std::cell::Cell;

/// An instruction in one copy of its block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Place {
    pub block: u32,
    pub index: u32,
}

/// What becomes of the thing followed at one instruction.
pub(super) enum Fate<T, H> {
    Continues(T),
    Ends,
    Hit(H),
}

/// Something that can be followed.
pub(super) trait Token: Copy {
    /// Whether everything that `other` can run into from here, this one can too.
    fn covers(&self, other: &Self) -> bool;
}

/// A way from one instruction to another.
#[derive(Clone, Debug)]
pub(super) struct Path {
    /// The instruction after which it starts.
    pub from: Place,
    /// The blocks that it enters.
    pub blocks: SmallVec<[u32; 4]>,
    /// The instruction at which it ends.
    pub to: u32,
}

struct Node<T> {
    block: u32,
    token: T,
    parent: Option<u32>,
    /// An earlier node of the same block.
    sibling: Option<u32>,
}

/// A breadth-first search, which keeps its memory from one use to the next.
pub(super) struct Search<T> {
    nodes: Vec<Node<T>>,
    latest: HashMap<u32, u32>,
    /// The node in which the last search ended with a hit.
    hit: u32,
    /// Where the last [`Search::reach`] first met each of its goals, in the order of the nodes.
    arrivals: Vec<Arrival>,
}

/// A goal of [`Search::reach`], as it is met.
#[derive(Clone, Copy)]
pub(super) struct Arrival {
    /// The place in [`Search::tree`] of the node that ends the shortest path to it.
    pub node: usize,
    /// Its place among the goals.
    pub goal: usize,
}

impl<T> Default for Search<T> {
    fn default() -> Self {
        Search { nodes: Vec::new(), latest: HashMap::new(), hit: 0, arrivals: Vec::new() }
    }
}

impl<T: Token> Search<T> {
    /// Follows `token` from just after `from` until `step` reports a hit. `enter` may settle its
    /// fate in a block before it is walked.
    pub fn run<H>(
        &mut self,
        program: Program,
        from: Place,
        token: T,
        mut enter: impl FnMut(u32, T) -> Fate<T, (H, u32)>,
        mut step: impl FnMut(T, Op) -> Fate<T, H>,
    ) -> Option<(H, Path)> {
        self.nodes.clear();
        // Clearing costs as much as the map is large, which one long search must not pass on to all.
        if self.latest.capacity() > 256 {
            self.latest = HashMap::new();
        }
        self.latest.clear();
        self.nodes.push(Node { block: from.block, token, parent: None, sibling: None });
        let graph = program.graph;
        let mut number = 0;
        'nodes: while let Some(&Node { block, mut token, .. }) = self.nodes.get(number) {
            let node = number as u32;
            number += 1;
            let mut first = from.index + 1;
            if node > 0 {
                first = graph.blocks[block as usize].insts.start;
                match enter(block, token) {
                    Fate::Continues(_) => {}
                    Fate::Ends => continue,
                    Fate::Hit((hit, index)) => return Some((hit, self.path(from, node, index))),
                }
            }
            for op in graph.steps_from(block, first).filter_map(|step| program.op(step)) {
                match step(token, op) {
                    Fate::Continues(next) => token = next,
                    Fate::Ends => continue 'nodes,
                    Fate::Hit(hit) => return Some((hit, self.path(from, node, op.step.index))),
                }
            }
            for &next in &graph.blocks[block as usize].next {
                self.visit(next, token, node);
            }
        }
        None
    }

    /// Follows `token` until it has met each of `goals`, which are sorted instructions. `meets` tells whether it does so
    /// at one of them, and `passes` gives it after any instruction. If all are met, gives the path to the farthest.
    pub fn reach(
        &mut self,
        program: Program,
        (from, token): (Place, T),
        goals: &[u32],
        meets: impl Fn(T, Op) -> bool,
        passes: impl Fn(T, Op) -> Option<T>,
    ) -> Option<Path> {
        let mut arrivals = std::mem::take(&mut self.arrivals);
        arrivals.clear();
        let mut is_met: SmallVec<[bool; 16]> = smallvec![false; goals.len()];
        // Nodes are entered in the order of their numbers.
        let node = Cell::new(0);
        let enter = |_, token| {
            node.set(node.get() + 1);
            Fate::Continues(token)
        };
        let found = self.run(program, from, token, enter, |token, op| {
            if let Ok(goal) = goals.binary_search(&op.step.index)
                && !is_met[goal]
                && meets(token, op)
            {
                is_met[goal] = true;
                arrivals.push(Arrival { node: node.get(), goal });
                if arrivals.len() == goals.len() {
                    return Fate::Hit(());
                }
            }
            passes(token, op).map_or(Fate::Ends, Fate::Continues)
        });
        self.arrivals = arrivals;
        found.map(|((), path)| path)
    }

    /// The shortest paths of the last [`Search::reach`]: each node's block and its parent, which comes before it. With
    /// them come the goals that were met.
    pub fn tree(&self) -> (Vec<(u32, Option<u32>)>, Vec<Arrival>) {
        (self.nodes.iter().map(|node| (node.block, node.parent)).collect(), self.arrivals.clone())
    }

    fn visit(&mut self, block: u32, token: T, parent: u32) {
        let sibling = self.latest.get(&block).copied();
        let mut earlier = std::iter::successors(sibling, |&node| self.nodes[node as usize].sibling);
        if !earlier.any(|node| self.nodes[node as usize].token.covers(&token)) {
            self.latest.insert(block, self.nodes.len() as u32);
            self.nodes.push(Node { block, token, parent: Some(parent), sibling });
        }
    }

    /// The nodes from `node` back to the first one in another block than the start's.
    fn ancestry(&self, node: u32) -> impl Iterator<Item = &Node<T>> {
        let nodes = std::iter::successors(self.nodes.get(node as usize), |node| self.nodes.get(node.parent? as usize));
        nodes.filter(|node| node.parent.is_some())
    }

    fn path(&mut self, from: Place, node: u32, to: u32) -> Path {
        self.hit = node;
        let mut blocks: SmallVec<[u32; 4]> = self.ancestry(node).map(|node| node.block).collect();
        blocks.reverse();
        Path { from, blocks, to }
    }

    /// The same as [`Search::entered`], for the blocks on the way to the hit.
    pub fn hit_path(&self) -> impl Iterator<Item = (u32, T)> {
        self.ancestry(self.hit).map(|node| (node.block, node.token))
    }

    /// Each block that the last search entered, with the token as it entered.
    pub fn entered(&self) -> impl ExactSizeIterator<Item = (u32, T)> {
        self.nodes[1..].iter().map(|node| (node.block, node.token))
    }
}
