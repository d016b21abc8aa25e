//! The assembler: LLVM's AMDGPU assembly language, above the single instruction.
//!
//! [`assemble`] turns a [`SourceFile`] into an [`Assembly`]: a linked [`Module`], a [`SourceMap`] from its
//! addresses back to the text, and all that a loadable code object needs.
//!
//! ```no_run
//! use decoder::asm::{Options, SourceFile, assemble};
//!
//! let source = SourceFile::new("k.s", b"s_nop 0\ns_endpgm\n".to_vec());
//! let options = Options { target: Some("gfx942".parse()?), ..Options::default() };
//! let assembly = assemble(&source, &options)?;
//! let last = assembly.module.functions[0].range.end - 4;
//! assert_eq!(assembly.map.statement_at(last).map(|statement| statement.location.line), Some(2));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod allow;
mod conditions;
mod cursor;
mod data;
mod descriptor;
mod directives;
mod error;
mod expr;
mod finish;
mod frame;
mod functions;
mod input;
mod instruction;
mod kernel_code;
mod kernels;
pub mod limits;
mod lines;
mod macros;
mod map;
mod metadata;
mod pass;
mod pseudo;
mod recognize;
mod source;
mod symbols;
pub(crate) mod target_id;
mod variation;

pub use descriptor::extra_sgprs;
pub use error::{AsmError, Cause, Excerpt};
pub use frame::{FrameSlot, Frames, Stated};
pub use map::{
    DebugPosition, Expansion, ExpansionKind, FileId, Label, LateOperand, Location, SourceMap, Statement, StatementKind,
};
pub use pseudo::Pseudo;
pub use recognize::{SAMPLE_BYTES, looks_like_assembly, looks_like_host_assembly};
pub(crate) use recognize::{is_assembly_line, is_mnemonic};
pub use source::{Edit, EditError, SourceFile};

use crate::link::{Image, LinkError};
use crate::object::{Abi, Binding};
use crate::{Module, Target, WaveSize};
use limits::Budget;
use pass::{Pass, Plan};
use std::path::PathBuf;

/// The symbol with which a listing asks for the encodings of LLVM after 22. Other assemblers ignore it.
pub(crate) const LATER_LLVM: &str = ".Llater_llvm";

/// What a command line adds to the text.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The target of text that names none. If the text names one, the processors must be the same,
    /// and this one gives the features that the text leaves open.
    pub target: Option<Target>,
    /// Whether RDNA code has 64 lanes where no descriptor or PAL metadata gives its wave size.
    pub wave64: bool,
    /// The work-items of a workgroup in x, y and z, for each kernel whose metadata allows that size.
    pub workgroup: Option<[u32; 3]>,
    /// Where `.include` looks, after the working directory and before that of the including file.
    pub include_dirs: Vec<PathBuf>,
    /// Symbols that are defined before the first line.
    pub defsyms: Vec<(String, i64)>,
    /// Whether to take each [`Pseudo`] for the caller to lower. The code then lacks what they ask for.
    pub takes_pseudos: bool,
}

/// An assembled and linked file.
#[derive(Clone, Debug)]
pub struct Assembly {
    /// The assembled code, laid out as if it were linked.
    pub module: Module,
    /// Where the code came from.
    pub map: SourceMap,
    /// The symbols that the text uses and does not define, each with its first use. LLVM takes a
    /// mistyped register for such a symbol, so they are worth a warning.
    pub undefined: Vec<(String, Location)>,
    image: Image,
}

impl Assembly {
    /// A shared code object that the runtime can load. Its addresses are those of [`Assembly::module`].
    ///
    /// # Errors
    /// If the code refers to an undefined symbol by its distance, or the text asks for a version that can't be written.
    pub fn to_code_object(&self) -> Result<Vec<u8>, LinkError> {
        self.image.write()
    }

    /// Whether other files can refer to a symbol.
    pub fn exports(&self, name: &str) -> bool {
        self.image.object.symbols.iter().any(|symbol| *symbol.name == *name && symbol.binding != Binding::Local)
    }

    /// Whether the file gives register counts in another way than `.amdhsa_kernel`: for PAL or Mesa, or in a header.
    pub fn has_other_setup(&self) -> bool {
        let object = &self.image.object;
        matches!(object.abi, Abi::Pal | Abi::Mesa)
            || self.map.has_header
            || object.notes.iter().any(|note| note.kind == kernels::NT_AMD_PAL_METADATA)
            || object.sections.iter().any(|section| section.name == ".AMDGPU.config")
    }
}

/// The bytes that the string at the start of `text` stands for.
pub(crate) fn string_bytes(text: &str) -> Option<Vec<u8>> {
    cursor::Cursor::new(text).bytes().ok()
}

/// Assembles `source` and the files that it includes.
///
/// # Errors
/// At the first line that can't be assembled, or past one of the assembler's limits.
pub fn assemble(source: &SourceFile, options: &Options) -> Result<Assembly, AsmError> {
    let mut assembly = assemble_once(source, options)?;
    if options.wave64 && assembly.module.target.with_wave(WaveSize::Wave32).is_ok() {
        let target = options.target.and_then(|target| target.with_wave(WaveSize::Wave32).ok());
        let by_default = assemble_once(source, &Options { wave64: false, target, ..options.clone() });
        let is_wave32 = |other: Assembly| other.module.functions.iter().all(|function| !function.target.is_wave64());
        assembly.module.other_builds.open_modes.wave = by_default.is_ok_and(is_wave32);
    }
    Ok(assembly)
}

fn assemble_once(source: &SourceFile, options: &Options) -> Result<Assembly, AsmError> {
    let mut files = input::Files::new(source);
    let mut budget = Budget::default();
    let result = settle(&mut files, options, Plan::default(), &mut budget);
    let Err(error) = &result else { return result };
    if !budget.has_replaced_bare_name || matches!(error.cause, Cause::Limit(..)) {
        return result;
    }
    // Up to LLVM 18, `.altmacro` left a parameter's name alone without a backslash. Kernels of that time
    // write `vmcnt(\vmcnt)`. If neither reading works, the one that got further has the real fault.
    let mut again = Budget::default();
    let old = settle(&mut files, options, Plan { keeps_bare_names: true, ..Plan::default() }, &mut again);
    if old.is_ok() || again.statements > budget.statements { old } else { result }
}

/// A descriptor follows the code whose wave size it gives, and a nop after a gfx10.1 branch depends on
/// the layout. A pass that guessed either wrong leaves a plan for the next.
fn settle(
    files: &mut input::Files,
    options: &Options,
    mut plan: Plan,
    budget: &mut Budget,
) -> Result<Assembly, AsmError> {
    loop {
        match Pass::run(files, options, &plan, budget)?.finish()? {
            finish::Outcome::Done(assembly) => return Ok(*assembly),
            finish::Outcome::Again(better) => plan = better,
        }
    }
}
