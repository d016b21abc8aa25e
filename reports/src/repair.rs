//! What `fix` changed.

use crate::escape::json_text;
use crate::wording::{count, printable_lines};
use crate::{Format, SCHEMA};
use scenarios::fix::{Change, Fixed};
use std::collections::BTreeMap;
use std::path::Path;

/// The report on the repair of `file` that went to `output`: as text, or else as JSON.
pub fn render(fixed: &Fixed, file: &Path, output: &Path, format: Format) -> String {
    let (file, output) = (file.display().to_string(), output.display().to_string());
    let mut totals = BTreeMap::<&str, usize>::new();
    for change in &fixed.changes {
        *totals.entry(change.kind.into()).or_default() += 1;
    }
    if format != Format::Text {
        let document = serde_json::json!({
            "file": file, "output": output, "disassembled": fixed.is_disassembled, "changes": fixed.changes,
            "notes": fixed.notes, "schema": SCHEMA, "skipped": fixed.skipped, "totals": totals,
            "left": fixed.left,
        });
        return json_text(&document) + "\n";
    }
    let file = if fixed.is_disassembled { format!("disassembly of {file}") } else { file };
    let changes = fixed.changes.iter().map(|Change { line, kind, before, after }| {
        let texts: Vec<_> = before.iter().chain(after).map(|text| format!("`{text}`")).collect();
        format!("{file}:{line}: {} {}", <&str>::from(*kind), texts.join(" to "))
    });
    let notes = fixed.notes.iter().map(|note| format!("{file}:{}: note: {}", note.line, note.text));
    let totals = totals.iter().map(|(kind, count)| format!("{count} {kind}")).reduce(|all, next| all + ", " + &next);
    let summary = format!("wrote {output}, verified: {}", totals.as_deref().unwrap_or("nothing changed"));
    let left =
        fixed.left.iter().map(|(rule, &faults)| format!("left NOT repaired: {} of {rule}", count(faults, "fault")));
    let skipped = fixed.skipped.iter().map(|message| format!("skipped and NOT repaired: {message}"));
    printable_lines(changes.chain(notes).chain(skipped).chain(left).chain([summary]))
}
