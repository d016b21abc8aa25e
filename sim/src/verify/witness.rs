//! Has the timed simulator show what the proof claims, along one path from producer to consumer.

use super::open::{Clash, Open, Progress};
use super::pending::{self, Flight, Pending};
use super::report::{Dependence, Moment, Sighting, Witness};
use super::search::{Fate, Path, Place, Search};
use crate::schedule::{Schedule, WorstCase};
use crate::{Breach, Op, Program, Wave};
use analysis::flow::{Exit, Graph};
use decoder::{Regs, Target};
use hardware::Citation;
use hardware::counters::{Claim, Conflict, Counter, Weight};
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

#[derive(Clone, Copy, Debug)]
pub(super) enum Thread {
    Claim(Claim),
    /// A rule's number, and its hazard as the producer leaves it.
    Hazard(u8, Progress),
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

/// A witness that enters this many blocks leaves a checkpoint.
const LONG_PATH: usize = 32;
const MOST_CHECKPOINTS: usize = 256;

/// A wave part of the way along a long witness. When one load is awaited in many places, each
/// witness goes on from where the last one branched off, and the work stays linear.
struct Checkpoint {
    wave: Wave,
    /// The last instruction that it has executed, which ends a block.
    after: Place,
    flight: Flight,
}

/// Finds paths and runs the simulator along them.
pub(super) struct Bench {
    pub wave: Wave,
    flights: Search<Flight>,
    hazards: Search<Progress>,
    checkpoints: BTreeMap<(Place, Claim), Checkpoint>,
}

/// Instructions of one block.
type Stretch = (u32, Range<u32>);

impl Bench {
    pub fn new(graph: &Graph) -> Bench {
        let (flights, hazards) = (Search::default(), Search::default());
        Bench { wave: Wave::new(&graph.target), flights, hazards, checkpoints: BTreeMap::new() }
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
        let (path, held) = match thread {
            Thread::Claim(claim) => (
                self.path_in_flight(program, producer, &claim, Flight::default(), lead.consumer)?,
                pending::held_queues(&claim),
            ),
            Thread::Hazard(rule, origin) => {
                (self.hazards.path_to_clash(program, (producer, origin), (lead.consumer, rule), |_| false)?, [None; 2])
            }
        };
        // The read that exposed a register lies before the path.
        self.wave.restart(Exposure::ALL);
        let mut schedule = WorstCase::new(&path.blocks, producer.index, held);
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

    /// Whether the simulator sees the lead's fault, in a program whose wait at `site` is weakened.
    pub fn confirms(&mut self, program: Program, lead: &Lead, site: u32) -> bool {
        let (Some(producer), Some(Thread::Claim(claim))) = (lead.producer, lead.thread) else {
            return self.show(program, lead, None).is_some();
        };
        let resumed = self.checkpoints.remove(&(producer, claim)).and_then(|Checkpoint { wave, after, flight }| {
            Some((wave, self.path_in_flight(program, after, &claim, flight, lead.consumer)?))
        });
        let is_resumed = resumed.is_some();
        let (mut own_wave, path) = resumed.unzip();
        let Some(path) =
            path.or_else(|| self.path_in_flight(program, producer, &claim, Flight::default(), lead.consumer))
        else {
            return false;
        };
        let wave = own_wave.as_mut().unwrap_or_else(|| {
            self.wave.restart(Exposure::ALL);
            &mut self.wave
        });
        let held = if is_resumed { [None; 2] } else { pending::held_queues(&claim) };
        let mut schedule = WorstCase::new(&path.blocks, producer.index, held);
        let mut stretches = stretches_of(program.graph, &path).peekable();
        let mut last = stretches.next_if(|_| is_resumed).map(|(block, insts)| (block, insts.end..insts.end));
        // In code that has the fault anyway, the shortest path may go round the wait.
        let passes_site = || stretches_of(program.graph, &path).any(|(_, insts)| insts.contains(&site));
        if (is_resumed || path.blocks.len() >= LONG_PATH) && passes_site() {
            // Up to the weakened wait, the run is one of the program as it is written.
            let before: Vec<Stretch> =
                std::iter::from_fn(|| stretches.next_if(|(_, insts)| !insts.contains(&site))).collect();
            play(wave, program, lead, last.iter().chain(&before).cloned(), &mut schedule, None);
            last = before.last().map(|(block, insts)| (*block, insts.end..insts.end)).or(last);
            let blocks_left = path.blocks.len() + 1 - before.len() - usize::from(is_resumed);
            if let Some(((block, insts), (_, flight))) =
                last.clone().zip(self.flights.hit_path().nth(blocks_left.wrapping_sub(1)))
            {
                if self.checkpoints.len() == MOST_CHECKPOINTS {
                    self.checkpoints.pop_first();
                }
                let after = Place { block, index: insts.end - 1 };
                self.checkpoints.insert((producer, claim), Checkpoint { wave: wave.clone(), after, flight });
            }
        }
        play(wave, program, lead, last.into_iter().chain(stretches), &mut schedule, None).is_some()
    }

    pub fn witness(&mut self, program: Program, lead: &Lead) -> Option<Witness> {
        let (path, saw) = self.show(program, lead, None)?;
        let graph = program.graph;
        let mut stretches: Vec<Range<u64>> = Vec::new();
        for (_, insts) in stretches_of(graph, &path) {
            let last = if insts.end - 1 == graph.own { insts.end - 2 } else { insts.end - 1 } as usize;
            let code =
                graph.addresses[insts.start as usize]..graph.addresses[last] + u64::from(graph.insts[last].size());
            match stretches.last_mut() {
                Some(before) if before.end == code.start => before.end = code.end,
                _ => stretches.push(code),
            }
        }
        Some(Witness { path: stretches, saw })
    }

    /// The shortest way on which an operation is still in flight at `consumer`, and in conflict with it.
    fn path_in_flight(
        &mut self,
        program: Program,
        from: Place,
        claim: &Claim,
        flight: Flight,
        consumer: u32,
    ) -> Option<Path> {
        let counters = program.counters;
        let step = |flight, op: Op| {
            let in_flight = |flight: &Flight| flight.excuse(counters, claim).is_none();
            let conflicts =
                || counters.conflict(claim, op.step).is_some_and(|conflict| conflict.weight > Weight::Disputed);
            match pending::follow(counters, claim, flight, op).filter(in_flight) {
                Some(_) if op.step.index == consumer && conflicts() => Fate::Hit(()),
                Some(flight) if pending::survives_exit(counters, claim, flight, op) => Fate::Continues(flight),
                _ => Fate::Ends,
            }
        };
        self.flights.run(program, from, flight, |_, flight| Fate::Continues(flight), step).map(|((), path)| path)
    }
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
            saw = None;
            let issued = wave.issue(program, op, schedule, &mut |violation| {
                let sighting = sighting(target, violation.breach, thread, executed.saturating_sub(1));
                saw = saw.or(sighting.filter(|_| violation.producer == producer.index));
            });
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
