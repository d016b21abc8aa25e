//! Moves a report to another address. Every field is named, so that a new one can't be left out unnoticed.

use super::report::{Dependence, Fault, Judgement, LdsConflict, Report, Witness};

impl Report {
    /// Adds `distance` to every address, with wrapping.
    pub(super) fn relocate(&mut self, distance: u64) {
        let Report {
            lds_conflicts,
            instructions: _,
            incomplete,
            assumptions,
            faults,
            is_left_to_run: _,
            waits,
            runs: _,
            cycles: _,
            needless_cycles: _,
        } = self;
        let shift = &|address: &mut u64| *address = address.wrapping_add(distance);
        incomplete.iter_mut().chain(assumptions).for_each(|remark| shift(&mut remark.address));
        faults.iter_mut().chain(lds_conflicts).for_each(|fault| fault.visit_addresses(shift));
        waits.iter_mut().for_each(|wait| wait.visit_addresses(shift));
    }
}

impl Fault {
    fn visit_addresses(&mut self, visit: &impl Fn(&mut u64)) {
        let Fault { kind: _, severity: _, doubt: _, dependence, fix: _, witness, lds, seen_in_runs: _ } = self;
        dependence.visit_addresses(visit);
        if let Some(Witness { path, saw: _ }) = witness {
            for stretch in &mut path.stretches {
                visit(&mut stretch.addresses.start);
                visit(&mut stretch.addresses.end);
            }
        }
        if let Some(LdsConflict { access, overlap: _, unknown, assumed_size: _ }) = lds.as_deref_mut() {
            visit(access);
            unknown.iter_mut().for_each(|(address, _)| visit(address));
        }
    }
}

impl Judgement {
    fn visit_addresses(&mut self, visit: &impl Fn(&mut u64)) {
        let Judgement {
            address,
            inst: _,
            verdict: _,
            reason,
            suggestion: _,
            registers_need: _,
            covered_by,
            covers,
            is_compatible: _,
            stall_cycles: _,
        } = self;
        visit(address);
        reason.iter_mut().for_each(|reason| reason.visit_addresses(visit));
        covered_by.iter_mut().chain(covers).for_each(visit);
    }
}

impl Dependence {
    fn visit_addresses(&mut self, visit: &impl Fn(&mut u64)) {
        let Dependence { rule: _, producer, consumer, registers: _ } = self;
        producer.iter_mut().chain([consumer]).for_each(visit);
    }
}
