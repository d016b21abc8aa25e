//! A report on many functions, written as it grows.

use crate::{Allowance, Subject, Totals, allow, json, sarif, text};
use decoder::input::InputError;
use hardware::Citation;
use sim::verify::Report;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{self, Write};

/// Who reads a report.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    /// People: diagnostics in the style of rustc.
    #[default]
    Text,
    /// Scripts.
    Json,
    /// Code-scanning services: SARIF 2.1.0.
    Sarif,
}

/// How much a report says about single waits and nops. The totals always count them all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Waits {
    /// Nothing.
    None,
    /// Advice on the needless ones. JSON lists them all.
    #[default]
    Advice,
    /// Also each one's verdict with its reason.
    Explained,
}

/// How reports are written.
#[derive(Clone, Debug, Default)]
pub struct Style {
    /// The format.
    pub format: Format,
    /// How much is said about waits.
    pub waits: Waits,
    /// Whether text has ANSI colours.
    pub color: bool,
    /// The command-line options that a replay needs to read the same input again.
    pub replay_options: Vec<OsString>,
    /// What is allowed, beside what comments allow.
    pub allowances: Vec<Allowance>,
}

/// The finished part of a [`Document`] for one function.
#[derive(Clone, Debug)]
pub struct Entry {
    bytes: Vec<u8>,
    totals: Totals,
    rules: Vec<Citation>,
}

impl Entry {
    /// Whether it adds only to the totals.
    pub fn is_silent(&self) -> bool {
        self.bytes.is_empty()
    }
}

impl Style {
    /// Formats the report on one function.
    pub fn entry(&self, subject: &Subject<'_>, mut report: Report) -> Entry {
        let allowed = allow::sift(&self.allowances, subject, &mut report);
        let report = &report;
        let (bytes, rules) = match self.format {
            Format::Text => (text::function(self, subject, report).into_bytes(), Vec::new()),
            Format::Json => (json::function(self, subject, report, &allowed), Vec::new()),
            Format::Sarif => sarif::results(self, subject, report, &allowed),
        };
        let mut totals = Totals::of(report);
        totals.allowed = allowed.len() as u64;
        Entry { bytes, totals, rules }
    }
}

/// Writes entries in the order given, then the totals.
pub struct Document<W> {
    format: Format,
    out: W,
    is_open: bool,
    totals: Totals,
    rules: BTreeMap<&'static str, Citation>,
    unreadable: Vec<String>,
    skipped: Vec<String>,
}

impl<W: Write> Document<W> {
    /// A document of which nothing is written yet.
    pub fn new(format: Format, out: W) -> Document<W> {
        Document {
            format,
            out,
            is_open: false,
            totals: Totals::default(),
            rules: BTreeMap::new(),
            unreadable: vec![],
            skipped: vec![],
        }
    }

    /// The sums so far.
    pub fn totals(&self) -> Totals {
        self.totals
    }

    /// Adds an entry that a [`Style`] of the same format made.
    pub fn add(&mut self, entry: Entry) -> io::Result<()> {
        self.totals += entry.totals;
        if entry.is_silent() {
            return Ok(());
        }
        self.rules.extend(entry.rules.into_iter().map(|rule| (rule.name, rule)));
        if self.is_open && self.format != Format::Text {
            self.out.write_all(b",\n")?;
        }
        self.open()?;
        self.out.write_all(&entry.bytes)
    }

    /// Records an input that was not checked. Showing the error to the user is the caller's job.
    pub fn add_unreadable(&mut self, error: &InputError) {
        self.totals.unreadable += 1;
        self.unreadable.push(error.to_string());
    }

    /// Records GPU code that was passed over. Showing the reason to the user is the caller's job.
    pub fn add_skipped(&mut self, error: &InputError) {
        self.totals.skipped += 1;
        self.skipped.push(error.to_string());
    }

    /// Passes on what has been written.
    pub fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }

    /// Ends the document. If no input could be read there is none, so that nothing looks clean.
    pub fn finish(&mut self) -> io::Result<()> {
        if self.totals.kernels == 0 && self.totals.unreadable > 0 {
            return Ok(());
        }
        self.open()?;
        self.out.write_all(&match self.format {
            Format::Text => format!("{}\n", self.totals).into_bytes(),
            Format::Json => json::closing(&self.totals, &self.unreadable, &self.skipped),
            Format::Sarif => sarif::closing(self.rules.values(), &self.totals, &self.unreadable, &self.skipped),
        })?;
        self.flush()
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
