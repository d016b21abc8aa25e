//! Takes back what a run has written in place, so that another can start from the same memory.

use super::{Footprint, Memory, lanes_of};
use hashbrown::HashMap;
use std::ops::Range;

pub(super) const PAGE_BYTES: usize = 4096;

/// The bytes of the page with this number, in a region of `size` bytes.
pub(super) fn page_bytes(page: usize, size: usize) -> Range<usize> {
    page * PAGE_BYTES..size.min((page + 1) * PAGE_BYTES)
}

/// Other contents for some pages of memory. While a run goes on they are the old ones; once it is taken back, the new.
#[derive(Debug, Default)]
pub struct Changes {
    /// By the numbers of the region and of the page in it.
    pages: HashMap<(usize, usize), Box<[u8]>>,
}

impl Changes {
    /// Keeps a page of a region whose contents are `bytes`, unless it is kept already.
    pub(super) fn keep(&mut self, region: usize, page: usize, bytes: &[u8]) {
        self.pages.entry((region, page)).or_insert_with(|| bytes[page_bytes(page, bytes.len())].into());
    }

    /// The same for each page that an access is about to write.
    #[inline(never)]
    pub(super) fn keep_under(&mut self, region: usize, footprint: Footprint, bytes: &[u8]) {
        let mut latest = None;
        for span in lanes_of(footprint.lanes).map(|lane| footprint.span(lane)) {
            for page in span.start / PAGE_BYTES..span.end.div_ceil(PAGE_BYTES) {
                if latest.replace(page) != Some(page) {
                    self.keep(region, page, bytes);
                }
            }
        }
    }

    /// Exchanges its pages with those of `memory`, which has the regions that they came from.
    pub fn swap_with(&mut self, memory: &mut Memory) {
        for (&(region, page), kept) in &mut self.pages {
            let bytes = memory.regions[region].bytes.for_writing();
            let range = page_bytes(page, bytes.len());
            bytes[range].swap_with_slice(kept);
        }
    }
}
