//! Path files: one hexadecimal byte offset a line.

use crate::file::{FileError, read_text};
use analysis::flow::Graph;
use sim::profile::PathError;
use std::path::{Path, PathBuf};

const MAX_FILE_BYTES: u64 = 64 << 20;
const MAX_OFFSETS: usize = 4 << 20;
/// So much of a bad line is quoted.
const MOST_QUOTED: usize = 40;

/// A path file that is read, and not yet held against a function.
#[derive(Clone, Debug)]
pub struct Offsets {
    path: PathBuf,
    /// Each with its line. Code that a function calls may lie before it.
    offsets: Vec<(i64, usize)>,
}

fn offset(word: &str) -> Option<i64> {
    let (sign, rest) = word.strip_prefix('-').map_or((1, word), |rest| (-1, rest));
    let digits = rest.strip_prefix("0x").or(rest.strip_prefix("0X")).unwrap_or(rest);
    let is_plain = digits.bytes().all(|digit| digit.is_ascii_hexdigit());
    i64::from_str_radix(digits, 16).ok().filter(|_| is_plain).map(|value| sign * value)
}

fn spell(offset: i64) -> String {
    format!("{}{:#x}", if offset < 0 { "-" } else { "" }, offset.unsigned_abs())
}

impl Offsets {
    /// Reads a path file; `-` is standard input.
    ///
    /// # Errors
    /// If the file can't be read, or as [`Offsets::parse`].
    pub fn read(path: &Path) -> Result<Offsets, FileError> {
        Offsets::parse(path, read_text(path, "path file", MAX_FILE_BYTES, "a path file is needed")?.text())
    }

    /// Takes `text` for the contents of the file at `path`.
    ///
    /// # Errors
    /// If a line is no offset, or there are none or too many.
    pub fn parse(path: &Path, text: &str) -> Result<Offsets, FileError> {
        let words = (1..)
            .zip(text.lines().flat_map(|line| line.split('\r')))
            .map(|(line, text)| (line, text.split('#').next().unwrap_or(text).trim()));
        let each = |(line, word): (usize, &str)| {
            offset(word).map(|offset| (offset, line)).ok_or_else(|| {
                let shown: String = word.chars().take(MOST_QUOTED).collect();
                let message = format!("expected one hexadecimal offset, such as 0x1c; found `{shown}`");
                FileError::new(path, Some(line), message)
            })
        };
        let offsets = words.filter(|(_, word)| !word.is_empty()).take(MAX_OFFSETS + 1).map(each);
        let offsets = offsets.collect::<Result<Vec<_>, _>>()?;
        if let Some(&(_, line)) = offsets.get(MAX_OFFSETS) {
            return Err(FileError::new(path, Some(line), format!("over the limit of {MAX_OFFSETS} offsets")));
        }
        if offsets.is_empty() {
            return Err(FileError::new(path, None, "it holds no offset"));
        }
        Ok(Offsets { path: path.to_owned(), offsets })
    }

    /// The path through a function that starts at the module address `start`.
    ///
    /// # Errors
    /// If no instruction starts at an offset, or control can't pass there from the one before.
    pub fn follow(&self, graph: &Graph, start: u64) -> Result<sim::profile::Path, FileError> {
        let addresses: Vec<u64> = self.offsets.iter().map(|&(offset, _)| start.wrapping_add_signed(offset)).collect();
        sim::profile::Path::given(graph, &addresses).map_err(|PathError { step, follows }| {
            let (to, line) = (spell(self.offsets[step].0), self.offsets[step].1);
            let message = match follows {
                Some(last) => {
                    let (from, inst) = (spell(self.offsets[step - 1].0), graph.insts[last].mnemonic());
                    format!("control can't pass from `{inst}` at {from} to {to}; list every instruction that executes")
                }
                None => format!("no instruction of this function, or of code that it calls, starts at {to}"),
            };
            FileError::new(&self.path, Some(line), message)
        })
    }
}
