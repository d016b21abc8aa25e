//! The waits around copies into and out of LDS, for a caller that knows no addresses.

use super::review;
use analysis::flow::Graph;
use decoder::{Feature, Kind, Reg, Regs, Unit};
use hardware::counters::{Claim, Counters, LackingWaits, Nature, Queue, Waits, is_lds_copy};
use std::collections::BTreeMap;

fn is_of_copy(claim: &Claim) -> bool {
    claim.nature.intersects(Nature::TO_LDS | Nature::FROM_LDS) || claim.slot.queue == Queue::Tensor
}

fn touches_lds(claim: &Claim) -> bool {
    is_of_copy(claim) || claim.nature.contains(Nature::DS | Nature::ACCESS) || claim.nature.contains(Nature::FLAT_LDS)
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
    review(&counters, &vec![Waits::NONE; graph.insts.len()], touches_lds, |_, step, in_flight| {
        let is_barrier = matches!(step.inst.kind(), Kind::Barrier | Kind::BarrierSignal);
        let own = counters.claims(step.index).iter().find(|claim| touches_lds(claim));
        for earlier in in_flight {
            let is_unordered = |later: &Claim| match (is_of_copy(&earlier.claim), is_of_copy(later)) {
                // Asynchronous loads complete in order, but may write LDS in any.
                (true, true) => earlier.claim.slot != later.slot || later.slot.queue == Queue::AsyncLoad,
                (a, b) => a || b,
            };
            if is_barrier && needs_wait_at_barrier(&earlier.claim) || own.is_some_and(is_unordered) {
                let guard = guards.entry(step.index).or_insert(Waits::NONE);
                *guard = guard.and(earlier.wait());
            }
        }
    });
    LackingWaits { waits: guards.into_iter().collect(), work: graph.insts.len() as u64, is_cut_short: false }
}
