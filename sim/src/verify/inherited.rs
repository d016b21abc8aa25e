//! Which mitigations may serve a hazard that other code has left open: a caller, or an unknown callee.
//!
//! A function is judged alone, so it can't see that hazard. Advice to delete such a mitigation would break its caller.
//! The same goes for the code before a fragment and for code that only another build has, which may also leave memory
//! operations in flight.

use analysis::flow::{BlockIndex, Exit, Graph, InstIndex};
use decoder::{Feature, Inst, Target};
use hardware::counters::Waits;
use hardware::hazards::mitigations::Mitigation;
use hardware::hazards::{self, AluField, AluWaits, LONGEST_RULE};

/// How far any such hazard may be from its end.
#[derive(Clone, Copy, PartialEq, Eq)]
struct InheritedHazards {
    wait_states: u8,
    valus: u8,
    /// The fields that no ALU wait has drained since, by their numbers. Time ends none of their hazards.
    fields: u8,
    /// Whether no scalar filler has passed.
    wants_salu: bool,
}

fn fields(select: impl Fn(AluField) -> bool) -> u8 {
    AluField::ALL.into_iter().filter(|&field| select(field)).map(|field| 1 << field as u8).sum()
}

impl InheritedHazards {
    const NOTHING: InheritedHazards = InheritedHazards { wait_states: 0, valus: 0, fields: 0, wants_salu: false };
    const ALL: InheritedHazards =
        InheritedHazards { wait_states: LONGEST_RULE, valus: LONGEST_RULE, fields: u8::MAX, wants_salu: true };

    fn join(&mut self, other: &InheritedHazards) -> bool {
        let both = InheritedHazards {
            wait_states: self.wait_states.max(other.wait_states),
            valus: self.valus.max(other.valus),
            fields: self.fields | other.fields,
            wants_salu: self.wants_salu || other.wants_salu,
        };
        std::mem::replace(self, both) != both
    }

    /// Takes in an instruction, and tells whether that may be a mitigation.
    fn step(&mut self, target: &Target, inst: &Inst) -> bool {
        let helps = match Mitigation::of(target, inst) {
            Some(Mitigation::AluWait) => {
                let (waits, open) = (AluWaits::on(target, inst), self.fields);
                self.fields &= !fields(|field| waits.drains(field));
                open & fields(|field| waits.get(field).is_some()) != 0
            }
            Some(Mitigation::Filler) if inst.is_valu() => self.valus > 0,
            Some(Mitigation::Filler) => std::mem::take(&mut self.wants_salu),
            _ => false,
        };
        let is_soon = self.wait_states > 0;
        self.wait_states = self.wait_states.saturating_sub(hazards::wait_states(target, inst));
        self.valus = self.valus.saturating_sub(inst.is_valu().into());
        helps || is_soon
    }
}

/// The instructions that may serve a hazard of a caller or an unknown callee, sorted.
pub(super) fn mitigations(graph: &Graph) -> Vec<InstIndex> {
    let mut found = Vec::new();
    if graph.is_entry && graph.blocks.iter().all(|block| block.exit != Exit::UnknownCall) {
        return found;
    }
    let through = |block, left: &mut InheritedHazards| {
        for step in graph.steps(block) {
            found.extend(left.step(&graph.target, step.inst).then_some(step.index));
            if step.exit == Exit::UnknownCall {
                *left = InheritedHazards::ALL;
            }
        }
    };
    graph.solve(
        if graph.is_entry { &InheritedHazards::NOTHING } else { &InheritedHazards::ALL },
        through,
        InheritedHazards::join,
    );
    sorted(found)
}

/// What unseen code may still want of the waits and nops at some distance from it.
#[derive(Clone, Copy, PartialEq, Eq)]
struct UnseenCodeNeeds {
    hazards: InheritedHazards,
    /// The counters that no wait between has drained, by their numbers.
    counters: u16,
}

impl UnseenCodeNeeds {
    const NOTHING: UnseenCodeNeeds = UnseenCodeNeeds { hazards: InheritedHazards::NOTHING, counters: 0 };
    const ALL: UnseenCodeNeeds = UnseenCodeNeeds { hazards: InheritedHazards::ALL, counters: u16::MAX };

    fn join(&mut self, other: &UnseenCodeNeeds) -> bool {
        let counters = self.counters | other.counters;
        self.hazards.join(&other.hazards) | (std::mem::replace(&mut self.counters, counters) != counters)
    }

    /// Takes in the next instruction away from that code. Tells whether it may serve a hazard, and whether a counter.
    fn step(&mut self, target: &Target, inst: &Inst) -> (bool, bool) {
        let fields = self.hazards.fields;
        let serves_hazard = self.hazards.step(target, inst);
        // On these chips, a read of a register makes hazards of later writes, which no ALU wait between prevents.
        if [Feature::MaskWriteHazard, Feature::SgprReadHazard, Feature::ExpertMode].into_iter().any(|it| target.has(it))
        {
            self.hazards.fields = fields;
        }
        let mut serves_counter = false;
        if Mitigation::of(target, inst) == Some(Mitigation::Wait) && !Waits::is_in_register(inst) {
            for (counter, count) in Waits::of(target, inst).iter() {
                serves_counter |= self.counters & 1 << counter as u16 != 0;
                self.counters &= !(u16::from(count == 0) << counter as u16);
            }
        }
        (serves_hazard, serves_counter)
    }
}

/// The indices of the waits and nops that may serve unseen code before the graph's entry, sorted.
pub(super) fn after_start(graph: &Graph) -> Vec<InstIndex> {
    let mut found = Vec::new();
    let through = |block, wanted: &mut UnseenCodeNeeds| {
        for step in graph.steps(block) {
            let (serves_hazard, serves_counter) = wanted.step(&graph.target, step.inst);
            // As at a function's entry, other code can't count on a counter wait for its wait state.
            let is_counter_wait = Mitigation::of(&graph.target, step.inst) == Some(Mitigation::Wait);
            found.extend((serves_counter || serves_hazard && !is_counter_wait).then_some(step.index));
        }
    };
    graph.solve(&UnseenCodeNeeds::ALL, through, UnseenCodeNeeds::join);
    sorted(found)
}

/// The indices of the waits and nops that may serve unseen code, before or after them, at each address for which
/// `has_unseen_code` holds. They are sorted.
pub(super) fn around(graph: &Graph, has_unseen_code: impl Fn(u64) -> bool) -> Vec<InstIndex> {
    let mut found = Vec::new();
    // `near` is the end of the instruction that a walk meets first, and `far` the other.
    let mut pass = |wanted: &mut UnseenCodeNeeds, index: InstIndex, [near, far]: [u64; 2]| {
        if has_unseen_code(near) {
            *wanted = UnseenCodeNeeds::ALL;
        }
        let (serves_hazard, serves_counter) = wanted.step(&graph.target, &graph.insts[index]);
        found.extend((serves_hazard || serves_counter).then_some(index));
        if has_unseen_code(far) {
            *wanted = UnseenCodeNeeds::ALL;
        }
    };
    let start = |index: InstIndex| graph.addresses[index];
    let end = |index: InstIndex| start(index) + u64::from(graph.insts[index].size());

    let forward = |block: BlockIndex, wanted: &mut UnseenCodeNeeds| {
        graph.blocks[block].insts.iter().for_each(|index| pass(wanted, index, [start(index), end(index)]));
    };
    graph.solve(&UnseenCodeNeeds::NOTHING, forward, UnseenCodeNeeds::join);

    let mut at_block_start = vec![UnseenCodeNeeds::NOTHING; graph.blocks.len()];
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for (number, block) in graph.blocks.iter().enumerate().rev() {
            let mut wanted = UnseenCodeNeeds::NOTHING;
            block.next.iter().for_each(|&next| _ = wanted.join(&at_block_start[next]));
            block.insts.iter().rev().for_each(|index| pass(&mut wanted, index, [end(index), start(index)]));
            has_changed |= at_block_start[number].join(&wanted);
        }
    }
    sorted(found)
}

fn sorted(mut indices: Vec<InstIndex>) -> Vec<InstIndex> {
    indices.sort_unstable();
    indices.dedup();
    indices
}
