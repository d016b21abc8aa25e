//! Hazard padding.
//!
//! A mitigation goes directly before its consumer, where it serves the most later ones too; in
//! straight code that gives the fewest wait states. Paddings grow until every path is safe, and are
//! then weakened as the guards of wait insertion are.

mod padding;
mod window;

use crate::Error;
use crate::draft::{Draft, Input, wants_neighbour};
use crate::plan::Plan;
use crate::trace::{Arrival, Fate, Tracer};
use analysis::flow::{Exit, InstIndex, Step};
use decoder::{Inst, Kind, Target, Unit};
use hardware::hazards::{AluWaits, Hazards, nops, wait_states};
use padding::Padding;
use std::collections::BTreeMap;
use window::{Open, Window};

/// More cures than one instruction has rules to break.
const MOST_CURES: usize = 64;

type Paddings = BTreeMap<InstIndex, Padding>;

/// Adds what the hazards need to `plan`, and tells whether they needed anything. Those cures that
/// bear on other waits go into `pinned` too.
pub(crate) fn pad(input: Input, plan: &mut Plan, pinned: &mut Plan) -> Result<bool, Error> {
    let draft = Draft::new(input, plan);
    let hazards = Hazards::new(&draft.graph);
    if !hazards.has_rules() {
        return Ok(false);
    }
    let mut paddings =
        grow(&hazards, &|index| (input.is_padded)(draft.input_index(index))).map_err(|Incurable { index, rule }| {
            let rule = hazards.rule(rule).citation;
            Error::Incurable { index: draft.input_index(index).into(), rule: rule.name, advice: rule.summary }
        })?;
    if paddings.is_empty() {
        return Ok(false);
    }
    relax(&hazards, &mut paddings);
    for (&index, padding) in paddings.iter().rev() {
        pin(&draft, pinned, index, padding);
        place(&draft, plan, index, padding);
    }
    Ok(true)
}

/// Puts the pads that bear on other waits into `pinned`.
fn pin(draft: &Draft, pinned: &mut Plan, index: InstIndex, padding: &Padding) {
    let mut kept: Vec<Inst> = padding.pads.iter().filter(|pad| pad.is_pinned).map(|pad| pad.inst).collect();
    // The sequence that ends a run of exports belongs to them, and not to other paths that join there.
    if let Some(export) = draft.before_label(index).filter(|&at| draft.graph.insts[at].unit() == Unit::Export)
        && let Some(last) = kept.iter().rposition(|inst| inst.kind() == Kind::SetPrio)
    {
        pinned.edit(draft.input_index(export)).after.extend(kept.drain(..=last));
    }
    draft.insert(pinned, index, kept);
}

/// An instruction of the draft, and the number of a rule that no cure satisfies there.
struct Incurable {
    index: InstIndex,
    rule: u8,
}

/// Paddings that suffice on every path, though weaker ones may too.
fn grow(hazards: &Hazards, is_padded: &dyn Fn(InstIndex) -> bool) -> Result<Paddings, Incurable> {
    let graph = hazards.graph();
    let (mut paddings, none) = (Paddings::new(), Padding::default());
    let mut incurable = None;
    let through = |block, window: &mut Window| {
        for step in graph.steps(block) {
            if !is_padded(step.index)
                || !paddings.contains_key(&step.index) && none.cross(hazards, step, &mut window.open).is_empty()
            {
                window.step(hazards, step);
                continue;
            }
            let padding = paddings.entry(step.index).or_default();
            let arriving = window.open.clone();
            for cures in 0.. {
                let violations = padding.cross(hazards, step, &mut window.open);
                let Some(violation) = violations.first() else { break };
                if cures == MOST_CURES || incurable.is_some() {
                    incurable.get_or_insert(Incurable { index: step.index, rule: violation.rule });
                    break;
                }
                padding.cure(hazards, step, &violations);
                window.open.clone_from(&arriving);
            }
            window.step(hazards, padding.consumer(step));
        }
    };
    graph.solve(&Window::at_entry(hazards), through, Window::join);
    incurable.map_or(Ok(paddings), Err)
}

/// What is open where each padding starts.
fn arrivals(hazards: &Hazards, paddings: &Paddings) -> BTreeMap<InstIndex, Vec<Arrival<Open>>> {
    let pass = |window: &mut Window, step: Step| {
        let padding = paddings.get(&step.index);
        if let Some(padding) = padding {
            padding.cross(hazards, step, &mut window.open);
        }
        window.step(hazards, padding.map_or(step, |padding| padding.consumer(step)));
    };
    let mut arrivals: BTreeMap<InstIndex, Vec<_>> = paddings.keys().map(|&index| (index, Vec::new())).collect();
    hazards.graph().for_each_state(&Window::at_entry(hazards), pass, Window::join, |block, step, window| {
        if let Some(known) = arrivals.get_mut(&step.index) {
            known.extend(window.open.iter().map(|&what| Arrival { block, index: step.index, what }));
        }
    });
    arrivals
}

/// What becomes of one hazard at an instruction and its padding.
fn fate(hazards: &Hazards, padding: &Padding, step: Step, hazard: Open, scratch: &mut Vec<Open>) -> Fate<Open> {
    scratch.clear();
    scratch.push(hazard);
    if !padding.cross(hazards, step, scratch).is_empty() {
        return Fate::Fault;
    }
    let pads = padding.pads.iter().map(|pad| (&pad.inst, &pad.roles));
    let mut passed = pads.chain([(padding.consumer(step).inst, hazards.roles(step.index))]);
    let later = passed.try_fold(hazard, |hazard, (inst, roles)| hazard.after(hazards, inst, roles));
    later.filter(|_| step.exit != Exit::UnknownCall).map_or(Fate::Ends, Fate::Continues)
}

fn relax(hazards: &Hazards, paddings: &mut Paddings) {
    let graph = hazards.graph();
    let mut arrivals = arrivals(hazards, paddings);
    let (mut tracer, none, mut scratch) = (Tracer::new(graph), Padding::default(), Vec::new());
    for index in Vec::from_iter(paddings.keys().copied()) {
        loop {
            let (padding, mut reached) = (&paddings[&index], Vec::new());
            let is_enough = |weaker: &Padding| {
                let mut changed = Vec::new();
                for &arrival in &arrivals[&index] {
                    let Some(step) = graph.steps_from(arrival.block, index).next() else { continue };
                    match fate(hazards, weaker, step, arrival.what, &mut scratch) {
                        Fate::Fault => return false,
                        now if now == fate(hazards, padding, step, arrival.what, &mut scratch) => {}
                        _ => changed.push(arrival),
                    }
                }
                reached.clear();
                tracer.is_harmless(changed, |block, step, what| {
                    let there = if step.index == index { Some(weaker) } else { paddings.get(&step.index) };
                    reached.extend(there.map(|_| Arrival { block, index: step.index, what }));
                    fate(hazards, there.unwrap_or(&none), step, what, &mut scratch)
                })
            };
            let Some(weaker) = padding.weakenings(hazards, &graph.insts[index]).find(is_enough) else { break };
            paddings.insert(index, weaker);
            for arrival in reached {
                let known = arrivals.entry(arrival.index).or_default();
                known.extend((!known.contains(&arrival)).then_some(arrival));
            }
        }
    }
}

/// One instruction that does the work of two nops, or of two ALU waits.
fn merged(target: &Target, first: &Inst, second: &Inst) -> Option<Inst> {
    match (first.kind(), second.kind()) {
        (Kind::Nop, Kind::Nop) => match nops(target, wait_states(target, first) + wait_states(target, second))[..] {
            [one] => Some(one),
            _ => None,
        },
        (Kind::WaitAlu, Kind::WaitAlu) => AluWaits::of(first).and(AluWaits::of(second)).in_place_of(target, first),
        _ => None,
    }
}

/// Puts a padding into the plan. Its first pad may strengthen a nop or a wait that is there already.
fn place(draft: &Draft, plan: &mut Plan, index: InstIndex, padding: &Padding) {
    let mut insts: Vec<Inst> = padding.pads.iter().map(|pad| pad.inst).collect();
    let reach = if wants_neighbour(&draft.graph.insts[index]) { 1 } else { usize::MAX };
    let mut idle = draft.idle_before(index).take(reach).filter(|&(at, _)| draft.is_editable(at));
    if let Some(inst) = padding.rewritten {
        draft.rewrite(plan, index, inst);
    }
    if let Some((at, inst)) = idle.find_map(|(at, inst)| Some((at, merged(&draft.graph.target, inst, insts.first()?)?)))
    {
        draft.rewrite(plan, at, inst);
        insts.remove(0);
    }
    draft.insert(plan, index, insts);
}
