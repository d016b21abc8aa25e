//! Divides the executable sections into functions.
//!
//! A function starts where a descriptor, a function symbol or an exported label points. It ends at its
//! stated size, or else at the next function. Every byte that is left, unless it is padding or an
//! object symbol covers it, becomes a function of its own: no code goes unchecked for want of a symbol.

use super::error::{self, ObjectError};
use super::{Abi, Binding, CodeObject, Relocation, SectionInfo, Symbol, SymbolKind, pal};
use crate::descriptor::{Descriptor, ENTRY_OFFSET};
use crate::{Feature, Function, Target, WaveSize};
use hashbrown::HashMap;
use std::borrow::Cow;
use std::ops::Range;

/// The size of an `amd_kernel_code_t`.
const KERNEL_HEADER_BYTES: u64 = 256;

/// A reason to start a function at an address. Of several, the first in this order names it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reason {
    Kernel,
    Function(Binding),
    ExportedLabel,
}

struct Start<'s> {
    section: usize,
    address: u64,
    reason: Reason,
    name: &'s str,
    size: u64,
    /// The wave size and MEM_ORDERED, if the file states them.
    modes: Option<(WaveSize, bool)>,
    descriptor: Option<Descriptor>,
}

/// The module's target, and the functions of `code` by address.
pub(super) fn find(
    object: &CodeObject<'_>,
    code: &[&SectionInfo<'_>],
    symbols: &[Symbol<'_>],
    relocations: &[Relocation<'_>],
    wave: Option<WaveSize>,
) -> Result<(Target, Vec<Function>), ObjectError> {
    let mut inside: Vec<&Symbol<'_>> = symbols.iter().filter(|symbol| is_in_code(object, symbol)).collect();
    inside.sort_by_key(|symbol| (symbol.address, symbol.binding));
    let mut starts = kernels(object, code, symbols, relocations)?;
    starts.extend(symbol_starts(object, &inside)?);
    let starts = merge_aliases(starts);

    // A callable function runs in the modes of the kernels that call it.
    let shared = starts.iter().find_map(|start| start.modes).or(wave.map(|wave| (wave, true)));
    let target = shared.map_or(object.target(), |modes| object.target().with_modes(modes));
    let data = data_ranges(object, &inside, &starts);
    let mut functions = Vec::new();
    for section in code {
        let end = section.address + section.size;
        let first = starts.partition_point(|start| start.address < section.address);
        let own = &starts[first..starts.partition_point(|start| start.address < end)];
        let mut covered = section.address;
        let leftover = |range: Range<u64>, functions: &mut Vec<Function>| {
            for range in code_within(section, range, &data, &target) {
                let label = inside[inside.partition_point(|symbol| symbol.address < range.start)..].first();
                let name = match label.filter(|label| label.address == range.start) {
                    Some(label) => label.name.to_string(),
                    None => format!("{}+{:#x}", section.name, range.start - section.address),
                };
                // Code with no symbols at all is a bare list of instructions, and starts as a kernel does.
                let is_entry = starts.is_empty() && functions.is_empty();
                functions.push(Function { name, range, is_entry, target, descriptor: None });
            }
        };
        for (index, start) in own.iter().enumerate() {
            leftover(covered..start.address, &mut functions);
            let limit = own.get(index + 1).map_or(end, |next| next.address);
            covered = match start.size {
                0 => end_before_data(section, start.address..limit, &data, &target),
                size => start.address.saturating_add(size).min(limit),
            };
            // Mesa has no metadata, and starts its shaders by their symbols.
            let is_shader = matches!(object.abi(), Abi::Mesa | Abi::Unspecified)
                && start.reason != Reason::Function(Binding::Local);
            functions.push(Function {
                name: start.name.to_owned(),
                range: start.address..covered,
                is_entry: start.reason == Reason::Kernel || is_shader,
                target: start.modes.map_or(target, |modes| target.with_modes(modes)),
                descriptor: start.descriptor,
            });
        }
        leftover(covered..end, &mut functions);
    }
    Ok((target, functions))
}

fn is_in_code(object: &CodeObject<'_>, symbol: &Symbol<'_>) -> bool {
    let section = symbol.section.map(|index| &object.sections[index]);
    section.is_some_and(|s| s.is_code && symbol.address.wrapping_sub(s.address) < s.bytes.len() as u64)
}

/// The kernels that descriptors and `amd_kernel_code_t` headers point to. Both have the entry's offset,
/// the first resource word and the code properties at the same places.
fn kernels<'s>(
    object: &CodeObject<'_>,
    code: &[&SectionInfo<'_>],
    symbols: &'s [Symbol<'_>],
    relocations: &[Relocation<'_>],
) -> Result<Vec<Start<'s>>, ObjectError> {
    let mut contents: HashMap<usize, Cow<'_, [u8]>> = HashMap::new();
    let mut starts = Vec::new();
    for symbol in symbols {
        let (name, is_header) = match (symbol.kind, symbol.name.strip_suffix(".kd")) {
            (SymbolKind::KernelHeader, _) => (&*symbol.name, true),
            (SymbolKind::Object | SymbolKind::Label, Some(name)) => (name, false),
            _ => continue,
        };
        let Some(index) = symbol.section else { continue };
        if !contents.contains_key(&index) {
            contents.insert(index, object.relocated(index, relocations)?);
        }
        let wrong = |cause| error::malformed(format!("the descriptor of kernel {name}"), cause);
        let offset = symbol.address.wrapping_sub(object.sections[index].address);
        let bytes = usize::try_from(offset).ok().and_then(|offset| contents[&index].get(offset..)?.first_chunk());
        let descriptor = Descriptor(*bytes.ok_or_else(|| wrong("it is outside its section"))?);

        let field = (index, symbol.address + ENTRY_OFFSET as u64);
        let pending = relocations.binary_search_by_key(&field, |r| (r.section, r.address)).ok();
        if pending.is_some_and(|at| relocations[at].value().is_none()) {
            continue; // The code is in another file.
        }
        let entry_offset = descriptor.entry_offset();
        let address = symbol.address.wrapping_add(entry_offset);
        let section = code[..code.partition_point(|section| section.address <= address)].last();
        let section = section.filter(|section| address - section.address < section.size);
        starts.push(Start {
            section: section.ok_or_else(|| wrong("its entry point is in no executable section"))?.index,
            address,
            reason: Reason::Kernel,
            name,
            size: if is_header { symbol.size.saturating_sub(entry_offset) } else { 0 },
            modes: Some(descriptor.modes()),
            descriptor: (!is_header).then_some(descriptor),
        });
    }
    Ok(starts)
}

fn symbol_starts<'s>(object: &CodeObject<'_>, inside: &[&'s Symbol<'_>]) -> Result<Vec<Start<'s>>, ObjectError> {
    let metadata = if object.abi() == Abi::Pal { object.metadata()? } else { None };
    let stages = metadata.map(pal::stages).transpose()?.unwrap_or_default();
    let stages: HashMap<&str, _> = stages.iter().map(|s| (s.entry.as_str(), (s.wave, s.mem_ordered))).collect();
    let starts = inside.iter().filter_map(|symbol| {
        let modes = stages.get(&*symbol.name).copied();
        let reason = match symbol.kind {
            SymbolKind::Function | SymbolKind::Label if modes.is_some() => Reason::Kernel,
            SymbolKind::Function => Reason::Function(symbol.binding),
            SymbolKind::Label if symbol.binding != Binding::Local => Reason::ExportedLabel,
            _ => return None,
        };
        let (section, address, size) = (symbol.section?, symbol.address, symbol.size);
        Some(Start { section, address, reason, name: &symbol.name, size, modes, descriptor: None })
    });
    Ok(starts.collect())
}

/// Leaves one start at each address, and no label inside a function of known size.
fn merge_aliases(mut starts: Vec<Start<'_>>) -> Vec<Start<'_>> {
    starts.sort_by_key(|start| (start.address, start.reason));
    starts.dedup_by(|later, kept| {
        let distance = later.address - kept.address;
        if distance == 0 {
            kept.size = kept.size.max(later.size);
        }
        distance == 0 || later.reason == Reason::ExportedLabel && later.section == kept.section && distance < kept.size
    });
    starts
}

/// The data in executable sections, by address and without overlap. An object symbol with no size
/// reaches to the next symbol.
fn data_ranges(object: &CodeObject<'_>, inside: &[&Symbol<'_>], starts: &[Start<'_>]) -> Vec<Range<u64>> {
    let mut ranges: Vec<Range<u64>> = Vec::new();
    for symbol in inside {
        let Some(section) = symbol.section.map(|index| &object.sections[index]) else { continue };
        let next_symbol = inside.get(inside.partition_point(|other| other.address <= symbol.address));
        let next_start = starts.get(starts.partition_point(|start| start.address <= symbol.address));
        let end = match (symbol.kind, symbol.size) {
            (SymbolKind::KernelHeader, _) => symbol.address + KERNEL_HEADER_BYTES,
            (SymbolKind::Object, 0) => next_symbol.map_or(u64::MAX, |next| next.address),
            (SymbolKind::Object, size) => symbol.address.saturating_add(size),
            _ => continue,
        };
        let end = end.min(section.address + section.size).min(next_start.map_or(u64::MAX, |next| next.address));
        match ranges.last_mut() {
            Some(last) if last.end >= symbol.address => last.end = last.end.max(end),
            _ => ranges.push(symbol.address..end),
        }
    }
    ranges
}

fn overlapping<'d>(data: &'d [Range<u64>], range: &Range<u64>) -> &'d [Range<u64>] {
    let from = &data[data.partition_point(|object| object.end <= range.start)..];
    &from[..from.partition_point(|object| object.start < range.end)]
}

/// The pieces of `range` between data objects, without the padding that each starts with.
fn code_within(section: &SectionInfo<'_>, range: Range<u64>, data: &[Range<u64>], target: &Target) -> Vec<Range<u64>> {
    let mut pieces = Vec::new();
    let mut start = range.start;
    for object in overlapping(data, &range).iter().cloned().chain(std::iter::once(range.end..range.end)) {
        start = start.next_multiple_of(4);
        if start < object.start {
            let bytes = &section.bytes[(start - section.address) as usize..(object.start - section.address) as usize];
            if let Some(words) = bytes.chunks(4).position(|word| !is_padding(word, target)) {
                // Nops that open a section are the program's own.
                let padding = if start == section.address { 0 } else { 4 * words as u64 };
                pieces.push(start + padding..object.start);
            }
        }
        start = object.end;
    }
    pieces
}

/// Where a function of unknown size ends: before the data that no code follows.
fn end_before_data(section: &SectionInfo<'_>, range: Range<u64>, data: &[Range<u64>], target: &Target) -> u64 {
    let objects = overlapping(data, &range);
    if objects.is_empty() {
        return range.end;
    }
    let last_code = code_within(section, range.clone(), data, target).pop();
    last_code.map_or(range.end, |piece| piece.end)
}

/// Assemblers fill with `s_nop 0` and `s_code_end`, and linkers with zeros.
fn is_padding(word: &[u8], target: &Target) -> bool {
    const S_NOP_0: [u8; 4] = 0xbf80_0000_u32.to_le_bytes();
    const S_CODE_END: [u8; 4] = 0xbf9f_0000_u32.to_le_bytes();
    word.iter().all(|&byte| byte == 0) || word == S_NOP_0 || word == S_CODE_END && target.has(Feature::CodeEnd)
}
