//! Drops the paths that the values of scalar registers make impossible.
//!
//! Each path carries [`Facts`]: ranges and known bits of the terms that some later branch depends on. A block is copied
//! for each set of facts that reaches it, and an edge that contradicts them is left out. Then the copies from which the
//! same paths lead on become one again, so the graph grows only where that removes a path.
//!
//! Every limit here counts blocks, copies or terms, or instructions that do real work. So adding or deleting a
//! wait or a nop changes no path, and `fix` sees the paths that `verify` will see in its output.

use super::branches::{Branches, Edge, is_back_edge};
use super::slice::Tested;
use super::{Block, BlockIndex, Graph};
use crate::value::{Facts, Inference, Term, Value, ValueId};
use decoder::Traits;
use smallvec::{SmallVec, smallvec};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// Of the paths that reach a block together, so many kinds are kept apart.
const MOST_KINDS: usize = 12;
/// Loops bring further paths. Beyond so many copies of a block, each new one has fewer facts than the last.
const MOST_COPIES: usize = 2 * MOST_KINDS;
const MOST_FACTS: usize = 24;
/// To know that a loop can't end on its first trip takes a copy of that trip, up to the exit. That is made only for so
/// many blocks, and so many memory and matrix instructions.
const MOST_PEELED: usize = 16;

/// What a word that a loop changes may be on the next trip: the first of these that it is within. They tell later trips
/// from the first, for a counter that can't wrap around as a signed or an unsigned number.
const WIDENED: [Value; 3] = [Value::between(1, i32::MAX as u32 - 1), Value::between(1, u32::MAX - 1), Value::NONZERO];

/// A block, for the paths that reach it with certain facts.
struct BlockCopy {
    source: BlockIndex,
    facts: Facts,
    /// For each way on from the block, the copy that it leads to, unless it is impossible.
    next: SmallVec<[Option<BlockIndex>; 2]>,
}

/// A path at the start of a block.
struct Arrival {
    /// The copy that it comes from, unless it starts the function.
    from: Option<BlockIndex>,
    way: usize,
    facts: Facts,
}

/// A branch, and what a path knows of the term that it tests.
struct Test {
    tested: Tested,
    term: Term,
    known: Value,
}

/// What the branch that ends a block makes of the facts that bear on it. The copies of a block mostly differ in others.
struct Decision {
    before: Facts,
    /// The same facts on each way on, unless they rule it out.
    after: [Option<Facts>; 2],
}

/// The decisions of one branch so far.
struct Decisions {
    /// The terms that bear on it, if they are few.
    sources: Option<SmallVec<[Term; 12]>>,
    made: Vec<Decision>,
}

struct Search<'a> {
    graph: &'a Graph,
    branches: &'a Branches,
    inference: Inference<'a>,
    copies: Vec<BlockCopy>,
    /// For each block of the graph, its places in `copies`.
    copies_of: Vec<SmallVec<[BlockIndex; 4]>>,
    /// For each block whose branch has been reached.
    decisions: Vec<Option<Decisions>>,
    entries: SmallVec<[BlockIndex; 2]>,
    /// The first block is taken first, so that all the paths to it but those round a loop are there.
    waiting: BinaryHeap<Reverse<BlockIndex>>,
    /// For each block, the paths that wait there.
    arrivals: Vec<SmallVec<[Arrival; 2]>>,
}

/// Whether a graph has a branch that the values of scalar registers might decide.
pub(super) fn has_scalar_branch(graph: &Graph) -> bool {
    graph.blocks.iter().any(|block| Tested::at(graph, block).is_some_and(Tested::can_be_decided))
}

/// Splits the graph, if that removes a path. The blocks are then out of order, and no path reaches some of them.
pub(super) fn split(graph: &mut Graph, starts_with_lanes: bool) -> bool {
    if !has_scalar_branch(graph) {
        return false;
    }
    let branches = &Branches::of(graph, starts_with_lanes);
    let mut search = Search {
        graph,
        branches,
        inference: Inference::new(&branches.terms),
        copies: Vec::with_capacity(graph.blocks.len()),
        copies_of: vec![SmallVec::new(); graph.blocks.len()],
        decisions: graph.blocks.iter().map(|_| None).collect(),
        entries: graph.entries.clone(),
        waiting: BinaryHeap::new(),
        arrivals: graph.blocks.iter().map(|_| SmallVec::new()).collect(),
    };
    search.run();
    if search.copies.iter().all(|copy| !copy.next.contains(&None)) {
        return false;
    }
    let stands_for = search.equivalents();
    let block = |copy: &BlockCopy| {
        let Block { insts, exit, .. } = graph.blocks[copy.source];
        Block { insts, exit, next: copy.next.iter().flatten().map(|&next| stands_for[next]).collect() }
    };
    let blocks = search.copies.iter().map(block).collect();
    let entries = search.entries.iter().map(|&entry| stands_for[entry]).collect();
    drop(search);
    (graph.blocks, graph.entries) = (blocks, entries);
    true
}

impl Search<'_> {
    fn run(&mut self) {
        for (way, &entry) in self.graph.entries.iter().enumerate() {
            self.take_edge((None, entry), Arrival { from: None, way, facts: Facts::default() });
        }
        while let Some(Reverse(block)) = self.waiting.pop() {
            let mut arrivals = std::mem::take(&mut self.arrivals[block]);
            if arrivals.len() > MOST_KINDS {
                self.forget_least_urgent(&mut arrivals);
            }
            for Arrival { from, way, facts } in arrivals {
                let copy = self.copy_for(block, facts);
                match from {
                    Some(from) => self.copies[from].next[way] = Some(copy),
                    None => self.entries[way] = copy,
                }
            }
        }
    }

    /// Leaves no more than [`MOST_KINDS`] sets of facts. The terms that are needed for longest go first: the tests of a
    /// flag or a loop count follow each other closely, and those of an option don't.
    fn forget_least_urgent(&self, arrivals: &mut [Arrival]) {
        let mut terms: Vec<Term> = arrivals.iter().flat_map(|arrival| arrival.facts.terms()).collect();
        terms.sort_unstable_by_key(|&term| (self.branches.needed_until(term), term));
        terms.dedup();
        terms.truncate(2 * MOST_FACTS);
        // For each arrival, which kind it is of by the terms that are kept so far.
        let mut kinds = vec![0; arrivals.len()];
        terms.retain(|&term| {
            let mut seen: SmallVec<[(usize, Option<ValueId>); MOST_KINDS]> = SmallVec::new();
            let finer = arrivals.iter().zip(&kinds).map(|(arrival, &kind)| {
                let key = (kind, arrival.facts.get(term));
                seen.iter().position(|known| *known == key).or_else(|| {
                    (seen.len() < MOST_KINDS).then(|| seen.push(key))?;
                    Some(seen.len() - 1)
                })
            });
            finer.collect::<Option<Vec<usize>>>().map(|finer| kinds = finer).is_some()
        });
        arrivals.iter_mut().for_each(|arrival| arrival.facts.retain(|term, _| terms.contains(&term)));
    }

    /// The copy of a block for a path with these facts. The paths on from a new one are set on their way.
    fn copy_for(&mut self, block: BlockIndex, mut facts: Facts) -> BlockIndex {
        let known = &self.copies_of[block];
        let find = |facts: &Facts| known.iter().copied().find(|&copy| self.copies[copy].facts == *facts);
        if known.len() >= MOST_COPIES && find(&facts).is_none() {
            let last = &self.copies[known[known.len() - 1]].facts;
            facts.retain(|term, value| last.get(term) == Some(value));
        }
        if let Some(copy) = find(&facts) {
            return copy;
        }
        let (copy, ways) = (BlockIndex::new(self.copies.len()), &self.graph.blocks[block].next);
        let test = self
            .branches
            .test(block)
            .filter(|&(tested, term)| tested.can_be_decided() || self.branches.needed_until(term) > block);
        let learnt = test.map(|(tested, term)| self.decide(block, tested, term, &facts));
        for (way, &to) in ways.iter().enumerate() {
            let after = match &learnt {
                Some(learnt) => learnt[way].as_ref().map(|learnt| facts.with(learnt)),
                None => Some(facts.clone()),
            };
            if let Some(facts) = after {
                self.take_edge((Some(block), to), Arrival { from: Some(copy), way, facts });
            }
        }
        self.copies_of[block].push(copy);
        self.copies.push(BlockCopy { source: block, facts, next: smallvec![None; ways.len()] });
        copy
    }

    /// The [`Decision::after`] of a block for these facts, where its branch tests `term`.
    fn decide(&mut self, block: BlockIndex, tested: Tested, term: Term, facts: &Facts) -> [Option<Facts>; 2] {
        let first = || Decisions { sources: self.branches.terms.sources(term), made: Vec::new() };
        let Decisions { sources, made } = self.decisions[block].get_or_insert_with(first);
        let before = facts.only(|term| sources.as_ref().is_none_or(|sources| sources.contains(&term)));
        if let Some(known) = made.iter().find(|known| known.before == before) {
            return known.after.clone();
        }
        let test = Test { tested, term, known: self.inference.value(term, &before) };
        let after = [0, 1].map(|way| self.after_branch(block, way, &test, &before));
        if let Some(decisions) = &mut self.decisions[block] {
            decisions.made.push(Decision { before, after: after.clone() });
        }
        after
    }

    /// The facts on one of the ways on from a block, unless they rule it out.
    fn after_branch(&mut self, block: BlockIndex, way: usize, test: &Test, before: &Facts) -> Option<Facts> {
        let Test { tested, term, ref known } = *test;
        // The way that falls through comes first.
        let is_zero = tested.jumps_if_zero == (way == 1);
        let mut facts = before.clone();
        if !tested.can_be_decided() {
            if !is_zero && known.contains(0) && *known != Value::ZERO {
                facts.set(term, self.inference.id(known.meet(&Value::NONZERO)));
            }
            return Some(facts);
        }
        // By its values such a loop would run once or for ever. It is a snippet that stands for a loop with a counter.
        let to = self.graph.blocks[block].next[way];
        if is_back_edge((Some(block), to)) && !self.branches.changes_from(to, term) && known.as_constant().is_none() {
            return Some(facts);
        }
        let matters = |term| self.branches.matters_after(block, term);
        match self.inference.assume(term, known, &Value::of_truth(!is_zero), &mut facts, &matters) {
            true => Some(facts),
            false => self.leaves_long_loop(block, way, term).then(|| before.clone()),
        }
    }

    /// Whether a branch on what a loop changes leaves that loop, and too far from its header to copy the code between.
    fn leaves_long_loop(&self, block: BlockIndex, way: usize, term: Term) -> bool {
        let Some((header, last_latch)) = self.branches.loop_of(term) else { return false };
        let leaves = block <= last_latch && self.graph.blocks[block].next[way] > last_latch;
        let trip = &self.graph.blocks[header.position()..=block.position()];
        let insts = trip.iter().flat_map(|block| &self.graph.insts[block.insts]);
        let mut work = insts.filter(|inst| inst.is(Traits::LOAD | Traits::STORE | Traits::MFMA | Traits::WMMA));
        leaves && (trip.len() > MOST_PEELED || work.nth(MOST_PEELED).is_some())
    }

    /// Gives the phis at the end of an edge their values, and forgets what is of no use there or no longer true.
    fn take_edge(&mut self, edge @ (from, to): Edge, mut arrival: Arrival) {
        let (branches, facts) = (self.branches, &mut arrival.facts);
        let changes = |term| is_back_edge(edge) && branches.changes_from(to, term);
        let mut moved = SmallVec::<[_; 4]>::new();
        for &(phi, source) in branches.moves(from, arrival.way) {
            if branches.needed_until(phi) < to {
                continue;
            }
            let mut value = self.inference.value(source, facts);
            let is_flag = || !branches.terms.is_sum(source) && value.is_within(&Value::BOOLEAN.join(&Value::ALL_ONES));
            if changes(source) && !is_flag() {
                value = WIDENED.into_iter().find(|wide| value.is_within(wide)).unwrap_or(Value::ANY);
            }
            if value != *branches.terms.general_value(phi) {
                moved.push((phi, self.inference.id(value)));
            }
        }
        facts.retain(|term, _| branches.needed_until(term) >= to && !changes(term));
        moved.into_iter().for_each(|(phi, value)| facts.set(phi, value));
        facts.limit(MOST_FACTS);
        if self.arrivals[to].is_empty() {
            self.waiting.push(Reverse(to));
        }
        self.arrivals[to].push(arrival);
    }

    /// For each copy, the first copy of its block from which the same paths lead on.
    fn equivalents(&self) -> Vec<BlockIndex> {
        // All copies of a block are alike until their ways on are seen to differ.
        let mut first: Vec<BlockIndex> = self.copies.iter().map(|copy| self.copies_of[copy.source][0]).collect();
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for copies in self.copies_of.iter().rev().filter(|copies| copies.len() > 1) {
                let ways = |copy: BlockIndex| self.copies[copy].next.iter().map(|next| next.map(|next| first[next]));
                let is_alike = |a: BlockIndex, b: BlockIndex| first[a] == first[b] && ways(a).eq(ways(b));
                let first_alike =
                    |&copy: &BlockIndex| copies.iter().copied().find(|&it| is_alike(it, copy)).unwrap_or(copy);
                let refined: SmallVec<[BlockIndex; MOST_COPIES]> = copies.iter().map(first_alike).collect();
                for (&copy, alike) in copies.iter().zip(refined) {
                    changed |= std::mem::replace(&mut first[copy], alike) != alike;
                }
            }
        }
        first
    }
}
