//! What each branch tests, as a [`Term`] that is the same on all paths.
//!
//! This is SSA form, for the [`Slice`] alone. Where paths meet with different terms in a register, it gets a new unknown,
//! a phi, and each edge says which term that stands for.

use super::slice::{Effect, Slice, Tested, lane_mask};
use super::{BlockIndex, Graph};
use crate::value::{Term, TermRegisters, Terms, Value, scalars};
use decoder::class::Arith;
use decoder::{Reg, Regs, Role};
use smallvec::SmallVec;

/// Each round finds further registers that a loop changes. After so many, all that are live in a loop count as changed.
const MOST_ROUNDS: usize = 4;

/// On an edge into a block, a term of that block and the term whose value it takes.
pub(super) type Moves = SmallVec<[(Term, Term); 2]>;

/// The terms of one block.
#[derive(Default)]
struct BlockTerms {
    /// The terms that are made here or later start with this one.
    first: Option<Term>,
    phis: SmallVec<[(Regs, Term); 2]>,
    at_start: TermRegisters,
    at_end: TermRegisters,
    test: Option<(Tested, Term)>,
    /// If it is a loop's header, the last block with an edge back to it.
    last_latch: Option<BlockIndex>,
}

/// A way into a block: from an earlier one, from a later one, or from the start of the function.
pub(super) type Edge = (Option<BlockIndex>, BlockIndex);

pub(super) struct Branches {
    pub terms: Terms,
    blocks: Vec<BlockTerms>,
    /// For each block, the moves on each of its ways on. After the last come those on the ways to the entries.
    moves: Vec<SmallVec<[Moves; 2]>>,
    /// For each term, the last block in which a fact about it may still decide a branch.
    needed_until: Vec<BlockIndex>,
    /// The same for facts about the term or about any that it is computed from, constants apart.
    any_needed_until: Vec<BlockIndex>,
}

impl Branches {
    pub fn of(graph: &Graph, starts_with_lanes: bool) -> Branches {
        let slice = Slice::of(graph);
        let mut changed_in_loop = vec![0; graph.blocks.len()];
        for round in 1.. {
            let mut branches = Branches {
                terms: Terms::new(),
                blocks: Vec::new(),
                moves: Vec::new(),
                needed_until: Vec::new(),
                any_needed_until: Vec::new(),
            };
            let mut start = branches.start(graph, &slice, starts_with_lanes);
            branches.name(graph, &slice, &start, &changed_in_loop);
            let mut is_settled = true;
            for (from, header) in back_edges(graph) {
                let (at_end, at_start) = (&branches.blocks[from].at_end, &branches.blocks[header].at_start);
                let changed = at_start.differences(at_end) & !changed_in_loop[header];
                changed_in_loop[header] |= changed;
                is_settled &= changed == 0;
            }
            if is_settled {
                branches.find_moves(graph, &mut start);
                branches.find_last_uses(graph);
                return branches;
            }
            if round == MOST_ROUNDS {
                back_edges(graph).for_each(|(_, header)| changed_in_loop[header] = u128::MAX);
            }
        }
        unreachable!("no register can differ once all count as changed")
    }

    /// What the branch at the end of a block tests. Of EXEC there is a term only if a later branch depends on it.
    pub fn test(&self, block: BlockIndex) -> Option<(Tested, Term)> {
        self.blocks[block].test
    }

    /// The moves on one of the ways on from a block, or to an entry.
    pub fn moves(&self, from: Option<BlockIndex>, way: usize) -> &Moves {
        &self.moves[from.map_or(self.blocks.len(), BlockIndex::position)][way]
    }

    pub fn needed_until(&self, term: Term) -> BlockIndex {
        self.needed_until[term.position()]
    }

    /// Whether a branch on a term, at the end of `block`, can show anything that is needed afterwards.
    pub fn matters_after(&self, block: BlockIndex, term: Term) -> bool {
        self.any_needed_until[term.position()] > block
    }

    /// The header and the last latch of a loop, if a term is computed from that header's unknowns and from no later ones.
    pub fn loop_of(&self, term: Term) -> Option<(BlockIndex, BlockIndex)> {
        let unknown = Some(self.terms.last_unknown(term));
        let header = BlockIndex::new(self.blocks.partition_point(|block| block.first <= unknown).checked_sub(1)?);
        Some((header, self.blocks[header].last_latch?))
    }

    /// Whether a term may get a new value in `block` or after it. Only a back edge leads from there to `block`, and
    /// what was known of the term doesn't hold beyond that edge.
    pub fn changes_from(&self, block: BlockIndex, term: Term) -> bool {
        Some(self.terms.last_unknown(term)) >= self.blocks[block].first
    }

    /// The registers at the start of the function.
    fn start(&mut self, graph: &Graph, slice: &Slice, starts_with_lanes: bool) -> TermRegisters {
        let mut registers = TermRegisters::default();
        let exec = self.terms.unknown(if starts_with_lanes { Value::NONZERO } else { Value::ANY });
        registers.write(&mut self.terms, lane_mask(graph, Reg::EXEC_LO), exec);
        registers.name_only(&mut self.terms, graph.entries.iter().fold(0, |all, &entry| all | slice.live[entry]));
        registers
    }

    /// Finds the terms of each block, on the guess that a loop changes only the registers given for its header.
    fn name(&mut self, graph: &Graph, slice: &Slice, start: &TermRegisters, changed_in_loop: &[u128]) {
        self.blocks.resize_with(graph.blocks.len(), BlockTerms::default);
        // Until a block is reached, `at_start` has the terms from the first edge into it.
        let mut merged = changed_in_loop.to_vec();
        let mut is_entered = vec![false; graph.blocks.len()];
        let mut enter = |blocks: &mut [BlockTerms], merged: &mut [u128], to: BlockIndex, registers: &TermRegisters| {
            let at_start = &mut blocks[to].at_start;
            if std::mem::replace(&mut is_entered[to], true) {
                merged[to] |= at_start.differences(registers);
            } else {
                *at_start = *registers;
                at_start.retain(slice.live[to]);
            }
        };
        graph.entries.iter().for_each(|&entry| enter(&mut self.blocks, &mut merged, entry, start));
        for (number, block) in BlockIndex::enumerate(&graph.blocks) {
            self.blocks[number].first = Some(self.terms.end());
            self.add_phis(graph, number, merged[number] & slice.live[number]);
            let mut registers = self.blocks[number].at_start;
            self.execute(graph, slice, number, &mut registers);
            let live = slice.live_after(block);
            let matters = |tested: &Tested| tested.can_be_decided() || scalars::of(tested.regs) & !live == 0;
            let tested = Tested::at(graph, block).filter(matters);
            self.blocks[number].test = tested.map(|tested| (tested, registers.read(&mut self.terms, tested.regs)));
            registers.name_only(&mut self.terms, live);
            for &next in block.next.iter().filter(|&&next| next > number) {
                enter(&mut self.blocks, &mut merged, next, &registers);
            }
            self.blocks[number].at_end = registers;
        }
    }

    /// Gives each of the `merged` registers a phi. A lane mask gets one for both halves, so that it stays known whether
    /// some lane is on.
    fn add_phis(&mut self, graph: &Graph, block: BlockIndex, mut merged: u128) {
        let BlockTerms { phis, at_start, .. } = &mut self.blocks[block];
        while let Some(reg) = scalars::iter(merged).next() {
            let pair = Regs::new(reg, 2);
            let is_low_half =
                at_start.get(reg).and_then(|term| self.terms.as_half(term)).is_some_and(|half| half.1 == 0);
            let is_mask = reg != Reg::SCC && is_low_half || pair == lane_mask(graph, Reg::EXEC_LO);
            let is_pair_merged = (scalars::of(pair) & merged).count_ones() == 2;
            let regs = if is_mask && is_pair_merged { pair } else { Regs::one(reg) };
            let phi = self.terms.unknown(if reg == Reg::SCC { Value::BOOLEAN } else { Value::ANY });
            at_start.write(&mut self.terms, regs, phi);
            phis.push((regs, phi));
            merged &= !scalars::of(regs);
        }
    }

    fn execute(&mut self, graph: &Graph, slice: &Slice, block: BlockIndex, registers: &mut TermRegisters) {
        let terms = &mut self.terms;
        for write in slice.writes(block).iter().filter(|write| write.used != 0) {
            let inst = &graph.insts[write.index];
            match write.effect {
                Effect::Unknown => registers.retain(!write.written),
                Effect::Computes => registers.step(terms, inst, write.used),
                Effect::CopiesMask { mask, inverts } => {
                    let exec = registers.read(terms, lane_mask(graph, Reg::EXEC_LO));
                    let mask = registers.read(terms, mask);
                    let mask = if inverts { terms.not(mask) } else { mask };
                    let active = terms.apply(Arith::And, exec, mask);
                    registers.retain(!write.written);
                    registers.write(terms, inst.regs(Role::MaskOut).unwrap_or(Regs::NONE), active);
                }
            }
        }
    }

    fn find_moves(&mut self, graph: &Graph, start: &mut TermRegisters) {
        // How a phi stands to another word is known where that is known of the term that it stands for.
        let mut orders: Vec<(Term, Term)> = self
            .terms
            .descending()
            .filter(|&term| self.terms.as_order(term).is_some())
            .map(|order| (self.terms.last_unknown(order), order))
            .collect();
        orders.sort_unstable();
        for (from, ways) in ways_on(graph) {
            let mut moves = SmallVec::new();
            for &to in ways {
                let mut on_edge = Moves::new();
                for position in 0..self.blocks[to].phis.len() {
                    let (regs, phi) = self.blocks[to].phis[position];
                    let registers = from.map_or(&mut *start, |from| &mut self.blocks[from].at_end);
                    on_edge.push((phi, registers.read(&mut self.terms, regs)));
                }
                if !is_back_edge((from, to)) {
                    self.move_orders(&orders, to, &mut on_edge);
                }
                moves.push(on_edge);
            }
            self.moves.push(moves);
        }
    }

    /// Adds to the moves of the phis those of their orders. `orders` is sorted, and has each after its last unknown.
    fn move_orders(&mut self, orders: &[(Term, Term)], to: BlockIndex, moves: &mut Moves) {
        let (Some(&(first, _)), Some(&(last, _))) = (moves.first(), moves.last()) else { return };
        let of_phis = &orders[orders.partition_point(|it| it.0 < first)..orders.partition_point(|it| it.0 <= last)];
        for &(_, order) in of_phis {
            let before = |word: Term| match moves.iter().find(|&&(phi, _)| phi == word) {
                Some(&(_, source)) => Some(source),
                None => (!self.changes_from(to, word)).then_some(word),
            };
            if let Some([Some(a), Some(b)]) = self.terms.as_order(order).map(|words| words.map(before)) {
                moves.push((order, self.terms.order(a, b)));
            }
        }
    }

    /// A fact that is kept too long costs only time, and one that is forgotten too soon only keeps a path.
    fn find_last_uses(&mut self, graph: &Graph) {
        let mut last_use = vec![BlockIndex::default(); self.terms.end().position()];
        let mut is_needed_on_edge = vec![false; last_use.len()];
        for (number, (block, moves)) in BlockIndex::enumerate(self.blocks.iter().zip(&self.moves)) {
            let tested = block.test.filter(|(tested, _)| tested.can_be_decided()).map(|(_, term)| term);
            tested.into_iter().for_each(|term| last_use[term.position()] = number);
            for &(_, source) in moves.iter().flatten() {
                last_use[source.position()] = number;
                is_needed_on_edge[source.position()] = true;
            }
        }
        // For each block, the last header up to it, and the last block of any loop that has begun by then.
        let mut loops = vec![(None, BlockIndex::default()); graph.blocks.len()];
        for (from, header) in back_edges(graph) {
            loops[header] = (Some(header), from);
            self.blocks[header].last_latch = Some(from);
        }
        for number in 1..loops.len() {
            let (before, own) = (loops[number - 1], loops[number]);
            loops[number] = (own.0.or(before.0), own.1.max(before.1));
        }
        for term in self.terms.descending() {
            let used = last_use[term.position()];
            for operand in self.terms.operands(term) {
                is_needed_on_edge[operand.position()] |= is_needed_on_edge[term.position()];
                last_use[operand.position()] = used.max(last_use[operand.position()]);
            }
            // What a loop uses and doesn't change is needed again on its next trip.
            if let (Some(header), end) = loops[used]
                && !self.changes_from(header, term)
            {
                last_use[term.position()] = used.max(end);
                is_needed_on_edge[term.position()] |= end >= used;
            }
        }
        for term in self.terms.descending().rev() {
            // What is needed on an edge outlives the branch before that edge.
            let own = last_use[term.position()].position() + usize::from(is_needed_on_edge[term.position()]);
            let own = BlockIndex::new(if self.terms.as_constant(term).is_some() { 0 } else { own });
            let of_operands = self.terms.operands(term).iter().map(|operand| self.any_needed_until[operand.position()]);
            self.any_needed_until.push(of_operands.fold(own, Ord::max));
        }
        self.needed_until = last_use;
    }
}

pub(super) fn is_back_edge((from, to): Edge) -> bool {
    from >= Some(to)
}

/// Each block with those that may follow it, and last the start of the function with its entries.
fn ways_on(graph: &Graph) -> impl Iterator<Item = (Option<BlockIndex>, &[BlockIndex])> {
    let of_blocks = BlockIndex::enumerate(&graph.blocks).map(|(number, block)| (Some(number), &block.next[..]));
    of_blocks.chain([(None, &graph.entries[..])])
}

/// Each back edge, as its source and the loop's header, in the order of the sources.
fn back_edges(graph: &Graph) -> impl Iterator<Item = (BlockIndex, BlockIndex)> {
    let edges =
        BlockIndex::enumerate(&graph.blocks).flat_map(|(from, block)| block.next.iter().map(move |&to| (from, to)));
    edges.filter(|&(from, to)| is_back_edge((Some(from), to)))
}
