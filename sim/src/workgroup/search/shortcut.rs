//! Passes over the arms of a branch, where to follow them could show nothing.
//!
//! Much of a compiled kernel is loops and tests that data steers, between the parts that use LDS. If one side of such a
//! branch goes straight to where the sides rejoin, the waves take that side, and forget what the other may write.

use super::block::read;
use super::{CutShort, Search};
use crate::workgroup::arms::{self, Arms, MaskExtent};
use crate::workgroup::assignment::is_exec;
use crate::workgroup::state::{Group, State};
use crate::workgroup::values::Value;
use analysis::flow::BlockIndex;
use hashbrown::hash_map::Entry;
use std::rc::Rc;

/// The arms of nested branches overlap, so to look at them all could take quadratic time.
const MOST_STEPS_PER_INSTRUCTION: u64 = 16;

impl Search<'_> {
    /// The arms of the branch that ends `block`.
    pub(super) fn arms(&mut self, block: BlockIndex) -> Result<Rc<Arms>, CutShort> {
        let entry = match self.arms.entry(block) {
            Entry::Occupied(known) => return Ok(Rc::clone(known.get())),
            Entry::Vacant(entry) => entry,
        };
        let mut work_left = self.subject.budget;
        let arms = Arms::of(self.subject, block, &mut work_left).ok_or(CutShort)?;
        self.steps += self.subject.budget - work_left;
        Ok(Rc::clone(entry.insert(Rc::new(arms))))
    }

    /// Forgets what the arms of a branch may write, if the group at `place`, whose block ends in it, can then do without
    /// them. Tells whether it did. `is_divergent` says that data decides the branch for each wave.
    pub(super) fn forget_arms(
        &mut self,
        state: &mut State,
        place: usize,
        is_divergent: bool,
    ) -> Result<bool, CutShort> {
        // What is forgotten must not make the function unproved.
        let most_steps = MOST_STEPS_PER_INSTRUCTION * self.subject.graph.insts.len() as u64;
        if !self.subject.can_only_lack_barriers || self.shortcut_steps > most_steps {
            return Ok(false);
        }
        let steps_before = self.steps;
        let has_forgotten = self.forget_arms_if_harmless(state, place, is_divergent);
        self.shortcut_steps += self.steps - steps_before;
        has_forgotten
    }

    fn forget_arms_if_harmless(
        &mut self,
        state: &mut State,
        place: usize,
        is_divergent: bool,
    ) -> Result<bool, CutShort> {
        let group = &mut state.groups[place];
        let arms = self.arms(group.block)?;
        if arms.has_wait && state.history.records.iter().any(|record| record.access.age.is_some()) {
            return Ok(false);
        }
        // Data masks each access in such arms, so none is a part of an error.
        let has_no_error = is_divergent && self.is_abridged() && !arms.has_barrier;
        if arms.may_use_lds && !has_no_error {
            return Ok(false);
        }
        let written = arms.written(self.subject, &mut self.steps);
        // After a divergent branch data picks the value of each register that its arms write. That is as good as unknown,
        // but for an address: both of its values may be safe, or they may be the same.
        let loses_address = || written.addresses.iter().any(|&place| group.registers[place] != Value::UNKNOWN);
        let loses_little = !written.is_live || is_divergent && (has_no_error || !loses_address());
        let can_forget = loses_little && self.keeps_exec(group, &arms);
        if can_forget {
            written.places.iter().for_each(|&place| group.registers[place] = Value::UNKNOWN);
        }
        Ok(can_forget)
    }

    /// Whether the code after some arms has the same EXEC whether they execute or not.
    fn keeps_exec(&mut self, group: &Group, arms: &Arms) -> bool {
        let subject = self.subject;
        match arms.exec(subject, &mut self.steps) {
            MaskExtent::Any => false,
            MaskExtent::Equal => true,
            MaskExtent::Within => {
                let until = subject.layout.rejoins_at(group.block);
                let Some(restored) = arms::restored_mask(subject.graph, until) else { return false };
                let written = &arms.written(subject, &mut self.steps).places;
                restored.iter().zip(group.exec()).all(|(reg, exec)| {
                    let mask = read(&subject.slice, group, reg);
                    !is_exec(reg)
                        && subject.slice.place(reg).is_some_and(|place| !written.contains(&place))
                        && self.values.combine_masks([exec, mask], |exec, mask| exec & !mask) == Value::ZERO
                })
            }
        }
    }
}
