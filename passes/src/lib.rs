//! Spill lowering ([`frame`]), the memory legalizer ([`memory`]), wait insertion and hazard padding for AMD GPU
//! machine code, from gfx6 to gfx1250.
//!
//! [`repair`] takes the instructions of a kernel and gives them back with every wait and nop that
//! they need:
//!
//! ```
//! use decoder::{Inst, Target};
//!
//! let target: Target = "gfx942:xnack-".parse()?;
//! let kernel = [
//!     "global_load_dword v1, v0, s[0:1]",
//!     "global_load_dword v2, v0, s[2:3]",
//!     "v_rcp_f32 v3, v1",
//!     "v_mul_f32 v3, v3, v0",
//!     "s_endpgm",
//! ];
//! let kernel: Vec<Inst> = kernel.iter().map(|text| Inst::parse(&target, text)).collect::<Result<_, _>>()?;
//!
//! let repaired = passes::repair(&target, &kernel)?;
//! let text: Vec<String> = repaired.iter().map(|inst| inst.text(&target).to_string()).collect();
//! assert_eq!(text[2..6], ["s_waitcnt vmcnt(1)", "v_rcp_f32_e32 v3, v1", "s_nop 0", "v_mul_f32_e32 v3, v3, v0"]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A compiler that lays out its own code calls [`plan`] instead, and carries out the [`Plan`].
//!
//! The wait and hazard passes only add and strengthen, for warnings as well as errors. Each first grows its
//! additions to a fixpoint over all paths, and then weakens every one as far as the others allow.

mod clauses;
mod delays;
mod draft;
mod flat;
pub mod frame;
mod hazards;
mod loops;
pub mod memory;
mod plan;
#[cfg(feature = "planted")]
pub mod planted;
#[cfg(not(feature = "planted"))]
mod planted;
mod trace;
mod waits;

use analysis::flow::{Gap, Graph};
use decoder::Inst;
pub use flat::{Code, Origin, graph, repair};
use hardware::hazards::{layout, nops};
pub use plan::{Edit, Form, Plan};
pub use waits::stores_at_barriers;

/// Far more rounds than mitigations can call for one another.
const MOST_ROUNDS: usize = 16;

/// Why code can't be repaired. An index is a place in [`Graph::insts`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// Some path can't be followed.
    #[error("at {:#x}: {}", .0.address, .0.cause)]
    Incomplete(Gap),
    /// No wait or nop satisfies a rule.
    #[error("no wait or nop satisfies `{rule}`: {advice}")]
    Incurable {
        /// The instruction that breaks it.
        index: u32,
        /// The rule's name.
        rule: &'static str,
        /// What to do instead.
        advice: &'static str,
    },
    /// The mitigations keep calling for more.
    #[error("the mitigations don't settle")]
    Unsettled,
    /// From [`repair`]: the branch at this index no longer reaches its target.
    #[error("the branch at instruction {0} no longer reaches its target")]
    OutOfRange(u32),
    /// From [`repair`]: the instruction at this index reads the PC, and code has moved.
    #[error("instruction {0} reads the PC, so only the caller can move code around it")]
    ReadsPc(u32),
}

/// Plans the waits and nops of a function, and of the known code that it calls.
///
/// `is_editable` says whether the instruction at an index may be strengthened in place. If not,
/// another is added beside it. Where the plan moves code, the caller keeps branches and
/// PC-relative addresses on their targets. It then plans again, until the plan is empty, if the
/// layout matters: on gfx10.1, or where alignment fill gives wait states.
pub fn plan(graph: &Graph, is_editable: &dyn Fn(u32) -> bool) -> Result<Plan, Error> {
    if let Some(&gap) = graph.gaps.first() {
        return Err(Error::Incomplete(gap));
    }
    let input = draft::Input { graph, is_editable };
    // The few mitigations that touch a counter or a vector register change what waits are needed.
    // When one turns up, everything else is planned again around it.
    let (mut lasting, misplaced) = (Plan::default(), misplaced_branches(graph)?);
    for _ in 0..MOST_ROUNDS {
        let (mut plan, known) = (lasting.clone(), lasting.additions());
        waits::insert(input, &mut plan);
        let mut rounds = 0..MOST_ROUNDS;
        clauses::mend(graph, &mut plan);
        while hazards::pad(input, &mut plan, &mut lasting)? && lasting.additions() == known {
            rounds.next().ok_or(Error::Unsettled)?;
            clauses::mend(graph, &mut plan);
        }
        if lasting.additions() == known {
            delays::mend(graph, &mut plan);
            lengthen(graph, &mut plan, &misplaced);
            return Ok(plan);
        }
    }
    Err(Error::Unsettled)
}

/// The graph with a plan carried out, though not laid out: an addition has the address of its neighbour. With it comes,
/// for each old instruction and for the end, the new place of the first of those that stand for it.
pub fn carry_out(graph: &Graph, plan: &Plan) -> (Graph, Vec<u32>) {
    let draft = draft::Draft::new(draft::Input { graph, is_editable: &|_| true }, plan);
    let starts = (0..=graph.insts.len() as u32).map(|index| draft.range_of(index..index).start).collect();
    (draft.graph, starts)
}

/// Adds to a plan of the caller's own what keeps each `s_clause` and `s_delay_alu` true.
pub fn mend_hints(graph: &Graph, plan: &mut Plan) {
    clauses::mend(graph, plan);
    delays::mend(graph, plan);
}

/// The branches whose offset gfx10.1 gets wrong. No pass can cure any other misfit but a clause.
fn misplaced_branches(graph: &Graph) -> Result<Vec<u32>, Error> {
    let (mut branches, reached) = (Vec::new(), graph.reached());
    for misfit in layout::misfits(graph).into_iter().filter(|misfit| reached[misfit.index as usize]) {
        match misfit.cure {
            _ if *misfit.rule == layout::MALFORMED_CLAUSE => {}
            _ if *misfit.rule == layout::BRANCH_OFFSET => branches.push(misfit.index),
            cure => {
                let advice = cure.err().unwrap_or(misfit.rule.summary);
                return Err(Error::Incurable { index: misfit.index, rule: misfit.rule.name, advice });
            }
        }
    }
    Ok(branches)
}

/// Puts a nop after each of `branches` whose offset the plan leaves as it is.
fn lengthen(graph: &Graph, plan: &mut Plan, branches: &[u32]) {
    // A later nop may lie within an earlier jump.
    for &branch in branches.iter().rev() {
        let to = graph.insts[branch as usize].branch_target(graph.addresses[branch as usize]);
        let skipped = branch + 1..to.and_then(|to| graph.index_of(to)).unwrap_or(graph.own);
        let keeps_size = |index: u32| {
            let inst = &graph.insts[index as usize];
            plan.at(index).around(inst).map(Inst::size).sum::<u32>() == inst.size()
        };
        if plan.at(branch).after.is_empty() && skipped.into_iter().all(keeps_size) {
            plan.edit(branch).after = nops(&graph.target, 1);
        }
    }
}
