//! Keeps each `s_delay_alu` about the instructions that it was written for.
//!
//! It names up to two later instructions by their distance, and for each an earlier VALU by the
//! number of VALUs between. What no longer fits its field is dropped, which can only cost time.

use crate::plan::Plan;
use analysis::flow::{Graph, InstIndex};
use decoder::{Field, Inst, Kind, Traits};

const SKIP_AT: u16 = 4;
const SECOND_AT: u16 = 7;
const FARTHEST_SKIP: usize = 5;
const FARTHEST_VALU: u16 = 4;
/// A VALU further back than this has long finished.
const MOST_LOOKED_BACK: usize = 64;

pub(crate) fn mend(graph: &Graph, plan: &mut Plan) {
    if plan.is_empty() {
        return;
    }
    for (index, hint) in graph.own_insts().filter(|(_, inst)| inst.kind() == Kind::DelayAlu) {
        let word = hint.immediate();
        let (first, skip, second) = (word & 0xf, word >> SKIP_AT & 7, word >> SECOND_AT & 0xf);
        let subject = index.next().plus(skip.into());
        if subject >= graph.own_end() {
            continue;
        }
        let passed = index.next().up_to(subject).iter().map(|at| plan.at(at).around(&graph.insts[at]).count());
        let distance = plan.at(index).after.len() + passed.sum::<usize>() + plan.at(subject).before.len();
        let later = match dependence(graph, plan, subject, second) {
            _ if second == 0 => skip << SKIP_AT,
            second if second != 0 && distance <= FARTHEST_SKIP => (distance as u16) << SKIP_AT | second << SECOND_AT,
            _ => 0,
        };
        let mended = word & !0x7ff | dependence(graph, plan, index.next(), first) | later;
        if let Some(inst) = hint.with_field(&graph.target, Field::Simm16, mended.into()).filter(|_| mended != word) {
            plan.rewrite(graph, index, inst);
        }
    }
}

/// The new code for what `subject` depends on. Only `VALU_DEP_n` counts something that a plan adds.
fn dependence(graph: &Graph, plan: &Plan, subject: InstIndex, code: u16) -> u16 {
    if !(1..=FARTHEST_VALU).contains(&code) {
        return code;
    }
    let counts = |inst: &&Inst| inst.is_valu() && !inst.is(Traits::TRANS);
    let (mut old, mut new) = (0, plan.at(subject).before.iter().filter(counts).count());
    for at in subject.preceding().take(MOST_LOOKED_BACK) {
        let (edit, inst) = (plan.at(at), &graph.insts[at]);
        old += u16::from(counts(&inst));
        if old == code {
            let new = (new + edit.after.iter().filter(counts).count() + 1) as u16;
            return if new <= FARTHEST_VALU { new } else { 0 };
        }
        new += edit.around(inst).filter(counts).count();
    }
    code
}
