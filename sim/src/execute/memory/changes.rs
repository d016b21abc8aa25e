//! Takes back what a run has written in place, so that another can start from the same memory.

use super::{Footprint, LINE_BYTES, Memory, Piece, lanes_of};
use hashbrown::HashMap;
use std::ops::Range;

pub(super) const PAGE_BYTES: usize = 4096;

/// The bytes of the page with this number, in a region of `size` bytes.
pub(super) fn page_bytes(page: usize, size: usize) -> Range<usize> {
    page * PAGE_BYTES..size.min((page + 1) * PAGE_BYTES)
}

/// A bit for each byte of a page.
pub(super) type PageMask = [u64; PAGE_BYTES / LINE_BYTES];

#[derive(Debug)]
struct Page {
    bytes: Box<[u8]>,
    /// Only these are ever written back. Another thread of the host may be using the rest.
    written: PageMask,
}

/// Other contents for some bytes of memory. While a run goes on they are the old ones; once it is taken back, the new.
#[derive(Debug, Default)]
pub struct Changes {
    /// By the numbers of the region and of the page in it.
    pages: HashMap<(usize, usize), Page>,
}

/// Exchanges the bytes of two pages that `mask` has.
pub(super) fn swap_bytes(mask: &PageMask, one: &mut [u8], other: &mut [u8]) {
    for (&mask, (one, other)) in mask.iter().zip(one.chunks_mut(LINE_BYTES).zip(other.chunks_mut(LINE_BYTES))) {
        match mask {
            u64::MAX => one.swap_with_slice(other),
            some => lanes_of(some).for_each(|at| std::mem::swap(&mut one[at], &mut other[at])),
        }
    }
}

impl Changes {
    /// Keeps a page of a region whose contents are `bytes`, and gives the mask in which to mark what is written.
    pub(super) fn keep(&mut self, region: usize, page: usize, bytes: &[u8]) -> &mut PageMask {
        let copy = || Page { bytes: bytes[page_bytes(page, bytes.len())].into(), written: [0; _] };
        &mut self.pages.entry((region, page)).or_insert_with(copy).written
    }

    /// Keeps the bytes that an access is about to write.
    #[inline(never)]
    pub(super) fn keep_under(&mut self, region: usize, footprint: Footprint, bytes: &[u8]) {
        let mut keep = |piece: Piece| {
            let lines = PAGE_BYTES / LINE_BYTES;
            self.keep(region, piece.line / lines, bytes)[piece.line % lines] |= piece.mask();
        };
        if footprint.is_swizzled() {
            lanes_of(footprint.lanes).for_each(|lane| Piece::cut(footprint.span(lane), 0, &mut keep));
        } else {
            footprint.for_each_piece(keep);
        }
    }

    /// Exchanges its bytes with those of `memory`, which has the regions that they came from.
    pub fn swap_with(&mut self, memory: &mut Memory) {
        for (&(region, number), page) in &mut self.pages {
            let bytes = memory.regions[region].bytes.for_writing();
            let range = page_bytes(number, bytes.len());
            swap_bytes(&page.written, &mut bytes[range], &mut page.bytes);
        }
    }
}
