//! The memory legalizer: lowers fences and atomic, volatile and nontemporal accesses to cache-policy bits,
//! waits, invalidates and write-backs. The contract is the memory model in LLVM's AMDGPUUsage.
//!
//! ```
//! use decoder::{Inst, Target};
//! use passes::memory::{Legalizer, Mode, Order, Request, Scope};
//!
//! let target: Target = "gfx942".parse()?;
//! let load = Inst::parse(&target, "global_load_dword v1, v0, s[0:1]")?;
//! let lowering = Legalizer::new(&target, Mode::Cu)?.access(&load, Request::sync(Order::Acquire, Scope::Agent))?;
//!
//! let text: Vec<String> = lowering.instructions().iter().map(|inst| inst.text(&target).to_string()).collect();
//! assert_eq!(text, ["global_load_dword v1, v0, s[0:1] sc1", "s_waitcnt vmcnt(0)", "buffer_inv sc1"]);
//! assert_eq!(lowering.without(2).instructions().len(), 2);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod families;
mod in_flight;
mod lowering;
mod merge;
mod request;

use decoder::{Feature, Inst, Role, Target, Traits, Unit};
use families::{Family, Policy, Reach};
use hardware::counters::Counter;
pub use in_flight::needed_steps;
pub use lowering::{Lowering, Position, Step};
pub use merge::merge_waits;
pub use request::{Error, Fence, Mode, Order, Request, Scope, Space, names_a_relay};

/// Lowers requests for one target in one mode.
#[derive(Clone, Copy)]
pub struct Legalizer {
    target: Target,
    family: &'static Family,
    mode: Mode,
    has_copies: bool,
    has_relays: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Operation {
    Load,
    Store,
    /// A read-modify-write or a compare-exchange.
    Update,
}

/// The address spaces that an operation touches or orders. Scratch is in neither, since no other wave sees it.
#[derive(Clone, Copy)]
struct Spaces {
    global: bool,
    local: bool,
}

impl Spaces {
    const BOTH: Spaces = Spaces { global: true, local: true };
}

const EVERY_LOAD: [Counter; 3] = [Counter::Load, Counter::Sample, Counter::Bvh];

impl Legalizer {
    /// A legalizer for code that may have any kind of access and release.
    ///
    /// # Errors
    /// If the target lacks the mode.
    pub fn new(target: &Target, mode: Mode) -> Result<Legalizer, Error> {
        if !Mode::on(target).contains(&mode) {
            return Err(Error::Mode(target.processor.name, mode));
        }
        let has_copies = target.has(Feature::LdsDma);
        Ok(Legalizer { target: *target, family: Family::of(target), mode, has_copies, has_relays: true })
    }

    /// For code that has no loads into LDS: no lowering has a [`Step::WaitForCopies`].
    #[must_use]
    pub fn without_copies(self) -> Legalizer {
        Legalizer { has_copies: false, ..self }
    }

    /// For code that has no release wider than a workgroup, and so never passes on to others what one of its waves
    /// has released to another. Up to gfx90a a workgroup's release then needs no wait for vector memory.
    #[must_use]
    pub fn without_relays(self) -> Legalizer {
        Legalizer { has_relays: false, ..self }
    }

    /// Lowers a fence to its waits and cache operations.
    ///
    /// # Errors
    /// If its order is relaxed.
    pub fn fence(&self, Fence { order, scope, space }: Fence) -> Result<Lowering, Error> {
        if order == Order::Relaxed {
            return Err(Error::Order("a fence", order, "acquire, release, acq_rel or seq_cst"));
        }
        let spaces = Spaces { global: space != Some(Space::Local), local: space != Some(Space::Global) };
        let mut steps = Vec::new();
        if let Some(reach) = self.reach(scope) {
            // Any earlier atomic may be the one that an acquire pairs with, even one that returns nothing.
            steps = match order.releases() {
                true => self.release(reach, spaces),
                false => self.complete(reach, order, spaces, &[Counter::Load, self.store_counter()]),
            };
            if order.acquires() && spaces.global {
                steps.extend(self.invalidate(reach));
            }
        }
        Ok(Lowering { target: self.target, access: None, steps: placed(Position::Before, steps).collect() })
    }

    /// Lowers a load, a store, a read-modify-write or a compare-exchange. The order of the last holds whether it
    /// succeeds or fails.
    ///
    /// # Errors
    /// If the memory model has no place for the instruction, or the request doesn't suit its kind of access.
    pub fn access(&self, inst: &Inst, request: Request) -> Result<Lowering, Error> {
        let operation = operation(inst)?;
        let [mut before, on, after] = match request.sync {
            Some((order, scope)) => self.atomic(inst, operation, order, scope)?,
            None if operation == Operation::Update && request != Request::default() => {
                return Err(Error::UnorderedAtomic);
            }
            None if inst.unit() == Unit::Ds => Default::default(),
            None => self.plain(operation, request),
        };
        // A replay after a page fault would repeat the access.
        let is_shared_write = request.sync.is_some() && operation != Operation::Load && inst.unit() != Unit::Scratch;
        if inst.unit().is_vmem() && (request.volatile || is_shared_write) {
            before.extend(self.waits(&[Counter::X]));
        }
        let fits = |step: &Step| match *step {
            Step::Policy(field, value) => inst.with_field(&self.target, field, value.into()).is_some(),
            _ => true,
        };
        if !on.iter().all(fits) {
            return Err(Error::Outside("an access that has no cache-policy bits"));
        }
        let steps =
            placed(Position::Before, before).chain(placed(Position::On, on)).chain(placed(Position::After, after));
        Ok(Lowering { target: self.target, access: Some(*inst), steps: steps.collect() })
    }

    /// The steps before, on and after an atomic access.
    fn atomic(&self, inst: &Inst, operation: Operation, order: Order, scope: Scope) -> Result<[Vec<Step>; 3], Error> {
        let policies = match (operation, order) {
            (Operation::Load, Order::Release | Order::AcqRel) => {
                return Err(Error::Order("a load", order, "relaxed, acquire or seq_cst"));
            }
            (Operation::Store, Order::Acquire | Order::AcqRel) => {
                return Err(Error::Order("a store", order, "relaxed, release or seq_cst"));
            }
            (Operation::Load, _) => self.family.load,
            (Operation::Store, _) => self.family.store,
            (Operation::Update, _) => self.family.update,
        };
        // No wave outside these scopes can read what it writes, or write what it reads.
        let scope = match inst.unit() {
            Unit::Scratch => Scope::Wavefront,
            Unit::Ds => scope.min(Scope::Workgroup),
            _ => scope,
        };
        let Some(reach) = self.reach(scope) else { return Ok(Default::default()) };
        let own = Spaces {
            global: inst.unit() != Unit::Ds,
            // A workgroup in tgsplit mode has no LDS for a flat address to point to.
            local: inst.unit() == Unit::Ds || inst.unit() == Unit::Flat && self.mode != Mode::TgSplit,
        };
        let before = match operation {
            _ if !order.releases() => Vec::new(),
            Operation::Load => self.drain(reach, Spaces::BOTH),
            _ => self.release(reach, Spaces::BOTH),
        };
        let on = if own.global { policy(policies[reach as usize]).collect() } else { Vec::new() };
        let mut after = Vec::new();
        if order.acquires() && operation != Operation::Store {
            let returns = operation == Operation::Load || inst.regs(Role::Dst).is_some();
            after = self.complete(reach, order, own, &[if returns { Counter::Load } else { self.store_counter() }]);
            after.extend(self.invalidate(reach));
        }
        Ok([before, on, after])
    }

    /// The steps before, on and after a load or store of vector memory that is not atomic.
    fn plain(&self, operation: Operation, request: Request) -> [Vec<Step>; 3] {
        let (family, stores) = (self.family, operation == Operation::Store);
        let [mut before, mut on, mut after] = [const { Vec::new() }; 3];
        if request.nontemporal && (family.has_hints || !request.volatile) {
            on.extend(policy(family.nontemporal[usize::from(stores)]));
        }
        if request.volatile {
            on.extend(policy(family.volatile[usize::from(stores)]));
            after = if stores { self.waits(&[self.store_counter()]) } else { self.waits(&EVERY_LOAD) };
            if stores && family.drains_before_system_store {
                before = [self.waits(&EVERY_LOAD), self.waits(&[Counter::Store, Counter::Km])].concat();
            }
        }
        [before, on, after]
    }

    /// Makes all earlier accesses visible within `reach`.
    fn release(&self, reach: Reach, spaces: Spaces) -> Vec<Step> {
        let mut steps = Vec::new();
        if let Some(write_back) = self.family.write_back[reach as usize].filter(|_| spaces.global) {
            if self.family.reorders_cache_operations {
                steps = self.waits(&[Counter::Load, Counter::Store]);
            }
            steps.push(Step::WriteBack(write_back));
        }
        // A wider release by another wave waits only for that wave's accesses, unless it writes back.
        let is_relayed = self.has_relays && self.family.write_back[Reach::Agent as usize].is_none();
        let reach = if is_relayed { reach.max(self.family.release_waits) } else { reach };
        steps.extend(self.drain(reach, spaces));
        steps
    }

    /// Completes all earlier accesses.
    fn drain(&self, reach: Reach, spaces: Spaces) -> Vec<Step> {
        let counters = [Counter::Load, Counter::Store, Counter::Sample, Counter::Bvh];
        let mut steps = self.complete(reach, Order::Release, spaces, &counters);
        if spaces.local && self.has_copies && !steps.contains(&Step::Wait(Counter::Load)) {
            steps.push(Step::WaitForCopies);
        }
        steps
    }

    /// Waits for LDS, and for some counters of vector memory unless one cache keeps those accesses in order.
    fn complete(&self, reach: Reach, order: Order, spaces: Spaces, vector: &[Counter]) -> Vec<Step> {
        let from = if order.releases() { self.family.release_waits } else { self.family.acquire_waits };
        let mut steps = if spaces.global && reach >= from { self.waits(vector) } else { Vec::new() };
        steps.dedup();
        steps.extend(spaces.local.then_some(Step::Wait(Counter::Ds)));
        steps
    }

    fn invalidate(&self, reach: Reach) -> Vec<Step> {
        let mut steps: Vec<_> = self.family.invalidate[reach as usize].iter().map(|&it| Step::Invalidate(it)).collect();
        if self.family.reorders_cache_operations && !steps.is_empty() {
            steps.push(Step::Wait(Counter::Load));
        }
        steps
    }

    /// Waits for those of some counters that the target has.
    fn waits(&self, counters: &[Counter]) -> Vec<Step> {
        counters.iter().filter(|counter| counter.capacity(&self.target) > 0).map(|&it| Step::Wait(it)).collect()
    }

    fn store_counter(&self) -> Counter {
        store_counter(&self.target)
    }

    /// None for a wave, whose own accesses are in order.
    fn reach(&self, scope: Scope) -> Option<Reach> {
        match scope {
            Scope::Wavefront => None,
            Scope::Workgroup if self.mode == Mode::Cu => Some(Reach::Cu),
            Scope::Workgroup => Some(Reach::Split),
            Scope::Agent => Some(Reach::Agent),
            Scope::System => Some(Reach::System),
        }
    }
}

fn store_counter(target: &Target) -> Counter {
    if Counter::Store.capacity(target) > 0 { Counter::Store } else { Counter::Load }
}

fn operation(inst: &Inst) -> Result<Operation, Error> {
    match inst.unit() {
        _ if !inst.is(Traits::LOAD | Traits::STORE) => Err(Error::NoAccess(inst.mnemonic())),
        Unit::Smem => Err(Error::Outside("a scalar access, whose cache is not coherent; use a vector access")),
        _ if inst.is(Traits::GDS) => Err(Error::Outside("GDS")),
        _ if inst.is(Traits::TO_LDS | Traits::FROM_LDS) => Err(Error::Outside("a copy between memory and LDS")),
        _ if inst.is(Traits::SAMPLER | Traits::MSAA | Traits::BVH) => Err(Error::Outside("a sample or a ray query")),
        unit if !unit.is_vmem() && unit != Unit::Ds => Err(Error::NoAccess(inst.mnemonic())),
        _ if inst.is(Traits::ATOMIC) => Ok(Operation::Update),
        _ if inst.is(Traits::STORE) => Ok(Operation::Store),
        _ => Ok(Operation::Load),
    }
}

fn policy(fields: Policy) -> impl Iterator<Item = Step> {
    fields.iter().map(|&(field, value)| Step::Policy(field, value))
}

fn placed(place: Position, steps: Vec<Step>) -> impl Iterator<Item = (Position, Step)> {
    steps.into_iter().map(move |step| (place, step))
}
