//! Proves, with no launch, that the accesses of a workgroup to its LDS are ordered.
//!
//! LDS addresses nearly always follow from the lane, the wave, constants and loop counters. So the proof executes the
//! [slice](slice) of the code that feeds them, on [values](values) that are known lane by lane, and [searches](search)
//! every path until the state repeats. On the way it keeps a [history](history) of the accesses that are not yet
//! ordered, and looks for [conflicts](conflicts) among their [footprints](footprint).

mod assignment;
mod conflicts;
mod entry;
mod evaluate;
mod facts;
mod findings;
mod footprint;
mod history;
mod layout;
mod operands;
mod operations;
mod results;
mod search;
mod sizes;
mod slice;
mod state;
mod symbols;
mod tables;
mod tensor;
mod trips;
mod values;

pub use findings::{Cure, Doubt, Evidence, Finding, Outcome, Overlap};
pub use footprint::SharedBytes;

use analysis::flow::{BlockIndex, Graph, InstIndex};
use decoder::{Target, WorkgroupSize};
use entry::Size;
use hardware::counters::{Counter, Counters};
use hashbrown::HashSet;
use layout::Layout;
use operations::Operations;
use slice::Slice;

/// The budget of one search, in units of about one instruction executed: a part for each function, a part for each of
/// its instructions, and the most in all.
const BUDGET: u64 = 1_000_000;
const BUDGET_PER_INSTRUCTION: u64 = 500;
const LARGEST_BUDGET: u64 = 50_000_000;

/// A function, with what the search needs to know of it whatever the workgroup's size.
struct Subject<'a> {
    graph: &'a Graph,
    counters: &'a Counters<'a>,
    operations: Operations,
    layout: Layout,
    slice: Slice,
    /// Whether the waves may wait for each other by other means than the workgroup's barrier.
    has_own_synchronization: bool,
    /// Whether the counters alone rule out a missing wait, so that only a barrier can be lacking.
    lacks_no_wait: bool,
    /// Whether it calls or returns to code that is not followed.
    meets_unknown_code: bool,
    /// The headers of the loops for which [`Slice::picks_bits`] holds.
    picks_bits: HashSet<BlockIndex>,
    budget: u64,
}

/// Whether some loop with no barrier is steered by what it reads from LDS, as one that waits for a flag or a lock is.
fn polls_lds(graph: &Graph, operations: &Operations, layout: &Layout, slice: &Slice) -> bool {
    let blocks = layout.loops.values().filter(|shape| !shape.has_barrier).flat_map(|shape| shape.blocks());
    let mut insts = blocks.flat_map(|&block| graph.blocks[block].insts.iter());
    insts.any(|index| operations.at(index).is_some() && !slice.assignments[index].is_empty())
}

fn over_budget(index: InstIndex) -> Finding {
    Finding { earlier: index, later: index, cure: Cure::Barrier, evidence: Evidence::Unproved(Doubt::Budget) }
}

/// What the proof is told of a function.
pub struct Questions<'a> {
    pub workgroup: WorkgroupSize,
    /// [`Module::unresolved`](decoder::Module::unresolved): the literals that are not yet known.
    pub unresolved: &'a [u64],
    /// Whether it is known that no DS access is in flight at any barrier. That saves work.
    pub barriers_are_drained: bool,
    /// Whether to find the conflict that a wait would let through if it were one step weaker on a counter.
    pub is_asked: &'a dyn Fn(InstIndex, Counter) -> bool,
}

/// Checks every LDS access of a function.
pub fn prove(counters: &Counters, questions: &Questions) -> Outcome {
    let &Questions { workgroup, unresolved, barriers_are_drained, is_asked } = questions;
    let graph = counters.graph();
    let operations = Operations::of(graph, counters);
    let Some(first) = operations.first().filter(|_| operations.any_writes()) else { return Outcome::default() };
    // A function doesn't know which lanes call it, so only its copies can show anything.
    if !graph.is_entry && !operations.has_copies {
        return Outcome { left_to_run: 1, ..Outcome::default() };
    }
    // The DS accesses of one wave are in order.
    if !operations.has_copies && workgroup.largest().is_some_and(|items| items <= graph.target.lanes()) {
        return Outcome { is_complete: true, ..Outcome::default() };
    }
    let meets_unknown_code = graph.blocks.iter().any(|block| block.exit.meets_unknown());
    let lacks_no_wait = barriers_are_drained && operations.are_all_ds(graph);
    // The search has its own memory of tests, and copies of blocks would give the waves loops that don't match.
    let as_written = graph.as_written();
    let graph = as_written.as_ref().unwrap_or(graph);
    let budget = (BUDGET + BUDGET_PER_INSTRUCTION * graph.insts.len() as u64).min(LARGEST_BUDGET);
    let Some(layout) = Layout::of(graph, &operations, &mut { budget }) else {
        return Outcome { findings: vec![over_budget(first)], ..Outcome::default() };
    };
    let slice = Slice::of(graph, &layout, &operations, unresolved);
    let has_own_synchronization = operations.has_other_barriers || polls_lds(graph, &operations, &layout, &slice);
    let picking = layout.loops.iter().filter(|(_, shape)| slice.picks_bits(graph, shape.blocks()));
    let picks_bits = picking.map(|(&header, _)| header).collect();
    let subject = Subject {
        meets_unknown_code,
        lacks_no_wait,
        picks_bits,
        graph,
        counters,
        operations,
        layout,
        slice,
        has_own_synchronization,
        budget,
    };

    let bounded = |items| Size {
        extent: [sizes::largest_that_fits(graph, items), 1, 1],
        probed_bits: 0,
        has_ids: !entry::needs_shape(graph, &subject.slice),
    };
    let mut size = match workgroup {
        WorkgroupSize::Exactly(extent) => Size { extent, has_ids: true, probed_bits: 0 },
        WorkgroupSize::AtMost(items) => bounded(items),
        WorkgroupSize::Unstated => bounded(Target::LARGEST_WORKGROUP),
    };
    let mut searched = search::search(&subject, size, is_asked);
    if !matches!(workgroup, WorkgroupSize::Exactly(_)) {
        if sizes::depends_on_shape(&subject, size, &searched) {
            size.has_ids = false;
            searched = search::search(&subject, size, is_asked);
        }
        sizes::confine(&subject, size, &mut searched);
    }
    let mut findings = findings::one_for_each_cure(searched.found.findings.into_values().collect());
    findings.extend((!searched.is_complete).then(|| over_budget(first)));
    let is_closed = graph.descriptor.is_some() && !meets_unknown_code && graph.gaps.is_empty();
    let is_complete =
        searched.is_complete && is_closed && !subject.operations.has_other_barriers && !subject.operations.omits_flat;
    let assumed_size = (!matches!(workgroup, WorkgroupSize::Exactly(_))).then_some(size.extent[0]);
    Outcome {
        findings,
        assumed_size,
        left_to_run: searched.found.left_to_run.len(),
        needs: searched.found.needs,
        is_complete,
    }
}
