//! Sums over all the functions of a sweep.

use crate::wording::{count, grouped, printable_lines};
use hardware::Severity;
use scenarios::sweep::{Shard, Share, Unchecked};
use scenarios::{Status, baseline::Baseline};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use sim::verify::{Report, Verdict};
use std::{collections::BTreeMap, fmt, ops::AddAssign, path::Path};

/// The last fields of a JSON report, which a SARIF report has as the properties of its run.
#[derive(Serialize, Deserialize)]
pub(crate) struct Ending {
    #[serde(skip_serializing_if = "Option::is_none")]
    shard: Option<Shard>,
    #[serde(skip_serializing_if = "Option::is_none")]
    selection: Option<u32>,
    pub totals: Totals,
}

impl Ending {
    pub fn new(share: Option<Share>, totals: Totals) -> Ending {
        let (shard, selection) = share.map(|share| (share.shard, share.selection)).unzip();
        Ending { shard, selection, totals }
    }

    pub fn share(&self) -> Option<Share> {
        self.shard.map(|shard| Share { shard, selection: self.selection.unwrap_or(0) })
    }
}

/// What a sweep found in all, whatever it printed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Totals {
    /// Kernels and other functions.
    pub kernels: u64,
    /// The instructions of those functions.
    pub instructions: u64,
    /// Faults that are errors.
    pub errors: u64,
    /// Faults that are warnings.
    pub warnings: u64,
    /// The warnings about LDS accesses that could be shown neither to conflict nor to be apart.
    pub unproved: u64,
    /// The functions for which only a run can tell whether a barrier is lacking.
    pub left_to_run: u64,
    /// Faults that are allowed, and count as neither.
    pub allowed: u64,
    /// Faults and advice that the baseline covers, and that count as nothing else.
    #[serde(default)]
    pub baselined: u64,
    /// The baseline's records for these functions that cover nothing any more.
    #[serde(default)]
    pub baseline_unused: u64,
    /// Functions that were not checked completely.
    pub incomplete: u64,
    /// Files and code objects that could not be read.
    pub unreadable: u64,
    /// Files and parts of containers that may hold GPU code, and were passed over.
    pub skipped: u64,
    /// What the results take on trust, counted by place.
    pub assumptions: u64,
    verdicts: VerdictCounts,
    /// The mean cycles of a random run, summed over the functions.
    pub cycles: u64,
    /// How many of those the advice would save.
    pub needless_cycles: u64,
}

/// A finding that is no error, and that the user wants to count as one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Denied {
    /// Any fault that is a warning.
    Warnings,
    /// Any wait or nop with this verdict.
    Verdict(Verdict),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct VerdictCounts([u64; Verdict::ALL.len()]);

impl VerdictCounts {
    fn present(&self) -> impl Iterator<Item = (Verdict, u64)> {
        Verdict::ALL.into_iter().map(|verdict| (verdict, self.0[verdict as usize])).filter(|&(_, count)| count > 0)
    }
}

impl Serialize for VerdictCounts {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.present().map(|(verdict, count)| (verdict.name(), count)))
    }
}

impl<'de> Deserialize<'de> for VerdictCounts {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<VerdictCounts, D::Error> {
        let (by_name, mut counts) = (BTreeMap::<String, u64>::deserialize(deserializer)?, VerdictCounts::default());
        for verdict in Verdict::ALL {
            counts.0[verdict as usize] = by_name.get(verdict.name()).copied().unwrap_or(0);
        }
        Ok(counts)
    }
}

/// The line that says what a baseline holds, and where it was written.
pub fn baseline_summary(baseline: &Baseline, written_to: Option<&Path>) -> String {
    let holds = format!("a baseline of {}", count(baseline.count() as u64, "finding"));
    printable_lines([written_to.map_or_else(|| holds.clone(), |path| format!("wrote {}: {holds}", path.display()))])
}

impl Totals {
    /// The totals of one function.
    pub fn of(report: &Report) -> Totals {
        let mut verdicts = VerdictCounts::default();
        for wait in &report.waits {
            verdicts.0[wait.verdict as usize] += 1;
        }
        Totals {
            kernels: 1,
            instructions: report.instructions as u64,
            errors: report.count(Severity::Error) as u64,
            warnings: report.count(Severity::Warning) as u64,
            unproved: report.faults.iter().filter(|fault| fault.is_unproved()).count() as u64,
            left_to_run: report.is_left_to_run.into(),
            incomplete: u64::from(!report.is_complete()),
            assumptions: report.assumptions.len() as u64,
            verdicts,
            cycles: report.cycles,
            needless_cycles: report.needless_cycles,
            ..Totals::default()
        }
    }

    pub(crate) fn with_unchecked(mut self, unchecked: &[Unchecked]) -> Totals {
        self.skipped = unchecked.iter().filter(|input| input.is_skipped).count() as u64;
        self.unreadable = unchecked.len() as u64 - self.skipped;
        self
    }

    /// Whether some code was not checked or not proved, in a function or in a file that was passed over.
    pub fn has_unchecked_code(&self) -> bool {
        self.incomplete > 0 || self.skipped > 0 || self.unproved > 0
    }

    /// How the job ends. An unreadable input outweighs any finding.
    pub fn status(&self, denied: &[Denied]) -> Status {
        let is_found = |denied: &Denied| match *denied {
            Denied::Warnings => self.warnings > 0,
            Denied::Verdict(verdict) => self.with_verdict(verdict) > 0,
        };
        if self.unreadable > 0 {
            return Status::Unusable;
        }
        Status::of(self.errors > 0 || denied.iter().any(is_found), self.has_unchecked_code())
    }

    /// How many waits and nops have this verdict.
    pub fn with_verdict(&self, verdict: Verdict) -> u64 {
        self.verdicts.0[verdict as usize]
    }
}

impl AddAssign for Totals {
    fn add_assign(&mut self, other: Totals) {
        // The counts may come from a report that was read.
        let add = |sum: &mut u64, count: u64| *sum = sum.saturating_add(count);
        add(&mut self.kernels, other.kernels);
        add(&mut self.instructions, other.instructions);
        add(&mut self.errors, other.errors);
        add(&mut self.warnings, other.warnings);
        add(&mut self.unproved, other.unproved);
        add(&mut self.left_to_run, other.left_to_run);
        add(&mut self.allowed, other.allowed);
        add(&mut self.baselined, other.baselined);
        add(&mut self.baseline_unused, other.baseline_unused);
        add(&mut self.incomplete, other.incomplete);
        add(&mut self.unreadable, other.unreadable);
        add(&mut self.skipped, other.skipped);
        add(&mut self.assumptions, other.assumptions);
        add(&mut self.cycles, other.cycles);
        add(&mut self.needless_cycles, other.needless_cycles);
        self.verdicts.0.iter_mut().zip(other.verdicts.0).for_each(|(sum, count)| add(sum, count));
    }
}

/// The summary that ends a text report.
impl fmt::Display for Totals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (functions, instructions) = (count(self.kernels, "function"), count(self.instructions, "instruction"));
        let (errors, warnings) = (count(self.errors, "error"), count(self.warnings, "warning"));
        write!(f, "{functions}, {instructions}: {errors}, {warnings}")?;
        let remarks = [
            (", ", self.allowed, "fault", " allowed"),
            (", ", self.baselined, "finding", " in the baseline"),
            (", ", self.assumptions, "assumption", ""),
            ("; ", self.unproved, "LDS conflict", " NOT proved safe"),
            ("; ", self.incomplete, "function", " NOT checked completely"),
            ("; ", self.unreadable, "input", " could NOT be read"),
            ("; ", self.skipped, "input", " skipped and NOT checked"),
            (
                "\nleft to `run`: ",
                self.left_to_run,
                "function",
                " in which data, or a shape that --workgroup would give, decides whether a barrier is lacking",
            ),
            ("\nno longer found: ", self.baseline_unused, "finding", " of the baseline; --write-baseline drops them"),
        ];
        for (before, number, noun, after) in remarks.into_iter().filter(|&(_, number, ..)| number > 0) {
            write!(f, "{before}{}{after}", count(number, noun))?;
        }
        let verdicts = self.verdicts.present().map(|(verdict, n)| format!("{} {}", grouped(n), verdict.name()));
        let verdicts: Vec<_> = verdicts.collect();
        if !verdicts.is_empty() {
            write!(f, "\nwaits and nops: {}", verdicts.join(", "))?;
        }
        if self.cycles > 0 && self.verdicts.present().any(|(verdict, _)| verdict.is_advice()) {
            let share = 100.0 * self.needless_cycles as f64 / self.cycles as f64;
            let (needless, all) = (grouped(self.needless_cycles), count(self.cycles, "simulated cycle"));
            write!(
                f,
                "\nneedless waits and nops cost {needless} of {all} ({share:.1}%), for one wave of each function"
            )?;
        }
        Ok(())
    }
}
