//! Text that holds code and is not quite assembly, as other tools print it.
//!
//! | Text | File | What it becomes |
//! |---|---|---|
//! | Disassembly by llvm-objdump, rocgdb or Mesa | `objdump`, `gdb`, `mesa` | A [`Dump`], which `layout` makes a module of |
//! | Assembly with demangled names, from Compiler Explorer | `explorer` | Assembly with the same lines |
//! | `clang -S` of HIP | `hip` | The code of each target |
//! | Source and IR | `source` | The command that compiles it |
//!
//! `data` reads the descriptors that llvm-objdump can show, and `inferred` stands in for those that a text lacks.

mod data;
mod dump;
mod explorer;
mod gdb;
pub(crate) mod hip;
mod inferred;
mod layout;
mod mesa;
mod objdump;
mod relocations;
pub(crate) mod source;

pub(crate) use inferred::Described;
pub(crate) use layout::Dumped;

use crate::asm::{self, AsmError, Assembly, Options, SourceFile};
use dump::Dump;
use source::Language;

/// What some text has turned out to be.
pub(crate) enum Text {
    /// With its kernels as the proof sees them, if it may have lost its directives.
    Assembly(Box<Assembly>, Option<Box<Described>>),
    Dump(Box<Dumped>),
    Source(&'static Language),
}

/// Text with the colours of a terminal or the no-break spaces of a web page, without them.
fn without_styling(source: &SourceFile) -> Option<SourceFile> {
    let plain = || anstream::adapter::strip_str(source.text()).to_string().replace('\u{a0}', " ");
    let is_styled = source.text().contains('\u{1b}') || source.text().contains('\u{a0}');
    is_styled.then(|| SourceFile::new(source.path(), plain().into_bytes()))
}

/// Text is assembly if it assembles, unless it shows other encodings. Only if it doesn't are the other forms tried.
pub(crate) fn read(source: &SourceFile, options: &Options) -> Result<Text, AsmError> {
    let as_assembly = |assembly| Text::Assembly(Box::new(assembly), None);
    let as_dump = |dump: Dump| dump.module(options).map(|dumped| Text::Dump(Box::new(dumped)));
    let plain = without_styling(source);
    let (assembled, source) = (asm::assemble(source, options), plain.as_ref().unwrap_or(source));
    let (error, encoded) = match (assembled, mesa::read(source)) {
        // If its lines don't fit together, it has been edited, and the encodings are out of date.
        (Ok(assembly), Some(Ok(dump))) if dump.contradicts(&assembly.module) => {
            return Ok(as_dump(dump).unwrap_or_else(|_| as_assembly(assembly)));
        }
        (Ok(assembly), _) => return Ok(as_assembly(assembly)),
        (Err(error), encoded) => (error, encoded),
    };
    if let Some(dump) = objdump::read(source).or_else(|| gdb::read(source)).or(encoded) {
        as_dump(dump?)
    } else if let Some(language) = Language::of(source) {
        Ok(Text::Source(language))
    } else {
        let (assembly, described) = explorer::read(source, options).ok_or(error)??;
        Ok(Text::Assembly(Box::new(assembly), Some(Box::new(described))))
    }
}
