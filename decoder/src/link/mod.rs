//! Links one assembled file into a shared code object.
//!
//! The layout is that of `ld.lld -shared`, so that distances between sections, and with them the
//! literals of PC-relative code, come out the same.

mod layout;
mod write;

use crate::Target;
use crate::module;
use crate::object::{Abi, Binding, RelocationKind, SymbolKind, Visibility};
use layout::Layout;
use std::sync::Arc;

/// Why no code object can be written.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LinkError {
    /// The loader can't supply this symbol in the way that the code refers to it.
    #[error("`{0}` is not defined")]
    Undefined(String),
    /// A 32-bit absolute address can be relocated only through a dynamic symbol.
    #[error("the absolute address of `{0}` is known only at load time; export it, or use `@rel32@lo` and `@rel32@hi`")]
    NotExported(String),
    /// No current runtime loads it.
    #[error("code object version {0} can be checked, but only versions 4 to 6 can be written")]
    Version(u32),
    /// The ELF writer refused.
    #[error("can't write the ELF file: {0}")]
    Elf(String),
}

/// A section of the input.
#[derive(Clone, Debug)]
pub(crate) struct Section {
    pub name: String,
    pub bytes: Vec<u8>,
    pub align: u64,
    pub is_loaded: bool,
    pub is_code: bool,
    pub is_writable: bool,
    /// Whether it takes no room in the file.
    pub is_zeroed: bool,
}

impl Section {
    /// DWARF is left out, since it is of no use without the line and frame tables that we don't build.
    pub fn is_debug(&self) -> bool {
        !self.is_loaded && self.name.starts_with(".debug_")
    }
}

/// Whether `name` is `family`, or that with a suffix as in `.text.f`.
pub(crate) fn is_named(name: &str, family: &str) -> bool {
    name.strip_prefix(family).is_some_and(|suffix| suffix.is_empty() || suffix.starts_with('.'))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Value {
    Undefined,
    Absolute(u64),
    /// A section and an offset.
    At(usize, u64),
}

#[derive(Clone, Debug)]
pub(crate) struct Symbol {
    pub name: Arc<str>,
    pub value: Value,
    pub size: u64,
    pub kind: SymbolKind,
    pub binding: Binding,
    pub visibility: Visibility,
    /// Whether it goes into the symbol table.
    pub is_listed: bool,
}

impl Symbol {
    fn is_dynamic(&self) -> bool {
        let is_visible = matches!(self.visibility, Visibility::Default | Visibility::Protected);
        self.is_listed && self.binding != Binding::Local && is_visible
    }

    /// Whether the loader needs no more than the load address to find it.
    fn is_fixed(&self) -> bool {
        self.value != Value::Undefined && !(self.is_dynamic() && self.visibility == Visibility::Default)
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Relocation {
    pub section: usize,
    pub offset: u64,
    pub kind: RelocationKind,
    pub symbol: usize,
    pub addend: i64,
}

impl Relocation {
    fn uses_got(&self) -> bool {
        matches!(self.kind, RelocationKind::GotPcRel | RelocationKind::GotPcRel32Lo | RelocationKind::GotPcRel32Hi)
    }

    fn is_absolute(&self) -> bool {
        use RelocationKind::{Abs32, Abs32Hi, Abs32Lo, Abs64};
        matches!(self.kind, Abs32 | Abs32Lo | Abs32Hi | Abs64)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Note {
    pub owner: &'static str,
    pub kind: u32,
    pub bytes: Vec<u8>,
}

/// What the assembler hands over.
#[derive(Clone, Debug)]
pub(crate) struct Object {
    pub target: Target,
    pub abi: Abi,
    pub version: Option<u32>,
    /// Whether to write it as LLVM after 22 does.
    pub is_later_llvm: bool,
    pub sections: Vec<Section>,
    pub symbols: Vec<Symbol>,
    pub relocations: Vec<Relocation>,
    pub notes: Vec<Note>,
}

/// An object that is laid out and relocated.
#[derive(Clone, Debug)]
pub(crate) struct Image {
    pub object: Object,
    layout: Layout,
}

impl Image {
    /// Fails with the section and offset of a branch that can't reach another section.
    pub fn link(object: Object) -> Result<Image, (usize, u64)> {
        let mut image = Image { layout: Layout::of(&object), object };
        for index in 0..image.object.relocations.len() {
            let relocation = image.object.relocations[index];
            // The loader fills these in. Code gets them now too, since it is analysed as loaded.
            let section = &image.object.sections[relocation.section];
            if relocation.is_absolute() && section.is_loaded && !section.is_code {
                continue;
            }
            let target = match image.layout.got_address(relocation.symbol) {
                Some(entry) if relocation.uses_got() => entry,
                _ => match image.symbol_address(relocation.symbol) {
                    Some(address) => address,
                    None => continue,
                },
            };
            let absolute = target.wrapping_add_signed(relocation.addend);
            let relative = absolute.wrapping_sub(image.address(relocation.section, relocation.offset));
            let value = match relocation.kind {
                RelocationKind::Abs32Hi => absolute >> 32,
                _ if relocation.is_absolute() => absolute,
                RelocationKind::Rel32Hi | RelocationKind::GotPcRel32Hi => relative >> 32,
                RelocationKind::Rel16 => {
                    let words = i16::try_from(relative.wrapping_sub(4) as i64 / 4);
                    words.map_err(|_| (relocation.section, relocation.offset))? as u64
                }
                _ => relative,
            };
            let size = relocation.kind.size();
            let bytes = &mut image.object.sections[relocation.section].bytes[relocation.offset as usize..];
            bytes[..size].copy_from_slice(&value.to_le_bytes()[..size]);
        }
        Ok(image)
    }

    /// The address of a place in a section of the input.
    pub fn address(&self, section: usize, offset: u64) -> u64 {
        self.layout.addresses[section].wrapping_add(offset)
    }

    fn symbol_address(&self, symbol: usize) -> Option<u64> {
        match self.object.symbols[symbol].value {
            Value::Undefined => None,
            Value::Absolute(value) => Some(value),
            Value::At(section, offset) => Some(self.address(section, offset)),
        }
    }

    /// The executable sections of the output.
    pub fn code(&self) -> Vec<module::Section> {
        let code = self.layout.outputs.iter().filter(|output| output.is_code() && output.size > 0);
        code.map(|output| module::Section {
            name: output.name.clone(),
            address: output.address,
            bytes: self.contents(output),
        })
        .collect()
    }

    fn contents(&self, output: &layout::Output) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(output.size as usize);
        for &input in &output.inputs {
            bytes.resize((self.layout.addresses[input] - output.address) as usize, 0);
            bytes.extend_from_slice(&self.object.sections[input].bytes);
        }
        bytes
    }

    /// The addresses in code whose values depend on the loader, sorted.
    pub fn unresolved(&self) -> Vec<u64> {
        let in_code = self.object.relocations.iter().filter(|r| self.object.sections[r.section].is_code);
        let open = in_code.filter(|r| r.uses_got() || self.symbol_address(r.symbol).is_none());
        let mut addresses: Vec<u64> = open.map(|r| self.address(r.section, r.offset)).collect();
        addresses.sort_unstable();
        addresses
    }
}
