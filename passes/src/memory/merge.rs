//! Merges the waits of lowerings with the waits beside them.

use crate::{Form, Plan, mend_hints};
use analysis::flow::{Graph, InstIndex};
use decoder::Kind;
use hardware::counters::Waits;

/// Moves each count of a new wait into a neighbouring wait that has a field for it, and removes what is left empty.
///
/// `is_new` and `is_editable` say that of the instruction at an index. `is_labelled` says whether code outside
/// the graph could jump to it.
pub fn merge_waits(
    graph: &Graph,
    is_new: &dyn Fn(u32) -> bool,
    is_editable: &dyn Fn(u32) -> bool,
    is_labelled: &dyn Fn(u32) -> bool,
) -> Plan {
    let [is_new, is_editable, is_labelled] =
        [is_new, is_editable, is_labelled].map(|test| move |index: InstIndex| test(index.into()));
    let is_wait = |index: InstIndex| matches!(graph.insts[index].kind(), Kind::Wait(_));
    let mut starts_block = vec![false; graph.insts.len()];
    graph.blocks.iter().for_each(|block| starts_block[block.insts.start] = true);
    let waits: Vec<InstIndex> = graph.own_indices().filter(|&index| is_wait(index)).collect();
    let mut plan = Plan::default();
    for run in waits.chunk_by(|&a, &b| a.next() == b && !starts_block[b] && !is_labelled(b)) {
        let editable = || run.iter().copied().filter(|&index| is_editable(index));
        for from in editable().rev().filter(|&index| is_new(index)) {
            editable().filter(|&to| to < from || !is_new(to)).for_each(|to| hand_over(graph, &mut plan, from, to));
        }
    }
    mend_hints(graph, &mut plan);
    plan
}

fn hand_over(graph: &Graph, plan: &mut Plan, from: InstIndex, to: InstIndex) {
    let target = &graph.target;
    let form = |plan: &Plan, index: InstIndex| plan.at(index).form_of(&graph.insts[index]).copied();
    let (Some(giver), Some(mut taker)) = (form(plan, from), form(plan, to)) else { return };
    let mut left = Waits::of(target, &giver);
    for (counter, count) in left.iter() {
        let stronger = Waits::of(target, &taker).and(Waits::NONE.with(counter, Some(count)));
        if let Some(inst) = stronger.in_place_of(target, &taker) {
            (taker, left) = (inst, left.with(counter, None));
        }
    }
    plan.rewrite(graph, to, taker);
    match left.in_place_of(target, &giver) {
        Some(inst) => plan.rewrite(graph, from, inst),
        None if left.is_none() => plan.edit(from).form = Form::Removed,
        None => {}
    }
}
