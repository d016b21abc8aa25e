//! The waits around copies into and out of LDS, for a caller that knows no addresses.

use super::review;
use super::scoreboard::Score;
use analysis::flow::{Graph, Step};
use decoder::{Feature, Kind, Reg, Regs, Unit};
use hardware::counters::{Claim, Counters, LackingWaits, Nature, Queue, Waits, is_lds_copy};
use std::collections::BTreeMap;

fn is_of_copy(claim: &Claim) -> bool {
    claim.nature.intersects(Nature::TO_LDS | Nature::FROM_LDS) || claim.slot.queue == Queue::Tensor
}

fn touches_lds(claim: &Claim) -> bool {
    is_of_copy(claim) || claim.nature.contains(Nature::DS | Nature::ACCESS) || claim.nature.contains(Nature::FLAT_LDS)
}

/// Whether a later access to LDS by the same wave may overtake an earlier one.
fn may_overtake(earlier: &Claim, later: &Claim) -> bool {
    match (is_of_copy(earlier), is_of_copy(later)) {
        // Asynchronous loads complete in order, but may write LDS in any.
        (true, true) => earlier.slot != later.slot || later.slot.queue == Queue::AsyncLoad,
        (a, b) => a || b,
    }
}

/// Shows `see` each access to LDS that is in flight at an instruction, and whether that instruction may overtake it.
fn review_lds(counters: &Counters, mut see: impl FnMut(Step, &Score, bool)) {
    review(counters, &vec![Waits::NONE; counters.graph().insts.len()], touches_lds, |_, step, in_flight| {
        let own = counters.claims(step.index).iter().find(|claim| touches_lds(claim));
        for earlier in in_flight {
            see(step, earlier, own.is_some_and(|later| may_overtake(&earlier.claim, later)));
        }
    });
}

/// Whether any choice of addresses would call for a wait: some access is in flight at a barrier, or may be overtaken.
pub(super) fn may_lack_waits(graph: &Graph) -> bool {
    // The proof starts from the paths as they are written, and can't always rule out those that `graph` lacks.
    let (as_written, mut may_lack) = (graph.as_written(), false);
    review_lds(&Counters::new(as_written.as_ref().unwrap_or(graph)), |step, _, is_overtaken| {
        may_lack |= is_overtaken || matches!(step.inst.kind(), Kind::Barrier | Kind::BarrierSignal | Kind::BarrierWait);
    });
    may_lack
}

/// The waits that are lacking if all accesses to LDS may touch the same bytes. A copy is then complete before any barrier,
/// and before any access that is not in order with it.
pub fn waits_for_any_overlap(graph: &Graph) -> LackingWaits {
    let (counters, mut guards) = (Counters::new(graph), BTreeMap::new());
    // The host can't pass a pointer into LDS, but other code can.
    let may_be_given_pointers = graph.descriptor.is_none()
        || !graph.target.has(Feature::ApertureRegisters)
        || graph.blocks.iter().any(|block| block.exit.meets_unknown());
    let has_aperture = graph.insts.iter().any(|inst| {
        inst.reads(Regs::one(Reg::SHARED_BASE)) || is_lds_copy(inst) || may_be_given_pointers && inst.unit() == Unit::Ds
    });
    // The pass itself completes DS accesses before a barrier.
    let needs_wait_at_barrier =
        |claim: &Claim| is_of_copy(claim) || has_aperture && claim.nature.contains(Nature::FLAT_LDS);
    review_lds(&counters, |step, earlier, is_overtaken| {
        let is_barrier = matches!(step.inst.kind(), Kind::Barrier | Kind::BarrierSignal);
        if is_overtaken || is_barrier && needs_wait_at_barrier(&earlier.claim) {
            let guard = guards.entry(step.index).or_insert(Waits::NONE);
            *guard = guard.and(earlier.wait());
        }
    });
    LackingWaits { waits: guards.into_iter().collect(), work: graph.insts.len() as u64, is_cut_short: false }
}
