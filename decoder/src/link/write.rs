//! Writes a linked image as an ELF file.

use super::layout::{Content, Output, PAGE, Segment, encoder};
use super::{Image, LinkError, Symbol, Value};
use crate::object::{Abi, Binding, RelocationKind, SymbolKind};
use crate::{Feature, Setting};
use hashbrown::HashMap;
use object::elf;
use object::write::elf::{FileHeader, FileHeaderLayout, ProgramHeader, Rel, SectionHeader, Sym};

const DEFAULT_VERSION: u32 = 6;
const STT_AMDGPU_HSA_KERNEL: elf::SymbolType = elf::SymbolType(10);

impl From<object::write::Error> for LinkError {
    fn from(error: object::write::Error) -> LinkError {
        LinkError::Elf(error.to_string())
    }
}

/// A string table whose size is the sum of its strings, as the layout assumes.
struct Strings(Vec<u8>);

impl Strings {
    fn new() -> Strings {
        Strings(vec![0])
    }

    fn add(&mut self, name: &str) -> u32 {
        let offset = self.0.len() as u32;
        self.0.extend(name.bytes().chain([0]));
        offset
    }
}

struct Writer<'a> {
    image: &'a Image,
    /// The index of the section header for each section of the input.
    section_indexes: Vec<Option<u32>>,
    relocations: Vec<Rel>,
    out: Vec<u8>,
}

impl Image {
    pub fn write(&self) -> Result<Vec<u8>, LinkError> {
        let outputs = &self.layout.outputs;
        if outputs.len() + 4 >= elf::SHN_LORESERVE.into() {
            return Err(LinkError::Elf("too many sections".into()));
        }
        let mut section_indexes = vec![None; self.object.sections.len()];
        for (index, output) in outputs.iter().enumerate() {
            output.inputs.iter().for_each(|&input| section_indexes[input] = Some(index as u32 + 1));
        }
        let header = self.file_header()?;
        let mut writer = Writer { image: self, section_indexes, relocations: self.load_time()?, out: Vec::new() };
        writer.out.resize(encoder().file_header_size() as usize, 0);
        writer.program_headers();

        let mut names = Strings::new();
        let mut headers = Vec::new();
        for output in outputs {
            writer.out.resize(output.offset as usize, 0);
            let header = writer.section(output)?;
            let (sh_addr, sh_offset, sh_size, sh_addralign) =
                (output.address, output.offset, output.size, output.align);
            let sh_name = names.add(&output.name);
            headers.push(SectionHeader { sh_name, sh_addr, sh_offset, sh_size, sh_addralign, ..header });
            debug_assert!(writer.out.len() as u64 <= output.offset + output.size, "{} outgrew its place", output.name);
            writer.out.resize((output.offset + output.file_size()) as usize, 0);
        }

        let (symbols, strings, locals) = writer.symbol_table();
        let [symtab, strtab, shstrtab] = [".symtab", ".strtab", ".shstrtab"].map(|name| names.add(name));
        let mut out = writer.out;
        for (sh_name, bytes, header) in [
            (symtab, symbols, encoder().symtab_section_header(outputs.len() as u32 + 2, locals)),
            (strtab, strings.0, encoder().strtab_section_header()),
            (shstrtab, names.0, encoder().strtab_section_header()),
        ] {
            out.resize(out.len().next_multiple_of(8), 0);
            headers.push(SectionHeader { sh_name, sh_offset: out.len() as u64, sh_size: bytes.len() as u64, ..header });
            out.extend(bytes);
        }
        out.resize(out.len().next_multiple_of(8), 0);
        let layout = FileHeaderLayout {
            e_phoff: encoder().file_header_size(),
            segment_num: self.layout.program_header_count() as u32,
            e_shoff: out.len() as u64,
            section_num: headers.len() as u32 + 1,
            shstrtab_index: headers.len() as u32,
        };
        encoder().null_section_header(&mut out, &layout);
        headers.iter().for_each(|header| encoder().section_header(&mut out, header));
        encoder().file_header(&mut &mut out[..], &header, &layout)?;
        Ok(out)
    }

    fn file_header(&self) -> Result<FileHeader, LinkError> {
        let target = self.object.target;
        let version = self.object.version.unwrap_or(DEFAULT_VERSION);
        let (os_abi, abi_version) = match self.object.abi {
            Abi::Pal => (65, 0),
            Abi::Mesa => (66, 0),
            Abi::Unspecified => (0, 0),
            Abi::Hsa if version < 4 => return Err(LinkError::Version(version)),
            Abi::Hsa => (64, version as u8 - 2),
        };
        let setting = |is_present: bool, setting| match setting {
            _ if !is_present => 0,
            Setting::Any => 1,
            _ if abi_version == 0 => u32::from(setting == Setting::On),
            Setting::Off => 2,
            Setting::On => 3,
        };
        let xnack = match target.has(Feature::XnackAlways) {
            // LLVM 22 writes "any", and later LLVM "unsupported".
            true => u32::from(abi_version == 0 || !self.object.is_later_llvm),
            false => setting(target.has(Feature::Xnack), target.xnack),
        } << 8;
        let sramecc = setting(target.has(Feature::Sramecc), target.sramecc) << if abi_version == 0 { 9 } else { 10 };
        let generic_version = u32::from(target.processor.is_generic()) << 24;
        Ok(FileHeader {
            os_abi: elf::OsAbi(os_abi),
            abi_version,
            e_type: elf::ET_DYN,
            e_machine: elf::EM_AMDGPU,
            e_entry: 0,
            e_flags: elf::FileFlags(u32::from(target.processor.elf_machine) | xnack | sramecc | generic_version),
        })
    }

    /// The relocations for the loader, those that need no symbol first.
    fn load_time(&self) -> Result<Vec<Rel>, LinkError> {
        let symbols = &self.object.symbols;
        let name = |symbol: usize| symbols[symbol].name.to_string();
        let mut relative = self.object.relocations.iter().filter(|r| !r.uses_got() && !r.is_absolute());
        if let Some(open) = relative.find(|r| symbols[r.symbol].value == Value::Undefined) {
            return Err(LinkError::Undefined(name(open.symbol)));
        }
        let indexes: HashMap<usize, u32> = self.layout.dynamic_symbols.iter().copied().zip(1..).collect();
        let got =
            self.layout.got.iter().filter_map(|&s| Some((self.layout.got_address(s)?, RelocationKind::Abs64, s, 0)));
        let others =
            self.layout.load_time.iter().map(|r| (self.address(r.section, r.offset), r.kind, r.symbol, r.addend));
        let mut relocations = Vec::new();
        for (r_offset, kind, symbol, addend) in got.chain(others) {
            let (kind, r_sym, r_addend) = match (self.symbol_address(symbol), indexes.get(&symbol)) {
                (Some(address), _) if kind == RelocationKind::Abs64 && symbols[symbol].is_fixed() => {
                    (RelocationKind::Relative64, 0, addend.wrapping_add_unsigned(address))
                }
                (_, Some(&index)) => (kind, index, addend),
                (Some(_), None) => return Err(LinkError::NotExported(name(symbol))),
                (None, None) => return Err(LinkError::Undefined(name(symbol))),
            };
            relocations.push(Rel { r_offset, r_sym, r_type: elf::RelocationType(kind as u32), r_addend });
        }
        relocations.sort_by_key(|relocation| (relocation.r_sym, relocation.r_offset));
        Ok(relocations)
    }
}

impl Writer<'_> {
    fn program_headers(&mut self) {
        let layout = &self.image.layout;
        let (read, write, execute) = (elf::PF_R, elf::PF_R | elf::PF_W, elf::PF_R | elf::PF_X);
        let mut add = |p_type, p_flags, p_align, [p_offset, p_vaddr, p_filesz, p_memsz]: [u64; 4]| {
            let header =
                ProgramHeader { p_type, p_flags, p_offset, p_vaddr, p_paddr: p_vaddr, p_filesz, p_memsz, p_align };
            encoder().program_header(&mut self.out, &header);
        };
        let extent = |run: &[Output], from_start: bool| {
            let (offset, address) = if from_start { (0, 0) } else { (run[0].offset, run[0].address) };
            let stored = run.iter().filter(|output| output.file_size() > 0).map(|output| output.offset + output.size);
            let last = &run[run.len() - 1];
            [offset, address, stored.max().map_or(0, |end| end - offset), last.address + last.size - address]
        };
        let section = |content| layout.find(content).map(|output| extent(std::slice::from_ref(output), false));

        let start = encoder().file_header_size();
        let size = layout.program_header_count() as u64 * encoder().program_header_size();
        add(elf::PT_PHDR, read, 8, [start, start, size, size]);
        let mut relocated = [0; 4];
        for (segment, run) in layout.segments() {
            let mut extent = extent(run, segment == Segment::ReadOnly);
            let flags = match segment {
                Segment::ReadOnly => read,
                Segment::Code => execute,
                Segment::Relocated | Segment::Writable => write,
            };
            if segment == Segment::Relocated {
                // Only whole pages can be made read-only.
                extent[3] = (extent[1] + extent[3]).next_multiple_of(PAGE) - extent[1];
                relocated = extent;
            }
            add(elf::PT_LOAD, flags, PAGE, extent);
        }
        add(elf::PT_DYNAMIC, write, 8, section(Content::Dynamic).unwrap_or_default());
        add(elf::PT_GNU_RELRO, read, 1, relocated);
        add(elf::PT_GNU_STACK, write, 0, [0; 4]);
        if let Some(notes) = section(Content::Notes) {
            add(elf::PT_NOTE, read, 4, notes);
        }
    }

    /// Writes a section, and returns its header without its name and place.
    fn section(&mut self, output: &Output) -> Result<SectionHeader, LinkError> {
        let (encoder, layout, object) = (encoder(), &self.image.layout, &self.image.object);
        let index =
            |content| layout.outputs.iter().position(|output| output.content == content).map_or(0, |at| at as u32 + 1);
        let plain = |sh_type, sh_flags| SectionHeader { sh_type, sh_flags, ..encoder.strtab_section_header() };
        let dynamic_name = |index: u32| object.symbols[layout.dynamic_symbols[index as usize - 1]].name.as_bytes();
        let count = layout.dynamic_symbols.len() as u32 + 1;
        Ok(match output.content {
            Content::Notes | Content::UnloadedNotes => {
                for note in &object.notes {
                    let words = [note.owner.len() as u32 + 1, note.bytes.len() as u32, note.kind];
                    self.out.extend(words.into_iter().flat_map(u32::to_le_bytes).chain(note.owner.bytes()).chain([0]));
                    self.out.resize(self.out.len().next_multiple_of(4), 0);
                    self.out.extend_from_slice(&note.bytes);
                    self.out.resize(self.out.len().next_multiple_of(4), 0);
                }
                plain(
                    elf::SHT_NOTE,
                    if output.content == Content::Notes { elf::SHF_ALLOC } else { elf::SectionFlags(0) },
                )
            }
            Content::DynamicSymbols => {
                let (symbols, _) = self.symbols(&layout.dynamic_symbols);
                self.out.extend(symbols);
                encoder.dynsym_section_header(index(Content::DynamicStrings), 1)
            }
            Content::DynamicStrings => {
                let (_, Strings(names)) = self.symbols(&layout.dynamic_symbols);
                self.out.extend(names);
                encoder.dynstr_section_header()
            }
            Content::GnuHash => {
                let table = layout.gnu_hash();
                encoder.gnu_hash_table(&mut self.out, &table, |at| elf::gnu_hash(dynamic_name(table.symbol_base + at)));
                encoder.gnu_hash_section_header(index(Content::DynamicSymbols))
            }
            Content::Hash => {
                encoder.hash_table(&mut self.out, count, count, |at| (at > 0).then(|| elf::hash(dynamic_name(at))));
                encoder.hash_section_header(index(Content::DynamicSymbols))
            }
            Content::Relocations => {
                self.relocations.iter().for_each(|relocation| encoder.relocation(&mut self.out, true, relocation));
                let sh_link = index(Content::DynamicSymbols);
                SectionHeader { sh_link, sh_flags: elf::SHF_ALLOC, ..encoder.relocation_section_header(true) }
            }
            Content::Dynamic => {
                self.dynamic()?;
                encoder.dynamic_section_header(index(Content::DynamicStrings))
            }
            Content::Zeros => plain(elf::SHT_NOBITS, elf::SHF_ALLOC | elf::SHF_WRITE),
            content => {
                self.out.extend(self.image.contents(output));
                let flags = match content.segment() {
                    None => elf::SectionFlags(0),
                    Some(Segment::ReadOnly) => elf::SHF_ALLOC,
                    Some(Segment::Code) => elf::SHF_ALLOC | elf::SHF_EXECINSTR,
                    Some(_) => elf::SHF_ALLOC | elf::SHF_WRITE,
                };
                plain(elf::SHT_PROGBITS, flags)
            }
        })
    }

    fn dynamic(&mut self) -> Result<(), LinkError> {
        let (encoder, layout) = (encoder(), &self.image.layout);
        let address = |content| layout.find(content).map_or(0, |output| output.address);
        let size = |content| layout.find(content).map_or(0, |output| output.size);
        let mut tags = Vec::new();
        if !self.relocations.is_empty() {
            tags.extend([
                (elf::DT_RELA, address(Content::Relocations)),
                (elf::DT_RELASZ, size(Content::Relocations)),
                (elf::DT_RELAENT, encoder.rel_size(true)),
            ]);
            let relative = self.relocations.partition_point(|relocation| relocation.r_sym == 0) as u64;
            tags.extend((relative > 0).then_some((elf::DT_RELACOUNT, relative)));
        }
        tags.extend([
            (elf::DT_SYMTAB, address(Content::DynamicSymbols)),
            (elf::DT_SYMENT, encoder.sym_size()),
            (elf::DT_STRTAB, address(Content::DynamicStrings)),
            (elf::DT_STRSZ, size(Content::DynamicStrings)),
            (elf::DT_GNU_HASH, address(Content::GnuHash)),
            (elf::DT_HASH, address(Content::Hash)),
            (elf::DT_NULL, 0),
        ]);
        Ok(tags.into_iter().try_for_each(|(tag, value)| encoder.dynamic(&mut self.out, tag, value))?)
    }

    /// `.symtab`, its strings, and the index of its first symbol that is not local.
    fn symbol_table(&self) -> (Vec<u8>, Strings, u32) {
        let all = &self.image.object.symbols;
        let is_kept = |symbol: &Symbol| match symbol.value {
            Value::At(section, _) => symbol.is_listed && self.section_indexes[section].is_some(),
            _ => symbol.is_listed,
        };
        let mut listed: Vec<usize> = (0..all.len()).filter(|&index| is_kept(&all[index])).collect();
        listed.sort_by_key(|&index| all[index].is_dynamic());
        let (symbols, strings) = self.symbols(&listed);
        (symbols, strings, listed.partition_point(|&index| !all[index].is_dynamic()) as u32 + 1)
    }

    fn symbols(&self, indexes: &[usize]) -> (Vec<u8>, Strings) {
        let (mut table, mut strings) = (Vec::new(), Strings::new());
        encoder().null_symbol(&mut table);
        for &index in indexes {
            let symbol = &self.image.object.symbols[index];
            let binding = match symbol.binding {
                _ if !symbol.is_dynamic() => elf::STB_LOCAL,
                Binding::Weak => elf::STB_WEAK,
                _ => elf::STB_GLOBAL,
            };
            let kind = match symbol.kind {
                SymbolKind::Function => elf::STT_FUNC,
                SymbolKind::KernelHeader => STT_AMDGPU_HSA_KERNEL,
                SymbolKind::Object => elf::STT_OBJECT,
                _ => elf::STT_NOTYPE,
            };
            let (section, st_shndx) = match symbol.value {
                Value::At(section, _) => (self.section_indexes[section], elf::SHN_ABS),
                Value::Absolute(_) => (None, elf::SHN_ABS),
                Value::Undefined => (None, elf::SHN_UNDEF),
            };
            let entry = Sym {
                section,
                st_name: strings.add(&symbol.name),
                st_info: elf::SymbolInfo::new(binding, kind),
                st_other: elf::SymbolOther(symbol.visibility as u8),
                st_shndx,
                st_value: self.image.symbol_address(index).unwrap_or(0),
                st_size: symbol.size,
            };
            encoder().symbol(&mut table, &entry);
        }
        (table, strings)
    }
}
