//! Relocations: reading them, and applying them as a linker or loader would.

use super::contents::Budget;
use super::error::{self, ObjectError};
use super::{CodeObject, LE, SectionInfo, Symbol, SymbolKind};
use object::elf;
use object::read::SymbolIndex;
use object::read::elf::{Crel, SectionHeader};
use std::borrow::Cow;

const PART: &str = "a relocation section";

/// An `R_AMDGPU_*` type. Its discriminant is its number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "named as in the AMDGPU ELF specification")]
pub enum RelocationKind {
    Abs32Lo = 1,
    Abs32Hi = 2,
    Abs64 = 3,
    Rel32 = 4,
    Rel64 = 5,
    Abs32 = 6,
    GotPcRel = 7,
    GotPcRel32Lo = 8,
    GotPcRel32Hi = 9,
    Rel32Lo = 10,
    Rel32Hi = 11,
    Relative64 = 13,
    Rel16 = 14,
}

impl RelocationKind {
    const NAMES: [(RelocationKind, &str); 13] = [
        (RelocationKind::Abs32Lo, "ABS32_LO"),
        (RelocationKind::Abs32Hi, "ABS32_HI"),
        (RelocationKind::Abs64, "ABS64"),
        (RelocationKind::Rel32, "REL32"),
        (RelocationKind::Rel64, "REL64"),
        (RelocationKind::Abs32, "ABS32"),
        (RelocationKind::GotPcRel, "GOTPCREL"),
        (RelocationKind::GotPcRel32Lo, "GOTPCREL32_LO"),
        (RelocationKind::GotPcRel32Hi, "GOTPCREL32_HI"),
        (RelocationKind::Rel32Lo, "REL32_LO"),
        (RelocationKind::Rel32Hi, "REL32_HI"),
        (RelocationKind::Relative64, "RELATIVE64"),
        (RelocationKind::Rel16, "REL16"),
    ];

    fn from_number(number: u32) -> Option<RelocationKind> {
        Self::NAMES.into_iter().map(|(kind, _)| kind).find(|&kind| kind as u32 == number)
    }

    /// The type with this name, which starts with `R_AMDGPU_`.
    pub(crate) fn named(name: &str) -> Option<RelocationKind> {
        let name = name.strip_prefix("R_AMDGPU_")?;
        Self::NAMES.into_iter().find(|&(_, own)| own == name).map(|(kind, _)| kind)
    }

    /// Its name, without `R_AMDGPU_`.
    pub(crate) fn name(self) -> &'static str {
        Self::NAMES.into_iter().find(|&(kind, _)| kind == self).map_or("NONE", |(_, name)| name)
    }

    /// The bytes that it writes.
    pub fn size(self) -> usize {
        match self {
            RelocationKind::Rel16 => 2,
            RelocationKind::Abs64 | RelocationKind::Rel64 | RelocationKind::Relative64 => 8,
            _ => 4,
        }
    }
}

/// A place that the linker or the loader fills.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Relocation<'a> {
    /// The index of the section that it changes.
    pub section: usize,
    /// The address that it changes.
    pub address: u64,
    /// How the value is computed.
    pub kind: RelocationKind,
    /// The symbol that it refers to.
    pub symbol: Option<Symbol<'a>>,
    /// What is added to the symbol's address.
    pub addend: i64,
}

impl Relocation<'_> {
    /// What a linker would write, unless that depends on another file or on a global offset table.
    pub fn value(&self) -> Option<u64> {
        use RelocationKind::*;
        let symbol = match &self.symbol {
            Some(symbol) if matches!(symbol.kind, SymbolKind::Undefined | SymbolKind::Common) => return None,
            Some(symbol) => symbol.address,
            None => 0,
        };
        let absolute = symbol.wrapping_add_signed(self.addend);
        let relative = absolute.wrapping_sub(self.address);
        match self.kind {
            Abs32Lo | Abs32 | Abs64 | Relative64 => Some(absolute),
            Abs32Hi => Some(absolute >> 32),
            Rel32 | Rel32Lo | Rel64 => Some(relative),
            Rel32Hi => Some(relative >> 32),
            Rel16 => i16::try_from(relative.wrapping_sub(4) as i64 / 4).ok().map(|words| words as u64),
            GotPcRel | GotPcRel32Lo | GotPcRel32Hi => None,
        }
    }
}

impl<'a> CodeObject<'a> {
    /// The relocations of code and data that are still to be applied, by section and address:
    /// all of a `.o` file, and the loader's in a linked one.
    ///
    /// # Errors
    /// If a table of relocations or the symbol table is damaged.
    pub fn relocations(&self) -> Result<Vec<Relocation<'a>>, ObjectError> {
        self.relocations_of(|section| section.is_code || section.is_data)
    }

    /// The contents of a section, with those of `relocations` applied that have a value.
    ///
    /// # Errors
    /// If a relocation can't be applied.
    pub fn relocated(&self, section: usize, relocations: &[Relocation<'_>]) -> Result<Cow<'a, [u8]>, ObjectError> {
        let info = self.sections.get(section).ok_or_else(|| error::malformed(PART, "its section does not exist"))?;
        let mut bytes = Cow::Borrowed(info.bytes);
        apply(info, &mut bytes, relocations)?;
        Ok(bytes)
    }

    pub(super) fn relocations_of(
        &self,
        wanted: impl Fn(&SectionInfo<'_>) -> bool,
    ) -> Result<Vec<Relocation<'a>>, ObjectError> {
        let mut budget = Budget::of(self.data);
        let mut by_address: Vec<_> = self.sections.iter().filter(|s| wanted(s) && !s.bytes.is_empty()).collect();
        by_address.sort_by_key(|section| section.address);
        let holding = |address| {
            let section = by_address[..by_address.partition_point(|s| s.address <= address)].last().copied();
            section.filter(|section| address - section.address < section.size)
        };

        let mut relocations = Vec::new();
        for table in self.section_table.iter() {
            let kind = table.sh_type(LE);
            let changed = self.sections.get(table.sh_info(LE) as usize).filter(|section| wanted(section));
            let is_pending =
                if self.is_linked() { table.sh_flags(LE).0 & elf::SHF_ALLOC.0 != 0 } else { changed.is_some() };
            if ![elf::SHT_REL, elf::SHT_RELA, elf::SHT_CREL].contains(&kind) || !is_pending {
                continue;
            }
            let symbols = match table.link(LE) {
                link if link == self.symbol_table.section() || link.0 == 0 => self.symbol_table,
                link => self.section_table.symbol_table_by_index(LE, self.data, link).map_err(error::within(PART))?,
            };
            let (entries, has_addends) = self.entries(table).map_err(error::within(PART))?;
            for entry in entries.iter().filter(|entry| entry.r_type.0 != 0) {
                let (section, address) = match changed {
                    Some(section) if !self.is_linked() => (section, section.address.wrapping_add(entry.r_offset)),
                    _ => match holding(entry.r_offset) {
                        Some(section) => (section, entry.r_offset),
                        None => continue,
                    },
                };
                let kind = RelocationKind::from_number(entry.r_type.0)
                    .ok_or_else(|| ObjectError::Unsupported(format!("relocation type {}", entry.r_type.0)))?;
                let symbol = (entry.r_sym != 0).then(|| self.symbol(&symbols, SymbolIndex(entry.r_sym as usize)));
                let symbol = symbol.transpose()?;
                budget.spend(PART, symbol.as_ref().map_or(0, |symbol| symbol.name.len()))?;
                let mut relocation =
                    Relocation { section: section.index, address, kind, symbol, addend: entry.r_addend };
                if !has_addends {
                    relocation.addend = signed(&section.bytes[place(section, section.bytes, &relocation)?]);
                }
                relocations.push(relocation);
            }
        }
        relocations.sort_by_key(|relocation| (relocation.section, relocation.address));
        Ok(relocations)
    }

    /// The entries of a relocation section of any form, and whether they hold their addends.
    fn entries(&self, table: &elf::SectionHeader64<LE>) -> object::Result<(Vec<Crel>, bool)> {
        if let Some((entries, _)) = table.rela(LE, self.data)? {
            return Ok((entries.iter().map(|entry| Crel::from_rela(entry, LE, false)).collect(), true));
        }
        if let Some((entries, _)) = table.crel(LE, self.data)? {
            let has_addends = entries.is_rela();
            return Ok((entries.collect::<Result<_, _>>()?, has_addends));
        }
        let entries = table.rel(LE, self.data)?.map_or(&[][..], |(entries, _)| entries);
        Ok((entries.iter().map(|entry| Crel::from_rel(entry, LE)).collect(), false))
    }
}

/// Writes into `bytes`, the contents of `section`. The relocations are sorted by section.
pub(super) fn apply(
    section: &SectionInfo<'_>,
    bytes: &mut Cow<'_, [u8]>,
    relocations: &[Relocation<'_>],
) -> Result<(), ObjectError> {
    let first = relocations.partition_point(|relocation| relocation.section < section.index);
    for relocation in relocations[first..].iter().take_while(|relocation| relocation.section == section.index) {
        let place = place(section, bytes, relocation)?;
        if let Some(value) = relocation.value() {
            bytes.to_mut()[place].copy_from_slice(&value.to_le_bytes()[..relocation.kind.size()]);
        }
    }
    Ok(())
}

fn place(
    section: &SectionInfo<'_>,
    bytes: &[u8],
    relocation: &Relocation<'_>,
) -> Result<std::ops::Range<usize>, ObjectError> {
    let offset = relocation.address.wrapping_sub(section.address);
    if offset.saturating_add(relocation.kind.size() as u64) > bytes.len() as u64 {
        return Err(error::malformed(PART, format!("offset {offset:#x} is outside {}", section.name)));
    }
    Ok(offset as usize..offset as usize + relocation.kind.size())
}

fn signed(bytes: &[u8]) -> i64 {
    let mut all = [0; 8];
    all[8 - bytes.len()..].copy_from_slice(bytes);
    i64::from_le_bytes(all) >> (64 - 8 * bytes.len())
}
