//! Text that holds code and is not quite assembly, as other tools print it.
//!
//! | Text | File | What it becomes |
//! |---|---|---|
//! | Disassembly by llvm-objdump, rocgdb or Mesa | `objdump`, `gdb`, `mesa` | A [`Dump`], which `layout` makes a module of |
//! | Assembly with demangled names, from Compiler Explorer | `explorer` | Assembly with the same lines |
//! | `clang -S` of HIP | `hip` | The code of each target |
//! | Source and IR | `source` | The command that compiles it |

mod dump;
mod explorer;
mod gdb;
pub(crate) mod hip;
mod layout;
mod mesa;
mod objdump;
mod relocations;
pub(crate) mod source;

pub(crate) use layout::Dumped;

use crate::asm::{self, AsmError, Assembly, Options, SourceFile};
use dump::Dump;
use source::Language;

/// What some text has turned out to be.
pub(crate) enum Text {
    Assembly(Box<Assembly>),
    Dump(Box<Dumped>),
    Source(&'static Language),
}

/// Text is assembly if it assembles, unless it shows other encodings. Only if it doesn't are the other forms tried.
pub(crate) fn read(source: &SourceFile, options: &Options) -> Result<Text, AsmError> {
    let as_assembly = |assembly| Text::Assembly(Box::new(assembly));
    let as_dump = |dump: Dump| dump.module(options).map(|dumped| Text::Dump(Box::new(dumped)));
    let (error, encoded) = match (asm::assemble(source, options), mesa::read(source)) {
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
        asm::assemble(&explorer::assembly(source).ok_or(error)?, options).map(as_assembly)
    }
}
