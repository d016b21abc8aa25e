//! The shaders that Mesa's drivers print, with `RADV_DEBUG=shaders` or `AMD_DEBUG=ps`. They show no addresses.
//!
//! ```text
//! Compute Shader:
//! BB0:
//!     s_nop 0              ; bf800000
//!     (then repeated 2 times)
//! ```

use super::dump::{self, Dump, Row, Run};
use crate::asm::{AsmError, Cause, SourceFile, is_assembly_line, is_mnemonic};
use crate::{Inst, Target};
use hashbrown::HashMap;

/// Every block of ACO's own IR has this comment. Its lines look like instructions, and have no encoding.
const IR_MARK: &str = "/* logical preds:";

/// The instruction and the encoding in a line.
fn row(line: &str) -> Option<(&str, Vec<u8>)> {
    let (text, comment) = line.rsplit_once(';')?;
    let (bytes, rest) = dump::encoding(comment);
    let is_words = rest.is_empty() && comment.split_whitespace().all(|word| word.len() == 8);
    (is_words && !bytes.is_empty() && !text.is_empty() && !text.starts_with([';', '#', '/']))
        .then_some((text.trim_end(), bytes))
}

fn label(line: &str) -> Option<&str> {
    line.strip_suffix(':').filter(|name| !name.contains(char::is_whitespace))
}

/// The stage in a heading such as `Vertex Shader as VS:`, which RADV prints with no colon. The parts of a shader and its
/// IR have headings too.
fn stage(line: &str) -> Option<&str> {
    let name = line.strip_suffix(':').unwrap_or(line);
    let is_heading = name.starts_with(|c: char| c.is_ascii_uppercase()) && name.contains(" Shader");
    (is_heading && !name.ends_with("disassembly") && !name.ends_with("LLVM IR")).then_some(name)
}

/// The size in `workgroup_size: 8, 8, 1`, a line of the NIR before a shader.
fn workgroup(line: &str) -> Option<[u32; 3]> {
    let sizes = line.strip_prefix("workgroup_size:").or_else(|| line.strip_prefix("workgroup-size:"))?;
    sizes.split(',').map(|size| size.trim().parse().ok()).collect::<Option<Vec<u32>>>()?.try_into().ok()
}

/// Whether all that may be code has an encoding. If not, the text is assembly with comments.
fn is_listing(source: &SourceFile) -> bool {
    let (has_ir, mut has_rows) = (source.text().contains(IR_MARK), false);
    let mut follows_row = false;
    for (_, line) in dump::lines(source).filter(|&(_, line)| !line.is_empty() && label(line).is_none()) {
        let is_row = row(line).is_some();
        let is_code = is_assembly_line(line) || line.starts_with('.') || line.starts_with("s_");
        let is_lacking = if follows_row { is_code || is_mnemonic(line) } else { is_code && !has_ir };
        if !is_row && is_lacking {
            return false;
        }
        (has_rows, follows_row) = (has_rows || is_row, is_row || follows_row && repeats(line).is_some());
    }
    has_rows
}

/// The number in `(then repeated 3 times)`.
fn repeats(line: &str) -> Option<u64> {
    line.strip_prefix("(then repeated ")?.strip_suffix(" times)")?.parse().ok()
}

pub(super) fn read(source: &SourceFile) -> Option<Result<Dump<'_>, AsmError>> {
    is_listing(source).then(|| parse(source))
}

fn parse(source: &SourceFile) -> Result<Dump<'_>, AsmError> {
    /// A function has at most this many instructions, so repeats beyond it are no listing's.
    const MOST_REPEATS: u64 = 1 << 22;
    let (mut runs, mut run, mut address, mut repeated) = (Vec::new(), Run::default(), 0, 0_u64);
    let mut stated_size = None;
    run.is_graphics = true;
    for (number, line) in dump::lines(source) {
        let mut added = Vec::new();
        if let Some((text, bytes)) = row(line) {
            added.push(Row { line: number, address, text, bytes, follows_zeros: false });
        } else if let Some((times, last)) = repeats(line).zip(run.rows.last()) {
            repeated = repeated.saturating_add(times);
            if repeated > MOST_REPEATS {
                return Err(dump::error(source, number, Cause::Limit("repeated instructions", MOST_REPEATS)));
            }
            added = vec![Row { line: number, ..Row::clone(last) }; times as usize];
        } else if let Some(name) = stage(line) {
            let (is_graphics, workgroup) = (!name.starts_with("Compute"), stated_size.take());
            let workgroup = workgroup.filter(|_| !is_graphics);
            let next = Run { symbols: vec![(0, name)], is_graphics, workgroup, ..Run::default() };
            runs.push(std::mem::replace(&mut run, next));
            address = 0;
        } else if line.starts_with("workgroup") {
            stated_size = workgroup(line).or(stated_size);
        } else if let Some(name) = label(line).filter(|name| name.contains("BB")) {
            run.blocks.push((run.rows.len(), name));
        }
        for row in added {
            let size = row.bytes.len() as u64;
            run.rows.push(Row { address, ..row });
            address += size;
        }
    }
    runs.push(run);
    Ok(Dump { is_spelt_for_wave: true, ..Dump::new(source, runs) })
}

/// The line of a branch whose encoding does not lead to the block that its text names, as after a line was deleted.
pub(super) fn stray_branch(run: &Run, target: &Target) -> Option<u32> {
    let end = run.rows.last().map_or(0, |last| last.address + last.bytes.len() as u64);
    let mut blocks = HashMap::<&str, Vec<u64>>::new();
    for &(index, name) in &run.blocks {
        blocks.entry(name).or_default().push(run.rows.get(index).map_or(end, |row| row.address));
    }
    let is_stray = |row: &Row| {
        let named = blocks.get(row.text.rsplit(' ').next()?)?;
        Some(named.binary_search(&Inst::decode(target, &row.bytes).ok()?.branch_target(row.address)?).is_err())
    };
    run.rows.iter().find(|row| is_stray(row) == Some(true)).map(|row| row.line)
}
