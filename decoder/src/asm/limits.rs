//! Limits that keep runaway input from using all time or memory.

use super::Cause;

/// How deeply macros, repetitions and included files may nest.
pub const DEPTH: usize = 256;
/// How many lines macros, repetitions and included files may add, over all passes.
pub const EXPANDED_LINES: u64 = 1 << 24;
/// How many bytes of text they may add.
pub const EXPANDED_BYTES: u64 = 1 << 29;
/// The size of one source file in bytes.
pub const FILE_BYTES: u64 = 1 << 30;
/// The size of all sections together in bytes, and the largest alignment.
pub const OUTPUT_BYTES: u64 = 1 << 28;
/// How deeply parentheses, operators, definitions of symbols and metadata may nest.
pub const NESTING: usize = 256;
/// How often the text is read to settle wave sizes and the nops after gfx10.1 branches.
pub const PASSES: u32 = 32;

/// What reading and expansion have used so far.
#[derive(Default)]
pub(super) struct Budget {
    lines: u64,
    bytes: u64,
    /// How many lines have been read.
    pub statements: u64,
    /// Whether `.altmacro` has replaced a parameter that had no backslash.
    pub has_replaced_bare_name: bool,
}

impl Budget {
    pub fn spend(&mut self, lines: u64, bytes: u64) -> Result<(), Cause> {
        self.lines = self.lines.saturating_add(lines);
        self.bytes = self.bytes.saturating_add(bytes);
        if self.lines > EXPANDED_LINES {
            return Err(Cause::Limit("lines of expanded text", EXPANDED_LINES));
        }
        if self.bytes > EXPANDED_BYTES {
            return Err(Cause::Limit("bytes of expanded text", EXPANDED_BYTES));
        }
        Ok(())
    }
}

pub(super) fn check_nesting(depth: usize) -> Result<(), Cause> {
    if depth > NESTING { Err(Cause::Limit("levels of nesting", NESTING as u64)) } else { Ok(()) }
}
