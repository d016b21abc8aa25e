//! Sections, symbols and notes.

use super::error::{self, ObjectError};
use super::{CodeObject, Elf, LE};
use object::elf;
use object::read::SymbolIndex;
use object::read::elf::{FileHeader, SectionHeader, SectionTable, Sym, SymbolTable};
use std::borrow::Cow;

pub(crate) const NT_AMDGPU_METADATA: u32 = 32;
const STT_AMDGPU_HSA_KERNEL: u8 = 10;
const SHN_AMDGPU_LDS: u16 = 0xff00;

/// The GPU's virtual addresses are far below this, and sums of such addresses don't overflow.
const MAX_ADDRESS: u64 = 1 << 60;

/// A section of a code object.
#[derive(Clone, Debug)]
pub struct SectionInfo<'a> {
    /// Its index in [`CodeObject::sections`], as in the file.
    pub index: usize,
    /// Its name in the file, such as `.rodata`.
    pub name: Cow<'a, str>,
    /// Its address; zero if it is not loaded.
    pub address: u64,
    /// Its size in memory.
    pub size: u64,
    /// The alignment of its address.
    pub align: u64,
    /// Its contents before relocation; empty for `.bss`.
    pub bytes: &'a [u8],
    /// Whether it is executable.
    pub is_code: bool,
    /// Whether it holds the program's data, such as `.rodata` or `.bss`. The linker's tables don't.
    pub is_data: bool,
    /// Whether the program may write it.
    pub is_writable: bool,
}

/// A symbol of a code object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Symbol<'a> {
    /// Its name, as it is stored.
    pub name: Cow<'a, str>,
    /// Its address, or its value if it is absolute.
    pub address: u64,
    /// Its size, or zero if none is given.
    pub size: u64,
    /// The index of the section that holds it.
    pub section: Option<usize>,
    /// What it names.
    pub kind: SymbolKind,
    /// Which files see it.
    pub binding: Binding,
    /// Which code objects see it.
    pub visibility: Visibility,
}

/// What a symbol names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolKind {
    /// The start of a function (`STT_FUNC`).
    Function,
    /// A kernel that starts with an `amd_kernel_code_t`, as in code object version 2.
    KernelHeader,
    /// The start of data (`STT_OBJECT`).
    Object,
    /// A place with no type.
    Label,
    /// The start of a section.
    Section,
    /// A plain number, which belongs to no section.
    Absolute,
    /// A variable that the linker places in LDS or `.bss`; its address is its alignment.
    Common,
    /// Something in another file.
    Undefined,
}

/// A symbol's ELF binding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs, reason = "named as in ELF")]
pub enum Binding {
    Global,
    Weak,
    Local,
}

/// A symbol's ELF visibility.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "named as in ELF")]
pub enum Visibility {
    Default,
    Internal,
    Hidden,
    Protected,
}

/// An ELF note.
#[derive(Clone, Copy, Debug)]
pub struct Note<'a> {
    /// Its name, such as `AMDGPU`.
    pub owner: &'a [u8],
    /// Its `n_type`, whose meaning depends on its owner.
    pub kind: u32,
    /// Its contents, without the padding after them.
    pub bytes: &'a [u8],
}

/// Bounds the bytes that the entries of a table refer to. They may all refer to the same ones, so
/// that a small file would otherwise take quadratic time and memory.
pub(super) struct Budget(usize);

impl Budget {
    pub(super) fn of(data: &[u8]) -> Budget {
        Budget(data.len().saturating_mul(64))
    }

    pub(super) fn spend(&mut self, part: &str, bytes: usize) -> Result<(), ObjectError> {
        let left = self.0.checked_sub(bytes);
        self.0 = left.ok_or_else(|| error::malformed(part, "its entries refer to over 64 times the file's size"))?;
        Ok(())
    }
}

/// Checks each section against the file, and gives it an address.
pub(super) fn lay_out<'a>(
    header: &Elf,
    table: &SectionTable<'a, Elf>,
    data: &'a [u8],
) -> Result<Vec<SectionInfo<'a>>, ObjectError> {
    let mut budget = Budget::of(data);
    let mut next = 0_u64;
    let mut sections = Vec::with_capacity(table.len());
    for (index, section) in table.iter().enumerate() {
        let name = table.section_name(LE, section).map_err(error::within("a section's name"))?;
        let name = String::from_utf8_lossy(name);
        let (kind, flags) = (section.sh_type(LE), section.sh_flags(LE).0);
        let (size, align) = (section.sh_size(LE), section.sh_addralign(LE).max(1));
        let bytes = match section.file_range(LE) {
            Some((offset, size)) if kind != elf::SHT_NULL => {
                error::check_fits(format_args!("section {name}"), offset, size, data.len() as u64)?;
                &data[offset as usize..][..size as usize]
            }
            _ => &[],
        };
        budget.spend("the section table", name.len() + bytes.len())?;

        let is_code = flags & elf::SHF_EXECINSTR.0 != 0;
        let is_loaded = is_code || flags & elf::SHF_ALLOC.0 != 0;
        let address = match (is_loaded, header.e_type(LE) == elf::ET_REL) {
            (false, _) => 0,
            (true, true) => next.checked_next_multiple_of(align).unwrap_or(u64::MAX),
            (true, false) => section.sh_addr(LE),
        };
        if address.saturating_add(size) > MAX_ADDRESS {
            return Err(error::malformed(format!("section {name}"), "it lies outside the address space"));
        }
        if is_loaded {
            next = address + size;
        }
        let is_program = (kind == elf::SHT_PROGBITS || kind == elf::SHT_NOBITS) && name != ".relro_padding";
        let is_data = is_loaded && !is_code && is_program;
        let is_writable = flags & elf::SHF_WRITE.0 != 0;
        sections.push(SectionInfo { index, name, address, size, align, bytes, is_code, is_data, is_writable });
    }
    Ok(sections)
}

pub(super) fn notes<'a>(table: &SectionTable<'a, Elf>, data: &'a [u8]) -> Result<Vec<Note<'a>>, ObjectError> {
    let mut found = Vec::new();
    for section in table.iter() {
        let Some(mut notes) = section.notes(LE, data).map_err(error::within("a note"))? else { continue };
        while let Some(note) = notes.next().map_err(error::within("a note"))? {
            found.push(Note { owner: note.name(), kind: note.n_type(LE).0, bytes: note.desc() });
        }
    }
    Ok(found)
}

impl<'a> CodeObject<'a> {
    /// Every section, in the order of the file.
    pub fn sections(&self) -> &[SectionInfo<'a>] {
        &self.sections
    }

    /// The notes of all sections, in the order of the file.
    ///
    /// # Errors
    /// If a section of notes is damaged.
    pub fn notes(&self) -> Result<Vec<Note<'a>>, ObjectError> {
        notes(&self.section_table, self.data)
    }

    /// The MessagePack metadata of HSA or PAL.
    ///
    /// # Errors
    /// If a section of notes is damaged.
    pub fn metadata(&self) -> Result<Option<&'a [u8]>, ObjectError> {
        let is_metadata = |note: &Note<'_>| note.owner == b"AMDGPU" && note.kind == NT_AMDGPU_METADATA;
        Ok(self.notes()?.into_iter().find(is_metadata).map(|note| note.bytes))
    }

    /// The symbols of `.symtab`, or of `.dynsym` in a stripped file, without those of files and sections.
    ///
    /// # Errors
    /// If the symbol table or its strings are damaged.
    pub fn symbols(&self) -> Result<Vec<Symbol<'a>>, ObjectError> {
        let mut budget = Budget::of(self.data);
        let mut symbols = Vec::with_capacity(self.symbol_table.len());
        for (index, raw) in self.symbol_table.enumerate().skip(1) {
            if raw.st_type() != elf::STT_FILE && raw.st_type() != elf::STT_SECTION {
                let symbol = self.symbol(&self.symbol_table, index)?;
                budget.spend("the symbol table", symbol.name.len())?;
                symbols.push(symbol);
            }
        }
        Ok(symbols)
    }

    pub(super) fn symbol(&self, table: &SymbolTable<'a, Elf>, index: SymbolIndex) -> Result<Symbol<'a>, ObjectError> {
        let wrong = |cause: &dyn ToString| error::malformed(format!("symbol {}", index.0), cause.to_string());
        let raw = table.symbol(index).map_err(|cause| wrong(&cause))?;
        let section = table.symbol_section(LE, raw, index).map_err(|cause| wrong(&cause))?;
        let section = section.map(|s| self.sections.get(s.0).ok_or_else(|| wrong(&"its section does not exist")));
        let section = section.transpose()?;
        let kind = match raw.st_type() {
            _ if raw.is_absolute(LE) => SymbolKind::Absolute,
            _ if raw.is_common(LE) || raw.st_shndx(LE).0 == SHN_AMDGPU_LDS => SymbolKind::Common,
            _ if section.is_none() => SymbolKind::Undefined,
            elf::STT_FUNC => SymbolKind::Function,
            elf::STT_OBJECT => SymbolKind::Object,
            elf::STT_SECTION => SymbolKind::Section,
            other if other.0 == STT_AMDGPU_HSA_KERNEL => SymbolKind::KernelHeader,
            _ => SymbolKind::Label,
        };
        let name = match section {
            Some(section) if kind == SymbolKind::Section => section.name.clone(),
            _ => String::from_utf8_lossy(table.symbol_name(LE, raw).map_err(|cause| wrong(&cause))?),
        };
        let base = section.filter(|_| !self.is_linked()).map_or(0, |section| section.address);
        Ok(Symbol {
            name,
            address: base.wrapping_add(raw.st_value(LE)),
            size: raw.st_size(LE),
            section: section.map(|section| section.index),
            kind,
            binding: match raw.st_bind() {
                elf::STB_LOCAL => Binding::Local,
                elf::STB_WEAK => Binding::Weak,
                _ => Binding::Global,
            },
            visibility: match raw.st_visibility() {
                elf::STV_INTERNAL => Visibility::Internal,
                elf::STV_HIDDEN => Visibility::Hidden,
                elf::STV_PROTECTED => Visibility::Protected,
                _ => Visibility::Default,
            },
        })
    }
}
