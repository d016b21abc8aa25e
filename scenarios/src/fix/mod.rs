//! Repairs the waits and nops of assembly text, with the passes and the verifier together.

use decoder::asm::{self, Assembly};
use decoder::input::Input;

/// How to repair.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Whether to apply the verifier's advice too, which weakens and removes.
    pub trim: bool,
    /// The options that the input was read with.
    pub input: asm::Options,
}

/// A repaired file, which the verifier has found free of errors and warnings.
#[derive(Clone, Debug)]
pub struct Fixed {
    /// The text, in the input's encoding.
    pub bytes: Vec<u8>,
    /// What the text assembles to.
    pub assembly: Assembly,
    /// What differs from the input, by line.
    pub changes: Vec<Change>,
    /// What the repair could not do, by line.
    pub notes: Vec<Note>,
}

/// One instruction that was added, rewritten or removed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    /// The line of the input, from 1; for a code object, of its listing. An addition stands before it.
    pub line: u32,
    /// What kind of change it is.
    pub kind: ChangeKind,
    /// The old text; none for an addition.
    pub before: Option<String>,
    /// The new text; none for a removal.
    pub after: Option<String>,
}

/// What happened to an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ChangeKind {
    /// A wait, nop or other mitigation is new.
    Added,
    /// One waits for more.
    Strengthened,
    /// One waits for less.
    Weakened,
    /// One is gone.
    Removed,
    /// An offset, a clause or a scheduling hint follows the other changes.
    Adjusted,
}

/// Something that the user should know.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Note {
    /// The line of the input, as in [`Change::line`].
    pub line: u32,
    /// The sentence, in lower case and with no full stop.
    pub text: String,
}

/// Why a file was not repaired. The message starts with the file and the line.
#[derive(Debug, thiserror::Error)]
#[error("{}{}: {cause}", .path.display(), .line.map(|line| format!(":{line}")).unwrap_or_default())]
pub struct FixError {
    /// The file.
    pub path: std::path::PathBuf,
    /// The line, from 1.
    pub line: Option<u32>,
    /// What stands in the way.
    pub cause: Cause,
}

/// What stands in the way of a repair.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Cause {
    /// A function can't be analysed completely.
    #[error("can't repair `{function}`, which can't be checked completely: {reason}")]
    Incomplete {
        /// Its symbol.
        function: String,
        /// Why not.
        reason: String,
    },
}

/// Repairs assembly, or the listing of a code object.
pub fn fix(_input: &Input, _options: &Options) -> Result<Fixed, FixError> {
    todo!()
}
