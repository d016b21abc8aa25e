//! The memory operations that a wave has in flight: counters rise at issue and fall at completion.

use super::{Breach, Violation};
use crate::Op;
use crate::schedule::Latencies;
use analysis::flow::Step;
use decoder::RegDigest;
use hardware::counters::{Claim, Counter, Counters, Queue, Release, Slot, Waits, Weight};
use hardware::timing::Timing;

/// A claim of an operation in flight.
#[derive(Clone, Copy)]
struct Live {
    claim: Claim,
    digest: RegDigest,
    producer: u32,
    issued: u64,
    until: u64,
}

#[derive(Clone)]
pub(super) struct Memory {
    /// For each counter, when each of its operations completes, the soonest first.
    completions: [Vec<u64>; Counter::ALL.len()],
    /// When the youngest operation of each queue completes.
    youngest: [u64; Queue::COUNT],
    claims: Vec<Live>,
    /// The registers of `claims`, to pass over most instructions at a glance.
    claimed: RegDigest,
    /// When the last operation completes.
    idle_at: u64,
}

impl Memory {
    pub fn new() -> Memory {
        Memory {
            completions: Default::default(),
            youngest: [0; Queue::COUNT],
            claims: Vec::new(),
            claimed: RegDigest::default(),
            idle_at: 0,
        }
    }

    pub fn value(&self, counter: Counter, now: u64) -> u32 {
        self.completions[counter as usize].iter().filter(|&&done| done > now).count() as u32
    }

    pub fn has_in_flight(&self, producer: u32, claim: &Claim, now: u64) -> bool {
        self.claims.iter().any(|live| live.producer == producer && live.claim == *claim && live.until > now)
    }

    /// When the youngest operation of a queue completes.
    #[inline]
    pub fn completion(&self, queue: Queue) -> u64 {
        self.youngest[queue as usize]
    }

    /// The time at which everything has completed.
    pub fn drain_all(&mut self, now: u64) -> u64 {
        self.completions.iter_mut().for_each(Vec::clear);
        self.claims.clear();
        self.claimed = RegDigest::default();
        now.max(self.idle_at)
    }

    /// The time at which a counter has fallen to `count`.
    fn fall_to(&mut self, counter: Counter, count: u8, now: u64) -> u64 {
        let completions = &mut self.completions[counter as usize];
        let excess = completions.len().saturating_sub(usize::from(count));
        completions.drain(..excess).next_back().map_or(now, |done| done.max(now))
    }

    /// The time at which `waits` are met.
    pub fn wait(&mut self, waits: &Waits, now: u64) -> u64 {
        let now = waits.iter().fold(now, |now, (counter, count)| self.fall_to(counter, count, now));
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
        if counters.effect(op.step.index).may_release {
            now = self.release(counters, op.step, now);
        }
        // A counter doesn't wrap: an instruction that would overflow one stalls.
        for slot in counters.slots(op.step.index) {
            let capacity = counters.capacity(slot.counter);
            if self.completions[slot.counter as usize].len() >= usize::from(capacity) {
                now = self.fall_to(slot.counter, capacity.saturating_sub(1), now);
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
        for live in self.claims.iter().filter(|live| live.until > now) {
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
        index: u32,
        now: u64,
        timing: &Timing,
        schedule: &mut impl Latencies,
    ) {
        let slots = counters.slots(index);
        for &Slot { counter, queue } in slots {
            let mut done = now + schedule.latency(index, queue, timing.memory(queue));
            if queue.is_ordered() {
                done = done.max(self.youngest[queue as usize]);
            }
            self.youngest[queue as usize] = done;
            self.idle_at = self.idle_at.max(done);
            let completions = &mut self.completions[counter as usize];
            if completions.last().is_none_or(|&last| last <= done) {
                completions.push(done);
            } else {
                completions.insert(completions.partition_point(|&other| other <= done), done);
            }
        }
        for claim in counters.claims(index).iter().filter(|claim| slots.contains(&claim.slot)) {
            let end = |slot: Slot| self.youngest[slot.queue as usize];
            let until = claim.or_slot.map_or(u64::MAX, end).min(end(claim.slot));
            let digest = RegDigest::of(claim.regs);
            self.claimed = self.claimed.and(digest);
            self.claims.push(Live { claim: *claim, digest, producer: index, issued: now, until });
        }
    }
}
