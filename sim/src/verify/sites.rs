//! What the code around a wait or nop says of deleting it: layout rules, alignment fill, and code that is not seen.

use super::inherited;
use super::witness::DependenceEdge;
use analysis::flow::{Graph, InstIndex, InstRange};
use analysis::loops;
use decoder::class::Arith;
use decoder::pc_relative::PcTracker;
use decoder::{Kind, Module};
use hardware::Citation;
use hardware::hazards::{layout, mitigations};
use std::collections::BTreeMap;
use std::ops::Range;

/// What the code around a site says of deleting it.
pub(super) struct SiteContext<'a> {
    graph: &'a Graph,
    fill: &'a [Range<u64>],
    spacers: Vec<(InstRange, InstIndex, &'static Citation)>,
    /// The instructions between an `s_getpc` and the last add that uses a literal, sorted.
    after_get_pc: Vec<(InstRange, InstIndex)>,
    loop_heads: Vec<InstIndex>,
    /// The instructions that unknown code may have left a hazard open for, sorted.
    after_unknown: Vec<InstIndex>,
}

impl<'a> SiteContext<'a> {
    pub fn new(module: &'a Module, graph: &'a Graph) -> SiteContext<'a> {
        SiteContext {
            graph,
            fill: &module.fill,
            spacers: layout::spacers(graph),
            after_get_pc: pc_relative_spans(graph),
            loop_heads: loops::tops(graph),
            after_unknown: inherited::mitigations(graph),
        }
    }

    /// The layout rule that deleting an instruction would break.
    pub fn spacer(&self, index: InstIndex) -> Option<DependenceEdge> {
        // They are sorted by their starts, and none is longer than a clause.
        let near = &self.spacers
            [self.spacers.partition_point(|spacer| spacer.0.start.plus(layout::LONGEST_SPACER) <= index)..];
        near.iter()
            .take_while(|spacer| spacer.0.start <= index)
            .find(|spacer| spacer.0.contains(index))
            .map(|&(_, broken, rule)| DependenceEdge::at(rule, broken))
    }

    /// Whether an instruction is there to align what follows.
    pub fn is_fill(&self, index: InstIndex) -> bool {
        let graph = self.graph;
        let address = graph.addresses[index];
        if self
            .fill
            .get(self.fill.partition_point(|fill| fill.end <= address))
            .is_some_and(|fill| fill.contains(&address))
        {
            return true;
        }
        // In a binary: a run of `s_nop 0` up to an aligned loop head, or up to the preload entry.
        let is_filler =
            |&index: &InstIndex| graph.insts[index].kind() == Kind::Nop && graph.insts[index].immediate() == 0;
        let end = index.plus(index.up_to(graph.own_end()).iter().take(64).take_while(is_filler).count() as u32);
        let is_entry = || graph.entries.iter().any(|&entry| graph.blocks[entry].insts.start == end);
        end > index
            && graph.addresses[end].is_multiple_of(32)
            && (self.loop_heads.binary_search(&end).is_ok() || is_entry())
    }

    /// The unmodelled point that speaks against deleting an instruction.
    pub fn keeps(&self, index: InstIndex) -> Option<DependenceEdge> {
        let spans = &self.after_get_pc[self.after_get_pc.partition_point(|(span, _)| span.end <= index)..];
        if let Some((_, add)) = spans.first().filter(|(span, _)| span.contains(index)) {
            return Some(DependenceEdge::at(&mitigations::PC_RELATIVE, *add));
        }
        mitigations::unmodelled_mitigation(self.graph, index).map(|rule| DependenceEdge::at(rule, index))
    }

    /// Whether other code may have left a hazard open that an instruction helps to end.
    pub fn follows_unknown_code(&self, index: InstIndex) -> bool {
        self.after_unknown.binary_search(&index).is_ok()
    }
}

/// For each `s_getpc`, the instructions up to the last add of a literal to its result, and that add.
fn pc_relative_spans(graph: &Graph) -> Vec<(InstRange, InstIndex)> {
    let (mut tracker, mut last_adds) = (PcTracker::default(), BTreeMap::new());
    for (index, (inst, &address)) in graph.own_indices().zip(graph.insts.iter().zip(&graph.addresses)) {
        if let Some(used) = tracker.step(inst, address)
            && matches!(inst.kind(), Kind::Arith(Arith::Add | Arith::AddCarry))
            && inst.size() > 4
        {
            last_adds.extend(graph.index_of(used.get_pc).map(|get_pc| (get_pc, index)));
        }
    }
    last_adds.into_iter().map(|(get_pc, add)| (get_pc.next().up_to(add), add)).collect()
}
