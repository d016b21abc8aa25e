//! What the code of a kernel says about its accesses: which may be meant as atomics, and which can read a flag.
//!
//! Machine code has no mark for an atomic load or store. Its scope bits are one sign, and a loop that does nothing but
//! wait for the value at one address is another ([`polls`]).

mod polls;
mod results;

use super::order::{Place, UsedQueue};
use super::recent::Space;
use crate::caches::{Action, Level, Policy, Scope};
use crate::execute::WaveState;
use crate::execute::code::{Code, LDS_QUEUES, MEMORY_QUEUES};
use crate::execute::memory::{is_exchange, is_min_or_max};
use analysis::flow::Graph;
use decoder::{Inst, Role, Target, Traits, Unit};
use hardware::counters::{Queue, Slot, is_lds_copy};

/// What the code says about one memory instruction.
#[derive(Clone, Copy, Default)]
pub(super) struct AccessFacts {
    /// Among which waves it shows that it is atomic.
    pub shown: Scope,
    /// Among which waves it could be atomic all the same, since an atomic has the same encoding.
    pub possible: Scope,
    /// Whether it is a load or an atomic that a spin loop repeats.
    pub polls: bool,
    /// Whether the wave gets a value from it.
    pub returns: bool,
    /// Whether it can read a flag, and so order what follows after the flag's write.
    pub acquires: bool,
    /// Whether it is a swap or a compare-and-swap.
    pub is_exchange: bool,
    /// Whether it is an atomic minimum or maximum.
    pub is_min_or_max: bool,
    /// If it is a load that may hit in a cache which the other waves of its workgroup don't write through, that cache.
    pub own_cache: Option<Level>,
    /// The words of a lane that it loads and nothing reads, a bit for each. All bits are set if that is all words.
    pub dead_words: u32,
}

impl AccessFacts {
    /// Whether it is an atomic for which a load may test if it is needed. In a buffer such a load would have scope bits.
    pub fn has_pretest(&self, space: Space) -> bool {
        self.is_min_or_max && space == Space::Lds
    }
}

/// Which kinds of access a kernel has to LDS, or to buffers. The work that only these need is left out without them.
#[derive(Clone, Copy, Default)]
pub(super) struct Present {
    pub acquires: bool,
    pub exchanges: bool,
    /// Atomics that a load may prepare: exchanges, and those with a pretest.
    pub prepared_atomics: bool,
    pub polls: bool,
}

/// What the race check needs to know of a kernel, for all its launches.
pub struct RaceFacts<'k> {
    pub(super) graph: &'k Graph,
    pub(super) policy: Policy,
    /// One for each instruction.
    pub(super) insts: Vec<AccessFacts>,
    pub(super) queues: Vec<UsedQueue>,
    pub(super) in_lds: Present,
    pub(super) in_buffers: Present,
    /// Whether it has DS accesses, and also a copy that could overtake them.
    pub(super) mixes_copies_and_ds: bool,
}

impl<'k> RaceFacts<'k> {
    pub fn of(code: &Code<'k>) -> RaceFacts<'k> {
        let (graph, policy) = (&code.kernel.graph, code.kernel.cache_policy());
        let mut insts = Vec::from_iter(graph.insts.iter().map(|inst| by_bits(inst, &graph.target, policy)));
        polls::mark(graph, policy, &mut insts);
        results::mark_dead_words(graph, &mut insts);
        results::mark_acquiring_atomics(graph, &mut insts);

        let present = |space: Space, is_there: fn(Unit) -> bool| {
            let accesses = graph.insts.iter().zip(&insts).filter(|(inst, _)| is_there(inst.unit()));
            accesses.fold(Present::default(), |present, (_, facts)| Present {
                acquires: present.acquires || facts.acquires,
                exchanges: present.exchanges || facts.is_exchange,
                prepared_atomics: present.prepared_atomics || facts.is_exchange || facts.has_pretest(space),
                polls: present.polls || facts.polls,
            })
        };
        let in_lds = present(Space::Lds, |unit| matches!(unit, Unit::Ds | Unit::Flat));
        let in_buffers = present(Space::Region(0), |unit| unit != Unit::Ds);
        let (queues, has_copies) = (used_queues(code), graph.insts.iter().any(is_lds_copy));
        let mixes_copies_and_ds = has_copies && queues.iter().any(|used| used.queue == Queue::Lds);
        RaceFacts { graph, policy, insts, queues, in_lds, in_buffers, mixes_copies_and_ds }
    }

    #[inline(always)]
    pub(super) fn present(&self, space: Space) -> &Present {
        if space == Space::Lds { &self.in_lds } else { &self.in_buffers }
    }

    /// The place up to which the waits of a wave have completed its accesses in `queue`. There is none if the wave can
    /// learn of that by other means: one that spins on LDS may hear from a barrier there that its copies are complete.
    #[inline(always)]
    pub(super) fn awaited(&self, wave: &WaveState, queue: Queue) -> Option<Place> {
        let is_copy = matches!(queue, Queue::AsyncLoad | Queue::AsyncStore | Queue::Tensor);
        let used = self.queues.iter().find(|used| used.queue == queue).filter(|_| !(is_copy && self.in_lds.polls))?;
        Some(used.awaited(wave))
    }

    /// Whether the kernel has a spin loop on something that may be in a buffer.
    pub fn polls_buffers(&self) -> bool {
        self.in_buffers.polls
    }

    /// Whether some loop waits for a value in LDS.
    pub fn polls_lds(&self) -> bool {
        self.in_lds.polls
    }
}

fn by_bits(inst: &Inst, target: &Target, policy: Policy) -> AccessFacts {
    if !inst.is(Traits::LOAD | Traits::STORE | Traits::ATOMIC) {
        return AccessFacts::default();
    }
    let (is_atomic, returns) = (inst.is(Traits::ATOMIC), inst.regs(Role::Dst).is_some());
    let shown = if is_atomic { Scope::Agent } else { policy.scope(inst) };
    let is_exchange = is_atomic && is_exchange(inst, target);
    let own_cache = match policy.action(inst) {
        Some(Action::Load(Level::Scalar)) => Some(Level::Scalar),
        Some(Action::Load(Level::Vector)) if policy.splits_workgroups => Some(Level::Vector),
        _ => None,
    };
    AccessFacts {
        shown,
        possible: shown.max(policy.scope_without_bits(inst)),
        polls: false,
        returns,
        // For the other atomics it depends on what becomes of the result.
        acquires: returns && if is_atomic { is_exchange } else { shown > Scope::Wave },
        is_exchange,
        is_min_or_max: is_atomic && is_min_or_max(inst, target),
        own_cache,
        dead_words: 0,
    }
}

fn used_queues(code: &Code) -> Vec<UsedQueue> {
    let (graph, counters) = (&code.kernel.graph, code.facts.program().counters);
    let with_capacity = |queue: Queue| {
        let capacity = counters.capacity(Slot::of(&graph.target, queue).counter);
        // In a queue with no order, the oldest operation may be the last to complete.
        UsedQueue { queue, capacity: if queue.is_ordered() { capacity.into() } else { u64::MAX } }
    };
    LDS_QUEUES
        .into_iter()
        .chain(MEMORY_QUEUES)
        .filter(|&queue| code.uses_queue[queue as usize])
        .map(with_capacity)
        .collect()
}
