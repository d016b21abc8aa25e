//! The control flow of one function, with the known code that it calls.
//!
//! Instructions stand once, in a pool. A [`Block`] is a range of that pool, and several blocks may
//! share a range: a callee has one copy for each call site, and code before a branch that earlier
//! code decides has one for each outcome. So every path of the graph is a path to check.
//!
//! ```
//! use analysis::flow::{BlockIndex, Exit, Graph};
//! use decoder::asm::{Options, SourceFile, assemble};
//!
//! let text = "s_cbranch_execz done\n v_mov_b32 v1, 0\n done: s_endpgm";
//! let options = Options { target: Some("gfx1250".parse()?), ..Options::default() };
//! let graph = Graph::build(&assemble(&SourceFile::new("k.s", text.into()), &options)?.module, 0);
//! assert_eq!(graph.blocks[0].next[..], [1, 2].map(BlockIndex::new));
//! assert_eq!(graph.blocks[2].exit, Exit::End);
//!
//! // A forward analysis: may a VALU instruction have run before each block?
//! let through = |block, seen: &mut bool| *seen |= graph.steps(block).any(|step| step.inst.is_valu());
//! let join = |seen: &mut bool, other: &bool| *other && !std::mem::replace(seen, true);
//! assert_eq!(graph.solve(&false, through, join), [Some(false), Some(false), Some(true)]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod branches;
mod conditions;
mod expand;
mod index;
mod jumps;
mod modes;
mod pointers;
mod pool;
mod skeleton;
mod slice;
mod unreached;
mod vskip;

use crate::dataflow;
use decoder::division::merged;
use decoder::isa::DecodeError;
use decoder::{Descriptor, Inst, Kind, Module, Target};
use hashbrown::{HashMap, HashSet};
pub use index::{BlockIndex, InstIndex, InstIndices, InstRange};
use skeleton::Start;
use smallvec::SmallVec;
use std::ops::Range;
pub use unreached::Unreached;

/// A function's instructions and the paths through them.
#[derive(Clone, Debug)]
pub struct Graph {
    /// The chip and the modes that its instructions were decoded for.
    pub target: Target,
    /// Whether a wave starts here, with nothing in flight.
    pub is_entry: bool,
    /// Its kernel descriptor, if it has one.
    pub descriptor: Option<Descriptor>,
    /// The function's own instructions by address, then those of the other functions that it reaches.
    pub insts: Vec<Inst>,
    /// The module address of each instruction.
    pub addresses: Vec<u64>,
    /// How many of `insts` are the function's own. If it runs off its end, `insts[own]` is a
    /// stand-in for the unknown code there, at the end address, with [`Exit::RunOff`].
    pub own: u32,
    /// The reachable blocks, in reverse postorder.
    pub blocks: Vec<Block>,
    /// The blocks where execution starts: one, or two with a preload prologue.
    pub entries: SmallVec<[BlockIndex; 2]>,
    /// The function's own addresses that its branches lead to, sorted. They include code that only impossible paths reach.
    pub connected: Vec<Range<u64>>,
    /// Where and why a path could not be followed.
    pub gaps: Vec<Gap>,
    /// Whether it is too large for [`Graph::build_pruning_up_to`], and so may have paths that scalar values rule out.
    pub has_impossible_paths: bool,
}

/// Instructions that execute one after the other.
#[derive(Clone, Debug)]
pub struct Block {
    /// Its instructions in [`Graph::insts`]; never empty.
    pub insts: InstRange,
    /// How its last instruction passes control on.
    pub exit: Exit,
    /// The blocks that may follow.
    pub next: SmallVec<[BlockIndex; 2]>,
}

/// How an instruction passes control on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
// As a byte it would leave padding in `Step`, whose copies would then stall on the narrow store.
#[repr(u32)]
pub enum Exit {
    /// To the next instruction, or by a jump to known code.
    Local,
    /// By a call that the graph follows.
    Call,
    /// By a return from such a call.
    Return,
    /// By a call to unknown code, which comes back to the next block.
    UnknownCall,
    /// By a return or a jump to unknown code.
    Leave,
    /// The text ends. The instruction is a stand-in that touches nothing.
    RunOff,
    /// The wave ends, by `s_endpgm` or its like.
    End,
    /// To a place that is one of [`Graph::gaps`].
    Lost,
}

impl Exit {
    /// Whether unknown code runs next.
    pub fn meets_unknown(self) -> bool {
        matches!(self, Exit::UnknownCall | Exit::Leave | Exit::RunOff)
    }
}

/// One instruction on a path.
#[derive(Clone, Copy, Debug)]
pub struct Step<'a> {
    /// Its index in [`Graph::insts`].
    pub index: InstIndex,
    /// The instruction, with the modes that hold there applied.
    pub inst: &'a Inst,
    /// How it passes control on.
    pub exit: Exit,
}

/// A place where analysis ends, which makes its function incomplete.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gap {
    /// The module address of the jump, or of the bytes that could not be followed.
    pub address: u64,
    /// What stopped the analysis there.
    pub cause: GapCause,
}

/// Why a path could not be followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum GapCause {
    /// Execution reaches bytes that are no instruction.
    #[error(transparent)]
    Undecodable(DecodeError),
    /// A jump's register has no value that the code shows.
    #[error("the target of this jump is not known")]
    UnresolvedJump,
    /// A jump's target is outside the code, or inside an instruction.
    #[error("no instruction starts at {0:#x}, where control passes")]
    NoCode(u64),
    /// A local subroutine calls itself, or has too many call sites to copy.
    #[error("calls to local subroutines are recursive or too many to follow")]
    TooManyCalls,
    /// Some code is reached by no known path, while some call has an unknown target.
    #[error("no known path reaches this code, but a call with an unknown target might")]
    HiddenCallee,
    /// Some code is reached by no known path, while a jump that is no return has an unknown target.
    #[error("no known path reaches this code, but a jump to an unknown address might")]
    HiddenTarget,
    /// Two paths arrive with different `s_set_vgpr_msb` settings, or MODE's are overwritten.
    #[error("the VGPR banks in use here are not known")]
    UnknownBanks,
}

impl Graph {
    /// Decodes a function of `module`, by its index, and recovers its control flow.
    pub fn build(module: &Module, function: usize) -> Graph {
        Graph::build_for(module, function, module.functions[function].target)
    }

    /// As [`Graph::build`], but in other modes of the same processor.
    pub fn build_for(module: &Module, function: usize, target: Target) -> Graph {
        Graph::build_pruning_up_to(module, function, target, usize::MAX)
    }

    /// As [`Graph::build_for`], but a function with more than `most_blocks` keeps its impossible paths. To find those
    /// takes longer than all the rest.
    pub fn build_pruning_up_to(module: &Module, function: usize, target: Target, most_blocks: usize) -> Graph {
        let skeleton = jumps::recover_skeleton(module, function, target, Start::Entry);
        let has_all_entries = skeleton.has_all_entries;
        let (mut graph, mut has_unknown_call) = expand::expand(skeleton, &module.functions[function]);
        let range = &module.functions[function].range;
        // A literal that no symbol has filled in is no constant.
        if has_all_entries
            && pointers::may_help(&graph)
            && module.unresolved_in(range.clone()).is_empty()
            && let Some(blocks) = pointers::follow(&graph)
        {
            graph.replace_blocks(blocks);
            graph.gaps.clear();
            has_unknown_call = false;
        }
        graph.finish();
        if graph.blocks.len() <= most_blocks {
            graph.prune(graph.starts_with_lanes());
        } else {
            graph.has_impossible_paths = conditions::has_scalar_branch(&graph);
        }
        if has_unknown_call || graph.unknown_jump().is_some() {
            let cause = if has_unknown_call { GapCause::HiddenCallee } else { GapCause::HiddenTarget };
            let hidden = Unreached::of(module, function, &graph).first_address();
            graph.gaps.extend(hidden.map(|address| Gap { address, cause }));
            graph.gaps.sort_by_key(|gap| gap.address);
        }
        graph
    }

    /// What [`Graph::build_for`] gives, from the graph with impossible paths of the same function.
    #[must_use]
    pub fn without_impossible_paths(mut self, module: &Module, function: usize) -> Graph {
        // Some gaps depend on which paths there are.
        if !self.gaps.is_empty() {
            return Graph::build_for(module, function, self.target);
        }
        if std::mem::take(&mut self.has_impossible_paths) {
            self.prune(self.starts_with_lanes());
        }
        self
    }

    /// Whether EXEC is not zero at the entries. A fragment of inline assembly may stand where no lane is on.
    fn starts_with_lanes(&self) -> bool {
        self.is_entry && self.blocks.iter().all(|block| block.exit != Exit::RunOff)
    }

    /// Orders the blocks, and applies the modes.
    fn finish(&mut self) {
        self.sort_blocks();
        let start = |index: InstIndex| self.addresses[index];
        let end = |index: InstIndex| start(index) + u64::from(self.insts[index].size());
        let own_blocks = self.blocks.iter().filter(|block| block.insts.start < self.own_end());
        self.connected = merged(own_blocks.map(|it| start(it.insts.start)..end(it.insts.last())).collect());
        modes::apply(self);
        vskip::apply(self);
        self.gaps.sort_by_key(|gap| gap.address);
        self.gaps.dedup();
    }

    /// Drops the paths that scalar values rule out. See [`Graph::starts_with_lanes`].
    fn prune(&mut self, starts_with_lanes: bool) {
        if conditions::split(self, starts_with_lanes) {
            self.sort_blocks();
        }
    }

    /// The index after the function's own instructions. If it runs off its end, the stand-in is there.
    #[inline]
    pub fn own_end(&self) -> InstIndex {
        InstIndex::from(self.own)
    }

    /// The indices of the function's own instructions.
    pub fn own_indices(&self) -> InstIndices {
        InstIndex::FIRST.up_to(self.own_end()).iter()
    }

    /// The function's own instructions, each with its index.
    pub fn own_insts(&self) -> impl Iterator<Item = (InstIndex, &Inst)> {
        self.own_indices().zip(&self.insts)
    }

    /// The indices of all instructions, with those of the other functions that it reaches.
    pub fn inst_indices(&self) -> InstIndices {
        InstIndex::FIRST.up_to(InstIndex::new(self.insts.len())).iter()
    }

    /// The index of each block, in reverse postorder.
    pub fn block_indices(&self) -> impl DoubleEndedIterator<Item = BlockIndex> + use<> {
        (0..self.blocks.len()).map(BlockIndex::new)
    }

    /// The instructions of a block.
    #[inline]
    pub fn steps(&self, block: BlockIndex) -> impl Iterator<Item = Step<'_>> {
        self.steps_from(block, self.blocks[block].insts.start)
    }

    /// The instructions of a block, from the one at `first` in [`Graph::insts`] on.
    #[inline]
    pub fn steps_from(&self, block: BlockIndex, first: InstIndex) -> impl Iterator<Item = Step<'_>> {
        let Block { insts, exit, .. } = self.blocks[block];
        let rest = first.up_to(insts.end);
        rest.iter().zip(&self.insts[rest]).map(move |(index, inst)| Step {
            index,
            inst,
            exit: if index.next() == rest.end { exit } else { Exit::Local },
        })
    }

    /// For each instruction, whether some path executes it.
    pub fn reached(&self) -> Vec<bool> {
        let mut reached = vec![false; self.insts.len()];
        for block in &self.blocks {
            reached[block.insts].fill(true);
        }
        reached
    }

    /// Whether the values of scalar registers rule out a side of some branch, on some path to it.
    pub fn has_decided_branch(&self) -> bool {
        self.blocks
            .iter()
            .any(|block| block.next.len() < 2 && matches!(self.insts[block.insts.last()].kind(), Kind::BranchIf(_)))
    }

    /// The module address after an instruction.
    pub fn end_of(&self, index: InstIndex) -> u64 {
        self.insts[index].next_pc(self.addresses[index])
    }

    /// The own instruction at a module address.
    pub fn index_of(&self, address: u64) -> Option<InstIndex> {
        self.addresses[..self.own as usize].binary_search(&address).ok().map(InstIndex::new)
    }

    /// Runs a forward analysis to its fixpoint, and gives the state at the start of each block.
    /// `through` takes a state through a block; `join` adds one state to another and tells whether
    /// that changed it.
    pub fn solve<S: Clone>(
        &self,
        start: &S,
        through: impl FnMut(BlockIndex, &mut S),
        join: impl FnMut(&mut S, &S) -> bool,
    ) -> Vec<Option<S>> {
        solve_blocks(&self.blocks, &self.entries, start, through, join)
    }

    /// Solves a forward analysis whose `step` takes a state through one instruction. Then shows `see` each
    /// instruction of each block, with the block's number and the state before the instruction.
    pub fn for_each_state<S: Clone>(
        &self,
        start: &S,
        step: impl Fn(&mut S, Step),
        join: impl FnMut(&mut S, &S) -> bool,
        mut see: impl FnMut(BlockIndex, Step, &S),
    ) {
        let through = |block, state: &mut S| self.steps(block).for_each(|next| step(state, next));
        for (block, state) in BlockIndex::enumerate(self.solve(start, through, join)) {
            let Some(mut state) = state else { continue };
            for next in self.steps(block) {
                see(block, next, &state);
                step(&mut state, next);
            }
        }
    }

    /// As [`Graph::solve`], but as a compiler sees the code: the first copy of a block stands for them all, and has
    /// the ways on of each. The other copies get no state.
    pub fn solve_as_written<S: Clone>(
        &self,
        start: &S,
        through: impl FnMut(BlockIndex, &mut S),
        join: impl FnMut(&mut S, &S) -> bool,
    ) -> Vec<Option<S>> {
        let (merged, entries) = self.merged_copies();
        solve_blocks(&merged, &entries, start, through, join)
    }

    /// The blocks and the entries, where the first copy of each block has the ways on of all, and no way leads to another.
    fn merged_copies(&self) -> (Vec<Block>, Vec<BlockIndex>) {
        let mut by_range = HashMap::with_capacity(self.blocks.len());
        let first_copy: Vec<BlockIndex> = BlockIndex::enumerate(&self.blocks)
            .map(|(number, block)| *by_range.entry(block.insts).or_insert(number))
            .collect();
        let mut merged: Vec<Block> =
            self.blocks.iter().map(|block| Block { next: SmallVec::new(), ..block.clone() }).collect();
        for (block, &first) in self.blocks.iter().zip(&first_copy) {
            merged[first].next.extend(block.next.iter().map(|&next| first_copy[next]));
        }
        let entries: Vec<BlockIndex> = self.entries.iter().map(|&entry| first_copy[entry]).collect();
        (merged, entries)
    }

    /// The same graph with one block for all copies of each. There is none if no block has copies, or if they tell
    /// apart where a call returns or a jump goes, and not just how earlier tests went.
    pub fn as_written(&self) -> Option<Graph> {
        let is_computed =
            |block: &Block| matches!(self.insts[block.insts.last()].kind(), Kind::SetPc | Kind::SwapPc | Kind::AddPc);
        let ranges: HashSet<InstRange> = self.blocks.iter().map(|block| block.insts).collect();
        if ranges.len() == self.blocks.len()
            || self.blocks.iter().any(|block| is_computed(block) && !block.next.is_empty())
        {
            return None;
        }
        let (mut blocks, entries) = self.merged_copies();
        let mut seen = HashSet::new();
        for block in blocks.iter_mut().filter(|block| block.next.len() > 1) {
            seen.clear();
            block.next.retain(|next| seen.insert(*next));
        }
        let (blocks, entries) = reverse_postorder(&blocks, &entries);
        Some(Graph { blocks, entries, ..self.clone() })
    }

    /// Takes other blocks, of which the first are the entries.
    fn replace_blocks(&mut self, blocks: Vec<Block>) {
        self.blocks = blocks;
        self.entries = (0..self.entries.len()).map(BlockIndex::new).collect();
    }

    /// Renumbers the blocks in reverse postorder.
    fn sort_blocks(&mut self) {
        (self.blocks, self.entries) = reverse_postorder(&self.blocks, &self.entries);
    }
}

fn solve_blocks<S: Clone>(
    blocks: &[Block],
    entries: &[BlockIndex],
    start: &S,
    mut through: impl FnMut(BlockIndex, &mut S),
    join: impl FnMut(&mut S, &S) -> bool,
) -> Vec<Option<S>> {
    let successors = |block: usize| blocks[block].next.iter().map(|next| next.position());
    let entries = entries.iter().map(|entry| entry.position());
    dataflow::solve(
        blocks.len(),
        successors,
        entries,
        start,
        |block, state| through(BlockIndex::new(block), state),
        join,
    )
}

/// The blocks that `entries` reach, in reverse postorder, and the new numbers of the entries.
pub(crate) fn reverse_postorder(blocks: &[Block], entries: &[BlockIndex]) -> (Vec<Block>, SmallVec<[BlockIndex; 2]>) {
    let mut order = Vec::with_capacity(blocks.len());
    let mut seen = vec![false; blocks.len()];
    let mut stack = Vec::new();
    for &entry in entries.iter().rev() {
        if !std::mem::replace(&mut seen[entry], true) {
            stack.push((entry, 0));
        }
        while let Some((block, done)) = stack.pop() {
            // The last successor first, so that fall-through code keeps its order.
            let Some(&next) = blocks[block].next.iter().rev().nth(done) else {
                order.push(block);
                continue;
            };
            stack.push((block, done + 1));
            if !std::mem::replace(&mut seen[next], true) {
                stack.push((next, 0));
            }
        }
    }
    order.reverse();
    let mut number = vec![BlockIndex::default(); blocks.len()];
    for (new, &old) in BlockIndex::enumerate(&order) {
        number[old] = new;
    }
    let renumber = |blocks: &[BlockIndex]| blocks.iter().map(|&block| number[block]).collect();
    let renumbered = |&old: &BlockIndex| {
        let Block { insts, exit, next } = &blocks[old];
        Block { insts: *insts, exit: *exit, next: renumber(next) }
    };
    (order.iter().map(renumbered).collect(), renumber(entries))
}
