//! The ways to LDS and to memory that waves share.

use super::Class;
use super::decoded::CounterRequest;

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
    pub fn serve(&mut self, request: &CounterRequest, held: u32, cycle: u64) -> u64 {
        if held == 0 {
            return cycle;
        }
        let free = if request.class == Class::Lds { &mut self.lds_free } else { &mut self.cache_free };
        let begins = cycle.max(*free);
        *free = begins + u64::from(held * self.sharers);
        begins + u64::from(held.saturating_sub(request.included))
    }
}
