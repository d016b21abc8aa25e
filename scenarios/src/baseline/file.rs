//! The baseline file: JSON, sorted and with one finding a line, so that a diff shows what was added.

use super::{Baseline, Files, Record};
use crate::FileError;
use crate::file::read_json;
use serde::{Deserialize, Serialize};
use std::io::{self, Write};
use std::path::Path;

/// The version of the file, and of the hashes in it.
pub const VERSION: u32 = 1;

const NEEDED: &str = "a baseline is needed, as `wavesim verify --write-baseline` writes it";

#[derive(Serialize, Deserialize)]
struct Contents<F> {
    version: u32,
    files: F,
}

#[derive(Deserialize)]
#[serde(expecting = "a baseline")]
struct Head {
    version: Option<u32>,
}

impl Baseline {
    /// Reads a baseline file; `-` is standard input.
    ///
    /// # Errors
    /// If it can't be read, is no baseline, or has another [`VERSION`].
    pub fn read(path: &Path) -> Result<Baseline, FileError> {
        Baseline::parse(path, read_json(path, "baseline", NEEDED)?.text())
    }

    /// Takes `text` for the contents of the baseline file at `path`.
    ///
    /// # Errors
    /// As for [`Baseline::read`].
    pub fn parse(path: &Path, text: &str) -> Result<Baseline, FileError> {
        let refusal = |why: String| FileError::new(path, None, why);
        let malformed = |error: serde_json::Error| refusal(format!("{error}; {NEEDED}"));
        match serde_json::from_str::<Head>(text).map_err(malformed)?.version {
            Some(VERSION) => {
                Ok(Baseline { files: serde_json::from_str::<Contents<Files>>(text).map_err(malformed)?.files })
            }
            Some(other) => Err(refusal(format!(
                "this baseline has version {other}, and this wavesim reads version {VERSION}; write it again with --write-baseline"
            ))),
            None => Err(refusal(format!("it has no `version`; {NEEDED}"))),
        }
    }

    /// Writes the file.
    ///
    /// # Errors
    /// If the writer fails.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let formatter = serde_json::ser::PrettyFormatter::with_indent(b" ");
        let mut serializer = serde_json::Serializer::with_formatter(&mut *out, formatter);
        Contents { version: VERSION, files: &self.files }.serialize(&mut serializer)?;
        writeln!(out)
    }
}

impl From<Record> for String {
    fn from(Record { fingerprint, site, harmless }: Record) -> String {
        format!("{fingerprint:016x} {site:08x} {harmless}")
    }
}

impl TryFrom<String> for Record {
    type Error = String;

    fn try_from(text: String) -> Result<Record, String> {
        let parse = || {
            let [fingerprint, site, harmless] = Vec::from_iter(text.split_whitespace()).try_into().ok()?;
            Some(Record {
                fingerprint: u64::from_str_radix(fingerprint, 16).ok()?,
                site: u32::from_str_radix(site, 16).ok()?,
                harmless: harmless.parse().ok()?,
            })
        };
        parse().ok_or_else(|| format!("`{text}` is not the record of a finding"))
    }
}
