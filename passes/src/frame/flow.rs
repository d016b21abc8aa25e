//! The paths of a unit, cut at each request, and the registers that are live along them.

use super::budget::Budget;
use super::root::Root;
use super::{Action, Request};
use analysis::flow::{BlockIndex, Exit, InstIndex, InstRange, Step};
use analysis::liveness::Liveness;
use decoder::{Module, Reg, RegSet, Regs, Traits};
use std::collections::BTreeMap;

/// A request, or the instructions of a block between two.
pub(super) struct Node {
    pub root: usize,
    pub insts: InstRange,
    pub exit: Exit,
    /// The request that it is, with its address.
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
        let request = |index: InstIndex| {
            let address = Some(graph.addresses[index]);
            let address = address.filter(|_| graph.insts[index].is(Traits::STAND_IN))?;
            Some((address, *module.frame_requests.get(&address)?))
        };
        let mut spans = Vec::new();
        for block in &graph.blocks {
            let (first, mut start) = (self.nodes.len(), block.insts.start);
            for end in block.insts.iter().map(InstIndex::next) {
                let is_last = end == block.insts.end;
                if is_last || request(end.previous()).is_some() || request(end).is_some() {
                    let (live, busy, active, held, previous) = Default::default();
                    let (exit, next) =
                        if is_last { (block.exit, vec![]) } else { (Exit::Local, vec![self.nodes.len() + 1]) };
                    let (request, insts) = (request(start), std::mem::replace(&mut start, end).up_to(end));
                    self.nodes.push(Node { root, insts, exit, request, next, previous, live, busy, active, held });
                }
            }
            spans.push((first, self.nodes.len() - 1));
        }
        let firsts = |blocks: &[BlockIndex]| blocks.iter().map(|&block| spans[block].0).collect();
        for (block, &(_, last)) in graph.blocks.iter().zip(&spans) {
            self.nodes[last].next = firsts(&block.next);
        }
        self.entries.push(firsts(&graph.entries));
    }

    pub fn steps(&self, node: usize) -> impl DoubleEndedIterator<Item = Step<'a>> + use<'a> {
        let Node { root, insts, exit, .. } = self.nodes[node];
        let (graph, end) = (&self.roots[root].graph, insts.end);
        insts.iter().map(move |index| Step {
            index,
            inst: &graph.insts[index],
            exit: if index.next() == end { exit } else { Exit::Local },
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
                let (node, mut state) = (&self.nodes[number], Liveness::default());
                for &next in &node.next {
                    state.live.join(&self.nodes[next].live);
                    state.active.join(&self.nodes[next].active);
                }
                for step in self.steps(number).rev() {
                    match node.request {
                        Some((_, request)) => undo_request(&mut state, request),
                        None => undo(&mut state, step, &self.roots[node.root], &budgets[node.root]),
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

/// Takes `state` from after a request to before it.
fn undo_request(state: &mut Liveness, Request { action, regs, .. }: Request) {
    if action == Action::Spill { state.read(regs) } else { state.overwrite(regs) }
}

/// Takes `state` from after an instruction to before it.
fn undo(state: &mut Liveness, step: Step, root: &Root, budget: &Budget) {
    if root.meets_unknown(step) {
        // The calling convention passes nothing in SCC, but the rest of a fragment may test it.
        let mut extent = budget.extent();
        if step.exit == Exit::RunOff {
            extent.insert(Regs::one(Reg::SCC));
        }
        state.run_unknown_code(&extent);
    }
    state.step_back(step.inst, &budget.files());
}
