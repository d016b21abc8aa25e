//! What the proof says. Instructions go by their places in the graph.

use super::footprint::SharedBytes;
use analysis::flow::InstIndex;
use decoder::Reg;
use hardware::counters::Counter;
use std::collections::BTreeMap;

/// What would order two accesses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cure {
    /// A wait for the earlier access: before the later one, or before the barrier between them.
    Wait { before: InstIndex, counter: Counter, count: u8 },
    /// No barrier lies between them.
    Barrier,
    /// A signal and a wait of a split barrier don't alternate at `later`.
    Pairing,
}

impl Cure {
    /// The instruction that a wait goes before.
    pub fn place(self) -> Option<InstIndex> {
        if let Cure::Wait { before, .. } = self { Some(before) } else { None }
    }
}

/// Why the proof can't tell whether two accesses conflict.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Doubt {
    /// The address of this instruction is unknown, or the register that it counts from.
    Address(InstIndex, Option<Reg>),
    /// They overlap, but both write, and the values may be the same.
    SameValue,
    /// They overlap in lanes that unknown data may switch off.
    Lanes,
    /// They overlap on a path that values which were not followed may rule out.
    Path,
    /// They overlap, but the waves may wait for each other in some other way.
    Synchronization,
    /// They overlap in a workgroup of the largest size, but not in each smaller one.
    Size,
    /// A copy is in flight at a barrier, and code that is not followed may touch its bytes.
    UnknownCode,
    /// The search ran past its budget.
    Budget,
}

/// Where two accesses meet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Overlap {
    /// The waves, lanes and bytes.
    pub shared: SharedBytes,
    /// For each access, the trip through its innermost loop, from 1; 0 outside loops.
    pub trips: [u32; 2],
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Evidence {
    Overlap(Overlap),
    /// The barriers of a path show it.
    Barriers,
    Unproved(Doubt),
}

/// Two accesses that nothing orders.
#[derive(Clone, Debug)]
pub struct Finding {
    pub earlier: InstIndex,
    pub later: InstIndex,
    pub cure: Cure,
    pub evidence: Evidence,
}

impl Finding {
    pub fn is_proven(&self) -> bool {
        !matches!(self.evidence, Evidence::Unproved(_))
    }

    /// The instruction that the cure goes before.
    pub fn place(&self) -> InstIndex {
        self.cure.place().unwrap_or(self.later)
    }

    /// Whether the cure of `self` lies between the two accesses of `other`, by the order of the code, and orders them too.
    fn also_cures(&self, other: &Finding) -> bool {
        let (place, last) = (self.place(), other.place());
        let is_between = match other.earlier < last {
            true => other.earlier < place && place <= last,
            false => other.earlier < place || place <= last,
        };
        match (self.cure, other.cure) {
            _ if other.is_proven() && !self.is_proven() => false,
            (Cure::Wait { counter, .. }, Cure::Wait { counter: wanted, .. }) => {
                counter == wanted && (place == last || is_between && self.earlier == other.earlier)
            }
            (Cure::Barrier, Cure::Barrier) => is_between,
            _ => false,
        }
    }
}

/// Leaves one finding for each cure, by the place of that. Of the waits for one place, it has the strongest.
pub fn one_for_each_cure(mut all: Vec<Finding>) -> Vec<Finding> {
    // Many pairs have one cure, so the few that are kept are all that each has to be compared with.
    const COMPARED: usize = 64;
    all.sort_by_key(|finding| {
        (finding.place(), !finding.is_proven(), finding.cure, std::cmp::Reverse(finding.earlier))
    });
    let mut kept: Vec<Finding> = Vec::new();
    for finding in all {
        if !kept.iter().rev().take(COMPARED).any(|known| known.also_cures(&finding)) {
            kept.push(finding);
        }
    }
    kept
}

/// Leaves the findings that are the first of an access to lack a wait, or a barrier, with that certainty.
pub fn one_for_each_access<'a>(all: impl Iterator<Item = &'a Finding>) -> Vec<Finding> {
    let mut seen = hashbrown::HashSet::new();
    let mut is_first = |it: &Finding, access| seen.insert((access, it.cure.place().is_some(), it.is_proven()));
    all.filter(|it| is_first(it, it.earlier) | is_first(it, it.later)).cloned().collect()
}

/// Two accesses that would conflict if a wait were one step weaker.
#[derive(Clone, Copy, Debug)]
pub struct Need {
    pub earlier: InstIndex,
    pub later: InstIndex,
    pub is_same_wave: bool,
}

#[derive(Default)]
pub struct Outcome {
    /// The work of all its searches, in the units of the budget.
    pub work: u64,
    /// Whether it ran past its budget, so that there may be more to find.
    pub is_cut_short: bool,
    pub findings: Vec<Finding>,
    /// Pairs in which each access that conflicts stands at least once, even if one cure serves several.
    pub conflicts: Vec<Finding>,
    /// The work-items of the workgroup that was followed, if the code only bounds their number.
    pub assumed_size: Option<u32>,
    /// Whether data decides if some barrier is lacking, so that only a run can tell.
    pub is_left_to_run: bool,
    /// By wait and counter.
    pub needs: BTreeMap<(InstIndex, Counter), Need>,
    /// Whether every access of a whole workgroup was followed.
    pub is_complete: bool,
}
