//! Drops the moves that put an offset into an SGPR which holds it already, from an earlier request.

use super::liveness::Flow;
use decoder::class::Arith;
use decoder::{Inst, Kind, Operand, Regs, Role, Unit};
use std::collections::{BTreeMap, BTreeSet};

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
    let mut at: Vec<Option<Known>> = vec![None; flow.nodes.len()];
    let mut open = BTreeSet::from_iter(flow.entries.concat());
    open.iter().for_each(|&entry| at[entry] = Some(Known::new()));
    while let Some(number) = open.pop_first() {
        let (node, mut known) = (&flow.nodes[number], at[number].clone().unwrap_or_default());
        match node.request.map(|(address, _)| &code[&address]) {
            Some(code) if has_branch(code) => known.clear(),
            Some(code) => code.iter().for_each(|inst| _ = step(&mut known, inst)),
            None => known.retain(|&(regs, _)| !node.busy.overlaps(regs)),
        }
        for &next in &node.next {
            let before = at[next].as_ref().map(Vec::len);
            let there = at[next].get_or_insert_with(|| known.clone());
            there.retain(|fact| known.contains(fact));
            open.extend((before != Some(there.len())).then_some(next));
        }
    }
    for (address, nodes) in &flow.sites {
        let holds =
            |fact: &(Regs, u64)| nodes.iter().all(|&node| at[node].as_ref().is_some_and(|it| it.contains(fact)));
        let mut known: Known = at[nodes[0]].iter().flatten().copied().filter(holds).collect();
        if let Some(code) = code.get_mut(address).filter(|code| !has_branch(code)) {
            code.retain(|inst| step(&mut known, inst));
        }
    }
}
