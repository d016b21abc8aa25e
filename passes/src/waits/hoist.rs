//! Places to wait ahead of need: before a loop, where it costs once, and before a clause, which a
//! wait would break.

use super::scoreboard::Score;
use crate::draft::{Draft, is_jump};
use crate::plan::Plan;
use analysis::flow::{Exit, Graph, InstIndex, InstRange, Step};
use analysis::loops::{self, WrittenLoop};
use decoder::{Kind, RegSet};
use hardware::counters::{Counter, Counters, Nature, Waits, Weight};
use hardware::hazards::clauses::clause_members;
use hardware::hazards::nops;
use hashbrown::HashMap;

/// A loop with this many around it gets no wait ahead of it.
const DEEPEST_LOOP: u32 = 12;
/// Of a loop's barriers and LDS accesses, this many are tried against an operation.
const MOST_MEMORY_EVENTS: usize = 32;

/// The end of a block that leads into a loop, where a wait runs once. It is beside an instruction of the input.
#[derive(Clone, Copy)]
enum Preheader {
    Before(InstIndex),
    After(InstIndex),
}

fn preheader(
    graph: &Graph,
    is_editable: &dyn Fn(InstIndex) -> bool,
    (from, to): (InstIndex, InstIndex),
) -> Option<Preheader> {
    // Fill that aligns the loop stays next to it.
    let is_fill = |index: InstIndex| graph.insts[index].kind() == Kind::Nop && !is_editable(index);
    let last = from.next().preceding().find(|&index| !is_fill(index))?;
    let inst = &graph.insts[last];
    let target = inst.branch_target(graph.addresses[last]);
    let jumps_there = target.is_some_and(|target| {
        (graph.addresses[last.next()]..=graph.addresses[to]).contains(&target) || target == graph.addresses[to]
    });
    match inst.kind() {
        Kind::Call | Kind::SwapPc | Kind::EndPgm => None,
        Kind::BranchIf(_) if !jumps_there => Some(Preheader::After(last)),
        _ if is_jump(inst) => (last == from).then_some(Preheader::Before(last)),
        _ => Some(Preheader::After(last)),
    }
}

/// The loops of a function, each with its preheaders.
pub(super) struct Preheaders(Vec<(WrittenLoop, Vec<Preheader>)>);

impl Preheaders {
    pub fn find(graph: &Graph, is_editable: &dyn Fn(InstIndex) -> bool) -> Preheaders {
        let with_preheaders = |found: WrittenLoop| {
            let preheaders = found.entry_edges.iter().filter_map(|&way| preheader(graph, is_editable, way)).collect();
            (found, preheaders)
        };
        Preheaders(
            loops::as_written(graph)
                .into_iter()
                .filter(|found| found.depth < DEEPEST_LOOP)
                .map(with_preheaders)
                .collect(),
        )
    }

    /// The plan with a nop on each preheader that has no instruction to wait before.
    pub fn marked(&self, graph: &Graph, plan: &Plan) -> Plan {
        let (mut marked, nop) = (plan.clone(), nops(&graph.target, 1));
        for preheader in self.0.iter().flat_map(|(_, preheaders)| preheaders) {
            if let Preheader::After(index) = *preheader {
                marked.edit(index).after = [&plan.at(index).after[..], &nop].concat();
            }
        }
        marked
    }
}

/// What a loop touches.
#[derive(Default)]
struct LoopUses {
    body: Vec<InstRange>,
    touched: RegSet,
    written: RegSet,
    /// What its own memory operations claim.
    claimed: RegSet,
    /// Its barriers and LDS accesses, which may conflict with an operation without sharing a register.
    memory_events: Vec<InstIndex>,
    /// The counters that it drains for the sake of its own operations.
    drained: Vec<Counter>,
}

/// Says which operations to complete ahead of the instruction that needs them.
pub(super) struct Hoisting<'a> {
    counters: &'a Counters<'a>,
    loop_uses: Vec<LoopUses>,
    /// The loops that each preheader leads into.
    preheaders: HashMap<InstIndex, Vec<usize>>,
}

impl<'a> Hoisting<'a> {
    /// `draft` carries out the [`Preheaders::marked`] form of `plan`.
    pub fn new(found: &Preheaders, plan: &Plan, draft: &Draft, counters: &'a Counters<'a>) -> Hoisting<'a> {
        let mut hoisting = Hoisting { counters, loop_uses: Vec::new(), preheaders: HashMap::new() };
        for (number, (found, preheaders)) in found.0.iter().enumerate() {
            let body = Vec::from_iter(found.body.iter().map(|range| draft.range_of(*range)));
            let mut uses = LoopUses { body: body.clone(), ..LoopUses::default() };
            for index in body.into_iter().flatten() {
                counters.claims(index).iter().for_each(|claim| uses.claimed.insert(claim.regs));
                for access in draft.graph.insts[index].accesses() {
                    uses.touched.insert(access.reach());
                    if access.writes() {
                        uses.written.insert(access.reach());
                    }
                }
                if counters.effect(index).meets_memory && uses.memory_events.len() < MOST_MEMORY_EVENTS {
                    uses.memory_events.push(index);
                }
            }
            hoisting.loop_uses.push(uses);
            for &preheader in preheaders {
                let index = match preheader {
                    Preheader::Before(at) => draft.range_of(at.through(at)).start.plus(plan.at(at).before.len() as u32),
                    Preheader::After(at) => draft.range_of(at.through(at)).last(),
                };
                hoisting.preheaders.entry(index).or_default().push(number);
            }
        }
        hoisting
    }

    /// Takes in the guards that each loop needs once it is running. Where they drain a counter, a
    /// register that every turn loads anew may as well be awaited inside on the first turn too.
    /// Tells whether that could change a guard.
    pub fn note_drains(&mut self, guards: &[Waits]) -> bool {
        for uses in &mut self.loop_uses {
            let inside = uses.body.iter().flat_map(|&range| &guards[range]);
            let strongest = inside.fold(Waits::NONE, |all, guard| all.and(*guard));
            uses.drained = strongest.iter().filter(|&(_, count)| count == 0).map(|(counter, _)| counter).collect();
        }
        self.preheaders.iter().any(|(&index, loops)| {
            let mut drained = loops.iter().flat_map(|&number| &self.loop_uses[number].drained);
            drained.any(|&counter| guards[index].get(counter).is_some())
        })
    }

    pub fn is_preheader(&self, index: InstIndex) -> bool {
        self.preheaders.contains_key(&index)
    }

    pub fn applies_at(&self, step: Step) -> bool {
        step.inst.kind() == Kind::Clause || self.is_preheader(step.index)
    }

    /// Whether the loop or the clause that follows `step` is likely to need `score` complete. To
    /// say so in vain costs nothing, since the wait is then weakened.
    pub fn wants(&self, step: Step, score: &Score) -> bool {
        let graph = self.counters.graph();
        let step_at = |index: InstIndex| Step { index, inst: &graph.insts[index], exit: Exit::Local };
        if step.inst.kind() == Kind::Clause {
            let mut pending = Some(*score);
            return clause_members(graph, step.index).iter().map(step_at).any(|member| {
                let is_too_soon = pending.is_some_and(|score| score.is_met_too_soon(self.counters, member));
                pending = pending.and_then(|score| score.after(self.counters, member));
                is_too_soon
            });
        }
        let claim = &score.claim;
        self.preheaders[&step.index].iter().map(|&number| &self.loop_uses[number]).any(|uses| {
            if uses.drained.contains(&claim.slot.counter) && uses.claimed.overlaps(claim.regs) {
                return false;
            }
            let regs = if claim.nature.contains(Nature::HOLDS) { &uses.written } else { &uses.touched };
            let mut conflicts = uses.memory_events.iter().filter_map(|&at| self.counters.conflict(claim, step_at(at)));
            regs.overlaps(claim.regs) || conflicts.any(|conflict| conflict.weight > Weight::Disputed)
        })
    }
}
