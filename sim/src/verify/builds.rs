//! Holds advice to the source, of which the code at hand is one build.
//!
//! A wait or nop that this build doesn't need stays if code that the verifier can't see may need it ([`ProtectedSites`]),
//! if it is needed in another reading of the same code ([`confine`]), or if another expansion of its line needs it
//! ([`confine_to_lines`]). `verify` and `fix --trim` both take their advice from here.

use super::inherited;
use super::report::{Dependence, Judgement, Report, Verdict};
use analysis::flow::{Exit, Graph, InstIndex};
use decoder::Module;
use decoder::builds::OtherBuilds;
use decoder::division::{is_run_into, overlapping};
use hardware::Citation;
use hardware::hazards::mitigations::UNKNOWN_NEIGHBOUR;
use hashbrown::HashMap;

hardware::citations! {
    pub ALLOWED = "allowed", "it is redundant or too strong, and a comment or --allow says to keep it", "the input";
    OTHER_BUILD = "other-build", "with a .if the other way, or another --defsym, the code may need it", "the input";
    OTHER_EXPANSION = "other-expansion", "another expansion of its line needs it, or may", "the input";
    pub OTHER_MODE = "other-mode",
        "the file leaves xnack, sramecc or the wave size open, and needs it in a mode that the options rule out",
        "the input";
    pub UNREACHED_CODE = "unreached-code", "a path from code that the entry doesn't reach needs it", "the input";
}

/// The other functions that are verified to report_on the shared lines of one. Beyond these, the lines are kept.
const MOST_OTHER_FUNCTIONS: usize = 8;

/// The waits and nops of a graph on which no advice is given, whatever the proof finds.
pub(super) struct ProtectedSites<'a> {
    graph: &'a Graph,
    builds: &'a OtherBuilds,
    /// Those that may serve the code before a fragment, sorted.
    after_fragment_start: Vec<InstIndex>,
    /// Those that may serve code that only another build has, sorted.
    near_varying_code: Vec<InstIndex>,
}

impl<'a> ProtectedSites<'a> {
    pub fn new(module: &'a Module, function: usize, graph: &'a Graph) -> ProtectedSites<'a> {
        let builds = &module.other_builds;
        // A kernel ends the wave. Code that passes on to unknown code may have had such code before it.
        let leaves = || graph.blocks.iter().any(|block| matches!(block.exit, Exit::Leave | Exit::RunOff));
        let is_fragment = graph.is_entry && (graph.descriptor.is_none() && leaves() || is_run_into(module, function));
        let varies_at = |address: u64| {
            builds.varying_points.binary_search(&address).is_ok()
                || !overlapping(&builds.varying_code, &(address..address + 1)).is_empty()
        };
        let has_variations = !builds.varying_points.is_empty();
        let near_varying_code = match has_variations {
            false => Vec::new(),
            // Another build may give a flag another value, and so take a path that this one rules out.
            true if graph.has_decided_branch() && graph.addresses.iter().any(|&address| varies_at(address)) => {
                graph.own_indices().collect()
            }
            true => inherited::around(graph, varies_at),
        };
        ProtectedSites {
            graph,
            builds,
            after_fragment_start: if is_fragment { inherited::after_start(graph) } else { Vec::new() },
            near_varying_code,
        }
    }

    /// The verdict that takes the place of advice at an instruction, and its reason.
    pub fn at(&self, index: InstIndex) -> Option<(Verdict, &'static Citation)> {
        let address = self.graph.addresses[index];
        let is_in = |ranges| !overlapping(ranges, &(address..address + 1)).is_empty();
        if is_in(&self.builds.allowed) {
            Some((Verdict::Kept, &ALLOWED))
        } else if self.after_fragment_start.binary_search(&index).is_ok() {
            Some((Verdict::Ordering, &UNKNOWN_NEIGHBOUR))
        } else if is_in(&self.builds.varying_code) || self.near_varying_code.binary_search(&index).is_ok() {
            Some((Verdict::Kept, &OTHER_BUILD))
        } else {
            None
        }
    }
}

impl Judgement {
    /// Turns advice into `kept`, for the reason `rule`.
    pub fn keep(&mut self, rule: &Citation) {
        let reason = Dependence { rule: *rule, producer: None, consumer: self.address, registers: None };
        let kept = Judgement::new(self.address, self.inst, Verdict::Kept);
        *self = Judgement { reason: Some(reason), stall_cycles: self.stall_cycles, ..kept };
    }

    fn suggested_words(&self) -> Option<&[u32]> {
        self.suggestion.as_deref().map(|inst| inst.words())
    }
}

impl Report {
    /// Whether any wait or nop can be weaker or go.
    pub(super) fn has_advice(&self) -> bool {
        self.waits.iter().any(|wait| wait.verdict.is_advice())
    }

    fn wait_at(&self, address: u64) -> Option<&Judgement> {
        Some(&self.waits[self.waits.binary_search_by_key(&address, |wait| wait.address).ok()?])
    }
}

/// Leaves only the advice that also holds in `other`, a report on the same function. The rest is kept because of `rule`.
pub(super) fn confine(report: &mut Report, other: &Report, rule: &Citation) {
    for wait in report.waits.iter_mut().filter(|wait| wait.verdict.is_advice()) {
        let Some(second) = other.wait_at(wait.address) else {
            wait.keep(rule);
            continue;
        };
        match second.verdict {
            Verdict::Padding | Verdict::Redundant => {}
            Verdict::TooStrong if wait.suggested_words() == second.suggested_words() => {}
            Verdict::TooStrong if wait.verdict == Verdict::Redundant => {
                (wait.verdict, wait.suggestion) = (Verdict::TooStrong, second.suggestion.clone());
                wait.reason = second.reason.clone();
            }
            _ => {
                wait.keep(rule);
                continue;
            }
        }
        wait.is_compatible &= second.is_compatible || second.verdict == Verdict::Padding;
        (wait.covers, wait.covered_by) = (wait.covers.or(second.covers), wait.covered_by.or(second.covered_by));
    }
}

/// Leaves only the advice that every expansion of its line gets, and that they can all take together.
/// `report` is on `function`, and `report_on` gives the like for another function of the module.
pub(super) fn confine_to_lines(
    module: &Module,
    function: usize,
    report: &mut Report,
    report_on: impl Fn(usize) -> Report,
) {
    let mut others: HashMap<usize, Report> = HashMap::new();
    // Whether each line's advice holds, by the address of its first expansion.
    let mut holds: HashMap<u64, bool> = HashMap::new();
    let mut withdrawn = Vec::new();
    for (position, wait) in report.waits.iter().enumerate().filter(|(_, wait)| wait.verdict.is_advice()) {
        let Some(expansions) = module.other_builds.expansions.get(&wait.address) else { continue };
        let agrees = |&address: &u64| {
            let Some(home) = module.function_at(address) else { return true };
            if home != function && !others.contains_key(&home) && others.len() < MOST_OTHER_FUNCTIONS {
                others.insert(home, report_on(home));
            }
            let home = if home == function { Some(&*report) } else { others.get(&home) };
            home.and_then(|home| home.wait_at(address)).is_some_and(|copy| {
                let is_same = copy.verdict == wait.verdict && copy.suggested_words() == wait.suggested_words();
                copy.verdict == Verdict::Padding || is_same && copy.is_compatible
            })
        };
        if !*holds.entry(expansions[0]).or_insert_with(|| expansions.iter().all(agrees)) {
            withdrawn.push(position);
        }
    }
    withdrawn.into_iter().for_each(|position| report.waits[position].keep(&OTHER_EXPANSION));
}
