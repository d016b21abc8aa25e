//! The paths of a unit, cut at each request, and the registers that are live along them.
//!
//! A scalar is dead where every path overwrites it before a read. A write of a vector register leaves the inactive lanes
//! alone, and those may be read later, under another EXEC or across lanes. So a vector register is *live* wherever a read
//! can follow. Its *active* lanes are dead if they are overwritten before a read, and before EXEC changes.

use super::budget::Budget;
use super::units::Root;
use super::{Action, Request};
use analysis::flow::{Exit, Step};
use decoder::class::Condition;
use decoder::reg::Mode;
use decoder::{Access, Inst, Kind, Module, Reg, RegSet, Regs, Traits, Unit};
use std::collections::BTreeMap;
use std::ops::Range;

/// A request, or the instructions of a block between two.
pub(super) struct Node {
    pub root: usize,
    pub insts: Range<u32>,
    pub exit: Exit,
    /// With its address.
    pub request: Option<(u64, Request)>,
    pub next: Vec<usize>,
    pub previous: Vec<usize>,
    /// What is live at its start.
    pub live: RegSet,
    /// What is live or touched anywhere in it.
    pub busy: RegSet,
    /// The vector registers whose active lanes are live at its start.
    pub active: RegSet,
    /// The registers that keep slots while it runs.
    pub held: RegSet,
}

pub(super) struct Flow<'a> {
    pub roots: &'a [Root],
    pub nodes: Vec<Node>,
    /// The first nodes of each root.
    pub entries: Vec<Vec<usize>>,
    /// The nodes of each request that some path reaches, by its address.
    pub sites: BTreeMap<u64, Vec<usize>>,
}

impl<'a> Flow<'a> {
    pub fn new(module: &Module, roots: &'a [Root], budgets: &[Budget]) -> Flow<'a> {
        let mut flow = Flow { roots, nodes: Vec::new(), entries: Vec::new(), sites: BTreeMap::new() };
        (0..roots.len()).for_each(|root| flow.add(module, root));
        for from in 0..flow.nodes.len() {
            flow.nodes[from].next.clone().into_iter().for_each(|to| flow.nodes[to].previous.push(from));
            if let Some((address, _)) = flow.nodes[from].request {
                flow.sites.entry(address).or_default().push(from);
            }
        }
        flow.solve(budgets);
        let beyond: Vec<RegSet> = budgets.iter().map(Budget::beyond).collect();
        for node in &mut flow.nodes {
            node.busy.join(&beyond[node.root]);
            node.active.join(&beyond[node.root]);
        }
        flow
    }

    fn add(&mut self, module: &Module, root: usize) {
        let graph = &self.roots[root].graph;
        let request = |index: u32| {
            let address = Some(graph.addresses[index as usize]);
            let address = address.filter(|_| graph.insts[index as usize].is(Traits::STAND_IN))?;
            Some((address, *module.frame_requests.get(&address)?))
        };
        let mut spans = Vec::new();
        for block in &graph.blocks {
            let (first, mut start) = (self.nodes.len(), block.insts.start);
            for end in block.insts.start + 1..=block.insts.end {
                let is_last = end == block.insts.end;
                if is_last || request(end - 1).is_some() || request(end).is_some() {
                    let (live, busy, active, held, previous) = Default::default();
                    let (exit, next) =
                        if is_last { (block.exit, vec![]) } else { (Exit::Local, vec![self.nodes.len() + 1]) };
                    let (request, insts) = (request(start), std::mem::replace(&mut start, end)..end);
                    self.nodes.push(Node { root, insts, exit, request, next, previous, live, busy, active, held });
                }
            }
            spans.push((first, self.nodes.len() - 1));
        }
        let firsts = |blocks: &[u32]| blocks.iter().map(|&block| spans[block as usize].0).collect();
        for (block, &(_, last)) in graph.blocks.iter().zip(&spans) {
            self.nodes[last].next = firsts(&block.next);
        }
        self.entries.push(firsts(&graph.entries));
    }

    pub fn steps(&self, node: usize) -> impl DoubleEndedIterator<Item = Step<'a>> + use<'a> {
        let Node { root, ref insts, exit, .. } = self.nodes[node];
        let (graph, end) = (&self.roots[root].graph, insts.end);
        insts.clone().map(move |index| Step {
            index,
            inst: &graph.insts[index as usize],
            exit: if index + 1 == end { exit } else { Exit::Local },
        })
    }

    /// Each request that some path reaches, with its address and its nodes.
    pub fn requests(&self) -> impl Iterator<Item = (u64, Request, &[usize])> {
        self.sites.iter().filter_map(|(&address, nodes)| Some((address, self.nodes[nodes[0]].request?.1, &nodes[..])))
    }

    fn solve(&mut self, budgets: &[Budget]) {
        let mut is_stale = vec![true; self.nodes.len()];
        while is_stale.contains(&true) {
            for number in (0..self.nodes.len()).rev() {
                if !std::mem::take(&mut is_stale[number]) {
                    continue;
                }
                let (node, mut state) = (&self.nodes[number], State::default());
                for &next in &node.next {
                    state.live.join(&self.nodes[next].live);
                    state.active.join(&self.nodes[next].active);
                }
                for step in self.steps(number).rev() {
                    match node.request {
                        Some((_, request)) => state.undo_request(request),
                        None => state.undo(step, &self.roots[node.root], &budgets[node.root]),
                    }
                }
                let node = &mut self.nodes[number];
                node.busy = state.touched;
                node.busy.join(&state.live);
                if node.live.join(&state.live) | node.active.join(&state.active) {
                    node.previous.iter().for_each(|&previous| is_stale[previous] = true);
                }
            }
        }
    }

    /// For each node, whether it is one of `from` or `edges` lead there from one.
    pub fn closure(&self, from: &[usize], edges: fn(&Node) -> &[usize]) -> Vec<bool> {
        let (mut seen, mut open) = (vec![false; self.nodes.len()], from.to_vec());
        while let Some(node) = open.pop() {
            if !std::mem::replace(&mut seen[node], true) {
                open.extend(edges(&self.nodes[node]));
            }
        }
        seen
    }

    /// The union of one set of each of `nodes`.
    pub fn union(&self, nodes: &[usize], set: fn(&Node) -> &RegSet) -> RegSet {
        let mut all = RegSet::default();
        nodes.iter().for_each(|&node| _ = all.join(set(&self.nodes[node])));
        all
    }
}

#[derive(Default)]
struct State {
    live: RegSet,
    active: RegSet,
    touched: RegSet,
}

/// Whether nothing is left of what a result's registers held, in a vector register's active lanes.
fn overwrites(inst: &Inst, result: Access) -> bool {
    let is_plain = !result.reads() && result.is_whole() && !result.mode.contains(Mode::INDEXED);
    let is_whole = match inst.unit() {
        _ if !result.regs().first.is_vector() => !matches!(inst.kind(), Kind::BranchIf(_)),
        // Many others keep a half or a byte.
        Unit::Valu => matches!(inst.kind(), Kind::Arith(_)) && !inst.is(Traits::DPP | Traits::SDWA | Traits::MODIFIED),
        Unit::Flat | Unit::Global | Unit::Scratch => {
            result.regs().count <= 4 && inst.access_bytes() == 4 * u32::from(result.regs().count)
        }
        _ => false,
    };
    is_plain && is_whole && !inst.is(Traits::MAY_BE_SKIPPED)
}

impl State {
    fn read(&mut self, regs: Regs) {
        self.live.insert(regs);
        self.active.insert(regs);
    }

    fn overwrite(&mut self, regs: Regs) {
        if regs.first.is_vector() { &mut self.active } else { &mut self.live }.remove(regs);
    }

    fn undo_request(&mut self, Request { action, regs, .. }: Request) {
        self.touched.insert(regs);
        match action {
            Action::Spill => self.read(regs),
            _ if regs.overlaps(Regs::EXEC) => self.active.clone_from(&self.live),
            _ => self.overwrite(regs),
        }
    }

    fn undo(&mut self, step: Step, root: &Root, budget: &Budget) {
        let inst = step.inst;
        if root.meets_unknown(step) {
            // The calling convention passes nothing in SCC, but the rest of a fragment may test it.
            let mut extent = budget.extent();
            if step.exit == Exit::RunOff {
                extent.insert(Regs::one(Reg::SCC));
            }
            self.touched.join(&extent);
            self.live.join(&extent);
            self.active.clone_from(&self.live);
        }
        if inst.writes(Regs::EXEC) || inst.kind() == Kind::BranchIf(Condition::Other) {
            self.active.clone_from(&self.live);
        }
        let reach = |access: Access| match access.mode.contains(Mode::INDEXED) {
            true => budget.clip(access.reach()),
            false => [access.reach(), Regs::NONE, Regs::NONE],
        };
        for result in inst.results() {
            reach(result).into_iter().filter(|regs| regs.count > 0).for_each(|regs| self.touched.insert(regs));
            if overwrites(inst, result) {
                self.overwrite(result.regs());
            }
        }
        let implied = match inst.kind() {
            Kind::BranchIf(Condition::VccZero(_)) => Regs::VCC,
            Kind::BranchIf(Condition::Scc(_)) => Regs::one(Reg::SCC),
            // The trap handler takes the queue pointer.
            Kind::Trap => Regs::new(Reg::sgpr(0), 2),
            _ => Regs::NONE,
        };
        for regs in inst.sources().flat_map(reach).chain([implied]).filter(|regs| regs.count > 0) {
            self.touched.insert(regs);
            self.read(regs);
        }
    }
}
