//! Which accesses of a kernel may be meant as atomics.
//!
//! Machine code has no mark for an atomic load or store. Its scope bits are one sign, and a loop that does nothing but
//! wait for the value at one address is another.

use super::dead_words::{dead_words, is_read};
use crate::caches::{Action, Level, Policy, Scope};
use crate::execute::code::Code;
use analysis::liveness::Liveness;
use decoder::class::Condition;
use decoder::{Field, Inst, Kind, Reg, Regs, Role, Traits, Unit};
use hashbrown::HashSet;
use std::ops::Range;

/// No longer loop is taken for a spin loop, in instructions.
const LONGEST_SPIN: usize = 128;

/// What the code says about one memory instruction.
#[derive(Clone, Copy, Default)]
pub(super) struct Atomicity {
    /// Among which waves it shows that it is atomic.
    pub shown: Scope,
    /// Among which waves it could be atomic all the same, since an atomic has the same encoding.
    pub possible: Scope,
    /// Whether it is a load or an atomic that a spin loop repeats.
    pub polls: bool,
    /// Whether the wave gets a value from it.
    pub returns: bool,
    /// Whether it is a load that may hit in the vector cache.
    pub is_cached: bool,
    pub is_compare_exchange: bool,
}

impl Atomicity {
    /// Whether it can read a flag, and so order what follows after the flag's write.
    pub fn acquires(self) -> bool {
        self.returns && (self.polls || self.shown > Scope::Wave)
    }
}

/// What the race check needs to know of a kernel, for all its launches.
pub struct Atomicities {
    pub(super) policy: Policy,
    /// One for each instruction.
    pub(super) insts: Vec<Atomicity>,
    /// For each instruction, the words that it loads and nothing reads, a bit for each.
    pub(super) dead_words: Vec<u32>,
    pub(super) has_compare_exchange: bool,
    /// Whether it may read a flag or take a lock in LDS.
    pub(super) has_lds_flags: bool,
}

impl Atomicities {
    pub fn of(code: &Code) -> Atomicities {
        let (insts, policy) = (&code.kernel.graph.insts, code.kernel.cache_policy());
        let mut all = Vec::from_iter(insts.iter().map(|inst| by_bits(inst, policy)));
        for (end, decoded) in code.insts.iter().enumerate() {
            let start = decoded.target.position();
            if start <= end && end - start < LONGEST_SPIN {
                mark_polls(insts, start..end + 1, policy, &mut all);
            }
        }
        let reads_lds_flag =
            |(inst, it): (&Inst, &Atomicity)| matches!(inst.unit(), Unit::Ds | Unit::Flat) && it.acquires();
        Atomicities {
            policy,
            dead_words: dead_words(&code.kernel.graph),
            has_compare_exchange: all.iter().any(|it| it.is_compare_exchange),
            has_lds_flags: insts.iter().zip(&all).any(reads_lds_flag),
            insts: all,
        }
    }
}

fn by_bits(inst: &Inst, policy: Policy) -> Atomicity {
    if !inst.is(Traits::LOAD | Traits::STORE | Traits::ATOMIC) {
        return Atomicity::default();
    }
    let shown = if inst.is(Traits::ATOMIC) { Scope::Agent } else { policy.scope(inst) };
    Atomicity {
        shown,
        possible: shown.max(policy.scope_without_bits(inst)),
        polls: false,
        returns: inst.regs(Role::Dst).is_some(),
        is_cached: policy.action(inst) == Some(Action::Load(Level::Vector)),
        is_compare_exchange: inst.is(Traits::ATOMIC) && inst.mnemonic().contains("cmpswap"),
    }
}

/// Whether a branch of a loop depends on the result of its instruction number `place`.
fn decides_branch(looped: &[Inst], place: usize) -> bool {
    let mut needed = Liveness::default();
    // Two trips, backwards, since the value may be tested only in the next.
    let trip = looped[place + 1..].iter().chain(&looped[..=place]);
    let is_needed = |inst: &Inst, needed: &Liveness| inst.results().any(|result| is_read(result.regs(), needed));
    for inst in trip.clone().chain(trip).rev() {
        let is_branch = matches!(inst.kind(), Kind::BranchIf(_));
        if !is_branch && !is_needed(inst, &needed) {
            continue;
        }
        if std::ptr::eq(inst, &looped[place]) {
            return true;
        }
        if matches!(inst.kind(), Kind::BranchIf(Condition::ExecZero(_))) {
            needed.read(Regs::EXEC);
        }
        needed.step_back(inst, &[Regs::ALL]);
    }
    false
}

/// Marks the accesses that `body` repeats at one address and branches on, if it has no store and no barrier.
fn mark_polls(insts: &[Inst], body: Range<usize>, policy: Policy, all: &mut [Atomicity]) {
    let looped = &insts[body.clone()];
    let does_work = |inst: &Inst| {
        let is_store = inst.is(Traits::STORE) && !inst.is(Traits::ATOMIC) && inst.unit() != Unit::Scratch;
        is_store || matches!(inst.kind(), Kind::Barrier | Kind::BarrierSignal | Kind::BarrierWait)
    };
    if looped.iter().any(does_work) {
        return;
    }
    // Beside an atomic, a load is only a first guess for it.
    let has_atomic = looped.iter().any(|inst| inst.is(Traits::ATOMIC));
    let invalidates = |level: Level| {
        let drops = |action| matches!(action, Action::Maintain { invalidates, .. } if invalidates.contains(&level));
        looped.iter().filter_map(|inst| policy.action(inst)).any(drops)
    };
    let results = |inst: &Inst| Vec::from_iter(inst.results().flat_map(|result| result.regs().iter()));
    let mut varying: HashSet<Reg> = looped.iter().flat_map(results).collect();
    for (place, inst) in body.clone().zip(looped) {
        let inputs = inst.sources().filter(|source| source.role != Role::Data).flat_map(|source| source.regs().iter());
        let is_invariant =
            inputs.filter(|reg| ![Reg::EXEC_LO, Reg::EXEC_HI].contains(reg)).all(|reg| !varying.contains(&reg));
        let reads_memory = all[place].returns;
        for reg in results(inst) {
            if is_invariant && !reads_memory {
                varying.remove(&reg)
            } else {
                varying.insert(reg)
            };
        }
        if !(is_invariant
            && reads_memory
            && inst.is(Traits::ATOMIC) == has_atomic
            && decides_branch(looped, place - body.start))
        {
            continue;
        }
        let reach = match policy.action(inst) {
            Some(Action::Load(level)) if level >= Level::L2 || invalidates(level) => Scope::Agent,
            Some(Action::Load(Level::Vector)) if !policy.splits_workgroups => Scope::Workgroup,
            _ => Scope::Wave,
        };
        // A compiler that rotates the loop leaves a copy of the access before it.
        let is_copy = |other: &Inst| {
            other.mnemonic() == inst.mnemonic() && other.field(Field::Offset) == inst.field(Field::Offset)
        };
        let before = (body.start.saturating_sub(LONGEST_SPIN / 4)..body.start).rfind(|&place| all[place].returns);
        for place in before.filter(|&place| is_copy(&insts[place])).into_iter().chain([place]) {
            all[place] = Atomicity { polls: true, shown: all[place].shown.max(reach), ..all[place] };
        }
    }
}
