//! Shows that nothing which the passes added is redundant, by taking it away.

use super::Tally;
use super::flaw::{Flaw, flaw, quoted, require_complete};
use crate::generate::Program;
use crate::mutation::weaker_forms;
use analysis::flow::Graph;
use decoder::{Field, Inst, Kind};
use hardware::Citation;
use hardware::counters::Waits;
use passes::{Code, Form, Origin, Plan};
use sim::verify::{self, Mutant, Report, Verdict};
use std::cell::LazyCell;

/// The waits that are a part of another instruction.
const WAIT_FIELDS: [Field; 3] = [Field::WaitExp, Field::WaitVdst, Field::WaitVmVsrc];

/// One mutant in so many is also encoded and verified anew.
const SAMPLED: u32 = 128;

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

/// Counts the mutants that the simulator has tried. The first that breaks nothing is a flaw.
pub(super) fn settle(
    program: &Program,
    repaired: &Code,
    report: &Report,
    mutants: &[Mutant],
    tally: &mut Tally,
) -> Result<(), Flaw> {
    let (addresses, mut survivor) = (Vec::from_iter(repaired.addresses()), None);
    let graph = LazyCell::new(|| repaired.graph());
    for (number, mutant) in mutants.iter().enumerate() {
        let [inst, following @ ..] = &repaired.insts[addresses.partition_point(|&at| at < mutant.address)..] else {
            continue;
        };
        let broken = match mutant.shown.filter(|_| !following.first().is_some_and(is_sampled)) {
            Some(rule) => Some((*rule, true)),
            None => fault_of(program, repaired, &graph, mutant)?,
        };
        // A deletion is listed first, and is more than one step if a weaker form follows.
        let is_one_step = mutants.get(number + 1).is_none_or(|next| next.address != mutant.address);
        if let Some((rule, _)) = broken.filter(|_| is_one_step || mutant.form.is_some()) {
            tally.coverage.rule(&repaired.target, &rule).boundary += 1;
        }
        let verdict = || report.waits.iter().find(|wait| wait.address == mutant.address).map(|wait| wait.verdict);
        match broken {
            Some((_, true)) => tally.mutants.caught += 1,
            None if verdict() != Some(Verdict::Kept) => {
                let message = format!("the repair has no fault with {}", described(repaired, mutant));
                survivor.get_or_insert(flaw(format!("redundant: {}", inst.mnemonic()), message));
            }
            _ => {
                tally.mutants.exempt += 1;
                continue;
            }
        }
        tally.mutants.tried += 1;
    }
    survivor.map_or(Ok(()), Err)
}

/// Whether the mutants before an instruction take the long way too, on which `verify` must find their faults from the
/// code alone. It depends only on the instruction, so it stays true while a program shrinks.
fn is_sampled(next: &Inst) -> bool {
    let hash = next.words().iter().fold(1, |hash: u32, word| (hash ^ word).wrapping_mul(0x9e37_79b1));
    hash < u32::MAX / SAMPLED
}

fn described(code: &Code, mutant: &Mutant) -> String {
    let form = mutant.form.map_or("deleted".to_owned(), |form| format!("as `{}`", form.text(&code.target)));
    format!("{} {form}", quoted(code, mutant.address))
}

/// The code with a mutant in it.
fn mutated(code: &Code, graph: &Graph, &Mutant { address, form, .. }: &Mutant) -> Option<Code> {
    let mut plan = Plan::default();
    plan.edit(graph.index_of(address)?).form = form.map_or(Form::Removed, Form::Rewritten);
    Some(code.edited(graph, &plan).ok()?.0)
}

/// The rule that a mutant breaks once it is encoded and verified anew, and whether the simulator shows that.
fn fault_of(program: &Program, code: &Code, graph: &Graph, mutant: &Mutant) -> Result<Option<(Citation, bool)>, Flaw> {
    let Some(mutated) = mutated(code, graph, mutant) else { return Ok(None) };
    let report = verify::verify(&program.module_of(&mutated), 0, &verify::Options::PROOF_ONLY);
    require_complete(&mutated, &report)
        .map_err(|Flaw(cause, message)| Flaw(cause, format!("with {}, {message}", described(code, mutant))))?;
    let faults = report.faults.iter().map(|fault| (fault.dependence.rule, fault.witness.is_some()));
    Ok(faults.max_by_key(|&(_, is_shown)| is_shown))
}
