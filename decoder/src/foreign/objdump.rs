//! The output of `llvm-objdump -d`.
//!
//! ```text
//! k.hsaco:    file format elf64-amdgpu
//! Disassembly of section .text:
//! 0000000000001900 <k>:
//!     s_cbranch_execz 26     // 000000001900: BF88001A <k+0x6c>
//! ```

use super::dump::{self, Dump, Relocation, Row, Run};
use crate::asm::{AsmError, Cause, SourceFile, is_assembly_line};

/// Sections that only `-D` lists, as if their data were instructions.
const DATA_SECTIONS: [&str; 5] = [".note", ".rodata", ".dynsym", ".data", ".comment"];

/// The name in `0000000000001900 <name>:`, or in `<name>:`.
fn symbol(line: &str) -> Option<&str> {
    let (address, name) = line.strip_suffix(">:")?.split_once('<')?;
    (address.is_empty() || dump::address(address.trim_end()).is_some()).then_some(name)
}

fn row(number: u32, line: &str) -> Option<Row<'_>> {
    let (text, comment) = line.split_once("// ")?;
    let (address, rest) = comment.split_once(':')?;
    let (address, bytes) = (dump::address(address)?, dump::encoding(rest).0);
    (!bytes.is_empty()).then(|| Row { line: number, address, text: text.trim_end(), bytes, follows_zeros: false })
}

/// `000000000000003c:  R_AMDGPU_REL32_LO  table+0x4`.
fn relocation(line: &str) -> Option<Relocation<'_>> {
    let (address, rest) = line.split_once(':')?;
    let (kind, value) = rest.trim_start().strip_prefix("R_AMDGPU_")?.split_once(char::is_whitespace)?;
    let with_sign = |(marker, sign): (&str, i64)| {
        let (symbol, digits) = value.rsplit_once(marker)?;
        Some((symbol, sign * i64::from_str_radix(digits, 16).ok()?.checked_abs()?))
    };
    let (symbol, addend) = [("+0x", 1), ("-0x", -1)].into_iter().find_map(with_sign).unwrap_or((value, 0));
    Some(Relocation { address: dump::address(address)?, kind, symbol: symbol.trim(), addend })
}

pub(super) fn read(source: &SourceFile) -> Option<Result<Dump<'_>, AsmError>> {
    let has = |test: fn(u32, &str) -> bool| dump::lines(source).any(|(number, line)| test(number, line));
    (has(|_, line| symbol(line).is_some()) && has(|number, line| row(number, line).is_some())).then(|| parse(source))
}

fn parse(source: &SourceFile) -> Result<Dump<'_>, AsmError> {
    let refusal = |line, why: &str| Err(dump::error(source, line, Cause::Listing(why.to_owned())));
    let (mut runs, mut run) = (Vec::new(), Run::default());
    let (mut is_for_gpu, mut follows_zeros, mut symbols) = (true, false, Vec::new());
    for (number, line) in dump::lines(source).filter(|(_, line)| !line.starts_with(';')) {
        if let Some((_, format)) = line.rsplit_once("file format ") {
            is_for_gpu = format.contains("amdgpu");
            let next = Run { file: run.file + 1, ..Run::default() };
            runs.push(std::mem::replace(&mut run, next));
        } else if !is_for_gpu {
            continue;
        } else if let Some(section) = line.strip_prefix("Disassembly of section ").and_then(|it| it.strip_suffix(':')) {
            if DATA_SECTIONS.contains(&section) {
                return refusal(number, "this section holds no code; list the file with `llvm-objdump -d`, not `-D`");
            }
            let next = Run { section: Some(section), file: run.file, ..Run::default() };
            runs.push(std::mem::replace(&mut run, next));
        } else if let Some(name) = symbol(line) {
            // A section with no symbol at its start is listed under its own name.
            symbols.extend((Some(name) != run.section).then_some(name));
        } else if let Some(row) = row(number, line) {
            // `--disassemble-symbols` leaves out the functions between.
            let is_apart = run.rows.last().is_some_and(|last| last.address + last.bytes.len() as u64 != row.address);
            if is_apart && !follows_zeros && !symbols.is_empty() {
                let next = Run { section: run.section, file: run.file, is_unlinked: run.is_unlinked, ..Run::default() };
                runs.push(std::mem::replace(&mut run, next));
            }
            run.is_unlinked |= row.address == 0;
            run.symbols.extend(symbols.drain(..).map(|name| (run.rows.len(), name)));
            run.rows.push(Row { follows_zeros: std::mem::take(&mut follows_zeros), ..row });
        } else if let Some(relocation) = relocation(line) {
            run.relocations.push(relocation);
        } else if line == "..." {
            follows_zeros = true;
        } else if is_assembly_line(line)
            || source.line(number).is_some_and(is_indented_statement) && !run.rows.is_empty()
        {
            return refusal(number, "this line has no address and encoding; to edit code, use `wavesim disasm`");
        }
    }
    runs.push(run);
    Ok(Dump { source, runs })
}

fn is_indented_statement(line: &str) -> bool {
    line.starts_with(char::is_whitespace)
        && line.trim_start().starts_with(|c: char| c.is_ascii_alphabetic() || c == '.')
}
