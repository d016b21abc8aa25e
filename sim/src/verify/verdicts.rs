//! Turns the limits of a wait or nop into its verdict.

use super::limits::{Blocker, Ground, Limits};
use super::report::Verdict;
use super::sites::{self, Site, Surroundings};
use super::witness::Lead;
use crate::Program;
use decoder::{Field, Inst, Target};
use hardware::Citation;
use hardware::counters::Waits;
use hardware::hazards::{self, AluField, AluWaits};
use smallvec::SmallVec;

/// A verdict, before the simulator has confirmed it.
pub(super) struct Ruling {
    pub verdict: Verdict,
    pub reason: Option<Lead>,
    pub suggestion: Option<Box<Inst>>,
    pub registers_need: Option<Box<Inst>>,
    /// Each weakening by one step (`None` deletes), and what forbids it. For `needed`, that is a fault to show.
    pub trials: SmallVec<[(Option<Box<Inst>>, Lead); 1]>,
}

impl Ruling {
    pub fn plain(verdict: Verdict) -> Ruling {
        Ruling { verdict, reason: None, suggestion: None, registers_need: None, trials: SmallVec::new() }
    }
}

/// What came of weakening each field as far as it goes.
#[derive(Default)]
struct Outcome {
    /// The weakest safe form, if that is not the present one; `Some(None)` is deletion.
    weaker: Option<Option<Inst>>,
    /// For each field that stays, the next weaker form of the whole, and what forbids it.
    blocked: SmallVec<[(Option<Box<Inst>>, Blocker); 2]>,
}

impl Outcome {
    fn blocked(weaker: Option<Inst>, blocker: Blocker) -> Outcome {
        Outcome { weaker: None, blocked: [(weaker.map(Box::new), blocker)].into_iter().collect() }
    }
}

pub(super) struct Judge<'a> {
    pub limits: Limits<'a>,
    program: Program<'a>,
    target: &'a Target,
    surroundings: Surroundings<'a>,
}

fn cited(ground: Ground, rule: &'static Citation, index: u32) -> Blocker {
    Blocker { ground, lead: Lead::at(rule, index) }
}

impl<'a> Judge<'a> {
    pub fn new(program: Program<'a>, limits: Limits<'a>, surroundings: Surroundings<'a>) -> Judge<'a> {
        Judge { limits, program, target: &program.graph.target, surroundings }
    }

    pub fn rule_on(&mut self, index: u32, site: Site) -> Ruling {
        self.limits.take_reliances();
        let inst = &self.program.graph.insts[index as usize];
        let Outcome { weaker, blocked } = match site {
            Site::Wait => self.counter_wait(index, inst),
            Site::AluWait => self.alu_wait(index, inst),
            Site::Nop => self.nop(index, inst),
            Site::Filler => self.deletion(index),
        };
        let weakest = blocked.iter().map(|(_, blocker)| blocker).min_by_key(|blocker| blocker.ground);
        let verdict = match (&weaker, weakest.map(|blocker| blocker.ground)) {
            (None, Some(Ground::Dependence)) => Verdict::Needed,
            _ if site == Site::Nop && self.surroundings.is_fill(index) => return Ruling::plain(Verdict::Padding),
            (Some(Some(_)), _) => Verdict::TooStrong,
            (Some(None), _) | (None, None) => return Ruling::plain(Verdict::Redundant),
            (None, Some(Ground::Order)) => Verdict::Ordering,
            (None, Some(Ground::Disputed)) => Verdict::Kept,
        };
        let mut ruling = Ruling {
            reason: weakest.map(|b| b.lead),
            suggestion: weaker.flatten().map(Box::new),
            ..Ruling::plain(verdict)
        };
        ruling.trials = blocked.into_iter().map(|(weaker, blocker)| (weaker, blocker.lead)).collect();
        if verdict == Verdict::Ordering && site == Site::Wait {
            ruling.registers_need = self.registers_need(index, inst).map(Box::new);
        }
        ruling
    }

    /// What forbids another form of the instruction, counters apart; `None` deletes it.
    fn objection(&mut self, index: u32, form: Option<Inst>) -> Option<Blocker> {
        let hazard = self.limits.of_patch(&self.program.patch(index, form));
        if hazard.is_some_and(|hazard| hazard.ground == Ground::Dependence) {
            return hazard;
        }
        let around = &self.surroundings;
        let is_counter_wait = Site::of(self.target, &self.program.graph.insts[index as usize]) == Some(Site::Wait);
        let spacer = form
            .is_none()
            .then(|| around.spacer(index))
            .flatten()
            .map(|lead| Blocker { ground: Ground::Dependence, lead });
        let for_caller = (!is_counter_wait && around.follows_unknown_code(index))
            .then(|| cited(Ground::Order, &sites::UNKNOWN_NEIGHBOUR, index));
        let kept = || {
            form.is_none().then(|| around.keeps(index)).flatten().map(|lead| Blocker { ground: Ground::Disputed, lead })
        };
        spacer.or(hazard).or(for_caller).or_else(kept)
    }

    fn deletion(&mut self, index: u32) -> Outcome {
        match self.objection(index, None) {
            Some(blocker) => Outcome::blocked(None, blocker),
            None => Outcome { weaker: Some(None), ..Outcome::default() },
        }
    }

    fn nop(&mut self, index: u32, nop: &Inst) -> Outcome {
        let mut outcome = Outcome::default();
        for states in (0..hazards::wait_states(self.target, nop)).rev() {
            let shorter =
                states.checked_sub(1).and_then(|count| nop.with_field(self.target, Field::Simm16, count.into()));
            if let Some(blocker) = self.objection(index, shorter) {
                return Outcome { weaker: outcome.weaker, ..Outcome::blocked(shorter, blocker) };
            }
            outcome.weaker = Some(shorter);
        }
        outcome
    }

    /// Raises one field from `count` for as long as no hazard objects, up to `limit` (`None`: off).
    /// `form` gives the instruction for a count.
    fn raise(
        &mut self,
        index: u32,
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
    fn if_only_a_spacer(&mut self, index: u32, inert: Option<Inst>) -> Option<Outcome> {
        let outcome = self.deletion(index);
        (outcome.weaker.is_some() || inert.is_some() && self.objection(index, inert).is_none()).then_some(outcome)
    }

    fn counter_wait(&mut self, index: u32, wait: &Inst) -> Outcome {
        let target = self.target;
        if Waits::is_in_register(wait) {
            return Outcome::blocked(None, cited(Ground::Disputed, &sites::COUNT_IN_REGISTER, index));
        }
        let original = Waits::of(target, wait);
        let limits = self.limits.of_fields(index, original, Ground::Disputed);
        if Waits::is_idle(target, wait) {
            let strongest =
                limits.iter().filter_map(|(.., limit)| Some(limit.as_ref()?.1)).max_by_key(|blocker| blocker.ground);
            return Outcome::blocked(None, strongest.unwrap_or(cited(Ground::Disputed, &sites::WAITS_FOR_ALL, index)));
        }
        if limits.iter().all(|(.., limit)| limit.is_none()) {
            if let Some(outcome) = self.if_only_a_spacer(index, Waits::inert(target, wait)) {
                return outcome;
            }
            if original.is_none() {
                return self.deletion(index);
            }
        }
        let mut outcome = Outcome::default();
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
            } else if blocker.is_some_and(|blocker| blocker.ground < Ground::Dependence)
                && self.program.hazards.has_marks()
            {
                let weaker = waits.weakened(target, counter).in_place_of(target, wait);
                blocker =
                    self.objection(index, weaker).filter(|hazard| hazard.ground == Ground::Dependence).or(blocker);
            }
            waits = waits.with(counter, weakest);
            let weaker = waits.weakened(target, counter).in_place_of(target, wait);
            outcome.blocked.extend(blocker.map(|blocker| (weaker.map(Box::new), blocker)));
        }
        outcome.weaker = (waits != original).then(|| waits.in_place_of(target, wait));
        outcome
    }

    fn registers_need(&mut self, index: u32, wait: &Inst) -> Option<Inst> {
        let limits = self.limits.of_fields(index, Waits::of(self.target, wait), Ground::Dependence).into_iter();
        let waits = limits.fold(Waits::NONE, |all, (counter, _, limit)| all.with(counter, limit.map(|it| it.0)));
        waits.in_place_of(self.target, wait)
    }

    /// What speaks for a field of an ALU wait that no hazard needs.
    fn beyond_the_rules(&self, index: u32, field: AluField) -> Option<Blocker> {
        let release =
            || self.surroundings.release_after(index).map(|release| cited(Ground::Order, &sites::VSRC_ORDER, release));
        let expert =
            || self.program.hazards.is_in_expert_mode().then(|| cited(Ground::Disputed, &sites::EXPERT_FIELD, index));
        match field {
            AluField::HoldCnt | AluField::VaSsrc => Some(cited(Ground::Disputed, &sites::UNMODELLED_FIELD, index)),
            AluField::VmVsrc => release().or_else(expert),
            AluField::VaVdst => expert(),
            _ => None,
        }
    }

    fn alu_wait(&mut self, index: u32, wait: &Inst) -> Outcome {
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
        let mut outcome = Outcome::default();
        let mut waits = original;
        for (field, count) in fields() {
            let form = move |count| {
                Some(waits.with(field, count)).filter(|&left| left != AluWaits::NONE)?.in_place_of(target, wait)
            };
            let (weakest, blocker) = match self.beyond_the_rules(index, field) {
                Some(blocker) => {
                    let hazard = self.objection(index, form(Some(count + 1)));
                    (Some(count), hazard.filter(|hazard| hazard.ground > blocker.ground).or(Some(blocker)))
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
