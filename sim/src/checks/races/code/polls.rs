//! Finds the spin loops of a kernel, and the accesses that they repeat.

use super::AccessFacts;
use super::results::{is_needed, need_condition};
use crate::caches::{Action, Level, Policy, Scope};
use analysis::flow::{Exit, Graph, InstIndex, InstRange};
use analysis::liveness::Liveness;
use analysis::loops::{self, WrittenLoop};
use decoder::{Field, Inst, Kind, Reg, RegSet, Regs, Traits, Unit};
use hashbrown::HashMap;

/// No longer loop is taken for a spin loop, in instructions.
const LONGEST_SPIN: usize = 128;
/// The first trip of a rotated loop starts at most this many instructions before it.
const LONGEST_FIRST_TRIP: usize = 32;

/// An instruction on the way through a loop.
#[derive(Clone, Copy)]
struct Step<'g> {
    inst: &'g Inst,
    /// If it is a conditional branch that stays in the trip either way, how many steps it jumps over.
    skips: Option<usize>,
}

/// Marks each access that decides whether a spin loop ends. Such a loop has no store and no barrier, and reads the same
/// addresses in every trip.
pub(super) fn mark(graph: &Graph, policy: Policy, facts: &mut [AccessFacts]) {
    let does_work = |inst: &Inst| {
        let is_store = inst.is(Traits::STORE) && !inst.is(Traits::ATOMIC) && inst.unit() != Unit::Scratch;
        is_store || matches!(inst.kind(), Kind::Barrier | Kind::BarrierSignal | Kind::BarrierWait)
    };
    let (successors, helpers) = (successors(graph), helpers(graph));
    for WrittenLoop { body, entry_edges, .. } in loops::as_written(graph) {
        let blocks = body.iter().flat_map(|block| [block].into_iter().chain(helpers.get(&block.last().position())));
        let places = Vec::from_iter(blocks.flat_map(|block| block.positions()).take(LONGEST_SPIN + 1));
        let trip = Vec::from_iter(places.iter().map(|&place| &graph.insts[place]));
        if trip.len() > LONGEST_SPIN || trip.iter().copied().any(does_work) {
            continue;
        }
        let reads_memory = Vec::from_iter(places.iter().map(|&place| facts[place].returns));
        let repeated = repeated_reads(&trip, &reads_memory);
        // A loop that goes on to other addresses works through data, as a search or a work queue does.
        if repeated.len() < reads_memory.iter().filter(|&&reads| reads).count() {
            continue;
        }
        // Beside an atomic that returns a value, a load is only a first guess for it.
        let has_atomic = repeated.iter().any(|&step| trip[step].is(Traits::ATOMIC));
        let steps = steps_of(graph, &places, &successors);
        for step in repeated {
            // The value may be tested only in the next trip.
            let (inst, following) = (trip[step], [&steps[step + 1..], &steps[..]].concat());
            if inst.is(Traits::ATOMIC) != has_atomic || !decides_exit(inst, &following) {
                continue;
            }
            let copies = entry_edges.iter().filter_map(|&(before, _)| first_trip(graph, facts, before, inst, &steps));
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

/// By the place of each call of a function with no branch, that function.
fn helpers(graph: &Graph) -> HashMap<usize, InstRange> {
    let calls = graph.blocks.iter().filter(|block| block.exit == Exit::Call).filter_map(|block| {
        let [callee] = block.next[..] else { return None };
        let insts = graph.blocks[callee].insts;
        (graph.insts[insts.last().position()].kind() == Kind::SetPc).then_some((block.insts.last().position(), insts))
    });
    calls.collect()
}

/// By the place of each conditional branch, the places where it can go on.
fn successors(graph: &Graph) -> HashMap<usize, Vec<usize>> {
    let branches = graph.blocks.iter().filter_map(|block| {
        let last = block.insts.last().position();
        let next = block.next.iter().map(|&next| graph.blocks[next].insts.start.position());
        matches!(graph.insts[last].kind(), Kind::BranchIf(_)).then(|| (last, Vec::from_iter(next)))
    });
    branches.collect()
}

/// The trip through the instructions at `places`.
fn steps_of<'g>(graph: &'g Graph, places: &[usize], successors: &HashMap<usize, Vec<usize>>) -> Vec<Step<'g>> {
    let skips = |step: usize| {
        let distance = |next: usize| places[step + 1..].iter().position(|&place| place == next);
        successors.get(&places[step])?.iter().try_fold(0, |most, &next| Some(distance(next)?.max(most)))
    };
    (0..places.len()).map(|step| Step { inst: &graph.insts[places[step]], skips: skips(step) }).collect()
}

/// Whether the result of `access` has a say in where the steps that follow it leave their loop.
fn decides_exit(access: &Inst, following: &[Step]) -> bool {
    let mut needed = Liveness::default();
    // How many of the next steps have no say. A branch that jumps over only those has none either.
    let mut idle_steps = 0;
    for &Step { inst, skips } in following.iter().rev() {
        let is_conditional = matches!(inst.kind(), Kind::BranchIf(_));
        if is_conditional && skips.is_none_or(|skipped| skipped > idle_steps) {
            need_condition(inst, &mut needed);
            idle_steps = 0;
        } else if is_needed(inst, &needed) || inst.kind() == Kind::Branch {
            needed.step_back(inst, &[Regs::ALL]);
            idle_steps = 0;
        } else {
            idle_steps += 1;
        }
    }
    is_needed(access, &needed)
}

/// The place of the copy of `poll` that a compiler leaves in the code up to `before` when it rotates the loop.
fn first_trip(graph: &Graph, facts: &[AccessFacts], before: InstIndex, poll: &Inst, trip: &[Step]) -> Option<usize> {
    let end = before.position() + 1;
    let place = (end.saturating_sub(LONGEST_FIRST_TRIP)..end).rfind(|&place| facts[place].returns)?;
    let copy = &graph.insts[place];
    let is_alike = copy.mnemonic() == poll.mnemonic() && copy.field(Field::Offset) == poll.field(Field::Offset);
    let before_loop = graph.insts[place + 1..end].iter().map(|inst| Step { inst, skips: None });
    let following = Vec::from_iter(before_loop.chain(trip.iter().copied()));
    (is_alike && decides_exit(copy, &following)).then_some(place)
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
