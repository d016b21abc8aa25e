//! Whether a kernel waits for each of its memory operations in time, on every path and under any timing.
//!
//! It follows each claim forwards, by the steps in [`hardware::counters`], along every branch that the executor could
//! take. It gives up on whatever it can't follow, and the run then looks for missing waits itself.

use crate::execute::code::{Action, Code, NOWHERE};
use crate::execute::control::{Control, JumpTarget};
use analysis::flow::{Exit, InstIndex, Step};
use hardware::counters::{Claim, Counters, Release};
use hardware::weighing::{Values, Violation, weigh};

/// For each instruction of the kernel, the search may take this many steps.
const STEPS_PER_INSTRUCTION: usize = 256;

/// Whether no run of `code` can report a missing wait, but for the bytes of a copy into LDS.
pub fn awaits_everything(code: &Code) -> bool {
    let may_skip = code.insts.iter().any(|it| matches!(it.action, Action::Control(control) if control.sets_vskip()));
    // The counters of a flat access depend on its addresses.
    if may_skip || code.outside_lds.is_some() {
        return false;
    }
    let (counters, count) = (code.facts.program().counters, code.insts.len());
    let mut search =
        Search { code, counters, visits: vec![(0, 0); count], number: 0, steps_left: STEPS_PER_INSTRUCTION * count };
    InstIndex::enumerate(&code.insts)
        .all(|(index, decoded)| counters.claims(index).iter().all(|claim| search.is_awaited(claim, decoded.next)))
}

struct Search<'a> {
    code: &'a Code<'a>,
    counters: &'a Counters<'a>,
    /// For each instruction, the number of the last claim that has come to it, and the least age that it had there.
    visits: Vec<(u32, u8)>,
    /// That of the claim at hand, from 1.
    number: u32,
    steps_left: usize,
}

impl Search<'_> {
    /// Whether every path from `start` ends `claim` before it runs into it.
    fn is_awaited(&mut self, claim: &Claim, start: InstIndex) -> bool {
        self.number += 1;
        let mut paths = vec![(start, 0)];
        while let Some((index, age)) = paths.pop() {
            if index == NOWHERE
                || matches!(self.visits[index], (number, least) if number == self.number && least <= age)
            {
                continue;
            }
            self.visits[index] = (self.number, age);
            let decoded = &self.code.insts[index];
            let exit = if decoded.ends_wave() { Exit::End } else { Exit::Local };
            let step = Step { index, inst: &self.code.kernel.graph.insts[index], exit };
            if self.ends(claim, age, step) {
                continue;
            }
            if self.steps_left == 0 || self.is_fault(claim, step) {
                return false;
            }
            self.steps_left -= 1;
            // It stays below the counter's capacity, where the claim ends.
            let queue = claim.slot.queue;
            let age = age + u8::from(queue.is_ordered() && self.counters.effect(index).enters(queue));
            match decoded.action {
                Action::Control(Control::End) => {}
                Action::Control(Control::Jump { to: JumpTarget::Address(_) | JumpTarget::Offset(_), .. }) => {
                    return false;
                }
                Action::Control(Control::Branch(None) | Control::Jump { to: JumpTarget::Label, .. }) => {
                    paths.push((decoded.target, age));
                }
                Action::Control(Control::Branch(Some(_))) => paths.extend([(decoded.target, age), (decoded.next, age)]),
                _ => paths.push((decoded.next, age)),
            }
        }
        true
    }

    /// Whether `claim` is over by the time that `step` issues, if `age` younger operations have entered its queue.
    fn ends(&self, claim: &Claim, age: u8, step: Step) -> bool {
        let (slot, effect) = (claim.slot, self.counters.effect(step.index));
        effect.is_active
            && (effect.waits.get(slot.counter).is_some_and(|count| count <= slot.proving_count(age))
                || effect.may_release && self.counters.release(claim, step) != Release::No
                || self.counters.finds_full(step.index, slot, age))
    }

    fn is_fault(&self, claim: &Claim, step: Step) -> bool {
        self.counters.conflict(claim, step).is_some_and(|conflict| {
            let values = Values::Known { registers_meet: true };
            let violation = Violation::MissingWait { conflict, counter: claim.slot.counter, code: &[], values };
            weigh(&self.code.kernel.graph.target, violation).is_some()
        })
    }
}
