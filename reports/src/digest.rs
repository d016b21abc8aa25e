//! Chooses how much the text report says of each finding, so that a function with hundreds fits a screen.

use crate::diagnostic::Diagnostic;
use crate::wording::{self, count, grouped};
use crate::{Style, Subject, Waits, printable, text};
use annotate_snippets::Level;
use hardware::Severity;
use scenarios::triage::{self, Cure};
use sim::verify::{Fault, Judgement, Report, Verdict};
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// The lines that a function's findings should take: a terminal of 50, less the heading and the totals.
const SCREEN_LINES: usize = 42;

/// The most findings of a function that get a line each. Any further ones are only counted.
const MOST_BRIEF: usize = 200;

/// Where there are faults to repair, only this many of the costliest waits are named.
const MOST_ADVICE_BESIDE_FAULTS: usize = 3;

/// In a summary, a function with more faults than this gets one line for each finding.
const MOST_FAULTS_IN_SUMMARY: usize = 3;

/// What the text report says of one function.
#[derive(Default)]
pub(crate) struct Digest {
    /// Nothing if the function is clean.
    pub text: String,
    /// Whether `--show all` would say more.
    pub is_shortened: bool,
}

/// A fault or a piece of advice, with its repeats.
enum Finding<'a> {
    Faults(Vec<Cure<'a>>),
    Advice(Vec<&'a Judgement>),
}

impl Finding<'_> {
    fn is_asked_for(&self, style: &Style) -> bool {
        match self {
            Finding::Faults(cures) if cures[0].first().severity == Severity::Error => style.shown.errors,
            Finding::Faults(_) => style.shown.warnings,
            Finding::Advice(_) => style.shown.advice,
        }
    }

    fn in_full(&self, style: &Style, subject: &Subject<'_>, report: &Report) -> String {
        let diagnostic = match self {
            Finding::Faults(cures) => text::fault(style, subject, report, cures),
            Finding::Advice(copies) => text::advice(subject, copies),
        };
        diagnostic.render(style) + "\n"
    }

    fn in_brief(&self, style: &Style, subject: &Subject<'_>) -> String {
        match self {
            Finding::Faults(cures) => text::brief_fault(subject, cures).render(style),
            Finding::Advice(copies) => text::brief_advice(subject, copies).render(style),
        }
    }
}

/// Joins the items with the same key, in the order of the first of each. One with no key stays alone.
fn alike<T, K: Ord>(all: impl IntoIterator<Item = T>, key: impl Fn(&T) -> Option<K>) -> Vec<Vec<T>> {
    let (mut groups, mut indexes) = (Vec::<Vec<T>>::new(), BTreeMap::new());
    for item in all {
        let index = key(&item).map_or(groups.len(), |key| *indexes.entry(key).or_insert(groups.len()));
        match groups.get_mut(index) {
            Some(group) => group.push(item),
            None => groups.push(vec![item]),
        }
    }
    groups
}

/// One finding for each pattern: a rule and two opcodes, or with `--show all` a rule and two lines of a macro.
fn fault_findings<'a>(style: &Style, subject: &Subject<'_>, faults: &[&'a Fault]) -> Vec<Finding<'a>> {
    let cures = triage::cures(subject.input.module(), subject.index, faults);
    let text_of = |address| Some(subject.statement(address)?.1.location);
    let opcode = |address| subject.decode(address).map(|inst| inst.mnemonic());
    let patterns = alike(cures, |cure| {
        let Fault { severity, dependence: it, .. } = cure.first();
        let lines = if style.shown.repeats { Some((text_of(it.consumer)?, it.producer.map(text_of))) } else { None };
        Some((*severity, it.rule.name, opcode(it.consumer), it.producer.map(opcode), lines))
    });
    patterns.into_iter().map(Finding::Faults).collect()
}

/// One finding for each line of text, the costliest first.
fn advice_findings<'a>(subject: &Subject<'_>, report: &'a Report) -> Vec<Finding<'a>> {
    let needless = report.waits.iter().filter(|wait| wait.verdict.is_advice());
    let mut lines =
        alike(needless, |wait| Some((subject.statement(wait.address)?.1.location, wording::advice(subject, wait))));
    lines.sort_by_key(|copies| Reverse(copies.iter().map(|wait| wait.stall_cycles).sum::<u64>()));
    lines.into_iter().map(Finding::Advice).collect()
}

/// One line for each rule, the most frequent first.
fn disputed_lines(style: &Style, subject: &Subject<'_>, disputed: Vec<&Fault>) -> String {
    let mut rules = alike(disputed, |fault| Some(fault.dependence.rule.name));
    rules.sort_by_key(|faults| Reverse(faults.len()));
    rules.iter().map(|faults| text::disputed(subject, faults).render(style)).collect()
}

/// One line that counts findings.
fn rest_line(style: &Style, rest: &[&Finding]) -> String {
    let (mut errors, mut warnings, mut verdicts) = (0, 0, BTreeMap::<Verdict, u64>::new());
    for finding in rest {
        match finding {
            Finding::Faults(cures) => cures.iter().flat_map(|cure| &cure.faults).for_each(|fault| {
                *if fault.severity == Severity::Error { &mut errors } else { &mut warnings } += 1;
            }),
            Finding::Advice(copies) => *verdicts.entry(copies[0].verdict).or_default() += copies.len() as u64,
        }
    }
    let faults = [(errors, "error"), (warnings, "warning")].into_iter().filter(|&(number, _)| number > 0);
    let advice = verdicts.into_iter().map(|(verdict, number)| format!("{} {}", grouped(number), verdict.name()));
    let mut counts = Vec::from_iter(faults.map(|(number, noun)| count(number, noun)));
    counts.extend(advice.reduce(|all, more| all + " and " + &more).map(|all| format!("advice ({all})")));
    Diagnostic::new(Level::NOTE, None, &format!("not shown: {}", counts.join(", "))).render(style)
}

/// Lays out the findings of one function.
struct Layout<'a> {
    style: &'a Style,
    subject: &'a Subject<'a>,
    report: &'a Report,
    /// The lines that are left of the screen.
    room: usize,
    is_shortened: bool,
}

impl Layout<'_> {
    /// Diagnostics for the first `findings`, for as long as a line for each of the others still fits. The first
    /// `least_full` get one anyway. `least_brief` get a line even if there is no room.
    fn place(&mut self, findings: &[Finding], least_full: usize, least_brief: usize) -> String {
        let (mut text, mut rest) = (String::new(), Vec::new());
        for (position, finding) in findings.iter().enumerate() {
            let is_due = position < least_full || finding.is_asked_for(self.style);
            let later = findings.len() - position - 1;
            let full = (is_due || rest.is_empty()).then(|| finding.in_full(self.style, self.subject, self.report));
            match full.filter(|full| is_due || full.lines().count() + later <= self.room) {
                Some(full) => {
                    self.room = self.room.saturating_sub(full.lines().count());
                    text += &full;
                }
                None => rest.push(finding),
            }
        }
        self.is_shortened |= !rest.is_empty();
        let fitting = if rest.len() <= self.room { rest.len() } else { self.room.saturating_sub(1) };
        let (brief, counted) = rest.split_at(fitting.max(least_brief).min(rest.len()));
        self.room = self.room.saturating_sub(rest.len());
        text.extend(brief.iter().map(|finding| finding.in_brief(self.style, self.subject)));
        text.extend((!counted.is_empty()).then(|| rest_line(self.style, counted)));
        text
    }
}

pub(crate) fn function(style: &Style, subject: &Subject<'_>, report: &Report) -> Digest {
    let (disputed, faults): (Vec<_>, Vec<_>) =
        report.faults.iter().partition(|fault| fault.is_disputed() && !style.shown.warnings);
    let is_terse = style.waits == Waits::None && report.faults.len() > MOST_FAULTS_IN_SUMMARY;
    let faults = fault_findings(style, subject, &faults);
    let advice = if style.waits == Waits::None { Vec::new() } else { advice_findings(subject, report) };

    let is_shortened = !disputed.is_empty();
    let (disputed, remarks) = (disputed_lines(style, subject, disputed), text::remarks(style, subject, report));
    let (taken, for_advice) = (disputed.lines().count() + remarks.lines().count(), usize::from(!advice.is_empty()));
    let room = if is_terse { 0 } else { SCREEN_LINES.saturating_sub(taken + for_advice) };
    let mut layout = Layout { style, subject, report, room, is_shortened };
    let first_part = layout.place(&faults, usize::from(!is_terse), MOST_BRIEF) + &disputed;
    layout.room += for_advice;
    if !faults.is_empty() && advice.len() > MOST_ADVICE_BESIDE_FAULTS {
        layout.room = layout.room.min(MOST_ADVICE_BESIDE_FAULTS + 1);
    }
    // Advice is all there is to act on in a function with no fault.
    let advice = layout.place(&advice, 0, if report.faults.is_empty() { MOST_BRIEF } else { 0 });
    let verdicts = if style.waits == Waits::Explained { text::verdicts(subject, &report.waits) } else { String::new() };

    let parts = [first_part, remarks, advice, verdicts].into_iter().filter(|part| !part.is_empty());
    let body = String::from_iter(parts.map(|part| format!("{}\n\n", part.trim_end_matches('\n'))));
    if body.is_empty() {
        return Digest::default();
    }
    Digest { text: format!("{}\n\n{body}", printable(&subject.heading())), is_shortened: layout.is_shortened }
}
