//! Faults that tests plant in the passes, to show that `wavesim fuzz` finds them.
//!
//! Without the feature `planted`, which only tests turn on, none can be chosen and their code is compiled away.
//!
//! Most faults spoil what a pass is given or what it gives: `in_input`, `in_plan` and `in_spill_code`. Some hide a
//! rule from it. A slip in a pass's own state can't be made from outside, so for those the pass asks `is_planted`.

use crate::plan::{Form, Plan};
use analysis::flow::{BlockIndex, Exit, Graph, InstIndex, Step};
use decoder::{Inst, Kind, Target};
use hardware::counters::{Conflict, Waits};
use hardware::hazards::{Hazards, nops, wait_states};
use std::borrow::Cow;

macro_rules! faults {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        /// A mistake that such passes have had, or could have.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Fault { $($(#[$doc])* $name,)* }

        /// Every fault that can be planted.
        #[cfg(feature = "planted")]
        pub const ALL: &[Fault] = &[$(Fault::$name),*];
    };
}

faults! {
    /// Every new wait leaves one operation too many in flight.
    CountOffByOne,
    /// Scalar loads are taken to return in order.
    ScalarLoadsOrdered,
    /// A register may be written while a load into it is pending.
    LostWriteAfterWrite,
    /// A register may be written while an operation has yet to read it.
    LostWriteAfterRead,
    /// Where paths meet, the greater age of an operation is kept.
    LongArmOfDiamond,
    /// Where paths meet, only what is in flight on the first counts.
    CountersNotJoined,
    /// Only registers call for a wait, and so no barrier or branch does.
    OnlyRegisters,
    /// Nothing is in flight where a function starts.
    CallerIgnored,
    /// No wait is weakened once another covers it.
    WaitsNotRelaxed,
    /// Every wait drains its counter.
    AlwaysDrains,
    /// Nothing is carried around a loop.
    BackEdgeForgotten,
    /// The rule `valu-sgpr-vmem` is missing.
    MissingRule,
    /// Every new nop gives one wait state too few.
    NopTooShort,
    /// A counter wait is taken for two wait states.
    WaitCountsTwice,
    /// Where paths meet, only the hazards of the first count.
    HazardsNotJoined,
    /// Where paths meet, only the first says which SGPRs a VALU has read.
    ExposureNotJoined,
    /// A branch ends the hazards that don't count wait states.
    BranchEndsMarks,
    /// No mitigation is weakened once another covers it.
    NopsNotRelaxed,
    /// A wait may land inside an `s_clause`.
    ClauseNotMended,
    /// A clause that has to be mended makes the pass panic.
    Panics,
    /// A branch lands after the waits of its target.
    BranchSkipsWaits,
    /// Every SGPR is spilled to the same lane.
    OneLaneForAll,
}

#[cfg(feature = "planted")]
thread_local!(static PLANTED: std::cell::Cell<Option<Fault>> = const { std::cell::Cell::new(None) });

/// Gives the passes a fault while `work` runs, on this thread.
#[cfg(feature = "planted")]
pub fn with<T>(fault: Fault, work: impl FnOnce() -> T) -> T {
    PLANTED.set(Some(fault));
    let result = work();
    PLANTED.set(None);
    result
}

impl Fault {
    #[cfg(feature = "planted")]
    pub(crate) fn is_planted(self) -> bool {
        PLANTED.get() == Some(self)
    }

    #[cfg(not(feature = "planted"))]
    #[inline(always)]
    pub(crate) fn is_planted(self) -> bool {
        false
    }
}

/// A pass whose input can be spoilt on its own.
#[derive(Clone, Copy)]
pub(crate) enum Pass {
    Waits,
    Hazards,
}

/// The graph as a pass with the planted fault sees it.
pub(crate) fn in_input(pass: Pass, graph: &Graph) -> Cow<'_, Graph> {
    let mut graph = Cow::Borrowed(graph);
    let not_joined = match pass {
        Pass::Waits => Fault::CountersNotJoined,
        Pass::Hazards => Fault::HazardsNotJoined,
    };
    if not_joined.is_planted() {
        let mut is_entered = vec![false; graph.blocks.len()];
        for block in &mut graph.to_mut().blocks {
            block.next.retain(|next| !std::mem::replace(&mut is_entered[*next], true));
        }
    }
    if Fault::BackEdgeForgotten.is_planted() {
        BlockIndex::enumerate(&mut graph.to_mut().blocks)
            .for_each(|(number, block)| block.next.retain(|next| *next > number));
    }
    if Fault::CallerIgnored.is_planted() && matches!(pass, Pass::Waits) {
        graph.to_mut().is_entry = true;
    }
    graph
}

/// Spoils a finished plan.
pub(crate) fn in_plan(graph: &Graph, plan: &mut Plan) {
    use Fault::*;
    let faults = [CountOffByOne, AlwaysDrains, NopTooShort, ClauseNotMended, Panics, BranchSkipsWaits];
    let Some(fault) = faults.into_iter().find(|fault| fault.is_planted()) else { return };
    for index in Vec::from_iter(plan.iter().map(|(index, _)| index)) {
        let edit = plan.edit(index);
        for added in [&mut edit.before, &mut edit.after] {
            *added = added.iter().flat_map(|inst| spoilt_addition(fault, &graph.target, inst)).collect();
        }
        let is_clause = graph.insts[index].kind() == Kind::Clause;
        match fault {
            Panics => assert!(!is_clause),
            ClauseNotMended if is_clause => edit.form = Form::Kept,
            // What stands after the previous instruction is before the labels of this one.
            BranchSkipsWaits if index > InstIndex::FIRST => {
                let waits = std::mem::take(&mut edit.before);
                plan.edit(index.previous()).after.extend(waits);
            }
            _ => {}
        }
    }
}

fn spoilt_addition(fault: Fault, target: &Target, inst: &Inst) -> Vec<Inst> {
    let waits = Waits::of(target, inst);
    match (fault, inst.kind()) {
        (Fault::CountOffByOne, Kind::Wait(_)) => {
            waits.iter().fold(waits, |weaker, (counter, _)| weaker.weakened(target, counter)).instructions(target)
        }
        (Fault::AlwaysDrains, Kind::Wait(_)) => Waits::drain(target, |it| waits.get(it).is_some()).instructions(target),
        (Fault::NopTooShort, Kind::Nop) => nops(target, wait_states(target, inst) - 1),
        (Fault::ClauseNotMended, Kind::Clause) => Vec::new(),
        _ => vec![*inst],
    }
}

/// Spoils the text of one line of a lowered request.
pub(crate) fn in_spill_code(line: String) -> String {
    if Fault::OneLaneForAll.is_planted()
        && ["v_writelane", "v_readlane"].iter().any(|name| line.starts_with(name))
        && let Some((before_lane, _)) = line.rsplit_once(',')
    {
        return format!("{before_lane}, 0");
    }
    line
}

/// Whether wait insertion overlooks a conflict at `step`.
pub(crate) fn hides_conflict(conflict: Conflict, step: Step) -> bool {
    Fault::LostWriteAfterWrite.is_planted() && conflict.rule.name == "write-before-load"
        || Fault::LostWriteAfterRead.is_planted() && conflict.rule.name == "source-overwritten"
        || Fault::OnlyRegisters.is_planted() && conflict.regs.is_none() && step.exit == Exit::Local
}

/// Whether hazard padding overlooks the rule with this number.
pub(crate) fn hides_hazard(hazards: &Hazards, rule: u8) -> bool {
    Fault::MissingRule.is_planted() && hazards.rule(rule).citation.name == "valu-sgpr-vmem"
}
