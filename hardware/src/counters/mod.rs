//! The memory counters: what raises them, in what order they fall, and what must wait for them.
//!
//! A memory instruction takes a [`Slot`] on one or more counters and makes [`Claim`]s. Take each
//! instruction of a path in this order:
//!
//! 1. Its [`Effect::waits`] end each claim whose [`Slot::proving_count`] is at least the
//!    threshold, and [`Counters::release`] may end others.
//! 2. Each claim in a queue that it [`Effect::enters`] grows one older. One as old as its
//!    counter's capacity is complete, since a full counter stalls issue; see [`Counters::finds_full`].
//! 3. It may be in [`Counters::conflict`] with a claim that still stands.
//! 4. Its own [`Counters::claims`] begin.
//! 5. A call to unknown code waits for [`Counters::call_drains`], and then any call adds
//!    [`Counters::claims_after`].

mod claims;
mod conflicts;
mod ordering;
mod waits;

use analysis::addresses::{Addresses, Overlap};
use analysis::flow::{Exit, Graph, InstIndex, Step};
use claims::CounterUse;
pub(super) use claims::vector_queue;
pub use claims::{Claim, Nature, Queue, Slot, is_lds_copy};
pub use conflicts::{AT_BARRIER, AT_RETURN, COPY_OVERLAP, Conflict, Weight};
use decoder::class::Condition;
use decoder::{Feature, Inst, Kind, Reg, RegDigest, Regs, Traits, Unit};
pub use ordering::ordering;
pub use waits::{Counter, LackingWaits, Waits, Wanted};

citations! {
    pub SATURATION = "counter-saturation",
        "without it the operation is complete only because a full counter stalls issue",
        "AMD's RDNA4 guide documents the stall; LLVM and ACO don't rely on it";
    pub IMPLIED_DRAIN = "implied-xcnt",
        "without it the sources are safe only because a branch, barrier, message, register access or bank switch drains xcnt",
        "LLVM 23 relies on that; LLVM 22 does not";
}

pub(super) static ALL_CITED: [&[&super::Citation]; 3] = [CITED, conflicts::CITED, ordering::CITED];

/// What one instruction does to the counters.
#[derive(Clone, Copy, Debug)]
pub struct Effect {
    /// What it waits for before it issues.
    pub waits: Waits,
    /// Whether it waits, takes a slot or may release a claim. If not, steps 1, 2 and 4 do nothing.
    pub is_active: bool,
    /// Whether it has any [`Counters::slots`].
    pub takes_slots: bool,
    /// Whether it can conflict with a claim with which it shares no register.
    pub meets_memory: bool,
    /// Whether [`Counters::release`] can hold for it, but for a return.
    pub may_release: bool,
    /// The registers that it may touch.
    pub touched: RegDigest,
    queues: u32,
    /// Where its slots and its claims end, in the lists of all of them.
    ends: (u32, u32),
}

impl Effect {
    /// Whether it is sure to take a place in a queue.
    #[inline]
    pub fn enters(&self, queue: Queue) -> bool {
        self.queues >> queue as u32 & 1 != 0
    }
}

/// Whether an instruction ends a claim with no wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Release {
    /// The claim stands until a wait ends it.
    No,
    /// The claim ends, according to some sources ([`IMPLIED_DRAIN`]). They are believed.
    Disputed,
    /// The claim ends, and no source denies it.
    Yes,
}

/// The counter facts for each instruction of a graph.
#[derive(Clone, Debug)]
pub struct Counters<'a> {
    graph: &'a Graph,
    addresses: Addresses,
    effects: Vec<Effect>,
    slots: Vec<Slot>,
    claims: Vec<Claim>,
    capacities: [u8; Counter::ALL.len()],
}

impl<'a> Counters<'a> {
    /// The facts, where a flat access with an unknown address may reach LDS.
    pub fn new(graph: &'a Graph) -> Counters<'a> {
        Counters::build(graph, Addresses::of(graph), Overlap::Unknown)
    }

    /// The facts if every such access goes to global memory, as LLVM may know it to; `None` if
    /// there is no such access. A fault that these facts don't show is only a warning.
    pub fn if_flat_is_global(&self) -> Option<Counters<'a>> {
        let is_open = |(index, inst): (InstIndex, &Inst)| {
            inst.unit() == Unit::Flat && self.addresses.flat_in_lds(index) == Overlap::Unknown
        };
        InstIndex::enumerate(&self.graph.insts)
            .any(is_open)
            .then(|| Self::build(self.graph, self.addresses.clone(), Overlap::Never))
    }

    fn build(graph: &'a Graph, addresses: Addresses, unknown_flat: Overlap) -> Counters<'a> {
        let target = &graph.target;
        let has_write_back = graph.insts.iter().any(|inst| claims::writes_back(target, inst));
        let replays = target.has(Feature::Xcnt);
        let (mut slots, mut claims) = (Vec::new(), Vec::new());
        let mut effects = Vec::with_capacity(graph.insts.len());
        for (index, inst) in InstIndex::enumerate(&graph.insts) {
            let waits = Waits::of(target, inst);
            let (mut queues, mut in_lds, earlier_slots) = (0, Overlap::Never, slots.len());
            if CounterUse::is_possible(inst) {
                if inst.unit() == Unit::Flat {
                    let shown = addresses.flat_in_lds(index);
                    in_lds = if shown == Overlap::Unknown { unknown_flat } else { shown };
                }
                let issue = CounterUse::of(target, inst, in_lds);
                queues = issue.slots.iter().fold(0, |all, slot| all | 1 << slot.queue as u32);
                slots.extend(issue.slots.into_iter().filter(|slot| slot.queue != Queue::Invalidate));
                claims.extend(issue.claims);
            }
            let meets_memory = match inst.kind() {
                Kind::Barrier | Kind::BarrierSignal => true,
                Kind::Message => inst.frees_vgprs(target),
                Kind::BranchIf(Condition::VccZero(_)) => target.has(Feature::SmemVcczBug),
                _ if replays && conflicts::needs_translation(inst).is_some() => true,
                _ => has_write_back && conflicts::may_be_flag(target, inst),
            };
            let may_release = inst.kind() == Kind::BarrierWait || replays && (drains_replays(inst) || queues != 0);
            let is_active = queues != 0 || may_release || !waits.is_none();
            effects.push(Effect {
                waits,
                is_active,
                takes_slots: slots.len() > earlier_slots,
                meets_memory,
                may_release,
                touched: inst.accesses().iter().fold(RegDigest::default(), |all, a| all.and(RegDigest::of(a.reach()))),
                queues: if inst.is(Traits::MAY_BE_SKIPPED) { 0 } else { queues },
                ends: (slots.len() as u32, claims.len() as u32),
            });
        }
        Counters { graph, addresses, effects, slots, claims, capacities: Counter::ALL.map(|c| c.capacity(target)) }
    }

    /// The graph that these facts are about.
    #[inline]
    pub fn graph(&self) -> &'a Graph {
        self.graph
    }

    /// [`Counter::capacity`] on this target.
    #[inline]
    pub fn capacity(&self, counter: Counter) -> u8 {
        self.capacities[counter as usize]
    }

    /// What an instruction does to the counters.
    #[inline]
    pub fn effect(&self, index: InstIndex) -> &Effect {
        &self.effects[index]
    }

    #[inline]
    fn starts(&self, index: InstIndex) -> (u32, u32) {
        index.preceding().next().map_or((0, 0), |before| self.effect(before).ends)
    }

    /// The places that an instruction takes unless VSKIP skips it, one on each counter that it raises. A wide
    /// scalar load may take more, but the sources differ on how many, so no wait may count on it.
    #[inline]
    pub fn slots(&self, index: InstIndex) -> &[Slot] {
        &self.slots[self.starts(index).0 as usize..self.effect(index).ends.0 as usize]
    }

    /// Whether an instruction stalls until the operation of this age in `slot` is complete: that and the younger ones
    /// of its queue fill the counter, and the instruction needs a place there, in whichever queue.
    #[inline]
    pub fn finds_full(&self, index: InstIndex, slot: Slot, age: u8) -> bool {
        age + 1 == self.capacity(slot.counter)
            && slot.queue.is_ordered()
            && self.slots(index).iter().any(|own| own.counter == slot.counter && self.effect(index).enters(own.queue))
    }

    /// What an instruction claims until it completes.
    #[inline]
    pub fn claims(&self, index: InstIndex) -> &[Claim] {
        &self.claims[self.starts(index).1 as usize..self.effect(index).ends.1 as usize]
    }

    /// Whether `step` ends `claim` with no wait, before it touches its own operands.
    #[inline]
    pub fn release(&self, claim: &Claim, Step { inst, exit, .. }: Step) -> Release {
        let yes_if = |condition| if condition { Release::Yes } else { Release::No };
        match claim.slot.queue {
            // Going from scalar to vector memory, or back, drains xcnt.
            Queue::VectorReplay | Queue::UnsureReplay if inst.unit() == Unit::Smem => Release::Yes,
            _ if self.supersedes(claim, inst) => Release::Yes,
            Queue::ScalarReplay if inst.unit().is_vmem() => Release::Yes,
            _ if claim.slot.counter == Counter::X && drains_replays(inst) => Release::Disputed,
            Queue::Scalar if inst.kind() == Kind::BarrierWait => {
                yes_if(claim.subject.is_some() && claim.subject == claims::barrier_id(inst))
            }
            Queue::Unknown => yes_if(exit == Exit::Return && claim.nature.contains(Nature::FOR_CALLEE)),
            _ => Release::No,
        }
    }

    /// Whether the release of `claim` by `inst` takes no time: it is a load into the one register
    /// held. Its own claim on that register lasts longer, since accesses are translated in order.
    #[inline]
    pub fn supersedes(&self, claim: &Claim, inst: &Inst) -> bool {
        claim.slot.queue == Queue::VectorReplay && inst.unit().is_vmem() && inst.writes(claim.regs)
    }

    /// What a call to unknown code has waited for when it returns.
    pub fn call_drains(&self) -> Waits {
        Waits::drain(&self.graph.target, Counter::is_drained_by_calls)
    }

    /// What may be in flight where the function starts: for a kernel, nothing.
    pub fn claims_at_entry(&self) -> Vec<Claim> {
        let target = &self.graph.target;
        let vectors = Regs::new(Reg::AGPR0, Reg::COUNT as u16 - Reg::AGPR0.0);
        let pending = |counter| match counter {
            Counter::Ds if !target.has(Feature::SplitCounters) => (Regs::ALL, Nature::empty()),
            Counter::Load | Counter::Ds | Counter::Sample | Counter::Bvh => (vectors, Nature::empty()),
            Counter::Km => (Regs::new(Reg::sgpr(0), Reg::SCC.0), Nature::empty()),
            Counter::Exp if !target.has(Feature::ComputeOnly) => (vectors, Nature::HOLDS),
            _ => (Regs::NONE, Nature::empty()),
        };
        self.unknown_claims(|counter| (!self.graph.is_entry).then(|| pending(counter)))
    }

    /// What the calling convention allows to be in flight after `exit`. These claim no register.
    pub fn claims_after(&self, exit: Exit) -> Vec<Claim> {
        self.unknown_claims(|counter| match exit {
            Exit::Call => Some((Regs::NONE, Nature::FOR_CALLEE)),
            Exit::UnknownCall if !counter.is_drained_by_calls() => Some((Regs::NONE, Nature::empty())),
            _ => None,
        })
    }

    fn unknown_claims(&self, select: impl Fn(Counter) -> Option<(Regs, Nature)>) -> Vec<Claim> {
        let present = Counter::ALL.into_iter().filter(|&counter| self.capacity(counter) > 0);
        present
            .filter_map(|counter| {
                let (regs, nature) = select(counter)?;
                Some(Claim {
                    slot: Slot { counter, queue: Queue::Unknown },
                    or_slot: None,
                    regs,
                    nature,
                    subject: None,
                })
            })
            .collect()
    }
}

/// Whether gfx1250 is said to drain xcnt at this instruction.
fn drains_replays(inst: &Inst) -> bool {
    use Kind::*;
    matches!(inst.kind(), Branch | BranchIf(_) | Call | SetPc | SwapPc | AddPc | Rfe | Trap)
        || matches!(inst.kind(), BarrierSignal | BarrierWait | Message | MessageReturn | GetReg | SetReg | SetVgprMsb)
}
