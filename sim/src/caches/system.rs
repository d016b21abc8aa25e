//! A few waves, their places on the chip, and the requests that their instructions make.

use super::{Action, Hierarchy, L2, Level, Policy, SharedOrder};
use analysis::flow::{Graph, InstIndex};
use decoder::{Inst, Kind, Traits, Unit};
use hardware::counters::{Counter, Counters, Slot, Waits};
use std::ops::Range;

/// The most waves in a [`System`].
pub const MAX_WAVES: usize = 4;
/// The most locations.
pub const MAX_LOCATIONS: usize = 4;
/// The most results, of all waves together.
pub const MAX_REGISTERS: usize = 8;
/// The most accesses and cache operations, of all waves together.
pub const MAX_REQUESTS: usize = u128::BITS as usize;
/// Memory, and four caches for each wave.
pub(super) const MAX_CACHES: usize = 1 + 4 * MAX_WAVES;
pub(super) const MEMORY: usize = 0;

/// The nearest thing that two waves share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Distance {
    /// A workgroup, and a CU.
    Cu,
    /// A workgroup. They are on different CUs, if the mode allows that.
    Workgroup,
    /// A shader array, with its GL1.
    Array,
    /// A die, with its L2.
    Die,
    /// An agent. They are on different dies, if the family has several.
    Agent,
    /// Only memory: they are on different agents.
    System,
}

/// What an access leaves in its location.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Update {
    /// What was there.
    Keep,
    /// This value, whatever was there.
    Set(u8),
    /// What was there, plus this.
    Add(u8),
    /// What this register holds. A copy loads into one, and then stores that in LDS.
    Copy(usize),
}

/// The operands of a load, store or atomic.
#[derive(Clone, Copy, Debug)]
pub struct Access {
    /// Its location. Each has a cache line of its own, and starts as 0.
    pub location: usize,
    /// Whether that is in LDS.
    pub in_lds: bool,
    /// What it writes.
    pub update: Update,
    /// Where the value that it reads goes.
    pub register: Option<usize>,
    /// It is the last turn of a loop that spins until it reads this.
    pub until: Option<u8>,
}

/// One wave of a litmus test, with its place on the chip.
pub struct Thread {
    /// How far it is from the wave before.
    pub distance: Distance,
    /// Its code, which has no branch.
    pub code: Graph,
    /// The operands of its accesses, in order. A copy into LDS has two.
    pub accesses: Vec<Access>,
}

/// An access, a cache operation, or the half of a flat access that has nothing to do.
pub(super) struct CacheRequest {
    pub wave: usize,
    pub index: usize,
    /// That of its instruction; but the LDS half of a flat access is [`Unit::Ds`].
    pub unit: Unit,
    pub is_flat: bool,
    pub action: Option<Action>,
    pub access: Option<Access>,
    /// Where it is counted until it is acknowledged.
    pub slot: Option<Slot>,
    /// The caches between its wave and memory that hold its location, the nearest first.
    pub path: Vec<usize>,
    /// Waves whose vector requests share a queue have the same number.
    pub queue: usize,
}

pub(super) struct Cache {
    pub level: Level,
    /// The first wave that uses it.
    pub wave: usize,
    /// By location, where a line is filled from.
    pub parents: [usize; MAX_LOCATIONS],
    /// By location, the requests whose value can come through this cache.
    pub readers: [u128; MAX_LOCATIONS],
}

/// One instruction, as far as memory can tell.
pub(super) struct ThreadInst {
    pub waits: Waits,
    pub requests: Range<usize>,
    /// For a barrier, how many instructions each wave must have issued before this one can.
    pub arrivals: Option<[u16; MAX_WAVES]>,
    /// Whether another wave can tell when it issues.
    pub is_contended: bool,
}

/// Waves that are ready to be explored.
pub struct System {
    pub(super) hierarchy: Hierarchy,
    pub(super) programs: Vec<Vec<ThreadInst>>,
    pub(super) requests: Vec<CacheRequest>,
    pub(super) caches: Vec<Cache>,
}

impl System {
    /// Places `threads` on a chip. `atomic` tells which locations are accessed atomically.
    ///
    /// Gives `None` past one of this module's limits, if a thread lacks the operands of an access, or if the waves
    /// of a workgroup differ in their number of barriers.
    pub fn new(policy: &Policy, threads: &[Thread], atomic: [bool; MAX_LOCATIONS]) -> Option<System> {
        let hierarchy = policy.hierarchy;
        let memory = Cache::new(Level::Memory, 0);
        let mut system = System { hierarchy, programs: Vec::new(), requests: Vec::new(), caches: vec![memory] };
        let cu = if policy.splits_workgroups { Distance::Cu } else { Distance::Workgroup };
        let l2 = if policy.has_several_dies { Distance::Die } else { Distance::Agent };
        let levels = [
            (hierarchy.l2 != L2::Coherent).then_some((Level::L2, l2)),
            hierarchy.has_gl1.then_some((Level::Gl1, Distance::Array)),
            Some((Level::Vector, cu)),
            Some((Level::Scalar, cu)),
        ];
        let is_cached = |level, location: usize| level != Level::L2 || hierarchy.l2 != L2::ByPage || !atomic[location];
        let shares_queue = |wave: usize| {
            wave > 0 && hierarchy.order != SharedOrder::None && threads.get(wave).is_some_and(|it| it.distance <= cu)
        };
        let (mut own, mut queue) = ([MEMORY; Level::Memory as usize], 0);
        for (wave, thread) in threads.iter().enumerate().take(MAX_WAVES) {
            let mut parents = [MEMORY; MAX_LOCATIONS];
            for (level, shared_within) in levels.into_iter().flatten() {
                if wave == 0 || thread.distance > shared_within {
                    own[level as usize] = system.caches.len();
                    system.caches.push(Cache { parents, ..Cache::new(level, wave) });
                }
                for location in (0..MAX_LOCATIONS).filter(|&it| level > Level::Vector && is_cached(level, it)) {
                    parents[location] = own[level as usize];
                }
            }
            queue = if shares_queue(wave) { queue } else { wave };
            system.add(policy, thread, &own, queue, shares_queue(wave) || shares_queue(wave + 1))?;
        }
        (threads.len() <= MAX_WAVES).then_some(())?;
        system.join_barriers(threads)?;
        Some(system)
    }

    /// Makes each wave's nth barrier wait for the nth of the others in its workgroup.
    fn join_barriers(&mut self, threads: &[Thread]) -> Option<()> {
        let mut first = 0;
        for group in threads.chunk_by(|_, next| next.distance <= Distance::Workgroup) {
            let mut barriers = Vec::new();
            for (wave, thread) in (first..).zip(group) {
                // A wave has arrived once it stands at `s_barrier`, or is past its signal.
                let arrivals = (0..).zip(&thread.code.insts).filter_map(|(index, inst)| match inst.kind() {
                    Kind::Barrier => Some(index),
                    Kind::BarrierSignal => Some(index + 1),
                    _ => None,
                });
                let arrivals: Vec<u16> = arrivals.collect();
                if wave == first {
                    barriers = vec![[0; MAX_WAVES]; arrivals.len()];
                }
                (arrivals.len() == barriers.len()).then_some(())?;
                barriers.iter_mut().zip(arrivals).for_each(|(barrier, arrival)| barrier[wave] = arrival);
            }
            for (lines, thread) in self.programs[first..].iter_mut().zip(group) {
                let waits = |inst: &Inst| matches!(inst.kind(), Kind::Barrier | Kind::BarrierWait);
                let lines = lines.iter_mut().zip(&thread.code.insts).filter(|(_, inst)| waits(inst));
                lines.zip(&barriers).for_each(|((line, _), &barrier)| line.arrivals = Some(barrier));
            }
            first += group.len();
        }
        Some(())
    }

    fn add(&mut self, policy: &Policy, thread: &Thread, own: &[usize], queue: usize, shares: bool) -> Option<()> {
        let (counters, wave) = (Counters::new(&thread.code), self.programs.len());
        let (mut accesses, mut lines) = (thread.accesses.iter().copied(), Vec::new());
        for (index, inst) in InstIndex::enumerate(&thread.code.insts) {
            let (unit, is_access) = (inst.unit(), inst.is(Traits::LOAD | Traits::STORE));
            let (first, slots) = (self.requests.len(), counters.slots(index));
            let access = if is_access { Some(accesses.next()?) } else { None };
            let request = |unit, action, access, slot| {
                let is_flat = inst.unit() == Unit::Flat;
                CacheRequest {
                    wave,
                    index: index.position(),
                    unit,
                    is_flat,
                    action,
                    access,
                    slot,
                    path: Vec::new(),
                    queue,
                }
            };
            let (slot, lds_slot) = (slots.first().copied(), slots.iter().copied().find(|it| it.counter == Counter::Ds));
            let in_lds = access.is_some_and(|it| it.in_lds);
            let in_memory = policy.action(inst).filter(|_| !in_lds);
            if inst.is(Traits::TO_LDS) {
                self.push(request(unit, Some(Action::Load(policy.level(inst))), access, None), own)?;
                self.push(request(unit, Some(Action::Store(Level::Memory)), Some(accesses.next()?), slot), own)?;
            } else if in_memory.is_some() || unit == Unit::Flat {
                self.push(request(unit, in_memory, access.filter(|_| !in_lds), slot), own)?;
            }
            // A flat access takes a place on both counters, wherever it goes.
            if in_lds || unit == Unit::Flat {
                let action = match inst.is(Traits::STORE) {
                    true if inst.is(Traits::LOAD) => Action::Atomic(Level::Memory),
                    true => Action::Store(Level::Memory),
                    false => Action::Load(Level::Memory),
                };
                self.push(request(Unit::Ds, in_lds.then_some(action), access.filter(|_| in_lds), lds_slot), own)?;
            }
            lines.push(ThreadInst {
                waits: counters.effect(index).waits,
                requests: first..self.requests.len(),
                arrivals: None,
                is_contended: shares && unit.is_vmem() && (is_access || inst.is(Traits::WRITE_BACK)),
            });
        }
        self.programs.push(lines);
        Some(())
    }

    /// Adds a request of a wave that has the caches `own`, and finds its path.
    fn push(&mut self, mut request: CacheRequest, own: &[usize]) -> Option<()> {
        let number = self.requests.len();
        let fits = |it: Access| {
            let copied = if let Update::Copy(register) = it.update { Some(register) } else { None };
            it.location < MAX_LOCATIONS && it.register.max(copied).is_none_or(|it| it < MAX_REGISTERS)
        };
        if number >= MAX_REQUESTS || !request.access.is_none_or(fits) {
            return None;
        }
        request.path = match request.access {
            None => own.iter().copied().filter(|&cache| cache != MEMORY).collect(),
            Some(Access { in_lds: true, .. }) => vec![MEMORY],
            Some(Access { location, .. }) => {
                let nearest = own[if request.unit == Unit::Smem { Level::Scalar } else { Level::Vector } as usize];
                let parent = |&cache: &usize| (cache != MEMORY).then(|| self.caches[cache].parents[location]);
                std::iter::successors(Some(nearest), parent).collect()
            }
        };
        if let (Some(Action::Load(level) | Action::Atomic(level)), Some(access)) = (request.action, request.access) {
            for &cache in &request.path {
                let cache = &mut self.caches[cache];
                cache.readers[access.location] |= u128::from(cache.level >= level) << number;
            }
        }
        self.requests.push(request);
        Some(())
    }
}

impl Cache {
    fn new(level: Level, wave: usize) -> Cache {
        Cache { level, wave, parents: [MEMORY; MAX_LOCATIONS], readers: [0; MAX_LOCATIONS] }
    }
}
