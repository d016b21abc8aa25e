//! Proves, with no launch, that the accesses of a workgroup to its LDS are ordered.
//!
//! LDS addresses nearly always follow from the lane, the wave, constants and loop counters. So the proof executes the
//! [slice](slice) of the code that feeds them, and [searches](search) every path until the state repeats.
//!
//! **State.** For each group of waves that are at one block, the [values](values) of the slice's registers, lane by lane.
//! For the workgroup, the [history](history) of the accesses that no wait and barrier have ordered yet, and the
//! [facts](facts) that the path's branches have shown. Each new access is checked against the history for
//! [conflicts](conflicts) among their [footprints](footprint).
//!
//! **Join.** States at one position are merged if they agree on every address. The history is then the union, the facts
//! are the intersection, and a register that differs becomes an unknown. An [access](access) that a younger one covers is
//! dropped. At a loop's header, what keeps changing is [widened](trips), so that the trips repeat.
//!
//! **What stays unproved.** A conflict is an error only if both footprints are known, no data masks them, and nothing
//! that was forgotten could rule out the path. Otherwise it has a [`Doubt`]. A doubtful pair that lacks a wait is
//! unproved, and one that could only lack a barrier leaves the function to `run`. A search that runs past its budget is
//! unproved too.

mod access;
mod alu_cache;
mod arms;
mod assignment;
pub(crate) mod barriers;
mod conflicts;
mod counted;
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
mod settled;
mod shape;
mod sizes;
mod slice;
mod state;
mod subject;
mod symbols;
mod tables;
mod taint;
mod tensor;
mod trips;
mod truth_table;
mod values;

pub use findings::{Cure, Doubt, Evidence, Finding, Outcome, Overlap};
pub use footprint::SharedBytes;
pub use results::{ResultUse, ResultUses};

use analysis::flow::{Graph, InstIndex};
use conflicts::Found;
use decoder::{Feature, Target, WorkgroupSize};
use entry::Size;
use hardware::counters::{Counter, Counters, Wanted};
use layout::Layout;
use operations::Operations;
use search::{Goal, Searched};
use std::cell::Cell;
use subject::Subject;
use taint::Taint;

/// What the proof is told of a function.
pub struct Questions<'a> {
    pub workgroup: WorkgroupSize,
    /// Whether it is known that no DS access is in flight at any barrier. That saves work.
    pub barriers_are_drained: bool,
    /// Whether to find the conflict that a wait would let through if it were one step weaker on a counter.
    pub is_asked: &'a dyn Fn(InstIndex, Counter) -> bool,
    /// For a caller that only adds waits: how many it wants. The other findings, and all evidence, may then be inexact.
    pub only_waits: Option<Wanted>,
}

impl Questions<'_> {
    fn goal(&self) -> Goal<'_> {
        Goal { is_asked: self.is_asked, ..Goal::CONFLICTS }
    }

    /// Whether any lacking wait will do, and one is found. Stores that overlap may yet turn out to write equal values.
    fn are_answered_by(&self, found: &Found) -> bool {
        self.only_waits == Some(Wanted::Any)
            && found.overlapping_stores.is_empty()
            && found.findings.values().any(|finding| finding.cure.place().is_some())
    }
}

fn over_budget(index: InstIndex) -> Finding {
    Finding { earlier: index, later: index, cure: Cure::Barrier, evidence: Evidence::Unproved(Doubt::Budget) }
}

/// Checks every LDS access of a function.
pub fn prove(counters: &Counters, questions: &Questions) -> Outcome {
    let graph = counters.graph();
    let operations = Operations::of(graph, counters);
    let first_access = operations.first().filter(|_| operations.any_writes());
    let Some(first) = first_access.or_else(|| first_unpaired_barrier(graph)) else { return Outcome::default() };
    // A function doesn't know which lanes call it, so only its copies can show anything.
    if !graph.is_entry && !operations.has_copies {
        return Outcome { is_left_to_run: true, ..Outcome::default() };
    }
    // The DS accesses of one wave are in order.
    if !operations.has_copies && questions.workgroup.largest().is_some_and(|items| items <= graph.target.lanes()) {
        return Outcome { is_complete: true, ..Outcome::default() };
    }
    // The search has its own memory of tests, and copies of blocks would give the waves loops that don't match.
    let (with_copies, as_written) = (graph, graph.as_written());
    let graph = as_written.as_ref().unwrap_or(graph);
    let Some(layout) = Layout::of(graph, &operations, &mut subject::budget(graph)) else {
        return Outcome { findings: vec![over_budget(first)], is_cut_short: true, ..Outcome::default() };
    };
    let work = Cell::new(0);
    let mut subject = Subject::new(graph, counters, &operations, &layout, questions.barriers_are_drained, &work);
    let (size, mut searched) = search_largest(&subject, questions);
    let has_ended_early = !searched.is_complete && questions.are_answered_by(&searched.found);
    if has_ended_early && as_written.is_some() && !is_answered_on_possible_paths(with_copies, &subject, size, questions)
    {
        return prove(counters, &Questions { only_waits: Some(Wanted::All), ..*questions });
    }
    compare_stored_values(&mut subject, size, questions, &mut searched);
    if as_written.is_some() {
        drop_impossible(with_copies, &subject, size, questions, &mut searched);
    }
    let is_bounded = !matches!(questions.workgroup, WorkgroupSize::Exactly(_));
    // Findings on a graph with impossible paths only tell the verifier to start again without those.
    if is_bounded && !with_copies.has_impossible_paths && questions.only_waits.is_none() {
        sizes::confine(&subject, size, &mut searched);
    }

    let mut all = Vec::from_iter(searched.found.findings.into_values());
    all.sort_unstable_by_key(|finding| (finding.earlier, finding.later, finding.cure.place()));
    let conflicts = findings::one_for_each_access(all.iter());
    let mut findings = findings::one_for_each_cure(all);
    findings.extend((!searched.is_complete).then(|| over_budget(first)));
    let is_closed = graph.descriptor.is_some() && !subject.meets_unknown_code && graph.gaps.is_empty();
    Outcome {
        findings,
        conflicts,
        work: work.get(),
        is_cut_short: !searched.is_complete,
        assumed_size: is_bounded.then_some(size.extent[0]),
        is_left_to_run: searched.found.is_left_to_run,
        needs: searched.found.needs,
        is_complete: searched.is_complete && is_closed && !operations.has_named_barriers && !operations.omits_flat,
    }
}

/// The first barrier of a kernel in which some signal or wait may lack its other half.
fn first_unpaired_barrier(graph: &Graph) -> Option<InstIndex> {
    let is_split = graph.descriptor.is_some() && graph.target.has(Feature::SplitBarriers);
    let first = graph.inst_indices().take_while(|_| is_split).find(|&index| barriers::is_barrier(&graph.insts[index]));
    first.filter(|_| !barriers::are_barriers_paired(graph))
}

/// Drops the findings that lie only on paths which the values of SGPRs rule out. `graph` has none of those paths, so a
/// finding that a complete search of it lacks, and has not left to a run, can't happen.
fn drop_impossible(graph: &Graph, as_written: &Subject, size: Size, questions: &Questions, searched: &mut Searched) {
    if searched.found.findings.is_empty() || !searched.is_complete {
        return;
    }
    let findings = &mut searched.found.findings;
    let is_possible = |possible: &Found, pair: &_, finding: &Finding| {
        possible.findings.contains_key(pair) || finding.cure == Cure::Barrier && possible.is_left_to_run
    };
    // Pairs that only the second search has might be the same conflicts, seen from other instructions.
    let keeps_all = |possible: &Found| {
        possible.findings.keys().any(|pair| !findings.contains_key(pair))
            || findings.iter().all(|(pair, finding)| is_possible(possible, pair, finding))
    };
    let again = search_possible_paths(graph, as_written, size, Goal { is_reached: &keeps_all, ..Goal::CONFLICTS });
    let Some(again) = again.filter(|again| again.is_complete && !keeps_all(&again.found)) else { return };
    findings.retain(|pair, finding| is_possible(&again.found, pair, finding));
    // An access on an impossible path may have covered the one that a wait is needed for.
    if questions.only_waits.is_none()
        && let Some(asked) = search_possible_paths(graph, as_written, size, questions.goal())
    {
        searched.found.needs.extend(asked.found.needs);
    }
}

/// Whether a wait is lacking in `graph` too, so that [`drop_impossible`] would leave one.
fn is_answered_on_possible_paths(graph: &Graph, as_written: &Subject, size: Size, questions: &Questions) -> bool {
    let is_answered = |found: &Found| questions.are_answered_by(found);
    let goal = Goal { is_reached: &is_answered, ..Goal::CONFLICTS };
    search_possible_paths(graph, as_written, size, goal).is_none_or(|again| is_answered(&again.found))
}

/// Searches `graph`, unless its layout alone is past the budget.
fn search_possible_paths(graph: &Graph, as_written: &Subject, size: Size, goal: Goal) -> Option<Searched> {
    let Subject { counters, operations, work, .. } = *as_written;
    let layout = Layout::of(graph, operations, &mut subject::budget(graph))?;
    let subject = Subject::new(graph, counters, operations, &layout, false, work);
    Some(search::search(&subject, size, goal))
}

/// Searches the workgroup of the size that is given, or else the largest that is allowed.
fn search_largest(subject: &Subject, questions: &Questions) -> (Size, Searched) {
    let goal = Goal { is_reached: &|found| questions.are_answered_by(found), ..questions.goal() };
    let search = |size| (size, search::search(subject, size, goal));
    let most_items = match questions.workgroup {
        WorkgroupSize::Exactly(extent) => return search(Size { extent, has_ids: true, probed_bits: 0 }),
        WorkgroupSize::AtMost(items) => items,
        WorkgroupSize::Unstated => Target::LARGEST_WORKGROUP,
    };
    let extent = [sizes::largest_that_fits(subject.graph, most_items), 1, 1];
    let has_ids = !shape::needs_shape(subject.graph, &subject.slice);
    let (size, searched) = search(Size { extent, has_ids, probed_bits: 0 });
    if !questions.are_answered_by(&searched.found) && shape::moves_footprints(subject, size, &searched) {
        return search(Size { has_ids: false, ..size });
    }
    (size, searched)
}

/// Where stores overlap, searches again with their values in the slice. Most values are data, so no search starts so.
fn compare_stored_values(subject: &mut Subject, size: Size, questions: &Questions, searched: &mut Searched) {
    let pairs = &searched.found.overlapping_stores;
    if pairs.is_empty() || !searched.is_complete {
        return;
    }
    let extended = subject.with_values_of(pairs.iter().flatten().copied().collect());
    let is_shape_given = matches!(questions.workgroup, WorkgroupSize::Exactly(_));
    if !is_shape_given && shape::needs_shape(extended.graph, &extended.slice) {
        return;
    }
    let taint = Taint::of(&extended, size);
    if pairs.iter().all(|pair| pair.iter().any(|&store| taint.stores_data(store))) {
        return;
    }
    let mut again = search::search(&extended, size, questions.goal());
    if again.is_complete {
        again.found.needs.append(&mut searched.found.needs);
        (*subject, *searched) = (extended, again);
    }
}
