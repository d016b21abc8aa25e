//! Shows that nothing which the passes added is redundant, by taking it away.

use super::Tally;
use crate::mutation::weaker_forms;
use decoder::rules::counters::Waits;
use decoder::{Field, Inst, Kind};
use passes::{Code, Form, Origin, Plan};
use sim::verify::{self, Mutant, Report, Verdict};

/// The waits that are a part of another instruction.
const WAIT_FIELDS: [Field; 3] = [Field::WaitExp, Field::WaitVdst, Field::WaitVmVsrc];

const SAMPLED: usize = 128;

/// Each addition deleted, and each addition or strengthened field one step weaker.
pub(super) fn list(input: &Code, repaired: &Code, origins: &[Origin], tally: &mut Tally) -> Vec<Mutant> {
    let target = &repaired.target;
    let mut mutants = Vec::new();
    for ((address, inst), origin) in repaired.addresses().zip(&repaired.insts).zip(origins) {
        let mut add = |form| mutants.push(Mutant { address, form, shown: None });
        if !origin.is_added {
            let before = &input.insts[origin.index as usize];
            let fields = WAIT_FIELDS.iter().filter(|_| inst.words() != before.words());
            let stronger = fields.filter(|&&field| inst.field(field) < before.field(field));
            stronger.for_each(|&field| add(inst.field(field).and_then(|it| inst.with_field(target, field, it + 1))));
        } else if !matches!(inst.kind(), Kind::Clause | Kind::SetPrio) {
            // The other two keep a clause of the input, or give back the priority that a mitigation took.
            Waits::of(target, inst).iter().for_each(|(counter, count)| tally.coverage.count(target, counter, count));
            [None].into_iter().chain(weaker_forms(target, inst).into_iter().map(Some)).for_each(add);
        }
    }
    mutants
}

/// Counts the mutants that the simulator has tried, and gives the first that broke nothing, with its verdict.
pub(super) fn settle(
    repaired: &Code,
    report: &Report,
    mutants: &[Mutant],
    tally: &mut Tally,
) -> Option<(Mutant, Option<Verdict>)> {
    let mut survivor = None;
    for (number, mutant) in mutants.iter().enumerate() {
        let verdict = report.waits.iter().find(|wait| wait.address == mutant.address).map(|wait| wait.verdict);
        // Now and then one takes the long way too, on which `verify` must find its fault with no lead.
        let shown = mutant.shown.filter(|_| !(number + repaired.insts.len()).is_multiple_of(SAMPLED));
        let broken = shown.map(|rule| (rule.name, true)).or_else(|| fault_of(repaired, mutant));
        // A deletion is listed first, and is more than one step if a weaker form follows.
        let is_one_step = mutants.get(number + 1).is_none_or(|next| next.address != mutant.address);
        if let Some((rule, _)) = broken.filter(|_| is_one_step || mutant.form.is_some()) {
            tally.coverage.rule(&repaired.target, rule).boundary += 1;
        }
        match broken {
            Some((_, true)) => tally.mutants.caught += 1,
            None if verdict != Some(Verdict::Kept) => survivor = survivor.or(Some((*mutant, verdict))),
            _ => {
                tally.mutants.exempt += 1;
                continue;
            }
        }
        tally.mutants.tried += 1;
    }
    survivor
}

/// The code with a mutant in it.
fn mutated(code: &Code, &Mutant { address, form, .. }: &Mutant) -> Option<Code> {
    let (graph, mut plan) = (code.graph(), Plan::default());
    plan.edit(graph.index_of(address)?).form = form.map_or(Form::Removed, Form::Rewritten);
    Some(code.edited(&graph, &plan).ok()?.0)
}

/// The rule that a mutant breaks once it is encoded and verified anew, and whether the simulator shows that.
fn fault_of(code: &Code, mutant: &Mutant) -> Option<(&'static str, bool)> {
    let report = verify::verify(&mutated(code, mutant)?.module(), 0, &verify::Options { seed: 0, runs: 0 });
    let faults = report.faults.iter().filter(|_| report.is_complete());
    faults.map(|fault| (fault.dependence.rule.name, fault.witness.is_some())).max_by_key(|&(_, is_shown)| is_shown)
}

/// The instruction at an address.
pub(super) fn inst_at(code: &Code, address: u64) -> Option<&Inst> {
    code.addresses().zip(&code.insts).find(|&(at, _)| at == address).map(|(_, inst)| inst)
}
