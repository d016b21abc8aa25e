//! Weighs the findings where the code only bounds the size of its workgroup.
//!
//! A smaller workgroup does part of what the largest does, so it has no conflict that the largest lacks. But the
//! largest may have some that the kernel, as it is launched, does not.

use super::barriers::is_barrier;
use super::conflicts::Found;
use super::entry::Size;
use super::findings::{Cure, Doubt, Evidence, Finding};
use super::search::{Goal, Reads, Searched, search_with};
use super::subject::Subject;
use analysis::flow::Graph;
use hardware::occupancy::{Demand, Occupancy};

/// The most work-items, up to `items`, whose waves a compute unit has the registers for.
pub fn largest_that_fits(graph: &Graph, items: u32) -> u32 {
    let Some(descriptor) = &graph.descriptor else { return items };
    let target = &graph.target;
    let fits = |&workgroup_waves: &u32| {
        Occupancy::of(target, Demand { workgroup_waves, lds_bytes: 0, ..Demand::stated(target, descriptor) }).fits
    };
    (1..=items.div_ceil(target.lanes())).rfind(fits).map_or(items, |waves| items.min(waves * target.lanes()))
}

/// The bytes of LDS that a search has seen read, or written; `None` if some address is unknown.
fn touched(searched: &Searched, is_write: bool) -> Option<Vec<bool>> {
    let mut bytes = Vec::new();
    for &(footprint, _) in searched.found.footprints.iter().filter(|&&(_, writes)| writes == is_write) {
        let Some(footprint) = footprint.filter(|&footprint| searched.footprints.base(footprint).is_none()) else {
            if is_write { return None } else { continue }
        };
        for run in searched.footprints.bytes(footprint).filter(|run| run.start >= 0) {
            bytes.resize(bytes.len().max(run.end as usize), false);
            bytes[run.start as usize..run.end as usize].fill(true);
        }
    }
    Some(bytes)
}

/// Whether a smaller workgroup reads bytes that only the waves which it lacks would write. That size makes no sense.
fn lacks_writers(smaller: &Searched, by_largest: &[bool]) -> bool {
    let (Some(read), Some(written)) = (touched(smaller, false), touched(smaller, true)) else { return false };
    let has = |bytes: &[bool], at: usize| bytes.get(at) == Some(&true);
    let lacking = (0..read.len()).filter(|&at| read[at] && !has(&written, at) && has(by_largest, at)).count();
    // Kernels read a little padding, which a workgroup that is too large may happen to write.
    smaller.is_complete && 8 * lacking > read.iter().filter(|&&is_read| is_read).count()
}

/// Leaves as errors those findings of the `largest` workgroup that each sensible smaller one has too. The sizes tried
/// are the powers of two, from two waves up if the kernel has a barrier.
pub fn confine(subject: &Subject, size: Size, largest: &mut Searched) {
    if !largest.found.findings.values().any(Finding::is_proven) {
        return;
    }
    let unabridged = largest.is_abridged.then(|| search_with(subject, size, Reads::All, Goal::CONFLICTS));
    let by_largest = touched(unabridged.as_ref().unwrap_or(largest), true).unwrap_or_default();
    let lanes = subject.graph.target.lanes();
    // A kernel that would write past its LDS at the largest size is meant for a smaller one, perhaps a single wave.
    let declared = subject.graph.descriptor.map_or(0, |descriptor| descriptor.group_segment_bytes() as usize);
    let overflows = declared > 0 && by_largest.len() > declared;
    let fewest_waves = if subject.graph.insts.iter().any(is_barrier) && !overflows { 2 } else { 1 };
    let items = std::iter::successors(Some(fewest_waves * lanes), |items| Some(2 * items));
    for items in items.take_while(|&items| items < size.extent[0]) {
        let errors = Vec::from_iter(largest.found.findings.iter().filter(|(_, finding)| finding.is_proven()));
        if errors.is_empty() {
            return;
        }
        let has_all_errors = |smaller: &Found| {
            errors.iter().all(|&(pair, _)| smaller.findings.get(pair).is_some_and(Finding::is_proven))
        };
        let goal = Goal { is_reached: &has_all_errors, ..Goal::CONFLICTS };
        // After one search has run past the budget, another would too.
        let smaller =
            largest.is_complete.then(|| search_with(subject, Size { extent: [items, 1, 1], ..size }, Reads::All, goal));
        if smaller.as_ref().is_some_and(|smaller| lacks_writers(smaller, &by_largest)) {
            continue;
        }
        let found = &mut largest.found;
        found.findings.retain(|key, finding| {
            let in_smaller = smaller.as_ref().and_then(|smaller| smaller.found.findings.get(key));
            if !finding.is_proven() || in_smaller.is_some_and(|other| other.is_proven()) {
                return true;
            }
            finding.evidence = Evidence::Unproved(Doubt::Size);
            found.is_left_to_run |= finding.cure == Cure::Barrier;
            finding.cure != Cure::Barrier
        });
    }
}
