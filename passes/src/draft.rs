//! A graph with a plan carried out, so that each pass sees what the earlier ones added.

use crate::plan::Plan;
use analysis::flow::{Block, BlockIndex, Exit, Graph, InstIndex, InstRange};
use decoder::{Inst, Kind};

/// The code as the caller gave it.
#[derive(Clone, Copy)]
pub(crate) struct Input<'a> {
    pub graph: &'a Graph,
    pub is_editable: &'a dyn Fn(InstIndex) -> bool,
    /// Whether the hazards that end at an instruction are to be padded.
    pub is_padded: &'a dyn Fn(InstIndex) -> bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Before,
    Own,
    After,
}

/// Where an instruction of a draft stands in the plan.
#[derive(Clone, Copy)]
struct Position {
    /// The instruction of the input that it is, or stands beside.
    index: InstIndex,
    side: Side,
    /// How many additions precede it on that side. The input's own counts those before it.
    nth: u32,
}

/// The changes that go back into the plan must be made from the last instruction to the first.
pub(crate) struct Draft<'a> {
    pub graph: Graph,
    input: Input<'a>,
    positions: Vec<Position>,
    /// For each instruction of the input and for the end, where its additions start.
    starts: Vec<InstIndex>,
    starts_block: Vec<bool>,
}

/// Whether an instruction may pass control elsewhere than to the next.
pub(crate) fn is_jump(inst: &Inst) -> bool {
    matches!(inst.kind(), Kind::Branch | Kind::BranchIf(_) | Kind::SetPc | Kind::AddPc)
}

/// Whether some rule wants a certain instruction directly before this one.
pub(crate) fn wants_neighbour(inst: &Inst) -> bool {
    matches!(inst.kind(), Kind::Message | Kind::GetReg | Kind::SetReg | Kind::AsyncArrive)
}

impl<'a> Draft<'a> {
    pub fn new(input: Input<'a>, plan: &Plan) -> Draft<'a> {
        let old = input.graph;
        let size = old.insts.len() + plan.additions();
        let (mut insts, mut positions) = (Vec::with_capacity(size), Vec::with_capacity(size));
        let mut starts = Vec::with_capacity(old.insts.len() + 1);
        let mut is_alone = vec![false; old.insts.len()];
        old.blocks.iter().for_each(|block| is_alone[block.insts.start] |= block.insts.len() == 1);
        for (index, inst) in InstIndex::enumerate(&old.insts) {
            starts.push(InstIndex::new(insts.len()));
            let edit = plan.at(index);
            // A block is never empty.
            let own = edit.form_of(inst).or(is_alone[index].then_some(inst));
            insts.extend(edit.before.iter().chain(own).chain(&edit.after));
            let position = |side, nth: usize| Position { index, side, nth: nth as u32 };
            positions.extend((0..edit.before.len()).map(|nth| position(Side::Before, nth)));
            positions.extend(own.map(|_| position(Side::Own, edit.before.len())));
            positions.extend((0..edit.after.len()).map(|nth| position(Side::After, nth)));
        }
        starts.push(InstIndex::new(insts.len()));

        let (blocks, numbers) = blocks(old, plan, &starts);
        let mut starts_block = vec![false; insts.len()];
        blocks.iter().for_each(|block| starts_block[block.insts.start] = true);
        let graph = Graph {
            target: old.target,
            is_entry: old.is_entry,
            descriptor: old.descriptor,
            addresses: positions.iter().map(|position| old.addresses[position.index]).collect(),
            insts,
            own: starts[old.own_end()].plus(plan.at(old.own_end()).before.len() as u32).into(),
            blocks,
            entries: old.entries.iter().map(|&entry| numbers[entry]).collect(),
            connected: Vec::new(),
            has_impossible_paths: false,
            gaps: Vec::new(),
        };
        Draft { graph, input, positions, starts, starts_block }
    }

    /// What some instructions of the input have become.
    pub fn range_of(&self, input: InstRange) -> InstRange {
        self.starts[input.start].up_to(self.starts[input.end])
    }

    /// The instruction of the input that one is, or stands beside.
    pub fn input_index(&self, index: InstIndex) -> InstIndex {
        self.positions[index].index
    }

    pub fn is_editable(&self, index: InstIndex) -> bool {
        let position = self.positions[index];
        position.side != Side::Own || (self.input.is_editable)(position.index)
    }

    /// The instructions before one in its block, the nearest first.
    pub fn earlier_in_block(&self, index: InstIndex) -> impl Iterator<Item = InstIndex> {
        index.preceding().take_while(|&before| !self.starts_block[before.next()])
    }

    /// The instruction before one that starts a block.
    pub fn before_label(&self, index: InstIndex) -> Option<InstIndex> {
        index.preceding().next().filter(|_| self.starts_block[index])
    }

    /// The instructions directly before one that do nothing but wait or hint, the nearest first.
    pub fn idle_before(&self, index: InstIndex) -> impl Iterator<Item = (InstIndex, &Inst)> {
        let is_idle = |inst: &Inst| {
            matches!(inst.kind(), Kind::Wait(_) | Kind::WaitAlu | Kind::Nop | Kind::DelayAlu | Kind::Clause)
                && inst.accesses().is_empty()
        };
        self.earlier_in_block(index)
            .map(|before| (before, &self.graph.insts[before]))
            .take_while(move |(_, inst)| is_idle(inst))
    }

    /// Adds instructions before one, and before any hint that is about it.
    pub fn insert(&self, plan: &mut Plan, index: InstIndex, insts: Vec<Inst>) {
        let Position { index, side, nth } = self.anchor(index);
        let edit = plan.edit(index);
        let list = if side == Side::After { &mut edit.after } else { &mut edit.before };
        let at = list.len().min(nth as usize);
        list.splice(at..at, insts);
    }

    fn anchor(&self, index: InstIndex) -> Position {
        let hints =
            self.idle_before(index).take_while(|(_, inst)| matches!(inst.kind(), Kind::DelayAlu | Kind::Clause));
        let first_hint = hints.last().filter(|_| !wants_neighbour(&self.graph.insts[index]));
        self.positions[first_hint.map_or(index, |(hint, _)| hint)]
    }

    pub fn rewrite(&self, plan: &mut Plan, index: InstIndex, inst: Inst) {
        let Position { index, side, nth } = self.positions[index];
        match side {
            Side::Before => plan.edit(index).before[nth as usize] = inst,
            Side::Own => plan.rewrite(self.input.graph, index, inst),
            Side::After => plan.edit(index).after[nth as usize] = inst,
        }
    }
}

/// The graph with a plan carried out, though not laid out: an addition has the address of its neighbour.
pub fn carry_out(graph: &Graph, plan: &Plan) -> Graph {
    Draft::new(Input { graph, is_editable: &|_| true, is_padded: &|_| true }, plan).graph
}

/// The blocks of a draft, and the new number of each old one. What is added after a jump is a block
/// of its own, on the edge that falls through.
fn blocks(old: &Graph, plan: &Plan, starts: &[InstIndex]) -> (Vec<Block>, Vec<BlockIndex>) {
    let beyond_jump = |block: &Block| {
        let last = block.insts.last();
        let leaves = block.exit != Exit::Local || is_jump(&old.insts[last]);
        if leaves { plan.at(last).after.len() as u32 } else { 0 }
    };
    let padded_edge = |block: &Block| {
        let is_conditional = matches!(old.insts[block.insts.last()].kind(), Kind::BranchIf(_));
        let falls_through = |&next: &BlockIndex| old.blocks[next].insts.start == block.insts.end;
        block.next.iter().position(falls_through).filter(|_| is_conditional && beyond_jump(block) > 0)
    };
    let mut count = 0;
    let mut numbers = Vec::with_capacity(old.blocks.len());
    for block in &old.blocks {
        numbers.push(BlockIndex::new(count));
        count += 1 + usize::from(padded_edge(block).is_some());
    }

    let mut blocks = Vec::with_capacity(count);
    for block in &old.blocks {
        let (start, end) = (starts[block.insts.start], starts[block.insts.end]);
        let middle = end.minus(beyond_jump(block));
        let next = block.next.iter().map(|&next| numbers[next]).collect();
        let mut new = Block { insts: start.up_to(middle), exit: block.exit, next };
        let edge = padded_edge(block).map(|way| {
            let to = std::mem::replace(&mut new.next[way], BlockIndex::new(blocks.len() + 1));
            Block { insts: middle.up_to(end), exit: Exit::Local, next: [to].into_iter().collect() }
        });
        blocks.push(new);
        blocks.extend(edge);
    }
    (blocks, numbers)
}
