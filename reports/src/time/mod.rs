//! The report of `wavesim time`, written as it grows.

mod json;
mod text;

use crate::{Format, Style, Subject, Totals, Waits, allow};
use analysis::flow::Graph;
use decoder::input::InputError;
use sim::profile::{Estimate, Route};
use sim::verify::Report;
use std::io::{self, Write};

/// One function, timed and verified.
pub struct Timed<'a> {
    /// The function.
    pub subject: Subject<'a>,
    /// Its graph.
    pub graph: &'a Graph,
    /// The path, unless the user gave it.
    pub route: Option<&'a Route>,
    /// Its time.
    pub estimate: &'a Estimate,
    /// If it has faults: its cycles once they are repaired, or why they can't be.
    pub repaired: Option<Result<u64, String>>,
}

/// The finished part of a [`Document`] for one function.
pub struct Entry {
    bytes: Vec<u8>,
    /// In JSON, the value of `issues`.
    issues: Vec<u8>,
    is_kernel: bool,
    totals: Totals,
}

impl Timed<'_> {
    /// Formats it, with the verifier's `report`. With [`Waits::None`] nothing is said of single instructions.
    pub fn entry(&self, style: &Style, mut report: Report) -> Entry {
        allow::sift(&style.allowances, &self.subject, &mut report);
        let mut totals = Totals::of(&report);
        totals.incomplete |= u64::from(self.route.is_some_and(|route| !route.is_whole));
        let is_listed = style.waits != Waits::None;
        let (bytes, issues) = match style.format {
            Format::Json => json::function(self, &report, &totals, is_listed),
            _ => (text::function(self, &report, is_listed).into_bytes(), Vec::new()),
        };
        Entry { bytes, issues, is_kernel: self.subject.function().is_entry, totals }
    }
}

/// Writes entries in the order given.
pub struct Document<W> {
    format: Format,
    out: W,
    totals: Totals,
    /// The entry whose issues stand at the top of the JSON, and its number.
    foremost: Option<(u64, Entry)>,
    unreadable: Vec<String>,
    skipped: Vec<String>,
}

impl<W: Write> Document<W> {
    /// A document of which nothing is written yet.
    pub fn new(format: Format, out: W) -> Document<W> {
        Document { format, out, totals: Totals::default(), foremost: None, unreadable: Vec::new(), skipped: Vec::new() }
    }

    /// What the verifier found so far.
    pub fn totals(&self) -> Totals {
        self.totals
    }

    /// Adds an entry of the same format.
    pub fn add(&mut self, entry: Entry) -> io::Result<()> {
        match (self.format, self.totals.kernels) {
            (Format::Json, 0) => self.out.write_all(crate::json::opening().as_bytes())?,
            (Format::Json, _) => self.out.write_all(b",\n")?,
            (_, 0) => {}
            _ => self.out.write_all(b"\n")?,
        }
        self.out.write_all(&entry.bytes)?;
        let number = self.totals.kernels;
        self.totals += entry.totals;
        if self.foremost.as_ref().is_none_or(|(_, known)| entry.is_kernel && !known.is_kernel) {
            self.foremost = Some((number, entry));
        }
        self.out.flush()
    }

    /// Records an input that was not timed. Showing the error to the user is the caller's job.
    pub fn add_unreadable(&mut self, error: &InputError) {
        self.totals.unreadable += 1;
        self.unreadable.push(error.to_string());
    }

    /// Records GPU code that was passed over. Showing the reason to the user is the caller's job.
    pub fn add_skipped(&mut self, error: &InputError) {
        self.totals.skipped += 1;
        self.skipped.push(error.to_string());
    }

    /// Ends the document. If nothing was timed there is none.
    pub fn finish(&mut self) -> io::Result<()> {
        if let (Format::Json, Some((number, entry))) = (self.format, &self.foremost) {
            let unreadable = crate::escape::json_text(&self.unreadable);
            let skipped = crate::escape::json_text(&self.skipped);
            write!(
                self.out,
                "\n],\"unreadable\":{unreadable},\"skipped\":{skipped},\"issues_of\":{number},\"issues\":"
            )?;
            self.out.write_all(&entry.issues)?;
            self.out.write_all(b"}\n")?;
        }
        self.out.flush()
    }
}
