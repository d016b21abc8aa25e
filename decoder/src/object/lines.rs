//! Source lines from DWARF, and C++ names.

use super::error::{self, ObjectError};
use super::{CodeObject, relocation};
use gimli::{EndianArcSlice, LittleEndian};
use object::elf;
use object::read::elf::SectionHeader;
use std::borrow::Cow;
use std::sync::Arc;

const PART: &str = "the debug information";

/// A place in a source file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceLine {
    /// The path that the compiler recorded.
    pub file: String,
    /// The line, from 1.
    pub line: u32,
    /// The column, from 1.
    pub column: Option<u32>,
}

/// The line tables of a code object. Each is decoded when an address in it is first looked up.
pub struct Lines(addr2line::Context<EndianArcSlice<LittleEndian>>);

impl CodeObject<'_> {
    /// Its line tables, if it has any. Compressed debug sections count as none.
    ///
    /// # Errors
    /// If the debug sections or their relocations are damaged.
    pub fn lines(&self) -> Result<Option<Lines>, ObjectError> {
        let named = |name: &str| {
            let mut both = self.sections.iter().zip(self.section_table.iter());
            let (info, header) = both.find(|(info, _)| info.name == name)?;
            (header.sh_flags(super::LE).0 & elf::SHF_COMPRESSED.0 == 0).then_some(info)
        };
        if named(".debug_line").is_none() {
            return Ok(None);
        }
        let relocations = if self.is_linked() {
            Vec::new()
        } else {
            self.relocations_of(|section| named(&section.name).is_some() && section.name.starts_with(".debug_"))?
        };
        let dwarf = gimli::Dwarf::load(|id| {
            let mut bytes = Cow::Borrowed(&[][..]);
            if let Some(section) = named(id.name()) {
                bytes = Cow::Borrowed(section.bytes);
                relocation::apply(section, &mut bytes, &relocations)?;
            }
            Ok::<_, ObjectError>(EndianArcSlice::new(Arc::from(bytes), LittleEndian))
        })?;
        let context = addr2line::Context::from_dwarf(dwarf).map_err(|cause| error::malformed(PART, cause))?;
        Ok(Some(Lines(context)))
    }
}

impl Lines {
    /// The line that the instruction at `address` came from, then each call that it was inlined into.
    /// Empty if the tables don't say, or are damaged there.
    pub fn find(&self, address: u64) -> Vec<SourceLine> {
        let mut lines = Vec::new();
        let Ok(mut frames) = self.0.find_frames(address).skip_all_loads() else { return lines };
        while let Ok(Some(frame)) = frames.next() {
            if let Some(addr2line::Location { file: Some(file), line: Some(line), column }) = frame.location {
                lines.push(SourceLine { file: file.to_owned(), line, column: column.filter(|&column| column > 0) });
            }
        }
        lines
    }
}

/// Whether `symbol` is the name of a C++ function, mangled or not, and not that of a variable, even one inside a function.
pub(crate) fn is_cpp_function(symbol: &str) -> bool {
    let name = demangle(symbol);
    name.as_deref().unwrap_or(symbol).rsplit_once(')').is_some_and(|(_, after)| !after.contains("::"))
}

/// The C++ name that `symbol` stands for, if it is a mangled one.
pub fn demangle(symbol: &str) -> Option<String> {
    /// Substitutions let a short symbol stand for an exponentially long name.
    struct Bounded(String);
    impl std::fmt::Write for Bounded {
        fn write_str(&mut self, text: &str) -> std::fmt::Result {
            if self.0.len() + text.len() > 1 << 16 {
                return Err(std::fmt::Error);
            }
            self.0.write_str(text)
        }
    }

    // Without the prefix, a name such as `f` would be read as the type `float`.
    let parsed = cpp_demangle::Symbol::new(symbol.starts_with("_Z").then_some(symbol)?).ok()?;
    let mut name = Bounded(String::new());
    parsed.structured_demangle(&mut name, &cpp_demangle::DemangleOptions::new().no_return_type()).ok()?;
    Some(name.0)
}
