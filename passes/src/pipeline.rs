//! Runs wait insertion and hazard padding in turn, until neither has more to add.

use crate::draft::Input;
use crate::hints::{clauses, delays};
use crate::waits::copies::waits_for_any_overlap;
use crate::waits::guards::{self, LdsWaits};
use crate::{Error, Plan, hazards, planted};
use analysis::flow::{Graph, InstIndex};
use decoder::Inst;
use hardware::hazards::clauses::{FIRST_ACCESS, MALFORMED_CLAUSE};
use hardware::hazards::{layout, nops};

/// Far more rounds than mitigations can call for one another.
pub(crate) const MOST_ROUNDS: usize = 16;

/// Plans the waits and nops of a function, and of the known code that it calls.
///
/// `is_editable` says whether the instruction at an index may be strengthened in place. If not,
/// another is added beside it. Where the plan moves code, the caller keeps branches and
/// PC-relative addresses on their targets. It then plans again, until the plan is empty, if the
/// layout matters: on gfx10.1, or where alignment fill gives wait states.
///
/// # Errors
/// If some path can't be followed, or no wait or nop satisfies a rule.
pub fn plan(graph: &Graph, is_editable: &dyn Fn(u32) -> bool) -> Result<Plan, Error> {
    plan_with(graph, is_editable, &|graph, _| waits_for_any_overlap(graph))
}

/// As [`plan`], which takes all accesses to LDS to overlap and so drains a pipeline, but with a better source of the
/// waits for copies.
///
/// # Errors
/// As for [`plan`].
pub fn plan_with(graph: &Graph, is_editable: &dyn Fn(u32) -> bool, lds_waits: LdsWaits) -> Result<Plan, Error> {
    plan_partly(graph, is_editable, lds_waits, Scope { is_padded: &|_| true, may_stay: &|_| false })
}

/// Which hazards a plan is to deal with.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    /// Whether the hazards that end at an index are to be padded.
    pub is_padded: &'a dyn Fn(u32) -> bool,
    /// Whether an instruction may break the rule with this name by its choice of operands, which no plan changes.
    pub may_stay: &'a dyn Fn(&str) -> bool,
}

/// As [`plan_with`], but only for the hazards in `scope`.
///
/// # Errors
/// As for [`plan`].
pub fn plan_partly(
    graph: &Graph,
    is_editable: &dyn Fn(u32) -> bool,
    lds_waits: LdsWaits,
    scope: Scope,
) -> Result<Plan, Error> {
    if let Some(&gap) = graph.gaps.first() {
        return Err(Error::Incomplete(gap));
    }
    let is_editable = &|index: InstIndex| is_editable(index.into());
    let is_padded = &|index: InstIndex| (scope.is_padded)(index.into());
    let misplaced = misplaced_branches(graph, scope)?;
    planted::in_passes(graph, &|for_waits, for_hazards| {
        let [for_waits, for_hazards] = [for_waits, for_hazards].map(|graph| Input { graph, is_editable, is_padded });
        settle(graph, for_waits, for_hazards, lds_waits, &misplaced)
    })
}

/// Runs the two passes in turn. Both inputs hold `graph`, unless a test has planted a fault.
fn settle(
    graph: &Graph,
    for_waits: Input,
    for_hazards: Input,
    lds_waits: LdsWaits,
    misplaced: &[InstIndex],
) -> Result<Plan, Error> {
    // The few mitigations that touch a counter or a register change what waits are needed.
    // When one turns up it is pinned, and everything else is planned again around it.
    let mut pinned = Plan::default();
    for _ in 0..MOST_ROUNDS {
        let mut plan = guards::plan_waits(for_waits, &pinned, lds_waits)?;
        let pinned_before = pinned.additions();
        clauses::mend(graph, &mut plan);
        let mut rounds = 0..MOST_ROUNDS;
        while hazards::pad(for_hazards, &mut plan, &mut pinned)? && pinned.additions() == pinned_before {
            rounds.next().ok_or(Error::Unsettled)?;
            clauses::mend(graph, &mut plan);
        }
        if pinned.additions() == pinned_before {
            delays::mend(graph, &mut plan);
            lengthen(graph, &mut plan, misplaced);
            return Ok(plan);
        }
    }
    Err(Error::Unsettled)
}

/// The branches whose offset gfx10.1 gets wrong. No pass can cure any other violation but a clause, so one that is
/// only a warning is left.
fn misplaced_branches(graph: &Graph, scope: Scope) -> Result<Vec<InstIndex>, Error> {
    let (mut branches, reached) = (Vec::new(), graph.reached());
    for violation in layout::violations(graph).into_iter().filter(|violation| reached[violation.index]) {
        match violation.cure {
            _ if [MALFORMED_CLAUSE, FIRST_ACCESS].contains(violation.rule) => {}
            _ if *violation.rule == layout::BRANCH_OFFSET => branches.push(violation.index),
            Err(_) if violation.doubt.is_some() || (scope.may_stay)(violation.rule.name) => {}
            cure => {
                let advice = cure.err().unwrap_or(violation.rule.summary);
                return Err(Error::Incurable { index: violation.index.into(), rule: violation.rule.name, advice });
            }
        }
    }
    Ok(branches)
}

/// Puts a nop after each of `branches` whose offset the plan leaves as it is.
fn lengthen(graph: &Graph, plan: &mut Plan, branches: &[InstIndex]) {
    // A later nop may lie within an earlier jump.
    for &branch in branches.iter().rev() {
        let to = graph.insts[branch].branch_target(graph.addresses[branch]);
        let skipped = branch.next().up_to(to.and_then(|to| graph.index_of(to)).unwrap_or(graph.own_end()));
        let keeps_size = |index: InstIndex| {
            let inst = &graph.insts[index];
            plan.at(index).around(inst).map(Inst::size).sum::<u32>() == inst.size()
        };
        if plan.at(branch).after.is_empty() && skipped.iter().all(keeps_size) {
            plan.edit(branch).after = nops(&graph.target, 1);
        }
    }
}
