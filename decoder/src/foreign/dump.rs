//! What the listings of all disassemblers have in common.

use super::data::Data;
use crate::Module;
use crate::asm::{AsmError, Cause, Excerpt, SourceFile};
use crate::module::Section;

/// Zeros that a listing has left out are put back up to this many bytes. After more, the code is a section of its own.
pub(super) const MOST_ZEROS: u64 = 4096;

/// Kernels start at multiples of this.
pub(super) const KERNEL_ALIGNMENT: u64 = 256;

/// A listing, cut into its parts.
pub(super) struct Dump<'a> {
    pub source: &'a SourceFile,
    pub runs: Vec<Run<'a>>,
    /// What it shows beside the code, by [`Run::file`].
    pub data: Vec<Data<'a>>,
    /// Each target id that it has a line for, with that line's number.
    pub target_ids: Vec<(u32, &'a str)>,
    /// Whether it is spelt for the wave size of its code, as only Mesa's is. That is wave64 unless a line shows otherwise.
    pub is_spelt_for_wave: bool,
}

impl<'a> Dump<'a> {
    /// A listing that shows nothing but code.
    pub fn new(source: &'a SourceFile, runs: Vec<Run<'a>>) -> Dump<'a> {
        Dump { source, runs, data: Vec::new(), target_ids: Vec::new(), is_spelt_for_wave: false }
    }

    /// Whether it shows as many bytes as the same text has assembled to, or more, and not the same ones.
    ///
    /// Fewer would mean that directives or macros have added code, which the listing would lose.
    pub fn contradicts(&self, assembled: &Module) -> bool {
        let shown = Vec::from_iter(self.runs.iter().flat_map(|run| &run.rows).flat_map(|row| &row.bytes).copied());
        matches!(&assembled.sections[..], [only] if shown.len() >= only.bytes.len() && shown != only.bytes)
    }
}

/// Instructions with no gap between them, other than zeros that the listing has left out.
#[derive(Default)]
pub(super) struct Run<'a> {
    /// The name of its section, if the listing gives one.
    pub section: Option<&'a str>,
    /// Which of the listing's files it is from.
    pub file: usize,
    /// Whether that file is not linked yet, so that some literals are still zero.
    pub is_unlinked: bool,
    /// Whether it starts in the middle of a function.
    pub is_excerpt: bool,
    /// Whether it is known to be no compute kernel.
    pub is_graphics: bool,
    /// The size of its workgroups, if the listing gives that.
    pub workgroup: Option<[u32; 3]>,
    pub rows: Vec<Row<'a>>,
    /// Each symbol, with the index of the row that it stands before.
    pub symbols: Vec<(usize, &'a str)>,
    /// The same for the labels that only name the target of a branch.
    pub blocks: Vec<(usize, &'a str)>,
    pub relocations: Vec<Relocation<'a>>,
}

/// A run with its place in a module.
pub(super) struct Placed<'a> {
    pub run: &'a Run<'a>,
    /// What is added to the listing's addresses.
    pub shift: u64,
    pub section: Section,
}

impl Placed<'_> {
    pub fn address_of(&self, row: &Row) -> u64 {
        row.address.wrapping_add(self.shift)
    }
}

/// The line of one instruction.
#[derive(Clone)]
pub(super) struct Row<'a> {
    pub line: u32,
    pub address: u64,
    pub text: &'a str,
    /// The encoding; empty if the listing doesn't show it.
    pub bytes: Vec<u8>,
    /// Whether the listing says that it has left out zeros before it.
    pub follows_zeros: bool,
}

/// A line of `llvm-objdump -r`.
pub(super) struct Relocation<'a> {
    pub address: u64,
    /// The name without `R_AMDGPU_`.
    pub kind: &'a str,
    pub symbol: &'a str,
    pub addend: i64,
}

/// Each line with its number, and without the white space around it.
pub(super) fn lines(source: &SourceFile) -> impl Iterator<Item = (u32, &str)> + Clone {
    (1..=source.line_count()).filter_map(|number| Some((number, source.line(number)?.trim())))
}

/// An error about a whole line.
pub(super) fn error(source: &SourceFile, line: u32, cause: Cause) -> AsmError {
    let text = source.line(line).unwrap_or_default();
    let span = text.len() - text.trim_start().len()..text.trim_end().len();
    let at = Excerpt { path: source.path().to_owned(), line, text: text.to_owned(), span };
    AsmError { cause, at: Box::new(at), expanded: None, stack: Vec::new() }
}

/// An address in hexadecimal digits. Those of GPUs have 48 bits, and the limit leaves room to move code.
pub(super) fn address(digits: &str) -> Option<u64> {
    u64::from_str_radix(digits, 16).ok().filter(|&address| address < 1 << 60)
}

/// Takes the encoding from the start of `text`, as words of eight hexadecimal digits or as bytes of two.
pub(super) fn encoding(mut text: &str) -> (Vec<u8>, &str) {
    let mut bytes = Vec::new();
    loop {
        text = text.trim_start();
        let (digits, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
        match (digits.len(), u32::from_str_radix(digits, 16)) {
            (length @ (2 | 8), Ok(word)) => bytes.extend(&word.to_le_bytes()[..length / 2]),
            _ => return (bytes, text),
        }
        text = rest;
    }
}
