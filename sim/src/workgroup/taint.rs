//! Which accesses have an address or a value that is data on every path, so that no search could come to know it.
//!
//! This only tells the search where it need not look for an error. It never proves anything.

use super::entry::Size;
use super::subject::Subject;
use crate::execute::memory::Use;
use analysis::flow::{BlockIndex, InstIndex};
use decoder::{Reg, RegSet, Regs};
use hashbrown::HashSet;

pub struct Taint {
    /// For each block, whether some path from its start meets an access whose address may be known.
    pub leads_to_known_access: Vec<bool>,
    /// Likewise for an access that writes.
    pub leads_to_known_write: Vec<bool>,
    /// The stores whose values are in the slice, and may be known.
    known_stores: HashSet<InstIndex>,
}

impl Taint {
    pub fn of(subject: &Subject, size: Size) -> Taint {
        let Subject { graph, operations, layout, slice, .. } = subject;
        // The state is the vector registers that may hold something known.
        let mut at_entry = RegSet::default();
        if size.has_ids {
            at_entry.insert(Regs::new(Reg::VGPR0, 3));
        }
        let through = |block: BlockIndex, known: &mut RegSet| {
            graph.blocks[block].insts.iter().for_each(|index| assign(subject, index, known));
        };
        let at_starts = graph.solve(&at_entry, through, RegSet::join);

        let (mut accessing, mut writing, mut known_stores) = (Vec::new(), Vec::new(), HashSet::new());
        for (block, known) in BlockIndex::enumerate(at_starts) {
            let Some(mut known) = known else { continue };
            for index in graph.blocks[block].insts.iter() {
                if let Some(operation) = operations.at(index) {
                    if operation.inputs.iter().all(|&reg| may_be_known(&known, reg)) {
                        accessing.push(block);
                        writing.extend((operation.purpose != Use::Read).then_some(block));
                    }
                    if slice.has_value_of(index) && operation.stored.iter().any(|&reg| may_be_known(&known, reg)) {
                        known_stores.insert(index);
                    }
                }
                assign(subject, index, &mut known);
            }
        }
        Taint {
            leads_to_known_access: layout.leading_to(accessing),
            leads_to_known_write: layout.leading_to(writing),
            known_stores,
        }
    }

    /// Whether nothing is known of what a store writes.
    pub fn stores_data(&self, store: InstIndex) -> bool {
        !self.known_stores.contains(&store)
    }
}

/// An unknown scalar still has a name, by which two addresses can be compared.
fn may_be_known(known: &RegSet, reg: Reg) -> bool {
    !reg.is_vector() || known.contains(reg)
}

fn assign(subject: &Subject, index: InstIndex, known: &mut RegSet) {
    let assignments = &subject.slice.assignments[index];
    // All outputs come from the registers as they were before the instruction.
    let mut are_data = 0_u64;
    for (place, assignment) in assignments.iter().enumerate() {
        let is_data = assignment.is_made_from_data(|place| !may_be_known(known, assignment.inputs[place].reg));
        are_data |= u64::from(is_data) << (place % 64);
    }
    for (place, assignment) in assignments.iter().enumerate().filter(|(_, it)| it.output.is_vector()) {
        match are_data >> (place % 64) & 1 {
            0 => known.insert(Regs::one(assignment.output)),
            _ => known.remove(Regs::one(assignment.output)),
        }
    }
}
