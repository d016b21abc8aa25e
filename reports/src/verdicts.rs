//! What the verifier says of a function, less what the user allows or already knows.

use crate::{Allowance, Subject, Totals, allow};
use scenarios::baseline::{Comparison, fingerprints};
use sim::verify::{Fault, Report};

/// The verifier's report on one function, with the faults that don't count set apart.
#[derive(Clone, Debug)]
pub(crate) struct Verdicts {
    pub report: Report,
    pub allowed: Vec<Fault>,
    pub baselined: Vec<Fault>,
    pub totals: Totals,
}

/// Whether a fault counts, and if not, why.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Standing {
    Counted,
    Allowed,
    Baselined,
}

impl Verdicts {
    /// Takes the faults and advice that comments or `allowances` allow out of `report`.
    pub fn new(subject: &Subject<'_>, mut report: Report, allowances: &[Allowance]) -> Verdicts {
        let allowed = allow::sift(allowances, subject, &mut report);
        let mut totals = Totals::of(&report);
        totals.allowed = allowed.len() as u64;
        Verdicts { report, allowed, baselined: Vec::new(), totals }
    }

    /// Takes out those that a baseline covers too.
    pub fn compare(&mut self, subject: &Subject<'_>, comparison: &Comparison) {
        let known = comparison.sift(subject.input, subject.index, &mut self.report);
        self.totals = Totals::of(&self.report);
        self.totals.allowed = self.allowed.len() as u64;
        self.totals.baselined = (known.faults.len() + known.advice) as u64;
        self.totals.baseline_unused = known.unused as u64;
        self.totals.baseline_outgrown = known.is_outgrown.into();
        self.baselined = known.faults;
    }

    /// Every fault with its fingerprint, those that count first.
    pub fn faults(&self, subject: &Subject<'_>) -> impl Iterator<Item = (Standing, &Fault, String)> {
        let lists = [
            (Standing::Counted, &self.report.faults),
            (Standing::Allowed, &self.allowed),
            (Standing::Baselined, &self.baselined),
        ];
        let all = lists.into_iter().flat_map(|(standing, faults)| faults.iter().map(move |fault| (standing, fault)));
        let names = fingerprints(subject.input.module(), subject.index, all.clone().map(|(_, fault)| fault));
        all.zip(names).map(|((standing, fault), name)| (standing, fault, name))
    }
}
