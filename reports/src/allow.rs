//! Allowing rules to be broken: by a comment in assembly, or on the command line.

use crate::{CodeOffset, CodeOffsetError, Subject};
use decoder::asm::{Location, SourceMap};
use scenarios::allow::{AllowedRules, NotAllowable};
use sim::verify::{ALLOWED, Fault, Report};
use std::collections::{BTreeMap, BTreeSet};
use std::str::FromStr;

/// Rules that may be broken everywhere, written `RULE`, or at one place, written `RULE@FUNCTION+OFFSET`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Allowance {
    rules: AllowedRules,
    place: Option<CodeOffset>,
}

/// Text that is no [`Allowance`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum AllowanceError {
    /// Its place lacks the function.
    #[error("expected a rule and a place, such as lds-at-barrier@gemm+0x24")]
    Form,
    /// The part before the `@` is wrong.
    #[error(transparent)]
    Rule(#[from] NotAllowable),
    /// The part after the `@` is wrong.
    #[error(transparent)]
    Offset(#[from] CodeOffsetError),
}

impl From<AllowedRules> for Allowance {
    fn from(rules: AllowedRules) -> Allowance {
        Allowance { rules, place: None }
    }
}

impl FromStr for Allowance {
    type Err = AllowanceError;

    fn from_str(text: &str) -> Result<Allowance, AllowanceError> {
        let Some((rules, place)) = text.split_once('@') else { return Ok(text.parse::<AllowedRules>()?.into()) };
        let (rules, place) = (rules.parse()?, place.parse::<CodeOffset>()?);
        place.function.is_some().then_some(Allowance { rules, place: Some(place) }).ok_or(AllowanceError::Form)
    }
}

impl Allowance {
    fn covers(&self, subject: &Subject<'_>, rule: &str, address: u64) -> bool {
        self.rules.contains(rule) && self.place.as_ref().is_none_or(|place| subject.address_of(place) == Some(address))
    }
}

/// The statement of an instruction, and the macro calls that led to it.
fn places<'a>(subject: &Subject<'a>, address: u64) -> impl Iterator<Item = (&'a SourceMap, Location)> {
    subject.statement(address).into_iter().flat_map(|(map, statement)| map.places(statement).map(move |at| (map, at)))
}

/// What comments allow at an instruction, or at a macro call that led to it.
pub(crate) fn in_comments<'a>(subject: &Subject<'a>, address: u64) -> impl Iterator<Item = &'a str> {
    places(subject, address).flat_map(|(map, at)| map.allowed_at(at))
}

/// Answers whether a comment allows a rule, and reads each line once: one `.long` may hold thousands of instructions.
#[derive(Default)]
pub(crate) struct Comments<'a>(BTreeMap<Location, BTreeSet<&'a str>>);

impl<'a> Comments<'a> {
    /// Whether `rule` is among [`in_comments`] at `address`.
    pub fn allow(&mut self, subject: &Subject<'a>, rule: &str, address: u64) -> bool {
        places(subject, address)
            .any(|(map, at)| self.0.entry(at).or_insert_with(|| map.allowed_at(at).collect()).contains(rule))
    }
}

/// Takes the allowed faults out of `report`, and turns the advice that `given` allows into `kept`.
/// The verifier itself has kept the waits that comments allow.
pub(crate) fn sift(given: &[Allowance], subject: &Subject<'_>, report: &mut Report) -> Vec<Fault> {
    let mut comments = Comments::default();
    let mut is_allowed = |rule: &str, address| {
        comments.allow(subject, rule, address) || given.iter().any(|it| it.covers(subject, rule, address))
    };
    for wait in &mut report.waits {
        if wait.verdict.is_advice() && is_allowed(wait.verdict.name(), wait.address) {
            wait.keep(&ALLOWED);
        }
    }
    report.faults.extract_if(.., |fault| is_allowed(fault.dependence.rule.name, fault.dependence.consumer)).collect()
}
