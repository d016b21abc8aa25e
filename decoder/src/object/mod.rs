//! AMDGPU code objects.
//!
//! [`CodeObject::parse`] reads only the
//! tables of one, and [`CodeObject::module`] gives its code. All else is read when it is asked for.

mod contents;
pub(crate) mod error;
mod functions;
pub(crate) mod header;
mod lines;
pub(crate) mod pal;
mod relocation;

pub(crate) use contents::NT_AMDGPU_METADATA;
pub use contents::{Binding, Note, SectionInfo, Symbol, SymbolKind, Visibility};
pub use error::ObjectError;
pub(crate) use lines::is_cpp_function;
pub use lines::{Lines, SourceLine, demangle};
pub use relocation::{Relocation, RelocationKind};

pub use crate::module::Abi;
use crate::module::Section;
use crate::{Module, Target, WaveSize};
use object::LittleEndian as LE;
use object::elf;
use object::read::elf::{FileHeader, SectionTable, SymbolTable};

pub(crate) type Elf = elf::FileHeader64<LE>;

/// An AMDGPU ELF file, linked or not.
///
/// The sections of a `.o` file are given addresses from zero up, as a linker would give them, and every
/// address in this API is one of those.
#[derive(Debug)]
pub struct CodeObject<'a> {
    data: &'a [u8],
    header: &'a Elf,
    section_table: SectionTable<'a, Elf>,
    symbol_table: SymbolTable<'a, Elf>,
    sections: Vec<SectionInfo<'a>>,
    target: Target,
}

impl<'a> CodeObject<'a> {
    /// Reads the header and the section table.
    ///
    /// # Errors
    /// If the bytes are no code object for a known processor, or these tables are damaged.
    pub fn parse(data: &'a [u8]) -> Result<CodeObject<'a>, ObjectError> {
        let header = header::parse(data)?;
        let table_bytes = u64::from(header.e_shnum(LE)) * u64::from(header.e_shentsize(LE));
        error::check_fits("the section table", header.e_shoff(LE), table_bytes, data.len() as u64)?;
        let section_table = header.sections(LE, data).map_err(error::within("the section table"))?;
        let sections = contents::lay_out(header, &section_table, data)?;
        let symbols = |kind| section_table.symbols(LE, data, kind).map_err(error::within("the symbol table"));
        let full = symbols(elf::SHT_SYMTAB)?;
        let symbol_table = if full.is_empty() { symbols(elf::SHT_DYNSYM)? } else { full };
        let target = header::target(header, || contents::notes(&section_table, data))?;
        Ok(CodeObject { data, header, section_table, symbol_table, sections, target })
    }

    /// The target id that the header states.
    pub fn target(&self) -> Target {
        self.target
    }

    /// The runtime that it is for.
    pub fn abi(&self) -> Abi {
        Abi::of(self.header)
    }

    /// The code object version, from 2 up. Only HSA has one.
    pub fn version(&self) -> Option<u32> {
        (self.abi() == Abi::Hsa).then(|| u32::from(self.header.e_ident.abi_version) + 2)
    }

    /// Whether a linker wrote it.
    pub fn is_linked(&self) -> bool {
        self.header.e_type(LE) != elf::ET_REL
    }

    /// The code and its functions.
    ///
    /// # Errors
    /// If its symbols, relocations or descriptors are damaged.
    pub fn module(&self) -> Result<Module, ObjectError> {
        self.module_with_wave(None)
    }

    /// As [`CodeObject::module`], with the wave size of those functions for which the file states none.
    ///
    /// # Errors
    /// If its symbols, relocations or descriptors are damaged.
    pub fn module_with_wave(&self, wave: Option<WaveSize>) -> Result<Module, ObjectError> {
        let symbols = self.symbols()?;
        let relocations = self.relocations()?;
        let mut code: Vec<_> = self.sections.iter().filter(|s| s.is_code && !s.bytes.is_empty()).collect();
        code.sort_by_key(|section| section.address);
        if let Some([first, second]) = code.array_windows().find(|[a, b]| a.address + a.size > b.address) {
            return Err(error::malformed(format!("section {}", second.name), format!("it overlaps {}", first.name)));
        }
        let mut sections = Vec::new();
        for section in &code {
            let bytes = self.relocated(section.index, &relocations)?.into_owned();
            sections.push(Section { name: section.name.to_string(), address: section.address, bytes });
        }
        let mut unresolved: Vec<u64> = relocations
            .iter()
            .filter(|relocation| self.sections[relocation.section].is_code && relocation.value().is_none())
            .map(|relocation| relocation.address)
            .collect();
        unresolved.sort_unstable();

        let functions::Division { target, functions, data } =
            functions::find(self, &code, &sections, &symbols, &relocations, wave)?;
        if functions.is_empty() {
            return Err(ObjectError::NoCode);
        }
        let (fill, other_builds, image_details, frame_requests) = Default::default();
        let mut module =
            Module { target, sections, functions, unresolved, fill, data, other_builds, image_details, frame_requests };
        module.read_workgroup_sizes(self.metadata().ok().flatten());
        Ok(module)
    }
}
