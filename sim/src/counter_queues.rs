//! The memory operations that one wave has on its counters, and when each completes.
//!
//! The timed wave and the profiler both keep their counters here.

use hardware::counters::{Counter, Queue, Slot};

/// An operation on a counter.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Completion<T> {
    /// The cycle in which the counter falls for it.
    pub cycle: u64,
    /// What the owner of the queues wants to know about it then.
    pub operation: T,
}

#[derive(Clone)]
pub(crate) struct CounterQueues<T> {
    /// The operations of each counter, the soonest first.
    counters: [Vec<Completion<T>>; Counter::ALL.len()],
    /// The cycle in which the youngest operation of each queue completes.
    youngest: [u64; Queue::COUNT],
}

impl<T> CounterQueues<T> {
    pub fn new() -> CounterQueues<T> {
        CounterQueues { counters: Default::default(), youngest: [0; Queue::COUNT] }
    }

    /// Adds an operation that could complete in `cycle`, and gives when it does: in most queues, not before an older one.
    #[inline]
    pub fn add(&mut self, Slot { counter, queue }: Slot, cycle: u64, operation: T) -> u64 {
        let youngest = &mut self.youngest[queue as usize];
        let cycle = if queue.is_ordered() { cycle.max(*youngest) } else { cycle };
        *youngest = cycle;
        let (pending, completion) = (&mut self.counters[counter as usize], Completion { cycle, operation });
        if pending.last().is_none_or(|last| last.cycle <= cycle) {
            pending.push(completion);
        } else {
            pending.insert(pending.partition_point(|other| other.cycle <= cycle), completion);
        }
        cycle
    }

    /// Lets a counter fall to `count`, and gives the operation that brings it there, if it was higher.
    #[inline]
    pub fn fall_to(&mut self, counter: Counter, count: u8) -> Option<Completion<T>> {
        let pending = &mut self.counters[counter as usize];
        let excess = pending.len().checked_sub(count.into()).filter(|&excess| excess > 0)?;
        pending.drain(..excess).next_back()
    }

    /// Makes room for one more operation. A counter doesn't wrap: an instruction that would overflow it stalls until
    /// the operation that this gives is complete.
    #[inline]
    pub fn make_room(&mut self, counter: Counter, capacity: u8) -> Option<Completion<T>> {
        self.fall_to(counter, capacity.saturating_sub(1))
    }

    /// The value of a counter in `cycle`.
    pub fn value(&self, counter: Counter, cycle: u64) -> u32 {
        self.counters[counter as usize].iter().filter(|pending| pending.cycle > cycle).count() as u32
    }

    /// The cycle in which the youngest operation of a queue completes.
    #[inline]
    pub fn youngest(&self, queue: Queue) -> u64 {
        self.youngest[queue as usize]
    }

    pub fn clear(&mut self) {
        self.counters.iter_mut().for_each(Vec::clear);
    }
}
