//! The steps that carry out one request.

use decoder::{Field, Inst, Target};
use hardware::counters::{Counter, Waits};

/// One thing that the memory model asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// Gives a cache-policy field of the access this value. A wider scope that it has already stays.
    Policy(Field, u8),
    /// Waits for a counter to be zero.
    Wait(Counter),
    /// Waits for the loads into LDS, which `vmcnt` counts.
    WaitForCopies,
    /// This instruction, which invalidates a cache.
    Invalidate(&'static str),
    /// This instruction, which writes a cache back.
    WriteBack(&'static str),
}

/// Where a step stands. All steps of a fence are `Before`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Position {
    /// It is an instruction before the access.
    Before,
    /// It is a field in the access's encoding.
    On,
    /// It is an instruction after the access.
    After,
}

/// A fence or an access, lowered.
#[derive(Clone, Debug)]
pub struct Lowering {
    pub(super) target: Target,
    /// As the caller gave it. It has each field that a step sets.
    pub(super) access: Option<Inst>,
    pub(super) steps: Vec<(Position, Step)>,
}

impl Step {
    /// The counter that it waits for.
    pub fn counter(self) -> Option<Counter> {
        match self {
            Step::Wait(counter) => Some(counter),
            Step::WaitForCopies => Some(Counter::Load),
            _ => None,
        }
    }

    /// A short name, such as `glc`, `scope:2`, `vmcnt(0)` or `buffer_inv sc1`.
    pub fn name(self, target: &Target) -> String {
        match self {
            Step::Policy(field @ (Field::Scope | Field::Th), value) => format!("{field:?}:{value}").to_lowercase(),
            Step::Policy(field, _) => format!("{field:?}").to_lowercase(),
            Step::Wait(counter) => format!("{}(0)", counter.name(target)),
            Step::WaitForCopies => "vmcnt(0) for loads into LDS".to_owned(),
            Step::Invalidate(text) | Step::WriteBack(text) => text.to_owned(),
        }
    }
}

impl Lowering {
    /// The steps, in the order of execution.
    pub fn steps(&self) -> &[(Position, Step)] {
        &self.steps
    }

    /// The same with only the steps whose numbers `keep` picks.
    #[must_use]
    pub fn retaining(&self, keep: impl Fn(usize) -> bool) -> Lowering {
        let steps = self.steps.iter().enumerate().filter(|&(number, _)| keep(number)).map(|(_, &step)| step);
        Lowering { steps: steps.collect(), ..*self }
    }

    /// The same without one of [`Lowering::steps`].
    #[must_use]
    pub fn without(&self, number: usize) -> Lowering {
        self.retaining(|other| other != number)
    }

    /// The access with its cache policy; none for a fence.
    pub fn access(&self) -> Option<Inst> {
        let set = |inst: Inst, &(_, step): &(Position, Step)| match step {
            Step::Policy(Field::Scope, scope) if inst.field(Field::Scope) > Some(scope.into()) => inst,
            Step::Policy(field, value) => {
                inst.with_field(&self.target, field, value.into()).expect("the legalizer has tried this field")
            }
            _ => inst,
        };
        self.access.map(|access| self.steps.iter().fold(access, set))
    }

    /// The instructions at one place. Waits that stand together share instructions.
    pub fn at(&self, place: Position) -> Vec<Inst> {
        let (mut insts, mut waits) = (Vec::new(), Waits::NONE);
        for &(_, step) in self.steps.iter().filter(|step| step.0 == place) {
            if let Some(counter) = step.counter() {
                waits = waits.with(counter, Some(0));
            } else if let Step::Invalidate(text) | Step::WriteBack(text) = step {
                insts.extend(std::mem::replace(&mut waits, Waits::NONE).instructions(&self.target));
                insts.push(Inst::parse(&self.target, text).expect("a family has its own cache instructions"));
            }
        }
        insts.extend(waits.instructions(&self.target));
        insts.extend((place == Position::On).then(|| self.access()).flatten());
        insts
    }

    /// All instructions, the access among them. Waits for registers are left to [`repair`](crate::repair).
    pub fn instructions(&self) -> Vec<Inst> {
        [Position::Before, Position::On, Position::After].into_iter().flat_map(|place| self.at(place)).collect()
    }
}
