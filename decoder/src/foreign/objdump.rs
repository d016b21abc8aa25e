//! The output of `llvm-objdump -d`.
//!
//! ```text
//! k.hsaco:    file format elf64-amdgpu
//! Disassembly of section .text:
//! 0000000000001900 <k>:
//!     s_cbranch_execz 26     // 000000001900: BF88001A <k+0x6c>
//! ```

use super::data::{self, Data};
use super::dump::{self, Dump, Relocation, Row, Run};
use crate::asm::{AsmError, Cause, SourceFile, is_assembly_line};

/// How the names of the sections start that `-D` lists as if their data were instructions.
const DATA_SECTIONS: [&str; 19] = [
    ".AMDGPU",
    ".bss",
    ".comment",
    ".data",
    ".debug",
    ".dyn",
    ".eh_frame",
    ".fini_array",
    ".gnu",
    ".got",
    ".hash",
    ".init_array",
    ".llvm",
    ".note",
    ".rel",
    ".rodata",
    ".shstrtab",
    ".strtab",
    ".symtab",
];

/// The address and the name in `0000000000001900 <name>:`. The address may be lacking, or before LLVM 11 the brackets.
fn symbol(line: &str) -> Option<(Option<u64>, &str)> {
    const ADDRESS_DIGITS: usize = 16;
    fn bracketed(text: &str) -> Option<&str> {
        text.strip_prefix('<')?.strip_suffix('>')
    }
    let line = line.strip_suffix(':')?;
    bracketed(line).map(|name| (None, name)).or_else(|| {
        let (address, name) = line.split_once(char::is_whitespace)?;
        let name = name.trim_start();
        let name = bracketed(name).or((address.len() == ADDRESS_DIGITS).then_some(name))?;
        Some((Some(dump::address(address)?), name))
    })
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

/// What the lines under the last heading are.
#[derive(Clone, Copy, Default)]
enum Part<'a> {
    #[default]
    Code,
    /// The data of this section, as `-D` shows it.
    Data(&'a str),
    /// The bytes of this section, as `-s` shows them.
    Contents(&'a str),
    /// A file for the host.
    Host,
}

#[derive(Default)]
struct Parser<'a> {
    runs: Vec<Run<'a>>,
    run: Run<'a>,
    data: Data<'a>,
    earlier_data: Vec<Data<'a>>,
    target_ids: Vec<(u32, &'a str)>,
    part: Part<'a>,
    follows_zeros: bool,
    /// Whether no line of code or of zeros has followed the last symbol yet.
    is_under_heading: bool,
    /// The symbols since the last row.
    symbols: Vec<(Option<u64>, &'a str)>,
}

fn parse(source: &SourceFile) -> Result<Dump<'_>, AsmError> {
    let mut parser = Parser::default();
    for (number, line) in dump::lines(source).filter(|(_, line)| !line.starts_with(';')) {
        let is_indented = source.line(number).is_some_and(is_indented_statement);
        parser
            .take(number, line, is_indented)
            .map_err(|why| dump::error(source, number, Cause::Listing(why.into())))?;
    }
    let Parser { mut runs, run, data, mut earlier_data, target_ids, .. } = parser;
    runs.push(run);
    earlier_data.push(data);
    if runs.iter().all(|run| run.rows.is_empty()) {
        let why = "this listing shows no section of AMDGPU code; make it with `llvm-objdump -d`";
        return Err(dump::error(source, 1, Cause::Listing(why.into())));
    }
    Ok(Dump { data: earlier_data, target_ids, ..Dump::new(source, runs) })
}

impl<'a> Parser<'a> {
    /// Takes a line, or says why it has no place in a listing.
    fn take(&mut self, number: u32, line: &'a str, is_indented: bool) -> Result<(), &'static str> {
        let heading = |start| line.strip_prefix(start)?.strip_suffix(':');
        if let Part::Contents(section) = self.part
            && let Some((address, bytes)) = data::contents(line)
            && !line.contains("file format ")
        {
            self.data.add_bytes(section, address, &bytes, false);
        } else if let Some((_, format)) = line.rsplit_once("file format ") {
            self.part = if format.contains("amdgpu") { Part::Code } else { Part::Host };
            self.earlier_data.push(std::mem::take(&mut self.data));
            self.start_run(Run { file: self.run.file + 1, ..Run::default() });
        } else if matches!(self.part, Part::Host) {
        } else if let Some(section) = heading("Contents of section ") {
            self.part = Part::Contents(section);
        } else if let Some(section) = heading("Disassembly of section ") {
            let is_data = DATA_SECTIONS.iter().any(|start| section.starts_with(start));
            self.part = if is_data { Part::Data(section) } else { Part::Code };
            self.follows_zeros = false;
            self.start_run(Run { section: Some(section), file: self.run.file, ..Run::default() });
        } else if let Some(id) = line.strip_prefix(".amdgcn_target") {
            self.target_ids.push((number, id.trim().trim_matches('"')));
        } else if line == "..." {
            (self.follows_zeros, self.is_under_heading) = (true, false);
        } else if let Part::Data(section) = self.part {
            self.take_data(section, number, line);
        } else if let Some((address, name)) = symbol(line) {
            self.is_under_heading = true;
            // A section with no symbol at its start is listed under its own name.
            self.symbols.extend((Some(name) != self.run.section).then_some((address, name)));
        } else if let Some(row) = row(number, line) {
            self.take_row(row)?;
        } else if let Some(relocation) = relocation(line) {
            self.run.relocations.push(relocation);
        } else if is_assembly_line(line) || is_indented && !self.run.rows.is_empty() {
            return Err("this line has no address and encoding; to edit code, use `wavesim disasm`");
        }
        Ok(())
    }

    fn start_run(&mut self, next: Run<'a>) {
        self.runs.push(std::mem::replace(&mut self.run, next));
    }

    fn take_data(&mut self, section: &str, number: u32, line: &'a str) {
        if let Some((_, name)) = symbol(line) {
            self.data.add_symbol(name);
        } else if let Some(row) = row(number, line) {
            self.data.add_bytes(section, row.address, &row.bytes, std::mem::take(&mut self.follows_zeros));
        } else {
            self.data.add_directive(line);
        }
    }

    fn take_row(&mut self, row: Row<'a>) -> Result<(), &'static str> {
        let follows_zeros = std::mem::take(&mut self.follows_zeros);
        // `--start-address` begins under the heading of the function that the address is in.
        let start = self.symbols.last().and_then(|&(address, _)| address);
        if std::mem::take(&mut self.is_under_heading) && start.is_some_and(|start| start < row.address) {
            if !self.run.rows.is_empty() {
                return Err("its symbol has an earlier address; is a line missing?");
            }
            self.run.is_excerpt = true;
        }
        // `--disassemble-symbols` leaves out the functions between.
        let is_apart = self.run.rows.last().is_some_and(|last| last.address + last.bytes.len() as u64 != row.address);
        if is_apart && !follows_zeros && !self.symbols.is_empty() {
            let Run { section, file, is_unlinked, .. } = self.run;
            self.start_run(Run { section, file, is_unlinked, ..Run::default() });
        }
        let run = &mut self.run;
        run.is_unlinked |= row.address == 0;
        run.is_graphics |= self.symbols.iter().any(|(_, name)| is_graphics_stage(name));
        run.symbols.extend(self.symbols.drain(..).map(|(_, name)| (run.rows.len(), name)));
        run.rows.push(Row { follows_zeros, ..row });
        Ok(())
    }
}

/// Whether a symbol is the one that PAL gives to a stage other than compute, such as `_amdgpu_hs_main`.
fn is_graphics_stage(name: &str) -> bool {
    name.strip_prefix("_amdgpu_").is_some_and(|stage| stage.ends_with("_main") && stage != "cs_main")
}

fn is_indented_statement(line: &str) -> bool {
    line.starts_with(char::is_whitespace)
        && line.trim_start().starts_with(|c: char| c.is_ascii_alphabetic() || c == '.')
}
