//! Takes one group of waves through the instructions of its block.

use super::{CutShort, Search};
use crate::workgroup::access::{Access, Record};
use crate::workgroup::assignment::{Rule, is_exec};
use crate::workgroup::barriers::{BarrierHalves, is_barrier};
use crate::workgroup::evaluate::Inputs;
use crate::workgroup::facts::{Facts, Outcome};
use crate::workgroup::findings::{Cure, Doubt, Evidence, Finding};
use crate::workgroup::footprint::Placed;
use crate::workgroup::operations::Operation;
use crate::workgroup::slice::Slice;
use crate::workgroup::state::{Group, State};
use crate::workgroup::symbols::{Birth, Definition, Site};
use crate::workgroup::tables::WaveSet;
use crate::workgroup::values::Value;
use analysis::flow::{Exit, InstIndex};
use decoder::{Inst, Reg};
use hardware::counters::Slot;
use smallvec::SmallVec;

impl Search<'_> {
    /// `is_masked` says that each wave may or may not come this way.
    pub(super) fn execute(&mut self, state: &mut State, place: usize, is_masked: bool) -> Result<(), CutShort> {
        let (graph, counters) = (self.subject.graph, self.subject.counters);
        let Group { waves, block, .. } = state.groups[place];
        state.skipped = None;
        self.steps += graph.blocks[block].insts.len() as u64;
        state.history.settle(&self.conflicts.footprints, &self.values.symbols);
        for step in graph.steps(block) {
            let (index, effect) = (step.index, counters.effect(step.index));
            if effect.is_active {
                // An access may be compared with the whole history, so one long block can use up the budget.
                self.check_budget()?;
                if !effect.waits.is_none() {
                    let needs = &self.conflicts.found.needs;
                    let is_asked = |slot: Slot| {
                        (self.goal.is_asked)(index, slot.counter) && !needs.contains_key(&(index, slot.counter))
                    };
                    state.history.wait(waves, index, effect.waits, is_asked);
                }
                let new = self.subject.operations.at(index).map_or_else(Vec::new, |operation| {
                    state.groups[place].settle_exec(&mut self.values);
                    state.history.settle(&self.conflicts.footprints, &self.values.symbols);
                    self.records(state, place, index, operation, is_masked)
                });
                self.conflicts.check_new(&self.values, state, &new);
                self.steps += state.history.records.len() as u64 / 16;
                state.history.issue(waves, counters, index);
                new.into_iter().for_each(|record| self.remember(state, record));
            }
            if is_barrier(step.inst) {
                self.barrier(state, waves, index, step.inst);
            }
            self.assign(&mut state.groups[place], index, step.inst);
            if step.exit == Exit::UnknownCall {
                self.call_unknown_code(state, place, index);
            }
        }
        Ok(())
    }

    /// Where no wait can be lacking, an access that is masked or has no address can only leave a later one to a run. Its
    /// flight and its path don't matter for that, nor which instruction it is, and most such accesses are then alike.
    fn remember(&self, state: &mut State, mut record: Record) {
        let access = &mut record.access;
        if self.subject.can_only_lack_barriers && (access.is_masked || access.footprint.is_none()) {
            (access.age, access.lanes_where) = (None, Default::default());
            let anywhere = Facts::none().doubted();
            let is_alike =
                |known: &Access| Access { index: access.index, is_masked: access.is_masked, ..*known } == *access;
            if state.history.records.iter().any(|known| known.facts == anywhere && is_alike(&known.access)) {
                return;
            }
            record.facts = anywhere;
        }
        state.history.add(&self.conflicts.footprints, record);
    }

    fn assign(&mut self, group: &mut Group, index: InstIndex, inst: &Inst) {
        let is_abridged = self.is_abridged();
        let (slice, values) = (&self.subject.slice, &mut self.values);
        if slice.assignments[index].is_empty() {
            return forget_results(slice, group, inst);
        }
        if inst.is_valu() {
            group.settle_exec(values);
        }
        let (site, exec) = (Site { block: group.block, index, wave: group.first_wave() }, group.exec());
        let mut results: SmallVec<[(usize, Value); 4]> = SmallVec::new();
        // What data lets only some lanes write can't be the address of an error.
        let is_of_no_use = is_abridged && exec.iter().any(|&half| values.summary(half).asks_lanes);
        for assignment in slice.assignments[index].iter().filter(|it| !is_of_no_use || it.rule != Rule::Lanewise) {
            let Some(place) = slice.place(assignment.output) else { continue };
            let mut inputs = Inputs::new();
            assignment.inputs.iter().for_each(|input| inputs.push(read(slice, group, input.reg)));
            let mut result = self.evaluator.evaluate(values, site, assignment, inputs);
            if assignment.rule == Rule::LaneMask || is_exec(assignment.output) {
                result = values.as_mask(result, Definition::At(site, u16::MAX), Birth::in_block(site.block));
            }
            match assignment.rule {
                Rule::Lanewise => result = values.select_lanes(exec, result, group.registers[place]),
                Rule::LaneMask => {
                    result = values.combine_masks([result, exec[usize::from(assignment.part)]], |a, b| a & b)
                }
                _ => {}
            }
            results.push((place, result));
        }
        forget_results(slice, group, inst);
        results.into_iter().for_each(|(place, result)| group.registers[place] = result);
    }

    /// The accesses that an operation makes: one for each case, address and cohort.
    fn records(
        &mut self,
        state: &State,
        place: usize,
        index: InstIndex,
        operation: &Operation,
        is_masked: bool,
    ) -> Vec<Record> {
        let is_abridged = self.is_abridged();
        if is_abridged && is_masked {
            return Vec::new();
        }
        let (group, values) = (&state.groups[place], &mut self.values);
        let mut inputs: SmallVec<[Value; 8]> = SmallVec::new();
        for &reg in &operation.inputs {
            let value = read(&self.subject.slice, group, reg);
            inputs.push(if !reg.is_vector() && values.summary(value).asks_lanes { Value::UNKNOWN } else { value });
        }
        inputs.extend(group.exec());
        for input in &mut inputs {
            *input = values.restrict(*input, &|symbols, condition| state.facts.decide(symbols, condition));
        }
        let is_always_masked = |&half: &Value| values.summary(half).asks_lanes && !values.summary(half).asks_workgroup;
        if is_abridged && (inputs[0] == Value::UNKNOWN || inputs[inputs.len() - 2..].iter().any(is_always_masked)) {
            return Vec::new();
        }
        let slice = &self.subject.slice;
        let followed = operation.stored.iter().filter(|_| slice.has_value_of(index));
        let has_no_symbol = |&value: &Value| values.as_leaf(value).is_some_and(|leaf| leaf.base.is_none());
        let stored: SmallVec<[Option<Value>; 2]> =
            followed.map(|&reg| Some(read(slice, group, reg)).filter(has_no_symbol)).collect();
        let trip = group.stays.last().map_or(0, |stay| stay.trips.len() as u32);
        let mut records = Vec::new();
        let mut add = |placed: Placed, stored: Option<Value>, facts: &Facts, by_lane: &[Outcome]| {
            let is_masked = is_masked || placed.may_be_void || !by_lane.is_empty();
            if is_abridged && (is_masked || placed.footprint.is_none()) {
                return;
            }
            for (waves, epochs) in state.history.cohorts(group.waves & placed.waves) {
                let access = Access {
                    index,
                    footprint: placed.footprint,
                    waves,
                    purpose: operation.purpose,
                    is_copy: operation.is_copy,
                    stored,
                    is_masked,
                    lanes_where: std::array::from_fn(|place| by_lane.iter().rev().nth(place).copied()),
                    slot: operation.slot,
                    age: Some(0),
                    start: epochs.passed,
                    end: epochs.signalled,
                    crossings: Default::default(),
                    weakened_wait: None,
                };
                records.push(Record { access, facts: facts.clone(), trip });
            }
        };
        let Some(cases) = values.cases(&inputs) else {
            add(Placed { footprint: None, waves: group.waves, may_be_void: true }, None, &state.facts, &[]);
            return records;
        };
        let inst = &self.subject.graph.insts[index];
        for mut case in cases {
            let by_lane: SmallVec<[Outcome; 4]> =
                case.outcomes.iter().copied().filter(|&(condition, _)| values.symbols.varies(condition)).collect();
            case.outcomes.retain(|&mut (condition, _)| !values.symbols.varies(condition));
            let facts = state.facts.with(&case.outcomes);
            if case.outcomes.iter().all(|&outcome| facts.allow(&values.symbols, outcome)) {
                let (footprints, registers) = (&mut self.conflicts.footprints, &mut self.evaluator.registers);
                let all = footprints.place((values, registers), (inst, operation), &case.leaves);
                // If two addresses are one, it is not known which word lands there.
                let has_own_words = all.len() == stored.len();
                for (part, placed) in all.into_iter().enumerate() {
                    add(placed, if has_own_words { stored[part] } else { None }, &facts, &by_lane);
                }
            }
        }
        records
    }

    /// A signal or a wait that lacks its other half is reported, and then taken to have it.
    fn barrier(&mut self, state: &mut State, waves: WaveSet, index: InstIndex, inst: &Inst) {
        let Some(BarrierHalves { signals, waits }) = BarrierHalves::of(inst) else { return };
        state.history.unsettle(0);
        let mut signalling = 0;
        for (cohort, epochs) in state.history.cohorts(waves) {
            let is_unpaired = signals == (epochs.signalled > epochs.passed);
            // Other code may have the other half. Its signal came before all that is seen here, and so orders none of that.
            let is_whole_kernel = self.subject.graph.descriptor.is_some();
            if is_unpaired && !signals && !is_whole_kernel {
                continue;
            }
            // In a workgroup of one wave both halves do nothing.
            if is_unpaired && is_whole_kernel && self.values.tables.waves > 1 {
                let evidence = if state.facts.is_sure(&self.values.symbols) {
                    Evidence::Barriers
                } else {
                    Evidence::Unproved(Doubt::Path)
                };
                self.conflicts.found.add(Finding { earlier: index, later: index, cure: Cure::Pairing, evidence });
            }
            if signals || is_unpaired {
                state.history.separate(cohort);
                state.history.signal(cohort, index);
                signalling |= cohort;
            }
            state.history.pass(cohort, u32::from(waits) + u32::from(signals && is_unpaired));
        }
        let published = state.history.records.iter().filter(|_| signals && self.subject.meets_unknown_code);
        for Record { access, .. } in published.filter(|it| it.access.is_copy && it.access.weakened_wait.is_none()) {
            let Some(age) = access.age.filter(|_| access.waves & waves != 0) else { continue };
            let cure =
                Cure::Wait { before: index, counter: access.slot.counter, count: access.slot.proving_count(age) };
            let evidence = Evidence::Unproved(Doubt::UnknownCode);
            self.conflicts.found.add(Finding { earlier: access.index, later: index, cure, evidence });
        }
        self.conflicts.check_signalled(&self.values, state, signalling);
        state.history.advance(state.live_waves());
    }

    /// The callee keeps EXEC and drains most counters. It may have accesses and barriers of its own.
    fn call_unknown_code(&mut self, state: &mut State, place: usize, index: InstIndex) {
        let group = &mut state.groups[place];
        group.registers[2..].fill(Value::UNKNOWN);
        let drains = self.subject.counters.call_drains();
        state.history.wait(group.waves, index, drains, |_| false);
        state.history.unsettle(0);
        state.history.records.iter_mut().for_each(|record| record.facts.is_doubtful = true);
        self.conflicts.found.is_left_to_run = true;
    }
}

/// Makes unknown all that an instruction may write. That is what becomes of the results that the slice leaves out.
#[inline]
fn forget_results(slice: &Slice, group: &mut Group, inst: &Inst) {
    for result in inst.results().filter(|result| slice.follows_any(result.reach())) {
        let places = result.reach().iter().filter_map(|reg| slice.place(reg));
        places.for_each(|place| group.registers[place] = Value::UNKNOWN);
    }
}

pub(super) fn read(slice: &Slice, group: &Group, reg: Reg) -> Value {
    slice.place(reg).map_or(Value::UNKNOWN, |place| group.registers[place])
}
