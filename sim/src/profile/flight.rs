//! Memory operations in flight: the counters of a wave, and the pipes that waves share.

use super::Class;
use super::decoded::Request;
use hardware::counters::{Counter, Queue, Slot};

/// When an operation completes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Completion {
    pub cycle: u64,
    pub class: Class,
    /// Its instruction.
    pub index: u32,
}

/// The operations of one wave.
#[derive(Default)]
pub(super) struct Flight {
    /// Those of each counter, the soonest first.
    counters: [Vec<Completion>; Counter::ALL.len()],
    /// When the youngest of each queue completes.
    youngest: [u64; Queue::COUNT],
}

impl Flight {
    /// Lets a counter fall to `count`, and gives the operation that brings it there.
    pub fn fall_to(&mut self, counter: Counter, count: u8) -> Option<Completion> {
        let pending = &mut self.counters[counter as usize];
        pending.drain(..pending.len().saturating_sub(count.into())).next_back()
    }

    /// Adds an operation, and gives when it completes: in most queues, not before an older one.
    pub fn add(&mut self, Slot { counter, queue }: Slot, mut done: Completion) -> u64 {
        if queue.is_ordered() {
            done.cycle = done.cycle.max(self.youngest[queue as usize]);
        }
        self.youngest[queue as usize] = done.cycle;
        let pending = &mut self.counters[counter as usize];
        pending.insert(pending.partition_point(|other| other.cycle <= done.cycle), done);
        done.cycle
    }
}

/// LDS and the first vector cache, each of which serves one instruction at a time.
#[derive(Clone, Copy)]
pub(super) struct Pipes {
    lds_free: u64,
    cache_free: u64,
    /// How many instructions each one stands for.
    sharers: u32,
}

impl Pipes {
    pub fn new(sharers: u32) -> Pipes {
        Pipes { lds_free: 0, cache_free: 0, sharers }
    }

    /// Queues a request that holds its pipe for `held` cycles, and gives the time from which its latency counts.
    pub fn serve(&mut self, request: &Request, held: u32, cycle: u64) -> u64 {
        if held == 0 {
            return cycle;
        }
        let free = if request.class == Class::Lds { &mut self.lds_free } else { &mut self.cache_free };
        let begins = cycle.max(*free);
        *free = begins + u64::from(held * self.sharers);
        begins + u64::from(held.saturating_sub(request.included))
    }
}
