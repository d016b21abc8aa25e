//! A function, with what the search needs to know of it whatever the workgroup's size.

use super::assignment::{Assignment, Rule};
use super::barriers::are_barriers_paired;
use super::counted::{self, CountedExit};
use super::layout::Layout;
use super::operations::Operations;
use super::slice::Slice;
use crate::execute::memory::Use;
use analysis::flow::{BlockIndex, Graph, InstIndex};
use decoder::{Inst, Unit};
use hardware::counters::Counters;
use hashbrown::HashSet;
use std::cell::Cell;

/// The budget of one search, in units of about one instruction executed.
pub fn budget(graph: &Graph) -> u64 {
    const FOR_EACH_FUNCTION: u64 = 1_000_000;
    const FOR_EACH_INSTRUCTION: u64 = 500;
    const LARGEST: u64 = 50_000_000;
    (FOR_EACH_FUNCTION + FOR_EACH_INSTRUCTION * graph.insts.len() as u64).min(LARGEST)
}

pub struct Subject<'a> {
    pub graph: &'a Graph,
    pub counters: &'a Counters<'a>,
    pub operations: &'a Operations,
    pub layout: &'a Layout,
    pub slice: Slice,
    /// Whether the waves may wait for each other by other means than the workgroup's barrier.
    pub has_own_synchronization: bool,
    /// Whether they may wait at a barrier in LDS. To wait there is to poll it.
    pub may_wait_at_barrier_in_lds: bool,
    /// Whether a barrier is all that can be lacking, so that no doubt can make the function unproved.
    pub can_only_lack_barriers: bool,
    /// Whether it calls or returns to code that is not followed.
    pub meets_unknown_code: bool,
    /// The headers of the loops for which [`Slice::picks_bits`] holds.
    pub picks_bits: HashSet<BlockIndex>,
    /// Sorted by block. There are none where only a barrier can be lacking, since a doubt costs no proof there.
    pub counted_exits: Vec<CountedExit>,
    pub budget: u64,
    /// The work of all searches so far, those of other subjects for the same function included.
    pub work: &'a Cell<u64>,
}

impl<'a> Subject<'a> {
    /// For `barriers_are_drained` see [`Questions`](super::Questions).
    pub fn new(
        graph: &'a Graph,
        counters: &'a Counters<'a>,
        operations: &'a Operations,
        layout: &'a Layout,
        barriers_are_drained: bool,
        work: &'a Cell<u64>,
    ) -> Subject<'a> {
        let slice = Slice::of(graph, layout, operations, HashSet::new());
        let has_plain_barriers = || !operations.has_named_barriers && are_barriers_paired(graph);
        let can_only_lack_barriers = barriers_are_drained && operations.are_all_ds && has_plain_barriers();
        let polls = polls_lds(graph, operations, layout, &slice);
        Subject {
            graph,
            counters,
            operations,
            layout,
            has_own_synchronization: operations.has_named_barriers || polls,
            may_wait_at_barrier_in_lds: polls && may_poll_barrier(graph, operations, layout, &slice),
            can_only_lack_barriers,
            counted_exits: if can_only_lack_barriers { Vec::new() } else { counted::exits(graph, layout, &slice) },
            meets_unknown_code: graph.blocks.iter().any(|block| block.exit.meets_unknown()),
            picks_bits: loops_that_pick_bits(graph, layout, &slice),
            budget: budget(graph),
            work,
            slice,
        }
    }

    /// The same function, with a slice that also has the values of these `stores`.
    pub fn with_values_of(&self, stores: HashSet<InstIndex>) -> Subject<'a> {
        let slice = Slice::of(self.graph, self.layout, self.operations, stores);
        let picks_bits = loops_that_pick_bits(self.graph, self.layout, &slice);
        Subject { picks_bits, counted_exits: self.counted_exits.clone(), slice, ..*self }
    }
}

/// Whether something can signal a barrier in LDS, and some loop with no other barrier loads from LDS and can test that.
fn may_poll_barrier(graph: &Graph, operations: &Operations, layout: &Layout, slice: &Slice) -> bool {
    // The descriptor of a tensor copy can name a barrier.
    let signals = |inst: &Inst| inst.unit() == Unit::Tensor || inst.mnemonic().contains("barrier_arrive");
    let loads = |index| operations.at(index).is_some_and(|it| !it.is_copy && it.purpose == Use::Read);
    let gives_scalar = |it: &Assignment| matches!(it.rule, Rule::ReadFirstLane | Rule::ReadLane | Rule::LaneMask);
    graph.insts.iter().any(signals)
        && layout.loops.values().filter(|shape| !shape.has_barrier).any(|shape| {
            let insts = || shape.blocks().iter().flat_map(|&block| graph.blocks[block].insts.iter());
            insts().any(|index| loads(index) && !slice.assignments[index].is_empty())
                && insts().any(|index| slice.assignments[index].iter().any(gives_scalar))
        })
}

fn loops_that_pick_bits(graph: &Graph, layout: &Layout, slice: &Slice) -> HashSet<BlockIndex> {
    let picking = layout.loops.iter().filter(|(_, shape)| slice.picks_bits(graph, shape.blocks()));
    picking.map(|(&header, _)| header).collect()
}

/// Whether some loop with no barrier is steered by what it reads from LDS, as one that waits for a flag or a lock is.
fn polls_lds(graph: &Graph, operations: &Operations, layout: &Layout, slice: &Slice) -> bool {
    let blocks = layout.loops.values().filter(|shape| !shape.has_barrier).flat_map(|shape| shape.blocks());
    let mut insts = blocks.flat_map(|&block| graph.blocks[block].insts.iter());
    insts.any(|index| operations.at(index).is_some() && !slice.assignments[index].is_empty())
}
