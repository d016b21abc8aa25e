//! Turns the faults of a function into a list of changes to make, the most urgent first.

use analysis::flow::{Exit, Graph, InstIndex};
use decoder::{Module, Target};
use hardware::counters::{Counter, Counters, Waits};
use hardware::timing::Timing;
use sim::verify::{Fault, FaultKind, Repair, Sighting};
use std::cmp::Reverse;

/// One change, and the faults that it removes.
#[derive(Clone, Debug)]
pub struct Cure<'a> {
    /// The faults, by address. All have one severity.
    pub faults: Vec<&'a Fault>,
    /// The change, at the consumer of the first.
    pub fix: Repair,
}

impl<'a> Cure<'a> {
    fn of(fault: &'a Fault) -> Cure<'a> {
        Cure { faults: vec![fault], fix: fault.fix.clone() }
    }

    /// The fault at whose consumer the change goes.
    pub fn first(&self) -> &'a Fault {
        self.faults[0]
    }
}

/// The cures for `faults` of one function, which are sorted by address. Errors come first, and within a severity the
/// cures whose faults have the fewest cycles of slack.
///
/// A missing wait joins the one before it, if all paths to it lead through that one, and a stronger wait there will do.
pub fn cures<'a>(module: &Module, function: usize, faults: &[&'a Fault]) -> Vec<Cure<'a>> {
    if faults.len() < 2 {
        return faults.iter().copied().map(Cure::of).collect();
    }
    let graph = Graph::build_pruning_up_to(module, function, module.functions[function].target, 0);
    let code = Code { counters: Counters::new(&graph), is_joined: joins(&graph) };
    let (mut cures, mut sorted) = (Vec::<Cure>::new(), faults.to_vec());
    sorted.sort_by_key(|fault| (fault.severity, fault.kind));
    let mut stretch = None;
    for fault in sorted {
        let cure = cures.last_mut().filter(|cure| cure.first().severity == fault.severity);
        match (cure, stretch.take().and_then(|stretch| code.extended(stretch, fault))) {
            (Some(cure), Some(longer)) => {
                cure.faults.push(fault);
                cure.fix = Repair::Insert(longer.waits.instructions(&graph.target));
                stretch = Some(longer);
            }
            _ => {
                cures.push(Cure::of(fault));
                stretch = code.stretch_at(fault);
            }
        }
    }
    cures.sort_by_cached_key(|cure| {
        let slack = cure.faults.iter().map(|fault| code.slack(fault)).min();
        (Reverse(cure.first().severity), cure.first().is_disputed(), slack, cure.first().dependence.consumer)
    });
    cures
}

/// Whether control may come to each instruction other than straight from the one before it.
fn joins(graph: &Graph) -> Vec<bool> {
    let mut is_joined = Vec::from_iter(graph.reached().into_iter().map(|is_reached| !is_reached));
    for block in &graph.blocks {
        for start in block.next.iter().map(|&next| graph.blocks[next].insts.start) {
            is_joined[start] |= block.exit != Exit::Local || start != block.insts.end;
        }
    }
    // Code that no path from the entry reaches is checked too.
    let targets = graph.insts.iter().zip(&graph.addresses).filter_map(|(inst, &address)| inst.branch_target(address));
    let entries = graph.entries.iter().map(|&entry| graph.blocks[entry].insts.start);
    targets.filter_map(|target| graph.index_of(target)).chain(entries).for_each(|index| is_joined[index] = true);
    is_joined
}

/// The waits that a fault lacks before its consumer, if that is its repair.
fn lacking_waits(target: &Target, fault: &Fault) -> Option<Waits> {
    let (FaultKind::MissingWait, Repair::Insert(insts)) = (fault.kind, &fault.fix) else { return None };
    let mut each = insts.iter().map(|inst| Some(Waits::of(target, inst)).filter(|waits| !waits.is_none()));
    each.try_fold(Waits::NONE, |all, waits| Some(all.and(waits?)))
}

/// Straight code from the consumer of one missing wait to that of a later one.
struct Stretch {
    end: InstIndex,
    /// How often the instructions before `end` may raise each counter.
    issued: [u8; Counter::ALL.len()],
    /// What must be waited for at its start.
    waits: Waits,
}

struct Code<'a> {
    counters: Counters<'a>,
    is_joined: Vec<bool>,
}

impl Code<'_> {
    fn stretch_at(&self, fault: &Fault) -> Option<Stretch> {
        let graph = self.counters.graph();
        let (end, waits) = (graph.index_of(fault.dependence.consumer)?, lacking_waits(&graph.target, fault)?);
        Some(Stretch { end, issued: Default::default(), waits })
    }

    /// `stretch` up to `fault`, if a wait at its start can cure that. A counter that is at most `n - k` there is at
    /// most `n` after `k` more operations.
    fn extended(&self, Stretch { end, mut issued, mut waits }: Stretch, fault: &Fault) -> Option<Stretch> {
        let later = self.stretch_at(fault).filter(|later| later.end >= end)?;
        for index in end.up_to(later.end).iter() {
            if self.is_joined[index.next()] {
                return None;
            }
            for slot in self.counters.slots(index) {
                issued[slot.counter as usize] = issued[slot.counter as usize].saturating_add(1);
            }
        }
        for (counter, count) in later.waits.iter() {
            waits = waits.and(Waits::NONE.with(counter, Some(count.checked_sub(issued[counter as usize])?)));
        }
        Some(Stretch { end: later.end, issued, waits })
    }

    /// The cycles by which the consumer comes after the quickest completion of its producer. Those that come before it
    /// all have none, and are told apart by the second number: the cycles since the producer.
    fn slack(&self, fault: &Fault) -> (u64, u64) {
        let graph = self.counters.graph();
        let quickest = || {
            let (producer, waits) = (graph.index_of(fault.dependence.producer?)?, lacking_waits(&graph.target, fault)?);
            let awaited = self.counters.slots(producer).iter().filter(|slot| waits.get(slot.counter).is_some());
            awaited.map(|slot| *Timing::of(&graph.target).memory(slot.queue).start()).max()
        };
        match fault.witness.as_ref().map(|witness| witness.saw) {
            Some(Sighting::InFlight { cycles, .. }) => (cycles.saturating_sub(quickest().unwrap_or(0).into()), cycles),
            Some(Sighting::WaitStates { passed, .. }) => (0, passed.into()),
            Some(Sighting::Unmitigated { between }) => (between.into(), between.into()),
            Some(Sighting::NoBarrier) | None => (0, 0),
        }
    }
}
