//! Has the timed simulator show what the proof claims, along one path from producer to consumer.

mod needs;
mod tree;

use super::open::{Clash, Open, Progress};
use super::pending::{self, Flight, Pending};
use super::report::{Dependence, Moment, Sighting, Witness};
use super::search::{Path, Place, Search};
use crate::schedule::{Schedule, WorstCase};
use crate::{Breach, Issued, Op, Program, Wave};
use analysis::flow::{Exit, Graph};
use decoder::{Regs, Target};
use hardware::Citation;
use hardware::counters::{Claim, Conflict, Counter, Counters, Queue, Weight};
use hardware::hazards::Exposure;
use std::collections::BTreeMap;
use std::ops::Range;

/// Two instructions that a rule keeps apart, as the proof found them.
#[derive(Clone, Copy, Debug)]
pub(super) struct Lead {
    pub rule: &'static Citation,
    pub regs: Regs,
    pub producer: Option<Place>,
    pub consumer: u32,
    /// What to follow from the one to the other, if the simulator can show it.
    pub thread: Option<Thread>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Thread {
    Claim(Claim),
    /// A rule's number, and its hazard as the producer leaves it.
    Hazard(u8, Progress),
}

impl Thread {
    /// The queues in which a witness holds the producer back.
    fn held_queues(&self) -> [Option<Queue>; 2] {
        match self {
            Thread::Claim(claim) => pending::held_queues(claim),
            Thread::Hazard(..) => [None; 2],
        }
    }
}

impl Lead {
    /// A rule that is about one instruction, or whose other one is unknown.
    pub fn at(rule: &'static Citation, consumer: u32) -> Lead {
        Lead { rule, regs: Regs::NONE, producer: None, consumer, thread: None }
    }

    pub fn of_conflict(pending: &Pending, conflict: Conflict, consumer: u32) -> Lead {
        Lead {
            rule: conflict.rule,
            regs: conflict.regs.unwrap_or(Regs::NONE),
            producer: pending.producer,
            consumer,
            thread: pending.producer.map(|_| Thread::Claim(pending.claim)),
        }
    }

    pub fn of_clash(program: Program, open: &Open, clash: Clash, consumer: u32) -> Lead {
        Lead {
            rule: &program.hazards.rule(clash.rule).citation,
            regs: clash.regs,
            producer: open.producer,
            consumer,
            thread: open.producer.map(|_| Thread::Hazard(clash.rule, open.origin)),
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
pub(super) fn address(graph: &Graph, index: u32) -> u64 {
    graph.addresses[if index == graph.own { index.saturating_sub(1) } else { index } as usize]
}

/// Finds paths and runs the simulator along them.
pub(super) struct Bench {
    pub wave: Wave,
    flights: Search<Flight>,
    hazards: Search<Progress>,
    shortcuts: needs::Shortcuts,
}

/// Instructions of one block.
type Stretch = (u32, Range<u32>);

impl Bench {
    pub fn new(graph: &Graph) -> Bench {
        let (flights, hazards) = (Search::default(), Search::default());
        Bench { wave: Wave::new(&graph.target), flights, hazards, shortcuts: needs::Shortcuts::default() }
    }

    /// Runs the simulator from the lead's producer to its consumer. There is no result if it sees
    /// no fault there.
    pub fn show(
        &mut self,
        program: Program,
        lead: &Lead,
        timeline: Option<&mut Vec<Moment>>,
    ) -> Option<(Path, Sighting)> {
        let (producer, thread) = lead.producer.zip(lead.thread)?;
        let path = self.search(program, producer, thread, &[lead.consumer])?;
        // The read that exposed a register lies before the path.
        self.wave.restart(Exposure::ALL);
        let mut schedule = WorstCase::new(&path.blocks, producer.index, thread.held_queues());
        let saw = play(&mut self.wave, program, lead, stretches_of(program.graph, &path), &mut schedule, timeline)?;
        Some((path, saw))
    }

    /// The rule that the simulator sees broken between the lead's two instructions. The lead may cite another, which
    /// only keeps the two in order.
    pub fn broken_rule(&mut self, program: Program, lead: &Lead) -> Option<&'static Citation> {
        let (path, _) = self.show(program, lead, None)?;
        let Some(Thread::Claim(claim)) = lead.thread else { return Some(lead.rule) };
        let consumer = program.graph.steps_from(*path.blocks.last().unwrap_or(&path.from.block), path.to).next()?;
        Some(program.counters.conflict(&claim, consumer)?.rule)
    }

    /// The witness of each of `leads`, where the simulator sees its fault. Those that follow one thread from one producer
    /// share a search, and the execution of what their paths have in common.
    pub fn witnesses(&mut self, program: Program, leads: &[Lead]) -> Vec<Option<Witness>> {
        let mut by_origin: BTreeMap<(Place, Thread), Vec<u32>> = BTreeMap::new();
        for lead in leads {
            if let Some(origin) = lead.producer.zip(lead.thread) {
                by_origin.entry(origin).or_default().push(lead.consumer);
            }
        }
        let mut seen = BTreeMap::new();
        for ((producer, thread), mut consumers) in by_origin {
            consumers.sort_unstable();
            consumers.dedup();
            self.search(program, producer, thread, &consumers);
            let (nodes, arrivals) = match thread {
                Thread::Claim(_) => self.flights.tree(),
                Thread::Hazard(..) => self.hazards.tree(),
            };
            self.wave.restart(Exposure::ALL);
            let paths = tree::Paths::new(&nodes, &arrivals, &consumers);
            paths.play(program, self.wave.clone(), producer, thread, |consumer, witness| {
                seen.insert((producer, thread, consumer), witness);
            });
        }
        leads.iter().map(|lead| seen.get(&(lead.producer?, lead.thread?, lead.consumer)).cloned()).collect()
    }

    /// Looks for the shortest way from `producer` to a fault at each of `consumers`. See [`Search::reach`].
    fn search(&mut self, program: Program, producer: Place, thread: Thread, consumers: &[u32]) -> Option<Path> {
        match thread {
            Thread::Claim(claim) => self.path_in_flight(program, producer, &claim, Flight::default(), consumers),
            Thread::Hazard(rule, origin) => self.hazards.path_to_clash(program, (producer, origin), consumers, rule),
        }
    }

    /// Looks for the shortest way on which an operation is still in flight at each of `consumers`, and in conflict with it.
    fn path_in_flight(
        &mut self,
        program: Program,
        from: Place,
        claim: &Claim,
        flight: Flight,
        consumers: &[u32],
    ) -> Option<Path> {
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
fn in_flight_at(counters: &Counters, claim: &Claim, flight: Flight, op: Op) -> Option<Flight> {
    pending::follow(counters, claim, flight, op).filter(|flight| flight.excuse(counters, claim).is_none())
}

/// The same once `op` has passed control on.
fn in_flight_after(counters: &Counters, claim: &Claim, flight: Flight, op: Op) -> Option<Flight> {
    in_flight_at(counters, claim, flight, op).filter(|&flight| pending::survives_exit(counters, claim, flight, op))
}

/// Executes stretches of code, and gives the lead's fault if the last instruction commits it.
fn play(
    wave: &mut Wave,
    program: Program,
    lead: &Lead,
    stretches: impl Iterator<Item = Stretch>,
    schedule: &mut WorstCase,
    mut timeline: Option<&mut Vec<Moment>>,
) -> Option<Sighting> {
    let (graph, target) = (program.graph, &program.graph.target);
    let (producer, thread) = lead.producer.zip(lead.thread)?;
    let (mut saw, mut executed, mut before) = (None, 0u32, None);
    for (block, insts) in stretches {
        if let Some(before) = before.replace(block) {
            schedule.next_block(Some(before), &graph.blocks[before as usize].next)?;
        }
        for op in graph.steps_from(block, insts.start).take(insts.len()).filter_map(|step| program.op(step)) {
            let issued;
            (issued, saw) = issue(wave, program, op, schedule, (producer, thread), executed);
            executed += 1;
            if let Some(timeline) = timeline.as_mut().filter(|_| op.step.exit != Exit::RunOff) {
                let values = Counter::ALL.into_iter().map(|counter| (counter.name(target), wave.counter(counter)));
                let counters = values.filter(|&(_, value)| value > 0).collect();
                let address = graph.addresses[op.step.index as usize];
                timeline.push(Moment { address, inst: *op.step.inst, cycle: issued.cycle, counters });
            }
        }
    }
    saw
}

/// Executes an instruction after `executed` others, and gives the fault that it commits against a producer's thread.
fn issue(
    wave: &mut Wave,
    program: Program,
    op: Op,
    schedule: &mut WorstCase,
    (producer, thread): (Place, Thread),
    executed: u32,
) -> (Issued, Option<Sighting>) {
    let mut saw = None;
    let issued = wave.issue(program, op, schedule, &mut |violation| {
        let sighting = sighting(&program.graph.target, violation.breach, thread, executed.saturating_sub(1));
        saw = saw.or(sighting.filter(|_| violation.producer == producer.index));
    });
    (issued, saw)
}

/// What a breach shows of a thread, if it is about that one.
fn sighting(target: &Target, breach: Breach, thread: Thread, between: u32) -> Option<Sighting> {
    match (breach, thread) {
        (Breach::InFlight { counter, value, cycles, .. }, Thread::Claim(claim)) if counter == claim.slot.counter => {
            Some(Sighting::InFlight { counter: counter.name(target), value, cycles })
        }
        (Breach::WaitStates { rule, passed, needed }, Thread::Hazard(wanted, _)) if rule == wanted => {
            Some(Sighting::WaitStates { passed: passed.into(), needed: needed.into() })
        }
        (Breach::Open { rule, .. }, Thread::Hazard(wanted, _)) if rule == wanted => {
            Some(Sighting::Unmitigated { between })
        }
        _ => None,
    }
}

/// The instructions of each block of a path, with those at its two ends.
fn stretches_of<'a>(graph: &'a Graph, path: &'a Path) -> impl Iterator<Item = Stretch> + 'a {
    std::iter::once(&path.from.block).chain(&path.blocks).enumerate().map(|(number, &block)| {
        let insts = &graph.blocks[block as usize].insts;
        let start = if number == 0 { path.from.index } else { insts.start };
        (block, start..if number == path.blocks.len() { path.to + 1 } else { insts.end })
    })
}
