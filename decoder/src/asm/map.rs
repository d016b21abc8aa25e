//! The way back from code addresses to the text.

use super::{AsmError, Cause, Excerpt, Frames, Pseudo, SourceFile};
use crate::isa::HoleSite;
use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// One of the files of a [`SourceMap`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileId(pub(super) u32);

impl FileId {
    /// The file that was assembled, as opposed to those that it includes.
    pub const TOP: FileId = FileId(0);
}

/// A part of a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Location {
    /// The top file or the included one that holds the text.
    pub file: FileId,
    /// The line, from 1.
    pub line: u32,
    pub(super) start: u32,
    pub(super) end: u32,
}

impl Location {
    pub(super) const START: Location = Location { file: FileId::TOP, line: 1, start: 0, end: 0 };

    /// Its bytes of [`SourceFile::line`].
    pub fn span(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// What a statement puts into a section.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StatementKind {
    /// The statement is one instruction.
    Instruction,
    /// Raw data, such as `.long` or `.fill`.
    Data,
    /// Alignment, or the nop that the assembler adds after a gfx10.1 branch.
    Fill,
}

/// An operand whose value comes from the layout: a branch target, or a literal such as `f@rel32@lo+4`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LateOperand {
    /// The expression, or the whole statement if that [`Statement::is_substituted`].
    pub location: Location,
    /// Where its value goes.
    pub place: HoleSite,
}

/// A statement that put bytes into an executable section. A line that is expanded twice gives two.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Statement {
    /// The address of its first byte.
    pub address: u64,
    /// How many bytes it gave.
    pub size: u32,
    /// What they are.
    pub kind: StatementKind,
    /// Its text, without labels and comments. For a macro, this is in the body.
    pub location: Location,
    /// Whether macro arguments changed the line. The location then covers the line's labels too.
    pub is_substituted: bool,
    /// The operand of an instruction that depends on the layout.
    pub late_operand: Option<Box<LateOperand>>,
    /// What it asks for beyond its bytes, if the options take that.
    pub pseudo: Option<Box<Pseudo>>,
    pub(super) expansion: Option<u32>,
    pub(super) position: Option<u32>,
}

/// Why lines were read again, or from another file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ExpansionKind {
    /// A call of the macro with this name.
    Macro(Arc<str>),
    /// `.rept`, `.irp` or `.irpc`.
    Repeat,
    /// `.include`.
    Include,
}

/// One step of the way to a statement.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Expansion {
    /// What kind of step.
    pub kind: ExpansionKind,
    /// The call or the directive.
    pub location: Location,
    pub(super) parent: Option<u32>,
}

/// A place in the program that was compiled to the assembly, from `.loc` and `.file`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DebugPosition<'a> {
    /// The file, with its directory if `.file` gives one.
    pub file: &'a str,
    /// The line, from 1.
    pub line: u32,
    /// The column from 1, or 0 for none.
    pub column: u32,
}

/// A label in an executable section.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Label {
    /// Its name; for a numeric label, the number.
    pub name: Arc<str>,
    /// The address that it stands for.
    pub address: u64,
    /// Where it is defined.
    pub location: Location,
    /// Whether that is in a macro, a repetition or an included file.
    pub is_expanded: bool,
}

/// The statements and labels of the executable sections, and the files that they are in.
#[derive(Clone, Debug, Default)]
pub struct SourceMap {
    pub(super) files: Vec<SourceFile>,
    /// The files that `.incbin` read.
    pub(super) binaries: Vec<PathBuf>,
    /// For each file, the lines that start inside a `/* */` comment, sorted.
    pub(super) continued_comments: Vec<Vec<u32>>,
    pub(super) statements: Vec<Statement>,
    pub(super) labels: Vec<Label>,
    pub(super) expansions: Vec<Expansion>,
    /// The file number, line and column of each `.loc`.
    pub(super) positions: Vec<[u32; 3]>,
    pub(super) debug_files: BTreeMap<u32, String>,
    pub(super) frames: Frames,
    /// Whether there is an `.amd_kernel_code_t`.
    pub(super) has_header: bool,
}

impl SourceMap {
    /// A file that was read.
    pub fn file(&self, file: FileId) -> &SourceFile {
        &self.files[file.0 as usize]
    }

    /// Every file that was read, the top one first.
    pub fn files(&self) -> &[SourceFile] {
        &self.files
    }

    /// The paths of the files that `.include` and `.incbin` read.
    pub fn included_paths(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().skip(1).map(SourceFile::path).chain(self.binaries.iter().map(PathBuf::as_path))
    }

    /// The text at a location.
    pub fn text(&self, location: Location) -> &str {
        self.file(location.file).line(location.line).and_then(|line| line.get(location.span())).unwrap_or_default()
    }

    /// Whether a line starts inside a `/* */` comment, so that a line put before it would be in the comment.
    pub fn starts_in_comment(&self, file: FileId, line: u32) -> bool {
        self.continued_comments[file.0 as usize].binary_search(&line).is_ok()
    }

    /// Every statement, by address.
    pub fn statements(&self) -> &[Statement] {
        &self.statements
    }

    /// The statement that gave the byte at `address`.
    pub fn statement_at(&self, address: u64) -> Option<&Statement> {
        let statement = self.statements[..self.statements.partition_point(|s| s.address <= address)].last()?;
        (address - statement.address < u64::from(statement.size)).then_some(statement)
    }

    /// Every label, by address and then in the order of the text.
    pub fn labels(&self) -> &[Label] {
        &self.labels
    }

    /// The labels that stand for `address`.
    pub fn labels_at(&self, address: u64) -> &[Label] {
        let from = &self.labels[self.labels.partition_point(|label| label.address < address)..];
        &from[..from.partition_point(|label| label.address == address)]
    }

    /// The calls, repetitions and includes that led to a statement, innermost first.
    pub fn stack(&self, statement: &Statement) -> impl Iterator<Item = &Expansion> {
        ancestors(&self.expansions, statement.expansion)
    }

    /// The line of the top file that a statement belongs to: that of the outermost macro call or
    /// `.include`, and otherwise its own, also inside `.rept`.
    pub fn top_line(&self, statement: &Statement) -> u32 {
        top_line(&self.expansions, Origin { location: statement.location, expansion: statement.expansion })
    }

    /// The slots, and what each kernel states of its resources.
    pub fn frames(&self) -> &Frames {
        &self.frames
    }

    /// The `.loc` in force at a statement.
    pub fn debug_position(&self, statement: &Statement) -> Option<DebugPosition<'_>> {
        let [file, line, column] = self.positions[statement.position? as usize];
        (line != 0).then_some(DebugPosition { file: self.debug_files.get(&file)?, line, column })
    }

    /// A location with its file's name and its line's text.
    pub fn excerpt(&self, location: Location) -> Excerpt {
        excerpt(&self.files, location)
    }
}

/// A location with the expansion that it was read in.
#[derive(Clone, Copy, Debug)]
pub(super) struct Origin {
    pub location: Location,
    pub expansion: Option<u32>,
}

impl Origin {
    pub const START: Origin = Origin { location: Location::START, expansion: None };

    pub fn error(self, cause: Cause, files: &[SourceFile], expansions: &[Expansion]) -> AsmError {
        let steps = ancestors(expansions, self.expansion);
        let stack = steps.map(|step| (step.kind.clone(), excerpt(files, step.location))).collect();
        AsmError { cause, at: Box::new(excerpt(files, self.location)), expanded: None, stack }
    }
}

pub(super) fn top_line(expansions: &[Expansion], origin: Origin) -> u32 {
    let outermost = ancestors(expansions, origin.expansion).filter(|step| step.kind != ExpansionKind::Repeat).last();
    outermost.map_or(origin.location.line, |step| step.location.line)
}

fn ancestors(expansions: &[Expansion], innermost: Option<u32>) -> impl Iterator<Item = &Expansion> {
    let get = |index: Option<u32>| index.map(|index| &expansions[index as usize]);
    std::iter::successors(get(innermost), move |step| get(step.parent))
}

fn excerpt(files: &[SourceFile], location: Location) -> Excerpt {
    let file = &files[location.file.0 as usize];
    let text = file.line(location.line).unwrap_or_default();
    let span = text.floor_char_boundary(location.start as usize)..text.ceil_char_boundary(location.end as usize);
    Excerpt { path: file.path().to_owned(), line: location.line, text: text.to_owned(), span }
}
