//! What `fix` changed.

use crate::escape::json_text;
use crate::{Format, SCHEMA, printable};
use serde::Serialize;
use std::collections::BTreeMap;

/// The changes that a repair made to one file.
#[derive(Clone, Debug, Serialize)]
pub struct Repairs<'a> {
    /// The input.
    pub file: String,
    /// Where the result went.
    pub output: String,
    /// Whether the lines are those of the input's disassembly, because it is a code object.
    pub disassembled: bool,
    /// The changes, by line.
    pub changes: Vec<Change<'a>>,
    /// What else the user should know.
    pub notes: Vec<Note<'a>>,
}

/// One instruction that was added, rewritten or removed.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Change<'a> {
    /// The line of the input.
    pub line: u32,
    /// What happened, as a past participle: `added`, `weakened`.
    pub kind: &'static str,
    /// The old text.
    pub before: Option<&'a str>,
    /// The new text.
    pub after: Option<&'a str>,
}

/// A sentence about a line of the input.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Note<'a> {
    /// The line.
    pub line: u32,
    /// The sentence.
    pub text: &'a str,
}

impl Repairs<'_> {
    /// The report as text, or else as JSON.
    pub fn render(&self, format: Format) -> String {
        let mut totals = BTreeMap::new();
        for change in &self.changes {
            *totals.entry(change.kind).or_insert(0_usize) += 1;
        }
        if format != Format::Text {
            let mut document = serde_json::json!(self);
            document["schema"] = SCHEMA.into();
            document["totals"] = serde_json::json!(totals);
            return json_text(&document) + "\n";
        }
        let file = if self.disassembled { format!("disassembly of {}", self.file) } else { self.file.clone() };
        let changes = self.changes.iter().map(|change| {
            let texts: Vec<_> =
                [change.before, change.after].iter().flatten().map(|text| format!("`{text}`")).collect();
            format!("{file}:{}: {} {}", change.line, change.kind, texts.join(" to "))
        });
        let notes = self.notes.iter().map(|note| format!("{file}:{}: note: {}", note.line, note.text));
        let totals =
            totals.iter().map(|(kind, count)| format!("{count} {kind}")).reduce(|all, next| all + ", " + &next);
        let summary = format!("wrote {}, verified: {}", self.output, totals.as_deref().unwrap_or("nothing changed"));
        changes.chain(notes).chain([summary]).map(|line| printable(&line).into_owned() + "\n").collect()
    }
}
