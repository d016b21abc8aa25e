//! The output of rocgdb's `disassemble` and `x/i`, and of ROCm's debug agent.
//!
//! ```text
//! Dump of assembler code for function k:
//!    0x00007ffdfc575600 <+0>:     s_load_dword s4, s[0:1], 0x0
//! => 0x00007ffdfc575608 <+8>:     s_cbranch_execz 3  # 0x7ffdfc575618 <k+24>
//! ```

use super::dump::{self, Dump, KERNEL_ALIGNMENT, Row, Run};
use crate::asm::{AsmError, Cause, SourceFile, is_assembly_line};

const HEADINGS: [&str; 2] = ["Dump of assembler code for function ", "Disassembly for function "];

/// An instruction, and what stands between `<` and `>` after its address.
fn row(number: u32, line: &str) -> Option<(Row<'_>, &str)> {
    let line = line.trim_start_matches("=>").trim_start().strip_prefix("0x")?;
    let (address, rest) = line.split_at(line.find(|c: char| !c.is_ascii_hexdigit())?);
    let (place, rest) = match rest.trim_start().strip_prefix('<') {
        // The name of a template may hold `>::`.
        Some(inner) => inner.match_indices(">:").find_map(|(at, _)| {
            inner[at + 2..].starts_with(char::is_whitespace).then(|| (&inner[..at], &inner[at + 2..]))
        })?,
        None => ("", rest.strip_prefix(':')?),
    };
    let (bytes, text) = dump::encoding(rest);
    let text = text.split(['#', ';']).next().unwrap_or(text).trim_end();
    let row = Row { line: number, address: dump::address(address)?, text, bytes, follows_zeros: false };
    // `x` also prints memory as numbers.
    text.starts_with(|c: char| c.is_ascii_alphabetic() || matches!(c, '<' | '.')).then_some((row, place))
}

/// The function and the offset in `name+8`, `+8` or `name`.
fn function_and_offset(place: &str) -> (&str, u64) {
    place.rsplit_once('+').and_then(|(name, offset)| Some((name, offset.parse().ok()?))).unwrap_or((place, 0))
}

pub(super) fn read(source: &SourceFile) -> Option<Result<Dump<'_>, AsmError>> {
    let mut rows = dump::lines(source).filter_map(|(number, line)| row(number, line));
    rows.any(|(row, _)| is_assembly_line(row.text)).then(|| parse(source))
}

fn parse(source: &SourceFile) -> Result<Dump<'_>, AsmError> {
    // The answer to each command, with the name in its heading.
    let mut answers = vec![("", Vec::new())];
    for (number, line) in dump::lines(source) {
        let heading = HEADINGS.iter().find_map(|start| line.strip_prefix(start)?.strip_suffix(':'));
        if heading.is_some() || ["(gdb)", "(rocgdb)", "End of ", "Dump of "].iter().any(|it| line.starts_with(it)) {
            answers.push((heading.unwrap_or_default(), Vec::new()));
        } else if let Some((row, (_, rows))) = row(number, line).zip(answers.last_mut()) {
            rows.push(row);
        } else if line.starts_with(char::is_alphabetic) && is_assembly_line(line) {
            let why = "this line has no address; to edit code, use `wavesim disasm`".to_owned();
            return Err(dump::error(source, number, Cause::Listing(why)));
        }
    }
    let runs = answers.into_iter().map(|(heading, mut rows)| {
        // With `/m`, instructions stand in the order of their source lines.
        rows.sort_by_key(|(row, _)| row.address);
        let mut run = Run::default();
        for (index, (row, place)) in rows.into_iter().enumerate() {
            let (name, offset) = function_and_offset(place);
            let name = if name.is_empty() { heading } else { name };
            run.is_excerpt |=
                index == 0 && (offset > 0 || place.is_empty() && !row.address.is_multiple_of(KERNEL_ALIGNMENT));
            if !name.is_empty() && (index == 0 || offset == 0 && !place.is_empty()) {
                run.symbols.push((index, name));
            }
            run.rows.push(row);
        }
        run
    });
    Ok(Dump::new(source, runs.collect()))
}
