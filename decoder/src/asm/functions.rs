//! Divides the executable sections into functions.
//!
//! A function starts at a kernel or a function symbol, and ends at its `.size` or else at the next one.
//! Instructions that are left become functions of their own, so that no code goes unchecked.

use super::kernels::{Kernel, NT_AMDGPU_METADATA};
use super::map::Origin;
use super::pass::Pass;
use super::{AsmError, Cause, Statement, StatementKind, kernel_code};
use crate::Descriptor;
use crate::link::{Image, Symbol, Value};
use crate::object::{Abi, Binding, SymbolKind, pal};
use crate::{Function, Inst, Kind, Target};
use hashbrown::HashMap;
use std::ops::Range;

/// A place where a function starts. Offsets are in its section.
struct Start<'a> {
    offset: u64,
    /// Where the header of the function starts, if it has one, and otherwise `offset`.
    symbol_offset: u64,
    symbol: Option<&'a Symbol>,
    /// The modes of a kernel or a shader.
    modes: Option<Target>,
    descriptor: Option<Descriptor>,
}

struct Finder<'a> {
    image: &'a Image,
    statements: &'a [Vec<Statement>],
    /// The first symbol at each place, an exported one if there is any.
    names: HashMap<(usize, u64), &'a Symbol>,
}

pub(super) fn find(pass: &Pass<'_>, image: &Image, kernels: &[Kernel]) -> Result<Vec<Function>, AsmError> {
    let mut listed: Vec<&Symbol> = image.object.symbols.iter().filter(|symbol| symbol.is_listed).collect();
    listed.sort_by_key(|symbol| (symbol.kind == SymbolKind::Label, symbol.binding));
    let mut finder = Finder { image, statements: &pass.statements, names: HashMap::new() };
    for symbol in listed {
        if let Some(place) = finder.place(symbol) {
            finder.names.entry(place).or_insert(symbol);
        }
    }
    let starts = finder.starts(kernels).map_err(|(cause, origin)| pass.error(cause, origin))?;
    Ok(finder.functions(&starts))
}

impl<'a> Finder<'a> {
    /// The section and offset of a symbol in code.
    fn place(&self, symbol: &Symbol) -> Option<(usize, u64)> {
        let Value::At(index, offset) = symbol.value else { return None };
        let section = &self.image.object.sections[index];
        (section.is_code && offset < section.bytes.len() as u64).then_some((index, offset))
    }

    /// The starts of each section, in order and one to a place.
    fn starts(&self, kernels: &[Kernel]) -> Result<Vec<Vec<Start<'a>>>, (Cause, Origin)> {
        let object = &self.image.object;
        let mut starts: Vec<Vec<Start<'a>>> = object.sections.iter().map(|_| Vec::new()).collect();
        let bytes_at = |section: usize, offset: u64| object.sections[section].bytes.get(offset as usize..);
        let descriptor_at = |section, offset| Some(Descriptor(*bytes_at(section, offset)?.first_chunk()?));
        let start = |offset, symbol, descriptor: Option<Descriptor>| {
            let modes = descriptor.map(|descriptor| object.target.with_modes(descriptor.modes()));
            Start { offset, symbol_offset: offset, symbol, modes, descriptor }
        };
        let header = |section, at| {
            let bytes = bytes_at(section, at)?.first_chunk::<{ kernel_code::SIZE }>()?;
            let fields = Descriptor(*bytes.first_chunk()?);
            let offset = at.checked_add(fields.entry_offset())?;
            bytes_at(section, offset).filter(|code| !code.is_empty() && object.sections[section].is_code)?;
            let (symbol, modes) = (self.names.get(&(section, at)).copied(), object.target.with_modes(fields.modes()));
            Some(Start { offset, symbol_offset: at, symbol, modes: Some(modes), descriptor: None })
        };

        for &Kernel { symbol, at, origin } in kernels {
            let found = match symbol.map(|id| &object.symbols[id]) {
                Some(symbol) if symbol.value == Value::Undefined => {
                    return Err((Cause::Undefined(symbol.name.to_string()), origin));
                }
                Some(symbol) => self.place(symbol).map(|(section, offset)| {
                    (section, start(offset, Some(symbol), descriptor_at(at.section, at.offset)))
                }),
                None => header(at.section, at.offset).map(|start| (at.section, start)),
            };
            let (section, found) = found.ok_or((Cause::Descriptor("this kernel has no code"), origin))?;
            starts[section].push(found);
        }

        // A descriptor may also be raw data with the name that the runtime looks for.
        let raw: HashMap<&str, _> = (object.symbols.iter())
            .filter_map(|symbol| match symbol.value {
                Value::At(section, offset) => Some((symbol.name.strip_suffix(".kd")?, descriptor_at(section, offset)?)),
                _ => None,
            })
            .collect();
        let mut stages = HashMap::new();
        for note in object.notes.iter().filter(|note| object.abi == Abi::Pal && note.kind == NT_AMDGPU_METADATA) {
            let found =
                pal::stages(&note.bytes).map_err(|error| (Cause::Metadata(error.to_string()), Origin::START))?;
            stages.extend(found.into_iter().map(|stage| (stage.entry, (stage.wave, stage.mem_ordered))));
        }
        for symbol in &object.symbols {
            let Some((section, offset)) = self.place(symbol) else { continue };
            let mut found = start(offset, Some(symbol), raw.get(&*symbol.name).copied());
            if let Some(&modes) = stages.get(&*symbol.name) {
                found.modes = Some(object.target.with_modes(modes));
            } else if symbol.kind == SymbolKind::KernelHeader {
                let is_header = bytes_at(section, offset).is_some_and(|bytes| bytes.starts_with(&[1, 0, 0, 0]));
                let plain = Start { modes: Some(object.target), ..found };
                found = header(section, offset).filter(|_| is_header).unwrap_or(plain);
            }
            if found.modes.is_some() || symbol.kind == SymbolKind::Function {
                starts[section].push(found);
            }
        }
        for starts in &mut starts {
            starts.sort_by_key(|start| (start.symbol_offset, start.modes.is_none()));
            starts.dedup_by(|later, kept| later.symbol_offset <= kept.offset);
        }
        Ok(starts)
    }

    fn functions(&self, starts: &[Vec<Start<'_>>]) -> Vec<Function> {
        let object = &self.image.object;
        // A callable function runs in the modes of the kernels that call it.
        let entry_modes = starts.iter().flatten().find_map(|start| start.modes);
        let shared = entry_modes.unwrap_or(object.target);
        let is_bare = starts.iter().all(Vec::is_empty);
        let mut functions = Vec::new();
        for (section, starts) in starts.iter().enumerate().filter(|&(index, _)| object.sections[index].is_code) {
            let mut add = |name, range: Range<u64>, is_entry, target, descriptor| {
                let range = self.image.address(section, range.start)..self.image.address(section, range.end);
                functions.push(Function { name, range, is_entry, target, descriptor });
            };
            let end = object.sections[section].bytes.len() as u64;
            let mut covered = 0;
            for index in 0..=starts.len() {
                let gap = covered..starts.get(index).map_or(end, |next| next.symbol_offset);
                if let Some(range) = self.leftover(section, gap, is_bare) {
                    // With no kernel, the code that opens the text is a bare list of instructions.
                    let is_entry = entry_modes.is_none() && index == 0;
                    add(self.leftover_name(section, &range, is_entry), range, is_entry, shared, None);
                }
                let Some(start) = starts.get(index) else { break };
                let limit = starts.get(index + 1).map_or(end, |next| next.symbol_offset);
                let stated = start.symbol.map(|symbol| start.symbol_offset.saturating_add(symbol.size));
                covered = match stated.filter(|&stated| stated > start.offset) {
                    Some(stated) => stated.min(limit),
                    None => self.end_before_data(section, start.offset..limit),
                };
                let range = start.offset..covered;
                let may_be_shader = object.abi == Abi::Mesa || object.abi == Abi::Unspecified && entry_modes.is_none();
                let is_entry =
                    start.modes.is_some() || may_be_shader && self.is_shader(section, &range, start, &shared);
                let name = start.symbol.map_or_else(|| "kernel".to_owned(), |symbol| symbol.name.to_string());
                add(name, range, is_entry, start.modes.unwrap_or(shared), start.descriptor);
            }
        }
        functions.sort_by_key(|function| function.range.start);
        functions
    }

    fn statements(&self, section: usize, range: &Range<u64>) -> &'a [Statement] {
        let all = &self.statements[section];
        let from = &all[all.partition_point(|statement| statement.address < range.start)..];
        &from[..from.partition_point(|statement| statement.address < range.end)]
    }

    fn kind(&self, section: usize, statement: &Statement, target: &Target) -> Option<Kind> {
        let bytes = &self.image.object.sections[section].bytes[statement.address as usize..];
        Inst::decode(target, bytes).ok().map(|inst| inst.kind())
    }

    fn is_padding(&self, section: usize, statement: &Statement) -> bool {
        matches!(self.kind(section, statement, &self.image.object.target), Some(Kind::Nop | Kind::CodeEnd))
    }

    /// Where a function of unknown size ends: before the data objects that no code follows.
    fn end_before_data(&self, section: usize, range: Range<u64>) -> u64 {
        let is_spare = |s: &&Statement| s.kind != StatementKind::Instruction || self.is_padding(section, s);
        let is_object = |at: &u64| self.names.get(&(section, *at)).is_some_and(|it| it.kind == SymbolKind::Object);
        let tail = self.statements(section, &range).iter().skip(1).rev().take_while(is_spare);
        tail.map(|statement| statement.address).filter(is_object).min().unwrap_or(range.end)
    }

    /// The code in a part of a section that no function covers. Beside functions, raw data is only data.
    fn leftover(&self, section: usize, gap: Range<u64>, is_bare: bool) -> Option<Range<u64>> {
        let statements = self.statements(section, &gap);
        let is_padding = |statement| self.is_padding(section, statement);
        let has_code = is_bare || statements.iter().any(|s| s.kind == StatementKind::Instruction && !is_padding(s));
        let first = statements.iter().find(|&statement| match statement.kind {
            StatementKind::Instruction => gap.start == 0 || !is_padding(statement),
            StatementKind::Data => gap.start == 0,
            StatementKind::Fill => false,
        });
        first.filter(|_| has_code).map(|first| first.address..gap.end)
    }

    fn leftover_name(&self, section: usize, range: &Range<u64>, is_entry: bool) -> String {
        let mut labels = self.statements(section, range).iter().filter_map(|s| self.names.get(&(section, s.address)));
        let exported = labels.find(|symbol| symbol.binding != Binding::Local);
        match exported.or_else(|| self.names.get(&(section, range.start)).filter(|_| !is_entry)) {
            Some(symbol) => symbol.name.to_string(),
            None if is_entry => "kernel".to_owned(),
            None => format!("{}+{:#x}", self.image.object.sections[section].name, range.start),
        }
    }

    /// Where nothing describes the entry points, they are the functions that end the wave, and the
    /// exported ones that don't return.
    fn is_shader(&self, section: usize, range: &Range<u64>, start: &Start<'_>, target: &Target) -> bool {
        let has = |kind| self.statements(section, range).iter().any(|s| self.kind(section, s, target) == Some(kind));
        has(Kind::EndPgm) || start.symbol.is_some_and(|symbol| symbol.binding != Binding::Local) && !has(Kind::SetPc)
    }
}
