//! What the end of a counted loop shows of its bound.
//!
//! After a pipelined loop, the parity of the bound often picks the buffer that the last trip has filled. If the counter
//! was less than the bound one step ago and now is not, the bound lies within that step, and has low bits to match.

use super::Search;
use super::block::read;
use crate::workgroup::counted::CountedExit;
use crate::workgroup::evaluate::{Inputs, as_flag};
use crate::workgroup::facts::Outcome;
use crate::workgroup::state::{Group, State};
use crate::workgroup::symbols::{BitField, Site};
use crate::workgroup::values::{Leaf, Node, Value};
use analysis::flow::BlockIndex;
use decoder::Reg;

impl Search<'_> {
    /// A register of a group, if it is one word for all waves: a symbol or none, and what is added to that.
    fn uniform_word(&self, group: &Group, reg: Reg) -> Option<(Leaf, u32)> {
        let leaf = self.values.as_leaf(read(&self.subject.slice, group, reg))?;
        Some((leaf, self.values.tables.as_constant(leaf.words).filter(|_| self.values.is_uniform(leaf))?))
    }

    /// The outcome which says that the counter, as it was `steps_ago`, is less than the bound.
    fn less(&mut self, group: &Group, exit: &CountedExit, steps_ago: u32) -> Option<Outcome> {
        let (slice, (counter, count)) = (&self.subject.slice, self.uniform_word(group, exit.counter)?);
        let words = self.values.tables.constant(count.wrapping_sub(steps_ago * exit.step));
        let counter = self.values.leaf(Leaf { words, ..counter });
        let compare = slice.assignments[exit.compare].first()?;
        let input = |reg| if reg == exit.counter { counter } else { read(slice, group, reg) };
        let inputs: Inputs = compare.inputs.iter().map(|it| input(it.reg)).collect();
        let site = Site { block: exit.block, index: exit.compare, wave: group.first_wave() };
        let scc = self.evaluator.evaluate(&mut self.values, site, compare, inputs);
        let scc = as_flag(&mut self.values, scc);
        let (Node::Choice(condition, sides), one) = (self.values.node(scc), self.values.constant(1)) else {
            return None;
        };
        let sets_scc =
            [false, true].into_iter().find(|&it| sides == if it { [Value::ZERO, one] } else { [one, Value::ZERO] })?;
        Some((condition, sets_scc == exit.scc_if_less))
    }

    fn holds(&self, state: &State, (condition, outcome): Outcome) -> bool {
        state.facts.decide(&self.values.symbols, condition) == Some(outcome)
    }

    /// For each group that is at the header of a counted loop, by its place: an exit whose counter is known to be less.
    pub(super) fn counters_below_bounds(&mut self, state: &State) -> Vec<(usize, CountedExit)> {
        let mut found = Vec::new();
        for (place, group) in state.groups.iter().enumerate() {
            let mut exits = self.subject.counted_exits.iter().filter(|exit| exit.header == group.block);
            let is_below = |exit: &&CountedExit| self.less(group, exit, 0).is_some_and(|less| self.holds(state, less));
            found.extend(exits.find(is_below).map(|&exit| (place, exit)));
        }
        found
    }

    /// Says the same of the counters again, after the start of a trip has given them other names.
    pub(super) fn keep_below_bounds(&mut self, state: &mut State, below: &[(usize, CountedExit)]) {
        for (place, exit) in below {
            if let Some(less) = self.less(&state.groups[*place], exit, 0).filter(|&less| !self.holds(state, less)) {
                state.facts = state.facts.with(&[less]);
            }
        }
    }

    /// Adds the low bits of the bound to the facts, if the counter has just reached it at the end of `block`.
    pub(super) fn learn_bounds(&mut self, state: &mut State, place: usize, block: BlockIndex) {
        let exits = &self.subject.counted_exits;
        let from_block = &exits[exits.partition_point(|exit| exit.block < block)..];
        for exit in from_block.iter().take_while(|exit| exit.block == block) {
            let learnt = self.low_bits_of_bound(state, &state.groups[place], exit).unwrap_or_default();
            state.facts = state.facts.with(&learnt);
        }
    }

    fn low_bits_of_bound(&mut self, state: &State, group: &Group, exit: &CountedExit) -> Option<Vec<Outcome>> {
        // A counter that had wrapped around between the two would be less than before, and so still less than the bound.
        let has_reached = self.less(group, exit, 0).is_some_and(|(it, outcome)| self.holds(state, (it, !outcome)))
            && self.less(group, exit, 1).is_some_and(|before| self.holds(state, before));
        let inputs = &self.subject.slice.assignments[exit.compare].first().filter(|_| has_reached)?.inputs;
        let (bound, offset) = self.uniform_word(group, inputs.iter().find(|it| it.reg != exit.counter)?.reg)?;
        let (counter, count) = self.uniform_word(group, exit.counter)?;
        let symbols = &mut self.values.symbols;
        let known_bits = counter.base.map_or(u32::BITS, |base| symbols.properties(base).bits.trailing_zeros());
        let (base, last, step_bits) = (bound.base?, count.wrapping_sub(offset), exit.step.ilog2());
        let widths = step_bits + 1..=known_bits.min(step_bits + BitField::WIDEST);
        Some(
            widths
                .map(|width| symbols.low_bits_within(base, width, [last.wrapping_sub(exit.step - 1), last]))
                .collect(),
        )
    }
}
