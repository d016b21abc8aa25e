//! What a campaign has tried and covered.

use decoder::Target;
use hardware::counters::Counter;
use hardware::{Citation, hazards};
use serde::Serialize;
use std::collections::BTreeMap;

/// The sums over some programs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// How many there were.
    pub programs: u64,
    /// Their instructions, before any wait or nop was added.
    pub instructions: u64,
    /// The weakened waits and nops.
    pub mutants: Mutants,
    /// Whatever else a trial counts, by what it is called in a report. Names that start with the same
    /// `heading: ` share a line there.
    pub counts: BTreeMap<String, u64>,
    /// The rules and the counter states that they met.
    pub coverage: Coverage,
}

/// Added waits and nops that were removed, or weakened by one step.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Mutants {
    /// Those that must give a fault.
    pub tried: u64,
    /// Those of them for which the simulator showed one.
    pub caught: u64,
    /// The others: they serve a barrier, a call or the layout, so that no two instructions show them, or are `kept`.
    pub exempt: u64,
}

/// How often a rule was met on each side of its boundary.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sides {
    /// A program broke it, and its repair did not.
    pub broken: u64,
    /// A repair kept it so narrowly that one step less broke it.
    pub boundary: u64,
}

/// What programs have met.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Coverage {
    /// By the rule's name, its evidence and the chip's name. Rows of the tables may differ only in their evidence.
    pub rules: BTreeMap<[&'static str; 3], Sides>,
    /// By a counter's name: a bit for each count that an added wait asked for, and how many counts there are.
    pub counts: BTreeMap<&'static str, (u64, u8)>,
}

/// How often one row of the rule tables was met, over all chips.
#[derive(Clone, Debug, Serialize)]
pub struct RuleCoverage {
    /// The name of the rule.
    pub name: &'static str,
    /// Who says so. This tells apart the rows that share a name.
    pub evidence: &'static str,
    /// How often a program broke it, and its repair did not.
    pub broken: u64,
    /// How often a repair kept it so narrowly that one step less broke it.
    pub boundary: u64,
    /// The chips that have it, on which that never happened.
    pub missed_on: Vec<&'static str>,
}

impl Coverage {
    /// Nothing yet, of the hazard rules that `targets` have.
    pub fn of(targets: &[Target]) -> Coverage {
        let mut coverage = Coverage::default();
        for target in targets {
            hazards::rules(target).for_each(|rule| _ = coverage.rule(target, &rule.citation));
        }
        coverage
    }

    /// Each rule that was met or that `targets` have, by name. It is empty if the trial counted no rule at all.
    pub fn by_rule(&self, targets: &[Target]) -> Vec<RuleCoverage> {
        let mut all = if self.rules.is_empty() { BTreeMap::new() } else { Coverage::of(targets).rules };
        all.extend(&self.rules);
        let mut rules = BTreeMap::new();
        for ([name, evidence, chip], Sides { broken, boundary }) in all {
            let unmet = RuleCoverage { name, evidence, broken: 0, boundary: 0, missed_on: Vec::new() };
            let rule = rules.entry((name, evidence)).or_insert(unmet);
            rule.broken += broken;
            rule.boundary += boundary;
            rule.missed_on.extend((boundary == 0).then_some(chip));
        }
        rules.into_values().collect()
    }

    pub(super) fn rule(&mut self, target: &Target, rule: &Citation) -> &mut Sides {
        self.rules.entry([rule.name, rule.evidence, target.processor.name]).or_default()
    }

    pub(super) fn count(&mut self, target: &Target, counter: Counter, count: u8) {
        self.add_counts(counter.name(target), (1 << count, counter.capacity(target)));
    }

    fn add_counts(&mut self, name: &'static str, (seen, capacity): (u64, u8)) {
        let known = self.counts.entry(name).or_default();
        *known = (known.0 | seen, known.1.max(capacity));
    }
}

impl Tally {
    /// Adds to one of [`Tally::counts`].
    pub fn count(&mut self, what: impl Into<String>, number: u64) {
        *self.counts.entry(what.into()).or_default() += number;
    }

    pub(super) fn add(&mut self, other: Tally) {
        self.programs += other.programs;
        self.instructions += other.instructions;
        self.mutants.tried += other.mutants.tried;
        self.mutants.caught += other.mutants.caught;
        self.mutants.exempt += other.mutants.exempt;
        other.counts.into_iter().for_each(|(what, number)| self.count(what, number));
        for (key, Sides { broken, boundary }) in other.coverage.rules {
            let known = self.coverage.rules.entry(key).or_default();
            *known = Sides { broken: known.broken + broken, boundary: known.boundary + boundary };
        }
        other.coverage.counts.into_iter().for_each(|(name, counts)| self.coverage.add_counts(name, counts));
    }
}
