//! What the verifier says of a function, less what the user allows or already knows.

use crate::{Allowance, Subject, Totals, allow};
use scenarios::baseline::{Baseline, Comparison, fingerprints};
use scenarios::hidden;
use sim::verify::{Fault, Report, Verdict};
use std::collections::BTreeSet;

/// The verifier's report on one function, with the faults that don't count set apart.
#[derive(Clone, Debug)]
pub(crate) struct Verdicts {
    pub report: Report,
    pub allowed: Vec<Fault>,
    pub baselined: Vec<Fault>,
    pub totals: Totals,
    /// See [`Verdicts::find_hidden`].
    every: Option<Vec<Fault>>,
}

/// Whether a fault counts, and if not, why.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Standing {
    Counted,
    Allowed,
    Baselined,
}

impl Verdicts {
    /// Takes the faults and advice that comments or `allowances` allow out of `report`, and adds what those were hiding.
    pub fn new(subject: &Subject<'_>, mut report: Report, allowances: &[Allowance]) -> Verdicts {
        let allowed = allow::sift(allowances, subject, &mut report);
        let mut verdicts = Verdicts { report, allowed, baselined: Vec::new(), totals: Totals::default(), every: None };
        if !verdicts.allowed.is_empty() {
            verdicts.find_hidden(subject, allowances);
            hidden::reveal(&mut verdicts.report, &verdicts.allowed, verdicts.every.iter().flatten());
        }
        verdicts.count();
        verdicts
    }

    /// Finds every fault, hidden or not, unless it is allowed or has the rule and the producer of one that is.
    fn find_hidden(&mut self, subject: &Subject<'_>, allowances: &[Allowance]) {
        if self.every.is_some() || self.report.faults.is_empty() && self.allowed.is_empty() {
            return;
        }
        let faults = hidden::every_fault(subject.input, subject.index, &mut self.report);
        let mut every = Report { faults, ..Report::default() };
        allow::sift(allowances, subject, &mut every);
        let allowed = BTreeSet::from_iter(self.allowed.iter().map(hidden::origin));
        every.faults.retain(|fault| !allowed.contains(&hidden::origin(fault)));
        self.every = Some(every.faults);
    }

    fn count(&mut self) {
        self.totals = Totals::of(&self.report);
        self.totals.allowed = self.allowed.len() as u64;
    }

    /// The baseline of the faults that count, and of the waits with one of the `advice` verdicts.
    pub fn record(&mut self, subject: &Subject<'_>, allowances: &[Allowance], advice: &[Verdict]) -> Baseline {
        self.find_hidden(subject, allowances);
        Baseline::of(subject.input, subject.index, &self.report, self.every.as_deref().unwrap_or_default(), advice)
    }

    /// Takes out those that a baseline covers too, and adds the new faults that they were hiding.
    pub fn compare(&mut self, subject: &Subject<'_>, allowances: &[Allowance], comparison: &Comparison) {
        self.find_hidden(subject, allowances);
        let every = self.every.as_deref().unwrap_or_default();
        let known = comparison.sift(subject.input, subject.index, &mut self.report, every);
        self.count();
        self.totals.baselined = (known.faults.len() + known.advice) as u64;
        self.totals.baseline_unused = known.unused as u64;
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
