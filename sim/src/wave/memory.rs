//! The memory operations that a wave has in flight: counters rise at issue and fall at completion.

use super::{Breach, Violation};
use crate::counter_queues::CounterQueues;
use crate::program::Op;
use crate::schedule::Latencies;
use analysis::flow::{InstIndex, Step};
use decoder::RegDigest;
use hardware::counters::{Claim, Counter, Counters, Queue, Release, Slot, Waits, Weight};
use hardware::timing::Timing;

/// A claim of an operation in flight.
#[derive(Clone, Copy)]
struct Live {
    claim: Claim,
    digest: RegDigest,
    producer: InstIndex,
    issued: u64,
    until: u64,
}

#[derive(Clone)]
pub(super) struct MemoryOps {
    queues: CounterQueues<()>,
    claims: Vec<Live>,
    /// The registers of `claims`, to pass over most instructions at a glance.
    claimed: RegDigest,
    /// When the last operation completes.
    idle_at: u64,
}

impl MemoryOps {
    pub fn new() -> MemoryOps {
        MemoryOps { queues: CounterQueues::new(), claims: Vec::new(), claimed: RegDigest::default(), idle_at: 0 }
    }

    pub fn value(&self, counter: Counter, now: u64) -> u32 {
        self.queues.value(counter, now)
    }

    pub fn has_in_flight(&self, producer: InstIndex, claim: &Claim, now: u64) -> bool {
        self.claims.iter().any(|live| live.producer == producer && live.claim == *claim && live.until > now)
    }

    /// When the youngest operation of a queue completes.
    #[inline]
    pub fn completion(&self, queue: Queue) -> u64 {
        self.queues.youngest(queue)
    }

    /// The time at which everything has completed.
    pub fn drain_all(&mut self, now: u64) -> u64 {
        self.queues.clear();
        self.claims.clear();
        self.claimed = RegDigest::default();
        now.max(self.idle_at)
    }

    /// The time at which `waits` are met.
    pub fn wait(&mut self, waits: &Waits, now: u64) -> u64 {
        let awaited = waits.iter().filter_map(|(counter, count)| self.queues.fall_to(counter, count));
        let now = awaited.fold(now, |now, last| now.max(last.cycle));
        self.forget_complete(now);
        now
    }

    fn forget_complete(&mut self, now: u64) {
        let (mut kept, mut claimed) = (0, RegDigest::default());
        for at in 0..self.claims.len() {
            if self.claims[at].until > now {
                claimed = claimed.and(self.claims[at].digest);
                if kept < at {
                    self.claims[kept] = self.claims[at];
                }
                kept += 1;
            }
        }
        self.claims.truncate(kept);
        self.claimed = claimed;
    }

    /// The time at which the claims are over that an instruction ends with no wait.
    fn release(&mut self, counters: &Counters, step: Step, now: u64) -> u64 {
        self.claims.retain(|live| !counters.supersedes(&live.claim, step.inst));
        let awaited = self.claims.iter().filter(|live| counters.release(&live.claim, step) != Release::No);
        awaited.fold(now, |now, live| now.max(live.until))
    }

    /// The time at which the counters let an instruction issue.
    #[inline(always)]
    pub fn admit(&mut self, counters: &Counters, op: Op, mut now: u64) -> u64 {
        if !op.waits.is_none() {
            now = self.wait(op.waits, now);
        }
        let effect = counters.effect(op.step.index);
        if effect.may_release {
            now = self.release(counters, op.step, now);
        }
        if !effect.takes_slots {
            return now;
        }
        for slot in counters.slots(op.step.index) {
            if let Some(oldest) = self.queues.make_room(slot.counter, counters.capacity(slot.counter)) {
                now = now.max(oldest.cycle);
                self.forget_complete(now);
            }
        }
        now
    }

    /// Whether any of these registers may be claimed.
    #[inline]
    pub fn may_claim(&self, regs: RegDigest) -> bool {
        regs.meets(self.claimed)
    }

    /// Reports the operations in flight that an instruction runs into.
    #[inline]
    pub fn check(&self, counters: &Counters, step: Step, now: u64, report: &mut impl FnMut(Violation)) {
        if counters.may_conflict(self.claimed, step) && self.idle_at > now {
            self.report_conflicts(counters, step, now, report);
        }
    }

    #[cold]
    fn report_conflicts(&self, counters: &Counters, step: Step, now: u64, report: &mut impl FnMut(Violation)) {
        for live in self.claims.iter().filter(|live| live.until > now && counters.may_conflict(live.digest, step)) {
            if let Some(conflict) = counters.conflict(&live.claim, step).filter(|c| c.weight > Weight::Disputed) {
                let counter = live.claim.slot.counter;
                let breach =
                    Breach::InFlight { conflict, counter, value: self.value(counter, now), cycles: now - live.issued };
                report(Violation { producer: live.producer, consumer: step.index, breach });
            }
        }
    }

    /// Starts an instruction's memory operation, if it has one.
    pub fn launch(
        &mut self,
        counters: &Counters,
        index: InstIndex,
        now: u64,
        timing: &Timing,
        schedule: &mut impl Latencies,
    ) {
        let slots = counters.slots(index);
        for &slot in slots {
            let latency = schedule.latency(index, slot.queue, timing.memory(slot.queue));
            self.idle_at = self.idle_at.max(self.queues.add(slot, now + latency, ()));
        }
        for claim in counters.claims(index).iter().filter(|claim| slots.contains(&claim.slot)) {
            let end = |slot: Slot| self.queues.youngest(slot.queue);
            let until = claim.or_slot.map_or(u64::MAX, end).min(end(claim.slot));
            let digest = RegDigest::of(claim.regs);
            self.claimed = self.claimed.and(digest);
            self.claims.push(Live { claim: *claim, digest, producer: index, issued: now, until });
        }
    }
}
