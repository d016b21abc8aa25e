//! Which mitigations may serve a hazard that other code has left open: a caller, or an unknown callee.
//!
//! A function is judged alone, so it can't see that hazard. Advice to delete such a mitigation would break its caller.

use super::sites::Site;
use analysis::flow::{Exit, Graph};
use decoder::{Inst, Target};
use hardware::hazards::{self, AluField, AluWaits, LONGEST_RULE};

/// How far any such hazard may be from its end.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Left {
    wait_states: u8,
    valus: u8,
    /// The fields that no ALU wait has drained since, by their numbers. Time ends none of their hazards.
    fields: u8,
    /// Whether no scalar filler has passed.
    wants_salu: bool,
}

fn fields(select: impl Fn(AluField) -> bool) -> u8 {
    AluField::ALL.into_iter().filter(|&field| select(field)).map(|field| 1 << field as u8).sum()
}

impl Left {
    const NOTHING: Left = Left { wait_states: 0, valus: 0, fields: 0, wants_salu: false };
    const ALL: Left = Left { wait_states: LONGEST_RULE, valus: LONGEST_RULE, fields: u8::MAX, wants_salu: true };

    fn join(&mut self, other: &Left) -> bool {
        let both = Left {
            wait_states: self.wait_states.max(other.wait_states),
            valus: self.valus.max(other.valus),
            fields: self.fields | other.fields,
            wants_salu: self.wants_salu || other.wants_salu,
        };
        std::mem::replace(self, both) != both
    }

    /// Takes in an instruction, and tells whether that may be a mitigation.
    fn step(&mut self, target: &Target, inst: &Inst) -> bool {
        let helps = match Site::of(target, inst) {
            Some(Site::AluWait) => {
                let (waits, open) = (AluWaits::on(target, inst), self.fields);
                self.fields &= !fields(|field| waits.drains(field));
                open & fields(|field| waits.get(field).is_some()) != 0
            }
            Some(Site::Filler) if inst.is_valu() => self.valus > 0,
            Some(Site::Filler) => std::mem::take(&mut self.wants_salu),
            _ => false,
        };
        let is_soon = self.wait_states > 0;
        self.wait_states = self.wait_states.saturating_sub(hazards::wait_states(target, inst));
        self.valus = self.valus.saturating_sub(inst.is_valu().into());
        helps || is_soon
    }
}

/// Their places in the graph, sorted.
pub(super) fn mitigations(graph: &Graph) -> Vec<u32> {
    let mut found = Vec::new();
    if graph.is_entry && graph.blocks.iter().all(|block| block.exit != Exit::UnknownCall) {
        return found;
    }
    let through = |block, left: &mut Left| {
        for step in graph.steps(block) {
            found.extend(left.step(&graph.target, step.inst).then_some(step.index));
            if step.exit == Exit::UnknownCall {
                *left = Left::ALL;
            }
        }
    };
    graph.solve(if graph.is_entry { &Left::NOTHING } else { &Left::ALL }, through, Left::join);
    found.sort_unstable();
    found.dedup();
    found
}
