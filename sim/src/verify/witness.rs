//! Has the timed simulator show what the proof claims, along one path from producer to consumer.

use super::open::{Clash, Open, Progress};
use super::pending::{self, Flight, Pending};
use super::report::{Dependence, Moment, Sighting, Witness};
use super::search::{Fate, Path, Place, Search};
use crate::schedule::{Schedule, WorstCase};
use crate::{Breach, Program, Wave};
use decoder::Regs;
use decoder::flow::{Exit, Graph};
use decoder::rules::Citation;
use decoder::rules::counters::{Claim, Conflict, Counter, Weight};
use decoder::rules::hazards::Exposure;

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

/// Finds paths and runs the simulator along them.
pub(super) struct Bench {
    pub wave: Wave,
    flights: Search<Flight>,
    hazards: Search<Progress>,
}

impl Bench {
    pub fn new(graph: &Graph) -> Bench {
        Bench { wave: Wave::new(&graph.target), flights: Search::default(), hazards: Search::default() }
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
        let path = self.find_path(program, producer, thread, lead.consumer)?;
        let saw = self.simulate(program, &path, thread, timeline)?;
        Some((path, saw))
    }

    pub fn witness(&mut self, program: Program, lead: &Lead) -> Option<Witness> {
        let (path, saw) = self.show(program, lead, None)?;
        let graph = program.graph;
        let mut stretches: Vec<std::ops::Range<u64>> = Vec::new();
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

    fn find_path(&mut self, program: Program, producer: Place, thread: Thread, consumer: u32) -> Option<Path> {
        let Program { counters, hazards, .. } = program;
        let found = match thread {
            Thread::Claim(claim) => {
                let enter = |_, flight| Fate::Continues(flight);
                self.flights.run(program, producer, Flight::default(), enter, |flight, op| {
                    let in_flight = |flight: &Flight| flight.excuse(counters, &claim).is_none();
                    let Some(flight) = pending::follow(counters, &claim, flight, op).filter(in_flight) else {
                        return Fate::Ends;
                    };
                    let conflicts = || counters.conflict(&claim, op.step).is_some_and(|c| c.weight > Weight::Disputed);
                    match () {
                        _ if op.step.index == consumer && conflicts() => Fate::Hit(()),
                        _ if pending::survives_exit(counters, &claim, flight, op) => Fate::Continues(flight),
                        _ => Fate::Ends,
                    }
                })
            }
            Thread::Hazard(rule, origin) => {
                let enter = |_, progress| Fate::Continues(progress);
                self.hazards.run(program, producer, origin, enter, |progress, op| {
                    let mut clashes = false;
                    if op.step.index == consumer {
                        progress.clashes(hazards, op, |clash| clashes |= clash.rule == rule);
                    }
                    match progress.passing(hazards, op.step.inst, op.roles.wait_states) {
                        _ if clashes => Fate::Hit(()),
                        Some(progress) if op.step.exit != Exit::UnknownCall => Fate::Continues(progress),
                        _ => Fate::Ends,
                    }
                })
            }
        };
        found.map(|((), path)| path)
    }

    fn simulate(
        &mut self,
        program: Program,
        path: &Path,
        thread: Thread,
        mut timeline: Option<&mut Vec<Moment>>,
    ) -> Option<Sighting> {
        let (graph, target) = (program.graph, &program.graph.target);
        let held = if let Thread::Claim(claim) = thread { pending::held_queues(&claim) } else { [None; 2] };
        let mut schedule = WorstCase::new(&path.blocks, path.from.index, held);
        // The read that exposed a register lies before the path.
        self.wave.restart(Exposure::ALL);
        let (mut saw, mut executed, mut before) = (None, 0u32, None);
        for (block, insts) in stretches_of(graph, path) {
            if let Some(before) = before.replace(block) {
                schedule.next_block(Some(before), &graph.blocks[before as usize].next)?;
            }
            for op in graph.steps_from(block, insts.start).take(insts.len()).filter_map(|step| program.op(step)) {
                saw = None;
                let issued = self.wave.issue(program, op, &mut schedule, &mut |violation| {
                    let sighting = match (violation.breach, thread) {
                        (Breach::InFlight { counter, value, cycles, .. }, Thread::Claim(claim))
                            if counter == claim.slot.counter =>
                        {
                            Sighting::InFlight { counter: counter.name(target), value, cycles }
                        }
                        (Breach::WaitStates { rule, passed, needed }, Thread::Hazard(wanted, _)) if rule == wanted => {
                            Sighting::WaitStates { passed: passed.into(), needed: needed.into() }
                        }
                        (Breach::Open { rule }, Thread::Hazard(wanted, _)) if rule == wanted => {
                            Sighting::Unmitigated { between: executed.saturating_sub(1) }
                        }
                        _ => return,
                    };
                    if violation.producer == path.from.index {
                        saw.get_or_insert(sighting);
                    }
                });
                executed += 1;
                if let Some(timeline) = timeline.as_mut().filter(|_| op.step.exit != Exit::RunOff) {
                    let values =
                        Counter::ALL.into_iter().map(|counter| (counter.name(target), self.wave.counter(counter)));
                    let counters = values.filter(|&(_, value)| value > 0).collect();
                    let address = graph.addresses[op.step.index as usize];
                    timeline.push(Moment { address, inst: *op.step.inst, cycle: issued.cycle, counters });
                }
            }
        }
        saw
    }
}

/// The instructions of each block of a path, with those at its two ends.
fn stretches_of<'a>(graph: &'a Graph, path: &'a Path) -> impl Iterator<Item = (u32, std::ops::Range<u32>)> + 'a {
    std::iter::once(&path.from.block).chain(&path.blocks).enumerate().map(|(number, &block)| {
        let insts = &graph.blocks[block as usize].insts;
        let start = if number == 0 { path.from.index } else { insts.start };
        (block, start..if number == path.blocks.len() { path.to + 1 } else { insts.end })
    })
}
