//! Turns the limits of a wait or nop into its verdict.

use super::limits::{Blocker, BlockerKind, WeakeningLimits};
use super::report::Verdict;
use super::sites::SiteContext;
use super::witness::DependenceEdge;
use crate::Program;
use analysis::flow::InstIndex;
use decoder::{Field, Inst, Target};
use hardware::Citation;
use hardware::counters::Waits;
use hardware::hazards::mitigations::{self, Mitigation};
use hardware::hazards::{self, AluField, AluWaits};
use smallvec::SmallVec;

/// A verdict, before the simulator has confirmed it.
pub(super) struct Classification {
    pub verdict: Verdict,
    pub reason: Option<DependenceEdge>,
    pub suggestion: Option<Box<Inst>>,
    pub registers_need: Option<Box<Inst>>,
    /// Each weakening by one step (`None` deletes), and what forbids it. For `needed`, that is a fault to show.
    pub trials: SmallVec<[(Option<Box<Inst>>, DependenceEdge); 1]>,
}

impl Classification {
    pub fn plain(verdict: Verdict) -> Classification {
        Classification { verdict, reason: None, suggestion: None, registers_need: None, trials: SmallVec::new() }
    }
}

/// What came of weakening each field as far as it goes.
#[derive(Default)]
struct Weakening {
    /// The weakest safe form, if that is not the present one; `Some(None)` is deletion.
    weaker: Option<Option<Inst>>,
    /// For each field that stays, the next weaker form of the whole, and what forbids it.
    blocked: SmallVec<[(Option<Box<Inst>>, Blocker); 2]>,
}

impl Weakening {
    fn blocked(weaker: Option<Inst>, blocker: Blocker) -> Weakening {
        Weakening { weaker: None, blocked: [(weaker.map(Box::new), blocker)].into_iter().collect() }
    }
}

/// Gives each wait and nop of a function its verdict.
pub(super) struct WaitClassifier<'a> {
    pub limits: WeakeningLimits<'a>,
    program: Program<'a>,
    target: &'a Target,
    context: SiteContext<'a>,
}

fn cited(kind: BlockerKind, rule: &'static Citation, index: InstIndex) -> Blocker {
    Blocker { kind, edge: DependenceEdge::at(rule, index) }
}

impl<'a> WaitClassifier<'a> {
    pub fn new(program: Program<'a>, limits: WeakeningLimits<'a>, context: SiteContext<'a>) -> WaitClassifier<'a> {
        WaitClassifier { limits, program, target: &program.graph.target, context }
    }

    pub fn classify(&mut self, index: InstIndex, site: Mitigation) -> Classification {
        self.limits.take_reliances();
        let inst = &self.program.graph.insts[index];
        let Weakening { weaker, blocked } = match site {
            Mitigation::Wait => self.counter_wait(index, inst),
            Mitigation::AluWait => self.alu_wait(index, inst),
            Mitigation::Nop => self.nop(index, inst),
            Mitigation::Filler => self.deletion(index),
        };
        let weakest = blocked.iter().map(|(_, blocker)| blocker).min_by_key(|blocker| blocker.kind);
        let verdict = match (&weaker, weakest.map(|blocker| blocker.kind)) {
            (None, Some(BlockerKind::Dependence)) => Verdict::Needed,
            _ if site == Mitigation::Nop && self.context.is_fill(index) => {
                return Classification::plain(Verdict::Padding);
            }
            (Some(Some(_)), _) => Verdict::TooStrong,
            (Some(None), _) | (None, None) => return Classification::plain(Verdict::Redundant),
            (None, Some(BlockerKind::Order)) => Verdict::Ordering,
            (None, Some(BlockerKind::Disputed)) => Verdict::Kept,
        };
        let mut classified = Classification {
            reason: weakest.map(|b| b.edge),
            suggestion: weaker.flatten().map(Box::new),
            ..Classification::plain(verdict)
        };
        classified.trials = blocked.into_iter().map(|(weaker, blocker)| (weaker, blocker.edge)).collect();
        if verdict == Verdict::Ordering && site == Mitigation::Wait {
            classified.registers_need = self.registers_need(index, inst).map(Box::new);
        }
        classified
    }

    /// A site that is never executed is padding, unless its bytes keep code that is executed within a layout rule.
    pub fn classify_unreached(&self, index: InstIndex, reached: &[bool]) -> Classification {
        match self.context.spacer(index).filter(|edge| reached[edge.consumer]) {
            Some(edge) => Classification {
                reason: Some(edge),
                trials: [(None, edge)].into_iter().collect(),
                ..Classification::plain(Verdict::Needed)
            },
            None => Classification::plain(Verdict::Padding),
        }
    }

    /// What forbids another form of the instruction, counters apart; `None` deletes it.
    fn objection(&mut self, index: InstIndex, form: Option<Inst>) -> Option<Blocker> {
        let hazard = self.limits.of_patch(&self.program.patch(index, form));
        if hazard.is_some_and(|hazard| hazard.kind == BlockerKind::Dependence) {
            return hazard;
        }
        let around = &self.context;
        let is_counter_wait = Mitigation::of(self.target, &self.program.graph.insts[index]) == Some(Mitigation::Wait);
        let if_deleted =
            |kind, edge: Option<DependenceEdge>| Some(Blocker { kind, edge: edge.filter(|_| form.is_none())? });
        let spacer = if_deleted(BlockerKind::Dependence, around.spacer(index));
        let serves_caller = !is_counter_wait && around.follows_unknown_code(index);
        let for_caller = serves_caller.then(|| cited(BlockerKind::Order, &mitigations::UNKNOWN_NEIGHBOUR, index));
        spacer.or(hazard).or(for_caller).or_else(|| if_deleted(BlockerKind::Disputed, around.keeps(index)))
    }

    fn deletion(&mut self, index: InstIndex) -> Weakening {
        match self.objection(index, None) {
            Some(blocker) => Weakening::blocked(None, blocker),
            None => Weakening { weaker: Some(None), ..Weakening::default() },
        }
    }

    fn nop(&mut self, index: InstIndex, nop: &Inst) -> Weakening {
        let mut outcome = Weakening::default();
        for states in (0..hazards::wait_states(self.target, nop)).rev() {
            let shorter =
                states.checked_sub(1).and_then(|count| nop.with_field(self.target, Field::Simm16, count.into()));
            if let Some(blocker) = self.objection(index, shorter) {
                return Weakening { weaker: outcome.weaker, ..Weakening::blocked(shorter, blocker) };
            }
            outcome.weaker = Some(shorter);
        }
        outcome
    }

    /// Raises one field from `count` for as long as no hazard objects, up to `limit` (`None`: off).
    /// `form` gives the instruction for a count.
    fn raise(
        &mut self,
        index: InstIndex,
        counts: std::ops::Range<u8>,
        limit: Option<u8>,
        form: impl Fn(Option<u8>) -> Option<Inst>,
    ) -> (Option<u8>, Option<Blocker>) {
        let Some(at_limit) = self.objection(index, form(limit)) else { return (limit, None) };
        let mut count = counts.start;
        while count + 1 < limit.unwrap_or(counts.end) {
            match self.objection(index, form(Some(count + 1))) {
                Some(blocker) => return (Some(count), Some(blocker)),
                None => count += 1,
            }
        }
        (Some(count), Some(at_limit))
    }

    /// The outcome if a wait does nothing but stand between two instructions; `inert` is its
    /// form that waits for nothing.
    fn if_only_a_spacer(&mut self, index: InstIndex, inert: Option<Inst>) -> Option<Weakening> {
        let outcome = self.deletion(index);
        (outcome.weaker.is_some() || inert.is_some() && self.objection(index, inert).is_none()).then_some(outcome)
    }

    fn counter_wait(&mut self, index: InstIndex, wait: &Inst) -> Weakening {
        let target = self.target;
        if Waits::is_in_register(wait) {
            return Weakening::blocked(None, cited(BlockerKind::Disputed, &mitigations::COUNT_IN_REGISTER, index));
        }
        let original = Waits::of(target, wait);
        let limits = self.limits.of_fields(index, original, BlockerKind::Disputed);
        if Waits::is_idle(target, wait) {
            let strongest =
                limits.iter().filter_map(|(.., limit)| Some(limit.as_ref()?.1)).max_by_key(|blocker| blocker.kind);
            return Weakening::blocked(
                None,
                strongest.unwrap_or(cited(BlockerKind::Disputed, &mitigations::WAITS_FOR_ALL, index)),
            );
        }
        if limits.iter().all(|(.., limit)| limit.is_none()) {
            if let Some(outcome) = self.if_only_a_spacer(index, Waits::inert(target, wait)) {
                return outcome;
            }
            if original.is_none() {
                return self.deletion(index);
            }
        }
        let mut outcome = Weakening::default();
        let mut waits = original;
        for (counter, count, limit) in limits {
            let mut blocker = limit.map(|(_, blocker)| blocker);
            let mut weakest = limit.map(|(most, _)| most).filter(|&most| most < counter.capacity(target));
            // An operation at the counter's capacity is retired by any real wait.
            weakest = weakest.or(limit.map(|_| counter.capacity(target) - 1));
            let form = |count| waits.with(counter, count).in_place_of(target, wait);
            if weakest != Some(count) {
                let (reached, hazard) = self.raise(index, count..counter.capacity(target), weakest, form);
                (weakest, blocker) = (reached, hazard.or(blocker));
            } else if blocker.is_some_and(|blocker| blocker.kind < BlockerKind::Dependence)
                && self.program.hazards.has_marks()
            {
                let weaker = waits.weakened(target, counter).in_place_of(target, wait);
                blocker =
                    self.objection(index, weaker).filter(|hazard| hazard.kind == BlockerKind::Dependence).or(blocker);
            }
            waits = waits.with(counter, weakest);
            let weaker = waits.weakened(target, counter).in_place_of(target, wait);
            outcome.blocked.extend(blocker.map(|blocker| (weaker.map(Box::new), blocker)));
        }
        outcome.weaker = (waits != original).then(|| waits.in_place_of(target, wait));
        outcome
    }

    fn registers_need(&mut self, index: InstIndex, wait: &Inst) -> Option<Inst> {
        let limits = self.limits.of_fields(index, Waits::of(self.target, wait), BlockerKind::Dependence).into_iter();
        let waits = limits.fold(Waits::NONE, |all, (counter, _, limit)| all.with(counter, limit.map(|it| it.0)));
        waits.in_place_of(self.target, wait)
    }

    /// What speaks for a field of an ALU wait that no hazard needs.
    fn beyond_the_rules(&self, index: InstIndex, field: AluField) -> Option<Blocker> {
        if let Some(release) = mitigations::release_ordered_by(self.program.graph, index, field) {
            return Some(cited(BlockerKind::Order, &mitigations::VSRC_ORDER, release));
        }
        mitigations::unmodelled_field(self.program.hazards, field).map(|rule| cited(BlockerKind::Disputed, rule, index))
    }

    fn alu_wait(&mut self, index: InstIndex, wait: &Inst) -> Weakening {
        let target = self.target;
        let original = AluWaits::on(target, wait);
        let fields = || AluField::ALL.into_iter().filter_map(|field| Some((field, original.get(field)?)));
        if fields().all(|(field, _)| self.beyond_the_rules(index, field).is_none()) {
            if let Some(outcome) = self.if_only_a_spacer(index, AluWaits::NONE.in_place_of(target, wait)) {
                return outcome;
            }
            if original == AluWaits::NONE {
                return self.deletion(index);
            }
        }
        let mut outcome = Weakening::default();
        let mut waits = original;
        for (field, count) in fields() {
            let form = move |count| {
                Some(waits.with(field, count)).filter(|&left| left != AluWaits::NONE)?.in_place_of(target, wait)
            };
            let (weakest, blocker) = match self.beyond_the_rules(index, field) {
                Some(blocker) => {
                    let hazard = self.objection(index, form(Some(count + 1)));
                    (Some(count), hazard.filter(|hazard| hazard.kind > blocker.kind).or(Some(blocker)))
                }
                None => self.raise(index, count..field.off(), None, form),
            };
            outcome
                .blocked
                .extend(blocker.map(|blocker| (form(weakest.map(|count| count + 1)).map(Box::new), blocker)));
            waits = waits.with(field, weakest);
        }
        if waits != original {
            outcome.weaker = Some(waits.in_place_of(target, wait).filter(|_| waits != AluWaits::NONE));
        }
        outcome
    }
}
