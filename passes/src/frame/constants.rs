//! Drops the moves that put an offset into an SGPR which holds it already, from an earlier request.

use super::flow::Flow;
use analysis::dataflow;
use decoder::class::Arith;
use decoder::{Inst, Kind, Operand, Regs, Role, Unit};
use std::collections::BTreeMap;

/// What the code of requests has left in SGPRs.
type Known = Vec<(Regs, u64)>;

/// Takes `known` through an instruction, and tells whether that does anything.
fn step(known: &mut Known, inst: &Inst) -> bool {
    let set = match (inst.unit(), inst.kind(), inst.regs(Role::Dst), inst.operand(Role::Src0)) {
        (Unit::Salu, Kind::Arith(Arith::Move), Some(to), Some(Operand::Const(value))) => Some((to, value)),
        _ => None,
    };
    if set.is_some_and(|set| known.contains(&set)) {
        return false;
    }
    known.retain(|&(regs, _)| !inst.writes(regs));
    known.extend(set);
    true
}

fn has_branch(code: &[Inst]) -> bool {
    code.iter().any(|inst| inst.kind() == Kind::Branch)
}

pub(super) fn reuse(flow: &Flow, code: &mut BTreeMap<u64, Vec<Inst>>) {
    let through = |node: usize, known: &mut Known| match flow.nodes[node].request.map(|(address, _)| &code[&address]) {
        Some(code) if has_branch(code) => known.clear(),
        Some(code) => code.iter().for_each(|inst| _ = step(known, inst)),
        None => known.retain(|&(regs, _)| !flow.nodes[node].busy.overlaps(regs)),
    };
    let join = |known: &mut Known, other: &Known| known.extract_if(.., |fact| !other.contains(fact)).count() > 0;
    let successors = |node: usize| flow.nodes[node].next.iter().copied();
    let at = dataflow::solve(flow.nodes.len(), successors, flow.entries.concat(), &Known::new(), through, join);
    for (address, nodes) in &flow.sites {
        let holds =
            |fact: &(Regs, u64)| nodes.iter().all(|&node| at[node].as_ref().is_some_and(|it| it.contains(fact)));
        let mut known: Known = at[nodes[0]].iter().flatten().copied().filter(holds).collect();
        if let Some(code) = code.get_mut(address).filter(|code| !has_branch(code)) {
            code.retain(|inst| step(&mut known, inst));
        }
    }
}
