//! Joins the JSON reports, the SARIF reports or the baselines of the shards of a sweep.

use crate::totals::Ending;
use crate::{Format, SCHEMA, Totals, json, sarif};
use scenarios::baseline::Baseline;
use scenarios::sweep::Share;
use scenarios::{Error, FileError, read_json};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use serde_json::value::RawValue;
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

const NEEDED: &str = "a JSON or SARIF report of `wavesim verify` is needed, or a baseline";

/// What the files of several shards make together.
pub enum Merged {
    /// They are reports.
    Report(Box<MergedReport>),
    /// They are baselines.
    Baseline(Baseline),
}

/// The report on a whole sweep, with the functions in the order of their shards.
pub struct MergedReport {
    format: Format,
    /// The kernels of JSON, or the results of SARIF, as they were written.
    items: Vec<Box<RawValue>>,
    /// The rules of SARIF, by name.
    rules: BTreeMap<String, Value>,
    /// In JSON these are messages, and in SARIF notifications. Every shard has them all.
    unreadable: Vec<Value>,
    skipped: Vec<Value>,
    totals: Totals,
}

/// The keys that tell the kinds of file apart.
#[derive(Deserialize)]
#[serde(expecting = "a report or a baseline")]
struct Head {
    schema: Option<u32>,
    kernels: Option<IgnoredAny>,
    #[serde(rename = "$schema")]
    sarif: Option<IgnoredAny>,
    files: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct JsonReport {
    kernels: Vec<Box<RawValue>>,
    unreadable: Vec<Value>,
    skipped: Vec<Value>,
    #[serde(flatten)]
    ending: Ending,
}

#[derive(Deserialize)]
struct SarifReport {
    runs: [SarifRun; 1],
}

#[derive(Deserialize)]
struct SarifRun {
    results: Vec<Box<RawValue>>,
    tool: Value,
    invocations: Value,
    properties: Ending,
}

impl Merged {
    /// Reads and joins `files`; `-` is standard input.
    ///
    /// # Errors
    /// If one can't be read or is of another kind than the first, or a shard is lacking or is there twice.
    pub fn read(files: &[PathBuf]) -> Result<Merged, Error> {
        let (mut all, mut shares) = (None, Vec::new());
        for path in files {
            let (part, share) = read(path)?;
            shares.extend(share);
            match (&mut all, part) {
                (None, part) => all = Some(part),
                (Some(Merged::Baseline(all)), Merged::Baseline(part)) => all.add(part),
                (Some(Merged::Report(all)), Merged::Report(part)) if all.format == part.format => all.add(*part),
                (Some(all), part) => {
                    let why = format!("this is {}, and {} is {}", part.kind(), files[0].display(), all.kind());
                    return Err(FileError::new(path, None, why).into());
                }
            }
        }
        Share::check_whole(&shares).map_err(Error::usage)?;
        all.ok_or_else(|| Error::usage("name the files to merge"))
    }

    fn kind(&self) -> &'static str {
        match self {
            Merged::Baseline(_) => "a baseline",
            Merged::Report(report) if report.format == Format::Sarif => "a SARIF report",
            Merged::Report(_) => "a JSON report",
        }
    }

    /// Writes it in the format of its parts.
    ///
    /// # Errors
    /// If the writer fails.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        match self {
            Merged::Report(report) => report.write(out),
            Merged::Baseline(baseline) => baseline.write(out),
        }
    }
}

fn read(path: &Path) -> Result<(Merged, Option<Share>), FileError> {
    let file = read_json(path, "report", NEEDED)?;
    let malformed = |error: serde_json::Error| FileError::new(path, None, format!("{error}; {NEEDED}"));
    let (report, share) = match serde_json::from_str(file.text()).map_err(malformed)? {
        Head { files: Some(_), .. } => return Ok((Merged::Baseline(Baseline::parse(path, file.text())?), None)),
        Head { schema: Some(SCHEMA), kernels: Some(_), .. } => {
            let JsonReport { kernels: items, unreadable, skipped, ending } =
                serde_json::from_str(file.text()).map_err(malformed)?;
            let (rules, totals) = (BTreeMap::new(), ending.totals);
            (MergedReport { format: Format::Json, items, rules, unreadable, skipped, totals }, ending.share())
        }
        Head { sarif: Some(_), .. } => {
            let SarifReport { runs: [run] } = serde_json::from_str(file.text()).map_err(malformed)?;
            let list = |value: &Value| value.as_array().cloned().unwrap_or_default().into_iter();
            let rules = list(&run.tool["driver"]["rules"]).map(|rule| (rule["id"].to_string(), rule)).collect();
            let (skipped, unreadable) =
                list(&run.invocations[0]["toolExecutionNotifications"]).partition(|it| it["level"] == "warning");
            let (items, totals) = (run.results, run.properties.totals);
            (MergedReport { format: Format::Sarif, items, rules, unreadable, skipped, totals }, run.properties.share())
        }
        Head { schema: Some(other), kernels: Some(_), .. } => {
            let why = format!("this report has schema {other}, and this wavesim reads schema {SCHEMA}");
            return Err(FileError::new(path, None, why));
        }
        Head { .. } => return Err(FileError::new(path, None, NEEDED)),
    };
    Ok((Merged::Report(Box::new(report)), share))
}

impl MergedReport {
    /// What the whole sweep has found.
    pub fn totals(&self) -> Totals {
        self.totals
    }

    fn add(&mut self, other: MergedReport) {
        self.items.extend(other.items);
        self.rules.extend(other.rules);
        for (known, more) in [(&mut self.unreadable, other.unreadable), (&mut self.skipped, other.skipped)] {
            let new = Vec::from_iter(more.into_iter().filter(|input| !known.contains(input)));
            known.extend(new);
        }
        self.totals += other.totals;
        (self.totals.unreadable, self.totals.skipped) = (self.unreadable.len() as u64, self.skipped.len() as u64);
    }

    fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let ending = Ending::new(None, self.totals);
        let (opening, closing) = if self.format == Format::Sarif {
            let notifications = [&self.unreadable[..], &self.skipped[..]].concat();
            (sarif::OPENING.to_owned(), sarif::closing(self.rules.values().cloned(), notifications, &ending))
        } else {
            let unchecked = json::closing_with(&self.unreadable, &self.skipped);
            (json::opening(), (unchecked + &json::ending(&ending)).into_bytes())
        };
        out.write_all(opening.as_bytes())?;
        for (position, item) in self.items.iter().enumerate() {
            write!(out, "{}{}", if position > 0 { ",\n" } else { "" }, item.get())?;
        }
        out.write_all(&closing)
    }
}
