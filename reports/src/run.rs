//! The report on a launch.

use crate::diagnostic::Diagnostic;
use crate::escape::{file_argument, json_text};
use crate::excerpt::{self, Mark};
use crate::json::{Location, location};
use crate::text::{pointing_at, source};
use crate::wording::{self, count, grouped};
use crate::{Format, SCHEMA, Style, Subject, shell_word};
use annotate_snippets::Level;
use scenarios::escape::command_line;
use scenarios::launch::{Difference, Findings, Plan, Seen};
use scenarios::{Status, device};
use serde::Serialize;
use serde_json::{Value, json};
use sim::caches;
use sim::run::{Area, Detail, Fault, FaultKind, Holder, Lack, Options, Printed, Stale, Stop, Use, WaveId};
use std::collections::BTreeSet;
use std::path::Path;

const MOST_PRINTED_LINES: usize = 4;

/// A buffer at the end.
#[derive(Clone, Debug, Serialize)]
pub struct Output<'a> {
    /// The number of its argument, from 1, unless it is a named buffer.
    pub argument: Option<usize>,
    /// Its name in the launch file's `[buffers]`, if it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub buffer: Option<&'a str>,
    /// The file that it was written to.
    pub saved: Option<String>,
    /// Whether it was compared with an expected array.
    pub checked: bool,
    /// How it differs from that.
    pub wrong: Option<&'a Seen<Difference>>,
    /// How a later run differs from the first.
    pub varies: Option<&'a Seen<Difference>>,
}

/// What the runs of a launch showed.
pub struct Report<'a> {
    /// The launch file, or else the kernel's code.
    pub file: &'a Path,
    /// The kernel that ran, with its code.
    pub subject: Subject<'a>,
    /// The machine, and the seed of the first run.
    pub options: Options,
    /// The faults, the instructions and the cycles.
    pub findings: &'a Findings,
    /// What became of each buffer, if the first run reached its end.
    pub outputs: Vec<Output<'a>>,
    /// What the buffers that arguments only point to are called, by their numbers.
    buffer_names: Vec<String>,
    origin: Origin<'a>,
}

/// Where a launch comes from, and so how it is repeated.
#[derive(Clone, Copy)]
enum Origin<'a> {
    File,
    /// The words that repeat it, once a seed is appended.
    Device(&'a str),
}

fn wave_name(id: WaveId) -> String {
    format!("wave {} of workgroup {:?}", id.wave, id.workgroup)
}

fn verb(purpose: Use) -> &'static str {
    match purpose {
        Use::Read => "reads",
        Use::Write => "writes",
        Use::Update => "updates",
    }
}

fn holder_name(holder: Holder) -> String {
    match holder {
        Holder::Register(reg) => decoder::Regs::one(reg).to_string(),
        Holder::Lds(address) => format!("LDS at {address:#x}"),
    }
}

/// A word, and the f32 that it is if that has an everyday size.
fn word(bits: u32) -> String {
    let float = f32::from_bits(bits);
    if (1e-6..1e9).contains(&float.abs()) { format!("{bits:#010x} ({float:?})") } else { format!("{bits:#010x}") }
}

fn stale_value(Stale { holder, stale, right }: Stale) -> String {
    let holder = holder_name(holder);
    match stale == right {
        true => format!("{holder} held {}, which happens to be the right value too", word(stale)),
        false => format!("{holder} held the stale {}; the right value is {}", word(stale), word(right)),
    }
}

impl Output<'_> {
    fn name(&self) -> String {
        match self.argument {
            Some(number) => format!("argument {number}"),
            None => format!("buffer `{}`", self.buffer.unwrap_or_default()),
        }
    }
}

fn elements(difference: &Difference) -> String {
    format!("{} of {}", grouped(difference.count), count(difference.total, "element"))
}

impl<'a> Report<'a> {
    /// The report on the launch `file`, whose first run had `options`.
    pub fn new(file: &'a Path, options: &Options, plan: &'a Plan, findings: &'a Findings) -> Report<'a> {
        let outputs = findings.outputs.iter().zip(plan.buffers()).map(|(output, (index, buffer))| Output {
            argument: plan.buffer_name(index).is_none().then_some(index + 1),
            buffer: plan.buffer_name(index),
            saved: buffer.save.as_ref().map(|path| path.display().to_string()),
            checked: buffer.expect.is_some(),
            wrong: output.wrong.as_ref(),
            varies: output.varies.as_ref(),
        });
        let subject = Subject { input: &plan.input, index: plan.function };
        let buffer_names = plan.named.iter().map(|named| format!("buffer `{}`", named.name)).collect();
        Report {
            file,
            subject,
            options: *options,
            findings,
            outputs: outputs.collect(),
            buffer_names,
            origin: Origin::File,
        }
    }

    /// The report on a launch on a device. With a seed appended, `replay` says how to repeat a run of it.
    pub fn on_device(
        launch: &device::Launch<'a>,
        options: &Options,
        findings: &'a Findings,
        replay: &'a str,
    ) -> Report<'a> {
        let subject = Subject::of_kernel(launch.kernel);
        let name = |(address, name): (u64, Option<&str>)| match name {
            Some(name) => name.to_owned(),
            None => format!("the allocation at {address:#x}"),
        };
        let (buffer_names, origin) = (launch.buffers().map(name).collect(), Origin::Device(replay));
        Report {
            file: &subject.input.path,
            subject,
            options: *options,
            findings,
            outputs: Vec::new(),
            buffer_names,
            origin,
        }
    }

    /// How the job ends. A run that stopped is incomplete.
    pub fn status(&self, denies_warnings: bool) -> Status {
        Status::of(self.errors() > 0 || denies_warnings && self.warnings() > 0, self.has_stopped())
    }

    /// Whether the last run did not reach its end.
    pub fn has_stopped(&self) -> bool {
        self.findings.stop.is_some()
    }

    /// The faults that are errors, and the wrong outputs.
    pub fn errors(&self) -> u64 {
        let faults = self.findings.faults.iter().filter(|seen| seen.first.is_error()).count();
        (faults + self.outputs.iter().filter(|output| output.wrong.is_some()).count()) as u64
    }

    /// The other faults, and the outputs that depend on timing.
    pub fn warnings(&self) -> u64 {
        let faults = self.findings.faults.iter().filter(|seen| !seen.first.is_error()).count();
        (faults + self.outputs.iter().filter(|output| output.varies.is_some()).count()) as u64
    }

    /// The report as text, or else as JSON.
    pub fn render(&self, style: &Style) -> String {
        if style.format == Format::Text { self.text(style) } else { self.json(style) }
    }

    fn replay(&self, style: &Style, seed: u64) -> String {
        if let Origin::Device(words) = self.origin {
            return format!("{words}{seed}");
        }
        let words = [file_argument(self.file)].into_iter().chain(style.replay_options.iter().cloned());
        format!("{} --seed {seed}", command_line("wavesim run", words))
    }

    fn whereabouts(&self, area: Area, offset: i64, size: u64) -> String {
        let name = match area {
            Area::Unmapped => return format!("at address {offset:#x}, where there is no buffer"),
            Area::Argument(index) => &format!("argument {}", index + 1),
            Area::Buffer(number) => &self.buffer_names[number],
            Area::Image => "the code object",
            Area::Kernarg => "the kernel arguments",
            Area::Packet => "the dispatch packet",
            Area::Queue => "the queue",
            Area::Hostcall => "the hostcall buffer",
            Area::Scratch => "the wave's scratch",
            Area::Lds => "LDS",
        };
        format!("at offset {offset} of {name}, whose size is {}", count(size, "byte"))
    }

    fn headline(&self, fault: &Fault) -> String {
        let consumer = self.subject.mnemonic(fault.consumer);
        let producer = fault.producer.map(|address| self.subject.mnemonic(address)).unwrap_or_default();
        match fault.detail {
            Detail::Early { registers, value, .. } => {
                let what = match (value, registers) {
                    (Some(value), _) => format!("reads {}", holder_name(value.holder)),
                    (None, Some(registers)) => format!("touches {registers}"),
                    (None, None) => "runs".to_owned(),
                };
                match fault.kind {
                    FaultKind::MissingWait => format!("{consumer} {what} while {producer} is in flight"),
                    _ => format!("{consumer} {what} too soon after {producer}"),
                }
            }
            Detail::Race { byte, own, other, other_wave } => {
                let (own, other) = (verb(own), verb(other));
                format!(
                    "{consumer} {own} LDS at {byte:#x}, which {producer} of wave {other_wave} {other}, in no fixed order"
                )
            }
            Detail::GlobalRace { area, offset, size, own, other, other_wave } => {
                let (own, other, place) = (verb(own), verb(other), self.whereabouts(area, offset, size));
                let how = match fault.kind {
                    FaultKind::StaleRead => "through another cache",
                    _ => "in no fixed order",
                };
                format!("{consumer} {own} {place}, and {producer} of {} {other} there, {how}", wave_name(other_wave))
            }
            Detail::Missed { area, offset, size, stale, right, writer, .. } => {
                let (stale, right, writer) = (word(stale), word(right), wave_name(writer));
                let place = self.whereabouts(area, offset, size);
                format!(
                    "{consumer} reads the stale {stale} {place}, and misses the {right} from {producer} of {writer}"
                )
            }
            Detail::Access { purpose, bytes, area, offset, size } => {
                let place = self.whereabouts(area, offset, size);
                format!("{consumer} {} {} {place}", verb(purpose), count(bytes.into(), "byte"))
            }
            Detail::Unwritten { area, offset, size } => {
                format!("{consumer} stores a value that was never written {}", self.whereabouts(area, offset, size))
            }
            Detail::NoCode(address) => match self.subject.input.module().bytes_from(address) {
                Some(_) => format!("{consumer} leads to {}, where no instruction starts", self.subject.place(address)),
                None => format!("{consumer} leads out of the code"),
            },
            Detail::Unallocated(regs) => {
                format!("{consumer} names {regs}, beyond what the kernel's descriptor asks for")
            }
            Detail::None if fault.kind == FaultKind::Deadlock => format!("{consumer} waits for ever"),
            Detail::None => format!("{consumer} ends the dispatch"),
        }
    }

    /// The name of a step in JSON, and its words.
    fn lacking(&self, lack: Lack) -> (&'static str, String) {
        match lack {
            Lack::Wait => ("wait", "a wait in the storing wave, before the release".to_owned()),
            Lack::WriteBack => {
                ("write-back", "a write-back of the L2 of the store's die, or agent scope on the store".to_owned())
            }
            Lack::WaitForWriteBack(address) => {
                let (name, place) = (self.subject.mnemonic(address), self.subject.place(address));
                ("wait-for-write-back", format!("a wait for the {name} at {place}, before the flag is written"))
            }
            Lack::Invalidate(level) => {
                let has_gl1 = caches::Hierarchy::of(&self.subject.function().target).has_gl1;
                let first = if has_gl1 && level < caches::Level::Gl1 { "GL1 and then " } else { "" };
                ("invalidate", format!("an invalidate of {first}{}, after a wait for the flag", level.name()))
            }
        }
    }

    fn fault(&self, style: &Style, runs @ Seen { first: fault, .. }: &Seen<Fault>) -> Diagnostic {
        let lack = if let Detail::Missed { lack, .. } = fault.detail { Some(lack) } else { None };
        let is_global_race = matches!(fault.detail, Detail::GlobalRace { .. });
        let (label, earlier) = match fault.kind {
            FaultKind::MissingWait => ("too early", "not waited for"),
            FaultKind::Hazard => ("too early", "the hazard starts here"),
            FaultKind::Race if is_global_race => ("this is not ordered", "against this, in another wave"),
            FaultKind::StaleRead if is_global_race => ("no invalidate comes before this", "this store may be missed"),
            FaultKind::Race => ("no wait and barrier order this", "against this, in another wave"),
            FaultKind::StaleRead if matches!(lack, Some(Lack::Invalidate(_))) => {
                ("no acquire comes between the flag and this", "this store is missed")
            }
            FaultKind::StaleRead => ("this reads the old value", "no complete release follows this store"),
            _ => ("", ""),
        };
        let mark = |address, label: &str| Mark { address, label: label.to_owned() };
        let producer = fault.producer.map(|address| mark(address, earlier));
        let (saw, value) =
            if let Detail::Early { saw, value, .. } = fault.detail { (saw, value) } else { (None, None) };
        let lane = fault.lane.map(|lane| format!("lane {lane} of ")).unwrap_or_default();
        let place = format!("{lane}{}, in cycle {}", wave_name(fault.wave), grouped(fault.cycle));
        let code = shell_word(self.subject.input.path.as_os_str());
        let level = if fault.is_error() { Level::ERROR } else { Level::WARNING };
        Diagnostic::new(level, Some(fault.kind.name()), &self.headline(fault))
            .showing(excerpt::of_code(&self.subject, mark(fault.consumer, label), producer, &[]))
            .notes("source", source(&self.subject, fault.consumer))
            .notes("producer's source", fault.producer.and_then(|address| source(&self.subject, address)))
            .notes("where", [place])
            .notes("printed", self.last_words().filter(|_| fault.kind == FaultKind::Trap))
            .notes("value", value.map(stale_value))
            .notes("lacking", lack.map(|lack| self.lacking(lack).1))
            .notes("timing", saw.map(wording::sighting))
            .notes("rule", [format!("{}: {}", fault.rule.name, fault.rule.summary)])
            .notes("doubt", fault.doubt)
            .notes("seen", [format!("{} with seed {}{}", count(fault.times, "time"), runs.seed, self.share(runs))])
            .notes(
                "fix",
                (fault.kind <= FaultKind::Hazard).then(|| format!("`wavesim verify {code}` gives the repair")),
            )
            .notes("replay", [self.replay(style, runs.seed)])
    }

    /// The first lines that differ of what the kernel wrote to standard error. Each lane that fails an assertion has one.
    fn last_words(&self) -> impl Iterator<Item = &str> {
        let mut seen = BTreeSet::new();
        self.findings.printed.stderr.lines().filter(move |&line| seen.insert(line)).take(MOST_PRINTED_LINES)
    }

    /// What the kernel has printed. A program that launches on a device gets that in its own streams.
    fn printed_lines(&self) -> String {
        let Printed { stdout, stderr, dropped_bytes } = &self.findings.printed;
        let has_trap = self.findings.faults.iter().any(|seen| seen.first.kind == FaultKind::Trap);
        let dropped = format!("... and {} more, past the limit", count(*dropped_bytes, "byte"));
        let lines = stdout.lines().chain(stderr.lines().filter(|_| !has_trap));
        match self.origin {
            Origin::File => wording::printable_lines(lines.chain((*dropped_bytes > 0).then_some(dropped.as_str()))),
            Origin::Device(_) => String::new(),
        }
    }

    fn share<T>(&self, seen: &Seen<T>) -> String {
        let all = self.findings.runs;
        if all > 1 { format!(", and in {} of {all} runs", seen.runs) } else { String::new() }
    }

    /// Where and why the run stopped, and what may help; nothing if a fault says so.
    fn incomplete(&self) -> Option<(u64, String, Vec<String>)> {
        Some(match self.findings.stop.as_ref()?.first {
            Stop::Fault => return None,
            Stop::Unsupported { address, cause } => {
                let target = self.subject.function().target.processor.name;
                let help = format!("`wavesim unsupported --target {target}` lists such instructions");
                (address, cause.to_string(), vec![help])
            }
            Stop::Undecodable { address } => (address, "a wave reached an unknown instruction".to_owned(), Vec::new()),
            Stop::Cancelled { address } => (address, "the launch was cancelled".to_owned(), Vec::new()),
            Stop::Budget { address, wave, has_backlog } => {
                let budget = count(self.options.budget, "instruction");
                let room = "if it waits for a workgroup that has found no room, raise --compute-units".to_owned();
                let help =
                    ["if it needs longer, raise --budget".to_owned()].into_iter().chain(has_backlog.then_some(room));
                (address, format!("no wave ended in {budget}; {} may loop for ever", wave_name(wave)), help.collect())
            }
        })
    }

    fn text(&self, style: &Style) -> String {
        let subject = &self.subject;
        let mut diagnostics: Vec<_> = self.findings.faults.iter().map(|seen| self.fault(style, seen)).collect();
        if let Some(((address, text, help), stop)) = self.incomplete().zip(self.findings.stop.as_ref()) {
            let diagnostic = Diagnostic::new(Level::WARNING.with_name("incomplete"), None, &text);
            let diagnostic = pointing_at(subject, diagnostic, address, "the run stopped here");
            diagnostics.push(diagnostic.notes("help", help).notes("replay", [self.replay(style, stop.seed)]));
        }
        for output in &self.outputs {
            let differs = |level, id, seen: &Seen<Difference>, text: String| {
                Diagnostic::new(level, Some(id), &format!("{} {text}", output.name()))
                    .notes("seen", [format!("with seed {}{}", seen.seed, self.share(seen))])
                    .notes("replay", [self.replay(style, seen.seed)])
            };
            if let Some(seen @ Seen { first: Difference { index, found, expected, .. }, .. }) = output.wrong {
                let text =
                    format!("is wrong in {}; {index:?} is {found}, and should be {expected}", elements(&seen.first));
                diagnostics.push(differs(Level::ERROR, "wrong-output", seen, text));
            }
            if let Some(seen @ Seen { first: Difference { index, found, expected, .. }, seed, .. }) = output.varies {
                let values =
                    format!("{index:?} is {expected} with seed {}, and {found} with seed {seed}", self.options.seed);
                let text = format!("depends on timing in {}; {values}", elements(&seen.first));
                diagnostics.push(differs(Level::WARNING, "timing-dependent", seen, text));
            }
        }
        let mut lines = Vec::new();
        for output @ Output { saved, checked, wrong, .. } in &self.outputs {
            lines.extend((*checked && wrong.is_none()).then(|| format!("{} is as expected", output.name())));
            lines.extend(saved.as_ref().map(|file| format!("wrote {file}")));
        }
        let allowed = self.findings.allowed.len() as u64;
        let instructions = count(self.findings.instructions, "instruction");
        lines.push(format!(
            "{} `{}` for {}: {instructions}; {}, {}, {}{}",
            if self.has_stopped() { "stopped" } else { "ran" },
            subject.readable_name(),
            subject.function().target,
            count(self.findings.runs.into(), "run"),
            count(self.errors(), "error"),
            count(self.warnings(), "warning"),
            if allowed > 0 { format!(", {} allowed", count(allowed, "fault")) } else { String::new() },
        ));
        let diagnostics = diagnostics.into_iter().map(|diagnostic| diagnostic.render(style) + "\n");
        [self.printed_lines()].into_iter().chain(diagnostics).chain([wording::printable_lines(lines)]).collect()
    }

    fn json_fault(&self, style: &Style, runs @ Seen { first: fault, .. }: &Seen<Fault>) -> Value {
        let Location { address, line, function } = location(&self.subject, fault.consumer);
        let mut value = json!({
            "kind": fault.kind.name(),
            "severity": if fault.is_error() { "error" } else { "warning" },
            "rule": fault.rule.name,
            "doubt": fault.doubt,
            "address": address,
            "line": line,
            "producer": fault.producer.map(|address| location(&self.subject, address)),
            "message": self.headline(fault),
            "source": self.subject.input.source_lines(fault.consumer).first().map(|at| json!({ "file": at.file, "line": at.line })),
            "workgroup": fault.wave.workgroup,
            "wave": fault.wave.wave,
            "lane": fault.lane,
            "cycle": fault.cycle,
            "times": fault.times,
            "seed": runs.seed,
            "seen_in_runs": runs.runs,
            "replay": self.replay(style, runs.seed),
        });
        if let Some(function) = function {
            value["function"] = function.into();
        }
        match fault.detail {
            Detail::Early { value: Some(Stale { holder, stale, right }), .. } => {
                (value["holder"], value["stale"], value["right"]) =
                    (holder_name(holder).into(), stale.into(), right.into());
            }
            Detail::Missed { stale, right, writer, lack, .. } => {
                value["lacking"] = self.lacking(lack).0.into();
                if let Lack::WaitForWriteBack(address) = lack {
                    value["write_back"] = json!(location(&self.subject, address));
                }
                (value["stale"], value["right"]) = (stale.into(), right.into());
                (value["producer"]["workgroup"], value["producer"]["wave"]) =
                    (json!(writer.workgroup), writer.wave.into());
            }
            Detail::GlobalRace { offset, other_wave, .. } => {
                value["offset"] = offset.into();
                (value["producer"]["workgroup"], value["producer"]["wave"]) =
                    (json!(other_wave.workgroup), other_wave.wave.into());
            }
            Detail::Race { byte, other_wave, .. } => {
                (value["lds_address"], value["producer"]["wave"]) = (byte.into(), other_wave.into());
            }
            _ => {}
        }
        value
    }

    fn json(&self, style: &Style) -> String {
        let incomplete = self.incomplete().map(|(address, text, _)| {
            let mut value = json!(location(&self.subject, address));
            value["text"] = text.into();
            value
        });
        let faults = self.findings.faults.iter().map(|seen| self.json_fault(style, seen));
        let Printed { stdout, stderr, dropped_bytes } = &self.findings.printed;
        let document = json!({
            "schema": SCHEMA,
            "file": self.file.to_string_lossy(),
            "name": self.subject.function().name,
            "target": self.subject.function().target.to_string(),
            "seed": self.options.seed,
            "runs": self.findings.runs,
            "instructions": self.findings.instructions,
            "cycles": self.findings.cycles,
            "complete": !self.has_stopped(),
            "incomplete": Vec::from_iter(incomplete),
            "faults": faults.collect::<Vec<_>>(),
            "allowed": Vec::from_iter(self.findings.allowed.iter().map(|seen| self.json_fault(style, seen))),
            "outputs": self.outputs,
            "printed": { "stdout": stdout, "stderr": stderr, "dropped_bytes": dropped_bytes },
            "totals": { "errors": self.errors(), "warnings": self.warnings(), "allowed": self.findings.allowed.len() },
        });
        json_text(&document) + "\n"
    }
}
