//! Finds the code that has to be lowered together.
//!
//! Roots that run the same requests form a *unit*, since those have one lowering for all of them.

use super::root::{Counts, Directives, Origin, Root};
use super::{Error, Linkage, Refusal, stack};
use analysis::flow::{Block, Exit, Graph};
use decoder::division::is_return;
use decoder::{Inst, Module};
use std::collections::BTreeSet;

/// The functions that a graph runs.
fn reached(module: &Module, function: usize, graph: &Graph) -> BTreeSet<usize> {
    let blocks = graph.blocks.iter().filter(|block| block.exit != Exit::RunOff);
    let starts = blocks.filter_map(|block| module.function_at(graph.addresses[block.insts.start]));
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
    let last = |graph: &Graph, block: &Block| graph.insts[block.insts.last()];
    let has_unknown_call = graphs.iter().flat_map(|graph| &graph.blocks).any(|block| block.exit == Exit::UnknownCall);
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
        if !is_called[function] || has_unknown_call || is_public {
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
        let calls_unknown = graph.blocks.iter().any(|block| block.exit == Exit::UnknownCall);
        let may_run = |owner: &usize| runs[function].contains(owner) || calls_unknown && is_open[*owner];
        let mut shared: BTreeSet<usize> = owners.iter().copied().filter(may_run).collect();
        if shared.is_empty() || !graph.is_entry && !is_open[function] {
            continue;
        }
        if let Some(gap) = graph.gaps.first() {
            return Err(Refusal::Incomplete(gap.cause).at(gap.address));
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
