//! What the verifier says of a function, less what the user allows.

use crate::{Allowance, Subject, Totals, allow};
use sim::verify::{Fault, Report};

/// The verifier's report on one function, with the allowed faults set apart.
#[derive(Clone, Debug)]
pub(crate) struct Verdicts {
    pub report: Report,
    pub allowed: Vec<Fault>,
    pub totals: Totals,
}

impl Verdicts {
    /// Takes the faults and advice that comments or `allowances` allow out of `report`.
    pub fn new(subject: &Subject<'_>, mut report: Report, allowances: &[Allowance]) -> Verdicts {
        let allowed = allow::sift(allowances, subject, &mut report);
        let mut totals = Totals::of(&report);
        totals.allowed = allowed.len() as u64;
        Verdicts { report, allowed, totals }
    }
}
