//! The proof for hazards: which ones may be open at each instruction.
//!
//! **State.** Each recent producer with the shortest distances that paths have put after it, each
//! distinct mark of the other rules, and the exposure. **Join.** The union. **Instructions.** As
//! [`hardware::hazards`] lays down.

use super::fixpoint::final_notes;
use super::search::{BlockPath, ProgramPoint, Search, SearchState};
use crate::{Op, Program};
use analysis::flow::{BlockIndex, Exit, InstIndex};
use decoder::{Inst, Kind, Regs};
use hardware::Severity;
use hardware::hazards::{Distance, Exposure, Hazards, Mark, Roles, Rule, RuleSet, Shortfall, Sources, Span};
use hardware::weighing::{Between, Dependence, Violation, weigh};
use hashbrown::HashSet;

/// So many open hazards are quicker searched than hashed.
const FEW: usize = 24;

/// How far an open hazard has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum HazardProgress {
    /// Of the rules that count wait states from the instruction at `producer`.
    Timed {
        producer: InstIndex,
        rules: RuleSet,
        window: u8,
        distance: Distance,
    },
    Marked {
        rule: u8,
        mark: Mark,
    },
}

impl SearchState for HazardProgress {
    fn covers(&self, other: &HazardProgress) -> bool {
        match (*self, *other) {
            (
                HazardProgress::Timed { producer, rules, distance, .. },
                HazardProgress::Timed { producer: p, rules: r, distance: farther, .. },
            ) => (producer, rules) == (p, r) && distance.covers(farther),
            (HazardProgress::Marked { rule, mark }, HazardProgress::Marked { rule: same, mark: later }) => {
                rule == same && mark.covers(&later)
            }
            _ => false,
        }
    }
}

/// An instruction that comes too soon.
#[derive(Clone, Copy, Debug)]
pub(super) struct Clash {
    pub rule: u8,
    pub sources: Sources,
    pub shortfall: Shortfall,
    pub regs: Regs,
}

impl HazardProgress {
    /// Gives `found` each rule that asks for more wait states before `op` than the instructions themselves have given,
    /// with that number and the registers.
    #[inline]
    fn demands(self, hazards: &Hazards, op: Op, mut found: impl FnMut(u8, u8, Regs)) {
        let HazardProgress::Timed { producer, rules, distance, .. } = self else { return };
        let graph = hazards.graph();
        for rule in hazards.at_stake(producer, rules, op.step, op.roles).iter() {
            if let Span::WaitStates { most, need } = hazards.rule(rule).span
                && distance.counted < most
                && let Some((needed, regs)) = need(&graph.target, &graph.insts[producer], op.step.inst)
                && distance.counted < needed
            {
                found(rule, needed, regs);
            }
        }
    }

    /// Whether `op` would break a rule if no stall gave wait states.
    pub fn clashes_without_stalls(self, hazards: &Hazards, op: Op) -> bool {
        let mut clashes = false;
        self.demands(hazards, op, |_, _, _| clashes = true);
        clashes
    }

    /// Gives `found` each rule that `op` breaks.
    #[inline]
    pub fn clashes(self, hazards: &Hazards, op: Op, mut found: impl FnMut(Clash)) {
        let graph = hazards.graph();
        match self {
            HazardProgress::Timed { distance, .. } => self.demands(hazards, op, |rule, needed, regs| {
                if let Some(lacking) = distance.shortfall(needed, op.roles) {
                    found(Clash { rule, sources: Sources::all(), shortfall: Shortfall::WaitStates(lacking), regs });
                }
            }),
            HazardProgress::Marked { rule, mark } if op.roles.consumes.contains(rule) => {
                let Span::Until { clash, .. } = hazards.rule(rule).span else { return };
                let sources = clash(&graph.target, mark, op.step);
                if !sources.is_empty() {
                    let regs = mark.registers_met_by(op.step.inst);
                    found(Clash { rule, sources, shortfall: Shortfall::Open(mark), regs });
                }
            }
            HazardProgress::Marked { .. } => {}
        }
    }

    /// Whether `op` breaks one rule.
    pub fn breaks(self, hazards: &Hazards, op: Op, rule: u8) -> bool {
        let mut is_broken = false;
        self.clashes(hazards, op, |clash| is_broken |= clash.rule == rule);
        is_broken
    }

    /// The hazard once `op` has passed control on, unless that ends it.
    pub fn after(self, hazards: &Hazards, op: Op) -> Option<HazardProgress> {
        self.passing(hazards, op.step.inst, op.roles).filter(|_| op.step.exit != Exit::UnknownCall)
    }

    /// The hazard after an instruction with these roles, unless that ends it.
    #[inline]
    pub fn passing(self, hazards: &Hazards, inst: &Inst, roles: &Roles) -> Option<HazardProgress> {
        match self {
            HazardProgress::Timed { producer, rules, window, distance } => {
                // Stalls don't end it sooner, since a nop that only they make needless is kept.
                let distance = distance.passing(roles);
                (distance.counted < window).then_some(HazardProgress::Timed { producer, rules, window, distance })
            }
            HazardProgress::Marked { rule, mark } => {
                hazards.mark_after(rule, mark, inst, roles).map(|mark| HazardProgress::Marked { rule, mark })
            }
        }
    }

    /// The hazard that counts wait states from an instruction with these roles.
    #[inline]
    pub fn timed(hazards: &Hazards, producer: InstIndex, roles: &Roles) -> Option<HazardProgress> {
        let rules = hazards.timed(roles.produces);
        let (window, distance) = (roles.window, Distance::behind(roles));
        (window > 0).then_some(HazardProgress::Timed { producer, rules, window, distance })
    }

    /// Gives `found` each hazard that `op` opens.
    #[inline]
    pub fn opened_by(hazards: &Hazards, op: Op, exposure: &Exposure, mut found: impl FnMut(HazardProgress)) {
        HazardProgress::timed(hazards, op.step.index, op.roles).into_iter().for_each(&mut found);
        hazards.marks_left_by(op.step, op.roles, exposure, |rule, mark| found(HazardProgress::Marked { rule, mark }));
    }
}

/// An open hazard.
#[derive(Clone, Copy, Debug)]
pub(super) struct OpenHazard {
    pub progress: HazardProgress,
    /// An instruction that may have opened it; the start of the function is none.
    pub producer: Option<ProgramPoint>,
    /// How it began there.
    pub origin: HazardProgress,
}

impl OpenHazard {
    /// Tells it from the others of a state. Where wait states are counted, the weight of a fault depends on the paths from
    /// the producer, so each copy of that stays apart.
    fn key(&self) -> (HazardProgress, Option<ProgramPoint>) {
        (self.progress, self.producer.filter(|_| matches!(self.progress, HazardProgress::Timed { .. })))
    }

    fn covers(&self, other: &OpenHazard) -> bool {
        self.progress.covers(&other.progress) && self.key().1 == other.key().1
    }
}

/// What may be open at one point.
#[derive(Debug, Default)]
pub(super) struct HazardState {
    pub open: Vec<OpenHazard>,
    exposure: Exposure,
}

impl Clone for HazardState {
    fn clone(&self) -> HazardState {
        HazardState { open: self.open.clone(), exposure: self.exposure }
    }

    fn clone_from(&mut self, other: &HazardState) {
        self.open.clone_from(&other.open);
        self.exposure = other.exposure;
    }
}

impl HazardState {
    fn join(&mut self, other: &HazardState) -> bool {
        let mut changed = self.exposure.join(&other.exposure);
        // Marks that last can number hundreds, and in a loop most of them are known already.
        let many = (self.open.len() > FEW).then(|| HashSet::<_>::from_iter(self.open.iter().map(OpenHazard::key)));
        for new in other.open.iter().filter(|new| many.as_ref().is_none_or(|known| !known.contains(&new.key()))) {
            if !self.open.iter().any(|known| known.covers(new)) {
                self.open.retain(|known| !new.covers(known));
                self.open.push(*new);
                changed = true;
            }
        }
        changed
    }

    /// A state for each open hazard, which has no other.
    pub fn each_alone(&self) -> impl Iterator<Item = HazardState> {
        self.open.iter().map(|&open| HazardState { open: vec![open], exposure: self.exposure })
    }

    /// Lets a cure pass that the code doesn't have. It may bring no hazard about, which no witness could show.
    pub fn pass_cure(&mut self, hazards: &Hazards, inst: &Inst) {
        let roles = hazards.roles_of(inst);
        let is_wait = matches!(inst.kind(), Kind::Wait(_));
        let may_harm = |rule: &Rule| inst.is_valu() && rule.valus_may_harm || is_wait && rule.waits_may_harm;
        self.open.retain_mut(|open| match open.progress {
            HazardProgress::Marked { rule, .. } if may_harm(hazards.rule(rule)) => true,
            progress => progress.passing(hazards, inst, &roles).map(|progress| open.progress = progress).is_some(),
        });
    }

    /// Lets an instruction pass every open hazard.
    #[inline]
    fn pass(&mut self, hazards: &Hazards, inst: &Inst, roles: &Roles) {
        self.open.retain_mut(|open| {
            open.progress.passing(hazards, inst, roles).map(|progress| open.progress = progress).is_some()
        });
        // Marks that never end would pile up.
        if self.open.len() >= 64 && self.open.len() == self.open.capacity() {
            self.open.reverse();
            self.open.sort_by_key(OpenHazard::key);
            self.open.dedup_by_key(|open| open.key());
        }
    }
}

impl Search<HazardProgress> {
    /// Looks for the shortest way on which each of `consumers` breaks `rule`, whose hazard begins as `origin`. See
    /// [`Search::reach`].
    pub fn path_to_clash(
        &mut self,
        program: Program,
        origin: (ProgramPoint, HazardProgress),
        consumers: &[InstIndex],
        rule: u8,
    ) -> Option<BlockPath> {
        let meets = |progress: HazardProgress, op: Op| progress.breaks(program.hazards, op, rule);
        self.reach(program, origin, consumers, meets, |progress, op| progress.after(program.hazards, op))
    }
}

/// What `check` notes at the fixpoint, in the order of the blocks. It sees each instruction with something open, and
/// may repair the state. It is given the notes where they are wanted. Only the hazards that `follows` picks are opened.
pub(super) fn solve<Note>(
    program: Program,
    follows: impl Fn(HazardProgress) -> bool,
    mut check: impl FnMut(ProgramPoint, Op, &mut HazardState, Option<&mut Vec<Note>>),
) -> Vec<Note> {
    let Program { graph, hazards, .. } = program;
    let at_entry = HazardProgress::timed(hazards, InstIndex::FIRST, &hazards.open_at_entry());
    let start = HazardState {
        open: at_entry.map(|progress| OpenHazard { progress, producer: None, origin: progress }).into_iter().collect(),
        exposure: Exposure::at_entry(&graph.target, graph.is_entry),
    };
    let through = |block, state: &mut HazardState, mut notes: Option<&mut Vec<Note>>| {
        walk(program, block, state, &follows, |point, op, state| check(point, op, state, notes.as_deref_mut()));
    };
    final_notes(graph, &start, through, HazardState::join)
}

fn walk(
    program: Program,
    block: BlockIndex,
    state: &mut HazardState,
    follows: impl Fn(HazardProgress) -> bool,
    mut check: impl FnMut(ProgramPoint, Op, &mut HazardState),
) {
    let (hazards, target) = (program.hazards, &program.graph.target);
    let tracks_exposure = hazards.tracks_exposure();
    for op in program.ops(block) {
        let point = ProgramPoint { block, index: op.step.index };
        if !state.open.is_empty() {
            check(point, op, state);
            state.pass(hazards, op.step.inst, op.roles);
        }
        if !op.roles.produces.is_empty() {
            let producer = Some(point);
            let HazardState { open, exposure } = state;
            HazardProgress::opened_by(hazards, op, exposure, |progress| {
                if follows(progress) {
                    open.push(OpenHazard { progress, producer, origin: progress });
                }
            });
        }
        if tracks_exposure {
            state.exposure.step(target, op.step);
        }
        if op.step.exit == Exit::UnknownCall {
            state.open.clear();
        }
    }
}

/// The worst that the paths of a program hold for a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum HazardsAhead {
    None,
    /// Only warnings that need nothing of the wave's past.
    Plain,
    /// An error, which reads an old value, or a hazard whose weight depends on what lies between.
    WithHistory,
}

impl HazardsAhead {
    /// Where the graph loses track of control, any path may have any hazard.
    pub fn of(program: Program) -> HazardsAhead {
        let Program { graph, hazards, .. } = program;
        if !hazards.has_rules() {
            return HazardsAhead::None;
        }
        if graph.blocks.iter().any(|it| matches!(it.exit, Exit::UnknownCall | Exit::Leave | Exit::Lost)) {
            return HazardsAhead::WithHistory;
        }
        let note_clashes = |_, op: Op, state: &mut HazardState, notes: Option<&mut Vec<HazardsAhead>>| {
            let Some(notes) = notes else { return };
            for &OpenHazard { progress, .. } in &state.open {
                progress.clashes(hazards, op, |clash| notes.push(HazardsAhead::of_clash(program, progress, op, clash)));
            }
        };
        solve(program, |_| true, note_clashes).into_iter().max().unwrap_or(HazardsAhead::None)
    }

    fn of_clash(
        program: Program,
        progress: HazardProgress,
        op: Op,
        Clash { rule, sources, .. }: Clash,
    ) -> HazardsAhead {
        let Program { graph, hazards, .. } = program;
        let (rule, target) = (hazards.rule(rule), &graph.target);
        let heaviest = weigh(target, Violation::Hazard { rule, sources, between: Between::default() });
        let is_error = heaviest.is_some_and(|weighing| weighing.severity == Severity::Error);
        let depends_on_path = matches!(progress, HazardProgress::Timed { producer, .. }
            if Dependence::of(target, rule, &graph.insts[producer], op.step.inst).is_some());
        if is_error || depends_on_path { HazardsAhead::WithHistory } else { HazardsAhead::Plain }
    }
}
