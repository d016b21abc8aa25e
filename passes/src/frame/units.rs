//! Finds the code that has to be lowered together.
//!
//! A *root* is a place where execution enters the file: a kernel, or a function that code elsewhere may call. Roots that
//! run the same requests form a unit, since those have one lowering for all of them.

use super::budget::{Counts, Directives};
use super::{Cause, Error, Linkage, stack};
use analysis::flow::{Block, Exit, Graph, Step};
use decoder::division::is_return;
use decoder::{Inst, Module, Reg};
use std::collections::BTreeSet;

/// The stack pointer of LLVM's calling convention.
pub(super) const STACK_POINTER: Reg = Reg::sgpr(32);

/// What says how many registers and how much scratch a root has.
pub(super) enum Origin {
    /// A descriptor, which may be raised.
    Described(Directives),
    /// Nothing: it is a bare list of instructions.
    Bare,
    /// Something that can't be raised.
    Fixed,
    /// The descriptors of unknown callers.
    Open,
}

pub(super) struct Root {
    pub function: usize,
    pub graph: Graph,
    pub origin: Origin,
    pub largest_workgroup: Option<u32>,
    /// The registers up to the last that its code or its requests name.
    pub named: Counts,
}

impl Root {
    pub fn is_open(&self) -> bool {
        matches!(self.origin, Origin::Open)
    }

    pub fn directives(&self) -> Option<&Directives> {
        if let Origin::Described(directives) = &self.origin { Some(directives) } else { None }
    }

    /// Whether unknown code may run after a step. The graph takes a tail call for a return.
    pub fn meets_unknown(&self, Step { index, inst, exit }: Step) -> bool {
        exit.meets_unknown() || exit == Exit::Return && index >= self.graph.own && !is_return(inst)
    }

    pub fn calls_unknown(&self) -> bool {
        let last = |block: u32| self.graph.steps_from(block, self.graph.blocks[block as usize].insts.end - 1);
        (0..self.graph.blocks.len() as u32).flat_map(last).any(|it| it.exit != Exit::RunOff && self.meets_unknown(it))
    }

    /// The function's own instructions, with their addresses.
    pub fn own(&self) -> impl Iterator<Item = (&Inst, u64)> {
        self.graph.insts.iter().zip(self.graph.addresses.iter().copied()).take(self.graph.own as usize)
    }
}

/// The functions that a graph runs.
fn reached(module: &Module, function: usize, graph: &Graph) -> BTreeSet<usize> {
    let blocks = graph.blocks.iter().filter(|block| block.exit != Exit::RunOff);
    let starts = blocks.filter_map(|block| module.function_at(graph.addresses[block.insts.start as usize]));
    starts.chain([function]).collect()
}

/// For each function, whether code that the file doesn't show may call it.
fn find_open(
    module: &Module,
    graphs: &[Graph],
    runs: &[BTreeSet<usize>],
    is_exported: &dyn Fn(usize) -> bool,
) -> Vec<bool> {
    let all = || 0..graphs.len();
    let last = |graph: &Graph, block: &Block| graph.insts[block.insts.end as usize - 1];
    let has_blind_call = graphs.iter().flat_map(|graph| &graph.blocks).any(|block| block.exit == Exit::UnknownCall);
    let may_tail_call = graphs
        .iter()
        .any(|graph| graph.blocks.iter().any(|block| block.exit == Exit::Leave && !is_return(&last(graph, block))));
    let (mut is_called, mut lacks_stack) = (vec![false; graphs.len()], vec![false; graphs.len()]);
    for kernel in all().filter(|&function| module.functions[function].is_entry) {
        let has_stack = stack::start(&graphs[kernel]).is_some();
        for &function in &runs[kernel] {
            is_called[function] = true;
            lacks_stack[function] |= !has_stack;
        }
    }
    let mut is_open = vec![false; graphs.len()];
    for function in all().filter(|&function| !module.functions[function].is_entry) {
        // What a kernel calls with no stack pointer follows a convention of this file alone.
        let is_public = !lacks_stack[function] && (may_tail_call || is_exported(function));
        if !is_called[function] || has_blind_call || is_public {
            runs[function].iter().for_each(|&callee| is_open[callee] = !module.functions[callee].is_entry);
        }
    }
    is_open
}

/// The roots of each unit. `owners` are the functions with requests.
pub(super) fn find(
    module: &Module,
    owners: &BTreeSet<usize>,
    linkage: &dyn Fn(usize) -> Linkage,
) -> Result<Vec<Vec<Root>>, Error> {
    if owners.is_empty() {
        return Ok(Vec::new());
    }
    let graphs: Vec<Graph> = (0..module.functions.len()).map(|function| Graph::build(module, function)).collect();
    let runs: Vec<_> = graphs.iter().enumerate().map(|(function, graph)| reached(module, function, graph)).collect();
    let is_open = find_open(module, &graphs, &runs, &|function| linkage(function).is_exported);

    let mut units: Vec<(BTreeSet<usize>, Vec<Root>)> = Vec::new();
    for (function, graph) in graphs.into_iter().enumerate() {
        let calls_blindly = graph.blocks.iter().any(|block| block.exit == Exit::UnknownCall);
        let may_run = |owner: &usize| runs[function].contains(owner) || calls_blindly && is_open[*owner];
        let mut shared: BTreeSet<usize> = owners.iter().copied().filter(may_run).collect();
        if shared.is_empty() || !graph.is_entry && !is_open[function] {
            continue;
        }
        if let Some(gap) = graph.gaps.first() {
            return Err(Cause::Incomplete(gap.cause).at(gap.address));
        }
        let mut roots = vec![root(module, function, graph, linkage(function))];
        for (theirs, others) in units.extract_if(.., |unit| !unit.0.is_disjoint(&shared)).collect::<Vec<_>>() {
            shared.extend(theirs);
            roots.extend(others);
        }
        roots.sort_by_key(|root| root.function);
        units.push((shared, roots));
    }
    Ok(units.into_iter().map(|unit| unit.1).collect())
}

fn root(module: &Module, function: usize, graph: Graph, linkage: Linkage) -> Root {
    let origin = match graph.descriptor {
        _ if !graph.is_entry => Origin::Open,
        _ if linkage.is_fixed => Origin::Fixed,
        Some(descriptor) => {
            descriptor.directives(&graph.target).map(Directives).map_or(Origin::Fixed, Origin::Described)
        }
        None => Origin::Bare,
    };
    let mut named = Counts::default();
    let requested = graph.addresses.iter().filter_map(|address| module.frame_requests.get(address)).map(|it| it.regs);
    let operands = graph.insts.iter().flat_map(Inst::accesses).map(|access| access.regs());
    operands.chain(requested).for_each(|regs| named.cover(&graph.target, regs));
    Root { function, graph, origin, largest_workgroup: linkage.largest_workgroup, named }
}
