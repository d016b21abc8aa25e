//! Places to wait ahead of need: before a loop, where it costs once, and before a clause, which a
//! wait would break.

use super::scoreboard::Score;
use crate::draft::{Draft, is_jump};
use crate::loops::{self, Loop};
use crate::plan::Plan;
use analysis::flow::{Exit, Graph, Step};
use decoder::{Kind, RegSet};
use hardware::counters::{Counter, Counters, Nature, Waits, Weight};
use hardware::hazards::{layout, nops};
use hashbrown::HashMap;
use std::ops::Range;

/// Of a loop's barriers and LDS accesses, this many are tried against an operation.
const MOST_MEETINGS: usize = 32;

/// A place on the way into a loop, beside an instruction of the input.
#[derive(Clone, Copy)]
enum Doorstep {
    Before(u32),
    After(u32),
}

fn doorstep(graph: &Graph, is_editable: &dyn Fn(u32) -> bool, (from, to): (u32, u32)) -> Option<Doorstep> {
    // Fill that aligns the loop stays next to it.
    let is_fill = |index: u32| graph.insts[index as usize].kind() == Kind::Nop && !is_editable(index);
    let last = (0..=from).rev().find(|&index| !is_fill(index))?;
    let inst = &graph.insts[last as usize];
    let target = inst.branch_target(graph.addresses[last as usize]);
    let jumps_there = target.is_some_and(|target| {
        (graph.addresses[last as usize + 1]..=graph.addresses[to as usize]).contains(&target)
            || target == graph.addresses[to as usize]
    });
    match inst.kind() {
        Kind::Call | Kind::SwapPc | Kind::EndPgm => None,
        Kind::BranchIf(_) if !jumps_there => Some(Doorstep::After(last)),
        _ if is_jump(inst) => (last == from).then_some(Doorstep::Before(last)),
        _ => Some(Doorstep::After(last)),
    }
}

/// The loops of a function, each with its doorsteps.
pub(super) struct Doorsteps(Vec<(Loop, Vec<Doorstep>)>);

impl Doorsteps {
    pub fn find(graph: &Graph, is_editable: &dyn Fn(u32) -> bool) -> Doorsteps {
        let with_doorsteps = |found: Loop| {
            let doorsteps = found.entrances.iter().filter_map(|&way| doorstep(graph, is_editable, way)).collect();
            (found, doorsteps)
        };
        Doorsteps(loops::find(graph).into_iter().map(with_doorsteps).collect())
    }

    /// The plan with a nop on each doorstep that has no instruction to wait before.
    pub fn marked(&self, graph: &Graph, plan: &Plan) -> Plan {
        let (mut marked, nop) = (plan.clone(), nops(&graph.target, 1));
        for doorstep in self.0.iter().flat_map(|(_, doorsteps)| doorsteps) {
            if let Doorstep::After(index) = *doorstep {
                marked.edit(index).after = [&plan.at(index).after[..], &nop].concat();
            }
        }
        marked
    }
}

/// What a loop touches.
#[derive(Default)]
struct Footprint {
    body: Vec<Range<u32>>,
    touched: RegSet,
    written: RegSet,
    /// What its own memory operations claim.
    claimed: RegSet,
    meetings: Vec<u32>,
    /// The counters that it drains for the sake of its own operations.
    drained: Vec<Counter>,
}

/// Says which operations to complete ahead of the instruction that needs them.
pub(super) struct Early<'a> {
    counters: &'a Counters<'a>,
    footprints: Vec<Footprint>,
    /// The loops that each doorstep leads into.
    doorsteps: HashMap<u32, Vec<usize>>,
}

impl<'a> Early<'a> {
    /// `draft` carries out the [`Doorsteps::marked`] form of `plan`.
    pub fn new(found: &Doorsteps, plan: &Plan, draft: &Draft, counters: &'a Counters<'a>) -> Early<'a> {
        let mut early = Early { counters, footprints: Vec::new(), doorsteps: HashMap::new() };
        for (number, (found, doorsteps)) in found.0.iter().enumerate() {
            let body = Vec::from_iter(found.body.iter().map(|range| draft.range_of(range.clone())));
            let mut footprint = Footprint { body: body.clone(), ..Footprint::default() };
            for index in body.into_iter().flatten() {
                counters.claims(index).iter().for_each(|claim| footprint.claimed.insert(claim.regs));
                for access in draft.graph.insts[index as usize].accesses() {
                    footprint.touched.insert(access.reach());
                    if access.writes() {
                        footprint.written.insert(access.reach());
                    }
                }
                if counters.effect(index).meets_memory && footprint.meetings.len() < MOST_MEETINGS {
                    footprint.meetings.push(index);
                }
            }
            early.footprints.push(footprint);
            for &doorstep in doorsteps {
                let index = match doorstep {
                    Doorstep::Before(at) => draft.range_of(at..at + 1).start + plan.at(at).before.len() as u32,
                    Doorstep::After(at) => draft.range_of(at..at + 1).end - 1,
                };
                early.doorsteps.entry(index).or_default().push(number);
            }
        }
        early
    }

    /// Takes in the guards that each loop needs once it is running. Where they drain a counter, a
    /// register that every turn loads anew may as well be awaited inside on the first turn too.
    /// Tells whether that could change a guard.
    pub fn note_drains(&mut self, guards: &[Waits]) -> bool {
        for footprint in &mut self.footprints {
            let inside = footprint.body.iter().flat_map(|range| &guards[range.start as usize..range.end as usize]);
            let strongest = inside.fold(Waits::NONE, |all, guard| all.and(*guard));
            footprint.drained = strongest.iter().filter(|&(_, count)| count == 0).map(|(counter, _)| counter).collect();
        }
        self.doorsteps.iter().any(|(&index, loops)| {
            let mut drained = loops.iter().flat_map(|&number| &self.footprints[number].drained);
            drained.any(|&counter| guards[index as usize].get(counter).is_some())
        })
    }

    pub fn is_doorstep(&self, index: u32) -> bool {
        self.doorsteps.contains_key(&index)
    }

    pub fn applies_at(&self, step: Step) -> bool {
        step.inst.kind() == Kind::Clause || self.is_doorstep(step.index)
    }

    /// Whether the loop or the clause that follows `step` is likely to need `score` complete. To
    /// say so in vain costs nothing, since the wait is then weakened.
    pub fn wants(&self, step: Step, score: &Score) -> bool {
        let graph = self.counters.graph();
        let step_at = |index: u32| Step { index, inst: &graph.insts[index as usize], exit: Exit::Local };
        if step.inst.kind() == Kind::Clause {
            let mut pending = Some(*score);
            return layout::clause_members(graph, step.index).map(step_at).any(|member| {
                let is_too_soon = pending.is_some_and(|score| score.is_met_too_soon(self.counters, member));
                pending = pending.and_then(|score| score.after(self.counters, member));
                is_too_soon
            });
        }
        let claim = &score.claim;
        self.doorsteps[&step.index].iter().map(|&number| &self.footprints[number]).any(|footprint| {
            if footprint.drained.contains(&claim.slot.counter) && footprint.claimed.overlaps(claim.regs) {
                return false;
            }
            let regs = if claim.nature.contains(Nature::HOLDS) { &footprint.written } else { &footprint.touched };
            let mut meetings = footprint.meetings.iter().filter_map(|&at| self.counters.conflict(claim, step_at(at)));
            regs.overlaps(claim.regs) || meetings.any(|conflict| conflict.weight > Weight::Disputed)
        })
    }
}
