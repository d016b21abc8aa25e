//! What the library says inside a program, as it happens.

use crate::diagnostic::Diagnostic;
use crate::wording::printable_lines;
use crate::{Outcome, Style, Waits, run};
use annotate_snippets::Level;
use decoder::object::SourceLine;
use hardware::Citation;
use scenarios::device::Launch;
use scenarios::escape::command_line;
use scenarios::exec::{Checked, Monitor, Record};
use serde_json::{Value, json};

/// Every kernel that LLVM 22 compiles with `printf` or `assert` for gfx90a to gfx950 breaks this rule.
const DROPPED_BY_LLVM: &str = "flag-before-write-back";

/// Text for standard error, and the same for the journal.
#[derive(Default)]
pub struct Notice {
    /// It is empty if there is nothing new to say.
    pub text: String,
    /// What the [`Summary`](super::Summary) is made of.
    pub records: Vec<Record>,
}

fn style(monitor: &Monitor) -> Style {
    let allowances = vec![monitor.allowed.clone().into()];
    Style { color: monitor.settings.color, waits: Waits::None, allowances, ..Style::default() }
}

fn items<'a>(document: &'a Value, key: &str) -> impl Iterator<Item = &'a Value> {
    document[key].as_array().into_iter().flatten()
}

impl Notice {
    /// On a launch that `monitor` has checked.
    pub fn of_launch(monitor: &Monitor, launch: &Launch, checked: &Checked) -> Notice {
        let Checked { number, verified, findings, microseconds, saved } = checked;
        let (mut notice, kernel) = (Notice::default(), &launch.kernel.function().name);
        if let Some(report) = verified {
            let outcome =
                Outcome::of_kernel(launch.kernel, Some(launch.dispatch.workgroup), report.clone(), &style(monitor));
            notice.add(kernel, *number, &outcome, false);
        }
        if findings.stop.is_some() || !findings.faults.is_empty() || !findings.allowed.is_empty() {
            let replay =
                format!("the program with {} --seed ", command_line("wavesim exec --chip", [&monitor.settings.chip]));
            let ran = run::Report::on_device(launch, &monitor.timings.options, findings, &replay);
            notice.add(kernel, *number, &Outcome::of(ran.status(false), &style(monitor), |it| ran.render(it)), true);
        }
        let dropped = findings.printed.dropped_bytes;
        notice.text += &printable_lines(
            (dropped > 0).then(|| format!("wavesim: launch {number} has printed {dropped} bytes more")),
        );
        notice.text += &printable_lines(saved.iter().map(|saved| match saved {
            Ok(file) => {
                format!("wavesim: launch {number} is saved: {}", monitor.gpu.replay_command(file, &monitor.timings))
            }
            Err(cause) => format!("wavesim: launch {number} was not saved: {cause}"),
        }));
        let (instructions, microseconds) = (findings.instructions, *microseconds);
        notice.records.push(Record::Launch { kernel: kernel.clone(), instructions, microseconds });
        notice
    }

    /// Takes in the report of the verifier, or that of a run.
    fn add(&mut self, kernel: &str, launch: u64, outcome: &Outcome, is_run: bool) {
        let document: Value = serde_json::from_str(&outcome.json).expect("a report is JSON");
        let found = if is_run { &document } else { &document["kernels"][0] };
        for (key, is_allowed) in [("faults", false), ("allowed", true)] {
            self.records.extend(items(found, key).cloned().map(|mut fault| {
                fault["launch"] = launch.into();
                Record::Fault { kernel: Some(kernel.to_owned()), is_allowed, fault }
            }));
        }
        let unproved = items(found, "faults").filter(|it| it["lds"]["unproved"] == true).map(|it| &it["message"]);
        for reason in items(found, "incomplete").map(|remark| &remark["text"]).chain(unproved).filter_map(Value::as_str)
        {
            self.records.push(Record::Incomplete {
                kernel: kernel.to_owned(),
                reason: reason.to_owned(),
                has_stopped: is_run,
            });
        }
        if items(found, "faults").chain(items(found, "incomplete")).next().is_none() {
            return;
        }
        let source = if is_run { "" } else { ", by the verifier" };
        self.text += &format!("wavesim: in launch {launch}{source}:\n\n{}", outcome.text);
        if items(found, "faults").any(|fault| fault["rule"] == DROPPED_BY_LLVM) {
            self.text += &format!(
                "note: in compiled code, `{DROPPED_BY_LLVM}` is the compiler's fault. LLVM 19 to 22 drop that wait, in \
                 `printf` and `assert` too. `--allow {DROPPED_BY_LLVM}` lets it pass.\n"
            );
        }
        self.text.push('\n');
    }

    /// On a call of `entry_point` that breaks a rule of the host's side. `caller` is where the program has made it.
    pub fn of_mistake(
        monitor: &Monitor,
        entry_point: &str,
        rule: &Citation,
        message: &str,
        caller: Option<SourceLine>,
    ) -> Notice {
        let (message, is_allowed) = (format!("{entry_point}: {message}"), monitor.allowed.contains(rule.name));
        let diagnostic = Diagnostic::new(Level::ERROR, Some("host"), &message)
            .notes("source", caller.iter().map(|at| format!("{}:{}", at.file, at.line)))
            .notes("rule", [format!("{}: {}", rule.name, rule.summary)]);
        let source = caller.map(|at| json!({ "file": at.file, "line": at.line }));
        let fault =
            json!({ "kind": "host", "severity": "error", "rule": rule.name, "message": message, "source": source });
        let text = if is_allowed { String::new() } else { diagnostic.render(&style(monitor)) + "\n" };
        Notice { text, records: vec![Record::Fault { kernel: None, is_allowed, fault }] }
    }

    /// On the first call of an entry point that does nothing.
    pub fn of_unsupported(entry_point: &str) -> Notice {
        let text = format!("wavesim: {entry_point} is not supported, and returns hipErrorNotSupported\n");
        Notice { text, records: vec![Record::Unsupported(entry_point.to_owned())] }
    }

    /// On something that is no fault of the program, such as a limit.
    pub fn remark(text: &str) -> Notice {
        Notice { text: printable_lines([format!("wavesim: {text}")]), records: Vec::new() }
    }
}
