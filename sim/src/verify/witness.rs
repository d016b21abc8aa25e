//! Has the timed simulator show what the proof claims, along one path from producer to consumer.

mod epochs;
pub(super) mod lds;
mod needs;
mod tree;

use super::open::{Clash, HazardProgress, OpenHazard};
use super::pending::{self, InFlightOp, PendingOps};
use super::report::{Dependence, Moment, Sighting, Witness};
use super::search::{BlockPath, ProgramPoint, Search};
use crate::schedule::{Schedule, WorstCase};
use crate::{Breach, Issued, Op, Program, Wave};
use analysis::flow::{BlockIndex, Exit, Graph, InstIndex, InstRange};
use decoder::{Regs, Target};
use hardware::Citation;
use hardware::counters::{Claim, Conflict, Counter, Counters, Queue, Weight};
use hardware::hazards::Exposure;
use std::collections::BTreeMap;

/// Two instructions that a rule keeps apart, as the proof found them.
#[derive(Clone, Copy, Debug)]
pub(super) struct DependenceEdge {
    pub rule: &'static Citation,
    pub regs: Regs,
    pub producer: Option<ProgramPoint>,
    pub consumer: InstIndex,
    /// What to follow from the one to the other, if the simulator can show it.
    pub effect: Option<ProducerEffect>,
}

/// What a producer leaves behind, for a witness to follow to the consumer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum ProducerEffect {
    /// A memory operation in flight.
    Claim(Claim),
    /// A rule's number, and its hazard as the producer leaves it.
    Hazard(u8, HazardProgress),
}

impl ProducerEffect {
    /// The queues in which a witness holds the producer back.
    fn held_queues(&self) -> [Option<Queue>; 2] {
        match self {
            ProducerEffect::Claim(claim) => pending::held_queues(claim),
            ProducerEffect::Hazard(..) => [None; 2],
        }
    }
}

impl DependenceEdge {
    /// A rule that is about one instruction, or whose other one is unknown.
    pub fn at(rule: &'static Citation, consumer: InstIndex) -> DependenceEdge {
        DependenceEdge { rule, regs: Regs::NONE, producer: None, consumer, effect: None }
    }

    pub fn of_conflict(pending: &PendingOps, conflict: Conflict, consumer: InstIndex) -> DependenceEdge {
        DependenceEdge {
            rule: conflict.rule,
            regs: conflict.regs.unwrap_or(Regs::NONE),
            producer: pending.producer,
            consumer,
            effect: pending.producer.map(|_| ProducerEffect::Claim(pending.claim)),
        }
    }

    pub fn of_clash(program: Program, open: &OpenHazard, clash: Clash, consumer: InstIndex) -> DependenceEdge {
        DependenceEdge {
            rule: &program.hazards.rule(clash.rule).citation,
            regs: clash.regs,
            producer: open.producer,
            consumer,
            effect: open.producer.map(|_| ProducerEffect::Hazard(clash.rule, open.origin)),
        }
    }

    pub fn dependence(&self, graph: &Graph) -> Dependence {
        Dependence {
            rule: *self.rule,
            producer: self.producer.map(|producer| address(graph, producer.index)),
            consumer: address(graph, self.consumer),
            registers: (self.regs.count > 0).then_some(self.regs),
        }
    }
}

/// The address to report. The stand-in for the code after a fragment goes by the last instruction.
pub(super) fn address(graph: &Graph, index: InstIndex) -> u64 {
    graph.addresses[if index == graph.own_end() { index.saturating_minus(1) } else { index }]
}

/// Finds paths and runs the simulator along them.
pub(super) struct WitnessRunner {
    pub wave: Wave,
    flights: Search<InFlightOp>,
    hazards: Search<HazardProgress>,
    cache: needs::WitnessCache,
}

/// A block, and those of its instructions that a path executes.
type BlockRange = (BlockIndex, InstRange);

impl WitnessRunner {
    pub fn new(graph: &Graph) -> WitnessRunner {
        let (flights, hazards) = (Search::default(), Search::default());
        WitnessRunner { wave: Wave::new(&graph.target), flights, hazards, cache: needs::WitnessCache::default() }
    }

    /// Runs the simulator from the edge's producer to its consumer. There is no result if it sees
    /// no fault there.
    pub fn show(
        &mut self,
        program: Program,
        edge: &DependenceEdge,
        timeline: Option<&mut Vec<Moment>>,
    ) -> Option<(BlockPath, Sighting)> {
        let (producer, effect) = edge.producer.zip(edge.effect)?;
        let path = self.search(program, producer, effect, &[edge.consumer])?;
        // The read that exposed a register lies before the path.
        self.wave.restart(Exposure::ALL);
        let mut schedule = WorstCase::new(&path.blocks, producer.index, effect.held_queues());
        let saw = play(&mut self.wave, program, edge, stretches_of(program.graph, &path), &mut schedule, timeline)?;
        Some((path, saw))
    }

    /// The rule that the simulator sees broken between the edge's two instructions. The edge may cite another, which
    /// only keeps the two in order.
    pub fn broken_rule(&mut self, program: Program, edge: &DependenceEdge) -> Option<&'static Citation> {
        let (path, _) = self.show(program, edge, None)?;
        let Some(ProducerEffect::Claim(claim)) = edge.effect else { return Some(edge.rule) };
        let consumer = program.graph.steps_from(*path.blocks.last().unwrap_or(&path.from.block), path.to).next()?;
        Some(program.counters.conflict(&claim, consumer)?.rule)
    }

    /// The witness of each of `edges`, where the simulator sees its fault. Those that follow one effect from one producer
    /// share a search, and the execution of what their paths have in common.
    pub fn witnesses(&mut self, program: Program, edges: &[DependenceEdge]) -> Vec<Option<Witness>> {
        let mut by_origin: BTreeMap<(ProgramPoint, ProducerEffect), Vec<InstIndex>> = BTreeMap::new();
        for edge in edges {
            if let Some(origin) = edge.producer.zip(edge.effect) {
                by_origin.entry(origin).or_default().push(edge.consumer);
            }
        }
        let mut seen = BTreeMap::new();
        for ((producer, effect), mut consumers) in by_origin {
            consumers.sort_unstable();
            consumers.dedup();
            self.search(program, producer, effect, &consumers);
            let (nodes, goal_hits) = match effect {
                ProducerEffect::Claim(_) => self.flights.tree(),
                ProducerEffect::Hazard(..) => self.hazards.tree(),
            };
            self.wave.restart(Exposure::ALL);
            let paths = tree::PathTree::new(&nodes, &goal_hits, &consumers);
            paths.play(program, self.wave.clone(), producer, effect, |consumer, witness| {
                seen.insert((producer, effect, consumer), witness);
            });
        }
        edges.iter().map(|edge| seen.get(&(edge.producer?, edge.effect?, edge.consumer)).cloned()).collect()
    }

    /// Looks for the shortest way from `producer` to a fault at each of `consumers`. See [`Search::reach`].
    fn search(
        &mut self,
        program: Program,
        producer: ProgramPoint,
        effect: ProducerEffect,
        consumers: &[InstIndex],
    ) -> Option<BlockPath> {
        match effect {
            ProducerEffect::Claim(claim) => {
                self.path_in_flight(program, producer, &claim, InFlightOp::default(), consumers)
            }
            ProducerEffect::Hazard(rule, origin) => {
                self.hazards.path_to_clash(program, (producer, origin), consumers, rule)
            }
        }
    }

    /// Looks for the shortest way on which an operation is still in flight at each of `consumers`, and in conflict with it.
    fn path_in_flight(
        &mut self,
        program: Program,
        from: ProgramPoint,
        claim: &Claim,
        flight: InFlightOp,
        consumers: &[InstIndex],
    ) -> Option<BlockPath> {
        let counters = program.counters;
        let meets = |flight, op: Op| {
            let conflict = counters.conflict(claim, op.step);
            in_flight_at(counters, claim, flight, op).is_some()
                && conflict.is_some_and(|it| it.weight > Weight::Disputed)
        };
        let passes = |flight, op: Op| in_flight_after(counters, claim, flight, op);
        self.flights.reach(program, (from, flight), consumers, meets, passes)
    }
}

/// An operation as `op` is about to touch its operands, unless the simulator has completed it by then.
fn in_flight_at(counters: &Counters, claim: &Claim, flight: InFlightOp, op: Op) -> Option<InFlightOp> {
    pending::follow(counters, claim, flight, op).filter(|flight| flight.completed_by(counters, claim).is_none())
}

/// The same once `op` has passed control on.
fn in_flight_after(counters: &Counters, claim: &Claim, flight: InFlightOp, op: Op) -> Option<InFlightOp> {
    in_flight_at(counters, claim, flight, op).filter(|&flight| pending::survives_exit(counters, claim, flight, op))
}

/// Executes stretches of code, and gives the edge's fault if the last instruction commits it.
fn play(
    wave: &mut Wave,
    program: Program,
    edge: &DependenceEdge,
    stretches: impl Iterator<Item = BlockRange>,
    schedule: &mut WorstCase,
    mut timeline: Option<&mut Vec<Moment>>,
) -> Option<Sighting> {
    let graph = program.graph;
    let (producer, effect) = edge.producer.zip(edge.effect)?;
    let (mut saw, mut executed, mut before) = (None, 0u32, None);
    for (block, insts) in stretches {
        if let Some(before) = before.replace(block) {
            schedule.next_block(Some(before), &graph.blocks[before].next)?;
        }
        for op in graph.steps_from(block, insts.start).take(insts.len()).filter_map(|step| program.op(step)) {
            let issued;
            (issued, saw) = issue(wave, program, op, schedule, (producer, effect), executed);
            executed += 1;
            if let Some(timeline) = timeline.as_mut().filter(|_| op.step.exit != Exit::RunOff) {
                timeline.push(moment(program, wave, op, issued));
            }
        }
    }
    saw
}

/// The row of a timeline for an instruction that `wave` has just issued.
fn moment(Program { graph, .. }: Program, wave: &Wave, op: Op, issued: Issued) -> Moment {
    let values = Counter::ALL.into_iter().map(|counter| (counter.name(&graph.target), wave.counter(counter)));
    let counters = values.filter(|&(_, value)| value > 0).collect();
    Moment { address: graph.addresses[op.step.index], inst: *op.step.inst, wave: None, cycle: issued.cycle, counters }
}

/// Executes an instruction after `executed` others, and gives the fault that it commits against a producer's effect.
fn issue(
    wave: &mut Wave,
    program: Program,
    op: Op,
    schedule: &mut WorstCase,
    (producer, effect): (ProgramPoint, ProducerEffect),
    executed: u32,
) -> (Issued, Option<Sighting>) {
    let mut saw = None;
    let issued = wave.issue(program, op, schedule, &mut |violation| {
        let sighting = sighting(&program.graph.target, violation.breach, effect, executed.saturating_sub(1));
        saw = saw.or(sighting.filter(|_| violation.producer == producer.index));
    });
    (issued, saw)
}

/// What a breach shows of a producer's effect, if it is about that one.
fn sighting(target: &Target, breach: Breach, effect: ProducerEffect, between: u32) -> Option<Sighting> {
    match (breach, effect) {
        (Breach::InFlight { counter, value, cycles, .. }, ProducerEffect::Claim(claim))
            if counter == claim.slot.counter =>
        {
            Some(Sighting::InFlight { counter: counter.name(target), value, cycles })
        }
        (Breach::WaitStates { rule, passed, needed }, ProducerEffect::Hazard(wanted, _)) if rule == wanted => {
            Some(Sighting::WaitStates { passed: passed.into(), needed: needed.into() })
        }
        (Breach::Open { rule, .. }, ProducerEffect::Hazard(wanted, _)) if rule == wanted => {
            Some(Sighting::Unmitigated { between })
        }
        _ => None,
    }
}

/// The instructions of each block of a path, with those at its two ends.
fn stretches_of<'a>(graph: &'a Graph, path: &'a BlockPath) -> impl Iterator<Item = BlockRange> + 'a {
    std::iter::once(&path.from.block).chain(&path.blocks).enumerate().map(|(number, &block)| {
        let insts = &graph.blocks[block].insts;
        let start = if number == 0 { path.from.index } else { insts.start };
        (block, start.up_to(if number == path.blocks.len() { path.to.next() } else { insts.end }))
    })
}
