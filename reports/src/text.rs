//! Diagnostics in the style of rustc.

use crate::diagnostic::{Diagnostic, WIDTH};
use crate::excerpt::{self, Mark};
use crate::wording::{self, count};
use crate::{Style, Subject, allow, printable};
use annotate_snippets::Level;
use decoder::input::{InputCause, InputError};
use hardware::Severity;
use scenarios::{Error, launch::LaunchError, triage::Cure};
use sim::verify::{Fault, FaultKind, Judgement, Remark, Report, Stretch, Witness};

/// A path is spelled out up to this many stretches, half from each end.
const MAX_STRETCHES: usize = 8;

/// The most copies of a finding whose places are given.
const MAX_LISTED: usize = 6;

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

/// Why the function is incomplete, and what its result takes on trust.
pub(crate) fn remarks(style: &Style, subject: &Subject<'_>, report: &Report) -> String {
    let incomplete = report.incomplete.iter().map(|remark| incomplete(subject, remark));
    let assumptions = report.assumptions.iter().map(|remark| assumption(subject, remark));
    incomplete.chain(assumptions).map(|diagnostic| diagnostic.render(style) + "\n").collect()
}

/// The first few of some places.
fn listed(places: impl ExactSizeIterator<Item = String>) -> String {
    let rest = if places.len() > MAX_LISTED { ", ..." } else { "" };
    Vec::from_iter(places.take(MAX_LISTED)).join(", ") + rest
}

/// Where the repeats of a finding are, after the first.
fn others(subject: &Subject<'_>, addresses: impl Iterator<Item = u64>) -> Option<String> {
    let mut addresses = Vec::from_iter(addresses);
    let (first, text_of) = (addresses.remove(0), |address| Some(subject.statement(address)?.1.location));
    addresses.sort_unstable();
    let more = Some(addresses.len() as u64).filter(|&more| more > 0)?;
    if text_of(first).is_some() && addresses.iter().all(|&address| text_of(address) == text_of(first)) {
        let offsets = listed(addresses.iter().map(|&address| subject.place(address).to_string()));
        return Some(format!("in {} of this line, at {offsets}", count(more, "more expansion")));
    }
    let places = listed(addresses.iter().map(|&address| subject.locate(address)));
    Some(format!("the same pattern needs a repair at {}: {places}", count(more, "more place")))
}

/// The change that a cure makes, and the further faults that it removes.
fn repair(subject: &Subject<'_>, cure: &Cure) -> String {
    let (change, later) = (wording::repair(subject, &cure.fix), &cure.faults[1..]);
    if later.is_empty() {
        return change;
    }
    let places = listed(later.iter().map(|fault| subject.locate(fault.dependence.consumer)));
    format!("{change}, which also cures {}, at {places}", count(later.len() as u64, "later fault"))
}

fn level(fault: &Fault) -> Level<'static> {
    if fault.severity == Severity::Error { Level::ERROR } else { Level::WARNING }
}

/// The file and the line as editors know them, and otherwise the offset.
fn position(subject: &Subject<'_>, address: u64) -> String {
    match subject.input.line(address) {
        Some(line) => format!("{}:{line}", subject.input.path.display()),
        None => subject.place(address).to_string(),
    }
}

/// A fault and its repeats in one line.
pub(crate) fn brief_fault(subject: &Subject<'_>, cures: &[Cure]) -> Diagnostic {
    let (fault, faults) = (cures[0].first(), cures.iter().map(|cure| cure.faults.len() as u64).sum());
    let (at, rule) = (position(subject, fault.dependence.consumer), fault.dependence.rule.name);
    let (headline, change) = (wording::headline(subject, fault), wording::repair(subject, &cures[0].fix));
    let extent = match (faults, cures.len() as u64) {
        (1, _) => String::new(),
        (_, repairs) => format!(": {}, {}", count(faults, "fault"), count(repairs, "repair")),
    };
    Diagnostic::new(level(fault), Some(fault.kind.name()), &format!("{at}: {headline}; {change} ({rule}{extent})"))
}

/// All the disputed warnings of one rule in one line.
pub(crate) fn disputed(subject: &Subject<'_>, faults: &[&Fault]) -> Diagnostic {
    let (first, more) = (faults[0], faults.len() as u64 - 1);
    let at = position(subject, first.dependence.consumer);
    let others = if more > 0 { format!(" and {}", count(more, "more place")) } else { String::new() };
    let title = format!("{} (disputed) at {at}{others}", first.dependence.rule.name);
    Diagnostic::new(Level::WARNING, Some(first.kind.name()), &title)
}

/// A piece of advice and its copies in one line.
pub(crate) fn brief_advice(subject: &Subject<'_>, copies: &[&Judgement]) -> Diagnostic {
    let wait = copies[0];
    let mut title = format!("{}: {}", position(subject, wait.address), wording::advice(subject, wait));
    title.extend((wait.stall_cycles > 0).then(|| format!("; it stalls for {}", count(wait.stall_cycles, "cycle"))));
    title.extend(others(subject, copies.iter().map(|wait| wait.address)).map(|others| format!("; also {others}")));
    title.extend(wording::conflicts(subject, wait).map(|caution| format!("; {caution}")));
    Diagnostic::new(Level::HELP.with_name("advice"), Some(wait.verdict.name()), &title)
}

/// The instruction that a line with macro arguments became.
fn expanded(subject: &Subject<'_>, address: u64) -> Option<String> {
    subject.statement(address).filter(|(_, statement)| statement.is_substituted)?;
    Some(subject.spell(&subject.decode(address)?))
}

/// The first of some cures of one pattern in full, and the places of the others.
pub(crate) fn fault(style: &Style, subject: &Subject<'_>, report: &Report, cures: &[Cure]) -> Diagnostic {
    let fault = cures[0].first();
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
    Diagnostic::new(level(fault), Some(fault.kind.name()), &wording::headline(subject, fault))
        .showing(excerpt::of_code(subject, consumer, producer, path))
        .notes("expanded", expanded(subject, dependence.consumer))
        .notes("also", others(subject, cures.iter().map(|cure| cure.first().dependence.consumer)))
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
        .notes("fix", [repair(subject, &cures[0])])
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

pub(crate) fn advice(subject: &Subject<'_>, copies: &[&Judgement]) -> Diagnostic {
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
pub(crate) fn verdicts(subject: &Subject<'_>, waits: &[Judgement]) -> String {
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
    table
}
