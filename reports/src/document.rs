//! A report on many functions, written as it grows.

use crate::tally::Tally;
use crate::totals::Ending;
use crate::verdicts::Verdicts;
use crate::{BaselineUse, Format, Style, Subject, Totals, digest, json, sarif};
use hardware::Citation;
use scenarios::baseline::{Baseline, Comparison};
use scenarios::sweep::{Share, Unchecked};
use sim::verify::Report;
use std::collections::BTreeMap;
use std::io::{self, Write};

const SHORTENED: &str =
    "some findings are shortened: `--show errors`, `warnings`, `advice` or `all` gives them in full\n";

/// The finished part of a [`Document`] for one function.
#[derive(Clone, Debug)]
pub struct Entry {
    bytes: Vec<u8>,
    totals: Totals,
    rules: Vec<Citation>,
    tally: Tally,
    is_shortened: bool,
    baseline: Baseline,
}

impl Entry {
    /// Whether it adds only to the totals.
    pub fn is_silent(&self) -> bool {
        self.bytes.is_empty()
    }

    /// Takes out the findings that [`BaselineUse::Record`] has asked for.
    pub fn take_baseline(&mut self) -> Baseline {
        std::mem::take(&mut self.baseline)
    }
}

impl Style {
    /// Formats the report on one function.
    pub fn entry(&self, subject: &Subject<'_>, report: Report) -> Entry {
        let (mut verdicts, mut baseline) = (Verdicts::new(subject, report, &self.allowances), Baseline::default());
        match &self.baseline {
            Some(BaselineUse::Compare(comparison)) => verdicts.compare(subject, &self.allowances, comparison),
            Some(BaselineUse::Record(advice)) => {
                baseline = verdicts.record(subject, &self.allowances, advice);
                verdicts.compare(subject, &self.allowances, &Comparison::new(baseline.clone(), &[]));
            }
            None => {}
        }
        let (mut tally, mut is_shortened) = (Tally::default(), false);
        let (bytes, rules) = match self.format {
            Format::Text => {
                let digest = digest::function(self, subject, &verdicts.report);
                (tally, is_shortened) = (Tally::of(subject, &verdicts.report), digest.is_shortened);
                (digest.text.into_bytes(), Vec::new())
            }
            Format::Json => (json::function(self, subject, &verdicts), Vec::new()),
            Format::Sarif => sarif::results(self, subject, &verdicts),
        };
        Entry { bytes, totals: verdicts.totals, rules, tally, is_shortened, baseline }
    }
}

/// Writes entries in the order given, then the totals.
pub struct Document<W> {
    format: Format,
    out: W,
    is_open: bool,
    share: Option<Share>,
    totals: Totals,
    rules: BTreeMap<&'static str, Citation>,
    tally: Tally,
    is_shortened: bool,
}

impl<W: Write> Document<W> {
    /// A document of which nothing is written yet.
    pub fn new(format: Format, out: W) -> Document<W> {
        Document {
            format,
            out,
            is_open: false,
            share: None,
            totals: Totals::default(),
            rules: BTreeMap::new(),
            tally: Tally::default(),
            is_shortened: false,
        }
    }

    /// The same for a share of a sweep. JSON and SARIF name it, so that a merge can tell if one is lacking.
    #[must_use]
    pub fn of_share(self, share: Option<Share>) -> Document<W> {
        Document { share, ..self }
    }

    /// Adds an entry that a [`Style`] of the same format made.
    ///
    /// # Errors
    /// If the writer fails.
    pub fn add(&mut self, entry: Entry) -> io::Result<()> {
        self.totals += entry.totals;
        if entry.is_silent() {
            return Ok(());
        }
        self.tally.add(entry.tally);
        self.is_shortened |= entry.is_shortened;
        self.rules.extend(entry.rules.into_iter().map(|rule| (rule.name, rule)));
        if self.is_open && self.format != Format::Text {
            self.out.write_all(b",\n")?;
        }
        self.open()?;
        self.out.write_all(&entry.bytes)
    }

    /// Passes on what has been written.
    ///
    /// # Errors
    /// If the writer fails.
    pub fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }

    /// Ends the document with the inputs that were not checked, and gives its totals. If no input could be read there
    /// is no document, so that nothing looks clean.
    ///
    /// # Errors
    /// If the writer fails.
    pub fn finish(mut self, unchecked: &[Unchecked]) -> io::Result<Totals> {
        let totals = self.totals.with_unchecked(unchecked);
        if totals.kernels == 0 && totals.unreadable > 0 {
            return Ok(totals);
        }
        self.open()?;
        self.out.write_all(&match self.format {
            Format::Text => {
                let tables = if totals.kernels > 1 { self.tally.tables() } else { String::new() };
                format!("{tables}{}{totals}\n", if self.is_shortened { SHORTENED } else { "" }).into_bytes()
            }
            Format::Json => (json::closing(unchecked) + &json::ending(&Ending::new(self.share, totals))).into_bytes(),
            Format::Sarif => {
                let properties = Ending::new(self.share, totals);
                sarif::closing(self.rules.values().map(sarif::rule), sarif::notifications(unchecked), &properties)
            }
        })?;
        self.flush().map(|()| totals)
    }

    fn open(&mut self) -> io::Result<()> {
        match self.format {
            _ if std::mem::replace(&mut self.is_open, true) => Ok(()),
            Format::Text => Ok(()),
            Format::Json => self.out.write_all(json::opening().as_bytes()),
            Format::Sarif => self.out.write_all(sarif::OPENING.as_bytes()),
        }
    }
}
