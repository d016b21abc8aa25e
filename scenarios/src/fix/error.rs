//! Why a file was not repaired.

use std::path::PathBuf;

/// Why a file was not repaired. The message starts with the file and the line.
#[derive(Debug, thiserror::Error)]
#[error("{}{}: {cause}", .path.display(), .line.map(|line| format!(":{line}")).unwrap_or_default())]
pub struct FixError {
    /// The file that was to be repaired.
    pub path: PathBuf,
    /// The line, from 1; for a code object, of its listing.
    pub line: Option<u32>,
    /// What stands in the way.
    pub cause: FixCause,
}

/// What stands in the way of a repair.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FixCause {
    /// A function can't be analysed completely.
    #[error("can't repair `{function}`, which can't be checked completely: {reason}")]
    Incomplete {
        /// The symbol of that function.
        function: String,
        /// What the analysis could not follow.
        reason: String,
    },
    /// The passes know no repair.
    #[error(transparent)]
    Passes(passes::Error),
    /// A pseudo-instruction asks for the impossible.
    #[error(transparent)]
    Request(passes::memory::Error),
    /// A spill, a restore or a slot can't be lowered.
    #[error(transparent)]
    Frame(passes::frame::Refusal),
    /// The text of a pseudo-instruction can't be edited.
    #[error("can't lower this pseudo-instruction: {0}")]
    Unlowerable(Obstacle),
    /// The repair is known, but the text has no place for it.
    #[error("can't write `{text}` here: {obstacle}")]
    Unwritable {
        /// The instruction to add, or the new form of one.
        text: String,
        /// What keeps the text from being edited.
        obstacle: Obstacle,
    },
    /// A branch with a numeric offset would no longer reach its target.
    #[error("the repair would move this branch's target out of its range of 32768 words")]
    OutOfRange,
    /// An address that is relative to the PC can't be kept on its target.
    #[error("the repair would move what this instruction refers to, and {0}")]
    Address(&'static str),
    /// Hardware enters a kernel at a place that would move.
    #[error("the repair would move an entry point of `{0}` off its 256-byte boundary; put `.p2align 8` before it")]
    Entry(String),
    /// The repaired text does not assemble, as when a branch no longer reaches its label.
    #[error("after the repair this line would not assemble: {0}")]
    Reassembly(String),
    /// The file depends on its own layout, or redefines an instruction.
    #[error("an edit changes what the rest of the file assembles to")]
    SideEffect,
    /// A code object has no listing that assembles.
    #[error("its disassembly can't be used: {0}")]
    Listing(String),
    /// Each round of repairs calls for another.
    #[error("the repairs don't settle, since each moves code that another relies on")]
    Unsettled,
    /// Two waves touch the same bytes of LDS. The number is the line of the other access.
    #[error(
        "a barrier is lacking between this access to LDS and the one on line {0}; `fix` adds none, and `--allow lds-race` repairs the rest"
    )]
    LacksBarrier(u32),
    /// A signal has no wait, or a wait no signal.
    #[error("this half of a barrier lacks the other; `fix` adds none")]
    UnpairedBarrier,
    /// The verifier does not accept the repair. That is a fault of wavesim.
    #[error("internal error: the repaired code still breaks `{0}` here")]
    Remains(&'static str),
}

/// Why some text can't be edited.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Obstacle {
    /// Only the top file is edited.
    #[error("the place is on line {line} of {}, and included files are not edited", .path.display())]
    Included {
        /// The included file.
        path: PathBuf,
        /// The line in that file, from 1.
        line: u32,
    },
    /// The instruction is part of a directive.
    #[error("the place is inside raw data")]
    Raw,
    /// Macro arguments make up the line.
    #[error("the text of line {0} comes from macro arguments")]
    Substituted(u32),
    /// The line's expansions don't all want the same change.
    #[error("line {0} is expanded more than once, and its expansions differ in what they need")]
    Shared(u32),
    /// A prologue has no place before a loop.
    #[error("a loop starts at the kernel's first instruction; give the kernel's label a line of its own")]
    LoopAtEntry,
}
