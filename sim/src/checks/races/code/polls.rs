//! Finds the spin loops of a kernel, and the accesses that they repeat.

use super::AccessFacts;
use super::results::{is_needed, need_condition};
use crate::caches::{Action, Level, Policy, Scope};
use analysis::flow::{Graph, InstIndex};
use analysis::liveness::Liveness;
use analysis::loops::{self, WrittenLoop};
use decoder::{Field, Inst, Kind, Reg, RegSet, Regs, Traits, Unit};

/// No longer loop is taken for a spin loop, in instructions.
const LONGEST_SPIN: usize = 128;
/// The first trip of a rotated loop starts at most this many instructions before it.
const LONGEST_FIRST_TRIP: usize = 32;

/// Marks each access that a loop with no store and no barrier repeats with the same operands, and branches on.
pub(super) fn mark(graph: &Graph, policy: Policy, facts: &mut [AccessFacts]) {
    let does_work = |inst: &Inst| {
        let is_store = inst.is(Traits::STORE) && !inst.is(Traits::ATOMIC) && inst.unit() != Unit::Scratch;
        is_store || matches!(inst.kind(), Kind::Barrier | Kind::BarrierSignal | Kind::BarrierWait)
    };
    for WrittenLoop { body, entry_edges, .. } in loops::as_written(graph) {
        let places = Vec::from_iter(body.iter().flat_map(|block| block.positions()).take(LONGEST_SPIN + 1));
        let trip = Vec::from_iter(places.iter().map(|&place| &graph.insts[place]));
        if trip.len() > LONGEST_SPIN || trip.iter().copied().any(does_work) {
            continue;
        }
        // Beside an atomic, a load is only a first guess for it.
        let has_atomic = trip.iter().any(|inst| inst.is(Traits::ATOMIC));
        let reads_memory = Vec::from_iter(places.iter().map(|&place| facts[place].returns));
        for step in repeated_reads(&trip, &reads_memory) {
            // The value may be tested only in the next trip.
            let (inst, following) = (trip[step], [&trip[step + 1..], &trip[..]].concat());
            if inst.is(Traits::ATOMIC) != has_atomic || !decides_branch(inst, &following) {
                continue;
            }
            let copies = entry_edges.iter().filter_map(|&(before, _)| first_trip(graph, facts, before, inst, &trip));
            for place in Vec::from_iter(copies.chain([places[step]])) {
                let shown = facts[place].shown.max(reach(inst, &trip, policy));
                facts[place] = AccessFacts { polls: true, acquires: true, shown, ..facts[place] };
            }
        }
    }
}

/// The steps of a trip that read memory, with the same operands in every trip.
fn repeated_reads(trip: &[&Inst], reads_memory: &[bool]) -> Vec<usize> {
    let mut varying = RegSet::default();
    trip.iter().flat_map(|inst| inst.results()).for_each(|result| varying.insert(result.regs()));
    let mut repeated = Vec::new();
    // The second pass knows the constants that a trip sets for the next.
    for _ in 0..2 {
        repeated.clear();
        for (step, inst) in trip.iter().enumerate() {
            let inputs = inst.sources().flat_map(|source| source.regs().iter());
            let mut operands = inputs.filter(|reg| ![Reg::EXEC_LO, Reg::EXEC_HI].contains(reg));
            let is_invariant = operands.all(|reg| !varying.overlaps(Regs::one(reg)));
            for result in inst.results() {
                if is_invariant && !reads_memory[step] {
                    varying.remove(result.regs());
                } else {
                    varying.insert(result.regs());
                }
            }
            repeated.extend((is_invariant && reads_memory[step]).then_some(step));
        }
    }
    repeated
}

/// Whether a branch among the instructions that follow `access` depends on its result.
fn decides_branch(access: &Inst, following: &[&Inst]) -> bool {
    let mut needed = Liveness::default();
    for inst in following.iter().rev() {
        if matches!(inst.kind(), Kind::BranchIf(_)) {
            need_condition(inst, &mut needed);
        } else if is_needed(inst, &needed) {
            needed.step_back(inst, &[Regs::ALL]);
        }
    }
    is_needed(access, &needed)
}

/// The place of the copy of `poll` that a compiler leaves in the code up to `before` when it rotates the loop.
fn first_trip(graph: &Graph, facts: &[AccessFacts], before: InstIndex, poll: &Inst, trip: &[&Inst]) -> Option<usize> {
    let end = before.position() + 1;
    let place = (end.saturating_sub(LONGEST_FIRST_TRIP)..end).rfind(|&place| facts[place].returns)?;
    let copy = &graph.insts[place];
    let is_alike = copy.mnemonic() == poll.mnemonic() && copy.field(Field::Offset) == poll.field(Field::Offset);
    let following = Vec::from_iter(graph.insts[place + 1..end].iter().chain(trip.iter().copied()));
    (is_alike && decides_branch(copy, &following)).then_some(place)
}

/// The waves whose writes a load is sure to see, if this trip repeats it for long enough.
fn reach(load: &Inst, trip: &[&Inst], policy: Policy) -> Scope {
    let invalidates = |level: Level| {
        let drops = |action| matches!(action, Action::Maintain { invalidates, .. } if invalidates.contains(&level));
        trip.iter().filter_map(|inst| policy.action(inst)).any(drops)
    };
    match policy.action(load) {
        Some(Action::Load(level)) if level >= Level::L2 || invalidates(level) => Scope::Agent,
        Some(Action::Load(Level::Vector)) if !policy.splits_workgroups => Scope::Workgroup,
        _ => Scope::Wave,
    }
}
