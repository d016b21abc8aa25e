//! Takes one group of waves from the end of its block to each that may follow.

use super::{Agenda, CutShort, Region, Search};
use crate::workgroup::counted;
use crate::workgroup::evaluate::as_flag;
use crate::workgroup::layout::END;
use crate::workgroup::slice::tested;
use crate::workgroup::state::{Group, State};
use crate::workgroup::subject::Subject;
use crate::workgroup::symbols::{Condition, Definition, Interval, Meaning};
use crate::workgroup::tables::WaveSet;
use crate::workgroup::values::Value;
use analysis::flow::{BlockIndex, InstIndex};
use decoder::class::Condition as Test;
use decoder::{Kind, Reg};
use smallvec::{SmallVec, smallvec};

/// A conditional branch, by where a wave goes if the tested registers are zero, and where if not. The graph lacks a
/// side that earlier tests rule out.
#[derive(Clone, Copy)]
struct Branch {
    block: BlockIndex,
    index: InstIndex,
    sides: [Option<BlockIndex>; 2],
    tests_exec: bool,
    /// Whether one of the conditions that it has been decided by so far is about a remainder of a loop's bound.
    tests_bound: bool,
}

impl Search<'_> {
    pub(super) fn leave_block(&mut self, agenda: &mut Agenda, mut state: State, place: usize) -> Result<(), CutShort> {
        let (graph, layout) = (self.subject.graph, &self.subject.layout);
        let block = state.groups[place].block;
        let (next, index) = (&graph.blocks[block].next, graph.blocks[block].insts.last());
        if !next.iter().any(|&next| layout.leads_to_lds[next]) {
            state.groups[place].block = END;
            self.add(agenda, state);
            return Ok(());
        }
        let (inst, address) = (&graph.insts[index], graph.addresses[index]);
        let (is_taken_if_zero, tests_exec) = match inst.kind() {
            Kind::BranchIf(Test::Scc(value)) => (!value, false),
            Kind::BranchIf(Test::VccZero(is_zero)) => (is_zero, false),
            Kind::BranchIf(Test::ExecZero(is_zero)) => (is_zero, true),
            _ => {
                // Which way a computed jump goes is not followed.
                state.facts.is_doubtful |= next.len() > 1;
                for (&next, mut state) in next.iter().zip(std::iter::repeat_n(state, next.len())) {
                    self.enter(&mut state.groups[place], Some(block), next);
                    self.add(agenda, state);
                }
                return Ok(());
            }
        };
        let start_of = |block: BlockIndex| graph.addresses[graph.blocks[block].insts.start];
        // The way that falls through comes first, and an addition there may have the address of the branch itself.
        let taken = next.iter().copied().rfind(|&next| Some(start_of(next)) == inst.branch_target(address));
        let skipped = next.iter().copied().find(|&next| graph.blocks[next].insts.start == index.next());
        let skipped =
            skipped.or_else(|| next.iter().copied().find(|&next| start_of(next) == address + u64::from(inst.size())));
        let sides = if is_taken_if_zero { [taken, skipped] } else { [skipped, taken] };
        self.branch(agenda, state, place, Branch { block, index, sides, tests_exec, tests_bound: false })
    }

    /// The registers that a branch tests, as far as the facts of the path leave them open.
    fn tested_values(&mut self, state: &State, place: usize, branch: Branch) -> SmallVec<[Value; 2]> {
        let regs = tested(&self.subject.graph.insts[branch.index]);
        let mut found = SmallVec::new();
        for reg in regs.iter().take(self.values.tables.lanes / 32) {
            let value = super::block::read(&self.subject.slice, &state.groups[place], reg);
            found.push(if reg == Reg::SCC { as_flag(&mut self.values, value) } else { value });
        }
        found
    }

    /// The waves in which the values are sure to be zero, and those in which they are sure not to be.
    fn decided(&mut self, tested: &[Value]) -> [WaveSet; 2] {
        let (mut may_be_set, mut is_set) = (0, 0);
        for &value in tested {
            let [surely, perhaps] = self.values.decided_waves(value);
            is_set |= surely;
            may_be_set |= perhaps;
        }
        [!may_be_set, is_set]
    }

    /// One condition for a uniform test that asks several. Paths that came to one outcome in different ways still have
    /// this in common once they are merged.
    fn whole_test(&mut self, tested: &[Value]) -> Option<Condition> {
        let is_uniform = tested.iter().all(|&value| self.values.summary(value).is_uniform);
        if !is_uniform || self.values.cases(tested).is_some_and(|cases| cases.len() <= 2) {
            return None;
        }
        let symbol = self.values.symbol_of(Definition::NonZero(tested.into()), tested, 1);
        Some(self.values.symbols.condition(Meaning::Within(symbol, Interval { first: 1, last: 1 })))
    }

    fn uniform_condition(&self, tested: &[Value]) -> Option<Condition> {
        if !tested.iter().any(|&value| self.values.summary(value).asks_workgroup) {
            return None;
        }
        let conditions = self.values.cases(tested)?.into_iter().flat_map(|case| case.outcomes);
        conditions.map(|(condition, _)| condition).find(|&condition| !self.values.symbols.varies(condition))
    }

    fn branch(&mut self, agenda: &mut Agenda, mut state: State, place: usize, branch: Branch) -> Result<(), CutShort> {
        let (mut tested, waves) = (self.tested_values(&state, place, branch), state.groups[place].waves);
        let [mut zero, mut set] = self.decided(&tested);
        let (mut is_loop_exit, mut whole_test) = (false, None);
        if waves & !(zero | set) != 0 {
            for stay in &mut state.groups[place].stays {
                let shape = &self.subject.layout.loops[&stay.header];
                let leaves = branch.sides.iter().flatten().any(|&side| !shape.contains(side));
                stay.is_open_ended |= leaves;
                is_loop_exit |= leaves;
            }
            whole_test = self.whole_test(&tested);
            if let Some(is_set) = whole_test.and_then(|test| state.facts.decide(&self.values.symbols, test)) {
                tested = smallvec![if is_set { Value::ONES } else { Value::ZERO }];
            }
            for value in &mut tested {
                *value = self.values.restrict(*value, &|symbols, condition| state.facts.decide(symbols, condition));
            }
            [zero, set] = self.decided(&tested);
        }
        let open = waves & !(zero | set);
        if open == 0 {
            if let Some(test) = whole_test {
                // One mark for all ways to this outcome, so that it is still there once they are merged.
                let doubt = branch.tests_bound.then(|| self.doubt_of(test));
                let learnt: SmallVec<[_; 2]> =
                    doubt.into_iter().chain([test]).map(|it| (it, waves & zero == 0)).collect();
                state.facts = state.facts.with(&learnt);
            }
            self.learn_bounds(&mut state, place, branch.block);
            self.divide(state, place, branch, zero).into_iter().for_each(|state| self.add(agenda, state));
            return Ok(());
        }
        let condition = self.uniform_condition(&tested);
        if let Some(zero) = self.straight_to_rejoin(branch, waves, [zero, set])
            && self.forget_arms(&mut state, place, condition.is_none())?
        {
            self.divide(state, place, branch, zero).into_iter().for_each(|state| self.add(agenda, state));
            return Ok(());
        }
        let Some(condition) = condition else {
            return self.diverge(agenda, state, place, branch, [zero, open], is_loop_exit);
        };
        self.steps += 64;
        self.check_budget()?;
        // A loop may end after any trip, but other tests of its counter may depend on which trip it is.
        // On the exact trips one that skips a barrier may, as on the last trip, in a way that the ranges of one symbol don't show.
        let skips_barrier = state.groups.len() == 1
            && !is_loop_exit
            && state.groups[place].stays.iter().any(|stay| self.tests_counter(stay.header, branch.block))
            && self.arms(branch.block)?.has_barrier;
        if is_loop_exit {
            for symbol in self.values.compared_by(condition) {
                if *self.exit_tests.entry((branch.index, symbol)).or_insert(condition) != condition {
                    self.loop_bounds.insert(symbol);
                }
            }
        }
        // So may a test of a remainder of a loop's bound, as where the code after the loop picks the buffer by its parity.
        let symbols = &self.values.symbols;
        let tests_bound = !is_loop_exit && self.values.tests_remainder_of(condition, &self.loop_bounds);
        // Where waves in different code must stay in step, their counters are related in ways that widening has lost.
        let are_others_elsewhere = waves != self.values.tables.all_waves();
        state.facts.is_doubtful |=
            are_others_elsewhere && symbols.is_widened(condition) && self.is_in_barrier_loop(&state.groups[place]);
        let is_doubted =
            skips_barrier || !is_loop_exit && symbols.is_widened(condition) || tests_bound && whole_test.is_none();
        let doubt = is_doubted.then(|| self.doubt_of(condition));
        let branch = Branch { tests_bound: branch.tests_bound || tests_bound, ..branch };
        for (outcome, mut state) in [false, true].into_iter().zip(std::iter::repeat_n(state, 2)) {
            let learnt: SmallVec<[_; 2]> = doubt.into_iter().chain([condition]).map(|it| (it, outcome)).collect();
            state.facts = state.facts.with(&learnt);
            self.branch(agenda, state, place, branch)?;
        }
        Ok(())
    }

    /// The `zero` for [`Search::divide`] that sends all `waves` straight to where the sides of a branch rejoin, if each
    /// may go there. The tested registers are known to be zero in some waves, and known to be set in others.
    fn straight_to_rejoin(&self, branch: Branch, waves: WaveSet, [zero, set]: [WaveSet; 2]) -> Option<WaveSet> {
        let until = Some(self.subject.layout.rejoins_at(branch.block));
        match branch.sides.map(|side| side == until) {
            [true, _] if waves & set == 0 => Some(waves),
            [_, true] if waves & zero == 0 => Some(0),
            _ => None,
        }
    }

    /// The mark of the paths that have tested `condition`, and may for that reason be impossible.
    fn doubt_of(&mut self, condition: Condition) -> Condition {
        let symbols = &mut self.values.symbols;
        symbols.condition(Meaning::InLane(Definition::Doubt(condition), symbols.birth(condition)))
    }

    fn is_in_barrier_loop(&self, group: &Group) -> bool {
        group.stays.iter().any(|stay| self.subject.layout.loops[&stay.header].has_barrier)
    }

    /// Whether the branch that ends `block` tests a counter of the loop at `header`.
    fn tests_counter(&mut self, header: BlockIndex, block: BlockIndex) -> bool {
        let Subject { graph, layout, slice, .. } = self.subject;
        let find = || counted::tests_of_counters(graph, &layout.loops[&header], slice, &mut self.steps);
        self.tests_of_counters.entry(header).or_insert_with(find).contains(&block)
    }

    /// A branch that data decides for each of the `open` waves. In the `zero` waves the tested registers are zero.
    fn diverge(
        &mut self,
        agenda: &mut Agenda,
        mut state: State,
        place: usize,
        branch: Branch,
        [zero, open]: [WaveSet; 2],
        is_loop_exit: bool,
    ) -> Result<(), CutShort> {
        let layout = &self.subject.layout;
        if branch.tests_exec {
            state.groups[place].settle_exec(&mut self.values);
        }
        let (waves, exec, is_alone) = (state.groups[place].waves, state.groups[place].exec(), state.groups.len() == 1);
        let until = layout.rejoins_at(branch.block);
        let is_last = is_alone && until == END;
        let mut sides =
            [self.divide(state.clone(), place, branch, zero | open), self.divide(state, place, branch, zero)];
        if let Some(skipping) = sides[0].as_mut().filter(|_| branch.tests_exec) {
            skipping.skipped = Some((waves & (zero | open), exec));
        }
        if agenda.region.is_some() {
            sides.into_iter().flatten().for_each(|state| self.add(agenda, state));
            return Ok(());
        }
        if self.arms(branch.block)?.has_barrier {
            // Both ways are followed for all waves together. Whether they do agree, only a run can tell.
            self.conflicts.found.is_left_to_run = true;
            // Lanes that have returned early don't come back, so data masks all that follows.
            if self.is_abridged() && is_last && branch.tests_exec && open == waves {
                return Ok(());
            }
            for (is_zero, state) in [true, false].into_iter().zip(sides) {
                let Some(mut state) = state else { continue };
                state.facts.is_doubtful |= !is_alone || is_zero && branch.tests_exec && !is_loop_exit;
                state.skipped = None;
                self.add(agenda, state);
            }
            return Ok(());
        }
        let mut inner = Agenda { region: Some(Region { waves, until, is_last }), ..Agenda::default() };
        sides.into_iter().flatten().for_each(|state| self.add(&mut inner, state));
        for state in self.follow(inner)? {
            // In an irreducible loop the region can hold the back edge, and then no trip starts outside it.
            if until <= branch.block && state.groups.iter().all(|group| !group.has_looped) {
                self.add_unless_repeated(agenda, state);
            } else {
                self.add(agenda, state);
            }
        }
        Ok(())
    }

    /// Sends the `zero` waves of a group one way and the others the other. There is no result if a way is ruled out.
    fn divide(&mut self, mut state: State, place: usize, branch: Branch, zero: WaveSet) -> Option<State> {
        let group = state.groups.remove(place);
        let parts = [(group.waves & zero, branch.sides[0]), (group.waves & !zero, branch.sides[1])];
        let count = parts.iter().filter(|(waves, _)| *waves != 0).count();
        if count > 1 {
            state.history.separate(parts[0].0);
        }
        for ((waves, side), group) in
            parts.into_iter().filter(|(waves, _)| *waves != 0).zip(std::iter::repeat_n(group, count))
        {
            let mut part = Group { waves, ..group };
            self.enter(&mut part, Some(branch.block), side?);
            state.groups.push(part);
        }
        Some(state)
    }
}
