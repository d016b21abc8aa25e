//! The tables that end the text report on many functions: the faults by rule, and the functions with the most.

use crate::Subject;
use crate::wording::{columns, grouped, printable_lines, shortened};
use hardware::Severity;
use sim::verify::Report;
use std::cmp::Reverse;
use std::collections::BTreeMap;

const WORST_FUNCTIONS: usize = 10;

/// The name of a C++ template can fill pages.
const LONGEST_NAME: usize = 100;

/// In the order of their weight.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Counts {
    errors: u64,
    warnings: u64,
    functions: u64,
}

/// The faults of some functions.
#[derive(Clone, Debug, Default)]
pub(crate) struct Tally {
    rules: BTreeMap<&'static str, Counts>,
    /// The counts, the name and the place of the worst, the worst first.
    worst: Vec<(Counts, String, String)>,
}

impl Tally {
    pub fn of(subject: &Subject<'_>, report: &Report) -> Tally {
        let (one, mut tally) = (Counts { functions: 1, ..Counts::default() }, Tally::default());
        let mut all = one;
        for fault in &report.faults {
            for counts in [tally.rules.entry(fault.dependence.rule.name).or_insert(one), &mut all] {
                *if fault.severity == Severity::Error { &mut counts.errors } else { &mut counts.warnings } += 1;
            }
        }
        if !report.faults.is_empty() {
            tally.worst.push((all, shortened(&subject.readable_name(), LONGEST_NAME), subject.input.to_string()));
        }
        tally
    }

    pub fn add(&mut self, other: Tally) {
        for (rule, more) in other.rules {
            let counts = self.rules.entry(rule).or_default();
            counts.errors += more.errors;
            counts.warnings += more.warnings;
            counts.functions += more.functions;
        }
        self.worst.extend(other.worst);
        self.worst.sort_by_key(|&(counts, ..)| Reverse(counts));
        self.worst.truncate(WORST_FUNCTIONS);
    }

    /// Both tables, each with an empty line after it; nothing if there is no fault.
    pub fn tables(&self) -> String {
        if self.rules.is_empty() {
            return String::new();
        }
        let mut rules = Vec::from_iter(&self.rules);
        rules.sort_by_key(|&(_, counts)| Reverse(counts));
        let rules = rules.into_iter().map(|(rule, counts)| {
            vec![grouped(counts.errors), grouped(counts.warnings), grouped(counts.functions), (*rule).to_owned()]
        });
        let worst = self.worst.iter().map(|(counts, name, place)| {
            vec![grouped(counts.errors), grouped(counts.warnings), format!("`{name}` in {place}")]
        });
        table(&["errors", "warnings", "functions", "rule"], rules)
            + &table(&["errors", "warnings", "worst functions"], worst)
    }
}

/// All columns but the last hold numbers.
fn table(heads: &[&str], rows: impl Iterator<Item = Vec<String>>) -> String {
    let rows = Vec::from_iter([heads.iter().map(|&head| head.to_owned()).collect()].into_iter().chain(rows));
    printable_lines(columns(&rows, 0..heads.len() - 1)) + "\n"
}
