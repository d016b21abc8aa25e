//! Why text can't be assembled.

use super::ExpansionKind;
use crate::target::TargetError;
use std::ops::Range;
use std::path::PathBuf;

/// A fault in assembly text, with its place.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}:{}:{}: {cause}", at.path.display(), at.line, at.column())]
pub struct AsmError {
    /// What is wrong.
    pub cause: Cause,
    /// Where. In a line that macro arguments changed, the span is the whole statement.
    pub at: Box<Excerpt>,
    /// The statement as macro arguments made it, if they changed it.
    pub expanded: Option<Box<str>>,
    /// The calls, repetitions and includes that led there, innermost first.
    pub stack: Vec<(ExpansionKind, Excerpt)>,
}

/// A line of a file, with a part of it marked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Excerpt {
    /// The file that holds the line, as it was named or included.
    pub path: PathBuf,
    /// The line's number, from 1.
    pub line: u32,
    /// The line, without its end.
    pub text: String,
    /// The marked bytes of `text`.
    pub span: Range<usize>,
}

impl Excerpt {
    /// The first marked character, from 1.
    pub fn column(&self) -> usize {
        self.text.char_indices().take_while(|&(offset, _)| offset < self.span.start).count() + 1
    }
}

/// What is wrong with a statement.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe them")]
pub enum Cause {
    #[error("the file holds NUL bytes; it is binary, or UTF-16 with no byte-order mark")]
    NotText,
    #[error("the character U+{:04X} can stand only in a comment or a string", u32::from(*.0))]
    Character(char),
    #[error("this is a directive of the C preprocessor; run `clang -E` on the file first")]
    Preprocessor,
    #[error("no target; add an `.amdgcn_target` line or pass --target")]
    NoTarget,
    #[error("this listing does not name its target; pass --target, such as --target gfx942")]
    ListingNeedsTarget,
    /// Why the listing of a disassembler can't be read.
    #[error("{0}")]
    Listing(String),
    #[error(transparent)]
    Target(#[from] TargetError),
    #[error("the text is for {named}, but the target is {wanted}")]
    TargetConflict { named: &'static str, wanted: &'static str },
    #[error("the text is for {named}, which may run on {wanted}; check it with --target {named}")]
    GenericTarget { named: &'static str, wanted: &'static str },
    #[error(
        "the text is for {named}, but other lines of it are for {wanted}; pick those with --defsym, or split the file"
    )]
    OtherTargetToo { named: &'static str, wanted: &'static str },
    #[error("this line is for {named}, but an earlier one is for {earlier}; give each target a file of its own")]
    SecondTarget { named: &'static str, earlier: &'static str },
    #[error("{0}")]
    Instruction(String),
    #[error("`{0}` is not machine code; lower it first with `wavesim fix FILE -o OUT.s`")]
    Pseudo(String),
    #[error("unknown slot `{0}`; put `.frame_slot {0}, BYTES` before this line")]
    UnknownSlot(String),
    #[error("this instruction is in section `{0}`, which is not executable; put `.text` before it")]
    NotExecutable(String),
    #[error("expected {0}")]
    Expected(&'static str),
    #[error("unknown {0} `{1}`")]
    Unknown(&'static str, String),
    #[error("{0} is not supported")]
    Unsupported(&'static str),
    #[error("`{0}` does not apply to {1}")]
    NotOnTarget(String, &'static str),
    #[error("`{0}` is not defined")]
    Undefined(String),
    #[error("`{0}` is already defined")]
    Redefined(String),
    #[error("`{0}` is defined in terms of itself")]
    Circular(String),
    #[error("this value must be a constant, but it depends on an address")]
    NotConstant,
    #[error("a linker can't compute this from addresses")]
    NotRelocatable,
    #[error("division by zero")]
    DivisionByZero,
    #[error("{1} is out of range for {0}")]
    OutOfRange(&'static str, i64),
    #[error("this has no closing `{0}`")]
    Unclosed(&'static str),
    #[error("this has no opening `{0}`")]
    Unopened(&'static str),
    #[error("`{0}` is required")]
    Required(String),
    #[error("{0}")]
    Descriptor(&'static str),
    #[error("bad metadata: {0}")]
    Metadata(String),
    #[error("can't read `{0}`: {1}")]
    Unreadable(String, String),
    /// The message of an `.error` directive.
    #[error("{0}")]
    Raised(String),
    #[error("over the limit of {1} {0}")]
    Limit(&'static str, u64),
}
