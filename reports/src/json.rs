//! The JSON report: one line for each function.

use crate::escape::{json_text, write_json};
use crate::totals::Ending;
use crate::verdicts::{Standing, Verdicts};
use crate::{SCHEMA, Style, Subject, Waits, wording};
use scenarios::sweep::Unchecked;
use serde::Serialize;
use sim::verify::{self, Judgement, Remark};
use std::borrow::Cow;

/// The fields with which each item of `kernels` starts.
#[derive(Serialize)]
pub(crate) struct Identity<'a> {
    file: Cow<'a, str>,
    #[serde(skip_serializing_if = "str::is_empty")]
    member: &'a str,
    name: &'a str,
    target: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    checked_as: Option<&'static str>,
    wave_size: u32,
    entry: bool,
}

impl<'a> Identity<'a> {
    pub fn of(subject: &Subject<'a>) -> Identity<'a> {
        let function = subject.function();
        Identity {
            file: subject.input.path.to_string_lossy(),
            member: &subject.input.member,
            name: &function.name,
            target: function.target.to_string(),
            checked_as: function.target.processor.checked_as,
            wave_size: function.target.lanes(),
            entry: function.is_entry,
        }
    }
}

#[derive(Serialize)]
struct Kernel<'a> {
    #[serde(flatten)]
    identity: Identity<'a>,
    instructions: usize,
    complete: bool,
    incomplete: Vec<Note<'a>>,
    assumptions: Vec<Note<'a>>,
    runs: u32,
    cycles: u64,
    needless_cycles: u64,
    left_to_run: bool,
    faults: Vec<Fault>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    allowed: Vec<Fault>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    baselined: Vec<Fault>,
    #[serde(skip_serializing_if = "Option::is_none")]
    waits: Option<Vec<Wait>>,
}

#[derive(Serialize)]
pub(crate) struct Location {
    pub address: u64,
    pub line: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub function: Option<String>,
}

#[derive(Serialize)]
pub(crate) struct Note<'a> {
    #[serde(flatten)]
    at: Location,
    text: &'a str,
}

#[derive(Serialize)]
struct Fault {
    kind: &'static str,
    severity: &'static str,
    rule: &'static str,
    #[serde(flatten)]
    at: Location,
    producer: Option<Location>,
    fix: String,
    message: String,
    registers: Option<String>,
    doubt: Option<&'static str>,
    source: Option<Source>,
    witness: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    lds: Option<Lds>,
    seen_in_runs: u32,
    replay: Option<String>,
    fingerprint: String,
}

#[derive(Serialize)]
struct Lds {
    access: Location,
    unproved: bool,
    unknown: Option<String>,
    waves: Option<[u8; 2]>,
    lanes: Option<[Option<u8>; 2]>,
    trips: Option<[u32; 2]>,
    bytes: Option<[i64; 2]>,
}

#[derive(Serialize)]
struct Source {
    file: String,
    line: u32,
}

#[derive(Serialize)]
struct Wait {
    #[serde(flatten)]
    at: Location,
    text: String,
    verdict: &'static str,
    suggestion: Option<String>,
    stall_cycles: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<Reason>,
    #[serde(skip_serializing_if = "Option::is_none")]
    registers_need: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    covered_by: Option<Location>,
    #[serde(skip_serializing_if = "Option::is_none")]
    covers: Option<Location>,
}

#[derive(Serialize)]
struct Reason {
    rule: &'static str,
    producer: Option<Location>,
    consumer: Location,
}

pub(crate) fn location(subject: &Subject<'_>, address: u64) -> Location {
    let place = subject.place(address);
    Location { address: place.offset, line: subject.input.line(address), function: place.function }
}

pub(crate) fn notes<'a>(subject: &Subject<'_>, remarks: &'a [Remark]) -> Vec<Note<'a>> {
    remarks.iter().map(|remark| Note { at: location(subject, remark.address), text: &remark.text }).collect()
}

fn lds(subject: &Subject<'_>, fault: &verify::Fault, conflict: &verify::LdsConflict) -> Lds {
    let overlap = conflict.overlap.as_ref();
    Lds {
        access: location(subject, conflict.access),
        unproved: fault.is_unproved(),
        unknown: wording::unproved(subject, fault),
        waves: overlap.map(|it| it.shared.waves),
        lanes: overlap.map(|it| it.shared.lanes),
        trips: overlap.map(|it| it.trips),
        bytes: overlap.map(|it| [it.shared.bytes.start, it.shared.bytes.end]),
    }
}

fn fault(style: &Style, subject: &Subject<'_>, fault: &verify::Fault, fingerprint: String) -> Fault {
    let verify::Dependence { rule, producer, consumer, registers } = fault.dependence;
    let source = subject.input.source_lines(consumer).into_iter().next();
    Fault {
        kind: fault.kind.name(),
        severity: wording::severity_name(fault.severity),
        rule: rule.name,
        at: location(subject, consumer),
        producer: producer.map(|address| location(subject, address)),
        fix: wording::repair_code(subject, &fault.fix).unwrap_or_else(|| wording::repair(subject, &fault.fix)),
        message: wording::headline(subject, fault),
        registers: registers.map(|registers| registers.to_string()),
        doubt: fault.doubt,
        source: source.map(|source| Source { file: source.file, line: source.line }),
        witness: wording::witness(subject, fault),
        lds: fault.lds.as_deref().map(|conflict| lds(subject, fault, conflict)),
        seen_in_runs: fault.seen_in_runs,
        replay: fault.witness.as_ref().map(|_| subject.replay_command(&style.replay_options, consumer)),
        fingerprint,
    }
}

fn wait(subject: &Subject<'_>, wait: &Judgement) -> Wait {
    let at = |address| location(subject, address);
    Wait {
        at: at(wait.address),
        text: subject.spell(&wait.inst),
        verdict: wait.verdict.name(),
        suggestion: wait.suggestion.as_ref().map(|inst| subject.spell(inst)),
        stall_cycles: wait.stall_cycles,
        reason: wait.reason.as_ref().map(|reason| Reason {
            rule: reason.rule.name,
            producer: reason.producer.map(at),
            consumer: at(reason.consumer),
        }),
        registers_need: wait.registers_need.as_ref().map(|inst| subject.spell(inst)),
        covered_by: wait.covered_by.map(at),
        covers: wait.covers.map(at),
    }
}

pub(crate) fn function(style: &Style, subject: &Subject<'_>, verdicts: &Verdicts) -> Vec<u8> {
    let report = &verdicts.report;
    let (mut faults, mut allowed, mut baselined) = (Vec::new(), Vec::new(), Vec::new());
    for (standing, found, fingerprint) in verdicts.faults(subject) {
        let list = match standing {
            Standing::Counted => &mut faults,
            Standing::Allowed => &mut allowed,
            Standing::Baselined => &mut baselined,
        };
        list.push(fault(style, subject, found, fingerprint));
    }
    let kernel = Kernel {
        identity: Identity::of(subject),
        instructions: report.instructions,
        complete: report.is_complete(),
        incomplete: notes(subject, &report.incomplete),
        assumptions: notes(subject, &report.assumptions),
        runs: report.runs,
        cycles: report.cycles,
        needless_cycles: report.needless_cycles,
        left_to_run: report.is_left_to_run,
        faults,
        allowed,
        baselined,
        waits: (style.waits != Waits::None).then(|| report.waits.iter().map(|found| wait(subject, found)).collect()),
    };
    let mut bytes = Vec::new();
    write_json(&mut bytes, &kernel);
    bytes
}

pub(crate) fn opening() -> String {
    format!("{{\"schema\":{SCHEMA},\"kernels\":[\n")
}

/// Ends the list of kernels, and names the inputs that were not checked. The document stays open for more fields.
pub(crate) fn closing(unchecked: &[Unchecked]) -> String {
    let [unreadable, skipped] = [false, true].map(|is_skipped| {
        let inputs = unchecked.iter().filter(|input| input.is_skipped == is_skipped);
        Vec::from_iter(inputs.map(|input| &input.message))
    });
    closing_with(&unreadable, &skipped)
}

/// As [`closing`], with the messages themselves.
pub(crate) fn closing_with(unreadable: &impl Serialize, skipped: &impl Serialize) -> String {
    format!("\n],\"unreadable\":{},\"skipped\":{}", json_text(unreadable), json_text(skipped))
}

/// Ends the report of `verify` with these fields.
pub(crate) fn ending(fields: &Ending) -> String {
    json_text(fields).replacen('{', ",", 1) + "\n"
}
