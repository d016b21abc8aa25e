//! The kernels of a program with their launches, times and findings.

use crate::escape::json_text;
use crate::time::launch::figures;
use crate::totals::Ending;
use crate::wording::{columns, count, grouped, printable_lines, shortened};
use crate::{Catalog, Format, SCHEMA, Totals, sarif};
use decoder::object::demangle;
use scenarios::exec::Record;
use serde::Serialize;
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};

/// The text has the kernels with findings, and then the longest, up to this many.
const MOST_ROWS: usize = 40;
const LONGEST_NAME: usize = 80;

#[derive(Default, Serialize)]
struct Faults {
    faults: Vec<Value>,
    allowed: Vec<Value>,
}

impl Faults {
    fn counted(&self, severity: &str) -> u64 {
        self.faults.iter().filter(|fault| fault["severity"] == severity).count() as u64
    }
}

#[derive(Default, Serialize)]
struct Kernel {
    name: String,
    launches: u64,
    instructions: u64,
    /// The sum over the launches that have a time.
    microseconds: f64,
    /// Those that have stopped, or whose timing has.
    untimed_launches: u64,
    incomplete: BTreeSet<String>,
    #[serde(flatten)]
    found: Faults,
}

/// All that the processes of a program have done.
#[derive(Serialize)]
pub struct Summary {
    chip: String,
    /// The program's own, as a shell gives it.
    exit_code: u8,
    kernels: Vec<Kernel>,
    host: Faults,
    unsupported: BTreeSet<String>,
    /// Whether a launch has stopped for a reason that is no fault, such as an instruction that can't be executed.
    #[serde(skip)]
    has_stopped: bool,
}

impl Summary {
    /// For a program that has ended with `exit_code`.
    pub fn new(chip: &str, exit_code: u8, records: Vec<Record>) -> Summary {
        let (mut kernels, mut host) = (BTreeMap::<String, Kernel>::new(), Faults::default());
        let (mut unsupported, mut any_has_stopped) = (BTreeSet::new(), false);
        for record in records {
            match record {
                Record::Launch { kernel, instructions, microseconds } => {
                    let kernel = kernels.entry(kernel).or_default();
                    kernel.launches += 1;
                    kernel.instructions += instructions;
                    kernel.microseconds += microseconds.unwrap_or(0.0);
                    kernel.untimed_launches += u64::from(microseconds.is_none());
                }
                Record::Fault { kernel, is_allowed, fault } => {
                    let found = kernel.map_or(&mut host, |kernel| &mut kernels.entry(kernel).or_default().found);
                    if is_allowed { &mut found.allowed } else { &mut found.faults }.push(fault);
                }
                Record::Incomplete { kernel, reason, has_stopped } => {
                    kernels.entry(kernel).or_default().incomplete.insert(reason);
                    any_has_stopped |= has_stopped;
                }
                Record::Unsupported(name) => _ = unsupported.insert(name),
            }
        }
        let mut kernels = Vec::from_iter(kernels.into_iter().map(|(name, kernel)| Kernel { name, ..kernel }));
        let is_clean = |it: &Kernel| it.found.faults.is_empty() && it.incomplete.is_empty();
        kernels.sort_by(|a, b| is_clean(a).cmp(&is_clean(b)).then(b.microseconds.total_cmp(&a.microseconds)));
        Summary { chip: chip.to_owned(), exit_code, kernels, host, unsupported, has_stopped: any_has_stopped }
    }

    /// That of `wavesim exec`: 1 after an error or a launch that did not reach its end, and else the program's.
    pub fn exit_code(&self) -> u8 {
        if self.totals().errors > 0 || self.has_stopped { 1 } else { self.exit_code }
    }

    /// The faults of each kernel, with its symbol, and then those of the host.
    fn all_faults(&self) -> impl Iterator<Item = (Option<&str>, &Faults)> {
        self.kernels.iter().map(|kernel| (Some(kernel.name.as_str()), &kernel.found)).chain([(None, &self.host)])
    }

    fn totals(&self) -> Totals {
        let mut totals = Totals::default();
        totals.kernels = self.kernels.len() as u64;
        totals.incomplete = self.kernels.iter().filter(|kernel| !kernel.incomplete.is_empty()).count() as u64;
        for (_, found) in self.all_faults() {
            totals.errors += found.counted("error");
            totals.warnings += found.counted("warning");
            totals.allowed += found.allowed.len() as u64;
        }
        totals
    }

    fn launches(&self) -> u64 {
        self.kernels.iter().map(|kernel| kernel.launches).sum()
    }

    /// The whole of it in one format.
    pub fn render(&self, format: Format) -> String {
        match format {
            Format::Text => self.text(),
            Format::Json => self.json(),
            Format::Sarif => self.sarif(),
        }
    }

    fn text(&self) -> String {
        let row = |kernel: &Kernel| {
            let counts = ["error", "warning"].map(|severity| (kernel.found.counted(severity), severity));
            let findings =
                counts.into_iter().filter(|&(number, _)| number > 0).map(|(number, noun)| count(number, noun));
            let incomplete = (!kernel.incomplete.is_empty()).then(|| "not checked completely".to_owned());
            let is_timed = kernel.untimed_launches == 0;
            vec![
                grouped(kernel.launches),
                if is_timed { figures::microseconds(kernel.microseconds) } else { "-".to_owned() },
                shortened(&demangle(&kernel.name).unwrap_or_else(|| kernel.name.clone()), LONGEST_NAME),
                Vec::from_iter(findings.chain(incomplete)).join(", "),
            ]
        };
        let heading = ["launches", "time", "kernel", "findings"].map(str::to_owned).to_vec();
        let rows = Vec::from_iter([heading].into_iter().chain(self.kernels.iter().take(MOST_ROWS).map(row)));
        let mut lines = if self.kernels.is_empty() { Vec::new() } else { columns(&rows, 0..2) };
        let (totals, left_out) = (self.totals(), self.kernels.len().saturating_sub(MOST_ROWS) as u64);
        lines.extend((left_out > 0).then(|| format!("... and {}", count(left_out, "more kernel"))));
        lines.extend((!self.unsupported.is_empty()).then(|| {
            format!("not supported: {}", Vec::from_iter(self.unsupported.iter().map(String::as_str)).join(", "))
        }));
        let launches = self.launches();
        let mut last = match launches {
            0 => format!("wavesim: no kernel was launched on {}", self.chip),
            1 => format!("wavesim: 1 launch on {}", self.chip),
            _ => format!("wavesim: {} launches on {}", grouped(launches), self.chip),
        };
        last += &format!("; {}, {}", count(totals.errors, "error"), count(totals.warnings, "warning"));
        last.extend((totals.allowed > 0).then(|| format!(", {} allowed", count(totals.allowed, "fault"))));
        last.extend(
            (totals.incomplete > 0).then(|| format!(", {} not checked completely", count(totals.incomplete, "kernel"))),
        );
        printable_lines(lines.into_iter().chain([last]))
    }

    fn json(&self) -> String {
        let (mut document, Totals { kernels, errors, warnings, allowed, incomplete, .. }) =
            (json!(self), self.totals());
        document["schema"] = SCHEMA.into();
        document["totals"] = json!({
            "kernels": kernels, "launches": self.launches(), "errors": errors, "warnings": warnings, "allowed": allowed,
            "incomplete": incomplete,
        });
        json_text(&document) + "\n"
    }

    fn sarif(&self) -> String {
        let (mut results, mut rules) = (Vec::new(), BTreeSet::new());
        for (kernel, Faults { faults, allowed }) in self.all_faults() {
            for (fault, is_allowed) in faults.iter().map(|it| (it, false)).chain(allowed.iter().map(|it| (it, true))) {
                rules.extend(fault["rule"].as_str());
                results.push(json_text(&sarif::result_of_json(fault, kernel, is_allowed)));
            }
        }
        for Kernel { name, incomplete, .. } in &self.kernels {
            for reason in incomplete {
                let fault = json!({ "rule": "incomplete", "severity": "warning", "message": format!("not checked completely: {reason}") });
                rules.insert("incomplete");
                results.push(json_text(&sarif::result_of_json(&fault, Some(name), false)));
            }
        }
        let catalog = Catalog::default();
        let rules = rules.into_iter().filter_map(|name| catalog.citation(name)).map(sarif::rule);
        let closing = sarif::closing(rules, Vec::new(), &Ending::new(None, self.totals()));
        [sarif::OPENING, &results.join(",\n"), &String::from_utf8_lossy(&closing)].concat()
    }
}
