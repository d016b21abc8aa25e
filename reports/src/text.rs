//! Diagnostics in the style of rustc.

use crate::diagnostic::{Diagnostic, WIDTH};
use crate::excerpt::{self, Mark};
use crate::wording::{self, count};
use crate::{Style, Subject, Waits, allow, printable};
use annotate_snippets::Level;
use decoder::input::{InputCause, InputError};
use hardware::Severity;
use scenarios::{Error, launch::LaunchError};
use sim::verify::{Fault, FaultKind, Judgement, Remark, Report, Stretch, Witness};
use std::collections::BTreeMap;

/// A path is spelled out up to this many stretches, half from each end.
const MAX_STRETCHES: usize = 8;

/// The most copies of a finding whose places are given.
const MAX_LISTED: usize = 4;

impl Style {
    /// Why a job could not be done.
    pub fn failure(&self, error: &Error) -> String {
        match error {
            Error::Launch(LaunchError::File(error)) => {
                Diagnostic::new(Level::ERROR, None, &error.to_string()).notes("expected", &error.expected).render(self)
            }
            Error::Input(error) | Error::Launch(LaunchError::Code(error)) => self.input_error(error),
            _ => self.error(&error.to_string()),
        }
    }

    /// An error that has no place in a file.
    fn error(&self, message: &str) -> String {
        Diagnostic::new(Level::ERROR, None, message).render(self)
    }

    /// Why some GPU code was passed over.
    pub fn skipped(&self, error: &InputError) -> String {
        Diagnostic::new(Level::WARNING.with_name("skipped"), None, &error.to_string()).render(self)
    }

    /// Why an input can't be read, with the lines at fault if it is assembly.
    pub fn input_error(&self, error: &InputError) -> String {
        match &*error.cause {
            InputCause::Assembly(error) => Diagnostic::new(Level::ERROR, None, &error.cause.to_string())
                .showing(excerpt::of_error(error))
                .notes("expanded", error.expanded.as_deref().map(|text| wording::shortened(text, WIDTH)))
                .render(self),
            _ => self.error(&error.to_string()),
        }
    }
}

/// Everything to say about one function; nothing if it is clean.
pub(crate) fn function(style: &Style, subject: &Subject<'_>, report: &Report) -> String {
    let text_of = |address| Some(subject.statement(address)?.1.location);
    let faults = grouped(&report.faults, |Fault { dependence: it, .. }| {
        Some((it.rule.name, text_of(it.consumer)?, it.producer.map(text_of)))
    });
    let faults = faults.iter().map(|copies| fault(style, subject, report, copies));
    let incomplete = report.incomplete.iter().map(|found| incomplete(subject, found));
    let mut diagnostics: Vec<_> = faults.chain(incomplete).collect();
    if style.waits != Waits::None {
        let needless = report.waits.iter().filter(|wait| wait.verdict.is_advice());
        let needless = grouped(needless, |wait| Some((text_of(wait.address)?, wording::advice(subject, wait))));
        diagnostics.extend(needless.iter().map(|copies| advice(subject, copies)));
    }
    diagnostics.extend(report.assumptions.iter().map(|remark| assumption(subject, remark)));
    let is_listed = style.waits == Waits::Explained && !report.waits.is_empty();
    if diagnostics.is_empty() && !is_listed {
        return String::new();
    }
    let mut text = format!("{}\n\n", printable(&subject.heading()));
    for diagnostic in diagnostics {
        text += &(diagnostic.render(style) + "\n");
    }
    if is_listed {
        text += &verdicts(subject, &report.waits);
    }
    text
}

/// Joins the findings with the same key: those that come from one line of a macro or a repetition.
fn grouped<'a, T, K: Ord>(all: impl IntoIterator<Item = &'a T>, key: impl Fn(&T) -> Option<K>) -> Vec<Vec<&'a T>> {
    let (mut groups, mut indexes) = (Vec::<Vec<&T>>::new(), BTreeMap::new());
    for item in all {
        let index = key(item).map_or(groups.len(), |key| *indexes.entry(key).or_insert(groups.len()));
        match groups.get_mut(index) {
            Some(group) => group.push(item),
            None => groups.push(vec![item]),
        }
    }
    groups
}

/// Where the copies of a finding are, after the first.
fn others(subject: &Subject<'_>, addresses: impl ExactSizeIterator<Item = u64>) -> Option<String> {
    let more = addresses.len() as u64 - 1;
    let offsets: Vec<_> = addresses.skip(1).take(MAX_LISTED).map(|at| subject.place(at).to_string()).collect();
    let rest = if more > MAX_LISTED as u64 { ", ..." } else { "" };
    (more > 0).then(|| format!("in {} of this line, at {}{rest}", count(more, "more expansion"), offsets.join(", ")))
}

/// The instruction that a line with macro arguments became.
fn expanded(subject: &Subject<'_>, address: u64) -> Option<String> {
    subject.statement(address).filter(|(_, statement)| statement.is_substituted)?;
    Some(subject.spell(&subject.decode(address)?))
}

fn fault(style: &Style, subject: &Subject<'_>, report: &Report, copies: &[&Fault]) -> Diagnostic {
    let fault = copies[0];
    let level = if fault.severity == Severity::Error { Level::ERROR } else { Level::WARNING };
    let (dependence, witness) = (&fault.dependence, fault.witness.as_ref());
    let action = |address| dependence.registers.map(|regs| format!("{} {regs}", wording::verb(subject, address, regs)));
    let cause = |address| {
        let written = dependence.registers.filter(|&regs| subject.decode(address).is_some_and(|it| it.writes(regs)));
        written.map(|regs| format!("writes {regs}")).or_else(|| action(address))
    };
    let label = match action(dependence.consumer) {
        _ if dependence.rule == hardware::counters::AT_RETURN => "other code follows".to_owned(),
        _ if fault.kind == FaultKind::Race && dependence.producer.is_none() => String::new(),
        action => action.map_or("too early".to_owned(), |action| action + " too early"),
    };
    let consumer = Mark { address: dependence.consumer, label };
    let producer = dependence.producer.map(|address| {
        let label = match (fault.kind, cause(address)) {
            (FaultKind::MissingWait, Some(action)) => action + ", and is not waited for",
            (FaultKind::MissingWait, None) => "not waited for".to_owned(),
            (FaultKind::Race, _) => "the other access".to_owned(),
            (FaultKind::Hazard, action) => action.unwrap_or_else(|| "the hazard starts here".to_owned()),
        };
        Mark { address, label }
    });
    let path = witness.map_or(&[][..], |witness| &witness.path.stretches);
    // The random runs know no addresses.
    let runs = (report.runs > 0 && witness.is_some() && fault.lds.is_none())
        .then(|| format!("seen in {} of {}", fault.seen_in_runs, count(report.runs.into(), "random run")));
    Diagnostic::new(level, Some(fault.kind.name()), &wording::headline(subject, fault))
        .showing(excerpt::of_code(subject, consumer, producer, path))
        .notes("expanded", expanded(subject, dependence.consumer))
        .notes("also", others(subject, copies.iter().map(|fault| fault.dependence.consumer)))
        .notes("source", source(subject, dependence.consumer))
        .notes("producer's source", dependence.producer.and_then(|address| source(subject, address)))
        .notes("rule", [format!("{}: {}", dependence.rule.name, dependence.rule.summary)])
        .notes("evidence", [dependence.rule.evidence])
        .notes("doubt", fault.doubt)
        .notes("path", witness.and_then(|witness| route(subject, witness)))
        .notes("unproved", wording::unproved(subject, fault))
        .notes("witness", wording::witness(subject, fault))
        .notes("runs", runs)
        .notes("note", other_allowance(subject, fault))
        .notes("fix", [wording::repair(subject, &fault.fix)])
        .notes("replay", witness.map(|_| subject.replay_command(&style.replay_options, dependence.consumer)))
}

/// An allow comment that misses its mark is most likely mistyped.
fn other_allowance(subject: &Subject<'_>, fault: &Fault) -> Option<String> {
    let other = allow::in_comments(subject, fault.dependence.consumer).next()?;
    Some(format!("a comment here allows `{other}`, not `{}`", fault.dependence.rule.name))
}

/// The source line in a binary's debug information, and the calls that it was inlined into.
pub(crate) fn source(subject: &Subject<'_>, address: u64) -> Option<String> {
    let lines = subject.input.source_lines(address);
    let places = lines.iter().map(|source| match source.column {
        Some(column) => format!("{}:{}:{column}", source.file, source.line),
        None => format!("{}:{}", source.file, source.line),
    });
    places.reduce(|inner, outer| inner + ", inlined at " + &outer)
}

/// The branches that a witness took. Straight code needs no words.
fn route(subject: &Subject<'_>, witness: &Witness) -> Option<String> {
    let describe = |[from, to]: &[Stretch; 2]| {
        let branch = from.latest().next().unwrap_or(from.addresses.start);
        format!("from {} to {}", subject.locate(branch), subject.locate(to.addresses.start))
    };
    let listed: Vec<_> = witness.path.stretches.array_windows().collect();
    let jumps: Vec<String> = match (listed.len() + witness.path.omitted).saturating_sub(MAX_STRETCHES) {
        0 => listed.into_iter().map(describe).collect(),
        skipped => {
            let (first, last) = (&listed[..MAX_STRETCHES / 2], &listed[listed.len() - MAX_STRETCHES / 2..]);
            let (first, last) = (first.iter().copied().map(describe), last.iter().copied().map(describe));
            first.chain([format!("{skipped} more times")]).chain(last).collect()
        }
    };
    (!jumps.is_empty()).then(|| format!("it branches {}", jumps.join(", then ")))
}

/// Adds the code at `address` to a diagnostic, with its line in the source.
pub(crate) fn pointing_at(subject: &Subject<'_>, diagnostic: Diagnostic, address: u64, label: &str) -> Diagnostic {
    diagnostic
        .showing(excerpt::of_code(subject, Mark { address, label: label.to_owned() }, None, &[]))
        .notes("source", source(subject, address))
}

fn incomplete(subject: &Subject<'_>, found: &Remark) -> Diagnostic {
    let diagnostic = Diagnostic::new(Level::WARNING.with_name("incomplete"), None, &found.text);
    pointing_at(subject, diagnostic, found.address, "not checked past here")
}

fn assumption(subject: &Subject<'_>, found: &Remark) -> Diagnostic {
    pointing_at(subject, Diagnostic::new(Level::NOTE.with_name("assumption"), None, &found.text), found.address, "")
}

fn advice(subject: &Subject<'_>, copies: &[&Judgement]) -> Diagnostic {
    let wait = copies[0];
    let level = Level::HELP.with_name("advice");
    let diagnostic = Diagnostic::new(level, Some(wait.verdict.name()), &wording::advice(subject, wait));
    let label =
        if wait.stall_cycles > 0 { format!("stalls for {}", count(wait.stall_cycles, "cycle")) } else { String::new() };
    pointing_at(subject, diagnostic, wait.address, &label)
        .notes("also", others(subject, copies.iter().map(|wait| wait.address)))
        .notes("note", wait.reason.as_ref().map(|_| wording::reason(subject, wait)))
        .notes("caution", wording::conflicts(subject, wait))
}

/// Every wait and nop on a line of its own.
fn verdicts(subject: &Subject<'_>, waits: &[Judgement]) -> String {
    // `--replay` takes the offset, and a macro's waits all have the line of its call.
    let place = |address| match subject.input.line(address) {
        Some(line) => format!("{:>7}  line {line}", subject.place(address).to_string()),
        None => format!("{:>7}", subject.place(address).to_string()),
    };
    let places: Vec<_> = waits.iter().map(|wait| place(wait.address)).collect();
    let texts: Vec<_> = waits.iter().map(|wait| subject.spell(&wait.inst)).collect();
    let [first, second] = [&places, &texts].map(|column| column.iter().map(String::len).max().unwrap_or(0));
    let mut table = String::new();
    for ((wait, place), text) in waits.iter().zip(&places).zip(&texts) {
        let weaker = wait.suggestion.as_ref().map(|inst| format!("`{}` will do; ", subject.spell(inst)));
        let (verdict, reason) = (wait.verdict.name(), weaker.unwrap_or_default() + &wording::reason(subject, wait));
        table += &printable(&format!("  {place:first$}  {text:second$}  {verdict:10}  {reason}"));
        table.push('\n');
    }
    table + "\n"
}
