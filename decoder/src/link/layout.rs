//! Which sections and segments the output has, and where they go.

use super::{Object, Relocation, Value, is_named};
use crate::object::{Abi, RelocationKind};
use hashbrown::HashMap;
use object::LittleEndian;
use object::elf;
use object::write::elf::{Encoder, GnuHashTable};

pub(super) const PAGE: u64 = 0x1000;

pub(super) fn encoder() -> Encoder<LittleEndian> {
    Encoder::new(LittleEndian, true, elf::EM_AMDGPU)
}

/// What a section of the output holds, in the order of their addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Content {
    Notes,
    DynamicSymbols,
    GnuHash,
    Hash,
    DynamicStrings,
    Relocations,
    Constants,
    Code,
    RelocatedConstants,
    Dynamic,
    Got,
    Variables,
    Zeros,
    Unloaded,
    /// Only HSA's loader reads the notes from memory.
    UnloadedNotes,
}

/// A loadable segment. The loader makes `Relocated` read-only once it has filled it in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Segment {
    ReadOnly,
    Code,
    Relocated,
    Writable,
}

impl Content {
    pub fn segment(self) -> Option<Segment> {
        match self {
            Content::Unloaded | Content::UnloadedNotes => None,
            Content::Code => Some(Segment::Code),
            Content::RelocatedConstants | Content::Dynamic | Content::Got => Some(Segment::Relocated),
            Content::Variables | Content::Zeros => Some(Segment::Writable),
            _ => Some(Segment::ReadOnly),
        }
    }
}

/// A section of the output.
#[derive(Clone, Debug)]
pub(super) struct Output {
    pub name: String,
    pub content: Content,
    pub inputs: Vec<usize>,
    pub align: u64,
    pub size: u64,
    pub address: u64,
    pub offset: u64,
}

impl Output {
    fn new(name: &str, content: Content, align: u64, size: u64) -> Output {
        Output { name: name.to_owned(), content, inputs: Vec::new(), align, size, address: 0, offset: 0 }
    }

    pub fn is_code(&self) -> bool {
        self.content == Content::Code
    }

    pub fn file_size(&self) -> u64 {
        if self.content == Content::Zeros { 0 } else { self.size }
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Layout {
    pub outputs: Vec<Output>,
    /// The address of each section of the input.
    pub addresses: Vec<u64>,
    /// The symbols of `.dynsym`: the undefined ones, and then the others by their hash bucket.
    pub dynamic_symbols: Vec<usize>,
    pub undefined_count: usize,
    /// The symbols that have an entry in the global offset table, and the index of each.
    pub got: Vec<usize>,
    got_indexes: HashMap<usize, u64>,
    got_start: u64,
    /// The relocations that are left for the loader, apart from those of the global offset table.
    pub load_time: Vec<Relocation>,
}

impl Layout {
    pub fn of(object: &Object) -> Layout {
        let mut layout = Layout { addresses: vec![0; object.sections.len()], ..Layout::default() };
        layout.collect_dynamic(object);
        layout.merge_sections(object);
        layout.add_tables(object);
        layout.outputs.sort_by_key(|output| output.content);
        layout.place();
        layout
    }

    pub fn got_address(&self, symbol: usize) -> Option<u64> {
        self.got_indexes.get(&symbol).map(|index| self.got_start + 8 * index)
    }

    pub fn find(&self, content: Content) -> Option<&Output> {
        self.outputs.iter().find(|output| output.content == content)
    }

    /// The sections of each loadable segment.
    pub fn segments(&self) -> impl Iterator<Item = (Segment, &[Output])> {
        let runs = self.outputs.chunk_by(|a, b| a.content.segment() == b.content.segment());
        runs.filter_map(|run| Some((run[0].content.segment()?, run)))
    }

    /// Beside the loadable segments, those for the headers, `.dynamic`, RELRO, the stack and the notes.
    pub fn program_header_count(&self) -> usize {
        self.segments().count() + 4 + usize::from(self.find(Content::Notes).is_some())
    }

    pub fn gnu_hash(&self) -> GnuHashTable {
        let count = (self.dynamic_symbols.len() - self.undefined_count) as u32;
        GnuHashTable {
            bucket_count: (count / 4).max(1),
            bloom_count: (count * 12 / 64 + 1).next_power_of_two(),
            bloom_shift: 26,
            symbol_base: self.undefined_count as u32 + 1,
            symbol_count: count,
        }
    }

    fn collect_dynamic(&mut self, object: &Object) {
        for relocation in object.relocations.iter().filter(|r| object.sections[r.section].is_loaded) {
            if relocation.uses_got() && !self.got_indexes.contains_key(&relocation.symbol) {
                self.got_indexes.insert(relocation.symbol, self.got.len() as u64);
                self.got.push(relocation.symbol);
            } else if relocation.is_absolute() {
                self.load_time.push(*relocation);
            }
        }
        let symbols = &object.symbols;
        self.dynamic_symbols = (0..symbols.len()).filter(|&index| symbols[index].is_dynamic()).collect();
        let is_defined = |index: usize| symbols[index].value != Value::Undefined;
        self.undefined_count = self.dynamic_symbols.iter().filter(|&&index| !is_defined(index)).count();
        let buckets = self.gnu_hash().bucket_count;
        let bucket = |index: usize| is_defined(index).then(|| elf::gnu_hash(symbols[index].name.as_bytes()) % buckets);
        self.dynamic_symbols.sort_by_cached_key(|&index| bucket(index));
    }

    /// Leaves in `addresses` the offset of each input in its output.
    fn merge_sections(&mut self, object: &Object) {
        let mut by_name = HashMap::new();
        for (index, section) in object.sections.iter().enumerate() {
            let families = [".text", ".rodata", ".data.rel.ro", ".data", ".bss"];
            let name = families.into_iter().find(|family| is_named(&section.name, family)).unwrap_or(&section.name);
            let content = match section {
                _ if section.is_debug() || name == ".note.GNU-stack" => continue,
                _ if section.is_code => Content::Code,
                _ if !section.is_loaded => Content::Unloaded,
                _ if section.is_zeroed && section.bytes.iter().all(|&byte| byte == 0) => Content::Zeros,
                _ if name == ".data.rel.ro" => Content::RelocatedConstants,
                _ if section.is_writable => Content::Variables,
                _ => Content::Constants,
            };
            let at = *by_name.entry((name, content as u8)).or_insert_with(|| {
                self.outputs.push(Output::new(name, content, 1, 0));
                self.outputs.len() - 1
            });
            let output = &mut self.outputs[at];
            self.addresses[index] = output.size.next_multiple_of(section.align);
            output.size = self.addresses[index] + section.bytes.len() as u64;
            output.align = output.align.max(section.align);
            output.inputs.push(index);
        }
    }

    fn add_tables(&mut self, object: &Object) {
        let encoder = encoder();
        let padded = |length: usize| length.next_multiple_of(4) as u64;
        let notes = object.notes.iter().map(|note| 12 + padded(note.owner.len() + 1) + padded(note.bytes.len())).sum();
        let symbols = self.dynamic_symbols.len() as u32 + 1;
        let names: u64 = self.dynamic_symbols.iter().map(|&index| object.symbols[index].name.len() as u64 + 1).sum();
        let GnuHashTable { bloom_count, bucket_count, symbol_count, .. } = self.gnu_hash();
        let relocations = (self.got.len() + self.load_time.len()) as u64;
        let mut whole =
            self.load_time.iter().filter(|r| r.kind == RelocationKind::Abs64).map(|r| &r.symbol).chain(&self.got);
        let tags =
            7 + 3 * u64::from(relocations > 0) + u64::from(whole.any(|&symbol| object.symbols[symbol].is_fixed()));
        let is_graphics = matches!(object.abi, Abi::Pal | Abi::Mesa);
        let tables = [
            Output::new(".note", if is_graphics { Content::UnloadedNotes } else { Content::Notes }, 4, notes),
            Output::new(".dynsym", Content::DynamicSymbols, 8, u64::from(symbols) * encoder.sym_size()),
            Output::new(
                ".gnu.hash",
                Content::GnuHash,
                8,
                encoder.gnu_hash_size(bloom_count, bucket_count, symbol_count),
            ),
            Output::new(".hash", Content::Hash, 4, encoder.hash_size(symbols, symbols)),
            Output::new(".dynstr", Content::DynamicStrings, 1, names + 1),
            Output::new(".rela.dyn", Content::Relocations, 8, relocations * encoder.rel_size(true)),
            Output::new(".dynamic", Content::Dynamic, 8, tags * encoder.dyn_size()),
            Output::new(".got", Content::Got, 8, 8 * self.got.len() as u64),
        ];
        self.outputs.extend(tables.into_iter().filter(|table| table.size > 0));
    }

    fn place(&mut self) {
        let headers =
            encoder().file_header_size() + self.program_header_count() as u64 * encoder().program_header_size();
        let (mut address, mut offset, mut segment) = (headers, headers, Some(Segment::ReadOnly));
        for output in &mut self.outputs {
            if output.content.segment().is_none() {
                output.offset = offset.next_multiple_of(output.align);
            } else {
                // A segment starts on a new page, at the place in it where the last one ended.
                let is_first = output.content.segment() != segment;
                let start = if is_first { address.next_multiple_of(PAGE) + address % PAGE } else { address };
                output.address = start.next_multiple_of(output.align);
                let gap = if is_first { output.address.wrapping_sub(offset) % PAGE } else { output.address - address };
                output.offset = offset + gap;
                (address, segment) = (output.address + output.size, output.content.segment());
            }
            offset = output.offset + output.file_size();
            output.inputs.iter().for_each(|&input| self.addresses[input] += output.address);
        }
        self.got_start = self.find(Content::Got).map_or(0, |got| got.address);
    }
}
