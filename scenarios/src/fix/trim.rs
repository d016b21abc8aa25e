//! Applies the verifier's advice until there is none.
//!
//! No piece of advice lets an operation cross an event that it was complete before. So the next
//! round's advice, which keeps the orderings of this round's result, keeps those of the input too.

use super::document::Document;
use super::script::{Edits, Rewrite, sort_out};
use super::sites::Sites;
use super::{ChangeKind, FixError, Note, check, references};
use decoder::Module;
use passes::{Form, Plan};
use sim::verify::{Judgement, Report};
use std::collections::BTreeMap;

fn advice(report: &Report) -> impl Iterator<Item = &Judgement> {
    report.waits.iter().filter(|wait| wait.verdict.is_advice())
}

fn rewrites<'a>(module: &Module, advice: impl Iterator<Item = &'a Judgement>) -> Vec<Rewrite> {
    let rewrite = |wait: &Judgement| {
        let target = &module.functions[module.function_at(wait.address)?].target;
        Some(Rewrite::new(target, wait.address, wait.inst, wait.suggestion.as_deref().copied(), ChangeKind::Weakened))
    };
    advice.filter_map(rewrite).collect()
}

/// Tells whether it changed anything.
pub(super) fn trim(document: &mut Document) -> Result<bool, FixError> {
    let mut has_changed = false;
    loop {
        let (all, mut reports) = (document.reports(), Vec::new());
        for (function, report) in all.iter().enumerate() {
            // Shifted fill has opened a hazard, which is to be padded first.
            if has_changed && !report.faults.iter().all(|fault| document.leave.holds(fault)) {
                return Ok(true);
            }
            check(document, function, report)?;
            if advice(report).next().is_some() {
                reports.push((function, report));
            }
        }
        let sites = Sites::new(document);
        let edits = choose(&sites, &reports);
        if edits.is_empty() {
            return Ok(has_changed);
        }
        references::revise(document, edits.script(&sites)?)?;
        has_changed = true;
    }
}

/// Advice that can be written, and that holds together.
fn choose(sites: &Sites, reports: &[(usize, &Report)]) -> Edits {
    let module = &sites.document.assembly.module;
    let all = || reports.iter().flat_map(|(_, report)| advice(report));
    let writable = |candidates: &[Rewrite]| -> BTreeMap<u64, Form> {
        let members = sort_out(sites, candidates).0.into_iter().flat_map(|group| group.members);
        members.map(|rewrite| (rewrite.address, rewrite.new.map_or(Form::Removed, Form::Rewritten))).collect()
    };
    let mut chosen = writable(&rewrites(module, all().filter(|wait| wait.is_compatible)));
    if chosen.is_empty() {
        // What is left is held up by advice that can't be written. Each holds alone.
        let alone = |(_, report): &(usize, &Report)| {
            let first = advice(report).find(|wait| sites.is_editable(wait.address));
            rewrites(module, first.into_iter())
        };
        chosen = writable(&reports.iter().flat_map(alone).collect::<Vec<_>>());
    }
    let mut edits = Edits::default();
    for &(function, _) in reports {
        let graph = sites.document.graph(function);
        let mut plan = Plan::default();
        for (&address, &form) in chosen.range(module.functions[function].range.clone()) {
            graph.index_of(address).into_iter().for_each(|index| plan.edit(index).form = form);
        }
        passes::mend_hints(&graph, &mut plan);
        edits.add(&graph, &plan, ChangeKind::Weakened);
    }
    edits
}

/// A note on each piece of advice that the text has no place for.
pub(super) fn leftovers(document: &Document, reports: &[Report]) -> Vec<Note> {
    let left = rewrites(&document.assembly.module, reports.iter().flat_map(advice));
    if left.is_empty() {
        return Vec::new();
    }
    let (others, refused) = sort_out(&Sites::new(document), &left);
    let entangled = others.into_iter().flat_map(|group| group.members);
    let entangled = entangled.map(|rewrite| (rewrite, "another wait or the layout relies on it".to_owned()));
    let reasons = refused.into_iter().map(|(rewrite, obstacle)| (rewrite, obstacle.to_string())).chain(entangled);
    let note = |(rewrite, reason): (&Rewrite, String)| {
        let advice = if rewrite.new.is_some() { format!("could be `{}`", rewrite.text) } else { "could go".to_owned() };
        let text = format!("an `{}` here {advice}, but {reason}", rewrite.old.mnemonic());
        Some(Note { line: document.input_line(rewrite.address)?, text })
    };
    reasons.filter_map(note).collect()
}
