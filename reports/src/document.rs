//! A report on many functions, written as it grows.

use crate::escape::json_text;
use crate::verdicts::Verdicts;
use crate::{Format, Style, Subject, Totals, json, sarif, text};
use hardware::Citation;
use scenarios::sweep::Unchecked;
use sim::verify::Report;
use std::collections::BTreeMap;
use std::io::{self, Write};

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
    pub fn entry(&self, subject: &Subject<'_>, report: Report) -> Entry {
        let Verdicts { ref report, allowed, totals } = Verdicts::new(subject, report, &self.allowances);
        let (bytes, rules) = match self.format {
            Format::Text => (text::function(self, subject, report).into_bytes(), Vec::new()),
            Format::Json => (json::function(self, subject, report, &allowed), Vec::new()),
            Format::Sarif => sarif::results(self, subject, report, &allowed),
        };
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
}

impl<W: Write> Document<W> {
    /// A document of which nothing is written yet.
    pub fn new(format: Format, out: W) -> Document<W> {
        Document { format, out, is_open: false, totals: Totals::default(), rules: BTreeMap::new() }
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
            Format::Text => format!("{totals}\n").into_bytes(),
            Format::Json => format!("{},\"totals\":{}}}\n", json::closing(unchecked), json_text(&totals)).into_bytes(),
            Format::Sarif => sarif::closing(self.rules.values(), &totals, unchecked),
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
