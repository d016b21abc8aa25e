//! Finds the waits of lowerings that have nothing to wait for.
//!
//! After such a wait its counter is zero whether it is written or not, so each is judged on its own.

use super::{Lowering, Position, Step, store_counter};
use analysis::flow::{self, Exit, Graph};
use decoder::Traits;
use hardware::counters::{Counter, Counters};

/// A bit for each counter that may be above zero, and one for loads into LDS.
#[derive(Clone, Copy)]
struct InFlight(u16);

impl InFlight {
    const COPIES: u16 = 1 << Counter::ALL.len();
    const ANYTHING: InFlight = InFlight(u16::MAX);

    fn has(self, counter: Counter) -> bool {
        self.0 >> counter as u16 & 1 == 1
    }

    fn raise(&mut self, counter: Counter) {
        self.0 |= 1 << counter as u16;
    }

    fn drain(&mut self, counter: Counter) {
        self.0 &= !(1 << counter as u16 | if counter == Counter::Load { Self::COPIES } else { 0 });
        // What is complete has been translated.
        let completions = [Counter::Load, Counter::Store, Counter::Km, Counter::Async];
        if completions.iter().all(|&counter| !self.has(counter)) {
            self.0 &= !(1 << Counter::X as u16);
        }
    }

    /// Carries out a step, and tells whether it has any work to do.
    fn take(&mut self, graph: &Graph, step: Step) -> bool {
        let before = *self;
        match step {
            Step::Wait(counter) => {
                self.drain(counter);
                return before.has(counter);
            }
            // Other loads may stay in flight, since this wait may be left out.
            Step::WaitForCopies => {
                self.0 &= !Self::COPIES;
                return before.0 != self.0;
            }
            Step::Policy(..) => return true,
            Step::Invalidate(_) => self.raise(Counter::Load),
            Step::WriteBack(_) => self.raise(store_counter(&graph.target)),
        }
        self.raise(Counter::X);
        true
    }

    fn execute(&mut self, counters: &Counters, flow::Step { index, inst, exit, .. }: flow::Step) {
        let drained = counters.effect(index).waits.iter().filter(|&(_, count)| count == 0);
        drained.for_each(|(counter, _)| self.drain(counter));
        counters.slots(index).iter().for_each(|slot| self.raise(slot.counter));
        counters.claims(index).iter().for_each(|claim| self.raise(claim.slot.counter));
        if inst.is(Traits::TO_LDS | Traits::FROM_LDS) {
            self.0 |= Self::COPIES;
        }
        if exit == Exit::UnknownCall {
            *self = InFlight::ANYTHING;
        }
    }
}

/// For each lowering that a path of `graph` reaches, its index and a bit for each of its steps that is needed. A
/// wait is not if nothing that it covers can be in flight on any path. An index may come more than once.
///
/// `lowering_at` gives the lowering of the instruction at an index. A fence has a nop as its stand-in.
pub fn needed_steps<'a>(graph: &Graph, lowering_at: impl Fn(u32) -> Option<&'a Lowering>) -> Vec<(u32, u32)> {
    let counters = Counters::new(graph);
    let pass = |step: flow::Step, state: &mut InFlight| {
        let lowering = lowering_at(step.index.into());
        let steps = lowering.map_or(&[][..], Lowering::steps);
        let access = steps.partition_point(|&(place, _)| place == Position::Before);
        let take = |state: &mut InFlight, numbers: std::ops::Range<usize>| {
            numbers.fold(0, |needed, number| needed | u32::from(state.take(graph, steps[number].1)) << number)
        };
        let before = take(state, 0..access);
        state.execute(&counters, step);
        let after = take(state, access..steps.len());
        lowering.map(|_| (step.index.into(), before | after))
    };
    let advance = |state: &mut InFlight, step: flow::Step| _ = pass(step, state);
    let join = |state: &mut InFlight, other: &InFlight| {
        let before = state.0;
        state.0 |= other.0;
        state.0 != before
    };
    let entry = if graph.is_entry { InFlight(0) } else { InFlight::ANYTHING };
    let mut needed = Vec::new();
    graph.for_each_state(&entry, advance, join, |_, step, state| needed.extend(pass(step, &mut state.clone())));
    needed
}
