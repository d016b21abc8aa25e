//! A code object as it lies in memory.

use super::kernel::LoadError;
use super::memory::IMAGE;
use decoder::object::{CodeObject, RelocationKind};
use std::ops::Range;

const MAX_IMAGE_BYTES: u64 = 1 << 30;

/// Code and data with their relocations applied, before any kernel has run.
#[derive(Default)]
pub struct Image {
    /// From address zero of the module.
    pub bytes: Vec<u8>,
    pub writable: Range<u64>,
    /// The places in code that no loader has filled, sorted.
    pub unresolved: Vec<u64>,
}

impl Image {
    pub fn of(object: &CodeObject<'_>) -> Result<Image, LoadError> {
        let loaded = || object.sections().iter().filter(|section| section.is_code || section.is_data);
        let size = loaded().map(|section| section.address + section.size).max().unwrap_or(0);
        if size > MAX_IMAGE_BYTES {
            return Err(LoadError::TooLarge(MAX_IMAGE_BYTES, "bytes of code and data"));
        }
        let mut image = Image::default();
        image.bytes.try_reserve_exact(size as usize).map_err(|_| LoadError::OutOfMemory(size))?;
        image.bytes.resize(size as usize, 0);
        let mut relocations = object.relocations()?;
        for relocation in &mut relocations {
            use RelocationKind::{Abs32, Abs32Hi, Abs32Lo, Abs64, Relative64};
            let is_placed = relocation.symbol.as_ref().is_none_or(|symbol| symbol.section.is_some());
            let moves = is_placed && matches!(relocation.kind, Abs32 | Abs32Lo | Abs32Hi | Abs64 | Relative64);
            if moves {
                relocation.addend = relocation.addend.wrapping_add_unsigned(IMAGE);
            }
            if object.sections()[relocation.section].is_code && (moves || relocation.value().is_none()) {
                image.unresolved.push(relocation.address);
            }
        }
        image.unresolved.sort_unstable();
        for section in loaded() {
            let bytes = object.relocated(section.index, &relocations)?;
            image.bytes[section.address as usize..][..bytes.len()].copy_from_slice(&bytes);
        }
        let writable = loaded().filter(|section| section.is_writable).map(|it| it.address..it.address + it.size);
        image.writable = writable.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or(0..0);
        Ok(image)
    }
}
