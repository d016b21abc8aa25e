//! Makes the blocks of a graph from the basic blocks of a skeleton, with a copy of a callee for each call site.

use super::skeleton::{Skeleton, Transfer};
use super::{Block, BlockIndex, Exit, Gap, GapCause, Graph, InstIndex};
use decoder::Function;
use hashbrown::HashMap;
use smallvec::{SmallVec, smallvec};

/// Beyond this many copied instructions for each of its own, a function's further calls to other
/// functions go by the calling convention. Those functions are checked against it themselves.
const COPIES_PER_INSTRUCTION: usize = 8;
const COPIES_FOR_FREE: usize = 20_000;
/// Local subroutines have no convention to fall back on.
const MOST_COPIES: usize = 4_000_000;
const DEEPEST_CALL: usize = 32;

/// A call in progress.
struct Frame {
    caller: Option<u32>,
    callee: InstIndex,
    back: InstIndex,
}

struct Expansion<'a> {
    skeleton: &'a Skeleton<'a>,
    frames: Vec<Frame>,
    /// The basic block and the frame of each block.
    sources: Vec<(u32, Option<u32>)>,
    outermost: Vec<Option<BlockIndex>>,
    nested: HashMap<(u32, u32), BlockIndex>,
    copies: usize,
    gaps: Vec<Gap>,
    has_unknown_call: bool,
}

/// Gives the graph, and whether some call in it has an unknown target.
pub(super) fn expand(skeleton: Skeleton, function: &Function) -> (Graph, bool) {
    let mut expansion = Expansion {
        skeleton: &skeleton,
        frames: Vec::new(),
        sources: Vec::with_capacity(skeleton.basic_blocks.len()),
        outermost: vec![None; skeleton.basic_blocks.len()],
        nested: HashMap::new(),
        copies: 0,
        gaps: skeleton.gaps.clone(),
        has_unknown_call: false,
    };
    let entries = skeleton.entries.iter().map(|&entry| expansion.block(entry, None)).collect();
    let mut blocks = Vec::with_capacity(skeleton.basic_blocks.len());
    while let Some(&(basic_block, frame)) = expansion.sources.get(blocks.len()) {
        let (exit, next) = expansion.leave(basic_block, frame);
        blocks.push(Block { insts: skeleton.basic_blocks[basic_block as usize].insts, exit, next });
    }
    let Expansion { gaps, has_unknown_call, .. } = expansion;
    let pool = skeleton.pool;
    let graph = Graph {
        target: pool.target,
        is_entry: function.is_entry,
        descriptor: function.descriptor,
        own: pool.bodies[0].insts.end.into(),
        insts: pool.insts,
        addresses: pool.addresses,
        blocks,
        entries,
        connected: Vec::new(),
        has_impossible_paths: false,
        gaps,
    };
    (graph, has_unknown_call)
}

impl Expansion<'_> {
    /// The block that starts at an instruction, within a call.
    fn block(&mut self, first: InstIndex, frame: Option<u32>) -> BlockIndex {
        let basic_block = self.skeleton.basic_block_of[first];
        let fresh = BlockIndex::new(self.sources.len());
        let block = match frame {
            None => *self.outermost[basic_block as usize].get_or_insert(fresh),
            Some(frame) => *self.nested.entry((basic_block, frame)).or_insert(fresh),
        };
        if block == fresh {
            self.sources.push((basic_block, frame));
        }
        block
    }

    fn leave(&mut self, basic_block: u32, frame: Option<u32>) -> (Exit, SmallVec<[BlockIndex; 2]>) {
        let basic_block = &self.skeleton.basic_blocks[basic_block as usize];
        if frame.is_some() {
            self.copies += basic_block.insts.len();
        }
        let last = basic_block.insts.last();
        match &basic_block.transfer {
            Transfer::Jump(targets) => (Exit::Local, targets.iter().map(|&target| self.block(target, frame)).collect()),
            Transfer::Call(callees, back) => self.call(last, callees, *back, frame),
            Transfer::UnknownCall(back) => {
                self.has_unknown_call = true;
                (Exit::UnknownCall, smallvec![self.block(*back, frame)])
            }
            Transfer::Return | Transfer::RunOff => match (frame, &basic_block.transfer) {
                (Some(frame), _) => {
                    let Frame { caller, back, .. } = self.frames[frame as usize];
                    (Exit::Return, smallvec![self.block(back, caller)])
                }
                (None, Transfer::Return) => (Exit::Leave, smallvec![]),
                (None, _) => (Exit::RunOff, smallvec![]),
            },
            Transfer::End => (Exit::End, smallvec![]),
            Transfer::Lost(gap) => self.lost(*gap),
        }
    }

    fn call(
        &mut self,
        call: InstIndex,
        callees: &[InstIndex],
        back: InstIndex,
        caller: Option<u32>,
    ) -> (Exit, SmallVec<[BlockIndex; 2]>) {
        let pool = &self.skeleton.pool;
        let stack = std::iter::successors(caller, |&frame| self.frames[frame as usize].caller);
        let active: Vec<InstIndex> =
            stack.map(|frame| self.frames[frame as usize].callee).chain([InstIndex::FIRST]).collect();
        let are_functions = callees.iter().all(|&callee| callee == pool.body_of(callee).insts.start);
        let budget = match are_functions {
            true => COPIES_FOR_FREE + COPIES_PER_INSTRUCTION * pool.bodies[0].insts.len(),
            false => MOST_COPIES,
        };
        if self.copies > budget || active.len() > DEEPEST_CALL || callees.iter().any(|callee| active.contains(callee)) {
            return match are_functions {
                true => (Exit::UnknownCall, smallvec![self.block(back, caller)]),
                false => self.lost(Gap { address: pool.addresses[call], cause: GapCause::TooManyCalls }),
            };
        }
        let mut next = SmallVec::new();
        for &callee in callees {
            self.frames.push(Frame { caller, callee, back });
            next.push(self.block(callee, Some(self.frames.len() as u32 - 1)));
        }
        (Exit::Call, next)
    }

    fn lost(&mut self, gap: Gap) -> (Exit, SmallVec<[BlockIndex; 2]>) {
        self.gaps.push(gap);
        (Exit::Lost, smallvec![])
    }
}
