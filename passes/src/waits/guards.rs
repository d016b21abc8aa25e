//! Joins the waits that registers need with the *guards*: those that only the addresses in LDS call for.
//!
//! One guard may make others needless. So they are added one at a time, and each is then weakened. Every such step asks
//! for a proof, so past a bound on their work the rest are added at once, and stay as they are.

use super::copies::may_lack_waits;
use super::{insert, insert_given};
use crate::draft::{Draft, Input};
use crate::{Error, Plan};
use analysis::flow::{Graph, InstIndex};
use decoder::{Target, Unit};
use hardware::counters::{Counter, LackingWaits, Waits, Wanted, is_lds_copy};
use std::collections::BTreeMap;

/// The most guards that get steps of their own.
const FEW_GUARDS: usize = 64;
/// The most [work](LackingWaits::work) for such steps, which is a second or two.
const MOST_WORK: u64 = 20_000_000;
/// The most times that all lacking guards are added at once.
const MOST_ROUNDS: usize = 16;

/// Gives the waits that a graph lacks to order its accesses to LDS.
pub type LdsWaits<'a> = &'a dyn Fn(&Graph, Wanted) -> LackingWaits;

/// Each with the instruction of the input that it goes before.
type Guards = BTreeMap<InstIndex, Waits>;

/// Plans the waits on top of `pinned`: those that the pass finds, and those that `lds_waits` asks for.
pub(crate) fn plan_waits(input: Input, pinned: &Plan, lds_waits: LdsWaits) -> Result<Plan, Error> {
    let needs_addresses = input.graph.insts.iter().any(|inst| is_lds_copy(inst) || inst.unit() == Unit::Flat);
    let mut planner = Planner { input, pinned, lds_waits, work: 0, too_weak: Vec::new() };
    if !needs_addresses {
        return Ok(planner.plan_around(&Guards::new()));
    }
    let (mut guards, mut plan) = planner.add_guards()?;
    let fields = guards.iter().flat_map(|(&index, guard)| guard.iter().map(move |(counter, _)| (index, counter)));
    let fields = Vec::from_iter(fields);
    if fields.len() <= FEW_GUARDS {
        fields.iter().for_each(|&(index, counter)| planner.weaken(&mut guards, &mut plan, index, counter));
        fields.iter().for_each(|&(index, counter)| planner.weaken_in_place(&mut plan, index, counter));
    }
    Ok(plan)
}

struct Planner<'a> {
    input: Input<'a>,
    pinned: &'a Plan,
    lds_waits: LdsWaits<'a>,
    /// That of all proofs so far.
    work: u64,
    /// The plans that are not proved to be enough. Different steps often come to the same one.
    too_weak: Vec<Plan>,
}

impl Planner<'_> {
    fn plan_around(&self, guards: &Guards) -> Plan {
        let mut plan = self.pinned.clone();
        insert_given(self.input, &mut plan, guards);
        insert(self.input, &mut plan);
        plan
    }

    /// The waits that `plan` lacks, each with the instruction of the input that it goes before.
    fn lacking_in(&mut self, plan: &Plan, wanted: Wanted) -> LackingWaits {
        let draft = Draft::new(self.input, plan);
        if !may_lack_waits(&draft.graph) {
            return LackingWaits::default();
        }
        let mut lacking = (self.lds_waits)(&draft.graph, wanted);
        self.work += lacking.work;
        if !lacking.waits.is_empty() || lacking.is_cut_short {
            self.too_weak.push(plan.clone());
        }
        lacking.waits.iter_mut().for_each(|(index, _)| *index = draft.input_index(*index));
        lacking
    }

    fn has_work_left(&self) -> bool {
        self.work < MOST_WORK
    }

    /// Whether a weaker plan is proved to lack nothing, within the work that is left. A proof that runs past its budget
    /// rules out only this plan: the proof of the next may still end within it.
    fn is_enough(&mut self, plan: &Plan) -> bool {
        if !self.has_work_left() || self.too_weak.iter().any(|known| known.is_same_as(plan)) {
            return false;
        }
        let lacking = self.lacking_in(plan, Wanted::Any);
        lacking.waits.is_empty() && !lacking.is_cut_short
    }

    fn add_guards(&mut self) -> Result<(Guards, Plan), Error> {
        let (mut guards, mut single_rounds, mut whole_rounds) = (Guards::new(), 0..FEW_GUARDS, 0..MOST_ROUNDS);
        loop {
            let plan = self.plan_around(&guards);
            let mut lacking = self.lacking_in(&plan, Wanted::All).waits;
            if lacking.is_empty() {
                return Ok((guards, plan));
            }
            if self.has_work_left() && single_rounds.next().is_some() {
                lacking.truncate(1);
            } else {
                whole_rounds.next().ok_or(Error::Unsettled)?;
            }
            for (index, guard) in lacking {
                guards.insert(index, guards.get(&index).map_or(guard, |known| guard.and(*known)));
            }
        }
    }

    /// Drops one counter of a guard, or else weakens it as far as it goes, with the other waits planned afresh.
    fn weaken(&mut self, guards: &mut Guards, plan: &mut Plan, index: InstIndex, counter: Counter) {
        let target = &self.input.graph.target;
        let mut keep_if_enough = |weaken: &dyn Fn(Waits) -> Waits| {
            let mut weaker = guards.clone();
            weaker.insert(index, weaken(guards[&index]));
            if weaker == *guards || !self.has_work_left() {
                return false;
            }
            let smaller = self.plan_around(&weaker);
            let is_enough = self.is_enough(&smaller);
            if is_enough {
                (*guards, *plan) = (weaker, smaller);
            }
            is_enough
        };
        if !keep_if_enough(&|guard| guard.with(counter, None)) {
            while keep_if_enough(&|guard| guard.weakened(target, counter)) {}
        }
    }

    /// A guard can move a wait for registers to where it does the guard's work. Planning without the guard would move
    /// that wait back, so this weakens it with the rest of the plan held still.
    fn weaken_in_place(&mut self, plan: &mut Plan, index: InstIndex, counter: Counter) {
        while let Some(mut smaller) = weakened(&self.input.graph.target, plan, index, counter)
            && self.is_enough(&smaller)
            && !insert(self.input, &mut smaller)
        {
            *plan = smaller;
        }
    }
}

/// `plan` with a weaker wait for `counter` in the place of one that it adds before the instruction at `index`.
fn weakened(target: &Target, plan: &Plan, index: InstIndex, counter: Counter) -> Option<Plan> {
    let added = &plan.at(index).before;
    let place = added.iter().position(|inst| Waits::of(target, inst).get(counter).is_some())?;
    let weaker = Waits::of(target, &added[place]).weakened(target, counter);
    let mut smaller = plan.clone();
    smaller.edit(index).before.splice(place..=place, weaker.instructions(target));
    Some(smaller)
}
