//! Picks advice that can be applied together.
//!
//! Each wait is judged with the others in place, so in a run of needless waits each relies on the next. To apply only
//! the advice that none relies on would take as many rounds as there are waits. Two things make the rounds few:
//!
//! - An operation that is harmless even with all the advice applied relies on none of it.
//! - Where advice does rely on other advice, only that which is picked holds the other back.

use super::limits::{Reliances, blocking_at};
use super::pending::{self, InFlightOp};
use super::proof::{Proof, Retirement};
use super::report::Judgement;
use super::search::{ProgramPoint, Search, SearchState, SearchStep};
use crate::{Op, Patch, Program};
use analysis::flow::InstIndex;
use hardware::counters::Claim;
use hashbrown::{HashMap, HashSet};
use std::cell::Cell;

/// Sets [`Judgement::is_compatible`] in `waits`. `advice` has an entry for each of them that advises a change, and
/// `remembered` is [`WeakeningLimits::always_relied_on`](super::limits::Limits::always_relied_on).
pub(super) fn mark(
    program: Program,
    proof: &Proof,
    advice: Vec<(Patch, Reliances)>,
    remembered: &[(InstIndex, InstIndex)],
    waits: &mut [Judgement],
) {
    let mut advised: Vec<&mut Judgement> = waits.iter_mut().filter(|wait| wait.verdict.is_advice()).collect();
    if advised.iter().all(|wait| wait.covers.is_none()) {
        return advised.into_iter().for_each(|wait| wait.is_compatible = true);
    }
    let (patches, mut reliances): (Vec<Patch>, Vec<Reliances>) = advice.into_iter().unzip();
    let mut trimmed = TrimmedSearch::new(program, &patches);
    // From the last to the first, a search soon meets what an earlier one has followed.
    for (patch, reliances) in patches.iter().zip(&mut reliances).rev() {
        if proof.retirements(patch.index).iter().all(|retirement| trimmed.is_harmless(retirement)) {
            (reliances.for_counters, reliances.on_remembered) = (Vec::new(), false);
        }
    }

    // Of two waits that cover each other the earlier goes, since the later one stalls for less.
    let wanted: HashSet<InstIndex> = reliances.iter().flat_map(Reliances::sites).collect();
    let mut order: Vec<usize> = (0..patches.len()).collect();
    order.sort_by_key(|&number| (advised[number].covers.is_some(), wanted.contains(&patches[number].index)));
    let mut selection = AdviceSelection {
        remembered: remembered.iter().map(|&(site, _)| site).collect(),
        ..AdviceSelection::default()
    };
    for number in order {
        advised[number].is_compatible = selection.pick(patches[number].index, &reliances[number]);
    }
}

/// The advice picked so far, none of which relies on a site of another.
#[derive(Default)]
struct AdviceSelection {
    picked: HashSet<InstIndex>,
    /// The sites on which it relies.
    held: HashSet<InstIndex>,
    /// The sites on which remembered searches rely.
    remembered: HashSet<InstIndex>,
    has_picked_remembered: bool,
    holds_remembered: bool,
}

impl AdviceSelection {
    /// Adds the advice for `site` if it holds beside the rest, and tells whether it does.
    fn pick(&mut self, site: InstIndex, reliances: &Reliances) -> bool {
        let is_remembered = self.remembered.contains(&site);
        let is_held = self.held.contains(&site) || is_remembered && self.holds_remembered;
        let lacks_support = reliances.sites().any(|other| self.picked.contains(&other))
            || reliances.on_remembered && self.has_picked_remembered;
        if is_held || lacks_support {
            return false;
        }
        self.picked.insert(site);
        self.held.extend(reliances.sites());
        self.has_picked_remembered |= is_remembered;
        self.holds_remembered |= reliances.on_remembered;
        true
    }
}

/// Follows operations through the function with all its advice applied.
struct TrimmedSearch<'a> {
    written: Program<'a>,
    patches: &'a [Patch],
    search: Search<InFlightOp>,
    /// At the start of a block or at an advised site, an operation that was followed from there, and whether its search
    /// found it harmless.
    known: HashMap<(ProgramPoint, Claim), (InFlightOp, bool)>,
}

impl<'a> TrimmedSearch<'a> {
    fn new(written: Program<'a>, patches: &'a [Patch]) -> TrimmedSearch<'a> {
        TrimmedSearch { written, patches, search: Search::default(), known: HashMap::new() }
    }

    /// Whether what a wait retires is sure to run into nothing.
    fn is_harmless(&mut self, retirement: &Retirement) -> bool {
        let TrimmedSearch { written, patches, search, known } = self;
        let (trimmed, counters) = (written.patched(patches), written.counters);
        let (wait, claim) = (retirement.wait, &retirement.pending.claim);
        let weakened = written.graph.steps_from(wait.block, wait.index).next().and_then(|step| trimmed.op(step));
        if weakened.is_some_and(|op| retirement.flight.retired_by(claim, *op.waits).is_some()) {
            return true;
        }
        let (block, mut passed) = (Cell::new(wait.block), Vec::new());
        let enter = |entered, flight| {
            block.set(entered);
            SearchStep::Continues(flight)
        };
        // The search goes through the code as it is written, to see the sites that the advice deletes.
        let found = search.run(*written, wait, retirement.flight, enter, |flight, Op { step, .. }| {
            let point = ProgramPoint { block: block.get(), index: step.index };
            let starts_block = written.graph.blocks[point.block].insts.start == step.index;
            if starts_block || trimmed.next_patched(step.index) == step.index {
                match known.get(&(point, *claim)) {
                    Some((seen, true)) if seen.covers(&flight) => return SearchStep::Ends,
                    Some((seen, false)) if flight.covers(seen) => return SearchStep::Hit(()),
                    _ => passed.push((point, flight)),
                }
            }
            let Some(op) = trimmed.op(step) else { return SearchStep::Continues(flight) };
            match pending::follow(counters, claim, flight, op) {
                Some(flight) if blocking_at(trimmed, claim, flight, op, false).is_some() => SearchStep::Hit(()),
                Some(flight) if pending::survives_exit(counters, claim, flight, op) => SearchStep::Continues(flight),
                _ => SearchStep::Ends,
            }
        });
        // After a hit, the places on other paths are taken for harmful too. That only leaves advice to a later round.
        let is_harmless = found.is_none();
        known.extend(passed.into_iter().map(|(point, flight)| ((point, *claim), (flight, is_harmless))));
        is_harmless
    }
}
