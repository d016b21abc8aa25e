//! What a listing shows beside instructions: sections, symbols, relocations and notes.

use super::yaml;
use crate::Descriptor;
use crate::Module;
use crate::descriptor::ENTRY_OFFSET;
use crate::object::{
    Abi, Binding, CodeObject, ObjectError, Relocation, RelocationKind, SectionInfo, SymbolKind, Visibility,
};
use hashbrown::{HashMap, HashSet};
use std::fmt::Write;
use std::ops::Range;

const NT_AMD_PAL_METADATA: u32 = 12;

pub(super) struct Section<'a> {
    /// The line that opens it.
    pub directive: String,
    pub address: u64,
    pub size: u64,
    pub align: u64,
    /// Empty if it is all zeros.
    pub bytes: &'a [u8],
    pub is_code: bool,
    /// Its symbols, by address.
    pub symbols: Vec<Symbol>,
    /// The data in it, if it is code: by address, and without overlap.
    pub data: Vec<Range<u64>>,
}

impl Section<'_> {
    pub fn range(&self) -> Range<u64> {
        self.address..self.address + self.size
    }
}

pub(super) struct Symbol {
    /// As the assembler reads it, and unlike any other.
    pub name: String,
    pub address: u64,
    pub size: u64,
    pub kind: SymbolKind,
    pub binding: Binding,
    pub visibility: Visibility,
}

/// What a relocation refers to.
#[derive(Clone)]
pub(super) enum Referent {
    Address(u64),
    Named(String),
}

/// A value that the linker or the loader computes from a symbol.
#[derive(Clone)]
pub(super) struct Link {
    pub kind: RelocationKind,
    pub referent: Referent,
    pub addend: i64,
}

/// Bytes of a data section that are written as something other than numbers.
pub(super) enum Special {
    Link(Link),
    /// A whole `.amdhsa_kernel` block, which defines the descriptor's symbol too.
    Descriptor(String),
}

#[derive(Default)]
pub(super) struct Links {
    /// The links of instructions, by the address of what each one fills in.
    pub in_code: HashMap<u64, Link>,
    pub in_data: std::collections::BTreeMap<u64, Special>,
    /// The entries of the global offset table, which the next link makes again.
    pub got: HashMap<u64, Referent>,
}

pub(super) struct Contents<'a> {
    pub abi: Abi,
    pub version: Option<u32>,
    /// The code, and then the data: a descriptor takes its binding from the code's symbol.
    pub sections: Vec<Section<'a>>,
    /// The indexes of the sections that are not empty, by address.
    by_address: Vec<usize>,
    pub links: Links,
    /// What follows the sections.
    pub trailer: String,
}

/// Gives each symbol a name that both assemblers read, that is safe on a terminal, and that is its own.
#[derive(Default)]
struct Names(HashSet<String>);

impl Names {
    fn unique(&mut self, name: &str) -> String {
        let mut name = if name.starts_with(".L") { format!("${name}") } else { name.to_owned() };
        while !self.0.insert(spelled(&name)) {
            write!(name, ".{}", self.0.len()).ok();
        }
        spelled(&name)
    }
}

fn spelled(name: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '$');
    if name.chars().all(is_plain) && name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') {
        return name.to_owned();
    }
    format!("\"{}\"", name.replace(|c: char| super::is_unprintable(c) || matches!(c, '"' | '\\'), "?"))
}

fn directive(name: &str, flags: &str, kind: &str) -> String {
    if name == ".text" { name.to_owned() } else { format!(".section {},\"{flags}\",@{kind}", spelled(name)) }
}

fn descriptor_block(name: &str, module: &Module, descriptor: &Descriptor) -> Option<String> {
    let mut block = format!("\t.amdhsa_kernel {name}\n");
    for (directive, value) in descriptor.directives(&module.target)? {
        writeln!(block, "\t\t.amdhsa_{directive} {value}").ok();
    }
    Some(block + "\t.end_amdhsa_kernel\n")
}

impl<'a> Contents<'a> {
    fn new(abi: Abi, version: Option<u32>, sections: Vec<Section<'a>>) -> Contents<'a> {
        let mut by_address: Vec<usize> = (0..sections.len()).filter(|&index| sections[index].size > 0).collect();
        by_address.sort_by_key(|&index| sections[index].address);
        Contents { abi, version, sections, by_address, links: Links::default(), trailer: String::new() }
    }

    /// The section that holds `address`, or that ends there.
    pub fn section_at(&self, address: u64) -> Option<usize> {
        let before = self.by_address.partition_point(|&index| self.sections[index].address <= address);
        let index = *self.by_address[..before].last()?;
        (address <= self.sections[index].range().end).then_some(index)
    }

    pub fn of_module(module: &'a Module) -> Contents<'a> {
        let section = |section: &'a crate::module::Section| Section {
            directive: directive(&section.name, "ax", "progbits"),
            address: section.address,
            size: section.bytes.len() as u64,
            align: 1 << section.address.trailing_zeros().min(8),
            bytes: &section.bytes,
            is_code: true,
            symbols: Vec::new(),
            data: Vec::new(),
        };
        let is_hsa = module.functions.iter().any(|function| function.descriptor.is_some());
        let abi = if is_hsa { Abi::Hsa } else { Abi::Unspecified };
        let mut contents = Contents::new(abi, None, module.sections.iter().map(section).collect());
        let mut names = Names::default();
        for function in &module.functions {
            let Some(section) = contents.section_at(function.range.start) else { continue };
            let name = names.unique(&function.name);
            if let Some(block) = function.descriptor.and_then(|bytes| descriptor_block(&name, module, &bytes)) {
                write!(contents.trailer, "\n\t.rodata\n\t.p2align 6\n{block}").ok();
            }
            contents.sections[section].symbols.push(Symbol {
                name,
                address: function.range.start,
                size: function.range.end - function.range.start,
                kind: SymbolKind::Function,
                binding: if function.is_entry { Binding::Global } else { Binding::Local },
                visibility: Visibility::Default,
            });
        }
        contents
    }

    pub fn of_object(object: &CodeObject<'a>, module: &'a Module) -> Result<Contents<'a>, ObjectError> {
        let is_rebuilt = |section: &SectionInfo<'_>| matches!(&*section.name, ".got" | ".eh_frame" | ".eh_frame_hdr");
        let is_shown = |s: &&SectionInfo<'_>| s.is_code && !s.bytes.is_empty() || s.is_data && !is_rebuilt(s);
        let mut shown: Vec<&SectionInfo<'a>> = object.sections().iter().filter(is_shown).collect();
        shown.sort_by_key(|section| (!section.is_code, section.address));
        let indexes: HashMap<usize, usize> = shown.iter().enumerate().map(|(at, info)| (info.index, at)).collect();
        let sections = shown.iter().map(|info| section(info, module)).collect();
        let mut contents = Contents::new(object.abi(), object.version(), sections);

        let mut symbols = object.symbols()?;
        // Exported symbols keep their names if local ones have the same.
        symbols.sort_by_key(|symbol| symbol.binding);
        let mut names = Names::default();
        for symbol in symbols.iter().filter(|symbol| !symbol.name.is_empty()) {
            let (address, size, kind) = (symbol.address, symbol.size, symbol.kind);
            if let Some(&index) = symbol.section.and_then(|section| indexes.get(&section)) {
                let (name, binding, visibility) = (names.unique(&symbol.name), symbol.binding, symbol.visibility);
                let section = &mut contents.sections[index];
                if (section.address..=section.range().end).contains(&address) {
                    section.symbols.push(Symbol { name, address, size, kind, binding, visibility });
                }
            } else if kind == SymbolKind::Absolute && symbol.binding != Binding::Local {
                let name = names.unique(&symbol.name);
                writeln!(contents.trailer, "\t.globl {name}\n\t.set {name}, {address:#x}").ok();
            } else if kind == SymbolKind::Common {
                writeln!(contents.trailer, "\t.amdgpu_lds {}, {size}, {address}", spelled(&symbol.name)).ok();
            }
        }
        for section in &mut contents.sections {
            section.symbols.sort_by_key(|symbol| symbol.address);
            section.data = data_ranges(section, module);
        }
        for relocation in object.relocations()? {
            contents.add_relocation(&relocation, &object.sections()[relocation.section]);
        }
        contents.add_descriptors(module, &mut names);
        contents.add_notes(object)?;
        Ok(contents)
    }

    fn add_relocation(&mut self, relocation: &Relocation<'_>, section: &SectionInfo<'_>) {
        let (referent, addend) = match &relocation.symbol {
            None => (Referent::Address(relocation.addend as u64), 0),
            Some(symbol) if symbol.section.is_some() && symbol.binding == Binding::Local => {
                (Referent::Address(symbol.address), relocation.addend)
            }
            Some(symbol) if symbol.section.is_some() && self.section_at(symbol.address).is_none() => return,
            Some(symbol) => (Referent::Named(spelled(&symbol.name)), relocation.addend),
        };
        if section.name == ".got" {
            self.links.got.insert(relocation.address, referent);
        } else if !matches!(referent, Referent::Address(address) if self.section_at(address).is_none()) {
            let link = Link { kind: relocation.kind, referent, addend };
            if section.is_code {
                self.links.in_code.insert(relocation.address, link);
            } else {
                self.links.in_data.insert(relocation.address, Special::Link(link));
            }
        }
    }

    /// Writes a descriptor as directives if they give its bytes, and otherwise links its entry offset.
    fn add_descriptors(&mut self, module: &Module, names: &mut Names) {
        let mut places = HashMap::new();
        for section in self.sections.iter().filter(|section| !section.is_code) {
            places.extend(section.symbols.iter().map(|symbol| (symbol.name.clone(), symbol.address)));
        }
        let mut replaced = HashSet::new();
        for function in &module.functions {
            let (name, own_name) = (spelled(&function.name), spelled(&format!("{}.kd", function.name)));
            let (Some(descriptor), Some(&address)) = (function.descriptor, places.get(&own_name)) else { continue };
            let Some(index) = self.section_at(function.range.start) else { continue };
            let symbols = &mut self.sections[index].symbols;
            let start = function.range.start;
            let first = symbols.partition_point(|symbol| symbol.address < start);
            let mut has_name = symbols[first..].iter().take_while(|s| s.address == start).any(|s| s.name == name);
            if !has_name && names.0.insert(name.clone()) {
                let (size, kind) = (function.range.end - start, SymbolKind::Function);
                let (name, binding, visibility) = (name.clone(), Binding::Global, Visibility::Protected);
                symbols.insert(first, Symbol { name, address: start, size, kind, binding, visibility });
                has_name = true;
            }
            // The runtime finds a kernel by its descriptor, which is exported only if the code is.
            let is_exported = |s: &Symbol| s.name == name && s.binding != Binding::Local;
            has_name &= symbols[first..].iter().take_while(|s| s.address == start).any(is_exported);
            let field = address + ENTRY_OFFSET as u64;
            match descriptor_block(&name, module, &descriptor).filter(|_| has_name) {
                Some(block) => {
                    self.links.in_data.remove(&field);
                    self.links.in_data.insert(address, Special::Descriptor(block));
                    replaced.insert(own_name);
                }
                None => {
                    let (referent, addend) = (Referent::Address(start), ENTRY_OFFSET as i64);
                    let link = Link { kind: RelocationKind::Rel64, referent, addend };
                    self.links.in_data.insert(field, Special::Link(link));
                }
            }
        }
        self.sections.iter_mut().for_each(|section| section.symbols.retain(|symbol| !replaced.contains(&symbol.name)));
    }

    fn add_notes(&mut self, object: &CodeObject<'_>) -> Result<(), ObjectError> {
        if let Some(metadata) = object.metadata()? {
            let name = if self.abi == Abi::Pal { "amdgpu_pal_metadata" } else { "amdgpu_metadata" };
            writeln!(self.trailer, "\n\t.{name}\n---\n{}...\n\t.end_{name}", yaml::of(metadata)?).ok();
        }
        for note in object.notes()?.iter().filter(|note| note.owner == b"AMD" && note.kind == NT_AMD_PAL_METADATA) {
            let words = note.bytes.as_chunks().0.iter().map(|&word| format!("{:#x}", u32::from_le_bytes(word)));
            writeln!(self.trailer, "\t.amd_amdgpu_pal_metadata {}", words.collect::<Vec<_>>().join(",")).ok();
        }
        Ok(())
    }
}

fn section<'a>(info: &SectionInfo<'a>, module: &'a Module) -> Section<'a> {
    let relocated = module.bytes_from(info.address).filter(|_| info.is_code);
    let bytes = relocated.and_then(|bytes| bytes.get(..info.bytes.len())).unwrap_or(info.bytes);
    let flags = match (info.is_code, info.is_writable) {
        (true, _) => "ax",
        (_, true) => "aw",
        _ => "a",
    };
    Section {
        directive: directive(&info.name, flags, if bytes.len() as u64 == info.size { "progbits" } else { "nobits" }),
        address: info.address,
        size: info.size,
        align: info.align,
        bytes,
        is_code: info.is_code,
        symbols: Vec::new(),
        data: Vec::new(),
    }
}

/// The object symbols inside functions. What lies between functions is never read as code.
fn data_ranges(section: &Section<'_>, module: &Module) -> Vec<Range<u64>> {
    let mut ranges: Vec<Range<u64>> = Vec::new();
    for symbol in section.symbols.iter().filter(|symbol| symbol.kind == SymbolKind::Object && symbol.size > 0) {
        let Some(function) = module.function_at(symbol.address) else { continue };
        let start = symbol.address.max(ranges.last().map_or(0, |last| last.end));
        let end = symbol.address.saturating_add(symbol.size).min(module.functions[function].range.end);
        if start < end {
            ranges.push(start..end);
        }
    }
    ranges
}
